"""Jobs of many joins, written in no helpful order, and joins by order and by time."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench import data
from bench.contest import Contest, against_peers
from bench.data import Table, below, one_of, shuffled
from bench.jobs import Job, Node, Settings, node
from bench.report import Report, Row

ORDERS = 20
MOST_SPREAD = 2
MOST_MERGE_MB = 40


@dataclass(frozen=True)
class Input:
    table: Table
    # The columns that the job uses. Inputs are joined on those that they share.
    columns: Sequence[str]
    # A column, and the text that it must hold.
    wanted: tuple[str, str] | None = None


def inputs(rows: int) -> dict[str, Input]:
    parcels = data.parcels(rows, "parquet")
    people, towns = rows // 10, 2000
    number = shuffled(people, 2654435761)
    customers = {
        "customer": ("string", f"'C' || lpad({number}::VARCHAR, 9, '0')"),
        "town": ("int", below(towns, 12)),
    }
    regions = {"region": ("int", "i"), "land": ("string", "'land ' || i % 10")}
    days = {
        "sent": ("date", "DATE '2021-01-01' + i::INT"),
        "weather": ("string", one_of(["sun", "rain", "wind", "snow"], 13)),
    }

    def whole(name: str, count: int, columns: dict[str, tuple[str, str]]) -> Input:
        return Input(Table(name, count, columns, "parquet"), list(columns))

    listed = [
        Input(parcels, ["customer", "sent", "item", "depot", "units"]),
        Input(replace(data.items(), format="parquet"), ["item", "shelf"], ("shelf", "shelf 7")),
        replace(whole("days", 1461, days), wanted=("weather", "rain")),
        whole("customers", people, customers),
        whole("towns", towns, {"town": ("int", "i"), "region": ("int", below(50, 14))}),
        replace(whole("regions", 50, regions), wanted=("land", "land 3")),
    ]
    return {each.table.name: each for each in listed}


def joined_totals(written: Sequence[Input], key: str) -> Contest:
    """Joins in the written order, then filters, and then totals."""
    first, *others = written
    nodes: list[Node] = []
    last, known = first.table.name, list(first.columns)
    sql, polars = last, last
    for other in others:
        name = other.table.name
        (on,) = [column for column in other.columns if column in known]
        new = [column for column in other.columns if column != on]
        emits = [f"emit {column} = d.{column}" for column in known]
        emits += [f"emit {column} = b.{column}" for column in new]
        rules = {"where": f"d.{on} == b.{on}", "match": "all", "on_miss": "skip"}
        sides = {"d": last, "b": name}
        last, known = f"with_{name}", known + new
        nodes.append(node("combine", last, sides, cxl="\n".join(emits), **rules))
        sql += f" JOIN {name} USING ({on})"
        polars += f".join({name}, on='{on}')"
    wanted = [each.wanted for each in written if each.wanted]
    lines = [f'filter {column} == "{text}"' for column, text in wanted]
    lines += ["emit total = sum(units)", "emit parcels = count(*)"]
    nodes.append(node("aggregate", "totals", last, group_by=[key], cxl="\n".join(lines)))
    where = " AND ".join(f"{column} = '{text}'" for column, text in wanted)
    keywords = ", ".join(f"{column}='{text}'" for column, text in wanted)
    return Contest(
        Job([each.table for each in written], nodes),
        f"SELECT {key}, sum(units) total, count(*) parcels FROM {sql} WHERE {where} GROUP BY ALL",
        f"{polars}.filter({keywords}).group_by('{key}')"
        ".agg(total=col('units').sum(), parcels=pl.len())",
    )


def random_order(pool: Sequence[Input], generator: random.Random) -> list[Input]:
    """Each input shares a key with one before it, so no join is a cross product."""
    order = [generator.choice(pool)]
    while len(order) < len(pool):
        known = {column for each in order for column in each.columns}
        linked = [each for each in pool if each not in order and known & set(each.columns)]
        order.append(generator.choice(linked))
    return order


def written_orders(settings: Settings) -> Row:
    pool, generator = list(inputs(settings.rows).values()), random.Random(0)
    seconds, as_written, faults = [], [], set()
    for _ in range(ORDERS):
        job = joined_totals(random_order(pool, generator), "depot").job
        planned, planned_bytes = job.run(settings)
        plain, plain_bytes = replace(job, flags=["--no-rewrite"]).run(replace(settings, rounds=1))
        seconds.append(planned.seconds)
        as_written.append(plain.seconds)
        if planned_bytes != plain_bytes:
            faults.add("other bytes")
    spread = max(seconds) / min(seconds)
    if spread > MOST_SPREAD:
        faults.add("too slow")
    return Row(
        [min(seconds), max(seconds), spread, min(as_written), max(as_written)], sorted(faults)
    )


def as_of(rows: int) -> Contest:
    """The last tariff of its depot before each scan. Both files are in the order of time."""
    depot = ("int", below(100, 15))
    scans = {"moment": ("int", f"10 * i + {below(10, 16)}"), "depot": depot}
    tariffs = {"moment": ("int", "100 * i"), "depot": depot, "cents": ("int", below(9000, 17))}
    found = node(
        "combine",
        "found",
        {"d": "scans", "b": "tariffs"},
        where="d.depot == b.depot",
        as_of={"driver": "d.moment", "build": "b.moment"},
        on_miss="null_fields",
        cxl="emit d.*\nemit cents = b.cents",
    )
    tables = [
        Table("scans", rows, scans, "parquet"),
        Table("tariffs", rows // 10, tariffs, "parquet"),
    ]
    return Contest(
        Job(tables, [found]),
        "SELECT scans.*, cents FROM scans ASOF LEFT JOIN tariffs USING (depot, moment)",
        "scans.join_asof(tariffs, on='moment', by='depot', check_sortedness=False)",
    )


def merge(settings: Settings) -> Row:
    checks = {"serial": ("int", "i + i // 3"), "checker": ("string", f"'crew ' || {below(99, 18)}")}
    tables = [data.readings(settings.rows), Table("checks", settings.rows, checks)]
    sides = {"d": "readings", "b": "checks"}
    cxl = "emit d.*\nemit checker = b.checker"
    found = node("combine", "found", sides, where="d.serial == b.serial", cxl=cxl)
    job = Job([replace(table, sorted_by=("serial",)) for table in tables], [found])
    merged, merged_bytes = job.run(settings)
    hashed, hashed_bytes = replace(job, flags=["--no-rewrite"]).run(settings)
    faults = ["over the limit"] * (merged.peak_mb > MOST_MERGE_MB)
    faults += ["other bytes"] * (merged_bytes != hashed_bytes)
    return Row([merged.seconds, merged.peak_mb, hashed.seconds, hashed.peak_mb], faults)


def joins(settings: Settings) -> Iterator[Report]:
    """A star, a chain and an as-of join beside the peers; 20 written orders; a merge join."""
    pool = inputs(settings.rows)

    def written(names: str, key: str) -> Contest:
        return joined_totals([pool[name] for name in names.split()], key)

    contests = {
        "star": written("customers parcels days items", "town"),
        "chain": written("regions towns customers parcels", "depot"),
        "as_of": as_of(settings.rows),
    }
    yield against_peers(contests, settings)
    yield Report(
        ["Fastest, s", "Slowest, s", "Ratio", "Fastest as written, s", "Slowest as written, s"],
        {"written_orders": lambda: written_orders(settings)},
    )
    yield Report(["Seconds", "MB", "As written, s", "MB"], {"merge": lambda: merge(settings)})
