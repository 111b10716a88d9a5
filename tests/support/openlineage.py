"""A collector on loopback, and checks of the events that it is sent."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.command import until

ENDS = ("COMPLETE", "FAIL", "ABORT")


class Collector:
    """`answer(event)` gives the status. While `awake` is clear, it hangs and then takes nothing."""

    def __init__(self, stack, port=0):
        self.events, self.requests = [], []
        self.answer = lambda event: 201
        self.awake = threading.Event()
        self.awake.set()
        collector = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                event = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
                collector.requests.append((self.path, self.headers))
                status = collector.answer(event) if collector.awake.is_set() else 503
                collector.awake.wait()
                if status < 300:
                    collector.events.append(event)
                self.send_response(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", port), Handler))
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        stack.callback(server.shutdown)
        stack.callback(self.awake.set)
        self.url = f"http://127.0.0.1:{server.server_port}"

    def until_ended(self, workflow, runs=1):
        until(lambda: sum(name == workflow and kind in ENDS for kind, name in told(self.events)) >= runs)
        return self.events


def told(events):
    return [(event["eventType"], event["job"]["name"]) for event in events]


def end_of(events, job):
    return [event for event in events if event["job"]["name"] == job and event["eventType"] in ENDS][-1]


def names(datasets):
    return [dataset["name"] for dataset in datasets]


def assert_paired(events):
    """Each run starts once and then ends once, and an attempt does both while its parent is open."""
    seen, unended = set(), {}
    for event in events:
        id, parent = event["run"]["runId"], event["run"]["facets"].get("parent")
        assert not parent or parent["run"]["runId"] in unended, event
        if event["eventType"] == "START":
            assert id not in seen, event
            seen.add(id)
            unended[id] = event
        else:
            assert event["eventType"] in ENDS
            assert id in unended, event
            assert unended.pop(id)["job"]["name"] == event["job"]["name"]
    assert not unended, told(unended.values())
