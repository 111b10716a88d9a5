import os
import signal

from sqlalchemy import event

from cauce.store.catalog import workflows


def withdrawals(served):
    """Collect every withdrawal, however brief."""
    seen = []

    @event.listens_for(served.database._engine, "before_cursor_execute")
    def note(connection, cursor, statement, parameters, *_):
        if statement.startswith("UPDATE workflow SET present"):
            seen.append(parameters[-1])

    return seen


def test_each_fault_is_listed_and_the_last_good_version_stands(served):
    faults = {
        "raises": ("1 / 0", "ZeroDivisionError"),
        "exits": ("raise SystemExit(3)", "sys.exit(3)"),
        "crashes": ("os.kill(os.getpid(), 9)", "SIGKILL"),
        "hangs": ("time.sleep(1000)", "longer than 4 s"),
        "cron": ("", "'61 * * * *' is not a cron"),
    }
    for id in faults:
        served.write(f"{id}.py", served.dag(id))
    with served.running(import_timeout=4):
        for id, (fault, _) in faults.items():
            served.write(f"{id}.py", served.dag(id, "'ab'", fault, "schedule='61 * * * *'"))
        served.until(lambda: len(served.errors()) == len(faults))
        for id, (_, cause) in faults.items():
            assert any(f"{id}.py" in error and cause in error for error in served.errors())
        assert served.counts() == dict.fromkeys(faults, 1)
        for id in faults:
            served.write(f"{id}.py", "")
        served.shows()
        assert served.errors() == []


def test_the_log_says_when_a_file_breaks_and_when_it_is_mended(served, caplog):
    caplog.set_level("INFO", "cauce")
    served.write("good.py", served.dag("good"))
    file = served.write("bad.py", "import airflow\n1 / 0")
    with served.running():
        served.until(served.catalog.settled.is_set)
        served.write("bad.py", served.dag("bad"))
        served.shows(good=1, bad=1)
    broken, found, mended = caplog.messages
    assert broken.startswith(f"{file}:2 does not load: ZeroDivisionError")
    assert (found, mended) == ("Workflows found: 1", f"{file} loads again.")


def test_hangs_hold_up_nothing_and_what_they_read_can_mend_them(served):
    config = served.write(served.root / "elsewhere/fault.txt", "fault")
    faulty = f"if open('{config}').read(): "
    hangs = [f"hangs{number}" for number in range(5)]
    for id in hangs:
        served.write(f"{id}.py", served.dag(id, before=faulty + "time.sleep(1000)"))
    served.write("crashes.py", served.dag("crashes", before=faulty + "os._exit(1)"))
    served.write("sound.py", served.dag("sound"))
    with served.running(import_timeout=1000):
        assert served.counts() == {"sound": 1}
        config.write_text("")
        served.shows(sound=1, crashes=1, **dict.fromkeys(hangs, 1))


def test_a_missing_helper_or_a_touch_mends_a_file(served):
    flow = served.write("flow.py", served.dag("flow", before="import lib.late"))
    with served.running():
        assert "No module named 'lib'" in served.errors()[0]
        flow.touch()
        served.until(lambda: served.imports("flow") == 2)
        served.write("lib/late.py", "")
        served.shows(flow=1)


def test_a_load_survives_the_death_of_the_worker(served):
    pid = served.root / "pid"
    once = "if os.system('test -e pid'): os.system(f'echo {os.getppid()} > p; mv p pid'); time.sleep(1000)"
    served.write("flow.py", served.dag("flow", before=once))
    with served.running(wait=False):
        served.until(pid.exists)
        os.kill(int(pid.read_text()), signal.SIGKILL)
        served.shows(flow=1)


def test_one_id_in_two_files_names_both_and_the_incumbent_stands(served):
    first = served.write("z.py", served.dag("flow"))
    gone = withdrawals(served)
    with served.running():
        second = served.write("a.py", served.dag("flow", "'ab'"))
        served.until(served.errors)
    with served.running():
        (error,) = served.errors()
        assert str(first) in error and str(second) in error
        assert served.counts() == {"flow": 1}
        first.unlink()
        served.shows(flow=2)
        assert (served.errors(), gone) == ([], [])
        second.unlink()
        served.shows()
        assert gone == ["flow"]


def test_a_workflow_that_moves_keeps_going(served):
    daily = "schedule='@daily', start_date=datetime(2024, 1, 1)"
    old = served.write("old.py", served.dag("flow", arguments=daily))
    gone = withdrawals(served)
    with served.running():
        with served.database.write() as connection:
            workflows.set_paused(connection, "flow", False, 0.0)
        old.write_text("")
        new = served.write("new.py", served.dag("flow", "'ab'", "time.sleep(1.5)", daily))
        served.shows(flow=2)
        assert (served.stored("flow").file, served.stored("flow").paused, gone) == (str(new), False, [])


def test_importing_a_workflow_is_not_defining_it_again(served):
    served.write("a.py", served.dag("importer", before="import b"))
    definer = served.write("b.py", served.dag("imported"))
    served.write("jobs.py", "from dagster import job, op\n@op\ndef one(): ...\n@job\ndef etl(): one()")
    gatherer = served.write("repo.py", "import dagster, jobs\ndefs = dagster.Definitions(jobs=[jobs.etl])")
    served.write("factory.py", "from airflow import DAG\ndef make(): return DAG('twin', schedule=None)")
    for name in ("twin1.py", "twin2.py"):
        served.write(name, "import airflow, factory\ndag = factory.make()")
    with served.running():
        assert (served.stored("imported").file, served.stored("etl").file) == (str(definer), str(gatherer))
        (error,) = served.errors()
        assert "twin1.py" in error and "twin2.py" in error


def test_what_a_full_store_refused_is_written_once_there_is_room(served, caplog):
    def limit(pages):
        with served.database.write() as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count={pages}")

    served.write("flow.py", served.dag("flow"))
    with served.running():
        limit(1)
        served.write("flow.py", served.dag("flow", "'ab'", "#" * 200_000))
        served.until(lambda: "cannot be stored" in caplog.text)
        assert served.counts() == {"flow": 1}
        limit(1_000_000)
        served.shows(flow=2)
