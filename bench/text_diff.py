"""Compares the text that `decode` gives with an independent reader's, word by word."""

import json
import re
import subprocess
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import pipeline_command

# A number with its decimal marks is one word. Scripts without spaces count letter by letter.
WORD = re.compile(r"\d+(?:[.,]\d+)*|[\u3040-\u30ff\u3400-\u9fff]|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+")
SHOWN = 8


def words_of(text: str) -> Counter[str]:
    return Counter(WORD.findall(unicodedata.normalize("NFC", text).replace("\u00ad", "").casefold()))


def our_records(files: Sequence[Path], options: str = "{}") -> dict[Path, list[Any]]:
    """Decodes the files in one run. One that fails has no records."""
    records: dict[Path, list[Any]] = {file: [] for file in files}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "in").mkdir()
        for number, file in enumerate(files):
            (folder / "in" / f"{number}{file.suffix}").symlink_to(file.resolve())
        pipeline = f"stages: [read: {{path: in}}, decode: {options}, write: {{path: out.jsonl}}]"
        subprocess.run(pipeline_command(folder, pipeline), cwd=folder, stderr=subprocess.DEVNULL)
        with open(folder / "out.jsonl") as lines:
            for record in map(json.loads, lines):
                records[files[int(Path(record["path"]).stem)]].append(record)
    return records


def list_differences(ours: Mapping[Path, str], theirs: Mapping[Path, str], reader: str) -> int:
    """Prints each file whose words or numbers differ, and returns how many do."""
    differing = 0
    for file, text in theirs.items():
        own, other = words_of(ours[file]), words_of(text)
        if own == other:
            continue
        differing += 1
        print(f"  {file}")
        for side, words in (("we", own - other), (reader, other - own)):
            if words:
                print(f"    only {side} ({words.total()}): {' '.join(list(words)[:SHOWN])}")
    print(f"  {differing} of {len(theirs)} files differ from {reader}")
    return differing
