"""The describing calls of the Python package."""

import datetime as dt
import json
import shutil
import subprocess
import sys
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from harness import ROOT, SANITIZED, headrace, write_files

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import headrace as hr
from headrace import col

SCHEMA = {"dept": "string", "day": "int", "amount": "float"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(
        tmp_path,
        {
            "sales/1.csv": "dept,day,amount\nart,1,5\nart,2,-1\ntoys,1,4\n",
            "sales/2.csv": "dept,day,amount\nart,3,2.5\nbooks,1,8\n",
            "left.csv": "k,v,w\n1,a,1\n2,b,2\n,c,3\n2,d,4\n5,e,5\n",
            "right.csv": "k,v,z\n2,x,1\n3,y,2\n,n,3\n2,z,4\n1,u,5\n",
        },
    )
    return tmp_path


@pytest.fixture
def sales():
    return hr.scan_csv("sales/*.csv", schema=SCHEMA, sort_order=["dept", "day"])


def rows(frame, **options):
    return [tuple(row.values()) for row in frame.collect(**options).to_pylist()]


def through_yaml(frame):
    with open("printed.yaml", "w") as file:
        file.write(frame.to_yaml())
    return hr.load("printed.yaml").frame()


def nodes(job):
    return {node["name"]: node for node in json.loads(job.explain("json"))["nodes"]}


def test_totals_are_across_files_and_stream(sales):
    totals = sales.filter("amount > 0").group_by("dept").agg(total="sum(amount)", n=hr.len())
    assert rows(totals) == [("art", 7.5, 2), ("books", 8.0, 1), ("toys", 4.0, 1)]
    assert totals.schema == {"dept": "string", "total": "nullable(float)", "n": "int"}
    assert nodes(totals)["agg"]["strategy"] == "streaming"
    assert sales.group_by("dept", across_files=False).len().count() == 4


@pytest.mark.parametrize(
    ("call", "order"),
    [
        (lambda f: f.filter(col("amount") > 0), ["dept", "day"]),
        (lambda f: f.with_columns(col("dept"), amount=col("amount") * 2), ["dept", "day"]),
        (lambda f: f.select("amount", "day", "dept"), ["dept", "day"]),
        (lambda f: f.select(unit="dept", twice="amount * 2"), ["unit"]),
        (lambda f: f.rename({"dept": "day", "day": "dept"}), ["day", "dept"]),
        (lambda f: f.drop("day"), ["dept"]),
        (lambda f: f.drop("dept"), []),
        (lambda f: f.with_columns(col("dept").str.to_uppercase()), []),
        (lambda f: f.sort("amount", "day"), ["amount", "day"]),
    ],
)
def test_the_order_is_kept_where_it_holds(sales, call, order):
    node = nodes(call(sales).named("last"))["last"]
    assert [key["field"] for key in node["order"]] == order
    assert ("order_lost" in node) == (not order)


def test_a_renamed_key_still_streams(sales):
    totals = sales.rename({"dept": "unit"}).group_by("unit", strategy="streaming").len()
    assert rows(totals) == [("art", 3), ("books", 1), ("toys", 1)]
    with pytest.raises(hr.PlanError, match="cannot stream"):
        sales.distinct().group_by("dept", strategy="streaming")


def test_filters_and_narrowing_pass_through_select_and_rename():
    frame = hr.scan_csv("sales/1.csv", schema=SCHEMA).with_columns(next=col("day") + 1)
    frame = frame.rename({"amount": "paid"}).select("dept", "paid")
    frame = frame.filter(col("paid") > 0, dept="art")
    read = nodes(frame)["scan_csv"]
    assert read["reads"] == ["dept", "amount"]
    assert read["filters"] == ["not amount <= 0", 'dept == "art"']
    assert rows(frame) == [("art", 5.0)]
    assert len(json.loads(frame.explain("json"))["stages"]) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "call",
    [
        lambda f, m: f.with_columns(k=m.col("w"), w=m.col("k"), both=m.col("k") + m.col("w")),
        lambda f, m: f.select(k=m.col("w") * 2, old=m.col("k"), again="k"),
        lambda f, m: f.select(m.exclude("v") + 1),
        lambda f, m: f.select("v", m.lit(1)),
        lambda f, m: f.rename({"k": "the key`", "v": "if"}).filter(m.col("the key`") > 1),
        lambda f, m: f.drop("v", "w").unique(maintain_order=True),
        lambda f, m: f.unique(["k", "v"], keep="first", maintain_order=True),
        lambda f, m: f.unique("k", keep="first", maintain_order=True),
        lambda f, m: f.sort("k", "w", descending=[True, False], nulls_last=False),
        lambda f, m: f.sort(m.col("w") % 2, "v", descending=True),
        lambda f, m: f.drop_nulls().with_row_index(offset=1).limit(3),
        lambda f, m: f.cast({"w": float}),
        lambda f, m: f.group_by(m.col("w") % 2, maintain_order=True).agg("v", top=m.max("w")),
        lambda f, m: f.drop("v").group_by("k", maintain_order=True).sum(),
        lambda f, m: m.concat([f, f.filter(k=2)]),
        lambda f, m: m.concat([f.drop("k"), f.drop("v")], how="diagonal"),
    ],
)
def test_as_in_polars(call):
    expected = call(pl.read_csv("left.csv"), pl)
    got = call(hr.scan_csv("left.csv"), hr)
    assert (got.columns, rows(got)) == (expected.columns, expected.rows())
    assert through_yaml(got).collect() == got.collect()


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize(
    "keys",
    [
        lambda m: {"on": "k"},
        lambda m: {"on": "k", "coalesce": True, "suffix": "_2"},
        lambda m: {"left_on": ["w", "k"], "right_on": ["z", "k"]},
        lambda m: {"left_on": "w", "right_on": "k", "coalesce": False},
        lambda m: {"on": m.col("k").fill_null(0), "coalesce": False},
    ],
)
def test_join_as_in_polars(how, keys):
    expected = pl.read_csv("left.csv").join(pl.read_csv("right.csv"), how=how, **keys(pl))
    got = hr.scan_csv("left.csv").join(hr.scan_csv("right.csv"), how=how, **keys(hr))
    assert got.columns == expected.columns
    assert sorted(rows(got), key=repr) == sorted(expected.rows(), key=repr)
    assert rows(through_yaml(got)) == rows(got)


