"""What can be told of SQL without parsing it. Tasks use this too, so it is light."""

import re
from collections.abc import Iterator
from functools import cache

NUMBER = r"\d++(?:\.\d*+)?+(?:[eE][-+]?+\d++)?+"
_PLAIN = r"'[^']*+(?:''[^']*+)*+'"
_ESCAPED = r"'[^'\\]*+(?:(?:''|\\.)[^'\\]*+)*+'"
_DOUBLE = r'"[^"\\]*+(?:(?:""|\\.)[^"\\]*+)*+"'
_DOUBLE_QUOTES_TEXT = {"mysql", "bigquery", "spark", "databricks", "hive"}
_BACKSLASH_ESCAPES = {*_DOUBLE_QUOTES_TEXT, "snowflake", "redshift", "clickhouse"}

_ON_ROWS = {"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "REPLACE", "WITH", "VALUES", "FROM", "CALL"}
# After these a string is a name.
_BEFORE_NAME = {"FROM", "JOIN", "INTO", "UPDATE", "TABLE", "AS", "OUTFILE", "DUMPFILE"}
_FILE_NAME = re.compile(r"\.(?:[ct]sv|txt|parquet|(?:nd)?jsonl?|xlsx|gz|zst)'$", re.I)
_FILE_READER = re.compile(r"\bread_\w+\s*\(|_scan\s*\(", re.I)
_ROUTINE = re.compile(
    r"(?:CREATE|ALTER)\b[^(;]{0,120}?\b(?:TRIGGER|PROCEDURE|FUNCTION|EVENT)\s(?!AS\b|\()"
    r"|BEGIN\s+NOT\s+ATOMIC",
    re.I,
)
_CLOSES_OTHER = re.compile(r"\s+(?:IF|LOOP|WHILE|REPEAT|FOR)\b", re.I)
_TO_VALUES = re.compile(r"\s*(?:INSERT|REPLACE)\b(?:(?!\bFROM\b)[^';])*?\bVALUES", re.I)
_NEXT_ROW = re.compile(r"\)\s*,\s*\(")
_VALUE = r"(?:-?0|'\?'|NULL|TRUE|FALSE)(?:::\w+)?"
_ROW = rf"\(\s*{_VALUE}(?:\s*,\s*{_VALUE})*+\s*\)"


def dialect_of(name: str) -> str:
    """What sqlglot calls the dialect that a connection type or SQLAlchemy calls so."""
    others = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "sqlite3": "sqlite"}
    return others.get(name.lower(), name.lower())


def string_pattern(dialect: str) -> str:
    """The dialect's ordinary string."""
    return _ESCAPED if dialect in _BACKSLASH_ESCAPES else _PLAIN


@cache
def _lexer(dialect: str) -> re.Pattern[str]:
    comment = r"--[^\n]*|/\*.*?\*/" + (r"|\#[^\n]*" if dialect in ("mysql", "bigquery") else "")
    string = rf"[eE]{_ESCAPED}|[xXbBnN]?{string_pattern(dialect)}|\$(?P<tag>(?:[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
    quoted = r'"[^"]*+(?:""[^"]*+)*+"|`[^`]*+(?:``[^`]*+)*+`'
    if dialect in _DOUBLE_QUOTES_TEXT:
        string += f"|{_DOUBLE}"
    if dialect in ("sqlite", "tsql"):
        quoted += r"|\[[^\]]{0,1000}+\]"
    return re.compile(
        rf"(?P<comment>{comment})|(?P<string>{string})|(?P<quoted>{quoted})"
        r"|(?P<parameter>%\([^()]*+\)[sbt]|%[sbt]\b|\?\d+|\$\d+|(?<![\w:\]]):\d+(?![\d\]]))"
        rf"|(?P<number>(?:0[xX][\da-fA-F]++|{NUMBER})(?!\w))|(?P<word>\w[\w$]*)"
        # A comment that is never closed is taken whole, or its end would be looked for at each /* in it.
        r"|(?P<unclosed>/\*.*)|(?P<sign>%%|\S)",
        re.S,
    )


def prepare(dialect: str) -> None:
    """Compile now what each process forked from this one would have to."""
    _lexer(dialect)


def tokens(sql: str, dialect: str) -> Iterator[re.Match[str]]:
    """Each one's ``lastgroup`` is comment, string, quoted, parameter, number, word, unclosed or sign."""
    return _lexer(dialect).finditer(sql)


def opening(sql: str, dialect: str) -> str:
    """The statement from its first word on."""
    first = next((one for one in tokens(sql, dialect) if one.lastgroup == "word"), None)
    return sql[first.start() :] if first else ""


