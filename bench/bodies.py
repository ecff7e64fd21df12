"""Function bodies: a batch against a record at a time, against Polars, and in worker processes."""

import math
import statistics
import sys
from functools import partial
from pathlib import Path

from bench import data
from bench.contest import finished
from bench.jobs import Settings
from bench.measure import measure
from bench.report import Report, Row

JOBS = Path(__file__).with_name("body_jobs.py")
# The pure-Python body takes about 50 microseconds a row.
ROWS_FOR_EACH_SLOW_ROW = 100


def compare(slow: str, fast: str, least: float, rows: int, settings: Settings) -> Row:
    path = data.parcels(rows).path(settings.data)

    def run(job: str) -> list[float]:
        done = finished(measure([sys.executable, JOBS, job, path, str(settings.threads)]))
        return [float(word) for word in done.messages.split()[-2:]]

    rounds = [(run(slow), run(fast)) for _ in range(settings.rounds)]
    seconds = [statistics.median(each[side][0] for each in rounds) for side in (0, 1)]
    faults = ["too slow"] if seconds[0] < least * seconds[1] else []
    if not math.isclose(rounds[0][0][1], rounds[0][1][1], rel_tol=1e-9):
        faults.append("answers differ")
    return Row([f"{rows:,}", *seconds, seconds[0] / seconds[1], least], faults)


def bodies(settings: Settings) -> Report:
    """The times leave out Python's start and the imports, but not those of worker processes."""
    few = max(settings.rows // ROWS_FOR_EACH_SLOW_ROW, 10)
    contests = {
        "map_to_map_batches": ("map", "map_batches", 20, settings.rows),
        "polars_to_map_batches": ("polars", "map_batches", 1, settings.rows),
        "polars_to_map_batches_in_memory": ("polars_table", "table", 1, settings.rows),
        "one_process_to_two": ("one_process", "two_processes", 1.6, few),
    }
    return Report(
        ["Rows", "From, s", "To, s", "Times as fast", "Target"],
        {name: partial(compare, *each, settings) for name, each in contests.items()},
    )
