"""Rolling sums, quantiles, a pivot and an explode, from Parquet to CSV."""

from collections.abc import Iterator

from bench import data
from bench.contest import Contest, against_peers
from bench.data import DEPOTS, Table
from bench.jobs import Job, Settings, node
from bench.limits import against_ample
from bench.parquet import tours
from bench.report import Report


def rolling_sum(
    parcels: Table, frame: dict[str, str | int], keys: list[str], sql: str, polars: str
) -> Contest:
    """The units of each item over a frame, sorted by `keys`."""
    window = {"group_by": ["item"], "sort_by": [{"field": key} for key in keys], "frame": frame}
    kept = ["item", "sent", "parcel"]
    summed = node(
        "transform",
        "summed",
        "parcels",
        analytic_window=window,
        cxl="emit lately = $window.sum(units)",
        select=[*kept, "lately"],
    )
    over = f"PARTITION BY item ORDER BY {', '.join(keys)} {sql}"
    return Contest(
        Job([parcels], [summed]),
        f"SELECT {', '.join(kept)}, sum(units) OVER ({over}) lately FROM parcels",
        f"parcels.select(*{kept}, lately=col('units').{polars})",
    )


def quantiles(parcels: Table, key: str) -> Contest:
    levels = {"p50": 0.5, "p95": 0.95}
    cxl = "\n".join(f"emit {name} = quantile(weight, {at})" for name, at in levels.items())
    sql = ", ".join(f"quantile_cont(weight, {at}) {name}" for name, at in levels.items())
    polars = ", ".join(
        f"{name}=col('weight').quantile({at}, 'linear')" for name, at in levels.items()
    )
    return Contest(
        Job([parcels], [node("aggregate", "tails", "parcels", group_by=[key], cxl=cxl)]),
        f"SELECT {key}, {sql} FROM parcels GROUP BY ALL",
        f"parcels.group_by('{key}').agg({polars})",
    )


def pivot(parcels: Table, key: str) -> Contest:
    """A row for each key, with its units at each depot."""
    cxl = "\n".join(f'emit {depot} = sum(units).where(depot == "{depot}") ?? 0' for depot in DEPOTS)
    return Contest(
        Job([parcels], [node("aggregate", "wide", "parcels", group_by=[key], cxl=cxl)]),
        f"PIVOT parcels ON depot IN {tuple(DEPOTS)} USING coalesce(sum(units), 0) GROUP BY {key}",
        f"parcels.pivot('depot', {DEPOTS}, index='{key}', values='units', "
        "aggregate_function='sum')",
    )


def explode(rows: int) -> Contest:
    fields = ["sent", "item", "units", "state"]
    emits = "\n".join(f"emit {name} = stop.{name}" for name in fields)
    cxl = f"emit each stop in stops {{\n{emits}\n}}"
    flat = node("transform", "flat", "tours", cxl=cxl, select=["tour", *fields])
    return Contest(
        Job([tours(rows)], [flat]),
        f"SELECT tour, {', '.join(f'stop.{name}' for name in fields)} "
        "FROM (SELECT tour, unnest(stops) AS stop FROM tours)",
        f"tours.explode('stops', empty_as_null=False).unnest('stops').select('tour', *{fields})",
    )


def operations(settings: Settings) -> Iterator[Report]:
    """Rolling sums, quantiles, a pivot and an explode: beside the peers, and at a tight limit."""
    parcels = data.parcels(settings.rows, "parquet")
    contests = {
        "rolling_rows": rolling_sum(
            parcels,
            {"unit": "rows", "preceding": 6},
            ["sent", "parcel"],
            "ROWS 6 PRECEDING",
            "rolling_sum(7, min_samples=1).over('item', order_by=['sent', 'parcel'])",
        ),
        "rolling_days": rolling_sum(
            parcels,
            {"unit": "range", "preceding": "29d"},
            ["sent"],
            "RANGE INTERVAL 29 DAYS PRECEDING",
            "rolling_sum_by('sent', '30d').over('item')",
        ),
        "quantiles_few": quantiles(parcels, "depot"),
        "quantiles_many": quantiles(parcels, "item"),
        "pivot_few": pivot(parcels, "sent"),
        "pivot_many": pivot(parcels, "item"),
        "explode": explode(settings.rows),
    }
    yield against_peers(contests, settings)
    jobs = {name: contest.job for name, contest in contests.items()}
    yield against_ample(jobs, settings, max_slower=None)
