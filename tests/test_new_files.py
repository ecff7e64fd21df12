"""`new_files_only`: what is read, what is refused, what stops a run, and the record."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest
from databases import SQLITE, Sqlite, columns, plan, transform
from harness import IN_PIECES, ROOT, SANITIZED, headrace, read_files, ways_but, write_files
from lake import Lake, needs_python, node, rows_of, source, words
from stores.proxy import Fault

if not SANITIZED:
    import headrace as hr

pytest_plugins = ["lake", "buckets"]

SCHEMA = columns(id="int", word="string")
APPEND = {"mode": "append"}
MERGE = {"mode": "merge", "key": ["id"]}
LAST = {**MERGE, "on_duplicate": "last"}
REFRESH = ["--full-refresh"]
A, B, C = (1, "a"), (2, "b"), (3, "c")


def text_of(*rows):
    return "id,word\n" + "".join(f"{id},{word}\n" for id, word in rows)


def arrive(lake, **files):
    """A file that is written again gets a later time, even within one tick of the clock."""
    for name, rows in files.items():
        path = lake.folder / "in" / f"{name}.csv"
        before = path.stat().st_mtime_ns if path.exists() else None
        write_files(lake.folder, {f"in/{name}.csv": text_of(*rows)})
        if before:
            os.utime(path, ns=(before + 10**9,) * 2)


def new(name="rows", glob="in/*.csv", **options):
    return source(name, glob=glob, schema=SCHEMA, new_files_only=options or True)


def loaded(report):
    return [Path(each["path"]).stem for each in report["new_files"]]


def load(lake, mode=APPEND, flags=(), **options):
    """Gives the names of the new files."""
    return loaded(lake.run(new(**options), lake.sink(**mode), flags=flags))


def record(lake):
    return {txn["appId"]: txn["version"] for txn in lake.all("txn")}


@pytest.mark.parametrize("mode", [APPEND, MERGE], ids=["append", "merge"])
def test_each_run_reads_the_new_files_and_commits_them_with_their_record(lake, mode):
    nodes = [new(), lake.sink(**mode)]
    arrive(lake, b=[B])
    assert loaded(lake.run(*nodes)) == ["b"]
    arrive(lake, a=[A], c=[C])
    assert [Path(name).name for name in plan(lake.folder)["rows"]["new_files"]] == [
        "a.csv",
        "c.csv",
    ]
    said = headrace("explain", "job.yaml", cwd=lake.folder).stdout
    assert "a.csv" in said and "c.csv" in said and "b.csv" not in said
    report = lake.run(*nodes)
    assert report["new_files"] == [{"source": "rows", "path": f"in/{n}.csv"} for n in "ac"]
    assert report["rows_read"] == 2
    assert lake.versions() == [0, 1] and lake.rows() == [A, B, C]
    assert sum("/file/" in txn["appId"] for txn in lake.all("txn", 1)) == 2

    before = read_files(lake.path)
    report = lake.run(*nodes, flags=["--strict"])
    assert report["new_files"] == plan(lake.folder)["rows"]["new_files"] == []
    assert [(each["version"], each["committed"]) for each in report["tables"]] == [(1, False)]
    assert read_files(lake.path) == before


def test_every_way_of_running_gives_the_same_rows_and_record(tmp_path):
    lakes = {way: Lake(tmp_path, way) for way in ways_but()}
    for files in ({"a": [A, (2, "old")]}, {"b": [(3, "old"), B], "c": [C]}):
        arrive(Lake(tmp_path), **files)
        for way, lake in lakes.items():
            assert load(lake, LAST, ways_but()[way]) == list(files), way
    for way, lake in lakes.items():
        assert rows_of(lake.they_read()) == [A, B, C], way
        assert record(lake) == record(lakes["spilling"]), way


def test_a_file_that_gives_no_row_is_recorded_too(lake):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, b=[])
    assert (load(lake), load(lake)) == (["b"], [])


def test_a_run_that_fails_records_nothing(lake):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, b=[B], c=[("x", "c")])
    assert lake.call(new(), lake.sink(**APPEND)).returncode == 4
    arrive(lake, c=[C])
    assert load(lake) == ["b", "c"] and lake.rows() == [A, B, C]


def test_a_file_that_changes_during_the_run_is_not_recorded(lake):
    arrive(lake, a=[A])
    with (
        lake.held(new(per_run=["gate"]), lake.sink(**APPEND)) as report,
        (lake.folder / "in/a.csv").open("a") as file,
    ):
        file.write("2,b\n")
    assert report["error"]["code"] == "E403" and lake.versions() == []
    assert load(lake) == ["a"] and lake.rows() == [A, B]


def test_peek_reads_every_file_and_a_trial_records_none(lake):
    arrive(lake, a=[(1, "early")])
    load(lake)
    arrive(lake, b=[(2, "late")])
    shown = headrace("peek", "job.yaml", "--at", "rows", cwd=lake.folder).stdout
    assert "early" in shown and "late" in shown
    assert headrace("run", "job.yaml", "-n", "1", cwd=lake.folder).returncode == 0
    assert load(lake) == ["b"]


def test_files_are_told_by_their_path(lake):
    write_files(lake.folder, {"in/x/a.csv": text_of(A)})
    assert load(lake, glob="in/**/*.csv") == ["a"]
    write_files(lake.folder, {"in/y é%/a.csv": text_of(A)})
    assert load(lake, glob="in/**/*.csv") == ["a"]
    assert load(lake, glob="in/**/*.csv") == [] and lake.rows() == [A, A]


def test_a_file_may_be_touched_renamed_or_removed_and_its_folder_may_move(lake):
    arrive(lake, a=[A], b=[B], c=[C])
    load(lake)
    folder = lake.folder / "in"
    os.utime(folder / "a.csv", (1e9, 1e9))
    (folder / "b.csv").rename(folder / "renamed.csv")
    (folder / "c.csv").unlink()
    assert load(lake) == []
    arrive(lake, e=[(5, "e")])
    assert load(lake) == ["e"]
    shutil.copytree(folder, lake.folder / "moved")
    write_files(lake.folder, {"moved/d.csv": text_of((4, "d"))})
    assert load(lake, glob="moved/*.csv") == ["d"]
    assert load(lake, glob="moved/*.csv") == []
    assert lake.rows() == [A, B, C, (4, "d"), (5, "e")]


def test_each_night_may_have_a_folder_of_its_own(lake):
    for day, row in enumerate([A, B]):
        write_files(lake.folder, {f"{day}/data.csv": text_of(row)})
        assert load(lake, glob=f"{day}/*.csv") == ["data"]
    assert load(lake, glob="*/*.csv") == [] and lake.rows() == [A, B]


def test_a_rotated_file_is_not_read_again(lake):
    arrive(lake, log=[A])
    load(lake)
    (lake.folder / "in/log.csv").rename(lake.folder / "in/log1.csv")
    arrive(lake, log=[B])
    assert (load(lake), load(lake)) == (["log"], []) and lake.rows() == [A, B]


@pytest.mark.parametrize(("choice", "rows"), [("skip", [A]), ("read", [A, A])])
def test_the_bytes_of_a_file_that_is_gone_stop_the_run_if_they_are_younger(lake, choice, rows):
    arrive(lake, a=[A], idle=[])
    load(lake)
    for old, name in {"idle": "idle2", "a": "b"}.items():
        os.utime((lake.folder / f"in/{old}.csv").rename(lake.folder / f"in/{name}.csv"), (1, 1))
        if old == "idle":
            assert load(lake) == ["idle2"]
    text = lake.refuses("E654", new(), lake.sink(**APPEND))
    assert "in/a.csv" in text and "in/b.csv" in text
    load(lake, on_changed_file=choice)
    assert lake.rows() == rows


def test_a_renamed_key_folder_is_a_change(lake):
    write_files(lake.folder, {"in/day=1/a.csv": text_of(A), "names/v=1/n.csv": FILES["names.csv"]})
    rows = source(path="in", type="csv", schema=SCHEMA, new_files_only=True)
    nodes = [rows, lookup("names"), joined(), lake.sink("step", **APPEND)]
    lake.run(*nodes)
    (lake.folder / "names/v=1").rename(lake.folder / "names/v=2")
    lake.refuses("E655", *nodes)
    (lake.folder / "in/day=1").rename(lake.folder / "in/day=2")
    lake.refuses("E654", *nodes)


def test_sources_that_change_names_do_not_load_each_others_files(lake):
    write_files(lake.folder, {"in/a.csv": text_of(A), "other/b.csv": text_of(B)})
    rest = [node("merge", "both", ["x", "y"]), lake.sink("both", **APPEND)]
    lake.run(new("x"), new("y", "other/*.csv"), *rest)
    assert "job.x" in lake.refuses("E655", new("y"), new("x", "other/*.csv"), *rest)


def test_typed_files_may_all_be_moved_away(lake):
    (lake.folder / "in").mkdir()
    lake.given(words(1), "in/a")
    nodes = [source(glob="in/*.parquet", new_files_only=True), lake.sink(**APPEND)]
    lake.run(*nodes)
    (lake.folder / "in/a.parquet").unlink()
    for flags in ([], IN_PIECES):
        assert not lake.run(*nodes, flags=flags)["tables"][0]["committed"]
    for words_ in (["explain"], ["explain", "--format", "json"], ["check"], ["run", "-n", "1"]):
        assert headrace(*words_, "job.yaml", cwd=lake.folder).returncode == 0


def test_min_rows_counts_the_new_files_if_there_are_any(lake):
    rows = new()
    rows["config"]["min_rows"] = 1
    nodes = [new("x", "x/*.csv"), node("merge", "both", ["rows", "x"]), lake.sink("both", **APPEND)]
    arrive(lake, a=[A])
    for name in "bc":
        write_files(lake.folder, {f"x/{name}.csv": text_of(B)})
        lake.run(rows, *nodes)
    arrive(lake, d=[])
    lake.refuses("E422", rows, *nodes)


@pytest.mark.parametrize("key", ["take_first", "take_last"])
def test_a_choice_among_the_files_is_refused(lake, key):
    arrive(lake, a=[A])
    rows = new()
    rows["config"]["files"] = {key: 1}
    assert key in lake.refuses("E653", rows, lake.sink(**APPEND))


def test_the_sequence_of_the_files_is_part_of_the_job(lake):
    arrive(lake, a=[A])
    load(lake, LAST)
    rows = new()
    rows["config"]["files"] = {"on_no_match": "skip"}
    lake.run(rows, lake.sink(**LAST))
    rows["config"]["files"] = {"sort_order": "desc"}
    lake.refuses("E655", rows, lake.sink(**LAST))


def test_a_line_in_a_text_is_no_comment(lake):
    def query(line, comment=""):
        text = f"SELECT id, '\n-- {line}\n' AS word FROM t {comment}"
        return [new(), step("sql", {"t": "rows"}, query=text), lake.sink("step", **APPEND)]

    arrive(lake, a=[A])
    lake.run(*query("one"))
    lake.run(*query("one", "/* all */ -- of them"))
    lake.refuses("E655", *query("two"))


@pytest.mark.parametrize(("least", "port"), [(3, "by.large"), (2, "by.small")])
def test_a_compositions_defaults_and_ports_are_part_of_the_job(lake, least, port):
    def compose(least, port):
        signature = {"name": "part", "inputs": {"rows": {}}, "outputs": {"out": port}}
        signature["config_schema"] = {"least": {"type": "int", "default": least}}
        by = node(
            "route", "by", "rows", conditions={"large": "id >= $config.least"}, default="small"
        )
        write_files(
            lake.folder, {"part.comp.yaml": json.dumps({"_compose": signature, "nodes": [by]})}
        )
        call = {"type": "composition", "name": "step", "use": "part.comp.yaml", "input": "rows"}
        return [new(), call, lake.sink("step", **APPEND)]

    arrive(lake, a=[A, B])
    lake.run(*compose(2, "by.large"))
    lake.refuses("E655", *compose(least, port))


def test_a_column_that_a_later_file_lacks_is_null_and_another_writers_stays(lake):
    lake.they_write({"id": [1], "word": ["old"], "theirs": ["kept"]})
    nodes = [new(), lake.sink(**LAST, on_schema_change="add_columns")]
    write_files(lake.folder, {"in/a.csv": "id,word,note\n1,a,stale\n"})
    lake.run(*nodes)
    arrive(lake, b=[(1, "b")])
    lake.run(*nodes)
    assert lake.rows() == [(1, "b", "kept", None)]


def test_a_new_file_with_the_bytes_of_one_that_is_still_there_is_read(lake):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, b=[A])
    assert load(lake) == ["b"] and lake.rows() == [A, A]


@pytest.mark.parametrize("rows", [[(1, "x")], [A, B]], ids=["same size", "grown"])
def test_a_changed_file_stops_the_run_and_names_the_choices(lake, rows):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, a=rows, c=[C])
    text = lake.refuses("E654", new(), lake.sink(**APPEND))
    assert all(each in text for each in ("a.csv", "--full-refresh", "on_changed_file"))
    assert load(lake, on_changed_file="skip") == ["c"] and lake.rows() == [A, C]
    assert load(lake, on_changed_file="read") == ["a"] and lake.rows() == sorted([A, C, *rows])
    assert load(lake) == []

    # The entry for its first bytes is void.
    assert [v == 0 for name, v in record(lake).items() if name.endswith("/a.csv")] == [True, False]
    arrive(lake, a=[A])
    lake.refuses("E654", new(), lake.sink(**APPEND))


def test_a_change_that_keeps_the_size_and_the_time_of_writing_is_seen(lake):
    arrive(lake, a=[A])
    load(lake)
    path = lake.folder / "in/a.csv"
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(text_of((1, "x")))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    lake.refuses("E654", new(), lake.sink(**APPEND))


def lookup(path="names.csv"):
    return source("names", path=path, schema=columns(id="int", name="string"))


def joined(driver="rows", build="names", **config):
    config = {"where": "d.id == b.id", "cxl": "emit d.*", **config}
    return node("combine", "step", {"d": driver, "b": build}, **config)


FILES = {
    "names.csv": "id,name\n1,one\n2,two\n",
    "whole.csv": text_of(C),
    "columns.yaml": json.dumps(SCHEMA),
    "rules/tax.cxl": "let rate = 2\n",
}


def taxed(lake, *flags, cxl="emit id = id * tax.rate + $vars.more", sink=(), **options):
    rows = new(**options)
    rows["config"]["schema"] = "columns.yaml"
    nodes = [rows, lookup(), joined(), transform(f"use tax\n{cxl}", input="step")]
    settings = {"pipeline": {"vars": {"more": {"type": "int", "default": 0}}}, "flags": flags}
    return [*nodes, lake.sink("kept", **APPEND, **dict(sink))], settings


@pytest.mark.parametrize(
    ("files", "flags", "keys"),
    [
        ({}, [], {"cxl": "emit id = id * tax.rate - $vars.more"}),
        ({}, [], {"sink": {"exclude": ["word"]}}),
        ({}, ["--var", "more=1"], {}),
        ({"columns.yaml": json.dumps([SCHEMA[0], {**SCHEMA[1], "default": "?"}])}, [], {}),
        ({"rules/tax.cxl": "let rate = 3\n"}, [], {}),
        ({"names.csv": "id,name\n1,uno\n2,two\n3,three\n"}, [], {}),
    ],
    ids=["node", "sink", "variable", "schema file", "module", "lookup"],
)
def test_a_changed_job_stops_the_run_and_names_the_choices(lake, files, flags, keys):
    write_files(lake.folder, FILES)
    arrive(lake, a=[A])
    nodes, settings = taxed(lake)
    lake.run(*nodes, **settings)
    write_files(lake.folder, files)
    arrive(lake, b=[B])
    nodes, settings = taxed(lake, *flags, **keys)
    text = lake.refuses("E655", *nodes, **settings)
    assert "--full-refresh" in text and "on_changed_job" in text

    going_on, _ = taxed(lake, *flags, **keys, on_changed_job="continue")
    assert loaded(lake.run(*going_on, **settings)) == ["b"]
    rows = lake.rows()
    assert len(rows) == 2 and rows[0] == (2, "a")
    assert loaded(lake.run(*nodes, **settings)) == []


def test_a_lookup_may_change_if_its_join_is_per_run(lake):
    write_files(lake.folder, FILES)
    step = joined(cxl="emit id = d.id\nemit word = b.name")
    nodes = [new(per_run=["step"]), lookup(), step, lake.sink("step", **APPEND)]
    arrive(lake, a=[A])
    lake.run(*nodes)
    write_files(lake.folder, {"names.csv": "id,name\n1,uno\n2,dos\n"})
    arrive(lake, b=[B])
    lake.run(*nodes)
    assert lake.rows() == [(1, "one"), (2, "dos")]


def test_names_comments_selection_and_tuning_are_no_part_of_the_job(lake):
    write_files(lake.folder, FILES)
    arrive(lake, a=[A])
    steps = [lookup(), joined(), transform("emit id = id + 1", input="step")]
    lake.run(new(job="feed"), *steps, lake.sink("kept", **APPEND))
    arrive(lake, b=[B])
    os.utime(lake.folder / "names.csv", (1e9, 1e9))
    rows = new("feed", "in/?.csv", job="feed")
    rows["config"]["exclude"] = ["z.csv"]
    step = transform("# One more.\nemit id = id + 1  # As before.", "other", "step")
    nodes = [lookup(), rows, joined("feed"), {**step, "description": "Adds one"}]
    flags = ["--threads", "3", "--memory-limit", "100M", "--now", "2001-01-01", "--no-rewrite"]
    report = lake.run(*nodes, lake.sink("other", "table", **APPEND), flags=flags)
    assert loaded(report) == ["b"] and lake.rows() == [(2, "a"), (3, "b")]


def test_each_row_has_the_now_of_its_own_run(lake):
    nodes = [new(), transform("emit word = now.to_date().to_string()"), lake.sink("kept", **APPEND)]
    for name, day in {"a": "2024-03-01", "b": "2024-03-02"}.items():
        arrive(lake, **{name: [A]})
        lake.run(*nodes, flags=["--now", day])
    assert lake.rows() == [(1, "2024-03-01"), (1, "2024-03-02")]


def test_a_renamed_job_does_not_load_its_files_again_unasked(lake):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, b=[B])
    renamed = {"pipeline": {"name": "renamed"}}
    assert "job.rows" in lake.refuses("E655", new(), lake.sink(**APPEND), **renamed)
    assert loaded(lake.run(new(job="job.rows"), lake.sink(**APPEND), **renamed)) == ["b"]
    assert load(lake, job="again") == ["a", "b"]
    assert lake.rows() == [A, A, B, B]


def test_two_jobs_feed_one_table_and_one_job_two_tables(lake):
    write_files(lake.folder, {"in/a.csv": text_of(A), "other/a.csv": text_of(B)})
    other = [new("other", "other/*.csv"), lake.sink("other", **APPEND)]
    assert load(lake) == loaded(lake.run(*other)) == ["a"]
    assert load(lake) == loaded(lake.run(*other)) == []
    assert lake.rows() == [A, B]
    assert load(Lake(lake.folder, "second")) == ["a"]


def test_two_sources_each_have_a_record(lake):
    both = node("merge", "both", ["rows", "other"])
    nodes = [new(), new("other", "other/*.csv"), both, lake.sink("both", **APPEND)]
    write_files(lake.folder, {"in/a.csv": text_of(A), "other/a.csv": text_of(B)})
    lake.run(*nodes)
    write_files(lake.folder, {"other/c.csv": text_of(C)})
    assert lake.run(*nodes)["new_files"] == [{"source": "other", "path": "other/c.csv"}]
    assert lake.rows() == [A, B, C]


def step(kind, input="rows", **config):
    return node(kind, "step", input, **config)


WHOLE = source("whole", path="whole.csv", schema=SCHEMA)
FIRST_WORD = {"group_by": ["id"], "cxl": "emit word = first(word)"}
# Each ends in the node `step`, which is the one at fault.
NEEDS_ALL_ROWS = {
    "aggregate": [step("aggregate", **FIRST_WORD)],
    "one total for each file": [
        step("aggregate", across_files=False, group_by=[], cxl="emit n = count(*)")
    ],
    "distinct": [step("transform", cxl="distinct by id")],
    "window": [
        step("transform", analytic_window={"group_by": []}, cxl="emit id = $window.row_number()")
    ],
    "limit": [step("limit", rows=5)],
    "union": [step("merge", ["rows", "rows"], operation="union")],
    "except": [WHOLE, step("merge", ["rows", "whole"], operation="except")],
    "cull": [
        step(
            "cull",
            partition_by=["id"],
            removed_to="gone",
            rules=[{"name": "busy", "drop_group_when": "count(*) > 1"}],
        )
    ],
    "reshape": [
        step(
            "reshape",
            partition_by=["id"],
            rules=[{"name": "x", "when": "id > 5", "mutate": {"set": {"word": '"x"'}}}],
        )
    ],
    "grouping query": [
        step("sql", {"t": "rows"}, query="SELECT id, min(word) w FROM t GROUP BY 1")
    ],
    "distinct query": [step("sql", {"t": "rows"}, query="SELECT DISTINCT id FROM t")],
    "subquery": [
        step("sql", {"t": "rows"}, query="SELECT * FROM t WHERE id = (SELECT max(id) FROM t)")
    ],
    "looked up": [lookup(), joined("names", "rows")],
    "joined with itself": [joined("rows", "rows")],
    "unpaired rows": [lookup(), joined(on_miss_build="null_fields")],
    "merged with a whole source": [WHOLE, step("merge", ["rows", "whole"])],
    "database": [source("names", type="database", uri=SQLITE, table="names"), joined()],
}


@pytest.mark.parametrize("name", NEEDS_ALL_ROWS)
def test_a_node_that_needs_all_rows_is_refused_unless_it_is_per_run(lake, name):
    write_files(lake.folder, FILES)
    Sqlite(lake.folder).sql("CREATE TABLE names AS SELECT 1 AS id")
    arrive(lake, a=[A])
    nodes = [*NEEDS_ALL_ROWS[name], lake.sink("step", **APPEND)]
    text = lake.refuses("E653", new(), *nodes)
    assert "`step`" in text and "per_run" in text
    assert loaded(lake.run(new(per_run=["step"]), *nodes)) == ["a"]


def test_per_run_covers_only_the_nodes_that_it_names(lake):
    arrive(lake, a=[A, A])
    steps = [step("aggregate", **FIRST_WORD), transform("distinct", input="step")]
    nodes = [*steps, lake.sink("kept", **APPEND)]
    assert "`kept`" in lake.refuses("E653", new(per_run=["step"]), *nodes)
    assert "E653" in headrace("check", "job.yaml", cwd=lake.folder).stderr
    done = lake.call(new(per_run=["step", "kept", "stpe"]), *nodes)
    assert done.returncode == 1 and "`stpe`" in done.stderr
    lake.run(new(per_run=True), *nodes)
    arrive(lake, b=[A])
    lake.run(new(per_run=True), *nodes)
    assert lake.rows() == [A, A]


def test_a_correlation_key_is_refused(lake):
    arrive(lake, a=[A])
    rows = new()
    rows["config"]["correlation_key"] = "id"
    handling = {"error_handling": {"strategy": "continue"}}
    assert "correlation_key" in lake.refuses("E653", rows, lake.sink(**APPEND), **handling)


def test_a_join_with_the_jobs_own_table_is_refused(lake):
    lake.write(words(1))
    arrive(lake, a=[A, B])
    nodes = [lake.source("names"), joined(kind="anti"), lake.sink("step", **APPEND)]
    assert "`step`" in lake.refuses("E653", new(), *nodes)
    lake.run(new(per_run=["step"]), *nodes)
    assert lake.rows() == [(1, "old"), B]


ROW_BY_ROW = {
    "total for each file": [step("aggregate", across_files=False, **FIRST_WORD)],
    "sort": [step("sort", by=["word"])],
    "left join": [lookup(), joined()],
    "inner join": [lookup(), joined(match="all", on_miss="skip")],
    "anti join": [lookup(), joined(kind="anti")],
    "total in the lookup": [
        lookup(),
        node("aggregate", "counts", "names", group_by=["id"], cxl="emit n = count(*)"),
        joined(build="counts", cxl="emit d.*\nemit n = b.n"),
    ],
    "route and merge": [
        node("route", "by", "rows", conditions={"odd": "id % 2 == 1"}, default="even"),
        step("merge", ["by.even", "by.odd"]),
    ],
    "query": [
        lookup(),
        step("sql", {"t": "rows", "n": "names"}, query="SELECT * FROM t JOIN n USING (id)"),
    ],
}


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_what_is_allowed_equals_a_full_run(lake, name):
    write_files(lake.folder, FILES)
    for files in ({"b": [A, C, A]}, {"a": [B, A], "c": [C]}):
        arrive(lake, **files)
        lake.run(new(), *ROW_BY_ROW[name], lake.sink("step", **APPEND))
    full = Lake(lake.folder, "full")
    full.run(source(glob="in/*.csv", schema=SCHEMA), *ROW_BY_ROW[name], full.sink("step"))
    assert lake.rows() == rows_of(full.read()) != []


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({}, "rows of one run"),
        ({"mode": "replace"}, "rows of one run"),
        ({**MERGE, "on_duplicate": "first"}, "first row"),
        ({**MERGE, "sequence_by": "word", "delete_when": "id > 5"}, "deleted row"),
    ],
    ids=str,
)
def test_a_sink_whose_rows_would_depend_on_the_night_is_refused(lake, config, said):
    arrive(lake, a=[A])
    assert said in lake.refuses("E653", new(), lake.sink(**config))


def test_last_is_refused_after_a_sort(lake):
    arrive(lake, a=[A])
    nodes = [new(), step("sort", by=["word"]), lake.sink("step", **LAST)]
    assert "last row" in lake.refuses("E653", *nodes)


def test_a_job_without_a_table_is_refused(lake):
    arrive(lake, a=[A])
    lake.refuses("E653", new(), node("sink", "out", "rows", path="out.csv"))
    assert not (lake.folder / "out.csv").exists()


def test_another_sink_must_be_per_run(lake):
    arrive(lake, a=[A])
    nodes = [lake.sink(**APPEND), node("sink", "copy", "rows", path="copy.csv")]
    assert "`copy`" in lake.refuses("E653", new(), *nodes)
    second = Lake(lake.folder, "second").sink(name="copy", **APPEND)
    lake.refuses("E653", new(), nodes[0], second)

    rows = new(per_run=["copy"])
    lake.run(rows, *nodes)
    arrive(lake, b=[B])
    for _ in range(2):
        lake.run(rows, *nodes)
        assert (lake.folder / "copy.csv").read_text() == text_of(B)


def test_another_sink_is_published_before_the_commit(bucket, proxy, tmp_path):
    lake = Lake(tmp_path, bucket=bucket)
    arrive(lake, a=[A])
    proxy.reset(lambda it: Fault.DENIED if it.method == "PUT" and "0.json" in it.target else None)
    copy = node("sink", "copy", "rows", path="copy.csv")
    lake.refuses("E590", new(per_run=["copy"]), lake.sink(**APPEND), copy)
    assert (lake.folder / "copy.csv").read_text() == text_of(A)


def test_under_last_a_late_file_may_add_rows_and_replace_none(lake):
    arrive(lake, m=[A])
    load(lake, LAST)
    arrive(lake, b=[B])
    assert load(lake, LAST) == ["b"]
    arrive(lake, a=[(1, "late")])
    text = lake.refuses("E653", new(), lake.sink(**LAST))
    assert "a.csv" in text and "sequence_by" in text
    assert load(lake, LAST, REFRESH) == ["a", "b", "m"] and lake.rows() == [A, B]


def test_under_sequence_by_a_late_file_is_no_trouble(lake):
    mode = {**MERGE, "sequence_by": "word"}
    arrive(lake, m=[(1, "m"), (2, "m")])
    load(lake, mode)
    arrive(lake, a=[(1, "a"), (2, "z")])
    assert load(lake, mode) == ["a"] and lake.rows() == [(1, "m"), (2, "z")]


def test_a_late_file_does_not_bring_back_a_deleted_row(lake):
    mode = {**LAST, "delete_when": 'word == "gone"'}
    arrive(lake, m=[(1, "gone"), B])
    load(lake, mode)
    arrive(lake, a=[A])
    assert "a.csv" in lake.refuses("E653", new(), lake.sink(**mode))


@pytest.mark.parametrize("name", ["a", "z"], ids=["late", "sorted"])
def test_a_tie_that_comes_out_of_sequence_stops_the_run(lake, name):
    steps = [transform("emit seq = 1\nemit parts = [id]\nemit rare = if id > 5 then id else null")]
    steps.append(
        step("sort", "kept", by=["word"])
        if name == "z"
        else transform("emit id = id", "step", "kept")
    )
    nodes = [*steps, lake.sink("step", **MERGE, sequence_by="seq")]
    for files in ({"m": [A]}, {f"{name}1": [A]}):
        arrive(lake, **files)
        lake.run(new(), *nodes)
    arrive(lake, **{f"{name}2": [(1, "other")]})
    assert "`seq`" in lake.refuses("E653", new(), *nodes)
    lake.run(new(per_run=["out"]), *nodes)
    assert [row[:2] for row in lake.rows()] == [(1, "other")]


def test_each_run_has_a_file_of_dead_letters(lake):
    handling = {"strategy": "continue", "dlq": {"path": "dead/letters.csv", "max_rate": 1}}
    nights = {"a": [A, ("bad1", "a")], "b": [B], "c": [C, ("bad2", "c")]}
    for name, rows in nights.items():
        arrive(lake, **{name: rows})
        code = 2 if len(rows) > 1 else 0
        report = lake.run(new(), lake.sink(**APPEND), error_handling=handling, exit_code=code)
    [named] = report["dead_letter_files"]
    assert "bad2" in (lake.folder / named["path"]).read_text()
    letters = read_files(lake.folder / "dead").values()
    assert sorted((b"bad1" in text, b"bad2" in text) for text in letters) == [
        (False, True),
        (True, False),
    ]
    assert lake.rows() == [A, B, C]


def codes(report):
    return [warning["code"] for warning in report["warnings"]]


@pytest.mark.parametrize("mode", [APPEND, MERGE], ids=["append", "merge"])
def test_a_full_refresh_replaces_the_rows_in_one_commit(lake, mode):
    arrive(lake, a=[A, (9, "z")], b=[B])
    load(lake, mode)
    arrive(lake, a=[A], c=[C])
    nodes = [new(), transform("emit id = id + 10"), lake.sink("kept", **mode)]
    report = lake.run(*nodes, flags=REFRESH)
    assert loaded(report) == ["a", "b", "c"] and codes(report) == []
    assert lake.versions() == [0, 1] and lake.rows() == [(11, "a"), (12, "b"), (13, "c")]
    assert loaded(lake.run(*nodes)) == []


LOSSES = {
    "a file is gone": lambda lake: (lake.folder / "in/b.csv").unlink(),
    "another writer": lambda lake: lake.they_write(words(7), mode="append"),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("mode", [APPEND, MERGE], ids=["append", "merge"])
def test_a_full_refresh_that_could_lose_rows(lake, mode, loss):
    arrive(lake, a=[A], b=[B])
    load(lake, mode)
    LOSSES[loss](lake)
    # A later night must not make the job forget it.
    arrive(lake, c=[C])
    load(lake, mode)
    arrive(lake, a=[(1, "x")])
    nodes = [new(), lake.sink(**mode)]
    assert "--force" in lake.refuses("E656", *nodes, flags=REFRESH)
    lake.run(*nodes, flags=[*REFRESH, "--force"])
    expected = [(1, "x"), C] if loss == "a file is gone" else [(1, "x"), B, C]
    assert lake.rows() == expected
    assert codes(lake.run(*nodes, flags=REFRESH)) == []
    arrive(lake, b=[B])
    load(lake, mode)
    assert lake.rows() == [(1, "x"), B, C]


@pytest.mark.parametrize("mode", [APPEND, MERGE], ids=["append", "merge"])
@pytest.mark.parametrize("exists", [True, False], ids=["old table", "new table"])
@pytest.mark.parametrize("other", ["abc", "abcd", "ab"], ids=["same", "more", "fewer"])
def test_the_same_job_is_first(lake, mode, exists, other):
    arrive(lake, a=[A])
    if exists:
        load(lake, mode)
    arrive(lake, b=[B], c=[C])
    with lake.held(new(per_run=["gate"]), lake.sink(**mode)) as report:
        arrive(lake, d=[(4, "d")])
        load(lake, mode, glob=f"in/[{other}].csv")
        versions = lake.versions()
    if "c" in other:
        assert report["outcome"] == "succeeded" and not report["tables"][0]["committed"]
    else:
        assert report["error"]["code"] == "E652"
    assert lake.versions() == versions
    load(lake, mode)
    assert lake.rows() == [A, B, C, (4, "d")]


def test_after_a_forced_refresh_other_jobs_read_their_files_again(lake):
    write_files(lake.folder, {"in/a.csv": text_of(A), "other/b.csv": text_of(B)})
    other = [new("other", "other/*.csv"), lake.sink("other", **APPEND)]
    lake.run(*other)
    load(lake, flags=[*REFRESH, "--force"])
    assert lake.rows() == [A]
    assert loaded(lake.run(*other)) == ["b"] and lake.rows() == [A, B]


def test_another_job_is_first(lake):
    arrive(lake, a=[A])
    load(lake)
    arrive(lake, b=[B])
    with lake.held(new(per_run=["gate"]), lake.sink(**APPEND)) as report:
        lake.they_write(words(7), mode="append")
    assert report["tables"][0]["version"] == 2
    assert load(lake) == [] and lake.rows() == [A, B, (7, "old")]
    assert record(lake)["headrace/1/job.rows/rows"] == -1


def test_the_record_survives_checkpoints_other_writers_and_upkeep(lake):
    lake.they_write(words(), configuration={"delta.checkpointInterval": "4"})
    arrive(lake, a=[A], b=[B])
    load(lake)
    lake.they_merge(words(2, word="theirs"))
    lake.they("table.create_checkpoint()")
    lake.drop_commits_before(2)
    arrive(lake, c=[C])
    assert load(lake) == ["c"]

    assert headrace("compact", lake.path).returncode == 0
    arrive(lake, d=[(4, "d")])
    assert load(lake) == ["d"]
    assert lake.checkpoints() == [2, 4]
    lake.drop_commits_before(4)
    assert load(lake) == []

    # Their checkpoint is now made from ours.
    lake.they("table.optimize.compact()\ntable.create_checkpoint()")
    lake.drop_commits_before(lake.checkpoints()[-1])
    assert headrace("vacuum", lake.path, "--retain", "0s").returncode == 0
    assert load(lake) == []
    assert lake.rows() == [A, (2, "theirs"), C, (4, "d")]
    arrive(lake, a=[(1, "x")])
    lake.refuses("E654", new(), lake.sink(**APPEND))


def test_a_table_that_would_forget_the_record_is_refused(lake):
    lake.write(words(1))
    lake.alter(properties={"delta.setTransactionRetentionDuration": "interval 30 days"})
    arrive(lake, a=[A])
    done = lake.call(new(), lake.sink(**APPEND))
    assert done.returncode in (1, 4) and "delta.setTransactionRetentionDuration" in done.stderr
    assert lake.versions() == [0, 1]


# Tables hold these values for good. A release that gives others must still read them.
FORMAT_1 = {
    "headrace/1/night%2F1%20%C3%A9/file/12-9cf48e23442c24af/in/2024/a%20b.csv": None,
    "headrace/1/night%2F1%20%C3%A9/column/id": 1,
    "headrace/1/night%2F1%20%C3%A9/column/word": 1,
    "headrace/1/night%2F1%20%C3%A9/definition": 1212239029767294080,
    "headrace/1/night%2F1%20%C3%A9/lookups": 7745032724515848614,
    "headrace/1/night%2F1%20%C3%A9/rows": 1,
}


def pinned_job(lake):
    write_files(lake.folder, {**FILES, "in/2024/a b.csv": text_of(A)})
    steps = [lookup(), joined(), transform("filter id > 0", input="step")]
    return [new(glob="in/**/*.csv", job="night/1 é"), *steps, lake.sink("kept", **LAST)]


def test_format_1_is_written(lake):
    lake.run(*pinned_job(lake))
    # A file's times differ from run to run.
    found = {name: None if "/file/" in name and v else v for name, v in record(lake).items()}
    assert found == FORMAT_1
    assert lake.they("table.transaction_version(name)", name=list(FORMAT_1)[-1]) == 1


def test_format_1_is_read(lake):
    lake.they_write(words(1, word="a"))
    lake.commit(*({"txn": {"appId": name, "version": v or 7}} for name, v in FORMAT_1.items()))
    nodes = pinned_job(lake)
    arrive(lake, b=[B])
    assert loaded(lake.run(*nodes)) == ["b"]
    assert codes(lake.run(*nodes, flags=REFRESH)) == []
    assert lake.rows() == [A, B]


def test_a_record_in_a_later_format_is_not_taken_for_none(lake):
    arrive(lake, a=[A])
    load(lake)
    lake.edit("txn", lambda txn: txn.update(appId=txn["appId"].replace("/1/", "/2/", 1)))
    done = lake.call(new(), lake.sink(**APPEND))
    assert done.returncode in (1, 4) and "format" in done.stderr
    assert lake.rows() == [A]


def test_objects_are_fetched_only_while_they_are_new(bucket, proxy, tmp_path):
    lake, glob = Lake(tmp_path, bucket=bucket), f"{bucket.url}/in/*.csv"
    bucket.write({"in/a.csv": text_of(A)})
    # A store's times have whole seconds, so those of a fresh object do not rule out a change.
    time.sleep(4.5)
    assert load(lake, glob=glob) == ["a"]
    bucket.write({"in/b.csv": text_of(B)})
    proxy.reset()
    assert load(lake, glob=glob) == ["b"]
    assert [each.target for each in proxy.requests if "a.csv" in each.target] == []
    bucket.write({"in/a.csv": text_of(A)})
    assert load(lake, glob=glob) == []
    bucket.write({"in/a.csv": text_of((1, "x"))})
    lake.refuses("E654", new(glob=glob), lake.sink(**APPEND))
    assert lake.rows() == [A, B]


@needs_python
def test_a_body_over_groups_is_refused_and_a_bodys_code_may_change(lake):
    write_files(lake.folder, {"bodies.py": "def same(batch):\n    return batch\n"})
    arrive(lake, a=[A])
    body = {"function": "bodies:same", "schema": SCHEMA}
    table = lake.sink("step", **APPEND)
    lake.refuses("E653", new(), step("function", group_by=["id"], **body), table)
    lake.run(new(), step("function", **body), table)
    write_files(lake.folder, {"bodies.py": "def same(rows):\n    return rows\n"})
    arrive(lake, b=[B])
    assert loaded(lake.run(new(), step("function", **body), table)) == ["b"]


@needs_python
def test_python_loads_new_files(lake, monkeypatch):
    monkeypatch.chdir(lake.folder)
    arrive(lake, a=[A])
    rows = hr.scan_csv("in/*.csv", schema={"id": "int", "word": "string"}, new_files_only=True)
    rows.write_delta("t", mode="append")
    arrive(lake, b=[B])
    for _ in range(2):
        rows.write_delta("t", mode="append")
    assert lake.versions() == [0, 1] and lake.rows() == [A, B]
    assert rows.collect()["id"].to_pylist() == [1, 2]

    arrive(lake, a=[C])
    with pytest.raises(hr.errors.HeadraceError, match="E654"):
        rows.write_delta("t", mode="append")
    rows.write_delta("t", mode="append", full_refresh=True)
    assert lake.rows() == [B, C]
    in_memory = hr.from_arrow({"id": [1]})
    for frame in (rows.group_by("id").agg(word="min(word)"), rows.join(in_memory, on="id")):
        with pytest.raises(hr.errors.HeadraceError, match="E653"):
            frame.write_delta("other", mode="append")


def test_the_example(tmp_path):
    """Its files come one a night, and then all at once."""
    example = ROOT / "examples" / "events"

    def run(folder, *names):
        for name in names:
            done = headrace("run", f"{name}.yaml", "--strict", cwd=folder)
            assert done.returncode == 0, done.stderr

    def lines(folder, table):
        rows = Lake(folder, f"out/{table}").rows()
        return [", ".join(map(str, row)) for row in rows]

    nightly, at_once = tmp_path / "nightly", tmp_path / "at_once"
    shutil.copytree(example, nightly, ignore=shutil.ignore_patterns("out", "*.csv"))
    for night, path in enumerate(sorted((example / "data").iterdir())):
        shutil.copy(path, nightly / "data")
        if night == 0:
            run(nightly, "start-history")
        run(nightly, "pipeline", "history", "pipeline", "history")
    shutil.copytree(example, at_once, ignore=shutil.ignore_patterns("out"))
    run(at_once, "pipeline", "start-history", "history")

    assert Lake(nightly, "out/events").versions() == [0, 1, 2]
    assert Lake(nightly, "out/history").versions() == [0, 1, 2, 3]
    for folder in (nightly, at_once):
        assert sorted(path.name for path in (folder / "out/events").glob("day=*")) == [
            f"day=2024-03-0{day}" for day in (1, 2, 3)
        ]
        assert lines(folder, "events") == [
            "1, 2024-03-01, 2024-03-01 09:15:00, 40.00",
            "2, 2024-03-01, 2024-03-02 08:00:00, 15.20",
            "3, 2024-03-02, 2024-03-03 07:45:00, 99.00",
            "4, 2024-03-01, 2024-03-01 23:50:00, 7.25",
            "5, 2024-03-02, 2024-03-02 13:05:00, 61.00",
            "6, 2024-03-03, 2024-03-03 10:20:00, 23.10",
        ]
        assert lines(folder, "history") == [
            "1, 2024-03-01 09:15:00, 2024-03-01, 40.00, None",
            "2, 2024-03-01 11:30:00, 2024-03-01, 125.00, 2024-03-01 18:00:00",
            "2, 2024-03-01 18:00:00, 2024-03-01, 12.50, 2024-03-02 08:00:00",
            "2, 2024-03-02 08:00:00, 2024-03-01, 15.20, None",
            "3, 2024-03-01 16:40:00, 2024-03-01, 99.00, 2024-03-03 07:45:00",
            "3, 2024-03-03 07:45:00, 2024-03-02, 99.00, None",
            "4, 2024-03-01 23:50:00, 2024-03-01, 7.25, None",
            "5, 2024-03-02 13:05:00, 2024-03-02, 61.00, None",
            "6, 2024-03-03 10:20:00, 2024-03-03, 23.10, None",
        ]
