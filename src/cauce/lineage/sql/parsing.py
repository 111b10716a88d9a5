"""From a statement's text to its tree, with help where sqlglot lacks a spelling."""

import logging
import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, TokenError

from cauce.lineage.sql.relations import Unreadable
from cauce.lineage.sqltext import opening, tokens

# It would log each statement that it does not know, credentials included.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_NAME = r"""(?:[\w$]+|"[^"]+"|`[^`]+`)(?:\.(?:[\w$]+|"[^"]+"|`[^`]+`))*"""
_TEXT = r"""(?:'(?:[^'\\]|\\.|'')*'|"[^"]*"|:p)"""
_MOVES_NO_DATA = re.compile(
    r"(?:BEGIN(?:\s+(?:TRAN\w*|WORK|DEFERRED|IMMEDIATE|EXCLUSIVE|ISOLATION|READ)\b|\s*$)|START|COMMIT|END|ABORT"
    r"|ROLLBACK|SAVEPOINT|RELEASE|XA|PRAGMA|SHOW|DESC|DESCRIBE|EXPLAIN|ANALY[SZ]E|VACUUM|REINDEX|CLUSTER|GRANT"
    r"|REVOKE|COMMENT|LOCK|UNLOCK|LISTEN|UNLISTEN|NOTIFY|DISCARD|RESET|CHECKPOINT|FLUSH|OPTIMIZE|CHECK|REPAIR"
    r"|INSTALL|FORCE|LOAD(?!\s+(?:DATA|XML)\b)|DETACH|DEALLOCATE|PREPARE|FETCH|MOVE|CLOSE|KILL|GO"
    r"|SET(?!\s+(?:SESSION\s+|LOCAL\s+)?(?:search_path|schema)\b)(?!.*\bSELECT\b)"
    r"|(?:CREATE|ALTER|DROP)\s+(?:(?:OR\s+REPLACE|UNIQUE|FULLTEXT|SPATIAL|TEMP\w*|PERSISTENT|CONSTRAINT"
    r"|DEFINER\s*=\s*\S+)\s+)*(?:INDEX|SCHEMA|DATABASE|SEQUENCE|TYPE|DOMAIN|EXTENSION|ROLE|USER|GROUP|SECRET"
    r"|FUNCTION|PROCEDURE|TRIGGER|EVENT|MACRO|POLICY|SERVER|STATISTICS|RULE|AGGREGATE|PUBLICATION|SUBSCRIPTION"
    r"|DEFAULT|SYSTEM|SESSION|STAGE|WAREHOUSE))(?!\w)",
    re.I | re.S,
)
_MYSQL_HINTS = r"(?:\s+(?:LOW_PRIORITY|HIGH_PRIORITY|DELAYED|QUICK|IGNORE))*"
# Spellings that sqlglot lacks, and one that it has with the same lineage.
_RESPELLED = [
    (re.compile(pattern, re.I | re.S), replacement)
    for pattern, replacement in [
        (
            rf"^(?:INSERT|REPLACE){_MYSQL_HINTS}\s+(?!OR\b|OVERWRITE\b|ALL\b|FIRST\b)(?:INTO\b)?",
            "INSERT INTO ",
        ),
        (rf"^(UPDATE|DELETE){_MYSQL_HINTS}\s", r"\1 "),
        (r"^(INSERT\b.*?)\bOVERRIDING\s+(?:SYSTEM|USER)\s+VALUE\b", r"\1"),
        (r"^EXPLAIN\s+(?:ANALY[SZ]E(?:\s+VERBOSE)?|\([^)]*\bANALY[SZ]E\b(?!\s+(?:FALSE|OFF))[^)]*\))\s*", ""),
        (rf"^DECLARE\s+{_NAME}\s+[\w\s]*?CURSOR\s+(?:WITH(?:OUT)?\s+HOLD\s+)?FOR\b", ""),
        (r"^(CREATE\b.*)\bWITH\s+DATA$", r"\1"),
        (r"^(CREATE\s+MATERIALIZED\b.*)\bWITH\s+NO\s+DATA$", r"\1"),
        (r"^(CREATE\b[^(]*?\bAS)\s+((?:UN)?PIVOT\s.*)", r"\1 SELECT * FROM (\2)"),
        (r"^TABLE\s", "SELECT * FROM "),
        (r"^TRUNCATE\s+(?!TABLE\b)", "TRUNCATE TABLE "),
        (r"^(CREATE\b.*)\bWITH\s+(?:CASCADED\s+|LOCAL\s+)?CHECK\s+OPTION$", r"\1"),
        (r"^(CREATE\b.*?)\bON\s+COMMIT\s+(?:DROP|DELETE\s+ROWS|PRESERVE\s+ROWS)\b", r"\1"),
        (r"^(CREATE\s+TABLE\b.*\))(?:\s*,?\s*(?:WITHOUT\s+ROWID|STRICT))+$", r"\1"),
        (rf"^CREATE\s+VIRTUAL\s+(TABLE\s+(?:IF\s+NOT\s+EXISTS\s+)?{_NAME}).*", r"CREATE \1"),
        (r"^CREATE\s+(?:LOCAL|GLOBAL)\s+TEMP", "CREATE TEMP"),
        (
            r"^REFRESH\s+MATERIALIZED\s+VIEW\s+(?:CONCURRENTLY\s+)?" rf"({_NAME}).*",
            r"INSERT OVERWRITE TABLE \1",
        ),
        (
            rf"^LOAD\s+(?:DATA|XML)\s+[\w\s]*?IN(?:FILE|PATH)\s+({_TEXT})[\w\s]*?INTO\s+TABLE\s+({_NAME}).*",
            r"COPY \2 FROM \1",
        ),
        (
            rf"^(SELECT\b.*?)\bINTO\s+(?:OUT|DUMP)FILE\s+({_TEXT})(?:{_TEXT}|[\w\s])*?(\bFROM\b.*)?$",
            r"COPY (\1 \3) TO \2",
        ),
        (r"^(SELECT\b.*?)\bINTO\s+@\w+(?:\s*,\s*@\w+)*", r"\1"),
        (rf"^(COPY\s.*\b(?:FROM|TO))\s+(?:PROGRAM\s+{_TEXT}|STDIN\b|STDOUT\b).*", r"\1 STDIN"),
    ]
]
_UNLOAD = re.compile(rf"UNLOAD\s*\(\s*'((?:[^']|'')*)'\s*\)\s*TO\s+({_TEXT}).*", re.I | re.S)
_RENAMES = re.compile(rf"({_NAME})\s+TO\s+({_NAME})", re.I)
_ALTERED = re.compile(
    rf"ALTER\s+(?:TABLE|(?:MATERIALIZED\s+)?VIEW)\s+(?:IF\s+EXISTS\s+)?(?:ONLY\s+)?({_NAME})\s+(?!RENAME\s+TO|AS\b)",
    re.I,
)
_SEARCH_PATH = re.compile(
    r"SET\s+(?:SESSION\s+|LOCAL\s+)?(?:search_path|schema)\s*(?:TO\b|=)?(.*)", re.I | re.S
)


