#!/usr/bin/env python3
"""Compares the text that `decode` gives for HTML pages with what Chromium shows of them.

Chromium opens local copies with its network off. The pages' scripts and style sheets are turned off too,
since `decode` runs neither.
"""

import argparse
import gzip
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from harness import ROOT
from reader import MANUALS
from text_diff import list_differences, our_records

FOLDERS = [ROOT.parent / "shared/data", *map(Path, MANUALS)]
# What a reader can unfold counts as shown. Shifted, struck and ruby text is set apart, as the eye does.
SHOWN_TEXT = """
for (const sheet of document.styleSheets) sheet.disabled = true;
for (const fold of document.querySelectorAll('details')) { fold.removeAttribute('name'); fold.open = true; }
for (const fold of document.querySelectorAll('[hidden=until-found]')) fold.hidden = false;
for (const spare of document.querySelectorAll('noscript')) spare.remove();
for (const apart of document.querySelectorAll('sup, sub, s, del, strike, rt')) {
  apart.before('|');
  apart.after('|');
}
for (const root of [document.documentElement, document.body]) {
  root.hidden = false;
  root.removeAttribute('style');
}
for (const one of document.querySelectorAll('[style*=text-transform]')) one.style.textTransform = 'none';
document.body.innerText
"""


class Browser:
    """One tab, driven through the DevTools protocol over a pair of pipes."""

    def __init__(self, commands: IO[bytes], answers: IO[bytes]) -> None:
        self.commands, self.answers = commands, answers
        self.unread = b""
        self.session: dict[str, str] = {}
        self.is_loaded = False
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        self.call("Page.enable")
        self.call("Emulation.setScriptExecutionDisabled", value=True)

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            more = self.answers.read(1 << 20)
            if not more:
                raise SystemExit("Chromium has ended")
            self.unread += more
        line, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(line)
        self.is_loaded |= message.get("method") == "Page.domContentEventFired"
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        command = {"id": 1, "method": method, "params": parameters, **self.session}
        self.commands.write(json.dumps(command).encode() + b"\0")
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def text_of(self, page: Path) -> str:
        self.is_loaded = False
        self.call("Page.navigate", url=page.as_uri())
        while not self.is_loaded:
            self.receive()
        return str(self.call("Runtime.evaluate", expression=SHOWN_TEXT)["result"].get("value", ""))


@contextmanager
def chromium(profile: Path) -> Iterator[Browser]:
    # Chromium wants its pipes as descriptors 3 and 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", "chromium", "--headless",
               "--remote-debugging-pipe", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server",
               "--disable-background-networking", "--disable-gpu", f"--user-data-dir={profile}",
               *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          bufsize=0) as process:
        assert process.stdin and process.stdout
        try:
            yield Browser(process.stdin, process.stdout)
        finally:
            process.terminate()


def local_copy(page: Path, folder: Path) -> Path:
    """In UTF-8 by its byte order mark, and with a policy under which the browser loads nothing for it."""
    html = gzip.decompress(page.read_bytes()) if page.suffix == ".gz" else page.read_bytes()
    html = re.sub(rb"(?i)http-equiv=[\"']?refresh", b"", html.removeprefix(b"\xef\xbb\xbf"))
    policy = (b"<meta http-equiv=Content-Security-Policy"
              b" content=\"default-src 'none'; style-src 'unsafe-inline'\">")
    doctype = re.match(rb"(?is)\s*(<\?xml.*?>)?\s*(<!doctype.*?>)?", html)
    assert doctype
    copy = folder / f"{page.parent.name}-{page.name.removesuffix('.gz')}"
    copy.write_bytes(b"\xef\xbb\xbf" + doctype[0] + policy + html[doctype.end():])
    return copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=FOLDERS)
    parser.add_argument("--sample", type=int, help="how many pages to take, in equal parts from the folders")
    options = parser.parse_args()
    pages = []
    for folder in options.folders:
        found = sorted([*folder.rglob("*.html"), *folder.rglob("*.html.gz")])
        random.Random(1).shuffle(found)
        pages += found[:options.sample and -(-options.sample // len(options.folders))]
        if not found:
            print(f"skipped: there are no pages in {folder}")
    if not pages:
        sys.exit(1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        copies = [local_copy(page, Path(scratch)) for page in pages]
        records = our_records(copies)
        ours = {page: "".join(record["text"] for record in records[copy])
                for page, copy in zip(pages, copies)}
        with chromium(Path(scratch, "profile")) as browser:
            theirs = {page: browser.text_of(copy) for page, copy in zip(pages, copies)}
    list_differences(ours, theirs, "Chromium")


if __name__ == "__main__":
    main()
