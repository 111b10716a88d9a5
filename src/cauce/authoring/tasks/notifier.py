"""The base of callbacks that send a message."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException
from cauce.authoring.tasks.logs import LoggingMixin
from cauce.authoring.tasks.templating.fields import fields_of
from cauce.authoring.tasks.templating.templates import Renderer, Templates


class BaseNotifier(LoggingMixin):
    """Subclass it, write ``notify``, and give an instance as a callback. Its fields are templates."""

    template_fields: Sequence[str] = ()
    template_ext: Sequence[str] = ()
    _templates = Templates()

    def __init__(self, context: Any = None) -> None:
        pass

    def notify(self, context: Any) -> None:
        raise AirflowException(f"{type(self).__name__} needs a notify(self, context) method.")

    async def async_notify(self, context: Any) -> None:
        self.notify(context)

    def templates(self) -> Templates:
        return self._templates

    def render_template_fields(self, context: Mapping[str, Any], jinja_env: Any = None) -> None:
        if dag := context.get("dag"):
            self._templates = dag.templates(native=False)
        Renderer(self, context, jinja_env).render_fields(self)

    def __call__(self, *arguments: Any) -> None:
        if len(arguments) == 1:
            context = copy(arguments[0])
        else:
            names = ("dag", "task_list", "blocking_task_list", "slas", "blocking_tis")
            context = dict(zip(names, arguments, strict=False))
        # Rendering changes the fields, and one instance serves every task of a DAG.
        notifier = copy(self)
        for name in fields_of(self):
            if name not in context:
                context[name] = getattr(self, name)
        notifier.render_template_fields(context)
        notifier.notify(context)
