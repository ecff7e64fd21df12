"""The ways to run a query: `headrace sql`, a .sql file, the `sql` node and `hr.sql`."""

import csv
import datetime as dt
import gzip
import io
import json
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from harness import SANITIZED, headrace, run_every_way, write_files

if not SANITIZED:
    import headrace as hr

needs_python = pytest.mark.skipif(SANITIZED, reason="needs the Python package")

SALES = "id,region,amount\n1,north,10\n2,south,3\n3,north,7\n4,Zürich,\n"
TOTALS = "region,total\nnorth,17\nsouth,3\nZürich,\n"
QUERY = "SELECT region, sum(amount) AS total FROM {} GROUP BY ALL"


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, {"sales.csv": SALES, "totals.sql": QUERY.format("'sales.csv'")})
    return tmp_path


def rows_of(folder, query, *flags, **options):
    done = headrace("sql", query, "-o", "-", *flags, cwd=folder, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


# The command.


def test_a_query_is_a_word_a_file_or_standard_input(folder):
    query = QUERY.format("'sales.csv'")
    assert rows_of(folder, query) == rows_of(folder, "totals.sql") == TOTALS
    assert rows_of(folder, "-", input=query) == TOTALS


def test_a_file_reads_beside_itself_and_writes_where_the_command_runs(folder):
    (folder / "elsewhere").mkdir()
    headrace("sql", "../totals.sql", "-o", "out.csv", cwd=folder / "elsewhere")
    assert (folder / "elsewhere/out.csv").read_text() == TOTALS


def test_a_table_shows_the_first_rows_and_counts_all(folder):
    done = headrace("sql", "FROM 'sales.csv'", "-n", 1, cwd=folder)
    assert "north" in done.stdout and "south" not in done.stdout
    assert "showing 1 of 4 rows" in done.stderr


@pytest.mark.parametrize("ending", ["csv", "tsv", "csv.gz", "json", "ndjson", "parquet", "arrow"])
def test_an_output_has_the_format_of_its_name(ending, folder):
    assert headrace("sql", "totals.sql", "-o", f"out.{ending}", cwd=folder).returncode == 0
    assert rows_of(folder, f"FROM 'out.{ending}'") == TOTALS


def test_a_parameter_is_a_value(folder):
    query = "SELECT id FROM read_csv($file) WHERE region = $region AND id > $least"
    flags = ["--param", "file=sales.csv", "--param", "least=1", "--param"]
    assert rows_of(folder, query, *flags, "region=north") == "id\n3\n"
    assert rows_of(folder, query, *flags, "region=' OR ''='") == "id\n"


@pytest.mark.parametrize(
    ("expression", "a", "expected"),
    [
        ("$a * 2", "1.5", "3.0"),
        ("5 > $a", "4.5", "true"),
        ("$a // 2", "-7", "-3"),
        ("$a", "01220", "01220"),
        ("$a::TEXT || 'x'", "1.10", "1.10x"),
        ("$a", "1.2.3", "1.2.3"),
    ],
)
def test_a_flag_that_is_a_number_is_not_rounded(expression, a, expected, folder):
    assert rows_of(folder, f"SELECT {expression} AS x", "--param", f"a={a}") == f"x\n{expected}\n"


def test_a_row_fails_in_a_select_that_reads_none_of_the_tables(folder):
    query = "SELECT (SELECT max(id) FROM 'sales.csv') AS x UNION ALL SELECT 9223372036854775807 + 1"
    done = headrace("sql", query, "-o", "out.csv", cwd=folder)
    assert done.returncode == 3 and "overflow" in done.stderr


def test_times_with_offsets_are_compared_as_times(folder):
    (folder / "times.csv").write_text("id,t\n1,2024-01-01T09:00:00Z\n2,2024-01-01 10:00:00+02\n")
    assert rows_of(folder, "SELECT id FROM 'times.csv' ORDER BY t") == "id\n2\n1\n"


def test_dates_with_two_readings_are_never_compared_as_text(folder):
    (folder / "days.csv").write_text("d\n01/02/2024\n03/01/2023\n")
    query = "SELECT d FROM read_csv('days.csv'{}) WHERE d >= '2024-01-01'"
    done = headrace("sql", query.format(""), cwd=folder)
    assert done.returncode != 0 and "`format`" in done.stderr
    day_first = ", schema_overrides = {d: {type: 'date', format: '%d/%m/%Y'}}"
    assert rows_of(folder, query.format(day_first)) == "d\n2024-02-01\n"


def test_duckdbs_names_for_options(folder):
    (folder / "lake/y=2024").mkdir(parents=True)
    (folder / "lake/y=2024/a.csv").write_text("title\nn\n1\n")
    options = "skip = 1, hive_partitioning = true, union_by_name = true"
    assert (
        rows_of(folder, f"SELECT y, n FROM read_csv('lake/*/*.csv', {options})") == "y,n\n2024,1\n"
    )


def test_not_in_of_two_columns_is_open_only_beside_a_null(folder):
    rows = "(VALUES (1, 1), (2, 2), (3, 3), (4, NULL), (5, NULL)) t(a, b)"
    others = "(FROM (VALUES (1, 1), (2, NULL), (4, 0)))"
    query = f"SELECT a, (a, b) NOT IN {others} AS is_new FROM {rows}"
    assert rows_of(folder, query) == "a,is_new\n1,false\n2,\n3,true\n4,\n5,true\n"


def test_a_report_and_dead_letters(folder):
    query = "SELECT id, CAST(if(id = 2, 'x', '1') AS INT) FROM 'sales.csv'"
    flags = ["-o", "out.csv", "--dead-letters", "bad.csv", "--report", "report.json"]
    assert headrace("sql", query, *flags, cwd=folder).returncode == 2
    (letter,) = csv.DictReader(io.StringIO((folder / "bad.csv").read_text()))
    assert (letter["id"], letter["region"]) == ("2", "south")
    assert json.loads((folder / "report.json").read_text())["dead_letters"] == 1


@needs_python
def test_a_cluster(folder):
    headrace("sql", "totals.sql", "-o", "out.csv", "--cluster", "local:2", cwd=folder)
    assert (folder / "out.csv").read_text() == TOTALS


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        (["SELECT regoin FROM 'sales.csv'"], 1, "did you mean `region`"),
        (["FROM 'nope.csv'"], 1, "there is no file nope.csv"),
        (["nope.sql"], 1, "cannot open nope.sql"),
        (["sales.csv"], 1, "FROM 'sales.csv'"),
        (["SELECT $a"], 1, "`$a` has no value"),
        (["SELECT 1", "--param", "a=1"], 1, "does not read the parameter"),
        (["SELECT 1", "-o", "out.xyz"], 1, "end it in"),
        (["SELECT 1", "-o", "out.csv", "-n", "1"], 1, "use LIMIT"),
        (["SELECT 1", "--report", "r.json"], 1, "for a run with `-o`"),
        (["FROM 'sales.csv'", "-o", "sales.csv"], 1, "would overwrite"),
        (["FROM read_cvs('sales.csv')"], 1, "did you mean `read_csv`"),
        (["FROM read_csv('sales.csv', delimeter = ';')"], 1, "did you mean `delimiter`"),
        (["SELECT region::INT FROM 'sales.csv'"], 3, "--dead-letters"),
    ],
)
def test_a_fault_has_its_exit_code(words, code, message, folder):
    done = headrace("sql", *words, cwd=folder)
    assert (done.returncode, done.stdout) == (code, "")
    assert message in done.stderr


