"""A crawl beside wget2 and Scrapy, a site of a million pages, and the search of a crawled manual.

Run scripts/test and scripts/install-packages bench first, then:
python3 bench/crawling.py [beside_peers million_pages searching]
"""

import json
import sqlite3
from pathlib import Path

from harness import ROOT, WEIRLINE, compare, main, measure, nginx, pipeline_command

MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")
KEEP_ALIVE = "keepalive_requests 10000000;"


def beside_peers(folder: Path) -> None:
    """PostgreSQL's manual from index.html, four calls at once, with every page saved"""
    with nginx(folder, f"root {MANUAL};", KEEP_ALIVE) as url:
        start = f"{url}/index.html"
        ours = pipeline_command(folder, f"""
stages:
  - crawl: {{start: "{start}"}}
  - write: {{path: "work/{{{{crawl.digest}}}}.html", format: files}}""")
        wget = ["wget2", "-q", "-r", "-l", "inf", "-nd", "-P", "work", "--max-threads", "4", start]
        scrapy = ["/usr/bin/python3", str(ROOT / "bench/peers/scrapy_crawl.py"), start]
        pages = len(list(MANUAL.glob("*.html")))
        for name, theirs, rounds in ("wget2", wget, 9), ("Scrapy", scrapy, 3):
            compare(folder, {"weirline": ours, name: theirs}, rounds, "rm -rf work")
            assert len(list(folder.glob("work/*.html"))) == pages
        measure(folder, ours, "rm -rf work")
        assert len(list(folder.glob("work/*.html"))) == pages


def million_pages(folder: Path) -> None:
    """1,111,111 generated pages with ten links each, into a table under a state, and a second night"""
    links = "".join(f'<a href="${{n}}{digit}">{digit}</a>' for digit in range(10))
    site = f"""default_type text/html;
        if ($http_if_none_match) {{ return 304; }}
        add_header ETag '"1"';
        location ~ "^/(?<n>p[0-9]{{0,5}})$" {{ return 200 '<p>Page $n</p><a href="p">home</a>{links}'; }}
        location ~ "^/(?<n>p[0-9]{{6}})$" {{ return 200 '<p>Page $n</p><a href="p">home</a>'; }}
        location / {{ return 404; }}"""
    with nginx(folder, site, KEEP_ALIVE) as url:
        command = pipeline_command(folder, f"""
state: state
stages:
  - crawl: {{start: "{url}/p", max_pages: 2000000, per_host: 16}}
  - decode
  - sqlite: {{path: out.db, columns: {{url: url, text: text}}, prune: true}}""") + ["--report", "report.json"]
        for night in "first night", "second night":
            compare(folder, {night: command}, 1)
            print(" ", json.loads((folder / "report.json").read_text())["changes"])
    assert sqlite3.connect(folder / "out.db").execute("SELECT count(*) FROM records").fetchone() == (1111111,)


def searching(folder: Path) -> None:
    """Questions to that manual's table, through its index and by a scan"""
    job = str(ROOT / "pipelines/site.yaml")
    with nginx(folder, f"root {MANUAL};", KEEP_ALIVE) as url:
        measure(folder, [WEIRLINE, "run", job, "--quiet", "--set", f"url={url}/index.html"])
    size = sqlite3.connect(folder / "site.db").execute("SELECT count(*), sum(length(text)) FROM chunks")
    print("  %d rows, %d characters" % size.fetchone())
    for name, question in ("index", "how do I create an index"), ("scan", "如何创建 index"):
        compare(folder, {name: [WEIRLINE, "search", job, question]})


if __name__ == "__main__":
    main([beside_peers, million_pages, searching])
