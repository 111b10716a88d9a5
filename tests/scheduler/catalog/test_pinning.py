from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from cauce.model.messages import Code, Loaded, Reads, Sight
from cauce.model.starters import Schedule
from cauce.scheduler.catalog.pinning import pinned
from cauce.store.database import Database
from tests.support.specs import workflow

MADRID = ZoneInfo("Europe/Madrid")
FIRST = datetime(2025, 3, 29, 10, 20, 30, 123456, tzinfo=UTC)
LATER = [timedelta(seconds=7.3), timedelta(hours=13), timedelta(days=1, seconds=20.5), timedelta(days=400.3)]


def midnight(moment):
    return moment.replace(hour=0, minute=0, second=0, microsecond=0)


def starts(*imports, zone="UTC"):
    """Each import is a time, the start date that it gave, and the file's text."""
    with Database(None) as database, database.write() as connection:
        for now, start, source in imports:
            spec = workflow(starters=(Schedule("once", start=start.astimezone(UTC), timezone=zone),))
            reads = Reads((Sight("content", "flow.py", source),))
            loaded = Loaded("", Code("flow.py", "", sources={"flow.py": source.encode()}), reads=reads)
            yield (
                pinned(connection, spec, loaded, now.timestamp() - 0.1, now.timestamp() + 0.1)
                .starters[0]
                .start
            )


@pytest.mark.parametrize(
    "moving",
    [
        lambda now: now,
        lambda now: now - timedelta(days=1),
        lambda now: midnight(now) - timedelta(days=2),
        lambda now: midnight(now.astimezone(MADRID)),
        lambda now: now.replace(minute=0, second=0, microsecond=0),
        lambda now: now.replace(hour=3, minute=0),
        lambda now: midnight(now).replace(day=1),
    ],
)
def test_a_moving_date_stays_pinned_across_edits(moving):
    imports = [(now, moving(now), f"edit {now:%s}") for now in (FIRST, *(FIRST + gap for gap in LATER))]
    assert set(starts(*imports, zone="Europe/Madrid")) == {moving(FIRST)}


def test_a_date_that_moves_oddly_is_pinned_while_nothing_else_changes():
    assert set(starts((FIRST, FIRST, "same"), (FIRST + LATER[0], FIRST + LATER[1], "same"))) == {FIRST}


@pytest.mark.parametrize("gap", LATER)
@pytest.mark.parametrize("source", ["datetime(2024, 1, 2)", '"2024-01-02"', "year=2024, month=1, day=2"])
def test_a_date_edited_by_a_day_is_honoured_even_a_day_later(gap, source):
    old, new = datetime(2024, 1, 1, tzinfo=UTC), datetime(2024, 1, 2, tzinfo=UTC)
    assert list(starts((FIRST, old, "old"), (FIRST + gap, new, source))) == [old, new]


def test_a_real_file_across_reloads_edits_and_restarts(served):
    def start():
        return served.stored("flow").starters[0].spec.start

    def source(tasks):
        choose = """
            text = Path('dags/start.txt').read_text()
            start = datetime.fromisoformat(text) if '-' in text else datetime.now(UTC) - timedelta(int(text))
        """
        return served.dag("flow", repr(tasks), choose, "schedule='@daily', start_date=start")

    served.write("start.txt", "1")
    served.write("flow.py", source("a"))
    with served.running():
        first = served.stored("flow")
    with served.running():
        assert served.stored("flow") == first
        served.write("flow.py", source("ab"))
        served.shows(flow=2)
        assert start() == first.starters[0].spec.start
        served.write("start.txt", "5")
        served.until(lambda: (first.starters[0].spec.start - start()).days == 3)
        served.write("start.txt", "2024-01-02")
        served.until(lambda: start() == datetime(2024, 1, 2, tzinfo=UTC))
