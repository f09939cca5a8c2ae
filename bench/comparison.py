"""Runs weirline in turn with its peers, checks that their outputs agree, and judges the targets."""

import shlex
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path
from subprocess import SubprocessError
from tempfile import TemporaryDirectory

from agreement import Disagreement
from chart import chart
from engine_jobs import engine, shapes
from harness import ROOT
from record_jobs import csv_rows, json_lines
from results import Results, begin, load
from tables import LEGEND, as_text, markdown_page, target_table, work_table
from whole_jobs import fetches, in_flight, ingest, more_lines, more_pages, waiting

JOBS = {job.__name__: job for job in (json_lines, csv_rows, ingest, fetches, in_flight, waiting, more_pages,
                                      more_lines, shapes, engine)}


def parse_arguments() -> Namespace:
    listing = "".join(f"  {name:12}{job.__doc__}\n" for name, job in JOBS.items())
    parser = ArgumentParser(
        "scripts/bench", description=__doc__, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False,
        epilog=f"jobs:\n{listing}\nIt fails if a tool fails or outputs disagree, not for a missed target.")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="by default, all of them")
    parser.add_argument("--rounds", type=int, default=5, metavar="N",
                        help="5 by default; what is slow stops at 3")
    parser.add_argument("--no-build", action="store_true", help="use the programs in build/ as they are")
    parser.add_argument("--json", type=Path, default=ROOT / "build/bench.json", metavar="FILE",
                        help="where to save the results; by default build/bench.json")
    parser.add_argument("--from", type=Path, dest="saved", metavar="FILE", help="only report saved results")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the tables as Markdown")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw an SVG chart")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.jobs if name not in JOBS]:
        parser.error(f"unknown job \"{unknown[0]}\"; the jobs are {', '.join(JOBS)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def print_works(results: Results, skip: int = 0) -> None:
    for work in list(results.samples)[skip:]:
        print(as_text(work_table(results, work)), flush=True)


def run_jobs(arguments: Namespace) -> Results:
    results = begin(shlex.join(["scripts/bench", "--rounds", str(arguments.rounds), *arguments.jobs]))
    for name in dict.fromkeys(arguments.jobs or JOBS):
        print(f"{name}: {JOBS[name].__doc__}\n", flush=True)
        shown = len(results.samples)
        with TemporaryDirectory() as scratch:
            JOBS[name](Path(scratch), arguments.rounds, results)
        print_works(results, shown)
        # After each job, so that one that fails does not lose those before it.
        results.save(arguments.json)
    return results


def main() -> None:
    arguments = parse_arguments()
    print(LEGEND, end="\n\n")
    if arguments.saved:
        results = load(arguments.saved)
        print_works(results)
    else:
        results = run_jobs(arguments)
    print(as_text(target_table(results)), end="")
    if arguments.markdown:
        arguments.markdown.write_text(markdown_page(results))
    if arguments.chart:
        arguments.chart.write_text(chart(results))


if __name__ == "__main__":
    try:
        main()
    except (Disagreement, SubprocessError, OSError) as problem:
        sys.exit(f"scripts/bench: {problem}")
