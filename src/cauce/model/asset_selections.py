"""Ways to choose assets and checks, and what each comes to in a graph."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

from cauce.model.asset_graph import AssetGraph
from cauce.model.assets import AssetSpec
from cauce.model.data import Data
from cauce.model.targets import CheckKey, Target

Filter = Literal["all", "pattern", "prefix", "group", "kind", "owner", "tag"]


class Selection(Data, frozen=True):
    how: (
        Filter
        | Literal["keys", "checks", "checks_of", "without_checks", "materializable", "companions"]
        | Literal["and", "or", "minus", "upstream", "downstream", "sources", "roots", "sinks"]
    )
    names: tuple[str, ...] = ()
    """Keys, patterns with ``*``, prefixes, groups, kinds, owners, or tags as ``key=value``."""
    parts: "tuple[Selection, ...]" = ()
    checks: tuple[CheckKey, ...] | None = None
    """For ``checks``. None is all."""
    depth: int | None = None
    inclusive: bool = True
    """``upstream`` and ``downstream`` include what they start from."""
    any_role: bool = False
    """A filter also takes assets that cannot be materialized."""


class Chosen(NamedTuple):
    assets: set[str]
    checks: set[CheckKey]


_FILTERS: dict[str, Callable[[AssetSpec, str], bool]] = {
    "pattern": lambda asset, name: fnmatchcase(asset.key, name.replace("[", "[[]").replace("?", "[?]")),
    "prefix": lambda asset, name: f"{asset.key}/".startswith(f"{name}/"),
    "group": lambda asset, name: asset.group == name,
    "kind": lambda asset, name: name in asset.kinds,
    "owner": lambda asset, name: name in asset.owners,
    "tag": lambda asset, name: asset.tags.get(name.partition("=")[0]) == name.partition("=")[2],
}
_JOINS: dict[str, Callable[..., set[Any]]] = {
    "and": set.intersection,
    "or": set.union,
    "minus": set.difference,
}


def resolve(selection: Selection, graph: AssetGraph) -> Chosen:
    """Refuse a key that the graph lacks. Assets bring their checks, unless the selection says otherwise."""
    parts = [resolve(part, graph) for part in selection.parts]
    match selection.how:
        case "and" | "or" | "minus" as how:
            return Chosen(*(_JOINS[how](*column) for column in zip(*parts, strict=True)))
        case "checks":
            return Chosen(set(), set(graph.checks if selection.checks is None else selection.checks))
        case "checks_of":
            return Chosen(set(), _checks_of(parts[0].assets, graph))
        case "without_checks":
            return Chosen(parts[0].assets, set())
        case "companions":
            given: list[str | CheckKey] = [*parts[0].assets, *parts[0].checks]
            every = {one for key in given for one in graph.companions(key)}
            assets = {one for one in every if isinstance(one, str)}
            return Chosen(assets, {one for one in every if not isinstance(one, str)})
    assets = _assets(selection, parts[0].assets if parts else set(), graph)
    return Chosen(assets, _checks_of(assets, graph))


def target_of(selection: Selection, graph: AssetGraph) -> Target:
    """Leave out what nothing here makes."""
    assets, checks = resolve(selection, graph)
    runnable = (key for key in assets if graph[key].role != "external")
    return Target(tuple(sorted(runnable)), tuple(sorted(checks)))


def _assets(selection: Selection, given: set[str], graph: AssetGraph) -> set[str]:
    def made(keys: set[str]) -> set[str]:
        return {key for key in keys if graph.assets[key].role == "materializable"}

    match selection.how:
        case "keys":
            return {graph[key].key for key in selection.names}
        case "materializable":
            return made(given)
        case "upstream" | "downstream" as how:
            found = graph.reach(given, upwards=how == "upstream", depth=selection.depth)
            found = found | given if selection.inclusive else found - given
            return made(found) if how == "upstream" else found
        case "sources":
            found = graph.reach(given, upwards=True) | given
            return found - made(found)
        case "roots" | "sinks" as how:
            return given - graph.reach(given, upwards=how == "sinks")
        case "all":
            found = set(graph.assets)
        case how:
            fits = _FILTERS[how]
            found = {key for key, one in graph.assets.items() for name in selection.names if fits(one, name)}
    return found if selection.any_role else made(found)


def _checks_of(assets: set[str], graph: AssetGraph) -> set[CheckKey]:
    return {CheckKey(key, check.name) for key in assets for check in graph.assets[key].checks}
