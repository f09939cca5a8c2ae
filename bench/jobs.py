"""The cost of a state, and of slow calls. The comparison with other tools is scripts/bench.

Run scripts/test first, then: python3 bench/jobs.py [JOB...]
"""

import json
import random
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import ROOT, compare, main, nginx, pipeline_command, save_lines, served_by

DOCS = Path("/usr/share/doc")
INGEST = (ROOT / "pipelines/ingest.yaml").read_text()


def curl(folder: Path, urls: list[str], at_once: int) -> list[str]:
    save_lines(folder / "curl.txt", (f"url={url}" for url in urls))
    return ["curl", "-sSf", "--no-progress-meter", "-Z", "--parallel-immediate", "--parallel-max",
            str(at_once), "-K", "curl.txt"]


def manual_pages() -> list[Path]:
    roots = [DOCS / "python3/html", DOCS / "postgresql-doc-15/html"]
    return sorted(page for root in roots for page in root.rglob("*.html"))


@contextmanager
def served_manuals(folder: Path) -> Iterator[list[str]]:
    """Serves two manuals, and lists their pages in urls.txt."""
    with nginx(folder, server=f"root {DOCS};") as base:
        urls = [f"{base}/{page.relative_to(DOCS)}" for page in manual_pages()]
        save_lines(folder / "urls.txt", urls)
        yield urls


@contextmanager
def manuals(folder: Path) -> Iterator[list[str]]:
    """Serves them, and afterwards checks that chunks.jsonl has every page."""
    with served_manuals(folder) as urls:
        yield urls
    with open(folder / "chunks.jsonl") as chunks:
        seen = [json.loads(line)["url"] for line in chunks]
    assert set(seen) == set(urls), "pages were lost"
    print(f"  {len(urls)} pages, {len(seen)} chunks")


def state(folder: Path) -> None:
    """pipelines/ingest.yaml on two manuals, with a state and without."""
    commands = {"with state": pipeline_command(folder, INGEST + "state: state\n"),
                "without": pipeline_command(folder, INGEST)}
    with manuals(folder):
        compare(folder, commands, rounds=31, prepare="rm -rf state chunks.jsonl")


def resume(folder: Path) -> None:
    """5,000,000 lines, of which 99% were done by runs that were killed twice."""
    command = pipeline_command(folder, "{state: state, stages: [read: {path: in.txt},"
                                       " transform: {set: {n: len(line)}}, write: {path: out.jsonl}]}")
    save_lines(folder / "in.txt", map(str, range(4_950_000)))
    for _ in range(2):
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(command, cwd=folder, timeout=2)
    compare(folder, {"the first 99%": command}, rounds=1)
    save_lines(folder / "in.txt", map(str, range(5_000_000)))
    compare(folder, {"the last 1%": command}, rounds=1)
    with open(folder / "out.jsonl") as lines:
        assert sorted(int(json.loads(line)["line"]) for line in lines) == list(range(5_000_000))


def unchanged(folder: Path) -> None:
    """1,000,000 items that are all done, as lines and as rows with a key, in their order and shuffled."""
    rows = [json.dumps({"id": number, "edition": 1}) for number in range(1_000_000)]
    sources = {"lines": "{read: {path: in.txt}}",
               "keys": "{read: {path: in.txt, format: jsonl}, key: '{{id}}', version: '{{edition}}'}"}
    for name, source in sources.items():
        command = pipeline_command(
            folder, f"{{state: {name}.state, stages: [{source}, write: {{path: {name}.jsonl}}]}}")
        save_lines(folder / "in.txt", rows)
        compare(folder, {f"{name}, first run": command}, rounds=1)
        written = (folder / f"{name}.jsonl").stat().st_mtime_ns
        compare(folder, {f"{name}, unchanged": command}, rounds=5)
        save_lines(folder / "in.txt", random.Random(1).sample(rows, len(rows)))
        compare(folder, {f"{name}, shuffled": command}, rounds=5)
        assert (folder / f"{name}.jsonl").stat().st_mtime_ns == written


def latency(folder: Path) -> None:
    """4,000 calls of 50 ms at a cap of 200, for which one second is the floor."""
    with served_by(lambda calls, elapsed: (200, 0.05)) as server:
        urls = [f"{server.url}/{number}" for number in range(4000)]
        save_lines(folder / "urls.txt", urls)
        ours = pipeline_command(folder, "stages: [read: {path: urls.txt, field: url},"
                                        " {fetch: {}, concurrency: 200}, write: {path: /dev/null}]")
        compare(folder, {"weirline": ours, "curl": curl(folder, urls, 200)})


if __name__ == "__main__":
    main([state, resume, unchanged, latency])
