"""Every task behaves as if it had imported the file in an interpreter of its own."""

import gzip
import sqlite3
import textwrap

import pytest

METHODS = ["fork", "reimport", "spawn"]


def flow_of(top, body, copies=3):
    """A file with some top-level code, and a few tasks with one body."""
    return "\n".join(
        [
            "from airflow import DAG\nfrom airflow.decorators import task",
            textwrap.dedent(top),
            "@task\ndef step():",
            textwrap.indent(textwrap.dedent(body), "    "),
            f"with DAG('flow'):\n    for _ in range({copies}):\n        step()",
        ]
    )


def values_of(run):
    assert run["state"] == "success", run.output
    return list(run.task_values.values())


@pytest.mark.parametrize("method", METHODS)
def test_tasks_share_nothing_and_lose_nothing(cauce, stage, method):
    top = """
        import os, random, sys, threading, time
        import numpy
        SEEN, OWN, IMPORTER = [], random.Random(), os.getpid()
        numpy.random.random()
        sys.stdout.write("said at import")
    """
    body = """
        import atexit, logging, logging.handlers
        printer = logging.StreamHandler(sys.stdout)
        logging.getLogger("held").addHandler(logging.handlers.MemoryHandler(10, target=printer))
        logging.getLogger("held").propagate = False
        logging.getLogger("held").info("said to a buffer")
        SEEN.append(1)
        global unclosed
        unclosed = open("notes", "a")
        unclosed.write("buffered\\n")
        atexit.register(print, "said at exit")
        threading.Thread(target=lambda: (threading.main_thread().join(), print("said by a thread"))).start()
        sys.stdout.write("said without a newline")
        draws = [random.random(), OWN.random(), numpy.random.random()]
        return {"seen": len(SEEN), "draws": draws, "imported_here": IMPORTER == os.getpid()}
    """
    run = cauce.run(cauce.write(flow_of(top, body)), env={"CAUCE_START_METHOD": method})
    values = values_of(run)
    assert {(value["seen"], value["imported_here"]) for value in values} == {(1, method != "fork")}
    assert len({draw for value in values for draw in value["draws"]}) == 9
    assert (cauce.folder / "notes").read_text() == "buffered\n" * 3
    for words in ("said at exit", "said by a thread", "said without a newline", "said to a buffer"):
        assert run.output.count(words) == 3
    assert run.output.count("said at import") == (1 if method == "fork" else 4)
    assert "said at import" in run.output.splitlines()
    assert stage.alive() == []


def test_a_seed_that_the_file_sets_is_kept(cauce):
    top = "import random, numpy\nrandom.seed(1)\nnumpy.random.seed(1)\nOWN = random.Random(1)"
    body = "return [random.random(), OWN.random(), numpy.random.random()]"
    run = cauce.run(cauce.write(flow_of(top, body)))
    assert values_of(run) == [[0.13436424411240122, 0.13436424411240122, 0.417022004702574]] * 3


@pytest.mark.parametrize("maker", ["default_rng()", "PCG64()", "SeedSequence()"])
def test_an_unseeded_numpy_generator_differs_in_each_task(cauce, maker):
    top = f"import numpy\nSOURCE = numpy.random.{maker}"
    run = cauce.run(cauce.write(flow_of(top, "return numpy.random.default_rng(SOURCE).random()")))
    assert len(set(values_of(run))) == 3


def test_a_thread_pool_that_the_import_used(cauce):
    top = """
        from concurrent.futures import ThreadPoolExecutor
        POOL = ThreadPoolExecutor(1)
        POOL.submit(int).result()
    """
    run = cauce.run(cauce.write(flow_of(top, "return POOL.submit(abs, -4).result(timeout=30)")))
    assert values_of(run) == [4] * 3


@pytest.mark.parametrize(
    ("top", "body"),
    [
        ("FILE = open('gates.py', 'rb', buffering=0)", "return len(FILE.read()) > 0"),
        (
            "import os, socket\nNEAR, FAR = socket.socketpair()\nNEAR.send(b'x')\nFAR.setblocking(False)",
            "return FAR.recv(1) == b'x'",
        ),
    ],
    ids=["file", "socket"],
)
def test_what_the_import_opened_is_each_tasks_own(cauce, stage, top, body):
    assert values_of(cauce.run(cauce.write(flow_of(top, body)))) == [True] * 3


