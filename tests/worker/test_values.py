import threading
from collections import OrderedDict
from datetime import datetime
from decimal import Decimal

import numpy
import pandas
import pytest

from cauce.model.home import Home
from cauce.model.runs import AttemptId
from cauce.worker.values.storage import Pickles, UnstorableValue

ATTEMPT = AttemptId("run", "node", -1, 1)


@pytest.fixture
def keeper(tmp_path):
    return Pickles(Home(str(tmp_path)))


@pytest.mark.parametrize("itemwise", [False, True])
@pytest.mark.parametrize(
    "value",
    [
        None,
        [],
        (1, 2),
        {1: "a"},
        {3},
        [2**70, Decimal("0.10"), b"\xff", "\udc80"],
        datetime(2026, 1, 1),
        OrderedDict(a=1),
    ],
)
def test_values_come_back_exactly(keeper, value, itemwise):
    assert repr(keeper.load(keeper.store(ATTEMPT, "x", "", value, itemwise))) == repr(value)


@pytest.mark.parametrize("rows", [3, 100_000])
def test_frames_and_arrays_come_back_equal_and_writable(keeper, rows):
    frame = pandas.DataFrame(numpy.arange(rows * 2).reshape(rows, 2))
    array = numpy.asfortranarray(frame.to_numpy(copy=True))
    stored = keeper.store(ATTEMPT, "x", "", (frame, array), False)
    assert (stored.file is None, stored.shown) == (rows == 3, None)
    got_frame, got_array = keeper.load(stored)
    assert got_frame.equals(frame)
    assert (got_array == array).all()
    assert got_array.flags.writeable


@pytest.mark.parametrize("length", [3, 20_000])
def test_one_item_is_loaded_alone(keeper, length):
    stored = keeper.store(ATTEMPT, "x", "", [{"n": number} for number in range(length)], True)
    assert [keeper.item(stored, at)["n"] for at in (0, 1, length - 1)] == [0, 1, length - 1]
    with pytest.raises(IndexError):
        keeper.item(stored, length)


@pytest.mark.parametrize(
    ("value", "shown"), [({"a": (1, None)}, '{"a":[1,null]}'), (float("nan"), None), ({1}, None)]
)
def test_only_what_json_can_hold_is_shown(keeper, value, shown):
    assert keeper.store(ATTEMPT, "x", "", value, False).shown == shown


def test_a_value_that_cannot_be_stored_says_so_and_leaves_no_file(keeper, tmp_path):
    with pytest.raises(UnstorableValue, match=r"'x', a list.*lock"):
        keeper.store(ATTEMPT, "x", "", [bytes(500_000), threading.Lock()], False)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
