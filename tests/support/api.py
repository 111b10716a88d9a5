"""Calls an API that a test has started."""

import json
from http.client import HTTPConnection
from typing import NamedTuple

import pytest
from msgspec.structs import replace

from cauce.store.catalog import versions, workflows
from cauce.store.database import Database
from cauce.store.settings import read_settings


class Answer(NamedTuple):
    status: int
    body: object

    @property
    def message(self):
        if "detail" in self.body:  # As Airflow's routes put it.
            return str(self.body["detail"])
        return "\n".join(problem["message"] for problem in self.body["problems"])


class Caller:
    def __init__(self, url, token=None):
        self.url, self.token = url, token
        self.sends = {"Content-Type": "application/json"}
        self.received = None
        """The headers of the last answer."""

    def __call__(self, method, path, body=None, headers=None):
        headers = {name: value for name, value in (self.sends | (headers or {})).items() if value}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        try:
            sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, sent, headers)
            response = connection.getresponse()
            text, self.received = response.read().decode(), response.headers
        finally:
            connection.close()
        is_json = text and response.getheader("Content-Type") in (
            "application/json",
            "application/problem+json",
        )
        return Answer(response.status, json.loads(text) if is_json else text)

    def ok(self, method, path, body=None):
        answer = self(method, path, body)
        assert answer.status < 300, answer
        return answer.body

    def get(self, path):
        return self.ok("GET", path)

    def post(self, path, **body):
        return self.ok("POST", path, body)

    def as_role(self, role):
        return Caller(self.url, self.post("/api/tokens", role=role)["token"])

    def as_user(self, name, role):
        """Add a user, and return a browser that they are signed in to."""
        self.post("/api/users", name=name, role=role)
        browser = Browser(self.url)
        browser.post("/api/sign-in", code=self.post("/api/sign-in-links", name=name)["code"])
        return browser


class Browser(Caller):
    """Calls as the pages do. It keeps the last cookie even when told to drop it."""

    def __init__(self, url):
        super().__init__(url)
        self.sends["X-Requested-With"] = "cauce"

    def __call__(self, *request, **options):
        answer = super().__call__(*request, **options)
        if (cookie := self.received["Set-Cookie"]) and "Max-Age=0" not in cookie:
            self.sends["Cookie"] = cookie.partition(";")[0]
        return answer


@pytest.fixture
def api(clean_environment):
    """The API of the test's home, called as its owner. No scheduler runs, so what is queued stays queued."""
    from cauce.server.process.listening import Api

    settings = read_settings()
    with Database.of(settings) as database, Api(database, settings, "127.0.0.1", 0) as listening:
        yield Caller(listening.url, listening.token)


@pytest.fixture
def load(cauce):
    """Write files into a folder, and make their workflows the server's."""
    from cauce.cli.folders import load_once

    def load(**sources):
        for name, source in sources.items():
            cauce.write(source, f"dags/{name}.py")
        load_once(cauce.folder / "dags")

    return load


def guess_catch_up(id):
    """Make a workflow's catch-up one that nobody has asked for."""
    with Database.of(read_settings()) as database, database.write() as connection:
        stored = workflows.find(connection, id)
        guessed = replace(stored.starters[0].spec, catchup=True, catchup_guessed=True)
        spec = replace(versions.spec_of(connection, stored.version), starters=(guessed,))
        workflows.register(connection, spec, versions.code_of(connection, stored.version), stored.changed_at)
