"""The same work in Headrace, DuckDB and Polars, each a whole process from file to CSV file."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench import data, workloads
from bench.data import Table
from bench.jobs import Failure, Job, Settings, node, sink
from bench.measure import Measure, measure, summary
from bench.report import Report, Row

DUCKDB_TYPES = {"string": "VARCHAR", "date": "DATE", "int": "BIGINT", "float": "DOUBLE"}
POLARS_TYPES = {"string": "String", "date": "Date", "int": "Int64", "float": "Float64"}
SQL_TOTALS = 'sum(units * weight) "load", count(*) parcels, max(sent) latest FROM parcels'
POLARS_TOTALS = (
    "agg(load=(col('units') * col('weight')).sum(), parcels=pl.len(), latest=col('sent').max())"
)


@dataclass(frozen=True)
class Contest:
    job: Job
    sql: str
    polars: str
    # Whether the peers must keep the order of the rows. Headrace always does.
    ordered: bool = False


def contests(rows: int) -> dict[str, Contest]:
    parcels = [data.parcels(rows)]
    delivered = workloads.totals(["depot"], cxl=f'filter state == "delivered"\n{workloads.TOTALS}')
    few_groups = Contest(
        Job(parcels, [delivered]),
        f"SELECT depot, {SQL_TOTALS} WHERE state = 'delivered' GROUP BY ALL",
        f"parcels.filter(col('state') == 'delivered').group_by('depot').{POLARS_TOTALS}",
    )
    late = "filter sent >= #2024-12-01#\nemit customer = customer\nemit weight = weight"
    enrich = (
        'filter state != "returned"\nemit mass = units * weight\nemit hub = depot.upper()\n'
        'emit van = if units > 30 then "large" else "small"'
    )
    labelled = "emit customer = d.customer\nemit label = b.label\nemit units = d.units"
    return {
        "sorted_totals": Contest(
            Job(parcels, [workloads.totals(["customer"])], {"sort_order": ["customer"]}),
            f"SELECT customer, {SQL_TOTALS} GROUP BY ALL",
            f"parcels.set_sorted('customer').group_by('customer').{POLARS_TOTALS}",
        ),
        "few_groups": few_groups,
        "many_groups": Contest(
            workloads.blocking(rows)["many_groups"],
            f"SELECT item, depot, {SQL_TOTALS} GROUP BY ALL",
            f"parcels.group_by('item', 'depot').{POLARS_TOTALS}",
        ),
        "narrow_filter": Contest(
            Job(
                parcels,
                [
                    node("transform", "late", "parcels", cxl=late),
                    sink("late", include_unmapped=False),
                ],
            ),
            "SELECT customer, weight FROM parcels WHERE sent >= DATE '2024-12-01'",
            "parcels.filter(col('sent') >= pl.date(2024, 12, 1)).select('customer', 'weight')",
            ordered=True,
        ),
        "enrich": Contest(
            Job(parcels, [node("transform", "enriched", "parcels", cxl=enrich)]),
            "SELECT *, units * weight mass, upper(depot) hub, if(units > 30, 'large', 'small') van "
            "FROM parcels WHERE state != 'returned'",
            "parcels.filter(col('state') != 'returned').with_columns("
            "mass=col('units') * col('weight'), hub=col('depot').str.to_uppercase(), "
            "van=pl.when(col('units') > 30).then(pl.lit('large')).otherwise(pl.lit('small')))",
            ordered=True,
        ),
        "join": Contest(
            Job(
                [*parcels, data.items()],
                [workloads.join("labelled", "parcels", "items", "d.item == b.item", labelled)],
            ),
            "SELECT customer, label, units FROM parcels JOIN items USING (item)",
            "parcels.join(items, on='item').select('customer', 'label', 'units')",
        ),
        "sort": Contest(
            workloads.blocking(rows)["sort"],
            "FROM parcels ORDER BY item DESC, customer, sent, weight, parcel",
            "parcels.sort('item', 'customer', 'sent', 'weight', 'parcel', "
            "descending=[True, False, False, False, False])",
            ordered=True,
        ),
        "ndjson": replace(few_groups, job=Job([data.parcels(rows // 2, "ndjson")], [delivered])),
    }


def finished(result: Measure) -> Measure:
    if result.exit_code != 0:
        raise Failure(result.messages[-300:])
    return result


def run_duckdb(contest: Contest, settings: Settings, out: Path) -> Measure:
    def view(table: Table) -> str:
        columns = {name: DUCKDB_TYPES[kind] for name, kind in table.types.items()}
        dialect = ", header=true, auto_detect=false, quote='\"', escape='\"'"
        arguments = f"'{table.path(settings.data)}', columns={columns}"
        arguments += dialect if table.format == "csv" else ""
        return f"CREATE VIEW {table.name} AS FROM read_{table.format}({arguments})"

    script = [
        f"SET threads={settings.threads}",
        f"SET preserve_insertion_order={contest.ordered}",
        *map(view, contest.job.tables),
        f"COPY ({contest.sql}) TO '{out}'",
    ]
    return finished(measure(["duckdb", "-c", ";".join(script)]))


def run_polars(contest: Contest, settings: Settings, out: Path) -> Measure:
    """The time leaves out Python's start and the import."""

    def scan(table: Table) -> str:
        schema = ", ".join(f"{name}=pl.{POLARS_TYPES[kind]}" for name, kind in table.types.items())
        path = table.path(settings.data)
        return f"{table.name} = pl.scan_{table.format}('{path}', schema=dict({schema}))"

    script = [
        f"import os, time; os.environ['POLARS_MAX_THREADS'] = '{settings.threads}'",
        "import polars as pl; col = pl.col; start = time.perf_counter()",
        *map(scan, contest.job.tables),
        f"{contest.polars}.sink_csv('{out}', maintain_order={contest.ordered})",
        "print(time.perf_counter() - start)",
    ]
    result = finished(measure([sys.executable, "-c", "\n".join(script)]))
    return replace(result, seconds=float(result.messages.split()[-1]))


