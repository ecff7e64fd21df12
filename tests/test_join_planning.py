"""The planner's rules for joins, on inputs that are large enough for them to act."""

import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import SANITIZED, headrace, run_every_way, write_files

ROWS = 60_000
IDS = range(ROWS)
CONTINUE = {"error_handling": {"strategy": "continue", "dlq": {"path": "bad.csv"}}}

TWO_WAYS = {"as written": ["--no-rewrite"], "planned": ["--threads", "3"]}
ALL_WAYS = TWO_WAYS | {
    "spilling": ["HEADRACE_FORCE_SPILL=1", "--threads", "2"],
    "cluster": ["HEADRACE_FORCE_CLUSTER=3", "HEADRACE_PIECE_BYTES=100000", "--threads", "2"],
}


def node(of_type, name, source=None, /, **config):
    return {"type": of_type, "name": name, "config": config} | ({"input": source} if source else {})


def schema(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


def join(driver, build, where="a.k == b.k", cxl="emit a.*\nemit name = b.name", **config):
    """An inner join of all matches, unless `config` says otherwise."""
    config = {"match": "all", "on_miss": "skip"} | config
    return node("combine", "joined", {"a": driver, "b": build}, where=where, cxl=cxl, **config)


def totals(source, keys, cxl="emit total = sum(v)"):
    return node("aggregate", "totals", source, group_by=keys, cxl=cxl)


def keep(source, condition):
    return node("transform", "kept", source, cxl=f"filter {condition}")


class Job:
    """A folder with inputs, and a pipeline that writes its last node's rows to out.csv."""

    def __init__(self, folder):
        self.folder = folder

    def csv(self, name, types, rows, **config):
        lines = [",".join("" if cell is None else str(cell) for cell in row) for row in rows]
        write_files(self.folder, {f"{name}.csv": "\n".join([",".join(types), *lines, ""])})
        return node("source", name, path=f"{name}.csv", schema=schema(**types), **config)

    def parquet(self, name, columns, group_rows=10_000, page_index=False, **config):
        pq.write_table(
            pa.table(columns),
            self.folder / f"{name}.parquet",
            row_group_size=group_rows,
            write_page_index=page_index,
            use_dictionary=False,
            data_page_size=4096,
        )
        return node("source", name, path=f"{name}.parquet", **config)

    def facts(self, keys=500, **config):
        """Each key is as common as any other, and they come in no order."""
        return self.parquet("facts", {"k": [i * 7919 % keys for i in IDS], "v": IDS}, **config)

    def names(self, keys, **config):
        rows = [(key, f"n{place % 7}") for place, key in enumerate(keys)]
        return self.csv("names", {"k": "int", "name": "string"}, rows, **config)

    def write(self, *nodes, **settings):
        sink = node("sink", "out", nodes[-1]["name"], path="out.csv")
        text = json.dumps({**settings, "nodes": [*nodes, sink]}, indent=1)
        write_files(self.folder, {"pipeline.yaml": text})

    def explain(self, *flags):
        done = headrace("explain", "pipeline.yaml", "--format", "json", *flags, cwd=self.folder)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def nodes(self, *flags):
        return {each["name"]: each for each in self.explain(*flags)["nodes"]}

    def reasons(self, rule, applied):
        notes = [note for note in self.explain()["rewrites"] if note["rule"] == rule]
        return "\n".join(note["why"] for note in notes if note["applied"] == applied)

    def applied(self, rule):
        return self.reasons(rule, True)

    def declined(self, rule):
        assert not self.applied(rule)
        return self.reasons(rule, False)

    def outputs(self, ways=ALL_WAYS, exit_code=0):
        """The files, which must be the same in each way."""
        return run_every_way(self.folder, exit_code=exit_code, ways=TWO_WAYS if SANITIZED else ways)

    def rows(self, ways=ALL_WAYS):
        return self.outputs(ways)["out.csv"].decode().splitlines()[1:]


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def latest_of_each_key(source):
    latest = totals("facts", ["k"], "emit v = max(v)")
    return source, latest, join("facts", "totals", "a.k == b.k and a.v == b.v", "emit a.*")


def test_parquet_is_read_for_each_side_of_a_join(job):
    job.write(*latest_of_each_key(job.facts()))
    assert "each of its 2 readers" in job.applied("read_twice")
    assert job.rows() == [f"{i * 7919 % 500},{i}" for i in IDS[-500:]]


def test_csv_is_read_once_for_both_sides(job):
    rows = [(i % 500, i) for i in IDS]
    job.write(*latest_of_each_key(job.csv("facts", {"k": "int", "v": "int"}, rows)))
    assert "parsing it again would cost more" in job.declined("read_twice")
    assert job.rows(TWO_WAYS) == [f"{k},{v}" for k, v in rows[-500:]]


def test_a_source_that_is_read_twice_gives_no_more_rows_than_it_takes(job):
    job.write(*latest_of_each_key(job.parquet("facts", {"k": [i % 500 for i in IDS], "v": IDS})))
    assert job.applied("read_twice")
    facts = job.nodes("--analyze")["facts"]
    assert facts["rows_in"] >= facts["rows_out"]


def test_a_condition_on_a_key_crosses_the_equality(job):
    job.write(job.facts(), job.names(range(500)), keep("names", "k < 5"), join("facts", "kept"))
    assert "`facts` is filtered by `k < 5`" in job.applied("infer_conditions")
    assert job.nodes()["facts"]["filters"] == ["k < 5"]
    assert len(job.rows()) == ROWS // 100


def test_no_condition_crosses_to_a_side_whose_rows_all_count(job):
    left = join("facts", "kept", on_miss="null_fields")
    job.write(job.facts(), job.names(range(500)), keep("names", "k < 5"), left)
    assert "its rows that match nothing count too" in job.declined("infer_conditions")
    assert len(job.rows(TWO_WAYS)) == ROWS


@pytest.mark.parametrize(
    ("condition", "implied", "count"),
    [
        ('(v < 10 and name != "x") or (v > 59989 and name != "y")', ["v < 10 or v > 59989"], 20),
        ('(v < 10 and name != "x") or name == "y"', [], 10),
    ],
)
def test_an_or_filters_a_side_that_each_branch_tests(job, condition, implied, count):
    job.write(job.facts(), job.names(range(500)), join("facts", "names"), keep("joined", condition))
    assert "implies `b.name" in job.applied("filter_from_or")
    assert job.nodes()["facts"]["filters"] == implied
    assert ("nothing of `facts` alone" in job.reasons("filter_from_or", False)) == (not implied)
    assert len(job.rows(TWO_WAYS)) == count


@pytest.mark.parametrize(
    ("condition", "is_inner", "keys"), [('name == "n1"', True, 1), ("name == null", False, 495)]
)
def test_a_left_join_is_inner_if_a_filter_rejects_its_misses(job, condition, is_inner, keys):
    left = join("facts", "names", on_miss="null_fields")
    job.write(job.facts(), job.names(range(5)), left, keep("joined", condition))
    assert bool(job.applied("outer_to_inner")) == is_inner
    assert len(job.rows(TWO_WAYS)) == keys * ROWS // 500


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("int", [2**63 - 1, 3, 1 - 2**63]),
        ("float", [1e308, 0.1, -1e308]),
        ("decimal", ["9" * 24 + ".5", "0.001", "-" + "9" * 24]),
        ("nullable(int)", [None, None, None]),
    ],
)
def test_totals_ahead_of_a_join_are_exact(job, kind, values):
    facts = job.csv("facts", {"k": "int", "v": kind}, [(i % 50, values[i % 3]) for i in IDS])
    by_name = totals("joined", ["name"], "emit s = sum(v)\nemit a = avg(v)\nemit n = count(*)")
    job.write(facts, job.names([i % 40 for i in range(120)]), join("facts", "names"), by_name)
    assert "`facts` is totalled by k" in job.applied("totals_ahead_of_join")
    assert sum(int(row.split(",")[-1]) for row in job.rows()) == 120 * ROWS // 50


