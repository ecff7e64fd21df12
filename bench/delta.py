"""Delta tables: the cost of one more night, and a merge beside that of `deltalake`."""

import json
import os
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.contest import finished
from bench.data import DEPOTS, REMARKS, below, duckdb, one_of
from bench.jobs import Failure, Node, Settings, node
from bench.limits import overrun
from bench.measure import Measure, measure, summary
from bench.report import Report, Row
from tests.delta_peer import PeerError, deltalake

YEAR = 365
LIMIT_MB = 256
# A night takes tens of milliseconds, so its time is the median over copies of the table.
COPIES = 9
MOST_GROWTH = 2
MOST_PERCENT = 2
LEAST_FASTER = 2
TYPES = {
    "id": "int",
    "day": "date",
    "change": "int",
    "depot": "string",
    "units": "int",
    "weight": "float",
    "remark": "string",
}
THEIR_WRITE = """
import pyarrow.parquet as pq
batches = pq.ParquetFile(rows).iter_batches()
stream = pa.RecordBatchReader.from_batches(pq.read_schema(rows), batches)
write_deltalake(path, stream, partition_by=partition_by or None)
"""
THEIR_MERGE = """
import pyarrow.parquet as pq
began = time.perf_counter()
merge = DeltaTable(path).merge(pq.read_table(rows), "s.id = t.id", "s", "t")
merge.when_matched_update_all().when_not_matched_insert_all().execute()
time.perf_counter() - began
"""


def events(count: int, id: str, day: str, change: int) -> str:
    """A query for so many rows. `id` and `day` are SQL over the row's number `n`."""
    values = f"{one_of(DEPOTS, change)} AS depot, 1 + {below(60, change + 1)} AS units"
    values += f", (1 + {below(80_000, change + 2)}) / 100 AS weight"
    values += f", {one_of(REMARKS, change + 3)} AS remark"
    return (
        f"SELECT i AS id, DATE '2024-01-01' + ({day})::INT AS day, {change}::BIGINT AS change,"
        f" {values} FROM (SELECT ({id})::BIGINT AS i FROM range({count}) t(n))"
    )


def run(settings: Settings, origin: Node, table: Path, target: Node, *flags: str) -> Measure:
    nodes = [{"type": "source", "name": "rows", "config": origin}]
    nodes.append(node("sink", "out", "rows", type="delta", path=str(table), **target))
    job = table.parent / "job.yaml"
    job.write_text(json.dumps({"nodes": nodes}))
    tuning = ["--threads", str(settings.threads), "--spill-dir", str(table.parent), *flags]
    return finished(measure([settings.headrace, "run", job, *tuning]))


def copy_of(table: Path, name: str = "copy") -> Path:
    """No writer changes a data file, so links will do for those."""

    def link_or_copy(origin: str, target: str) -> object:
        return (os.link if origin.endswith(".parquet") else shutil.copy)(origin, target)

    copy = table.with_name(name)
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(table, copy, copy_function=link_or_copy)
    # Otherwise the timed run's first sync would pay for the copy.
    handle = os.open(copy, os.O_RDONLY)
    os.fsync(handle)
    os.close(handle)
    return copy


def digest(table: Path) -> str:
    """Of the rows in any order. `deltalake` finds the live files, and DuckDB reads them."""
    names = deltalake("DeltaTable(path).file_uris()", path=table)
    listing = table.with_name("files.txt")
    listing.write_text("".join(f"{name}\n" for name in names))
    return duckdb(
        f"SET VARIABLE files = (SELECT list(column0) FROM read_csv('{listing}', header=false));"
        f"SELECT count(*), sum(hash({', '.join(TYPES)})) FROM read_parquet(getvariable('files'))"
    )


