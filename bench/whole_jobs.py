"""Whole jobs against servers on loopback, each tool in turn with the others."""

import json
import random
import resource
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

from agreement import require, same_chunks, same_items, values_of
from harness import ROOT, Cost, measure, nginx, pipeline_command, save_lines, served_by
from jobs import INGEST, curl, served_manuals
from results import CORE_SHARE, CPU, MEGABYTES, OURS, SECONDS, THREADS, Results

MAIN_JOB, FETCHES, IN_FLIGHT = "The main job", "20,000 fetches of 1 KB", "5,000 calls in flight"
WAITING = "Waiting on rate: 50/s"
MORE_PAGES, MORE_LINES = "Ten times the pages", "Ten times the lines"
GO, PYTHON, CURL = "Go", "Python, aiohttp and lxml", "curl --parallel"
ONCE, TENFOLD = "weirline, the input once", "weirline, ten times"

PEERS = ROOT / "build/peers"
# For what is slow or mostly waits, so that a whole run stays short.
FEW_ROUNDS = 3


class Entrant(NamedTuple):
    command: list[str]
    # The file that it writes, which by default takes its standard output.
    output: str = "stdout"
    is_slow: bool = False


def figures_of(cost: Cost) -> dict[str, float]:
    return {SECONDS: cost.seconds, CPU: cost.cpu_seconds, MEGABYTES: cost.megabytes}


def race(folder: Path, rounds: int, results: Results, work: str,
         entrants: dict[str, Entrant]) -> dict[str, Path]:
    """Returns each tool's last output. Outputs are moved away, so that none pays for truncating one."""
    outputs = {tool: folder / f"output-{number}" for number, tool in enumerate(entrants)}
    for done in range(rounds):
        for tool, entrant in entrants.items():
            if entrant.is_slow and done >= FEW_ROUNDS:
                continue
            results.add(work, tool, figures_of(measure(folder, entrant.command, stdout="stdout")))
            (folder / entrant.output).replace(outputs[tool])
    return outputs


def fetcher(folder: Path, limits: str) -> Entrant:
    """A body is written only once it is decoded."""
    pipeline = (f"stages: [read: {{path: urls.txt, field: url}}, {{fetch: {{}}, {limits}}},"
                " decode: {type: text/plain}, write: {path: out}]")
    return Entrant(pipeline_command(folder, pipeline), "out")


@contextmanager
def small_files(folder: Path, count: int) -> Iterator[dict[str, str]]:
    """Serves bodies of one line and 1 KB, lists `count` URLs in urls.txt, and gives each one's body."""
    bodies = [random.Random(number).randbytes(512).hex()[1:] + "\n" for number in range(100)]
    (folder / "site").mkdir()
    for number, body in enumerate(bodies):
        (folder / f"site/{number}.txt").write_text(body)
    with nginx(folder, server="root site;") as base:
        by_url = {f"{base}/{number % 100}.txt?{number}": bodies[number % 100] for number in range(count)}
        save_lines(folder / "urls.txt", by_url)
        yield by_url


@contextmanager
def thread_counts(pid_file: Path) -> Iterator[list[int]]:
    """Samples the process that is about to write its id to the file."""
    counts: list[int] = []
    done = Event()

    def sample() -> None:
        while not done.wait(0.01):
            with suppress(OSError, ValueError):
                counts.append(len(list(Path(f"/proc/{int(pid_file.read_text())}/task").iterdir())))

    pid_file.unlink(missing_ok=True)
    sampler = Thread(target=sample)
    sampler.start()
    try:
        yield counts
    finally:
        done.set()
        sampler.join()


def ingest(folder: Path, rounds: int, results: Results) -> None:
    """pipelines/ingest.yaml on Python's and PostgreSQL's manuals, beside Go and Python."""
    with served_manuals(folder) as urls:
        outputs = race(folder, rounds, results, MAIN_JOB, {
            OURS: Entrant(pipeline_command(folder, INGEST), "chunks.jsonl"),
            GO: Entrant([str(PEERS / "go_ingest"), "urls.txt"]),
            # The interpreter that sees Debian's packages.
            PYTHON: Entrant(["/usr/bin/python3", str(ROOT / "bench/peers/aiohttp_ingest.py"), "urls.txt"],
                            is_slow=True)})
    same_chunks(urls, outputs)


