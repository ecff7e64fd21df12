"""Runs a query in Headrace and in DuckDB, on one small table of awkward values."""

import datetime as dt
import functools
import math
import re
from decimal import Decimal

import duckdb
import pyarrow as pa

import headrace as hr

NAN, INF = math.nan, math.inf


def _parsed(kind, texts):
    return [kind(text) for text in texts.split(",")]


COLUMNS = {
    "i": [0, 1, -1, 2, -3, 7, 12, -20],
    "j": [3, 0, 2, -2, -1, 1, 0, 5],
    "big": [2**63 - 1, -(2**63) + 1, 2**53 + 1, 15, -25, 2**31, 149, 1],
    "f": [0.0, -0.0, 2.5, -1.5, NAN, INF, -INF, 1e-7],
    "g": [0.285, 3.5, -0.5, 1234.5678, 0.0, -2.675, 1e15, 0.1],
    "m": pa.array(_parsed(Decimal, "0,1.5,-2.5,0.05,99.99,-0.45,1234.55,7"), pa.decimal128(9, 2)),
    "n": pa.array(_parsed(Decimal, "3,0,.0001,-1.5,2.5,10,.3333,7"), pa.decimal128(12, 4)),
    "s": ["", "a", "Hello World", " a,b,,c ", "ßİé日本", "a%b_c", "abcabc", "x\ny"],
    "u": ["", "a", "o", ",", "日", "%", "bc", "z"],
    "b": [True, False, True, False, True, True, False, False],
    "d": _parsed(
        dt.date.fromisoformat,
        "2024-01-31,2024-02-29,2023-12-31,1969-12-31,2021-01-03,2000-01-01,1900-03-01,2024-12-30",
    ),
    "ts": _parsed(
        dt.datetime.fromisoformat,
        "2024-01-31,2024-03-31 02:30:00,2023-12-31 23:59:59.999999,1969-12-31 23:59:59.5,"
        "2021-01-03 12:00:01.25,2000-01-01 00:00:00.001,1950-06-15 07:08:09,2024-10-27 02:30:00",
    ),
    "tm": _parsed(
        dt.time.fromisoformat, "00:00,23:59:59.5,12:00,01:02:03,08:30,00:00:01,18:45,12:00:00.001"
    ),
    "xs": [[], [1], [3, 1, 2], [None], [2, None, 2], [-1, 0], [7, 7, 7, 1], [5, 4]],
    "ws": [[], ["a"], ["b", "a"], [None], ["", None, "日"], ["%"], ["bc", "bc"], ["y", "x"]],
    "st": [{"a": number, "w": word} for number, word in zip(range(8), "pqrspqrs", strict=True)],
}


def _nullable_table():
    """After the rows of `COLUMNS` come mixed ones with one null each, and one of nulls."""
    arrays = {name: pa.array(values) for name, values in COLUMNS.items()}
    arrays["tz"] = arrays["ts"].cast(pa.timestamp("us", "UTC"))
    rows = range(8 + len(arrays) + 1)
    columns = {"id": pa.array(rows), "k": pa.array([row % 3 for row in rows])}
    for place, (name, array) in enumerate(arrays.items()):
        mixed = [(row * (2 * place + 1) + place) % 8 for row in rows[8:]]
        mixed[place] = mixed[-1] = None
        columns[name] = array.take([*rows[:8], *mixed])
    return pa.table(columns)


NULLABLE = _nullable_table()
SURE = NULLABLE[:8].cast(pa.schema([field.with_nullable(False) for field in NULLABLE.schema]))


@functools.cache
def _connection():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    connection.execute("SET TimeZone = 'UTC'")
    # A scan of Arrow data would leave filters to Arrow, which has other rules for NaN.
    connection.from_arrow(NULLABLE).create("t")
    return connection


def _plain(value):
    """A value without what may differ: the width of its type, and a float's last digits."""
    if isinstance(value, pa.MonthDayNano):
        return dt.timedelta(value.days, microseconds=value.nanoseconds // 1000), value.months
    if isinstance(value, dt.timedelta):
        return value, 0
    if isinstance(value, dict) and list(value) == ["months", "duration"]:
        return None if value["months"] is None else (value["duration"], value["months"])
    if isinstance(value, dict):
        return tuple((name, _plain(field)) for name, field in value.items())
    if isinstance(value, list):
        return tuple(_plain(item) for item in value)
    if isinstance(value, float):
        return (
            "NaN" if math.isnan(value) else _plain(Decimal(f"{value:.14g}" if value % 1 else value))
        )
    return value


def _rows(table):
    columns = ([_plain(value) for value in column.to_pylist()] for column in table.columns)
    return list(zip(*columns, strict=True))


def ours(query, table=NULLABLE, **parameters):
    return _rows(pa.table(hr.sql(query, t=table, **parameters).collect()))


def theirs(query, **parameters):
    return _rows(_connection().execute(query, parameters).to_arrow_table())


def lines(text):
    """The cases of a table, with `;` or a line break between them. An indented line goes on."""
    cases = re.split(r"[;\n]", text.replace("\n    ", " "))
    return [case.strip() for case in cases if case.strip()]