def test_totals_ahead_of_a_left_join_count_no_missing_row(job):
    left = join("names", "facts", cxl="emit k = a.k\nemit v = b.v", on_miss="null_fields")
    counts = totals("joined", ["k"], "emit n = count(v)")
    job.write(job.facts(), job.names([7, 900, *range(500)]), left, counts)
    assert job.applied("totals_ahead_of_join")
    assert job.rows() == ["7,240", "900,0", *(f"{k},120" for k in range(500) if k != 7)]


def test_rows_with_keys_of_their_own_are_not_totalled_ahead(job):
    job.write(job.facts(ROWS), job.names(IDS), join("facts", "names"), totals("joined", ["name"]))
    assert "too few of its rows share their keys" in job.declined("totals_ahead_of_join")
    assert sum(int(row.split(",")[1]) for row in job.rows(TWO_WAYS)) == sum(IDS)


@pytest.mark.parametrize(("match", "groups"), [("first", 500), ("all", 1000)])
def test_a_group_key_is_carried_only_if_the_match_is_single(job, match, groups):
    names = job.names([*range(500), *range(500)])
    by_both = totals("joined", ["name", "k"])
    job.write(job.facts(), names, join("facts", "names", match=match), by_both)
    assert ("groups by k alone" in job.applied("carry_group_keys")) == (match == "first")
    assert ("groups by name too" in job.reasons("carry_group_keys", False)) == (match == "all")
    assert len(job.rows()) == groups