def nightly(settings: Settings, target: Node) -> Row:
    """Under a merge, a tenth of each file corrects rows of the day before."""
    count = settings.rows // 100
    # A smaller size also has fewer nights, down to a dozen.
    last = min(YEAR, max(count // 10, 12)) + 1
    corrected = count // 10 if target["mode"] == "merge" else 0
    with settings.scratch() as folder:
        (folder / "in").mkdir()
        table = folder / "table"
        schema = [{"name": name, "type": kind} for name, kind in TYPES.items()]
        whole = {"glob": "in/*.csv", "schema": schema}
        new = {**whole, "new_files_only": True}
        timed = {}
        for night in range(1, last + 1):
            id = f"{night * count} + CASE WHEN n < {corrected} THEN 9 * n - {count} + {corrected}"
            query = events(count, f"{id} ELSE n END", f"i // {count}", night)
            duckdb(f"COPY ({query}) TO '{folder}/in/{night:03}.csv'")
            if night in (2, last):
                copies = range(max(COPIES, settings.rounds))
                timed[night] = summary([run(settings, new, copy_of(table), target) for _ in copies])
            run(settings, new, table, target)

        fulls = []
        for _ in range(settings.rounds):
            shutil.rmtree(folder / "full", ignore_errors=True)
            fulls.append(run(settings, whole, folder / "full", target))
        second, final, full = timed[2].seconds, timed[last].seconds, summary(fulls).seconds
        growth, percent = final / second, 100 * final / full
        faults = [] if digest(table) == digest(folder / "full") else ["other rows"]
        if growth > MOST_GROWTH or percent > MOST_PERCENT:
            faults.append("too slow")
        return Row([str(last), 1000 * second, 1000 * final, full, growth, percent], faults)


def merge(settings: Settings, is_ours: bool, partition_by: list[str]) -> Row:
    """Four in five new rows update a key, and those are spread evenly over the table."""
    count = settings.rows // 100
    updates = count * 4 // 5
    day = f"i * 30 // {settings.rows}"
    spread = f"n * {settings.rows} // {updates}"
    id = f"CASE WHEN n < {updates} THEN {spread} ELSE {settings.rows} + n END"
    with settings.scratch() as folder:
        table, old, new = folder / "table", folder / "old.parquet", folder / "new.parquet"
        duckdb(f"COPY ({events(settings.rows, 'n', day, 0)}) TO '{old}'")
        duckdb(f"COPY ({events(count, id, day, 1)} ORDER BY hash(id)) TO '{new}'")
        ours, theirs = [], []
        try:
            if is_ours:
                layout = {"partition_by": partition_by} if partition_by else {}
                run(settings, {"path": str(old)}, table, layout)
            else:
                deltalake(THEIR_WRITE, path=table, rows=old, partition_by=partition_by)
            for _ in range(settings.rounds):
                target = {"mode": "merge", "key": ["id"]}
                limit = ["--memory-limit", f"{LIMIT_MB}M"]
                ours.append(
                    run(settings, {"path": str(new)}, copy_of(table, "ours"), target, *limit)
                )
                theirs.append(deltalake(THEIR_MERGE, path=copy_of(table, "theirs"), rows=new))
            is_equal = digest(folder / "ours") == digest(folder / "theirs") != digest(table)
        except PeerError as error:
            raise Failure(str(error)[-300:]) from error
    result, peer_seconds = summary(ours), statistics.median(theirs)
    faster = peer_seconds / result.seconds
    faults = [*([] if is_equal else ["other rows"]), *overrun(result.peak_mb, LIMIT_MB)]
    if faster < LEAST_FASTER:
        faults.append("too slow")
    return Row([result.peak_mb, result.seconds, peer_seconds, faster], faults)


def delta(settings: Settings) -> Iterator[Report]:
    """Night 366 at most twice night 2 and 2% of a full run; a merge twice as fast as deltalake."""
    merging = {"mode": "merge", "key": ["id"], "sequence_by": "change"}
    yield Report(
        ["Nights", "Second, ms", "Last, ms", "Full run, s", "Last / second", "% of full"],
        {
            "nightly_append": partial(nightly, settings, {"mode": "append"}),
            "nightly_merge": partial(nightly, settings, merging),
        },
    )
    yield Report(
        ["MB", "Seconds", "deltalake", "Times as fast"],
        {
            f"merge_{maker}_{layout}": partial(merge, settings, maker == "ours", partition_by)
            for maker in ("theirs", "ours")
            for layout, partition_by in {"plain": [], "partitioned": ["day"]}.items()
        },
    )
