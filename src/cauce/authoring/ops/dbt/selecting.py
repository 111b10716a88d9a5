"""dbt's selection syntax, applied to a manifest. Asking dbt itself would take seconds at each load."""

import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Any

from cauce.authoring.ops.dbt.manifest import Graph, Node, reached
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.model.problems import suggest

EVERYTHING = "fqn:*"

_TERM = re.compile(
    r"(?P<childrens_parents>@)?(?P<parents>(?P<parents_depth>\d{0,9})\+)?((?P<method>[\w.]+):)?"
    r"(?P<value>.*?)(?P<children>\+(?P<children_depth>\d{0,9}))?"
)
_TESTS = ("test", "unit_test")


def selected(graph: Graph, select: str | None, exclude: str | None, selector: str | None = None) -> set[str]:
    """Return unique ids. As in dbt, a selector of selectors.yml replaces the other two."""
    if selector:
        return _defined(graph, {"method": "selector", "value": selector})
    return _listed(graph, select or EVERYTHING) - _listed(graph, exclude or "")


def _listed(graph: Graph, text: str) -> set[str]:
    if not isinstance(text, str):
        raise DagsterInvalidDefinitionError(f"{text!r} is not a dbt selection. Give one text, with spaces.")
    parts = (set.intersection(*(_defined(graph, term) for term in part.split(","))) for part in text.split())
    return set[str]().union(*parts)


def _defined(graph: Graph, definition: Any) -> set[str]:
    """Take one term, as text or as selectors.yml has it."""
    if isinstance(definition, str):
        term = _TERM.fullmatch(definition)
        assert term is not None
        return _defined(graph, term.groupdict())
    for name, combine in (("union", set.union), ("intersection", set.intersection)):
        if name in definition:
            parts = definition[name]
            minus = [one for one in parts if isinstance(one, Mapping) and list(one) == ["exclude"]]
            found = combine(*(_defined(graph, one) for one in parts if one not in minus))
            return found.difference(*(_defined(graph, each) for one in minus for each in one["exclude"]))
    found = _term(graph, definition)
    return found.difference(*(_defined(graph, one) for one in definition.get("exclude", ())))


def _term(graph: Graph, term: Mapping[str, Any]) -> set[str]:
    value = str(term["value"])
    method, *path = (term["method"] or _default_method(value)).split(".")
    if method == "selector":
        if value not in (known := graph.manifest.get("selectors") or {}):
            raise DagsterInvalidDefinitionError(f"selectors.yml has no {value!r}.{suggest(value, known)}")
        return _defined(graph, known[value]["definition"])
    if method not in _METHODS:
        raise DagsterInvalidDefinitionError(
            f"dbt's assets cannot be selected by {method!r}.{suggest(method, _METHODS)} "
            f"Use one of {', '.join(_METHODS)}, or give that selection to dbt.cli()."
        )
    if method == "package" and value == "this":
        value = graph.manifest["metadata"]["project_name"]
    found = {id for id, node in graph.nodes.items() if _METHODS[method](node, value, path)}
    near = set(found)
    if term.get("childrens_parents"):
        near |= reached(found, graph.children)
        near |= reached(near, graph.parents)
    for side, step in (("parents", graph.parents), ("children", graph.children)):
        if term.get(side):
            depth = term.get(f"{side}_depth")
            near |= reached(found, step, None if depth in (None, "") else int(depth))
    return near | _tests_of(graph, near, term.get("indirect_selection") or "eager")


def _tests_of(graph: Graph, ids: set[str], mode: str) -> set[str]:
    tests = {one for one in reached(ids, graph.children, 1) if graph.nodes[one]["resource_type"] in _TESTS}
    if mode in ("eager", "empty"):
        return tests if mode == "eager" else set()
    enough = ids | reached(ids, graph.parents) if mode == "buildable" else ids
    return {one for one in tests if enough.issuperset(graph.parents(one))}


def _default_method(value: str) -> str:
    return "path" if "/" in value else "file" if value.endswith((".sql", ".py", ".csv")) else "fqn"


def _any_like(names: Iterable[str | None], pattern: str) -> bool:
    return any(name is not None and fnmatchcase(name, pattern) for name in names)


