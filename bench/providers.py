"""Paid calls, large downloads and a paged sync. The last needs dlt: pip install dlt

Run scripts/test first, then: python3 bench/providers.py [token_rate download paged_sync]
"""

import gzip
import json
import random
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ROOT, compare, main, measure, nginx, pipeline_command, save_lines

TOKENS_A_SECOND = 5000


class Meter(ThreadingHTTPServer):
    """Bills tokens as it answers, from a bucket that holds one second's worth."""

    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Metered)
        self.lock = threading.Lock()
        self.dice = random.Random(1)
        self.left = float(TOKENS_A_SECOND)
        self.filled_at = time.monotonic()
        self.billed = 0
        self.refused = 0

    def bill(self) -> int:
        """Returns 0 if the bucket lacks the tokens."""
        with self.lock:
            now = time.monotonic()
            self.left = min(TOKENS_A_SECOND, self.left + (now - self.filled_at) * TOKENS_A_SECOND)
            self.filled_at = now
            tokens = self.dice.randint(20, 200)
            if tokens > self.left:
                self.refused += 1
                return 0
            self.left -= tokens
            self.billed += tokens
            return tokens


class Metered(BaseHTTPRequestHandler):
    server: Meter

    def do_GET(self) -> None:
        tokens = self.server.bill()
        time.sleep(0.2)
        self.send_response(200 if tokens else 429)
        self.end_headers()
        self.wfile.write(b'{"tokens": %d}' % tokens)

    def log_message(self, *_: object) -> None:
        pass


def token_rate(folder: Path) -> None:
    """1,000 calls of 0.2 s that reserve 300 tokens and use 20 to 200, under 5,000 tokens a second"""
    save_lines(folder / "ids.txt", map(str, range(1000)))
    with Meter() as meter:
        threading.Thread(target=meter.serve_forever, daemon=True).start()
        cost = measure(folder, pipeline_command(folder, f"""
limits: {{api: {{rate: {TOKENS_A_SECOND}/s, cost: 300, actual: data.tokens}}}}
stages:
  - read: {{path: ids.txt}}
  - {{fetch: {{url: "http://127.0.0.1:{meter.server_port}/"}}, limit: api, concurrency: 64}}
  - decode
  - write: {{path: out.jsonl}}"""))
        meter.shutdown()
    print(f"  {meter.billed / cost.seconds / TOKENS_A_SECOND:.1%} of the rate, {meter.refused} refused")


def download(folder: Path) -> None:
    """One file of 1 GB"""
    with open(folder / "large.bin", "wb") as file:
        file.truncate(10**9)
    with nginx(folder, f"root {folder};") as url:
        compare(folder, {
            "weirline": pipeline_command(folder, f"""
stages: [read: {{records: [{{name: ours}}]}}, fetch: {{url: "{url}/large.bin"}},
         write: {{path: "out/{{{{name}}}}", format: files}}]"""),
            "curl": ["curl", "-so", "theirs", f"{url}/large.bin"]}, rounds=3, prepare="rm -rf out")


def paged_sync(folder: Path) -> None:
    """100,000 records in pages of 100, by offset, into JSON Lines"""
    total = 100_000
    for first in range(0, total, 100):
        issues = [{"id": n, "title": f"Issue {n}", "body": "Some words. " * 20, "updated": "2026-01-01",
                   "user": {"name": f"user{n % 97}"}} for n in range(first, first + 100)]
        (folder / f"{first}.json").write_text(json.dumps({"issues": issues, "total": total}))
    with nginx(folder, f"root {folder}; default_type application/json; try_files /$arg_at.json =404;") as url:
        ours = pipeline_command(folder, f"""
state: work/state
stages:
  - read: {{records: [{{}}]}}
  - fetch: {{url: "{url}/", pages: {{by: offset, param: at, items: issues, total: total}}}}
  - decode
  - transform: {{each: data.issues, as: issue, keep: [issue]}}
    key: "{{{{issue.id}}}}"
    version: "{{{{issue.updated}}}}"
  - write: {{path: work/out.jsonl}}""")
        theirs = [sys.executable, str(ROOT / "bench/peers/dlt_sync.py"), url]
        # dlt's job keeps no note of each record, so the first is its equal.
        plain = pipeline_command(folder, Path(ours[2]).read_text().replace("state: work/state", ""))
        compare(folder, {"weirline": plain, "with a state": ours, "dlt": theirs}, 3, "rm -rf work")
        loaded = [gzip.decompress(path.read_bytes()) for path in folder.glob("work/out/*/issues/*")]
        measure(folder, ours)
    assert b"".join(loaded).count(b"\n") == (folder / "work/out.jsonl").read_bytes().count(b"\n") == total


if __name__ == "__main__":
    main([token_rate, download, paged_sync])
