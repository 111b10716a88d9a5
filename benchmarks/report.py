"""The table of figures, and the targets that Cauce holds itself to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from benchmarks import assets, cluster, emitting, lineage_graph, scale, serving, web
from benchmarks.measuring import SIZES, Figure
from benchmarks.ours import BARE_FORK, LONG_CHAIN, SCALES, SHAPES, STYLES, WITH_PANDAS, over
from benchmarks.peers import AIRFLOW, DBOS_POSTGRES, DBOS_SQLITE, LUIGI


@dataclass(frozen=True)
class Target:
    what: str
    ratio: float | None
    """Or a figure by itself. None if it was not measured."""
    limit: float
    at_least: bool = True

    @property
    def missed(self) -> bool:
        if self.ratio is None:
            return False
        return self.ratio < self.limit if self.at_least else self.ratio > self.limit

    def __str__(self) -> str:
        verdict = (
            "not measured" if self.ratio is None else f"{self.ratio:.2f}, {'FAIL' if self.missed else 'pass'}"
        )
        return f"- {self.what} (at {'least' if self.at_least else 'most'} {self.limit:g}): {verdict}"


def targets(figures: Sequence[Figure]) -> Iterator[Target]:
    def cost(system: str, workload: str, size: int = 0) -> float | None:
        for found in figures:
            # A workload has up to two tasks more than its size.
            if (found.system, found.workload) == (system, workload) and 0 <= (found.tasks or 0) - size <= 2:
                return found.value / (found.tasks or 1)
        return None

    def ratio(above: float | None, below: float | None) -> float | None:
        return above / below if above and below else None

    unrivalled = (*STYLES.values(), cluster.OURS, DBOS_POSTGRES, emitting.OFF, emitting.ON, emitting.SENDING)
    rivals = (one for one in figures if one.workload == "fanout" and one.system not in unrivalled)
    best = min((one.value / one.tasks for one in rivals if one.tasks and one.tasks < SCALES[0]), default=None)
    for ours in STYLES.values():
        hop, fanout = cost(ours, "chain", 20), cost(ours, "fanout", 200)
        of_airflows = {workload: cost(ours, over(AIRFLOW, workload)) for workload in SIZES}
        yield Target(f"{ours}: Airflow's time per hop over ours", ratio(1, of_airflows["chain"]), 200)
        yield Target(f"{ours}: Luigi's time per hop over ours", ratio(cost(LUIGI, "chain", 20), hop), 3)
        over_dbos = cost(ours, over(DBOS_SQLITE, "chain"))
        yield Target(f"{ours}: our time per hop over DBOS's on SQLite", over_dbos, 1.5, at_least=False)
        yield Target(f"{ours}: our fan-out rate over Airflow's", ratio(1, of_airflows["fanout"]), 70)
        what = "our fan-out rate over the best peer's, DBOS on PostgreSQL aside"
        yield Target(f"{ours}: {what}", ratio(best, fanout), 1)
    heavy = ratio(*(cost(one, WITH_PANDAS, LONG_CHAIN) for one in (STYLES["airflow"], BARE_FORK)))
    yield Target("In a file that imports pandas: a task's time over a bare fork's", heavy, 3, at_least=False)
    for workload, what in (("chain", "time per hop"), ("fanout", "time per task of a fan-out")):
        theirs, ours_remote = (
            cost(one, workload, SIZES[workload]) for one in (cluster.AIRFLOW, cluster.OURS)
        )
        yield Target(f"Through a broker: Airflow's {what} over ours", ratio(theirs, ours_remote), 20)
    small, large = SCALES
    for ours, shape in product(STYLES.values(), SHAPES):
        growth = ratio(cost(ours, shape, large), cost(ours, shape, small))
        yield Target(
            f"{ours}, {shape}: cost per task at {large:,} over that at {small:,}", growth, 1.5, at_least=False
        )
    few, many = scale.COPIES
    growth = ratio(cost(serving.OURS, scale.MAPPED, many), cost(serving.OURS, scale.MAPPED, few))
    yield Target(f"mapped: cost per task at {many:,} over that at {few:,}", growth, 1.5, at_least=False)
    yield Target(f"{scale.MEMORY}, in MiB", cost(serving.OURS, scale.MEMORY), 1024, at_least=False)
    for found in figures:
        if found.workload.endswith((emitting.OVER_OFF, scale.OVER_EMPTY)):
            yield Target(f"{found.system}, {found.workload}", found.value, 1.1, at_least=False)
    for start in ("authoring import", "--help"):
        yield Target(
            f"Airflow's {start} over ours", ratio(cost("Airflow 3", start), cost("Cauce", start)), 10
        )
    for measure, times in ((serving.TRIGGER, 10), (serving.START, 10), (serving.MEMORY, 5)):
        theirs = ratio(cost(serving.AIRFLOW, measure), cost(serving.OURS, measure))
        yield Target(f"{measure}, Airflow's over ours", theirs, times)
    for measure, most in {
        serving.PROCESSOR: 1,
        serving.LOAD: 20,
        **dict.fromkeys(serving.DEFERRED.values(), 100),
    }.items():
        yield Target(measure, cost(serving.OURS, measure), most, at_least=False)
    yield Target(f"{lineage_graph.INTAKE}, a second", cost(serving.OURS, lineage_graph.INTAKE), 1000)
    yield Target(f"{web.SCRIPTS}, in KB", cost(serving.OURS, web.SCRIPTS), 250, at_least=False)
    each = {
        one.system: one.value / one.tasks for one in figures if one.workload == assets.BACKFILL and one.tasks
    }
    theirs = ratio(each.get(assets.DAGSTER), each.get(serving.OURS))
    yield Target("a backfill: Dagster's time per partition over ours", theirs, 50)
    for kind, unit, most in (
        *((web.PAGE, "s", 1), (web.CALL, "ms", 100), (lineage_graph.GRAPH, "ms", 200)),
        *((assets.LOAD, "s", 3), (assets.STATUS, "ms", 200), (scale.CALL, "ms", 1000)),
    ):
        alike = (found for found in figures if found.workload.startswith(kind))
        worst = max(alike, key=lambda found: found.value, default=None)
        what = worst.workload if worst else kind.removesuffix(": ")
        yield Target(f"the slowest {what}, in {unit}", worst and worst.value, most, at_least=False)


def table(figures: Sequence[Figure]) -> str:
    """Return one table for the workloads of tasks, and one for all else."""
    ordered = sorted(figures, key=lambda found: (found.workload, found.tasks or 0, found.value))
    workloads = [
        ["Workload", "Tasks", "System", "Median (s)", "Per task (ms)", "Tasks a second", "Whole command (s)"],
        ["---", "--:", "---", "--:", "--:", "--:", "--:"],
    ]
    others = [["Measure", "System", "Result"], ["---", "---", "--:"]]
    for found in ordered:
        tasks, value, whole = found.tasks, found.value, found.command_seconds
        if tasks:
            rates = [f"{value:.3f}", f"{1000 * value / tasks:,.2f}", f"{tasks / value:,.1f}"]
            workloads.append(
                [found.workload, f"{tasks:,}", found.system, *rates, f"{whole:.3f}" if whole else ""]
            )
        else:
            others.append([found.workload, found.system, f"{value:.3g} {found.unit}"])
    tables = (rows for rows in (workloads, others) if len(rows) > 2)
    return "\n\n".join("\n".join(f"| {' | '.join(row)} |" for row in rows) for rows in tables)
