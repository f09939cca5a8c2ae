"""Serves a folder on loopback, as slowly as a distant site, while a command runs.

Usage: with_site.py FOLDER URL_LIST COMMAND...

In the command, {site} stands for the URL of the folder.
"""

import os
import subprocess
import sys
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

LATENCY_SECONDS = 0.05


class QuietHandler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        time.sleep(LATENCY_SECONDS)
        super().do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    # With the default of 5, connections that arrive together wait a second to be tried again.
    request_queue_size = 128


def main(folder: Path, url_list: Path, command: list[str]) -> int:
    pages = sorted(page.relative_to(folder).as_posix() for page in folder.rglob("*.html"))
    if not pages:
        sys.exit(f"there are no pages in {folder}")
    with Server(("127.0.0.1", 0), partial(QuietHandler, directory=str(folder))) as server:
        site = f"http://127.0.0.1:{server.server_port}/"
        url_list.write_text("".join(f"{site}{quote(page)}\n" for page in pages))
        command = [word.replace("{site}", site) for word in command]
        Thread(target=server.serve_forever, daemon=True).start()
        return subprocess.call(command, env={**os.environ, "no_proxy": "127.0.0.1"})


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
