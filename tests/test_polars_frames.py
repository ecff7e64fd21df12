"""The methods of a frame give the rows that Polars gives, on awkward values."""

import polars as pl
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

from awkward import FRAME, TABLE, assert_same, build

import headrace as hr

KEYS = ["'i'", "'x'", "'s'", "'p'", "'t'", "'m'", "'e'", "['x', 'p']", "['s', 'd']"]
CALLS = [
    *["rows.select(pl.lit(1))", "rows.select(a=1, b=pl.lit('b'))", "rows.limit(0).select(a=None)"],
    *["rows.select(i, a=1)", "rows.select(i.sum(), a=1)", "rows.select(i.sum(), j)"],
    *["rows.select(j='i', i=j + 1)", "rows.select('*')", "rows.select(['s', 'i'], z='i')"],
    *["rows.with_columns(i=j, j=i)", "rows.with_columns(i + 1, a=i, s=None)"],
    *["rows.with_columns(a=i + 1, i=pl.lit('x'), b=i * 2)", "rows.limit(0).with_columns(a=1)"],
    *["rows.filter(p, q)", "rows.filter('p')", "rows.filter(s='', p=True)", "rows.filter(x=-0.0)"],
    *["rows.filter(pl.lit(False))", "rows.filter(n == n.max().over('x'))", "rows.limit(3)"],
    *["rows.with_row_index()", "rows.filter(p).with_row_index('at', 5)", "rows.drop('i', ['x'])"],
    *["rows.rename({'i': 'j', 'j': 'i'})", "rows.rename(str.upper)", "rows.drop_nulls()"],
    *["rows.drop_nulls('x')", "rows.drop_nulls(['s', 'p'])"],
    *["rows.pipe(lambda a, b: a.drop(b), 'i')"],
    *["rows.cast({'i': float, 'e': types.Int16, 'x': str}, strict=False)"],
    *[f"rows.sort({keys}, descending={descending}, nulls_last={last}, maintain_order=True)"
      for keys in [*KEYS, "-x", "s.str.len_chars()"]
      for descending, last in [(False, False), (True, False), (True, True)]],
    "rows.sort('p', 'x', descending=[True, False], nulls_last=[False, True], maintain_order=True)",
    "rows.sort('x', nulls_last=True, maintain_order=True).limit(50)",
    *[f"rows.unique({keys}, keep='first', maintain_order=True)" for keys in KEYS],
    "rows.select(x, p).unique(keep='first', maintain_order=True)",
    *[f"rows.group_by({keys}, maintain_order=True).agg(n, pl.len())" for keys in KEYS],
    "rows.group_by(i % 2, big=j > 0, maintain_order=True).agg(n.sum(), was=i.max())",
    *[f"rows.select(p, i, q, n).group_by('p', maintain_order=True).{total}()"
      for total in ["len", "sum", "mean", "min", "max", "first", "last"]],
    "pl.concat([rows.limit(2), rows.filter(p)])",
    "pl.concat([rows.select(i, x), rows.select(s, i)], how='diagonal')",
]  # fmt: skip


@pytest.mark.parametrize("text", CALLS)
def test_calls(text):
    # As a group key, zero has no sign. Seventeen digits tell all other floats apart.
    digits = 17 if "group_by" in text else None
    assert_same(build(text, hr, rows=FRAME).collect(), build(text, pl, rows=TABLE), digits)


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize(
    "keys",
    [
        *[f"on={keys}" for keys in KEYS],
        *["left_on='x', right_on='y'", "on='i', coalesce=True", "on='i', coalesce=False"],
        *["left_on='i', right_on='j', coalesce=True, suffix='_'", "left_on=i.abs(), right_on='j'"],
        "left_on=['i', x * 2], right_on=['j', 'y']",
    ],
)
@pytest.mark.filterwarnings("ignore:coalescing join")
def test_joins(keys, how):
    sides = "rows.filter(n % 5 == 0).join(rows.filter(n % 7 < 2, n > 40).drop('q', 'f')"
    text = f"{sides}, how='{how}', {keys})"
    # Polars promises no sequence.
    order = [name for name in build(text, pl, rows=TABLE).columns if name in ("n", "n_right", "n_")]
    text += f".sort({order}, nulls_last=True)"
    assert_same(build(text, hr, rows=FRAME).collect(), build(text, pl, rows=TABLE))


def test_infer_schema_length_none_reads_all_rows(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("a\n" + "1\n" * 10_500 + "x\n")
    ours = hr.scan_csv(path, infer_schema_length=None).collect()
    assert_same(ours, pl.read_csv(path, infer_schema_length=None))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pl.scan_csv(path, quotechar=None)", "unknown key `quotechar`"),
        ("pl.scan_csv(path, separator=';', delimiter=',')", "give only one"),
        ("pl.scan_csv(path, schema={'a': int}, infer_schema_length=5)", "without `schema`"),
        ("rows.write_csv(path, null_text=None, lazy=True)", "unknown key `null_text`"),
        ("rows.transform('emit a = 1', window=None)", "unknown key `window`"),
        ("rows.join(rows, left_on=-i, right_on='j', coalesce=True)", "a plain column"),
        ("rows.sort('i').group_by('i', strategy='streaming').map_groups(list, {})", "are for agg"),
        ("rows.group_by('i', across_files=False).map_groups(list, {})", "are for agg"),
    ],
)
def test_a_keyword_that_would_have_no_effect_is_refused(text, message, tmp_path):
    (tmp_path / "in.csv").write_text("a\n1\n")
    with pytest.raises((hr.PlanError, TypeError), match=message):
        build(text, hr, rows=FRAME, path=tmp_path / "in.csv")
