"""A shop's sales as assets: a partition for each day, with checks, and a ranking made from all the days.

    cauce assets materialize examples/daily_sales.py --partition 2024-01-01...2024-01-21

It uses SQLite in `data/`. The tills are made up, and give the same sales each time that a day is asked for.
"""

import random
import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from dagster import (
    AssetCheckResult,
    AssetCheckSeverity,
    AssetCheckSpec,
    AssetExecutionContext,
    DailyPartitionsDefinition,
    Definitions,
    MaterializeResult,
    asset,
    asset_check,
    define_asset_job,
)

DATABASE = Path(__file__).resolve().parent / "data" / "sales.db"
DAYS = DailyPartitionsDefinition(start_date="2024-01-01", end_date="2024-04-01")
PRICES = {"BOLT-8": 450, "HOSE-5": 7550, "PUMP-2": 98000}


@contextmanager
def warehouse():
    # A backfill's runs write side by side, and SQLite has them take turns.
    with closing(sqlite3.connect(DATABASE, timeout=60)) as connection, connection:
        yield connection


def tills(day):
    chance = random.Random(day)
    is_sunday = date.fromisoformat(day).isoweekday() == 7
    products = chance.choices(list(PRICES), [20, 5, 1], k=chance.randint(*(2, 9) if is_sunday else (30, 60)))
    return [(day, product, PRICES[product]) for product in products]


@asset(partitions_def=DAYS, group_name="shop", check_specs=[AssetCheckSpec("has_ten_sales", asset="sales")])
def sales(context: AssetExecutionContext):
    """Each sale of one day. Making a day again replaces its rows."""
    rows = tills(context.partition_key)
    with warehouse() as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS sales (day TEXT, product TEXT, cents INTEGER)")
        connection.execute("DELETE FROM sales WHERE day = ?", [context.partition_key])
        connection.executemany("INSERT INTO sales VALUES (?, ?, ?)", rows)
    busy = AssetCheckResult(passed=len(rows) >= 10, severity=AssetCheckSeverity.WARN)
    return MaterializeResult(metadata={"rows": len(rows)}, check_results=[busy])


@asset_check(asset=sales, blocking=True)
def has_prices():
    """Every sale has a price."""
    with warehouse() as connection:
        (unpriced,) = connection.execute(
            "SELECT count(*) FROM sales WHERE coalesce(cents, 0) <= 0"
        ).fetchone()
    return AssetCheckResult(passed=unpriced == 0, metadata={"unpriced": unpriced})


@asset(partitions_def=DAYS, group_name="reports", deps=[sales], code_version="1")
def daily_revenue(context: AssetExecutionContext):
    """One row for each day."""
    day = [context.partition_key]
    with warehouse() as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS revenue (day TEXT PRIMARY KEY, cents INTEGER)")
        connection.execute("DELETE FROM revenue WHERE day = ?", day)
        connection.execute(
            "INSERT INTO revenue SELECT day, sum(cents) FROM sales WHERE day = ? GROUP BY day", day
        )
        (cents,) = connection.execute("SELECT total(cents) FROM revenue WHERE day = ?", day).fetchone()
    return MaterializeResult(metadata={"revenue": cents / 100})


@asset(group_name="reports", deps=[daily_revenue])
def best_days():
    """The five days with the most revenue. It goes stale whenever a day is made."""
    with warehouse() as connection:
        connection.execute("DROP TABLE IF EXISTS best_days")
        connection.execute(
            "CREATE TABLE best_days AS SELECT day, cents FROM revenue ORDER BY cents DESC LIMIT 5"
        )
        (best,) = connection.execute("SELECT day FROM best_days ORDER BY cents DESC").fetchone()
    return MaterializeResult(metadata={"best": best})


defs = Definitions(
    assets=[sales, daily_revenue, best_days],
    asset_checks=[has_prices],
    jobs=[define_asset_job("daily_sales", selection=[sales, daily_revenue])],
)
