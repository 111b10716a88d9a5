"""Serves ``airflow``: our names, the providers that are installed, and the paths that providers have left."""

from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from cauce.authoring.tasks.services import providers
from cauce.dropin import airflow_extras, airflow_names, lineage_names, provider_names
from cauce.dropin.importer import Table, TableImporter, load

_SQL = "airflow.providers.common.sql.hooks.sql"
_SQL_OPERATORS = "airflow.providers.common.sql.operators.sql"
_ALWAYS_OURS = ("airflow.providers.common.compat.assets", "airflow.providers.common.compat.lineage.entities")
"""Only our classes compile into a workflow's inlets and outlets."""
_MANUAL = "docs/how-to/providers.md in Cauce's manual says which former names lead to their successors."


class AirflowImporter(TableImporter):
    def __init__(self) -> None:
        table = _joined(provider_names.TABLE, lineage_names.TABLE, airflow_extras.TABLE, airflow_names.TABLE)
        super().__init__("airflow", table, airflow_names.ADVICE)

    def spec_of(self, name: str) -> ModuleSpec | None:
        if _is_installed(name) and (spec := _installed_spec(name)):
            if spec.origin and (name in self.table or name in _former().NAMES):
                spec.loader = _Amending(name, spec.origin, self._amend)
            return spec
        if name.startswith("airflow.example_dags"):
            # Those of an Airflow that is installed alongside, which import each other by this name.
            return PathFinder.find_spec(name, providers.folders(name.rpartition(".")[0]))
        if name in self.modules or providers.is_family(name):
            return self.served(name)
        provider = providers.provider_of(name)
        is_usable = not provider or _is_installed(name) or providers.PREFIX + provider in self.modules
        return self.served(name) if is_usable and name in _former().PATHS else None

    def exec_module(self, module: ModuleType) -> None:
        if module.__name__ not in self.modules:
            # If their provider is missing, it is this import that should say so.
            for successor in _former().MODULES.get(module.__name__, ()):
                import_module(successor)
        super().exec_module(module)

    def target_of(self, path: str, name: str) -> str | None:
        if target := super().target_of(path, name):
            return next(self._replacements(target), target)
        if name.startswith("__"):
            return None
        successors = _former().MODULES.get(path, ())
        moved = (f"{each}:{name}" for each in successors if hasattr(import_module(each), name))
        return _former().NAMES.get(path, {}).get(name) or next(moved, None)

    def borrowed(self, name: str) -> str | None:
        # Airflow's modules import each other's names, and editors offer whichever path they find first.
        meanings = {names[name] for names in self.table.values() if name in names}
        target = meanings.pop() if len(meanings) == 1 else None
        return target and next(self._replacements(target), target)

    def no_module(self, name: str) -> str:
        provider = providers.provider_of(name)
        if provider and _is_installed(name):
            return f"The installed {provider} provider has no module {name!r}. {_MANUAL}"
        if provider not in (None, *providers.BUILT_IN) and name == f"{providers.PREFIX}{provider}":
            return f"The {provider} provider is not installed. Run `cauce providers add {provider}`."
        return super().no_module(name)

    def advice_for(self, path: str) -> str:
        provider = providers.provider_of(path)
        if not provider or provider in providers.BUILT_IN:
            return self.advice
        if _is_installed(path):
            return _MANUAL
        return f"Only part of this provider is built in. For all of it, run `cauce providers add {provider}`."

    def _replacements(self, target: str) -> Iterator[str]:
        """Yield an installed provider's version of a class of ours, so that all its paths agree."""
        name = target.partition(":")[2]
        for path, names in self.table.items():
            if names.get(name) == target and _is_installed(path) and _installed_spec(path):
                module = import_module(path)
                if name in vars(module):
                    yield f"{path}:{name}"

    def _amend(self, module: ModuleType) -> None:
        """Give a provider's module the names that it once had."""
        path, own = module.__name__, vars(module).get("__getattr__")

        def resolve(name: str) -> object:
            if target := self.target_of(path, name):
                return load(target)
            if own:
                return own(name)
            raise AttributeError(f"module {path!r} has no attribute {name!r}")

        vars(module)["__getattr__"] = resolve
        for name, target in _former().NAMES.get(path, {}).items():
            if name in vars(module):
                setattr(module, name, load(target))
        if path == _SQL:
            from cauce.operators.sql.hook import DbApiHook

            # Its operators refuse a hook that is not its DbApiHook, and may be given a built-in one.
            DbApiHook.__bases__ = (module.DbApiHook,)
        elif path == _SQL_OPERATORS:
            # It would query the database before and after each task, to learn what the hook reports anyway.
            module.BaseSQLOperator.get_openlineage_facets_on_start = lambda _: None


class _Amending(SourceFileLoader):
    def __init__(self, name: str, path: str, amend: Callable[[ModuleType], None]) -> None:
        super().__init__(name, path)
        self._amend = amend

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        self._amend(module)


def _is_installed(path: str) -> bool:
    provider = providers.provider_of(path)
    return provider is not None and path not in _ALWAYS_OURS and providers.is_installed(provider)


def _installed_spec(name: str) -> ModuleSpec | None:
    spec = PathFinder.find_spec(name, providers.folders(name.rpartition(".")[0]))
    # An upgrade can leave a removed package's folder behind, with only its bytecode.
    return None if spec and spec.origin is None and name in _former().PATHS else spec


def _former() -> ModuleType:
    """Most files need none of this long table."""
    return import_module("cauce.dropin.former_paths")


def _joined(*tables: Table) -> Table:
    joined: dict[str, dict[str, str]] = {}
    for table in tables:
        for path, names in table.items():
            joined.setdefault(path, {}).update(names)
    return joined
