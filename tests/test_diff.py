"""`diff`, by example and against plain Python."""

import gzip
import itertools
import math
import random
from collections import Counter
from functools import partial

import pytest
from harness import headrace, write_files

ORDERED = ["--equal", "ordered"]
SPILLING = ["HEADRACE_FORCE_SPILL=1", "--threads", "3", "--batch-size", "2"]


def diff_texts(folder, a, b, *flags, names=("a.csv", "b.csv")):
    write_files(folder, dict(zip(names, (a, b), strict=True)))
    return headrace("diff", *names, *flags, cwd=folder)


@pytest.fixture
def diff(tmp_path):
    return partial(diff_texts, tmp_path)


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [("k", "x", "y"), *rows])


@pytest.mark.parametrize(
    ("a", "b", "unordered", "ordered"),
    [
        ("k,v\na,1\nb,2\n", "k,v\nb,2\na,1\n", 0, 1),
        ("k,v\na,1\n", 'v,k\r\n1,"a"', 0, 0),
        ("v\n3\n-0.0\n120\n0.05\n", "v\n3.00\n0\n1.2e2\n5E-2\n", 0, 0),
        ("v\n007\n", "v\n7\n", 1, 1),
        ("v\n9007199254740993\n", "v\n9007199254740992\n", 1, 1),
        ("v\n1\n1\n2\n", "v\n1\n2\n2\n", 1, 1),
        ("v\n1\n", "v\n1\n1\n", 1, 1),
        ("v\n", "v\n1\n", 1, 1),
        ("a,b\nx,yz\n", "a,b\nxy,z\n", 1, 1),
        ("a,b\n1,\n", "a\n1\n", 1, 1),
    ],
)
def test_the_equalities(diff, a, b, unordered, ordered):
    assert diff(a, b).returncode == unordered
    assert diff(a, b, *ORDERED).returncode == ordered
    assert diff(a, b, "--equal", "bytes").returncode == 1
    assert diff(b, b, "--equal", "bytes").returncode == 0


def test_formats_can_differ(diff):
    csv = "k,v,n,ok\na,1.50,,true\n"
    objects = '{"v": 1.5, "k": "a", "ok": true}'
    assert diff(csv, objects + "\n", names=("a.csv", "b.ndjson")).returncode == 0
    assert (
        diff(gzip.compress(csv.encode()), f"[{objects}]", names=("a.csv.gz", "b.json")).returncode
        == 0
    )
    assert diff(csv, csv.replace(",", "\t"), names=("a.csv", "b.tsv")).returncode == 0


@pytest.mark.parametrize(
    ("a", "b", "code"),
    [
        ("3", '"3"', 1),
        ("null", '""', 1),
        ("true", '"true"', 1),
        ('[{"a":1,"b":2}]', '[{"b":2,"a":1}]', 0),
    ],
)
def test_two_json_files_keep_their_types(diff, a, b, code):
    texts = (f'{{"k": 1, "v": {value}}}\n' for value in (a, b))
    assert diff(*texts, names=("a.ndjson", "b.ndjson")).returncode == code


def test_the_first_differences_are_shown(diff):
    a, b = "k,v\na,1\nb,2\nb,2\nc,3\n", "k,v\na,1\nc,3.5\n"
    done = diff(a, b)
    assert [" ".join(line.split()) for line in done.stdout.splitlines()[2:]] == [
        "a.csv 2 b 2 2 such rows without a partner",
        "b.csv 2 c 3.5 no partner",
        "a.csv 4 c 3 no partner",
    ]
    assert "3 of 4 rows in a.csv and 1 of 2 rows in b.csv" in done.stderr
    assert diff(a, b, *ORDERED, "-n", 1).stdout.count("differs in k, v") == 2
    assert "byte 9, on line 3" in diff(a, b, "--equal", "bytes").stdout
    assert diff("k,v\na,1\n", "k,w\na,1\n").stdout.startswith("columns only in a.csv: v\n")


def test_the_tolerance_spares_columns_of_whole_numbers(diff):
    near = ["--tolerance", "1e-3"]
    assert diff("v\n1000000\n0.5\n", "v\n1000001\n0.5\n", *near).returncode == 0
    assert diff("v\n1000000\n", "v\n1000001\n", *near).returncode == 1
    assert diff("v\n1.0\n", "v\n1.01\n", *near, *ORDERED).returncode == 1
    assert diff("v\n1.0\n", "v\n1.0001\n", *near, *ORDERED).returncode == 0


@pytest.mark.parametrize("seed", range(60))
def test_a_pairing_within_the_tolerance_is_found_if_there_is_one(diff, seed):
    draw = random.Random(seed)
    a = [("k", 100.5 + draw.randrange(4), 100.5 + draw.randrange(4)) for _ in range(6)]
    b = [(k, x + draw.choice([-1, 0, 1]), y + draw.choice([-1, 0, 0, 1, 1, 2])) for k, x, y in a]
    draw.shuffle(b)

    def fit(left, right):
        return all(math.isclose(left[i], right[i], rel_tol=0.012) for i in (1, 2))

    expected = any(all(map(fit, a, order)) for order in itertools.permutations(b))
    assert diff(table(a), table(b), "--tolerance", 0.012).returncode == (0 if expected else 1)


def test_a_long_chain_of_close_numbers_is_paired(diff):
    a = [("k", 1.5 + i * 1e-7, "") for i in range(20_000)] + [("k", 0.1, "")] * 9000
    b = [(k, x * (1 + 5e-7), y) for k, x, y in reversed(a)]
    assert diff(table(a), table(b), "--tolerance", 1e-6).returncode == 0
    assert diff(table(a), table(b), "--tolerance", 1e-7).returncode == 1


@pytest.mark.parametrize("seed", range(5))
def test_spilling_changes_no_answer(diff, seed):
    draw = random.Random(seed)
    a, b = ([(draw.choice("abc"), draw.randrange(9), "") for _ in range(200)] for _ in "ab")
    done, spilled = diff(table(a), table(b)), diff(table(a), table(b), *SPILLING)
    assert f"{(Counter(a) - Counter(b)).total()} of 200 rows in a.csv" in done.stderr
    assert (spilled.stdout, spilled.returncode) == (done.stdout, 1)
    assert "spilling" in spilled.stderr
    assert diff(table(a), table(sorted(a)), *SPILLING).returncode == 0
    assert diff(table(a), table(a), *ORDERED, *SPILLING).returncode == 0


def test_a_file_that_cannot_be_read_is_not_a_difference(diff, tmp_path):
    done = diff("a,b\n1,2\n", "a,b\n1\n")
    assert done.returncode == 4
    assert "row 1 of b.csv" in done.stderr
    assert "error_handling" not in done.stderr
    assert headrace("diff", "a.csv", "none.csv", cwd=tmp_path).returncode == 4
