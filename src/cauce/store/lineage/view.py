"""The graph as one reader may see it. Every query of it starts here."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, func, select, true

from cauce.store.lineage.tables import column_edge, dataset, edge, job
from cauce.store.queries import batches

Found = Row[*tuple[Any, ...]]
Finder = Callable[[Iterable[Any]], Iterator[Found]]

_AT_ONCE = 2000


class View:
    def __init__(self, connection: Connection, may_see: Callable[[str], bool] | None = None) -> None:
        """With ``may_see``, it holds the jobs of some workflows, and only what those jobs have told."""
        self.connection = connection
        self._workflows = None
        if may_see:
            known = select(job.c.workflow).where(job.c.workflow.is_not(None)).distinct()
            self._workflows = list(filter(may_see, connection.scalars(known)))

    @property
    def limited(self) -> bool:
        return self._workflows is not None

    def has_job(self, id: int) -> bool:
        return not self.limited or id in self._jobs

    @cached_property
    def _jobs(self) -> set[int]:
        return set(self.connection.scalars(select(job.c.id).where(self.sees(job.c.id))))

    def sees_job(self) -> ColumnElement[bool]:
        """A condition on the table of jobs."""
        # The function keeps a walk from starting at the index of workflows.
        return true() if self._workflows is None else func.coalesce(job.c.workflow, "").in_(self._workflows)

    def sees(self, column: ColumnElement[int]) -> ColumnElement[bool]:
        """A condition on a column of jobs' ids."""
        if self._workflows is None:
            return true()
        mine = job.alias()
        return column.in_(select(mine.c.id).where(mine.c.workflow.in_(self._workflows)))

    def sees_dataset(self) -> ColumnElement[bool]:
        """A condition on the table of datasets."""
        if self._workflows is None:
            return true()
        touched, drawn_on = edge.alias(), column_edge.alias()
        return dataset.c.id.in_(
            select(touched.c.dataset)
            .where(self.sees(touched.c.job))
            .union(select(drawn_on.c.source_dataset).where(self.sees(drawn_on.c.job)))
        )

    def all(self, query: Select[*tuple[Any, ...]]) -> Sequence[Found]:
        return self.connection.execute(query).all()

    def among(
        self, query: Select[*tuple[Any, ...]], column: ColumnElement[Any], values: Iterable[Any]
    ) -> Iterator[Found]:
        """Yield the rows that have one of these values in the column."""
        return self.finder(query, column)(values)

    def finder(self, query: Select[*tuple[Any, ...]], column: ColumnElement[Any]) -> Finder:
        """``among``, for a walk: to build a query costs as much as to run it for one level."""
        query = query.where(column.in_(bindparam("wanted", expanding=True)))

        def find(values: Iterable[Any]) -> Iterator[Found]:
            for wanted in batches(sorted(set(values)), _AT_ONCE):
                yield from self.connection.execute(query, {"wanted": wanted}).all()

        return find

    def page(self, query: Select[*tuple[Any, ...]], limit: int, offset: int) -> tuple[Sequence[Found], int]:
        """Return some rows, and how many there are in all."""
        rows = self.all(query.limit(limit).offset(offset))
        if len(rows) < limit and (rows or not offset):
            return rows, offset + len(rows)
        counting = query.with_only_columns(func.count(), maintain_column_froms=True).order_by(None)
        return rows, self.connection.execute(counting).scalar_one()
