"""What an attempt read and wrote, as its process reports it. SQL is parsed later, outside the task.

A footprint comes, masked, with the end of each round: one that waits has its own, and the attempt's is their
sum. Runs in the caller's process have none. Declared datasets are in it too, rendered, and outputs only if
the round succeeded, so ``NodeSpec.inlets`` and ``outlets`` add nothing to it.

For the source-code facet, a shell command is in ``job_facets["sourceCode"]``. A Python function is not sent:
``NodeSpec.function`` says where it begins in the version's ``Code.sources``, and ``lineage.source_code`` cuts
it out. That is not masked, so a task that finds one of its secrets there does send the facet, which wins.
"""

from typing import Any, Literal

from cauce.model.data import Data

Origin = Literal["declared", "parsed", "observed"]
"""The file says so, a SQL operator or hook ran it, or plain Python was seen doing it."""

IN_MEMORY = ":memory:"
"""Ends the namespace of a database that has no file. Its tables are temporary."""


class Column(Data, frozen=True):
    name: str
    type: str | None = None


class Touch(Data, frozen=True):
    """One dataset that was read or written, under its OpenLineage namespace and name."""

    namespace: str
    name: str
    writes: bool
    origin: Origin
    columns: tuple[Column, ...] = ()
    rows: int | None = None
    facets: dict[str, Any] = {}
    """OpenLineage dataset facets that the user's code gave, as JSON."""
    is_report: bool = False
    """It was declared once it had happened, so it holds however the attempt ends."""


class Statement(Data, frozen=True):
    """SQL that ran, without its parameters' values. One that ran many times is here once."""

    sql: str
    origin: Origin
    rows: int | None = None
    """How many it changed or returned, over all its executions, if the driver said."""
    kept: bool = True
    """False if it was rolled back: what it read counts, and what it wrote does not."""
    columns: tuple[Column, ...] = ()
    """Those of its result, if it selects ``*``."""
    failed: bool = False
    """It gives no datasets, and is shown only if the attempt failed too."""


class Session(Data, frozen=True):
    """The statements that ran against one database, in order, with what it takes to name their tables."""

    dialect: str
    """As sqlglot calls it."""
    namespace: str
    database: str | None = None
    schemas: tuple[str, ...] = ()
    """Where a table is looked for when a statement names no schema."""
    statements: tuple[Statement, ...] = ()
    tables: dict[str, tuple[Column, ...]] = {}
    """The live columns of tables that the statements may name, by dataset name."""
    temporary: tuple[str, ...] = ()
    """Names that are not datasets: temporary tables made earlier, and data frames."""
    attached: dict[str, str] = {}
    """The namespaces of the other databases that the statements can reach, by alias."""
    folder: str | None = None
    """Where a relative path in a statement starts."""


class Footprint(Data, frozen=True):
    touches: tuple[Touch, ...] = ()
    sessions: tuple[Session, ...] = ()
    values_from: tuple[tuple[str, int], ...] = ()
    """The node and index of each task in the run whose value it loaded, which may include itself.

    Their sources are its sources.
    """
    job_facets: dict[str, Any] = {}
    run_facets: dict[str, Any] = {}
    """Like other facets here, these may lack ``_producer`` and ``_schemaURL``."""
    gaps: tuple[str, ...] = ()
    """Why something may be missing: a limit was reached, or an observer or a user's extractor failed."""