def test_a_join_gives_all_matches_in_sequence():
    left = hr.scan_csv("left.csv")
    joined = left.join(hr.scan_csv("right.csv"), on="k").select("v", "v_right")
    assert rows(joined) == [("a", "u"), ("b", "x"), ("b", "z"), ("d", "x"), ("d", "z")]
    assert left.join(left, on="k").count() == 6


@pytest.mark.parametrize("spill", [False, True])
@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("how", ["semi", "anti"])
def test_a_filtering_join_keeps_the_left_sequence(how, repeats, spill, monkeypatch):
    if spill:
        monkeypatch.setenv("HEADRACE_FORCE_SPILL", "1")
    left = [n * 7 % 50 if n % 9 else None for n in range(200)]
    right = list(range(0, 50, 3)) * repeats
    frames = [hr.from_arrow(pl.DataFrame({"k": keys})) for keys in (left, right)]
    expected = [(k,) for k in left if (k in right) == (how == "semi")]
    assert rows(frames[0].join(frames[1], on="k", how=how)) == expected


def test_a_sort_key_may_be_cxl(sales):
    assert rows(sales.sort("0 - day", "amount").select("amount").limit(3)) == [(2.5,), (-1,), (4,)]


def test_lists_of_a_known_type_stream_as_lists(sales):
    lists = sales.group_by("dept").agg(days=col("day")).select("days", col("dept").str.split("o"))
    assert pa.table(lists) == lists.collect()
    assert rows(lists)[1] == ([1], ["b", "", "ks"])


def test_columns_can_be_swapped(sales):
    swapped = sales.with_columns(day=col("amount"), amount=col("day"))
    assert rows(swapped.select("amount", "day")) == rows(sales.select("day", "amount"))


