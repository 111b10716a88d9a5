"""What Dagster's integrations import, our own ``dagster_dbt``, and the error of one that cannot work."""

import re
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from cauce.dropin.importer import Table, table_of
from cauce.model.errors import is_ours, is_users

T = TypeVar("T")

_OPS = "cauce.authoring.ops"
_DEFINITIONS = "_core.definitions"

_INTERNALS: Table = table_of(
    "dagster",
    [
        (
            f"{_OPS}.defs_folder",
            """
            load_from_defs_folder load_defs load_definitions_from_module load_definitions_from_modules
            load_definitions_from_current_module
            """,
            ". components",
        ),
        (f"{_OPS}.definitions", "definitions=LazyDefinitions", "components"),
        (f"{_OPS}.assets.automation", "FreshnessPolicy", f"preview.freshness {_DEFINITIONS}.freshness"),
        (__name__, "apply_freshness_policy", "preview.freshness"),
        (__name__, "with_source_code_references", "."),
        (__name__, "build_kind_tag", f"{_DEFINITIONS}.tags"),
        (__name__, "backoff", "_utils.backoff"),
        (__name__, "dagster_maintained_io_manager=unchanged", "_core.storage.io_manager"),
        (__name__, "dagster_maintained_resource=unchanged", f"{_DEFINITIONS}.resource_definition"),
        (f"{_OPS}.storage.managers", "IOManager IOManagerDefinition io_manager", "_core.storage.io_manager"),
        (
            f"{_OPS}.storage.models",
            "ConfigurableIOManager ConfigurableIOManagerFactory",
            "_config.pythonic_config",
        ),
        (f"{_OPS}.resource_models", "ConfigurableResource", "_config.pythonic_config"),
        (
            f"{_OPS}.storage.tables",
            "DbClient DbIOManager DbTypeHandler TablePartitionDimension TableSlice static_where_clause",
            "_core.storage.db_io_manager",
        ),
        (f"{_OPS}.storage.tables", "TableMetadataSet=table_metadata", f"{_DEFINITIONS}.metadata"),
        (
            f"{_OPS}.partitions.definitions",
            "TimeWindow MultiPartitionKey",
            f"{_DEFINITIONS}.partitions.utils {_DEFINITIONS}.time_window_partitions",
        ),
        (__name__, "DagsterLibraryRegistry", "_core.libraries"),
    ],
)

_HOMES = {
    _DEFINITIONS: "AssetKey AssetsDefinition JobDefinition OpDefinition ResourceDefinition",
    f"{_DEFINITIONS}.asset_check_spec": "AssetCheckKey AssetCheckSeverity AssetCheckSpec",
    f"{_DEFINITIONS}.asset_key": "AssetCheckKey AssetKey",
    f"{_DEFINITIONS}.asset_selection": "AssetSelection",
    f"{_DEFINITIONS}.asset_spec": "AssetSpec",
    f"{_DEFINITIONS}.assets": "AssetsDefinition",
    f"{_DEFINITIONS}.definitions_class": "Definitions",
    f"{_DEFINITIONS}.events": "AssetKey AssetMaterialization AssetObservation DynamicOutput Failure Output",
    f"{_DEFINITIONS}.metadata": "MetadataValue TableColumn TableRecord TableSchema",
    f"{_DEFINITIONS}.run_request": "RunRequest SensorResult SkipReason",
    f"{_DEFINITIONS}.unresolved_asset_job_definition": "define_asset_job",
    "_core.execution.context.compute": "AssetExecutionContext OpExecutionContext",
    "_core.execution.context.init": "InitResourceContext",
    "_core.execution.context.input": "InputContext",
    "_core.execution.context.output": "OutputContext",
    "_core.storage.dagster_run": "DagsterRun DagsterRunStatus RunsFilter",
}
"""Where public names are defined in Dagster, and so where editors import them from."""

SHARED: Table = table_of("dagster_shared", [(__name__, "DagsterLibraryRegistry", "libraries")])

