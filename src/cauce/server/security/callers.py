"""Who is calling, and which workflows they may see."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sqlalchemy import ColumnElement, Connection, select, true

from cauce.model.asset_graph import AssetGraph
from cauce.model.problems import NotFound, suggest
from cauce.store import tables

Rank = Literal["anyone", "viewer", "operator", "admin", "owner"]
"""Each may do all that those before it may. The owner is whoever can read the home."""


@dataclass(frozen=True)
class Identity:
    name: str
    role: str
    rank: Rank
    workflows: tuple[str, ...] | None = None
    """The patterns of a limited role."""
    user: int | None = None
    """Who signed in, or who made the token."""
    session: int | None = None

    @property
    def limited(self) -> bool:
        return self.workflows is not None

    def may_see(self, workflow: str) -> bool:
        return not self.limited or re.fullmatch(self._pattern, workflow) is not None

    def sees(self, column: ColumnElement[str]) -> ColumnElement[bool]:
        """Return ``may_see`` as an SQL condition on a column of workflows' ids."""
        if not self.limited:
            return true()
        # Every workflow has a version. Matching those leaves the column's own index of use.
        known = tables.version.c.workflow
        return column.in_(select(known).where(known.regexp_match(self._pattern)))

    def require(self, connection: Connection, workflow: str) -> None:
        """To a limited role, what it may not see is as missing as what is not there, and never suggested."""
        if self.limited:
            row = tables.workflow.c
            seen = list(connection.scalars(select(row.id).where(row.present, self.sees(row.id))))
            if workflow not in seen:
                raise NotFound(
                    f"The role {self.role!r} has no workflow {workflow!r}.{suggest(workflow, seen)} "
                    "`cauce dags list` shows its workflows."
                )

    def assets(self, graph: AssetGraph) -> AssetGraph:
        """Return those that it may see, which goes by their implicit workflow."""
        seen = (one for one in graph.assets.values() if self.may_see(one.workflow or ""))
        return AssetGraph(seen) if self.limited else graph

    def files(self, connection: Connection) -> set[str] | None:
        """Return the files that hold, or last held, a workflow that it may see. None for all."""
        row = tables.workflow.c
        return set(connection.scalars(select(row.file).where(self.sees(row.id)))) if self.limited else None

    @cached_property
    def _pattern(self) -> str:
        return expression(self.workflows or ())


def expression(patterns: Iterable[str]) -> str:
    """Return a role's patterns as one regular expression."""
    each = (re.escape(one).replace(r"\*", ".*").replace(r"\?", ".") for one in patterns)
    return f"^({'|'.join(each)})$"


STRANGER = Identity("", "", "anyone", workflows=())
