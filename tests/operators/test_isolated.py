import sys
import zipfile
from datetime import UTC, datetime

from airflow.operators.empty import EmptyOperator
from airflow.operators.python import ExternalPythonOperator
from airflow.sdk import DAG, task

from tests.support.dags import errors, states, values

DATE = datetime(2024, 3, 5, tzinfo=UTC)


def test_a_bare_environment_gets_arguments_and_plain_dates():
    with DAG("bare", params={"size": 2}) as dag:

        @task.virtualenv(
            system_site_packages=False,
            string_args=["hello"],
            env_vars={"WHO": "me"},
        )
        def look(number: "Unknown", ds, **context):  # noqa: F821
            import os
            from importlib.util import find_spec

            text = """
            kept"""
            date = context["logical_date"]
            given = virtualenv_string_args, os.environ["WHO"]  # noqa: F821
            return (
                number,
                ds,
                type(date).__module__,
                context["params"],
                given,
                find_spec("pendulum"),
                len(text),
            )

        look(task(lambda: 3, task_id="three")())
    assert values(dag.test(DATE))["look"] == (
        3,
        "2024-03-05",
        "datetime",
        {"size": 2},
        (["hello"], "me"),
        None,
        17,
    )


def test_requirements_are_installed_once_into_a_cached_environment(tmp_path, capsys):
    with zipfile.ZipFile(tmp_path / "tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "ANSWER = 42")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr(
            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    with DAG("cached") as dag:

        @task.virtualenv(
            requirements="tiny=={{ 0 + 1 }}",
            index_urls=[],
            pip_install_options=["--isolated", "--no-index", "--find-links", str(tmp_path)],
            venv_cache_path=tmp_path / "cache",
        )
        def use(logical_date):
            import tiny

            return tiny.ANSWER, logical_date.add(days=1).day

        use() >> use()
    assert values(dag.test(DATE)) == {"use": (42, 6), "use__1": (42, 6)}
    shown = capsys.readouterr()
    assert (shown.out + shown.err).count("Successfully installed") == 1


def test_branches_exit_codes_and_refusals():
    def leave(code):
        raise SystemExit(code)

    def wants(ti):
        pass

    with DAG("ends") as dag:

        @task.branch_external_python(python=sys.executable)
        def choose():
            return "left"

        choose() >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
        usual = {"python": sys.executable, "skip_on_exit_code": 7}
        for code in (7, 8):
            ExternalPythonOperator(task_id=f"exit{code}", python_callable=leave, op_args=[code], **usual)
        ExternalPythonOperator(task_id="live", python_callable=wants, **usual)
        ExternalPythonOperator(task_id="absent", python_callable=wants, python="/no/python")
    run = dag.test()
    assert [states(run)[name] for name in ("left", "right", "exit7")] == ["success", "skipped", "skipped"]
    assert "exited with code 8" in errors(run)["exit8"]
    assert "ti cannot be sent" in errors(run)["live"]
    assert "not a program" in errors(run)["absent"]


def test_it_reads_stored_variables_masks_them_and_fails_at_the_users_line(cauce):
    cauce("variables", "set", "api_key", "hunter22")
    flow = cauce.write("""
        import sys
        from airflow.sdk import DAG, task

        with DAG("stored"):
            @task.external_python(python=sys.executable)
            def read():
                from airflow.sdk import Variable
                print("The key is", key := Variable.get("api_key", default="none"))
                raise ValueError(len(key))
            read()
    """)
    output = cauce.run(flow).output
    assert "The key is ***" in output
    assert "flow.py:9" in output
    assert "ValueError: 8" in output
