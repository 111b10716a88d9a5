"""Asks the lineage graph, and prints its answers."""

from collections import defaultdict
from typing import Any

from cauce.cli.client import Client, connect
from cauce.cli.terminal.listing import note
from cauce.cli.terminal.output import show, show_json, show_table
from cauce.model.problems import NotFound, Refusal

Json = dict[str, Any]

_MOST_NODES = 10_000
_MOST_CANDIDATES = 20


def list_datasets(search: str | None, namespace: str | None, as_json: bool) -> None:
    with connect() as api:
        found = api.every("lineage", "datasets", search=search, namespace=namespace)
    found.sort(key=lambda one: (one["namespace"], one["name"]))
    if as_json:
        show_json(found)
    elif found:
        rows = []
        for one in found:
            write = one["last_write"] or {}
            rows.append(
                [one["namespace"], one["name"], write.get("at"), (write.get("job") or {}).get("name")]
            )
        show_table(["NAMESPACE", "NAME", "WRITTEN AT", "BY"], rows)
    else:
        show("No dataset fits." if search or namespace else "No task has read or written a dataset yet.")


def trace(subject: str, direction: str, depth: int, as_json: bool) -> None:
    with connect() as api:
        dataset, column = _resolve(api, subject)
        asked = {"direction": direction, "depth": depth, "limit": _MOST_NODES}
        if column is None:
            graph = api.get("lineage", "graph", node=dataset["id"], **asked)
            found = _of_dataset(graph, direction)
        else:
            graph = api.get("lineage", "columns", dataset=dataset["id"], column=column, **asked)
            found = _of_column(graph, direction)
    if as_json:
        show_json({**_name(dataset), "column": column, "direction": direction, **found, "cut": graph["cut"]})
        return
    title = f"{dataset['name']}{f'.{column}' if column else ''} in {dataset['namespace']}"
    if column is None:
        _show_datasets(title, direction, found)
    else:
        _show_columns(title, direction, found)
    if graph["cut"]:
        note(f"There is more: this stops at {_MOST_NODES:,} nodes. Ask again about one of the furthest.")


def _resolve(api: Client, subject: str) -> tuple[Json, str | None]:
    found = api.get("lineage", "candidates", name=subject, limit=_MOST_CANDIDATES)
    if not found["total"]:
        raise NotFound(f"No dataset is called {subject!r}. `cauce lineage datasets` shows them.")
    first, *others = found["items"]
    if others:
        lines = [".".join(filter(None, (one["address"], one["column"]))) for one in found["items"]]
        if more := found["total"] - len(lines):
            lines.append(f"and {more:,} more")
        raise Refusal("\n  ".join([f"Several datasets fit {subject!r}. Give one of these:", *lines]))
    return first["dataset"], first["column"]


def _name(node: Json) -> Json:
    return {key: node[key] for key in ("namespace", "name")}


def _job(node: Json) -> Json:
    return {key: node[key] for key in ("namespace", "name", "workflow", "task")}


def _ends(edge: Json, direction: str) -> tuple[Any, Any]:
    """Return the end that is nearer to the start, and the other."""
    return (edge["source"], edge["target"]) if direction == "downstream" else (edge["target"], edge["source"])


def _of_dataset(graph: Json, direction: str) -> Json:
    nodes = {node["id"]: node for node in graph["nodes"]}
    through, origins = defaultdict(set), defaultdict(set)
    for edge in graph["edges"]:
        near, far = _ends(edge, direction)
        through[far].add(nodes[near]["name"])
        origins[far].update(edge["origins"])
    found: Json = {"datasets": [], "jobs": []}
    for id, node in nodes.items():
        if node["depth"]:
            named = _job(node) if node["kind"] == "job" else _name(node)
            reached = {
                "depth": abs(node["depth"]),
                "through": sorted(through[id]),
                "origins": sorted(origins[id]),
            }
            found[f"{node['kind']}s"].append(named | reached)
    return found


def _of_column(graph: Json, direction: str) -> Json:
    datasets, jobs = ({one["id"]: one for one in graph[kind]} for kind in ("datasets", "jobs"))
    through = defaultdict(set)
    for edge in graph["edges"]:
        far = _ends(edge, direction)[1]
        through[far["dataset"], far["column"]].add(jobs[edge["job"]]["name"])
    columns = [
        _name(datasets[node["dataset"]])
        | {"column": node["column"], "depth": abs(node["depth"]), "through": sorted(names)}
        for node in graph["columns"]
        if node["depth"] and (names := through.get((node["dataset"], node["column"])))
    ]
    untraced = [
        {"job": _job(jobs[one["job"]]), "dataset": _name(datasets[one["dataset"]])}
        for one in graph["untraced"]
    ]
    return {
        "columns": sorted(columns, key=lambda one: (one["depth"], one["name"], one["column"])),
        "untraced": sorted(untraced, key=lambda one: (one["job"]["name"], one["dataset"]["name"])),
    }


def _show_datasets(title: str, direction: str, found: Json) -> None:
    rows = [
        [
            one["depth"],
            kind,
            one["namespace"],
            one["name"],
            ", ".join(one["through"]),
            ", ".join(one["origins"]),
        ]
        for kind in ("job", "dataset")
        for one in found[f"{kind}s"]
    ]
    show(f"{direction.capitalize()} of {title}:" if rows else f"Nothing is known {direction} of {title}.")
    if rows:
        show_table(
            ["DEPTH", "KIND", "NAMESPACE", "NAME", "THROUGH", "ORIGIN"], sorted(rows, key=lambda row: row[0])
        )


def _show_columns(title: str, direction: str, found: Json) -> None:
    rows = [
        [one["depth"], one["namespace"], one["name"], one["column"], ", ".join(one["through"])]
        for one in found["columns"]
    ]
    show(f"{direction.capitalize()} of {title}:" if rows else f"No column is known {direction} of {title}.")
    if rows:
        show_table(["DEPTH", "NAMESPACE", "DATASET", "COLUMN", "THROUGH"], rows)
    if found["untraced"]:
        verb = "read" if direction == "downstream" else "write"
        show(
            f"\nThese jobs {verb} a dataset on the way without telling which columns, so the trail may go on:"
        )
        show_table(
            ["JOB", "DATASET"], ([one["job"]["name"], one["dataset"]["name"]] for one in found["untraced"])
        )