def test_the_other_nodes_of_the_dialect(sales, folder):
    branches = sales.route({"large": col("amount") >= 5, "refund": "amount < 0"}, default="rest")
    assert {name: frame.count() for name, frame in branches.items()} == {
        "large": 2,
        "refund": 1,
        "rest": 2,
    }
    kept, removed = sales.cull("dept", [{"name": "busy", "drop_group_when": "count(*) > 1"}])
    assert (kept.count(), removed.count()) == (2, 3)
    rule = {"name": "cap", "when": "amount > 4", "mutate": {"set": {"amount": "4.0"}}}
    assert rows(sales.reshape("dept", [rule]).select(hr.max("amount"))) == [(4.0,)]
    window = {"group_by": ["dept"], "sort_by": ["day"]}
    running = sales.transform("emit so_far = $window.cumulative_sum(day)", analytic_window=window)
    assert rows(running.select("so_far")) == [(1,), (3,), (1,), (6,), (1,)]
    assert rows(sales.aggregate([], "filter day == 1\nemit n = count(*)")) == [(3,)]
    earlier = hr.combine(
        {"a": sales, "b": sales},
        where="a.dept == b.dept and a.day > b.day",
        match="all",
        on_miss="skip",
        cxl="emit day = a.day\nemit before = b.day",
    )
    assert rows(earlier) == [(2, 1), (3, 1), (3, 2)]

    (folder / "over.comp.yaml").write_text(
        "_compose:\n  name: over\n  inputs: {rows: {schema: [{name: amount, type: float}]}}\n"
        "  outputs: {kept: kept}\n  config_schema: {least: {type: float}}\n"
        "nodes:\n- {type: transform, name: kept, input: rows,"
        " config: {cxl: filter amount > $config.least}}\n"
    )
    assert hr.composition("over.comp.yaml", {"rows": sales}, least=4.5)["kept"].count() == 2


def test_describing_with_a_schema_needs_no_file(folder):
    frame = hr.scan_csv("later.csv", schema={"a": int}).filter("a > 1")
    assert "later.csv" in frame.to_yaml()
    with pytest.raises(FileNotFoundError, match="later.csv"):
        frame.count()
    (folder / "later.csv").write_text("a\n1\n2\n")
    assert rows(frame) == [(2,)]


def test_a_chain_opens_its_file_once_while_it_is_described(folder):
    hr.scan_csv("left.csv").write_parquet("left.parquet")
    frame = hr.scan_parquet("left.parquet")
    (folder / "left.parquet").rename("away")
    for _ in range(250):
        frame = frame.with_columns(w=col("w") + 1).filter(col("w") > 0)
    (folder / "away").rename("left.parquet")
    assert rows(frame.select(hr.min("w"))) == [(251,)]


GROWING_CHAIN = """
import resource, headrace as hr
frame = hr.scan_csv("left.csv").select(c0="w")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
for i in range(2000):
    frame = frame.with_columns((hr.col(f"c{i}") + 1).alias(f"c{i + 1}"))
print(len(frame.columns), (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024)
"""


def test_the_frames_of_a_chain_share_their_columns():
    # A process inherits the peak of the one that forks it, so a small shell stands in between.
    command = ["sh", "-c", '"$0" -c "$1"; exit $?', sys.executable, GROWING_CHAIN]
    columns, megabytes = map(int, subprocess.check_output(command).split())
    assert columns == 2001
    # A list of its own for each frame would take 80.
    assert megabytes < 40


def test_paths_start_where_they_were_written(sales, folder, monkeypatch):
    monkeypatch.chdir("sales")
    hr.concat([sales, hr.scan_csv("2.csv", schema=SCHEMA)]).write_csv("../all.csv")
    assert len((folder / "all.csv").read_text().splitlines()) == 8


def test_inferred_types(folder):
    (folder / "in.csv").write_text(
        "id,price,day,at,ok,code,note\n1,2.50,2024-01-31,2024-01-31T08:00:00,true,007,id\n"
        "NA,3.00,,2024-02-01T09:30:00,false,008,x\n"
    )
    frame = hr.scan_csv("in.csv")
    kinds = ["int", "float", "date", "date_time", "bool", "string", "string"]
    assert list(frame.schema.values()) == [f"nullable({kind})" for kind in kinds]
    assert rows(frame)[1] == (None, 3.0, None, dt.datetime(2024, 2, 1, 9, 30), False, "008", "x")
    exact = hr.scan_csv("in.csv", schema_overrides={"price": Decimal})
    assert str(rows(exact.select("price"))[0][0]) == "2.50"


