"""`hr.col` expressions give what Polars gives: with nulls, negative numbers, zeros and NaN."""

import datetime as dt
import itertools
import math
from decimal import Decimal

import polars as pl
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import headrace as hr

INTS = [None, -7, -2, 0, 2, 7]
FLOATS = [None, -7.5, -2.0, 0.0, 0.5, 2.5, math.nan, math.inf]
TEXTS = [None, "", "  Tea ", "-12", "a.b-a.b", 'say "hi"\\', "Zürich"]
TIMES = [None, dt.datetime(2024, 2, 29, 13, 5, 59), dt.datetime(1969, 12, 31, 23, 0, 1)]


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    pairs = list(itertools.product(FLOATS, repeat=2))

    def cycled(values):
        return list(itertools.islice(itertools.cycle(values), len(pairs)))

    int_pairs = cycled(list(itertools.product(INTS, repeat=2)))
    flags = cycled(list(itertools.product([None, True, False], repeat=2)))
    table = pl.DataFrame(
        {
            "i": [a for a, _ in int_pairs],
            "j": [b for _, b in int_pairs],
            "x": [a for a, _ in pairs],
            "y": [b for _, b in pairs],
            "p": [a for a, _ in flags],
            "q": [b for _, b in flags],
            "s": cycled(TEXTS),
            "t": cycled(TIMES),
        }
    ).with_columns(d=pl.col("t").dt.date(), n=pl.int_range(pl.len()))
    path = tmp_path_factory.mktemp("expressions") / "table.parquet"
    table.write_parquet(path)
    return hr.scan_parquet(path), table


def build(text, library):
    names = {name: library.col(name) for name in "ijxypqstdn"}
    return eval(text, {"pl": library, "dt": dt, "math": math, **names})


def comparable(value):
    if isinstance(value, list):
        return [comparable(each) for each in value]
    if isinstance(value, float):
        return "nan" if math.isnan(value) else f"{value + 0.0:.12g} as a float"
    return (type(value), value)


def assert_same(ours, theirs):
    assert ours.column_names == theirs.columns
    for name, values in ours.to_pydict().items():
        assert comparable(values) == comparable(theirs[name].to_list()), name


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
VALUES = [
    *["-i", "-x", "-(i - j) * -2", "i - (j - 1)", "p + q", "i.abs()", "x.abs()", "i ** 2"],
    *["x ** 2", "2.0 ** j", "x.sqrt()", "x.exp()", "x.log()", "i.log(10)", "x.floor()"],
    *["x.ceil()", "i.floor()", "x.round()", "(x / 3).round(2)", "i.clip(-2, 2)", "x.clip(0.0)"],
    *["i.fill_null(0)", "i.fill_null(y)", "x.fill_nan(None)", "x.fill_nan(1.0)"],
    "s.fill_null('s')",
    *["i.fill_null(0) * 2", "pl.coalesce('i', 'j', 9)", "pl.concat_str('i', 's', separator='-')"],
    *["pl.when(i > 0).then(j).otherwise(-1)", "pl.when(p).then(x).when(i != j).then(2.0)"],
    *["pl.when(i == j).then(pl.lit('same')).otherwise(s)", "pl.when(p, q).then(1) + 1"],
    *["i.cast(float)", "i.cast(str)", "i.cast(bool)", "x.cast(bool)", "p.cast(int)"],
    *["x.cast(int, strict=False)", "s.cast(int, strict=False)", "(i / 2).cast(str)", "p.cast(str)"],
    *["t.cast(pl.Date)", "d.cast(pl.Datetime)", "d.cast(pl.String)", "p.cast(float)"],
    *[f"s.str.{call}" for call in [
        "to_uppercase()", "to_lowercase()", "len_chars()", "reverse()", "strip_chars()",
        "strip_chars('-a2 ')", "strip_chars_start()", "strip_chars_end('.b')", "strip_prefix('a.')",
        "strip_suffix('.b')", "slice(1, 3)", "slice(-3)", "slice(-5, 3)", "slice(i, 2)",
        "split('.')", "pad_start(5, '*')", "pad_end(5)", "zfill(5)", "extract('([a-z])\\\\.')",
        "replace('a', 'X')", "replace_all('a', 'X')", "replace('(a).(b)', '$2${1}$$')",
        "replace_all('[a-z]+', '_')", "replace('.', '\\\\', literal=True)",
    ]],
    *[f"{name}.dt.{call}" for name in "td" for call in [
        "year()", "quarter()", "month()", "week()", "day()", "ordinal_day()", "weekday()",
        "truncate('1mo')", "truncate('1w')", "offset_by('1y')", "offset_by('-1mo2d')",
        "strftime('%d.%m.%Y')",
    ]],
    *["t.dt.hour()", "t.dt.minute()", "t.dt.second()", "t.dt.date()", "d + dt.timedelta(days=2)"],
    *["t - dt.timedelta(hours=36)", "d.cast(str).str.to_date('%Y-%m-%d')"],
    *["i - i.mean()", "i.sum().over('p')", "pl.len().over('p', 'q')", "x.max().over('j')"],
    *["i.cum_sum()", "i.cum_sum().over('s')", "s.shift()", "i.shift(-2).over('p')"],
    *["i.first().over('q')", "i.last().over('q')", "i.n_unique().over('s')", "i.count().over('j')"],
    "i.shift().over('p', order_by='n', descending=True)",
]  # fmt: skip
TOTALS = [
    *(f"{name}.{total}()" for name in "ix" for total in [
        "sum", "mean", "min", "max", "first", "last", "count", "null_count", "len", "n_unique",
    ]),
    *["i.median()", "i.std()", "p.sum()", "p.mean()", "p.any()", "p.all()", "s.min()", "d.max()"],
    *["pl.len()", "pl.sum('i', 'j')", "(i * j).sum() / pl.len()", "i.filter(p).sum()"],
    *["i.filter(j > 0).len()", "i.max() - i.min()", "(i.sum() > 0) | (pl.len() == 8)"],
    "pl.col('i', 'j').max().name.suffix('_most')",
]  # fmt: skip


