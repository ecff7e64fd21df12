"""Keys of `key=value` folders that some files lack, or that the files hold too."""

from datetime import date

import pytest
from harness import IN_PIECES, SANITIZED, headrace, run_every_way, write_files
from jobs import job, run

if not SANITIZED:
    import headrace as hr

OUT = {"path": "out.csv"}
N = {"name": "n", "type": "int"}
K = {"name": "k", "type": "int"}
S = {"name": "s", "type": "string"}


def source(*schema, **more):
    return {"path": "in", "type": "csv", "schema": list(schema), **more}


def written(folder, source, step=None):
    job(folder, source, OUT, step)
    return run_every_way(folder)["out.csv"].decode()


def refusal(folder, source, step=None):
    return run(folder, source, OUT, step, exit_code=4).stderr


YEAR = {"name": "year", "type": "nullable(int)"}
MIXED = {"in/year=2024/a.csv": "n\n1\n", "in/Year=2023/a.csv": "n\n2\n"}


@pytest.mark.parametrize("schema", [[N], [N, YEAR]])
@pytest.mark.parametrize("above", ["", "year=1/"])
def test_a_lacking_key_is_no_operand(tmp_path, schema, above):
    write_files(tmp_path / above, MIXED)
    said = refusal(tmp_path, source(*schema, path=f"{above}in"), "filter year > 0")
    assert "E501" in said and "Year=2023/a.csv has no folder for the key `year`" in said


@pytest.mark.parametrize(
    ("year", "step", "rows"),
    [
        ({"optional": True}, "filter year > 0", "1,2024,\n"),
        ({"default": 7}, "filter year > 0", "2,7,2023\n1,2024,\n"),
        ({}, "filter n > 0", "2,,2023\n1,2024,\n"),
    ],
)
def test_a_lacking_key_may_be_expected_or_carried(tmp_path, year, step, rows):
    write_files(tmp_path, MIXED)
    assert written(tmp_path, source(N, YEAR | year), step) == "n,year,Year\n" + rows


@pytest.mark.parametrize("null", ["NULL", "__HIVE_DEFAULT_PARTITION__"])
def test_a_null_key_is_not_lacking(tmp_path, null):
    write_files(tmp_path, {"in/k=1/a.csv": "n\n1\n", f"in/k={null}/a.csv": "n\n2\n"})
    assert written(tmp_path, source(N), "filter k > 0") == "n,k\n1,1\n"


@pytest.mark.parametrize(
    ("folder", "cell", "value"),
    [("01", "1", 1), ("2024-02-13", "13/02/2024", date(2024, 2, 13))],
)
@pytest.mark.skipif(SANITIZED, reason="needs the Python package")
def test_an_inferred_spelling_does_not_bind_a_folder(tmp_path, folder, cell, value):
    write_files(tmp_path, {f"k={folder}/a.csv": f"k,n\n{cell},2\n"})
    assert hr.scan_csv(str(tmp_path)).collect().to_pylist() == [{"k": value, "n": 2}]


@pytest.mark.parametrize("folder", ["20240213", "2024-02-13"])
def test_a_folder_has_a_plain_date_or_the_format(tmp_path, folder):
    write_files(tmp_path, {f"in/k={folder}/a.csv": "k,n\n20240213,1\n"})
    key = {"name": "k", "type": "date", "format": "%Y%m%d"}
    assert written(tmp_path, source(N, key)) == "n,k\n1,2024-02-13\n"


def test_a_key_has_its_own_null_values(tmp_path):
    write_files(tmp_path, {"in/k=NULL/a.csv": "k,n\nNA,1\n"})
    key = {"name": "k", "type": "nullable(int)"}
    assert written(tmp_path, source(key | {"null_values": ["NA"]}, N)) == "k,n\n,1\n"
    others = source(key | {"null_values": ["-"]}, N, options={"null_values": ["NA"]})
    assert "E568" in refusal(tmp_path, others)


@pytest.mark.parametrize(
    ("kind", "text"), [("csv", "k,n\n%s,1\n"), ("ndjson", '{"k":"%s","n":1}\n')]
)
def test_a_key_has_the_date_order_of_its_column(tmp_path, kind, text):
    dated = {"path": "in", "schema": [N, {"name": "k", "type": "date"}]}
    write_files(tmp_path, {f"in/k=2024-02-01/a.{kind}": text % "01/02/2024"})
    assert written(tmp_path, dated) == "n,k\n1,2024-02-01\n"
    write_files(tmp_path, {f"in/k=2024-02-13/a.{kind}": text % "13/02/2024"})
    assert written(tmp_path, dated) == "n,k\n1,2024-02-01\n1,2024-02-13\n"
    write_files(tmp_path, {f"in/k=2024-03-04/a.{kind}": text % "03/04/2024"})
    assert "E568" in refusal(tmp_path, dated)


BY_POSITION = {"has_header": False, "delimiter": "|"}
DROP = {"mode": "drop"}


@pytest.mark.parametrize(
    ("schema", "row", "rows"),
    [
        ([N, S], "5|x|", "n,s,k\n5,x,1\n"),
        ([N, S, K], "5|x|", "n,s,k\n5,x,1\n"),
        ([K, N], "5|", "k,n\n1,5\n"),
        ([N], "5|x", "n,k\n5,1\n"),
    ],
)
def test_by_position_a_spare_cell_need_not_be_a_key(tmp_path, schema, row, rows):
    write_files(tmp_path, {"in/k=1/a.csv": row + "\n"})
    assert written(tmp_path, source(*schema, options=BY_POSITION, on_unmapped=DROP)) == rows


@pytest.mark.parametrize(("last", "row"), [(N, "1|5"), (N, "1|5|"), (S, "1|")])
def test_by_position_a_key_never_passes_for_a_column(tmp_path, last, row):
    write_files(tmp_path, {"in/k=1/a.csv": row + "\n"})
    said = refusal(tmp_path, source(K, last, options=BY_POSITION, on_unmapped=DROP))
    assert "E568" in said and "is read by position" in said


def test_a_limit_on_a_pipe_hides_no_other_date_order(tmp_path):
    nodes = """
nodes:
  - type: source
    name: rows
    config: {path: "-", type: csv, schema: [{name: d, type: date}]}
  - {type: limit, name: first, input: rows, config: {rows: 1}}
  - {type: sink, name: out, input: first, config: {path: out.csv}}
"""
    write_files(tmp_path, {"pipeline.yaml": nodes})
    rows = "d\n01/02/2024\n31/01/2024\n" + "01/02/2024\n" * 60_000
    for flags in ([], IN_PIECES[:1]):
        words = ("run", "pipeline.yaml", *flags)
        done = headrace(*words, cwd=tmp_path, input=rows + "01/31/2024\n")
        assert done.returncode != 0 and "day-first" in done.stderr
        assert headrace(*words, cwd=tmp_path, input=rows).returncode == 0
        assert (tmp_path / "out.csv").read_text() == "d\n2024-02-01\n"
