"""`explain` in each form, with `--analyze` and `--code`, and `run --profile`."""

import gzip
import json
import re
import time

import pytest
import yaml
from harness import ROOT, WAYS, headrace, read_files, ways_but, write_files

ROWS = 600
SALES = "id,day,dept,qty,price,shop,clerk,note\n" + "".join(
    f"{i},2024-01-{i % 30 + 1:02},d{i % 7},{i % 5},{i}.5,s{i % 3},c{i % 11},n{i}\n"
    for i in range(ROWS)
)
TYPES = {"id": "int", "day": "date", "dept": "string", "qty": "int", "price": "float"}
TYPES |= dict.fromkeys(["shop", "clerk", "note"], "string")


def node(kind, name, source=None, **config):
    return {"type": kind, "name": name, "config": config} | ({"input": source} if source else {})


def sales(path="sales.csv", **config):
    schema = [{"name": name, "type": kind} for name, kind in TYPES.items()]
    return node("source", "sales", path=path, schema=schema, **config)


def sink(source, name="out", **config):
    return node("sink", name, source, path=f"{name}.csv", **config)


def totals(source, keys=("dept",)):
    return node("aggregate", "totals", source, group_by=list(keys), cxl="emit t = sum(qty * price)")


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*nodes, **settings):
        text = yaml.safe_dump({"nodes": list(nodes), **settings})
        write_files(tmp_path, {"sales.csv": SALES, "pipeline.yaml": text})

    return write


