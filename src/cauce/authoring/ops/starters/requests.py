"""What a schedule's or a sensor's code answers."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

from cauce.authoring.ops.arguments import as_tags, refuse_others
from cauce.authoring.ops.config.configurable import as_plain
from cauce.authoring.ops.errors import DagsterInvariantViolationError
from cauce.authoring.ops.events import UserEvent
from cauce.authoring.ops.metadata import AssetCheckKey, AssetKey
from cauce.authoring.ops.partitions.definitions import AddDynamicPartitionsRequest
from cauce.model.bounds import MOST_RUNS_OF_TICK


def expect(value: object, kind: Any, what: str, advice: str) -> None:
    if value is not None and not isinstance(value, kind):
        raise DagsterInvariantViolationError(f"{what} cannot be of type {type(value).__name__}. {advice}")


@dataclass(init=False)
class RunRequest:
    run_key: str | None
    run_config: dict[str, Any]
    tags: dict[str, str]
    job_name: str | None
    asset_selection: list[AssetKey] | None
    partition_key: str | None
    asset_check_keys: list[AssetCheckKey] | None

    def __init__(
        self,
        run_key: str | None = None,
        run_config: Any = None,
        tags: Mapping[str, Any] | None = None,
        job_name: str | None = None,
        asset_selection: Sequence[AssetKey] | None = None,
        *,
        partition_key: str | None = None,
        asset_check_keys: Sequence[AssetCheckKey] | None = None,
        **others: object,
    ) -> None:
        refuse_others("RunRequest", others)
        config = as_plain(run_config)
        expect(run_key, str, "A run_key", "Make it text with str().")
        expect(config, Mapping, "A run_config", "Give a dict or a RunConfig.")
        expect(tags, Mapping, "A run's tags", "Give a dict.")
        expect(job_name, str, "A job_name", "Give the job's name.")
        expect(partition_key, str, "A partition_key", "Make it text with str().")
        for keys, what in ((asset_selection, "An asset_selection"), (asset_check_keys, "asset_check_keys")):
            expect(keys, list | tuple | set | frozenset, what, "Give a list of keys.")
        self.run_key = run_key
        self.partition_key = partition_key
        self.asset_selection = (
            None if asset_selection is None else list(map(AssetKey.from_coercible, asset_selection))
        )
        self.asset_check_keys = None if asset_check_keys is None else list(asset_check_keys)
        # A loop may go on to change the same dict for its next request.
        self.run_config = deepcopy(dict(config or {}))
        self.tags = as_tags(tags)
        self.job_name = job_name

    def with_replaced_attrs(self, **changes: Any) -> Self:
        return replace(self, **changes)


@dataclass(frozen=True)
class SkipReason:
    skip_message: str | None = None

    def __post_init__(self) -> None:
        expect(self.skip_message, str, "A SkipReason's message", "Make it text with str().")


@dataclass(init=False)
class SensorResult:
    run_requests: list[RunRequest]
    skip_reason: SkipReason | None
    cursor: str | None

    def __init__(
        self,
        run_requests: Sequence[RunRequest] | None = None,
        skip_reason: str | SkipReason | None = None,
        cursor: str | None = None,
        dynamic_partitions_requests: Sequence[AddDynamicPartitionsRequest] | None = None,
        asset_events: Sequence[UserEvent] | None = None,
        **others: object,
    ) -> None:
        refuse_others("SensorResult", others)
        expect(cursor, str, "A cursor", "Make it text with str() or json.dumps().")
        self.run_requests = list(run_requests or ())
        self.skip_reason = (
            skip_reason if isinstance(skip_reason, SkipReason | None) else SkipReason(skip_reason)
        )
        self.cursor = cursor
        self.asset_events = list(asset_events or ())
        self.dynamic_partitions_requests = list(dynamic_partitions_requests or ())
        for request in self.dynamic_partitions_requests:
            expect(request, AddDynamicPartitionsRequest, "A partitions' request", "Use build_add_request().")


@dataclass
class TickResult:
    """What ``evaluate_tick`` returns."""

    run_requests: list[RunRequest] = field(default_factory=list)
    skip_message: str | None = None
    cursor: str | None = None
    dynamic_partitions_requests: list[AddDynamicPartitionsRequest] = field(default_factory=list)
    asset_events: list[UserEvent] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Of parts that failed without spoiling the rest."""
    has_more: bool = False
    """It should be asked again at once."""
    moves_on: bool = False
    """Its code has acted already, so its cursor holds even if a request is refused."""

    @classmethod
    def of(cls, answers: Sequence[object], starter: object) -> Self:
        if all(answer is None for answer in answers):
            return cls(skip_message=f"{starter} asked for no run.")
        if len(answers) == 1 and isinstance(answers[0], SkipReason):
            return cls(skip_message=answers[0].skip_message)
        for answer in answers:
            if isinstance(answer, SkipReason | SensorResult):
                raise DagsterInvariantViolationError(
                    f"{starter} gave a {type(answer).__name__} among other answers. It must be the only one."
                )
            if not isinstance(answer, RunRequest):
                raise DagsterInvariantViolationError(
                    f"{starter} gave a {type(answer).__name__}. Give RunRequests, or a SkipReason."
                )
        return cls([answer for answer in answers if isinstance(answer, RunRequest)])


def answers_in(returned: object) -> list[object]:
    """Run a generator to its end."""
    if not isinstance(returned, Iterator | list):
        return [returned]
    if len(answers := list(islice(returned, MOST_RUNS_OF_TICK + 1))) > MOST_RUNS_OF_TICK:
        raise DagsterInvariantViolationError(
            f"One tick asked for more than {MOST_RUNS_OF_TICK:,} runs. Leave the rest for later ticks."
        )
    return answers
