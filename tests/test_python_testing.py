"""`headrace.testing`."""

import datetime
import decimal
import itertools
import math
import random

import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import pyarrow as pa

import headrace as hr
from headrace import testing

ASSERTIONS = {
    "close": testing.assert_close,
    "rows": testing.assert_same_rows,
    "order": testing.assert_same_order,
    "exact": testing.assert_exact,
}


def frame_of(*values):
    return hr.from_arrow(pa.table({"x": list(values)}))


def passes(assertion, *sides, **options):
    try:
        assertion(*sides, **options)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("actual", "expected", "equal_in"),
    [
        ([1.5, None, math.nan], [1.5, None, math.nan], "close rows order exact"),
        ([1.0, 2.0], [1, 2], "close rows order"),
        ([0.0], [-0.0], "close rows order"),
        ([decimal.Decimal("1.0")], [decimal.Decimal("1.00")], "close rows order"),
        ([1, 2], [2, 1], "close rows"),
        ([0.1 + 0.2, 7.0], [7.0, 0.3], "close"),
        ([0.3], [0.31], ""),
        ([1, 1, 2], [1, 2, 2], ""),
        ([1], [], ""),
        (["1"], [1], ""),
        ([""], [None], ""),
    ],
)
def test_the_four_equalities(actual, expected, equal_in):
    sides = frame_of(*actual), [{"x": value} for value in expected]
    assert [name for name in ASSERTIONS if passes(ASSERTIONS[name], *sides)] == equal_in.split()


def test_the_message_shows_the_rows_and_the_columns():
    with pytest.raises(AssertionError, match=r"(?s)not equal.*only in expected: y.*actual +2 +7"):
        testing.assert_same_rows(frame_of(1, 7), pa.table({"x": [1, 8], "y": [0, 0]}))


def test_a_bound_can_be_stated():
    assert passes(testing.assert_close, frame_of(0.3, 1.0), frame_of(1.0, 0.31), 0.05)
    assert not passes(testing.assert_close, frame_of(0.3, 1.0), frame_of(1.0, 0.3), ordered=True)


def test_against_a_file(tmp_path):
    (tmp_path / "same.csv").write_text("x\n1.5\n")
    (tmp_path / "padded.csv").write_text("x\n1.50\n")
    assert passes(testing.assert_exact, frame_of(1.5), tmp_path / "same.csv")
    assert passes(testing.assert_same_order, frame_of(1.5), tmp_path / "padded.csv")
    assert not passes(testing.assert_exact, frame_of(1.5), tmp_path / "padded.csv")


def test_the_clock_is_pinned():
    frame = frame_of(1).map(lambda row: {"a": hr.now()}, schema={"a": "date_time"})
    frame = frame.transform("emit b = now")
    testing.assert_exact(frame, [{"a": testing.NOW, "b": testing.NOW}])
    later = datetime.datetime(2030, 1, 1)
    testing.assert_exact(frame, [{"a": later, "b": later}], now=later)
    testing.assert_repeatable(frame)


def steady(row):
    return row


def noisy(row):
    return {"x": random.random()}


def centred(batch):
    values = batch["x"].to_numpy()
    return {"x": values - values.mean()}


def test_the_body_whose_results_differ_is_named(tmp_path):
    start = frame_of(*range(20)).map(steady, schema={"x": "float"})
    counter = itertools.count()
    culprits = {
        "map(noisy)": start.map(noisy, schema={"x": "float"}),
        "map_batches(centred)": start.map_batches(centred, reads="x", writes={"x": "float"}),
        "numbered": start.map(lambda row: {"x": next(counter)}, schema={"x": "int"}).named(
            "numbered"
        ),
    }
    testing.assert_repeatable(start.write_csv(tmp_path / "out.csv", lazy=True))
    for name, frame in culprits.items():
        job = frame.map(steady, schema={"x": "float"}).write_csv(tmp_path / "out.csv", lazy=True)
        with pytest.raises(AssertionError) as raised:
            testing.assert_repeatable(job)
        assert f"the body of `{name}` differ" in str(raised.value)
    assert list(tmp_path.iterdir()) == []


def test_a_key_shows_what_changed():
    rows = [{"id": 1, "v": 1.5}, {"id": 2, "v": 2.5}]
    testing.assert_same_rows(rows, rows[::-1], key="id")
    testing.assert_close(rows, [{"id": 1, "v": 1.501}, rows[1]], 0.01, key=["id"])
    with pytest.raises(AssertionError, match=r"(?s)1 changed and 1 unchanged.*1\.5 +-> +7"):
        testing.assert_same_rows(rows, [{"id": 1, "v": 7}, rows[1]], key="id")
    with pytest.raises(hr.HeadraceError, match="rows 1 and 3 of expected have the same key"):
        testing.assert_same_rows(rows, rows * 2, key="id")
    with pytest.raises(ValueError, match="cannot go with ordered"):
        testing.assert_close(rows, rows, ordered=True, key="id")
