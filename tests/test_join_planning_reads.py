"""What planned joins do to reads: the samples behind estimates, and key filters."""

import gzip
import json
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import headrace, write_files
from jobs import peak_megabytes
from test_join_planning import (
    ALL_WAYS,
    CONTINUE,
    IDS,
    ROWS,
    TWO_WAYS,
    Job,
    join,
    keep,
    node,
    schema,
    small_drives,
    three_way,
    totals,
)


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def write_facts(path, rows):
    """In the format that the name shows."""
    table = pa.table(dict(zip(["k", "v", "s"], zip(*rows, strict=True), strict=True)))
    text = ("k,v,s\n" + "".join(f"{k},{v},{s}\n" for k, v, s in rows)).encode()
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=10_000)
    elif path.suffix == ".arrow":
        with pa.ipc.new_file(path, table.schema) as writer:
            writer.write_table(table, 2000)
    elif path.suffix == ".zst":
        path.write_bytes(pa.compress(text, "zstd", asbytes=True))
    else:
        path.write_bytes(gzip.compress(text, 1) if path.suffix == ".gz" else text)
    return node("source", "facts", path=path.name, schema=schema(k="int", v="int", s="string"))


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "csv.zst", "parquet", "arrow"])
@pytest.mark.parametrize("is_repetitive", [False, True])
def test_estimates_are_near_the_measured_rows(job, suffix, is_repetitive):
    rows = [
        (i % 100, i, "the north-east and the isles" if is_repetitive else f"{i**3 % 999983:x}")
        for i in IDS
    ]
    facts = write_facts(job.folder / f"facts.{suffix}", rows)
    job.write(facts, job.names(range(100)), keep("facts", "v % 4 == 0"), join("kept", "names"))
    nodes = job.nodes("--analyze")
    for name, count in {"names": 100, "kept": ROWS // 4, "joined": ROWS // 4}.items():
        assert nodes[name]["rows_out"] == count
        assert count / 3 < nodes[name]["estimated_rows"] < count * 3, name


def test_the_text_sets_the_estimate_beside_the_measure(job):
    job.write(job.facts(), job.names(range(500)), join("facts", "names"))
    text = headrace("explain", "pipeline.yaml", "--analyze", cwd=job.folder).stdout
    assert "estimated: 60,000 rows out\n      measured: 60,000 rows in, 60,000 out" in text


def test_a_condition_of_the_join_counts_once(job):
    where = 'a.k == b.k and b.name == "n1"'
    job.write(job.facts(), job.names(range(500)), join("facts", "names", where))
    joined = job.nodes("--analyze")["joined"]
    assert joined["rows_out"] / 2 < joined["estimated_rows"] < joined["rows_out"] * 2


def test_a_key_that_no_source_tells_is_taken_to_match(job):
    cxl = "emit k = (a.v + b.k) % 50"
    first = join("facts", "names", cxl=cxl) | {"name": "first"}
    fifty = job.csv("fifty", {"k": "int", "name": "int"}, [(i, i) for i in range(50)])
    job.write(job.facts(), job.names(range(500)), fifty, first, join("first", "fifty"))
    joined = job.nodes("--analyze")["joined"]
    assert joined["rows_out"] == ROWS
    assert ROWS / 2 < joined["estimated_rows"] < ROWS * 2


def test_folders_tell_the_values_of_their_key(job):
    table = pa.table({"k": [i % 40 for i in IDS], "v": IDS})
    pq.write_to_dataset(table, job.folder / "facts", partition_cols=["k"])
    facts = node("source", "facts", path="facts", type="parquet")
    job.write(facts, job.names([3, 5, 8]), join("facts", "names"))
    joined = job.nodes("--analyze")["joined"]
    assert joined["rows_out"] == 3 * ROWS // 40
    assert joined["rows_out"] / 2 < joined["estimated_rows"] < joined["rows_out"] * 2


def test_a_pipe_is_not_sampled(job):
    facts = node("source", "facts", path="-", type="csv", schema=schema(k="int", v="int"))
    job.write(facts, job.names([0, ROWS - 1]), small_drives())
    assert "the size of `facts` is not known" in job.declined("build_smaller_side")
    text = "k,v\n" + "".join(f"{i},{i}\n" for i in IDS)
    done = headrace("run", "pipeline.yaml", cwd=job.folder, input=text)
    assert done.returncode == 0, done.stderr
    assert (job.folder / "out.csv").read_text() == f"name,v\nn0,0\nn1,{ROWS - 1}\n"


@pytest.mark.large
def test_a_sample_of_long_rows_keeps_the_memory_limit(job):
    table = pa.table({"k": range(2500), "s": [f"{i:030000}" for i in range(2500)]})
    pq.write_table(table, job.folder / "facts.parquet", use_dictionary=False, write_batch_size=16)
    facts = node("source", "facts", path="facts.parquet")
    job.write(facts, job.names([77]), keep("facts", 's.contains("77")'), join("kept", "names"))
    assert peak_megabytes(job.folder, "--memory-limit", "32M", "--threads", "2") <= 32


def test_a_misleading_sample_changes_no_byte(job):
    # A short file is sampled from its start, where no row passes the filter.
    rows = [(i % 500, i) for i in IDS]
    facts = job.csv("facts", {"k": "int", "v": "int"}, rows)
    names = job.parquet("names", {"k": IDS, "name": IDS})
    job.write(facts, names, keep("facts", "v >= 40000"), join("kept", "names"))
    assert job.nodes()["kept"]["estimated_rows"] < 20_000 / 10
    assert job.applied("build_smaller_side")
    assert job.rows() == [f"{k},{v},{k}" for k, v in rows[40_000:]]


@pytest.mark.large
def test_made_up_estimates_change_no_byte(job):
    job.write(*three_way(job, "ofn"))
    seeds = [f"HEADRACE_FORCE_ESTIMATES={seed}" for seed in range(8)]
    plans = {json.dumps(job.explain(seed)["stages"]) for seed in seeds}
    assert len(plans) > 1
    assert len(job.rows(TWO_WAYS | {seed: [seed] for seed in seeds})) == 3 * 240 * 2


def rising_facts(job, **config):
    return job.parquet("facts", {"k": IDS, "v": IDS}, **config)


def rows_read(job, name="facts"):
    return job.nodes("--analyze", "--threads", "1")[name]["rows_in"]


def test_keys_skip_row_groups(job):
    job.write(rising_facts(job), job.names([5, 55_555]), join("facts", "names"))
    assert "filter `k` in the read of `facts`" in job.applied("key_filter")
    assert rows_read(job) == 20_000
    assert job.rows() == ["5,5,n0", "55555,55555,n1"]


def test_keys_skip_pages(job):
    facts = rising_facts(job, group_rows=ROWS, page_index=True)
    job.write(facts, job.names([5, 55_555]), join("facts", "names"))
    assert rows_read(job) < ROWS / 10
    assert job.rows() == ["5,5,n0", "55555,55555,n1"]


def partitions(job, cells=range(1000)):
    text = "v\n" + "".join(f"{cell}\n" for cell in cells)
    write_files(job.folder, {f"facts/k={k}/data.csv": text for k in range(6)})
    return node("source", "facts", path="facts", type="csv", schema=schema(v="int", k="int"))


def test_keys_skip_partitions(job):
    job.write(partitions(job), job.names([4, 1, 9]), join("facts", "names"))
    assert rows_read(job) == 2000
    assert job.rows() == [f"{v},{k},{n}" for k, n in [(1, "n1"), (4, "n0")] for v in range(1000)]


def test_keys_travel_along_a_chain(job):
    orders = job.parquet("orders", {"k": IDS, "shop": IDS})
    first = join("facts", "orders", cxl="emit a.*\nemit shop = b.shop", match="first")
    nodes = rising_facts(job), orders, job.names([5]), first | {"name": "ordered"}
    job.write(*nodes, join("ordered", "names"))
    assert (rows_read(job), rows_read(job, "orders")) == (10_000, 10_000)
    assert job.rows() == ["5,5,5,n0"]


def test_keys_travel_through_an_aggregate(job):
    counts = totals("facts", ["k"], "emit n = count(*)")
    job.write(rising_facts(job), job.names([5]), counts, join("totals", "names"))
    assert "in the read of `facts`" in job.applied("key_filter")
    assert rows_read(job) == 10_000
    assert job.rows() == ["5,1,n0"]


def test_a_filter_that_rejects_little_turns_itself_off(job):
    def dropped(keys):
        job.write(job.facts(), job.names(range(keys)), join("facts", "names"))
        assert len(job.rows(TWO_WAYS)) == keys * ROWS // 500
        return job.nodes("--analyze", "--threads", "1")["facts"]["rows_dropped_by_keys"]

    assert dropped(250) == ROWS // 2
    assert 0 < dropped(495) < ROWS // 100 / 2


def test_keys_filter_no_driver_whose_misses_count(job):
    job.write(rising_facts(job), job.names([5]), join("facts", "names", on_miss="null_fields"))
    assert "driver rows that match nothing count too" in job.declined("key_filter")
    assert len(job.rows(TWO_WAYS)) == ROWS


def test_keys_do_not_pass_a_step_that_can_fail(job):
    shares = node("transform", "shares", "facts", cxl="emit share = 1 / (v - 40000)")
    job.write(rising_facts(job), job.names([5]), shares, join("shares", "names"), **CONTINUE)
    assert "`shares` can fail" in job.declined("key_filter")
    assert job.outputs(exit_code=2)["bad.csv"].count(b"transform:shares") == 1


DAY, MIDNIGHT = date(2000, 1, 1), datetime(2000, 1, 1)
NAN = float("nan")
# The key of each fact, the keys to look for, and the facts that have them.
KEYS = {
    "negative": (lambda i: i - 30_000, [-30_000, -1, 29_999, 30_000], [0, 29_999, 59_999]),
    "both ends": (
        lambda i: i - 2**63 if i < 30_000 else 2**63 - ROWS + i,
        [2**63 - 1, -(2**63)],
        [0, 59_999],
    ),
    "sparse, with nulls": (lambda i: i * 10**12 if i % 9 else None, [None, 0, 10**12], [1]),
    "only nulls": (lambda i: i, pa.array([None], pa.int64()), []),
    "no keys": (lambda i: i, pa.array([], pa.int64()), []),
    "int, decimal": (lambda i: i, [Decimal("5.00"), Decimal("6.50")], [5]),
    "decimal, int": (lambda i: Decimal(i) / 4, [5, 14_999], [20, 59_996]),
    "two scales": (lambda i: Decimal(i) / 4, [Decimal("5.2500"), Decimal("5.5001")], [21]),
    "int, float": (lambda i: 2**53 + i, [2.0**53, 2.0**53 + 2, NAN], [0, 2]),
    "float": (lambda i: {3: NAN, 40_000: -0.0}.get(i, i + 1.0), [0.0, NAN], [3, 40_000]),
    "date, time": (lambda i: DAY + timedelta(i), [MIDNIGHT, MIDNIGHT + timedelta(1, 1)], [0]),
    "time, date": (lambda i: MIDNIGHT + timedelta(hours=i), [DAY + timedelta(2000)], [48_000]),
    "text": (lambda i: f"{'a' if i < 40_000 else 'é'}{i:05}", ["", "é59999"], [59_999]),
    "long text": (lambda i: f"{i:0100}", [f"{59_999:0100}"], [59_999]),
}


@pytest.mark.large
@pytest.mark.parametrize(("key", "wanted", "found"), KEYS.values(), ids=KEYS)
def test_a_key_filter_drops_no_row_that_matches(job, key, wanted, found):
    facts = job.parquet("facts", {"k": list(map(key, IDS)), "v": IDS}, page_index=True)
    job.write(facts, job.parquet("keys", {"k": wanted}), join("facts", "keys", cxl="emit v = a.v"))
    assert job.rows(TWO_WAYS) == list(map(str, found))


def test_a_default_can_be_a_key(job):
    columns = {"k": [i if i >= 10_000 else None for i in IDS], "v": IDS}
    facts = job.parquet("facts", columns, schema=[{"name": "k", "type": "int", "default": 7}])
    job.write(facts, job.names([7]), join("facts", "names"))
    assert job.rows(TWO_WAYS) == [f"7,{v},n0" for v in range(10_000)]


@pytest.mark.parametrize("layout", ["csv", "parquet", "partitions"])
def test_bad_rows_that_match_nothing_are_still_dead_letters(job, layout):
    cells = ["x" if i % 10_000 == 9 else str(i) for i in IDS]
    if layout == "csv":
        facts = job.csv("facts", {"k": "int", "v": "int"}, enumerate(cells))
    elif layout == "parquet":
        facts = job.parquet("facts", {"k": IDS, "v": cells}, schema=schema(k="int", v="int"))
    else:
        facts = partitions(job, cells[:1000])
    job.write(facts, job.names([5]), join("facts", "names"), **CONTINUE)
    assert job.applied("key_filter")
    assert job.outputs(exit_code=2)["bad.csv"].count(b"\n") == 1 + 6


def test_a_declared_order_is_verified_in_rows_that_match_nothing(job):
    columns = {"k": [i if i != 50_000 else 9 for i in IDS], "v": IDS}
    facts = job.parquet("facts", columns, sort_order=["k"], on_unsorted="error")
    job.write(facts, job.names([5]), join("facts", "names"))
    assert job.applied("key_filter")
    assert job.outputs(exit_code=1) == {}


@pytest.mark.large
@pytest.mark.parametrize("way", ["spilling", "cluster"])
def test_a_damaged_row_that_matches_nothing_fails_as_written_or_changes_no_byte(job, way):
    text = pa.array([b"\xff" if i == 1 else b"a" for i in IDS]).view(pa.string())
    facts = job.parquet("facts", {"k": IDS, "v": text}, sort_order=["k"])
    job.write(facts, job.names(IDS[::3], sort_order=["k"]), join("facts", "names"))
    written = headrace("run", "pipeline.yaml", "--no-rewrite", cwd=job.folder)
    assert written.returncode == 4
    assert headrace("run", "pipeline.yaml", cwd=job.folder).returncode == 0
    usual = (job.folder / "out.csv").read_text()
    assert usual.count("\n") == 1 + len(IDS[::3])
    tuned = headrace("run", "pipeline.yaml", "--force", *ALL_WAYS[way], cwd=job.folder)
    assert tuned.returncode == 0 or tuned.stderr == written.stderr
    assert (job.folder / "out.csv").read_text() == usual
