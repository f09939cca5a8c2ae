"""How much of each answer the five nearest chunks hold, with a real embedding model.

It needs llama-server on the PATH: python3 bench/recall.py MODEL.gguf FOLDER
FOLDER has texts/NAME.txt, and questions.jsonl with `text`, `question` and `passages`.
"""

import json
import socket
import subprocess
import sys
from operator import mul
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

from harness import pipeline_command

NEAREST = 5


def embedded(folder: Path, service: str, stages: str) -> list[Any]:
    pipeline = f"stages: [{stages}, {{embed: {{{service}}}, timeout: 5m}}, write: {{path: out.jsonl}}]"
    subprocess.run(pipeline_command(folder, pipeline), cwd=folder, check=True)
    return [json.loads(line) for line in (folder / "out.jsonl").read_bytes().splitlines()]


def recall(question: Any, chunks: list[Any]) -> float:
    nearest = sorted(chunks, key=lambda one: -float(sum(map(mul, one["embedding"], question["embedding"]))))
    found = {at for one in nearest[:NEAREST] for at in range(one["chunk"]["start"], one["chunk"]["stop"])}
    return fmean(at in found for start, stop in question["passages"] for at in range(start, stop))


def compare_methods(folder: Path, service: str, data: Path) -> None:
    questions = embedded(folder, service, f"read: {{path: {data}/questions.jsonl}}, "
                                          "transform: {set: {about: text, text: question}}")
    for method in ("structure", f"similarity, {service}"):
        chunks = embedded(folder, service, f"read: {{path: {data}/texts}}, decode, "
                                           f"{{chunk: {{size: 800, by: {method}}}, timeout: 5m}}")
        by_text: dict[str, list[Any]] = {}
        for chunk in chunks:
            by_text.setdefault(Path(chunk["path"]).stem, []).append(chunk)
        mean = fmean(recall(question, by_text[question["about"]]) for question in questions)
        print(f"{method.split(',')[0]}: {len(chunks)} chunks, recall {mean:.3f}, {len(questions)} questions")


def run(model: str, data: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["llama-server", "--model", model, "--embedding", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server, TemporaryDirectory() as scratch:
        try:
            subprocess.run(["curl", "-sfo", "/dev/null", "--retry", "60", "--retry-all-errors",
                            "--retry-delay", "1", f"http://127.0.0.1:{port}/health"], check=True)
            service = f"url: 'http://127.0.0.1:{port}/v1/embeddings', model: local"
            compare_methods(Path(scratch), service, Path(data).resolve())
        finally:
            server.terminate()


if __name__ == "__main__":
    run(*sys.argv[1:])