def small_drives(**config):
    return join("names", "facts", cxl="emit name = a.name\nemit v = b.v", **config)


def test_the_smaller_side_is_built_and_the_sequence_restored(job):
    job.write(job.facts(ROWS // 2), job.names([9, 70, 3, 9]), small_drives())
    assert "runs as `facts`" in job.applied("build_smaller_side")
    assert job.rows() == [
        f"n{place},{i}"
        for place, key in enumerate([9, 70, 3, 9])
        for i in IDS
        if i * 7919 % (ROWS // 2) == key
    ]


def test_a_join_that_picks_a_match_keeps_its_sides_and_is_reduced(job):
    job.write(job.facts(ROWS // 2), job.names([0, 7919]), small_drives(match="first"))
    assert "picks or collects" in job.declined("build_smaller_side")
    assert "`facts` is first cut to the keys of `names`" in job.applied("semi_join_reduction")
    assert job.rows() == ["n0,0", "n1,1"]


def test_an_input_that_mostly_matches_is_not_reduced(job):
    job.write(job.facts(), job.names(range(500)), small_drives(match="first"))
    assert "about 100% of its rows have" in job.declined("semi_join_reduction")
    assert len(job.rows(TWO_WAYS)) == 500


def three_way(job, inputs, cxl="emit name = n.name\nemit v = f.v\nemit shop = o.shop"):
    """Three names have 720 orders, which have two facts each."""
    orders = job.parquet("orders", {"k": range(ROWS // 2), "shop": [i % 250 for i in IDS[::2]]})
    sources = {"n": "names", "o": "orders", "f": "facts"}
    config = {"where": "n.k == o.shop and o.k == f.k", "match": "all", "on_miss": "skip"}
    joined = node("combine", "joined", {each: sources[each] for each in inputs}, cxl=cxl, **config)
    return job.facts(ROWS // 2), job.names([8, 2, 6]), orders, joined


@pytest.mark.parametrize(
    ("cxl", "repair"),
    [
        ("emit s = sum(v)", "the groups of the next Aggregate are then sorted"),
        ("emit a = first(v)\nemit z = last(v)\nemit all = collect(v)", "the rows are then sorted"),
    ],
)
def test_reordered_joins_leave_totals_their_sequence(job, cxl, repair):
    job.write(*three_way(job, "nof"), totals("joined", ["shop", "name"], cxl))
    assert repair in job.applied("reorder_joins")
    assert [row[:4] for row in job.rows()] == ["8,n0", "2,n1", "6,n2"]


def test_joins_in_a_good_order_stay(job):
    orders = job.parquet("orders", {"k": range(500)})
    inputs = {"f": "facts", "n": "names", "o": "orders"}
    config = {"where": "f.k == n.k and f.v % 500 == o.k", "match": "all", "on_miss": "skip"}
    joined = node("combine", "joined", inputs, cxl="emit f.*\nemit name = n.name", **config)
    job.write(job.facts(), job.names(range(5)), orders, joined)
    assert "no other order is much cheaper" in job.declined("reorder_joins")
    assert len(job.rows(TWO_WAYS)) == ROWS // 100


def test_reordered_joins_give_the_same_dead_letters(job):
    job.write(*three_way(job, "nof", "emit share = n.k / (f.v % 7)"), **CONTINUE)
    assert job.applied("reorder_joins")
    assert job.outputs(exit_code=2)["bad.csv"].count(b"combine_output_row") > 10


def sorted_pair(job, driver_keys, build_keys, order="k"):
    """The build side is too large to be held as a table."""
    wide = [(key, f"{i:080}") for i, key in enumerate(build_keys)]
    types = {"k": "nullable(int)", "v": "int"}
    return (
        job.csv("facts", types, zip(driver_keys, IDS, strict=True), sort_order=[order]),
        job.csv("names", {"k": "nullable(int)", "name": "string"}, wide, sort_order=[order]),
    )


@pytest.mark.large
@pytest.mark.parametrize(
    ("driver_key", "build_key", "order"),
    [
        pytest.param(lambda i: i // 2, lambda i: i // 3 * 2, "k", id="repeats"),
        pytest.param(lambda i: -i, lambda i: -2 * i, {"field": "k", "order": "desc"}, id="falling"),
        pytest.param(*[lambda i: i if i < 50_000 else None] * 2, "k", id="nulls"),
        pytest.param(lambda i: i, lambda i: max(i, 50_000), "k", id="a long run"),
        pytest.param(lambda i: i % 50_000, lambda i: i, "k", id="driver out of order"),
        pytest.param(lambda i: i, lambda i: i * 7919 % 50_000, "k", id="build out of order"),
    ],
)
def test_sorted_inputs_merge(job, driver_key, build_key, order):
    driver, build = list(map(driver_key, IDS)), list(map(build_key, IDS))
    full = join("facts", "names", on_miss="null_fields", on_miss_build="null_fields")
    job.write(*sorted_pair(job, driver, build, order), full)
    assert "both inputs are sorted" in job.applied("merge_join")
    matches = Counter(key for key in build if key is not None)
    driven = set(driver) - {None}
    unpaired = sum(key not in driven for key in build)
    assert len(job.rows()) == sum(max(matches[key], 1) for key in driver) + unpaired


def test_one_sorted_input_does_not_merge(job):
    job.write(job.facts(), job.names(range(5), sort_order=["k"]), join("facts", "names"))
    assert "`facts` is not known to be sorted by the keys" in job.declined("merge_join")
    assert len(job.rows(TWO_WAYS)) == ROWS // 100


def sums_by(rows):
    sums = Counter()
    for *key, value in rows:
        sums[",".join("" if each is None else str(each) for each in key)] += value
    return [f"{key},{total}" for key, total in sums.items()]


@pytest.mark.parametrize("period", [ROWS, 50_000], ids=["sorted", "out of order"])
def test_partly_sorted_rows_are_totalled_a_run_at_a_time(job, period):
    rows = [(i % period // 9, i * 31 % 5, i) for i in IDS]
    facts = job.csv("facts", {"k": "int", "g": "int", "v": "int"}, rows, sort_order=["k"])
    job.write(facts, totals("facts", ["k", "g"]))
    assert "the groups of one k at a time" in job.applied("one_run_at_a_time")
    assert job.rows() == sums_by(sorted(rows, key=lambda row: row[0]))


def test_runs_do_not_span_files(job):
    write_files(job.folder, {"a.csv": "k,g,v\n1,1,1\n2,1,2\n", "b.csv": "k,g,v\n1,1,4\n"})
    types = schema(k="int", g="int", v="int")
    facts = node("source", "facts", paths=["a.csv", "b.csv"], schema=types, sort_order=["k"])
    job.write(facts, totals("facts", ["k", "g"]))
    assert "only within each file" in job.declined("one_run_at_a_time")
    assert job.rows(TWO_WAYS) == ["1,1,5", "2,1,2"]


@pytest.mark.large
@pytest.mark.parametrize(
    "key",
    [
        pytest.param(lambda i: i // 3 - 5000, id="rising"),
        pytest.param(lambda i: i // 3 % 15_000, id="rising twice"),
        pytest.param(lambda i: i // 3 if i < ROWS - 1 else 0, id="the last is low"),
        pytest.param(lambda i: None if i == 50_000 else i // 3, id="a late null"),
        pytest.param(lambda i: min(i // 3, 10_000), id="a long last run"),
        pytest.param(lambda i: i * 7919 % 5000 if i < 50_000 else i * 10**12, id="dense, sparse"),
        pytest.param(lambda i: 2**63 - 1 - i % 999 if i < 30_000 else i % 999 - 2**63, id="ends"),
    ],
)
def test_totals_do_not_depend_on_how_keys_begin(job, key):
    rows = [(key(i), i) for i in IDS]
    job.write(job.csv("facts", {"k": "nullable(int)", "v": "int"}, rows), totals("facts", ["k"]))
    assert job.rows() == sums_by(rows)