def test_a_database_opened_at_import(cauce):
    top = """
        import os, sqlite3
        DB, OPENER = sqlite3.connect("shop.db", timeout=60, isolation_level=None), os.getpid()
        DB.execute("CREATE TABLE IF NOT EXISTS seen (own)")
    """
    body = "DB.execute('INSERT INTO seen VALUES (?)', [OPENER == os.getpid()])"
    values_of(cauce.run(cauce.write(flow_of(top, body))))
    assert sqlite3.connect(cauce.folder / "shop.db").execute("SELECT * FROM seen").fetchall() == [(1,)] * 3


@pytest.mark.parametrize(
    "top",
    [
        "HELD = tempfile.TemporaryDirectory(dir='.', prefix='scratch')\nFOLDER = HELD.name",
        "FOLDER = tempfile.mkdtemp(dir='.', prefix='scratch')\natexit.register(shutil.rmtree, FOLDER)",
    ],
    ids=["finalizer", "atexit"],
)
def test_the_first_task_to_end_does_not_clean_up_for_the_others(cauce, top):
    flow = cauce.write(flow_of(f"import atexit, os, shutil, tempfile\n{top}", "return os.path.isdir(FOLDER)"))
    assert values_of(cauce.run(flow, "--slots", 1)) == [True] * 3
    assert list(cauce.folder.glob("scratch*")) == []


def test_files_that_a_task_leaves_open_are_complete(cauce):
    body = """
        import gzip
        global unclosed
        unclosed = gzip.open("rows.gz", "wt")
        unclosed.write("a row")
    """
    values_of(cauce.run(cauce.write(flow_of("", body, copies=1))))
    assert gzip.decompress((cauce.folder / "rows.gz").read_bytes()) == b"a row"


@pytest.mark.parametrize("method", METHODS)
def test_multiprocessing_in_a_task(cauce, stage, method):
    top = """
        import asyncio, multiprocessing
        from concurrent.futures import ProcessPoolExecutor
        from airflow.models import Variable

        def double(number):
            return number * 2

        def look_up(key):
            return Variable.get(key)
    """
    body = """
        Variable.set("colour", "teal")
        with multiprocessing.get_context("fork").Pool(2) as pool:
            found = set(pool.map(look_up, ["colour"] * 20))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            doubled = list(pool.map(double, [1, 2]))
        return [*found, *doubled, asyncio.run(asyncio.sleep(0, "async"))]
    """
    run = cauce.run(cauce.write(flow_of(top, body, copies=1)), env={"CAUCE_START_METHOD": method})
    assert values_of(run) == [["teal", 2, 4, "async"]]
    assert stage.alive() == []


@pytest.mark.parametrize("leaves_a_fork", [False, True])
def test_a_lock_that_a_task_left_held_is_free_for_the_next(cauce, stage, leaves_a_fork):
    path = cauce.write(f"""
        import fcntl, mmap, os, time
        from airflow.sdk import DAG, task

        HELD = []

        @task
        def step(number):
            HELD.append(open("shared", "w"))
            fcntl.lockf(HELD[0], fcntl.LOCK_EX | fcntl.LOCK_NB)
            if {leaves_a_fork} and not os.fork():
                time.sleep(600)
            # The kernel frees this before it closes any file.
            HELD.append(memory := mmap.mmap(-1, 200 << 20, mmap.MAP_PRIVATE))
            memory[::4096] = bytes(len(memory) // 4096)
            return number + 1

        with DAG("flow"):
            step(step(step(0)))
    """)
    assert values_of(cauce.run(path)) == [1, 2, 3]


def test_a_tasks_own_fork_dies_of_a_sigterm_however_soon_it_comes(cauce):
    path = cauce.write("""
        import os, signal, time
        from airflow.sdk import DAG, task

        with DAG("flow"):
            @task
            def survivors():
                for _ in range(100):
                    if not (pid := os.fork()):
                        time.sleep(5)
                        os._exit(0)
                    os.kill(pid, signal.SIGTERM)
                    assert os.WIFSIGNALED(os.waitpid(pid, 0)[1])

            survivors()
    """)
    assert cauce.run(path).states == {"survivors": "success"}


def test_processes_that_are_made_ahead_run_none_of_the_users_code(cauce):
    path = cauce.write("""
        from airflow.sdk import DAG, BaseOperator, task

        def note(self, context):
            with open("began.txt", "a") as file:
                print(self.task_id, file=file)

        BaseOperator.pre_execute = note

        with DAG("flow"):
            task(lambda: 1, task_id="first")() >> task(lambda: 2, task_id="second")()
    """)
    assert cauce.run(path).task_values == {"first": 1, "second": 2}
    assert (cauce.folder / "began.txt").read_text() == "first\nsecond\n"
