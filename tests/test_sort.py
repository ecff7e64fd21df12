"""Sort, limit and distinct on seeded rows, against plain Python."""

import csv
import datetime
import io
import random
from decimal import Decimal

import pytest
import yaml
from harness import headrace, run_every_way, write_files

# For each type: a random cell as a Sink writes it, and the value that orders it.
TYPES = {
    "bool": (lambda r: r.choice(["true", "false"]), lambda cell: cell == "true"),
    "int": (lambda r: str(r.randint(-3, 3) * r.choice([1, 255, 2**31, 2**61])), int),
    "float": (lambda r: r.choice(["-0", "0", "0.1", "-2.5", "3", "1000000.25", "-0.001"]), float),
    "decimal": (lambda r: str(Decimal(r.randint(-30, 30) * 5).scaleb(-r.randint(0, 3))), Decimal),
    "date": (lambda r: str(datetime.date(r.choice([1969, 1970, 2024]), 1, r.randint(1, 4))), str),
    "date_time": (lambda r: f"{r.choice([1969, 2024])}-12-31T23:59:5{r.randint(7, 9)}", str),
    "string": (
        lambda r: r.choice(["", "a", "x" * 300]) + "".join(r.choices("ab\x01é", k=r.randint(0, 2))),
        str.encode,
    ),
}
SMALL_MEMORY = {
    "ample": ["--threads", "2"],
    "tight": ["--threads", "2", "--memory-limit", "24M"],
    "shared": ["--threads", "3", "--memory-limit", "52M"],
}


def random_rows(generator, count):
    def cell(kind):
        return "" if kind != "string" and generator.random() < 0.1 else TYPES[kind][0](generator)

    return [{"id": str(i)} | {f"c_{kind}": cell(kind) for kind in TYPES} for i in range(count)]


def value(row, field):
    kind = field.removeprefix("c_")
    return None if row[field] == "" and kind != "string" else TYPES[kind][1](row[field])


def sorted_rows(rows, by):
    for key in reversed(by):
        field = key["field"]
        nulls = [row for row in rows if value(row, field) is None]
        rest = sorted(
            (row for row in rows if value(row, field) is not None),
            key=lambda row, field=field: value(row, field),
            reverse=key["order"] == "desc",
        )
        rows = {"first": nulls + rest, "last": rest + nulls, "drop": rest}[key["null_order"]]
    return rows


def first_rows(rows, key):
    firsts = {}
    for row in rows:
        firsts.setdefault(key(row), row)
    return list(firsts.values())


def as_csv(rows, fields):
    text = io.StringIO()
    writer = csv.DictWriter(text, fields, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def write_job(folder, rows, steps):
    """`steps` are (type, config) pairs between a Source and a Sink."""
    kinds = {name: "int" if name == "id" else name.removeprefix("c_") for name in rows[0]}
    types = {name: kind if kind == "string" else {"nullable": kind} for name, kind in kinds.items()}
    schema = [{"name": name, "type": kind} for name, kind in types.items()]
    nodes = [{"type": "source", "name": "n0", "config": {"path": "in.csv", "schema": schema}}]
    for number, (kind, config) in enumerate([*steps, ("sink", {"path": "out.csv"})]):
        nodes.append(
            {"type": kind, "name": f"n{number + 1}", "input": f"n{number}", "config": config}
        )
    pipeline = yaml.safe_dump({"nodes": nodes})
    write_files(folder, {"in.csv": as_csv(rows, list(kinds)), "pipeline.yaml": pipeline})


def check(folder, rows, steps, expected, ways=None):
    write_job(folder, rows, steps)
    lines = run_every_way(folder, ways=ways)["out.csv"].splitlines()
    assert lines == as_csv(expected, list(rows[0])).splitlines()


def random_order(generator, first):
    others = generator.sample([kind for kind in TYPES if kind != first], generator.randint(0, 3))
    return [
        {
            "field": f"c_{kind}",
            "order": generator.choice(["asc", "desc"]),
            "null_order": generator.choice(["first", "last", "first", "last", "drop"]),
        }
        for kind in [first, *others]
    ]


@pytest.mark.parametrize("kind", TYPES)
def test_sort_is_stable(tmp_path, kind):
    generator = random.Random(kind)
    rows, by = random_rows(generator, 1500), random_order(generator, kind)
    check(tmp_path, rows, [("sort", {"by": by})], sorted_rows(rows, by))


@pytest.mark.parametrize(
    ("kind", "count"), [("int", 0), ("float", 1), ("decimal", 40), ("string", 700), ("bool", 9000)]
)
@pytest.mark.large
def test_top_rows(tmp_path, kind, count):
    generator = random.Random(kind)
    rows, by = random_rows(generator, 5000), random_order(generator, kind)
    steps = [("sort", {"by": by}), ("limit", {"rows": count})]
    check(tmp_path, rows, steps, sorted_rows(rows, by)[:count])


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("presorted", [False, True])
def test_distinct_keeps_first_rows(tmp_path, kind, presorted):
    rows, field = random_rows(random.Random(kind), 600), f"c_{kind}"
    by = [{"field": field, "order": "desc", "null_order": "last"}] if presorted else []
    steps = [("sort", {"by": by})] * presorted + [("transform", {"cxl": f"distinct by {field}"})]
    check(tmp_path, rows, steps, first_rows(sorted_rows(rows, by), lambda row: value(row, field)))


@pytest.fixture(scope="module")
def many_rows():
    """Several times what the least memory holds. Half of them have one key."""
    generator = random.Random(1)

    def key():
        return "k" * 90 + ("5" if generator.random() < 0.5 else str(generator.randrange(150_000)))

    return [{"id": str(i), "c_string": key()} for i in range(200_000)]


@pytest.mark.large
def test_sort_in_little_memory(tmp_path, many_rows):
    expected = sorted(many_rows, key=lambda row: row["c_string"])
    check(tmp_path, many_rows, [("sort", {"by": ["c_string"]})], expected, SMALL_MEMORY)


@pytest.mark.large
def test_large_top_in_little_memory(tmp_path, many_rows):
    steps = [("sort", {"by": ["c_string"]}), ("limit", {"rows": 120_000})]
    expected = sorted(many_rows, key=lambda row: row["c_string"])[:120_000]
    check(tmp_path, many_rows, steps, expected, SMALL_MEMORY)


@pytest.mark.large
def test_distinct_in_little_memory(tmp_path, many_rows):
    expected = first_rows(many_rows, lambda row: row["c_string"])
    steps = [("transform", {"cxl": "distinct by c_string"})]
    check(tmp_path, many_rows, steps, expected, SMALL_MEMORY)


@pytest.mark.large
def test_large_limit(tmp_path, many_rows):
    check(tmp_path, many_rows, [("limit", {"rows": 150_001})], many_rows[:150_001], SMALL_MEMORY)


def test_missing_spill_folder_is_named(tmp_path, many_rows):
    write_job(tmp_path, many_rows, [("sort", {"by": ["c_string"]})])
    flags = ["--memory-limit", "24M", "--spill-dir", "in.csv/below"]
    done = headrace("run", "pipeline.yaml", *flags, cwd=tmp_path)
    assert done.returncode == 4
    assert "in.csv/below" in done.stderr
    assert not (tmp_path / "out.csv").exists()
