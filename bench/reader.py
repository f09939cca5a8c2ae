#!/usr/bin/env python3
"""Reader mode on one core, over the HTML manuals of Python and PostgreSQL, or the pages under $PAGES."""

import os
from pathlib import Path
from statistics import median

from harness import main, measure, pipeline_command

MANUALS = ["/usr/share/doc/python3/html", "/usr/share/doc/postgresql-doc-15/html"]
TARGET = 30
MODES = ["html: text", "html: article", "html: article, markdown: true",
         "html: article, select: body, drop: ['nav a', .note]"]


def megabytes_a_second(folder: Path, options: str) -> float:
    size = sum(page.stat().st_size for page in (folder / "in").iterdir())
    command = pipeline_command(folder, f"stages: [read: {{path: in, format: files}}, decode: {{{options}}},"
                                       " write: {path: /dev/null}]")
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
    return size / 1e6 / max(median(measure(folder, pinned).cpu_seconds for _ in range(3)), 0.01)


def speed(folder: Path) -> None:
    """Megabytes of HTML for each second of CPU time, reading and writing included."""
    roots = [os.environ["PAGES"]] if "PAGES" in os.environ else MANUALS
    pages = [page for root in roots for page in sorted(Path(root).rglob("*.html"))]
    if not pages:
        raise SystemExit("found no pages; install python3-doc or postgresql-doc-15, or set PAGES")
    copies = max(1, 60_000_000 // sum(page.stat().st_size for page in pages))
    (folder / "in").mkdir()
    for number, page in enumerate(pages * copies):
        (folder / f"in/{number}.html").write_bytes(page.read_bytes())
    for options in MODES:
        rate = megabytes_a_second(folder, options)
        print(f"  {options:56} {rate:6.1f} MB/s{'' if rate >= TARGET else f', below {TARGET}'}", flush=True)


def growth(folder: Path) -> None:
    """One page, 400 deep, at 2 MB and at 8 MB. The rates match if time is linear."""
    unit = ("<div class=row><h2><a href=/a>Title</a></h2><p>A sentence of <b>ordinary</b> length.</p></div>"
            "<ul><li>Item</ul><table><tr><td>1<td>2</table>")
    (folder / "in").mkdir()
    for megabytes in (2, 8):
        (folder / "in/page.html").write_text("<div>" * 400 + unit * (megabytes * 10**6 // len(unit)))
        for options in (*MODES[:3], "drop: 'div div div ~ ul:nth-child(2n)'"):
            print(f"  {megabytes} MB  {options:50} {megabytes_a_second(folder, options):6.1f} MB/s")


if __name__ == "__main__":
    main([speed, growth])
