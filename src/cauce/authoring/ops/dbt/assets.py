"""``@dbt_assets``, and the look-ups and selections that go by dbt's names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from cauce.authoring.ops.assets.decorators import multi_asset
from cauce.authoring.ops.assets.definition import AssetsDefinition
from cauce.authoring.ops.assets.named_jobs import UnresolvedAssetJobDefinition
from cauce.authoring.ops.assets.selection import AssetSelection
from cauce.authoring.ops.assets.specs import AssetCheckSpec, AssetSpec
from cauce.authoring.ops.dbt.manifest import Given, is_asset, read_manifest
from cauce.authoring.ops.dbt.project import DbtProject
from cauce.authoring.ops.dbt.selecting import EVERYTHING, selected
from cauce.authoring.ops.dbt.translator import UNIQUE_ID, DagsterDbtTranslator
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.metadata import AssetKey
from cauce.authoring.ops.partitions.mappings import BackfillPolicy
from cauce.authoring.ops.partitions.timed import TimeWindowPartitionsDefinition
from cauce.authoring.ops.starters.schedules import ScheduleDefinition
from cauce.model.problems import suggest

_MODELS = "dagster_dbt/manifest"


class Models:
    """A manifest as one translator sees it. Each asset carries it in its metadata."""

    def __init__(
        self, manifest: Given, translator: DagsterDbtTranslator | None, project: DbtProject | None = None
    ) -> None:
        if not isinstance(translator, DagsterDbtTranslator | None):
            raise DagsterInvalidDefinitionError(
                f"{translator!r} is not an instance of DagsterDbtTranslator. If it is a class, call it."
            )
        self.translator = translator or DagsterDbtTranslator()
        self.graph = self.translator._graph_of(read_manifest(manifest))
        self.project = project

    @staticmethod
    def of(definition: AssetsDefinition) -> "Models | None":
        return next((spec.metadata[_MODELS] for spec in definition.specs if _MODELS in spec.metadata), None)

    def spec(self, id: str) -> AssetSpec:
        return self.translator._spec_of(self.graph.manifest, id, self.project)

    def specs(self, ids: Iterable[str]) -> list[AssetSpec]:
        own = sorted(id for id in ids if is_asset(self.graph.nodes[id]))
        self._refuse_shared_keys({*own, *(parent for id in own for parent in self.graph.upstream_assets(id))})
        return [self.spec(id).merge_attributes(metadata={_MODELS: self, UNIQUE_ID: id}) for id in own]

    def checks(self, ids: set[str]) -> Iterator[AssetCheckSpec]:
        graph = self.graph
        for id in sorted(ids) if self.translator.settings.enable_asset_checks else ():
            tested = graph.tested(id) if graph.nodes[id]["resource_type"] == "test" else None
            if tested in ids and is_asset(graph.nodes[tested]):
                check = self.translator.get_asset_check_spec(
                    self.spec(tested), graph.manifest, id, self.project
                )
                if check:
                    check.metadata = {**check.metadata, UNIQUE_ID: id}
                    yield check

    def _refuse_shared_keys(self, ids: set[str]) -> None:
        first: dict[AssetKey, str] = {}
        for id in sorted(ids):
            other = first.setdefault(key := self.spec(id).key, id)
            are_sources = id.startswith("source.") and other.startswith("source.")
            if other != id and not (
                are_sources and self.translator.settings.enable_duplicate_source_asset_keys
            ):
                places = (f"{one} ({self.graph.nodes[one]['original_file_path']})" for one in (other, id))
                raise DagsterInvalidDefinitionError(
                    f"{' and '.join(places)} both have the key {key.to_user_string()!r}. "
                    "Give one another, in its meta.dagster.asset_key or in the translator."
                )


def dbt_assets(
    *,
    manifest: Given,
    select: str = EVERYTHING,
    exclude: str | None = None,
    selector: str | None = None,
    dagster_dbt_translator: DagsterDbtTranslator | None = None,
    project: DbtProject | None = None,
    io_manager_key: str | None = None,
    op_tags: dict[str, Any] | None = None,
    **options: Any,
) -> Callable[[Callable[..., Any]], AssetsDefinition]:
    models = Models(manifest, dagster_dbt_translator, project)
    ids = selected(models.graph, select, exclude, selector)
    if not (specs := models.specs(ids)):
        raise DagsterInvalidDefinitionError(
            f"{selector or select!r} selects no model, seed or snapshot. Try it with `dbt ls`."
        )
    if isinstance(options.get("partitions_def"), TimeWindowPartitionsDefinition):
        options["backfill_policy"] = options.get("backfill_policy") or BackfillPolicy.single_run()
    selection = {"selector": selector} if selector else {"select": select, "exclude": exclude}
    decorate: Callable[[Callable[..., Any]], AssetsDefinition] = multi_asset(
        specs=[spec.with_io_manager_key(io_manager_key) for spec in specs] if io_manager_key else specs,
        check_specs=list(models.checks(ids)),
        can_subset=True,
        op_tags={f"dagster_dbt/{name}": text for name, text in selection.items() if text} | (op_tags or {}),
        **options,
    )
    return decorate


def build_dbt_asset_specs(
    *,
    manifest: Given,
    dagster_dbt_translator: DagsterDbtTranslator | None = None,
    select: str = EVERYTHING,
    exclude: str | None = None,
    selector: str | None = None,
    project: DbtProject | None = None,
) -> list[AssetSpec]:
    models = Models(manifest, dagster_dbt_translator, project)
    specs = models.specs(selected(models.graph, select, exclude, selector))
    return [spec.replace_attributes(skippable=False) for spec in specs]


def _only(dbt_assets: Sequence[AssetsDefinition]) -> Models:
    if not (
        isinstance(dbt_assets, Sequence) and len(dbt_assets) == 1 and (found := Models.of(dbt_assets[0]))
    ):
        raise DagsterInvalidDefinitionError("Give a list of exactly one function decorated with @dbt_assets.")
    return found


def _named(models: Models, field: str, name: str, kinds: tuple[str, ...]) -> list[str]:
    nodes = {id: node for id, node in models.graph.nodes.items() if node["resource_type"] in kinds}
    if not (found := [id for id, node in nodes.items() if node[field] == name]):
        raise KeyError(
            f"dbt has no {kinds[0]} {name!r}.{suggest(name, (one[field] for one in nodes.values()))}"
        )
    return found


def get_asset_key_for_model(dbt_assets: Sequence[AssetsDefinition], model_name: str) -> AssetKey:
    models = _only(dbt_assets)
    return models.spec(_named(models, "name", model_name, ("model", "seed", "snapshot"))[0]).key


def get_asset_keys_by_output_name_for_source(
    dbt_assets: Sequence[AssetsDefinition], source_name: str
) -> dict[str, AssetKey]:
    models = _only(dbt_assets)
    ids = _named(models, "source_name", source_name, ("source",))
    return {id.replace(".", "_").replace("-", "_").replace("*", "_star"): models.spec(id).key for id in ids}


def get_asset_key_for_source(dbt_assets: Sequence[AssetsDefinition], source_name: str) -> AssetKey:
    first, *others = get_asset_keys_by_output_name_for_source(dbt_assets, source_name).values()
    if others:
        raise KeyError(f"{source_name!r} has several tables. Use get_asset_keys_by_output_name_for_source.")
    return first


def build_dbt_asset_selection(
    dbt_assets: Sequence[AssetsDefinition],
    dbt_select: str = EVERYTHING,
    dbt_exclude: str | None = None,
    dbt_selector: str | None = None,
) -> AssetSelection:
    ids = selected(_only(dbt_assets).graph, dbt_select, dbt_exclude, dbt_selector)
    keys = [spec.key for spec in dbt_assets[0].specs if spec.metadata[UNIQUE_ID] in ids]
    checks = [check.key for check in dbt_assets[0].check_specs if check.metadata[UNIQUE_ID] in ids]
    selection = AssetSelection.assets(*keys).without_checks()
    return selection | AssetSelection.checks(*checks) if checks else selection


def build_schedule_from_dbt_selection(
    dbt_assets: Sequence[AssetsDefinition],
    job_name: str,
    cron_schedule: str,
    dbt_select: str = EVERYTHING,
    dbt_exclude: str | None = None,
    dbt_selector: str | None = None,
    schedule_name: str | None = None,
    tags: dict[str, Any] | None = None,
    config: Any = None,
    **options: Any,
) -> ScheduleDefinition:
    selection = build_dbt_asset_selection(dbt_assets, dbt_select, dbt_exclude, dbt_selector)
    job = UnresolvedAssetJobDefinition(job_name, selection, config=config, tags=tags)
    return ScheduleDefinition(name=schedule_name, cron_schedule=cron_schedule, job=job, **options)
