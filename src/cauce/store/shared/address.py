"""Reads a store's URL. No message here may repeat it: it holds a password."""

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from cauce.model.problems import Refusal
from cauce.store.shared.dialect import Dialect

_EXTRAS = {"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql", "mariadb": "mysql"}
_FORM = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, or the same with mysql://"


def dialect_for(text: str) -> Dialect:
    url = _parsed(text.strip())
    if (extra := _EXTRAS.get(url.get_backend_name())) is None:
        raise Refusal(f"A store's URL must be {_FORM}. For SQLite, give none: that store lies in the home.")
    if not url.database:
        raise Refusal(f"The store's URL names no database. It must be {_FORM}.")
    try:
        if extra == "postgres":
            from cauce.store.shared.postgres import Postgres

            return Postgres(url)
        from cauce.store.shared.mysql import MySql

        return MySql(url)
    except ImportError as error:
        raise Refusal(
            f"The store's driver cannot be imported ({error}). Install it: pip install 'cauce[{extra}]'"
        ) from None


def label(url: URL) -> str:
    return URL.create(url.get_backend_name(), None, None, url.host, url.port, url.database).render_as_string()


def _parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise Refusal(f"The store's URL cannot be read. It must be {_FORM}.") from None
    # The rest of a password would be taken for the host, and shown as such.
    if text.count("@") > 1 + (url.username or "").count("@"):
        raise Refusal("The store's URL has several @. In a password, write it as %40.")
    return url
