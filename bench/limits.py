"""Whether the limits hold against real servers, in real time. Each job prints its figure and its target.

Run scripts/test first, then: python3 bench/limits.py [JOB...]
"""

import gzip
import json
import random
import subprocess
import time
from pathlib import Path
from typing import Any

from harness import ROOT, WEIRLINE, main, measure, nginx, pipeline_command, save_lines, served_by


def report_of(folder: Path, command: list[str]) -> Any:
    subprocess.run([*command, "--report", "report.json"], cwd=folder, env={"LC_ALL": "C"}, timeout=600,
                   stderr=subprocess.DEVNULL)
    return json.loads((folder / "report.json").read_text())


def call(folder: Path, base: str, count: int, keys: str, top: str = "") -> Any:
    save_lines(folder / "ids.txt", map(str, range(count)))
    return report_of(folder, pipeline_command(
        folder, f"{top}\nstages: [read: {{path: ids.txt}}, {{fetch: {{url: '{base}/{{{{line}}}}'}}, {keys}}},"
                " write: {path: /dev/null}]"))


def quota(folder: Path) -> None:
    """pipelines/quota.yaml on 10,000 ids, against nginx's limit_req at 50/s with burst=2 nodelay."""
    (folder / "item.json").write_text("{}")
    save_lines(folder / "ids.txt", map(str, range(10_000)))
    with nginx(folder, http="limit_req_zone $server_port zone=quota:1m rate=50r/s; log_format bare $status;",
               server="access_log statuses bare; location / { limit_req zone=quota burst=2 nodelay;"
                      f" limit_req_status 429; root {folder}; try_files /item.json =404; }}") as base:
        pipeline = str(ROOT / "pipelines/quota.yaml")
        report = report_of(folder, [WEIRLINE, "run", pipeline, "--set", f"api={base}"])
    refused = (folder / "statuses").read_text().count("429")
    print(f"  {report['items']['ok']} ok, {refused} refused (target 0), {report['seconds']:.2f} s,"
          f" {report['seconds'] / 200:.4f} x the ideal (target 1.03)")


def outage(folder: Path) -> None:
    """5,000 items with 5 attempts in a total outage, and then a 3 s outage behind a breaker."""
    with served_by(lambda calls, elapsed: (503, 0.002)) as server:
        report = call(folder, server.url, 5000, "retry: 5")
        floor = 100 + 10 * report["seconds"]
        print(f"  {server.calls.value} calls (target {1.2 * 5000 + floor:.0f}, with the budget's floor)")
    with served_by(lambda calls, elapsed: (503 if 0.5 < elapsed < 3.5 else 200, 0.01)) as server:
        report = call(folder, server.url, 5000, "retry: 5, limit: api", "limits: {api: {breaker: {}}}")
        print(f"  {report['items']['failed']} failed (target 0), {server.refused.value} calls in the outage")


def memory(folder: Path) -> None:
    """200 downloads of 8 MB at concurrency 64, with memory: 32MiB and a slow sink. Target: under 100 MB."""
    body = random.Random(1).randbytes(500_000).hex().encode() * 8
    for name, content in {"plain": body, "packed.gz": gzip.compress(body, 1),
                          "sparse.gz": gzip.compress(bytes(len(body)))}.items():
        (folder / name).write_bytes(content)
    subprocess.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -keyout key.pem -out cert.pem"
                   " -addext subjectAltName=IP:127.0.0.1".split(),
                   cwd=folder, check=True, capture_output=True)
    save_lines(folder / "ids.txt", map(str, range(200)))
    server = f"root {folder}; gzip_static on; ssl_certificate cert.pem; ssl_certificate_key key.pem;"
    for listen in ("", "ssl http2"):
        with nginx(folder, server=server, listen=listen) as base:
            for name in ("plain", "packed", "sparse"):
                cost = measure(folder, pipeline_command(
                    folder, "memory: 32MiB\nstages: [read: {path: ids.txt},"
                            f" {{fetch: {{url: '{base}/{name}', ca_file: cert.pem}}, concurrency: 64}},"
                            " {write: {path: /dev/null}, rate: 25/s}]"))
                print(f"  {name:8} {'HTTP/2' if listen else 'HTTP/1.1':9} {cost.megabytes:6.1f} MB"
                      f" {cost.seconds:6.2f} s", flush=True)


def auto(folder: Path) -> None:
    """6,000 calls of 50 ms to a server that takes 24 at once. Target: 0.85 x the best cap, 5% refused."""
    seconds = {}
    for cap in ("24", "auto"):
        with served_by(lambda calls, elapsed: (200, 0.05) if calls < 24 else (503, 0)) as server:
            report = call(folder, server.url, 6000, f"concurrency: {cap}, retry: 10")
            seconds[cap] = report["seconds"]
            print(f"  {cap:5} {report['items']['ok']} ok, {seconds['24'] / seconds[cap]:.2f} x,"
                  f" {server.refused.value / server.calls.value:.1%} refused")


def deadline(folder: Path) -> None:
    """A deadline of 2 s while 500 calls hang. Target: the process has ended 250 ms later."""
    with served_by(lambda calls, elapsed: (200, 3600)) as server:
        began = time.monotonic()
        report = call(folder, server.url, 10_000, "concurrency: 500", "deadline: 2s")
        print(f"  {(time.monotonic() - began - 2) * 1000:.0f} ms late, {report['status']}, {report['items']}")


if __name__ == "__main__":
    main([quota, outage, memory, auto, deadline])
