#!/usr/bin/env python3
"""How fast `chunk` is, by CPU time on one core. TOKENIZER=FILE.tiktoken adds the figure for tokens."""

import os
import random
from collections.abc import Callable
from pathlib import Path
from statistics import median

from harness import main, measure, pipeline_command

TARGET_MEGABYTES_A_SECOND = 200
DOCUMENT_BYTES = 100_000
WORDS = """the of and to in is that for it as with was on be by at this from or which stage record buffer
limit pipeline request document memory throughput concurrency naïve café 2048 (optional) well-known""".split()


def sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(WORDS, k=rng.randint(6, 30))).capitalize() + "."


def paragraph(rng: random.Random) -> str:
    return " ".join(sentence(rng) for _ in range(rng.randint(1, 12))) + "\n\n"


def section(rng: random.Random) -> str:
    code = "".join(f"    {'_'.join(rng.choices(WORDS, k=3))}()\n" for _ in range(rng.randint(2, 20)))
    table = "".join(f"| {' | '.join(rng.choices(WORDS, k=4))} |\n" for _ in range(rng.randint(3, 12)))
    block = rng.choice([f"```\n{code}```\n\n", f"{table}\n", ""])
    return f"{'#' * rng.randint(1, 3)} {rng.choice(WORDS)}\n\n{paragraph(rng)}{block}{paragraph(rng)}"


def chinese_sentence(rng: random.Random) -> str:
    return "".join(chr(rng.randint(0x4E00, 0x5FFF)) for _ in range(rng.randint(8, 40))) + "。"


def cpu_seconds(folder: Path, stages: list[str]) -> float:
    stages = ["read: {path: in}", "decode", *stages, "write: {path: /dev/null, format: jsonl}"]
    command = pipeline_command(folder, "stages:\n" + "".join(f"  - {stage}\n" for stage in stages))
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    return median(measure(folder, one_core + command).cpu_seconds for _ in range(5))


def speed(folder: Path, make_part: Callable[[random.Random], str], options: str, documents: int) -> float:
    """Prints and gives megabytes a second, for the time that chunking adds to a run that only copies."""
    rng = random.Random(1)
    parts = [make_part(rng).encode() for _ in range(2000)]
    count = DOCUMENT_BYTES * len(parts) // sum(map(len, parts))
    (folder / "in").mkdir()
    megabytes = sum((folder / f"in/{number}.txt").write_bytes(b"".join(rng.choices(parts, k=count)))
                    for number in range(documents)) / 1e6
    whole = cpu_seconds(folder, [f"chunk: {{{options}}}"])
    figure = megabytes / max(whole - cpu_seconds(folder, []), 0.01)
    print(f"  {figure:.0f} MB/s for chunking, {megabytes / whole:.0f} MB/s with reading and writing")
    return figure


def by_characters(folder: Path, make_part: Callable[[random.Random], str]) -> None:
    is_met = speed(folder, make_part, "size: 1000", documents=2000) >= TARGET_MEGABYTES_A_SECOND
    print(f"  the target of {TARGET_MEGABYTES_A_SECOND} for chunking is {'met' if is_met else 'MISSED'}")


def prose(folder: Path) -> None:
    """200 MB of paragraphs, in chunks of 1,000 characters."""
    by_characters(folder, paragraph)


def markdown(folder: Path) -> None:
    """The same with headings, code and tables."""
    by_characters(folder, section)


def one_line(folder: Path) -> None:
    """The same with no line break, so that every cut is between sentences."""
    by_characters(folder, lambda rng: sentence(rng) + " ")


def chinese(folder: Path) -> None:
    """The same with no white space."""
    by_characters(folder, chinese_sentence)


def tokens(folder: Path) -> None:
    """20 MB of paragraphs, in chunks of 256 tokens."""
    if "TOKENIZER" not in os.environ:
        print("  skipped: TOKENIZER names no .tiktoken file")
        return
    options = f"unit: tokens, size: 256, tokenizer: '{Path(os.environ['TOKENIZER']).resolve()}'"
    speed(folder, paragraph, options, documents=200)


if __name__ == "__main__":
    main([prose, markdown, one_line, chinese, tokens])
