"""A year of schedules, with crashes before a commit, after it, and between any two orders."""

import random
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from msgspec import msgpack
from sqlalchemy import select

from cauce.model.alerts import Alert
from cauce.model.events import Event, EventKind, LoggedEvent
from cauce.model.messages import ConcludeRun, Ended, Evaluate, Fired, Recorded, Returned, RunAttempt
from cauce.model.pools import Pool
from cauce.model.runs import Deferral, Outcome
from cauce.model.settings import Secret
from cauce.model.spec import Deadline, RetryPolicy
from cauce.model.starters import AssetUpdate, Condition, Evaluation, OnAssets, RunRequest, Schedule
from cauce.model.states import State
from cauce.scheduler.service.scheduler import Service
from cauce.store import tables
from cauce.store.coordination import notices
from cauce.store.database import Database
from cauce.store.execution import runs
from cauce.store.resources import pools
from tests.support.simulated import ScriptedWorker, Simulated, at, key_of
from tests.support.specs import node, workflow

START, END = at("2024-01-01T00:00Z"), at("2024-12-31T23:59Z")
NEW_YORK = ZoneInfo("America/New_York")
HOUR = 3600
SLOTS, POOL, DEADLINE = 3, 2, 2 * HOUR
AUTUMN = at("2024-11-02T20:00Z")


def schedule(*crons, **fields):
    fields = {"start": START, "end": END, "catchup": True, "intervals": False} | fields
    return (Schedule("cron" if crons else "delta", crons, paused_at_first=False, **fields),)


SPECS = [
    workflow(
        node("a", pool="db", retry=RetryPolicy(1, 600)),
        node("b", pool="db", pool_slots=2),
        id="spring",
        starters=schedule("30 2 * * *", timezone="America/New_York"),
        max_active_runs=1,
        deadlines=(Deadline(DEADLINE, "logical_date"),),
    ),
    workflow(
        node("a", pool="db"),
        id="autumn",
        starters=schedule("30 1 * * *", timezone="America/New_York"),
        has_callbacks=True,
    ),
    workflow(
        node("a"),
        node("b"),
        id="hourly",
        starters=schedule(
            "@hourly", timezone="America/New_York", start=AUTUMN, end=AUTUMN + timedelta(hours=20)
        ),
        max_active_runs=2,
        max_active_tasks=1,
    ),
    workflow(
        node("a", depends_on_past=True, retry=RetryPolicy(50)),
        id="delta",
        starters=schedule(seconds=100 * HOUR, intervals=True),
    ),
    workflow(
        node("a"), id="asked", starters=schedule("0 9 * * MON", evaluated=True, catchup=False, look_back=0)
    ),
    workflow(
        node("a"), id="follower", starters=(OnAssets(Condition("all", ("delta",)), paused_at_first=False),)
    ),
]


def expected_dates():
    """Worked out without any of the code under test."""
    days = [datetime(2024, 1, 1) + timedelta(days=number) for number in range(366)]
    return {
        # The time that does not exist comes an hour late, and the one that repeats counts the second time.
        "spring": [day.replace(hour=2, minute=30, tzinfo=NEW_YORK).astimezone(UTC) for day in days],
        "autumn": [day.replace(hour=1, minute=30, tzinfo=NEW_YORK, fold=1).astimezone(UTC) for day in days],
        "hourly": [AUTUMN + timedelta(hours=number) for number in range(21)],
        "delta": [START + timedelta(hours=100 * number) for number in range(88)],
        "asked": [day.replace(hour=9, tzinfo=UTC) for day in days if day.weekday() == 0],
    }


class Crash(Exception):
    pass


class Chaos:
    def __init__(self, seed):
        self.draw = random.Random(seed)
        self.odds = 0
        self.crashes = Counter()

    def point(self, name):
        if self.draw.random() < self.odds:
            self.crashes[name] += 1
            raise Crash


class CrashingDatabase(Database):
    def __init__(self, chaos):
        self.chaos = chaos
        super().__init__(None)

    @contextmanager
    def write(self):
        with super().write() as connection:
            yield connection
            self.chaos.point("before the commit")
            self.rung = notices.SCHEDULER in connection.info["bells"]
        self.chaos.point("after the commit")


class BusyWorker(ScriptedWorker):
    """Gives each job a time to end, and checks every limit whenever one begins."""

    def __init__(self, year):
        super().__init__()
        self.year = year
        self.ends = {}

    def send(self, messages):
        for message in messages:
            self.year.chaos.point("between orders")
            super().send([message])

    def begin(self, start):
        super().begin(start)
        year = self.year
        self.ends[key_of(start)] = year.now + year.chaos.draw.choice(
            [1, 60, HOUR, 3 * HOUR, 30 * HOUR] + [9] * 20
        )
        if isinstance(start.job, RunAttempt):
            year.begun[start.job.attempt.id] += 1
            year.check_limits()


