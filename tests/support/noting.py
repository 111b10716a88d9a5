"""Serving some files, whose tasks note down what they saw."""

import json

from cauce.model.states import ACTIVE

NOTES = """
import json

def note(name, *values):
    with open(f"{FOLDER}/{name}.jsonl", "a") as file:
        file.write(json.dumps(values, default=str) + "\\n")
"""


def start(server, env=None, **files):
    server.write(f"FOLDER = {str(server.folder.parent)!r}\n{NOTES}", "notes.py")
    for name, source in files.items():
        server.write(source, f"{name}.py")
    server.start(env=env)


def noted(server, name, least=0):
    path = server.folder.parent / f"{name}.jsonl"

    def lines():
        return path.read_text().split("\n")[:-1] if path.exists() else []

    server.until(lambda: len(lines()) >= least)
    return list(map(json.loads, lines()))


def settled(server, workflow, count):
    server.loaded(workflow)
    server.until(lambda: sum(run.state not in ACTIVE for run in server.runs(workflow)) >= count)
    return server.runs(workflow)
