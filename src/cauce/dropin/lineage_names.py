"""The names under ``airflow`` with which tasks declare lineage."""

from cauce.dropin.importer import table_of

_TASKS = "cauce.authoring.tasks"
_EXTRACTORS = "providers.openlineage.extractors"
_COMPAT = "providers.common.compat"

_FACETS = {
    "base": "BaseFacet Dataset DatasetFacet InputDataset OutputDataset RunFacet",
    "column_lineage_dataset": "ColumnLineageDatasetFacet Fields InputField",
    "documentation_dataset": "DocumentationDatasetFacet",
    "error_message_run": "ErrorMessageRunFacet",
    "external_query_run": "ExternalQueryRunFacet",
    "extraction_error_run": "Error ExtractionErrorRunFacet",
    "lifecycle_state_change_dataset": (
        "LifecycleStateChange LifecycleStateChangeDatasetFacet PreviousIdentifier"
    ),
    "output_statistics_output_dataset": "OutputStatisticsOutputDatasetFacet",
    "schema_dataset": "SchemaDatasetFacet SchemaDatasetFacetFields",
    "sql_job": "SQLJobFacet",
    "symlinks_dataset": "Identifier SymlinksDatasetFacet",
}

_OFFERS = [
    (f"{_TASKS}.assets.datasets", "Column Tag User", f"lineage.entities {_COMPAT}.lineage.entities"),
    (f"{_TASKS}.assets.extractors", "BaseExtractor OperatorLineage", f"{_EXTRACTORS} {_EXTRACTORS}.base"),
    (f"{_TASKS}.assets.extractors", "DefaultExtractor", f"{_EXTRACTORS}.base"),
    *(
        (f"openlineage.client.generated.{module}", names, f"{_COMPAT}.openlineage.facet")
        for module, names in _FACETS.items()
    ),
]

TABLE = table_of("airflow", _OFFERS)