class Year(Simulated):
    def __init__(self, seed):
        self.chaos = Chaos(seed)
        self.begun, self.concluded, self.peaks = Counter(), set(), Counter()
        database = CrashingDatabase(self.chaos)
        super().__init__(database, "2023-12-31T23:00Z", slots=SLOTS, alert_webhook=Secret.of("set"))
        self.worker = BusyWorker(self)
        self.restart()
        with self.editing() as connection:
            pools.put(connection, Pool("db", POOL))
        for spec in SPECS:
            self.add(spec)

    def check_limits(self):
        with self.database.read() as connection:
            active = runs.active(connection, tables.run.c.state == State.RUNNING)
        specs = {
            one.record.info.id: next(s for s in SPECS if s.id == one.record.info.workflow) for one in active
        }
        attempts = [one.id for one in self.worker.attempts]
        nodes = [next(n for n in specs[one.run].nodes if n.id == one.node) for one in attempts]
        use = Counter(spec.id for spec in specs.values())
        use |= Counter(slots=len(attempts), pool=sum(one.pool_slots for one in nodes if one.pool))
        use["hourly tasks"] = max(
            Counter(a.run for a in attempts if specs[a.run].id == "hourly").values(), default=0
        )
        use["delta tasks"] = sum(specs[one.run].id == "delta" for one in attempts)
        self.peaks |= use

    def live(self, until):
        draw = self.chaos.draw
        while self.now < until:
            try:
                self.step(draw, until)
            except Crash:
                self.come_back(draw)

    def step(self, draw, until):
        worker = self.worker
        times = [until, self.service.due_at(), *(worker.ends[key] for key in worker.jobs)]
        if not (self.database.rung or worker.watches):
            self.now = max(self.now, min(one for one in times if one is not None))
        if draw.random() < self.chaos.odds / 10:
            self.chaos.crashes["clock set back"] += 1
            self.now -= draw.uniform(0, 2 * HOUR)
        self.work(draw)
        fired = [Fired(attempt, b"event") for attempt in worker.watches]
        self.service.turn([*worker.receive(0), *fired])

    def work(self, draw):
        worker = self.worker
        for key, start in list(worker.jobs.items()):
            if worker.ends[key] > self.now:
                continue
            if isinstance(start.job, Evaluate):
                worker.report(Returned(key, evaluation=Evaluation((RunRequest(),))))
            elif isinstance(start.job, ConcludeRun):
                self.concluded.add(start.job.run.info.id)
                worker.report(Returned(key))
            else:
                note = Event(EventKind.OBSERVATION, str(key.round))
                worker.report(
                    Recorded(key, events=[LoggedEvent(self.now, note, key.node, attempt=key.number)])
                )
                worker.report(Ended(Recorded(key), self.outcome(draw, key)))

    def outcome(self, draw, attempt):
        chance = draw.random()
        if chance < 0.1:
            return Outcome(State.FAILED)
        if chance < 0.15:
            return Outcome(State.WAITING, deferral=Deferral(b"waiter", b"then"))
        with self.database.read() as connection:
            name = runs.find(connection, attempt.run).record.info.workflow
        return Outcome(State.SUCCESS, updated=(AssetUpdate(name),) if name == "delta" else ())

    def come_back(self, draw):
        while True:
            self.now += draw.choice([0, 0, 0, 1, 600, 40 * HOUR * (draw.random() < 0.2)])
            self.work(draw)
            if draw.random() < 0.15:
                self.chaos.crashes["worker"] += 1
                self.worker = BusyWorker(self)
            with suppress(Crash):
                self.service = Service(self.database, self.worker, self.settings, clock=lambda: self.now)
                self.service.recover()
                return self.service.make_runs()


def test_no_tick_is_missed_or_doubled_no_limit_exceeded_and_no_slot_leaked():
    year = Year(seed=1)
    year.chaos.odds = 0.015
    year.live(END.timestamp())
    year.chaos.odds = 0
    year.live(END.timestamp() + 30 * 24 * HOUR)

    assert len(year.chaos.crashes) == 5
    made = {spec.id: year.runs(spec.id) for spec in SPECS}
    for name, dates in expected_dates().items():
        assert [record.info.logical_date for record in made[name]] == dates, name
    assert {record.state for records in made.values() for record in records} == {"success", "failed"}
    assert set(year.begun.values()) == {1}

    limits = {"slots": SLOTS, "pool": POOL, "spring": 1, "hourly tasks": 1, "delta tasks": 1}
    assert {name: year.peaks[name] for name in limits} == limits
    assert year.peaks["hourly"] <= 2
    assert (year.service.busy, year.service.runs, year.worker.jobs) == (0, {}, {})
    assert not year.service.engine.allotter._used

    assert year.concluded == {record.info.id for record in made["autumn"]}
    followed = [event.run_name for record in made["follower"] for event in record.info.asset_events]
    assert followed == [record.info.name for record in made["delta"]]
    late = [
        record.info.id
        for record in made["spring"]
        if record.state != "success" or record.ended_at > record.info.logical_date.timestamp() + DEADLINE
    ]
    with year.database.read() as connection:
        alerts = [
            msgpack.decode(body, type=Alert) for body in connection.scalars(select(tables.alert.c.body))
        ]
        event = tables.event.c
        notes = Counter(connection.execute(select(event.run, event.node, event.attempt, event.body)).all())
    missed = Counter(alert.run for alert in alerts if alert.kind == "deadline_missed")
    assert set(missed.values()) == {1}
    assert set(late) <= set(missed)
    assert {number for (*_, body), number in notes.items() if b"observation" in body} == {1}
