"""Assets: how soon many are loaded, how soon their status is told, and how fast a backfill goes."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from statistics import median

from msgspec import msgpack
from msgspec.structs import replace
from sqlalchemy import literal, select

from benchmarks.measuring import WORKLOADS, Figure, printed, service, timed
from benchmarks.serving import OURS, folder, served
from cauce.model.asset_records import AssetRecord
from cauce.model.events import AssetReport
from cauce.model.home import Home
from cauce.scheduler.assets import recording
from cauce.store import tables
from cauce.store.assets import records as asset_records
from cauce.store.database import Database
from cauce.store.queries import digest

LOAD = "5,000 assets loaded: "
STATUS = "1,000 assets of 1,000 partitions: "
BACKFILL, DAGSTER = "backfill, a run for each partition", "Dagster, with its daemon"
PARTITIONS = 365

_DAILY = WORKLOADS / "dagster_style" / "daily.py"


def _source(count: int, options: str = "") -> str:
    """A function for each asset, in layers of fifty. Each takes two of the layer before."""
    lines = ["import dagster as dg", 'days = dg.DailyPartitionsDefinition("2021-01-01", "2023-09-28")']
    for number in range(count):
        row = number // 50 * 50 - 50
        inputs = "" if row < 0 else f"a{number - 50}, a{row + (number + 1) % 50}"
        lines += [
            f'@dg.asset(group_name="layer{number // 50}"{options})',
            f"def a{number}({inputs}): return 1",
        ]
    return "\n".join([*lines, f"defs = dg.Definitions([globals()[f'a{{n}}'] for n in range({count})])\n"])


def load(programs: Path, runs: int, count: int = 5_000) -> Iterator[Figure]:
    Path("many.py").write_text(_source(count))
    commands, servers = [], []
    for _ in range(runs):
        output, seconds = timed(programs / "cauce", "inspect", "many.py", "--json")
        if len(json.loads(output)["assets"]) != count:
            raise RuntimeError(f"Fewer than {count} assets were listed")
        commands.append(seconds)
        with served(programs, dags := folder()) as server:
            server.call("assets?limit=1")
            start = time.perf_counter()
            shutil.copy("many.py", dags)
            server.slowly_until(lambda: server.call("assets?limit=1")["total"] == count)
            servers.append(time.perf_counter() - start)
    yield Figure(OURS, f"{LOAD}the whole of cauce inspect", None, median(commands[1:]))
    yield Figure(OURS, f"{LOAD}from saving the file to the API", None, median(servers[1:]))


def _fill(home: Path, keys: list[str], count: int) -> None:
    """One asset's records are made as a run's are. The others get copies, to save time."""
    with Database(Home(str(home))) as database, database.write() as connection:
        now = time.time()
        made = [AssetRecord("materialization", AssetReport("a0", key), now, "", "", "", now) for key in keys]
        recording.keep(connection, made, now)
        summary = asset_records.summaries(connection)["a0"]
        first = connection.scalar(select(tables.asset.c.serial))
        for serial, key in ((first + number, f"a{number}") for number in range(1, count)):
            body = msgpack.encode(replace(summary, key=key))
            connection.execute(tables.asset.insert(), {"serial": serial, "digest": digest(key), "body": body})
            for table in (tables.asset_partition, tables.asset_record):
                columns = [one for one in table.c if one.name not in ("serial", "asset")]
                rows = select(literal(serial), *columns).where(table.c.asset == first)
                connection.execute(table.insert().from_select([table.c.asset, *columns], rows))


def status(programs: Path, runs: int, count: int = 1_000) -> Iterator[Figure]:
    dags, seconds = folder(), dict[str, list[float]]()
    (dags / "many.py").write_text(_source(count, ", partitions_def=days"))
    with served(programs, dags) as server:
        server.slowly_until(lambda: server.call("assets?limit=1")["total"] == count)
        _fill(dags.with_name("home"), server.call("assets/partitions?key=a0")["keys"], count)
        for run in range(runs):
            one = f"assets/partitions?key=a{count - 1 - run % count}"
            for what, path in {
                "status of all": f"assets?limit={count}",
                "each partition of one": one,
            }.items():
                start = time.perf_counter()
                found = server.call(path)
                seconds.setdefault(what, []).append(time.perf_counter() - start)
                if "items" in found:
                    whole = [item["partitions"]["materialized"] for item in found["items"]] == [1_000] * count
                else:
                    whole = len(found["status"]) == 1_000 and "missing" not in found["status"]
                if not whole:
                    raise RuntimeError(f"{path} gave less than it should")
    for what, times in seconds.items():
        yield Figure(OURS, STATUS + what, None, 1000 * median(times[1:]), unit="ms")


def backfill(programs: Path, runs: int, size: int = PARTITIONS) -> Iterator[Figure]:
    """From the request until the last run has ended."""
    seconds = []
    for _ in range(runs):
        shutil.copy(_DAILY, dags := folder())
        with served(programs, dags, BENCHMARK_SIZE=size) as server:
            server.loaded(1)
            asked = time.time()
            id = server.call("assets/materialize", {"assets": ["day"], "partitions": ["..."]})["backfill"][
                "id"
            ]
            ended_at = server.slowly_until(lambda id=id: server.call(f"backfills/{id}")["ended_at"])
            if (made := server.call("assets")["items"][0]["partitions"]["materialized"]) != size:
                raise RuntimeError(f"{made} partitions were made, not {size}")
        seconds.append(datetime.fromisoformat(ended_at).timestamp() - asked)
    yield Figure(OURS, BACKFILL, size, median(seconds[1:]))


def dagster_backfill(programs: Path, runs: int) -> Iterator[Figure]:
    """It is measured once, as it takes minutes."""
    size = int(os.environ["DAGSTER_PARTITIONS"])
    Path("dagster.yaml").write_text("telemetry: {enabled: false}\n")
    env = {"DAGSTER_HOME": Path.cwd(), "BENCHMARK_SIZE": size}
    # Two processes that make its tables at once get in each other's way.
    timed(programs / "dagster", "instance", "info", **env)
    with service(programs / "dagster-daemon", "run", "-f", _DAILY, **env):
        seconds, made = printed(
            programs / "python", WORKLOADS / "other" / "dagster_backfill.py", _DAILY, **env
        )
    if made != size:
        raise RuntimeError(f"Dagster made {made} partitions, not {size}")
    yield Figure(DAGSTER, BACKFILL, size, seconds)
