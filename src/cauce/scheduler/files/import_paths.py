"""Says where a file's local modules are, as Airflow and Dagster lay their projects out."""

import os
import re
from itertools import takewhile
from pathlib import Path

from cauce.model.messages import Code

_USES_DAGSTER = re.compile(rb"^(\xef\xbb\xbf)?\s*(from|import) dagster", re.MULTILINE)
_RELATIVE = re.compile(rb"^(?:\xef\xbb\xbf)?([ \t]*)from +(\.+)", re.MULTILINE)
_SIGNS_OF_A_ROOT = ("pyproject.toml", "setup.py", ".git")


def code_for(file: Path, folder: Path | None = None) -> Code:
    """Say where a file's local modules are for a command, which works where it was started."""
    file = file.resolve()
    return _code(file, folder.resolve() if folder else _dags_folder(file) or file.parent, Path.cwd())


def served_code(file: Path, folder: Path | None) -> Code:
    """The same for the server, wherever it was started. Links are kept, since they may be swapped."""
    top = folder or _dags_folder(file) or file.parent
    project = top.parent if top.name == "dags" else top
    while os.path.isfile(project / "__init__.py") and project != project.parent:  # noqa: PTH113 - never raises
        project = project.parent
    return _code(file, top, project.parent if project.name == "src" and project != top else project)


def _code(file: Path, top: Path, workdir: Path) -> Code:
    dags = _dags_folder(file)
    homes = [home for home in (_named_folder("AIRFLOW_HOME"), dags and dags.parent) if home]
    plugins = _named_folder("AIRFLOW__CORE__PLUGINS_FOLDER")
    extras = [path for home in homes for path in (home / "config", plugins or home / "plugins")]
    source = bytes_of(file)
    is_dagsters = bool(_USES_DAGSTER.search(source))
    # In a DAG, an indented one may be an attempt that is expected to fail.
    levels = [len(dots) for indent, dots in _RELATIVE.findall(source) if is_dagsters or not indent]
    root = import_root(file, max(levels, default=0)) if is_dagsters or levels else None
    names = file.with_suffix("").relative_to(root).parts if root else ()
    is_module = (levels or file.name == "__init__.py") and not any("." in name for name in names)
    own = None if dags and not is_dagsters and _hides_its_package(file, dags) else file.parent
    roots = (top, own, dags, *extras, plugins, workdir, root)
    return Code(
        str(file),
        str(workdir),
        tuple(dict.fromkeys(str(root) for root in roots if root)),
        module=".".join(names).removesuffix(".__init__") if is_module else "",
        env_file=env_file(workdir) if is_dagsters else "",
    )


def _hides_its_package(file: Path, dags: Path) -> bool:
    """Python takes ``sales/sales.py`` over a ``sales`` that has no ``__init__.py``, whatever their order."""
    package = dags / file.relative_to(dags).parts[0]
    return os.path.lexists(file.parent / f"{package.name}.py") and not os.path.lexists(
        package / "__init__.py"
    )


def env_file(workdir: Path) -> str:
    return str(workdir / ".env")


def import_root(file: Path, levels: int = 0) -> Path:
    """Return the folder that holds a file's outermost package, and ``levels`` of packages at the least."""

    def holds(folder: Path, *names: str) -> bool:
        return any(os.path.lexists(folder / name) for name in names)

    def may_be_package(folder: Path) -> bool:
        return folder.name.isidentifier() and (
            holds(folder, "__init__.py") or not holds(folder, *_SIGNS_OF_A_ROOT)
        )

    for height, folder in enumerate(takewhile(may_be_package, file.parents), 1):
        if holds(folder, "__init__.py"):
            levels = max(levels, height)
        elif folder.name == "src":
            levels = max(levels, height - 1)
            break
    return file.parents[min(levels, len(file.parents) - 1)]


def _dags_folder(file: Path) -> Path | None:
    return next((parent for parent in file.parents if parent.name == "dags"), None)


def _named_folder(variable: str) -> Path | None:
    return absolute(Path(text).expanduser()) if (text := os.environ.get(variable)) else None


def absolute(path: Path) -> Path:
    """Follow no link, unless it takes that to tell where ``..`` leads."""
    return path.resolve() if ".." in path.parts else path.absolute()


def bytes_of(file: str | Path) -> bytes:
    """Return nothing for what cannot be read. Its load will say why."""
    try:
        return Path(file).read_bytes() if Path(file).is_file() else b""
    except OSError:
        return b""
