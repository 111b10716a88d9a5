import json
from datetime import datetime, timedelta
from itertools import islice, pairwise

import pytest

from cauce.engine.ticks import manual_interval, ticks_after
from cauce.model.cron import Cron
from cauce.model.problems import Refusal
from cauce.model.starters import Schedule
from tests.support.specs import DATA

at = datetime.fromisoformat
ROWS = [json.loads(line) for line in (DATA / "schedules.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{row['cron']} {row['after']}")
@pytest.mark.parametrize("style", ["airflow", "dagster"])
def test_recorded_ticks_forwards_and_backwards(row, style):
    cron = Cron(row["cron"], row["timezone"], gap_end=style == "dagster")
    ticks = list(map(at, row[style]))
    assert [cron.after(moment) for moment in [at(row["after"]), *ticks[:-1]]] == ticks
    assert [cron.before(later) for _, later in pairwise(ticks)] == ticks[:-1]


def test_a_quarter_hourly_schedule_keeps_its_pace_through_both_clock_changes():
    cron = Cron("*/15 * * * *", "Europe/Madrid")
    for start in (at("2024-03-30T22:00Z"), at("2024-10-26T22:00Z")):
        moments = [start + timedelta(minutes=15 * step) for step in range(24)]
        assert [cron.after(moment) for moment in moments[:-1]] == moments[1:]


@pytest.mark.parametrize(
    ("schedule", "moment", "start", "end"),
    [
        (Schedule("cron", ("@daily",)), "2024-03-05T00:00Z", "2024-03-04T00:00Z", "2024-03-05T00:00Z"),
        (Schedule("cron", ("@daily",)), "2024-03-05T13:00Z", "2024-03-04T00:00Z", "2024-03-05T00:00Z"),
        (Schedule("cron", ("@daily",), intervals=False), *["2024-03-05T13:00Z"] * 3),
        (Schedule("cron", ("0 0 30 2 *",)), *["2024-03-05T13:00Z"] * 3),
        (Schedule("delta", seconds=3600), "2024-03-05T13:10Z", "2024-03-05T12:10Z", "2024-03-05T13:10Z"),
        (Schedule("delta", months=1), "2024-03-31T00:00Z", "2024-02-29T00:00Z", "2024-03-31T00:00Z"),
        (None, *["2024-03-05T13:00Z"] * 3),
        # Just after the spring gap, the last whole interval and not an empty one.
        (
            Schedule("cron", ("30 2 * * *",), timezone="America/New_York"),
            *("2024-03-10T07:10Z", "2024-03-08T07:30Z", "2024-03-09T07:30Z"),
        ),
    ],
)
def test_manual_interval(schedule, moment, start, end):
    assert manual_interval(schedule, at(moment)) == (at(start), at(end))


@pytest.mark.parametrize("how", [{"kind": "cron", "crons": ("@daily",)}, {"kind": "delta", "seconds": 86400}])
@pytest.mark.parametrize(("intervals", "days"), [(True, [(10, 11), (11, 12)]), (False, [(10, 10), (11, 11)])])
def test_start_and_end_bound_the_ticks(how, intervals, days):
    schedule = Schedule(
        **how, intervals=intervals, start=at("2024-01-10T00:00Z"), end=at("2024-01-11T00:00Z")
    )
    ticks = islice(ticks_after(schedule, at("2020-01-01T00:00Z")), 9)
    assert [(tick.start.day, tick.end.day) for tick in ticks] == days


@pytest.mark.parametrize(
    ("expression", "zone", "cause"), [("daily", "UTC", "cron"), ("@daily", "Mars", "zone")]
)
def test_bad_schedules_are_refused(expression, zone, cause):
    with pytest.raises(Refusal, match=cause):
        Cron(expression, zone)
