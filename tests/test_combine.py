"""Combine against nested loops in Python, on seeded data."""

import csv
import io
import itertools
import json
import operator
import random

import pytest
from harness import WAYS, headrace, run_every_way, write_files

FIELDS = ["id", "k", "s", "lo", "hi", "d"]
SOME_WAYS = {way: WAYS[way] for way in ("one thread", "tiny batches", "as written", "spilling")}
COMPARISONS = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def known(*values):
    return None not in values


def equal(x, y):
    return known(x, y) and x == y


def below(x, y):
    return known(x, y) and x < y


def at_most(x, y):
    return known(x, y) and x <= y


# In Python as in CXL, a division by zero fails only where the conditions before it let it happen.
CONDITIONS = {
    "a.k == b.k": lambda a, b: equal(a["k"], b["k"]),
    "a.k == b.id": lambda a, b: equal(a["k"], b["id"]),
    "b.s == a.s and a.k == b.k": lambda a, b: a["s"] == b["s"] and equal(a["k"], b["k"]),
    "a.lo > b.hi": lambda a, b: below(b["hi"], a["lo"]),
    "b.lo <= a.lo and a.lo < b.hi": lambda a, b: (
        at_most(b["lo"], a["lo"]) and below(a["lo"], b["hi"])
    ),
    "a.k == b.k and a.lo <= b.hi and a.hi >= b.lo": lambda a, b: (
        equal(a["k"], b["k"]) and at_most(a["lo"], b["hi"]) and at_most(b["lo"], a["hi"])
    ),
    "a.lo < b.lo and a.id < b.id and a.hi > b.hi and a.d != b.d": lambda a, b: (
        below(a["lo"], b["lo"])
        and a["id"] < b["id"]
        and below(b["hi"], a["hi"])
        and a["d"] != b["d"]
    ),
    "a.d > 1 and a.s == b.s and b.d < 9": lambda a, b: (
        a["d"] > 1 and a["s"] == b["s"] and b["d"] < 9
    ),
    "a.k == b.k and (a.d + b.id) / b.d > 9": lambda a, b: (
        equal(a["k"], b["k"]) and (a["d"] + b["id"]) // b["d"] > 9
    ),
    "a.k == b.k and 20 / a.d == b.d": lambda a, b: equal(a["k"], b["k"]) and 20 // a["d"] == b["d"],
    "a.k == b.k and a.d >= 40 / b.d": lambda a, b: equal(a["k"], b["k"]) and a["d"] >= 40 // b["d"],
}


def make_rows(rng, count, keys, hot_share=0.0):
    def sometimes_null(value):
        return None if rng.random() < 0.08 else value

    rows = []
    for number in range(count):
        low = rng.randrange(200)
        rows.append(
            {
                "id": number,
                "k": sometimes_null(0 if rng.random() < hot_share else rng.randrange(keys)),
                "s": rng.choice(["", "é", "a rather long key, in quotes", "z"]),
                "lo": sometimes_null(low),
                "hi": sometimes_null(low + rng.choice([-1, 0, 3, 10, 300])),
                "d": rng.randrange(20),
            }
        )
    return rows


