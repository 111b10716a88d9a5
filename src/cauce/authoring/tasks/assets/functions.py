"""Airflow 3's ``@asset``: a function that is an asset, and a DAG of one task that updates it."""

from collections.abc import Callable, Collection
from typing import Any

from cauce.authoring.tasks.assets.datasets import Asset, AssetAll
from cauce.authoring.tasks.dag import DAG
from cauce.authoring.tasks.decorators import TaskFunction, task
from cauce.authoring.tasks.loading.finder import finder
from cauce.authoring.tasks.running.context import KEYS
from cauce.authoring.tasks.signatures import parameters

Function = Callable[..., Any]

_ASSET_ARGUMENTS = ("uri", "group", "extra", "watchers")


class _AssetDecorator:
    def __call__(
        self, *, schedule: Any, name: str | None = None, **options: Any
    ) -> Callable[[Function], Asset]:
        def decorate(function: Function) -> Asset:
            made = Asset(
                name or _name(function), **{key: options[key] for key in _ASSET_ARGUMENTS if key in options}
            )
            finder.assets[made.name] = made
            of_dag = {key: value for key, value in options.items() if key not in _ASSET_ARGUMENTS}
            _make_dag(function, made.name, [made], made, schedule=schedule, **of_dag)
            return made

        return decorate

    def multi(
        self, *, schedule: Any, outlets: Collection[Asset], **options: Any
    ) -> Callable[[Function], AssetAll]:
        def decorate(function: Function) -> AssetAll:
            _make_dag(
                function, _name(function), list(outlets), AssetAll(*outlets), schedule=schedule, **options
            )
            return AssetAll(*outlets)

        return decorate


asset = _AssetDecorator()


def _name(function: Function) -> str:
    return function.name if isinstance(function, TaskFunction) else function.__name__


def _make_dag(
    function: Function,
    name: str,
    outlets: list[Asset],
    own: object,
    dag_id: str | None = None,
    **options: Any,
) -> None:
    """Each argument that is no part of the context names an asset that the function reads."""
    given = function if isinstance(function, TaskFunction) else task(function)
    inner, wanted = given.function, parameters(given.function)
    names = [
        each for each in wanted.names if each in wanted.required and each not in ("self", "context", *KEYS)
    ]
    inlets = {each: finder.assets.get(each) or Asset.ref(name=each) for each in names}

    def update(**context: Any) -> Any:
        offered = context | inlets | {"self": own, "context": context}
        return inner(**{each: offered[each] for each in wanted.names if each in offered})

    settings = {"task_id": given.name, "inlets": list(inlets.values()), **given.options, "outlets": outlets}
    with DAG(dag_id or name, doc_md=inner.__doc__, **options):
        TaskFunction(update, settings, given.operator_class)()
