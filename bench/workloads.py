"""The jobs that the suites run."""

from dataclasses import replace
from typing import Any

from bench import data
from bench.jobs import Job, Node, node, sink

TOTALS = "emit load = sum(units * weight)\nemit parcels = count(*)\nemit latest = max(sent)"
BILLED = "emit d.*\nemit invoice = b.invoice\nemit fee = b.fee"
SORT_KEYS = [{"field": "item", "order": "desc"}, "customer", "sent", "weight", "parcel"]


def totals(keys: list[str], reads: str = "parcels", cxl: str = TOTALS, **config: Any) -> Node:
    return node("aggregate", "totals", reads, group_by=keys, cxl=cxl, **config)


def join(name: str, driver: str, build: str, where: str, cxl: str) -> Node:
    inputs = {"d": driver, "b": build}
    return node("combine", name, inputs, where=where, match="all", on_miss="skip", cxl=cxl)


def window(reads: str, key: str, order: str, value: str) -> Node:
    over = {"group_by": [key], "sort_by": [{"field": order}]}
    cxl = f"emit so_far = $window.cumulative_sum({value})\nemit mean = $window.avg({value})"
    return node("transform", "windowed", reads, analytic_window=over, cxl=cxl)


def cull(reads: str, key: str, rule: str) -> list[Node]:
    rules = [{"name": "rule", "drop_group_when": rule}]
    culled = node("cull", "culled", reads, partition_by=[key], removed_to="removed", rules=rules)
    return [culled, sink("culled.removed", "removed"), sink("culled")]


def reshape(reads: str, key: str, value: str) -> Node:
    rule = {
        "name": "split",
        "when": f"{value} > 700",
        "mutate": {"set": {value: "700.0"}},
        "synthesize": {"copy_from": "trigger", "overrides": {value: f"{value} - 700"}},
    }
    order = [{"field": value}]
    return node("reshape", "reshaped", reads, partition_by=[key], order_by=order, rules=[rule])


def blocking(rows: int) -> dict[str, Job]:
    """One job for each kind of step that holds rows."""
    parcels = [data.parcels(rows)]
    return {
        "many_groups": Job(parcels, [totals(["item", "depot"])]),
        "sort": Job(parcels, [sink("parcels", sort_order=SORT_KEYS)]),
        "large_join": Job(
            [*parcels, data.invoices(rows)],
            [join("billed", "parcels", "invoices", "d.parcel == b.parcel", BILLED)],
        ),
        "distinct": Job(parcels, [node("transform", "once", "parcels", cxl="distinct by parcel")]),
        "window": Job(parcels, [window("parcels", "item", "sent", "weight")]),
        "cull": Job(parcels, cull("parcels", "item", "avg(weight) > 430")),
        "repair": Job(parcels, [totals(["item"])], source={"sort_order": ["item", "sent"]}),
    }


def skewed(rows: int) -> dict[str, Job]:
    """One key holds half of the rows."""
    readings = [data.readings(rows)]
    kept = "emit middle = median(value)\nemit tags = count_distinct(tag)"
    drivers = replace(data.readings(rows), name="drivers")
    found = join("found", "drivers", "readings", "d.serial == b.sensor", "emit b.*")
    return {
        "skew_aggregate": Job(readings, [totals(["sensor"], "readings", kept)]),
        "skew_sort": Job(readings, [sink("readings", sort_order=["sensor"])]),
        "skew_join": Job([*readings, drivers], [found]),
        "skew_distinct": Job(
            readings, [node("transform", "once", "readings", cxl="distinct by sensor")]
        ),
        "skew_window": Job(readings, [window("readings", "sensor", "tag", "value")]),
        "skew_cull": Job(readings, cull("readings", "sensor", "count(*) > 1")),
        "skew_reshape": Job(readings, [reshape("readings", "sensor", "value")]),
    }


