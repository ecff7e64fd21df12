"""Functions over typed columns, against DuckDB and Python's own libraries."""

import base64
import datetime as dt
import hashlib
import hmac
import itertools
import json
import math
import random
import subprocess
import sys
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

from awkward import comparable

import headrace as hr


def ours(expression, table):
    return hr.from_arrow(table).select(result=hr.cxl(expression)).collect()[0].to_pylist()


def duck(expression, table):
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with duckdb.connect(config=settings) as connection:
        connection.register("rows", table)
        return [row[0] for row in connection.sql(f"select {expression} from rows").fetchall()]


def crossed(**columns):
    """Every combination of the values and null."""
    rows = itertools.product(*([*values, None] for values in columns.values()))
    return pa.table(dict(zip(columns, zip(*rows, strict=True), strict=True)))


TEXTS = ["", "a", "abcabc", "a,b,,c", "Zürich, ZÜRICH", "50%_x", "a\\b", " é😀é ", "ab" * 70 + "c"]
STRINGS = crossed(s=TEXTS, p=["a", "bc", ",", "é", "ü😀 ", "aé"])
NUMBERS = crossed(
    i=[0, 7, -7, 1250, -1249, 2**40],
    j=[0, 2, -2, 5],
    x=[0.0, 0.5, -2.5, 2.675, 1234.5678, -1e300, math.inf],
    m=[Decimal(text) for text in ["0.000", "2.665", "-2.665", "999.995", "-150.500"]],
)
DAYS = [dt.date(2020, 12, 20) + dt.timedelta(days=37 * n) for n in range(-600, 100)]
TIMES = pa.table(
    {
        "d": [*DAYS, dt.date(1, 1, 8), dt.date(9999, 12, 31), None],
        "t": [
            dt.datetime(1969, 12, 31) + dt.timedelta(microseconds=1_234_567_890_123 * n)
            for n in range(-350, 352)
        ]
        + [None],
    }
)
ITEMS = [[], [None], [3, 1, None, 2, 3, None], [5], [-1, 2**40, -1]]
LISTS = crossed(a=ITEMS, b=[[], [7, None]], k=[0, 1, 3, -1, -2, 9])
DOCUMENTS = pa.table(
    {
        "s": [
            '{"a": {"b": [1, "x\\u00e9\\n", null, {"c": true}]}, "a b": 2.5, "n": null}',
            '[[], {"a": 1}, "z"]', ' "text" ', "7", "null", "{}", None,
        ]
    }
)  # fmt: skip
PATHS = ["$", "$.a", "$.a.b[0]", "$.a.b[1]", "$.a.b[3].c", "$.a.b[9]", '$."a b"', "a b", "$[1].a"]
PATHS += ["$[-1]", "$[#-2]", "$[-4]", "/a/b/1", "/1/a", "$.n", "$.a.b[2]"]

