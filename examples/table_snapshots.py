"""Keep 30 days of daily copies of some tables. `table_snapshots.json` gives the name, schedule and tables.

    cauce run examples/table_snapshots.py

It uses SQLite in `data/`. For a server, set AIRFLOW_CONN_SHOP, say to mysql://etl:PASSWORD@HOST/shop.
"""

import json
import os
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from airflow import DAG
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

HERE = Path(__file__).resolve().parent
SETTINGS = HERE / "table_snapshots.json"

os.environ.setdefault("AIRFLOW_CONN_SHOP", f"sqlite://{quote(str(HERE))}/data/shop.db")

# Deleting the day first makes a rerun replace its copy rather than add another.
SNAPSHOT = """
CREATE TABLE IF NOT EXISTS {{ params.table }}_history AS
SELECT '{{ ds }}' AS taken_on, source.* FROM {{ params.table }} AS source WHERE 1 = 0;
DELETE FROM {{ params.table }}_history WHERE taken_on = '{{ ds }}';
INSERT INTO {{ params.table }}_history SELECT '{{ ds }}', source.* FROM {{ params.table }} AS source;
"""

CLEAR = """
{% for table in params.tables %}
DELETE FROM {{ table }}_history WHERE taken_on <= '{{ macros.ds_add(ds, -30) }}';
{% endfor %}
"""


def build_dag(name, schedule, tables):
    # The names become part of SQL statements.
    if not (isinstance(tables, list) and tables and all(str(table).isidentifier() for table in tables)):
        raise ValueError(
            f"In {SETTINGS.name}, 'tables' must list one or more plain table names, not {tables}"
        )

    shared = {"conn_id": "shop", "split_statements": True}
    with DAG(
        name, schedule=schedule, start_date=datetime(2024, 1, 1), catchup=False, default_args=shared
    ) as dag:
        init = SQLExecuteQueryOperator(task_id="init", sql="sample_shop.sql")
        snapshots = [
            SQLExecuteQueryOperator(task_id=f"snapshot_{table}", sql=SNAPSHOT, params={"table": table})
            for table in tables
        ]
        clear = SQLExecuteQueryOperator(task_id="clear", sql=CLEAR, params={"tables": tables})
        init >> snapshots >> clear
    return dag


settings = json.loads(SETTINGS.read_bytes())
globals()[settings["name"]] = build_dag(**settings)