@pytest.mark.parametrize(
    ("text", "settings", "expected"),
    [
        ("a;b\n1;2,5\n", {}, [{"a": 1, "b": 2.5}]),
        ("a|b;c\n1|2;3\n", {"separator": "|"}, [{"a": 1, "b;c": "2;3"}]),
        ("x,1\n", {"has_header": False}, [{"col_0": "x", "col_1": 1}]),
        ("2023,2024\n1,2\n", {}, [{"2023": 1, "2024": 2}]),
        (",a,a\n0,1,2\n", {}, [{"col_0": 0, "a": 1, "a_2": 2}]),
        (
            "x,y\na\n% no\n?\n3\n",
            {"skip_rows": 1, "comment": "%", "null_values": "?"},
            [{"a": None}, {"a": 3}],
        ),
        ("a,b\n", {}, []),
    ],
)
def test_inference_follows_the_options(folder, text, settings, expected):
    (folder / "in.csv").write_text(text)
    assert hr.scan_csv("in.csv", **settings).collect().to_pylist() == expected


def test_inference_goes_through_small_files(folder):
    write_files(folder, {"in/1.csv": "a,b\n1,\n", "in/2.csv": "a,b\n1.5,2\n"})
    assert rows(hr.scan_csv("in/*.csv")) == [(1.0, None), (1.5, 2)]


@pytest.mark.parametrize(
    "files",
    [
        {"in/1.csv": "a\n" + "1\n" * 10_000 + "1.5\n"},
        {"in/1.ndjson": '{"a": 1}\n' * 10_000 + '{"a": "one"}\n'},
    ],
    ids=["a cell", "json"],
)
def test_a_misfit_after_inference_names_schema(folder, files):
    write_files(folder, files)
    scan = hr.scan_csv if "in/1.csv" in files else hr.scan_json
    frame = scan("in/*")
    with pytest.raises(hr.HeadraceError, match="schema="):
        frame.collect()


def test_nested_json_is_collected_as_lists_and_structs(folder):
    records = [
        {"id": 1, "at": {"x": 0.5}, "tags": ["a"], "items": [{"n": 1}, {"n": 2.5, "m": None}]},
        {"id": 2, "at": {"x": 1}, "tags": [], "items": None},
    ]
    (folder / "in.json").write_text(json.dumps(records))
    assert hr.scan_json("in.json").collect().to_pydict() == {
        "id": [1, 2],
        "at.x": [0.5, 1.0],
        "tags": [["a"], []],
        "items": [[{"n": 1.0, "m": None}, {"n": 2.5, "m": None}], None],
    }


def test_a_schema_may_come_from_pyarrow():
    fields = [("k", pa.int32()), ("v", pa.string()), pa.field("w", pa.decimal128(5, 2), False)]
    frame = hr.scan_csv("left.csv", schema=pa.schema(fields))
    assert frame.schema == {"k": "nullable(int)", "v": "nullable(string)", "w": "decimal"}
    assert frame.collect().schema.field("w").type == pa.decimal128(5, 2)


def test_undeclared_columns_travel_until_a_select():
    frame = hr.scan_csv("left.csv", schema={"w": "int"}).limit(1)
    assert frame.columns == ["w"]
    assert frame.rename({"w": "n"}).collect().to_pylist() == [{"n": 1, "k": "1", "v": "a"}]
    assert pa.table(frame) == frame.collect()
    assert frame.select("w").collect().column_names == ["w"]


@pytest.mark.parametrize(
    ("call", "step", "message"),
    [
        (lambda f: f.filter("amont > 0"), "filter", "did you mean `amount`"),
        (lambda f: f.filter(col("day")), "filter", "needs a bool"),
        (lambda f: f.select("amount * 2"), "select", "give the result a name"),
        (lambda f: f.select("day", col("day") + 1), "select", "two columns would have the name"),
        (lambda f: f.with_columns(x="1\nemit y = 2"), "with_columns", "E202"),
        (lambda f: f.drop("dep"), "drop", "did you mean `dept`"),
        (lambda f: f.rename({"day": "dept"}), "rename", "two fields the name `dept`"),
        (lambda f: f.group_by("dep"), "agg", "did you mean `dept`"),
        (lambda f: f.group_by("dept").agg(x="amount + 1"), "agg", "no single value"),
        (lambda f: f.group_by("dept").agg(col("day") - hr.min("day")), "agg", "no single value"),
        (
            lambda f: f.with_columns(x=(col("day") + 1) + col("dept")),
            "with_columns",
            "`day . 1` is",
        ),
        (lambda f: f.with_columns(x="use rates\nday"), "with_columns", "inside an expression"),
        (lambda f: f.sort([]), "sort", "no column to sort by"),
        (lambda f: f.sort("dep"), "sort", "did you mean `dept`"),
        (lambda f: f.join(f, left_on="dept", right_on="day"), "join", "cannot compare"),
        (lambda f: f.join(f, on=hr.exclude(f.columns)), "join", "0 keys"),
        (lambda f: f.join(f, on=["day"] * 5000), "join", "too large"),
        (lambda f: f.join(f), "join", "either `on`"),
        (lambda f: hr.concat([f, f.drop("day")]), "concat", "must have the same fields"),
        (lambda f: f.transform("emit x = 1", validation=[]), "transform", "`validations`"),
        (lambda f: f.write_csv("o.csv", delimeter=";", lazy=True), "write_csv", "`delimeter`"),
        (lambda f: hr.scan_csv("a.csv", schema={"a": "integer"}), "scan_csv", "`integer`"),
    ],
)
def test_an_error_names_the_step_and_its_line(sales, call, step, message):
    with pytest.raises(hr.PlanError, match=message) as caught:
        call(sales)
    line = call.__code__.co_firstlineno
    assert (caught.value.step, caught.value.file, caught.value.line) == (step, __file__, line)
    assert f"{__file__}:{line}" in str(caught.value)
    assert "type:" not in str(caught.value)


