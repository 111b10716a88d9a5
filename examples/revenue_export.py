"""Query revenue by customer, save it as a CSV file, and read that file in a third task.

    cauce run examples/revenue_export.py

It uses SQLite in `data/`. For a server, set AIRFLOW_CONN_SHOP, say to postgres://etl:PASSWORD@HOST/shop.
"""

import csv
import os
from pathlib import Path
from urllib.parse import quote

from airflow import DAG
from airflow.lineage.entities import File
from airflow.operators.python import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator

DATA = Path(__file__).resolve().parent / "data"
REPORT = DATA / "revenue.csv"

os.environ.setdefault("AIRFLOW_CONN_SHOP", f"sqlite://{quote(str(DATA))}/shop.db")

REVENUE = """
SELECT TRIM(customers.name), COUNT(*), SUM(orders.cents) AS cents
FROM orders JOIN customers ON customers.id = orders.customer_id
GROUP BY customers.id, customers.name
ORDER BY cents DESC
"""


def save_csv(rows):
    with REPORT.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("customer", "orders", "cents"), *rows])


def summarize():
    with REPORT.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    total = sum(int(row["cents"]) for row in rows)
    print(f"{len(rows)} customers spent {total / 100:,.2f}")
    return total


with DAG("revenue_export", schedule=None, doc_md=__doc__):
    seed = SQLExecuteQueryOperator(
        task_id="seed", conn_id="shop", sql="sample_shop.sql", split_statements=True
    )
    query = SQLExecuteQueryOperator(task_id="query", conn_id="shop", sql=REVENUE)

    # `query.output` passes the rows, and makes this task wait for them.
    save = PythonOperator(
        task_id="save_csv",
        python_callable=save_csv,
        op_kwargs={"rows": query.output},
        outlets=[File(url=str(REPORT))],
    )
    read = PythonOperator(task_id="summarize", python_callable=summarize, inlets=[File(url=str(REPORT))])

    seed >> query
    save >> read
