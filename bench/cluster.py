"""The peers' jobs on a Dask cluster of one-thread workers, from a client that is connected."""

import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.contest import Contest, answers_agree
from bench.dask_processes import running_cluster
from bench.data import Table
from bench.jobs import Failure, Job, Settings, digest
from bench.peers import contests
from bench.report import Report, Row

# The most times as long as a local run with two threads.
TARGETS = {"sorted_totals": 1.5, "few_groups": 1.5, "many_groups": 3, "join": 3, "sort": 3}
MOST_MB_MOVED = {"few_groups": 1}
PANDAS_TYPES = {"string": "string[pyarrow]", "int": "int64", "float": "float64"}


def totals(parcels: Any, keys: list[str], split_out: int | bool) -> Any:
    groups = parcels.assign(load=parcels.units * parcels.weight).groupby(keys)
    found = groups.agg({"load": "sum", "units": "count", "sent": "max"}, split_out=split_out)
    return found.rename(columns={"units": "parcels", "sent": "latest"}).reset_index()


IN_DASK: dict[str, Callable[..., Any]] = {
    "sorted_totals": lambda parcels: totals(parcels, ["customer"], 2),
    "few_groups": lambda parcels: totals(parcels[parcels.state == "delivered"], ["depot"], 1),
    "many_groups": lambda parcels: totals(parcels, ["item", "depot"], 2),
    "join": lambda parcels, items: parcels.merge(items, on="item")[["customer", "label", "units"]],
    "sort": lambda parcels: parcels.sort_values(
        ["item", "customer", "sent", "weight", "parcel"], ascending=[False, True, True, True, True]
    ),
}


def seconds_of(work: Callable[[], object], rounds: int) -> float:
    """The median, after a first call that loads code and fills caches."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def loaded(job: Job, folder: Path, settings: Settings) -> Any:
    import headrace

    (folder / "job.yaml").write_text(job.pipeline(settings.data))
    return headrace.load(folder / "job.yaml")


def run(pipeline: Any, **options: Any) -> None:
    import headrace

    try:
        pipeline.run(**options)
    except headrace.HeadraceError as error:
        raise Failure(str(error)) from error


def cut_between_rows(table: Table, folder: Path, settings: Settings) -> list[Path]:
    """Dask cuts a file at any line break, even a quoted one. So it gets files of about 64 MB."""
    parts: list[Path] = []
    with table.path(settings.data).open("rb") as file:
        header = file.readline()
        while block := file.read(64 << 20) + file.readline():
            quotes = block.count(b'"')
            while quotes % 2:
                block += (line := file.readline())
                quotes += line.count(b'"')
            parts.append(folder / f"{table.name}-{len(parts)}.csv")
            parts[-1].write_bytes(header + block)
    return parts


def time_dask(name: str, job: Job, client: Any, folder: Path, settings: Settings) -> float:
    """It writes a file for each partition. They are joined into dask.csv outside the time."""
    import dask.dataframe

    read: Any = dask.dataframe.read_csv
    frames = [
        read(
            list(map(str, cut_between_rows(table, folder, settings))),
            blocksize=None,
            dtype={n: PANDAS_TYPES[kind] for n, kind in table.types.items() if kind != "date"},
            parse_dates=[n for n, kind in table.types.items() if kind == "date"],
        )
        for table in job.tables
    ]
    # One run is enough for what takes many seconds.
    start = time.perf_counter()
    with client.as_current(), dask.config.set(scheduler=client):
        written = IN_DASK[name](*frames).to_csv(str(folder / "dask" / "*.csv"), index=False)
    seconds = time.perf_counter() - start
    with (folder / "dask.csv").open("wb") as whole:
        for number, path in enumerate(written):
            with open(path, "rb") as part:
                header = part.readline()
                whole.write(b"" if number else header)
                shutil.copyfileobj(part, whole)
    return seconds


def compete(name: str, contest: Contest, client: Any, settings: Settings) -> Row:
    with settings.scratch() as folder:
        pipeline = loaded(contest.job, folder, settings)
        local = seconds_of(partial(run, pipeline, threads=2, spill_dir=folder), settings.rounds)
        options = {"cluster": client, "spill_dir": folder}
        ours = seconds_of(partial(run, pipeline, **options), settings.rounds)
        plan = json.loads(pipeline.explain(format="json", analyze=True, **options))
        moved = sum(crossing["bytes"] for crossing in plan["crossings"]) / 1e6
        theirs = time_dask(name, contest.job, client, folder, settings)
        agree = answers_agree([folder / "out" / "out.csv", folder / "dask.csv"], contest.ordered)
    checks = {
        "too slow": ours > TARGETS[name] * local,
        "moves too much": moved >= MOST_MB_MOVED.get(name, float("inf")),
        "answers differ": not agree,
    }
    faults = [fault for fault, found in checks.items() if found]
    return Row([local, ours, ours / local, TARGETS[name], moved, theirs], faults)


def compare_bytes(job: Job, clients: list[Any], settings: Settings) -> Row:
    digests = []
    for client in [None, *clients]:
        with settings.scratch() as folder:
            run(loaded(job, folder, settings), cluster=client, spill_dir=folder)
            digests.append(digest(folder / "out"))
    return Row([each[:8] for each in digests], ["bytes differ"] if len(set(digests)) > 1 else [])


def cluster(settings: Settings) -> Iterator[Report]:
    """On 2 workers, beside a local run and Dask DataFrame. Then the same bytes on 1, 2 and 3."""
    jobs = contests(settings.rows)
    with settings.scratch() as folder, running_cluster(folder / "2", 2) as two:
        yield Report(
            ["Local, s", "Cluster, s", "Times as long", "Target", "MB moved", "Dask DataFrame, s"],
            {name: partial(compete, name, jobs[name], two.client, settings) for name in TARGETS},
        )
        with running_cluster(folder / "1", 1) as one, running_cluster(folder / "3", 3) as three:
            clients = [one.client, two.client, three.client]
            yield Report(
                ["Local digest", "1 worker", "2 workers", "3 workers"],
                {
                    name: partial(compare_bytes, each.job, clients, settings)
                    for name, each in jobs.items()
                },
            )
