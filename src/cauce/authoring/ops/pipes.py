"""``PipesSubprocessClient``: another program makes the assets, and reports by the Pipes protocol."""

import base64
import json
import logging
import os
import subprocess
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from cauce.authoring.ops.assets.results import AssetCheckResult, MaterializeResult
from cauce.authoring.ops.errors import DagsterPipesExecutionError
from cauce.authoring.ops.events import AssetCheckSeverity, DataVersion
from cauce.authoring.ops.metadata import AssetKey, restored
from cauce.authoring.ops.resources import DefinesResource, ResourceDefinition
from cauce.authoring.ops.running.context import OpExecutionContext
from cauce.model.events import Metadata

_POLL = 0.1


class PipesClientCompletedInvocation:
    def __init__(self, context: OpExecutionContext) -> None:
        self._context = context
        self._results: list[MaterializeResult[Any] | AssetCheckResult] = []
        self._messages: list[Any] = []
        self._fault = ""
        self._unfinished = b""

    def _read(self, file: IO[bytes]) -> None:
        *lines, self._unfinished = (self._unfinished + file.read()).split(b"\n")
        for line in filter(bytes.strip, lines):
            try:
                message = json.loads(line)
                self._take(message["method"], message.get("params") or {})
            except (ValueError, KeyError, TypeError) as error:
                raise DagsterPipesExecutionError(
                    f"The program sent a line that is no Pipes message: {line[:200]!r}."
                ) from error

    def _take(self, method: str, told: Mapping[str, Any]) -> None:
        match method:
            case "log":
                self._context.log.log(
                    logging.getLevelNamesMapping()[told["level"].upper()], "%s", told["message"]
                )
            case "report_custom_message":
                self._messages.append(told["payload"])
            case "report_asset_materialization":
                version = DataVersion(told["data_version"]) if told.get("data_version") else None
                self._results.append(MaterializeResult(**_about(told), data_version=version))
            case "report_asset_check":
                verdict = {"check_name": told["check_name"], "passed": told["passed"]}
                self._results.append(
                    AssetCheckResult(**_about(told), **verdict, severity=AssetCheckSeverity(told["severity"]))
                )
            case "closed" if told.get("exception"):
                self._fault = f" It raised {told['exception']['message'].strip()}"

    def get_results(self, *, implicit_materializations: bool = True) -> tuple[Any, ...]:
        """An asset that the program did not report counts as made, since the program succeeded."""
        reported = {one.asset_key for one in self._results if isinstance(one, MaterializeResult)}
        silent = sorted(self._context.selected_asset_keys - reported) if implicit_materializations else ()
        return (*self._results, *(MaterializeResult(asset_key=key) for key in silent))

    def get_materialize_result(self, *, implicit_materialization: bool = True) -> MaterializeResult[Any]:
        results = self.get_results(implicit_materializations=implicit_materialization)
        made = _only([one for one in results if isinstance(one, MaterializeResult)], "materializations")
        return MaterializeResult(
            asset_key=made.asset_key,
            metadata=made.metadata,
            data_version=made.data_version,
            check_results=[one for one in results if isinstance(one, AssetCheckResult)],
        )

    def get_asset_check_result(self) -> Any:
        return _only([one for one in self._results if isinstance(one, AssetCheckResult)], "checks")

    def get_custom_messages(self) -> tuple[Any, ...]:
        return tuple(self._messages)


def _only(results: Sequence[Any], what: str) -> Any:
    if len(results) != 1:
        raise DagsterPipesExecutionError(f"The program reported {len(results)} {what}. Use get_results().")
    return results[0]


def _about(told: Mapping[str, Any]) -> dict[str, Any]:
    metadata = {
        label: entry["raw_value"]
        if entry["type"] == "__infer__"
        else restored({label: Metadata(entry["type"], entry["raw_value"])})[label]
        for label, entry in (told.get("metadata") or {}).items()
    }
    return {"asset_key": AssetKey.from_user_string(told["asset_key"]), "metadata": metadata}


@dataclass(eq=False)
class PipesSubprocessClient(DefinesResource):
    env: Mapping[str, str] | None = None
    cwd: str | None = None

    def get_resource_definition(self) -> ResourceDefinition:
        return ResourceDefinition.hardcoded_resource(self)

    def run(
        self,
        *,
        context: OpExecutionContext,
        command: str | Sequence[str],
        extras: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
    ) -> PipesClientCompletedInvocation:
        invocation = PipesClientCompletedInvocation(context)
        with TemporaryDirectory(prefix="cauce-pipes-") as folder:
            given, messages = Path(folder, "context"), Path(folder, "messages")
            given.write_text(json.dumps(_described(context, extras or {})))
            messages.touch()
            links = {"DAGSTER_PIPES_CONTEXT": _address(given), "DAGSTER_PIPES_MESSAGES": _address(messages)}
            variables = {**os.environ, **(self.env or {}), **(env or {}), **links}
            with (
                messages.open("rb") as file,
                subprocess.Popen(command, cwd=cwd or self.cwd, env=variables) as child,
            ):
                try:
                    while child.returncode is None:
                        with suppress(subprocess.TimeoutExpired):
                            child.wait(_POLL)
                        invocation._read(file)
                finally:
                    child.terminate()
        if child.returncode:
            raise DagsterPipesExecutionError(
                f"The program exited with {child.returncode}.{invocation._fault}"
            )
        return invocation


def _address(path: Path) -> str:
    return base64.b64encode(zlib.compress(json.dumps({"path": str(path)}).encode())).decode()


def _described(context: OpExecutionContext, extras: Mapping[str, Any]) -> dict[str, Any]:
    assets, covered = context._assets, context._covered
    versions = {spec.key.to_user_string(): spec.code_version for spec in (assets.specs if assets else ())}
    checked = [check.asset_key.to_user_string() for check in context.check_specs]
    keys = sorted(versions or set(checked))
    window = covered.window if covered and covered.is_timed else None
    return {
        "asset_keys": keys or None,
        "code_version_by_asset_key": dict.fromkeys(keys) | versions or None,
        "provenance_by_asset_key": dict.fromkeys(keys) or None,
        "partition_key": context.partition_key if context.has_partition_key else None,
        "partition_key_range": {"start": covered.keys[0], "end": covered.keys[-1]} if covered else None,
        "partition_time_window": window
        and {"start": window.start.isoformat(), "end": window.end.isoformat()},
        "run_id": context.run_id,
        "job_name": context.job_name,
        "retry_number": context.retry_number,
        "extras": dict(extras),
    }
