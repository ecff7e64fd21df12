"""Semi, anti, cross and as-of joins, and `Expr.unique`, give the rows that Polars gives."""

import datetime as dt
import random
from decimal import Decimal

import polars as pl
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

from awkward import FRAME, TABLE, assert_same, build

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore:Sortedness of columns", "ignore:coalescing join")

STRATEGIES = ["backward", "forward", "nearest"]
START = dt.datetime(1969, 12, 31, 22)


def make_side(seed, count):
    """Few different times, so that equal times and equal distances are common. All rise with i."""
    rng = random.Random(seed)
    ticks = sorted(rng.randrange(-30, 30) for _ in range(count))
    times = [START + dt.timedelta(minutes=5 * tick) for tick in ticks]
    columns = {
        "n": range(count),
        "s": [rng.choice(["a", "b", "", f"only {seed}", None]) for _ in ticks],
        "p": [rng.choice([True, False]) for _ in ticks],
        "i": ticks,
        "x": [tick / 4 for tick in ticks],
        "m": [Decimal(tick * 25).scaleb(-2) for tick in ticks],
        "t": times,
        "d": [START.date() + dt.timedelta(days=tick) for tick in ticks],
        "clock": [dt.time(12, 30 + tick) for tick in ticks],
        "span": [dt.timedelta(seconds=tick) for tick in ticks],
        "word": [f"w{tick + 30:02}" for tick in ticks],
    }
    return pl.DataFrame(columns).with_columns(
        zoned=pl.col("t").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
        narrow=pl.col("i").cast(pl.Int8),
        single=pl.col("x").cast(pl.Float32),
        unsigned=(pl.col("i") + 30).cast(pl.UInt64),
    )


SIDES = {"left": make_side(1, 60), "right": make_side(2, 45)}


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """From files, which printed YAML can name."""
    folder = tmp_path_factory.mktemp("sides")
    for name, table in SIDES.items():
        table.write_parquet(folder / f"{name}.parquet")
    return {name: hr.scan_parquet(folder / f"{name}.parquet") for name in SIDES}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Compares a frame's rows as planned, as written, from its YAML, and spilled."""

    def compare(frame, expected, prints=True):
        assert_same(frame.collect(), expected)
        assert_same(frame.collect(rewrite=False), expected)
        if prints:
            (tmp_path / "printed.yaml").write_text(frame.to_yaml())
            assert_same(hr.load(tmp_path / "printed.yaml").frame().collect(), expected)
        with monkeypatch.context() as patch:
            patch.setenv("HEADRACE_FORCE_SPILL", "1")
            assert_same(frame.collect(threads=2, batch_size=7), expected)

    return compare


@pytest.mark.parametrize(
    "text",
    [
        *[f"left.join({other}, how='{how}', {keys})"
          for how in ["semi", "anti"]
          for other, keys in [("right", "on='i'"), ("right", "on=['s', 'd']"),
                              ("right", "left_on=i.abs(), right_on='n'"),
                              ("right.limit(0)", "on='s'"), ("left.filter(p)", "on='t'")]],
        "left.limit(0).join(right, on='i', how='anti')",
        "left.join(right, on='i', how='semi').join(right, on=['s', 'x'], how='anti').filter(p)",
        "left.join(right, on='i', how='anti').select(pl.len())",
        "left.limit(7).join(right.limit(9), how='cross')",
        "left.select(n, s).join(right.select(n, x).limit(2), how='cross', suffix='_2')",
        "left.limit(0).join(right, how='cross')",
        "left.join(right.limit(0), how='cross')",
        "left.join(left.select(top=i.max()), how='cross').filter(i > pl.col('top') - 5)",
        "left.select(n, s).join(right.select(j='n', z='s'), how='cross').filter(s == pl.col('z'))",
        "left.select(n, i).join(right.select(j='i'), how='cross').filter((i == j) | (i == -j))",
        "left.join(right, how='cross').select(pl.len())",
        "left.select(i.unique(maintain_order=True))",
        "left.select(kinds=s.unique(maintain_order=True))",
        "left.select((i % 7).unique(maintain_order=True).alias('rest'))",
        "left.select(i.unique(maintain_order=True) % 3)",
        "left.select(i.unique().sum())",
        "left.select(s.unique().len())",
        "left.select(s.unique().count())",
        "left.select(i.abs().unique(maintain_order=True).cum_sum())",
        "left.limit(0).select(i.unique())",
        "left.join(right.select(i.unique()), on='i').sort('n')",
    ],
)  # fmt: skip
def test_calls(text, sides, check):
    check(build(text, hr, **sides), build(text, pl, **SIDES))


