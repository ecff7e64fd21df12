"""Values at the edges of each type, and a strict comparison of Headrace's rows with Polars'."""

import datetime as dt
import itertools
import math
from decimal import Decimal

import polars as pl

import headrace as hr

INTS = [None, -7, -2, 0, 2, 7]
EXTREMES = [None, -(2**63), -(2**31) - 1, -129, -1, 0, 255, 2**31, 2**63 - 1]
FLOATS = [None, -7.5, -2.0, -0.5, -0.0, 0.0, 0.5, 2.5, math.nan, math.inf, -math.inf]
FRACTIONS = [
    *[None, 0.1, 0.125, 0.285, 1.005, -2.675, 1.015, 8.345, 255.9, 1e-5, -1.5e-7, 5e-324],
    *[1e15, 1e16, 123456789012345680.0, 2.0**63, -(2.0**63), 1.7976931348623157e308],
]
DECIMALS = [None, *map(Decimal, ["-7.50", "-2.35", "-0.05", "0.00", "0.50", "1.25", "999.95"])]
TEXTS = [
    *[None, "", "  Tea ", "-12", "+7", "-", "a.b-a.b", 'say "hi"\\', "Zürich", "-é", "straße"],
    *[
        "ΟΔΟΣ Σ",
        "İǅﬁ",
        "e\u0301a 🇳🇱👩\u200d💻",
        "٣٤ ²Ⅷ_Ⓐ",
        "\xa0\x85a\u3000\x0b",
        "\x1ca\u200b",
        "x\r\ny\n",
    ],
    "$0<a>",
]
TIMES = [
    None,
    dt.datetime(2024, 2, 29, 13, 5, 59),
    dt.datetime(1969, 12, 31, 23, 0, 1, 999_500),
    dt.datetime(2023, 1, 31),
    dt.datetime(2021, 1, 3, 23, 59, 59, 1),
    dt.datetime(2024, 12, 31, 12),
    dt.datetime(1900, 3, 31, 0, 30, 0, 120_000),
    dt.datetime(987, 8, 31, 1, 2, 3),
]
ROWS = len(FLOATS) ** 2


def cycled(values):
    return list(itertools.islice(itertools.cycle(values), ROWS))


def pairs(values):
    return zip(*cycled(list(itertools.product(values, repeat=2))), strict=True)


def make_table():
    columns = {}
    for names, values in [("ij", INTS), ("xy", FLOATS), ("pq", [None, True, False])]:
        columns |= zip(names, pairs(values), strict=True)
    columns |= {"s": cycled(TEXTS), "t": cycled(TIMES), "e": cycled(EXTREMES)}
    columns |= {"f": cycled(FRACTIONS), "m": cycled(DECIMALS)}
    return pl.DataFrame(columns).with_columns(d=pl.col("t").dt.date(), n=pl.int_range(pl.len()))


TABLE = make_table()
FRAME = hr.from_arrow(TABLE)


def build(text, library, **more):
    """In the text a letter is that column, `pl` the library, and `types` always Polars."""
    names = {name: library.col(name) for name in TABLE.columns}
    modules = {"pl": library, "types": pl, "dt": dt, "math": math, "Decimal": Decimal}
    return eval(text, {**modules, **names, **more})


def comparable(value, digits=None):
    """It tells the zeros apart. With `digits`, a float has only so many, and zero has no sign."""
    if isinstance(value, list):
        return [comparable(each, digits) for each in value]
    if isinstance(value, float):
        return float, repr(value) if digits is None else f"{value + 0.0:.{digits}g}"
    return type(value), value


def assert_same(ours, theirs, digits=None):
    assert ours.column_names == theirs.columns
    assert ours.num_rows == theirs.height
    for name, values in ours.to_pydict().items():
        both = zip(values, theirs[name].to_list(), strict=True)
        differing = [
            (row, a, b)
            for row, (a, b) in enumerate(both)
            if comparable(a, digits) != comparable(b, digits)
        ]
        assert not differing, f"{name}: {differing[:5]}"
