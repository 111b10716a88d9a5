"""Workers' requests, taken in this process."""

import asyncio
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from cauce.engine.core import Engine
from cauce.model.messages import Ask, Ended, GetVariable, Recorded, RunAttempt
from cauce.model.remote import Join, Offer, Request
from cauce.model.runs import Attempt, AttemptId, Outcome, RunInfo
from cauce.model.settings import Secret
from cauce.model.states import State
from cauce.model.values import StoredValue
from cauce.scheduler import questions
from cauce.scheduler.cluster import offers
from cauce.server.security import authentication
from cauce.server.working.exchange import Exchange
from cauce.server.working.grouping import Groups
from cauce.store.access import tokens
from cauce.store.coordination import workers
from cauce.store.database import Database
from cauce.store.settings import read_settings

RUN = "0" * 36


class Office:
    """Servers on one store, and a leader whose clock is moved by hand."""

    def __init__(self, database):
        self.database, self.now, self.published = database, 1000.0, []
        self.settings = replace(read_settings(), broker_url=Secret.of("redis://"))
        self.leader = offers.Offers(database.sealer, self.settings, self)

    def monotonic(self):
        return self.now

    def send(self, offers):
        self.published += (id for id, _ in offers)

    def server(self, *joining, **settings):
        exchange = Exchange(self.database, replace(self.settings, **settings))
        for name in joining:
            exchange.join(name, Join(name, ("a",), 4))
        return exchange

    def offer(self, *ids):
        day = datetime(2030, 1, 1, tzinfo=UTC)
        info = RunInfo(RUN, "flow", "name", day, day, day, 0)
        offers = [(id, "a", Offer(RunAttempt(Attempt(attempt(id), 0)), info, "", 0)) for id in ids]
        with self.database.write() as connection:
            workers.offer(connection, self.database.sealer, offers)

    def reports(self, after=0):
        self.now += after
        with self.database.write() as connection:
            reports = self.leader.collect(connection, Engine(1))
        self.leader.publish()
        return reports

    def ends(self, after=0):
        ends = (one for one in self.reports(after) if isinstance(one, Ended))
        return {one.recorded.attempt.node: one.outcome.error and one.outcome.error.summary for one in ends}


@pytest.fixture
def office(each_store, monkeypatch):
    with Database.of(read_settings()) as database:
        office = Office(database)
        monkeypatch.setattr(offers, "time", office)
        yield office


def attempt(id):
    return AttemptId(RUN, id, -1, 1)


def success(id):
    return id, Ended(Recorded(attempt(id)), Outcome(State.SUCCESS))


def test_an_attempt_is_given_up_only_after_the_longest_lease_that_its_worker_may_have(office):
    patient, hasty = office.server("one", worker_lease=600), office.server(worker_lease=5)
    office.offer("x", "y")
    assert patient.take("one", Request(1, ["x"])).lease == 600
    # This answer may never arrive.
    assert hasty.take("one", Request(2)).lease == 600
    assert (office.ends(), office.ends(after=590)) == ({}, {})

    assert hasty.take("one", Request(3, ["y"], reports=[success("x")])).lease == 5
    assert office.ends(after=1) == {"x": None}
    assert office.ends(after=6) == {"y": "The attempt was lost, because the worker one was silent for 5 s"}


def test_a_report_that_is_refused_fails_its_own_attempt_once_that_has_stopped(office):
    server = office.server("one")
    office.offer("bad", "good", "later")
    server.take("one", Request(1, ["bad", "good", "later"]))
    astray = Recorded(attempt("bad"), [StoredValue("bad", -1, "key", "", "pickle", None, "s3://old/value")])

    reply = server.take("one", Request(2, reports=[("bad", astray), success("good"), success("unknown")]))
    assert sorted(reply.stops) == ["bad", "unknown"]
    assert office.reports() == [success("good")[1]]

    server.take("one", Request(3, reports=[success("bad"), success("later")]))
    ends = office.ends()
    assert ends["later"] is None and "the value 'key' is not where this attempt may store one" in ends["bad"]


def test_requests_that_share_a_commit_are_answered_as_if_alone(office, monkeypatch):
    groups = Groups(office.server("one", "two", "three"))
    office.offer("x", "y", "z")

    def together(*requests):
        async def gathered():
            return await asyncio.gather(*(groups.take(*one) for one in requests), return_exceptions=True)

        return asyncio.run(gathered())

    writes, write = [], office.database.write
    monkeypatch.setattr(office.database, "write", lambda: writes.append(1) or write())
    first = ("one", Request(1, ["x", "y"]))
    one, two, stranger, again = together(first, ("two", Request(1, ["y", "z"])), ("four", Request(1)), first)
    assert [sorted(grant.job for grant in reply.grants) for reply in (one, two, again)] == [
        ["x", "y"],
        ["z"],
        ["x", "y"],
    ]
    assert (stranger.status_code, len(writes)) == (410, 2)
    assert sorted(Exchange(office.database, office.settings).held("two")) == ["z"]

    monkeypatch.setattr(questions, "answer", lambda *_: 1 / 0)
    odd = Request(2, reports=[success("x")], asks=[Ask(1, GetVariable("key"))])
    one, two, three = together(
        ("one", odd), ("two", Request(2, reports=[success("z")])), ("three", Request(1))
    )
    assert isinstance(one, ZeroDivisionError) and (two.lease, three.lease) == (25, 25)
    assert office.ends() == {"z": None}


def test_an_offer_is_repeated_once_it_is_overtaken_or_its_queue_stands_still(office):
    server = office.server("one", worker_lease=600)
    for id in "abcde":
        office.offer(id)
        office.reports(after=0.6)
    assert office.published == list("abcde")

    for number, (id, repeated) in enumerate([("a", ""), ("b", ""), ("d", "c")], 1):
        office.published.clear()
        server.take("one", Request(number, [id]))
        office.reports(after=2)
        assert office.published == list(repeated)
    office.published.clear()
    office.reports(after=4)
    assert sorted(office.published) == ["c", "e"]


def test_workers_that_come_together_share_one_look_at_their_token(office, monkeypatch):
    looked_up, look_up, served = [], authentication._of_token, []
    monkeypatch.setattr(authentication, "time", office)
    monkeypatch.setattr(office, "time", lambda: office.now, raising=False)
    monkeypatch.setattr(authentication, "_of_token", lambda *given: looked_up.append(1) or look_up(*given))

    async def app(scope, receive, send):
        served.append(scope["auth"].role)

    async def send(message):
        if "status" in message:
            served.append(message["status"])

    async def ask(times):
        scope = {"type": "http", "method": "POST", "path": "/api/work/exchange"}
        scope["headers"] = [(b"authorization", b"Bearer key")]
        looked_up.clear(), served.clear()
        await asyncio.gather(*(door(dict(scope), None, send) for _ in range(times)))
        return len(looked_up), served

    async def story():
        assert await ask(5) == (1, [401] * 5)
        with office.database.write() as connection:
            token = tokens.add(connection, "key", "", "worker", 0, None)
        assert await ask(5) == (1, ["worker"] * 5)
        with office.database.write() as connection:
            tokens.revoke(connection, token.id)
        assert await ask(1) == (0, ["worker"])
        office.now += 1
        assert await ask(1) == (1, [401])

    door = authentication.Authentication(app, office.database, "owner")
    asyncio.run(story())
