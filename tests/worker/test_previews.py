from dataclasses import dataclass
from decimal import Decimal

import numpy
import pandas
import polars
import pytest

from cauce.model.home import Home
from cauce.model.messages import Recorded
from cauce.model.runs import AttemptId
from cauce.worker.masking import Masker
from cauce.worker.values.storage import Pickles

ATTEMPT = AttemptId("run", "node", -1, 1)
SECRET = "ZQ9-open-sesame"


@pytest.fixture
def preview(tmp_path):
    keeper, masker = Pickles(Home(str(tmp_path)), {SECRET}), Masker()
    masker.add(SECRET)
    return lambda value: (
        masker.recorded(Recorded(ATTEMPT, [keeper.store(ATTEMPT, "x", "", value, False)])).values[0].preview
    )


class Broken:
    def __repr__(self):
        raise RuntimeError


@dataclass
class Abridged:
    text: str

    def __repr__(self):
        return self.text[:8]


@pytest.mark.parametrize(("library", "kind"), [(pandas, "int64"), (polars, "Int64")])
def test_a_frame_is_its_first_rows_and_columns(preview, library, kind):
    columns = {"gap": [None, 1.5] * 500} | {f"c{n}": range(1000) for n in range(60)}
    table = preview(library.DataFrame(columns)).table
    assert (table.shape, len(table.rows), len(table.columns), table.index) == ((1000, 61), 20, 40, None)
    assert (table.types[1], table.rows[0][:2], table.rows[1][:2]) == (kind, [None, "0"], ["1.5", "1"])
    assert preview(library.Series([7])).table.rows == [["7"]]
    assert preview(library.DataFrame()).table.shape == (0, 0)


def test_other_values_have_a_short_repr_and_none_fails_its_task(preview):
    assert preview(1) is None
    assert preview({"a": [Decimal(1), {2}]}).text == "{'a': [Decimal('1'), {2}]}"
    assert preview(numpy.eye(2)).text == "ndarray of float64, shape (2, 2): [1.0, 0.0, 0.0, 1.0]"
    assert preview(pandas.DataFrame({"n": [1]}, index=pandas.Index(["\udc80"], dtype=object))).size
    loop = []
    loop.append(loop)
    assert preview(Broken()).text is preview(loop).table is None
    large = preview(list(range(1_000_000)))
    assert (len(large.text), large.size > 1_000_000) == (1001, True)


def test_no_cut_leaves_part_of_a_secret(preview):
    texts = ["x" * length + SECRET + "y" * 50 for length in range(103, 123)]
    for library in (pandas, polars):
        shown = repr(preview(library.DataFrame({SECRET: texts})))
        assert "***" in shown
        assert "Z" not in shown
    for length in range(980, 1002):
        assert "Z" not in preview({"x" * length + SECRET}).text
    assert preview(Abridged(SECRET)).text == "Abridged(text='***')"
