"""Office files beside LibreOffice and markitdown, and a large workbook.

Run scripts/test first, then: SAMPLES=FOLDER python3 bench/office.py [words speed large_workbook]
`words` needs soffice, and `speed` needs: pip install 'markitdown[docx,pptx,xlsx]'
"""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from harness import compare, main, measure, pipeline_command
from text_diff import our_records, words_of

MARKITDOWN = """
import glob, markitdown
reader = markitdown.MarkItDown()
for path in glob.glob("in/*"):
    reader.convert(path)
"""


def samples(*suffixes: str) -> list[Path]:
    return sorted(path for path in Path(os.environ["SAMPLES"]).iterdir() if path.suffix in suffixes)


def words(folder: Path) -> None:
    """The share of the words that LibreOffice prints which we give too"""
    files = samples(".docx", ".odp", ".ods", ".odt", ".pptx", ".xlsx")
    for file in files:
        shutil.copy(file, folder / f"{file.name}{file.suffix}")
    subprocess.run(["soffice", f"-env:UserInstallation=file://{folder}/profile", "--convert-to", "pdf",
                    *(f"{file.name}{file.suffix}" for file in files)], cwd=folder, capture_output=True)
    for file, records in our_records(files, "{data: text}").items():
        printed = subprocess.run(["pdftotext", folder / f"{file.name}.pdf", "-"], capture_output=True)
        theirs = words_of(printed.stdout.decode())
        ours = " ".join(f"{one['doc'].get('sheet', '')} {one['text']}" for one in records)
        missing = theirs - words_of(ours)
        share = f"{1 - missing.total() / theirs.total():.0%}" if theirs else "not printed"
        print(f"  {file.name:32} {share:>12}  {' '.join(list(missing)[:12])}")


def speed(folder: Path) -> None:
    """Twenty copies of each sample that both read"""
    (folder / "in").mkdir()
    for file in samples(".docx", ".epub", ".pptx", ".xlsx"):
        for copy in range(0 if file.name.startswith("handmade") else 20):
            shutil.copy(file, folder / f"in/{copy}-{file.name}")
    ours = "stages: [read: {path: in}, decode: {markdown: true, data: text}, write: {path: out.jsonl}]"
    compare(folder, {"weirline": pipeline_command(folder, ours),
                     "markitdown": [sys.executable, "-c", MARKITDOWN]}, rounds=3)


def large_workbook(folder: Path) -> None:
    """A million rows of five cells, two of them shared texts that occur once"""
    rows = 10**6
    with zipfile.ZipFile(folder / "large.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("xl/workbook.xml", '<workbook xmlns:r="r"><sheet name="s" r:id="1"/></workbook>')
        file.writestr("xl/_rels/workbook.xml.rels", '<r><r Id="1" Type="/worksheet" Target="s.xml"/></r>')
        file.writestr("xl/styles.xml", '<s><cellXfs><xf/><xf numFmtId="14"/></cellXfs></s>')
        texts = "".join(f"<si><t>Customer {n}</t></si><si><t>c{n}@example.com</t></si>" for n in range(rows))
        file.writestr("xl/sharedStrings.xml", f"<sst>{texts}</sst>")
        cells = "".join(f'<row r="{n}"><c r="A{n}"><v>{n}</v></c><c r="B{n}" t="s"><v>{2 * n - 2}</v></c>'
                        f'<c r="C{n}" t="s"><v>{2 * n - 1}</v></c><c r="D{n}"><v>{n / 8}</v></c>'
                        f'<c r="E{n}" s="1"><v>{40000 + n % 5000}</v></c></row>' for n in range(1, rows + 1))
        file.writestr("xl/s.xml", f"<worksheet>{cells}</worksheet>")
    pipeline = "stages: [read: {path: large.xlsx, header: none}, write: {path: out.jsonl}]"
    cost = measure(folder, pipeline_command(folder, pipeline))
    assert (folder / "out.jsonl").read_bytes().count(b"\n") == rows
    print(f"  {5 * rows / cost.seconds:,.0f} cells a second, in {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    main([words, speed, large_workbook])
