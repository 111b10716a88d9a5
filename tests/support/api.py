"""Calls an API that a test has started."""

import json
from http.client import HTTPConnection
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    body: object

    @property
    def message(self):
        return "\n".join(problem["message"] for problem in self.body["problems"])


class Caller:
    def __init__(self, url, token=None):
        self.url, self.token = url, token

    def __call__(self, method, path, body=None):
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=120)
        try:
            sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
            connection.request(method, path, sent, headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        is_json = text and response.getheader("Content-Type") == "application/json"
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
