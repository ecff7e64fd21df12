"""The Aggregate against plain Python, on seeded data, under every strategy."""

import json
import math
import random
import statistics
from decimal import Decimal
from fractions import Fraction

import pytest
from harness import headrace, run_every_way, write_files

TIGHT = {"in memory": [], "tight": ["--memory-limit", "24M"]}


def pipeline(schema, calls, source=None, **aggregate):
    columns = [{"name": name, "type": kind} for name, kind in schema.items()]
    source = {"glob": "in/*.csv", "schema": columns, **(source or {})}
    cxl = "".join(f"emit c{i} = {call}\n" for i, call in enumerate(calls))
    aggregate = {"cxl": cxl, **aggregate}
    sink = {"path": "out.ndjson", "preserve_nulls": True}
    nodes = [
        {"type": "source", "name": "in", "config": source},
        {"type": "aggregate", "name": "totals", "input": "in", "config": aggregate},
        {"type": "sink", "name": "out", "input": "totals", "config": sink},
    ]
    return json.dumps({"nodes": nodes})


def csv_text(names, rows):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in [names, *rows])
    return "\n".join(lines) + "\n"


def results(folder, ways=None):
    lines = run_every_way(folder, ways=ways)["out.ndjson"].splitlines()
    return [list(json.loads(line).values()) for line in lines]


def grouped(rows):
    groups = {}
    for key, *values in rows:
        groups.setdefault(key, []).append(values)
    return groups


def of_values(function, least=1):
    """As `function` of the values that are not null, or null if there are too few."""

    def apply(values):
        present = [value for value in values if value is not None]
        return function(present) if len(present) >= least else None

    return apply


SCHEMA = {
    "k": "string",
    "f": "nullable(float)",
    "i": "nullable(int)",
    "d": "decimal",
    "s": "string",
}
CALLS = {
    ("sum", "f"): of_values(math.fsum),
    ("avg", "f"): of_values(lambda values: math.fsum(values) / len(values)),
    ("min", "f"): of_values(min),
    ("median", "f"): of_values(statistics.median),
    ("stddev", "f"): of_values(statistics.stdev, 2),
    ("count", "f"): of_values(len, 0),
    ("sum", "i"): of_values(sum),
    ("max", "i"): of_values(max),
    ("avg", "i"): of_values(lambda values: float(Fraction(sum(values), len(values)))),
    ("first", "i"): lambda values: values[0],
    ("collect", "i"): list,
    ("sum", "d"): lambda values: str(sum(values)),
    ("min", "d"): lambda values: str(min(values)),
    ("count_distinct", "d"): lambda values: len(set(values)),
    ("max", "s"): max,
    ("last", "s"): lambda values: values[-1],
    ("count_distinct", "s"): lambda values: len(set(values)),
}


def random_row(rng):
    number = int(rng.paretovariate(0.5)) % 60
    return [
        "key" * (number % 8) + str(number),
        rng.choice([None, rng.uniform(-1, 1) * 10.0 ** rng.randint(-40, 40), 1e30, -1e30]),
        rng.choice([None, rng.randint(-(10**12), 10**12), 7]),
        Decimal(rng.choice([10, 100, 250, 1234])).scaleb(-rng.randint(0, 3)),
        "x" * rng.randint(1, 20),
    ]


def expected_row(key, rows):
    columns = dict(zip(list(SCHEMA)[1:], zip(*rows, strict=True), strict=True))
    pairs = [(f, i) for f, i, *_ in rows if f is not None and i is not None]
    weighted = math.fsum(f * i for f, i in pairs) / sum(i for _, i in pairs) if pairs else None
    return [key, *(total(columns[name]) for (_, name), total in CALLS.items()), weighted]


