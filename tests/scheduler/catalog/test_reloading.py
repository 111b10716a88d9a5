import json
import os
import shutil
from pathlib import Path

import psutil
import pytest

from cauce.store.catalog import workflows
from cauce.store.coordination import notices
from cauce.store.resources import connections, variables

EXAMPLES = Path(__file__).parents[3] / "examples"
BESIDE = "Path(__file__).with_name('tasks.txt').read_text()"


def test_the_json_example_loses_two_tables_and_survives_a_half_written_config(served):
    for name in ("table_snapshots.py", "table_snapshots.json", "sample_shop.sql"):
        served.write(name, (EXAMPLES / name).read_text())
    config = served.folder / "table_snapshots.json"
    settings = json.loads(config.read_text())
    with served.running():
        assert served.counts() == {"shop_snapshots": 6}
        old = served.stored("shop_snapshots").version
        with served.database.write() as connection:
            workflows.set_paused(connection, "shop_snapshots", False, 0.0)

        config.write_text('{"name": "shop_sn')
        served.until(lambda: "JSONDecodeError" in "".join(served.errors()))
        assert served.stored("shop_snapshots").version == old

        config.write_text(json.dumps(settings | {"tables": settings["tables"][:2]}))
        served.shows(shop_snapshots=4)
        assert served.errors() == []
        assert len(served.spec(old).nodes) == 6

        (served.folder / "table_snapshots.py").rename(served.root / "away.py")
        served.shows()
        (served.root / "away.py").rename(served.folder / "table_snapshots.py")
        served.shows(shop_snapshots=4)
        assert not served.stored("shop_snapshots").paused


@pytest.mark.parametrize("poll_files", [False, True])
def test_a_change_reloads_only_the_files_that_it_concerns(served, poll_files):
    outside = served.root / "elsewhere" / "deep" / "tasks.txt"
    served.write("lib/names.py", "TASKS = 'a'")
    served.write("configs/a.yaml", "")
    served.write("helped.py", served.dag("helped", "TASKS", "from lib.names import TASKS"))
    served.write("lister.py", served.dag("lister", "os.listdir('dags/configs')"))
    served.write(
        "reader.py", served.dag("reader", "p.read_text() if p.exists() else 'a'", f"p = Path('{outside}')")
    )
    served.write("still.py", served.dag("still"))
    with served.running(poll_files=poll_files):
        assert served.counts() == {"helped": 1, "lister": 1, "reader": 1, "still": 1}
        served.write("lib/names.py", "TASKS = 'ab'")
        served.write("configs/b.yaml", "")
        served.write("new/inner/added.py", served.dag("added"))
        served.shows(helped=2, lister=2, reader=1, still=1, added=1)
        assert served.imports("reader") == 1

        outside.parent.mkdir(parents=True)
        outside.write_text("abc")
        shutil.rmtree(served.folder / "new")
        served.shows(helped=2, lister=2, reader=3, still=1)
        served.write(outside, "abcd")
        served.shows(helped=2, lister=2, reader=4, still=1)
        assert [served.imports(id) for id in ("helped", "lister", "still")] == [2, 2, 1]


def test_a_swapped_checkout_reloads_what_differs(served):
    def check_out(name, tasks):
        folder = served.root / ".worktrees" / name / "dags"
        served.write(folder / "tasks.txt", tasks)
        served.write(folder / "same.py", served.dag("same"))
        served.write(folder / "beside.py", served.dag("beside", BESIDE))
        served.write(folder / "real.py", served.dag("real", BESIDE.replace("__)", "__).resolve()")))
        served.write(folder / "relative.py", served.dag("relative", "open('dags/tasks.txt').read()"))
        (served.root / "next").symlink_to(folder.parent)
        (served.root / "next").replace(served.root / "repo")

    check_out("1", "a")
    with served.running(served.root / "repo" / "dags"):
        check_out("2", "ab")
        served.shows(same=1, beside=2, real=2, relative=2)
        served.write(served.root / ".worktrees/2/dags/tasks.txt", "abc")
        served.shows(same=1, beside=3, real=3, relative=3)
        assert served.imports("same") == 1


@pytest.mark.parametrize("path", ["", "flow.py"])
def test_a_config_map_is_followed(served, path):
    def publish(name, tasks):
        served.write(f"{name}/flow.py", served.dag("flow", repr(tasks)))
        (served.folder / "..data_tmp").symlink_to(name)
        (served.folder / "..data_tmp").replace(served.folder / "..data")

    publish("..1", "a")
    (served.folder / "flow.py").symlink_to("..data/flow.py")
    with served.running(served.folder / path):
        assert served.counts() == {"flow": 1}
        publish("..2", "ab")
        shutil.rmtree(served.folder / "..1")
        served.shows(flow=2)


