"""Tasks that fail, or branch, on what a query returns."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cauce.authoring.tasks.exceptions import AirflowException, BadDefinition
from cauce.model.problems import suggest
from cauce.operators.branch import BranchMixIn, Reach
from cauce.operators.sql.hook import Parameters
from cauce.operators.sql.operators import BaseSQLOperator

_MEASURES = {
    "null_check": "SUM(CASE WHEN {0} IS NULL THEN 1 ELSE 0 END)",
    "distinct_check": "COUNT(DISTINCT {0})",
    "unique_check": "COUNT({0}) - COUNT(DISTINCT {0})",
    "min": "MIN({0})",
    "max": "MAX({0})",
}
# Each comparison, and the way in which a tolerance moves its bound.
_BOUNDS = {
    "geq_to": [(operator.ge, -1)],
    "greater_than": [(operator.gt, -1)],
    "leq_to": [(operator.le, 1)],
    "less_than": [(operator.lt, 1)],
    "equal_to": [(operator.ge, -1), (operator.le, 1)],
}
_RATIOS = {
    "max_over_min": lambda now, then: max(now, then) / min(now, then),
    "relative_diff": lambda now, then: abs(now - then) / then,
}
_ANSWERS = dict.fromkeys(("y", "yes", "t", "true", "on", "1"), True) | dict.fromkeys(
    ("n", "no", "f", "false", "off", "0"), False
)


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value)
    return None


class _Check(BaseSQLOperator):
    def _row(self, sql: str, parameters: Parameters = None) -> list[Any]:
        if not (row := self.get_db_hook().get_first(sql, parameters)):
            self._raise_exception(f"The query returned no rows: {sql}")
        self.log.info("Result: %s", row)
        return list(row.values() if isinstance(row, Mapping) else row)

    def _judge(self, failures: Sequence[str]) -> None:
        if failures:
            self._raise_exception(f"The check failed: {'; '.join(failures)}.")


class _QueryCheck(_Check):
    template_fields: Sequence[str] = ("sql", *BaseSQLOperator.template_fields)
    template_ext: Sequence[str] = (".hql", ".sql")

    def __init__(self, *, sql: str, parameters: Parameters = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sql, self.parameters = sql, parameters


class SQLCheckOperator(_QueryCheck):
    """Every value in the first row must be true."""

    def execute(self, context: Any) -> None:
        row = enumerate(self._row(self.sql, self.parameters), 1)
        self._judge([f"column {number} is {value!r}" for number, value in row if not value])


class SQLValueCheckOperator(_QueryCheck):
    """Every value in the first row must be ``pass_value``, give or take that share of it."""

    template_fields: Sequence[str] = (*_QueryCheck.template_fields, "pass_value")

    def __init__(self, *, pass_value: Any, tolerance: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.pass_value, self.tolerance = pass_value, tolerance

    def execute(self, context: Any) -> None:
        wrong = [value for value in self._row(self.sql, self.parameters) if not self._passes(value)]
        self._judge([f"{value!r} is not {self.pass_value}" for value in wrong])

    def _passes(self, value: Any) -> bool:
        if (wanted := _number(str(self.pass_value))) is None:
            return str(value) == str(self.pass_value)
        found, margin = _number(value), abs(wanted) * (_number(self.tolerance) or 0)
        return found is not None and wanted - margin <= found <= wanted + margin


class SQLThresholdCheckOperator(_QueryCheck):
    """Each threshold is a number or a query."""

    template_fields: Sequence[str] = (*_QueryCheck.template_fields, "min_threshold", "max_threshold")

    def __init__(self, *, min_threshold: Any, max_threshold: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.min_threshold, self.max_threshold = min_threshold, max_threshold

    def execute(self, context: Any) -> None:
        value = self._row(self.sql, self.parameters)[0]
        least, most = (
            self._row(given)[0] if _number(given) is None else _number(given)
            for given in (self.min_threshold, self.max_threshold)
        )
        if None in (value, least, most) or not least <= value <= most:
            self._judge([f"{value} is not between {least} and {most}"])


class BranchSQLOperator(_QueryCheck, BranchMixIn):
    may_skip: Reach = "children"

    def __init__(
        self,
        *,
        follow_task_ids_if_true: Iterable[str],
        follow_task_ids_if_false: Iterable[str],
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.follow_task_ids_if_true = follow_task_ids_if_true
        self.follow_task_ids_if_false = follow_task_ids_if_false

    def execute(self, context: Any) -> None:
        value = self._row(self.sql, self.parameters)[0]
        if (holds := bool(value) if isinstance(value, int) else _ANSWERS.get(str(value).lower())) is None:
            raise AirflowException(f"The query must return true or false, not {value!r}.")
        self.do_branch(context, self.follow_task_ids_if_true if holds else self.follow_task_ids_if_false)


class SQLIntervalCheckOperator(_Check):
    """Compares metrics of the run's day with those of an earlier day."""

    template_fields: Sequence[str] = ("sql1", "sql2", *BaseSQLOperator.template_fields)

    def __init__(
        self,
        *,
        table: str,
        metrics_thresholds: dict[str, float],
        date_filter_column: str = "ds",
        days_back: int = -7,
        ratio_formula: str = "max_over_min",
        ignore_zero: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if ratio_formula not in _RATIOS:
            raise BadDefinition(f"ratio_formula must be {' or '.join(_RATIOS)}, not {ratio_formula!r}.")
        self.table, self.metrics_thresholds = table, metrics_thresholds
        self.ratio_formula, self.ignore_zero = ratio_formula, ignore_zero
        query = f"SELECT {', '.join(metrics_thresholds)} FROM {table} WHERE {date_filter_column} = "
        self.sql1, self.sql2 = (
            f"{query}'{{{{ macros.ds_add(ds, {days}) }}}}'" for days in (0, -abs(days_back))
        )

    def execute(self, context: Any) -> None:
        rows = zip(self.metrics_thresholds.items(), self._row(self.sql1), self._row(self.sql2), strict=True)
        self._judge(
            [
                f"{metric} went from {then} to {now}"
                for (metric, limit), now, then in rows
                if not self._is_steady(now, then, limit)
            ]
        )

    def _is_steady(self, now: Any, then: Any, limit: float) -> bool:
        if 0 in (now, then):
            return self.ignore_zero
        return None not in (now, then) and _RATIOS[self.ratio_formula](now, then) < limit


class _TableCheck(_Check):
    def __init__(self, *, table: str, partition_clause: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.table, self.partition_clause = table, partition_clause

    def _rows_for(self, check: Mapping[str, Any]) -> str:
        clauses = [
            f"({clause})" for clause in (self.partition_clause, check.get("partition_clause")) if clause
        ]
        if any(";" in clause for clause in clauses):
            raise AirflowException("A partition_clause is one condition, with no semicolon.")
        return f"{self.table} WHERE {' AND '.join(clauses)}" if clauses else self.table


class SQLTableCheckOperator(_TableCheck):
    """Each ``check_statement`` is about the whole table, or must hold in every row."""

    template_fields: Sequence[str] = ("table", "partition_clause", "checks", *BaseSQLOperator.template_fields)

    def __init__(
        self, *, checks: dict[str, dict[str, Any]], accept_none: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.checks, self.accept_none = checks, accept_none

    def execute(self, context: Any) -> None:
        failures = []
        for name, check in self.checks.items():
            verdicts = f"SELECT CASE WHEN {check['check_statement']} THEN 1 ELSE 0 END AS holds"
            (least,) = self._row(f"SELECT MIN(holds) FROM ({verdicts} FROM {self._rows_for(check)}) verdicts")
            if not (self.accept_none if least is None else least):
                failures.append(f"{name} {'has no rows to check' if least is None else 'does not hold'}")
        self._judge(failures)


class SQLColumnCheckOperator(_TableCheck):
    template_fields: Sequence[str] = (
        "table",
        "partition_clause",
        "column_mapping",
        *BaseSQLOperator.template_fields,
    )

    def __init__(
        self, *, column_mapping: dict[str, dict[str, Any]], accept_none: bool = True, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.column_mapping, self.accept_none = column_mapping, accept_none
        for column, checks in column_mapping.items():
            for measure, check in checks.items():
                if measure not in _MEASURES:
                    raise BadDefinition(f"There is no column check {measure!r}.{suggest(measure, _MEASURES)}")
                if _BOUNDS.keys().isdisjoint(check):
                    raise BadDefinition(f"The {measure} of {column} needs one of {', '.join(_BOUNDS)}.")

    def execute(self, context: Any) -> None:
        failures = []
        for column, checks in self.column_mapping.items():
            for measure, check in checks.items():
                (found,) = self._row(
                    f"SELECT {_MEASURES[measure].format(column)} FROM {self._rows_for(check)}"
                )
                found = 0 if found is None and self.accept_none else found
                failures += [
                    f"the {measure} of {column} is {found}, and not {bound} {check[bound]}"
                    for bound in _BOUNDS
                    if bound in check and not _is_within(found, bound, check[bound], check.get("tolerance"))
                ]
        self._judge(failures)


def _is_within(found: Any, bound: str, limit: Any, tolerance: float | None) -> bool:
    if found is None:
        return False
    if tolerance is None and bound == "equal_to":
        return bool(found == limit)
    return all(
        compare(found, limit + sign * abs(limit) * tolerance if tolerance else limit)
        for compare, sign in _BOUNDS[bound]
    )
