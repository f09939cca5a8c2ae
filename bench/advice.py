"""Applies what the report suggests, and compares the gain with the predicted one. The target is within 25%.

Run scripts/test first, then: python3 bench/advice.py [JOB...]
"""

import json
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from harness import compare, main, measure, pipeline_command, save_lines, served_by
from jobs import INGEST, manuals

TOLERANCE = 0.25


def report_of(folder: Path, pipeline: str) -> dict[str, Any]:
    measure(folder, [*pipeline_command(folder, pipeline), "--report", "report.json"])
    report: dict[str, Any] = json.loads((folder / "report.json").read_text())
    return report


def follow_advice(folder: Path, pipeline_with: Callable[[str], str], value: float) -> None:
    before = [report_of(folder, pipeline_with(f"{value:.0f}")) for _ in range(3)]
    found = before[-1]["bottleneck"]
    print(f"  {found['advice']}")
    after = [report_of(folder, pipeline_with(f"{found['suggested']:.0f}")) for _ in range(3)]
    gain = median(run["seconds"] for run in before) / median(run["seconds"] for run in after)
    error = gain / found["predicted_speedup"] - 1
    print(f"  predicted {found['predicted_speedup']:.2f} x, measured {gain:.2f} x, {error:+.0%}"
          f"{'' if abs(error) <= TOLERANCE else ' MISSED'}", flush=True)


def calls(folder: Path, file_keys: str, stage_keys: str, value: float) -> None:
    """VALUE in the keys stands for the setting."""
    with served_by(lambda at_work, elapsed: (200, 0.02)) as server:
        save_lines(folder / "urls.txt", (f"{server.url}/{number}" for number in range(400)))
        pipeline = (f"{file_keys}\nstages: [read: {{path: urls.txt, field: url}},"
                    f" {{fetch: {{}}, {stage_keys}}}, write: {{path: out.jsonl}}]")
        follow_advice(folder, lambda setting: pipeline.replace("VALUE", setting), value)


def cap(folder: Path) -> None:
    """400 calls of 20 ms at a cap of 4."""
    calls(folder, "", "concurrency: VALUE", 4)


def cap_then_rate(folder: Path) -> None:
    """The same, with a rate that binds next."""
    calls(folder, "", "concurrency: VALUE, rate: 350/s", 4)


def rate(folder: Path) -> None:
    """A rate, with a cap that binds next."""
    calls(folder, "", "concurrency: 8, rate: VALUE/s", 150)


def shared(folder: Path) -> None:
    """A shared limit for each host."""
    calls(folder, "limits: {polite: {concurrency: VALUE, per: host}}", "limit: polite", 4)


def memory(folder: Path) -> None:
    """A budget that holds four calls."""
    calls(folder, "memory: VALUEB", "concurrency: 32, footprint: 8MiB", 34 << 20)


def one_core(folder: Path) -> None:
    """A CPU stage that is kept to one core."""
    save_lines(folder / "in.txt", map(str, range(2000)))
    follow_advice(folder, lambda setting: (
        "stages: [read: {path: in.txt}, {transform: {script: 'for i = 1, 100000 do local x = i end'},"
        f" concurrency: {setting}}}, write: {{path: out.jsonl}}]"), 1)


def watching(folder: Path) -> None:
    """The main job with the live view, the metrics server and a report, and with none of them."""
    quiet = pipeline_command(folder, INGEST)
    watched = [*quiet, "--progress", "live", "--metrics", "127.0.0.1:0", "--report", "report.json"]
    with manuals(folder):
        compare(folder, {"watched": ["sh", "-c", 'exec "$@" 2>/dev/null', "-", *watched], "not": quiet},
                rounds=15)


if __name__ == "__main__":
    main([cap, cap_then_rate, rate, shared, memory, one_core, watching])
