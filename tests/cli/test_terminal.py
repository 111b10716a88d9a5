"""What `cauce run` shows, on a terminal and in a pipe."""

import os
import pty
import re
import termios
from contextlib import suppress
from pathlib import Path

import cauce as package

FLOW = r"""
    from airflow import DAG
    from airflow.decorators import task
    from gates import gate

    with DAG("nightly"):
        @task
        def load():
            print("Łódź [bold]rows[/] \x1b[2J")
            print("10%\r100%")
            gate("load")

        load()
"""


def test_a_pipe_gets_plain_lines_as_they_happen(cauce, stage):
    process = stage.start("run", cauce.write(FLOW), env={"FORCE_COLOR": "1"})
    lines = [process.stdout.readline() for _ in range(4)]
    stage.open("load")
    text = "".join(lines) + process.stdout.read()
    assert (process.wait(), process.stderr.read()) == (0, "")
    assert re.fullmatch(
        r"\d\d:\d\d:\d\d nightly started as run [-0-9a-f]{36}\n"
        r"\S+ load started\n"
        r"load \| Łódź \[bold\]rows\[/\] \\x1b\[2J\n"
        r"load \| 100%\n"
        r"\S+ load success in .+\n\n"
        r"nightly: success in .+ \(1 success\)\n",
        text,
    )


def test_a_terminal_gets_a_live_view_and_its_cursor_back(cauce, stage):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = stage.start("run", cauce.write(FLOW), env={"TERM": "xterm", "NO_COLOR": "1"}, **streams)
    os.close(theirs)
    screen = b""
    while not (b"1 running" in screen and b"100%" in screen):
        screen += os.read(ours, 4096)
    stage.open("load")
    # Linux ends a terminal with an error, and macOS with an empty read.
    with suppress(OSError):
        while data := os.read(ours, 4096):
            screen += data
    os.close(ours)
    assert process.wait() == 0
    assert screen.rindex(b"\x1b[?25h") > screen.rindex(b"\x1b[?25l")
    assert b"\x1b[2J" not in screen
    text = re.sub(r"\x1b\[[?\d;]*\w", "", screen.decode())
    for words in ("load │ Łódź [bold]rows[/]", "0/1 1 running", "✓ load success", "nightly: success"):
        assert words in text


def test_a_reader_that_leaves_changes_neither_the_run_nor_the_exit_code(cauce, stage):
    process = stage.start("run", cauce.write(FLOW))
    process.stdout.readline()
    process.stdout.close()
    stage.open("load")
    assert (process.stderr.read(), process.wait()) == ("", 0)


def test_a_terminal_that_knows_only_ascii(cauce, stage):
    stage.open("load")
    done = cauce("run", cauce.write(FLOW), env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert r"load | \u0141\xf3d\u017a" in done.stdout


def test_a_failure_starts_at_the_users_line_and_has_none_of_our_frames(cauce):
    cauce.write("import json\n\ndef parse(text):\n    return json.loads(text)\n", "helper.py")
    flow = cauce.write("""
        from airflow import DAG
        from airflow.decorators import task
        from airflow.models import Variable
        from dagster import job, op
        from helper import parse

        with DAG("tasks"):
            @task
            def bad():
                try:
                    Variable.get("absent")
                except KeyError:
                    parse("{")

            bad()

        @op(name="bad")
        def bad_op():
            parse("{")

        @job
        def ops():
            bad_op()
    """)
    for workflow in ("tasks", "ops"):
        done = cauce("run", flow, workflow)
        assert done.returncode == 1
        log = [line.removeprefix("bad | ") for line in done.stdout.splitlines() if line.startswith("bad | ")]
        assert log[:2] == [f"{cauce.folder}/helper.py:4", "    return json.loads(text)"]
        assert log[2].startswith("JSONDecodeError: ")
        assert '    parse("{")' in log
        assert "bad failed:\n  helper.py:4\n      return json.loads(text)\n  JSONDecodeError" in done.stdout
        assert str(Path(package.__file__).parent) not in done.stdout + done.stderr
