"""Jobs from Python, beside the command line."""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import data
from bench.bodies import bodies
from bench.contest import finished
from bench.jobs import Settings, digest
from bench.measure import Measure, measure, summary
from bench.peers import contests
from bench.report import Report, Row

MOST_RATIO = 1.1
TOTALS = (
    "agg(load=(col('units') * col('weight')).sum(), parcels=hr.len(), latest=col('sent').max())"
)
# For jobs of the `peers` suite: the scan's further keywords, and the calls after it.
CALLS = {
    "sorted_totals": ("sort_order='customer'", f"group_by('customer').{TOTALS}"),
    "few_groups": ("", f"filter(col('state') == 'delivered').group_by('depot').{TOTALS}"),
    "many_groups": ("", f"group_by('item', 'depot').{TOTALS}"),
    "narrow_filter": ("", "filter('sent >= #2024-12-01#').select('customer', 'weight')"),
    "enrich": (
        "",
        "filter(col('state') != 'returned').with_columns(mass=col('units') * col('weight'), "
        "hub=col('depot').str.to_uppercase(), "
        "van=hr.when(col('units') > 30).then('large').otherwise('small'))",
    ),
}


def run_python(name: str, settings: Settings, folder: Path) -> tuple[Measure, float]:
    """The whole process, and the seconds from the first describing call to the demand's end."""
    parcels = data.parcels(settings.rows)
    keywords, calls = CALLS[name]
    scan = f"scan_csv({str(parcels.path(settings.data))!r}, schema={parcels.types}, {keywords})"
    options = f"threads={settings.threads}, spill_dir={str(folder)!r}"
    script = [
        "import time, headrace as hr; col = hr.col; start = time.perf_counter()",
        f"hr.{scan}.{calls}.write_csv({str(folder / 'out' / 'out.csv')!r}, {options})",
        "print(time.perf_counter() - start)",
    ]
    whole = finished(measure([sys.executable, "-c", "\n".join(script)]))
    return whole, float(whole.messages.split()[-1])


def beside_command_line(name: str, settings: Settings) -> Row:
    job = contests(settings.rows)[name].job
    commands, processes, seconds, digests = [], [], [], set()
    for _ in range(settings.rounds):
        with settings.scratch() as folder:
            commands.append(job.run_in(folder, settings))
            digests.add(digest(folder / "out"))
        with settings.scratch() as folder:
            whole, own = run_python(name, settings, folder)
            processes.append(whole)
            seconds.append(own)
            digests.add(digest(folder / "out"))
    command, process, python = summary(commands), summary(processes), statistics.median(seconds)
    ratio = python / command.seconds
    faults = ["bytes differ"] * (len(digests) > 1) + ["too slow"] * (ratio > MOST_RATIO)
    return Row([command.seconds, python, ratio, process.seconds, process.peak_mb], faults)


def api(settings: Settings) -> Iterator[Report]:
    """From Python: the command line's bytes, within 10% of its time. Then function bodies."""
    headings = ["Command line, s", "Python, s", "Ratio", "With Python's start, s", "MB"]
    yield Report(headings, {name: partial(beside_command_line, name, settings) for name in CALLS})
    yield bodies(settings)
