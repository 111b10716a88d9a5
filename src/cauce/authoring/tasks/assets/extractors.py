"""What an operator, or an extractor written for it, uses to say what it reads and writes."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import GenericAlias
from typing import Any

from cauce.authoring.tasks.logs import LoggingMixin


@dataclass
class OperatorLineage:
    """Its datasets and facets are the ``openlineage.client`` package's, of either generation."""

    inputs: list[Any] = field(default_factory=list)
    outputs: list[Any] = field(default_factory=list)
    run_facets: dict[str, Any] = field(default_factory=dict)
    job_facets: dict[str, Any] = field(default_factory=dict)

    def __class_getitem__(cls, arguments: Any) -> GenericAlias:
        return GenericAlias(cls, arguments)

    def merge(self, other: OperatorLineage) -> OperatorLineage:
        return OperatorLineage(
            [*self.inputs, *(other.inputs or ())],
            [*self.outputs, *(other.outputs or ())],
            (other.run_facets or {}) | self.run_facets,
            (other.job_facets or {}) | self.job_facets,
        )


class BaseExtractor(LoggingMixin):
    def __init__(self, operator: Any, source_code_enabled: bool = True) -> None:
        self.operator = operator
        self.source_code_enabled = source_code_enabled

    @classmethod
    def get_operator_classnames(cls) -> list[str]:
        raise NotImplementedError(f"{cls.__name__} must define get_operator_classnames().")

    def _execute_extraction(self) -> OperatorLineage | None:
        return None

    def extract(self) -> OperatorLineage | None:
        return self._execute_extraction()

    def extract_on_complete(self, task_instance: Any) -> OperatorLineage | None:
        return self.extract()

    def extract_on_failure(self, task_instance: Any) -> OperatorLineage | None:
        return self.extract_on_complete(task_instance)


class DefaultExtractor(BaseExtractor):
    """Asks the operator itself."""

    @classmethod
    def get_operator_classnames(cls) -> list[str]:
        return []

    def _execute_extraction(self) -> OperatorLineage | None:
        method = getattr(self.operator, "get_openlineage_facets_on_start", None)
        return method() if method else None

    def extract_on_complete(self, task_instance: Any) -> OperatorLineage | None:
        method = getattr(self.operator, "get_openlineage_facets_on_complete", None)
        return method(task_instance) if method else self.extract()

    def extract_on_failure(self, task_instance: Any) -> OperatorLineage | None:
        method = getattr(self.operator, "get_openlineage_facets_on_failure", None)
        return method(task_instance) if method else self.extract_on_complete(task_instance)
