"""The one spelling of each dataset, so that what is declared, observed and received joins up."""

import os
import re
from typing import NamedTuple
from urllib.parse import unquote

FILE = "file"
ASSET = "asset"

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
_QUERY = re.compile(r"\?[^/]*=.*", re.DOTALL)
_SCHEMES = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "s3a": "s3",
    "s3n": "s3",
    "gcs": "gs",
    "local": FILE,
}
_PORTS = {"postgres": 5432, "mysql": 3306, "mssql": 1433, "redshift": 5439, "oracle": 1521, "trino": 8080}
_DATABASES = {*_PORTS, "snowflake", "bigquery"}
_BUCKETS = {"s3", "gs", "abfs", "abfss", "wasb", "wasbs", "az", "oss"}
_CONTAINER_AT_ACCOUNT = {"abfs", "abfss", "wasb", "wasbs"}


class Name(NamedTuple):
    namespace: str
    name: str


def of_location(location: str) -> Name:
    """Name what a URI or a path points at. A relative path is taken from the working directory."""
    # In fsspec's chains, such as `simplecache::s3://...`, the last link is where the data is.
    if "::" in location and _URI.fullmatch(last := location.rpartition("::")[2]):
        location = last
    if not (uri := _URI.fullmatch(location)):
        return of_path(location.removeprefix("file:") if location.startswith("file:/") else location)
    scheme, authority, path = _scheme(uri[1]), uri[2], uri[3]
    if scheme == FILE:
        return of_path(unquote(path if authority == "localhost" else authority + path))
    # A password may hold a slash, which ends the authority early.
    if "@" in path and re.fullmatch(r"[^@\[]*:\d*[^\d@][^@]*", authority):
        authority, slash, path = path.partition("@")[2].partition("/")
        path = slash + path
    if scheme not in _CONTAINER_AT_ACCOUNT or ":" in authority.rpartition("@")[0]:
        authority = authority.rpartition("@")[2]
    if "?" in authority:
        authority, path = authority.partition("?")[0], ""
    # In a bucket, a question mark may be part of a key or a pattern.
    path = _QUERY.sub("", path) if scheme in _BUCKETS else re.split("[?#]", path)[0]
    if scheme in _DATABASES:
        parts = [unquote(part) for part in path.split("/") if part]
        if scheme == "bigquery":
            return Name(scheme, ".".join([authority, *parts]))
        return Name(of_server(scheme, authority), ".".join(parts) or "/")
    return Name(f"{scheme}://{authority}", (path.strip if scheme in _BUCKETS else path.rstrip)("/") or "/")


def of_path(path: str) -> Name:
    """Links stay as they were written, and bytes that are not UTF-8 are escaped."""
    whole = os.path.abspath(path).encode(errors="backslashreplace").decode()  # noqa: PTH100
    return Name(FILE, "/" + whole.lstrip("/"))


def of_asset(key: str) -> Name:
    """Name an asset by its URI or absolute path, or else by its name or its key joined with slashes."""
    is_location = (
        key.startswith(("/", "file:/")) or _URI.fullmatch(key) or _URI.fullmatch(key.rpartition("::")[2])
    )
    return of_location(key) if is_location else Name(ASSET, key)


def of_server(scheme: str, host: str, port: int | str | None = None) -> str:
    """Return a database server's namespace. The host may have its port with it."""
    scheme, host = _scheme(scheme), host.lower()
    if host.count(":") > 1 and not host.startswith("["):
        host = f"[{host}]"
    port = None if re.search(r":\d+$", host) else port or _PORTS.get(scheme)
    return f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}"


def canonical(namespace: str, name: str) -> Name:
    """Respell a name that came from another producer, or from a user's own code."""
    if namespace in (FILE, "file://", "file://localhost"):
        return Name(FILE, "/" + name.lstrip("/"))
    if not (uri := _URI.fullmatch(namespace)) or uri[3].strip("/"):
        return Name(namespace, name)
    scheme = _scheme(uri[1])
    if scheme in _BUCKETS:
        return Name(of_location(namespace).namespace, name.strip("/") or "/")
    if scheme in _PORTS and uri[2]:
        return Name(of_server(scheme, uri[2].rpartition("@")[2]), name)
    return Name(f"{uri[1]}://{uri[2].rpartition('@')[2]}", name)


def is_server(namespace: str) -> bool:
    """Say whether a namespace is a database server's, so that its names begin with a database."""
    return namespace.partition("://")[0] in _DATABASES


def _scheme(given: str) -> str:
    scheme = given.lower().partition("+")[0]
    return _SCHEMES.get(scheme, scheme)
