"""Stands where Python would, with just enough of Kubernetes' and BigQuery's APIs to accept work.

It runs Python with the arguments that it was given, and keeps each POST and DELETE in `requests.json`.
"""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_ENDED = {"name": "base", "image": "", "imageID": "", "ready": False, "restartCount": 0}
_ENDED["state"] = {"terminated": {"exitCode": 0, "finishedAt": "2026-01-01T00:00:00Z"}}
made, requests = {}, []


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        last = self.path.partition("?")[0].rpartition("/")[2]
        if self.command in ("POST", "DELETE"):
            requests.append([self.command, last, body])
        if self.command != "POST":
            found = made.get(last, {"items": [], "metadata": {}})
        elif last == "pods":
            status = {"phase": "Succeeded", "containerStatuses": [_ENDED]}
            found = made[body["metadata"]["name"]] = body | {"status": status}
        elif last == "jobs":
            done = {"status": {"state": "DONE"}, "statistics": {}, "jobComplete": True}
            found = made[body["jobReference"]["jobId"]] = body | done
        else:
            found = body
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(found).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass


threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 5000), Handler).serve_forever, daemon=True).start()
status = subprocess.call([sys.executable, *sys.argv[1:]])
Path("requests.json").write_text(json.dumps(requests))
sys.exit(status)