class SearchPath(exp.Expression):
    arg_types = {"expressions": True}


def parse(sql: str, dialect: str) -> list[exp.Expr]:
    """No tree for a statement that moves no data, and several for one that is short for several."""
    text = _without_parameters(sql, dialect)
    if unload := _UNLOAD.fullmatch(text):
        query = unload[1].replace("''", "'")
        text = f"COPY ({query}) TO {unload[2]}"
    for pattern, replacement in _RESPELLED:
        text = pattern.sub(replacement, text, count=1)
    if not text or _MOVES_NO_DATA.match(opening(text, dialect)):
        return []
    if path := _SEARCH_PATH.fullmatch(text):
        names = re.findall(r'"[^"]+"|[\w$]+', path[1])
        schemas = [exp.Identifier(this=one.strip('"'), quoted=one[0] == '"') for one in names]
        return [SearchPath(expressions=[one for one in schemas if one.name != "$user"])]
    if re.match(r"RENAME\s+TABLES?\s", text, re.I):
        return [_tree(f"ALTER TABLE {old} RENAME TO {new}", dialect) for old, new in _RENAMES.findall(text)]
    try:
        return [_tree(text, dialect)]
    except Unreadable:
        if not (altered := _ALTERED.match(text)):
            raise
        return [exp.Alter(this=exp.to_table(altered[1], dialect=dialect), kind="TABLE", actions=[])]


def _tree(text: str, dialect: str) -> exp.Expr:
    try:
        tree = sqlglot.parse_one(text, dialect)
    except ParseError as error:
        # Its own message quotes the statement.
        near = error.errors[0].get("highlight") if error.errors else None
        is_plain = (
            near
            and re.fullmatch(r"[A-Za-z_]{1,30}|\W", near)
            and not re.search(f"['\"]{re.escape(near)}", text)
        )
        raise Unreadable(
            f"The parser stopped at {near!r}." if is_plain else "The parser could not read it."
        ) from None
    except TokenError:
        raise Unreadable("A quote or a comment is not closed.") from None
    if isinstance(tree, exp.Command | exp.Execute):
        word = text.split()[0].upper()
        if word in ("CALL", "DO", "EXEC", "EXECUTE"):
            raise Unreadable(f"What {word} reads and writes is decided inside the database.")
        raise Unreadable("The parser does not know this form of statement.")
    return tree


def _without_parameters(sql: str, dialect: str) -> str:
    """With one spelling for parameters, and no comments."""
    parts: list[str] = []
    at, last = 0, ""
    for token in tokens(sql, dialect):
        kind, text = token.lastgroup, token[0]
        if kind == "parameter":
            text = "(:p)" if last in ("IN", "VALUES") else " :p"
        elif kind == "comment":
            text = " "
        elif text == "%%":
            text = "%"
        elif text == "{" and sql[token.end() : token.end() + 1] in ("{", "%"):
            raise Unreadable("It has a template that was not rendered.")
        if token[0] in ("%b", "%t") and re.fullmatch(r"\w", sql[token.start() - 1 : token.start()]):
            text = token[0]  # As in `a%b`.
        parts += sql[at : token.start()], text
        at, last = token.end(), token[0].upper()
    return "".join(parts).strip()
