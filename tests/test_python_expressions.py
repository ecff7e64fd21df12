"""`hr.col` expressions give what Polars gives, but for the differences that the guide lists."""

import datetime as dt
import re
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import test_python_operations as operations
from awkward import FRAME, TABLE, assert_same, build, comparable

import headrace as hr

OPERANDS = [("i", "j"), ("x", "y"), ("i", "y"), ("x", "2"), ("-3", "j"), ("0.5", "y"), ("i", "0")]
ARITHMETIC = [f"{a} {op} {b}" for op in ["+", "-", "*", "/", "//", "%"] for a, b in OPERANDS]
CONDITIONS = [
    *(f"{a} {op} {b}" for op in ["==", "!=", "<", "<=", ">", ">="] for a, b in OPERANDS),
    *["x == math.nan", "x < math.nan", "x >= math.inf", "s == ''", "s != '-12'", "s > 'T'"],
    *["p & q", "p | q", "p ^ q", "~p", "p == q", "~(i == j)", "~(i != 2)", "(i == 2) | (x != 0)"],
    *["i.is_null()", "x.is_not_null()", "x.is_nan()", "x.is_not_nan()", "(i == j).is_null()"],
    *["i.is_in([2, -7])", "~i.is_in([2, None])", "i.is_in([])", "x.is_in([0.5, math.nan])"],
    *["s.is_in(['', 'Zürich'])", "d.is_in([dt.date(2024, 2, 29)])", "i.is_between(-2, j)"],
    *["x.is_between(0, 2.5, closed='right')", "i.eq_missing(j)", "x.ne_missing(y)"],
    *["d >= dt.date(2000, 1, 1)", "t < dt.datetime(2024, 2, 29, 13, 6)", "i > i.mean()"],
    *["s.str.contains('a.b$')", "s.str.contains('.', literal=True)", "s.str.starts_with('-')"],
    *["s.str.ends_with('\\\\')", "s == 'say \"hi\"\\\\'"],
]
CONDITIONS += [
    *["i.eq(j)", "i.ne(j)", "x.lt(y)", "x.le(y)", "x.gt(y)", "x.ge(y)", "p.not_()", "p > q"],
    *["x.is_in([0.0])", "x.is_in([-0.0, -math.inf])", "i.is_in([1.5, 2.0])", "x.is_in([-2, 0])"],
    *["p.is_in([True])", "m.is_in([Decimal('0.50')])", "t.is_in([dt.datetime(2023, 1, 31)])"],
    *["e.is_in([-2**63, 2**63 - 1])", "e < i", "e == -2**63", "e >= 2**63 - 1", "i.is_nan()"],
    *["m > i", "m == 0.5", "m < x", "m >= Decimal('1.25')", "d == t", "d < t", "s < 'é'"],
    *["x.is_between(y, 2.5, closed='left')", "x.is_between(-0.0, y, closed='none')", "p & None"],
    *["i == None", "i != None", "i > None", "x.eq_missing(None)", "x.eq_missing(math.nan)"],
    *["s.eq_missing('')", "p.eq_missing(q)", "True & p", "False | p", "s.str.starts_with(s)"],
    *["s.str.ends_with('')", "s.str.contains('')", "s.str.contains('', literal=True)"],
    *["s.str.contains(s, literal=True)", "s.str.contains(pl.when(p).then(pl.lit(r'^\\w+$')))"],
]
PATTERNS = [
    *[r"\w+", r"\W+", r"\d+", r"\D+", r"\s+", r"\S+"],
    *[r"[\w.]+", r"[^\W\d_]+", r"[\s\d]+", r"[^\S ]"],
    *[r"[]\w]+", r"[^]\s]+", r"[[:alpha:]\d]+", r"\\w?", r"(?i)STRA\w+", r"(?i)σ", r"(?-u:\b)\w"],
    *[r".$", r"(?m)^.", r"(?s).+", r"a*", r"\pL\pM", r"^", r"x|", r"[a\-z]"],
]  # fmt: skip
REPLACEMENTS = [
    "$2${1}$$",
    "${first}|$first",
    "$1x|${1}x",
    "$3|${none}|$10",
    "$|$ |${}|${",
    "\\1$0",
]
CASTS = {
    "ipe": ["float", "str", "bool", "int", "types.Int8", "types.UInt8", "types.Int16"],
    "e": ["types.UInt16", "types.Int32", "types.UInt32", "types.UInt64", "types.Decimal(12, 2)"],
    "xf": ["int", "str", "bool", "types.UInt8", "types.Decimal(38, 0)", "types.Decimal(5, 2)"],
    "m": [
        "int",
        "float",
        "str",
        "bool",
        "types.Int8",
        "types.Decimal(4, 1)",
        "types.Decimal(9, 4)",
    ],
    "s": ["int", "float", "types.UInt8", "types.Decimal(3, 2)", "types.Date"],
    "td": ["str", "types.Date", "types.Datetime", "types.Datetime('ms')"],
}
DATE_FORMATS = [
    "%Y %y %C %q %m %b %B %d %e %j", "%a %A %u %w %V %G %g %U %W", "%F %D %v %% %-d %_m %0e",
]  # fmt: skip
TIME_FORMATS = ["%H %k %I %l %p %P %M %S %s", "%.f %.3f %.6f %.9f %3f %f", "%T %R %r %c"]
VALUES = [
    *["-i", "-x", "-(i - j) * -2", "i - (j - 1)", "p + q", "i.abs()", "abs(x)", "i ** 2", "p * i"],
    *["x ** 2", "2.0 ** j", "x.pow(y)", "x ** 0.5", "x.cast(str).cast(float)"],
    *["(x * 1).cast(str).str.to_uppercase().cast(float, strict=False)"],
    *["i ** y", "x.sqrt()", "i.sqrt()", "x.log()", "s + s"],
    *[f"{name}.{call}" for name in "ixfme"
      for call in ["floor()", "ceil()", "round()", "round(2)"]],
    *["m.round(1)", "-m", "m.abs()", "m + i", "m - m", "m * x", "m.sqrt()", "e / i", "e % j"],
    *["i.clip(-2, 2)", "x.clip(0.0)", "x.clip(upper_bound=-0.0)", "x.clip(y, 2.5)", "i.clip(3, 2)"],
    *["i.clip(j)", "x.clip(-1, y)", "i.clip(-1.5, 2.5)", "m.clip(0, 1)", "x.clip(i, j)"],
    *["d.clip(dt.date(1970, 1, 1))", "t.clip(None, dt.date(2023, 6, 1))"],
    *["i.fill_null(0)", "i.fill_null(y)", "x.fill_nan(None)", "x.fill_nan(1.0)", "x.fill_nan(i)"],
    *["s.fill_null('s')", "i.fill_null(0.5)", "m.fill_null(0)", "p.fill_null(q)", "d.fill_null(t)"],
    *["i.fill_null(0) * 2", "pl.coalesce('i', 'j', 9)", "pl.concat_str('i', 's', separator='-')"],
    *["pl.concat_str('f', 'p', 't', 'd', 'm')", "pl.coalesce('x', 'i')", "pl.concat_str('x')"],
    *["pl.when(i > 0).then(j).otherwise(-1)", "pl.when(p).then(x).when(i != j).then(2.0)"],
    *["pl.when(i == j).then(pl.lit('same')).otherwise(s)", "pl.when(p, q).then(1) + 1"],
    *["pl.when(i=2).then(i).otherwise(x)", "pl.lit(None, dtype=int)", "pl.lit('7', dtype=int) + i"],
    *["i.alias('a').name.prefix('b')", "(1 + i).name.suffix('b')", "pl.col(['i', 'x']) * 2"],
    *["pl.exclude('n', 'missing').is_null()", "pl.all().name.prefix('_')", "i.cast(types.Int8)"],
    *[f"{name}.cast({kind}, strict=False)"
      for names, kinds in CASTS.items() for name in names for kind in kinds],
    *[f"s.str.{call}" for call in [
        "to_uppercase()", "to_lowercase()", "len_chars()", "reverse()", "strip_chars()",
        "strip_chars('-a2 ')", "strip_chars_start()", "strip_chars_end('.b')", "strip_prefix('a.')",
        "strip_chars('')", "strip_chars('é\\\\^]Z')", "strip_chars_end()", "strip_suffix('y')",
        "strip_suffix('.b')", "slice(1, 3)", "slice(-3)", "slice(-5, 3)", "slice(i, 2)",
        "slice(9)", "slice(e)", "slice(-9, 2)", "slice(i, j.abs())",
        "slice(1, j.abs())", "split('')", "split(s)",
        "split('.')", "pad_start(5, '*')", "pad_end(5)", "pad_start(i.abs(), 'é')", "zfill(5)",
        "zfill(0)", "zfill(i.abs())", "extract('([a-z])\\\\.')", "extract('(x)?(a)', 1)",
        "replace('a', 'X')", "replace_all('a', 'X')",
        "replace('a', '$0$$')", "replace_all('', '-')",
        "replace_all('a', '$0$$')", "replace('', '-')", "replace('.', '\\\\', literal=True)",
        "replace_all('.', '$0', literal=True)",
        "replace('a', None)", "replace_all('[a-z]', d.cast(str))",
    ]],
    *[f"s.str.replace_all({pattern!r}, '<$0>')" for pattern in PATTERNS],
    *[f"s.str.extract({pattern!r}, 0)" for pattern in PATTERNS[:3]],
    *[f"s.str.replace('(?P<first>a).(b)', {value!r})" for value in REPLACEMENTS],
    *[f"{name}.dt.{call}" for name in "td" for call in [
        "year()", "quarter()", "month()", "week()", "day()", "ordinal_day()", "weekday()", "date()",
        *[f"truncate('1{unit}')" for unit in ["y", "q", "mo", "w", "d", "h", "m", "s"]],
        *[f"offset_by('{by}')" for by in ["1y", "-1mo2d", "1q", "1d1mo", "2w", "36h", "-1s", "0d"]],
        *[f"strftime('{pattern}')" for pattern in DATE_FORMATS],
    ]],
    *[f"t.dt.strftime('{pattern}')" for pattern in TIME_FORMATS],
    *["t.dt.hour()", "t.dt.minute()", "t.dt.second()", "d + dt.timedelta(days=2)"],
    *["t - dt.timedelta(hours=36)", "d - dt.timedelta(hours=1)", "d + dt.timedelta(hours=36)"],
    *["t.dt.time()", "(t - t.dt.truncate('1mo')).dt.total_seconds()"],
    *["t + dt.timedelta(microseconds=-5)", "t.dt.convert_time_zone('Asia/Tokyo').dt.hour()"],
    *["t.cast(types.Datetime('us', 'America/Chicago')).cast(str)", "x.cast(types.Float32)"],
    *["d.cast(str).str.to_date('%Y-%m-%d')"],
    *["d.cast(str).str.to_date()", "t.cast(str).str.to_datetime()"],
    *["d.cast(str).str.to_datetime('%F')", "s.str.to_date('%d.%m.%Y', strict=False)"],
    *[f"t.dt.strftime('{pattern}').str.to_datetime('{pattern}')"
      for pattern in ["%d/%m/%Y %I:%M:%S%.f %p", "%Y%j %R", "%e %b %Y %T"]],
    *["i - i.mean()", "i.sum().over('p')", "pl.len().over('p', 'q')", "x.max().over('j')"],
    *["i.cum_sum()", "i.cum_sum().over('s')"],
    *["x.cum_sum().over('y')", "p.cum_sum()", "m.cum_sum()"],
    *["s.shift()", "i.shift(-2).over('p')", "x.shift(0)", "t.shift(500)", "pl.len().over('x')"],
    *[f"{total}.over('q')" for total in [
        "i.first()", "i.last()", "x.n_unique()",
        "i.count()", "x.null_count()", "x.min()", "s.max()",
        "p.any()", "p.all()", "i.implode()", "i.len()", "i.filter(p).sum()", "(i - i.min())",
    ]],
    *[f"n.{call}.over('p', order_by={keys}, descending={descending})"
      for call in ["shift()", "cum_sum()", "first()"]
      for keys in ["'n'", "'i'", "'x'", "['s']", "['j', 'x', 'n']"]
      for descending in [False, True]],
]  # fmt: skip
LISTS = ["pl.concat_list('i', 'j', 'i')", "pl.concat_list('f', 'x')", "s.str.split('a')"]
LISTS += ["pl.int_ranges('i', 'j')"]
SPANS = ["2y", "7y", "2q", "5mo", "2w", "7d", "6h", "7m", "45s", "500ms", "3us"]
ELAPSED = "pl.duration(days='i', minutes='j', microseconds='n')"
# Every twenty minutes, over the night in which clocks there go back.
ZONED = (
    "(pl.lit(dt.datetime(2024, 10, 26, 12)) + pl.duration(minutes=n * 20))"
    ".dt.convert_time_zone('Europe/Paris')"
)
JSON = (
    """(pl.lit('{"a": [') + i.cast(str) + ', null, {"b": "é"}]'"""
    " + pl.when(p).then(pl.lit('}')).otherwise(s))"
)
VALUES += [
    *[f"{name}.{call}" for name in "ixfm" for call in [
        "round(mode='half_away_from_zero')", "round(1, mode='half_away_from_zero')", "sign()",
    ]],
    *[f"{name}.{call}()" for name in "ix" for call in ["is_finite", "is_infinite"]],
    *["i.replace({2: 20, -7: None})", "i.replace([2, 7], 0)", "i.replace(None, 1)"],
    *["i.replace({})"],
    *["s.replace({'': 'none', None: 'null'})", "x.replace({0.5: 1, math.nan: 2})"],
    *["i.replace_strict({2: 'two', 7: None}, default=pl.lit('?'))"],
    *["p.replace_strict({True: 1, False: 5})"],
    *["i.replace_strict([2], [0.5], default=j)"],
    *["i.replace_strict(2, 1, default=None, return_dtype=str)"],
    *[f"{items}.list.{call}" for items in LISTS for call in [
        "len()", "first()", "last()", "get(j, null_on_oob=True)", "contains(None)", "min()",
        "max()",
        "sort()", "sort(descending=True)", "sort(nulls_last=True)", "reverse()", "drop_nulls()",
        "unique(maintain_order=True)", "slice(1)", "slice(-2, 1)", "slice(-4, 3)", "head(2)",
        "tail(2)", "tail(0)", f"concat({items})",
    ]],
    *[f"{items}.list.{call}()" for items in [*LISTS[:2], LISTS[3], "pl.concat_list('p', 'q')"]
      for call in ["sum", "mean"]],
    *[f"{LISTS[0]}.list.{call}"
      for call in ["get(-3)", "contains(2)", "contains(j)", "concat([x, j])"]],
    *[f"pl.concat_list('s', d.cast(str)).list.join('-', ignore_nulls={each})"
      for each in (True, False)],
    *["pl.concat_list('i', 'x', 1)", "pl.concat_list(pl.int_ranges('i'), 'j', 0.5)"],
    *["pl.concat_list('d', 't')"],
    *["pl.int_ranges('i', 'j', -3)", "pl.int_ranges(0, 'j', 2)"],
    *["pl.struct('i', (j + 1).alias('k'), s.str.len_chars(), z='p')"],
    *["pl.struct(a='s', b='i').struct['b']"],
    *["pl.struct('i', 'x').struct.field('x')"],
    *["pl.struct('i', 's', 'p', 'd', 'm').struct.json_encode()"],
    *[f"pl.{end}_horizontal({columns})" for end in ["min", "max"]
      for columns in ["'i', 'j', 1", "'i', 'f'", "'s', pl.lit('a')", "'d', 't'", "'m', 'i'",
      "'i'"]],
    *["pl.min_horizontal('x', 1.0)", "pl.max_horizontal('x', 1.0)"],
    *["pl.sum_horizontal('i', 'j', 'p')"],
    *["pl.sum_horizontal('i', 'f')", "pl.sum_horizontal('i', 'j', ignore_nulls=False)"],
    *[f"s.str.{call}" for call in [
        "to_titlecase()", "len_bytes()", "find('[a-c]')", "find('(?i)t|h$')",
        "find('.', literal=True)",
        "find(pl.when(p).then(pl.lit('r')))", "count_matches('a*')",
        "count_matches('.', literal=True)",
        "count_matches(s, literal=True)", "extract_all(r'\\w+')", "extract_all('a*')", "head(2)",
        "head(-2)", "head(i)", "tail(2)", "tail(-2)", "tail(i)", "encode('hex')",
        "encode('base64')",
        "encode('hex').str.decode('hex')", "encode('base64').str.decode('base64')",
        "decode('base64', strict=False)",
    ]],
    *[f"{JSON}.str.json_path_match({path!r})"
      for path in ["$.a", "$.a[0]", "$.a[1]", "$['a'][-1].b", "$.c"]],
    *[f"{name}.dt.{call}" for name in ["t", "d", ZONED] for call in [
        "iso_year()", "month_start()", "month_end()", "offset_by('1500ms')",
        *[f"epoch('{unit}')" for unit in ["d", "s", "ms", "us"]],
    ]],
    *[f"{name}.dt.truncate('{span}')" for name in ["t", ZONED] for span in SPANS],
    "t.dt.truncate('1d12h')",
    *[f"d.dt.truncate('{span}')" for span in SPANS[:6]],
    *["t.dt.millisecond()", "t.dt.microsecond()", "t.dt.nanosecond()", f"{ZONED}.dt.epoch('ns')"],
    *[f"{ELAPSED}.dt.total_{unit}()" for unit in [
        "days", "hours", "minutes", "milliseconds", "microseconds", "nanoseconds",
    ]],
    *[ELAPSED, f"t + {ELAPSED}", f"d - {ELAPSED}"],
    *["pl.duration(weeks=1, hours='i', seconds=2, milliseconds='j')"],
    *["d - d.dt.month_end()", "t - d", "d - t", "t.dt.time() - dt.time(12)"],
    *["pl.date(2000 + i, 2, 28)"],
    *[f"pl.from_epoch(i * 100_003, '{unit}')" for unit in ["d", "s", "ms", "us"]],
    *[f"pl.{kind}_ranges('{name}', {name}.dt.offset_by('{end}'), {step}, closed='{closed}')"
      for kind, name, end, step in [
          ("date", "d", "3mo", "'1mo'"), ("date", "d", "-1d", "'1d'"), ("date", "d", "0d", "'1w'"),
          ("datetime", "t", "1d", "dt.timedelta(hours=8)"), ("datetime", "d", "1d", "'5h'"),
      ] for closed in ["both", "left", "right", "none"]],
]  # fmt: skip
# The last digit may differ.
CLOSE_VALUES = ["x.exp()", "i.log(10)", "f.log(2)", "f / 3", "f ** 0.3", "pl.arctan2('x', 'y')"]
CLOSE_VALUES += [
    f"{name}.{call}()"
    for name in "ix"
    for call in ["log10", "cbrt", "sin", "cos", "tan", "arcsin", "arccos", "arctan"]
]
# Polars lacks these. Each gives what the CXL does, which test_function_values.py checks.
OWN_METHODS = {
    "s.str.sha256()": "s.sha256()",
    "s.str.sha1()": "s.sha1()",
    "s.str.md5()": "s.md5()",
    "s.str.hmac_sha256(b'key')": 's.hmac_sha256("key")',
    "s.str.xxhash64(2**64 - 1)": "s.xxhash64(-1)",
    "m.pad_scale(4).cast(str)": "m.pad_scale(4).to_string()",
}
TOTALS = [
    *(f"{name}.{total}()" for name in "ixpsdm" for total in [
        "min", "max", "first", "last", "count", "null_count", "len", "n_unique", "implode",
    ]),
    *(f"{name}.{total}()" for name in "ix" for total in ["sum", "mean", "median", "std"]),
    *["p.sum()", "p.mean()", "p.any()", "p.all()", "m.sum()", "m.std()", "e.min()", "t.max()"],
    *["pl.len()", "pl.sum('i', 'j')", "(i * j).sum() / pl.len()", "i.filter(p).sum()"],
    *["i.filter(j > 0).len()", "i.max() - i.min()", "(i.sum() > 0) | (pl.len() == 8)"],
    *["x.filter(p).max()", "p.filter(q).all()", "i.filter(i > 9).mean()", "i.filter(p).count()"],
    *(f"pl.{total}('i')"
      for total in ["mean", "median", "min", "max", "first", "last", "n_unique"]),
    *["pl.col('i', 'j').max().name.suffix('_most')", "pl.lit(1)", "pl.lit('a') + 'b'"],
    "pl.when(i.sum() > 0).then(s.first())",
]  # fmt: skip
# Each fails some rows: where Polars does too, or where its ints wrap round.
FAILING = [
    *[
        "e + 1",
        "e - 1",
        "e * 2",
        "0 - e",
        "e.abs()",
        "e // -1",
        "e ** 2",
        "f.cast(int)",
        "x.cast(int)",
    ],
    *["e.cast(types.Int32)", "e.cast(types.UInt8)", "e.cast(types.Decimal(5, 2))", "s.cast(int)"],
    *[
        "f.cast(types.Decimal(5, 2))",
        "m.cast(types.Decimal(4, 1))",
        "s.str.to_date('%F')",
        "s.cast(float)",
    ],
    *["i.replace_strict({2: 1})", "pl.int_ranges('i').list.get(2)", "pl.date(2023, 2, 26 + i)"],
    "s.str.decode('base64')",
]


