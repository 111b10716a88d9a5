"""Which dataset a name in a statement means, and what columns it has by then."""

import posixpath
import re

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from cauce.lineage.naming import FILE, Name, of_location, of_path
from cauce.lineage.sql.relations import REST, Field, Relation, Unreadable
from cauce.lineage.sql.results import Source
from cauce.lineage.sqltext import database_in
from cauce.model.lineage import IN_MEMORY, Column, Session

_TEMPORARY = f"temporary://{IN_MEMORY}"
_TEMPORARY_SCHEMAS = {"sqlite": "temp", "duckdb": "temp", "postgres": "pg_temp"}
_OWN_SCHEMAS = {
    "postgres": ("pg_catalog", "pg_toast"),
    "redshift": ("pg_catalog",),
    "duckdb": ("pg_catalog", "system"),
    "mysql": ("mysql", "performance_schema", "sys"),
    "tsql": ("sys",),
    "clickhouse": ("system",),
}
_OWN_PREFIXES = {
    "postgres": ("pg_",),
    "redshift": ("pg_", "stl_", "stv_", "svl_", "svv_"),
    "sqlite": ("sqlite_", "pragma_"),
    "duckdb": ("__duckdb_", "duckdb_", "sqlite_", "pragma_", "pg_"),
}


def is_temporary(name: Name) -> bool:
    return name.namespace.endswith(IN_MEMORY)


def _bare(name: str) -> str:
    return re.sub(r"^(?:[^.]+\.)?(?:public|main|dbo)\.", "", name.lower())


class Catalog:
    def __init__(self, session: Session) -> None:
        self.dialect = session.dialect
        self.rules = Dialect.get_or_raise(session.dialect)
        self.namespace, self.database, self.schemas = session.namespace, session.database, session.schemas
        self.attached = {alias.lower(): namespace for alias, namespace in session.attached.items()}
        self.folder = session.folder
        # Where case means nothing, one spelling keeps a table one dataset, whoever names it.
        self._folds = self.rules.normalization_strategy is NormalizationStrategy.CASE_INSENSITIVE
        self._folds &= session.dialect != "bigquery"
        self.live = {
            self.fold(name): tuple(Column(self.fold(one.name), one.type) for one in columns)
            for name, columns in session.tables.items()
        }
        self.made: dict[Name, tuple[Column, ...]] = {}
        """The columns that the statements so far gave a table. Empty if they are not known."""
        self.temporary: dict[Name, Relation] = {
            Name(_TEMPORARY, self.fold(name)): Relation([Field(REST)]) for name in session.temporary
        }
        self._given = set(self.temporary)

    def created(self, name: Name) -> None:
        """In DuckDB a table hides the data frame that has its name."""
        frame = Name(_TEMPORARY, name.name.rpartition(".")[2])
        if self.dialect == "duckdb" and name != frame and frame in self._given:
            self.temporary.pop(frame, None)

    def fold(self, name: str) -> str:
        return name.lower() if self._folds else name

    def spell(self, node: exp.Expr) -> str:
        """An identifier as the database stores it."""
        if isinstance(node, exp.Column | exp.ColumnDef):
            node = node.this
        if not isinstance(node, exp.Identifier) or self._folds or self.dialect == "bigquery":
            return self.fold(node.name)
        return self.rules.normalize_identifier(exp.Identifier(this=node.name, quoted=node.quoted)).name

    def locate(self, table: exp.Table, temporary: bool = False, creating: bool = False) -> Name | None:
        """None for the database's own tables."""
        if not table.parts or not all(isinstance(part, exp.Identifier) for part in table.parts):
            raise Unreadable("A table's name is not in the statement's text.")
        *above, last = (self.spell(part) for part in table.parts)
        own = ("information_schema", *_OWN_SCHEMAS.get(self.dialect, ()))
        if any(part.lower() in own for part in above):
            return None
        if temporary or table.this.args.get("temporary") or table.this.args.get("global_"):
            return Name(_TEMPORARY, last)
        if above and above[0] == _TEMPORARY_SCHEMAS.get(self.dialect):
            return Name(_TEMPORARY, last)
        shadowed = not above or (self.dialect == "mysql" and above == [self.database])
        if shadowed and not creating and Name(_TEMPORARY, last) in self.temporary:
            return Name(_TEMPORARY, last)
        candidates = self._candidates(above, last)
        if found := next((one for one in candidates if one in self.made or one.name in self.live), None):
            return candidates[0] if creating else found
        if not creating and not above and last.startswith(_OWN_PREFIXES.get(self.dialect, ())):
            return None
        return None if not above and last.lower() == "dual" and not creating else candidates[0]

    def _candidates(self, above: list[str], table: str) -> list[Name]:
        namespace, database, schemas = self.namespace, self.database, self.schemas
        if above and above[0].lower() in self.attached:
            namespace, schemas = self.attached[above.pop(0).lower()], ("main",)
            database = database_in(namespace)
        elif self.dialect == "duckdb" and database and above == [self.fold(database)]:
            above = []
        if self.dialect == "sqlite" or namespace.startswith("sqlite:"):
            return [Name(namespace, table if namespace or above == ["main"] else ".".join([*above, table]))]
        paths = [above] if above else [[one] for one in schemas] or [[]]
        # Without schemas, as in MySQL, what comes before a table's name is its database.
        levels = 2 if schemas or self.dialect in ("postgres", "duckdb", "bigquery", "snowflake") else 1
        return [
            Name(namespace, self.fold(".".join([*[database] * (len(path) < levels), *path, table])))
            if database
            else Name(namespace, ".".join([*path, table]))
            for path in paths
        ]

    def use(self, alias: str, schemas: tuple[str, ...]) -> None:
        """Make an attached database the one that plain names are in."""
        self.attached.setdefault((self.database or "").lower(), self.namespace)
        self.namespace, self.schemas = self.attached[alias.lower()], schemas or ("main",)
        self.database = database_in(self.namespace)

    def file(self, path: str) -> Name:
        if Name(_TEMPORARY, self.fold(path)) in self._given:
            return Name(_TEMPORARY, path)
        if "://" in path:
            return of_location(path)
        path = posixpath.join(self.folder or "", path)
        return of_path(path) if path.startswith("/") else Name(FILE, posixpath.normpath(path))

    def columns(self, name: Name) -> tuple[Column, ...]:
        key = name.name
        if self.dialect == "sqlite" and name.namespace != self.namespace:
            key = next((f"{a}.{key}" for a, place in self.attached.items() if place == name.namespace), "")
        live = self.live.get(key, ()) if name.namespace != FILE else ()
        if not live and not self.namespace:
            # With no database to fill in the rest, `orders` and `public.orders` are one table.
            near = [columns for key, columns in self.live.items() if _bare(key) == _bare(name.name)]
            live = near[0] if len(near) == 1 else ()
        made = self.made.get(name)
        return made if made and [one.name for one in made] != [one.name for one in live] else live

    def relation(self, name: Name | None) -> Relation:
        if name is None or is_temporary(name):
            return self.temporary.get(name or Name("", ""), Relation([Field(REST)]))
        columns = self.columns(name) or [Column(REST)]
        fields = [Field(one.name, frozenset({Source(name, one.name)}), one.type) for one in columns]
        return Relation(fields, table=name)