def answer(path: Path, ordered: bool) -> str:
    """A digest of a CSV file's values, with the peers' inexact sums rounded."""
    with path.open() as file:
        names = file.readline().strip().split(",")
    floats = {"weight", "mass", "load"}
    values = [f'round("{name}"::DOUBLE, 2)' if name in floats else f'"{name}"' for name in names]
    row = ", ".join(["row_number() OVER ()" if ordered else "0", *values])
    rows = f"SELECT hash({row}) h FROM read_csv('{path}', all_varchar=true, quote='\"')"
    return f"{names} {data.duckdb(f'SELECT count(*), sum(h) FROM ({rows})')}"


def compete(contest: Contest, settings: Settings) -> Row:
    rounds: list[list[Measure]] = []
    answers: set[str] = set()
    for _ in range(settings.rounds):
        with settings.scratch() as folder:
            outputs = [folder / "out" / name for name in ("out.csv", "duckdb.csv", "polars.csv")]
            rounds.append(
                [
                    contest.job.run_in(folder, settings),
                    run_duckdb(contest, settings, outputs[1]),
                    run_polars(contest, settings, outputs[2]),
                ]
            )
            answers = answers or {answer(path, contest.ordered) for path in outputs}
    ours, *others = (summary(engine) for engine in zip(*rounds, strict=True))
    figures = [figure for each in (ours, *others) for figure in (each.seconds, each.peak_mb)]
    speedup = min(other.seconds for other in others) / ours.seconds
    return Row([*figures, speedup], ["answers differ"] if len(answers) > 1 else [])


def peers(settings: Settings) -> Iterator[Report]:
    """Beside DuckDB and Polars, at the default limit: the same answers."""
    yield Report(
        ["Headrace, s", "MB", "DuckDB, s", "MB", "Polars, s", "MB", "Times the faster peer"],
        {name: partial(compete, each, settings) for name, each in contests(settings.rows).items()},
    )
