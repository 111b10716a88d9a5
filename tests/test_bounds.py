"""Past each bound comes a clear refusal, in a process that has too little memory to try anyway."""

import json
import os
import resource
import sys
from textwrap import dedent

import pytest

from cauce.model import bounds
from cauce.model.problems import Refusal
from cauce.scheduler.files.configs import Config
from tests.support.api import Caller
from tests.support.command import Cauce, Run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")

CAP = 1 << 30
FULL_SIZE = bool(os.environ.get("FULL_SIZE"))
"""Some bounds take many seconds to reach. Without this variable, they are tried at a hundredth."""


def lowered(*names):
    """Return a line for a workflow's file."""
    changes = "".join(f"; bounds.{name} = {most(name)}" for name in names)
    return f"from cauce.model import bounds{changes}\n"


def most(name):
    return getattr(bounds, name) // (1 if FULL_SIZE else 100)


class Capped(Cauce):
    def start(self, *arguments, **options):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))

        return super().start(*arguments, preexec_fn=cap, **options)


@pytest.fixture
def cauce(tmp_path):
    return Capped(tmp_path)


def nested(depth):
    return "[" * depth + "]" * depth


def doubling(first, rest):
    return f"l0: &l0 {first}\n" + "".join(
        f"l{n + 1}: &l{n + 1} {rest.replace('N', str(n))}\n" for n in range(60)
    )


CONFIGS = {
    doubling("[x]", "[*lN, *lN]"): bounds.TOO_MANY,
    doubling("{a: x}", "{<<: [*lN, *lN]}"): bounds.TOO_MANY,
    doubling("[x]", "[*lN, *lN]") + "? *l60\n: x": bounds.TOO_MANY,
    f"a: &a {'x' * 20_000}\nb: &b [{'*a,' * 500}]\nc: [{'*b,' * 500}]": bounds.TOO_LARGE,
    "a: &a [*a]": bounds.TOO_DEEP,
    f"a: {nested(100)}": bounds.TOO_DEEP,
    f"a: {nested(100_000)}": bounds.TOO_DEEP,
}

GRAPHS = {
    "tasks": """
        from itertools import count
        from airflow import DAG
        from airflow.operators.empty import EmptyOperator

        with DAG("tasks"):
            for number in count():
                EmptyOperator(task_id=f"t{number}")
    """,
    "edges": """
        from airflow import DAG
        from airflow.models.baseoperator import cross_downstream
        from airflow.operators.empty import EmptyOperator

        with DAG("edges"):
            tasks = [EmptyOperator(task_id=f"t{number}") for number in range(4000)]
            cross_downstream(tasks[:2000], tasks[2000:])
    """,
    "ops": """
        from dagster import job, op

        @job
        def ops():
            step = op(name="step")(lambda: None)
            while True:
                step()
    """,
    "graphs": """
        from dagster import graph, op

        def twice(inner, level):
            @graph(name=f"g{level}")
            def outer():
                inner(), inner()
            return outer

        inner = op(name="step")(lambda: None)
        for level in range(9):
            inner = twice(inner, level)

        @graph
        def graphs():
            for _ in range(900):
                inner()

        job = graphs.to_job()
    """,
}


def test_a_graph_that_is_too_large_is_refused_as_it_is_built(cauce):
    for name, source in GRAPHS.items():
        lowering = lowered("MOST_EDGES" if name == "edges" else "MOST_NODES")
        cauce.write(lowering + dedent(source), f"dags/{name}.py")
    errors = cauce.json("inspect", "dags")["errors"]
    assert sorted(error["message"].partition(".")[0] for error in errors) == [
        f"'edges' has more than {most('MOST_EDGES'):,} dependencies",
        *(f"{name!r} has more than {most('MOST_NODES'):,} tasks" for name in ("graphs", "ops", "tasks")),
    ]


def test_a_task_that_goes_past_a_bound_fails_alone(cauce):
    flow = cauce.write("""
        import mmap, pickle, tempfile
        from functools import reduce
        from airflow.sdk import DAG, Variable, task
        from airflow.api.common.trigger_dag import trigger_dag
        from cauce.model.runtime import current

        def nested(depth, leaf):
            return reduce(lambda inner, _: [inner], range(depth), leaf)

        with DAG("flow"):
            @task
            def each(a, b=0, c=0): ...

            each.override(task_id="product").expand(a=range(10**6), b=range(10**6), c=range(10**6))
            each.override(task_id="long").expand(a=task(task_id="numbers")(lambda: range(250_001))())

            @task
            def large():
                with tempfile.TemporaryFile() as file:
                    file.truncate((16 << 30) + 1)
                    return pickle.PickleBuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))

            @task
            def shared():
                return reduce(lambda inner, _: [inner, inner], range(60), "x")

            @task
            def deep():
                current().add_secret("open-sesame")
                return nested(300, "open-sesame")

            @task
            def variable():
                Variable.set("large", "x" * (17 << 20))

            @task
            def config():
                trigger_dag("flow", conf={"a": nested(200, 1)})

            @task
            def mistyped(ti):
                ti.xcom_pull("numbers", key=5)

            @task
            def unreadable():
                current().add_secret(5)

            large(), shared(), deep(), variable(), config(), mistyped(), unreadable()
    """)
    run = cauce.run(flow)
    assert {name for name, state in run.states.items() if state == "success"} == {"numbers", "shared", "deep"}
    assert (run.task_values["shared"], run.task_values["deep"]) == (None, None)
    for said in (
        "product would have 1,000,000,000,000,000,000 copies, and 250,000 is the most",
        "large | Refusal: The value is larger than 16 GiB",
        "variable | Refusal: The variable 'large' is larger than 16 MiB",
        "config | Refusal: The config is nested more than 100 levels deep",
        "mistyped | TypeError: An argument has the wrong type: Expected `str | null`, got `int`",
        "unreadable | The task gave a value of a type that Cauce cannot take",
    ):
        assert said in run.output
    assert run.states["long"] == "failed"
    assert not list((cauce.folder / "home").glob("values/*/*"))