@pytest.mark.parametrize("column", "ixsptemd")
def test_unique_of_awkward_values(column):
    text = f"rows.select({column}.unique(maintain_order=True))"
    assert_same(build(text, hr, rows=FRAME).collect(), build(text, pl, rows=TABLE), digits=17)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(
    "keywords",
    [
        *[f"on='{time}'" for time in ["i", "x", "m", "t", "d", "clock", "span", "zoned"]],
        *["on='narrow', tolerance=1", "on='single', tolerance=0.25", "on='unsigned', tolerance=1"],
        *["on='i', by='s'", "on='t', by=['s', 'p']", "on='i', by_left='s', by_right='s'"],
        *["on='i', allow_exact_matches=False", "on='d', by='s', allow_exact_matches=False"],
        *["on='i', tolerance=0", "on='i', by='s', tolerance=2", "on='x', tolerance=0.3"],
        *["on='x', tolerance=1", "on='i', tolerance=2.0", "on='i', tolerance=1.5"],
        *["on='t', tolerance=0", "on='i', by='s', check_sortedness=False"],
        *["on='i', tolerance=1, allow_exact_matches=False", "on='t', by='s', tolerance='10m'"],
        *["on='t', tolerance='4m59s999ms'", "on='zoned', by='s', tolerance='1h'"],
        *["on='t', tolerance=dt.timedelta(minutes=5)", "on='t', tolerance=dt.timedelta(0)"],
        *["on='d', by='s', tolerance='1w'", "on='d', by='s', tolerance='1d12h'"],
        *["on='d', by='s', tolerance=2", "on='d', by='s', tolerance=dt.timedelta(days=2)"],
        *["on='span', tolerance='1s'", "on='clock', tolerance='1m'"],
        *["on='i', suffix='_2'", "on='i', coalesce=False", "on='i', by='s', coalesce=False"],
        *["left_on='i', right_on='i'", "left_on='i', right_on='n'", "on=i"],
        *["left_on='n', right_on='i', coalesce=False", "left_on=i + 3, right_on='i'"],
        *["left_on='i', right_on=i * 2", "on=i * 2", "left_on=i + 3, right_on='i', by='s'"],
    ],
)  # fmt: skip
def test_as_of(keywords, strategy, sides, check):
    text = f"left.join_asof(right, {keywords}, strategy='{strategy}')"
    check(build(text, hr, **sides), build(text, pl, **SIDES))


