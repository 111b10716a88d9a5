"""Filling in an operator's fields. Jinja is imported only once some text needs it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from cauce.authoring.tasks import stacks
from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.loading.sources import read_text
from cauce.authoring.tasks.templating.fields import Deferred, fields_of

if TYPE_CHECKING:
    from jinja2 import Environment, Template

    from cauce.authoring.tasks.dag import DAG


class Templates:
    """One DAG's template files and compiled templates."""

    def __init__(self, dag: DAG | None = None, native: bool = False) -> None:
        self.dag = dag
        self.native = native
        # Native rendering turns "3" into 3, and options may change the markers themselves.
        self._renders_all = native or bool(dag and dag.jinja_environment_kwargs)
        self.paths: list[str] = []
        self._files: dict[str, str | None] = {}
        self._compiled: dict[str, Template] = {}

    @cached_property
    def environment(self) -> Environment:
        from cauce.authoring.tasks.templating.jinja import make_environment

        return make_environment(self)

    @property
    def folders(self) -> Sequence[str]:
        if self.dag is None:
            return ()
        extra = self.dag.template_searchpath or ()
        extra = [extra] if isinstance(extra, str | os.PathLike) else extra
        # A relative folder is tried from the working directory, as Airflow does, and from the DAG's.
        return [self.dag.folder, *map(os.fspath, extra), *(f"{self.dag.folder}/{folder}" for folder in extra)]

    def is_template(self, text: str) -> bool:
        return self._renders_all or "{{" in text or "{%" in text or "{#" in text

    def read(self, name: str) -> str | None:
        """Return the text of a template file, if there is one of that name."""
        if name not in self._files:
            folders = () if ".." in name.split("/") else self.folders
            text = None
            for path in (os.path.normpath(f"{folder}/{name}") for folder in folders):
                if (text := read_text(path)) is not None:
                    self.paths.append(path)
                    break
            self._files[name] = text
        return self._files[name]

    def read_with_includes(self, name: str) -> bool:
        """Read a file and those that it includes, so that they are part of the workflow's version."""
        names = [name]
        for each in names:
            if (text := self.read(each)) and "{%" in text:
                from cauce.authoring.tasks.templating.jinja import included_by

                names += [other for other in included_by(self.environment, text) if other not in names]
        return self.read(name) is not None

    def explain_missing(self, name: str) -> str:
        return (
            f"There is no template file {name!r} in {self.folders[0] if self.folders else 'the DAG folder'} "
            "or on template_searchpath. If the text is not meant as a file's name, end it with a space."
        )

    def compiled(self, text: str) -> Template:
        if text not in self._compiled:
            self._compiled[text] = self.environment.from_string(text)
        return self._compiled[text]


class Templated(Protocol):
    """An operator or a notifier."""

    @property
    def template_ext(self) -> Sequence[str]: ...

    def templates(self) -> Templates: ...


class FieldsWanted(set[int]):
    """Given to an operator in place of the objects seen so far. It gets the fields that would be rendered."""

    names: tuple[str, ...] = ()


class Renderer:
    """Makes filled-in copies of values. It changes none, since they belong to the DAG's definition."""

    def __init__(
        self, task: Templated, context: Mapping[str, Any], environment: Environment | None = None
    ) -> None:
        self.templates = task.templates()
        self.endings = file_endings(task)
        self._nested = getattr(task, "_render_nested_template_fields", None)
        self.context = context
        self.environment = environment
        self.ti = stacks.running[-1] if stacks.running else None
        self._inside: set[int] = set()

    def render_fields(self, holder: object, where: str = "", names: Iterable[str] | None = None) -> None:
        for name in fields_of(holder) if names is None else names:
            if not hasattr(holder, name):
                raise AirflowException(
                    f"{type(holder).__name__} lists {name!r} in template_fields but never sets it."
                )
            value = getattr(holder, name)
            if (rendered := self.render(value, where + name)) is not value:
                setattr(holder, name, rendered)

    def render(self, value: Any, where: str = "text") -> Any:
        if value is None or id(value) in self._inside or (self.ti and id(value) in self.ti.data):
            return value
        if isinstance(value, str):
            return self._text(value, where)
        if isinstance(value, Deferred):
            return value.resolve(self.context)
        self._inside.add(id(value))
        rendered = self._container(value, where)
        self._inside.remove(id(value))
        return rendered

    def _container(self, value: Any, where: str) -> Any:
        if isinstance(value, dict):
            entries = {key: self.render(item, f"{where}.{key}") for key, item in value.items()}
            unchanged = type(value) is not dict and all(entries[key] is item for key, item in value.items())
            return value if unchanged else entries
        if isinstance(value, list | tuple | set):
            items = [self.render(item, f"{where}.{position}") for position, item in enumerate(value)]
            if type(value) is not list and all(new is old for new, old in zip(items, value, strict=True)):
                return value
            return getattr(value, "_make", type(value))(items)
        if names := fields_of(value) or self._fields_wanted(value):
            value = copy(value)
            self.render_fields(value, f"{where}.", names)
        return value

    def _fields_wanted(self, value: object) -> tuple[str, ...]:
        """An operator may know the fields of another library's objects, as those for Kubernetes do."""
        wanted = FieldsWanted()
        if self._nested:
            self._nested(value, self.context, self.environment, wanted)
        return wanted.names

    def _text(self, text: str, where: str) -> Any:
        result: Any = text
        if text.endswith(self.endings):
            if (result := self.templates.read(text)) is None:
                raise AirflowException(self.templates.explain_missing(text))
            if not (self.environment or self.templates.is_template(result)):
                result = result.removesuffix("\n")  # as Jinja does for the other files
        if self.environment or self.templates.is_template(result):
            from cauce.authoring.tasks.templating.jinja import evaluate

            template = (
                self.environment.from_string(result) if self.environment else self.templates.compiled(result)
            )
            result = evaluate(template, self.context)
        if self.ti and result is not text:
            self.ti.rendered[where] = result
        return result


def file_endings(task: Templated) -> tuple[str, ...]:
    endings = task.template_ext
    return (endings,) if isinstance(endings, str) else tuple(endings or ())
