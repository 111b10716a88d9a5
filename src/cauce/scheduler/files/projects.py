"""Reads the files in which a Dagster project names its code: workspace.yaml, pyproject.toml and dg.toml."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from cauce.model.messages import Code
from cauce.model.problems import ManyRefusals, Place, Problem, Refusal, suggest
from cauce.model.project_files import DG, PYPROJECT, dg_settings, text_setting, toml_table
from cauce.model.text_files import ENCODING
from cauce.scheduler.files.import_paths import absolute, env_file, served_code

NAMES = (DG, PYPROJECT, "workspace.yaml", "workspace.yml")
"""The first that names any code decides."""
SUFFIXES = (".yaml", ".yml", ".toml")

_MAIN_KEYS = {
    "python_file": "relative_path",
    "python_module": "module_name",
    "python_package": "package_name",
    "autoload_defs_module": "module_name",
}
_OPTIONS = ("attribute", "working_directory", "location_name", "executable_path")

Locations = dict[str, Code]
"""By file."""


def locations_in(folder: Path, errors: list[Problem]) -> Locations | None:
    """Return None if the folder is no project's. Raises ``Refusal`` if its file cannot be understood."""
    present = (folder / name for name in NAMES if os.path.isfile(folder / name))  # noqa: PTH113 - never raises
    return next((found for file in present if (found := locations_of(file, errors)) is not None), None)


def locations_of(file: Path, errors: list[Problem]) -> Locations | None:
    """The same for one file. An entry that cannot be loaded is added to ``errors``, and the others stand."""
    entries = _toml_entries(file, errors) if file.suffix == ".toml" else _workspace_entries(file, errors)
    if entries is None:
        return None
    found: Locations = {}
    for code in entries:
        if (other := found.get(code.file)) is not None:
            both = other.attributes and code.attributes and (*other.attributes, *code.attributes)
            code = replace(other, attributes=both)
        found[code.file] = code
    return found


def module_code(module: str, workdir: Path, search: Path | None = None) -> Code:
    """Find a module without importing it: in ``search`` or else ``workdir``, in its ``src``, or installed."""
    if not all(part.isidentifier() for part in module.split(".")):
        raise Refusal(f"{module!r} is not a module's name. Write it as in an import: `shop.definitions`.")
    search = search or workdir
    top, *rest = module.split(".")
    for package in _places_of(top, search):
        path = package.joinpath(*rest)
        for file in filter(os.path.isfile, (path / "__init__.py", path.with_suffix(".py"))):
            roots = tuple(dict.fromkeys(map(str, (package.parent, search, workdir))))
            return Code(str(file), str(workdir), roots, module=module, env_file=env_file(workdir))
        if os.path.isdir(path):  # noqa: PTH112
            raise Refusal(f"{path} has no __init__.py. Add one, or name a module in it.")
    raise Refusal(f"There is no module {module!r} in {search}, in its src folder, or installed.")


def _places_of(package: str, search: Path) -> Iterator[Path]:
    yield from (search / package, search / "src" / package)
    with suppress(ImportError, ValueError):
        if spec := find_spec(package):
            yield from map(Path, spec.submodule_search_locations or ())
            if spec.origin and spec.origin.endswith(f"/{package}.py"):
                yield Path(spec.origin).with_suffix("")


def _toml_entries(file: Path, errors: list[Problem]) -> list[Code] | None:
    try:
        dagster = {} if file.name == DG else toml_table(file, "tool", "dagster")
        dg = dg_settings(file)
    except Refusal:
        # A folder of DAGs may have a pyproject.toml that is none of our business.
        with suppress(OSError):
            if file.name == PYPROJECT and not re.search(
                rb"dagster|\bdg\b", file.read_bytes().replace(b"\0", b"")
            ):
                return None
        raise
    if "module_name" in dagster or "modules" in dagster:
        return _modules(file, _dagster_modules(file, dagster), errors)
    if "project" in dg:
        project = toml_table(file, "project", within=dg)
        root = text_setting(file, project, "root_module")
        if project.get("autoload_defs"):
            codes = _modules(file, [text_setting(file, project, "defs_module", f"{root}.defs")], errors)
            return [replace(code, gathers=True) for code in codes]
        target = text_setting(file, project, "code_location_target_module", f"{root}.definitions")
        return _modules(file, [target], errors)
    if "workspace" in dg:
        return list(_members(file, toml_table(file, "workspace", within=dg), errors))
    if stray := next((key for key in dagster if suggest(key, ["module_name", "modules"])), None):
        hint = suggest(stray, ["module_name", "modules"])
        raise Refusal(f"[tool.dagster] has {stray!r}, but names no module.{hint}", _place(file, stray))
    return None


def _dagster_modules(file: Path, table: dict[str, Any]) -> list[str]:
    if "modules" not in table:
        return [text_setting(file, table, "module_name")]
    if "module_name" in table:
        raise Refusal("[tool.dagster] has both module_name and modules. Keep one.", _place(file, "modules"))
    entries = _tables(file, table, "modules", '{ type = "module", name = "shop.definitions" }')
    if any(entry.get("type", "module") != "module" for entry in entries):
        raise Refusal('Each of the modules must have type = "module".', _place(file, "modules"))
    return [text_setting(file, entry, "name") for entry in entries]