DBT: Table = table_of(
    "dagster_dbt",
    [
        (
            f"{_OPS}.dbt.assets",
            """
            dbt_assets build_dbt_asset_specs build_dbt_asset_selection build_schedule_from_dbt_selection
            get_asset_key_for_model get_asset_key_for_source get_asset_keys_by_output_name_for_source
            """,
            ". asset_decorator asset_specs asset_utils",
        ),
        (
            f"{_OPS}.dbt.translator",
            """
            DagsterDbtTranslator DagsterDbtTranslatorSettings default_group_from_dbt_resource_props
            default_metadata_from_dbt_resource_props group_from_dbt_resource_props_fallback_to_directory
            """,
            ". dagster_dbt_translator asset_utils",
        ),
        (f"{_OPS}.dbt.project", "DbtProject", ". dbt_project"),
        (f"{_OPS}.dbt.resource", "DbtCliResource", ". core core.resource core.resources_v2"),
        (
            f"{_OPS}.dbt.invocation",
            "DbtCliInvocation DbtCliEventMessage DbtEventIterator",
            ". core.dbt_cli_invocation core.dbt_cli_event core.dbt_event_iterator",
        ),
        (f"{_OPS}.dbt.manifest", "DagsterDbtError DagsterDbtCliRuntimeError", ". errors"),
    ],
)

ADVICE = "docs/how-to/providers.md in Cauce's manual lists the integrations that work."


def with_internals(public: Table) -> Table:
    """Add the paths above to those of ``dagster`` itself."""
    homes = {
        f"dagster.{path}": {name: public["dagster"][name] for name in names.split()}
        for path, names in _HOMES.items()
    }
    table: dict[str, dict[str, str]] = {}
    for path, names in (*homes.items(), *_INTERNALS.items(), *public.items()):
        table.setdefault(path, {}).update(names)
    return table


def explain(error: BaseException) -> str | None:
    """Say so if a file failed to load because of one of Dagster's packages."""
    missing = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    importing = [
        str(frame.f_globals.get("__name__")).partition(".")[0]
        for frame in frames
        if frame.f_code.co_name == "<module>"
        and not (is_users(file := frame.f_code.co_filename) or is_ours(file))
    ]
    package = next((name for name in importing if name.startswith("dagster_")), None)
    if package and (not missing or missing.startswith("dagster")):
        cause = re.split(r"(?<=\.) (Did you mean|docs/)", str(error))[0]
        return (
            f"{package.replace('_', '-')} does not work on Cauce: it is built on parts of Dagster that Cauce "
            f"does not have. ({cause}) Call the library that it wraps from your own code. {ADVICE}"
        )
    if missing.startswith("dagster_") and "." not in missing:
        return (
            f"No module named {missing!r}. If it is one of Dagster's integrations, "
            f"`cauce providers add {missing.replace('_', '-')}` installs it, but not all of them work. "
            f"{ADVICE}"
        )
    return None


class DagsterLibraryRegistry:
    """Dagster compares each package's version with its own. Cauce has none to compare."""

    @staticmethod
    def register(name: str, version: str, *, is_dagster_package: bool = True) -> None:
        pass


def unchanged(definition: T) -> T:
    """For the marks that Dagster's usage statistics go by."""
    return definition


def backoff(
    fn: Callable[..., T],
    retry_on: tuple[type[BaseException], ...],
    args: Sequence[object] | None = None,
    kwargs: Mapping[str, object] | None = None,
    max_retries: int = 4,
    delay_generator: Iterator[float] | None = None,
) -> T:
    delays = delay_generator or (0.1 * 2**power for power in count())
    for _ in range(max_retries):
        try:
            return fn(*args or (), **kwargs or {})
        except retry_on:
            time.sleep(next(delays))
    return fn(*args or (), **kwargs or {})


def with_source_code_references(assets_defs: Sequence[T]) -> list[T]:
    """Every asset has its file and line already."""
    return list(assets_defs)


def build_kind_tag(kind: str) -> dict[str, str]:
    return {f"dagster/kind/{kind}": ""}


def apply_freshness_policy(spec: Any, policy: Any, overwrite_existing: bool = True) -> Any:
    keeps = spec.freshness_policy and not overwrite_existing
    return spec if keeps else spec.replace_attributes(freshness_policy=policy)
