"""The docker provider, against podman's Docker API."""

import json
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from tests.support.command import until
from tests.support.servers import program

_IMAGE = "localhost/busybox:test"
_CONFIGURATION = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "runc"
"""


class Engine:
    """All of its state is in one folder, apart from any other containers on this machine."""

    def __init__(self, folder):
        (folder / "containers.conf").write_text(_CONFIGURATION)
        self.url = f"unix://{folder}/socket"
        self.env = os.environ | {"CONTAINERS_CONF": f"{folder}/containers.conf"}
        places = [f"--{name}={folder}/{name}" for name in ("root", "runroot", "tmpdir")]
        self.command = [program("podman"), "--storage-driver=vfs", *places]

    def __call__(self, *arguments):
        return subprocess.check_output([*self.command, *arguments], env=self.env, text=True)

    def containers(self):
        return {each["Names"][0]: each["State"] for each in json.loads(self("ps", "--all", "--format=json"))}


@pytest.fixture(scope="module")
def running_engine():
    with tempfile.TemporaryDirectory(prefix="cauce-podman-") as name:
        folder = Path(name)
        engine = Engine(folder)
        with tarfile.open(folder / "image.tar", "w", dereference=True) as image:
            image.add(program("busybox"), "busybox")
            # With this machine's /usr mounted, the image has bash and Python too.
            for top in ("bin", "lib", "lib64"):
                link = tarfile.TarInfo(top)
                link.type, link.linkname = tarfile.SYMTYPE, f"usr/{top}"
                image.addfile(link)
            image.add(folder, "tmp", recursive=False)
        engine("import", "--quiet", folder / "image.tar", _IMAGE)
        with subprocess.Popen(
            [*engine.command, "system", "service", "--time=0", engine.url], env=engine.env
        ) as api:
            try:
                until((folder / "socket").exists)
                yield engine
            finally:
                api.terminate()


@pytest.fixture
def engine(running_engine):
    yield running_engine
    running_engine("rm", "--all", "--force", "--time=0")


def flow(cauce, engine, body):
    head = f"""
        from datetime import timedelta
        from airflow.operators.docker_operator import DockerOperator
        from airflow.sdk import DAG, task
        from docker.types import Mount

        SHARED = Mount("/shared", {str(cauce.folder)!r}, "bind")
        usual = {{"image": {_IMAGE!r}, "docker_url": {engine.url!r}, "network_mode": "none"}}

        def shell(name, script, **options):
            command = ["/busybox", "sh", "-c", script]
            return DockerOperator(task_id=name, container_name=name, command=command, **options)

        with DAG("d", default_args=dict(usual, mounts=[SHARED])):"""
    return cauce.write(head + body)


def log_of(cauce, name):
    return "".join(path.read_text() for path in (cauce.folder / "home/logs").glob(f"*/{name}.*.log"))


def test_logs_stream_and_exit_codes_values_mounts_and_environment_arrive(cauce, stage, engine):
    body = """
            script = "echo begun; until [ -e /shared/go ]; do sleep 0.05; done; "
            script += "echo $WHO > /shared/out; echo last"
            shell("works", script, environment={"WHO": "{{ task.task_id }}"}, auto_remove=True)
            shell("fails", "echo why >&2; exit 7")
            shell("skips", "exit 9", skip_on_exit_code=9, auto_remove="force")
    """
    process = stage.start("run", flow(cauce, engine, body), "--json")
    until(lambda: process.poll() is not None or "begun" in log_of(cauce, "works"))
    (cauce.folder / "go").touch()
    run = stage.finish(process)
    assert run.states == {"works": "success", "fails": "failed", "skips": "skipped"}, run.output
    assert (run.task_values["works"], (cauce.folder / "out").read_text()) == ("last", "works\n")
    assert "why" in log_of(cauce, "fails")
    assert "'StatusCode': 7" in run.output
    assert engine.containers() == {"fails": "exited"}


def test_a_function_runs_in_a_container(cauce, engine):
    python = Path(sys.executable).resolve()
    folders = {"/usr"} if python.is_relative_to("/usr") else {"/usr", sys.base_prefix}
    body = f"""
            mounts = [Mount(folder, folder, "bind", read_only=True) for folder in {sorted(folders)!r}]

            @task
            def numbers():
                return [1, 2]

            @task.docker(python_command="{python}", mounts=mounts, auto_remove="force")
            def double(number: timedelta, word):
                import os

                return [number * 2, word, os.path.exists("/busybox")]

            @task.docker(python_command="{python}", mounts=mounts, auto_remove="force")
            def broken():
                raise KeyError("in the container")

            double.partial(word="{{{{ dag.dag_id }}}}").expand(number=numbers())
            broken()
    """
    run = cauce.run(flow(cauce, engine, body))
    assert [run.task_values[f"double[{index}]"] for index in (0, 1)] == [[2, "d", True], [4, "d", True]], (
        run.output
    )
    assert run.states["broken"] == "failed"
    assert "KeyError: 'in the container'" in run.output
    assert engine.containers() == {}


def test_a_timeout_or_a_cancel_leaves_no_container(cauce, stage, engine):
    # As the first process in a container, a shell ignores SIGTERM.
    body = """
            script = "echo begun; while true; do sleep 0.1; done"
            shell("cancelled", script)
            shell("forced", script, auto_remove="force")
            shell("kept", script, auto_remove="never")
            shell("tidy", script, auto_remove="success")
            limit = timedelta(seconds=10)
            shell("late", script, execution_timeout=limit, on_failure_callback=lambda _: print("over"))
    """
    process = stage.start("run", flow(cauce, engine, body), "--json")
    others = ["cancelled", "forced", "kept", "tidy"]
    until(lambda: "over" in log_of(cauce, "late"))
    until(lambda: all("begun" in log_of(cauce, name) for name in others))
    assert engine.containers() == dict.fromkeys(others, "running")
    os.killpg(process.pid, signal.SIGINT)
    run = stage.finish(process)
    assert run.states == dict.fromkeys(others, "cancelled") | {"late": "failed"}
    assert engine.containers() == {"kept": "exited"}, run.output