def explain(*flags):
    done = headrace("explain", "pipeline.yaml", "--threads", 3, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def plan(*flags):
    found = json.loads(explain("--format", "json", *flags))
    return found | {"nodes": {each["name"]: each for each in found["nodes"]}}


def volumes(found):
    return {name: (each["rows_in"], each["rows_out"]) for name, each in found["nodes"].items()}


def test_a_late_filter_reaches_the_read_and_only_its_rows_are_counted(job, tmp_path):
    job(
        sales(),
        node("transform", "priced", "sales", cxl="emit total = price * 2"),
        node("transform", "named", "priced", cxl="emit label = clerk.upper()"),
        node("transform", "recent", "named", cxl="filter day >= #2024-01-28#"),
        sink("recent", mapping=["id", "total"], include_unmapped=False),
    )
    before = read_files(tmp_path)
    source = plan("--analyze")["nodes"]["sales"]
    assert source["reads"] == ["id", "day", "price"]
    assert source["filters"] == ["day >= #2024-01-28#"]
    assert (source["rows_in"], source["rows_out"]) == (ROWS, 60)
    as_written = volumes(plan("--analyze", "--no-rewrite"))
    assert (as_written["sales"], as_written["recent"]) == ((ROWS, ROWS), (ROWS, 60))
    assert read_files(tmp_path) == before


def busy_job(job):
    """Every kind of node that keeps columns and steps of its own."""
    window = {"group_by": ["shop"], "sort_by": [{"field": "price"}]}
    rules = [{"name": "few", "drop_group_when": "count(*) < 86"}]
    job(
        sales(),
        node(
            "route", "size", "sales", conditions={"big": "qty > 3", "mid": "qty > 1"}, default="low"
        ),
        node(
            "transform",
            "ranked",
            "size.big",
            analytic_window=window,
            cxl="emit r = $window.sum(qty)",
        ),
        node("cull", "culled", "sales", partition_by=["dept"], rules=rules, removed_to="gone"),
        totals("size.mid"),
        node(
            "combine",
            "joined",
            {"s": "size.low", "t": "totals"},
            where="s.dept == t.dept",
            cxl="emit s.*\nemit share = s.qty / t.t",
        ),
        node("transform", "unique", "joined", cxl="distinct"),
        sink("ranked", "a"),
        sink("culled", "b"),
        sink("unique", "c"),
        error_handling={"strategy": "continue", "dlq": {"path": "bad.csv"}},
    )


@pytest.mark.parametrize("flags", [[], ["--no-rewrite"], ["--analyze"]])
def test_the_text_fits_and_speaks_the_authors_words(job, flags):
    busy_job(job)
    text = explain(*flags)
    assert max(map(len, text.splitlines())) <= 100
    assert not re.findall(r"\$(?!window)\w*|number rows|unmatched", text)
    for part in [
        "Stage 0, width 3",
        "else to mid if qty > 1",
        "<- size.mid",
        "crossing to stage",
        "broadcast",
    ]:
        assert part in text
    assert ("not measured" in text) == (flags != ["--analyze"])


@pytest.mark.parametrize("way", ways_but())
def test_rows_are_counted_alike_in_every_way(job, way):
    busy_job(job)
    found = plan("--analyze", *WAYS[way])
    assert volumes(found) == {
        "sales": (600, 600),
        "size": (600, 600),
        "ranked": (120, 120),
        "culled": (600, 430),
        "totals": (240, 7),
        "joined": (247, 240),
        "unique": (240, 240),
        "a": (120, 120),
        "b": (430, 430),
        "c": (240, 240),
    }
    assert found["nodes"]["size"]["rows_by_port"] == {"big": 120, "mid": 240, "low": 240}


def joined(driver="sales", cxl="emit s.*\nemit t = t.t", **rules):
    inputs = {"s": driver, "t": "totals"}
    return node("combine", "joined", inputs, where="s.dept == t.dept", cxl=cxl, **rules)


def keep(source, condition="t > 51500", name="kept"):
    return node("transform", name, source, cxl=f"filter {condition}")


STOPPED_FILTERS = {
    "after a join": [totals("sales"), joined(), keep("joined")],
    "on both sides of a join": [totals("sales"), joined(), keep("joined", "t > price * 200")],
    "after a total": [totals("sales"), keep("totals")],
    "after a limit": [node("limit", "few", "sales", rows=100), keep("few", "qty > 2")],
    "past other nodes": [
        totals("sales"),
        joined(),
        node("transform", "named", "joined", cxl="emit label = clerk.upper()"),
        node("sort", "sorted", "named", by=["price"]),
        keep("sorted"),
    ],
    "two of them": [
        totals("sales"),
        joined(),
        keep("joined", "t > price * 200", "first"),
        keep("first"),
    ],
    "in a branch": [
        node("route", "size", "sales", conditions={"big": "qty > 2"}, default="low"),
        sink("size.low", "low"),
        keep("size.big", "id < 100"),
    ],
}


@pytest.mark.parametrize("way", ways_but())
@pytest.mark.parametrize("case", STOPPED_FILTERS)
def test_rows_that_a_moved_filter_drops_count_against_its_own_node(job, case, way):
    job(sales(), *STOPPED_FILTERS[case], sink("kept"))
    counts = volumes(plan("--analyze", *WAYS[way]))
    as_written = volumes(plan("--analyze", "--no-rewrite"))
    # A limit may stop the read.
    for name in set(counts) - {"sales", "few"}:
        assert counts[name] == as_written[name], name
    assert counts["kept"][0] > counts["kept"][1] > 0


def test_the_plan_says_where_a_moved_filter_runs(job):
    job(sales(), totals("sales"), joined(), keep("joined", "t > price * 200"), sink("kept"))
    nodes = plan("--analyze")["nodes"]
    dropped = ROWS - nodes["kept"]["rows_out"]
    assert nodes["joined"]["rows_out"] == ROWS
    assert nodes["joined"]["rows_dropped_for"] == {"kept": dropped}
    text = explain("--analyze")
    assert ", for `kept`" in text
    assert f"the filter of `kept` runs here, and drops {dropped} rows" in text


def test_rows_dropped_ahead_of_a_join_are_not_its_input(job):
    rules = {"match": "all", "on_miss": "skip"}
    job(sales(), totals("sales"), joined(**rules), keep("joined", "id < 100"), sink("kept"))
    found = plan("--analyze")
    assert (volumes(found)["joined"], volumes(found)["kept"]) == ((107, 100), (100, 100))
    assert found["nodes"]["joined"]["rows_dropped_for"] == {"kept": 500}


@pytest.mark.parametrize("way", ways_but())
def test_the_schema_of_a_sink_is_what_it_writes(job, way):
    config = {"mapping": [{"key": "id"}], "exclude": ["note", "day", "price", "clerk"]}
    job(
        sales(),
        node("sink", "out", "sales", path="out", type="csv", partition_by=["dept"], **config),
    )
    schema = plan(*WAYS[way])["nodes"]["out"]["schema"]
    assert [(each["name"], each["type"]) for each in schema] == [
        ("key", "int"),
        ("qty", "int"),
        ("shop", "string"),
        ("dept", "string"),
    ]


def narrow_read():
    notes = [each for each in plan()["rewrites"] if each["rule"] == "narrow_read"]
    return [(each["applied"], each["why"]) for each in notes]


def test_narrow_read_blames_only_what_keeps_a_column_in_the_read(job):
    divided = node("transform", "divided", "sales", cxl="emit share = price / qty")
    few = {"mapping": ["share"], "include_unmapped": False}
    letters = {"strategy": "continue", "dlq": {"path": "bad.csv"}}
    job(
        sales(),
        node("aggregate", "all", "sales", group_by=list(TYPES), cxl="emit n = sum(qty)"),
        sink("all"),
    )
    assert narrow_read() == []
    job(sales(), divided, sink("divided"), error_handling=letters)
    assert narrow_read() == []

    job(sales(), divided, sink("divided", **few), error_handling=letters)
    why = "whole records are read: a dead letter of `divided` shows its whole row"
    assert narrow_read() == [(False, why)]
    letters["dlq"]["include_source_row"] = False
    job(sales(), divided, sink("divided", **few), error_handling=letters)
    assert narrow_read()[0][0]

    body = node("function", "body", "totals", function="a:b", schema=[{"name": "n", "type": "int"}])
    job(sales(), totals("sales", TYPES), body, sink("body"))
    assert narrow_read() == []
    job(sales(), body | {"input": "sales"}, sink("body"))
    [(applied, why)] = narrow_read()
    assert not applied and "the body of `body`" in why


def test_stages_and_crossings_are_measured(job):
    job(
        sales(),
        node("sort", "sorted", "sales", by=["price"]),
        sink("sorted", mapping=["id"], include_unmapped=False),
    )
    found = plan("--analyze", "--batch-size", 20, "HEADRACE_FORCE_SPILL=1")
    (crossing,), first = found["crossings"], found["stages"][0]
    assert (crossing["rows"], crossing["bytes"]) == (ROWS, ROWS * 16)
    assert crossing["bytes_spilled"] == found["run"]["bytes_spilled"] > 0
    assert sum(stage["bytes_spilled"] for stage in found["stages"]) == crossing["bytes_spilled"]
    sizes = first["rows_per_piece"]
    assert first["bytes"] == len(SALES)
    assert first["pieces"] > 5
    assert sizes["mean"] * first["pieces"] == pytest.approx(ROWS)
    assert sizes["skew"] == pytest.approx(sizes["max"] / sizes["mean"])
    assert 0 < sum(stage["seconds"] for stage in found["stages"]) <= found["run"]["running_seconds"]
    assert all(0 < stage["serial_share"] < 1 for stage in found["stages"])
    assert len(re.findall(r"measured: .*, \d+% serial, ", explain("--analyze"))) == 2
    assert found["run"]["planning_seconds"] > 0
    assert found["run"]["peak_memory"] > 1 << 20
    assert "600 rows" in explain("--analyze", "--format", "dot")


def test_an_abandoned_attempt_is_not_counted_twice(job):
    job(sales(sort_order=["dept"]), totals("sales"), sink("totals"))
    found = plan("--analyze", "--batch-size", 20)
    assert found["run"]["restarts"] == 1
    assert volumes(found) == {"sales": (ROWS, ROWS), "totals": (ROWS, 7), "out": (7, 7)}


def test_a_width_of_one_is_flagged_with_its_reason(job, tmp_path):
    job(sales(), totals("sales", keys=()), sink("totals"))
    assert [stage["width"] for stage in plan()["stages"]] == [3, 1]
    assert "Stage 1, width 1 (!): `totals` is a grand total" in explain()
    write_files(tmp_path, {"sales.csv.gz": gzip.compress(SALES.encode())})
    job(sales("sales.csv.gz"), totals("sales"), sink("totals"))
    assert [stage["width"] for stage in plan()["stages"]] == [1, 3]
    assert "one compressed stream" in plan()["stages"][0]["width_why"]


def test_any_row_order_drops_the_merge_by_position(job, tmp_path):
    job(sales(), sink("sales", row_order="any"))
    assert any(each["rule"] == "any_row_order" and each["applied"] for each in plan()["rewrites"])
    assert "the merge by position is dropped" in explain()
    assert headrace("run", "pipeline.yaml", "--threads", 5, "--batch-size", 2).returncode == 0
    assert headrace("diff", "sales.csv", "out.csv", "--equal", "unordered").returncode == 0


def test_a_slow_first_piece_holds_back_no_other_under_any_row_order(job, tmp_path):
    slow = "emit n = if id == 0 then note.repeat(2000000).upper().lower().upper().length() else 0"
    job(sales(), node("transform", "slow", "sales", cxl=slow), sink("slow", row_order="any"))
    assert headrace("run", "pipeline.yaml", "--threads", 4, "--batch-size", 20).returncode == 0
    ids = [int(line.split(",")[0]) for line in (tmp_path / "out.csv").read_text().splitlines()[1:]]
    assert sorted(ids) == list(range(ROWS))
    assert ids[0] != 0


@pytest.mark.parametrize("shape", ["chain", "diamonds"])
@pytest.mark.large
def test_a_thousand_nodes_are_planned_quickly_and_run(job, tmp_path, shape):
    nodes, last = [sales()], "sales"
    while len(nodes) < 1000:
        name = f"n{len(nodes)}"
        if shape == "chain":
            nodes.append(
                node("transform", name, last, cxl="emit price = price + 1\nfilter id >= 0")
            )
        else:
            for side, test in [("a", "id < 300"), ("b", "id >= 300")]:
                nodes.append(node("transform", name + side, last, cxl=f"filter {test}"))
            nodes.append({"type": "merge", "name": name, "inputs": [name + "a", name + "b"]})
        last = name
    job(*nodes, sink(last))
    seconds = {}
    for words in (["explain"], ["explain", "--format", "json"], ["run"]):
        start = time.perf_counter()
        assert headrace(*words, "pipeline.yaml").returncode == 0
        seconds[words[-1]] = time.perf_counter() - start
    # Loose enough for a sanitizer. Work that doubles with each diamond would never end.
    assert max(seconds.values()) < 30, seconds
    assert len((tmp_path / "out.csv").read_text().splitlines()) == ROWS + 1


def test_a_profile_has_a_track_for_each_worker(job, tmp_path):
    job(sales(), totals("sales"), sink("totals"))
    flags = ["--threads", 3, "--batch-size", 20, "--profile", "trace.json"]
    assert headrace("run", "pipeline.yaml", *flags).returncode == 0
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = [event["args"]["name"] for event in events if event["ph"] == "M"]
    assert tracks == ["stages", "worker 0", "worker 1", "worker 2"]
    stages = [event["name"] for event in events if event.get("cat") == "stage"]
    assert stages == ["stage 0: sales, totals", "stage 1: totals, out"]
    assert sum(event["args"]["rows"] for event in events if event["name"] == "sales") == ROWS
    assert (tmp_path / "out.csv").exists()


@pytest.mark.large
def test_a_long_run_gives_a_profile_of_bounded_size(job, tmp_path):
    job(sales(), sink("sales"))
    write_files(tmp_path, {"sales.csv": SALES + SALES.split("\n", 1)[1] * 199})
    flags = ["--threads", 1, "--batch-size", 1, "--profile", "trace.json"]
    assert headrace("run", "pipeline.yaml", *flags).returncode == 0
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    pieces = [event["args"] for event in events if event["name"] == "sales"]
    assert len(pieces) <= 20_000 < sum(piece["pieces"] for piece in pieces)
    assert sum(piece["rows"] for piece in pieces) == 200 * ROWS


def test_a_profile_never_replaces_an_input(job, tmp_path):
    job(sales(), sink("sales"))
    assert "E322" in headrace("run", "pipeline.yaml", "--profile", "sales.csv").stderr
    assert (tmp_path / "sales.csv").read_text() == SALES


@pytest.mark.large
def test_every_code_in_the_source_is_explained():
    raised, listed = set(), set()
    for path in [*(ROOT / "src").rglob("*.cpp"), *(ROOT / "src").rglob("*.h")]:
        codes = re.findall(r'"((?:E|W|CXL)\d{3,4})"', path.read_text())
        (listed if path.parent.name == "catalogue" else raised).update(codes)
    assert raised == listed
    assert "W307" in raised
    for code in raised:
        text = headrace("explain", "--code", code.lower()).stdout
        assert re.fullmatch(rf"(?s){code}: .+\nExample\n.+\nFix\n.+", text)
        assert max(map(len, text.splitlines())) <= 100


def test_every_diagnostic_has_a_code():
    for path in [*(ROOT / "src").rglob("*.cpp"), *(ROOT / "python").rglob("*.cpp")]:
        uncoded = re.search(
            r'Diagnostic::(error|warning)\(\s*(""|\{\}|[^,(]*: "")', path.read_text()
        )
        assert not uncoded, path


def test_an_unknown_code_is_refused():
    done = headrace("explain", "--code", "E999")
    assert done.returncode == 1
    assert "W307" in done.stderr