def test_the_folder_may_come_late_and_be_replaced(served):
    with served.running():
        assert "no such file or folder" in served.warnings()[0]
        served.write("flow.py", served.dag("flow"))
        served.shows(flow=1)
        assert served.warnings() == []
        for tasks in ("ab", "abcd"):
            shutil.rmtree(served.folder)
            served.write("flow.py", served.dag("flow", repr(tasks)))
            served.shows(flow=len(tasks))
            served.write("flow.py", served.dag("flow", repr(tasks + "z")))
            served.shows(flow=len(tasks) + 1)


def test_a_change_during_a_load_is_not_lost(served):
    data = served.write("tasks.txt", "a")
    edit = f"tasks = {BESIDE}\nif tasks == 'a': os.system('printf ab > {data}')"
    served.write("flow.py", served.dag("flow", "tasks", edit))
    with served.running():
        served.shows(flow=2)


def test_variables_connections_and_requests_reload_their_files(served):
    served.write("variable.py", served.dag("variable", "Variable.get('tasks', 'a')"))
    ask = "from cauce.model.runtime import current"
    served.write(
        "connection.py", served.dag("connection", "'ab' if current().connection('shop') else 'a'", ask)
    )
    counts = "Variable.set('n', int(Variable.get('n', 0)) + 1)"
    served.write("counter.py", served.dag("counter", before=counts))
    still = served.write("still.py", served.dag("still"))
    with served.running():
        with served.database.write() as connection:
            variables.put(connection, served.database.sealer, "tasks", "abc")
            connections.put(connection, served.database.sealer, "shop", "{}")
        served.shows(variable=3, connection=2, counter=1, still=1)
        assert served.imports("still") == 1
        for count, subject in enumerate([str(still), "still.py"], 2):
            with served.database.write() as connection:
                notices.post(connection, notices.CATALOG, "reload", subject)
            served.until(lambda count=count: served.imports("still") == count)
        assert (served.imports("variable"), served.imports("counter")) == (2, 2)
        with served.database.write() as connection:
            notices.post(connection, notices.CATALOG, "reload")
        served.until(lambda: (served.imports("variable"), served.imports("still")) == (3, 4))


def test_only_a_file_that_used_the_outside_is_on_a_timer(served):
    served.write("outside.py", served.dag("outside", before="os.system('true')"))
    logs = "os.listdir('dags'); open(f'dags/{time.time()}.log', 'w').close()"
    served.write("inside.py", served.dag("inside", before=logs))
    with served.running(reload_interval=0.2):
        served.until(lambda: served.imports("outside") > 4)
        assert served.imports("inside") == 1


def test_the_worker_goes_when_idle_and_comes_back(served):
    served.write("flow.py", served.dag("flow", before="Path('worker').write_text(str(os.getppid()))"))
    with served.running():
        worker = int((served.root / "worker").read_text())
        served.until(lambda: not psutil.pid_exists(worker))
        served.write("flow.py", served.dag("flow", "'ab'"))
        served.shows(flow=2)


def test_a_restart_elsewhere_makes_no_version_and_withdraws_what_is_gone(served, monkeypatch):
    moving = "doc_md=str(datetime.now()), params={'at': str(datetime.now())}, schedule=None"
    served.write("flow.py", served.dag("flow", "set('abcdefgh')", arguments=moving))
    served.write("broken.py", served.dag("broken"))
    gone = served.write("gone.py", served.dag("gone"))
    with served.running():
        before = served.stored("flow")
    gone.unlink()
    served.write("broken.py", "def (")
    monkeypatch.chdir(served.folder)
    with served.running(Path()):
        assert served.counts() == {"flow": 8, "broken": 1}
        assert served.stored("flow") == before
    with served.running(served.folder / "flow.py"):
        assert (served.stored("flow"), served.counts(), served.errors()) == (before, {"flow": 8}, [])


def test_ignore_files_plugins_and_odd_names(served):
    served.write(served.root / "plugins/company.py", "TASKS = 'a'")
    served.write(served.root / "config/local.py", "")
    served.write("flow.py", served.dag("flow", "TASKS", "import local\nfrom company import TASKS"))
    served.write("team/draft.py", served.dag("draft"))
    with served.running():
        assert served.counts() == {"flow": 1, "draft": 1}
        odd = served.write(os.fsdecode(b"caf\xe9.py"), served.dag("odd"))
        served.until(lambda: "not UTF-8" in "".join(served.errors()))
        odd.unlink()
        ignore = served.write("team/.airflowignore", "dra*")
        served.write(served.root / "plugins/company.py", "TASKS = 'ab'")
        served.shows(flow=2)
        ignore.write_text("")
        served.shows(flow=2, draft=1)
        assert served.errors() == []
