"""Totals, windows and reshaping give what Polars gives, also when the job is run from its YAML."""

import datetime as dt
import random

import polars as pl
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

from awkward import assert_same

import headrace as hr


def make_table(rows=60):
    draw = random.Random(7)

    def column(values):
        return [draw.choice(values) for _ in range(rows)]

    start = dt.datetime(2024, 1, 25)
    times = sorted(start + dt.timedelta(hours=12 * draw.randrange(80)) for _ in range(rows))
    sizes = column([None, 0, 1, 2, 3])
    return pl.DataFrame(
        {
            "n": range(rows),
            "g": column(["a", "b", "c", None]),
            "h": column([1, 2]),
            "i": column([None, -3, 0, 1, 1, 4, 9]),
            "x": column([None, -2.5, 0.25, 0.5, 1.0, 8.0]),
            "y": column([None, float("nan"), -1.5, 0.5, 2.0, 3.0, 4.0, 6.0]),
            "s": column([None, "", "ash", "elm", "öak"]),
            "p": column([None, True, False]),
            "u": draw.sample(range(rows), rows),
            "t": times,
            "l": [size and list(range(size)) if size != 0 else [] for size in sizes],
            "w": [size and ["w"] * size if size != 0 else [] for size in sizes],
        }
    ).with_columns(d=pl.col("t").dt.date(), k=pl.col("n") // 3 * 2, r=pl.struct(a="i", b="s"))


TABLE = make_table()
METHODS = ["nearest", "lower", "higher", "midpoint", "linear", "equiprobable"]
TOTALS = [
    *[f"{name}.quantile({at}, '{method}')"
      for name in "ix" for at in [0, 0.3, 0.5, 1] for method in METHODS],
    *[f"{name}.{total}(ddof={ddof})"
      for name in "ixy" for total in ["std", "var"] for ddof in [0, 1]],
    *["y.quantile(0.3)", "i.median()", "pl.cov('i', 'x')", "pl.cov('i', 'x', ddof=0)"],
    *["pl.corr('i', 'x')", "pl.corr('n', 'y')", "pl.cov('n', 'y')", "s.str.join('-')"],
    *["s.str.join()", "i.min_by('u')", "s.max_by('u')", "n.min_by('i')", "n.max_by('y')"],
    "(n // 55).mode().first()",
    *[f"i.filter(p).{total}" for total in [
        "sum()", "mean()", "min()", "max()", "median()", "quantile(0.4)", "std()", "var()",
        "first()", "last()", "len()", "count()", "null_count()", "n_unique()", "implode()",
    ]],
    *["s.filter(p).str.join('-')", "p.filter(i > 0).any()", "p.filter(i > 0).all()"],
    *["i.filter(n > 99).first()"],
    *["i.filter(p).max_by(u.filter(p))", "pl.cov(i.filter(p), x.filter(p))"],
]  # fmt: skip
ROLLING = ["sum", "mean", "min", "max", "median", "std", "var"]
WINDOWS = [
    *[f"{name}.cum_{total}(reverse={reverse})"
      for name in "ixy" for total in ["sum", "min", "max", "count"] for reverse in [False, True]],
    *["t.cum_max()", "i.shift(2, fill_value=0)", "s.shift(-1, fill_value='z')", "(i + n).shift()"],
    *["i.shift(1, fill_value=0.5)", "i.diff()", "x.diff(-2)", "t.diff()", "d.diff()"],
    *[f"{name}.{way}_fill({limit})"
      for name in "is" for way in ["forward", "backward"] for limit in [None, 1]],
    *[f"i.fill_null(strategy='{way}')"
      for way in ["forward", "backward", "min", "max", "mean", "zero", "one"]],
    *["x.fill_null(strategy='mean')", "x.fill_null(strategy='forward', limit=1)"],
    *[f"{name}.rank('{method}', descending={down})" for name in "iys"
      for method in ["average", "min", "max", "dense", "ordinal"] for down in [False, True]],
    *[f"{name}.rolling_{total}({arguments})" for name in "iy" for total in ROLLING
      for arguments in ["3", "4, min_samples=1", "4, min_samples=2, center=True",
                        "3, center=True"]],
    *[f"x.rolling_quantile(0.3, '{method}', 5, min_samples=2)" for method in METHODS[:5]],
    *["x.rolling_std(3, ddof=0)", "x.rolling_var(3, ddof=0)", "p.rolling_sum(2)"],
    *[f"u.rolling_{total}_by({arguments})" for total in ROLLING for arguments in [
        "'t', '2d'", "'d', '1w', min_samples=3", "'k', '4i'", "'t', '1mo'",
        "'t', dt.timedelta(hours=36)", "'u', '5i'",
        *[f"'t', '1d', closed='{closed}'" for closed in ["left", "both", "none"]],
    ]],
    *[f"{name}.rolling_{total}_by('t', '3d')" for name in "iy" for total in ROLLING],
    "u.rolling_quantile_by('t', '3d', quantile=0.7, interpolation='linear')",
]  # fmt: skip
TOGETHER = [
    "i.sum().over('g') + i.sum().over('h') + i.cum_sum()",
    "(i != i.shift()).cum_sum().over('g')",
    "(t.diff().dt.total_hours() > 12).cum_sum().over('g', order_by='u')",
    "i.shift().over('h').cum_max()",
    "(n - n.mean()).abs().sum().over('g') + n.shift().diff().rolling_max(2)",
    "i.rank().over('g') - x.rolling_mean(2).over('h') + n.shift().over('g', order_by='u')",
    "i.rolling_sum(2, min_samples=1).over('g', order_by='u', descending=True)",
    "i.forward_fill().over('g', order_by='u')",
    "s.str.join('-').over('g', order_by='u')",
]
# Polars lacks these, and SQL has them.
AS_IN_SQL = {
    "u.percent_rank()": "percent_rank() OVER (ORDER BY u)",
    "i.percent_rank(descending=True).over('g')": (
        "percent_rank() OVER (PARTITION BY g ORDER BY i DESC)"
    ),
    "u.ntile(7).over('h')": "ntile(7) OVER (PARTITION BY h ORDER BY u)",
}
TOTALS_OF_CELLS = ["sum", "mean", "median", "min", "max", "first", "last", "len"]
FRAMES = [
    *[f"f.unique({subset}, keep='{keep}', maintain_order=True)"
      for subset in ["'i'", "['g', 'y']"] for keep in ["first", "last", "none"]],
    "f.select('g', 'i').unique(keep='last', maintain_order=True)",
    *["f.slice(3, 4)", "f.slice(55)", "f.slice(99, 1)", "f.slice(0, 0)", "f.slice(2).slice(3, 2)"],
    *[f"f.{end}_k(7, by={by})" for end in ["top", "bottom"]
      for by in ["'u'", "['i', 'n']", "['y', 'n'], reverse=[True, False]", "'u', reverse=True"]],
    *["f.explode('l')", "f.explode('l', 'w')", "f.explode(['w', 'l'])", "f.unnest('r')"],
    *[f"f.pivot('h', [2, 1, 3], index='g', values='i', aggregate_function='{total}')"
      for total in TOTALS_OF_CELLS],
    "f.pivot('s', ['ash', 'elm'], index=['g', 'h'], values=['i', 'x'], aggregate_function='max')",
    "f.select('n', 'g', 'i').pivot('g', ['a', 'b'], index='n')",
    "f.select('n', 'p', 'i').pivot('p', [True, False], values='i')",
    *["f.unpivot(['i', 'u'], index='n')", "f.unpivot(['i', 'x'])"],
    "f.unpivot(['s', 'i'], index='g')",
    "f.select('n', 'i', 'h').unpivot(index='n', variable_name='a', value_name='b')",
    "pl.concat([f.select('n', 'i'), f.select('s', 'n'), f.select('l')], how='diagonal')",
    *[f"f.group_by({keys}, maintain_order=True).{end}(2).sort('n')"
      for keys in ["'g'", "'h', 'p'"] for end in ["head", "tail"]],
]  # fmt: skip


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    path = tmp_path_factory.mktemp("operations") / "in.parquet"
    TABLE.write_parquet(path)
    return hr.scan_parquet(path)


def build(text, library, **more):
    columns = {name: library.col(name) for name in TABLE.columns}
    return eval(text, {"pl": library, "dt": dt, **columns, **more})


def rounded(table):
    """Polars adds floats up as they come, and so misses an exact zero."""
    return pl.DataFrame(table).with_columns(pl.col(pl.Float64).round(6) + 0.0)


def check(ours, theirs, folder):
    rows = ours.collect()
    assert_same(rounded(rows).to_arrow(), rounded(theirs), digits=12)
    (folder / "job.yaml").write_text(ours.to_yaml())
    assert_same(hr.load(folder / "job.yaml").collect(), pl.DataFrame(rows))


@pytest.mark.parametrize("text", TOTALS)
def test_totals(text, frame, tmp_path):
    ours, theirs = build(text, hr), build(text, pl)
    check(frame.select(v=ours), TABLE.select(v=theirs), tmp_path)
    groups = TABLE.group_by("g", maintain_order=True)
    check(frame.group_by("g").agg(v=ours), groups.agg(v=theirs), tmp_path)
    check(frame.select(v=ours.over("g")), TABLE.select(v=theirs.over("g")), tmp_path)


@pytest.mark.parametrize("text", WINDOWS)
def test_windows(text, frame, tmp_path):
    ours, theirs = build(text, hr), build(text, pl)
    check(
        frame.select(all=ours, each=ours.over("g")),
        TABLE.select(all=theirs, each=theirs.over("g")),
        tmp_path,
    )


@pytest.mark.parametrize("text", TOGETHER)
def test_several_windows_and_orders(text, frame, tmp_path):
    check(frame.select(v=build(text, hr)), TABLE.select(v=build(text, pl)), tmp_path)


@pytest.mark.parametrize("text", AS_IN_SQL)
def test_windows_that_polars_lacks(text, frame, tmp_path):
    theirs = hr.sql(f"SELECT {AS_IN_SQL[text]} AS v FROM f ORDER BY n", f=frame).collect()
    check(frame.select(v=build(text, hr)), theirs, tmp_path)


@pytest.mark.parametrize("text", FRAMES)
def test_frames(text, frame, tmp_path):
    check(build(text, hr, f=frame), build(text, pl, f=TABLE), tmp_path)


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("operation", ["intersect", "except_"])
def test_set_operations(operation, repeats, frame, tmp_path):
    first, second = frame.limit(45).select("g", "p"), frame.slice(45).select("p", "g")
    left = [tuple(row) for row in TABLE[:45].select("g", "p").rows()]
    right = [tuple(row) for row in TABLE[45:].select("g", "p").rows()]
    ours = getattr(first, operation)(second, all=repeats)
    rows = pl.DataFrame(ours.collect()).rows()
    for row in {*left, *right}:
        a, b = (side.count(row) if repeats else int(row in side) for side in (left, right))
        assert rows.count(row) == (min(a, b) if operation == "intersect" else max(a - b, 0))
    check(ours, ours.collect(), tmp_path)


def test_a_row_without_a_time_has_no_rolling_total():
    rows = hr.from_arrow(pl.DataFrame({"at": [1, None, 2], "n": [1, 10, 100]}))
    totals = rows.select(hr.col("n").rolling_sum_by("at", "2i"))
    assert pl.DataFrame(totals.collect())["n"].to_list() == [1, None, 101]


def test_a_window_over_a_window_leaves_no_column(frame, tmp_path):
    text = "f.with_columns(v=n.shift().diff().cum_sum()).filter(i.diff().cum_max() > 1)"
    text += ".select(pl.exclude('l', 'w', 'r'))"
    check(build(text, hr, f=frame), build(text, pl, f=TABLE), tmp_path)


def test_grouping_sets(frame, tmp_path):
    sets = {0: ["g", "h"], 1: ["g"], 3: []}
    ours = frame.group_by("g", "h", grouping_sets=list(sets.values()), grouping_id="set")
    parts = [
        TABLE.group_by(*keys, set=pl.lit(number, pl.Int64)).agg(pl.sum("i"))
        for number, keys in sets.items()
    ]
    theirs = pl.concat(parts, how="diagonal").select("g", "h", "i", "set")
    order = {"by": ["set", "g", "h"], "nulls_last": True}
    check(ours.agg(hr.sum("i")).sort(order["by"], nulls_last=True), theirs.sort(**order), tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f.pivot('h', [1], index='g', values='i')", "has several rows"),
        ("f.with_columns(w=pl.concat_list('n')).explode('l', 'w')", "differ in length"),
    ],
)
def test_rows_that_do_not_fit(text, message, frame):
    with pytest.raises(hr.DataError, match=message):
        build(text, hr, f=frame).collect()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("f.explode('i')", "array|list"),
        ("f.unnest('i')", "no struct"),
        ("f.with_columns(a='n').unnest('r')", "`a`"),
        ("f.pivot('h', [], index='g')", "needs the values"),
        ("f.pivot('h', [1], index='g', values='i', aggregate_function='total')", "sum, mean"),
        ("f.select(pl.cov(i.filter(p), x.filter(~p)))", "different filters"),
        ("f.unpivot('nope')", "unknown field `nope`"),
        ("f.intersect(f.select('n'))", "field"),
        ("f.select(i.quantile(2))", "from 0 to 1"),
        ("f.select(i.std(ddof=2))", "0 or 1"),
        ("f.select(i.rank('random'))", "no method `random`"),
        ("f.select(i.rolling_sum_by('s', '1d'))", "range"),
        ("f.group_by('g', grouping_sets=[['h']])", "not in `group_by`"),
    ],
)
def test_a_wrong_call_is_refused_at_once(text, message, frame):
    with pytest.raises(hr.PlanError, match=message):
        build(text, hr, f=frame)
