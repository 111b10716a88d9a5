"""``@success_hook`` and ``@failure_hook``: code that runs when an op has ended."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import TYPE_CHECKING, Any

from cauce.authoring.ops.arguments import checked_name
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvalidInvocationError
from cauce.authoring.ops.resources import Resources
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun, InRun
from cauce.model.states import State

if TYPE_CHECKING:
    from cauce.authoring.ops.running.context import OpInGraph


@dataclass(eq=False)
class HookContext(InRun):
    run: DagsterRun
    resources: Resources
    instance: DagsterInstance
    op: "OpInGraph | None"
    step_key: str | None = None
    op_config: Any = None
    op_exception: BaseException | None = None
    op_output_values: Mapping[str, Any] = field(default_factory=dict)
    """A dynamic output's is a dict by mapping key, as is its metadata."""
    op_output_metadata: Mapping[str, Any] = field(default_factory=dict)
    hook_def: "HookDefinition | None" = None
    log = log

    @property
    def job_name(self) -> str:
        return self.run.job_name

    @property
    def required_resource_keys(self) -> set[str]:
        return set(vars(self.resources))


class HookDefinition:
    def __init__(
        self,
        after: State,
        function: Callable[[HookContext], Any],
        name: str | None = None,
        required_resource_keys: Iterable[str] | None = None,
    ) -> None:
        self.after = after
        self.function = function
        self.name = self.__name__ = checked_name(name or function.__name__, "a hook")
        self.required_resource_keys = frozenset(required_resource_keys or ())
        try:
            signature(function).bind(None)
        except TypeError:
            raise DagsterInvalidDefinitionError(
                f"Hook {self.name!r} must take one parameter, its context. "
                "Name its resources in required_resource_keys, and read them from context.resources."
            ) from None

    def __call__(self, given: Any = None, /, **named: Any) -> Any:
        """Decorate a job, or call it as a unit test does."""
        from cauce.authoring.ops.in_process.invocation import DirectHookContext

        if given is None and named:
            (given,) = named.values()
        if hasattr(given, "with_hooks"):
            return given.with_hooks({self})
        context = given or DirectHookContext()
        if not isinstance(context, HookContext):
            raise DagsterInvalidInvocationError(
                f"Hook {self.name!r} takes a job, or a context from build_hook_context()."
            )
        if missing := sorted(self.required_resource_keys - context.required_resource_keys):
            raise DagsterInvalidDefinitionError(
                f"Hook {self.name!r} needs the resource {missing[0]!r}. "
                "Give it in build_hook_context(resources=...)."
            )
        context.hook_def = self
        return self.function(context)


Hooks = frozenset[HookDefinition]


def as_hooks(given: Iterable[HookDefinition] | None) -> Hooks:
    if not isinstance(given, Iterable | None):
        raise DagsterInvalidDefinitionError("Hooks come in a set. Write {my_hook}.")
    hooks = frozenset(given or ())
    for stray in (one for one in hooks if not isinstance(one, HookDefinition)):
        raise DagsterInvalidDefinitionError(
            f"{stray!r} is among the hooks, but is not one. Decorate it with @success_hook or @failure_hook."
        )
    return hooks


def _hook(after: State, hook_fn: Callable[[HookContext], Any] | None = None, **options: Any) -> Any:
    return HookDefinition(after, hook_fn, **options) if hook_fn else partial(HookDefinition, after, **options)


success_hook = partial(_hook, State.SUCCESS)
failure_hook = partial(_hook, State.FAILED)
