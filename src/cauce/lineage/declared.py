"""Reads the datasets and facets that users' code makes with ``openlineage.client``, without importing it."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from enum import Enum
from numbers import Integral, Real
from typing import Any

from cauce.lineage.naming import canonical
from cauce.model.lineage import Column, Touch


def of_dataset(dataset: Any, writes: bool) -> Touch:
    parts = ("facets", "outputFacets" if writes else "inputFacets")
    facets = {name: facet for part in parts for name, facet in (getattr(dataset, part, None) or {}).items()}
    return touch(dataset.namespace, dataset.name, writes, facets)


def touch(namespace: object, name: object, writes: bool, facets: Mapping[str, Any]) -> Touch:
    plain = as_json(facets)
    listed = plain.get("schema", {}).get("fields", ())
    columns = tuple(Column(str(one["name"]), str(one["type"]) if "type" in one else None) for one in listed)
    return Touch(*canonical(str(namespace), str(name)), writes, "declared", columns, facets=plain)


def as_json(value: Any) -> Any:
    """Fields that are None are left out, as OpenLineage's schemas want."""
    if isinstance(value, Enum):
        return as_json(value.value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple | set | frozenset):
        return [as_json(item) for item in value if item is not None]
    attributes = fields(value) if is_dataclass(value) else getattr(value, "__attrs_attrs__", None)
    if attributes is not None:
        return as_json({one.name: getattr(value, one.name, None) for one in attributes})
    return value.isoformat() if isinstance(value, date) else str(value)
