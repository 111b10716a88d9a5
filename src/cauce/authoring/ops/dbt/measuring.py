"""Asks the database, through one more call of dbt, for the rows and columns of what was built."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from cauce.authoring.ops.dbt.process import Dbt
from cauce.authoring.ops.metadata import TableColumn, TableSchema
from cauce.authoring.ops.running.logs import log

_MARK = "cauce-measured "
_AT_ONCE = 300
"""One argument of a command holds 128 kB."""
_TEMPLATE = """
{% if execute %}{% for id, database, schema, name, rows, columns in TABLES %}
  {% set relation = adapter.get_relation(database=database, schema=schema, identifier=name) %}
  {% if relation %}
    {% set count = run_query("select count(*) from " ~ relation).rows[0][0] | int if rows else none %}
    {% set found = [] %}
    {% for column in (adapter.get_columns_in_relation(relation) if columns else []) %}
      {% do found.append([column.name, column.data_type]) %}
    {% endfor %}
    {% do log("MARK" ~ tojson([id, count, found]), info=true) %}
  {% endif %}
{% endfor %}{% endif %}
""".replace("MARK", _MARK)


def measured(
    dbt: Dbt,
    arguments: Sequence[str],
    target_path: Path,
    built: Sequence[Mapping[str, Any]],
    rows: bool,
    columns: bool,
) -> dict[str, dict[str, Any]]:
    """Return metadata by unique id. ``arguments`` are those that built them. Views are not counted."""
    tables = []
    for node in built:
        name = (node["node_relation"].get(key, "") for key in ("database", "schema", "alias"))
        tables.append([node["unique_id"], *name, rows and node.get("materialized") != "view", columns])
    kept = ("--vars", "--target", "-t", "--profile", "--profiles-dir")
    options = [word for pair in pairwise(arguments) if pair[0] in kept for word in pair]
    options += [word for word in arguments if "=" in word and word.partition("=")[0] in kept]
    found: dict[str, dict[str, Any]] = {}
    for start in range(0, len(tables), _AT_ONCE):
        text = _TEMPLATE.replace("TABLES", json.dumps(tables[start : start + _AT_ONCE], ensure_ascii=False))
        # Without --no-write-json it would replace the run_results.json of the build.
        process = dbt.start(["compile", "--no-write-json", "--inline", text, *options], target_path)
        for message in (str(event["info"].get("msg")) for event in process.events(echo=False)):
            if message.startswith(_MARK):
                id, count, names = json.loads(message.removeprefix(_MARK))
                found[id] = {} if count is None else {"dagster/row_count": count}
                if names:
                    found[id]["dagster/column_schema"] = TableSchema([TableColumn(*one) for one in names])
        if error := process.finish(echo=False):
            log.warning("The tables were built, but their rows and columns could not be read: %s", error)
    return found