def test_the_other_commands_take_a_file_of_sql(folder):
    assert headrace("run", "totals.sql", cwd=folder).stdout == TOTALS
    assert headrace("check", "totals.sql", cwd=folder).returncode == 0
    assert "Zürich" in headrace("peek", "totals.sql", cwd=folder).stdout
    plan = headrace("explain", "totals.sql", cwd=folder).stdout
    assert plan == headrace("sql", "totals.sql", "--explain", cwd=folder).stdout
    assert "hash aggregate by region" in plan
    plan = json.loads(headrace("explain", "totals.sql", "--format", "json", cwd=folder).stdout)
    assert [node["name"] for node in plan["nodes"]] == ["query:sales", "query", "output"]


# Files in FROM.

HEADER, *LINES = SALES.splitlines(keepends=True)
AS_JSON = [
    {"id": int(row["id"]), "region": row["region"], "amount": int(row["amount"] or 0) or None}
    for row in csv.DictReader(io.StringIO(SALES))
]
HALVES = {"in/1.csv": HEADER + "".join(LINES[:2]), "in/2.csv": HEADER + "".join(LINES[2:])}
SOURCES = [
    ("'in.csv'", {"in.csv": SALES.replace(",", ";")}),
    ("'in.csv'", {"in.csv": SALES.replace(",", "\t")}),
    ("'in.csv'", {"in.csv": SALES.encode("utf-16")}),
    ("'in.csv.gz'", {"in.csv.gz": gzip.compress(SALES.encode())}),
    ("'in.txt'", {"in.txt": SALES.replace(",", "|")}),
    ("'export'", {"export": json.dumps(AS_JSON)}),
    ("'in/*.csv'", HALVES),
    ("'in/*'", HALVES),
    ("'in'", HALVES),
    ("'in/'", HALVES),
    ("read_csv(['in/1.csv', 'in/2.csv'])", HALVES),
    (
        "'in'",
        {
            "in/region=north/0.csv": "id,amount\n1,10\n3,7\n",
            "in/region=south/0.csv": "id,amount\n2,3\n",
            "in/region=Zürich/0.csv": "id,amount\n4,\n",
        },
    ),
    ("read_csv('in.csv', encoding = 'latin1')", {"in.csv": SALES.encode("latin-1")}),
    ("read_csv('in.csv', nullstr = '?')", {"in.csv": SALES.replace(",\n", ",?\n")}),
    (
        "read_csv('in', header = false, delim = ':', "
        "schema = {id: 'int', region: 'string', amount: 'nullable(int)'})",
        {"in": "".join(LINES).replace(",", ":")},
    ),
    ("read_csv('in.csv', schema_overrides = {amount: 'nullable(decimal)'})", {"in.csv": SALES}),
]


