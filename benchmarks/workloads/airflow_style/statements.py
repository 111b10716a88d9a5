"""One task that runs 10,000 small statements, with parameters or with their values written in."""

import os
import sqlite3

import psycopg
from airflow.sdk import dag, task

COUNT = 10_000
DATABASE = os.environ["BENCHMARK_DATABASE"]
LITERALS = bool(os.environ.get("BENCHMARK_LITERALS"))


@task
def last():
    connect, mark = (psycopg.connect, "%s") if "://" in DATABASE else (sqlite3.connect, "?")
    with connect(DATABASE) as connection:
        cursor = connection.cursor()
        cursor.execute("DROP TABLE IF EXISTS numbers")
        cursor.execute("CREATE TABLE numbers (n integer, word text)")
        insert = f"INSERT INTO numbers VALUES ({mark}, {mark})"
        for n in range(COUNT):
            if LITERALS:
                cursor.execute(f"INSERT INTO numbers VALUES ({n}, 'word {n}')")
            else:
                cursor.execute(insert, (n, f"word {n}"))
        return cursor.execute("SELECT count(*) FROM numbers").fetchone()[0]


@dag(schedule=None)
def statements():
    last()


statements()
