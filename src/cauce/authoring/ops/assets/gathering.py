"""``load_assets_from_modules`` and its kin, and ``with_resources``."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

from cauce.authoring.ops.assets.automation import condition_of
from cauce.authoring.ops.assets.catalog import Catalog
from cauce.authoring.ops.assets.decorators import SourceAsset
from cauce.authoring.ops.assets.definition import AssetsDefinition, as_definition
from cauce.authoring.ops.assets.job import AssetJobDefinition
from cauce.authoring.ops.assets.specs import AssetSpec, Prefix
from cauce.authoring.ops.metadata import AssetLike, assets_in
from cauce.authoring.ops.partitions.mappings import BackfillPolicy
from cauce.authoring.ops.resources import as_resource
from cauce.authoring.ops.running.provision import ResourceTable
from cauce.model.workflow import modules_in


def _found(modules: Iterable[ModuleType]) -> list[AssetLike]:
    return list(dict.fromkeys(one for module in modules for one in assets_in(vars(module))))


def load_assets_from_modules(
    modules: Iterable[ModuleType],
    group_name: str | None = None,
    key_prefix: Prefix = None,
    *,
    automation_condition: object = None,
    auto_materialize_policy: object = None,
    freshness_policy: object = None,
    backfill_policy: BackfillPolicy | None = None,
    source_key_prefix: Prefix = None,
    include_specs: bool = False,
) -> list[Any]:
    found = [
        one for one in _found(modules) if include_specs or isinstance(one, AssetsDefinition | SourceAsset)
    ]
    condition = condition_of(automation_condition, auto_materialize_policy)
    if not (
        group_name or key_prefix or source_key_prefix or condition or freshness_policy or backfill_policy
    ):
        return found
    definitions = list(map(as_definition, found))
    prefixes = {True: key_prefix or (), False: source_key_prefix or ()}
    keys = {
        key: key.with_prefix(prefixes[one.role == "materializable"])
        for one in definitions
        for key in one.keys
    }
    changed = []
    for definition in definitions:
        shared: dict[str, Any] = {"group_name": group_name}
        if definition.role == "materializable":
            shared |= {"automation_condition": condition, "freshness_policy": freshness_policy}
        twin = definition.renamed(keys).map_asset_specs(lambda spec, shared=shared: spec.filled(**shared))  # type: ignore[misc]
        twin.backfill_policy = twin.backfill_policy or backfill_policy
        changed.append(twin)
    return changed


def load_asset_checks_from_modules(
    modules: Iterable[ModuleType], asset_key_prefix: Prefix = None
) -> list[AssetsDefinition]:
    found = [one for one in _found(modules) if isinstance(one, AssetsDefinition)]
    checks = [one for one in found if not one.specs]
    if not asset_key_prefix:
        return checks
    named = {key for one in found for key in (*one.keys, *(check.asset_key for check in one.check_keys))}
    return [one.renamed({key: key.with_prefix(asset_key_prefix) for key in named}) for one in checks]


def _modules_in(package_module: ModuleType) -> Iterator[ModuleType]:
    yield package_module
    for folder in getattr(package_module, "__path__", ()):
        modules, folders = modules_in(folder)
        packages = [name for name in folders if "__init__" in modules_in(f"{folder}/{name}")[0]]
        for name in sorted({*modules, *packages} - {"__init__"}):
            yield from _modules_in(import_module(f"{package_module.__name__}.{name}"))


def _variants(load: Callable[..., list[Any]]) -> tuple[Callable[..., list[Any]], ...]:
    def of_package(package_module: ModuleType, *args: Any, **options: Any) -> list[Any]:
        return load(_modules_in(package_module), *args, **options)

    def of_name(package_name: str, *args: Any, **options: Any) -> list[Any]:
        return of_package(import_module(package_name), *args, **options)

    def of_caller(*args: Any, **options: Any) -> list[Any]:
        return load([sys.modules[sys._getframe(1).f_globals["__name__"]]], *args, **options)

    return of_package, of_name, of_caller


load_assets_from_package_module, load_assets_from_package_name, load_assets_from_current_module = _variants(
    load_assets_from_modules
)
(
    load_asset_checks_from_package_module,
    load_asset_checks_from_package_name,
    load_asset_checks_from_current_module,
) = _variants(load_asset_checks_from_modules)


def map_asset_specs(func: Callable[[AssetSpec], AssetSpec], iterable: Iterable[Any]) -> list[Any]:
    return [func(one) if isinstance(one, AssetSpec) else one.map_asset_specs(func) for one in iterable]


def with_resources(
    definitions: Iterable[Any],
    resource_defs: Mapping[str, object],
    resource_config_by_key: Mapping[str, Any] | None = None,
) -> list[AssetsDefinition]:
    """Each gets only the resources that it needs, so that two groups clash only over what both use."""
    resources = dict(resource_defs)
    for key, entry in (resource_config_by_key or {}).items():
        resources[key] = as_resource(resources[key]).configured(entry["config"])
    bound = []
    for definition in map(as_definition, definitions):
        table = ResourceTable(resources | definition.resource_defs)
        catalog = Catalog([definition])
        steps = AssetJobDefinition(catalog, "alone", None, None).plan.steps.values()
        keys = {key for step in steps for key in step.resource_keys(table.definitions)}
        keys |= {catalog.origin(key)[2].io_manager_key for key in catalog.owners} & resources.keys()
        needed = table.needed(keys, str(definition), definition.place)
        bound.append(definition.with_resources({key: resources[key] for key in needed if key in resources}))
    return bound