@pytest.mark.filterwarnings("ignore:Comparisons with None")
@pytest.mark.parametrize("text", ARITHMETIC + CONDITIONS + VALUES + CLOSE_VALUES)
def test_values(text):
    ours = FRAME.select(build(text, hr), place="n").collect()
    assert_same(
        ours, TABLE.select(build(text, pl), place="n"), 14 if text in CLOSE_VALUES else None
    )


@pytest.mark.filterwarnings("ignore:Comparisons with None")
@pytest.mark.parametrize("text", CONDITIONS)
def test_filters(text):
    kept = FRAME.filter(build(text, hr)).select("n").collect()
    assert_same(kept, TABLE.filter(build(text, pl)).select("n"))


@pytest.mark.parametrize("text", TOTALS)
def test_totals(text):
    for key in ["y", "j", "x"]:
        keys = [library.col(key).fill_nan(None).alias("key") for library in (hr, pl)]
        assert_same(
            FRAME.group_by(keys[0]).agg(build(text, hr)).collect(),
            TABLE.group_by(keys[1], maintain_order=True).agg(build(text, pl)),
            digits=14,
        )
    for rows in [0, 1, 30, 100]:
        assert_same(
            FRAME.limit(rows).select(build(text, hr)).collect(),
            TABLE.limit(rows).select(build(text, pl)),
            digits=14,
        )