def test_a_generator_that_never_ends_fails_its_op(cauce):
    source = dedent("""
        from itertools import count
        import dagster as dg

        @dg.op(out=dg.DynamicOut())
        def parts():
            yield from (dg.DynamicOutput("x" * 1000, str(number)) for number in count())

        @dg.op
        def events():
            while True:
                yield dg.ExpectationResult(True)

        @dg.op
        def large(context):
            context.add_output_metadata({"first": "x" * (9 << 20), "second": "x" * (9 << 20)})

        @dg.job
        def flow():
            parts(), events(), large()
    """)
    run = cauce.run(cauce.write(lowered("MOST_COPIES", "MOST_RECORDS") + source))
    assert set(run.states.values()) == {"failed"}
    assert f"Op 'parts' gave more than {most('MOST_COPIES'):,} parts of 'result'" in run.output
    assert f"events | Refusal: An attempt may record {most('MOST_RECORDS'):,} events" in run.output
    assert "large | Refusal: An event is larger than 16 MiB" in run.output


@pytest.mark.timeout(0 if FULL_SIZE else 300)
def test_a_long_map_and_a_large_value_are_within_the_bounds(tmp_path):
    copies, size = (100_000, 1 << 30) if FULL_SIZE else (100, 1 << 20)
    cauce = Cauce(tmp_path)
    flow = cauce.write(f"""
        from airflow.sdk import DAG, task

        with DAG("flow"):
            large = task(task_id="large")(lambda: b"x" * {size})()
            task(task_id="size")(lambda value: value.count(b"x"))(large)
            doubled = task(task_id="double")(lambda n: 2 * n).expand(n=range({copies}))
            task(task_id="total")(lambda numbers: sum(numbers))(doubled)
    """)
    with cauce.start("run", flow, "--json") as process:
        values = Run(json.loads(process.communicate()[0])).task_values
    assert (values["size"], values["total"]) == (size, copies * (copies - 1))


def test_a_run_with_too_many_copies_in_all_fails_the_last_map(cauce):
    cauce.write("import cauce.model.bounds as bounds; bounds.MOST_TASKS_OF_RUN = 10", "site/sitecustomize.py")
    flow = cauce.write("""
        from airflow.sdk import DAG, task

        with DAG("flow"):
            first, second = (task(task_id=id)(lambda n: n).expand(n=range(6)) for id in ("first", "second"))
            first >> second
    """)
    run = cauce.run(flow, env={"PYTHONPATH": str(cauce.folder / "site")})
    assert run.states == {f"first[{n}]": "success" for n in range(6)} | {"second": "failed"}
    assert "second would have 6 copies, and a run may have 10 tasks in all" in run.output


def test_a_sensor_that_never_ends_is_refused():
    import dagster as dg

    @dg.sensor(job_name="flow")
    def endless():
        for _ in range(50 * bounds.MOST_RUNS_OF_TICK):
            yield dg.RunRequest()
        pytest.fail("It was never stopped.")

    with pytest.raises(dg.DagsterInvariantViolationError, match="more than 20,000 runs"):
        endless.evaluate_tick(dg.build_sensor_context())


def test_a_config_may_go_up_to_the_bound():
    assert json.dumps(Config.of_text(f"a: {nested(99)}").values["a"]) == nested(99)
    with pytest.raises(Refusal, match=bounds.TOO_DEEP):
        Config((), {"a": json.loads(nested(100))})


def test_a_config_file_that_never_ends_is_refused(cauce):
    done = cauce("run", cauce.write("from airflow import DAG\ndag = DAG('flow')"), "-c", "/dev/zero")
    assert (done.returncode, bounds.TOO_LARGE in done.stderr) == (2, True), done.stderr


def test_the_server_refuses_requests_past_a_bound_and_goes_on(server):
    server.write("from airflow import DAG\ndag = DAG('flow')")
    server.start().loaded("flow")
    api, trigger = Caller(server.url, server.token), "/api/workflows/flow/trigger"
    for text, fault in CONFIGS.items():
        answer = api("POST", trigger, {"yaml": text})
        assert (answer.status, fault in answer.message) == (400, True), answer
    for depth in (100, 300, 5000, 1_000_000):
        for path, field in ((trigger, "config"), ("/api/v1/dags/flow/dagRuns", "conf")):
            answer = api("POST", path, f'{{"{field}": {{"a": {nested(depth)}}}}}'.encode())
            assert (answer.status, "nested" in answer.message) == (400, True), (depth, answer)
    answer = api("POST", trigger, b"{}", {"Content-Length": str((16 << 20) + 1)})
    assert (answer.status, "16,777,216 bytes" in answer.message) == (413, True)
    run = api.post(trigger, config={"a": json.loads(nested(99))})["run_id"]
    assert server.ended(run)["state"] == "success"
    for path in (f"/api/runs/{run}", f"/api/runs/{run}/config", "/api/v2/dags/flow/dagRuns"):
        assert api("GET", path).status == 200
