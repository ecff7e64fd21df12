"""Workbooks as a Sink, read by openpyxl, by LibreOffice and by Headrace."""

import io
import shutil
import subprocess
import zipfile
from datetime import datetime, time, timedelta

import pytest
from conversions import as_csv, columns, once, refusal, write_job, written
from harness import HEADRACE, SANITIZED, headrace, run_every_way, write_files
from workbooks import opened, values, workbook

if not SANITIZED:
    import headrace as hr

SCHEMA = columns(
    id="int",
    text="nullable(string)",
    amount="nullable(decimal)",
    ratio="float",
    day="date",
    at="date_time",
    ok="bool",
    clock="time",
    span="duration",
)
CSV = (
    "id,text,amount,ratio,day,at,ok,clock,span\n"
    "1,=1+1,1234567.50,0.1,2024-01-31,2024-01-31T08:30:00,true,08:30:00,PT26H30M\n"
    '9007199254740993," <a>&\n""b"" ",,-2.5,1899-01-01,'
    "2024-01-31T23:59:59.250,false,00:00:01,PT1S\n"
    "123456789012,,12345678901234567.89,0.30000000000000004,1900-03-01,1900-01-01T00:00:00,true,"
    "23:59:59,-PT1S\n"
)
SOURCE = {"path": "in.csv", "schema": SCHEMA}
FILES = {"in.csv": CSV}
NUMBERS = {"path": "in.csv", "schema": columns(n="int")}


def sheet(name, **keys):
    return {"path": "out.xlsx", "options": {"sheet": name}, **keys}


def test_cells_have_types_formats_and_room(tmp_path):
    made = opened(written(tmp_path, SOURCE, {"path": "out.xlsx"}, FILES))["Sheet1"]
    rows = values(made)
    assert rows[1] == [
        *(1, "=1+1", 1234567.5, 0.1, datetime(2024, 1, 31), datetime(2024, 1, 31, 8, 30)),
        *(True, time(8, 30), timedelta(hours=26, minutes=30)),
    ]
    assert rows[2][:5] == ["9007199254740993", ' <a>&\n"b" ', None, -2.5, "1899-01-01"]
    assert rows[3][2:4] == ["12345678901234567.89", 0.30000000000000004]
    assert made["B2"].data_type == "s"
    assert [made[at].number_format for at in ("A4", "C2", "E2")] == [
        *("0", "#,##0.00", r"yyyy\-mm\-dd")
    ]
    assert made.freeze_panes == "A2"
    assert made["A1"].font.bold
    assert made.column_dimensions["A"].width > len("9007199254740993")
    assert made.column_dimensions["G"].width < 10


def test_headrace_reads_back_what_it_wrote(tmp_path):
    text = CSV + '2,"\x01_x0041_\r\uffff",0,NaN,9999-12-31,2024-01-01T00:00:00,true,00:00:00,PT0S\n'
    book = written(tmp_path, SOURCE, {"path": "out.xlsx"}, {"in.csv": text})
    assert as_csv(tmp_path, {"path": "in.xlsx", "schema": SCHEMA}, {"in.xlsx": book}) == text


def test_several_sinks_are_the_sheets_of_one_file(tmp_path):
    sinks = [sheet("Z & <1>"), sheet("A", mapping=["day"], include_unmapped=False)]
    write_job(tmp_path, SOURCE, *sinks, sheet("Bare", include_header=False), files=FILES)
    book = opened(run_every_way(tmp_path)["out.xlsx"])
    assert book.sheetnames == ["Z & <1>", "A", "Bare"]
    assert values(book["A"])[:2] == [["day"], [datetime(2024, 1, 31)]]
    assert values(book["Bare"]) == values(book["Z & <1>"])[1:]
    assert book["Bare"].freeze_panes is None


def test_sheets_go_into_a_pipe(tmp_path):
    sinks = [sheet(name, path="-", type="xlsx") for name in "AB"]
    for count in (1, 2):
        write_job(tmp_path, SOURCE, *sinks[:count], files=FILES)
        piped = subprocess.check_output([HEADRACE, "run", "pipeline.yaml"], cwd=tmp_path)
        assert opened(piped).sheetnames == ["A", "B"][:count]


@pytest.mark.parametrize(
    ("sinks", "cause"),
    [
        ([sheet("A"), sheet("a")], "give each its own `sheet`"),
        ([sheet("A"), sheet("B", if_exists="error")], "another `if_exists`"),
        ([sheet("A"), {"path": "out.xlsx", "type": "csv"}], "would both write"),
        ([sheet("1/2")], "allows no sheet named"),
        ([sheet("x" * 32)], "allows no sheet named"),
        ([{"path": "out.xlsm"}], "end it in `.xlsx`"),
    ],
)
def test_sinks_that_cannot_be(tmp_path, sinks, cause):
    assert cause in refusal(tmp_path, SOURCE, *sinks, files=FILES, exit_code=1)