@pytest.mark.parametrize("text", FAILING)
def test_a_row_fails_or_has_polars_value(text):
    failed = 0
    for row in TABLE.unique(build(text, pl).meta.root_names()).iter_slices(1):
        try:
            theirs = row.select(build(text, pl))
            wide = row.with_columns(pl.col("e").cast(pl.Int128)).select(build(text, pl))
            fits = theirs.rows() == wide.rows()
        except (pl.exceptions.InvalidOperationError, pl.exceptions.ComputeError):
            fits = False
        ours = hr.from_arrow(row).select(build(text, hr))
        if fits:
            assert_same(ours.collect(), theirs)
            continue
        failed += 1
        with pytest.raises(hr.DataError):
            ours.collect()
    assert failed


@pytest.mark.parametrize("text", OWN_METHODS)
def test_what_polars_lacks(text):
    both = FRAME.select(a=build(text, hr), b=OWN_METHODS[text]).collect()
    assert both["a"] == both["b"]


def test_every_method_is_compared():
    texts = " ".join(CONDITIONS + VALUES + CLOSE_VALUES + TOTALS + list(OWN_METHODS))
    texts += " ".join([*operations.TOTALS, *operations.WINDOWS, *operations.AS_IN_SQL])
    # `unique` changes the number of rows, and is compared in test_python_joins.py.
    called = {"unique", *re.findall(r"\.(\w+)", texts)}
    column = hr.col("a")
    for owner in (column, column.str, column.dt, column.name, column.list, column.struct):
        assert {name for name in dir(owner) if not name.startswith("_")} <= called


