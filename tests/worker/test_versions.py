"""A run keeps its code, and sees variables as they are now."""

import pytest


@pytest.mark.parametrize("method", ["fork", "reimport", "spawn"])
def test_a_variable_read_at_import_and_changed_by_a_task(cauce, method):
    flow = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import Variable

        TABLES = Variable.get("tables", "a,b").split(",")

        with DAG("flow"):
            @task
            def change():
                Variable.set("tables", "a")
                return TABLES

            @task
            def load():
                return TABLES

            change() >> [load.override(task_id=table)() for table in TABLES]
    """)
    run = cauce.run(flow, env={"CAUCE_START_METHOD": method})
    assert run.task_values == {"change": ["a", "b"], "a": ["a"], "b": None}
    assert run.states["b"] == "removed"


@pytest.mark.parametrize("method", ["fork", "reimport", "spawn"])
def test_files_edited_during_a_run_do_not_change_it(cauce, stage, method):
    edited = [
        cauce.write("WORD = 'old'", "helper.py"),
        cauce.write("WORD = 'old'", "lib/late.py"),
        cauce.write("echo old", "script.sh"),
        cauce.write("""
            from airflow import DAG
            from airflow.decorators import task
            from airflow.operators.bash import BashOperator
            from gates import gate
            import helper

            with DAG("flow"):
                @task
                def wait():
                    gate("wait")

                @task
                def words():
                    from lib import late
                    return ["old", helper.WORD, late.WORD]

                @task
                def fails():
                    raise ValueError("old")

                wait() >> [words(), fails(), BashOperator(task_id="script", bash_command="script.sh")]
        """),
    ]
    process = stage.start("run", "flow.py", "--json", env={"CAUCE_START_METHOD": method})
    stage.reached("wait")
    for path in edited:
        path.write_text("\n\n" + path.read_text().replace("old", "newer"))
    edited[0].unlink()
    stage.open("wait")
    run = stage.finish(process)
    assert (run.task_values["words"], run.task_values["script"]) == (["old"] * 3, "old")
    assert 'flow.py:19\n      raise ValueError("old")' in run.output
    assert "newer" not in run.output
