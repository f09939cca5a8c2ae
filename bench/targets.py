"""The speed and memory that weirline aims for, each judged from the medians of one run."""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import engine_jobs as engine
import record_jobs as records
import whole_jobs as whole
from results import (CORE_SHARE, CPU, MEGABYTES, NANOSECONDS, OURS, SECONDS, THREADS, NotMeasured, Results,
                     rounded)

CHANNELS = [engine.GO, engine.GO_WIDE, engine.TOKIO, engine.TOKIO_WIDE]
HOLDS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Target(NamedTuple):
    work: str
    name: str
    figure: Callable[[Results, str], float]
    relation: str
    bound: float
    unit: str

    def verdict(self, results: Results) -> list[str]:
        """The work, the measure, the target, the result and whether it is met."""
        cells = [self.work, self.name, f"{self.relation} {self.bound:g}{self.unit}"]
        try:
            figure = self.figure(results, self.work)
        except NotMeasured:
            return [*cells, "", "not measured"]
        is_met = HOLDS[self.relation](figure, self.bound)
        return [*cells, rounded(figure) + self.unit, "met" if is_met else "MISSED"]


def lead_over(peers: list[str], results: Results, work: str) -> float:
    fastest = min(results.median(work, peer, NANOSECONDS) for peer in peers)
    return fastest / results.median(work, OURS, NANOSECONDS)


def against_best(results: Results, work: str) -> float:
    peers = [tool for tool in results.samples.get(work, {}) if tool not in (OURS, engine.PLAIN)]
    if not peers:
        raise NotMeasured
    return 1 / lead_over(peers, results, work)


def scaling(results: Results, work: str) -> float:
    return 100 * lead_over([engine.PLAIN], results, work) / results.cores


def ratio(tool: str, other: str, unit: str, results: Results, work: str) -> float:
    return results.median(work, tool, unit) / results.median(work, other, unit)


def ours(unit: str, results: Results, work: str) -> float:
    return results.median(work, OURS, unit)


def extra_threads(results: Results, work: str) -> float:
    return max(ours(THREADS, results, work) - results.cores, 0)


def growth(work: str) -> list[Target]:
    of = partial(ratio, whole.TENFOLD, whole.ONCE)
    # A peak is never twice the same, so "the same memory" allows a tenth.
    return [Target(work, "Time, against the input once", partial(of, SECONDS), "at most", 10.5, "×"),
            Target(work, "Memory, against the input once", partial(of, MEGABYTES), "at most", 1.1, "×")]


OVER_CHANNELS = "Speed, against the faster of Go and tokio"
TARGETS = [
    *(Target(work, f"{name}, against DuckDB", partial(ratio, OURS, records.DUCKDB, unit),
             "at most", most, "×")
      for work, most in ((records.JSON_LINES, 1.5), (records.CSV_ROWS, 2))
      for name, unit in (("Time", SECONDS), ("CPU time", CPU))),
    Target(records.JSON_LINES, "Peak memory", partial(ours, MEGABYTES), "under", 48, " MB"),
    *(Target(work, "Speed, against Go's channels", partial(lead_over, [engine.GO]), "at least", lead, "×")
      for work, lead in zip(engine.SHAPES.values(), [2.5, 2, 2, 2, 1.5, 1.5, 1.5], strict=True)),
    Target(engine.TWENTY, "Time, against twenty plain ones",
           partial(ratio, OURS, engine.TWENTY_PLAIN, NANOSECONDS), "at most", 1.5, "×"),
    Target(engine.TIGHT.work, OVER_CHANNELS, partial(lead_over, CHANNELS), "at least", 2, "×"),
    Target(engine.LIGHT.work, "Time, against the best peer", against_best, "at most", 1.05, "×"),
    Target(engine.HEAVY.work, "Time, against the best peer", against_best, "at most", 1.05, "×"),
    Target(engine.HEAVY.work, "Share of perfect scaling", scaling, "at least", 93, "%"),
    Target(whole.MAIN_JOB, "CPU time, against Go", partial(ratio, OURS, whole.GO, CPU), "at most", 0.5, "×"),
    Target(whole.MAIN_JOB, "Peak memory", partial(ours, MEGABYTES), "under", 48, " MB"),
    Target(whole.FETCHES, "CPU time, against curl", partial(ratio, OURS, whole.CURL, CPU), "at most", 1, "×"),
    Target(whole.IN_FLIGHT, "Peak memory", partial(ours, MEGABYTES), "under", 200, " MB"),
    Target(whole.IN_FLIGHT, "Threads, beyond one a core", extra_threads, "at most", 8, ""),
    Target(whole.WAITING, "Share of one core", partial(ours, CORE_SHARE), "under", 4, "%"),
    *growth(whole.MORE_PAGES),
    *growth(whole.MORE_LINES),
]
