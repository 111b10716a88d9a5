"""Executes a user's file: alone, or as a module of its package."""

import os
import re
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from cauce.model.messages import Code
from cauce.model.problems import Place, Refusal, suggest
from cauce.model.text_files import ENCODING
from cauce.model.workflow import kept_sources, roots
from cauce.worker.loading.sources import Sources


def execute(code: Code, sources: Sources) -> dict[str, Any]:
    """Return the globals that its workflows are looked for in."""
    with suppress(FileNotFoundError):
        os.chdir(code.workdir)
    # Last, so that a user's `email.py` does not replace the standard library's.
    sys.path += [root for root in code.roots if root not in sys.path]
    roots[:], kept_sources[:] = code.roots, code.sources
    sys.argv = [code.file]
    sources.install()
    if code.env_file:
        _set_environment(code.env_file)
    module = _import(code, sources) if code.module else _run(sources.spec(_own_name(code.file), code.file))
    if code.gathers:
        from cauce.authoring.ops.defs_folder import load_defs

        return {"__file__": code.file, "defs": load_defs(module)}
    return _chosen(module, code) if code.attributes else vars(module)


def _run(spec: ModuleSpec) -> ModuleType:
    module = sys.modules[spec.name] = module_from_spec(spec)
    assert spec.loader is not None
    spec.loader.exec_module(module)
    return module


def _own_name(file: str) -> str:
    """Use the file's own name if that is free, so that its functions and classes can be pickled."""
    stem = re.sub(r"\W", "_", Path(file).stem)
    taken = stem in sys.modules or ((found := find_spec(stem)) is not None and found.origin != file)
    return f"workflow_{stem}" if taken else stem


def _import(code: Code, sources: Sources) -> ModuleType:
    """The package beside the file wins over a copy of it that is installed."""
    file, (top, *rest) = Path(code.file), code.module.split(".")
    sources.read(code.file)
    root = file.parents[len(rest) + (file.name == "__init__.py")]
    taken = top in sys.modules or top in ("airflow", "dagster")
    if not taken and (spec := sources.find_spec(top, [str(root)])) and spec.origin:
        _run(spec)
    found = getattr(import_module(top), "__file__", None)
    if found and not Path(found).is_relative_to(root):
        raise Refusal(f"The package {top!r} has the name of {found}. Rename it.", Place(code.file))
    return import_module(code.module)


def _set_environment(file: str) -> None:
    if Path(file).is_file():
        from dotenv import load_dotenv

        load_dotenv(file, override=True, encoding=ENCODING)


def _chosen(module: ModuleType, code: Code) -> dict[str, Any]:
    namespace, chosen = vars(module), dict[str, Any](__file__=code.file)
    for name in code.attributes:
        if name not in namespace:
            raise Refusal(f"This file has no attribute {name!r}.{suggest(name, namespace)}", Place(code.file))
        value = namespace[name]
        chosen[name] = value() if type(value) is FunctionType else value
    return chosen