def test_a_word_boundary_is_right_or_fails_the_row():
    words = pl.DataFrame({"s": ["a cat", "concat", "cat—€", "écat"]})
    for call in ["contains(r'\\bcat\\b')", "extract(r'\\b(c\\w+)')", "replace_all(r'\\bc', 'C')"]:
        ours = build(f"s.str.{call}", hr)
        assert_same(
            hr.from_arrow(words[:3]).select(ours).collect(),
            words[:3].select(build(f"s.str.{call}", pl)),
        )
        with pytest.raises(hr.DataError, match="where the words of `écat` end"):
            hr.from_arrow(words).select(ours).collect()


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        (pa.uint8(), 256, None),
        (pa.decimal128(4, 1), 1.25, Decimal("1.2")),
        (pa.timestamp("s"), dt.datetime(1969, 1, 1, 0, 0, 1, 5), dt.datetime(1969, 1, 1, 0, 0, 1)),
    ],
)
def test_a_cast_follows_the_size_of_pyarrows_types(kind, value, expected):
    cast = FRAME.select(hr.lit(value).cast(kind, strict=False))
    assert cast.collect().to_pylist() == [{"literal": expected}]


@pytest.mark.parametrize(
    ("text", "ours", "theirs"),
    [
        ("pl.lit(Decimal('1.25')) * Decimal('1.25')", Decimal("1.5625"), Decimal("1.56")),
        ("pl.lit(Decimal('1.25')) * 0.5", Decimal("0.625"), 0.625),
        ("m.filter(m > 1).median()", Decimal("500.6"), 500.6),
        ("pl.lit(100).cast(types.Int8) * pl.lit(2).cast(types.Int8)", 200, -56),
        ("pl.lit('ab').str.replace('(a)', pl.lit('$1') + '!')", "$1!b", "a!b"),
        ("pl.lit('2020-01-02T03:00:00+01:00').cast(types.Datetime).dt.hour()", 2, 3),
    ],
)
def test_the_listed_differences(text, ours, theirs):
    assert comparable(FRAME.select(build(text, hr)).collect()[0][0].as_py()) == comparable(ours)
    assert comparable(TABLE.select(build(text, pl)).item()) == comparable(theirs)


