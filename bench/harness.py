"""Servers and measuring for the benchmarks."""

import asyncio
import os
import resource
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from ctypes import c_long
from functools import partial
from multiprocessing import Process
from multiprocessing.sharedctypes import RawValue
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
WEIRLINE = str(ROOT / "build/weirline")
TOOL = str(ROOT / "scripts/tool")

# From the calls at work and the seconds since the start, a status and the seconds until it is sent.
Policy = Callable[[int, float], tuple[int, float]]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def save_lines(path: Path, lines: Iterable[str]) -> None:
    with open(path, "w") as file:
        file.writelines(f"{line}\n" for line in lines)


def pipeline_command(folder: Path, pipeline: str) -> list[str]:
    path = folder / f"job-{len(list(folder.glob('*.yaml')))}.yaml"
    path.write_text(pipeline)
    return [WEIRLINE, "run", str(path), "--quiet"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(folder: Path, command: list[str], prepare: str = "", stdout: str = os.devnull) -> Cost:
    subprocess.run(prepare, shell=True, cwd=folder, check=True)
    # A child's peak memory starts at its parent's, so the parent is the small `time` program. That counts
    # in steps of 10 ms and Python's timeout polls, so the times are taken here and `timeout` sets the limit.
    wrapped = ["/usr/bin/time", "-o", "cost", "-f", "%M", "timeout", "--foreground", "600", *command]
    with open(folder / stdout, "wb") as output:
        start, cpu_before = time.perf_counter(), children_cpu_seconds()
        subprocess.run(wrapped, cwd=folder, check=True, stdout=output, env={"PATH": os.environ["PATH"]})
        seconds, cpu_seconds = time.perf_counter() - start, children_cpu_seconds() - cpu_before
    return Cost(seconds, cpu_seconds, int((folder / "cost").read_text()) * 1024 / 1e6)


def compare(folder: Path, commands: dict[str, list[str]], rounds: int = 5, prepare: str = "") -> None:
    """Prints each command's medians, and the first one's ratio to the last."""
    runs = [[measure(folder, command, prepare) for command in commands.values()] for _ in range(rounds)]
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
    command = [TOOL, "nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as process:
        try:
            for _ in range(500):
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.01)
            yield f"{'https' if 'ssl' in listen else 'http'}://127.0.0.1:{port}"
        finally:
            process.terminate()


class Server:
    """A loopback server's address, and its counts, which its own process keeps."""

    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"
        self.calls = RawValue(c_long)
        self.refused = RawValue(c_long)
        self.most_at_work = RawValue(c_long)


def serve(listener: socket.socket, policy: Policy, server: Server, release_at: int) -> None:
    held: list[tuple[asyncio.TimerHandle, Callable[[], None]]] = []

    class Connection(asyncio.Protocol):
        at_work = 0

        def connection_made(self, transport: asyncio.BaseTransport) -> None:
            assert isinstance(transport, asyncio.Transport)
            self.transport = transport

        def data_received(self, data: bytes) -> None:
            status, seconds = policy(Connection.at_work, loop.time() - began)
            server.calls.value += 1
            server.refused.value += status != 200
            Connection.at_work += status == 200
            server.most_at_work.value = max(server.most_at_work.value, Connection.at_work)
            timer = loop.call_later(seconds, self.answer, status)
            if release_at:
                held.append((timer, partial(self.answer, status)))
            if release_at and Connection.at_work == release_at:
                while held:
                    timer, answer = held.pop()
                    timer.cancel()
                    loop.call_later(0.2, answer)

        def answer(self, status: int) -> None:
            Connection.at_work -= status == 200
            self.transport.write(b"HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n" % status)

    loop = asyncio.new_event_loop()
    began = loop.time()
    loop.run_until_complete(loop.create_server(Connection, sock=listener, backlog=4096))
    loop.run_forever()


@contextmanager
def served_by(policy: Policy, release_at: int = 0) -> Iterator[Server]:
    """Once `release_at` calls are at work, they are all answered a moment later, whatever the policy said."""
    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        server = Server(listener.getsockname()[1])
        process = Process(target=serve, args=(listener, policy, server, release_at))
        process.start()
        try:
            yield server
        finally:
            process.terminate()


def main(jobs: list[Callable[[Path], None]]) -> None:
    """Runs the jobs that the command line names, or else all, each in a folder of its own."""
    by_name = {job.__name__: job for job in jobs}
    for name in sys.argv[1:] or by_name:
        print(f"{name}: {by_name[name].__doc__}", flush=True)
        with TemporaryDirectory() as scratch:
            by_name[name](Path(scratch))