def crowded(rows: int) -> dict[str, Job]:
    """Several steps hold rows at once."""
    parcels = data.parcels(rows)
    books = [replace(data.invoices(rows), name=f"book{n}") for n in range(3)]
    chain = [join("join0", "parcels", "items", "d.item == b.item", "emit d.*\nemit l = b.label")]
    for n, book in enumerate(books):
        cxl = f"emit d.*\nemit fee{n} = b.fee"
        chain.append(join(f"join{n + 1}", f"join{n}", book.name, "d.parcel == b.parcel", cxl))
    sorts = [sink("parcels", key, sort_order=[key]) for key in ("item", "sent", "weight")]
    branches = [
        node("route", "by", "parcels", conditions={"light": "weight < 100"}, default="heavy"),
        {"type": "merge", "name": "merged", "inputs": ["by.light", "by.heavy"]},
    ]
    share = "emit d.*\nemit share = d.units * d.weight / b.load"
    rejoined = [totals(["item"]), join("shares", "parcels", "totals", "d.item == b.item", share)]
    return {
        "five_way_join": Job([parcels, data.items(), *books], chain),
        "three_sorts": Job([parcels], sorts),
        "branches_merge": Job([parcels], branches),
        "branches_join": Job([parcels], rejoined),
    }


def failing(rows: int) -> dict[str, Job]:
    """Half of the rows fail."""
    parcels = [data.parcels(rows)]
    nodes = [node("transform", "divided", "parcels", cxl="emit ratio = item / (units % 2)")]
    return {
        "dead_letters": Job(parcels, nodes, dead_letters=True),
        "correlation": Job(parcels, nodes, {"correlation_key": "parcel"}, dead_letters=True),
    }


def odd_inputs(rows: int) -> dict[str, Job]:
    survey = [data.survey(max(rows // 20, 1))]
    letters = [data.letters(max(rows // 20_000, 1))]
    files = [data.readings(max(rows // 10, 1), files=max(min(rows // 100, 20_000), 2))]
    by_serial = {"sort_order": ["serial"]}
    sums = "emit total = sum(value)"
    as_json = sink("parcels", sort_order=SORT_KEYS, path="out/out.json")
    billed = join("billed", "letters", "invoices", "d.letter == b.parcel", "emit d.*")
    once = node("transform", "once", "billed", cxl="distinct by letter")
    rare = join("billed", "parcels", "invoices", "d.parcel * 1000 == b.parcel", BILLED)
    return {
        "wide_sort": Job(survey, [sink("survey", sort_order=["person"])]),
        "wide_window": Job(survey, [window("survey", "q1", "person", "q3")]),
        "large_cells_copy": Job(letters, []),
        "large_cells_sort": Job(letters, [sink("letters", sort_order=["letter"])]),
        "large_cells_groups": Job(letters, [totals(["letter"], "letters", "emit b = max(body)")]),
        "large_cells_distinct": Job(letters, [node("transform", "t", "letters", cxl="distinct")]),
        "large_cells_window": Job(letters, [window("letters", "letter", "letter", "letter")]),
        "large_cells_join": Job([*letters, data.invoices(rows)], [billed, once]),
        "rare_matches": Job([data.parcels(rows), data.invoices(rows)], [rare]),
        "json_sort": Job([data.parcels(rows // 2, "ndjson")], [as_json]),
        "many_files": Job(files, [totals(["site"], "readings", sums)], open_files=64),
        "many_files_merged": Job(
            files,
            [totals(["serial"], "readings", sums)],
            by_serial,
            open_files=64,
        ),
    }


def awkward(rows: int) -> dict[str, Job]:
    """Jobs, inputs and flags that make the limit hard to keep."""
    parcels = [data.parcels(rows)]
    plain = blocking(rows)
    jobs = {
        "reshape": Job(parcels, [reshape("parcels", "item", "weight")]),
        "collect": Job(parcels, [totals(["item"], cxl="emit all = collect(customer)")]),
        "median": Job(parcels, [totals(["depot"], cxl="emit middle = median(weight)")]),
        "count_distinct": Job(parcels, [totals([], cxl="emit n = count_distinct(parcel)")]),
        "group_per_row": Job(parcels, [totals(["parcel"])]),
    }
    for suffix, flags in {
        "no_rewrite": ["--no-rewrite"],
        "32_threads": ["--threads", "32"],
        "huge_batches": ["--batch-size", "1000000"],
    }.items():
        for name in ("many_groups", "large_join", "window"):
            jobs[f"{name}_{suffix}"] = replace(plain[name], flags=flags)
    return jobs | skewed(rows) | crowded(rows) | failing(rows) | odd_inputs(rows)
