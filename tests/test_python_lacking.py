"""A name that Polars has and Headrace lacks raises an error that shows the nearest way."""

import polars as pl
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

from awkward import FRAME, TABLE

import headrace as hr
from headrace._lacking import ADVICE

OWNERS = {
    "headrace": (hr, [pl]),
    "Frame": (FRAME, [TABLE, TABLE.lazy()]),
    "GroupBy": (FRAME.group_by("i"), [TABLE.group_by("i"), TABLE.lazy().group_by("i")]),
    "Expr": (hr.col("a"), [pl.col("a")]),
    **{
        name: (getattr(hr.col("a"), name), [getattr(pl.col("a"), name)])
        for name in ("str", "dt", "list", "struct", "name")
    },
}


@pytest.mark.parametrize("owner", OWNERS)
def test_each_name_of_polars_exists_or_gives_advice(owner):
    ours, theirs = OWNERS[owner]
    public = {name for each in theirs for name in dir(each) if not name.startswith("_")}
    advice = {name: text for names, text in ADVICE[owner].items() for name in names.split()}
    assert set(advice) <= public - set(dir(ours))
    for name in public - set(dir(ours)):
        with pytest.raises(AttributeError) as raised:
            getattr(ours, name)
        assert advice.get(name, "`hr.sql`, `hr.cxl` or") in str(raised.value)


def test_a_misspelling_gets_the_closest_name():
    with pytest.raises(AttributeError, match="The closest name is `with_columns`"):
        _ = FRAME.with_column


def test_a_private_name_gets_no_advice():
    with pytest.raises(AttributeError, match=r"'__array__'$"):
        _ = FRAME.__array__