AS_IN_DUCKDB = [
    *((STRINGS, ours, theirs) for ours, theirs in {
        "s.index_of(p)": "nullif(strpos(s, p), 0) - 1",
        "s.split_part(p, 1)": "if(p is null, null, string_split(s, p)[2])",
        "s.split_part(p, -2)": "if(p is null, null, string_split(s, p)[-2])",
        "s.trim(p)": "trim(s, p)",
        "s.trim_start(p)": "ltrim(s, p)",
        "s.trim_end(p)": "rtrim(s, p)",
        's.translate(p, "ß")': "translate(s, p, 'ß')",
        's.translate("aéa", p)': "translate(s, 'aéa', p)",
        "s.code_point()": "ascii(s)",
        "s.strip_accents()": "strip_accents(s)",
        's.split_pattern("[,b]+")': "string_split_regex(s, '[,b]+')",
        's.split_pattern("")': "string_split_regex(s, '')",
        "s.capture_all(p)": "regexp_extract_all(s, p)",
        's.capture_all("(a)|b", 1)': "regexp_extract_all(s, '(a)|b', 1)",
        "s.count_matches(p)": "len(regexp_extract_all(s, p))",
        's.like("%" + p + "_%")': "s like '%' || p || '_%'",
        's.like("50!%!_%", "!")': "s like '50!%!_%' escape '!'",
        's.ilike("%ü%Ü_ich")': "s ilike '%ü%Ü_ich'",
    }.items()),
    *((NUMBERS, ours, theirs) for ours, theirs in {
        **{f"{n}.round_half_up({p})": f"round({n}, {p})" for n in "im" for p in (0, 2, -2)},
        **{f"{n}.trunc({p})": f"trunc({n}, {p})" for n in "ixm" for p in (0, 2, -2)},
        **{f"{n}.sign()": f"sign({n})" for n in "ixm"},
        "x.round_half_up()": "round(x)",
        # DuckDB makes zero of an infinity that it rounds to tens.
        "x.round_half_up(j)": "if(isinf(x) and j < 0, x, round(x, j::int))",
        "m.pad_scale(5).to_string()": "m::decimal(18, 5)::text",
        "m.pad_scale(1).to_string()": "m::text",
        "i.pad_scale(2).to_string()": "i::decimal(18, 2)::text",
        "i.truncated_divide(j)": "i // j",
        "i.remainder(j)": "i % j",
        "m.remainder(j)": "m % j",
        "x.remainder(2)": "x % 2",
        "x.is_finite()": "isfinite(x)",
        "x.is_infinite()": "isinf(x)",
        "x.atan2(j)": "atan2(x, j)",
        "i.cbrt()": "cbrt(i)",
        "i.bit_and(j)": "i & j",
        "i.bit_or(j)": "i | j",
        "i.bit_xor(j)": "xor(i, j)",
        "i.shift_right(j.abs())": "i >> abs(j)",
        "i.abs().shift_left(j.abs())": "abs(i) << abs(j)",
    }.items()),
    *((TIMES, ours.replace("@", name), theirs.replace("@", name))
      for name in "dt" for ours, theirs in {
        "@.quarter()": "quarter(@)",
        "@.day_of_year()": "dayofyear(@)",
        "@.iso_week()": "week(@)",
        "@.iso_year()": "isoyear(@)",
        "@.last_day()": "last_day(@)",
        "@.epoch_seconds()": "floor(epoch(@))::bigint",
        "@.epoch_microseconds()": "epoch_us(@)",
        '@.epoch_microseconds().from_epoch("us")': "@::timestamp",
        "@.year().make_date(@.month(), @.day())": "@::date",
        '@.bucket("3mo")': "time_bucket(interval 3 month, @)",
        '@.bucket("5d", #2000-01-03#)': "time_bucket(interval 5 day, @)",
        '@.bucket("1w")': "time_bucket(interval 1 week, @)",
    }.items()),
    (TIMES, 't.bucket("7m", #2000-01-03#)', "time_bucket(interval 7 minute, t)"),
    (TIMES, 't.bucket("500ms")', "time_bucket(interval 500 millisecond, t)"),
    (TIMES, "t.nanosecond()", "microsecond(t) % 1000000 * 1000"),
    (TIMES, 't.series(t.add_days(-1), "-7h")',
     "generate_series(t, t - interval 1 day, -interval 7 hour)"),
    *((LISTS, ours, theirs) for ours, theirs in {
        "a.sort()": "list_sort(a, 'asc', 'nulls last')",
        "a.sort(true)": "list_sort(a, 'desc', 'nulls last')",
        "a.reverse()": "list_reverse(a)",
        "a.drop_nulls()": "[each for each in a if each is not null]",
        "a.at(k)": "a[if(k < 0, k, k + 1)]",
        "a.slice(1, 2)": "a[2:3]",
        "a.slice(-2)": "a[-2:]",
        "a.index_of(k)": "list_position(a, k) - 1",
        "a.append_all(b)": "if(a is null or b is null, null, list_concat(a, b))",
        "[a, b].flatten()": "flatten([a, b])",
        "a.total()": "list_sum(a)",
        "a.mean()": "list_avg(a)",
        "a.smallest()": "list_min(a)",
        "a.largest()": "list_max(a)",
        "k.series(2)": "generate_series(k, 2)",
        "9.series(k, -4)": "generate_series(9, k, -4)",
        "a.to_json()": "to_json(a)",
    }.items()),
    *((DOCUMENTS, f"s.json_path('{path}')", f"s -> '{path}'") for path in PATHS),
    *((DOCUMENTS, f"s.json_path_text('{path}')", f"s ->> '{path}'") for path in PATHS),
]  # fmt: skip


