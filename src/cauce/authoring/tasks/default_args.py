"""Filling an operator's arguments from the ``default_args`` of its DAG, its groups and itself."""

from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, TypeVar

from cauce.authoring.tasks import spellings, stacks
from cauce.authoring.tasks.exceptions import BadDefinition
from cauce.authoring.tasks.signatures import parameters
from cauce.authoring.tasks.task_settings import SETTINGS, as_defaults
from cauce.model.problems import suggest

F = TypeVar("F", bound=Callable[..., Any])


def defaults_for(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the defaults that apply to a task that is being made with these arguments."""
    dag, group = stacks.surroundings(arguments.get("dag"), arguments.get("task_group"))
    own = as_defaults(arguments.get("default_args"))
    return {**dag.default_args, **group.default_args, **own} if dag and group else own


@cache
def _accepted_by(kind: type) -> frozenset[str]:
    inits = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    return SETTINGS.union(*(parameters(init).names[1:] for init in inits))


accepted_by: Callable[[type], frozenset[str]] = _accepted_by
"""The arguments that an operator class or any of its bases names."""


def fills_defaults(init: F, also: frozenset[str] = frozenset()) -> F:
    """Wrap one ``__init__`` of an operator. Each takes from the defaults what its own signature names."""
    wanted = parameters(init)
    names = also.union(wanted.names[1:]) - {"params", "default_args"}
    required = wanted.required - {wanted.names[0]} if wanted.names else wanted.required

    @wraps(init)
    def wrapper(self: Any, *positional: Any, **arguments: Any) -> None:
        kind: type = type(self)
        if positional:
            raise BadDefinition(f"{kind.__name__} takes only named arguments, such as task_id='load'.")
        outermost = kind.__init__ is wrapper  # type: ignore[misc]
        defaults = defaults_for(arguments)
        for given in (arguments, defaults):
            if not spellings.task_arguments.keys().isdisjoint(given):
                spellings.respell(given, spellings.task_arguments, keep=accepted_by(kind))
        arguments = {name: value for name, value in defaults.items() if name in names} | arguments
        if missing := required - arguments.keys():
            needed = " and ".join(f"{name}=" for name in sorted(missing))
            slips = (suggest(name, missing) for name in arguments.keys() - accepted_by(kind))
            raise BadDefinition(f"{kind.__name__} needs {needed}.{max(slips, default='')}")
        init(self, **arguments)
        if outermost:
            self.after_init()

    wrapper.fills_defaults = True  # type: ignore[attr-defined]
    return wrapper  # type: ignore[return-value]


def apply_defaults(init: F) -> F:
    """Every operator's ``__init__`` gets its defaults without asking."""
    return init
