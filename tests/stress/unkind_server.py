"""Runs one pipeline for a long time against a loopback server that resets, stalls and throttles.

It fails unless every id ends once, in the output or among the failures, and the runner's memory,
threads and descriptors stay flat.

Usage: unkind_server.py BINARY MINUTES
"""

import asyncio
import gzip
import json
import os
import random
import socket
import struct
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

PIPELINE = """
state: state
memory: 16MiB
limits:
  site: {concurrency: 48, rate: 400/s, breaker: {after: 20, pause: 500ms}}
  account: {concurrency: 4, per: "{{id}}"}
stages:
  - read: {path: "-", field: id}
  - fetch: {url: "${URL}/{{id}}", max_size: 2MiB}
    concurrency: auto
    limit: [site, account]
    timeout: 1s
    retry: {attempts: 3, backoff: 50ms}
  - decode
  - chunk: {size: 400}
  - transform: {where: chunk.index == 0, keep: [id, text]}
  - write: {path: out.jsonl}
"""
FILLER = b"<p>" + b"Some words of a page. " * 40 + b"</p>"
# In a thousand requests.
MISHAPS = {"reset": 20, "cut": 20, "503": 20, "redirect": 20, "404": 5, "stall": 3, "drip": 3, "endless": 2,
           "large": 2, "garbage": 2, "429": 1}
OUTAGE_EVERY_SECONDS = 90
OUTAGE_SECONDS = 3


class Sample(NamedTuple):
    megabytes: int
    threads: int
    descriptors: int


# Connections come and go, so the later peaks may be this far above the earlier ones.
ALLOWANCE = Sample(megabytes=8, threads=1, descriptors=24)


def response(status: str, body: bytes = b"", headers: str = "") -> bytes:
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n{headers}\r\n"
    return head.encode() + body


class Site:
    def __init__(self) -> None:
        self.dice = random.Random(1)
        self.began = time.monotonic()
        self.served: Counter[str] = Counter()

    def pick(self) -> str:
        if (time.monotonic() - self.began) % OUTAGE_EVERY_SECONDS > OUTAGE_EVERY_SECONDS - OUTAGE_SECONDS:
            return "reset"
        return self.dice.choices([*MISHAPS, "page"], [*MISHAPS.values(), 1000 - sum(MISHAPS.values())])[0]

    async def answer(self, path: str, client: asyncio.StreamWriter) -> bool:
        """Says whether the connection stays open."""
        kind = self.pick()
        self.served[kind] += 1
        page = f"<p>page {path[1:]}.</p>".encode() + FILLER * (1000 if kind == "large" else 4)
        whole = response("200 OK", page)
        answers = {
            "page": response("200 OK", gzip.compress(page, 1), "Content-Encoding: gzip\r\n"),
            "large": whole,
            "503": response("503 Unavailable"),
            "404": response("404 Not Found"),
            "429": response("429 Too Many Requests", headers="Retry-After: 1\r\n"),
            "redirect": response("302 Found", headers=f"Location: {path}\r\n"),
        }
        await asyncio.sleep(0.02)
        if kind in answers:
            client.write(answers[kind])
            return True
        if kind == "reset":
            connection = client.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        elif kind == "stall":
            await asyncio.sleep(3)
        elif kind == "drip":
            for at in range(30):
                client.write(whole[at:at + 1])
                await client.drain()
                await asyncio.sleep(0.1)
        elif kind == "endless":
            client.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n")
            for _ in range(1000):
                client.write(FILLER * 100)
                await client.drain()
        else:
            client.write(whole[:-100] if kind == "cut" else b"\x00not HTTP\r\n\r\n")
        return False

    async def serve(self, requests: asyncio.StreamReader, client: asyncio.StreamWriter) -> None:
        try:
            while await self.answer((await requests.readuntil(b"\r\n\r\n")).split()[1].decode(), client):
                await client.drain()
        except (ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            pass  # The runner has given up on this call, or the run is over.
        client.close()


def sample(process: int) -> Sample:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{process}/status").read_text().splitlines())
    megabytes = int(status["VmRSS"].split()[0]) // 1000
    return Sample(megabytes, int(status["Threads"]), len(os.listdir(f"/proc/{process}/fd")))


async def run(binary: Path, seconds: int, folder: Path) -> tuple[int, list[Sample]]:
    """Returns the number of ids, and a sample for each second."""
    site = Site()
    server = await asyncio.start_server(site.serve, "127.0.0.1", 0)
    (folder / "job.yaml").write_text(PIPELINE)
    url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    runner = await asyncio.create_subprocess_exec(binary, "run", "job.yaml", "--quiet", cwd=folder,
                                                  env={"URL": url}, stdin=asyncio.subprocess.PIPE)
    assert runner.stdin is not None
    ids = 0
    samples = []
    try:
        for _ in range(seconds):
            while ids < site.served["page"] + 0.02 * ids + 1000:
                runner.stdin.write(b"%d\n" % ids)
                ids += 1
            await asyncio.sleep(1)
            samples.append(sample(runner.pid))
        runner.stdin.close()
        exit_code = await asyncio.wait_for(runner.wait(), 60 + seconds)
    finally:
        if runner.returncode is None:
            runner.kill()
    print("served:", dict(site.served.most_common()))
    if exit_code != 2:
        sys.exit(f"the run ended with {exit_code}, and not as a partial success")
    return ids, samples


def check_records(ids: int, folder: Path) -> None:
    pages = [json.loads(line) for line in (folder / "out.jsonl").open()]
    failures = [json.loads(line) for line in (folder / "job.failed.jsonl").open()]
    print(f"{ids} ids: {len(pages)} written, {len(failures)} failed")
    if any(not page["text"].startswith(f"page {page['id']}.") for page in pages):
        sys.exit("a record has another's page")
    ended = [int(record["id"]) for record in pages + [failure["record"] for failure in failures]]
    if sorted(ended) != list(range(ids)):
        sys.exit("an id was lost or repeated")


def check_flatness(samples: list[Sample]) -> None:
    size = len(samples) // 4
    quarters = [samples[at * size:(at + 1) * size] for at in range(4)]
    peaks = [Sample._make(max(column) for column in zip(*quarter)) for quarter in quarters]
    for number, peak in enumerate(peaks, 1):
        print(f"quarter {number}: {peak}")
    for name, first, second, last, allowed in zip(Sample._fields, peaks[0], peaks[1], peaks[3], ALLOWANCE):
        if last > max(first, second) + allowed:
            sys.exit(f"{name} grew to {last}")


def main(binary: Path, minutes: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ids, samples = asyncio.run(run(binary.resolve(), int(minutes * 60), Path(scratch)))
        check_records(ids, Path(scratch))
    check_flatness(samples)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]))
