"""Finds the resources that some ops need, builds them in order, and tears them down."""

from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any, Self

from cauce.authoring.ops.config.reading import ABSENT, Reading
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError, DagsterResourceFunctionError, one_line
from cauce.authoring.ops.resources import InitResourceContext, Resources, as_resource
from cauce.authoring.ops.running.instance import DagsterInstance
from cauce.authoring.ops.running.logs import log
from cauce.authoring.ops.running.runs import DagsterRun
from cauce.authoring.ops.storage.managers import InMemoryIOManager
from cauce.model.problems import Place, suggest


class ResourceTable:
    """Resources by key. One that is only held by another gets a key such as ``outer.field``."""

    def __init__(self, given: Mapping[str, object]) -> None:
        self.keys = list(given)
        self.definitions = {key: as_resource(value) for key, value in given.items()}
        self.links: dict[str, dict[str, str]] = {}
        key_of = {id(value): key for key, value in given.items()}
        pending = list(given)
        for key in pending:
            links = self.links[key] = {}
            for field, value in self.definitions[key].nested.items():
                link = links[field] = key_of.setdefault(id(value), f"{key}.{field}")
                if link not in self.definitions:
                    self.definitions[link] = as_resource(value)
                    pending.append(link)

    def needed(self, keys: Iterable[str], by: str, place: Place | None = None) -> list[str]:
        """Return these keys and those that they need, each after its needs."""
        order: dict[str, None] = {}

        def visit(key: str, user: str, trail: tuple[str, ...]) -> None:
            if key not in self.definitions:
                raise DagsterInvalidDefinitionError(
                    f"{user} needs the resource {key!r}, which was not provided.{suggest(key, self.keys)} "
                    f"Add it with resource_defs={{{key!r}: ...}} on the job, or resources={{{key!r}: ...}}.",
                    place,
                )
            if key in trail:
                circle = " -> ".join((*trail[trail.index(key) :], key))
                raise DagsterInvalidDefinitionError(
                    f"Resources need each other: {circle}. Break the cycle.", place
                )
            if key not in order:
                for need in (
                    *sorted(self.definitions[key].required_resource_keys),
                    *self.links[key].values(),
                ):
                    visit(need, f"Resource {key!r}", (*trail, key))
                order[key] = None

        for key in sorted(keys):
            visit(key, by, ())
        return list(order)

    def read_configs(
        self, keys: Iterable[str], section: Mapping[str, Any], reading: Reading
    ) -> dict[str, Any]:
        return {
            key: self.definitions[key].read_config(
                section.get(key, {}).get("config", ABSENT), ("resources", key, "config"), reading
            )
            for key in keys
        }


class Provision:
    """Resources that are set up. Leaving it tears them down, last first."""

    def __init__(self, instance: DagsterInstance | None = None) -> None:
        self.instance = instance or DagsterInstance()
        self.built: dict[str, Any] = {}
        self._entered: list[tuple[str, AbstractContextManager[Any]]] = []

    def build(self, table: ResourceTable, configs: Mapping[str, Any], run: DagsterRun) -> None:
        """Set up the resources that ``configs`` has, in its order."""
        for key, config in configs.items():
            definition = table.definitions[key]
            nested = {field: self.built[link] for field, link in table.links[key].items()}
            context = InitResourceContext(
                config, self.only(definition.required_resource_keys), run, nested, self.instance
            )
            try:
                self.built[key], manager = definition.start(context)
                if manager is not None:
                    self.built[key] = manager.__enter__()
                    self._entered.append((key, manager))
            except Exception as error:
                message = f"Resource {key!r} could not be set up. {one_line(error)}"
                raise DagsterResourceFunctionError(message) from error

    def build_outside_run(
        self, given: Mapping[str, object], section: Mapping[str, Any], run: DagsterRun
    ) -> None:
        table, reading = ResourceTable(given), Reading()
        configs = table.read_configs(table.needed(given, "The context"), section, reading)
        reading.conclude()
        try:
            self.build(table, configs, run)
        except BaseException as error:
            self.close(error)
            raise

    def manages(self, key: str | None, *, in_one_process: bool) -> bool:
        """Say whether an I/O manager has this key. Between processes, Cauce stands in for one in memory."""
        return key in self.built and (in_one_process or type(self.built[key]) is not InMemoryIOManager)

    def only(self, keys: Iterable[str]) -> Resources:
        return Resources({key: self.built[key] for key in keys})

    def close(self, earlier: BaseException | None = None) -> None:
        """Raise if a teardown does, since that may be a lost commit. An earlier error is not displaced."""
        failure = None
        while self._entered:
            key, manager = self._entered.pop()
            try:
                # An op's error is not thrown in: code after a bare `yield` must run all the same.
                manager.__exit__(None, None, None)
            except Exception as error:
                message = f"Resource {key!r} could not be torn down. {one_line(error)}"
                if earlier or failure:
                    log.exception(message)
                else:
                    failure = DagsterResourceFunctionError(message)
                    failure.__cause__ = error
        if failure:
            raise failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.close(error)