def _by_fqn(node: Node, value: str, _: list[str]) -> bool:
    fqn = node.get("fqn", [])
    if node["resource_type"] == "source" or not fqn:
        return False
    names = (
        [fqn[-2], "_".join(fqn[-2:]), ".".join(fqn[-2:])] if node.get("version") is not None else [fqn[-1]]
    )
    if value in names:
        return True
    wanted = value.split(".")
    for start in (0, 1):
        parts = ".".join(fqn[start:]).split(".")
        fits = (
            fnmatchcase(".".join(parts), value)
            if re.search(r"[*?[\]]", value)
            else parts[: len(wanted)] == wanted
        )
        if fits and len(parts) >= len(wanted):
            return True
    return False


def _by_source(node: Node, value: str, _: list[str]) -> bool:
    if node["resource_type"] != "source":
        return False
    wanted = value.split(".")
    wanted = {1: ["*", *wanted, "*"], 2: ["*", *wanted]}.get(len(wanted), wanted)
    return all(map(fnmatchcase, (node["package_name"], node["source_name"], node["name"]), wanted))


def _by_path(node: Node, value: str, _: list[str]) -> bool:
    path, pattern = PurePosixPath(node["original_file_path"]), PurePosixPath(value)
    candidates = [path, *path.parents, PurePosixPath((node.get("patch_path") or "").partition("://")[2])]
    return any(
        fnmatchcase(str(one), str(pattern).replace("**/", "*"))
        and ("**" in value or len(one.parts) == len(pattern.parts))
        for one in candidates
    )


def _by_file(node: Node, value: str, _: list[str]) -> bool:
    path = PurePosixPath(node["original_file_path"])
    return _any_like((path.name, path.stem), value)


def _by_config(node: Node, value: str, path: list[str]) -> bool:
    found: Any = node.get("config")
    for key in path:
        found = found.get(key) if isinstance(found, Mapping) else None
    ignores_case = isinstance(found, bool) or path == ["severity"]
    texts = [str(one) for one in (found if isinstance(found, list) else [found]) if one is not None]
    return value.lower() in map(str.lower, texts) if ignores_case else value in texts


def _by_test_type(node: Node, value: str, _: list[str]) -> bool:
    if node["resource_type"] == "test":
        return value in ("data", *(("generic", "schema") if node.get("test_metadata") else ("singular",)))
    return node["resource_type"] == "unit_test" and value == "unit"


def _by_version(node: Node, value: str, _: list[str]) -> bool:
    if node["resource_type"] != "model" or node.get("version") is None:
        return node["resource_type"] == "model" and value == "none"
    own, latest = (str(node[key]).zfill(20) for key in ("version", "latest_version"))
    return value == ("latest" if own == latest else "old" if own < latest else "prerelease")


def _of_type(kind: str) -> Callable[[Node, str, list[str]], bool]:
    return lambda node, value, _: (
        node["resource_type"] == kind and fnmatchcase(node["name"], value.split(".")[-1])
    )


_METHODS: dict[str, Callable[[Node, str, list[str]], bool]] = {
    "fqn": _by_fqn,
    "tag": lambda node, value, _: _any_like(node.get("tags", ()), value),
    "path": _by_path,
    "file": _by_file,
    "source": _by_source,
    "config": _by_config,
    "package": lambda node, value, _: fnmatchcase(node["package_name"], value),
    "resource_type": lambda node, value, _: node["resource_type"] == value,
    "group": lambda node, value, _: _any_like([node.get("config", {}).get("group")], value),
    "access": lambda node, value, _: node.get("access") == value,
    "version": _by_version,
    "test_type": _by_test_type,
    "test_name": lambda node, value, _: _any_like([(node.get("test_metadata") or {}).get("name")], value),
    **{kind: _of_type(kind) for kind in ("exposure", "metric", "semantic_model", "saved_query", "unit_test")},
}


def exactly(node: Node) -> str:
    """Return a term for one node. Its name alone would also select a folder of that name."""
    file = re.sub(r"[\s,[\]]", "?", PurePosixPath(node["original_file_path"]).name)
    return f"fqn:{node['name']},file:{file},package:{node['package_name']}"
