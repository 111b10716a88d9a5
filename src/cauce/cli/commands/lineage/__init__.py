"""``cauce lineage``. Each module named here has an ``app`` with some of its commands."""

from importlib import import_module

from typer import Typer

_MODULES: list[str] = ["sql", "asking", "delivery"]

app = Typer()
for _name in _MODULES:
    app.add_typer(import_module(f"{__name__}.{_name}").app)
