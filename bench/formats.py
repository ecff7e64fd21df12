"""Workbooks beside openpyxl, and fixed-width files beside our own CSV of the same rows."""

import filecmp
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.contest import finished, run_python
from bench.data import DEPOTS, STATES, below, duckdb, one_of
from bench.jobs import Node, Settings, node
from bench.limits import overrun
from bench.measure import Measure, measure, summary
from bench.report import Report, Row

LIMIT_MB = 128
LEAST_FASTER = 10
# Runs of one job differ by a few percent. Writing also checks that each value fits.
LEVEL = {"read": 0.97, "write": 0.9}
# Each column's type, and its width in a fixed-width file.
COLUMNS = {
    "id": ("int", 8),
    "day": ("date", 10),
    "depot": ("string", max(len(depot.encode()) for depot in DEPOTS)),
    "units": ("int", 3),
    "amount": ("decimal(12, 2)", 9),
    "state": ("string", max(len(state.encode()) for state in STATES)),
}
SCHEMA = [{"name": name, "type": kind} for name, (kind, _) in COLUMNS.items()]
FIELDS = [{"name": name, "type": kind, "width": width} for name, (kind, width) in COLUMNS.items()]
TOTALS = "emit rows = count(*)\nemit units = sum(units)\nemit amount = sum(amount)"

# Both are in the modes that openpyxl has for large files. Its rows are ready before it starts.
THEIR_WRITE = """
import openpyxl, pyarrow.parquet, sys, time
table = pyarrow.parquet.read_table(sys.argv[1])
rows = list(zip(*table.to_pydict().values()))
start = time.perf_counter()
book = openpyxl.Workbook(write_only=True)
sheet = book.create_sheet()
sheet.append(table.column_names)
for row in rows:
    sheet.append(row)
book.save(sys.argv[2])
print(time.perf_counter() - start)
"""
THEIR_READ = """
import openpyxl, sys, time
start = time.perf_counter()
for row in openpyxl.load_workbook(sys.argv[1], read_only=True, data_only=True).active.values:
    pass
print(time.perf_counter() - start)
"""


def make_rows(count: int, folder: Path) -> Node:
    values = f"{one_of(DEPOTS, 1)} AS depot, 1 + {below(60, 2)} AS units"
    values += f", ({below(9_000_000, 3)} / 100)::DECIMAL(12, 2) AS amount"
    values += f", {one_of(STATES, 4)} AS state"
    rows = f"SELECT i AS id, DATE '2024-01-01' + (i % 365)::INT AS day, {values}"
    duckdb(f"COPY ({rows} FROM range({count}) t(i)) TO '{folder / 'rows.parquet'}'")
    return {"path": "rows.parquet"}


def run(settings: Settings, folder: Path, origin: Node, target: Node, *between: Node) -> Measure:
    nodes = [{"type": "source", "name": "rows", "config": origin}, *between]
    nodes.append(node("sink", "out", nodes[-1]["name"], **target))
    (folder / "job.yaml").write_text(json.dumps({"nodes": nodes}))
    tuning = ["--threads", str(settings.threads), "--memory-limit", f"{LIMIT_MB}M"]
    return finished(measure([settings.headrace, "run", folder / "job.yaml", *tuning]))


def are_equal(folder: Path, *names: str) -> bool:
    return all(filecmp.cmp(folder / names[0], folder / name, shallow=False) for name in names[1:])


def workbooks(settings: Settings) -> Row:
    """openpyxl takes about a minute each way, so it runs once. Both read the file that it wrote."""
    with settings.scratch() as folder:
        rows = make_rows(min(settings.rows, 1_000_000), folder)
        book = str(folder / "theirs.xlsx")
        their_write = run_python(THEIR_WRITE, str(folder / "rows.parquet"), book).seconds
        their_read = run_python(THEIR_READ, book).seconds
        rounds = range(settings.rounds)
        write = summary([run(settings, folder, rows, {"path": "ours.xlsx"}) for _ in rounds])
        theirs = {"path": "theirs.xlsx", "schema": SCHEMA}
        read = summary([run(settings, folder, theirs, {"path": "theirs.csv"}) for _ in rounds])
        run(settings, folder, {"path": "ours.xlsx", "schema": SCHEMA}, {"path": "ours.csv"})
        run(settings, folder, rows, {"path": "rows.csv"})
        faults = [] if are_equal(folder, "rows.csv", "ours.csv", "theirs.csv") else ["other rows"]
    ratios = their_read / read.seconds, their_write / write.seconds
    peak = max(read.peak_mb, write.peak_mb)
    faults += ["too slow"] * (min(ratios) < LEAST_FASTER) + overrun(peak, LIMIT_MB)
    cells = [read.seconds, their_read, ratios[0], write.seconds, their_write, ratios[1], peak]
    return Row(cells, faults)


def fixed_width(settings: Settings, work: str) -> Row:
    files: dict[str, Node] = {
        "fwf": {"path": "rows.fwf", "schema": FIELDS},
        "csv": {"path": "rows.csv", "schema": SCHEMA},
    }
    totals = node("aggregate", "totals", "rows", group_by=["depot", "state"], cxl=TOTALS)
    with settings.scratch() as folder:
        rows = make_rows(settings.rows, folder)
        for file in files.values():
            run(settings, folder, rows, file)
        sizes = [(folder / file["path"]).stat().st_size / 2**20 for file in files.values()]
        times: dict[str, list[Measure]] = {kind: [] for kind in files}
        for _ in range(settings.rounds):
            for kind, file in files.items():
                job = (rows, file) if work == "write" else (file, {"path": f"{kind}.csv"}, totals)
                times[kind].append(run(settings, folder, *job))
        for kind, file in files.items():
            run(settings, folder, file, {"path": f"{kind}.csv"})
        faults = [] if are_equal(folder, "fwf.csv", "csv.csv") else ["other rows"]
    ours, csv = (summary(each).seconds for each in times.values())
    return Row([*sizes, ours, csv, csv / ours], faults + ["too slow"] * (csv / ours < LEVEL[work]))


def formats(settings: Settings) -> Iterator[Report]:
    """At 128M: a million rows of Excel 10 times as fast as openpyxl; fixed-width as fast as CSV."""
    timed = ["openpyxl, s", "Times as fast"]
    yield Report(
        ["Read, s", *timed, "Write, s", *timed, "Peak, MB"],
        {"workbook": partial(workbooks, settings)},
    )
    yield Report(
        ["Fixed-width, MB", "CSV, MB", "Fixed-width, s", "CSV, s", "Times as fast"],
        {f"fixed_{work}": partial(fixed_width, settings, work) for work in ("read", "write")},
    )
