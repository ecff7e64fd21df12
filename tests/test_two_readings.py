"""A cell with two readings is read as other cells show, or the run stops and names the key."""

import gzip
import io
import json

import polars
import pytest
from harness import headrace, run_every_way, ways_but, write_files

CONTINUE = "error_handling: {strategy: continue, dlq: {path: bad.csv}}\n"
DAY = "[{name: day, type: date}]"
AMOUNT = "[{name: k, type: int}, {name: v, type: float}]"
# More than is kept of a pipe.
MANY = 30_000


def pipeline(source, schema=DAY, more=""):
    return (
        "nodes:\n"
        f"  - {{type: source, name: rows, config: {{{source}, schema: {schema}}}}}\n"
        f"  - {{type: sink, name: out, input: rows, config: {{path: out.csv}}}}\n{more}"
    )


def file_of(kind, days):
    if kind == "csv":
        return "\n".join(["day", *days, ""])
    records = [{"day": day} for day in days]
    if kind == "json":
        return json.dumps(records)
    if kind == "ndjson":
        return "".join(json.dumps(record) + "\n" for record in records)
    polars.DataFrame(records).write_parquet(content := io.BytesIO(), row_group_size=2)
    return content.getvalue()


def stops(folder, *said):
    for flags in ways_but().values():
        done = headrace("run", "pipeline.yaml", *flags, cwd=folder)
        assert done.returncode == 4 and all(each in done.stderr for each in said), done.stderr
        assert not (folder / "out.csv").exists()


@pytest.mark.parametrize("kind", ["csv", "json", "ndjson", "parquet"])
@pytest.mark.parametrize(
    ("last", "first"), [("31/01/2024", "2024-02-01"), ("1-31-2024", "2024-01-02")]
)
def test_the_last_file_shows_the_order_for_all(tmp_path, kind, last, first):
    files = {
        f"a.{kind}": file_of(kind, ["01/02/2024"] * 5),
        f"b.{kind}": file_of(kind, ["2024-03-04", "01-02-2024", last]),
        "pipeline.yaml": pipeline(f"glob: '?.{kind}'"),
    }
    write_files(tmp_path, files)
    days = [*[first] * 5, "2024-03-04", first, "2024-01-31"]
    assert run_every_way(tmp_path) == {"out.csv": file_of("csv", days).encode()}


def test_each_column_has_its_own_order(tmp_path):
    schema = "[{name: a, type: date}, {name: b, type: date_time}]"
    text = "a,b\n01/02/2024,01/02/2024 8:30 PM\n01/13/2024,13/01/2024 08:30\n"
    write_files(tmp_path, {"in.csv": text, "pipeline.yaml": pipeline("path: in.csv", schema)})
    assert run_every_way(tmp_path) == {
        "out.csv": b"a,b\n2024-01-02,2024-02-01T20:30:00\n2024-01-13,2024-01-13T08:30:00\n"
    }


@pytest.mark.parametrize("more", ["", CONTINUE], ids=["fail_fast", "continue"])
@pytest.mark.parametrize(
    ("days", "said"),
    [
        (["01/02/2024", "2024-01-31", "31.01.2024", "31/02/2024"], "row 1 of"),
        (["01/02/2024", "13/01/2024,surplus"], "row 1 of"),
        (["01/02/2024", "13/01/2024", "01/13/2024"], "row 3 of"),
    ],
    ids=["none shows", "only a broken row shows", "they conflict"],
)
def test_an_order_that_is_not_settled_stops_the_run(tmp_path, more, days, said):
    text = pipeline("path: in.csv", more=more)
    write_files(tmp_path, {"in.csv": file_of("csv", days), "pipeline.yaml": text})
    stops(tmp_path, said, "`format")


def test_a_list_takes_part(tmp_path):
    schema = "[{name: day, type: date, multiple: true}]"
    text = pipeline("path: in.csv, split_values: [day]", schema, CONTINUE)
    write_files(tmp_path, {"in.csv": "day\n01/02/2024;13/01/2024\n", "pipeline.yaml": text})
    assert run_every_way(tmp_path)["out.csv"] == b"day\n2024-02-01;2024-01-13\n"
    write_files(tmp_path, {"in.csv": "day\n2024-01-01;01/02/2024\n"})
    stops(tmp_path, "`format")


def test_a_default_has_no_column_to_go_by(tmp_path):
    schema = "[{name: day, type: date, default: %s}, {name: n, type: int}]"
    text = "day,n\n13/01/2024,1\n,2\n"
    with_default = pipeline("path: in.csv", schema % "12/31/9999")
    write_files(tmp_path, {"in.csv": text, "pipeline.yaml": with_default})
    assert run_every_way(tmp_path) == {"out.csv": b"day,n\n2024-01-13,1\n9999-12-31,2\n"}
    write_files(tmp_path, {"pipeline.yaml": pipeline("path: in.csv", schema % "01/02/2024")})
    done = headrace("check", "pipeline.yaml", cwd=tmp_path)
    assert done.returncode == 1 and "day-first or month-first" in done.stderr


def test_functions_take_only_what_has_one_reading():
    program = 'emit at = "%s/2024 08:30".to_datetime()'
    assert "2024-01-31T08:30:00" in headrace("eval", "-e", program % "31/01").stdout
    done = headrace("eval", "-e", program % "01/02")
    assert done.returncode != 0 and "pass a format" in done.stderr