def write_job(folder, tables, config, output="out.csv"):
    nodes = []
    for name, rows in tables.items():
        text = io.StringIO()
        writer = csv.DictWriter(text, FIELDS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_files(folder, {f"{name}.csv": text.getvalue()})
        types = {field: "string" if field == "s" else {"nullable": "int"} for field in FIELDS}
        schema = [{"name": field, "type": kind} for field, kind in types.items()]
        nodes.append(
            {"type": "source", "name": name, "config": {"path": f"{name}.csv", "schema": schema}}
        )
    if config.get("match") != "collect":
        config = {**config, "cxl": "\n".join(f"emit {name} = {name}.id" for name in tables)}
    inputs = {name: name for name in tables}
    nodes.append({"type": "combine", "name": "joined", "input": inputs, "config": config})
    nodes.append({"type": "sink", "name": "out", "input": "joined", "config": {"path": output}})
    errors = {"strategy": "continue", "dlq": {"path": "dead.csv"}}
    write_files(folder, {"pipeline.yaml": json.dumps({"error_handling": errors, "nodes": nodes})})


def read_ids(data, names):
    rows = csv.DictReader(io.StringIO(data.decode()))
    return [tuple(int(row[name]) if row[name] else None for name in names) for row in rows]


def nested_loop(drivers, builds, condition, match):
    """The ids of each driver row's matches, and those of the driver rows that fail."""
    matches, failed = {}, []
    for a in drivers:
        found = (b["id"] for b in builds if condition(a, b))
        try:
            matches[a["id"]] = list(itertools.islice(found, 1 if match == "first" else None))
        except ZeroDivisionError:
            failed.append((a["id"],))
    return matches, failed


@pytest.mark.parametrize("match", ["first", "all", "collect"])
@pytest.mark.parametrize("where", CONDITIONS)
def test_two_inputs(where, match, tmp_path):
    rng = random.Random(where + match)
    hot_share = rng.choice([0, 0.5])
    tables = {"a": make_rows(rng, 60, 50, hot_share / 4), "b": make_rows(rng, 300, 40, hot_share)}
    config = {"where": where, "match": match, "on_miss": rng.choice(["null_fields", "skip"])}
    is_outer = match != "collect" and rng.random() < 0.5
    if is_outer:
        config["on_miss_build"] = "null_fields"
    write_job(tmp_path, tables, config, "out.ndjson" if match == "collect" else "out.csv")

    matches, failed = nested_loop(tables["a"], tables["b"], CONDITIONS[where], match)
    if config["on_miss"] == "skip":
        matches = {a: found for a, found in matches.items() if found}
    files = run_every_way(tmp_path, exit_code=2 if failed else 0, ways=SOME_WAYS)
    assert read_ids(files.get("dead.csv", b""), ["id"]) == failed
    if match == "collect":
        rows = map(json.loads, files["out.ndjson"].splitlines())
        assert [(row["id"], [b["id"] for b in row["b"]]) for row in rows] == list(matches.items())
        return
    expected = [(a, b) for a, found in matches.items() for b in found or [None]]
    if is_outer:
        paired = {b for _, b in expected}
        expected += [(None, b["id"]) for b in tables["b"] if b["id"] not in paired]
    assert read_ids(files["out.csv"], "ab") == expected


@pytest.mark.parametrize("where", ["a.k == b.k", "b.lo <= a.lo and a.lo < b.hi"])
@pytest.mark.parametrize("match", [None, "one"])
def test_reports_are_the_same_every_way(where, match, tmp_path):
    rng = random.Random(where)
    tables = {"a": make_rows(rng, 200, 90), "b": make_rows(rng, 40, 60)}
    write_job(tmp_path, tables, {"where": where} | ({"match": match} if match else {}))
    matches, _ = nested_loop(tables["a"], tables["b"], CONDITIONS[where], "all")
    several = [a for a, found in matches.items() if len(found) > 1]
    for flags in WAYS.values():
        done = headrace("run", "pipeline.yaml", *flags, cwd=tmp_path)
        assert done.returncode == 1
        assert f"row {several[0] + 1} of a.csv" in done.stderr
        assert ("without `match`" in done.stderr) == (match is None)


@pytest.mark.parametrize("on_miss", ["null_fields", "skip", "error"])
@pytest.mark.parametrize("match", ["first", "all"])
@pytest.mark.parametrize("tied_to", ["a", "b"])
def test_three_inputs(tied_to, match, on_miss, tmp_path):
    rng = random.Random(tied_to + match + on_miss)
    tables = {"a": make_rows(rng, 80, 30), "b": make_rows(rng, 70, 30), "c": make_rows(rng, 15, 9)}

    def combinations(a):
        for b in [b for b in tables["b"] if equal(a["k"], b["k"])] or [{}]:
            key = {"a": a, "b": b}[tied_to].get("d")
            for c in [c for c in tables["c"] if equal(key, c["d"])] or [{}]:
                yield a["id"], b.get("id"), c.get("id")

    if on_miss == "error":
        tables["a"] = [a for a in tables["a"] if any(known(*ids) for ids in combinations(a))]
    expected = []
    for a in tables["a"]:
        found = [ids for ids in combinations(a) if on_miss == "null_fields" or known(*ids)]
        expected += found if match == "all" else sorted(found, key=lambda ids: ids.count(None))[:1]
    where = f"a.k == b.k and {tied_to}.d == c.d"
    write_job(tmp_path, tables, {"where": where, "match": match, "on_miss": on_miss})
    assert read_ids(run_every_way(tmp_path)["out.csv"], "abc") == expected


@pytest.mark.large
def test_collect_keeps_every_match(tmp_path):
    rng = random.Random(1)
    tables = {"a": make_rows(rng, 5, 1), "b": make_rows(rng, 10_050, 1)}
    write_job(tmp_path, tables, {"where": "a.id <= b.id", "match": "collect"}, "out.ndjson")
    ways = {
        "threads": ["--threads", "3"],
        "spilling": ["HEADRACE_FORCE_SPILL=1", "--threads", "2"],
        "cluster": ["HEADRACE_FORCE_CLUSTER=2", "--threads", "2"],
    }
    rows = map(json.loads, run_every_way(tmp_path, ways=ways)["out.ndjson"].splitlines())
    expected = [list(range(first, 10_050)) for first in range(5)]
    assert [[b["id"] for b in row["b"]] for row in rows] == expected


@pytest.mark.parametrize("kinds", [("int", "float"), ("float", "int")])
@pytest.mark.parametrize("op", COMPARISONS)
def test_an_int_and_a_float_match_by_exact_value(tmp_path, op, kinds):
    ints = [
        sign * (base + step) for sign in (1, -1) for base in (2**53, 2**63 - 4) for step in range(4)
    ]
    values = {"int": [0, *ints], "float": [0.5, *sorted(set(map(float, ints)))]}
    nodes = []
    for name, kind in zip("ab", kinds, strict=True):
        rows = "".join(f"{place},{value}\n" for place, value in enumerate(values[kind]))
        write_files(tmp_path, {f"{name}.csv": "id,k\n" + rows})
        schema = [{"name": "id", "type": "int"}, {"name": "k", "type": kind}]
        nodes.append(
            {"type": "source", "name": name, "config": {"path": f"{name}.csv", "schema": schema}}
        )
    config = {"where": f"a.k {op} b.k", "match": "all", "on_miss": "skip"}
    config["cxl"] = "emit a = a.id\nemit b = b.id"
    nodes += [
        {"type": "combine", "name": "j", "input": {"a": "a", "b": "b"}, "config": config},
        {"type": "sink", "name": "out", "input": "j", "config": {"path": "out.csv"}},
    ]
    write_files(tmp_path, {"pipeline.yaml": json.dumps({"nodes": nodes})})
    pairs = itertools.product(*(enumerate(values[kind]) for kind in kinds))
    expected = [(a, b) for (a, x), (b, y) in pairs if COMPARISONS[op](x, y)]
    assert read_ids(run_every_way(tmp_path, ways=SOME_WAYS)["out.csv"], "ab") == expected


def test_large_build_side_with_a_common_key(tmp_path):
    """Large enough to be built by several workers, and to spill under a real limit."""
    rng = random.Random(2)
    tables = {"a": make_rows(rng, 5_000, 90_000), "b": make_rows(rng, 200_000, 90_000, 0.5)}
    tables["a"][7]["k"] = 0
    by_key = {}
    for b in tables["b"]:
        by_key.setdefault((b["k"], b["s"]), []).append(b["id"])
    expected = [
        (a["id"], b)
        for a in tables["a"]
        for b in (by_key.get((a["k"], a["s"])) if known(a["k"]) else None) or [None]
    ]
    write_job(tmp_path, tables, {"where": "a.k == b.k and a.s == b.s", "match": "all"})
    ways = {"in memory": ["--threads", "3"], "spilled": ["--memory-limit", "32M"]}
    assert read_ids(run_every_way(tmp_path, ways=ways)["out.csv"], "ab") == expected
