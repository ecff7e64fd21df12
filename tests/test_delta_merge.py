"""Merging into a Delta table, against a model in plain Python."""

import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import IN_PIECES, SANITIZED, ways_but
from jobs import job, peak_megabytes
from lake import Lake, rows_of, words

pytest_plugins = ["lake"]

BY_ID = {"mode": "merge", "key": ["id"]}
SPILLING = ["HEADRACE_FORCE_SPILL=1", "--batch-size", "7"]
COLUMNS = pa.schema({"id": "int64", "shop": "str", "part": "int32", "seq": "int64", "n": "int64"})


def merged(table, new_rows, config):
    """What the docs say of a merge. Both are lists of dicts."""

    def key_of(row):
        return tuple(row[name] for name in config["key"])

    sequence = config.get("sequence_by")
    winners = {}
    for row in new_rows:
        rival = winners.get(key_of(row))
        loses = rival and (
            row[sequence] < rival[sequence] if sequence else config["on_duplicate"] == "first"
        )
        if not loses:
            winners[key_of(row)] = row
    result = {key_of(row): row for row in table}
    for key, row in winners.items():
        if sequence and key in result and result[key][sequence] > row[sequence]:
            continue
        if "delete_when" in config and row["n"] % 4 == 0:
            result.pop(key, None)
        else:
            result[key] = row
    return list(result.values())


@pytest.mark.parametrize("flags", [[], SPILLING, IN_PIECES], ids=["plain", "spilling", "cluster"])
@pytest.mark.parametrize(
    "config",
    [
        {"key": ["id"], "on_duplicate": "last"},
        {"key": ["id"], "on_duplicate": "first", "partition_by": ["part"]},
        {"key": ["shop", "id"], "on_duplicate": "last", "delete_when": "n % 4 == 0"},
        {"key": ["id", "part"], "sequence_by": "seq", "partition_by": ["part"]},
        {"key": ["id"], "sequence_by": "seq", "partition_by": ["shop", "part"]},
        {"key": ["id"], "sequence_by": "seq", "delete_when": "n % 4 == 0"},
    ],
    ids=lambda config: " ".join(map(str, config.values())),
)
def test_random_merges_equal_the_model(lake, config, flags):
    draw = random.Random(f"{config}{flags}")
    expected = []
    for _ in range(3 if SANITIZED else 5):
        low = draw.randrange(40)
        rows = [
            {
                "id": draw.randrange(low, low + 40),
                "shop": draw.choice(["a", "é " + "x" * 80]),
                "part": draw.randrange(2),
                "seq": draw.randrange(4),
                "n": draw.randrange(1000),
            }
            for _ in range(draw.randrange(20, 70))
        ]
        new = pa.Table.from_pylist(rows, COLUMNS)
        lake.write(new, flags, mode="merge", split={"max_records": 16}, **config)
        expected = merged(expected, rows, config)
        assert rows_of(lake.they_read()) == rows_of(pa.Table.from_pylist(expected, COLUMNS))
    assert lake.all("remove")


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([False, True]),
        pa.array([-128, 127], pa.int8()),
        pa.array([2**63 - 2, 2**63 - 1]),
        pa.array([Decimal("9" * 35 + ".01"), Decimal("9" * 35 + ".02")], pa.decimal128(38, 2)),
        pa.array(["x" * 99 + "a", "x" * 99 + "é"]),
        pa.array(["a", ""]),
        pa.array([b"\xff", b"\xff\0"]),
        pa.array([date(1, 1, 1), date(9999, 12, 31)]),
        pa.array([datetime(2024, 3, 1, 8, 0, 0, n) for n in (1, 999)]),
        pa.array([1, 999], pa.timestamp("us", "UTC")),
    ],
    ids=lambda keys: str(keys.type),
)
@pytest.mark.parametrize("write", [Lake.write, Lake.they_write], ids=["ours", "theirs"])
def test_keys_of_every_type_are_found_whatever_their_bounds(lake, write, keys):
    write(lake, {"id": keys, "word": ["old", "old"]})
    lake.write({"id": keys[1:], "word": ["new"]}, **BY_ID)
    assert lake.rows() == rows_of(pa.table({"id": keys, "word": ["old", "new"]}))


