from datetime import UTC, datetime

import pytest

from cauce.authoring.tasks.scheduling import partition_mappers as mappers

KEY = "2024-05-15T06:30:00"


@pytest.mark.parametrize(
    ("period", "key", "start"),
    [
        ("Hour", "2024-05-15T06", (5, 15, 6)),
        ("Day", "2024-05-15", (5, 15)),
        ("Week", "2024-05-13 (W20)", (5, 13)),
        ("Month", "2024-05", (5, 1)),
        ("Quarter", "2024-Q2", (4, 1)),
        ("Year", "2024", (1, 1)),
    ],
)
def test_a_key_maps_to_its_period_and_back(period, key, start):
    mapper = getattr(mappers, f"StartOf{period}Mapper")()
    assert mapper.to_downstream(KEY) == key
    assert mapper.to_partition_date(key) == datetime(2024, *start, tzinfo=UTC)


def test_a_window_fans_out_in_either_direction():
    def days(**options):
        window = mappers.WeekWindow(**options)
        keys = mappers.FanOutMapper(upstream_mapper=mappers.StartOfWeekMapper(), window=window).to_downstream(
            KEY
        )
        return len(keys), keys[0], keys[-1]

    assert days() == (7, "2024-05-13", "2024-05-19")
    assert days(direction="backward") == (7, "2024-05-07", "2024-05-13")


def test_a_rollup_waits_for_its_window():
    month = {
        "upstream_mapper": mappers.StartOfMonthMapper(input_format="%Y-%m-%d"),
        "window": mappers.MonthWindow(),
    }
    days = {f"2024-02-{day:02}" for day in range(1, 29)}
    assert not mappers.RollupMapper(**month).is_complete("2024-02", days)
    assert mappers.RollupMapper(**month).is_complete("2024-02", days | {"2024-02-29"})
    assert mappers.RollupMapper(**month, wait_policy=mappers.MinimumCount(-1)).is_complete("2024-02", days)
