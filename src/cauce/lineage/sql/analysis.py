"""Going through a session's statements, and adding up what they did."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace
from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

from cauce.lineage.naming import Name
from cauce.lineage.sql.catalog import Catalog, is_temporary
from cauce.lineage.sql.credentials import publishable
from cauce.lineage.sql.parsing import parse
from cauce.lineage.sql.relations import REST, Field, Relation, Unreadable, merged
from cauce.lineage.sql.results import Analysis, Change, Dataset, Source, Unparsed
from cauce.lineage.sql.statements import Effects, Write
from cauce.lineage.sqltext import opening, shape, split
from cauce.lineage.transactions import Transaction, control
from cauce.model.lineage import Column, Origin, Session, Statement

DIALECTS = sorted(one.value for one in Dialects if one.value)
_LONGEST = 1_000_000


@dataclass
class _Total:
    origin: Origin
    rows: int | None = None
    written: Relation = field(default_factory=Relation)
    change: Change | None = None
    previous: Name | None = None
    seen: tuple[Column, ...] = ()

    def count(self, rows: int | None) -> None:
        if rows is not None:
            self.rows = (self.rows or 0) + rows


@dataclass(eq=False)
class _Part:
    sql: str
    kept: bool = False

    def keep(self, rows: int) -> None:
        self.kept = True


def _followed(script: list[str], dialect: str) -> list[_Part]:
    """A script's statements, with those that it rolls back itself marked."""
    transaction, parts = Transaction(dialect), []
    for sql in script:
        if step := control(text := opening(sql, dialect)):
            if step[0] == "begin":
                transaction.commit()
            transaction.follow(*step)
        else:
            parts.append(_Part(sql))
            transaction.add_from_script(parts[-1], text)
    transaction.commit()
    return parts


def analyse(session: Session) -> Analysis:
    """Statements that cannot be read are listed. A dialect that sqlglot lacks is read as standard SQL."""
    if session.dialect not in DIALECTS:
        session = replace(session, dialect="")
    reader = _Reader(session)
    for statement in (one for one in session.statements if not one.failed):
        parts = split(statement.sql, session.dialect)
        for part in _followed(parts, session.dialect):
            kept = statement.kept and part.kept
            reader.read(part.sql, replace(statement, kept=kept), alone=len(parts) == 1)
    unparsed = reader.unparsed.values()
    return Analysis(reader.datasets(reader.inputs), reader.datasets(reader.outputs), tuple(unparsed))