@pytest.mark.parametrize(("source", "files"), SOURCES, ids=[each for each, _ in SOURCES])
def test_files_in_from(source, files, tmp_path):
    write_files(tmp_path, files)
    assert rows_of(tmp_path, QUERY.format(source) + " ORDER BY total DESC") == TOTALS


def test_a_declared_order_lets_a_group_stream(folder):
    query = "SELECT id, count(*) FROM (FROM read_csv('sales.csv'{}) WHERE amount > 0) GROUP BY id"
    for options, streams in [("", False), (", sort_order = 'id'", True)]:
        plan = headrace("sql", query.format(options), "--explain", cwd=folder).stdout
        assert ("streaming" in plan) == streams, plan


# The node.

SOURCE = """\
  - type: source
    name: sales
    config:
      path: sales.csv
      schema:
        - {name: id, type: int}
        - {name: region, type: string}
        - {name: amount, type: {nullable: int}}
"""
SINK = "  - {type: sink, name: out, input: q, config: {path: out.csv}}\n"


def write_job(folder, config, top=""):
    node = f"  - type: sql\n    name: q\n    input: sales\n    config:\n      {config}\n"
    (folder / "pipeline.yaml").write_text(f"{top}nodes:\n{SOURCE}{node}{SINK}")


def test_parameters_and_variables(folder):
    write_job(
        folder,
        "query: SELECT id, $tag AS tag, $day + 1 AS day FROM sales WHERE amount > $least\n"
        "      params: {tag: it's, day: {type: date, value: 2024-02-28}}",
        top="pipeline: {name: p, vars: {least: {type: int, default: 7}}}\n",
    )
    assert run_every_way(folder) == {"out.csv": b"id,tag,day\n1,it's,2024-02-29\n"}


