"""Servers and measuring for jobs.py."""

import asyncio
import os
import socket
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import Process
from pathlib import Path
from statistics import median
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
WEIRLINE = str(ROOT / "build/weirline")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def save_lines(path: Path, lines: Iterable[str]) -> None:
    with open(path, "w") as file:
        file.writelines(f"{line}\n" for line in lines)


def measure(folder: Path, command: list[str]) -> Cost:
    # A child's peak memory starts at its parent's, so the parent is the small `time` program.
    subprocess.run(["/usr/bin/time", "-o", "cost", "-f", "%e %U %S %M", *command], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL, env={"PATH": os.environ["PATH"]}, timeout=600)
    seconds, user, system, kibibytes = map(float, (folder / "cost").read_text().split())
    return Cost(seconds, user + system, kibibytes * 1024 / 1e6)


def compare(folder: Path, commands: dict[str, list[str]], rounds: int = 5) -> None:
    """Prints each command's medians, and the first one's ratio to the last."""
    runs = [[measure(folder, command) for command in commands.values()] for _ in range(rounds)]
    costs = [Cost(*(median(figures) for figures in zip(*own))) for own in zip(*runs)]
    for name, cost in zip(commands, costs):
        print(f"  {name:16} {cost.seconds:7.2f} s {cost.cpu_seconds:7.2f} CPU s {cost.megabytes:7.1f} MB")
    if len(costs) > 1:
        ratios = [ours / max(theirs, 0.01) for ours, theirs in zip(costs[0], costs[-1])]
        print("  {:16} {:7.2f} x {:7.2f} x     {:7.2f} x".format("ratio", *ratios), flush=True)


@contextmanager
def nginx(folder: Path, server: str, http: str = "", listen: str = "") -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    uses = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    temporary = "".join(f"{use}_temp_path tmp;" for use in uses)
    (folder / "nginx.conf").write_text(
        "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {}"
        f"http {{ access_log off; sendfile on; types {{ text/html html; }} {temporary} {http}"
        f"server {{ listen 127.0.0.1:{port} {listen}; {server} }} }}")
    command = [str(ROOT / "scripts/nginx"), "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            for _ in range(500):
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.01)
            yield f"{'https' if 'ssl' in listen else 'http'}://127.0.0.1:{port}"
        finally:
            process.terminate()


def answer_slowly(listener: socket.socket, seconds: float) -> None:
    class Connection(asyncio.Protocol):
        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            assert isinstance(transport, asyncio.Transport)
            self.transport = transport

        def data_received(self, data: bytes) -> None:
            loop.call_later(seconds, self.transport.write, b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    loop = asyncio.new_event_loop()
    loop.run_until_complete(loop.create_server(Connection, sock=listener, backlog=4096))
    loop.run_forever()


@contextmanager
def slow_server(seconds: float) -> Iterator[str]:
    """Answers every request after a fixed time."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        process = Process(target=answer_slowly, args=(listener, seconds))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.terminate()
