"""The types of inputs and outputs, which are checked on the values themselves."""

from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin, is_typeddict

from cauce.authoring.ops.arguments import refuse_others
from cauce.authoring.ops.config.inputs import Gathered, InputValue
from cauce.authoring.ops.config.scalars import SCALARS, ConfigType
from cauce.authoring.ops.config.schema import Array, Noneable, Permissive
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterInvariantViolationError
from cauce.authoring.ops.events import TypeCheck
from cauce.authoring.ops.signatures import UNANNOTATED

PASSED = TypeCheck(True)

C = TypeVar("C", bound=type)


class DagsterType:
    loader: ConfigType | None = None
    """How a run's config can give a value of this type."""

    def __init__(
        self,
        type_check_fn: Callable[[Any, Any], TypeCheck | bool],
        key: str | None = None,
        name: str | None = None,
        *,
        description: str | None = None,
        required_resource_keys: Iterable[str] | None = None,
        typing_type: Any = Any,
        metadata: Mapping[str, Any] | None = None,
        **others: object,
    ) -> None:
        refuse_others("DagsterType", others)
        if not (label := name or key):
            raise DagsterInvalidDefinitionError("A DagsterType needs a name. Add name=...")
        self.type_check_fn = type_check_fn
        self.display_name = self.unique_name = self.key = label
        self.description = description
        self.required_resource_keys = frozenset(required_resource_keys or ())
        self.typing_type = typing_type
        self.metadata = metadata or {}

    def __repr__(self) -> str:
        return self.display_name

    def type_check(self, context: Any, value: Any) -> TypeCheck:
        verdict = self.type_check_fn(context, value)
        if isinstance(verdict, TypeCheck):
            return verdict
        if not isinstance(verdict, bool):
            raise DagsterInvariantViolationError(
                f"The check of type {self} returned {type(verdict)}. Return a bool or a TypeCheck."
            )
        return PASSED if verdict else TypeCheck(False)


class PythonObjectDagsterType(DagsterType):
    def __init__(
        self,
        python_type: type | tuple[type, ...],
        key: str | None = None,
        name: str | None = None,
        **options: Any,
    ) -> None:
        classes = python_type if isinstance(python_type, tuple) else (python_type,)
        wanted = " | ".join(kind.__name__ for kind in classes)

        def check(_: Any, value: Any) -> TypeCheck:
            return PASSED if isinstance(value, classes) else _mismatch(value, wanted)

        super().__init__(check, key, name or key or wanted, typing_type=python_type, **options)
        self.python_type = python_type


def _mismatch(value: Any, wanted: str) -> TypeCheck:
    return TypeCheck(False, f"Expected {wanted}, got {type(value).__name__}.")


def _loadable(kind: DagsterType, loader: ConfigType | None) -> DagsterType:
    kind.loader = loader
    return kind


ANY = _loadable(DagsterType(lambda _, value: PASSED, "Any"), InputValue(Any))
Nothing = DagsterType(lambda _, value: PASSED if value is None else _mismatch(value, "None"), "Nothing")

_BY_CLASS: dict[type, DagsterType] = {
    NoneType: Nothing,
    list: _loadable(PythonObjectDagsterType(list), Array(ANY.loader)),
    set: _loadable(PythonObjectDagsterType(set), Gathered(ANY.loader, set)),
    tuple: _loadable(PythonObjectDagsterType(tuple), Gathered(ANY.loader, tuple)),
    dict: _loadable(PythonObjectDagsterType(dict), Permissive()),
    **{kind: _loadable(PythonObjectDagsterType(kind), InputValue(kind)) for kind in SCALARS},
}
_STANDS_FOR: dict[object, type] = {abc.Sequence: list, abc.Mapping: dict}


def make_python_type_usable_as_dagster_type(python_type: type, dagster_type: DagsterType) -> None:
    _BY_CLASS[python_type] = dagster_type


def usable_as_dagster_type(name: Any = None, description: str | None = None, **others: object) -> Any:
    refuse_others("@usable_as_dagster_type", others)

    def register(kind: C) -> C:
        label = name if isinstance(name, str) else None
        _BY_CLASS[kind] = PythonObjectDagsterType(kind, name=label, description=description)
        return kind

    return register(name) if isinstance(name, type) else register


def check_dagster_type(dagster_type: Any, value: Any) -> TypeCheck:
    return resolve_type(dagster_type).type_check(None, value)


def resolve_type(annotation: Any) -> DagsterType:
    if isinstance(annotation, DagsterType):
        return annotation
    if annotation is Any or annotation is UNANNOTATED or annotation is None:
        return ANY
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return resolve_type(arguments[0])
    if origin in (Union, UnionType):
        return _either([resolve_type(argument) for argument in arguments])
    if origin is not None and isinstance(origin := _STANDS_FOR.get(origin, origin), type):
        if origin in (list, set, tuple, dict) and arguments:
            return _container(origin, arguments)
        return resolve_type(origin)
    if not isinstance(annotation, type):
        raise DagsterInvalidDefinitionError(
            f"{annotation!r} cannot be checked as the type of an input or output. "
            "Use a class, a DagsterType, Any, or a list, dict, set, tuple or union of these."
        )
    return _BY_CLASS.get(dict if is_typeddict(annotation) else annotation) or PythonObjectDagsterType(
        annotation
    )


def _composite(
    name: str, parts: Sequence[DagsterType], check: Callable[[Any, Any], TypeCheck], loader: ConfigType | None
) -> DagsterType:
    keys = [key for part in parts for key in part.required_resource_keys]
    return _loadable(DagsterType(check, name, required_resource_keys=keys), loader)


def _either(choices: Sequence[DagsterType]) -> DagsterType:
    name = " | ".join("None" if choice is Nothing else choice.display_name for choice in choices)
    others = [choice for choice in choices if choice is not Nothing]

    def check(context: Any, value: Any) -> TypeCheck:
        if value is None and Nothing in choices:
            return PASSED
        for choice in others:
            if (verdict := choice.type_check(context, value)).success:
                return verdict
        return verdict if len(others) == 1 else _mismatch(value, name)

    loader = others[0].loader if len(others) == 1 else None
    return _composite(name, choices, check, loader and Noneable(loader))


def _container(origin: type, arguments: Sequence[Any]) -> DagsterType:
    parts = [resolve_type(argument) for argument in arguments if argument is not ...]
    if origin is list and parts == [Nothing]:
        return Nothing
    name = f"{origin.__name__}[{', '.join(map(str, parts))}{', ...' * (... in arguments)}]"
    fixed = origin is tuple and ... not in arguments

    def check(context: Any, value: Any) -> TypeCheck:
        if not isinstance(value, origin):
            return _mismatch(value, name)
        items: Any = value
        if fixed and len(items) != len(parts):
            return TypeCheck(False, f"Expected {len(parts)} items, got {len(items)}.")
        columns = (
            ([item] for item in items) if fixed else (items, items.values()) if origin is dict else (items,)
        )
        for part, column in zip(parts, columns, strict=False):
            for item in () if part is ANY else column:
                if not (verdict := part.type_check(context, item)).success:
                    return TypeCheck(False, f"An item is not {part}. {verdict.description or ''}".strip())
        return PASSED

    inner = ANY.loader if fixed else parts[0].loader
    return _composite(
        name, parts, check, Permissive() if origin is dict else inner and Gathered(inner, origin)
    )