@pytest.mark.parametrize("text", ARITHMETIC + CONDITIONS + VALUES)
def test_values(frames, text):
    ours, theirs = frames
    selected = ours.select(build(text, hr), place="n").collect()
    assert_same(selected, theirs.select(build(text, pl), place="n"))


@pytest.mark.parametrize("text", CONDITIONS)
def test_filters(frames, text):
    ours, theirs = frames
    kept = ours.filter(build(text, hr)).select("n").collect()
    assert_same(kept, theirs.filter(build(text, pl)).select("n"))


@pytest.mark.parametrize("text", TOTALS)
def test_totals(frames, text):
    ours, theirs = frames
    for key in ["y", "j"]:
        keys = [library.col(key).fill_nan(None).alias("key") for library in (hr, pl)]
        assert_same(
            ours.group_by(keys[0]).agg(build(text, hr)).collect(),
            theirs.group_by(keys[1], maintain_order=True).agg(build(text, pl)),
        )
    for rows in [0, 9]:
        assert_same(
            ours.limit(rows).select(build(text, hr)).collect(),
            theirs.limit(rows).select(build(text, pl)),
        )


@pytest.mark.parametrize(
    "value",
    [
        *["s", "i + 1", "${HOME} $${HOME}", '"\n# 1\t\\n`', "x\x00y", "", "null", "😀"],
        *[None, True, -(2**63), 1e300, -1e-300, 0.1, Decimal("-1.50")],
        *[dt.date(1, 1, 1), dt.datetime(2024, 1, 2, 3, 4, 5, 678), [1, 2], {"a b": "c"}],
    ],
    ids=repr,
)
def test_a_python_value_is_a_value(frames, value, tmp_path):
    frame = frames[0].select(v=hr.lit(value), w=hr.when(hr.col("n") >= 0).then(value)).limit(1)
    assert frame.collect().to_pylist() == [{"v": value, "w": value}]
    (tmp_path / "job.yaml").write_text(frame.to_yaml())
    assert hr.load(tmp_path / "job.yaml").collect() == frame.collect()


def test_cxl_text_keeps_its_own_rules(frames):
    row = frames[0].filter(i=-7, j=2).limit(1)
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
        ("d.dt.truncate('2d')", "use 1y"),
        ("i.median().over('j')", "`median` cannot be used beside single rows"),
        ("i.sum().over('j') + i.sum().over('p')", "two different windows"),
        ("i.filter(p)", "must be followed by a total"),
        ("pl.cxl('1\\nemit j = 2')", "E202"),
        ("sum([i] * 5000)", "too large"),
    ],
)
def test_a_wrong_expression_is_refused_at_once(frames, text, message):
    with pytest.raises(hr.PlanError, match=message):
        frames[0].with_columns(result=build(text, hr))


def test_an_expression_has_no_truth_value():
    with pytest.raises(TypeError, match="use &"):
        _ = hr.col("a") > 1 and hr.col("b") > 1
