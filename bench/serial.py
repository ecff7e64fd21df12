"""How much of a job's work only one thread at a time can do, which bounds what more cores gain."""

import json
import statistics
from collections.abc import Iterator
from functools import partial

from bench import parquet, peers
from bench.contest import finished
from bench.jobs import Job, Settings
from bench.measure import measure
from bench.report import Report, Row

MOST_PERCENT = 3
# One is over in milliseconds, and one thread must unpack the other's input.
LEFT_OUT = ("look_up", "gzip")


def shares(job: Job, settings: Settings) -> Row:
    cpu, in_stages, at_start = [], [], []
    for _ in range(settings.rounds):
        with settings.scratch() as folder:
            cpu.append(job.run_in(folder, settings).cpu_seconds)
            explain = [str(settings.headrace), "explain", str(folder / "job.yaml")]
            at_start.append(finished(measure(explain)).cpu_seconds)
            flags = ["--analyze", "--format", "json", "--threads", str(settings.threads)]
            stages = json.loads(finished(measure([*explain, *flags])).messages)["stages"]
            in_stages.append(sum(each["work_seconds"] * each["serial_share"] for each in stages))
    whole, running, starting = map(statistics.median, (cpu, in_stages, at_start))
    percent = 100 * running / whole
    cells = [whole, percent, 1000 * starting, percent + 100 * starting / whole]
    return Row(cells, ["too serial"] if percent >= MOST_PERCENT else [])


def serial(settings: Settings) -> Iterator[Report]:
    """The serial share of the main workloads' CPU time: under 3% once they have started."""
    rows = settings.rows
    contests = peers.contests(rows) | parquet.reading(rows) | parquet.writing(rows)
    yield Report(
        ["CPU, s", "Serial, %", "Start and plan, ms", "With those, %"],
        {
            name: partial(shares, each.job, settings)
            for name, each in contests.items()
            if name not in LEFT_OUT
        },
    )
