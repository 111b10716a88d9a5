"""One run of dbt, and the outputs and checks' results that its events stand for."""

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from cauce.authoring.ops.assets.results import AssetCheckResult
from cauce.authoring.ops.dbt.assets import Models
from cauce.authoring.ops.dbt.manifest import DagsterDbtCliRuntimeError, Given, is_asset
from cauce.authoring.ops.dbt.measuring import measured
from cauce.authoring.ops.dbt.process import Dbt
from cauce.authoring.ops.dbt.translator import UNIQUE_ID, DagsterDbtTranslator
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import AssetCheckSeverity, AssetMaterialization, AssetObservation, Output
from cauce.authoring.ops.running.context import OpExecutionContext

_RESULTS = ("LogModelResult", "LogSeedResult", "LogSnapshotResult", "LogTestResult")


class _Translation:
    def __init__(self, models: Models, context: OpExecutionContext | None) -> None:
        self._models = models
        self._context = context
        definition = context.assets_def if context and context.has_assets_def else None
        keys = context.selected_asset_keys if context else set()
        specs = definition.specs if definition else ()
        # By unique id, since a key may have been given a prefix since.
        self._keys = {spec.metadata.get(UNIQUE_ID): spec.key for spec in specs if spec.key in keys}
        self._checks = {one.metadata.get(UNIQUE_ID): one for one in (context.check_specs if context else ())}

    def events(self, message: "DbtCliEventMessage", extra: Mapping[str, Any]) -> Iterator[Any]:
        graph, data = self._models.graph, message.raw_event.get("data", {})
        if (node := graph.nodes.get(id := message.unique_id)) is None:
            return
        metadata = {
            "unique_id": id,
            "invocation_id": message.raw_event["info"].get("invocation_id"),
            "status": (status := message.status),
            "Execution Duration": float(data.get("execution_time", 0)),
            **extra,
        }
        if is_asset(node) and status == "success":
            if self._context and id in self._keys:
                yield Output(None, self._context.output_for_asset_key(self._keys[id]), metadata)
            else:
                yield AssetMaterialization(self._models.spec(id).key, metadata=metadata)
        elif node["resource_type"] == "test" and status != "skipped":
            if status != "error":
                metadata["dagster_dbt/failed_row_count"] = data.get("num_failures", 0)
            if check := self._checks.get(id):
                yield AssetCheckResult(
                    passed=status == "pass",
                    asset_key=check.asset_key,
                    check_name=check.name,
                    metadata=metadata,
                    severity=AssetCheckSeverity.WARN if status == "warn" else AssetCheckSeverity.ERROR,
                )
            else:
                keys = (self._models.spec(parent).key for parent in graph.upstream_assets(id))
                yield from (AssetObservation(key, metadata=metadata) for key in keys)


@dataclass(frozen=True)
class DbtCliEventMessage:
    raw_event: dict[str, Any]

    def __str__(self) -> str:
        return str(self.raw_event["info"].get("msg", ""))

    @property
    def log_level(self) -> str:
        return str(self.raw_event["info"].get("level"))

    @property
    def node_info(self) -> dict[str, Any]:
        """Empty unless this is the result of a model, a seed, a snapshot or a test."""
        is_result = self.raw_event["info"].get("name") in _RESULTS
        return dict(self.raw_event["data"].get("node_info", {})) if is_result else {}

    @property
    def is_result_event(self) -> bool:
        return bool(self.node_info)

    @property
    def unique_id(self) -> str:
        return str(self.node_info.get("unique_id", ""))

    @property
    def status(self) -> str:
        return str(self.node_info.get("node_status", ""))

    def to_default_asset_events(
        self,
        manifest: Given,
        dagster_dbt_translator: DagsterDbtTranslator | None = None,
        context: OpExecutionContext | None = None,
        target_path: Path | None = None,
        project: Any = None,
    ) -> Iterator[Any]:
        if self.is_result_event:
            yield from _Translation(Models(manifest, dagster_dbt_translator, project), context).events(
                self, {}
            )


class DbtCliInvocation:
    def __init__(
        self,
        dbt: Dbt,
        arguments: Sequence[str],
        target_path: Path,
        variables: Mapping[str, str],
        models: Models | None,
        context: OpExecutionContext | None,
        raise_on_error: bool,
    ) -> None:
        self._dbt, self._arguments, self._models = dbt, arguments, models
        self._running = dbt.start(arguments, target_path, **variables)
        self.process = self._running.process
        self.project_dir, self.target_path = dbt.project_dir, target_path
        self.manifest = models.graph.manifest if models else {}
        self.dagster_dbt_translator = models.translator if models else DagsterDbtTranslator()
        self.context, self.raise_on_error = context, raise_on_error

    @property
    def dbt_command(self) -> str:
        return shlex.join(self.process.args)  # type: ignore[arg-type]

    def stream_raw_events(self) -> Iterator[DbtCliEventMessage]:
        yield from map(DbtCliEventMessage, self._running.events())
        self.wait()

    def stream(self) -> "DbtEventIterator":
        return DbtEventIterator(self)

    def wait(self) -> Self:
        if (error := self.get_error()) and self.raise_on_error:
            raise error
        return self

    def get_error(self) -> DagsterDbtCliRuntimeError | None:
        return self._running.finish()

    def is_successful(self) -> bool:
        return self.get_error() is None

    def get_artifact(self, artifact: str) -> Any:
        self.get_error()
        return json.loads((self.target_path / artifact).read_bytes())

    def _translated(self, rows: bool, columns: bool) -> Iterator[Any]:
        if self._models is None:
            self.wait()
            raise DagsterInvariantViolationError(
                "stream() needs to know dbt's assets. Give dbt.cli() the context of a @dbt_assets function "
                "or a manifest, or call wait() instead."
            )
        translation = _Translation(self._models, self.context)
        messages: Any = map(DbtCliEventMessage, self._running.events())
        extras: dict[str, dict[str, Any]] = {}
        if rows or columns:
            # Only afterwards: a database such as DuckDB admits one process.
            messages = [one for one in messages if one.is_result_event]
            built = [one.node_info for one in messages if one.status == "success"]
            extras = measured(self._dbt, self._arguments, self.target_path, built, rows, columns)
        for message in messages:
            yield from translation.events(message, extras.get(message.unique_id, {}))
        self.wait()


class DbtEventIterator(Iterator[Any]):
    def __init__(self, invocation: DbtCliInvocation, rows: bool = False, columns: bool = False) -> None:
        self._invocation, self._rows, self._columns = invocation, rows, columns

    @cached_property
    def _events(self) -> Iterator[Any]:
        return self._invocation._translated(self._rows, self._columns)

    def __next__(self) -> Any:
        return next(self._events)

    def fetch_row_counts(self) -> "DbtEventIterator":
        return DbtEventIterator(self._invocation, True, self._columns)

    def fetch_column_metadata(self, with_column_lineage: bool = True) -> "DbtEventIterator":
        return DbtEventIterator(self._invocation, self._rows, True)
