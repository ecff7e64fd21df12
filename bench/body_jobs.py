"""`body_jobs.py JOB PARCELS THREADS` totals a score by depot, and prints its time and the sum."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.csv

import headrace as hr

SCHEMA = {"depot": "string", "units": "int", "weight": "float"}
SCORED = {"depot": "string", "score": "float"}
type Job = Callable[[], list[float]]


def score(units: Any, weight: Any) -> Any:
    return np.log1p(weight) * np.sqrt(units) + np.minimum(weight, 300.0)


def score_record(record: dict[str, Any]) -> dict[str, Any]:
    return {"depot": record["depot"], "score": score(record["units"], record["weight"])}


def score_batch(batch: Any) -> dict[str, Any]:
    return {"score": score(batch["units"].to_numpy(), batch["weight"].to_numpy())}


def score_slowly(record: dict[str, Any]) -> dict[str, Any]:
    state = record["units"]
    for _ in range(1000):
        state = (state * 31 + 7) % 1009
    return {"depot": record["depot"], "score": state * record["weight"]}


def read_table(path: str) -> Any:
    return pyarrow.csv.read_csv(
        path,
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True),
        convert_options=pyarrow.csv.ConvertOptions(include_columns=list(SCHEMA)),
    ).combine_chunks()


def in_headrace(job: str, path: str, threads: int) -> Job:
    rows = hr.from_arrow(read_table(path)) if job == "table" else hr.scan_csv(path, schema=SCHEMA)
    if job == "map":
        scored = rows.map(score_record, schema=SCORED)
    elif job in ("map_batches", "table"):
        reads = ["units", "weight"]
        scored = rows.map_batches(score_batch, reads=reads, writes={"score": "float"}, pure=True)
    else:
        processes = {"one_process": 1, "two_processes": 2}[job]
        scored = rows.map(score_slowly, schema=SCORED, pure=True, processes=processes)
    totals = scored.group_by("depot").agg(total="sum(score)")
    return lambda: list(totals.collect(threads=threads)["total"].to_pylist())


def in_polars(job: str, path: str, threads: int) -> Job:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    def body(series: Any) -> Any:
        return pl.Series(score(series[0].to_numpy(), series[1].to_numpy()))

    rows = pl.DataFrame(read_table(path)).lazy() if job == "polars_table" else pl.scan_csv(path)
    scores = pl.map_batches(["units", "weight"], body, pl.Float64, is_elementwise=True)
    totals = rows.with_columns(score=scores).group_by("depot").agg(pl.col("score").sum())
    return lambda: totals.collect(engine="streaming")["score"].to_list()


def main(job: str, path: str, threads: str) -> None:
    run = (in_polars if job.startswith("polars") else in_headrace)(job, path, int(threads))
    # pyarrow's first `to_numpy` imports pandas, if that is installed.
    pyarrow.array([0]).to_numpy()
    start = time.perf_counter()
    totals = run()
    print(time.perf_counter() - start, sum(totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
