"""Validates events, facets included, against OpenLineage's JSON schemas.

    python -m tests.support.openlineage_schemas FOLDER EVENTS.jsonl...

FOLDER holds the specification's schemas, at any depth. The suite has no copy of them, and checks events
against the classes that OpenLineage's client has generated from them.
"""

import json
import re
import sys
from collections import Counter
from datetime import datetime
from functools import cache
from pathlib import Path
from uuid import UUID

import attr
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?:[\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*", re.ASCII)
_formats = FormatChecker(["uuid"])
_formats.checks("uri")(lambda text: not isinstance(text, str) or _URI.fullmatch(text))
_formats.checks("date-time", ValueError)(lambda text: datetime.fromisoformat(text).tzinfo)


def facets_of(event):
    datasets = [*event["inputs"], *event["outputs"]]
    for part in (event["run"], event["job"], *datasets):
        for key in ("facets", "inputFacets", "outputFacets"):
            yield from part.get(key, {}).items()


class Schemas:
    def __init__(self, folder):
        found = [json.loads(path.read_text()) for path in Path(folder).rglob("*.json")]
        schemas = {one["$id"]: one for one in found if isinstance(one, dict) and "$id" in one}
        self._registry = Registry().with_resources(
            (id, Resource.from_contents(one)) for id, one in schemas.items()
        )
        self._standard = {
            name: id + target["$ref"]
            for id, one in schemas.items()
            for name, target in one.get("properties", {}).items()
            if "$ref" in target
        }

    def problems(self, event):
        """A facet must fit the schema that it names, and the one that goes with its key."""
        checks = [("the event", event, event["schemaURL"])]
        for name, facet in facets_of(event):
            checks.append((name, facet, facet["_schemaURL"]))
            # Three facets go by this key.
            if name in self._standard and name not in ("tags", "ownership", "documentation"):
                checks.append((name, facet, self._standard[name]))
        for name, part, url in checks:
            validator = Draft202012Validator({"$ref": url}, registry=self._registry, format_checker=_formats)
            yield from (
                f"{name}, at {error.json_path}: {error.message}" for error in validator.iter_errors(part)
            )


@cache
def _classes():
    from openlineage.client import event_v2, facet_v2

    found = [
        event_v2.RunEvent,
        *(one for module in vars(facet_v2).values() for one in getattr(module, "__dict__", {}).values()),
    ]
    return {one._get_schema(): one for one in found if isinstance(one, type) and "_get_schema" in vars(one)}


def assert_as_the_client_has_it(event):
    assert UUID(event["run"]["runId"]).version == 7
    assert datetime.fromisoformat(event["eventTime"]).tzinfo
    for part, url in [
        (event, event["schemaURL"]),
        *((one, one["_schemaURL"]) for _, one in facets_of(event)),
    ]:
        assert _URI.fullmatch(part.get("_producer") or part["producer"])
        if not url.endswith("/BaseFacet"):
            fields = attr.fields(_classes()[url])
            required = {one.name for one in fields if one.default is attr.NOTHING}
            assert required <= part.keys() <= {one.name for one in fields}, url


def main(folder, *files):
    schemas, facets = Schemas(folder), Counter()
    events = [json.loads(line) for file in files for line in Path(file).read_text().splitlines()]
    problems = [f"{event['job']['name']}: {one}" for event in events for one in schemas.problems(event)]
    facets.update(name for event in events for name, _ in facets_of(event))
    print(*problems, f"{len(events)} events, {len(problems)} problems. Facets: {dict(facets)}", sep="\n")
    return int(bool(problems or not events))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
