"""What a worker's token may do, asked as `cauce worker` asks."""

from uuid import uuid4

import pytest
from msgspec import msgpack

from cauce.executors.remote.api import Api, Refused
from cauce.model.api_url import ApiUrl
from cauce.model.asset_records import RecordQuery
from cauce.model.events import AssetReport, Event, EventKind
from cauce.model.home import Home, value_stamp
from cauce.model.messages import (
    Ask,
    Code,
    Ended,
    GetAssetRecords,
    GetTasks,
    GetValues,
    GetVariable,
    Recorded,
    ReportAssets,
    SetVariable,
    StartRun,
)
from cauce.model.remote import Join, Listing, LogPiece, Offer, Reply, Request, Terms
from cauce.model.runs import NewRun, Outcome
from cauce.model.states import State
from cauce.model.targets import Target
from cauce.model.values import StoredValue, ValueQuery
from cauce.server.working import rights
from cauce.store.coordination import workers
from cauce.store.execution import runs
from tests.support.api import Caller


class Worker:
    def __init__(self, cluster, queue):
        self.api = Api([ApiUrl(cluster.server.url)], cluster.token)
        self.api.post("join", Join(queue, (queue,), 4), Terms)
        self.number = 0

    def __call__(self, step=1, **fields):
        self.number += step
        return self.api.post("exchange", Request(self.number, **fields), Reply)


def refused(call, *arguments, **keywords):
    with pytest.raises(Refused) as raised:
        call(*arguments, **keywords)
    return raised.value.status


def test_a_worker_can_touch_only_the_attempts_that_it_holds(cluster, server, tmp_path):
    server.write("""
        from airflow.sdk import DAG, task

        with DAG("flow", schedule=None):
            task(lambda: None, task_id="work", queue="a")()

        with DAG("other", schedule=None):
            task(lambda: None, task_id="work")()
    """)
    (server.folder / "shortcut").symlink_to(server.home)
    (server.folder / "key").symlink_to(server.home / "secret.key")
    (server.folder / "notes.txt").write_text("private")
    cluster.start(worker_lease=600)
    cluster.api.post("/api/variables", variables={"key": {"value": "private"}})
    for path in ("/api/workflows", "/api/workers", "/api/variables", "/api/me"):
        assert Caller(server.url, cluster.token)("GET", path).status == 403
    holder, rival, stranger = Worker(cluster, "a"), Worker(cluster, "a"), Worker(cluster, "b")
    run = server.trigger("flow")
    (job,) = server.until(lambda: server.read(workers.unclaimed))
    version, value, read = (
        {"version": job.version},
        f"values/{run}/{value_stamp(job.attempt)}{'0' * 32}",
        Ask(1, GetVariable("key")),
    )
    (file := tmp_path / "value").write_bytes(b"value")

    assert stranger(claims=[job.id]).grants == []
    (grant,) = holder(claims=[job.id]).grants
    assert holder(0, claims=[job.id]).grants == [grant]
    attempt = msgpack.decode(grant.offer, type=Offer).job.attempt.id
    success = Ended(Recorded(attempt), Outcome(State.SUCCESS))

    reply = rival(claims=[job.id], logs=[LogPiece(job.id, 0, b"forged")], asks=[read])
    assert (reply.grants, reply.answers[0].text) == ([], None)
    assert rival(reports=[(job.id, success)]).stops == [job.id]
    assert [one.id for one in server.read(workers.jobs)] == [job.id]
    assert refused(rival.api.get, "code", Code, **version) == 403
    assert refused(rival.api.upload, "value", file, run=run, path=value) == 403

    answers = holder(asks=[read, Ask(2, GetTasks(run)), Ask(3, GetTasks("another run"))]).answers
    assert (answers[0].text, answers[1].tasks[0].node, answers[2].refusal) == (
        "private",
        "work",
        "The attempt has ended.",
    )
    assert str(server.folder / "notes.txt") in holder.api.get("folder", Listing, **version)
    server.write("notes.txt", ".cauceignore")
    listing = holder.api.get("folder", Listing, **version)
    assert sorted(path.removeprefix(str(server.folder)) for path in listing) == ["", "/flow.py", "/gates.py"]
    for path in (
        server.home / "secret.key",
        server.folder / "shortcut/secret.key",
        server.folder / "../server.log",
        server.folder / "key",
        server.folder / "notes.txt",
    ):
        assert refused(holder.api.download, "folder/file", tmp_path / "got", path=str(path), **version) == 404
    for path in ("secret.key", f"values/{run}/../../secret.key", "assets/../secret.key"):
        assert refused(holder.api.download, "value", tmp_path / "got", run=run, path=path) == 403
        assert refused(holder.api.upload, "value", file, run=run, path=path) == 403
        astray = Recorded(attempt, [StoredValue("work", -1, "key", "", "pickle", None, path)])
        assert "not where" in server.read(rights.flaw_in, job, astray, None)
    (answer,) = holder(asks=[Ask(1, StartRun(NewRun("..", "flow")))]).answers
    assert answer.refusal == "A run's id must be a UUID."

    # A request that comes again changes nothing, and one that comes late is refused.
    server.ended(other := server.trigger("other", name="once"))
    made = Event(EventKind.MATERIALIZATION, "a", report=AssetReport("a"))
    again = NewRun(str(uuid4()), "other", name="once", reset=True)
    asks = [Ask(1, ReportAssets((made,))), Ask(2, StartRun(again)), Ask(3, GetAssetRecords(RecordQuery()))]
    holder(asks=asks)
    assert server.ended(other).attempts == {"work": 2}
    answers = holder(0, asks=asks).answers
    assert (answers[1].runs[0].record.state, len(answers[2].records)) == ("success", 1)
    ending = {"logs": [LogPiece(job.id, 0, b"once")], "reports": [(job.id, success)]}
    holder(**ending), holder(0, **ending)
    assert refused(holder, -1, asks=[Ask(1, SetVariable("key", "late"))]) == 409
    assert server.ended(run).states == {"work": "success"}
    assert cluster.log(run, "work") == "once"
    assert holder(2, asks=[read], claims=[job.id]) == Reply(600, [], [], [reply.answers[0]])
    assert refused(holder.api.download, "value", tmp_path / "got", run=run, path=value) == 403