def through_pipe(folder, given, source, schema, *flags):
    write_files(folder, {"p.yaml": pipeline(f'path: "-", {source}', schema)})
    text = given if isinstance(given, str) else given.decode(errors="surrogateescape")
    return headrace("run", "p.yaml", *flags, cwd=folder, input=text)


@pytest.mark.parametrize("flags", [[], ["--batch-size", "16"]], ids=["usual", "small batches"])
@pytest.mark.parametrize("kind", ["csv", "json", "csv.gz"])
def test_the_end_of_a_pipe_shows_the_order(tmp_path, kind, flags):
    given = file_of(kind.removesuffix(".gz"), ["01/02/2024"] * MANY + ["31/01/2024"])
    if kind == "csv.gz":
        given = gzip.compress(given.encode(), compresslevel=0)
    done = through_pipe(tmp_path, given, f"type: {kind.removesuffix('.gz')}", DAY, *flags)
    assert done.returncode == 0, done.stderr
    expected = file_of("csv", ["2024-02-01"] * MANY + ["2024-01-31"])
    assert (tmp_path / "out.csv").read_text() == expected


@pytest.mark.parametrize(
    ("given", "schema", "last"),
    [
        (file_of("csv", ["2024-02-01"] * MANY), DAY, "2024-02-01"),
        (file_of("csv", ["13/01/2024"] + ["01/02/2024"] * MANY), DAY, "2024-02-01"),
        ("k;v\n1;1.5\n" + "1000;1.234\n" * MANY, AMOUNT, "1000,1.234"),
    ],
    ids=["no doubt", "order", "point"],
)
def test_a_pipe_whose_start_settles_all_is_not_copied(tmp_path, given, schema, last):
    done = through_pipe(tmp_path, given, "type: csv", schema, "--spill-dir", "p.yaml/none")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out.csv").read_text().endswith(f"\n{last}\n")


def test_a_doubt_late_in_a_pipe_stops_the_run(tmp_path):
    given = file_of("csv", ["2024-02-01"] * MANY + ["01/02/2024"])
    done = through_pipe(tmp_path, given, "type: csv", DAY)
    assert done.returncode == 4 and "`format" in done.stderr


@pytest.mark.parametrize(
    ("text", "options", "written"),
    [
        ("k;v\n1;1.234\n2;0.125\n", "", "1,1.234\n2,0.125\n"),
        ("k;v\n1;1.234\n2.0;7\n", "", "1,1.234\n2,7\n"),
        ("k;v\n1;1.234\n", "decimal_separator: '.'", "1,1.234\n"),
        ("k;v\n1.000;1.234\n", "decimal_separator: ',', thousands_separator: '.'", "1000,1234\n"),
        ("k,v\n1.000,1.234\n", "", "1,1.234\n"),
    ],
)
def test_a_point_is_read_where_its_meaning_is_known(tmp_path, text, options, written):
    source = f"path: in.csv, options: {{{options}}}"
    write_files(tmp_path, {"in.csv": text, "pipeline.yaml": pipeline(source, AMOUNT)})
    assert run_every_way(tmp_path) == {"out.csv": f"k,v\n{written}".encode()}


@pytest.mark.parametrize("more", ["", CONTINUE], ids=["fail_fast", "continue"])
@pytest.mark.parametrize("text", ["k;v\n1;870\n2;-12.500\n3;1,5\n", "k\tv\n1\t2\n1.000\t2\n"])
@pytest.mark.parametrize("kind", ["float", "decimal"])
def test_a_point_that_may_part_thousands_stops_the_run(tmp_path, kind, text, more):
    job = pipeline("paths: [a.csv, b.csv]", AMOUNT.replace("float", kind), more)
    write_files(tmp_path, {"a.csv": "k;v\n1;1.5\n", "b.csv": text, "pipeline.yaml": job})
    stops(tmp_path, "row 2 of b.csv", "`decimal_separator", "`thousands_separator")


def read_as(folder, content, options):
    job = pipeline(f"path: in.csv, options: {{{options}}}", "[{name: v, type: string}]", CONTINUE)
    write_files(folder, {"in.csv": content, "p.yaml": job})
    return headrace("run", "p.yaml", cwd=folder)


@pytest.mark.parametrize("marked", ["utf-8", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_outranks_the_encoding(tmp_path, marked):
    assert read_as(tmp_path, "\ufeffv\né\n".encode(marked), "encoding: latin-1").returncode == 0
    assert (tmp_path / "out.csv").read_text() == "v\né\n"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("", "E522"),
        ("encoding: utf-16", "E522"),
        ("encoding: klingon", "E521"),
        ("encoding: ascii//IGNORE", "E521"),
    ],
)
def test_an_encoding_is_never_guessed(tmp_path, options, code):
    done = read_as(tmp_path, "v\na\n".encode("utf-16-le"), options)
    assert done.returncode in (1, 4) and code in done.stderr


@pytest.mark.parametrize(("encoding", "bad"), [("shift_jis", b"\x81"), ("utf-16le", b"\x00\xd8")])
def test_a_bad_character_fails_only_its_row(tmp_path, encoding, bad):
    content = "v\n東\n".encode(encoding) + bad + "\n京\n".encode(encoding)
    assert read_as(tmp_path, content, f"encoding: {encoding}").returncode == 2
    assert (tmp_path / "out.csv").read_text() == "v\n東\n京\n"
