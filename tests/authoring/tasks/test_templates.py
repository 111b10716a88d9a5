"""Template fields, template files, macros and the context."""

from datetime import UTC, datetime

import pytest
from airflow.lineage.entities import File
from airflow.sdk import DAG, BaseOperator, get_current_context, task

from cauce.authoring.tasks.loading.compiler import compile_dag
from tests.support.dags import errors, values

DAY = datetime(2024, 3, 5, tzinfo=UTC)


class Echo(BaseOperator):
    template_fields = ("text",)
    template_ext = (".sql",)

    def __init__(self, text, **kwargs):
        super().__init__(**kwargs)
        self.text = text

    def execute(self, context):
        return self.text


def run_echo(text, **options):
    with DAG("echo", **options) as dag:
        Echo(task_id="echo", text=text)
    return dag.test(logical_date=DAY)


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("{{ yesterday_ds }} {{ tomorrow_ds_nodash }}", "2024-03-04 20240306"),
        ("{{ execution_date.add(days=1) | ds }} {{ ts_nodash }}", "2024-03-06 20240305T000000"),
        ("{{ macros.ds_add(ds, -5) }} {{ macros.ds_format(ds, '%Y-%m-%d', '%m') }}", "2024-02-29 03"),
        ("{{ macros.datetime_diff_for_humans(logical_date, logical_date.add(days=2)) }}", "2 days before"),
        ("{{ macros.yaml.safe_load('a: 1').a }}", "1"),
        ("{{ var.value.region }} {{ var.json.limits.rows }}", "north 3"),
        ("{{ conn.shop.host }} {{ conn.shop.extra_dejson.mode }} {{ conn.get('x', 0) }}", "db ro 0"),
        ({"{{ ds }}": ("{{ ds }}", {"{{ 1 }}"}, 2)}, {"{{ ds }}": ("2024-03-05", {"1"}, 2)}),
        ("\r\n", "\r\n"),
    ],
)
def test_rendering(monkeypatch, text, rendered):
    monkeypatch.setenv("AIRFLOW_VAR_REGION", "north")
    monkeypatch.setenv("AIRFLOW_VAR_LIMITS", '{"rows": 3}')
    monkeypatch.setenv("AIRFLOW_CONN_SHOP", "postgres://db/shop?mode=ro")
    assert values(run_echo(text)) == {"echo": rendered}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ dss }}", "'dss' is undefined"),
        ("{{ var.value.unset }}", "unset"),
        ("{{ ds ", "unexpected end of template"),
        ("{{ ds.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_faulty_template_fails_its_task(text, message):
    assert message in errors(run_echo(text))["echo"]


def test_files_are_found_on_the_search_path_with_their_includes(tmp_path):
    (tmp_path / "outer.sql").write_bytes(b"\xef\xbb\xbfSELECT *\r\n{% include 'inner.sql' %}\r\n")
    (tmp_path / "inner.sql").write_text("WHERE day = '{{ ds }}'\n")
    assert values(run_echo("outer.sql", template_searchpath=[tmp_path])) == {
        "echo": "SELECT *\nWHERE day = '2024-03-05'"
    }


@pytest.mark.parametrize("name", ["absent.sql", "../outside.sql"])
def test_a_file_that_is_not_there_is_named_at_load_and_fails_its_task(tmp_path, name):
    (tmp_path / "outside.sql").write_text("SELECT 1")
    (tmp_path / "sql").mkdir()
    with pytest.warns(UserWarning, match="There is no template file"):
        run = run_echo(name, template_searchpath=tmp_path / "sql")
    assert name in errors(run)["echo"]


def test_another_tasks_value_is_never_a_template_or_a_file():
    with DAG("data") as dag:
        made = task(lambda: ["{{ ds }}", "absent.sql"], task_id="make")()
        Echo(task_id="whole", text=made)
        Echo.partial(task_id="each").expand(text=made)
    found = values(dag.test())
    assert found["whole"] == [found["each[0]"], found["each[1]"]] == ["{{ ds }}", "absent.sql"]


def test_a_second_run_renders_afresh():
    with DAG("twice") as dag:
        Echo(task_id="echo", text={"day": ["{{ ds }}"]})
    dag.test(logical_date=DAY)
    assert values(dag.test(logical_date=DAY.replace(day=9))) == {"echo": {"day": ["2024-03-09"]}}


def test_inlets_and_outlets_are_declared_and_rendered():
    with DAG("files") as dag:

        @task(inlets=File(url="/in/{{ ds }}.csv"), outlets=[File(url="/out.csv")])
        def copy(inlets):
            return inlets[0].url, get_current_context()["task"].outlets[0].url

        copy()
    assert values(dag.test(logical_date=DAY)) == {"copy": ("/in/2024-03-05.csv", "/out.csv")}
    assert [each.name for each in compile_dag(dag).nodes[0].outlets] == ["/out.csv"]


def test_there_is_no_context_outside_a_task():
    with pytest.raises(Exception, match="no task is running"):
        get_current_context()