def test_a_failed_row_quotes_the_operator_that_failed(sales):
    with pytest.raises(hr.DataError, match=rf"\| day \* {2**62}\n"):
        sales.select(big=col("day") * 2**62 + 1).collect()


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f.select(x=col("day").cum_sum().over("dept", order_by="amount", descending=True)),
        lambda f: f.select(x=col("day").shift(-1), n=hr.len() - col("day")),
        lambda f: f.group_by("dept", strategy="hash", across_files=False).agg(hr.max("amount")),
        lambda f: f.route({"a": "day < 3", "b": col("amount") > 3}, mode="inclusive")["b"],
        lambda f: f.select(x=hr.cxl("1 + if day > 1 then 1 else 2") + col("day")),
        lambda f: f.select(x=col("day") - (col("day") - hr.lit(-3).abs()), y=-hr.lit(-2)),
        lambda f: f.select(x=(col("day") * Decimal("1.50") * 2.0 * (1 - hr.lit(0.5))).cast(str)),
        lambda f: f.filter(col("amount").clip(float("-inf"), 4) < float("nan")),
    ],
)
def test_to_yaml_gives_the_same_rows(sales, call):
    assert rows(through_yaml(call(sales))) == rows(call(sales))


def test_a_name_that_cxl_cannot_spell_fails_only_to_yaml(sales):
    frame = sales.with_columns((col("day") + 1).alias("a\nb")).filter(col("a\nb") > 3)
    assert rows(frame) == [("art", 3, 2.5, 4)]
    with pytest.raises(hr.PlanError, match="name is not closed"):
        frame.to_yaml()


def test_a_join_carries_such_a_name_to_yaml(sales):
    frame = sales.rename({"day": "a\nb"}).join(sales.select("dept"), on="dept")
    assert rows(through_yaml(frame)) == rows(frame)


@pytest.mark.parametrize("items", [[Decimal("1"), Decimal("2.5")], [1.0, float("-inf")]])
def test_a_list_has_the_same_type_in_yaml(sales, items):
    frame = sales.select(found=col("day").is_in(items))
    assert through_yaml(frame).schema == frame.schema
    assert rows(through_yaml(frame)) == rows(frame)


def test_to_yaml_runs_anywhere_with_the_same_plan_and_bytes(sales, folder):
    frame = sales.join(sales.group_by("dept").agg(all=hr.sum("amount")), on="dept")
    frame = frame.select("dept", share=col("amount") / col("all"), note=hr.lit("${HOME}: #1"))
    output = frame.sort("share", descending=True).write_csv("out/shares.csv", lazy=True)
    output.run()
    expected = (folder / "out" / "shares.csv").read_bytes()
    shutil.rmtree("out")
    write_files(folder, {"elsewhere/job.yaml": output.to_yaml()})
    assert headrace("run", "job.yaml", cwd="elsewhere").returncode == 0
    assert (folder / "out" / "shares.csv").read_bytes() == expected
    plan = headrace("explain", "elsewhere/job.yaml", "--format", "json").stdout
    assert json.loads(plan) == json.loads(output.explain("json"))
    assert str(folder) not in output.to_yaml(relative_paths=True)


