"""Keeps an OpenSearch index in step, as the program of a `changes` stage.

    - changes: {command: [python3, opensearch.py, "http://localhost:9200/docs"], prune: true}

$OPENSEARCH_AUTHORIZATION, if it is set, is sent as the Authorization header. An error ends the program,
and weirline sends the change again.
"""

import hashlib
import json
import os
import sys
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

INDEX = sys.argv[1].rstrip("/")


def call(method: str, path: str, *lines: Any, passes: str = "") -> Any:
    headers = {"Content-Type": "application/json"}
    if "OPENSEARCH_AUTHORIZATION" in os.environ:
        headers["Authorization"] = os.environ["OPENSEARCH_AUTHORIZATION"]
    body = "".join(json.dumps(line) + "\n" for line in lines).encode() or None
    try:
        with urlopen(Request(INDEX + path, body, headers, method=method), timeout=60) as answer:
            return json.load(answer)
    except HTTPError as error:
        text = error.read().decode()
        if not passes or passes not in text:
            sys.exit(f"{method} {path}: {text}")
        return {}


def bulk(lines: list[Any]) -> None:
    answer = call("POST", "/_bulk", *lines) if lines else {}
    if answer.get("errors"):
        sys.exit(str(next(one for item in answer["items"] for one in item.values() if "error" in one)))


def apply(change: dict[str, Any]) -> None:
    """A document's records are NAME-0, NAME-1 and so on. The first says how many there may be."""
    name = hashlib.sha256(json.dumps(change["document"]).encode()).hexdigest()[:32]
    records = change.get("records", [])
    before = call("GET", f"/_doc/{name}-0", passes='"found":false').get("_source", {}).get("parts", 0)
    # In this order, a change that was cut short can be made again.
    bulk([{"delete": {"_id": f"{name}-{place}"}} for place in range(max(len(records), 1), before)])
    stored = [({"index": {"_id": f"{name}-{place}"}}, {**record, "parts": len(records)})
              for place, record in enumerate(records)]
    bulk([line for pair in stored for line in pair] or [{"delete": {"_id": f"{name}-0"}}])


call("PUT", "", passes="resource_already_exists_exception")
for line in sys.stdin:
    apply(json.loads(line))
    print("stored", flush=True)
