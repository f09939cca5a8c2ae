"""The engines, in turn, on a source, three 1→1 stages and a sink. workload.hpp defines the work."""

import json
import os
import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agreement import require
from harness import ROOT
from results import CORES, NANOSECONDS, OURS, Results

LEAST_SECONDS = 0.15

PLAIN, TASKFLOW, TBB_PIPELINE = "plain loop, one thread", "Taskflow", "tbb::parallel_pipeline"
GRAPH, LIGHT_GRAPH = "limiter_node graph", "limiter_node graph, lightweight"
GO, GO_WIDE = "Go channels", "Go channels, a worker a core"
TOKIO, TOKIO_WIDE = "tokio channels", "tokio channels, a lane a core"


class Case(NamedTuple):
    work: str
    buffer: int
    work_ns: int


TRIVIAL = Case("Trivial stages, buffer 1,024", 1024, 0)
TIGHT = Case("Trivial stages, buffer 16", 16, 0)
LIGHT = Case("1 µs a stage", 1024, 1_000)
HEAVY = Case("50 µs a stage", 1024, 50_000)
CASES = [TRIVIAL, TIGHT, LIGHT, HEAVY]


class Work(NamedTuple):
    items: int
    steps: int
    sum: int


Engine = Callable[[Case, Work], tuple[Work, float]]


def output_of(program: str, *arguments: object, **variables: str) -> str:
    return subprocess.run([str(ROOT / "build" / program), *map(str, arguments)], check=True, text=True,
                          stdout=subprocess.PIPE, env={"PATH": os.environ["PATH"], **variables},
                          timeout=120).stdout


def google_benchmark(program: str, name: str, case: Case, **variables: str) -> tuple[Work, float]:
    wanted = f"^{name}/buffer:{case.buffer}/work_ns:{case.work_ns}/"
    report = output_of(f"bench/{program}", f"--benchmark_filter={wanted}", "--benchmark_format=json",
                       f"--benchmark_min_time={LEAST_SECONDS}", **variables)
    [run] = json.loads(report)["benchmarks"]
    require(not run.get("error_occurred"), f"{name}, {case.work}: {run.get('error_message')}")
    label = {key: int(value) for key, value in (pair.split("=") for pair in run["label"].split())}
    return Work(**label), run["per_item"] * 1e9


def in_cpp(program: str, name: str, case: Case, work: Work) -> tuple[Work, float]:
    calibration = work.steps * 1000 // max(case.work_ns, 1)
    return google_benchmark(program, name, case, STEPS_PER_MICROSECOND=str(calibration))


def on_channels(program: str, workers: int, case: Case, work: Work) -> tuple[Work, float]:
    total, nanoseconds = output_of(f"peers/{program}", work.items, work.steps, case.buffer, workers,
                                   LEAST_SECONDS).split()
    return work._replace(sum=int(total)), float(nanoseconds)


def engines() -> dict[str, Engine]:
    in_engine_bench = {OURS: "weirline_graph", PLAIN: "plain_loop", GRAPH: "tbb_flow_graph",
                       LIGHT_GRAPH: "tbb_lightweight_graph", TBB_PIPELINE: "tbb_parallel_pipeline"}
    found: dict[str, Engine] = {tool: partial(in_cpp, "engine_bench", name)
                                for tool, name in in_engine_bench.items()}
    if (ROOT / "build/bench/taskflow_bench").exists():
        found[TASKFLOW] = partial(in_cpp, "taskflow_bench", "taskflow_pipeline")
    # Which width is faster depends on the work and the machine, so both are tried.
    for narrow, wide, program in ((GO, GO_WIDE, "go_channels"), (TOKIO, TOKIO_WIDE, "tokio_channels")):
        found[narrow] = partial(on_channels, program, 1)
        found[wide] = partial(on_channels, program, CORES)
    return found


def engine(folder: Path, rounds: int, results: Results) -> None:
    """Three stages with none, 1 µs and 50 µs of work, beside TBB, Taskflow, Go and tokio."""
    for case in CASES:
        expected, _ = google_benchmark("engine_bench", "plain_loop", case)
        for _ in range(rounds):
            for tool, run in engines().items():
                done, nanoseconds = run(case, expected)
                require(done == expected, f"{case.work}: {tool} gave {done}, and the plain loop {expected}")
                results.add(case.work, tool, {NANOSECONDS: nanoseconds})


SHAPES = {"plain": "Three plain stages", "limit": "With a Limit", "rate": "With a rate that never binds",
          "retry": "With an unused retry", "branch": "With a branch and a merge",
          "flat_map": "With a flat_map", "batch": "With a batch"}
TWENTY, TWENTY_PLAIN = "Twenty stages, one with a Limit", "weirline, with no Limit"


def shapes(folder: Path, rounds: int, results: Results) -> None:
    """Trivial stages with limits, branches, a flat_map and a batch, beside Go's channels."""
    ours = "bench/shapes_bench"
    races = {work: {OURS: (ours, shape), GO: ("peers/go_shapes", shape)} for shape, work in SHAPES.items()}
    races[TWENTY] = {OURS: (ours, "twenty_limit"), TWENTY_PLAIN: (ours, "twenty")}
    for work, entrants in races.items():
        sums = set()
        for _ in range(rounds):
            for tool, (program, shape) in entrants.items():
                total, nanoseconds = output_of(program, shape, 500_000, LEAST_SECONDS).split()
                sums.add(total)
                results.add(work, tool, {NANOSECONDS: float(nanoseconds)})
        require(len(sums) == 1, f"{work}: the sums differ, {sums}")
