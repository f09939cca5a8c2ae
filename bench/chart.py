"""The comparison's results as an SVG picture: a panel of bars for each work that has peers."""

from html import escape

import engine_jobs as engine
import whole_jobs as whole
from results import CPU, NANOSECONDS, OURS, Results, rounded

PANELS = [*((case.work, NANOSECONDS) for case in engine.CASES), (whole.MAIN_JOB, CPU), (whole.FETCHES, CPU)]
# Of a peer's two forms, the faster stands for both.
FORMS = {engine.GO_WIDE: engine.GO, engine.TOKIO_WIDE: engine.TOKIO, engine.LIGHT_GRAPH: engine.GRAPH}

MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW = 16, 410, 160, 185, 19


def bars_of(results: Results, work: str, unit: str) -> dict[str, float]:
    bars: dict[str, float] = {}
    for tool in sorted(results.samples[work], key=lambda tool: results.median(work, tool, unit)):
        if tool != engine.PLAIN:
            bars.setdefault(FORMS.get(tool, tool), results.median(work, tool, unit))
    return bars


def text(x: float, y: float, words: str, is_bold: bool = False) -> str:
    weight = ' font-weight="bold"' if is_bold else ""
    return f'<text x="{x:.0f}" y="{y:.0f}"{weight}>{escape(words)}</text>'


def panel(x: int, y: int, title: str, bars: dict[str, float]) -> list[str]:
    shapes = [text(x, y + 12, title, is_bold=True)]
    for row, (tool, figure) in enumerate(bars.items(), 1):
        top, width = y + row * ROW + 2, max(BAR_WIDTH * figure / max(bars.values()), 1)
        colour = "#0969da" if tool == OURS else "#afb8c1"
        shapes += [text(x, top + 11, tool, tool == OURS),
                   f'<rect x="{x + LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="14" fill="{colour}"/>',
                   text(x + LABEL_WIDTH + width + 5, top + 11, rounded(figure), tool == OURS)]
    return shapes


def chart(results: Results) -> str:
    panels = [(f"{work}: {unit}", bars_of(results, work, unit))
              for work, unit in PANELS if work in results.samples]
    shapes: list[str] = []
    y = MARGIN
    for first in range(0, len(panels), 2):
        pair = panels[first:first + 2]
        for column, (title, bars) in enumerate(pair):
            shapes += panel(MARGIN + column * PANEL_WIDTH, y, title, bars)
        y += (max(len(bars) for _, bars in pair) + 2) * ROW
    caption = f"Shorter is better. Medians on {results.cores} cores of {results.machine}."
    shapes.append(text(MARGIN, y + 4, caption))
    width, height = 2 * (MARGIN + PANEL_WIDTH), y + MARGIN + 4
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        "<title>weirline beside its peers</title>",
        '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
