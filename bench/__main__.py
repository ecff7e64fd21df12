"""Headrace's benchmark. Call it as `./dev bench [SUITE...]`. Exits with 1 if a verdict is bad."""

import argparse
import os
import sys
from pathlib import Path

from bench.api import api
from bench.cluster import cluster
from bench.database import database
from bench.delta import delta
from bench.formats import formats
from bench.jobs import Settings
from bench.joins import joins
from bench.limits import memory, scaling, stress
from bench.operations import operations
from bench.parquet import parquet
from bench.peers import peers
from bench.questions import questions
from bench.serial import serial
from bench.shapes import shapes
from bench.stores import stores

SUITES = {
    "peers": peers,
    "parquet": parquet,
    "joins": joins,
    "operations": operations,
    "shapes": shapes,
    "questions": questions,
    "serial": serial,
    "api": api,
    "memory": memory,
    "scaling": scaling,
    "stress": stress,
    "cluster": cluster,
    "database": database,
    "stores": stores,
    "delta": delta,
    "formats": formats,
}
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "headrace" / "bench"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
        epilog="\n".join(f"{name:10} {suite.__doc__}" for name, suite in SUITES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help="default: all")
    add("--rows", type=int, default=10_000_000, help="default: %(default)s")
    add("--rounds", type=int, default=1, help="times are the median of this many runs")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    add("--limit", type=int, default=64, metavar="MB", help="the tight limit; default: 64")
    add("--only", default="", metavar="JOB,...", help="run only these jobs")
    add("--data", type=Path, default=CACHE, help="for generated files; default: %(default)s")
    add("--headrace", type=Path, default=ROOT / "build" / "release" / "headrace")
    given = parser.parse_args()
    if unknown := [name for name in given.suites if name not in SUITES]:
        parser.error(f"there is no suite `{unknown[0]}`; choose from {', '.join(SUITES)}")
    if given.rows < 1000 or given.rounds < 1:
        parser.error("--rows must be at least 1000, and --rounds at least 1")
    settings = Settings(
        headrace=given.headrace.resolve(),
        data=given.data.resolve(),
        rows=given.rows,
        rounds=given.rounds,
        threads=given.threads,
        limit_mb=given.limit,
        only=given.only.split(",") if given.only else (),
    )

    passed = True
    for name in given.suites or SUITES:
        print(f"## {name}: {settings.rows:,} rows, {settings.threads} threads\n")
        print(SUITES[name].__doc__)
        for report in SUITES[name](settings):
            passed &= report.run(settings)
        print()
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