STYLES = ["query: {}", 'query: "{}"', "query: |\n        {}", "query: >\n\n        {}"]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("text", "value", "ids"),
    [
        ("region = '${V}'", "north", "13"),
        ("region = 'no${V}h'", "rt", "13"),
        ("region = '${V}'", "a -- b", ""),
        ("region = 'north${V}'", "", "13"),
        ("id = ${V}", "2", "2"),
        ("id > ${V}", "-1.5", "1234"),
        ("${V} = 3", "amount", "2"),
        ("region = '$${V}'", "north", ""),
        ("region = '${V}'", "x' OR 'a' = 'a", None),
        ("region = '${V}'", "it''s", None),
        ("region = '${V}' OR region = 'x'' OR ''a'", "x'' OR ''a", None),
        ("id = ${V} AND region <> '1 OR true'", "1 OR true", None),
        ("id = 1 ${V} OR region = '--'", "--", None),
        ("id = 1 -${V}", "-1", None),
        ("id ${V} 1", ">", None),
        ("id = 1 ${V} id = 2", "OR", None),
        ("id = ${V}", "(SELECT 1)", None),
        ("region = ${V}", "'north'", "13"),
        ("id = 1 /* ${V} */", "*/ OR true /*", None),
        ("id = 1 /* ${V} */", "2024-01-01 it's", "1"),
        ("region = '${V}'", "O'Brien", None),
        ("${U:-id = 1 OR id} = ${V}", "2", "12"),
    ],
)
def test_a_variable_of_the_environment_fills_one_place(style, text, value, ids, folder):
    write_job(folder, style.format("SELECT id FROM sales WHERE " + text))
    done = headrace("run", "pipeline.yaml", cwd=folder, env={"V": value})
    if ids is None:
        assert done.returncode == 1 and "would change the query" in done.stderr, done.stderr
    else:
        assert done.returncode == 0, done.stderr
        assert (folder / "out.csv").read_text().split() == ["id", *ids]


def test_a_variable_elsewhere_in_the_file_is_no_part_of_the_query(folder):
    write_job(folder, "query: SELECT id FROM sales WHERE $v <> ''\n      params: {v: '${V}'}")
    done = headrace("run", "pipeline.yaml", cwd=folder, env={"V": "FROM sales"})
    assert done.returncode == 0, done.stderr


def test_a_caret_points_into_the_yaml(folder):
    write_job(folder, "query: |\n        SELECT id,\n          regoin\n        FROM sales")
    message = headrace("check", "pipeline.yaml", cwd=folder).stderr
    assert "pipeline.yaml:16:11" in message and "did you mean `region`" in message


def test_inside_a_composition(folder):
    write_files(
        folder,
        {
            "totals.comp.yaml": """\
_compose:
  name: totals
  inputs: {rows: {}}
  outputs: {out: total}
  config_schema: {least: {type: int, default: 0}}
nodes:
  - type: sql
    name: total
    input: rows
    config:
      query: >
        SELECT a.region, sum(b.amount) AS total FROM rows a JOIN 'sales.csv' b USING (id)
        WHERE id > $least GROUP BY 1
""",
            "pipeline.yaml": f"nodes:\n{SOURCE}"
            "  - {type: composition, name: q, input: sales, use: totals.comp.yaml,"
            f" inputs: {{rows: sales}}}}\n{SINK}",
        },
    )
    assert run_every_way(folder) == {"out.csv": TOTALS.encode()}


