"""Clearing that follows ``ExternalTaskMarker`` into other workflows."""

from tests.support.api import Caller

FLOWS = """
    from pathlib import Path
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskMarker, ExternalTaskSensor
    from airflow.sdk import DAG, task

    def marker(id, dag, task, **more):
        return ExternalTaskMarker(task_id=id, external_dag_id=dag, external_task_id=task, **more)

    with DAG("parent"):
        load = task(lambda: Path(__file__).with_name("export").read_text(), task_id="load")()
        load >> marker("done", "child", "wait")
        load >> marker("later", "child", "apart", logical_date="{{ ds }}T05:00")

    with DAG("child"):
        wait = ExternalTaskSensor(
            task_id="wait",
            external_dag_id="parent",
            external_task_id="done",
            failed_states=["upstream_failed"],
            poke_interval=0.1,
        )
        wait >> marker("back", "parent", "done", logical_date="{{ logical_date.isoformat() }}")
        EmptyOperator(task_id="apart")
"""


def test_a_marker_that_never_ran_leads_to_the_run_of_its_date_and_a_circle_ends(server, cauce):
    path = server.write(FLOWS)
    server.start().loaded("child")
    api = Caller(server.url, server.token)
    wanted = [(id, day) for day in ("2024-01-02", "2024-01-03") for id in ("parent", "child")]
    runs = [
        api.post(f"/api/workflows/{id}/trigger", logical_date=f"{day}T00:00:00Z")["run_id"]
        for id, day in wanted
    ]
    assert [server.ended(run)["state"] for run in runs] == ["failed"] * 4

    path.with_name("export").touch()
    cleared = cauce.json("tasks", "clear", "parent", "-t", "load", "--run-id", runs[0], "-d", "-y")
    assert sorted(f"{one['workflow']}.{one['label']}" for one in cleared) == [
        *("child.back", "child.wait", "parent.done", "parent.later", "parent.load")
    ]
    assert [server.ended(run)["state"] for run in runs] == ["success", "success", "failed", "failed"]
