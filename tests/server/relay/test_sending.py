"""From the queue in the store to a collector, in this process."""

import json
import threading
import time

import pytest

from cauce.lineage.transports import transport_from
from cauce.model.outbox import Step
from cauce.model.states import State
from cauce.server.relay import turns, working
from cauce.server.relay.sending import SUSPECT_AFTER, Sender
from cauce.server.relay.turns import alone
from cauce.store import tables
from cauce.store.coordination import facts
from cauce.store.owed import outbox
from cauce.store.owed.outbox import Deliveries
from cauce.store.settings import read_settings
from tests.support.openlineage import told


def owe(store, jobs, age=0):
    events = [json.dumps({"eventType": "START", "job": {"name": name}}).encode() for name in jobs]
    with store.write() as connection:
        outbox.owe(connection, [(time.time() - age, event) for event in events])


def send(store, collector, tries):
    """Return the jobs that the collector has, and how many events are left."""
    sender = Sender(store, transport_from(collector.url))
    for _ in range(tries):
        sender.send_some(threading.Event())
    with store.read() as connection:
        return "".join(name for _, name in told(collector.events)), outbox.backlog(
            connection, tables.delivery
        ).count


def refusing(jobs, status):
    return lambda event: status if event["job"]["name"] in jobs else 201


def deliveries(store):
    with store.read() as connection:
        return facts.get(connection, Deliveries)


@pytest.mark.parametrize("status", [302, 401, 403, 404, 429, 500, 503])
def test_events_wait_in_order_when_the_fault_is_not_theirs(store, collector, status):
    owe(store, "abc")
    collector.answer = refusing("b", status)
    assert send(store, collector, 6) == ("a", 2)
    assert str(status) in deliveries(store).trouble
    collector.answer = refusing("", status)
    assert send(store, collector, 3) == ("abc", 0)
    assert deliveries(store) == Deliveries()


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_rejected_event_is_given_up_and_counted(store, collector, status):
    owe(store, "abc")
    collector.answer = refusing("b", status)
    assert send(store, collector, 3) == ("ac", 0)
    assert deliveries(store).rejected == 1
    assert deliveries(store).last_rejection.startswith(f"START of b: It answered {status}")


def test_an_old_event_that_breaks_the_collector_is_given_up_only_if_others_do_not(store, collector):
    owe(store, "abcd", age=SUSPECT_AFTER + 1)
    collector.answer = refusing("abcd", 500)
    assert send(store, collector, 12) == ("", 4)
    collector.answer = refusing("ab", 500)
    assert send(store, collector, 12) == ("cd", 0)
    assert deliveries(store).rejected == 2


def test_one_process_sends_at_a_time(store, collector):
    owe(store, "a")
    with alone(store, "sending", wait=True):
        assert send(store, collector, 1) == ("", 1)
    assert send(store, collector, 1) == ("a", 0)


@pytest.mark.parametrize(
    ("is_busy", "age", "gives_way"), [(True, 0, True), (False, 0, False), (True, 3600, False)]
)
def test_sending_gives_way_to_a_busy_scheduler_unless_it_is_far_behind(
    store, collector, monkeypatch, is_busy, age, gives_way
):
    lulls = []
    monkeypatch.setattr(turns, "LULL", 3600)
    monkeypatch.setattr(working, "_SHARE", -1)
    monkeypatch.setattr(working, "await_lull", lambda *_: lulls.append(True))
    owe(store, "a", age)
    if is_busy:
        with store.write() as connection:
            outbox.put(connection, 1, "", b"", [Step(State.RUNNING, time.time())])
    relay = working.Relay(store, read_settings())
    assert relay._send_politely(Sender(store, transport_from(collector.url)))
    assert (len(collector.events), len(lulls)) == ((0, 1) if gives_way else (1, 0))
