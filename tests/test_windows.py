"""Windows, Cull and Reshape on seeded rows, against plain Python."""

import itertools
import json
import math
import random
from decimal import Decimal

import pytest
import yaml
from harness import run_every_way, ways_but, write_files

TYPES = {"id": "int", "key": "int", "day": "int", "n": "int", "x": "float", "d": "decimal"}
# Small batches cut the large groups into hundreds of pieces.
SOME_WAYS = ways_but("one-row batches")
KEY = {"field": "key"}
DAY = {"field": "day", "order": "desc", "null_order": "first"}
# The order that the Source declares, and has.
INPUTS = {"unsorted": [], "grouped": [KEY], "in order": [KEY, DAY]}


def random_rows(seed, order):
    """Two large groups, one of them with the null key, among many small ones."""
    generator = random.Random(seed)

    def maybe(value):
        return None if generator.random() < 0.15 else value

    rows = [
        {
            "id": number,
            "key": generator.choice([None, 40, generator.randrange(120)]),
            "day": maybe(generator.randrange(6)),
            "n": maybe(generator.randint(-5, 9)),
            "x": maybe(generator.uniform(-1, 1) * generator.choice([1e-9, 1, 1e15])),
            "d": maybe(Decimal(generator.randint(-99, 99)).scaleb(-generator.randrange(3))),
        }
        for number in range(700)
    ]
    if DAY in order:
        rows = by_day(rows)
    return sorted(rows, key=lambda row: (row["key"] is None, row["key"])) if order else rows


def by_day(rows):
    return sorted(rows, key=lambda row: -math.inf if row["day"] is None else -row["day"])


def groups_of(rows, keys):
    """By first appearance, each in order of the day."""
    groups = {}
    for row in rows:
        groups.setdefault(tuple(row[key] for key in keys), []).append(row)
    return [by_day(group) for group in groups.values()]


def run(folder, rows, order, node, ports=("step",)):
    """The rows that leave each port of the node."""
    schema = [{"name": name, "type": {"nullable": kind}} for name, kind in TYPES.items()]
    source = {"path": "in.csv", "schema": schema, "sort_order": order, "on_unsorted": "error"}
    if not order:
        source = {"path": "in.csv", "schema": schema}
    nodes = [{"type": "source", "name": "in", "config": source}]
    nodes.append(node | {"name": "step", "input": "in"})
    for number, port in enumerate(ports):
        config = {"path": f"{number}.json", "preserve_nulls": True}
        nodes.append({"type": "sink", "name": f"out{number}", "input": port, "config": config})
    lines = [TYPES, *(["" if v is None else str(v) for v in row.values()] for row in rows)]
    text = "".join(",".join(line) + "\n" for line in lines)
    write_files(folder, {"in.csv": text, "pipeline.yaml": yaml.safe_dump({"nodes": nodes})})
    files = run_every_way(folder, ways=SOME_WAYS)
    return [json.loads(files[f"{number}.json"]) for number in range(len(ports))]


def as_written(rows):
    """JSON holds a decimal as its text, which shows its scale."""
    return json.loads(json.dumps(rows, default=str))


def values(rows, field):
    return [row[field] for row in rows if row[field] is not None]


def total(rows, field):
    terms = values(rows, field)
    return (math.fsum if field == "x" else sum)(terms) if terms else None


def is_large(row):
    return row["n"] is not None and row["n"] > 7


def at(group, place):
    return group[place]["x"] if 0 <= place < len(group) else None


def ties_before(group, place):
    """The size of each run of one day, before the run that holds the row."""
    runs = itertools.groupby(row["day"] for row in group[: place + 1])
    return [len(list(run)) for _, run in runs][:-1]


def mean(group):
    return total(group, "n") / len(values(group, "n")) if values(group, "n") else None