@pytest.mark.parametrize("files", [1, 4])
@pytest.mark.parametrize(
    ("strategy", "is_sorted"), [("hash", False), ("hash", True), ("streaming", True)]
)
def test_every_function(tmp_path, strategy, is_sorted, files):
    rng = random.Random(files)
    parts = [[random_row(rng) for _ in range(600 // files)] for _ in range(files)]
    for number, part in enumerate(parts):
        if is_sorted:
            part.sort(key=lambda row: row[0])
        write_files(tmp_path, {f"in/{number}.csv": csv_text(SCHEMA, part)})
    calls = [f"{function}({name})" for function, name in CALLS] + ["weighted_avg(f, i)"]
    source = {"sort_order": ["k"]} if is_sorted else {}
    text = pipeline(SCHEMA, calls, source, group_by=["k"], strategy=strategy)
    write_files(tmp_path, {"pipeline.yaml": text})

    groups = grouped(row for part in parts for row in part)
    keys = sorted(groups) if is_sorted else groups
    assert results(tmp_path) == [expected_row(key, groups[key]) for key in keys]


def test_float_sums_over_the_whole_range(tmp_path):
    rng = random.Random(5)
    rows = []
    for key in range(60):
        centre = rng.choice([-1074, -1030, 0, 900])
        terms = [math.ldexp(rng.uniform(-1, 1), centre + rng.randint(0, 120)) for _ in range(8)]
        tie = [2.0**centre, 2.0 ** (centre - 53), rng.choice([0.0, 5e-324, -5e-324])]
        rows += [[key, term] for term in (terms if key % 2 else tie) + [1.7e308, -1.7e308] * 2]
    rng.shuffle(rows)
    schema = {"k": "int", "f": "float"}
    text = pipeline(schema, ["sum(f)"], group_by=["k"])
    write_files(tmp_path, {"in/0.csv": csv_text(schema, rows), "pipeline.yaml": text})
    sums = [[k, float(sum(Fraction(f) for (f,) in v))] for k, v in grouped(rows).items()]
    assert results(tmp_path) == sums


def test_stddev_loses_nothing_to_a_large_mean(tmp_path):
    rng = random.Random(7)
    rows = []
    for key, exponent in enumerate([-520, -401, -399, 0, 40, 399, 401, 520]):
        rows += [[key, math.ldexp(1 + rng.randint(0, 99) * 2**-52, exponent)] for _ in range(50)]
    rng.shuffle(rows)
    schema = {"k": "int", "f": "float"}
    text = pipeline(schema, ["stddev(f)"], group_by=["k"])
    write_files(tmp_path, {"in/0.csv": csv_text(schema, rows), "pipeline.yaml": text})
    wanted = {k: statistics.stdev(f for (f,) in v) for k, v in grouped(rows).items()}
    assert dict(results(tmp_path)) == pytest.approx(wanted, rel=3e-16, abs=0)


@pytest.mark.parametrize("strategy", ["hash", "streaming"])
@pytest.mark.large
def test_one_key_with_most_rows_in_little_memory(tmp_path, strategy):
    rng = random.Random(6)
    rows = [[0 if n < 400_000 else n, rng.randrange(300_000)] for n in range(450_000)]
    schema = {"k": "int", "v": "int"}
    calls = ["median(v)", "count_distinct(v)", "last(v)"]
    text = pipeline(schema, calls, {"sort_order": ["k"]}, group_by=["k"], strategy=strategy)
    write_files(tmp_path, {"in/0.csv": csv_text(schema, rows), "pipeline.yaml": text})
    groups = {key: [v for (v,) in values] for key, values in grouped(rows).items()}
    totals = [[k, statistics.median(v), len(set(v)), v[-1]] for k, v in groups.items()]
    assert results(tmp_path, TIGHT) == totals


@pytest.mark.large
def test_partitions_that_must_split_again(tmp_path):
    """Many totals make each group large, so that few rows fill a partition."""
    keys = [n * 7919 % 150_001 for n in range(160_000)]
    total = " + ".join(f"sum(k + {n})" for n in range(40))
    text = pipeline({"k": "int"}, [total], group_by=["k"])
    write_files(tmp_path, {"in/0.csv": csv_text(["k"], zip(keys)), "pipeline.yaml": text})
    totals = [[k, (40 * k + 780) * len(rows)] for k, rows in grouped(zip(keys)).items()]
    assert results(tmp_path, TIGHT) == totals


def test_an_array_that_cannot_fit_names_its_group(tmp_path):
    text = pipeline({"k": "string"}, ["collect(k)"], group_by=["k"])
    write_files(tmp_path, {"in/0.csv": "k\nsmall\n" + "large\n" * 300_000, "pipeline.yaml": text})
    done = headrace("run", "pipeline.yaml", *TIGHT["tight"], cwd=tmp_path)
    assert done.returncode == 1
    assert "E310" in done.stderr
    assert "k `large`" in done.stderr


@pytest.mark.large
def test_keys_that_look_unique_at_first_and_then_repeat(tmp_path):
    """With more or less memory, such rows wait to the end, are totalled after all, or spill."""
    count = 900_000
    keys = [n * 7919 % count for n in range(count)]
    rows = [f"{key},1\n" for key in keys] + [f"{key},0.5\n" for key in reversed(keys)]
    job = pipeline({"k": "int", "x": "float"}, ["sum(x)", "last(x)"], group_by=["k"])
    write_files(tmp_path, {"in/a.csv": "k,x\n" + "".join(rows), "pipeline.yaml": job})
    ways = {limit: ["--memory-limit", limit, "--threads", "2"] for limit in ("2G", "250M", "130M")}
    expected = "".join(f'{{"k":{key},"c0":1.5,"c1":0.5}}\n' for key in keys).encode()
    is_expected = run_every_way(tmp_path, ways=ways)["out.ndjson"] == expected
    assert is_expected


def test_roots_and_quotients_are_rounded_once(tmp_path):
    """`statistics.stdev` and a Fraction's float are exact, also at the ends of the range."""
    rng = random.Random(5)
    scales = [1.0, 1e-3, 1e17, 1e-160, 1e160, 1e-320]
    floats = [[rng.uniform(-1, 1) * scale for _ in range(3)] for scale in scales * 40]
    # Their sums are out of range.
    huge = [[rng.uniform(0.6, 1.7) * 1e308 for _ in range(3)] for _ in range(40)]
    groups = [*floats, *huge, [1.5, 1.5, 1.5]]
    rows = [
        [key, value, Decimal(rng.randint(-(10**25), 10**25)).scaleb(-rng.randint(0, 30))]
        for key, group in enumerate(groups)
        for value in group
    ]
    text = csv_text("kfd", [[key, value, f"{decimal:f}"] for key, value, decimal in rows])
    schema = {"k": "int", "f": "float", "d": "decimal"}
    job = pipeline(schema, ["stddev(f)", "stddev(d)", "avg(f)"], group_by=["k"])
    write_files(tmp_path, {"in/a.csv": text, "pipeline.yaml": job})
    for (_, of_floats, of_decimals, mean), group in zip(
        results(tmp_path, {"default": []}), grouped(rows).values(), strict=True
    ):
        values, decimals = map(list, zip(*group, strict=True))
        assert of_floats == statistics.stdev(values)
        assert of_decimals == statistics.stdev(map(Fraction, decimals))
        if values in huge:
            assert mean == float(sum(map(Fraction, values)) / 3)


def test_short_sorted_runs_have_exact_sums(tmp_path):
    chance = random.Random(5)
    keys = sorted(
        ("k" * chance.choice([1, 13, 30]) + str(chance.randrange(10, 999)), chance.randrange(2))
        for _ in range(30_000)
    )
    cents = [chance.randrange(-(10**9), 10**9) for _ in keys]
    rows = [(*key, n / 100, n, Decimal(n).scaleb(-2)) for key, n in zip(keys, cents, strict=True)]
    schema = {"k": "string", "j": "int", "f": "float", "i": "int", "d": "decimal"}
    calls = ["sum(f)", "sum(i)", "sum(d)"]
    job = pipeline(schema, calls, {"sort_order": ["k", "j"]}, group_by=["k", "j"])
    write_files(tmp_path, {"pipeline.yaml": job, "in/a.csv": csv_text(schema, rows)})
    expected = []
    for key, values in grouped(((k, j), *rest) for k, j, *rest in rows).items():
        floats, ints, decimals = zip(*values, strict=True)
        expected.append([*key, math.fsum(floats), sum(ints), str(sum(decimals))])
    assert results(tmp_path, {"usual": [], "odd batches": ["--batch-size", "700"]}) == expected


@pytest.mark.parametrize("texts", [3, 100, 2000])
def test_text_keys_that_differ_only_at_their_ends(tmp_path, texts):
    chance = random.Random(texts)
    names = ["x" * (n % 20) + str(n // 20) * (n >= 20) for n in range(1, texts + 1)]
    rows = [(chance.choice(names), n) for n in range(40_000)]
    job = pipeline({"k": "string", "i": "int"}, ["sum(i)"], group_by=["k"])
    write_files(tmp_path, {"pipeline.yaml": job, "in/a.csv": csv_text("ki", rows)})
    expected = [[key, sum(n for (n,) in values)] for key, values in grouped(rows).items()]
    assert results(tmp_path, TIGHT) == expected


@pytest.mark.large
def test_one_key_with_half_of_the_rows_among_unique_ones(tmp_path):
    # The crowded key changes on the way, and first appears after others.
    rows = [(-1 - n // 400_000 if n % 2 else n * 7919 % 1_000_003, n) for n in range(1_000_000)]
    job = pipeline({"k": "int", "i": "int"}, ["sum(i)", "last(i)"], group_by=["k"])
    write_files(tmp_path, {"pipeline.yaml": job, "in/a.csv": csv_text("ki", rows)})
    groups = grouped(rows).items()
    expected = [[key, sum(n for (n,) in values), values[-1][0]] for key, values in groups]
    assert results(tmp_path, {"usual": [], "tight": ["--memory-limit", "128M"]}) == expected
