import pytest
from airflow.operators.bash import BashOperator
from airflow.sdk import DAG, task

from tests.support.dags import errors, values


def run_bash(command, **options):
    with DAG("shell") as dag:
        BashOperator(task_id="bash", bash_command=command, **options)
    return dag.test()


@pytest.mark.parametrize(
    ("command", "options", "value"),
    [
        ("printf 'one\\ntwo'", {}, "two"),
        ("printf '\\xff'", {}, "\\xff"),
        ("printf '\\xe9'", {"output_encoding": "latin-1"}, "é"),
        ("cat; echo no input", {}, "no input"),
        ("ls -A | wc -l", {}, "0"),
        ('echo "$A"', {"env": {"A": "$(exit 1); `x` 'y'"}}, "$(exit 1); `x` 'y'"),
        ("echo $AIRFLOW_CTX_DAG_ID $AIRFLOW_CTX_TRY_NUMBER", {}, "shell 1"),
        pytest.param(f": {'x' * 200_000}; echo long", {}, "long", id="longer than an argument may be"),
    ],
)
def test_value(command, options, value):
    assert values(run_bash(command, **options)) == {"bash": value}


@pytest.mark.parametrize(
    ("command", "options", "message"),
    [
        ("echo no disk >&2; exit 3", {}, "exited with code 3. Its last line: no disk"),
        ("kill -9 $$", {}, "killed by signal 9"),
        ("true", {"cwd": "/no/such/folder"}, "not a folder"),
        (["ls", "-l"], {}, "must be text"),
    ],
)
def test_failure(command, options, message):
    assert message in errors(run_bash(command, **options))["bash"]


def test_airflow_home_is_the_project_unless_it_is_set(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("AIRFLOW_HOME", raising=False)
    assert values(run_bash("echo $AIRFLOW_HOME/out")) == {"bash": f"{tmp_path}/out"}
    monkeypatch.setenv("AIRFLOW_HOME", "/opt/airflow")
    assert values(run_bash("echo $AIRFLOW_HOME/out")) == {"bash": "/opt/airflow/out"}


def test_output_is_shown(capsys):
    run_bash("echo out; echo err >&2")
    assert "out\nerr\n" in capsys.readouterr().out


def test_a_decorated_function_gives_a_command_or_a_script(tmp_path):
    (tmp_path / "greet.sh").write_text("echo {{ task.task_id }}")
    with DAG("decorated", template_searchpath=str(tmp_path)) as dag:
        task.bash(lambda: "greet.sh", task_id="script")()
        task.bash(lambda name: f"echo {name} ", task_id="argument")("absent.sh")
    assert values(dag.test()) == {"script": "script", "argument": "absent.sh"}


def test_a_decorated_function_must_give_a_command():
    with DAG("decorated") as dag:
        task.bash(lambda: None, task_id="forgetful")()
    assert "must return its command" in errors(dag.test())["forgetful"]
