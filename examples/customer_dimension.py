"""Build a data mart's customer dimension, `mart.dim_customer`, from the tables of `shop`.

    cauce run examples/customer_dimension.py -c examples/customer_dimension.yaml
    python examples/customer_dimension.py [CONFIG]

The config chooses the database. `shop` and `mart` are files in `data/` on SQLite, databases on MariaDB,
and schemas on PostgreSQL.
"""

import os
import sqlite3
import sys
import warnings
from contextlib import closing
from pathlib import Path
from typing import Literal

import pandas as pd
import sqlalchemy as sa
import yaml
from dagster import Config, ConfigurableResource, In, Nothing, OpExecutionContext, job, op

HERE = Path(__file__).resolve().parent

# pandas reads well from a driver's own connection, but warns about any other than SQLite's.
warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")


class Warehouse(ConfigurableResource):
    kind: Literal["sqlite", "mariadb", "postgres"] = "sqlite"
    host: str = "localhost"
    port: int | None = None
    user: str = "etl"
    database: str = "postgres"  # only for PostgreSQL

    def login(self):
        port = self.port or (3306 if self.kind == "mariadb" else 5432)
        return {
            "host": self.host,
            "port": port,
            "user": self.user,
            "password": os.getenv("WAREHOUSE_PASSWORD", ""),
        }

    def connect(self):
        """Open a driver's connection with no default schema: queries name theirs."""
        if self.kind == "mariadb":
            import mysql.connector

            return mysql.connector.connect(**self.login())
        if self.kind == "postgres":
            import psycopg

            return psycopg.connect(**self.login(), dbname=self.database)
        connection = sqlite3.connect(":memory:")
        connection.execute("ATTACH ? AS shop", [str(HERE / "data" / "shop.db")])
        return connection

    def read(self, sql):
        with closing(self.connect()) as connection:
            return pd.read_sql(sql, connection)

    def engine(self, schema):
        """Return a SQLAlchemy engine that works in one schema, which is made if it is missing."""
        if self.kind == "sqlite":
            return sa.create_engine(sa.URL.create("sqlite", database=str(HERE / "data" / f"{schema}.db")))
        with closing(self.connect()) as connection:
            connection.cursor().execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
            connection.commit()
        login = self.login()
        login["username"] = login.pop("user")
        if self.kind == "mariadb":
            return sa.create_engine(sa.URL.create("mysql+mysqlconnector", **login, database=schema))
        url = sa.URL.create("postgresql+psycopg", **login, database=self.database)
        return sa.create_engine(url, connect_args={"options": f"-c search_path={schema}"})


class Segments(Config):
    key_account_cents: int = 100_000


@op
def seed_shop(warehouse: Warehouse):
    """Stand in for the system that you would really read from."""
    with warehouse.engine("shop").begin() as connection:
        for statement in (HERE / "sample_shop.sql").read_text("utf-8").split(";")[:-1]:
            connection.exec_driver_sql(statement)


@op(ins={"seeded": In(Nothing)})
def extract_customers(warehouse: Warehouse) -> pd.DataFrame:
    return warehouse.read("SELECT id AS customer_id, name, country FROM shop.customers")


@op(ins={"seeded": In(Nothing)})
def extract_orders(warehouse: Warehouse) -> pd.DataFrame:
    return warehouse.read("SELECT customer_id, ordered_on, cents FROM shop.orders")


@op
def build_dimension(config: Segments, customers: pd.DataFrame, orders: pd.DataFrame) -> pd.DataFrame:
    """Make a clean row per customer, also for those who have not ordered yet."""
    totals = orders.groupby("customer_id").agg(
        orders=("cents", "size"), cents=("cents", "sum"), last_order=("ordered_on", "max")
    )
    dimension = customers.join(totals, on="customer_id")
    dimension["name"] = dimension["name"].str.strip()
    dimension["country"] = dimension["country"].str.upper().fillna("unknown")
    dimension[["orders", "cents"]] = dimension[["orders", "cents"]].fillna(0).astype(int)
    dimension["segment"] = "regular"
    dimension.loc[dimension["cents"] >= config.key_account_cents, "segment"] = "key account"
    dimension.loc[dimension["orders"] == 0, "segment"] = "prospect"
    return dimension


@op
def load_dimension(context: OpExecutionContext, warehouse: Warehouse, dimension: pd.DataFrame) -> int:
    dimension.to_sql("dim_customer", warehouse.engine("mart"), if_exists="replace", index=False)
    context.log.info(f"Wrote {len(dimension)} customers to mart.dim_customer")
    return len(dimension)


@job(resource_defs={"warehouse": Warehouse()})
def customer_dimension():
    seeded = seed_shop()
    load_dimension(build_dimension(extract_customers(seeded), extract_orders(seeded)))


if __name__ == "__main__":
    config = Path(sys.argv[1]) if len(sys.argv) > 1 else HERE / "customer_dimension.yaml"
    result = customer_dimension.execute_in_process(run_config=yaml.safe_load(config.read_bytes()))
    print(result.output_for_node("build_dimension").to_string(index=False))
