"""What can be measured, and the sandbox that each is measured in."""

import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from benchmarks import assets, cluster, emitting, lineage_graph, ours, peers, scale, serving, web
from benchmarks.measuring import Figure


@dataclass(frozen=True)
class System:
    measure: Callable[[Path, int], Iterator[Figure]]
    """Takes the folder of the environment's programs, and a number of runs."""
    requirement: str | None = None
    """What its own environment holds. Without one, it uses the project's."""
    repeats: int = 1
    """A run that takes a moment is at the mercy of whatever else happens in it, so more of them count."""


_AIRFLOW = "apache-airflow[postgres]==3.3.2"
_DAGSTER = "dagster==1.13.33"

SYSTEMS = {
    "floor": System(ours.floor, repeats=5),
    "cauce": System(ours.cauce, repeats=5),
    "airflow3": System(peers.airflow, _AIRFLOW),
    "luigi": System(peers.luigi, "luigi==3.8.1", repeats=5),
    "dagster": System(peers.dagster, _DAGSTER),
    "dbos": System(peers.dbos, "dbos==3.9.0"),
    "prefect": System(peers.prefect, "prefect==3.9.9"),
    "serve": System(serving.cauce),
    "airflow3-serve": System(serving.airflow, _AIRFLOW),
    "cluster": System(cluster.cauce, repeats=3),
    "celery": System(cluster.airflow, "apache-airflow[postgres,celery,redis]==3.3.2"),
    "simulated": System(cluster.simulated),
    "web": System(web.measure),
    "emitting": System(emitting.commands, repeats=10),
    "emitting-served": System(emitting.served, repeats=10),
    "statements-sqlite": System(emitting.on_sqlite, repeats=10),
    "statements-postgres": System(emitting.on_postgres, repeats=5),
    "intake": System(lineage_graph.intake),
    "lineage-graph": System(lineage_graph.graph, repeats=3),
    "assets-load": System(assets.load),
    "assets-status": System(assets.status, repeats=3),
    "backfill": System(assets.backfill),
    "dagster-backfill": System(assets.dagster_backfill, _DAGSTER),
    "scaling": System(partial(ours.scaling, "airflow")),
    "scaling-ops": System(partial(ours.scaling, "dagster")),
    "mapped": System(scale.mapped),
    "past": System(scale.past, repeats=10),
    "pandas": System(ours.with_pandas),
    "dataframe": System(ours.dataframe),
}


def install(name: str, environments: Path) -> Path:
    """Return the folder of a system's programs. An environment that has its version is left as it is."""
    requirement = SYSTEMS[name].requirement
    if requirement is None:
        return Path(sys.executable).parent
    uv, folder = [sys.executable, "-m", "uv", "--quiet"], environments / name.partition("-")[0]
    if not folder.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", folder, requirement], check=True)
    return folder / "bin"


def measure_apart(name: str, programs: Path, runs: int, scratch: Path, **given: str) -> list[Figure]:
    """Measure with no network but a private loopback. No process outlives the sandbox."""
    sandbox = ["bwrap", "--dev-bind", "/", "/", "--proc", "/proc", "--die-with-parent"]
    sandbox += ["--unshare-net", "--unshare-pid", "--unshare-ipc"]
    # Nothing is inherited, so that the developer's own settings cannot change a figure.
    env = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "LANG": "C.UTF-8"}
    env |= {"HOME": str(scratch), "TMPDIR": str(scratch)} | given
    command = [*sandbox, sys.executable, "-m", __name__, name, str(programs), str(runs), str(scratch)]
    # What an install or another system left unwritten would slow each commit.
    os.sync()
    output = subprocess.check_output(command, env=env, cwd=Path(__file__).resolve().parents[1])
    return [Figure(**json.loads(line)) for line in output.splitlines()]


if __name__ == "__main__":
    name, programs, runs, scratch = sys.argv[1:]
    os.chdir(scratch)
    for figure in SYSTEMS[name].measure(Path(programs), int(runs)):
        print(json.dumps(asdict(figure)))
        print(f"  {figure.system}, {figure.workload}: {figure.value:.3f} {figure.unit}", file=sys.stderr)