class _Reader:
    def __init__(self, session: Session) -> None:
        self.catalog = Catalog(session)
        self.inputs: dict[Name, _Total] = {}
        self.outputs: dict[Name, _Total] = {}
        self.unparsed: dict[str, Unparsed] = {}
        self._trees: dict[str, list[exp.Expr]] = {}
        self._effects: dict[tuple[str, int], Effects] = {}
        """Good until a name or a table's columns come to mean something else."""

    def read(self, sql: str, statement: Statement, alone: bool) -> None:
        dialect = self.catalog.dialect
        if (key := shape(sql, dialect)) in self.unparsed:
            return
        try:
            if key not in self._trees:
                if len(key) > _LONGEST:
                    raise Unreadable(f"It is longer than {_LONGEST:,} characters.")
                self._trees[key] = parse(sql if len(sql) < 2 * len(key) else key, dialect)
            for at, tree in enumerate(self._trees[key]):
                if not (effects := self._effects.get((key, at))):
                    effects = self._effects[key, at] = Effects(tree, self.catalog)
                    if not effects.reads and not effects.writes and not isinstance(tree, exp.Query):
                        self._effects.clear()
                self._add(effects, tree, statement, alone)
        except Exception as error:
            # sqlglot accepts much that is not SQL, and its tree may then have any shape.
            reason = str(error) if isinstance(error, Unreadable) else "The parser could not read it."
            reason = "It is nested too deeply." if isinstance(error, RecursionError) else reason
            self.unparsed[key] = Unparsed(publishable(sql, dialect), reason)

    def _add(self, effects: Effects, tree: exp.Expr, statement: Statement, alone: bool) -> None:
        for name in effects.reads:
            self.inputs.setdefault(name, _Total(statement.origin))
        if alone and len(effects.reads) == 1 and not effects.writes and _gives_tables_rows(tree):
            total = self.inputs[effects.reads[0]]
            total.count(statement.rows)
            if [type(one) for one in tree.expressions] == [exp.Star] and not any(
                tree.expressions[0].args.values()
            ):
                total.seen = tuple(Column(self.catalog.fold(one.name), one.type) for one in statement.columns)
        for write in effects.writes:
            # No rollback takes back a file.
            if not statement.kept and not (isinstance(tree, exp.Copy) and not tree.args.get("kind")):
                continue
            total = self._write(write, statement.origin)
            # The count is of the outermost change.
            if alone and write is effects.writes[-1] and _adds_rows(tree):
                total.count(statement.rows)

    def _write(self, write: Write, origin: Origin) -> _Total:
        name, catalog = write.name, self.catalog
        if write.columns is not None:
            catalog.created(name)
        if is_temporary(name):
            self._hold(write)
            return _Total(origin)
        if write.columns is not None:
            catalog.made[name] = write.columns
            self._effects.clear()
        elif write.change == "DROP":
            catalog.made.pop(name, None)
            self._effects.clear()
        total = self.outputs.setdefault(name, _Total(origin))
        rows = write.rows
        if write.change in ("DROP", "TRUNCATE", "OVERWRITE", "RENAME"):
            total.rows = None
        if write.columns == () and write.change != "ALTER" and (live := catalog.columns(name)):
            rows = Relation([rows.column(one.name) for one in live], rows.influences)
        total.written = Relation(
            merged(total.written.fields + rows.fields), total.written.influences | rows.influences
        )
        emptied = total.change in ("DROP", "TRUNCATE")
        if emptied and write.change in (None, "CREATE"):
            total.change = "OVERWRITE"
        elif write.change and not (total.change in ("CREATE", "OVERWRITE") and write.change == "ALTER"):
            total.change, total.previous = write.change, write.previous
        return total

    def _hold(self, write: Write) -> None:
        """Remember what a temporary table holds, for whatever reads it next."""
        held = self.catalog.temporary
        before = held.get(write.name)
        old = before or Relation([Field(REST)])
        if write.previous:
            held.pop(write.previous, None)
        if write.change == "DROP":
            held.pop(write.name, None)
        elif write.columns is not None:
            held[write.name] = Relation(
                write.rows.fields,
                write.rows.influences | (old.influences if write.change == "ALTER" else frozenset()),
            )
        elif write.change == "TRUNCATE":
            held[write.name] = Relation([one._replace(sources=frozenset()) for one in old.fields])
        else:
            held[write.name] = Relation(
                merged(old.fields + write.rows.fields), old.influences | write.rows.influences
            )
        if held.get(write.name) != before or write.previous:
            self._effects.clear()

    def datasets(self, totals: dict[Name, _Total]) -> tuple[Dataset, ...]:
        return tuple(
            Dataset(
                *name,
                origin=total.origin,
                columns=() if total.change == "DROP" else self.catalog.columns(name) or total.seen,
                rows=total.rows,
                lineage={
                    one.name: sources
                    for one in total.written.fields
                    if one.name not in ("", REST) and (sources := _named(one.sources))
                },
                influences=_named(total.written.influences),
                change=total.change,
                previous=total.previous,
            )
            for name, total in sorted(totals.items())
            if not is_temporary(name)
        )


def _named(sources: Iterable[Source]) -> tuple[Source, ...]:
    return tuple(sorted(one for one in sources if one.column != REST))


def _gives_tables_rows(tree: exp.Expr) -> bool:
    """Whether each row of the result is a row of the one table that it reads."""
    if isinstance(tree, exp.Copy):
        return not isinstance(tree.this, exp.Subquery) or _gives_tables_rows(tree.this.this)
    plain = isinstance(tree, exp.Select) and len(list(tree.find_all(exp.Select))) == 1
    return (
        plain
        and bool(tree.args.get("from_"))
        and not tree.find(exp.AggFunc, exp.Group, exp.Distinct, exp.Join)
    )


def _adds_rows(tree: exp.Expr) -> bool:
    if isinstance(tree, exp.Create):
        return tree.kind == "TABLE" and bool(tree.expression)
    return isinstance(tree, exp.Insert | exp.Update | exp.Merge | exp.Copy | exp.Query)
