"""`diff --key`, by example and against plain Python."""

import json
import random
import re
from collections import Counter
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import headrace
from test_diff import diff_texts

SPILLING = ["HEADRACE_FORCE_SPILL=1", "--threads", "3", "--batch-size", "7"]
JSON = ("a.ndjson", "b.ndjson")
COLUMNS = ["name", "shop", "price", "id"]


@pytest.fixture
def diff(tmp_path):
    return partial(diff_texts, tmp_path)


def lines(text):
    """Without alignment, rules and blank lines."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip("- ")]


def counts(done):
    """Added, removed, changed and unchanged."""
    found = re.search(
        r"(\S+) rows? added, (\S+) removed, (\S+) changed and (\S+) unch", done.stderr
    )
    assert found, done.stderr
    return tuple(int(count.replace(",", "")) for count in found.groups())


def test_the_report(diff):
    a = "name,id,price\npen,1,2.50\nink,2,7\ncap,3,1\npad,4,3\n"
    b = "id,price,name\n5,9,nib\n4,,pads\n2,8,ink\n1.0,2.5,pen\n"
    done = diff(a, b, "--key", "id")
    assert lines(done.stdout) == [
        "removed: 1 row only in a.csv",
        "row id name price",
        "3 3 cap 1",
        "added: 1 row only in b.csv",
        "row id name price",
        "1 5 nib 9",
        "changed: 2 rows from a.csv to b.csv",
        "old row new row id column old new",
        "2 3 2 price 7 -> 8",
        "4 2 4 name pad -> pads",
        "4 2 4 price 3 -> null",
        "column rows changed",
        "name 1",
        "price 2",
    ]
    assert done.stderr == "not equal: 1 row added, 1 removed, 2 changed and 1 unchanged, by `id`\n"
    assert done.returncode == 1
    same, quiet = diff(a, a, "--key", "id"), diff(a, b, "--key", "id", "-q")
    assert (same.returncode, same.stdout, same.stderr) == (0, "", "equal: 4 rows, by `id`\n")
    assert (quiet.returncode, quiet.stdout, quiet.stderr) == (1, "", "")
    assert counts(diff(a, b, "--key", "id", "-n", 1)) == (1, 1, 2, 1)


def random_sides(seed, size):
    """Rows of COLUMNS, in which `shop` and `id` are the key."""
    draw = random.Random(seed)

    def name():
        return draw.choice([None, "pen", "ink", "pad"])

    a, b = [], []
    for i in range(size):
        shop, price = [None, "x", "xy"][i % 3], draw.randrange(99) + 0.5
        row = (name(), shop, price, i // 3 or None)
        if draw.random() < 0.9:
            a.append(row)
        if draw.random() < 0.9:
            new_name = name() if draw.random() < 0.2 else row[0]
            b.append((new_name, shop, price + (draw.random() < 0.1), row[3]))
    draw.shuffle(a)
    draw.shuffle(b)
    return a, b


def write_rows(path, rows):
    if path.suffix == ".csv":
        cells = (("" if cell is None else str(cell) for cell in row) for row in [COLUMNS, *rows])
        path.write_text("".join(",".join(row) + "\n" for row in cells))
        return
    records = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    else:
        path.write_text("".join(json.dumps(record) + "\n" for record in records))


def expected_report(a, b, names, shown):
    def line(*cells):
        return " ".join("null" if cell is None else str(cell) for cell in cells)

    old, new = (
        {(shop, id_): (at, name, price) for at, (name, shop, price, id_) in enumerate(rows, 1)}
        for rows in (a, b)
    )
    removed, added = [key for key in old if key not in new], [key for key in new if key not in old]
    changed = [key for key in old if key in new and old[key][1:] != new[key][1:]]
    report = []
    for kind, keys, rows, name in (
        ("removed", removed, old, names[0]),
        ("added", added, new, names[1]),
    ):
        report += [f"{kind}: {len(keys):,} rows only in {name}", "row shop id name price"]
        report += [line(rows[key][0], *key, *rows[key][1:]) for key in keys[:shown]]
    report += [f"changed: {len(changed):,} rows from {names[0]} to {names[1]}"]
    report += ["old row new row shop id column old new"]
    in_column = Counter()
    for place, key in enumerate(changed):
        for column, was, now in zip(("name", "price"), old[key][1:], new[key][1:], strict=True):
            in_column[column] += was != now
            if was != now and place < shown:
                report.append(line(old[key][0], new[key][0], *key, column, was, "->", now))
    report += ["column rows changed", *(line(*item) for item in in_column.items())]
    return report, (len(added), len(removed), len(changed), len(a) - len(removed) - len(changed))


def check_against_python(folder, names, size, shown, ways):
    sides = random_sides(str(names), size)
    for name, rows in zip(names, sides, strict=True):
        write_rows(folder / name, rows)
    report, totals = expected_report(*sides, names, shown)
    runs = [
        headrace("diff", *names, "--key", "shop,id", "-n", shown, *way, cwd=folder) for way in ways
    ]
    for done in runs:
        assert (lines(done.stdout), counts(done), done.returncode) == (report, totals, 1)
        assert done.stdout == runs[0].stdout
    assert "spilling" in runs[-1].stderr


@pytest.mark.parametrize("first", ["csv", "ndjson", "parquet"])
@pytest.mark.parametrize("second", ["csv", "ndjson", "parquet"])
def test_random_rows(tmp_path, first, second):
    ways = [["--threads", 1], SPILLING]
    check_against_python(tmp_path, (f"a.{first}", f"b.{second}"), 600, 25, ways)


@pytest.mark.large
def test_more_rows_than_memory(tmp_path):
    ways = [["--threads", 1], ["--threads", 4], ["--memory-limit", "48M"]]
    check_against_python(tmp_path, ("a.csv", "b.csv"), 400_000, 100, ways)


def test_the_ways_to_name_a_key(diff):
    a, b = 'x,y,"x,y"\n1,1,p\n1,2,q\n', 'x,y,"x,y"\n1,1,q\n1,2,p\n'
    assert "by `x,y`" in diff(a, b, "--key", "x,y").stderr
    assert "by `x`, `y`" in diff(a, b, "--key", "x", "--key", "y").stderr
    assert "by `y`, `x`\n" in diff(a, b, "--key", "y,x", "--key", "y").stderr
    assert counts(diff(a, b, "--key", "x,y", "--key", "y")) == (2, 2, 0, 0)
    assert counts(diff("x,y\na,bc\n", "x,y\nab,c\n", "--key", "x,y")) == (1, 1, 0, 0)


def test_the_tolerance_spares_the_key(diff):
    a, b = (
        "k,v,n\n1.5,1.0,1000\n2.5,1.5,1\n3.5,1,1\n",
        "k,v,n\n1.5,1.001,1001\n2.501,1.5,1\n3.5,2,1\n",
    )
    done = diff(a, b, "--key", "k", "--tolerance", 0.01)
    assert counts(done) == (1, 1, 2, 0)
    assert lines(done.stdout)[-2:] == ["v 1", "n 1"]
    assert diff("k,v\n1,1.5\n", "k,v\n1,1.501\n", "--key", "k", "--tolerance", 0.01).returncode == 0


def test_two_json_files_keep_their_types(diff):
    a, b = '{"k":1,"v":1}\n{"v":3}\n', '{"k":"1","v":1}\n{"k":null,"v":"3"}\n'
    done = diff(a, b, "--key", "k", names=JSON)
    assert counts(done) == (1, 1, 1, 0)
    assert '2 2 null v 3 -> "3"' in lines(done.stdout)


def test_a_change_late_in_a_long_text_is_shown(diff):
    done = diff(f"k,v\n1,{'é' * 90}xa\n", f"k,v\n1,{'é' * 90}xb\n", "--key", "k")
    assert "…ééééééxa -> …ééééééxb" in " ".join(done.stdout.split())


def test_a_column_of_one_file_is_reported(diff):
    done = diff("k,v,old\n1,2,3\n", "k,v\n1,2\n", "--key", "k")
    assert (done.stdout, done.returncode) == ("columns only in a.csv: old\n", 1)
    assert "the columns differ" in done.stderr
    assert counts(done) == (0, 0, 0, 1)


def test_files_without_rows(diff):
    assert counts(diff("k\n", "k\n1\n", "--key", "k")) == (1, 0, 0, 0)
    assert counts(diff("k\n1\n", "k\n", "--key", "k")) == (0, 1, 0, 0)
    assert diff("k\n", "k\n", "--key", "k").returncode == 0


@pytest.mark.parametrize(
    ("a", "b", "key", "file", "meant"),
    [
        ("order\n1\n", "order\n1\n", "ordr", "a.csv", "order"),
        ("order\n1\n", "Order\n1\n", "order", "b.csv", "Order"),
        ("Source\n1\n", "source\n1\n", "source", "a.csv", "Source"),
        ("order\n", "order\n1\n", "ordr", "b.csv", "order"),
        ('"last,first"\n1\n', '"last,first"\n1\n', "last,frist", "a.csv", "last,first"),
    ],
)
def test_a_missing_key_column(diff, a, b, key, file, meant):
    done = diff(a, b, "--key", key)
    assert (done.returncode, done.stdout) == (4, "")
    assert f"the key column `{key}` is not in {file}" in done.stderr
    assert f"did you mean `{meant}`?" in done.stderr


@pytest.mark.parametrize("way", [[], SPILLING])
def test_a_repeated_key(diff, way):
    unique, repeated = "k,j,v\nz,,1\n", "k,j,v\na,1,1\nz,,9\nz,,5\na,1,1\nz,,1\n"
    for sides, file in ((unique, repeated), "b.csv"), ((repeated, unique), "a.csv"):
        done = diff(*sides, "--key", "k,j", *way)
        assert (done.returncode, done.stdout) == (4, "")
        assert f'rows 2 and 3 of {file} have the same key: `k` = "z", `j` = null' in done.stderr
        assert "3 rows have this key" in done.stderr
        assert "2 keys are repeated" in done.stderr
    assert diff("k\n1\n1.0\n", "k\n1\n1.0\n", "--key", "k", *way).returncode == 4


@pytest.mark.parametrize("equality", ["ordered", "bytes"])
def test_a_key_goes_with_no_other_equality(diff, equality):
    done = diff("k\n1\n", "k\n1\n", "--key", "k", "--equal", equality)
    assert done.returncode == 1
    assert f"`--key` has no meaning with `--equal {equality}`" in done.stderr


def test_text_is_escaped(diff):
    head, key = "k\x1b,v\x1b\n", "k\x1b"
    a, b = head + "a\x1b,\x1bx\nb\x1b,1\n", head + "a\x1b,\x1by\nc\x1b,1\n"
    for other, name, code in (b, key, 1), (b + "c\x1b,2\n", key, 4), (b, "j\x1b", 4):
        done = diff(a, other, "--key", name)
        assert done.returncode == code
        assert "\x1b" not in done.stdout + done.stderr
