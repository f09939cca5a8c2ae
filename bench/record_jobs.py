"""A million orders through `where`, `set` and `keep`, beside DuckDB."""

import csv
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from agreement import same_items
from harness import pipeline_command
from results import OURS, Results
from whole_jobs import PEERS, Entrant, race

JSON_LINES, CSV_ROWS = "A million JSON lines", "A million rows of CSV"
DUCKDB = "DuckDB"
KEPT = ["id", "customer", "status", "amount"]


def orders() -> Iterator[dict[str, object]]:
    dice = random.Random(1)
    words = "alpha bravo charlie delta echo foxtrot golf hotel india juliet".split()
    for number in range(1_000_000):
        yield {"id": number, "customer": f"Customer {number % 50_000}", "email": f"user{number}@example.com",
               "total": round(dice.uniform(1, 100), 2), "quantity": dice.randint(1, 9),
               "status": dice.choice(["open", "paid", "sent"]),
               "created": f"2026-01-{number % 28 + 1:02}T10:00:00Z",
               "note": " ".join(dice.choices(words, k=5))}


def rows_of(output: Path, extension: str) -> Iterator[str]:
    """DuckDB spells 60 as 60.0."""
    with open(output, newline="") as lines:
        for row in csv.DictReader(lines) if extension == "csv" else map(json.loads, lines):
            yield f"{row['id']} {row['customer']} {row['status']} {float(row['amount'])}"


def reshape(folder: Path, rounds: int, results: Results, work: str, extension: str) -> None:
    total = "tonumber(total)" if extension == "csv" else "total"
    entrants = {OURS: Entrant(pipeline_command(folder, f"""
stages:
  - read: {{path: in.{extension}}}
  - transform: {{where: {total} > 50, set: {{amount: total * quantity}}, keep: {KEPT}}}
  - write: {{path: out.{extension}}}"""), f"out.{extension}")}
    if (duckdb := PEERS / "duckdb/bin/duckdb").exists():
        query = f"SELECT id, customer, status, total * quantity AS amount FROM 'in.{extension}'"
        copy = f"COPY ({query} WHERE total > 50) TO 'out.{extension}'"
        entrants[DUCKDB] = Entrant([str(duckdb), "-c", copy], f"out.{extension}")
    else:
        print("DuckDB is left out; bench/peers/prepare installs it with micromamba.", file=sys.stderr)
    outputs = race(folder, rounds, results, work, entrants)
    if DUCKDB in outputs:
        same_items(OURS, rows_of(outputs[OURS], extension), rows_of(outputs[DUCKDB], extension))


def json_lines(folder: Path, rounds: int, results: Results) -> None:
    """Filters and reshapes 205 MB of JSON Lines, beside DuckDB."""
    with open(folder / "in.jsonl", "w") as lines:
        lines.writelines(json.dumps(order) + "\n" for order in orders())
    reshape(folder, rounds, results, JSON_LINES, "jsonl")


def csv_rows(folder: Path, rounds: int, results: Results) -> None:
    """The same from CSV to CSV."""
    with open(folder / "in.csv", "w", newline="") as lines:
        table = csv.DictWriter(lines, list(next(orders())), lineterminator="\n")
        table.writeheader()
        table.writerows(orders())
    reshape(folder, rounds, results, CSV_ROWS, "csv")
