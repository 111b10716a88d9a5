"""Plays a case in this process, on whichever `dagster` is imported, and describes what happened as JSON."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import dagster as dg

CASES = {}
PROBES = {}

_ENDS = {"STEP_SUCCESS": "success", "STEP_FAILURE": "failed", "STEP_SKIPPED": "skipped"}
_RANGE = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"


@dataclass
class Run:
    job: str | None = None
    """Otherwise it is a run of assets."""
    select: str | None = None
    partition: str | None = None
    config: dict | None = None


def case(*runs, managed=False):
    """The function returns Definitions. With `managed`, I/O managers of its own store the values."""

    def register(define):
        define.runs, define.managed = runs or [Run()], managed
        CASES[define.__name__] = define
        return define

    return register


def probe(function):
    """The function takes an instance, does as a user's test would, and returns what it found."""
    PROBES[function.__name__] = function
    return function


def scratch():
    return Path(os.environ["CASE_FOLDER"])


def note(*values):
    with (scratch() / "notes.jsonl").open("a") as file:
        file.write(json.dumps(values) + "\n")


def take_notes():
    path = scratch() / "notes.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    path.unlink(missing_ok=True)
    return [json.loads(line) for line in sorted(lines)]


def play(name):
    with tempfile.TemporaryDirectory() as folder, dg.DagsterInstance.ephemeral(folder) as instance:
        if name in PROBES:
            found = PROBES[name](instance)
        else:
            defs = CASES[name]()
            found = [_described(_execute(defs, run, instance)) for run in CASES[name].runs]
    return json.loads(json.dumps(found))


def _execute(defs, run, instance):
    options = {"run_config": run.config, "instance": instance, "raise_on_error": False}
    if run.partition and "..." in run.partition:
        options["tags"] = dict(zip(_RANGE, run.partition.split("..."), strict=True))
    else:
        options["partition_key"] = run.partition
    if run.job:
        return defs.resolve_job_def(run.job).execute_in_process(**options)
    assets = [*defs.assets, *(defs.asset_checks or ())]
    return dg.materialize(assets, resources=defs.resources, selection=run.select, **options)


def _described(result):
    steps, values, records = {}, {}, []
    for event in result.all_events:
        kind, data = event.event_type_value, event.event_specific_data
        if kind in _ENDS:
            steps[event.step_key] = _ENDS[kind]
        elif kind == "STEP_OUTPUT" and data.type_check_data.success:
            values.setdefault(event.step_key, {}).update(_value(result, event))
        elif kind in ("ASSET_MATERIALIZATION", "ASSET_OBSERVATION"):
            about = data.materialization if kind == "ASSET_MATERIALIZATION" else data.asset_observation
            shown = {label: entry.value for label, entry in about.metadata.items()}
            records.append(record(kind[6:].lower(), about.asset_key.to_user_string(), about.partition, shown))
        elif kind == "ASSET_CHECK_EVALUATION":
            records.append(["check", data.asset_key.to_user_string(), data.check_name, data.passed])
    return {
        "success": result.success,
        "steps": steps,
        "retries": sorted(e.step_key for e in result.all_events if e.event_type_value == "STEP_RESTARTED"),
        "values": {step: found for step, found in values.items() if found},
        "records": sorted(records, key=json.dumps),
        "notes": take_notes(),
    }


def record(kind, asset, partition, metadata):
    """The default I/O manager's path is nobody's business."""
    return [kind, asset, partition, {label: metadata[label] for label in sorted(metadata) if label != "path"}]


def _value(result, event):
    handle = event.event_specific_data.step_output_handle
    node, _, copy = event.step_key.rstrip("]").partition("[")
    try:
        value = result.output_for_node(node, handle.output_name)
    except dg.DagsterInvariantViolationError:
        return {}
    if key := handle.mapping_key or copy:
        value = value[key]
    name = handle.output_name + (f"[{handle.mapping_key}]" if handle.mapping_key else "")
    # Dagster marks a result without a value by a class of its own.
    return {} if value is None or isinstance(value, dg.AssetCheckResult | type) else {name: value}
