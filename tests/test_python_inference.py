"""A scan without a schema changes no value and drops no row."""

import datetime as dt
import math
from pathlib import Path

import pyarrow as pa
import pytest
from harness import SANITIZED, write_files

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import headrace as hr


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def scan_past_the_sample(sampled, later):
    Path("in.csv").write_text("v,n\n" + f"{sampled},1\n" * 100 + f"{later},1\n")
    return hr.scan_csv("in.csv", infer_schema_length=10)


@pytest.mark.parametrize(
    ("sampled", "later"),
    [
        ("10115", "01220"),
        ("10115", "-007"),
        ("10115", "0012345678901"),
        ("44", "+44"),
        ("1.5", "01.5"),
        ("1.5", "1e5"),
        ("1.5", "12345678901234567891"),
        ("1.5", "9007199254740993"),
        ("1.5", "0.1234567890123456789"),
        ("true", "NO"),
        ("2024-01-31T08:00:00", "2024-01-31T08:00:00+01:00"),
    ],
)
def test_a_later_value_that_would_change_is_an_error(sampled, later):
    frame = scan_past_the_sample(sampled, later)
    for demand in (frame, frame.select("n")):
        with pytest.raises(hr.DataError, match=r"(?s)row 101 .*without losing.*schema="):
            demand.collect()


@pytest.mark.parametrize(
    ("sampled", "later", "value"),
    [("7", "0", 0), ("7", "-0", 0), ("1.5", "-0.5", -0.5), ("1.5", "1e-05", 1e-5)],
)
def test_a_later_value_that_stays_is_read(sampled, later, value):
    assert scan_past_the_sample(sampled, later).collect()["v"][-1].as_py() == value


def test_a_declared_type_takes_leading_zeros():
    scan_past_the_sample("7", "007")
    frame = hr.scan_csv("in.csv", infer_schema_length=10, schema_overrides={"v": "int"})
    assert frame.collect()["v"][-1].as_py() == 7


@pytest.mark.parametrize(("sampled", "later"), [("1", '"2"'), ('"a"', "2")])
def test_a_later_json_value_keeps_its_type(sampled, later):
    Path("in.ndjson").write_text(f'{{"v": {sampled}}}\n{{"v": {later}}}\n')
    with pytest.raises(hr.DataError, match="cannot read the JSON"):
        hr.scan_json("in.ndjson", infer_schema_length=1).collect()


def test_an_inferred_null_word_stays_in_a_text_column():
    Path("in.csv").write_text("n,land\n1,DE\nNA,FR\n2,NA\n")
    table = hr.scan_csv("in.csv", infer_schema_length=2).collect()
    assert table.to_pydict() == {"n": [1, None, 2], "land": ["DE", "FR", "NA"]}


def test_nan_is_a_float_and_no_null():
    Path("in.csv").write_text("v\n1.5\nNaN\n-inf\n")
    first, second, third = hr.scan_csv("in.csv").collect()["v"].to_pylist()
    assert (first, math.isnan(second), third) == (1.5, True, -math.inf)


@pytest.mark.filterwarnings("ignore")
def test_the_columns_are_those_of_every_header(folder):
    files = {
        "1.csv": "Sales\n\na,b\n1,x\n2,y\n",
        "2.csv": "B,a\nz,3\n",
        "3.csv": "a,b,c\n4,w,2.5\n",
    }
    write_files(folder, files)
    table = hr.scan_csv("*.csv", infer_schema_length=1).collect()
    assert table.to_pydict() == {"a": [1, 2, 3, 4], "b": list("xyzw"), "c": [None] * 3 + [2.5]}


def test_headers_that_are_read_by_position_must_be_alike(folder):
    write_files(folder, {"1.csv": ",a,b\n0,1,2\n", "2.csv": ",b,a\n0,2,1\n"})
    with pytest.raises(hr.FileError, match="E525"):
        hr.scan_csv("*.csv")


@pytest.mark.parametrize(
    "text",
    [
        "name,city\nAda,Oslo\nCy,Bern,post\nDi,Riga,web\nEd,Linz,shop\n",
        "name,city\nAda,Oslo\nCy,Bern,none\nDi,Riga,5\nEd,Linz,6\nFlo,Graz,7\n",
        "name,,\nAda,Oslo,post\nCy,Bern,web\n",
        "7\nid,n\n1,2\n3,4\n",
    ],
)
def test_lines_that_could_be_rows_are_no_title(text):
    Path("in.csv").write_text(text)
    with pytest.raises(hr.FileError, match="skip_rows"):
        hr.scan_csv("in.csv")


@pytest.mark.parametrize(
    "text", ["route\nA|B\nC|4\nD|5\nE|6\n", "tags\nred\nblue\nred;size\nred;10\nblue;12\n"]
)
def test_the_start_of_one_column_is_no_title(text):
    Path("in.csv").write_text(text)
    with pytest.raises(hr.FileError, match="E524"):
        hr.scan_csv("in.csv")
    name, *values = text.split()
    assert hr.scan_csv("in.csv", skip_rows=0).collect().to_pydict() == {name: values}


@pytest.mark.parametrize(
    ("title", "options"),
    [
        ("Sales\n\n", {}),
        ("Sales;\n", {}),
        ("# Sales\n", {}),
        ("Sales\n", {"delimiter": ";"}),
        ("Sales\n", {"skip_rows": 1}),
    ],
)
def test_a_plain_title_above_semicolons_is_passed_over(title, options):
    Path("in.csv").write_text(title + "a;b\n1;2\n3;4\n")
    assert hr.scan_csv("in.csv", **options).collect().to_pydict() == {"a": [1, 3], "b": [2, 4]}


@pytest.mark.parametrize("word", ["NA", "-"])
def test_a_quoted_null_word_is_text(word):
    Path("in.csv").write_text(f'a,b,c\n{word},"{word}",{word}\n"1","2","{word}"\n3,4,5\n')
    table = hr.scan_csv("in.csv").collect()
    assert table["b"].to_pylist() == [word, "2", "4"]
    assert table["c"].to_pylist() == [word, word, "5"]


def test_rows_that_are_read_by_position_may_end_in_a_delimiter():
    Path("in.csv").write_text(",a,b\n0,1,2,\n1,3,4,\n")
    table = hr.scan_csv("in.csv").collect()
    assert table.to_pydict() == {"col_0": [0, 1], "a": [1, 3], "b": [2, 4], "col_3": [None] * 2}


def test_head_goes_by_the_whole_column():
    Path("in.csv").write_text("day\n01/02/2024\n13/01/2024\n")
    frame = hr.scan_csv("in.csv", schema={"day": "date"}).limit(1)
    assert frame.collect()["day"].to_pylist() == [dt.date(2024, 2, 1)]
    Path("in.csv").write_text("day\n01/02/2024\n13/01/2024\n01/13/2024\n")
    with pytest.raises(hr.DataError, match="format"):
        frame.collect()


def test_a_stream_of_text_shows_its_order():
    table = pa.table({"day": ["01/02/2024", "13/01/2024"]})
    frame = hr.from_arrow(table.to_reader(1), schema={"day": "date"})
    assert frame.collect()["day"].to_pylist() == [dt.date(2024, 2, 1), dt.date(2024, 1, 13)]