@pytest.mark.parametrize(
    "value",
    [
        *["s", "i + 1", "${HOME} $${HOME}", '"\n# 1\t\\n`', "x\x00y", "", "null", "😀"],
        *[None, True, -(2**63), 1e300, -1e-300, 0.1, Decimal("-1.50")],
        *[dt.date(1, 1, 1), dt.datetime(2024, 1, 2, 3, 4, 5, 678), [1, 2], {"a b": "c"}],
    ],
    ids=repr,
)
def test_a_python_value_is_a_value(value, tmp_path):
    (tmp_path / "in.csv").write_text("n\n1\n")
    rows = hr.scan_csv(tmp_path / "in.csv")
    frame = rows.select(v=hr.lit(value), w=hr.when(hr.col("n") >= 0).then(value))
    assert frame.collect().to_pylist() == [{"v": value, "w": value}]
    (tmp_path / "job.yaml").write_text(frame.to_yaml())
    assert hr.load(tmp_path / "job.yaml").collect() == frame.collect()


def test_cxl_text_keeps_its_own_rules():
    row = FRAME.filter(i=-7, j=2).limit(1)
    both = row.select(
        cxl="i / j", inside=hr.cxl("i % j # of the left sign") * 2, ours=hr.col("i") // hr.col("j")
    )
    assert both.collect().to_pylist() == [{"cxl": -3, "inside": -2, "ours": -4}]


