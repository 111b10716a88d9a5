"""Adds to an attempt's notebook what holds for either style, and closes it."""

from cauce.lineage import naming, source_code
from cauce.lineage.observing.notebook import Notebook, current
from cauce.model.events import Event, EventKind
from cauce.model.lineage import Footprint, Touch
from cauce.model.runs import Outcome
from cauce.model.secrets import known_secrets
from cauce.model.spec import NodeSpec
from cauce.worker.loading.sources import Sources

_WRITES = {EventKind.MATERIALIZATION: True, EventKind.OBSERVATION: False}


def note_event(event: Event) -> None:
    if event.kind in _WRITES and event.name and (notebook := current()):
        counts = (entry.value for key, entry in event.metadata.items() if key.endswith("row_count"))
        rows = next((count for count in counts if type(count) is int), None)
        name, writes = naming.of_asset(event.name), _WRITES[event.kind]
        notebook.touch(Touch(*name, writes, "declared", rows=rows, is_report=True))


def close(notebook: Notebook, node: NodeSpec, outcome: Outcome, sources: Sources) -> Footprint | None:
    for inlet in node.inlets:
        if inlet.kind == "asset":
            notebook.touch(Touch(*naming.of_asset(inlet.name), False, "declared"))
    for update in outcome.updated:
        notebook.touch(Touch(*naming.of_asset(update.name), True, "declared"))
    if known_secrets and node.function and (file := sources.files.get(node.function.file)):
        _offer_for_masking(notebook, file, node.function.line or 1)
    return notebook.footprint()


def _offer_for_masking(notebook: Notebook, file: bytes, line: int) -> None:
    """A function that spells out a secret must reach events through the worker's masker."""
    if any(secret.encode(errors="replace") in file for secret in known_secrets if secret):
        code = source_code.of_function(file, line)
        notebook.job_facets.setdefault("sourceCode", {"language": "python", "sourceCode": code or ""})
