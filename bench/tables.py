"""The comparison's results as tables, for a terminal and for Markdown."""

from statistics import median

from results import Results, rounded, spread
from targets import TARGETS

# The first row is the heading.
Table = list[list[str]]

LEGEND = ("Each figure is a median, ± half the range of the rounds. "
          "In brackets is its ratio to the first row's.")


def cell(samples: list[float], base: list[float]) -> str:
    text = f"{rounded(median(samples))} ±{spread(samples):.0%}"
    return text if samples is base else f"{text} ({rounded(median(samples) / median(base))}×)"


def work_table(results: Results, work: str) -> Table:
    tools = results.samples[work]
    first = next(iter(tools.values()))
    rows = [[tool, *(cell(own[unit], first[unit]) for unit in first)] for tool, own in tools.items()]
    return [[work, *first], *rows]


def target_table(results: Results) -> Table:
    return [["Work", "Measure", "Target", "Result", ""], *(target.verdict(results) for target in TARGETS)]


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table)]
    return "".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in table)


def as_markdown(table: Table) -> str:
    heading, *rows = (f"| {' | '.join(row)} |\n" for row in table)
    return heading + "|---" * len(table[0]) + "|\n" + "".join(rows)


def markdown_page(results: Results) -> str:
    origin = f"From `{results.command}` on {results.date}, with {results.cores} cores of {results.machine}.\n"
    works = (as_markdown(work_table(results, work)) for work in results.samples)
    return "\n".join([origin, as_markdown(target_table(results)), LEGEND + "\n", *works])
