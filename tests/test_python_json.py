"""What frames write as JSON: the keys that came in, null or not."""

import json

import pytest
from harness import SANITIZED, write_files

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import polars as pl
import pyarrow as pa

import headrace as hr


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_null_keys_are_written_as_polars_writes_them(tmp_path):
    table = pa.table({"id": [1], "a.b": pa.array([None], pa.string())})
    hr.from_arrow(table).write_ndjson(tmp_path / "lines")
    hr.from_arrow(table).write_json(tmp_path / "array")
    assert (tmp_path / "lines").read_text() == pl.DataFrame(table).write_ndjson()
    assert json.loads((tmp_path / "array").read_text()) == table.to_pylist()
    hr.from_arrow(table).write_ndjson(tmp_path / "lines", preserve_nulls=False)
    assert lines_of(tmp_path / "lines") == [{"id": 1}]


def test_an_inferred_name_nests_only_if_it_came_from_nesting(tmp_path):
    record = {"a.b": 1, "to": {"zip": 2}, "list": [0.5]}
    write_files(tmp_path, {"in.ndjson": json.dumps(record), "in.csv": "k,Sepal.Length\n1,2\n"})
    out = tmp_path / "out.ndjson"
    hr.scan_ndjson(tmp_path / "in.ndjson").cache().write_ndjson(out)
    assert lines_of(out) == [record]
    flowers = hr.scan_csv(tmp_path / "in.csv")
    flowers.join(flowers, on="k").write_ndjson(out)
    assert lines_of(out) == [{"k": 1, "Sepal.Length": 2, "Sepal.Length_right": 2}]