def fetches(folder: Path, rounds: int, results: Results) -> None:
    """20,000 bodies of 1 KB into a file, 16 at once, beside curl and Go."""
    with small_files(folder, 20_000) as bodies:
        outputs = race(folder, rounds, results, FETCHES, {
            OURS: fetcher(folder, "concurrency: 16"),
            CURL: Entrant(curl(folder, list(bodies), 16)),
            GO: Entrant([str(PEERS / "go_fetch"), "urls.txt", "16"])})
    same_items(OURS, values_of(outputs[OURS], "text"), bodies.values())
    for tool in (CURL, GO):
        same_items(tool, outputs[tool].read_text().splitlines(keepends=True), bodies.values())


def in_flight(folder: Path, rounds: int, results: Results) -> None:
    """5,000 calls that a server holds all at once, beside Go."""
    calls = 5000
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(most_files > calls + 100, f"{calls} calls need more open files than the limit of {most_files}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    commands = {OURS: fetcher(folder, f"concurrency: {calls}").command,
                GO: [str(PEERS / "go_fetch"), "urls.txt", str(calls)]}
    for _ in range(min(rounds, FEW_ROUNDS)):
        for tool, command in commands.items():
            with (served_by(lambda at_work, elapsed: (200, 20), release_at=calls) as server,
                  thread_counts(folder / "pid") as threads):
                urls = [f"{server.url}/{number}" for number in range(calls)]
                save_lines(folder / "urls.txt", urls)
                cost = measure(folder, ["sh", "-c", 'echo $$ >pid; exec "$@"', "-", *command])
            require(server.calls.value == server.most_at_work.value == calls,
                    f"{tool} made {server.calls.value} calls, and {server.most_at_work.value} at once")
            if tool == OURS:
                same_items(tool, values_of(folder / "out", "url"), urls)
            results.add(IN_FLIGHT, tool, {**figures_of(cost), THREADS: max(threads)})


def waiting(folder: Path, rounds: int, results: Results) -> None:
    """200 fetches at rate: 50/s, with the start of the process counted."""
    with small_files(folder, 200) as bodies:
        for _ in range(min(rounds, FEW_ROUNDS)):
            cost = measure(folder, fetcher(folder, "rate: 50/s").command)
            require(cost.seconds >= (len(bodies) - 1) / 50, f"{OURS} took only {cost.seconds:.2f} s")
            same_items(OURS, values_of(folder / "out", "text"), bodies.values())
            share = 100 * cost.cpu_seconds / cost.seconds
            results.add(WAITING, OURS, {**figures_of(cost), CORE_SHARE: share})


def more_pages(folder: Path, rounds: int, results: Results) -> None:
    """The main job on its list of pages, and on that list ten times over."""
    with served_manuals(folder) as urls:
        save_lines(folder / "more.txt", urls * 10)
        longer = INGEST.replace("urls.txt", "more.txt")
        outputs = race(folder, min(rounds, FEW_ROUNDS), results, MORE_PAGES, {
            ONCE: Entrant(pipeline_command(folder, INGEST), "chunks.jsonl"),
            TENFOLD: Entrant(pipeline_command(folder, longer), "chunks.jsonl")})
    with open(outputs[ONCE], "rb") as once, open(outputs[TENFOLD], "rb") as tenfold:
        require(Counter(tenfold) == Counter(list(once) * 10), "ten times the pages gave other chunks")
    same_chunks(urls, {OURS: outputs[ONCE]})


def more_lines(folder: Path, rounds: int, results: Results) -> None:
    """Read, transform and write on 100,000 lines, and on 1,000,000."""
    counts = {ONCE: 100_000, TENFOLD: 1_000_000}
    entrants = {}
    for tool, count in counts.items():
        save_lines(folder / f"{count}.txt", map(str, range(count)))
        pipeline = (f"stages: [read: {{path: {count}.txt}},"
                    " transform: {set: {n: len(line)}}, write: {path: out}]")
        entrants[tool] = Entrant(pipeline_command(folder, pipeline), "out")
    for tool, output in race(folder, rounds, results, MORE_LINES, entrants).items():
        with open(output) as lines:
            same_items(tool, (f"{row['line']} {row['n']}" for row in map(json.loads, lines)),
                       (f"{number} {len(str(number))}" for number in range(counts[tool])))