WHOLE_GROUP = {
    "count()": len,
    "sum(n)": lambda group: total(group, "n"),
    "sum(x)": lambda group: total(group, "x"),
    "sum(d)": lambda group: total(group, "d"),
    "sum(id % 3)": lambda group: sum(row["id"] % 3 for row in group),
    "avg(n)": mean,
    "min(d)": lambda group: min(values(group, "d"), default=None),
    "max(x)": lambda group: max(values(group, "x"), default=None),
    "first_value(n)": lambda group: group[0]["n"],
    "last_value(n)": lambda group: group[-1]["n"],
    "first().id": lambda group: group[0]["id"],
    "last().d": lambda group: group[-1]["d"],
    "any(n > 7)": lambda group: any(map(is_large, group)),
    "exists(n > 7)": lambda group: any(map(is_large, group)),
    "not_exists(n > 7)": lambda group: not any(map(is_large, group)),
    "every(n > 7)": lambda group: all(map(is_large, group)),
    "collect(day)": lambda group: [row["day"] for row in group],
    "distinct(n)": lambda group: list(dict.fromkeys(row["n"] for row in group)),
}
BY_PLACE = {
    "row_number()": lambda group, place: place + 1,
    "rank()": lambda group, place: sum(ties_before(group, place)) + 1,
    "dense_rank()": lambda group, place: len(ties_before(group, place)) + 1,
    "cumulative_sum(n)": lambda group, place: total(group[: place + 1], "n"),
    "cumulative_sum(x)": lambda group, place: total(group[: place + 1], "x"),
    "cumulative_sum(d)": lambda group, place: total(group[: place + 1], "d"),
    "lag(0).x": at,
    "lag(1).x": lambda group, place: at(group, place - 1),
    "lag(50).x": lambda group, place: at(group, place - 50),
    "lead(2).x": lambda group, place: at(group, place + 2),
    "lead(50).x": lambda group, place: at(group, place + 50),
    "lead(9000).x": lambda group, place: None,
}
each_input = pytest.mark.parametrize(
    ("order", "keys"),
    [*((order, ["key"]) for order in INPUTS.values()), ([], []), ([KEY], ["key", "n"])],
    ids=[*INPUTS, "one group", "partly grouped"],
)


@each_input
def test_window_functions(tmp_path, order, keys):
    rows = random_rows(1, order)
    names = {call: f"w{number}" for number, call in enumerate(WHOLE_GROUP | BY_PLACE)}
    emits = [f"emit {name} = $window.{call}" for call, name in names.items()]
    config = {"cxl": "\n".join(emits), "analytic_window": {"group_by": keys, "sort_by": [DAY]}}
    (written,) = run(tmp_path, rows, order, {"type": "transform", "config": config})

    for group in groups_of(rows, keys):
        shared = {names[call]: function(group) for call, function in WHOLE_GROUP.items()}
        for place, row in enumerate(group):
            row |= shared | {names[call]: f(group, place) for call, f in BY_PLACE.items()}
    for ours, expected in zip(written, as_written(rows), strict=True):
        assert ours == expected, names


@each_input
def test_cull(tmp_path, order, keys):
    rows = random_rows(2, order)
    rules = {"pair": "count(*) == 2", "high": "sum(n) > 450 or max(d) > 90 and count(x) < 9"}
    config = {"partition_by": keys, "order_by": [DAY], "removed_to": "removed"}
    config["rules"] = [{"name": name, "drop_group_when": rule} for name, rule in rules.items()]
    written = run(
        tmp_path, rows, order, {"type": "cull", "config": config}, ["step", "step.removed"]
    )

    ports = [[], []]
    for group in groups_of(rows, keys):
        has_peak = max(values(group, "d"), default=0) > 90 and len(values(group, "x")) < 9
        ports[len(group) == 2 or (total(group, "n") or 0) > 450 or has_peak] += group
    assert written == as_written(ports)


@each_input
def test_reshape(tmp_path, order, keys):
    rows = random_rows(3, order)
    copy = {"copy_from": "trigger", "overrides": {"id": "0 - id"}}
    rules = [
        {"name": "large", "when": "n > 7", "mutate": {"set": {"day": "n"}}, "synthesize": copy},
        {"name": "blank", "when": "d == null", "mutate": {"set": {"x": "null"}}},
        {"name": "first", "when": "day == 0", "synthesize": copy | {"overrides": {"key": "id"}}},
    ]
    config = {"partition_by": keys, "order_by": [DAY], "rules": rules}
    (written,) = run(tmp_path, rows, order, {"type": "reshape", "config": config})

    expected = []
    for group in groups_of(rows, keys):
        for row in group:
            day = row["n"] if is_large(row) else row["day"]
            expected.append(row | {"day": day, "x": None if row["d"] is None else row["x"]})
        expected += [row | {"id": -row["id"]} for row in group if is_large(row)]
        expected += [row | {"key": row["id"]} for row in group if row["day"] == 0]
    assert written == as_written(expected)


def test_reshape_with_many_rules_on_one_field(tmp_path):
    """Any two of them might conflict."""
    rows = random_rows(4, [])[:40]
    rules = [
        {"name": f"r{n}", "when": f"id == {n}", "mutate": {"set": {"n": "0 - id"}}}
        for n in range(30)
    ]
    config = {"partition_by": [], "rules": rules}
    (written,) = run(tmp_path, rows, [], {"type": "reshape", "config": config})
    assert written == as_written([r | {"n": -r["id"]} if r["id"] < 30 else r for r in rows])
