"""Random jobs give the same bytes as written and rewritten, and the same rows as DuckDB.

`HEADRACE_GRAPHS=20000` sets how many, and `HEADRACE_GRAPHS=1@4711` the first seed too. A failure
names its seed and leaves the job's files in place. With `-rP`, pytest shows how many gave rows.
"""

import csv
import io
import json
import os
import random
import re
import shutil
from decimal import Decimal

import duckdb
import pytest
from harness import SANITIZED, headrace, read_files, without_letter_ids, write_files
from random_graphs import random_job

COUNT, _, FIRST = os.environ.get("HEADRACE_GRAPHS", "20" if SANITIZED else "300").partition("@")
SEEDS = range(int(FIRST or 0), int(FIRST or 0) + int(COUNT))
SHARE = 100
SUCCEEDED = (0, 2)
# Any other error is a fault of the generator, or of the checker.
CAUSED_BY_DATA = re.compile(r"error(\[E3(19|25|28)\]|.* (failed|cannot write))")


def run(folder, *flags):
    """The exit code, and the files written or else the failure."""
    done = headrace("run", "pipeline.yaml", "--quiet", *flags, cwd=folder)
    if done.returncode not in SUCCEEDED:
        return done.returncode, done.stderr[re.search(r"(?m)^error", done.stderr).start() :]
    files = {name: without_letter_ids(data) for name, data in read_files(folder / "out").items()}
    shutil.rmtree(folder / "out", ignore_errors=True)
    return done.returncode, files


def estimates(seed):
    """True ones would say that no rewrite of a join is worth it, so most jobs get random ones."""
    return [f"HEADRACE_FORCE_ESTIMATES={seed}"] if seed % 8 else []


def some_width(generator):
    threads, rows = generator.choice([2, 3, 5]), generator.choice([1, 2, 3, 7, 16])
    return ["--threads", threads, "--batch-size", rows]


def some_cluster(generator):
    workers, piece = generator.choice([1, 2, 3]), generator.choice([0, 8, 60, 300])
    spills = f"HEADRACE_FORCE_SPILL={generator.choice([0, 0, 1])}"
    pieces = [f"HEADRACE_FORCE_CLUSTER={workers}", f"HEADRACE_PIECE_BYTES={piece}"]
    return [*pieces, spills, *some_width(generator)]


def what_failed(error):
    """The error's kind, node and place in the pipeline, without the row that it names."""
    headline, place = error.splitlines()[:2]
    return re.split(r"(?<=failed)\b| for (row|the row)", headline)[0], place


def check_with_more_stages(other, reference, way):
    """A spill or a cluster can end a stage between two failing steps, and so report the other."""
    if other == reference:
        return
    assert other[0] not in SUCCEEDED and reference[0] not in SUCCEEDED, way
    assert CAUSED_BY_DATA.match(other[1]), (way, other[1])
    assert what_failed(other[1]) != what_failed(reference[1]), (way, other[1], reference[1])


def check_ways(folder, job, seed):
    """Returns the files, if the run succeeds."""
    generator, spills = random.Random(seed), "HEADRACE_FORCE_SPILL=1"
    ways = [["--threads", 1], some_width(generator), [spills, *some_width(generator)]]
    ways = [estimates(seed) + way for way in ways]
    written = run(folder, "--no-rewrite", *generator.choice(ways))
    rewritten, wide, spilled = (run(folder, *way) for way in ways)
    assert wide == rewritten, ways[1]
    check_with_more_stages(spilled, rewritten, ways[2])
    if spilled != rewritten:
        assert spilled == run(folder, spills, *ways[0]), ways[2]
    cluster = estimates(seed) + some_cluster(generator)
    check_with_more_stages(run(folder, *cluster), rewritten, cluster)
    if written[0] in SUCCEEDED:
        assert rewritten == written
        return written[1]
    if job.continues:
        assert rewritten[0] not in SUCCEEDED, written[1]
    assert CAUSED_BY_DATA.match(written[1]), written[1]
    return {}


def as_value(kind, cell):
    """A CSV file shows null and the empty string alike."""
    if cell is None or cell == "":
        return None
    return {"int": int, "float": float, "decimal": Decimal}.get(kind, str)(
        str(cell).lower() if kind == "bool" else cell
    )


def check_against_sql(database, job, files):
    for path, (query, fields) in job.queries.items():
        header, *rows = csv.reader(io.StringIO(files[path.removeprefix("out/")].decode()))
        # In a file of one column, null is a blank line.
        rows = [row or [""] for row in rows]
        assert header == [field.name for field in fields]
        ours, theirs = (
            [[as_value(f.kind, cell) for f, cell in zip(fields, row, strict=True)] for row in each]
            for each in (rows, database.execute(query).fetchall())
        )
        assert ours == theirs, query


def has_rows(files):
    return any(data.count(b"\n") > 1 for name, data in files.items() if name.startswith("rows"))


@pytest.mark.parametrize("start", range(0, len(SEEDS), SHARE))
def test_graphs_give_the_same_in_every_way(start, tmp_path):
    database = duckdb.connect(config={"threads": 1})
    # The queries are tiny, and a reference is better off without rewrites of its own.
    database.execute("PRAGMA disable_optimizer")
    seeds = SEEDS[start : start + SHARE]
    with_rows = 0
    for seed in seeds:
        job, folder = random_job(seed), tmp_path / str(seed)
        write_files(folder, job.files)
        try:
            files = check_ways(folder, job, seed)
            check_against_sql(database, job, files)
        except Exception as error:
            error.add_note(f"seed {seed}, in {folder}")
            raise
        with_rows += has_rows(files)
        shutil.rmtree(folder)
    print(f"{with_rows} of {len(seeds)} succeed with rows")


@pytest.mark.large
def test_every_rule_fires_and_most_graphs_give_rows(tmp_path):
    rules = {
        "build_smaller_side",
        "carry_group_keys",
        "drop_sort",
        "filter_at_read",
        "filter_below_aggregate",
        "filter_below_distinct",
        "filter_below_sort",
        "filter_below_window",
        "filter_from_or",
        "filter_through_combine",
        "filter_through_merge",
        "fold_constants",
        "fuse_steps",
        "infer_conditions",
        "key_filter",
        "merge_join",
        "narrow_between_steps",
        "narrow_read",
        "one_group_at_a_time",
        "one_run_at_a_time",
        "outer_to_inner",
        "partial_aggregation",
        "read_once",
        "read_twice",
        "reorder_joins",
        "semi_join_reduction",
        "share_expressions",
        "stop_at_limit",
        "top_rows",
        "totals_ahead_of_join",
    }
    applied, with_rows, with_queries, count = set(), 0, 0, 300
    for seed in range(count):
        job = random_job(seed)
        write_files(tmp_path, job.files)
        flags = ["--format", "json", *estimates(seed)]
        plan = headrace("explain", "pipeline.yaml", *flags, cwd=tmp_path).stdout
        applied |= {note["rule"] for note in json.loads(plan)["rewrites"] if note["applied"]}
        code, files = run(tmp_path, "--threads", 1)
        with_rows += code in SUCCEEDED and has_rows(files)
        with_queries += code in SUCCEEDED and bool(job.queries)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        for path in tmp_path.iterdir():
            path.unlink()
    assert applied == rules
    assert with_rows >= count / 2
    assert with_queries >= count / 5, "too few graphs are checked against DuckDB"
