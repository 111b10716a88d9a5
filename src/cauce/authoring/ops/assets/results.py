"""What an asset's or a check's function answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from cauce.authoring.ops.config.reading import ABSENT
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import AssetCheckSeverity, DataVersion, Result
from cauce.authoring.ops.metadata import AssetKey, as_metadata

T = TypeVar("T")


class AssetCheckResult(Result):
    def __init__(
        self,
        *,
        passed: bool,
        asset_key: Any = None,
        check_name: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        severity: AssetCheckSeverity = AssetCheckSeverity.ERROR,
        description: str | None = None,
    ) -> None:
        # NumPy's booleans are fine. A count or a text is more likely a mistake that would always pass.
        if not type(passed).__name__.startswith("bool"):
            raise DagsterInvariantViolationError(
                f"A check's `passed` must be True or False, not a {type(passed).__name__}. "
                "Convert it with bool()."
            )
        self.passed = bool(passed)
        self.asset_key = asset_key and AssetKey.from_coercible(asset_key)
        self.check_name = check_name
        self.metadata = as_metadata(metadata)
        self.severity = AssetCheckSeverity(severity)
        self.description = description


class AssetResult(Result):
    value: Any = ABSENT

    def __init__(
        self,
        asset_key: Any = None,
        metadata: Mapping[str, Any] | None = None,
        check_results: Sequence[AssetCheckResult] | None = None,
        data_version: DataVersion | None = None,
        tags: Mapping[str, str] | None = None,
    ) -> None:
        self.asset_key = asset_key and AssetKey.from_coercible(asset_key)
        self.metadata = metadata
        self.check_results = list(check_results or ())
        self.data_version = data_version
        self.tags = tags

    def check_result_named(self, check_name: str) -> AssetCheckResult:
        for result in (one for one in self.check_results if one.check_name == check_name):
            return result
        raise DagsterInvariantViolationError(f"There is no result of a check {check_name!r}.")


class MaterializeResult(AssetResult, Generic[T]):
    def __init__(self, *args: Any, value: T = ABSENT, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.value = value


class ObserveResult(AssetResult):
    pass


@dataclass(frozen=True)
class DataVersionsByPartition(Result):
    data_versions_by_partition: Mapping[str, str | DataVersion]
