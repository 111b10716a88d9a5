"""The least that a durable task in its own process can cost: a bare fork and one commit, 20 times."""

import os
import sqlite3
import time

store = sqlite3.connect("floor.db", isolation_level=None)
store.executescript(
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE IF NOT EXISTS done (n)"
)
count = 0
start = time.perf_counter()
for _ in range(20):
    if (child := os.fork()) == 0:
        os._exit(count + 1)
    count = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    store.execute("INSERT INTO done VALUES (?)", [count])
print(f"[{time.perf_counter() - start}, {count}]")
