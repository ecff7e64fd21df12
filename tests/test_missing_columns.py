"""A declared column that a file lacks may be carried as null, but not computed with."""

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from harness import SANITIZED

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import headrace as hr


def write_ipc(table, path):
    with pa.ipc.new_file(path, table.schema) as file:
        file.write(table)


TABLE = pa.table({"k": [1, 2], "amuont": [5, 6]})
WRITERS = {
    "csv": (pyarrow.csv.write_csv, hr.scan_csv),
    "parquet": (pyarrow.parquet.write_table, hr.scan_parquet),
    "arrow": (write_ipc, hr.scan_ipc),
}
KEYS = hr.from_arrow(pa.table({"k": [1, 2]}))
amount = hr.col("amount")


def scan(folder, kind, **keys):
    schema = {"k": "int", "amount": {"type": "nullable(int)", **keys}}
    if kind == "table":
        return hr.from_arrow(TABLE, schema=schema)
    write, read = WRITERS[kind]
    write(TABLE, folder / f"in.{kind}")
    return read(folder / f"in.{kind}", schema=schema)


def carried(rows):
    """Through each step that only copies it."""
    renamed = rows.select("k", amount.alias("x"))
    both = hr.concat([renamed, renamed]).filter(hr.col("k") > 1).sort("k")
    return KEYS.join(both, on="k").rename({"x": "amount"})


USES = {
    "filter": lambda rows: rows.filter(amount > 1),
    "expression": lambda rows: rows.select(amount + 1),
    "total": lambda rows: rows.select(amount.sum()),
    "group key": lambda rows: rows.group_by("amount").agg(hr.len()),
    "join key": lambda rows: KEYS.join(rows.select("amount"), left_on="k", right_on="amount"),
    "sort": lambda rows: rows.sort("amount"),
    "distinct": lambda rows: rows.unique("amount"),
    "window": lambda rows: rows.select(amount.sum().over("k")),
    "copy": lambda rows: carried(rows).select(amount.sum()),
}
CASES = [("csv", use) for use in USES] + [(kind, "total") for kind in ("parquet", "arrow", "table")]


@pytest.mark.parametrize("rewrite", [True, False])
@pytest.mark.parametrize(("kind", "use"), CASES)
def test_computing_with_it_stops_the_run(tmp_path, kind, use, rewrite):
    with pytest.raises(hr.HeadraceError, match=r"(?s)did you mean `amuont`.*`optional: true`"):
        USES[use](scan(tmp_path, kind)).collect(rewrite=rewrite)


@pytest.mark.parametrize("rewrite", [True, False])
@pytest.mark.parametrize("kind", [*WRITERS, "table"])
def test_carrying_it_only_warns(tmp_path, kind, rewrite):
    with pytest.warns(hr.HeadraceWarning, match="no column `amount`"):
        rows = carried(scan(tmp_path, kind)).collect(rewrite=rewrite)
    assert rows.to_pylist() == [{"k": 2, "amount": None}] * 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [*WRITERS, "table"])
@pytest.mark.parametrize(("keys", "total"), [({}, 0), ({"default": "7"}, 14)])
def test_the_schema_may_expect_it(tmp_path, kind, keys, total):
    rows = scan(tmp_path, kind, optional=True, **keys).select(amount.fill_null(0).sum())
    assert rows.collect().to_pylist() == [{"amount": total}]
