"""``DagsterDbtTranslator``: what asset or check a node of dbt's stands for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha1
from typing import Any

from cauce.authoring.ops.assets.automation import AutomationCondition
from cauce.authoring.ops.assets.specs import AssetCheckSpec, AssetDep, AssetSpec
from cauce.authoring.ops.dbt.manifest import Graph, Node, dagster_meta, materialization
from cauce.authoring.ops.dbt.project import DbtProject
from cauce.authoring.ops.errors import DagsterInvalidDefinitionError
from cauce.authoring.ops.metadata import AssetKey, TableColumn, TableSchema

UNIQUE_ID = "dagster_dbt/unique_id"


@dataclass(frozen=True)
class DagsterDbtTranslatorSettings:
    enable_asset_checks: bool = True
    enable_duplicate_source_asset_keys: bool = False
    enable_code_references: bool = False
    enable_dbt_selection_by_name: bool = False
    """Subsets are always selected by name."""
    enable_source_tests_as_checks: bool = False
    enable_source_metadata: bool = True
    enable_dbt_views_as_virtual_assets: bool = False

    def __post_init__(self) -> None:
        for name in ("enable_source_tests_as_checks", "enable_dbt_views_as_virtual_assets"):
            if getattr(self, name):
                raise DagsterInvalidDefinitionError(f"Cauce does not support {name}. Remove the setting.")


def default_metadata_from_dbt_resource_props(dbt_resource_props: Node) -> dict[str, Any]:
    node = dbt_resource_props
    columns = [
        TableColumn(name, column.get("data_type") or "?", column.get("description"))
        for name, column in node.get("columns", {}).items()
    ]
    table = (node.get("database"), node.get("schema"), node.get("alias") or node.get("identifier"))
    entries = {
        "dagster-dbt/materialization_type": materialization(node),
        "dagster/column_schema": columns and TableSchema(columns),
        "dagster/table_name": ".".join(filter(None, table)),
    }
    return {label: value for label, value in entries.items() if value}


def default_group_from_dbt_resource_props(dbt_resource_props: Node) -> str | None:
    found: str | None = dagster_meta(dbt_resource_props).get("group")
    return found or dbt_resource_props.get("config", {}).get("group")


def group_from_dbt_resource_props_fallback_to_directory(dbt_resource_props: Node) -> str | None:
    folders = dbt_resource_props.get("fqn", [])[1:-1]
    return default_group_from_dbt_resource_props(dbt_resource_props) or next(iter(folders), None)


class DagsterDbtTranslator:
    # Subclasses often have an __init__ that does not call this one.
    _settings = DagsterDbtTranslatorSettings()
    _graph: Graph | None = None

    def __init__(self, settings: DagsterDbtTranslatorSettings | None = None) -> None:
        self._settings = settings or self._settings

    @property
    def settings(self) -> DagsterDbtTranslatorSettings:
        return self._settings

    def _graph_of(self, manifest: Mapping[str, Any]) -> Graph:
        if self._graph is None or self._graph.manifest is not manifest:
            self._graph, self._specs = Graph(manifest), dict[str, AssetSpec]()
        return self._graph

    def _spec_of(self, manifest: Mapping[str, Any], id: str, project: DbtProject | None) -> AssetSpec:
        """A subclass may give a key in ``get_asset_spec``, so a parent's key is known only from its spec."""
        graph = self._graph_of(manifest)
        # The farthest first, since a chain of models may be longer than Python's stack.
        pending = [id]
        while pending:
            if pending[-1] in self._specs:
                pending.pop()
            elif unknown := [one for one in graph.upstream_assets(pending[-1]) if one not in self._specs]:
                pending += unknown
            else:
                self._specs[pending[-1]] = self.get_asset_spec(manifest, pending[-1], project)
        return self._specs[id]

    def get_resource_props(self, manifest: Mapping[str, Any], unique_id: str) -> Node:
        return self._graph_of(manifest).nodes[unique_id]

    def get_asset_spec(
        self, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None
    ) -> AssetSpec:
        graph, node = self._graph_of(manifest), self.get_resource_props(manifest, unique_id)
        key = self.get_asset_key(node)
        deps = [
            AssetDep(
                self._spec_of(manifest, parent, project).key,
                partition_mapping=self.get_partition_mapping(node, graph.nodes[parent]),
            )
            for parent in graph.upstream_assets(unique_id)
        ]
        if dagster_meta(node).get("has_self_dependency") and (own := self.get_partition_mapping(node, node)):
            deps.append(AssetDep(key, partition_mapping=own))
        groups = (one for one in manifest.get("groups", {}).values() if one["name"] == node.get("group"))
        metadata = {**self.get_metadata(node), UNIQUE_ID: unique_id}
        if self.settings.enable_code_references and project:
            metadata["dagster/code_references"] = project.project_dir / node["original_file_path"]
        return AssetSpec(
            key,
            deps=deps,
            description=self.get_description(node),
            metadata=metadata,
            skippable=True,
            group_name=self.get_group_name(node),
            code_version=self.get_code_version(node),
            automation_condition=self.get_automation_condition(node),
            owners=self.get_owners({**node, "group": next(groups, None)}),
            tags=self.get_tags(node),
            kinds={"dbt", manifest.get("metadata", {}).get("adapter_type") or "dbt"},
            partitions_def=self.get_partitions_def(node),
            freshness_policy=self.get_freshness_policy(node),
        )

    def get_asset_check_spec(
        self, asset_spec: AssetSpec, manifest: Mapping[str, Any], unique_id: str, project: DbtProject | None
    ) -> AssetCheckSpec | None:
        graph = self._graph_of(manifest)
        test = graph.nodes[unique_id]
        parents = {self._spec_of(manifest, one, project).key for one in graph.upstream_assets(unique_id)}
        return AssetCheckSpec(
            test["name"],
            asset=asset_spec.key,
            description=test.get("description") or test.get("meta", {}).get("description"),
            additional_deps=sorted(parents - {asset_spec.key}),
            blocking=str(test.get("config", {}).get("severity") or "error").lower() == "error",
            metadata={UNIQUE_ID: unique_id},
        )

    def get_asset_key(self, dbt_resource_props: Node) -> AssetKey:
        node = dbt_resource_props
        if given := dagster_meta(node).get("asset_key"):
            return AssetKey(given)
        if node["resource_type"] == "source":
            return AssetKey([node["source_name"], node["name"]])
        if node.get("version"):
            return AssetKey(node["alias"])
        return AssetKey(node["name"]).with_prefix(node["config"].get("schema") or ())

    def get_description(self, dbt_resource_props: Node) -> str:
        node = dbt_resource_props
        text = node.get("description") or f"dbt {node['resource_type']} {node['name']}"
        return (
            f"{text}\n\n```{node.get('language', 'sql')}\n{node['raw_code']}\n```"
            if node.get("raw_code")
            else text
        )

    def get_metadata(self, dbt_resource_props: Node) -> Mapping[str, Any]:
        return default_metadata_from_dbt_resource_props(dbt_resource_props)

    def get_tags(self, dbt_resource_props: Node) -> Mapping[str, str]:
        return dict.fromkeys(dbt_resource_props.get("tags", ()), "")

    def get_group_name(self, dbt_resource_props: Node) -> str | None:
        return default_group_from_dbt_resource_props(dbt_resource_props)

    def get_code_version(self, dbt_resource_props: Node) -> str | None:
        if code := dbt_resource_props.get("raw_code"):
            return sha1(code.encode(), usedforsecurity=False).hexdigest()
        return dbt_resource_props.get("checksum", {}).get("checksum") or None

    def get_owners(self, dbt_resource_props: Node) -> Sequence[str] | None:
        group = dbt_resource_props.get("group")
        email = group.get("owner", {}).get("email") if isinstance(group, Mapping) else None
        owners = dagster_meta(dbt_resource_props).get("owners") or email
        return [owners] if isinstance(owners, str) else owners

    def get_auto_materialize_policy(self, dbt_resource_props: Node) -> Any:
        policy = dagster_meta(dbt_resource_props).get("auto_materialize_policy")
        if policy and policy.get("type") != "eager":
            raise DagsterInvalidDefinitionError(
                f"The auto_materialize_policy of {dbt_resource_props['name']!r} must be of the type eager."
            )
        return policy and AutomationCondition.eager()

    def get_automation_condition(self, dbt_resource_props: Node) -> Any:
        return self.get_auto_materialize_policy(dbt_resource_props)

    def get_partition_mapping(self, dbt_resource_props: Node, dbt_parent_resource_props: Node) -> Any:
        return None

    def get_partitions_def(self, dbt_resource_props: Node) -> Any:
        return None

    def get_freshness_policy(self, dbt_resource_props: Node) -> Any:
        return None
