import threading
import time

from cauce.model.outbox import Step
from cauce.model.states import State
from cauce.server.relay import turns
from cauce.store import tables
from cauce.store.coordination.owners import SERVER, Owner
from cauce.store.owed import outbox


def note(store):
    with store.write() as connection:
        outbox.put(connection, 1, "", b"", [Step(State.RUNNING, time.time())])


def empty(store):
    with store.write() as connection:
        connection.execute(tables.outbox.delete())


def test_a_reader_waits_for_a_servers_relay_unless_runs_go_on(store, monkeypatch):
    monkeypatch.setattr(turns, "_WORTH_AWAITING", 3600)
    note(store)
    turns.await_relay(store)
    with Owner(store.home, SERVER):
        for meanwhile in (note, empty):
            pauses = []
            monkeypatch.setattr(
                turns.time, "sleep", lambda _, do=meanwhile, pauses=pauses: pauses.append(do(store))
            )
            turns.await_relay(store)
            assert len(pauses) == 1


def test_the_relay_waits_only_while_a_scheduler_is_busy(store, monkeypatch):
    class Pauses(threading.Event):
        count = 0

        def wait(self, seconds):
            self.count += 1
            (note if self.count < 3 else empty)(store)

    monkeypatch.setattr(turns, "LULL", 3600)
    turns.await_lull(store, 3600, pauses := Pauses())
    assert pauses.count == 0
    note(store)
    turns.await_lull(store, 3600, pauses)
    assert pauses.count == 3
