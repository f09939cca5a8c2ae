"""Loading chunks with vectors beside psql, and reading ten million rows.

Run scripts/test first, with micromamba at hand for pgvector. Then: python3 bench/postgres.py [load read]
"""

import csv
import json
import random
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import ROOT, compare, main, pipeline_command

PSQL = ["/usr/lib/postgresql/15/bin/psql", "-XAtq", "-v", "ON_ERROR_STOP=1"]


@contextmanager
def server() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"postgresql://weirline@127.0.0.1:{port}/postgres"
    with TemporaryDirectory() as home, subprocess.Popen(
            [ROOT / "scripts/postgres", home, str(port), "pgvector"], stderr=subprocess.DEVNULL) as process:
        try:
            extend = [*PSQL, url, "-c", "CREATE EXTENSION vector"]
            while subprocess.run(extend, capture_output=True).returncode:
                assert process.poll() is None
                time.sleep(0.2)
            yield url
        finally:
            process.send_signal(signal.SIGQUIT)


def load(folder: Path) -> None:
    """200,000 chunks of 600 characters with 384 numbers each: ours from JSON Lines, psql's from CSV"""
    dice = random.Random(1)
    numbers = [f"{dice.gauss(0, 0.05):.8f}" for _ in range(50_000)]
    words = [f"w{dice.getrandbits(20):x}" for _ in range(50_000)]
    with open(folder / "in.jsonl", "w") as lines, open(folder / "in.csv", "w") as table:
        rows = csv.writer(table)
        for number in range(200_000):
            start = dice.randrange(49_000)
            chunk = {"url": f"https://example.com/{number // 10}", "position": number % 10,
                     "text": " ".join(words[start:start + 86])}
            vector = f"[{','.join(numbers[start:start + 384])}]"
            lines.write(f'{json.dumps(chunk)[:-1]}, "embedding": {vector}}}\n')
            rows.writerow([*chunk.values(), vector])
    with server() as url:
        stages = f"stages: [read: {{path: in.jsonl}}, postgres: {{url: '{url}', table: chunks}}]"
        theirs = [*PSQL, url, "-c", r"\copy theirs FROM in.csv CSV"]
        reset = ("DROP TABLE IF EXISTS chunks, theirs; "
                 "CREATE TABLE theirs(url text, position bigint, text text, embedding vector(384))")
        prepare = f"rm -rf state; {' '.join(PSQL)} {url} -c '{reset}' -c CHECKPOINT 2>/dev/null"
        ours = pipeline_command(folder, "state: state\n" + stages)
        compare(folder, {"weirline": ours, "psql": theirs}, 3, prepare)
        subprocess.run(ours, cwd=folder, check=True)
        same = "SELECT count(*) FROM chunks JOIN theirs USING (url, position, text, embedding)"
        assert subprocess.check_output([*PSQL, url, "-c", same]) == b"200000\n"


def read(folder: Path) -> None:
    """Ten million rows of a query into JSON Lines"""
    query = "SELECT n, md5(n::text) AS text, now() AS time FROM generate_series(1, 10000000) n"
    with server() as url:
        stages = f"stages: [postgres_read: {{url: '{url}', query: '{query}'}}, write: {{path: out.jsonl}}]"
        compare(folder, {"weirline": pipeline_command(folder, stages)}, 1)
    with open(folder / "out.jsonl", "rb") as lines:
        assert sum(1 for _ in lines) == 10_000_000


if __name__ == "__main__":
    main([load, read])
