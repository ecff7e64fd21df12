"""Partitioned folders, against pyarrow, DuckDB and Polars."""

from datetime import date
from urllib.parse import quote

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import headrace, read_files, run_every_way, write_files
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
    run(tmp_path, SALES, sink)
    assert read_files(tmp_path / "out") == {
        "k=a/_SUCCESS": b"",
        "k=a/data_0001.csv": b"n\n5\n",
        "k=b/data_0001.csv": b"n\n2\n",
        "k=c/data_0001.csv": b"n\n6\n",
    }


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
