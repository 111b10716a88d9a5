"""Check the graph against other producers' events: `python -m tests.check_received_lineage FOLDER`.

FOLDER has `from-airflow/*.jsonl`, and `openlineage/MANIFEST.json` beside the events that it lists.
"""

import json
import os
import random
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from cauce.server.process.listening import Api
from cauce.store.settings import read_settings
from tests.support.api import Caller
from tests.support.history import History
from tests.support.lineage_graph import graph_of

SHUFFLES = 20


def recorded(folder):
    """Yield a line for each recording, and whether it passed."""
    for file in sorted((folder / "from-airflow").glob("*.jsonl")):
        events = [json.loads(line) for line in file.read_text().splitlines()]
        in_order = graph_of(events, 1)
        same = sum(
            graph_of(random.Random(seed).sample(events * 2, 2 * len(events)), seed + 1) == in_order
            for seed in range(SHUFFLES)
        )
        edges = len(in_order["lineage_edge"])
        said = f"{len(events)} events, {edges} edges, the same in {same} of {SHUFFLES} doubled shuffles"
        yield f"{file.name}: {said}", same == SHUFFLES and edges > 0


def samples(folder, api):
    for entry in json.loads((folder / "MANIFEST.json").read_text()):
        if (valid := entry.get("passes_core_schema_without_format_checks")) is not None:
            body = (folder / entry["file"]).read_bytes()
            answer = api("POST", "/api/v1/lineage", body)
            # Real producers leave out `schemaURL`, which the schema requires.
            event = json.loads(body)
            valid = valid or ("schemaURL" not in event and "runId" in event["run"])
            said = answer.message if answer.body else ""
            yield f"{entry['file']}: {answer.status} {said}", answer.status == (201 if valid else 400)
    asked = []
    for kind in ("job", "dataset"):
        for one in api.get(f"/api/lineage/{kind}s")["items"]:
            namespace, name = (quote(one[part], safe="") for part in ("namespace", "name"))
            asked += [f"/api/lineage/{kind}s/{one['id']}", f"/api/v1/namespaces/{namespace}/{kind}s/{name}"]
            asked += [
                f"/api/v1/{graph}?nodeId={kind}:{namespace}:{name}" for graph in ("lineage", "column-lineage")
            ]
    failed = [path for path in asked if api("GET", path).status != 200]
    yield (
        f"{len(asked) - len(failed)} of {len(asked)} reads of them answer {failed or ''}",
        bool(asked) and not failed,
    )


def main(folder):
    with TemporaryDirectory() as home:
        os.environ["CAUCE_HOME"] = home
        with History() as store, Api(store, read_settings(), "127.0.0.1", 0) as listening:
            results = list(recorded(folder)) or [("from-airflow has no recordings", False)]
            results += samples(folder / "openlineage", Caller(listening.url, listening.token))
    for line, passed in results:
        print("pass" if passed else "FAIL", line)
    return int(not all(passed for _, passed in results))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
