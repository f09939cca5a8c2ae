"""Several workers on one NATS server on loopback.

Run scripts/test first, then: python3 bench/cluster.py [JOB...]
"""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from harness import TOOL, main, pipeline_command, save_lines, served_by

LEAST_GAIN = 3.6


class Nats(NamedTuple):
    url: str
    process: int

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def nats_server(folder: Path) -> Iterator[Nats]:
    command = [TOOL, "nats-server", "-js", "-a", "127.0.0.1", "-p", "-1", "-sd", ".", "--ports_file_dir", ".",
               "-l", "nats.log"]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            while not (ports := "".join(path.read_text() for path in folder.glob("*.ports"))):
                assert process.poll() is None, "nats-server did not start"
                time.sleep(0.02)
            yield Nats(json.loads(ports)["nats"][0], process.pid)
        finally:
            process.terminate()


def together(folder: Path, pipeline: str, processes: int = 1) -> tuple[float, float]:
    """The seconds that they take, and their CPU seconds."""
    command = pipeline_command(folder, pipeline)
    began, before = time.monotonic(), os.times()
    running = [subprocess.Popen(command, cwd=folder, env={"LC_ALL": "C"}) for _ in range(processes)]
    assert not any([process.wait(timeout=300) for process in running]), "a worker failed"
    return time.monotonic() - began, sum(os.times()[2:4]) - sum(before[2:4])


def fill(folder: Path, nats: Nats, stream: str, lines: list[str]) -> tuple[float, float]:
    save_lines(folder / "in.txt", lines)
    return together(folder, f"stages: [read: {{path: in.txt, field: url}}, nats_write: {{url: '{nats.url}',"
                            f" stream: {stream}, max_items: {len(lines)}}}]")


def caller(nats: Nats, stream: str, keys: str) -> str:
    return (f"stages: [nats_read: {{url: '{nats.url}', stream: {stream}}}, {{fetch: {{}}, {keys}}},"
            " transform: {keep: url}, decode: {field: url, type: text/plain}, write: {path: /dev/null}]")


def scaling(folder: Path) -> None:
    """3,200 calls of 50 ms at a cap of 16, by one worker and by four."""
    calls = 3200
    seconds: dict[int, list[float]] = {1: [], 4: []}
    with nats_server(folder) as nats, served_by(lambda at_work, elapsed: (200, 0.05)) as server:
        for number, workers in enumerate([1, 4] * 3):
            fill(folder, nats, f"s{number}", [f"{server.url}/{call}" for call in range(calls)])
            seconds[workers].append(together(folder, caller(nats, f"s{number}", "buffer: 16"), workers)[0])
        assert server.calls.value == 6 * calls, "calls were lost or repeated"
    gain = median(seconds[1]) / median(seconds[4])
    print(f"  {median(seconds[1]):.2f} s and {median(seconds[4]):.2f} s: {gain:.2f} x"
          f"{'' if gain >= LEAST_GAIN else ' MISSED'}")


def shared_rate(folder: Path) -> None:
    """Three workers under one rate, for 10 s each of 50, 500 and 2,000 calls a second."""
    with nats_server(folder) as nats, served_by(lambda at_work, elapsed: (200, 0.005)) as server:
        for rate in (50, 500, 2000):
            fill(folder, nats, f"s{rate}", [f"{server.url}/{call}" for call in range(10 * rate)])
            limit = f"limits: {{api: {{rate: {rate}/s, shared: '{nats.url}'}}}}\n"
            seconds, _ = together(folder, limit + caller(nats, f"s{rate}", "limit: api"), 3)
            print(f"  {rate}/s: {10 / seconds:.1%} of it, with the start and the end counted", flush=True)


def costs(folder: Path) -> None:
    """CPU time for each of 50,000 messages of 1 KB."""
    count = 50_000
    with nats_server(folder) as nats:
        def show(name: str, server_before: float, cost: tuple[float, float]) -> None:
            print(f"  {name}: {count / cost[0]:.0f} a second, {cost[1] / count * 1e6:.0f} us in weirline,"
                  f" {(nats.cpu_seconds() - server_before) / count * 1e6:.0f} us in the server")

        show("publishing", nats.cpu_seconds(), fill(folder, nats, "s", [f"{n:01000}" for n in range(count)]))
        show("collecting", nats.cpu_seconds(), together(
            folder, f"{{state: state, stages: [nats_read: {{url: '{nats.url}', stream: s,"
                    " max_pending: 10000}, write: {path: out.jsonl}]}"))


if __name__ == "__main__":
    main([scaling, shared_rate, costs])
