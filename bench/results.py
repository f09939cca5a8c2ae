"""What the comparison has measured, and its JSON form."""

import json
import os
import platform
import re
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median

CORES = len(os.sched_getaffinity(0))

OURS = "weirline"
NANOSECONDS, SECONDS, CPU, MEGABYTES, THREADS = "ns an item", "seconds", "CPU seconds", "peak MB", "threads"
CORE_SHARE = "% of a core"


class NotMeasured(Exception):
    pass


@dataclass
class Results:
    command: str
    machine: str
    cores: int
    date: str
    # By work, tool and unit, a sample for each round.
    samples: dict[str, dict[str, dict[str, list[float]]]] = field(default_factory=dict)

    def add(self, work: str, tool: str, figures: dict[str, float]) -> None:
        for unit, figure in figures.items():
            self.samples.setdefault(work, {}).setdefault(tool, {}).setdefault(unit, []).append(figure)

    def median(self, work: str, tool: str, unit: str) -> float:
        try:
            return median(self.samples[work][tool][unit])
        except KeyError as missing:
            raise NotMeasured from missing

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1, ensure_ascii=False) + "\n")


def load(path: Path) -> Results:
    return Results(**json.loads(path.read_text()))


def begin(command: str) -> Results:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    machine = f"{model[1] if model else platform.machine()}, {system}"
    return Results(command, machine, CORES, time.strftime("%Y-%m-%d"))


def spread(samples: list[float]) -> float:
    """Half the range, as a share of the median."""
    return (max(samples) - min(samples)) / 2 / median(samples) if median(samples) else 0


def rounded(figure: float) -> str:
    """Three digits or more, and no exponent."""
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"
