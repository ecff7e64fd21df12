"""Partitioned folders, against pyarrow, DuckDB and Polars."""

from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from urllib.parse import quote

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import IN_PIECES, headrace, read_files, run_every_way, write_files
from jobs import job, peak_megabytes, planned, run

PLACES = ["a b", "a/b", "../../up", "100%", "k=v", "Zürich", None, "a b"]
TABLE = pa.table(
    {
        "n": range(len(PLACES)),
        "year": [2023, 2024] * 4,
        "day": [date(2024, 1, 1 + n % 3) for n in range(len(PLACES))],
        "place": PLACES,
    }
)
KEYS = ["year", "day", "place"]
SALES = {
    "path": "in.csv",
    "schema": [{"name": "k", "type": "string"}, {"name": "n", "type": "int"}],
}


def in_order(rows):
    return sorted(rows, key=lambda row: row["n"])


def write_with_pyarrow(folder):
    for row in TABLE.to_pylist():
        # As pyarrow's datasets name their folders.
        names = [pa.scalar(row[key]).cast(pa.string()).as_py() for key in KEYS]
        names = ["__HIVE_DEFAULT_PARTITION__" if n is None else quote(n, safe="") for n in names]
        place = folder.joinpath(*(f"{key}={name}" for key, name in zip(KEYS, names, strict=True)))
        place.mkdir(parents=True)
        pq.write_table(pa.table({"n": [row["n"]]}), place / "part-0.parquet")
    write_files(folder, {"_SUCCESS": "", ".part-0.crc": "x", "_temporary/0/part.parquet": "x"})


