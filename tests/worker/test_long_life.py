"""What matters only in a worker that serves many runs, or takes a run over from another."""

import json

from cauce.executors.local import LocalExecutor
from cauce.model.home import Home
from cauce.model.messages import Answer, Ask, Evaluate, Fetched, Load, Returned, Start
from cauce.model.runtime import Standalone, using
from cauce.model.starters import Occasion
from cauce.worker.loop import Loop
from cauce.worker.masking import Masker
from cauce.worker.values.storage import Pickles
from tests.support.driving import DAY, attempt, code_of, collect, opening, settings_in, shown, start

FLOW = """
    from airflow import DAG
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook

    with DAG("flow"):
        @task
        def fetch():
            return f"dsn {BaseHook.get_connection('db').password}"

        @task
        def use(dsn):
            print("using", dsn)
            return [dsn, dsn.upper()[-4:]]

        use(fetch())
"""

SENSOR = """
    from airflow import DAG
    from airflow.models import Variable
    from cauce.authoring.tasks.loading.workflow import DagWorkflow
    from cauce.model.starters import Evaluation

    def evaluate(self, occasion):
        token = Variable.get("api_token")
        print(("x" * 99 + "\\n") * 7000, "call", occasion.cursor, token)
        return Evaluation(skipped=f"{token} was refused", cursor=token)

    DagWorkflow.evaluate = evaluate
    dag = DAG("flow")
"""


def answer(executor, text):
    executor.send([Answer(collect(executor, kind=Ask)[0].asker, text=text)])


def test_a_secret_in_a_value_is_masked_by_a_worker_that_never_saw_it(cauce, tmp_path):
    flow, settings = cauce.write(FLOW), settings_in(tmp_path)
    with LocalExecutor(settings) as executor:
        executor.send([*opening("a", flow), start("a", "fetch")])
        answer(executor, json.dumps({"conn_type": "postgres", "password": "open-sesame"}))
        values = collect(executor)[0].recorded.values
    with LocalExecutor(settings) as executor:
        inputs = [Fetched("fetch", values[0].name, None, None, values)]
        executor.send([*opening("a", flow), start("a", "use", inputs=inputs)])
        assert json.loads(shown(collect(executor)[0])) == ["dsn ***", "SAME"]
    assert "using dsn ***" in Home(settings.home).log(attempt("a", "use")).read_text()


def test_values_of_any_size_and_form_carry_their_secrets(tmp_path):
    keeper = Pickles(Home(str(tmp_path)), {"sésame", "absent"})
    across_pieces = "x" * ((1 << 20) - 3) + "sésame"
    for value in (["a", "sésame"], ["a", across_pieces]):
        for itemwise in (False, True):
            stored = keeper.store(attempt("a", "task"), "result", "", value, itemwise)
            with using(runtime := Standalone()):
                assert keeper.item(stored, -1) == value[-1]
                assert runtime.secrets == {"sésame"}
                assert keeper.load(stored) == value


def test_a_sensor_has_one_bounded_log_and_its_reason_is_masked(cauce, tmp_path):
    settings = settings_in(tmp_path)
    with LocalExecutor(settings) as executor:
        executor.send([Load("starter-1", code_of(cauce.write(SENSOR)), lazy=True)])
        for call in range(3):
            executor.send([Start("starter-1", Evaluate("flow", Occasion("sensor", DAY, str(call))), call)])
            answer(executor, f"token-{call}")
            evaluation = collect(executor, kind=Returned)[0].evaluation
            assert (evaluation.skipped, evaluation.cursor) == ("*** was refused", f"token-{call}")
    (log,) = (path for path in (tmp_path / "home/logs").rglob("*") if path.is_file())
    assert log.stat().st_size <= 1 << 20
    assert log.read_text().endswith("call 2 ***\n")


def test_a_secret_is_forgotten_only_long_after_its_last_holder():
    masker = Masker()
    masker.add("of the environment")
    masker.add("of a long run", "long")
    for run in range(300):
        masker.add("of a long run", run)
        masker.add(f"token<{run}>", run)
        masker.release(run)
    text = "of the environment, of a long run, token<250>, token<0>"
    assert masker.text(text) == "***, ***, ***, token<0>"


def test_cancelled_timers_do_not_pile_up():
    loop, fired = Loop(), []
    loop.after(0, lambda: fired.append(True))
    for _ in range(10_000):
        loop.after(86_400, print).cancel()
    assert len(loop._timers) < 1000
    loop.turn()
    loop.selector.close()
    assert fired == [True]