@pytest.mark.parametrize(
    ("table", "expression", "sql"), AS_IN_DUCKDB, ids=[case[1] for case in AS_IN_DUCKDB]
)
def test_as_in_duckdb(table, expression, sql):
    assert comparable(ours(expression, table)) == comparable(duck(sql, table))


ON_ARRAYS = [case[1] for case in AS_IN_DUCKDB if case[0] is LISTS and case[1].startswith("a.")]


@pytest.mark.parametrize("expression", [*ON_ARRAYS, "a.unique()", "a.all(it => it > 0)"])
def test_boxed_arrays_give_what_nested_ones_do(expression):
    boxed = "a.to_json().parse_json()" + expression.removeprefix("a")
    assert ours(f"{boxed}.to_json()", LISTS) == ours(f"{expression}.to_json()", LISTS)


def test_like_with_random_patterns():
    draw = random.Random(1)
    texts = ["".join(draw.choices("aabÉé%", k=draw.choice([0, 2, 5, 40]))) for _ in range(200)]
    patterns = ["".join(draw.choices("aabé%%%_", k=draw.randrange(7))) for _ in range(60)]
    patterns += ["%", "a%", "%a", "%ab%", "%%ab%%", "%ab%ba%", "a%a"]
    table = crossed(s=texts, p=patterns)
    texts = pa.table({"s": [*texts, None]})
    for name in ("like", "ilike"):
        expected = duck(f"s {name} p", table)
        assert ours(f"s.{name}(p)", table) == expected
        for place, pattern in enumerate(patterns):
            assert ours(f's.{name}("{pattern}")', texts) == expected[place :: len(patterns) + 1]


def test_levenshtein():
    draw = random.Random(2)
    words = ["".join(draw.choices("abc", k=draw.randrange(9))) for _ in range(40)]
    table = crossed(s=words, p=words)
    wide = 's.replace("a", "é").levenshtein(p.replace("a", "é"))'
    assert ours(wide, table) == duck("levenshtein(s, p)", table)


def passing_null(function, table):
    rows = zip(*table.to_pydict().values(), strict=True)
    return [None if None in row else function(*row) for row in rows]


@pytest.mark.parametrize("binary", [False, True])
def test_hashes_and_base64(binary):
    table = crossed(key=["", "k", "é" * 99], s=[*TEXTS, "x" * 100_000])
    s, key = ("s.encode()", "key.encode()") if binary else ("s", "key")
    texts = table.select(["s"])
    for name in ("sha256", "sha1", "md5"):
        expected = passing_null(lambda s, n=name: hashlib.new(n, s.encode()).hexdigest(), texts)
        assert ours(f"{s}.{name}()", texts) == expected
    assert ours(f"{s}.hmac_sha256({key})", table) == passing_null(
        lambda key, s: hmac.digest(key.encode(), s.encode(), "sha256").hex(), table
    )
    encoded = passing_null(lambda s: base64.b64encode(s.encode()).decode(), texts)
    assert ours(f"{s}.to_base64()", texts) == encoded
    assert ours(f"{s}.to_base64().from_base64().decode()", texts) == texts[0].to_pylist()


def test_xxhash64_has_the_published_values():
    table = pa.table({"s": ["", "", "xxhash"], "seed": [0, 2654435761, 20141025]})
    unsigned = [value % 2**64 for value in ours("s.xxhash64(seed)", table)]
    assert unsigned == [0xEF46DB3751D8E999, 0xAC75FDA2929B17EF, 0xB559B98D844E0635]


@pytest.mark.parametrize(
    ("library", "needs_it", "does_not"),
    [("libcrypto", '"a".md5()', '"a".xxhash64()'), ("libre2", '"a".matches("a+")', '"a".upper()')],
)
def test_only_a_job_that_needs_a_large_library_loads_it(library, needs_it, does_not):
    def loads(expression):
        command = ["env", "LD_DEBUG=files", "headrace", "eval", "-e", f"emit x = {expression}"]
        return library in subprocess.run(command, capture_output=True, text=True).stderr

    assert loads(needs_it) and not loads(does_not)


