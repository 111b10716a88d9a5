"""The two directions of a mapping agree, and regular ticks are croniter's."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cauce.model.cron import Cron
from cauce.model.partition_keys import Present
from cauce.model.partition_mappings import Edge, default_mapping
from cauce.model.partitions import (
    EveryKey,
    KeyTable,
    LastKey,
    MultiPartitions,
    Overlap,
    StaticPartitions,
    TimePartitions,
)
from cauce.model.problems import Refusal
from cauce.model.selection_text import parse_selection

START = datetime(2024, 10, 20, tzinfo=UTC)


def timed(cron):
    return TimePartitions(cron, START, "%Y-%m-%d-%H:%M", "America/New_York")


HALVES, DAYS, WEEKS = timed("0 */12 * * *"), timed("0 0 * * *"), timed("0 0 * * 1")
REGIONS = StaticPartitions(("eu", "us"))
BOTH = MultiPartitions((("day", DAYS), ("region", REGIONS)))


@pytest.mark.parametrize(
    ("upstream", "downstream", "mapping"),
    [
        *((above, below, None) for above in (HALVES, DAYS, WEEKS, BOTH) for below in (DAYS, WEEKS, BOTH)),
        (DAYS, DAYS, Overlap(-1, -1)),
        (DAYS, DAYS, Overlap(-6, 0)),
        (DAYS, WEEKS, Overlap(-1, 0)),
        (WEEKS, DAYS, Overlap(0, 2)),
        (DAYS, REGIONS, LastKey()),
        (REGIONS, DAYS, EveryKey()),
        (REGIONS, REGIONS, KeyTable((("eu", "us"), ("us", "us")))),
    ],
)
def test_a_partition_feeds_those_that_are_made_from_it(upstream, downstream, mapping):
    present = Present(START + timedelta(days=25), lambda name: [])
    edge = Edge(upstream, downstream, mapping or default_mapping(upstream, downstream))
    upwards = {
        (one, key) for key in present.keys(downstream) for one in edge.upstream_keys([key], present).found
    }
    assert upwards
    assert upwards == {
        (key, one) for key in present.keys(upstream) for one in edge.downstream_keys([key], present)
    }


@settings(deadline=None)
@given(
    st.sampled_from(["15 * * * *", "30 2 * * *", "30 1 * * 0", "0 0 28 * *"]),
    st.sampled_from(["UTC", "America/New_York", "Australia/Lord_Howe"]),
    st.sampled_from([datetime(2024, month, day, tzinfo=UTC) for month, day in ((3, 9), (4, 6), (11, 2))]),
    st.integers(0, 200),
)
def test_regular_ticks_are_those_of_the_general_walk(expression, zone, day, quarters):
    moment = day + timedelta(minutes=15 * quarters)
    fields = expression.split()
    regular, general = Cron(expression, zone), Cron(" ".join([*fields[:3], "1-12", fields[4]]), zone)
    assert regular.regular
    assert not general.regular
    assert (regular.after(moment), regular.before(moment)) == (general.after(moment), general.before(moment))


@pytest.mark.parametrize("text", ["", "key:", "a b", "group:g and", "(key:a", "colour:red", "2key:a", "a,"])
def test_a_malformed_selection_says_what_it_lacks(text):
    with pytest.raises(Refusal, match="where it needs"):
        parse_selection(text)
