"""The job of pipelines/ingest.yaml on aiohttp and lxml. It prints JSON Lines.

It is one process, which takes the least CPU time and memory. Usage: python3 aiohttp_ingest.py URLS
"""
# mypy: disable-error-code="import"

import asyncio
import json
import re
import sys
from collections.abc import Iterator
from typing import Any

import aiohttp
from lxml import etree

SIZE, OVERLAP = 1000, 100
BOUNDARIES = ("\n\n", ".\n", ". ", "\n", " ")
SPACES = " \t\n\f\r"
WORD_START = re.compile(f"(?<=[{SPACES}])[^{SPACES}]")
NOT_SPACE = re.compile(f"[^{SPACES}]")

# A stylesheet keeps the walk in C. It marks lines, paragraphs and code with characters for private use.
LINE, PARAGRAPH, CODE = "\ue000", "\ue001", "\ue002"
BREAKS = re.compile(f"[{LINE}{PARAGRAPH}][{LINE}{PARAGRAPH} ]*")
LAYOUT = etree.XSLT(etree.XML("""
<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">
  <output method="text" encoding="utf-8"/>
  <template match="p|h1|h2|h3|h4|h5|h6|blockquote|table|ul|ol|dl|hr|figure|section|article|aside|header
                   |footer|main|nav">&#xE001;<apply-templates/>&#xE001;</template>
  <template match="br|div|li|tr|dt|dd|caption|figcaption|address|details|summary|form|option"
    >&#xE000;<apply-templates/>&#xE000;</template>
  <template match="td|th|button|select|input|svg"><text> </text><apply-templates/><text> </text></template>
  <template match="pre">&#xE001;&#xE002;<value-of select="."/>&#xE002;&#xE001;</template>
  <template match="script|style|title|template|noscript|iframe"/>
</stylesheet>"""))
HIDDEN = etree.XPath("//@hidden/.. | //@style[contains(translate(., ' ', ''), 'display:none')]/..")
PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True, collect_ids=False)


def collapsed(text: str) -> str:
    """Bytes split only at ASCII's spaces, as HTML does, and faster than a regular expression."""
    return b" ".join(text.encode().split()).decode()


def laid_out(prose: str) -> str:
    prose = collapsed(prose).replace(f" {LINE}", LINE).replace(f" {PARAGRAPH}", PARAGRAPH)
    return BREAKS.sub(lambda marks: "\n\n" if PARAGRAPH in marks[0] else "\n", prose)


def visible_text(root: Any) -> str:
    for element in HIDDEN(root):
        element.clear(keep_tail=True)
    parts = str(LAYOUT(root)).split(CODE)
    parts[::2] = map(laid_out, parts[::2])
    parts[1::2] = [code.rstrip(SPACES) for code in parts[1::2]]
    return "".join(parts).strip(SPACES)


def chunks(text: str) -> Iterator[str]:
    start = stop = 0
    while found := NOT_SPACE.search(text, stop):
        fresh = found.start()
        word = WORD_START.search(text, max(stop - OVERLAP, start + 1), stop)
        start = word.start() if word and word.start() + SIZE > fresh else fresh
        stop = start + SIZE
        for boundary in BOUNDARIES if stop < len(text) else ():
            if (at := text.rfind(boundary, fresh, stop)) >= 0:
                stop = at + len(boundary)
                break
        chunk = text[start:stop].rstrip(SPACES)
        stop = start + len(chunk)
        yield chunk


async def work(session: Any, urls: Iterator[str]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    for url in urls:
        async with session.get(url) as response:
            root = etree.fromstring(await response.read(), PARSER)
        doc = {"title": collapsed(root.findtext(".//title", ""))}
        rows = ({"url": url, "doc": doc, "chunk": {"index": index}, "text": text,
                 "word_count": len(text.split())}
                for index, text in enumerate(chunks(visible_text(root))) if len(text) > 20)
        sys.stdout.buffer.write("".join(f"{encode(row)}\n" for row in rows).encode())


async def main() -> None:
    with open(sys.argv[1]) as lines:
        urls = map(str.strip, lines)
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            await asyncio.gather(*(work(session, urls) for _ in range(16)))


if __name__ == "__main__":
    asyncio.run(main())
