"""``AssetSelection``: builds the plain selections that the scheduler also resolves."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from cauce.authoring.ops.assets.catalog import Catalog
from cauce.authoring.ops.assets.definition import AssetsDefinition
from cauce.authoring.ops.errors import DagsterInvalidSubsetError, refusing_as
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey, AssetLike
from cauce.model.asset_selections import Chosen, Filter, Selection, resolve
from cauce.model.selection_text import parse_selection
from cauce.model.targets import CheckKey


def _texts(given: Iterable[Any]) -> tuple[str, ...]:
    keys = (
        sorted(one.keys) if isinstance(one, AssetLike) else [AssetKey.from_coercible(one)] for one in given
    )
    return tuple(key.to_user_string() for some in keys for key in some)


def _filter(how: Filter, names: Iterable[str], include_sources: bool) -> "AssetSelection":
    return AssetSelection(Selection(how, tuple(names), any_role=include_sources))


@dataclass(frozen=True)
class AssetSelection:
    tree: Selection

    @staticmethod
    def all(include_sources: bool = False) -> "AssetSelection":
        return _filter("all", (), include_sources)

    @staticmethod
    def assets(*assets_defs: Any) -> "AssetSelection":
        return AssetSelection(Selection("keys", _texts(assets_defs)))

    keys = assets

    @staticmethod
    def key_prefixes(*key_prefixes: str | Sequence[str], include_sources: bool = False) -> "AssetSelection":
        return _filter("prefix", _texts(key_prefixes), include_sources)

    @staticmethod
    def key_substring(key_substring: str, include_sources: bool = False) -> "AssetSelection":
        return _filter("pattern", [f"*{key_substring}*"], include_sources)

    @staticmethod
    def groups(*group_strs: str, include_sources: bool = False) -> "AssetSelection":
        for group in (one for one in group_strs if not isinstance(one, str)):
            raise DagsterInvalidSubsetError(f"{group!r} is not a group's name. Give each as an argument.")
        return _filter("group", group_strs, include_sources)

    @staticmethod
    def tag(key: str, value: str, include_sources: bool = False) -> "AssetSelection":
        return _filter("tag", [f"{key}={value}"], include_sources)

    @staticmethod
    def tag_string(string: str, include_sources: bool = False) -> "AssetSelection":
        return _filter("tag", [string], include_sources)

    @staticmethod
    def kind(kind: str, include_sources: bool = False) -> "AssetSelection":
        return _filter("kind", [kind], include_sources)

    @staticmethod
    def owner(owner: str) -> "AssetSelection":
        return _filter("owner", [owner], False)

    @staticmethod
    def all_asset_checks() -> "AssetSelection":
        return AssetSelection(Selection("checks"))

    @staticmethod
    def checks(*given: AssetsDefinition | AssetCheckKey) -> "AssetSelection":
        keys = (key for one in given for key in ([one] if isinstance(one, AssetCheckKey) else one.check_keys))
        return AssetSelection(Selection("checks", checks=tuple(sorted(key.plain for key in keys))))

    @staticmethod
    def checks_for_assets(*assets_defs: Any) -> "AssetSelection":
        return AssetSelection.assets(*assets_defs)._then("checks_of")

    @staticmethod
    def from_string(string: str) -> "AssetSelection":
        with refusing_as(DagsterInvalidSubsetError):
            return AssetSelection(parse_selection(string))

    @staticmethod
    def from_coercible(selection: Any) -> "AssetSelection":
        if isinstance(selection, AssetSelection):
            return selection
        if isinstance(selection, str):
            return AssetSelection.from_string(selection)
        if isinstance(selection, AssetLike | AssetKey):
            own = AssetSelection.assets(selection)
            is_check = isinstance(selection, AssetsDefinition) and not selection.specs
            return AssetSelection.checks(selection) if is_check else own  # type: ignore[arg-type]
        if not isinstance(selection, Iterable):
            raise DagsterInvalidSubsetError(
                f"A {type(selection).__name__} is not a selection. Give assets, "
                "their keys or an AssetSelection."
            )
        parts = tuple(AssetSelection.from_coercible(one).tree for one in selection)
        return AssetSelection(Selection("or", parts=parts) if parts else Selection("keys"))

    def _then(self, how: Any, *others: "AssetSelection", **fields: Any) -> "AssetSelection":
        parts = (self.tree, *(AssetSelection.from_coercible(other).tree for other in others))
        return AssetSelection(Selection(how, parts=parts, **fields))

    def upstream(self, depth: int | None = None, include_self: bool = True) -> "AssetSelection":
        return self._then("upstream", depth=depth, inclusive=include_self)

    def downstream(self, depth: int | None = None, include_self: bool = True) -> "AssetSelection":
        return self._then("downstream", depth=depth, inclusive=include_self)

    def upstream_source_assets(self) -> "AssetSelection":
        return self._then("sources")

    def roots(self) -> "AssetSelection":
        return self._then("roots")

    sources = roots

    def sinks(self) -> "AssetSelection":
        return self._then("sinks")

    def materializable(self) -> "AssetSelection":
        return self._then("materializable")

    def required_multi_asset_neighbors(self) -> "AssetSelection":
        return self._then("companions")

    def without_checks(self) -> "AssetSelection":
        return self._then("without_checks")

    def __or__(self, other: "AssetSelection") -> "AssetSelection":
        return self._then("or", other)

    def __and__(self, other: "AssetSelection") -> "AssetSelection":
        return self._then("and", other)

    def __sub__(self, other: "AssetSelection") -> "AssetSelection":
        return self._then("minus", other)

    def _chosen(self, assets: Iterable[Any] | Catalog) -> tuple[Catalog, Chosen]:
        catalog = assets if isinstance(assets, Catalog) else Catalog(assets)
        with refusing_as(DagsterInvalidSubsetError):
            return catalog, resolve(self.tree, catalog.graph)

    def resolve(self, all_assets: Iterable[Any] | Catalog) -> set[AssetKey]:
        catalog, chosen = self._chosen(all_assets)
        return {catalog.specs[key].key for key in chosen.assets}

    def resolve_checks(self, asset_graph: Iterable[Any] | Catalog) -> set[AssetCheckKey]:
        catalog, chosen = self._chosen(asset_graph)
        checks: set[CheckKey] = chosen.checks
        return {AssetCheckKey(catalog.specs[key].key, name) for key, name in checks}