def verb(sql: str, dialect: str) -> str:
    return next((one[0].upper() for one in tokens(sql, dialect) if one.lastgroup == "word"), "")


def split(script: str, dialect: str) -> list[str]:
    """Cut at semicolons, but not within the body of a trigger or a routine."""
    if ";" not in (whole := script.strip().rstrip(";")):
        return [whole] if whole else []
    found, start, depth, last = [], 0, 0, ""
    routine: bool | None = None
    for token in tokens(script, dialect):
        if token[0] == ";" and depth <= 0:
            if routine is not None:
                found.append(script[start : token.start()].strip())
            start, depth, routine = token.end(), 0, None
        elif token.lastgroup != "comment":
            if routine is None:
                routine = bool(_ROUTINE.match(script, token.start()))
            if routine:
                word = token[0].upper()
                if word in ("BEGIN", "CASE") and last not in ("END", "."):
                    depth += 1
                elif word == "END" and last != "." and not _CLOSES_OTHER.match(script, token.end()):
                    depth -= 1
                last = word
    return found if routine is None else [*found, script[start:].strip()]


def literals(sql: str, dialect: str) -> Iterator[re.Match[str]]:
    """The strings and numbers that make no difference to what a statement reads and writes."""
    if verb(sql, dialect) not in _ON_ROWS:
        return
    names_files = dialect == "duckdb" and _FILE_READER.search(sql)
    last, positions = "", False
    for token in tokens(sql, dialect):
        kind = token.lastgroup
        if kind == "number" and not (positions and last in ("BY", ",")):
            yield token
        elif kind == "string" and not (names_files or last in _BEFORE_NAME):
            if not (dialect == "duckdb" and last == "," and _FILE_NAME.search(token[0])):
                yield token
        elif kind == "word":
            positions = token[0].upper() == "BY" or (positions and token[0].upper() != "LIMIT")
        if kind != "comment":
            last = token[0].upper()


def shape(sql: str, dialect: str) -> str:
    """The statement with its values blanked and one of its rows. It has the same lineage."""
    sql = _with_one_row(sql, dialect)
    parts: list[str] = []
    at = 0
    for token in literals(sql, dialect):
        parts += sql[at : token.start()], "0" if token.lastgroup == "number" else "'?'"
        at = token.end()
    blanked = "".join(parts) + sql[at:]
    if not _NEXT_ROW.search(blanked):
        return blanked
    return re.sub(rf"(?i)(VALUES\s*{_ROW})(?:\s*,\s*{_ROW})++", r"\1", blanked)


def _with_one_row(sql: str, dialect: str) -> str:
    """A bulk insert can be megabytes, which is too much to go through token by token."""
    inside = rf"[^'\"()]++|{string_pattern(dialect)}|{_DOUBLE}"
    row = rf"\((?:{inside}|\((?:{inside})*+\))*+\)"
    if len(sql) < 200 or not (head := _TO_VALUES.match(sql)):
        return sql
    rows = re.compile(rf"\s*{row}((?:\s*,\s*{row})++)", re.S).match(sql, head.end())
    if not rows or re.search(r"\(\s*(?:SELECT|WITH)\b", rows[1], re.I):
        return sql
    return sql[: rows.start(1)] + sql[rows.end() :]


def pattern(sql: str, dialect: str) -> re.Pattern[str]:
    """Matches the statements that differ from this one only in their values."""
    parts: list[str] = []
    at = 0
    for token in literals(sql, dialect):
        sign = "-" if token.lastgroup == "number" else ""
        parts.append(re.escape(sql[at : token.start()].removesuffix(sign)))
        at = token.end()
    value = rf"(?:{string_pattern(dialect)}|-?{NUMBER}|NULL)"
    return re.compile(value.join([*parts, re.escape(sql[at:])]), re.S)


def before_only_row(sql: str) -> str | None:
    """An insert up to and with its last opening bracket, if that opens its only row.

    With no later bracket there is no subquery, so every such insert that starts alike has the same lineage.
    """
    start = sql.rpartition("(")[0]
    return f"{start}(" if sql.endswith(")") and _TO_VALUES.fullmatch(start.rstrip()) else None


def names(sql: str, dialect: str) -> set[str]:
    """Each word that could name a table or its schema, as it is written."""
    return {unquoted(one[0]) for one in tokens(sql, dialect) if one.lastgroup in ("word", "quoted")}


def database_in(namespace: str) -> str:
    """What DuckDB calls the database in a file."""
    return namespace.rpartition("/")[2].partition(".")[0]


def unquoted(token: str) -> str:
    return token[1:-1].replace(token[-1] * 2, token[-1]) if token[0] in "'\"`[" else token
