"""Compares the text of DOCX files with LibreOffice's and pandoc's.

Usage: python3 bench/text_docx.py [FOLDER...]

Neither is right on every file. LibreOffice's text has the labels of lists, and no formulas or notes.
Pandoc's has those, and makes up its own labels. So the last list has the words on which both disagree
with us.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from harness import ROOT
from text_diff import SHOWN, list_differences, our_records, words_of

SAMPLES = [ROOT.parent / "shared/data/office", ROOT.parent / "shared/cases/documents"]
# One process converts all the files, since starting takes longer than converting.
PANDOC_SCRIPT = """
function Pandoc()
  for path in io.lines("files") do
    local is_read, document = pcall(pandoc.read, io.open(path, "rb"):read("a"), "docx")
    if is_read then
      local without_images = document:walk({Image = function() return {} end})
      io.open(path:gsub("docx$", "txt"), "w"):write(pandoc.write(without_images, "plain")):close()
    end
  end
end
"""


def convert(files: Sequence[Path], command: list[str]) -> dict[Path, str]:
    """Runs a command that makes N.txt of each N.docx. A file that it cannot read is left out."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        names = [f"{number}.docx" for number in range(len(files))]
        for file, name in zip(files, names):
            shutil.copyfile(file, folder / name)
        (folder / "files").write_text("\n".join(names))
        (folder / "convert.lua").write_text(PANDOC_SCRIPT)
        if command[0] == "soffice":
            command = [*command, f"-env:UserInstallation={(folder / 'profile').as_uri()}", *names]
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        texts = {file: folder / f"{number}.txt" for number, file in enumerate(files)}
        return {file: text.read_text("utf-8-sig") for file, text in texts.items() if text.exists()}


def list_shared_differences(ours: dict[Path, str], first: dict[Path, str], second: dict[Path, str]) -> None:
    print("Against both")
    for file in sorted(first.keys() & second.keys()):
        own, one, other = words_of(ours[file]), words_of(first[file]), words_of(second[file])
        for side, words in (("only we", own - (one | other)), ("we lack", (one & other) - own)):
            if words:
                print(f"  {file}\n    {side} ({words.total()}): {' '.join(list(words)[:SHOWN])}")


def main() -> None:
    folders = [*SAMPLES, *map(Path, sys.argv[1:])]
    files = sorted(file for folder in folders for file in folder.rglob("*.docx"))
    if not files:
        sys.exit("there are no DOCX files: name a folder that has some")
    ours = {file: "".join(one["text"] for one in records) for file, records in our_records(files).items()}
    commands = {
        "LibreOffice": ["soffice", "--headless", "--convert-to", "txt:Text (encoded):UTF8"],
        "pandoc": ["pandoc", "--lua-filter", "convert.lua"],
    }
    theirs = []
    for reader, command in commands.items():
        print(reader)
        if not shutil.which(command[0]):
            print(f"  skipped: {command[0]} is not installed")
            continue
        theirs.append(convert(files, command))
        list_differences(ours, theirs[-1], reader)
    if len(theirs) == 2:
        list_shared_differences(ours, theirs[0], theirs[1])


if __name__ == "__main__":
    main()