def test_json_is_what_python_takes():
    draw = random.Random(3)
    whole = '{"a": [1, -0.5e1, true, null, "\\u00e9\\"\\ud83d\\ude00"], "b": {}, "a ": [[]]}'
    texts = [whole, "", " ", "01", "1.", "-", "1 2", '"\n"', "-0", "[1,]", "1e2", "\x00"]
    for _ in range(2000):
        at = draw.randrange(len(whole))
        texts.append(whole[:at] + draw.choice(["", *'"\\,:[]{}0.e- ']) + whole[at + 1 :])

    def loaded(text):
        try:
            return [json.loads(text)]
        except ValueError:
            return None

    table = pa.table({"s": texts})
    assert ours("s.is_json()", table) == [loaded(text) is not None for text in texts]
    for text, again in zip(texts, ours("s.try_parse_json().to_json()", table), strict=True):
        # Half of a surrogate pair becomes U+FFFD.
        if "\ufffd" not in (again or ""):
            assert loaded(again or "") == loaded(text)


def test_a_total_of_floats_is_exact():
    draw = random.Random(4)
    lists = [
        [draw.uniform(-1, 1) * 10 ** draw.randrange(-spread, spread) for _ in range(20)]
        for spread in [1, 10, 300] * 50
    ]
    table = pa.table({"a": lists})
    assert ours("a.total()", table) == [math.fsum(each) for each in lists]
    assert ours("a.mean()", table) == [math.fsum(each) / 20 for each in lists]
    assert ours("a.mean()", pa.table({"a": [[sys.float_info.max] * 2]})) == [sys.float_info.max]


@pytest.mark.parametrize("name", ["log10", "log2", "sin", "cos", "tan", "asin", "acos", "atan"])
def test_functions_of_floats(name):
    table = pa.table({"x": [0.001, 0.5, 1.0, None]})
    assert ours(f"x.{name}()", table) == passing_null(getattr(math, name), table)


def test_a_series_in_a_zone_takes_days_by_the_clock_and_hours_as_elapsed():
    start = dt.datetime(2024, 3, 30, 12, tzinfo=ZoneInfo("Europe/Paris"))
    table = pa.table({"t": [start]})
    for step, hours in [("1d", [12, 12, 12]), ("24h", [12, 13])]:
        assert ours(f't.series(t.add_days(2), "{step}").map(it => it.hour())', table) == [hours]


TYPED = pa.table(
    {
        "m": pa.array([Decimal("1.250")], pa.decimal128(6, 3)),
        "z": pa.array([0], pa.timestamp("ms", "Asia/Tokyo")),
        "small": pa.array([[1]], pa.list_(pa.int8())),
        "money": pa.array([[Decimal("1.50")]], pa.list_(pa.decimal128(5, 2))),
        "deep": pa.array([[["a"]]]),
    }
)


@pytest.mark.parametrize(
    ("expression", "kind"),
    [
        ("m.round_half_up(1)", pa.decimal128(38, 1)),
        ("m.trunc(5)", pa.decimal128(38, 3)),
        ("m.pad_scale(5)", pa.decimal128(8, 5)),
        ("m.remainder(2)", pa.decimal128(38, 3)),
        ('z.bucket("6h")', pa.timestamp("us", "Asia/Tokyo")),
        ("z.series(z).at(0)", pa.timestamp("us", "Asia/Tokyo")),
        ('1.from_epoch("ns")', pa.timestamp("ns")),
        ("small.sort().unique().reverse().drop_nulls().slice(0).at(0)", pa.int8()),
        ("small.append_all(small).largest()", pa.int8()),
        ("small.append_all([]).at(0)", pa.int8()),
        ("small.append_all([300]).at(0)", pa.int64()),
        ("small.total()", pa.int64()),
        ("money.total()", pa.decimal128(38, 2)),
        ("money.smallest()", pa.decimal128(5, 2)),
        ("deep.flatten().at(0)", pa.string()),
    ],
)
def test_a_result_keeps_its_type(expression, kind):
    assert hr.from_arrow(TYPED).select(result=hr.cxl(expression)).collect().schema[0].type == kind
