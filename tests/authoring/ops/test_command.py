"""Jobs run from a terminal, where each op has a process of its own."""

import subprocess
import sys

import pytest

MART = """
    from dagster import Config, ConfigurableResource, Failure, get_dagster_logger, graph, op

    class Warehouse(ConfigurableResource):
        host: str

    class Load(Config):
        replace: bool = False

    @op(config_schema={"table": str, "limit": int})
    def extract(context):
        open("started", "w").close()
        context.log.info("run %s", context.run_id)
        get_dagster_logger().warning("few rows")
        return context.op_config

    @op
    def load(config: Load, warehouse: Warehouse, rows):
        if not rows["limit"]:
            raise Failure("nothing to load")
        return [warehouse.host, rows["table"], config.replace]

    @graph
    def mart():
        load(extract())

    development = mart.to_job("development", resource_defs={"warehouse": Warehouse(host="localhost")})
    production = mart.to_job("production", resource_defs={"warehouse": Warehouse(host="db.example")})

    if __name__ == "__main__":
        import sys

        config = {"ops": {"extract": {"config": {"table": "orders", "limit": int(sys.argv[1])}}}}
        print(development.execute_in_process(run_config=config).output_for_node("load"))
"""
EXTRACT = "ops:\n  extract:\n    config:\n      table: orders\n      limit: 3\n"


def test_independent_ops_run_at_once_in_their_own_processes(cauce):
    path = cauce.write("""
        import os, time
        from dagster import job, op

        @op
        def meet(context):
            open(f"{context.op.name}.here", "w").close()
            deadline = time.monotonic() + 60
            while not all(os.path.exists(f"{name}.here") for name in "abc"):
                assert time.monotonic() < deadline, "the others never came"
                time.sleep(0.01)
            return os.getpid()

        @job
        def rendezvous():
            for name in "abc":
                meet.alias(name)()
    """)
    run = cauce.run(path)
    assert run.states == dict.fromkeys("abc", "success")
    assert len(set(run.task_values.values())) == 3


def test_job_execute_takes_a_file_a_job_and_config(cauce):
    config = cauce.write(EXTRACT + "  load:\n    config:\n      replace: true\n", "config.yaml")
    done = cauce("job", "execute", "-f", cauce.write(MART), "-j", "production", "-c", config)
    assert done.returncode == 0, done.stderr
    (listed,) = cauce.json("runs", "list")
    assert f"INFO run {listed['run_id']}" in done.stdout
    assert "WARNING few rows" in done.stdout
    values = {task["id"]: task["value"] for task in cauce.json("runs", "show", listed["run_id"])["tasks"]}
    assert values["load"] == ["db.example", "orders", True]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (None, ["flow.py", "table: <string>", "limit: <integer>", "-c FILE"]),
        (
            EXTRACT.replace("table", "tabel").replace("3", '"3"') + "  lod: {}\n",
            [
                "config.yaml:4: error: ops.extract.config.tabel is not a known key. Did you mean 'table'?",
                "config.yaml:5: error: ops.extract.config.limit must be an integer",
                "Write it without quotes.",
                "config.yaml:6: error: ops.lod is not a known key. Did you mean 'load'?",
            ],
        ),
        (
            "ops:\n  extract:\n    table: orders\n",
            ["config.yaml:3: error: ops.extract.table is not a known key. Move it under 'config'."],
        ),
        (
            EXTRACT + "execution:\n  config:\n    multiprocess:\n      max_concurrent: -2\n",
            ["config.yaml:9: error: execution.config", "cannot be negative"],
        ),
    ],
)
def test_bad_config_is_refused_with_its_place_and_fix(cauce, config, said):
    options = ["-c", cauce.write(config, "config.yaml")] if config else []
    done = cauce("run", cauce.write(MART), "development", *options)
    assert done.returncode == 2
    for text in said:
        assert text in done.stderr
    assert "Traceback" not in done.stderr
    assert not (cauce.folder / "started").exists()


def test_a_plain_script_runs_its_job_and_stores_nothing(cauce):
    def python(limit):
        command = [sys.executable, cauce.write(MART, "job.py"), limit]
        return subprocess.run(command, cwd=cauce.folder, capture_output=True, text=True)

    good, bad = python("3"), python("0")
    assert (good.returncode, good.stdout) == (0, "['localhost', 'orders', False]\n")
    assert "WARNING few rows" in good.stderr
    assert bad.returncode == 1
    assert "Failure: nothing to load" in bad.stderr
    assert not (cauce.folder / "home").exists()


@pytest.mark.parametrize(
    ("own", "given"),
    [
        (1, "{}"),
        (9, "execution: {config: {multiprocess: {max_concurrent: 1}}}"),
        (9, "execution: {config: {in_process: }}"),
    ],
)
def test_a_job_or_a_run_limits_its_parallelism(cauce, own, given):
    path = cauce.write("""
        import os
        from dagster import job, op

        @op
        def work():
            pass

        @job(config={"execution": {"config": {"multiprocess": {"max_concurrent": int(os.environ["OWN"])}}}})
        def serial():
            for _ in range(3):
                work()
    """)
    done = cauce("run", path, "-c", cauce.write(given, "config.yaml"), env={"OWN": str(own)})
    steps = [line.split()[2] for line in done.stdout.splitlines() if " work" in line]
    assert steps == ["started", "success"] * 3


def test_a_lone_graph_runs_and_each_op_gets_its_own_copy_of_a_value(cauce):
    path = cauce.write("""
        from dagster import DynamicOut, DynamicOutput, RetryPolicy, graph, op

        @op
        def rows():
            return [1]

        @op(out=DynamicOut())
        def spoil(rows):
            rows.append(2)
            yield from (DynamicOutput(row, f"n{row}") for row in rows)

        @op(retry_policy=RetryPolicy())
        def tenfold(context, row):
            assert context.retry_number or row == 1
            return row * 10

        @op
        def report(rows, results):
            return [rows, results]

        @graph
        def lone():
            source = rows()
            report(source, spoil(source).map(tenfold).collect())
    """)
    run = cauce.run(path)
    assert run["workflow"] == "lone"
    assert run.task_values["report"] == [[1], [10, 20]]
    assert (run.attempts["tenfold[n1]"], run.attempts["tenfold[n2]"]) == (1, 2)