def test_late_undeclared_columns_join_the_header(tmp_path):
    files = {"in.ndjson": '{"n": 1}\n{"n": 2, "b": 2.5}\n{"n": 3, "a": [1], "b": "x"}\n'}
    source = {"path": "in.ndjson", "schema": columns(n="int")}
    assert values(opened(written(tmp_path, source, {"path": "out.xlsx"}, files)).active) == [
        *(["n", "b", "a"], [1, None, None], [2, 2.5, None], [3, "x", "[1]"])
    ]


def test_no_rows_parts_and_many_blocks(tmp_path):
    empty = written(tmp_path, NUMBERS, {"path": "out.xlsx"}, {"in.csv": "n,more\n"})
    assert values(opened(empty).active) == [["n", "more"]]
    text = "n\n" + "".join(f"{n}\n" for n in range(20_000))
    sink = {"path": "out.xlsx", "split": {"max_records": 19_999}}
    write_job(tmp_path, NUMBERS, sink, files={"in.csv": text})
    ways = {"plain": [], "spilling": ["HEADRACE_FORCE_SPILL=1", "--batch-size", "700"]}
    parts = run_every_way(tmp_path, ways=ways)
    assert zipfile.ZipFile(io.BytesIO(parts["out_0001.xlsx"])).testzip() is None
    assert values(opened(parts["out_0002.xlsx"]).active) == [["n"], [19_999]]
    assert (
        once(
            tmp_path,
            NUMBERS | {"path": ".", "type": "xlsx", "exclude": ["in.csv", "*.yaml", "out.csv"]},
            parts,
        )
        == text
    )


def test_a_cell_past_the_limit(tmp_path):
    source = {"path": "in.csv", "schema": columns(t="string")}
    sink = {"path": "out.xlsx"}
    files = {"in.csv": "t\n" + "😀" * 16_384 + "\n"}
    assert "32,767 characters" in refusal(tmp_path, source, sink, files=files)
    book = written(tmp_path, source, sink, {"in.csv": "t\n" + "é" * 32_767 + "\n"})
    assert len(opened(book).active["A2"].value) == 32_767


def test_columns_past_the_limit(tmp_path):
    names = ",".join(f"c{n}" for n in range(16_384))
    files = {"in.csv": f"n,{names}\n1,{names}\n"}
    assert "16,384 columns" in refusal(tmp_path, NUMBERS, {"path": "out.xlsx"}, files=files)


@pytest.mark.large
def test_rows_up_to_the_limit(tmp_path):
    text = "n\n" + "1\n" * 1_048_575
    message = refusal(tmp_path, NUMBERS, {"path": "out.xlsx"}, files={"in.csv": text + "1\n"})
    assert "1,048,576 rows" in message
    write_files(tmp_path, {"in.csv": text})
    assert headrace("run", "pipeline.yaml", cwd=tmp_path).returncode == 0
    assert once(tmp_path, NUMBERS | {"path": "out.xlsx"}) == text


@pytest.mark.skipif(SANITIZED, reason="such a build has no Python package")
def test_python_writes_sheets(tmp_path):
    write_files(tmp_path, FILES)
    frame = hr.scan_csv(tmp_path / "in.csv").select("text")
    hr.run(*(frame.write_excel(tmp_path / "a.xlsx", sheet=name, lazy=True) for name in "BA"))
    book = opened((tmp_path / "a.xlsx").read_bytes())
    assert book.sheetnames == ["B", "A"]
    assert book["A"]["A2"].value == "=1+1"


@pytest.mark.large
@pytest.mark.skipif(not shutil.which("soffice"), reason="conda-forge has no LibreOffice")
def test_libreoffice_saves_ours_and_computes_formulas(tmp_path):
    text = CSV.replace("0.30000000000000004", "0.3")
    ours = written(tmp_path, SOURCE, {"path": "out.xlsx"}, {"in.csv": text})
    formulas = workbook([["x"], ["=0.1+0.2"], [("=10/3", "0.00")]])
    write_files(tmp_path, {"a.xlsx": ours, "b.xlsx": formulas})
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "saved"]
    subprocess.run([*command, "a.xlsx", "b.xlsx"], cwd=tmp_path, check=True, timeout=120)
    assert once(tmp_path, {"path": "saved/a.xlsx", "schema": SCHEMA}) == text
    assert once(tmp_path, {"path": "saved/b.xlsx", "schema": columns(x="decimal")}) == (
        "x\n0.3\n3.33\n"
    )
