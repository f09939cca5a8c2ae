"""Files of 1 GB through the ready pipelines, each of which must run in under 100 MB.

Run scripts/test first, then: python3 bench/containers.py [JOB...]
"""

import base64
import gzip
import random
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, WEIRLINE, main, measure

SIZE = 10**9
MOST_MEGABYTES = 100


def paragraphs(count: int) -> list[bytes]:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5000)]
    return [f"{' '.join(chance.choices(words, k=80))}.".encode() for _ in range(count)]


def message(number: int, texts: list[bytes]) -> bytes:
    return (b"From a@example.com Mon Jan  1 09:30:00 2024\nSubject: %d\n"
            b"Content-Type: multipart/mixed; boundary=b\n\n--b\n\n%b\n--b\n"
            b"Content-Type: text/html; name=a.html\nContent-Transfer-Encoding: base64\n\n%b--b--\n\n"
            % (number, b"\n\n".join(texts[:5]), base64.encodebytes(b"<p>".join(texts[5:]))))


def response(number: int, texts: list[bytes]) -> bytes:
    block = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n" + b"<p>".join(texts)
    return (b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: http://example.com/%d\r\n"
            b"Content-Type: application/http\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
            % (number, len(block), block))


def run(folder: Path, pipeline: str, param: str, name: str,
        make: Callable[[int, list[bytes]], bytes]) -> None:
    chance, pool = random.Random(2), paragraphs(2000)
    entries = [make(number, chance.choices(pool, k=chance.randint(6, 100))) for number in range(1000)]
    block = b"".join(gzip.compress(entry) if name.endswith(".gz") else entry for entry in entries)
    times = SIZE // len(block) + 1
    with open(folder / name, "wb") as file:
        file.writelines(block for _ in range(times))
    cost = measure(folder, [WEIRLINE, "run", str(ROOT / "pipelines" / pipeline), "--quiet",
                            "--set", f"{param}={name}", "--set", "out=-"])
    print(f"  {len(entries) * times} entries, {len(block) * times / 1e9:.2f} GB: {cost.seconds:.1f} s, "
          f"{cost.cpu_seconds:.1f} CPU s, {cost.megabytes:.1f} MB")
    assert cost.megabytes < MOST_MEGABYTES


def mbox(folder: Path) -> None:
    """pipelines/mail.yaml on messages with an attachment each."""
    run(folder, "mail.yaml", "mail", "mail.mbox", message)


def warc(folder: Path) -> None:
    """pipelines/crawl-archive.yaml on HTML pages."""
    run(folder, "crawl-archive.yaml", "archive", "crawl.warc", response)


def warc_gz(folder: Path) -> None:
    """The same, with a gzip member for each record and 1 GB after compression."""
    run(folder, "crawl-archive.yaml", "archive", "crawl.warc.gz", response)


if __name__ == "__main__":
    main([mbox, warc, warc_gz])
