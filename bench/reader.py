#!/usr/bin/env python3
"""Reader mode on one core, over the HTML manuals of Python and PostgreSQL, or the pages under $PAGES."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness import main, measure, pipeline_command
from text_diff import our_records, words_of

MANUALS = ["/usr/share/doc/python3/html", "/usr/share/doc/postgresql-doc-15/html"]
TARGET = 80
MODES = ["html: text", "html: article", "html: article, markdown: true",
         "html: article, select: body, drop: ['nav a', .note]"]
# For each manual, what its template says is the text: without contents, indexes and the headline.
MANUAL_TEXTS = [
    "{select: '[role=main]', drop: [h1, .headerlink, .toctree-wrapper, .contents, .indextable,"
    " .contentstable, .modindextable, .genindex-jumpbox, .modindex-jumpbox]}",
    "{drop: [.navheader, .navfooter, .toc, .index, .list-of-tables, .list-of-figures, .list-of-examples,"
    " 'body > div > .titlepage .title', .refnamediv > h2]}"]
LEAST_KEPT = 0.95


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


def manuals(folder: Path) -> None:
    """The share of each page's words that reader mode keeps, worst first. Fails if one is below 95%."""
    shares = {}
    kept_words = given_words = 0
    for root, options in zip(MANUALS, MANUAL_TEXTS):
        pages = sorted(Path(root).rglob("*.html"))
        if not pages:
            raise SystemExit("found no pages; install python3-doc and postgresql-doc-15")
        texts, articles = our_records(pages, options), our_records(pages, "{html: article}")
        for page in pages:
            wanted, given = (words_of("".join(record["text"] for record in records[page]))
                             for records in (texts, articles))
            if wanted.total() >= 10:
                shares[page] = ((wanted & given).total() / wanted.total(), wanted - given)
                kept_words += (wanted & given).total()
                given_words += given.total()
    failing = sum(share < LEAST_KEPT for share, _ in shares.values())
    for page in sorted(shares, key=lambda page: shares[page][0])[:max(failing, 10)]:
        share, lost = shares[page]
        print(f"  {share:6.1%} {page}, lost {lost.total()}: {' '.join(list(lost)[:8])}")
    print(f"  {failing} of {len(shares)} pages are below {LEAST_KEPT:.0%};"
          f" {kept_words / given_words:.1%} of the words given are wanted")
    if failing:
        raise SystemExit(1)


def dense(folder: Path) -> None:
    """Pages of 2 MiB and 20 MiB that are all markup, and then four at once, in 1 GB of address space."""
    shapes: dict[str, Callable[[int], str]] = {
        "paragraphs": lambda size: "<p>a" * (size // 4),
        "inline": lambda size: "<i>a</i><sup>2</sup>" * (size // 20),
        "attributes": lambda size: "<p a b c d e f g h>x" * (size // 20),
        "one tag": lambda size: "<p" + " a" * (size // 2) + ">x",
        "table": lambda size: "<table><th>h" + "<tr><td>1<td>2" * (size // 14),
        "entities": lambda size: "<p>" + "&lt;&#228;" * (size // 10),
        "formulas": lambda size: "<math><msup><mi>x</mi><mn>2</mn></msup></math>" * (size // 46),
        "prose": lambda size: "<p>A sentence of usual length, with <a href=/a>a link</a>." * (size // 58)}
    for name, make in shapes.items():
        for mebibytes, copies in ((2, 1), (20, 1), (20, 4)):
            for old in folder.glob("*.html"):
                old.unlink()
            for number in range(copies):
                (folder / f"{number}.html").write_text(make(mebibytes << 20))
            for options in MODES[:3]:
                command = pipeline_command(folder, "stages: [read: {path: '*.html'},"
                                                   f" decode: {{{options}}}, write: {{path: /dev/null}}]")
                capped = ["/usr/bin/time", "-qo", "cost", "-f", "%U %S %M", "prlimit", f"--as={10**9}"]
                code = subprocess.run(capped + command, cwd=folder, stderr=subprocess.DEVNULL).returncode
                user, system, kibibytes = map(float, (folder / "cost").read_text().split())
                failures = Path(command[2]).with_suffix(".failed.jsonl")
                is_refused = failures.exists() and failures.read_text().count("too_large") == copies
                outcome = "read" if code == 0 else "refused" if is_refused else f"exit {code}"
                print(f"  {name:10} {copies} x {mebibytes:2} MiB  {options:30} {user + system:5.1f} CPU s"
                      f" {kibibytes / 1024:4.0f} MiB  {outcome}", flush=True)


if __name__ == "__main__":
    main([speed, growth, manuals, dense])
