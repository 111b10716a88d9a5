"""Hiding the credentials that SQL can hold."""

import re

from cauce.lineage.sqltext import tokens

_HIDDEN = "'***'"
_SENSITIVE = (
    r"passw(?:or)?d|passphrase|pwd|secret|token|credentials?|(?:access|account|api|private|master|encryption"
    r"|symmetric)_?key(?:_id)?|key_id|connection_string"
)
_ANY = re.compile(rf"{_SENSITIVE}|identified|crypt|hmac|\bkey\b|://", re.I)
_NAME = re.compile(rf"(?:^|[\W_])(?:{_SENSITIVE})(?:_hash)?\W?$|^key$", re.I)
# Every string after one of these is hidden, to the end of the statement.
_OPENS = re.compile(
    r"IDENTIFIED\b|CREDENTIALS\s*=?\s*[('\"]|ENCRYPTION\s*=\s*\(|SET\s+PASSWORD\b|PRAGMA\s+(?:re|hex)?key\b"
    r"|(?:CREATE|ALTER)\s+(?:(?:OR|REPLACE|PERSISTENT|TEMPORARY|TEMP)\s+)*SECRET\b"
    r"|(?:AES_(?:EN|DE)CRYPT|PGP_(?:SYM|PUB)_\w+|CRYPT|HMAC|ENCRYPT|DECRYPT|PASSWORD)\s*\(",
    re.I,
)
_TO_LAST_AT = re.compile(r"""(?<![^\s'"])[^\s'"]+(?=@)""")
_IN_URL = re.compile(r"(://[^/:@]*:).+")
_IN_TEXT = re.compile(
    rf"""((?:{_SENSITIVE}|\bsig|signature)"?\s*[=:]\s*)(?:''.*?''|"[^"]*"|[^\s;&'",)]+)"""
    r"""|((?:PASSWORD|IDENTIFIED\s+BY)\s+)(?:''.*?''(?!')|'[^']*'(?=.))""",
    re.I | re.S,
)


def publishable(sql: str, dialect: str = "") -> str:
    """The text with ``***`` for passwords, keys and tokens. It need not be valid, nor one statement."""
    if not _ANY.search(sql):
        return sql
    parts: list[str] = []
    at, rest, named, bare, last = 0, False, False, False, ""
    for token in tokens(sql, dialect):
        kind, text = token.lastgroup, token[0]
        shown = text
        if text == "'" and (rest or named):  # It is never closed.
            return "".join(parts) + sql[at : token.start()] + _HIDDEN
        if (
            (kind == "string" and (rest or named))
            or (bare and kind in ("word", "quoted", "number"))
            or (kind == "quoted" and named and last == "=" and dialect in ("", "sqlite"))
        ):
            shown = _HIDDEN
        elif kind == "unclosed":
            shown = "/* ***"
        elif kind == "string" and text[0] == "$":
            shown = "$" + publishable(text[1:-1], dialect) + "$"
        elif kind in ("string", "comment"):
            shown = _TO_LAST_AT.sub(lambda word: _IN_URL.sub(r"\1***", word[0]), text)
            shown = _IN_TEXT.sub(lambda found: f"{found[1] or found[2]}***", shown)
        if shown != text:
            parts += sql[at : token.start()], shown
            at = token.end()
        if kind == "comment":
            continue
        rest = text != ";" and (rest or (kind == "word" and bool(_OPENS.match(sql, token.start()))))
        word = text.upper()
        bare = last == "IDENTIFIED" and word == "BY"
        if word not in ("=", ":", ">", "TO", "AS", "U", "&"):
            named = kind in ("word", "quoted") and bool(_NAME.search(text))
        last = word
    return "".join(parts) + sql[at:]
