"""Gathers the definitions of modules, and of a project's ``defs`` folder."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from cauce.authoring.ops.definitions import Definitions, LazyDefinitions
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.job import JobDefinition, UnresolvedJob
from cauce.authoring.ops.metadata import AssetLike, assets_in
from cauce.authoring.ops.starters.starter import StarterDefinition
from cauce.model.problems import Place
from cauce.model.workflow import modules_in

_COMPONENTS = ("defs.yaml", "defs.yml", "component.yaml", "component.yml")


def load_from_defs_folder(
    *, path_within_project: Path | None = None, project_root: Path | None = None
) -> Definitions:
    from cauce.model.project_files import DG, PYPROJECT, dg_settings, text_setting, toml_table

    if (given := path_within_project or project_root) is None:
        raise DagsterInvalidDefinitionError("Give load_from_defs_folder a path_within_project.")
    start = Path(given).absolute()
    for file in (folder / name for folder in (start, *start.parents) for name in (DG, PYPROJECT)):
        if file.is_file() and (project := toml_table(file, "project", within=dg_settings(file))):
            default = (
                None if "defs_module" in project else f"{text_setting(file, project, 'root_module')}.defs"
            )
            sys.path += sorted({str(file.parent), str(file.parent / "src")} - set(sys.path))
            return load_defs(import_module(text_setting(file, project, "defs_module", default)))
    raise DagsterInvalidDefinitionError(
        f"No pyproject.toml in or above {start} has a [tool.dg.project]. Add one, with its root_module."
    )


def load_defs(
    defs_root: ModuleType,
    project_root: Path | None = None,
    terminate_autoloading_on_keyword_files: bool = True,
) -> Definitions:
    """``project_root`` matters only to components."""
    folders = map(Path, getattr(defs_root, "__path__", ()))
    names = [
        name
        for folder in folders
        for name in _module_names(folder, defs_root.__name__, terminate_autoloading_on_keyword_files)
    ]
    whole, loose = list[Definitions](), list[ModuleType]()
    for module in map(import_module, names) if hasattr(defs_root, "__path__") else [defs_root]:
        own = _of_kind(Definitions, [module]) + [make() for make in _of_kind(LazyDefinitions, [module])]
        whole += own
        loose += [] if own else [module]
    return Definitions.merge(*outermost(whole), load_definitions_from_modules(loose))


def _module_names(folder: Path, package: str, stop_at_definitions: bool) -> Iterator[str]:
    for file in (folder / name for name in _COMPONENTS if (folder / name).exists()):
        raise DagsterInvalidDefinitionError(
            "Cauce does not load components. Define these assets in Python, such as with @dbt_assets, "
            "and remove this file.",
            Place(str(file)),
        )
    files, folders = modules_in(str(folder))
    if stop_at_definitions and "definitions" in files:
        yield f"{package}.definitions"
        return
    yield from (package if name == "__init__" else f"{package}.{name}" for name in files)
    for name in folders:
        yield from _module_names(folder / name, f"{package}.{name}", stop_at_definitions)


def outermost(found: list[Definitions]) -> list[Definitions]:
    """Leave out those that were merged into others."""
    merged = {source for each in found for source in each.sources}
    return [each for each in dict.fromkeys(found) if each not in merged]


def _of_kind(kind: Any, modules: Iterable[ModuleType]) -> list[Any]:
    values = (value for module in modules for value in vars(module).values())
    every = (one for value in values for one in (value if type(value) is list else [value]))
    return list(dict.fromkeys(one for one in every if issubclass(type(one), kind)))


def loose_assets(*namespaces: Mapping[str, Any]) -> list[AssetLike]:
    """A spec that a multi-asset has taken up is no asset of its own."""
    found = list(dict.fromkeys(one for namespace in namespaces for one in assets_in(namespace)))
    made = {key for one in found if getattr(one, "is_executable", False) for key in one.keys}
    return [one for one in found if getattr(one, "is_executable", False) or made.isdisjoint(one.keys)]


def load_definitions_from_modules(
    modules: Iterable[ModuleType], resources: Mapping[str, object] | None = None, **options: Any
) -> Definitions:
    modules = list(modules)
    starters = _of_kind(StarterDefinition, modules)
    return Definitions(
        loose_assets(*map(vars, modules)),
        [one for one in starters if one.kind == "schedule"],
        [one for one in starters if one.kind == "sensor"],
        _of_kind(JobDefinition | UnresolvedJob, modules),
        resources,
        **options,
    )


def load_definitions_from_module(module: ModuleType, *arguments: Any, **options: Any) -> Definitions:
    return load_definitions_from_modules([module], *arguments, **options)


def load_definitions_from_current_module(*arguments: Any, **options: Any) -> Definitions:
    caller = sys.modules[sys._getframe(1).f_globals["__name__"]]
    return load_definitions_from_modules([caller], *arguments, **options)