@pytest.mark.parametrize(
    "text",
    [
        "left.join_asof(right, on='word')",
        "left.join_asof(right, on='word', by='p', strategy='forward')",
        "left.join_asof(right.rename({'s': 'z'}), on='i', by_left='s', by_right='z')",
        "left.join_asof(right.limit(0), on='t', by='s')",
        "left.limit(0).join_asof(right, on='t')",
        "left.join_asof(left, on='i', allow_exact_matches=False)",
        # A filter that ran ahead of the join would let a farther row be the closest.
        "left.join_asof(right, on='i').filter(pl.col('p_right'))",
        "left.join_asof(right, on='i', coalesce=False).filter(pl.col('i_right') < 0)",
        "left.join_asof(right, on='i', by='s').filter(i > 10, s == 'a')",
        "left.join_asof(right, on='i').filter(pl.col('n_right').is_null())",
        "left.join_asof(right, on='i').join(right.filter(p), left_on='n_right', right_on='n', "
        "how='semi')",
        "left.join_asof(right, on='i', by='s').select(pl.len())",
    ],
)
def test_as_of_among_other_calls(text, sides, check):
    check(build(text, hr, **sides), build(text, pl, **SIDES))


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_as_of_reads_row_groups_beyond_the_left_times(strategy, tmp_path, check):
    """The closest row may lie in a row group that the range of the left's times does not touch."""
    times = pl.int_range(3000, eager=True)
    right = pl.DataFrame({"t": times * 10, "k": times // 100 % 10, "n": times})
    left = pl.DataFrame({"t": [14_995, 15_000, 15_004], "k": [7, 0, 2]})
    for name, table in (("left", left), ("right", right)):
        table.write_parquet(tmp_path / f"{name}.parquet", row_group_size=100)
    ours = {name: hr.scan_parquet(tmp_path / f"{name}.parquet") for name in ("left", "right")}
    for keys in ("by=None", "by='k'"):
        text = f"left.join_asof(right, on='t', {keys}, strategy='{strategy}')"
        check(build(text, hr, **ours), build(text, pl, left=left, right=right))


def closest(time, rows, strategy, exact, tolerance):
    """The number of the row that an as-of join takes of (time, number) pairs, by trying each."""
    if time is None:
        return None

    def distance(row):
        return 0 if row[0] == time else abs(row[0] - time)

    rows = [row for row in rows if row[0] is not None and (exact or row[0] != time)]
    rows = [row for row in rows if tolerance is None or distance(row) <= tolerance]
    before = sorted(row for row in rows if row[0] <= time)
    after = sorted(row for row in rows if row[0] >= time)
    last_of_next = [row for row in after if row[0] == after[0][0]][-1:]
    found = {"backward": before[-1:], "forward": after[:1], "nearest": last_of_next + before[-1:]}
    return min(found[strategy], key=distance, default=(None, None))[1]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize(
    ("time", "by", "tolerance"),
    [
        *[("e", None, None), ("e", "p", 2**63 - 1), ("i", "x", 2)],
        *[("x", None, None), ("x", "i", 2.0), ("f", "p", None), ("m", "p", 0.75)],
    ],
)
def test_as_of_takes_unsorted_rows_nulls_and_nan(time, by, tolerance, exact, strategy, check):
    """Polars refuses or misreads these, so each pair of rows is tried."""
    left = TABLE.select("n", time, *[by] if by else [])
    right = left.sample(25, seed=3, shuffle=True).with_columns(n=pl.int_range(pl.len()))

    def has_key(row, other):
        if by is None:
            return True
        a, b = row[by], other[by]
        return a is not None and (a == b or (a != a and b != b))

    expected = []
    others = right.to_dicts()
    for row in left.to_dicts():
        rows = [(other[time], other["n"]) for other in others if has_key(row, other)]
        expected.append(closest(row[time], rows, strategy, exact, tolerance))
    joined = hr.from_arrow(left).join_asof(
        hr.from_arrow(right),
        on=time,
        by=by,
        strategy=strategy,
        tolerance=tolerance,
        allow_exact_matches=exact,
    )
    check(joined.select("n_right"), pl.DataFrame({"n_right": expected}), prints=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("left.join(right, on='i', how='cross')", "takes no keys"),
        ("left.join(right, left_on='i', right_on='n', how='cross')", "takes no keys"),
        ("left.join(right, how='cross', suffix='')", "two columns would have the name `n`"),
        ("left.join(right, how='semi')", "either `on`, or `left_on` and `right_on`"),
        ("left.join(right, how='outer')", "semi, anti, cross, not 'outer'"),
        ("left.join_asof(right)", "either `on`, or `left_on` and `right_on`"),
        ("left.join_asof(right, left_on='i')", "either `on`, or `left_on` and `right_on`"),
        ("left.join_asof(right, on='i', right_on='i')", "either `on`, or `left_on` and `right_on`"),
        ("left.join_asof(right, on=pl.col('i', 'x'))", "one column of each side"),
        ("left.join_asof(right, on=['i', 'x'])", "one column of each side"),
        ("left.join_asof(right, on='when')", "`when`"),
        ("left.join_asof(right, on='i', by='who')", "`who`"),
        ("left.join_asof(right, on='i', by_left='s')", "as many `by_left` as `by_right`"),
        ("left.join_asof(right, on='i', by='s', by_right='s')", "either `by`"),
        ("left.join_asof(right, on='i', strategy='closest')", "nearest, not 'closest'"),
        ("left.join_asof(right, on='i', suffix='')", "two columns would have the name `n`"),
        ("left.join_asof(right, left_on='i', right_on='x')", "cannot compare int with float"),
        ("left.join_asof(right, left_on='t', right_on='zoned')", "cannot compare date_time"),
        ("left.join_asof(right, on='p')", "type bool have no order"),
        ("left.join_asof(right, on='word', strategy='nearest')", "type string have no distance"),
        ("left.join_asof(right, on='i', tolerance=-1)", "`-1` is no distance"),
        ("left.join_asof(right, on='i', tolerance='5m')", "`5m` is no distance"),
        ("left.join_asof(right, on='i', tolerance=dt.timedelta(1))", "is no distance"),
        ("left.join_asof(right, on='x', tolerance=math.nan)", "is no distance"),
        ("left.join_asof(right, on='t', tolerance=5)", "`5` is no distance"),
        ("left.join_asof(right, on='t', tolerance='')", "is no distance"),
        ("left.join_asof(right, on='d', tolerance='1mo')", "`1mo` is no distance"),
        ("left.join_asof(right, on='t', tolerance=dt.timedelta(-1))", "is no distance"),
        ("left.select(i.unique(), 'n')", "`unique` changes the number of rows"),
        ("left.select(i.unique() + n)", "`unique` changes the number of rows"),
        ("left.select(i.unique() + n.unique())", "`unique` changes the number of rows"),
        ("left.with_columns(i.unique())", "`unique` changes the number of rows"),
        ("left.filter(p.unique())", "`unique` changes the number of rows"),
        ("left.group_by('s').agg(i.unique())", "`unique` changes the number of rows"),
        ("left.select(i.unique().len().over('s'))", "`unique` changes the number of rows"),
    ],
)
def test_refusals(text, message, sides):
    with pytest.raises((hr.PlanError, ValueError), match=message):
        build(text, hr, **sides)


@pytest.mark.parametrize("is_cached", [False, True])
def test_tables_in_memory_have_estimates(is_cached):
    tables = [{"k": [7, 3]}, {"k": [i % 25_000 for i in range(50_000)], "v": range(50_000)}]
    few, many = (hr.from_arrow(pl.DataFrame(each)) for each in tables)
    joined = few.join(many.cache() if is_cached else many, on="k")
    assert "(about 50,000 rows) with" in " ".join(str(joined.explain()).split())
    assert pl.DataFrame(joined.collect())["v"].to_list() == [7, 25_007, 3, 25_003]
