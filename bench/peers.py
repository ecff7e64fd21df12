"""The main workloads, beside DuckDB and Polars."""

from collections.abc import Iterator
from dataclasses import replace

from bench import data, workloads
from bench.contest import Contest, against_peers
from bench.jobs import Job, Settings, node, sink
from bench.report import Report

SQL_TOTALS = 'sum(units * weight) "load", count(*) parcels, max(sent) latest FROM parcels'
POLARS_TOTALS = (
    "agg(load=(col('units') * col('weight')).sum(), parcels=pl.len(), latest=col('sent').max())"
)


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
        "parquet": replace(few_groups, job=Job([data.parcels(rows, "parquet")], [delivered])),
        "gzip": replace(few_groups, job=Job([data.parcels(rows, "csv.gz")], [delivered])),
    }


def peers(settings: Settings) -> Iterator[Report]:
    """Beside DuckDB and Polars, at the default limit: the same answers."""
    yield against_peers(contests(settings.rows), settings)