def test_the_last_moment_of_all_is_found(lake):
    for word in ("old", "new"):
        lake.write({"id": [datetime.max], "word": [word]}, **BY_ID)
    assert lake.rows() == [(datetime.max, "new")]
    assert '{"id":"9999-12-31T23:59:59.999999"' in lake.all("add")[0]["stats"]


def test_the_winners_keep_their_sequence(lake):
    lake.write(
        words(1, 3, 2, 3),
        **BY_ID,
        on_duplicate="first",
        sort_order=[{"field": "id", "order": "desc"}],
    )
    assert lake.read()["id"].to_pylist() == [3, 2, 1]


def test_keys_are_compared_in_the_tables_types(lake):
    lake.they_write({"Id": pa.array([Decimal("1.50")], pa.decimal128(9, 2)), "word": ["old"]})
    lake.write({"id": [Decimal("1.5")], "WORD": ["new"]}, **BY_ID)
    assert lake.rows() == [(Decimal("1.50"), "new")]


def test_the_parts_of_a_key_do_not_run_together(lake):
    lake.write({"a": ["x"], "b": ["yz"]})
    lake.write({"a": ["xy", "xyz"], "b": ["z", ""]}, mode="merge", key=["a", "b"])
    assert lake.rows() == [("x", "yz"), ("xy", "z"), ("xyz", "")]


@pytest.mark.parametrize("flags", [[], SPILLING], ids=["plain", "spilling"])
def test_only_files_that_hold_a_changed_key_are_rewritten(lake, flags):
    lake.write(words(*range(0, 80, 2)), split={"max_records": 10})
    files = list(lake.live())
    # The last file's statistics rule it out, and the first is only within range of a new key.
    kept = (lake.path / files[3]).read_bytes()
    (lake.path / files[3]).write_text("never opened")
    entry = lake.write(words(5, 22, 99, word="new"), flags, **BY_ID)
    (lake.path / files[3]).write_bytes(kept)
    assert [remove["path"] for remove in lake.all("remove")] == [files[1]]
    assert (entry["files_removed"], entry["files_added"]) == (1, 2)
    added = [pq.read_table(lake.path / add["path"]) for add in lake.all("add", 1)]
    assert sorted(rows["word"].to_pylist() for rows in added) == [["new"] * 3, ["old"] * 9]
    assert len(lake.rows()) == 42


def test_a_key_with_the_partition_column_rules_out_other_partitions(lake):
    lake.write({"id": [1, 1], "part": ["a", "b"], "n": [0, 0]}, partition_by=["part"])
    [other] = (lake.path / "part=b").iterdir()
    other.write_text("never opened")
    lake.write({"id": [1], "part": ["a"], "n": [7]}, mode="merge", key=["id", "part"])
    assert rows_of(lake.read('part == "a"')) == [(1, "a", 7)]


def test_files_without_statistics_are_searched(lake):
    lake.they_write(words(1, 2))
    lake.edit("add", lambda add: add.pop("stats"))
    lake.write(words(2, word="new"), **BY_ID)
    assert lake.rows() == [(1, "old"), (2, "new")]


def test_a_row_replaces_all_those_with_its_key_and_no_null_matches(lake):
    lake.they_write(words(1, 1, 2, 2, None))
    lake.they_write(words(1, 0), mode="append")
    lake.write(words(1, 0, word="new"), **BY_ID)
    assert lake.rows() == [(0, "new"), (1, "new"), (2, "old"), (2, "old"), (None, "old")]


@pytest.mark.parametrize("flags", [[], SPILLING], ids=["plain", "spilling"])
@pytest.mark.parametrize("partition_by", [None, ["part"]])
def test_a_replaced_row_keeps_the_columns_that_the_job_lacks(lake, partition_by, flags):
    rows = words(1, 2).append_column("part", [["a", "b"]]).append_column("tags", [[[1], [2, 3]]])
    lake.they_write(rows, partition_by=partition_by)
    if partition_by == ["part"]:
        assert "`part`" in lake.refuses_write("E575", words(3, 2), flags, **BY_ID)
        return
    lake.write(words(3, 2, word="new"), flags, **BY_ID)
    assert lake.rows() == [(1, "old", "a", [1]), (2, "new", "b", [2, 3]), (3, "new", None, None)]


