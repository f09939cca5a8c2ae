"""Runs scripts/demo in tmux, and saves the live view under back-pressure as docs/live-view.svg."""

import os
import re
import subprocess
import time
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, CELL_WIDTH, CELL_HEIGHT, MARGIN = 80, 9, 20, 14
PLAIN = "#d8dee9"
COLOURS = {"1": "#ffffff", "2": "#7b8494", "31": "#f07178", "32": "#8fd18a", "33": "#f2c76e", "35": "#c792ea",
           "36": "#6ccbdc"}


def capture() -> list[str]:
    with TemporaryDirectory() as scratch:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", f"{scratch}/socket"]
        subprocess.run([*tmux, "new-session", "-d", "-x", str(COLUMNS), "-y", "40", ROOT / "scripts/demo"],
                       env={**os.environ, "LC_ALL": "C.UTF-8", "NO_COLOR": ""}, check=True)
        try:
            while True:
                screen = subprocess.check_output([*tmux, "capture-pane", "-p", "-e"], text=True)
                if "write: sink" in screen and screen.count("blocked") >= 3:
                    return screen.rstrip().splitlines()[-11:]
                time.sleep(0.1)
        finally:
            subprocess.run([*tmux, "kill-server"], check=False)


def shapes(line: str, top: int) -> list[str]:
    found = []
    column, colour = 0, PLAIN
    for codes, text in re.findall(r"\x1b\[([\d;]*)m|(█+|░+| +|[^\x1b█░ ]+)", line):
        for code in codes.split(";") if codes else []:
            colour = COLOURS.get(code, PLAIN if code in ("0", "39") else colour)
        left, width = MARGIN + column * CELL_WIDTH, len(text) * CELL_WIDTH
        if text[:1] in ("█", "░"):
            found.append(f'<rect x="{left}" y="{top + 3}" width="{width}" height="14" fill="{colour}"'
                         f' opacity="{1 if text[0] == "█" else 0.3}"/>')
        elif text.strip():
            found.append(f'<text x="{left}" y="{top + 15}" textLength="{width}" fill="{colour}">'
                         f"{escape(text)}</text>")
        column += len(text)
    return found


def main() -> None:
    lines = capture()
    width, height = 2 * MARGIN + COLUMNS * CELL_WIDTH, 2 * MARGIN + len(lines) * CELL_HEIGHT
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
             ' font-family="monospace" font-size="15">',
             f'<rect width="{width}" height="{height}" rx="8" fill="#1b1f27"/>']
    for row, line in enumerate(lines):
        parts += shapes(line, MARGIN + row * CELL_HEIGHT)
    (ROOT / "docs/live-view.svg").write_text("\n".join([*parts, "</svg>\n"]))


if __name__ == "__main__":
    main()