def _members(file: Path, workspace: dict[str, Any], errors: list[Problem]) -> Iterator[Code]:
    for entry in _tables(file, workspace, "projects", '{ path = "shop" }'):
        path = text_setting(file, entry, "path")
        folder = absolute(file.parent / path)
        is_inside = file.parent.resolve().is_relative_to(folder.resolve())
        if (found := None if is_inside else locations_in(folder, errors)) is None:
            errors.append(Problem(f"There is no project in {folder}. Check the path.", _place(file, path)))
        yield from (found or {}).values()


def _tables(file: Path, table: dict[str, Any], key: str, example: str) -> list[dict[str, Any]]:
    entries = table.get(key, [])
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise Refusal(f"{key} must be a list such as [{example}].", _place(file, key))
    return entries


def _modules(file: Path, modules: list[str], errors: list[Problem]) -> list[Code]:
    codes = []
    for module in modules:
        try:
            codes.append(module_code(module, file.parent))
        except Refusal as refusal:
            errors.append(Problem(str(refusal), _place(file, module)))
    return codes


def _place(file: Path, text: str) -> Place:
    """tomllib keeps no lines, so this is the last that spells a key or a value."""
    spelt = re.compile(rf"""["']{re.escape(text)}["']|^\s*{re.escape(text)}\s*=""")
    lines = enumerate(file.read_text(ENCODING).split("\n"), 1)
    return Place(str(file), max((number for number, line in lines if spelt.search(line)), default=None))


def _workspace_entries(file: Path, errors: list[Problem]) -> list[Code] | None:
    from cauce.scheduler.files.configs import Config

    config = Config([file])
    if not config.values:
        raise Refusal("This is empty. List the code under load_from, or remove the file.", Place(str(file)))
    if (entries := config.values.get("load_from")) is None:
        for key in (key for key in config.values if key != "load_from" and suggest(key, ["load_from"])):
            misspelt = Problem(f"There is no setting {key!r}. Did you mean 'load_from'?", key=(key,))
            raise ManyRefusals([config.placed(misspelt)])
        return None
    if not isinstance(entries, list):
        message = "load_from must be a list, with lines such as `- python_module: shop`."
        raise ManyRefusals([config.placed(Problem(message, key=("load_from",)))])
    codes = []
    for position, entry in enumerate(entries):
        try:
            codes.append(_workspace_entry(file.parent, entry))
        except Refusal as refusal:
            errors.append(config.placed(Problem(str(refusal), key=("load_from", position))))
    return codes


def _workspace_entry(folder: Path, entry: Any) -> Code:
    if not isinstance(entry, dict) or len(entry) != 1:
        raise Refusal(
            "Write this entry as `- python_module: NAME`, with any options indented below its kind."
        )
    ((kind, given),) = entry.items()
    if kind == "grpc_server":
        raise Refusal(
            "Cauce loads code itself, not from a grpc_server. Name its python_module or python_file."
        )
    if kind not in _MAIN_KEYS:
        raise Refusal(f"{kind!r} is not one of {', '.join(_MAIN_KEYS)}.{suggest(kind, _MAIN_KEYS)}")
    main = _MAIN_KEYS[kind]
    given = given if isinstance(given, dict) else {main: given}
    for key in given.keys() - {main, *_OPTIONS}:
        raise Refusal(f"{kind} has no option {key!r}.{suggest(key, [main, *_OPTIONS])}")
    options = {key: _text(key, value) for key, value in given.items()}
    if main not in options:
        raise Refusal(f"{kind} needs a {main}.")
    if (python := options.get("executable_path")) and not _is_this_python(folder / Path(python).expanduser()):
        raise Refusal(
            "Cauce runs all code in its own environment. Install this location's packages there, "
            "and remove executable_path."
        )
    search = absolute(folder / options.get("working_directory", ""))
    if kind != "python_file":
        code = replace(module_code(options[main], folder, search), gathers=kind == "autoload_defs_module")
    elif os.path.isfile(file := absolute(folder / options[main])):  # noqa: PTH113
        code = served_code(file, search)
        code = replace(code, workdir=str(folder), env_file=env_file(folder))
    else:
        raise Refusal(f"There is no file {file}. Its path is from the folder of this file.")
    return replace(code, attributes=(options["attribute"],) if "attribute" in options else ())


def _text(key: str, value: Any) -> str:
    if isinstance(value, dict) and list(value) == ["env"]:
        name = str(value["env"])
        if (value := os.environ.get(name)) is None:
            raise Refusal(f"{key} is read from the environment variable {name}, which is not set.")
    if not isinstance(value, str) and key != "location_name":
        raise Refusal(f"{key} must be text.")
    return str(value)


def _is_this_python(path: Path) -> bool:
    return absolute(path).parent == Path(sys.executable).parent