def test_a_file_from_before_a_column_was_added_is_rewritten(lake):
    lake.they_write(words(1, 2))
    lake.write({"id": [2], "n": [7]}, on_schema_change="add_columns", **BY_ID)
    assert lake.rows() == [(1, "old", None), (2, "old", 7)]


def test_delete_when_reads_the_input_and_null_does_not_pass(lake):
    lake.write(words(1, 2, 3))
    rows = words(1, 2, 8, 9, word="new").append_column("gone", [[True, None, True, False]])
    lake.write(rows, delete_when="gone", exclude=["gone"], **BY_ID)
    assert lake.rows() == [(2, "new"), (3, "old"), (9, "new")]
    entry = lake.write(words(2, 3, 9), delete_when="id > 0", **BY_ID)
    assert entry["files_added"] == 0 and lake.rows() == []


def test_a_row_that_loses_to_the_tables_own_rewrites_nothing(lake):
    lake.write({"id": [1, 2], "seq": [5, 5], "word": ["old", "old"]})
    entry = lake.write({"id": [1], "seq": [4], "word": ["late"]}, sequence_by="seq", **BY_ID)
    assert (entry["files_added"], entry["files_removed"]) == (0, 0)
    rows = {"id": [1, 1, 1], "seq": [5, 5, 3], "word": ["a", "b", "c"]}
    lake.write(rows, sequence_by="seq", **BY_ID)
    assert lake.rows() == [(1, 5, "b"), (2, 5, "old")]


@pytest.mark.parametrize("exists", [True, False], ids=["old table", "new table"])
def test_two_new_rows_with_one_key_are_an_error(lake, exists):
    if exists:
        lake.write(words(1))
    for flags in ways_but("one thread", "many threads", "as written").values():
        text = lake.refuses_write("E577", words(4711, *range(20), 4711), flags, **BY_ID)
        assert "4711" in text and "on_duplicate" in text


def test_a_key_or_a_sequence_may_not_be_null(lake):
    lake.write(words(1))
    assert "`id`" in lake.refuses_write("E408", words(2, None), **BY_ID)
    assert "`word`" in lake.refuses_write("E408", words(2, word=None), sequence_by="word", **BY_ID)


@pytest.mark.parametrize(
    ("config", "culprit"),
    [
        ({"key": ["other"]}, "other"),
        ({"key": ["id", "ratio"]}, "ratio"),
        ({"key": ["tags"]}, "tags"),
        ({"key": ["id"], "exclude": ["id"]}, "id"),
        ({"key": ["id"], "sequence_by": "other"}, "other"),
        ({"key": ["id"], "sequence_by": "tags"}, "tags"),
    ],
    ids=str,
)
def test_a_column_that_cannot_be_a_key(lake, config, culprit):
    rows = {"id": [1], "ratio": [0.5], "tags": [[1]]}
    assert f"`{culprit}`" in lake.refuses_write("E572", rows, mode="merge", **config)


@pytest.mark.parametrize(
    ("config", "said"),
    [({}, "`key`"), ({"key": ["id"], "delete_when": "gone"}, "`gone`")],
    ids=["no key", "unknown field"],
)
def test_a_merge_that_cannot_be_planned(lake, config, said):
    done = lake.call(lake.given(words(1)), lake.sink(mode="merge", **config))
    assert done.returncode == 1 and said in done.stderr
    assert not lake.path.exists()


@pytest.mark.large
def test_a_merge_larger_than_memory_keeps_to_the_limit(lake):
    count, limit = 600_000, 48

    def rows(numbers, n):
        return {"id": [f"{number:080}" for number in numbers], "n": [n] * len(numbers)}

    lake.write(rows(range(count), 0))
    new = lake.given(rows(range(count // 2, count // 2 + count), 1))
    job(lake.folder, new["config"], lake.sink(**BY_ID)["config"])
    assert peak_megabytes(lake.folder, "--memory-limit", f"{limit}M") <= 1.1 * limit
    table = lake.they("table.to_pyarrow_table()").sort_by("id")
    assert table["n"].to_pylist() == [0] * (count // 2) + [1] * count
    assert len(table["id"].unique()) == len(table)
