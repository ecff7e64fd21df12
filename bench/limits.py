"""The suites that ask whether the memory limit holds, and at what cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from bench import data, workloads
from bench.jobs import Job, Settings
from bench.report import Report, Row

AMPLE = "8G"
MOST_OVER = 1.1


def overrun(peak_mb: float, limit_mb: int) -> list[str]:
    return ["over the limit"] if peak_mb > limit_mb * MOST_OVER else []


def after_pauses(settings: Settings) -> Settings:
    """A virtual machine may hand free memory back to its host within seconds, and is slow to get it
    again. Without a pause, the second of two runs would live on what the first has just freed."""
    return replace(settings, pause_seconds=min(settings.rows / 2_000_000, 5))


def against_ample(jobs: dict[str, Job], settings: Settings, max_slower: float | None) -> Report:
    limit = f"{settings.limit_mb}M"
    paced = after_pauses(settings) if max_slower else settings

    def cells(job: Job) -> Row:
        tight, tight_bytes = job.run(paced, limit)
        ample, ample_bytes = job.run(paced, AMPLE)
        slower = tight.seconds / ample.seconds
        faults = overrun(tight.peak_mb, settings.limit_mb)
        if tight_bytes != ample_bytes:
            faults.append("other bytes")
        if max_slower and slower > max_slower:
            faults.append("too slow")
        figures = [tight.peak_mb, tight.seconds, ample.peak_mb, ample.seconds, slower]
        return Row([*figures, tight.cpu_seconds / ample.cpu_seconds], faults)

    return Report(
        [f"MB at {limit}", "Seconds", f"MB at {AMPLE}", "Seconds", "Time ratio", "CPU ratio"],
        {name: partial(cells, job) for name, job in jobs.items()},
    )


def memory(settings: Settings) -> Iterator[Report]:
    """Each step that holds rows: within the limit, the same bytes, at most 3 times as slow."""
    yield against_ample(workloads.blocking(settings.rows), settings, max_slower=3)


def stress(settings: Settings) -> Iterator[Report]:
    """Awkward jobs on a third of the rows: within the limit, and the same bytes."""
    yield against_ample(workloads.awkward(settings.rows // 3), settings, max_slower=None)


def range_join(rows: int, kept: str = "d.*") -> Job:
    where = "d.parcel >= b.low and d.parcel < b.high"
    cxl = f"emit {kept}\nemit batch = b.batch"
    found = workloads.join("found", "parcels", "batches", where, cxl)
    return Job([data.parcels(rows), data.batches(max(rows // 10, 1))], [found])


def scaling(settings: Settings) -> Iterator[Report]:
    """Ten times the rows take about ten times as long. Streaming takes no memory for groups."""

    def growth(job: Callable[[int], Job], rows: int, max_slower: float, tight: bool) -> Row:
        limit = f"{settings.limit_mb}M" if tight else None
        small, _ = job(rows // 10).run(after_pauses(settings), limit)
        large, _ = job(rows).run(after_pauses(settings), limit)
        slower = large.seconds / small.seconds
        peak = max(small.peak_mb, large.peak_mb)
        faults = overrun(peak, settings.limit_mb) if tight else []
        if slower > max_slower:
            faults.append("too slow")
        figures = [small.seconds, large.seconds, slower, large.cpu_seconds / small.cpu_seconds]
        return Row([f"{rows:,}", limit or "default", peak, *figures], faults)

    def streaming() -> Row:
        def peak(key: str) -> float:
            nodes = [workloads.totals([key], "readings", "emit total = sum(value)")]
            job = Job([data.readings(rows)], nodes, {"sort_order": [key]})
            return job.run(settings)[0].peak_mb

        one, many = peak("site"), peak("serial")
        return Row([one, many], ["grows by over 8 MB"] if many > one + 8 else [])

    def sort(rows: int) -> Job:
        return workloads.blocking(rows)["sort"]

    def group_per_row(rows: int) -> Job:
        return workloads.awkward(rows)["group_per_row"]

    def band_join(rows: int) -> Job:
        """It spills at both sizes, and too little for the disk to set the pace."""
        return range_join(rows, "parcel = d.parcel")

    def window(rows: int) -> Job:
        return workloads.blocking(rows)["window"]

    rows = settings.rows
    yield Report(
        ["Rows", "Limit", "MB", "Seconds for a tenth", "Seconds", "Time ratio", "CPU ratio"],
        {
            "sort": partial(growth, sort, 3 * rows, 13, tight=True),
            "group_per_row": partial(growth, group_per_row, 3 * rows, 13, tight=True),
            "range_join": partial(growth, range_join, rows // 10, 15, tight=False),
            "band_join": partial(growth, band_join, 3 * rows, 15, tight=True),
            "window": partial(growth, window, rows // 2, 15, tight=False),
        },
    )
    yield Report(["MB for one group", f"MB for {rows:,} groups"], {"streaming": streaming})