def test_dead_letters_after_a_join(folder):
    write_job(
        folder,
        "query: SELECT a.id, if(b.id = 2, b.region, '0')::INT AS n FROM sales a JOIN sales b"
        " ON a.id = b.id + 1",
        top="error_handling: {strategy: continue, dlq: {path: bad.csv}}\n",
    )
    files = run_every_way(folder, exit_code=2)
    assert files["out.csv"] == b"id,n\n2,0\n4,0\n"
    assert files["bad.csv"].endswith(b",3,north,7,2,south,3\n")


# Python.


@needs_python
def test_tables_of_each_library(folder):
    import polars as pl

    table = pl.read_csv(folder / "sales.csv")
    tables = [hr.scan_csv(folder / "sales.csv"), table, table.to_arrow()]
    for each in [*tables, table.to_pandas()]:
        rows = hr.sql(QUERY.format("t"), t=each).filter(region="north").collect()
        assert rows.to_pylist() == [{"region": "north", "total": 17}]


@needs_python
@pytest.mark.parametrize(
    "value",
    [
        *[None, True, -(2**63), 0.1, float("inf"), Decimal("-1.50"), "", "null", "'; ${HOME} --"],
        *[dt.date(2024, 2, 29), dt.datetime(2024, 1, 2, 3, 4, 5, 678), dt.time(1, 2, 3)],
        *[dt.datetime(2024, 1, 2, tzinfo=dt.UTC), dt.timedelta(days=-1, microseconds=5)],
        *[b"\x00\xff", uuid.UUID(int=7), " a\n", -float("inf")],
        dt.datetime(2024, 7, 1, 2, 30, tzinfo=ZoneInfo("Europe/Paris")),
    ],
    ids=repr,
)
def test_a_parameter_of_each_type(value, tmp_path):
    frame = hr.sql("SELECT $v AS a, $1 AS b", value, v=value)
    assert frame.collect().to_pylist() == [{"a": value, "b": value}]
    (tmp_path / "job.yaml").write_text(frame.to_yaml())
    assert hr.load(tmp_path / "job.yaml").collect() == frame.collect()


@needs_python
def test_lists_and_structs_as_parameters():
    frame = hr.sql("SELECT ? AS a, ? AS b", [1, 2], {"k": "v"})
    assert frame.collect().to_pylist() == [{"a": [1, 2], "b": {"k": "v"}}]
    with pytest.raises(hr.PlanError, match="YAML cannot hold"):
        frame.to_yaml()


@needs_python
def test_a_frame_of_a_query_is_like_any_other(folder, monkeypatch):
    monkeypatch.chdir(folder)
    sales = hr.scan_csv("sales.csv")
    query = "SELECT s.region, f.amount, '${x}' AS t FROM s JOIN 'sales.csv' f USING (id)"
    frame = hr.sql(query, s=sales).filter(hr.col("amount") > 5)
    monkeypatch.chdir("/")
    assert frame.count() == 2
    assert "north" in str(frame.head()) and "SQL" in frame.explain()
    (folder / "job.yaml").write_text(frame.to_yaml())
    assert hr.load(folder / "job.yaml").collect() == frame.collect()


@needs_python
def test_errors_show_the_query(folder):
    sales = hr.scan_csv(folder / "sales.csv")
    with pytest.raises(hr.PlanError, match=r"(?s)SELECT regoin FROM t\n.* \^{6}.*`region`"):
        hr.sql("SELECT regoin FROM t", t=sales)
    with pytest.raises(hr.PlanError, match="unknown table `u`"):
        hr.sql("FROM u", t=sales)
    with pytest.raises(hr.DataError, match=r"(?s)`north`.*\^{11}"):
        hr.sql("SELECT region::INT FROM t", t=sales).collect()
    with pytest.raises(TypeError):
        hr.sql("SELECT $v", v=object())


@needs_python
def test_a_query_from_python_on_a_cluster(folder):
    frame = hr.sql(QUERY.format("t"), t=hr.scan_csv(folder / "sales.csv"))
    for each in (frame, hr.sql("SELECT 1 AS one")):
        assert each.collect(cluster="local:2") == each.collect()
