"""The paged sync of bench/providers.py, with dlt."""
# mypy: no-warn-unused-ignores

import os
import sys

import dlt  # type: ignore
from dlt.sources.rest_api import rest_api_source  # type: ignore

os.environ["RUNTIME__DLTHUB_TELEMETRY"] = "false"
os.environ["DLT_DATA_DIR"] = os.path.abspath("work/dlt")
paginator = {"type": "offset", "limit": 100, "offset_param": "at", "total_path": "total"}
endpoint = {"path": "", "paginator": paginator, "data_selector": "issues"}
pipeline = dlt.pipeline("sync", destination=dlt.destinations.filesystem("work/out"))
pipeline.run(rest_api_source({"client": {"base_url": sys.argv[1]},
                              "resources": [{"name": "issues", "primary_key": "id", "endpoint": endpoint}]}),
             loader_file_format="jsonl")
