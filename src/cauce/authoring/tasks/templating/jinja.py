"""The sandbox that templates run in."""

from collections import ChainMap
from collections.abc import Callable, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any

from jinja2 import (
    Environment,
    FunctionLoader,
    StrictUndefined,
    Template,
    TemplateSyntaxError,
    Undefined,
    meta,
)
from jinja2.nativetypes import NativeEnvironment
from jinja2.sandbox import SandboxedEnvironment, is_internal_attribute

from cauce.authoring.tasks.templating.macros import DATE_FORMATS

if TYPE_CHECKING:
    from cauce.authoring.tasks.templating.templates import Templates


class _TextSandbox(SandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        """Allow one leading underscore, which users' own keys and attributes often have."""
        return not is_internal_attribute(obj, attr)


class _NativeSandbox(_TextSandbox, NativeEnvironment):
    pass


def _date_filter(write: Callable[[Any], str]) -> Callable[[date | None], str | None]:
    return lambda moment: None if moment is None else write(moment)


def make_environment(templates: "Templates") -> Environment:
    dag = templates.dag
    options: dict[str, Any] = {
        "loader": FunctionLoader(templates.read),
        "undefined": (dag and dag.template_undefined) or StrictUndefined,
        "extensions": ["jinja2.ext.do"],
        **((dag and dag.jinja_environment_kwargs) or {}),
    }
    environment = (_NativeSandbox if templates.native else _TextSandbox)(**options)
    environment.filters.update({name: _date_filter(write) for name, write in DATE_FORMATS.items()})
    if dag:
        environment.globals.update(dag.user_defined_macros or {})
        environment.filters.update(dag.user_defined_filters or {})
    return environment


def evaluate(template: Template, context: Mapping[str, Any]) -> Any:
    # Template.render would copy the context, and so compute every entry of it.
    names: Any = ChainMap(context, template.globals)  # type: ignore[arg-type]
    result = template.environment.concat(template.root_render_func(template.new_context(names, shared=True)))
    # A native template that is one missing name gives the placeholder itself, which raises once it is used.
    return str(result) if isinstance(result, Undefined) else result


def included_by(environment: Environment, text: str) -> list[str]:
    try:
        return list(filter(None, meta.find_referenced_templates(environment.parse(text))))
    except TemplateSyntaxError:  # The task that renders it fails, and says why.
        return []
