"""Which statements a connection's commits, rollbacks and savepoints leave standing."""

import re
from collections.abc import Hashable
from typing import Protocol

_CONTROL = re.compile(
    r"(?:(?P<begin>BEGIN(?!\s+NOT\b)|START\s+TRANSACTION|XA\s+START)|(?P<commit>(?:XA\s+)?COMMIT|END)"
    r"|ROLLBACK(?:\s+(?:WORK|TRANSACTION))?\s+TO(?:\s+SAVEPOINT)?\s+(?P<back>\S+)"
    r"|(?P<rollback>(?:XA\s+)?ROLLBACK|ABORT)"
    r"|SAVEPOINT\s+(?P<save>\S+)|RELEASE(?:\s+SAVEPOINT)?\s+(?P<release>\S+)"
    r"|(?P<prepare>PREPARE\s+TRANSACTION|XA\s+(?:END|PREPARE)))(?!\w)",
    re.I,
)
_COMMITS_IN_MYSQL = re.compile(
    r"(?:CREATE|DROP|ALTER|RENAME|TRUNCATE)\b(?!\s+(?:OR\s+REPLACE\s+)?TEMPORARY)", re.I
)


class Work(Hashable, Protocol):
    def keep(self, rows: int) -> None:
        """It was committed. A negative count is not known."""


def control(statement: str) -> tuple[str, str] | None:
    """What a statement does to the transaction, and the savepoint that it names."""
    if found := _CONTROL.match(statement):
        kind = found.lastgroup or ""
        return kind, found[kind].strip("\"`'[];").lower()
    return None


class Transaction:
    def __init__(self, dialect: str) -> None:
        self.dialect = dialect
        self.failed = False
        """The database will turn a commit into a rollback."""
        self.has_work = False
        self._levels: list[tuple[str, dict[Work, int]]] = [("", {})]

    def add(self, work: Work, rows: int) -> None:
        self.has_work = True
        level = self._levels[-1][1]
        level[work] = rows if (before := level.get(work, -1)) < 0 else before + max(rows, 0)

    def commit(self) -> None:
        if not self.failed:
            # Of copies, since threads may share a connection.
            for _, level in self._levels:
                for work, rows in level.copy().items():
                    work.keep(rows)
        self.rollback()

    def rollback(self) -> None:
        self.failed, self.has_work, self._levels = False, False, [("", {})]

    def follow(self, kind: str, savepoint: str = "") -> None:
        """Take what ``control`` said of a statement that succeeded."""
        # Elsewhere, what came before BEGIN is committed by then.
        if kind == "commit" or (kind == "begin" and self.dialect != "postgres"):
            self.commit()
        elif kind == "rollback":
            self.rollback()
        elif kind == "save":
            self.has_work = True
            self._levels.append((savepoint, {}))
        elif kind in ("back", "release"):
            depth = max((at for at, (name, _) in enumerate(self._levels) if name == savepoint), default=0)
            if not depth:
                return
            self._levels, left = self._levels[:depth], self._levels[depth:]
            if kind == "back":
                self.failed = False
                self._levels.append((savepoint, {}))
            else:
                for _, level in left:
                    for work, rows in level.copy().items():
                        self.add(work, rows)

    def add_from_script(self, work: Work, statement: str) -> None:
        """For when the driver cannot say how things stood after it."""
        self.add(work, -1)
        if self.dialect == "mysql" and _COMMITS_IN_MYSQL.match(statement):
            self.commit()
