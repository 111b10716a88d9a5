"""Reads an Airflow 2 or 3 database. Each query is short, so a running Airflow is not held up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    DateTime,
    Dialect,
    NullPool,
    Row,
    TypeDecorator,
    column,
    create_engine,
    func,
    inspect,
    make_url,
    null,
    select,
    table,
)
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.sql import Subquery

from cauce.model.problems import Refusal
from cauce.model.times import aware

AnyRow = Row[*tuple[Any, ...]]

_RUNS_PER_QUERY = 200
_HEARTBEAT = timedelta(seconds=30)
"""After which Airflow itself takes a scheduler for dead."""
_TIMES = {
    *("execution_date", "logical_date", "run_after", "data_interval_start", "data_interval_end"),
    *("queued_at", "start_date", "end_date", "latest_heartbeat"),
}
COLUMNS = {
    "connection": "conn_id conn_type description host schema login password port extra is_encrypted "
    "is_extra_encrypted",
    "variable": "key val description is_encrypted",
    "slot_pool": "pool slots description include_deferred",
    "dag": "dag_id is_paused",
    "job": "job_type state latest_heartbeat",
    "dag_run": "id dag_id run_id run_type state execution_date logical_date run_after data_interval_start "
    "data_interval_end queued_at start_date end_date conf",
    "task_instance": "dag_id run_id task_id map_index state try_number start_date end_date operator",
}
"""All that is read. A column that some version lacks reads as null."""


class _Utc(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and aware(value).astimezone(UTC)


class Source:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        inspector = inspect(connection)
        if lacking := sorted(COLUMNS.keys() - inspector.get_table_names()):
            raise Refusal(
                f"This is not an Airflow database: it has no table {lacking[0]!r}. "
                "`airflow config get-value database sql_alchemy_conn` prints its URL."
            )
        self._present = {name: {one["name"] for one in inspector.get_columns(name)} for name in COLUMNS}
        if "run_id" not in self._present["task_instance"]:
            raise Refusal("This database is from before Airflow 2.2. Upgrade a copy of it, and import that.")
        self.version = 3 if "run_after" in self._present["dag_run"] else 2

    def rows(self, name: str) -> Sequence[AnyRow]:
        return self._connection.execute(select(self._table(name))).all()

    def scheduler_is_running(self) -> bool:
        job = self._table("job").c
        running = (job.job_type == "SchedulerJob", job.state == "running")
        latest = self._connection.scalar(select(func.max(job.latest_heartbeat)).where(*running))
        return latest is not None and latest > datetime.now(UTC) - _HEARTBEAT

    def runs(self) -> Iterator[tuple[AnyRow, list[AnyRow]]]:
        """Yield each run with its tasks, in the order that they were made."""
        run, task, after = self._table("dag_run"), self._table("task_instance"), -1
        same_run = (task.c.dag_id == run.c.dag_id) & (task.c.run_id == run.c.run_id)
        page = select(run).order_by(run.c.id).limit(_RUNS_PER_QUERY)
        while found := self._connection.execute(page.where(run.c.id > after)).all():
            left, after = {row.id: row for row in found}, found[-1].id
            query = select(run.c.id, task).join_from(run, task, same_run).order_by(run.c.id)
            query = query.where(run.c.id.between(found[0].id, after)).execution_options(yield_per=1000)
            with self._connection.execute(query) as tasks:
                for id, own in groupby(tasks, lambda row: row.id):
                    yield from ((left.pop(bare), []) for bare in list(takewhile(id.__gt__, left)))
                    if id in left:
                        yield left.pop(id), list(own)
            yield from ((row, []) for row in left.values())
            self._connection.rollback()

    def _table(self, name: str) -> Subquery:
        wanted = COLUMNS[name].split()
        real = table(name, *(column(one, _Utc() if one in _TIMES else None) for one in wanted))
        shown = (real.c[one] if one in self._present[name] else null().label(one) for one in wanted)
        return select(*shown).subquery()


@contextmanager
def opened(text: str) -> Iterator[Source]:
    """The database itself is told to refuse any write."""
    url = _url(text)
    try:
        engine = create_engine(url, poolclass=NullPool)
    except ModuleNotFoundError:
        extra = "mysql" if url.get_backend_name() == "mysql" else "postgres"
        raise Refusal(f"This database needs a driver: pip install 'cauce[{extra}]'") from None
    try:
        try:
            connection = engine.connect()
        except TypeError as error:
            raise Refusal(f"The URL has an option that the driver does not know: {error}.") from None
        with connection:
            if engine.name == "postgresql":
                connection.execution_options(postgresql_readonly=True)
            elif engine.name == "mysql":
                # MySQL gives times in the session's zone.
                connection.exec_driver_sql("SET time_zone = '+00:00'")
                connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
            yield Source(connection)
    except DBAPIError as error:
        raise Refusal(f"Airflow's database cannot be read: {' '.join(str(error.orig).split())}") from None


def _url(text: str) -> URL:
    """Whichever driver Airflow used, ours reads. A refusal never quotes the text, which holds a password."""
    try:
        url = make_url(text.strip()) if "://" in text else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if "@" in (url.host or ""):
        raise Refusal("The URL's password has an @ in it. Write that as %40.")
    path = Path(url.database or "").expanduser()
    match url.get_backend_name():
        case "sqlite" if path.is_file():
            return URL.create(
                "sqlite", database=path.absolute().as_uri(), query={"mode": "ro", "uri": "true"}
            )
        case "sqlite" if "://" in text:
            raise Refusal(f"There is no file {path.absolute()}. An absolute path follows four slashes.")
        case "postgresql" | "postgres":
            return url.set(drivername="postgresql+psycopg")
        case "mysql" | "mariadb":
            return url.set(drivername="mysql+pymysql")
    raise Refusal(
        "Give a SQLite file that exists, or a URL such as sqlite:////path/airflow.db, "
        "postgresql://USER:PASSWORD@HOST/NAME or mysql://USER:PASSWORD@HOST/NAME."
    )
