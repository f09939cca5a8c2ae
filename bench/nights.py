"""Whether later runs of pipelines/rag.yaml leave the table that a first run would.

Run scripts/test first, then: python3 bench/nights.py
"""

import hashlib
import json
import random
import sqlite3
import subprocess
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import ROOT, main, pipeline_command
from jobs import DOCS, manual_pages

RAG = (ROOT / "pipelines/rag.yaml").read_text()


class Site(ThreadingHTTPServer):
    """The two manuals with a sitemap, and a service that makes a vector from a text's digest."""

    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages = {f"/{page.relative_to(DOCS)}": page.read_bytes() for page in manual_pages()}
        self.listed = dict.fromkeys(self.pages, "2024-01-01")
        self.unavailable: set[str] = set()
        self.requests = 0

    def sitemap(self) -> bytes:
        entries = "".join(f"<url><loc>{self.url}{path}</loc><lastmod>{day}</lastmod></url>"
                          for path, day in self.listed.items())
        return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'.encode()


class Handler(BaseHTTPRequestHandler):
    server: Site

    def answer(self, status: int, media_type: str = "text/plain", body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        site = self.server
        site.requests += 1
        if self.path == "/sitemap.xml":
            self.answer(200, "application/xml", site.sitemap())
        elif self.path in site.unavailable:
            self.answer(503)
        elif self.path in site.pages:
            self.answer(200, "text/html", site.pages[self.path])
        else:
            self.answer(404)

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": index, "embedding": list(hashlib.sha256(text.encode()).digest()[:8])}
                for index, text in enumerate(texts)]
        self.answer(200, "application/json", json.dumps({"data": data}).encode())

    def log_message(self, *_: object) -> None:
        pass


def run(folder: Path, site: Site, what: str, out: str) -> list[tuple[object, ...]]:
    """Returns the table's rows."""
    command = pipeline_command(folder, RAG) + [
        "--report", "report.json", "--set", f"out={out}", "--set", f"sitemap={site.url}/sitemap.xml",
        "--set", f"embeddings={site.url}/embeddings"]
    site.requests = 0
    began = time.monotonic()
    code = subprocess.run(command, cwd=folder, capture_output=True).returncode
    took = time.monotonic() - began
    report = json.loads((folder / "report.json").read_text())
    with closing(sqlite3.connect(folder / out)) as database:
        database.execute("INSERT INTO chunks_search(chunks_search, rank) VALUES ('integrity-check', 1)")
        rows = database.execute(
            "SELECT url, position, title, headings, text, embedding FROM chunks ORDER BY 1, 2").fetchall()
    print(f"  {what}: exit {code} in {took:.1f} s, {site.requests} requests, {len(rows)} rows,"
          f" {report['standing_failures']} failures, {report['changes']}")
    return rows


def rag(folder: Path) -> None:
    """20 pages are edited and 20 deleted, one link is dead, and one edited page answers 503 for a night."""
    with Site() as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        before = run(folder, site, f"{len(site.pages)} pages", "nights.db")
        chosen = random.Random(1).sample(sorted(site.pages), 40)
        for path in chosen[:20]:
            site.pages[path] = site.pages[path].replace(b"<p>", b"<p>This is new. ")
            site.listed[path] = "2024-01-02"
        for path in chosen[20:]:
            del site.pages[path], site.listed[path]
        site.listed["/dead.html"] = "2024-01-02"
        site.unavailable = {chosen[0]}
        second = run(folder, site, "the night of the changes", "nights.db")
        site.unavailable = set()
        third = run(folder, site, "the night after", "nights.db")
        first_build = run(folder, site, "a first build", "first.db")
        site.shutdown()
    assert before != second != third, "the changes did not show"
    assert third == first_build, "the table is not what a first build gives"
    print("  The tables are equal.")


if __name__ == "__main__":
    main([rag])