WRITERS = {
    "pyarrow": write_with_pyarrow,
    "duckdb": lambda to: duckdb.from_arrow(TABLE).write_parquet(str(to), partition_by=KEYS),
    "polars": lambda to: pl.DataFrame(TABLE).write_parquet(to, partition_by=KEYS),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_reads_the_folders_of_others(tmp_path, writer):
    WRITERS[writer](tmp_path / "in")
    run(tmp_path, {"path": "in"}, {"path": "out.parquet"})
    assert in_order(pq.read_table(tmp_path / "out.parquet").to_pylist()) == TABLE.to_pylist()


def test_others_read_our_folders(tmp_path):
    pq.write_table(TABLE, tmp_path / "in.parquet")
    run(tmp_path, {"path": "in.parquet"}, {"path": "out", "type": "parquet", "partition_by": KEYS})
    out = tmp_path / "out"
    assert (out / "year=2023/day=2024-01-03/place=..%2F..%2Fup/data.parquet").exists()
    assert in_order(pl.read_parquet(out, hive_partitioning=True).to_dicts()) == TABLE.to_pylist()
    theirs = duckdb.read_parquet(f"{out}/**/*.parquet", hive_partitioning=True).to_arrow_table()
    assert in_order(theirs.to_pylist()) == TABLE.to_pylist()


@pytest.mark.parametrize("kind", ["csv", "json", "parquet", "arrow"])
def test_any_value_makes_the_round_trip_in_any_format(tmp_path, kind):
    keys = ["", ".", "..", "/", "\n", "%41", "007", "NULL", "__HIVE_DEFAULT_PARTITION__", None] * 2
    table = pa.table({"n": range(len(keys)), "_k": keys})
    pq.write_table(table, tmp_path / "in.parquet", row_group_size=3)
    job(tmp_path, {"path": "in.parquet"}, {"path": "out", "type": kind, "partition_by": "_k"})
    files = run_every_way(tmp_path)
    assert len(files) == 10 and all(name.startswith("out/%5Fk=") for name in files)
    write_files(tmp_path, files)
    source = {"path": "out", "schema": [{"name": "n", "type": "int"}]}
    run(tmp_path, source, {"path": "back.parquet", "sort_order": ["n"]})
    assert pq.read_table(tmp_path / "back.parquet").equals(table)


def test_a_rerun_replaces_the_partitions_that_it_writes(tmp_path):
    sink = {"path": "out", "type": "csv", "partition_by": "k", "split": {"max_records": 2}}
    write_files(tmp_path, {"in.csv": "k,n\na,1\nb,2\na,3\na,4\n"})
    run(tmp_path, SALES, sink | {"sort_order": [{"field": "n", "order": "desc"}]})
    assert read_files(tmp_path / "out") == {
        "k=a/data_0001.csv": b"n\n4\n3\n",
        "k=a/data_0002.csv": b"n\n1\n",
        "k=b/data_0001.csv": b"n\n2\n",
    }
    write_files(tmp_path, {"out/k=a/older.csv": "n\n9\n", "out/k=a/_SUCCESS": ""})
    before = read_files(tmp_path / "out")
    write_files(tmp_path, {"in.csv": "k,n\na,5\nc,oops\n"})
    assert headrace("run", "pipeline.yaml", cwd=tmp_path).returncode != 0
    write_files(tmp_path, {"in.csv": "k,n\na,5\nc,6\n"})
    run(tmp_path, SALES, sink | {"if_exists": "error"}, exit_code=4)
    assert read_files(tmp_path / "out") == before
    run(tmp_path, SALES, sink | {"if_exists": "overwrite"})
    assert read_files(tmp_path / "out") == {
        "k=a/_SUCCESS": b"",
        "k=a/data_0001.csv": b"n\n5\n",
        "k=b/data_0001.csv": b"n\n2\n",
        "k=c/data_0001.csv": b"n\n6\n",
    }


@pytest.fixture(params=[[], IN_PIECES], ids=["local", "cluster"])
def write(request, tmp_path):
    """Writes rows to the partitions of `out`. A run that stops must leave every file as it was."""

    def write_rows(rows, refusal=None, key_type="string", **sink):
        write_files(tmp_path, {"in.csv": "k,n,m\n" + "".join(f"{row},0\n" for row in rows)})
        schema = [{"name": "k", "type": key_type}, *({"name": n, "type": "int"} for n in "nm")]
        sink = {"path": "out", "type": "csv", "partition_by": "k"} | sink
        job(tmp_path, {"path": "in.csv", "schema": schema}, sink)
        before = read_files(tmp_path)
        done = headrace("run", "pipeline.yaml", *request.param, cwd=tmp_path)
        if refusal:
            assert done.returncode in (1, 4) and refusal in done.stderr, done.stderr
            assert read_files(tmp_path) == before
        else:
            assert done.returncode == 0, done.stderr
        return read_files(tmp_path / "out")

    return write_rows


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_unasked_a_partition_gets_only_the_bytes_that_it_has(write, tmp_path, kind):
    first = write(["a,1", "a,2"], type=kind)
    assert write(["a,1", "a,2"], type=kind) == first
    write(["b,3", "a,9"], "if_exists", type=kind)
    both = write(["b,3", "a,1", "a,2"], type=kind)
    assert list(both) == [f"k=a/data.{kind}", f"k=b/data.{kind}"]
    write(["a,9"], "E563", type=kind)
    assert headrace("run", "pipeline.yaml", "--force", cwd=tmp_path).returncode == 0
    assert read_files(tmp_path / "out") != both


def test_replace_all_removes_the_data_and_nothing_else(write, tmp_path):
    kept = [
        "README.md",
        "_SUCCESS",
        "k=b/notes.txt",
        "k=b/schema.json",
        "mine/a.csv",
        "k=b/_x/a.csv",
    ]
    gone = ["k=a/old.csv.gz", "k=b/part-00000", "k=b/data.parquet", "k=c/sub/a.csv", "data.csv"]
    write_files(tmp_path / "out", dict.fromkeys([*kept, *gone, "j=1/k=a/a.csv"], "x"))
    assert set(write(["a,1"], if_exists="replace_all")) == {*kept, "k=a/data.csv"}
    assert not (tmp_path / "out/k=c").exists() and not (tmp_path / "out/j=1").exists()
    assert set(write([], if_exists="replace_all")) == set(kept)


@pytest.mark.parametrize(
    ("key_type", "cell", "folder"),
    [
        ("string", "New York", "k=New%20York"),
        ("int", "1", "k=01"),
        ("int", "1", "k=1.0"),
        ("nullable(int)", "", "k=NULL"),
        ("bool", "true", "k=True"),
        ("decimal", "1.5", "k=1.50"),
        ("date", "2024-01-02", "k=2024-01-02%2000%3A00%3A00"),
        ("date_time", "2024-01-02T03:04:05", "k=2024-01-02 03%3A04%3A05.000000"),
    ],
)
def test_a_partition_is_found_by_its_value(write, tmp_path, key_type, cell, folder):
    write_files(tmp_path / "out", {f"{folder}/theirs.csv": "n,m\n1,0\n"})
    (tmp_path / "out" / folder / "theirs.csv").chmod(0o600)
    write([f"{cell},2"], "E563", key_type)
    after = write([f"{cell},2"], None, key_type, if_exists="overwrite")
    assert after == {f"{folder}/data.csv": b"n,m\n2,0\n"}
    assert (tmp_path / "out" / folder / "data.csv").stat().st_mode & 0o777 == 0o600


def test_texts_that_only_look_alike_are_two_partitions(write):
    write(["01,1"])
    assert list(write(["1,2"], if_exists="overwrite")) == ["k=01/data.csv", "k=1/data.csv"]


def test_another_layout_of_keys_is_refused(write, tmp_path):
    write(["a,1"])
    for if_exists in ("overwrite", "unique_suffix"):
        write(["b,1"], "E564", partition_by=["k", "n"], if_exists=if_exists)
    after = write(["b,1"], partition_by=["k", "n"], if_exists="replace_all")
    assert list(after) == ["k=b/n=1/data.csv"]
    write(["c,1"], "E564", partition_by=["n", "k"])
    write_files(tmp_path, {"out/lookup.csv": "mine"})
    write(["c,1"], "lookup.csv", if_exists="replace_all")


def test_the_jobs_own_files_may_lie_beside_the_partitions(write, tmp_path):
    write(["a,1"], path=".", if_exists="replace_all")
    assert set(read_files(tmp_path)) == {"in.csv", "k=a/data.csv", "pipeline.yaml"}


@pytest.mark.parametrize(
    ("link", "target"), [("k=a", "../cold"), ("k=a/data.csv", "../../cold/data.csv")]
)
def test_nothing_behind_a_link_goes(write, tmp_path, link, target):
    write_files(tmp_path, {"cold/data.csv": "n,m\n1,0\n"})
    (tmp_path / "out" / link).parent.mkdir(parents=True)
    (tmp_path / "out" / link).symlink_to(target)
    write(["a,1"])
    write(["a,2"], "E565", if_exists="overwrite")
    write(["b,2"], "E565", if_exists="replace_all")


def test_two_partitions_cannot_share_a_folder(write, tmp_path):
    for folder in ("cold", "out"):
        (tmp_path / folder).mkdir()
    for key in "ab":
        (tmp_path / f"out/k={key}").symlink_to("../cold")
    write(["a,1", "b,2"], "E322")
    write(["a,1"])
    write(["b,2"], "E565")


def test_a_table_takes_no_loose_files(write, tmp_path):
    (tmp_path / "out/_delta_log").mkdir(parents=True)
    write(["a,1"], "Delta", if_exists="replace_all")


def test_of_two_rival_runs_only_one_fills_a_partition(tmp_path):
    runs = []
    for name in "ab":
        write_files(tmp_path / name, {"in.csv": f"k,n\nx,{ord(name)}\n"})
        job(tmp_path / name, SALES, {"path": "../out", "type": "csv", "partition_by": "k"})
        runs.append(partial(headrace, "run", "pipeline.yaml", cwd=tmp_path / name))
    with ThreadPoolExecutor() as pool:
        codes = list(pool.map(lambda start: start().returncode, runs))
    assert sorted(codes) == [0, 4]
    assert read_files(tmp_path / "out") == {"k=x/data.csv": b"n\n%d\n" % b"ab"[codes.index(0)]}


def write_part(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pl.DataFrame(table)
    getattr(frame, f"write_{path.suffix[1:]}")(path)


@pytest.mark.parametrize("kind", ["csv", "ndjson", "parquet", "ipc"])
def test_a_key_hides_no_other_value(tmp_path, kind):
    schema = [{"name": "n", "type": "int"}, {"name": "k", "type": "nullable(int)"}]
    source = {"path": "in", "schema": schema, "on_unmapped": {"mode": "reject"}}
    write_part(tmp_path / f"in/k=01/a.{kind}", {"n": [1, 2], "k": [1, 1]})
    write_part(tmp_path / f"in/k=2/a.{kind}", {"n": [3]})
    write_part(tmp_path / f"in/k=NULL/a.{kind}", pa.table({"n": [4], "k": pa.nulls(1, pa.int64())}))
    job(tmp_path, source, {"path": "out.csv"})
    assert run_every_way(tmp_path) == {"out.csv": b"n,k\n1,1\n2,1\n3,2\n4,\n"}

    write_part(tmp_path / f"in/k=2/a.{kind}", {"n": [3, 5], "k": [2, 7]})
    said = run(tmp_path, source, {"path": "out.csv"}, exit_code=4).stderr
    assert "E568" in said and "`k`" in said and "partitioned: false" in said
    run(tmp_path, source | {"partitioned": False}, {"path": "out.csv"})
    assert (tmp_path / "out.csv").read_text() == "n,k\n1,1\n2,1\n3,2\n5,7\n4,\n"


def test_an_empty_row_does_not_differ_from_its_key(tmp_path):
    write_files(tmp_path, {"in/k=a/a.csv": "k,n\na,1\n,\na,2\n"})
    run(tmp_path, SALES | {"path": "in"}, {"path": "out.csv"})
    assert (tmp_path / "out.csv").read_text() == "k,n\na,1\na,2\n"


def test_a_file_without_a_header_may_not_repeat_its_key(tmp_path):
    source = SALES | {"path": "in", "options": {"has_header": False}}
    write_files(tmp_path, {"in/k=1/a.csv": "5\n"})
    run(tmp_path, source, {"path": "out.csv"})
    assert (tmp_path / "out.csv").read_text() == "k,n\n1,5\n"
    write_files(tmp_path, {"in/k=1/a.csv": "1,5\n"})
    assert "E568" in run(tmp_path, source, {"path": "out.csv"}, exit_code=4).stderr


def test_a_bare_null_is_null_where_it_can_be(tmp_path):
    write_files(tmp_path, {"in/k=NULL/a.csv": "n\n1\n", "in/k=7/a.csv": "n\n2\n"})
    run(tmp_path, {"path": "in", "schema": SALES["schema"][1:]}, {"path": "out.ndjson"})
    assert (tmp_path / "out.ndjson").read_text() == '{"n":2,"k":7}\n{"n":1}\n'
    run(tmp_path, SALES | {"path": "in"}, {"path": "out.csv"})
    assert (tmp_path / "out.csv").read_text() == "k,n\n7,2\nNULL,1\n"


def test_a_job_cannot_replace_the_partitions_that_it_reads(tmp_path):
    write_files(tmp_path, {"out/k=a/in.csv": "k,n\na,1\n"})
    sink = {"path": "out", "type": "csv", "partition_by": "k"}
    for path in ("out", "out/k=a/in.csv"):
        assert "E322" in run(tmp_path, SALES | {"path": path}, sink, exit_code=1).stderr


@pytest.mark.parametrize(("kind", "limit"), [("csv", 40), ("parquet", 96)])
def test_a_thousand_partitions_need_few_handles_and_little_memory(tmp_path, kind, limit):
    rows = "".join(f"key {n % 1100},{n}\n" for n in range(20_000))
    write_files(tmp_path, {"in.csv": "k,n\n" + rows})
    job(tmp_path, SALES, {"path": "out", "type": kind, "partition_by": "k"})
    assert peak_megabytes(tmp_path, "--memory-limit", f"{limit}M") <= limit
    assert len(list((tmp_path / "out").iterdir())) == 1100
    total = {"group_by": [], "cxl": "emit total = sum(n)"}
    job(tmp_path, SALES | {"path": "out"}, {"path": "total.csv"}, total)
    assert peak_megabytes(tmp_path, "--memory-limit", f"{limit}M") <= limit
    assert (tmp_path / "total.csv").read_text() == f"total\n{sum(range(20_000))}\n"


def test_a_filter_on_keys_skips_files(tmp_path):
    files = {"in/year=2023/a.csv": "n\nnot a number\n", "in/year=2024/a.csv": "n\n1\n2\n"}
    write_files(tmp_path, files)
    source = {"path": "in", "schema": [{"name": "n", "type": "int"}]}
    run(tmp_path, source, {"path": "out.csv"}, "filter year > 2023 and n > 1")
    assert (tmp_path / "out.csv").read_text() == "n,year\n2,2024\n"
    assert planned(tmp_path)["rows"]["skipped_files"] == ["in/year=2023/a.csv"]
    assert "files: 1 of 2" in headrace("explain", "pipeline.yaml", cwd=tmp_path).stdout

    # A dead letter is an output, so its file must be read.
    errors = {"error_handling": {"strategy": "continue", "dlq": {"path": "dead.csv"}}}
    job(tmp_path, source, {"path": "kept.csv"}, "filter year > 2023", **errors)
    assert b"not a number,2023" in run_every_way(tmp_path, exit_code=2)["dead.csv"]


def test_a_glob_of_text_files_gives_keys_only_if_asked(tmp_path):
    write_files(tmp_path, {"zip=01067/year=2024/a.csv": "n\n1\n"})
    source = {"glob": "*/*/*.csv", "schema": [{"name": "n", "type": "int"}]}
    run(tmp_path, source, {"path": "out.ndjson"})
    assert (tmp_path / "out.ndjson").read_text() == '{"n":1}\n'
    source["partitioned"] = True
    run(tmp_path, source, {"path": "out.ndjson"})
    assert (tmp_path / "out.ndjson").read_text() == '{"n":1,"zip":"01067","year":2024}\n'
    source["schema"] = [{"name": "year", "type": "bool"}]
    assert "year=2024/a.csv" in run(tmp_path, source, {"path": "out.ndjson"}, exit_code=4).stderr


@pytest.mark.parametrize("naming", ["part.{seq:03}", "{stem}.{ext}.{seq:03}"])
def test_overwrite_leaves_no_old_part_whatever_its_name(tmp_path, naming):
    split = {"max_records": 1, "naming": naming}
    sink = {"path": "out", "type": "csv", "partition_by": "k", "if_exists": "overwrite"}
    for rows in ("a,1\na,2\n", "a,3\n"):
        write_files(tmp_path, {"in.csv": "k,n\n" + rows})
        run(tmp_path, SALES, sink | {"split": split})
    assert list(read_files(tmp_path / "out").values()) == [b"n\n3\n"]


@pytest.mark.parametrize("name", ["2023.parquet", "2024.budget.csv", "data.json"])
def test_replace_all_spares_a_stranger_beside_the_partitions(tmp_path, name):
    write_files(tmp_path, {"in.csv": "k,n\na,1\n", f"out/{name}": "mine"})
    sink = {"path": "out", "type": "parquet", "partition_by": "k", "if_exists": "replace_all"}
    assert "E564" in run(tmp_path, SALES, sink, exit_code=4).stderr
    assert read_files(tmp_path / "out") == {name: b"mine"}


@pytest.mark.parametrize("if_exists", [{}, {"if_exists": "overwrite"}])
def test_blank_keys_of_the_first_release_are_not_written_twice(tmp_path, if_exists):
    write_files(tmp_path, {"in.csv": "k,n\n,1\n", "out/k=/data.csv": "n\n1\n"})
    schema = [{"name": "k", "type": "nullable(string)"}, {"name": "n", "type": "int"}]
    sink = {"path": "out", "type": "csv", "partition_by": "k", **if_exists}
    assert "out/k=/" in run(tmp_path, SALES | {"schema": schema}, sink, exit_code=4).stderr
    assert list(read_files(tmp_path / "out")) == ["k=/data.csv"]