@pytest.mark.filterwarnings("ignore::headrace.HeadraceWarning")
@pytest.mark.parametrize("name", ["sales", "reconcile", "rates", "clean-feed"])
def test_a_loaded_pipeline_is_the_same_job(name, folder):
    shutil.copytree(ROOT / "examples" / name, "job", ignore=shutil.ignore_patterns("out"))
    pipeline = hr.load("job/pipeline.yaml")
    (folder / "again.yaml").write_text(pipeline.to_yaml())
    plan = json.loads(headrace("explain", "job/pipeline.yaml", "--format", "json").stdout)
    assert json.loads(pipeline.explain("json")) == plan
    assert json.loads(hr.load("again.yaml").explain("json")) == plan
    written = {path: (folder / path).read_bytes() for path in pipeline.run().outputs}
    shutil.rmtree("job/out")
    headrace("run", "job/pipeline.yaml")
    assert written and written == {path: (folder / path).read_bytes() for path in written}


LOADED = """\
pipeline:
  vars: {least: {type: float, default: 0}}
nodes:
  - type: source
    name: sales
    config:
      path: ../sales/1.csv
      schema: [{name: dept, type: string}, {name: day, type: int}, {name: amount, type: float}]
  - {type: route, name: by, input: sales, config: {conditions: {out: amount > $vars.least}, default: rest}}
  - {type: sink, name: out, input: by, config: {path: o.csv, mapping: [{paid: amount}], include_unmapped: false, sort_order: [amount]}}
"""  # noqa: E501


def test_any_node_of_a_loaded_pipeline_is_a_frame(folder):
    write_files(folder, {"job/job.yaml": LOADED})
    pipeline = hr.load("job/job.yaml")
    assert pipeline.steps == ["sales", "by", "out"]
    assert pipeline.collect().to_pydict() == {"paid": [4.0, 5.0]}
    assert rows(pipeline["by.rest"].select("day", more=hr.cxl("$vars.least") + 1)) == [(2, 1.0)]
    assert hr.load("job/job.yaml", vars={"least": 4.5}).count() == 1
    assert not (folder / "job" / "o.csv").exists()
    with pytest.raises(hr.PlanError, match="did you mean `sales`"):
        pipeline["sale"]


def test_a_fault_in_a_loaded_pipeline_shows_its_yaml(folder):
    write_files(folder, {"job/job.yaml": LOADED.replace("amount > $", "amont > $")})
    with pytest.raises(hr.PlanError, match=r"(?s)in step `by`, loaded at.*job.yaml:9.*amont"):
        hr.load("job/job.yaml")


def test_a_notebook_shows_the_first_rows(folder):
    (folder / "in.csv").write_text("a,b\n" + ",<b>\n" + "1,x\n" * 5000)
    html = hr.scan_csv("in.csv")._repr_html_()
    assert "<td><i>null</i></td><td>&lt;b&gt;</td>" in html
    assert html.count("<tr>") == 11
    assert "The first 10 rows" in html


@pytest.mark.parametrize("settings", [{}, {"sort_order": "n"}])
def test_an_empty_result_keeps_its_undeclared_columns(tmp_path, settings):
    (tmp_path / "in.csv").write_text("n,city\n1,Oslo\n")
    rows = hr.scan_csv(tmp_path / "in.csv", schema={"n": "int"}, **settings)
    none = rows.filter(hr.col("n") > 5)
    assert none.collect().schema == rows.collect().schema
    assert pa.table(none).schema.names == ["n", "city"]
    assert list(none.iter_batches()) == []


@pytest.mark.parametrize(
    ("settings", "cell", "value"),
    [
        ({"quote_char": None}, '"Live" set', '"Live" set'),
        ({"options": {"quote_char": None}}, '"a', '"a'),
        ({"escape_char": "\\"}, '"5\\", wide"', '5", wide'),
    ],
)
def test_a_scan_takes_other_quoting_and_empty_parts(tmp_path, settings, cell, value):
    write_files(tmp_path, {"parts/0.csv": "", "parts/1.csv": f"n,title\n1,{cell}\n2,\n"})
    rows = hr.scan_csv(tmp_path / "parts/*.csv", **settings).collect()
    assert rows.to_pylist() == [{"n": 1, "title": value}, {"n": 2, "title": None}]
