"""Assets as plain data: what they are, which of them a run makes, and what it reports of them."""

from typing import Literal

from cauce.model.data import Data
from cauce.model.events import Metadata
from cauce.model.partitions import PartitionMapping, Partitions
from cauce.model.problems import Place


class Automation(Data, frozen=True):
    """A condition on an asset's partition, as a tree. docs/reference/assets.md says when each kind holds."""

    kind: Literal[
        "and",
        "or",
        "not",
        "since",
        "newly_true",
        "any_deps",
        "all_deps",
        "any_checks",
        "all_checks",
        "of_asset",
        "missing",
        "run_in_progress",
        "backfill_in_progress",
        "execution_failed",
        "newly_updated",
        "newly_requested",
        "will_be_requested",
        "initial_evaluation",
        "executed_with_root_target",
        "code_version_changed",
        "data_version_changed",
        "cron_tick_passed",
        "in_latest_time_window",
        "check_passed",
        "check_failed",
    ]
    parts: "tuple[Automation, ...]" = ()
    """For ``since``, what must have held and then what resets it."""
    label: str | None = None
    """What users call it, such as ``eager``."""
    cron: str | None = None
    timezone: str = "UTC"
    seconds: float | None = None
    """How far ``in_latest_time_window`` looks back."""
    assets: tuple[str, ...] | None = None
    """The only upstream assets that ``any_deps`` and ``all_deps`` look at, or the one of ``of_asset``."""
    blocking_only: bool = False
    """For ``any_checks`` and ``all_checks``."""


class Freshness(Data, frozen=True):
    seconds: float
    """How old its latest materialization may be: at any time or, with a ``cron``, at each tick."""
    warn_seconds: float | None = None
    cron: str | None = None
    timezone: str = "UTC"


class Dependency(Data, frozen=True):
    asset: str
    mapping: PartitionMapping | None = None
    """None is the default for the two assets' partitions. ``AssetGraph.edge`` settles it."""


class CheckSpec(Data, frozen=True):
    name: str
    node: str
    output: str
    blocking: bool = False
    description: str | None = None
    automation: Automation | None = None
    unit: str | None = None
    """As an asset's."""


class AssetSpec(Data, frozen=True):
    key: str
    """Its path, joined by slashes."""
    role: Literal["materializable", "observable", "external"] = "materializable"
    upstream: tuple[Dependency, ...] = ()
    """It may include the asset itself, with a mapping to earlier partitions."""
    workflow: str | None = None
    """The implicit one, through which any selection of the assets defined with this one can be run."""
    node: str | None = None
    output: str | None = None
    unit: str | None = None
    """Assets and checks with the same unit can only be run together."""
    partitions: Partitions | None = None
    partitions_per_run: int | None = 1
    """The most that a backfill may give one run. None is no limit."""
    checks: tuple[CheckSpec, ...] = ()
    code_version: str | None = None
    freshness: Freshness | None = None
    automation: Automation | None = None
    group: str = "default"
    kinds: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    tags: dict[str, str] = {}
    description: str | None = None
    metadata: dict[str, Metadata] = {}
    place: Place | None = None
    declared: bool = True
    """False if it is only named, as another's dependency or by a check. Another file may define it."""
