"""Checks that the tools did the same work, without which their times mean nothing."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

SHORTEST, LONGEST = 21, 1000


class Disagreement(Exception):
    pass


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise Disagreement(problem)


def same_items(tool: str, found: Iterable[str], expected: Iterable[str]) -> None:
    """In any order, but each as often."""
    ours, theirs = sorted(found), sorted(expected)
    require(len(ours) == len(theirs), f"{tool} gave {len(ours)} items, not {len(theirs)}")
    require(ours == theirs, f"{tool} gave other items than it should")


def values_of(path: Path, key: str) -> list[str]:
    with open(path, "rb") as lines:
        return [json.loads(line)[key] for line in lines]


@dataclass
class Page:
    titles: set[str] = field(default_factory=set)
    indexes: set[int] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    characters: int = 0


def read_chunks(tool: str, path: Path) -> dict[str, Page]:
    pages: dict[str, Page] = defaultdict(Page)
    with open(path, "rb") as lines:
        for row in map(json.loads, lines):
            page, text, index = pages[row["url"]], row["text"], row["chunk"]["index"]
            words = text.split()
            place = f"{tool}: chunk {index} of {row['url']}"
            require(SHORTEST <= len(text) <= LONGEST, f"{place} has {len(text)} characters")
            require(row["word_count"] == len(words), f"{place} has the wrong word count")
            require(index not in page.indexes, f"{place} is there twice")
            page.titles.add(row["doc"]["title"])
            page.indexes.add(index)
            page.words.update(words)
            page.characters += len(text)
    return pages


def same_chunks(urls: list[str], outputs: dict[str, Path]) -> None:
    """Compares each tool's chunks with the first one's.

    Each chunker has its own idea of the best boundary, so the chunks differ. A page's title and words must
    not, but for the few in a chunk that the filter drops, and nor must the amount that overlaps.
    """
    first, *others = outputs
    ours = read_chunks(first, outputs[first])
    same_items(first, ours, urls)
    for tool in others:
        theirs = read_chunks(tool, outputs[tool])
        same_items(tool, theirs, urls)
        for url, page in ours.items():
            require(page.titles == theirs[url].titles, f"{tool} and {first} give {url} different titles")
            odd = page.words ^ theirs[url].words
            require(len(odd) <= 4 + len(page.words) // 100,
                    f"{tool} and {first} differ in {len(odd)} words of {url}, such as {sorted(odd)[:5]}")
        chunks = sum(len(theirs[url].indexes) for url in urls) / sum(len(ours[url].indexes) for url in urls)
        text = sum(theirs[url].characters for url in urls) / sum(ours[url].characters for url in urls)
        require(abs(chunks - 1) < 0.05, f"{tool} gave {chunks:.1%} of {first}'s number of chunks")
        require(abs(text - 1) < 0.02, f"{tool} gave {text:.1%} of {first}'s amount of text")
