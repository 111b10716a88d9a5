"""dbt's manifest.json, and the graph in it."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from cauce.authoring.ops.errors import DagsterError, DagsterInvalidDefinitionError

Node = Mapping[str, Any]
Given = Mapping[str, Any] | str | PathLike[str]

_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions")


class DagsterDbtError(DagsterError):
    pass


class DagsterDbtCliRuntimeError(DagsterDbtError):
    pass


def read_manifest(given: Given) -> Mapping[str, Any]:
    if isinstance(given, Mapping):
        found: Any = given
    else:
        try:
            found = _parsed(Path(given).read_bytes())
        except OSError as error:
            raise DagsterInvalidDefinitionError(
                f"dbt's manifest {given} cannot be read: {error.strerror}. Run `dbt parse` in its project, "
                "or call prepare_if_dev() on its DbtProject."
            ) from None
        except ValueError:
            found = None
    if not (isinstance(found, Mapping) and isinstance(found.get("nodes"), Mapping)):
        name = "This" if isinstance(given, Mapping) else given
        raise DagsterInvalidDefinitionError(f"{name} is not dbt's manifest.json. `dbt parse` writes one.")
    return found


@lru_cache(maxsize=4)
def _parsed(text: bytes) -> Any:
    return json.loads(text)


def is_asset(node: Node) -> bool:
    return node["resource_type"] in ("model", "seed", "snapshot") and materialization(node) != "ephemeral"


def materialization(node: Node) -> str | None:
    found: str | None = node.get("config", {}).get("materialized")
    return found


def dagster_meta(node: Node) -> Mapping[str, Any]:
    """What a node's ``meta`` has under ``dagster``. Newer dbt keeps it in ``config``."""
    metas = (node.get("meta") or {}, node.get("config", {}).get("meta") or {})
    return {key: value for meta in metas for key, value in (meta.get("dagster") or {}).items()}


class Graph:
    def __init__(self, manifest: Mapping[str, Any]) -> None:
        self.manifest = manifest
        self.nodes: dict[str, Node] = {
            id: node
            for section in (*_SECTIONS, "unit_tests")
            for id, node in manifest.get(section, {}).items()
        }

    def parents(self, id: str) -> list[str]:
        return [one for one in self.nodes[id].get("depends_on", {}).get("nodes", ()) if one in self.nodes]

    def children(self, id: str) -> list[str]:
        return self._children.get(id, [])

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for id in self.nodes:
            for parent in self.parents(id):
                children.setdefault(parent, []).append(id)
        return children

    def upstream_assets(self, id: str) -> list[str]:
        """Look through what has no table of its own, such as an ephemeral model."""

        def has_table(one: str) -> bool:
            return is_asset(self.nodes[one]) or self.nodes[one]["resource_type"] == "source"

        found = reached([id], lambda one: [] if one != id and has_table(one) else self.parents(one))
        return sorted(filter(has_table, found))

    def tested(self, id: str) -> str | None:
        """Return the node that a test is a check of. One of several nodes is no one's, unless it says."""
        test = self.nodes[id]
        if ref := dagster_meta(test).get("ref"):
            package = ref.get("package") or self.manifest["metadata"]["project_name"]
            wanted = ref.get("name"), package, ref.get("version")
            named = self.manifest["nodes"].items()
            return next(
                (id for id, one in named if (one["name"], one["package_name"], one.get("version")) == wanted),
                None,
            )
        parents = set(self.parents(id))
        return parents.pop() if len(parents) == 1 else test.get("attached_node")


def reached(start: Iterable[str], step: Callable[[str], Iterable[str]], depth: int | None = None) -> set[str]:
    """Return what lies at most ``depth`` steps away, but at least one."""
    found, front = set[str](), set(start)
    while front and depth != 0:
        front = {other for one in front for other in step(one)} - found
        found |= front
        depth = depth and depth - 1
    return found