def test_decimals_stay_exact(tmp_path):
    (tmp_path / "in.csv").write_text("price,weight\n-7.50,0.5\n")
    frame = hr.scan_csv(tmp_path / "in.csv", schema={"price": "decimal", "weight": "float"})
    price = hr.col("price")
    got = frame.select(
        a=price * 0.1, b=price // 2, c=price % 2, d=price / 4, e=price * hr.col("weight")
    ).collect()
    exact = [Decimal(text) for text in ["-0.75", "-4", "0.5", "-1.875"]]
    assert comparable(list(got.to_pylist()[0].values())) == comparable([*exact, -3.75])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pl.col('nope')", "unknown field `nope`"),
        ("s + 1", "cannot apply `\\+` to string and int"),
        ("s == 1", "cannot compare string and int"),
        ("i.is_in(['a'])", "cannot compare int and string"),
        ("i.str.to_uppercase()", "`to_uppercase` needs a value of type string"),
        ("d.dt.hour()", "`hour` needs a value of type date_time"),
        ("s.str.contains('(')", "not a regular expression"),
        ("i.cast('integer')", "cannot cast to `integer`"),
        ("i.cast('duration')", "its unit is not known"),
        ("t.cast(types.Datetime('us', 'Mars/Base'))", "is not a time zone"),
        ("d.cast(int, strict=False)", "has no meaning for a date"),
        ("i.cast('decimal(5)')", "cannot cast to"),
        ("i.cast('decimal(5, 6)')", "a number from 0 to 5"),
        ("s.str.contains('[a-z&&[^x]]')", "`&&` is not supported"),
        ("s.str.contains(r'\\<a')", "the only word boundary"),
        ("s.str.replace('(.)' * 10, '$10')", "only the first 9 groups"),
        ("pl.lit(1).sum()", "`sum` of a literal"),
        ("i.cum_sum().over('j').over('p')", "inside another"),
        ("pl.coalesce(pl.col('i', 'j'))", "several columns cannot stand here"),
        ("pl.exclude('^i.*$')", "not the pattern"),
        ("d.dt.truncate('1mo2d')", "mixes months"),
        ("d.dt.epoch('h')", "the unit must be"),
        ("pl.date_ranges('d', 'd', '-1d')", "must be positive"),
        ("pl.date_ranges('d', 'd', closed='open')", "`closed` must be"),
        ("pl.concat_list('i', 's')", "cannot be taken together"),
        ("pl.struct('i').struct.field('j')", "has no field `j`"),
        ("pl.struct(pl.cxl('i + 1'))", "needs a name for its field"),
        ("pl.struct('i', 'i')", "twice"),
        ("i.list.len()", "needs a value of type array"),
        ("i.replace({'a': 1})", "cannot compare int and string"),
        ("s.str.encode('rot13')", "must be `hex` or `base64`"),
        ("s.str.find(')(')", "not a regular expression"),
        ("i.filter(p)", "must be followed by a total"),
        ("pl.cxl('1\\nemit j = 2')", "E202"),
        ("sum([i] * 5000)", "too large"),
    ],
)
def test_a_wrong_expression_is_refused_at_once(text, message):
    with pytest.raises(hr.PlanError, match=message):
        FRAME.with_columns(result=build(text, hr))


def test_an_expression_has_no_truth_value():
    with pytest.raises(TypeError, match="use &"):
        _ = hr.col("a") > 1 and hr.col("b") > 1


@pytest.mark.parametrize(
    "text",
    ["i.sum().over('j', descending=True)", "s.str.pad_start(4, 'ab')", "s.str.pad_end(4, '')"],
)
def test_an_argument_that_would_have_no_effect_is_refused(text):
    with pytest.raises(ValueError, match="descending needs order_by|one character"):
        build(text, hr)


def test_nan_from_a_text_file_is_above_all_numbers(tmp_path):
    (tmp_path / "in.csv").write_text("x\nNaN\n-inf\n1\n")
    rows = hr.scan_csv(tmp_path / "in.csv", schema={"x": "float"})
    got = rows.select(above=hr.col("x") > 0, same=hr.col("x") == hr.col("x")).collect()
    assert got.to_pydict() == {"above": [True, False, True], "same": [True] * 3}
