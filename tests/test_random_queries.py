"""Random SQL gives DuckDB's rows, and the same bytes in every way of running.

`HEADRACE_QUERIES=20000` sets how many, and `HEADRACE_QUERIES=1@4711` the first seed too. A failure
names its seed and query, and leaves the files in place.
"""

import csv
import io
import math
import os
import random
import shutil
from datetime import date, datetime
from decimal import Decimal
from statistics import median

import duckdb
import pytest
from harness import IN_PIECES, SANITIZED, headrace, write_files
from random_queries import pipeline_files, random_case
from test_random_graphs import estimates, run, some_cluster, some_width

COUNT, _, FIRST = os.environ.get("HEADRACE_QUERIES", "20" if SANITIZED else "300").partition("@")
SEEDS = range(int(FIRST or 0), int(FIRST or 0) + int(COUNT))
SHARE = 100
PARSERS = {
    "int": int,
    "float": float,
    "rounded": float,
    "decimal": Decimal,
    "string": str,
    "date": date.fromisoformat,
    "date_time": datetime.fromisoformat,
    "bool": str.lower,
}


def check_ways(folder, case, seed):
    """Returns the file."""
    generator = random.Random(seed)
    code, files = reference = run(folder, "--threads", 1, *estimates(seed))
    assert code == 0, files
    ways = [
        ["--no-rewrite", *some_width(generator)],
        [*estimates(seed + 1), *some_width(generator)],
        [*estimates(seed), "HEADRACE_FORCE_SPILL=1", *some_width(generator)],
        [*estimates(seed), *some_cluster(generator)],
    ]
    for way in ways:
        if "large" in case.tables:
            way[-1] *= 100
            way.append("HEADRACE_PIECE_BYTES=20000")
        other = run(folder, *way)
        assert other[0] == 0, (way, other[1])
        assert other == reference, way
    return files["rows.csv"].decode()


def as_value(kind, cell):
    """A CSV file may show null and the empty string alike."""
    return None if cell is None or cell == "" else PARSERS[kind](str(cell))


def sort_key(value):
    if value is None or value != value:
        return (1 if value is None else 2, 0)
    return (0, round(value, 6) if isinstance(value, float) else value)


def comparable(case, rows):
    rows = [[as_value(*each) for each in zip(case.kinds, row, strict=True)] for row in rows]
    return rows if case.is_ordered else sorted(rows, key=lambda row: list(map(sort_key, row)))


def is_same(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, abs_tol=1e-9) or (math.isnan(a) and math.isnan(b))
    return a == b


def first_difference(ours, theirs):
    for a, b in zip(ours, theirs, strict=False):
        if not all(map(is_same, a, b)):
            return f"{a} is {b} in DuckDB ({len(ours)} and {len(theirs)} rows)"
    return None if len(ours) == len(theirs) else f"{len(ours)} rows are {len(theirs)} in DuckDB"


def connect():
    return duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})


def check_against_duckdb(database, case, text):
    """Returns whether DuckDB could run the query. It has faults both with its optimizer and
    without, so either answer counts."""
    _, *rows = csv.reader(io.StringIO(text))
    # In a file of one column, null is a blank line.
    ours = comparable(case, [row or [""] for row in rows])
    for name, table in case.tables.items():
        database.register("given", table.rows)
        database.execute(f"CREATE OR REPLACE TABLE {name} AS FROM given")
    differences = []
    for switch in ("disable_optimizer", "enable_optimizer"):
        try:
            theirs = database.execute(f"PRAGMA {switch}; {case.query}").fetchall()
        except duckdb.Error:
            continue
        differences.append(first_difference(ours, comparable(case, theirs)))
        if differences[-1] is None:
            return True
    assert not differences, differences
    return False


@pytest.mark.parametrize("start", range(0, len(SEEDS), SHARE))
def test_queries_agree_with_duckdb_in_every_way(start, tmp_path):
    seeds, compared = SEEDS[start : start + SHARE], 0
    for seed in seeds:
        case, folder = random_case(seed), tmp_path / str(seed)
        write_files(folder, pipeline_files(case))
        try:
            text = check_ways(folder, case, seed)
            with connect() as database:
                compared += not case.is_open and check_against_duckdb(database, case, text)
        except Exception as error:
            error.add_note(f"seed {seed}, in {folder}: {case.query}")
            raise
        shutil.rmtree(folder)
    assert len(seeds) < SHARE or compared >= 0.6 * SHARE


LARGE = "(SELECT range AS i, range * 7919 % 1009 AS v FROM range(3000))"
FIXED = {
    "NaN is the latest time of an ASOF join": (
        "SELECT b.x FROM (VALUES (1::DOUBLE), ('NaN'::DOUBLE)) a(x) "
        "ASOF JOIN (VALUES (0::DOUBLE), (2::DOUBLE)) b(x) ON a.x >= b.x",
        ["0", "2"],
    ),
    "a correlated ROLLUP has its total of no rows": (
        "SELECT n FROM range(2) a(i), LATERAL "
        "(SELECT count(*) AS n FROM range(1) b(i) WHERE b.i = a.i GROUP BY ROLLUP (b.i)) "
        "ORDER BY n",
        ["0", "1", "1"],
    ),
    "IGNORE NULLS after a call belongs to the window": (
        "SELECT last_value(nullif(i, 1) IGNORE NULLS) OVER (ORDER BY i) FROM range(2) a(i)",
        ["0", "0"],
    ),
    "min and median slide over several blocks": (
        f"SELECT min(i + v) OVER w + 2 * median(v) OVER w FROM {LARGE} "
        "WINDOW w AS (ORDER BY i ROWS 1500 PRECEDING) ORDER BY i",
        [
            min(j + j * 7919 % 1009 for j in frame) + 2 * median(j * 7919 % 1009 for j in frame)
            for frame in (range(max(i - 1500, 0), i + 1) for i in range(0, 3000, 37))
        ],
    ),
}


@pytest.mark.parametrize("name", FIXED)
def test_fixed_query(name, tmp_path):
    query, wanted = FIXED[name]
    done = headrace("sql", query, "-o", "rows.csv", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    cells = (tmp_path / "rows.csv").read_text().splitlines()[1:]
    assert list(map(float, cells[:: 37 if LARGE in query else 1])) == list(map(float, wanted))


@pytest.mark.skipif(SANITIZED, reason="sanitizers add their own memory")
def test_the_min_of_all_later_rows_fits_a_small_limit(tmp_path):
    (tmp_path / "rows.csv").write_text("i\n" + "".join(f"{i}\n" for i in range(600_000)))
    frame = "ORDER BY i ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING"
    query = f"SELECT sum(m - i) AS s FROM (SELECT i, min(i) OVER ({frame}) AS m FROM 'rows.csv')"
    done = headrace("sql", query, "-o", "sum.csv", "--memory-limit", "32M", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "sum.csv").read_text() == "s\n0\n"


def test_a_cluster_skips_an_offset_once(tmp_path):
    (tmp_path / "rows.csv").write_text("i\n" + "".join(f"{i}\n" for i in range(40)))
    headrace("sql", "FROM 'rows.csv' LIMIT 30 OFFSET 2", "-o", "rest.csv", *IN_PIECES, cwd=tmp_path)
    assert (tmp_path / "rest.csv").read_text().split() == ["i", *map(str, range(2, 32))]
