"""OpenLineage's facets, each stamped with the version of its schema that it follows."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any, Protocol

from cauce.lineage.findings import Use
from cauce.lineage.sql import Name, Source
from cauce.model.secrets import is_sensitive

VERSION = version("cauce")
PRODUCER = f"urn:cauce:{VERSION}"
CORE = "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/"

Json = dict[str, Any]

_STANDARD = {
    "columnLineage": ("1-2-0", "ColumnLineageDatasetFacet"),
    "dataSource": ("1-0-1", "DatasourceDatasetFacet"),
    "documentation": ("1-1-0", "DocumentationJobFacet"),
    "errorMessage": ("1-0-1", "ErrorMessageRunFacet"),
    "extractionError": ("1-1-2", "ExtractionErrorRunFacet"),
    "inputStatistics": ("1-0-0", "InputStatisticsInputDatasetFacet"),
    "jobType": ("2-0-4", "JobTypeJobFacet"),
    "lifecycleStateChange": ("1-0-1", "LifecycleStateChangeDatasetFacet"),
    "nominalTime": ("1-0-1", "NominalTimeRunFacet"),
    "outputStatistics": ("1-0-2", "OutputStatisticsOutputDatasetFacet"),
    "ownership": ("1-0-1", "OwnershipJobFacet"),
    "parent": ("1-2-0", "ParentRunFacet"),
    "processing_engine": ("1-1-1", "ProcessingEngineRunFacet"),
    "schema": ("1-2-0", "SchemaDatasetFacet"),
    "sourceCode": ("1-0-1", "SourceCodeJobFacet"),
    "sql": ("1-1-0", "SQLJobFacet"),
    "tags": ("1-0-0", "TagsJobFacet"),
}
_URLS = {
    name: f"https://openlineage.io/spec/facets/{release}/{kind}.json#/$defs/{kind}"
    for name, (release, kind) in _STANDARD.items()
}
_BASE = f"{CORE}BaseFacet"
_NAMES = {"namespace", "name", "field", "uri", "url", "_producer", "_schemaURL"}
# Where they are found among a dataset's own facets, these belong to one reading or writing of it.
_OF_A_USE = {"inputStatistics", "outputStatistics", "dataQualityAssertions", "dataQualityMetrics"}


class Hiding(Protocol):
    def name(self, name: str) -> str:
        """Take the secrets out of a dataset's name, which must stay the same name if it has none."""

    def text(self, text: str) -> str:
        """Take them out of SQL, code or a message."""


def stamped(**facets: Json | None) -> Json:
    """Leave out the facets, and the fields, that are None."""
    return {
        name: {"_producer": PRODUCER, "_schemaURL": _URLS.get(name, _BASE)} | _given(facet)
        for name, facet in facets.items()
        if facet is not None
    }


def from_user(facets: Json, hide: Hiding) -> Json:
    """A facet keeps its own stamp, if it has one."""
    return stamped(
        **{name: _hidden(facet, hide) for name, facet in facets.items() if isinstance(facet, dict)}
    )


def dataset(name: Name, use: Use, hide: Hiding, *, writes: bool) -> Json:
    named = _named(name, hide)
    namespace = named["namespace"]
    fields = [_given({"name": column.name, "type": column.type}) for column in use.columns]
    previous = use.previous and _named(use.previous, hide)
    facets = stamped(
        dataSource={"name": namespace, "uri": namespace if _is_uri(namespace) else None},
        schema={"fields": fields} if fields else None,
        columnLineage=_column_lineage(use, hide),
        lifecycleStateChange=use.change
        and {"lifecycleStateChange": use.change, "previousIdentifier": previous},
    ) | from_user(use.facets, hide)
    side = "output" if writes else "input"
    counted = {f"{side}Statistics": None if use.rows is None else {"rowCount": use.rows}}
    origin = {"origins": sorted(use.origins), "via": sorted(use.via) or None}
    of_use = stamped(cauce_origin=origin, **counted)
    of_use |= {key: facets.pop(key) for key in sorted(_OF_A_USE & facets.keys()) if not writes or side in key}
    return named | {"facets": facets, f"{side}Facets": of_use}


def _column_lineage(use: Use, hide: Hiding) -> Json | None:
    fields = {
        column: {"inputFields": _input_fields(found, hide)} for column, found in use.lineage.items() if found
    }
    if not fields and not use.influences:
        return None
    return {"fields": fields, "dataset": _input_fields(use.influences, hide)}


def _input_fields(sources: Iterable[Source], hide: Hiding) -> list[Json]:
    ways: dict[tuple[Name, str], list[Json]] = {}
    for source in sources:
        way = {"type": source.type, "subtype": source.subtype, "masking": source.masking}
        ways.setdefault((source.dataset, source.column), []).append(way)
    return [
        _named(name, hide) | {"field": column, "transformations": how} for (name, column), how in ways.items()
    ]


def _named(name: Name, hide: Hiding) -> Json:
    return {"namespace": hide.name(name.namespace), "name": hide.name(name.name)}


def _is_uri(namespace: str) -> bool:
    scheme, _, rest = namespace.partition("://")
    return (
        bool(rest) and scheme.isalnum() and all(c.isascii() and (c.isalnum() or c in "-._:/@") for c in rest)
    )


def _given(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _hidden(value: Any, hide: Hiding, key: str = "") -> Any:
    if isinstance(value, dict):
        return {hide.name(str(name)): _hidden(item, hide, str(name)) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_hidden(item, hide, key) for item in value]
    if not isinstance(value, str):
        return value
    return "***" if is_sensitive(key) else hide.name(value) if key in _NAMES else hide.text(value)
