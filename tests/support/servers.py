"""Throwaway database servers, on free loopback ports, each with a password."""

import os
import random
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support.command import until

# It has each character that a URI must encode, so every test that signs in also tests that.
PASSWORD = "s3cr:t/p@ss #1?%"
_SWITCHES = {}
# Each of pytest's workers has its own, below those that the system gives out.
_FIRST_PORT = 12_000 + 500 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 40)
_ports = cycle(random.sample(range(_FIRST_PORT, _FIRST_PORT + 500), 500))


@dataclass(frozen=True)
class Database:
    """Where a database is, with a way into it that does not go through Cauce."""

    kind: str
    name: str
    port: int | None = None
    host: str = "127.0.0.1"
    user: str = "tester"
    password: str = PASSWORD

    @property
    def uri(self):
        """As `AIRFLOW_CONN_*` takes it."""
        if self.kind == "sqlite":
            return f"sqlite://{self.name}"
        return (
            f"{self.kind}://{self.user}:{quote(self.password, safe='')}@{self.host}:{self.port}/{self.name}"
        )

    def connect(self):
        login = {"host": self.host, "port": self.port, "user": self.user, "password": self.password}
        if self.kind == "postgres":
            import psycopg

            return psycopg.connect(**login, dbname=self.name, autocommit=True)
        if self.kind == "mysql":
            import pymysql

            return pymysql.connect(**login, database=self.name, autocommit=True)
        import sqlite3

        return sqlite3.connect(self.name, isolation_level=None)

    def query(self, sql):
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall()) if cursor.description else None

    def sibling(self):
        """Make an empty database on the same server."""
        name = f"test_{secrets.token_hex(6)}"
        self.query(f"CREATE DATABASE {name}")
        return replace(self, name=name)

    @contextmanager
    def down(self):
        """Shut its server down, and start it again."""
        start, end = _SWITCHES[self.port]
        end()
        try:
            yield
        finally:
            start()

    def drop(self):
        main, force = ("postgres", "WITH (FORCE)") if self.kind == "postgres" else ("mysql", "")
        replace(self, name=main).query(f"DROP DATABASE {self.name} {force}")


class NotInstalled(Exception):
    pass


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda bin: -float(bin.parent.name))
    folders = [*map(str, debian), os.environ["PATH"], "/usr/sbin", "/usr/libexec"]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise NotInstalled(f"{name} is not installed (.ci/run names the Debian packages)")


def free_port():
    """Not one of the system's choosing, which any connection could take before the server has bound it."""
    for port in islice(_ports, 500):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError(f"The 500 ports from {_FIRST_PORT} are taken")


@contextmanager
def _scratch():
    """Yield a folder for a server, and the options that run a program as its owner: never root."""
    with tempfile.TemporaryDirectory(prefix="cauce-server-") as folder:
        # With a test's own home, it would be killed as one of that test's processes.
        environment = {name: text for name, text in os.environ.items() if name != "CAUCE_HOME"}
        options = {"cwd": folder, "stderr": subprocess.STDOUT, "env": environment | {"TMPDIR": folder}}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        yield Path(folder), options


def _prepare(command, options, **more):
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, **options, **more)
    assert done.returncode == 0, done.stdout


@contextmanager
def _serving(command, database, folder, options, stop):
    log = folder / "server.log"

    def answers():
        assert processes[-1].poll() is None, log.read_text()
        try:
            return database.query("SELECT 1")
        except Exception as error:
            if type(error).__name__ != "OperationalError":
                raise

    def start():
        with log.open("a") as output:
            processes.append(subprocess.Popen(command, stdout=output, **options))
        until(answers)

    def end():
        processes[-1].send_signal(stop)
        processes[-1].wait()

    processes, _SWITCHES[database.port] = [], (start, end)
    try:
        start()
        yield database
    finally:
        end()


@contextmanager
def running_postgres(host="127.0.0.1", durable=False):
    initdb = Path(program("initdb")).resolve()
    database = Database("postgres", "postgres", free_port(), host)
    with _scratch() as (folder, options):
        (folder / "password").write_text(database.password)
        (folder / "password").chmod(0o644)
        # SCRAM is slow on purpose, and the tests connect thousands of times.
        login = ["--username", database.user, "--pwfile", "password", "--auth", "md5"]
        _prepare([initdb, "--no-sync", "--no-locale", "--encoding", "UTF8", *login, "data"], options)
        with (folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet md5\n")
        command = [initdb.with_name("postgres"), "-D", "data", "-h", database.host, "-p", str(database.port)]
        with _serving(
            [*command, "-k", folder, f"--fsync={durable}"], database, folder, options, signal.SIGINT
        ):
            yield database


@contextmanager
def running_mariadb():
    install, server = program("mariadb-install-db"), program("mariadbd")
    database = Database("mysql", "mysql", free_port())
    with _scratch() as (folder, options):
        # Without --no-defaults it would take the socket and the data of the machine's own server.
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        _prepare([install, *common, "--skip-test-db", "--skip-name-resolve"], options)
        grant = f"GRANT ALL ON *.* TO {database.user}@'{database.host}' IDENTIFIED BY '{database.password}';"
        (folder / "init.sql").write_text(grant)
        (folder / "init.sql").chmod(0o644)
        command = [
            *(server, *common, f"--init-file={folder}/init.sql", f"--socket={folder}/socket"),
            *(f"--bind-address={database.host}", f"--port={database.port}", "--skip-name-resolve"),
            "--character-set-server=utf8mb4",
            *("--debug-no-sync", "--innodb-flush-method=nosync", "--innodb-file-per-table=0"),
        ]
        with _serving(command, database, folder, options, signal.SIGTERM):
            yield database


@contextmanager
def running_mysql(server):
    database = Database("mysql", "mysql", free_port())
    with _scratch() as (folder, options):
        common = ["--no-defaults", f"--datadir={folder}/data", "--performance-schema=0"]
        _prepare([server, *common, "--initialize-insecure"], options)
        user = f"{database.user}@'{database.host}'"
        (folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {user} IDENTIFIED BY '{database.password}';\n"
            f"GRANT ALL ON *.* TO {user};\n"
        )
        (folder / "init.sql").chmod(0o644)
        command = [
            *(server, *common, f"--init-file={folder}/init.sql", f"--socket={folder}/socket", "--mysqlx=0"),
            *(f"--bind-address={database.host}", f"--port={database.port}", "--skip-name-resolve"),
            "--tls-version=",
            *("--skip-log-bin", "--innodb-flush-log-at-trx-commit=0", "--innodb-file-per-table=0"),
        ]
        with _serving(command, database, folder, options, signal.SIGTERM):
            yield database


@pytest.fixture(scope="session")
def postgres_server():
    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb_server(request):
    mysqld = request.config.getoption("mysqld")
    with running_mysql(mysqld) if mysqld else running_mariadb() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty database."""
    return postgres_server.sibling()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server.sibling()


@pytest.fixture
def sqlite(tmp_path):
    return Database("sqlite", str(tmp_path / "data.db"))


@pytest.fixture(params=["sqlite", "postgres", "mariadb"])
def database(request):
    """An empty database of each kind in turn."""
    return request.getfixturevalue(request.param)
