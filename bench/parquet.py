"""Reading and writing Parquet, beside DuckDB and Polars."""

from collections.abc import Iterator
from dataclasses import replace

from bench import data
from bench.contest import Contest, against_peers
from bench.data import Table
from bench.jobs import Job, Settings, node, sink
from bench.report import Report


def tours(rows: int) -> Table:
    """Each has a list of about ten stops."""

    def of_stop(sql: str) -> str:
        return sql.replace("hash(i)", "hash(i * 20 + n)")

    parcel = data.parcels(rows).columns
    fields = ["sent", "item", "units", "weight", "state"]
    stop = ", ".join(f"{name}: {of_stop(parcel[name][1])}" for name in fields)
    members = ", ".join(f"{name}: {parcel[name][0]}" for name in fields)
    columns = {
        "tour": ("int", "i"),
        "depot": parcel["depot"],
        "stops": (f"list(struct({members}))", f"[{{{stop}}} FOR n IN range({data.below(20, 8)})]"),
    }
    return Table("tours", rows // 10, columns, "parquet")


def copy(table: Table, column: str, left_out: str) -> Contest:
    kept = node("transform", "kept", table.name, cxl=f'filter {column} != "{left_out}"')
    return Contest(
        Job([table], [kept, sink("kept", path="out/out.parquet")]),
        f"FROM {table.name} WHERE {column} != '{left_out}'",
        f"{table.name}.filter(col('{column}') != '{left_out}')",
        ordered=True,
        writes="parquet",
    )


def running_total(parcels: Table) -> Contest:
    order = ["sent", "customer", "units"]
    window = {"group_by": ["item"], "sort_by": [{"field": key} for key in order]}
    cxl = "emit so_far = $window.cumulative_sum(units)"
    kept = ["item", *order]
    config = {"analytic_window": window, "cxl": cxl, "select": [*kept, "so_far"]}
    over = f"PARTITION BY item ORDER BY {', '.join(order)} ROWS UNBOUNDED PRECEDING"
    return Contest(
        Job([parcels], [node("transform", "summed", "parcels", **config)]),
        f"SELECT {', '.join(kept)}, sum(units) OVER ({over}) so_far FROM parcels",
        f"parcels.select(*{kept}, so_far=col('units').cum_sum().over('item', order_by={order}))",
    )


def reading(rows: int) -> dict[str, Contest]:
    parcels = data.parcels(rows, "parquet")
    distinct = {"group_by": ["depot"], "cxl": "emit customers = count_distinct(customer)"}
    customer = f"C{rows // 30:09}"
    one_customer = node("transform", "found", "parcels", cxl=f'filter customer == "{customer}"')
    return {
        "count_distinct": Contest(
            Job([parcels], [node("aggregate", "counts", "parcels", **distinct)]),
            "SELECT depot, count(DISTINCT customer) customers FROM parcels GROUP BY ALL",
            "parcels.group_by('depot').agg(customers=col('customer').n_unique())",
        ),
        "window": running_total(parcels),
        "look_up": Contest(
            Job([parcels], [one_customer]),
            f"FROM parcels WHERE customer = '{customer}'",
            f"parcels.filter(col('customer') == '{customer}')",
        ),
    }


def writing(rows: int) -> dict[str, Contest]:
    parcels = data.parcels(rows, "parquet")
    from_csv = Job([replace(parcels, format="csv")], [sink("parcels", path="out/out.parquet")])
    return {
        "from_csv": Contest(from_csv, "FROM parcels", "parcels", ordered=True, writes="parquet"),
        "copy": copy(parcels, "state", "returned"),
        "nested": copy(tours(rows), "depot", "Cork"),
    }


def parquet(settings: Settings) -> Iterator[Report]:
    """From and to Parquet, beside DuckDB and Polars: the same answers, and the files' sizes."""
    yield against_peers(reading(settings.rows), settings)
    yield against_peers(writing(settings.rows), settings)