def test_a_worker_reads_what_its_attempt_takes_and_writes_what_it_makes(cluster, server, tmp_path):
    server.write("""
        import dagster as dg

        days = dg.StaticPartitionsDefinition(["mon", "tue"])

        @dg.asset
        def source():
            return 1

        @dg.asset
        def salaries():
            return 2

        @dg.asset(partitions_def=days, op_tags={"dagster-celery/queue": "a"})
        def report(source):
            return source

        jobs = [dg.define_asset_job("first", [source, salaries]), dg.define_asset_job("last", [report])]
        defs = dg.Definitions([source, salaries, report], jobs=jobs)
    """)
    dags = """
        from airflow.sdk import DAG, task

        with DAG("pushes", schedule=None):
            task(lambda: "x" * 20_000, task_id="work")()

        with DAG("pulls", schedule=None):
            task(lambda: None, task_id="work", queue="b")()
    """
    server.write(dags, "dags.py")
    cluster.start(worker_lease=600)
    of_op, of_task = Worker(cluster, "a"), Worker(cluster, "b")
    earlier = [server.trigger(name, name="same") for name in ("first", "pushes")]
    server.until(lambda: all(server.read(runs.find, id).record.state == "success" for id in earlier))
    runs_of = {
        of_op: server.trigger("last", name="same", target=Target(partition="mon")),
        of_task: server.trigger("pulls", name="same"),
    }
    server.until(lambda: len(server.read(workers.unclaimed)) == 2)
    jobs = {job.queue: job for job in server.read(workers.unclaimed)}
    of_op(claims=[jobs["a"].id]), of_task(claims=[jobs["b"].id])
    (file := tmp_path / "value").write_bytes(b"value")

    def pull(worker, workflow):
        return worker(asks=[Ask(1, GetValues(runs_of[worker], ValueQuery(workflow=workflow)))]).answers[0]

    def may(worker, path):
        """Return "r" if it may read, and "w" if it may write."""
        granted, place = "", {"run": runs_of[worker], "path": str(path)}
        for letter, call, local in (
            ("r", worker.api.download, tmp_path / "got"),
            ("w", worker.api.upload, file),
        ):
            try:
                call("value", local, **place)
            except Refused as refusal:
                if refusal.status == 403:
                    continue
            granted += letter
        return granted

    (pushed,) = pull(of_task, "pushes").values
    for answer in (pull(of_op, "pushes"), pull(of_op, "first"), pull(of_task, "first")):
        assert answer.refusal and not answer.values
    own, kept = f"values/{runs_of[of_op]}/{value_stamp(jobs['a'].attempt)}{'0' * 32}", Home("").kept
    expected = {
        kept("source", None): ("r", ""),
        kept("salaries", None): ("", ""),
        kept("report", "mon"): ("rw", ""),
        kept("report", "tue"): ("r", ""),
        pushed.file: ("", "r"),
        own: ("rw", "r"),
        f"values/{runs_of[of_op]}/{'0' * 48}": ("r", "r"),
    }
    assert {path: (may(of_op, path), may(of_task, path)) for path in expected} == expected
