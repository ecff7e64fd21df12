"""Reading Delta tables, and the types, partitions and statistics that go both ways."""

import json
import math
import re
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from databases import columns, transform
from harness import SANITIZED, headrace, ways_but
from lake import QUERY, Lake, assert_equal_tables, needs_python, node, rows_of, source, words

if not SANITIZED:
    import headrace as hr

pytest_plugins = ["lake"]

from_either_writer = pytest.mark.parametrize(
    "write", [Lake.write, Lake.they_write], ids=["ours", "theirs"]
)
INSTANT = pa.timestamp("us", "UTC")
TIMES = [
    datetime(1, 1, 1),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2024, 3, 1, 8, 30, 0, 1),
    datetime(9999, 12, 31, 23, 59, 59, 999999),
]
DAYS = [time.date() for time in TIMES]
NINES = "9" * 29 + "." + "9" * 9
# deltalake rounds bounds to floats, and cannot read its own table if that adds a digit.
BIG = "12345678901234567890123456789.12345678"


def with_ids(**arrays):
    return pa.table({"id": range(len(next(iter(arrays.values())))), **arrays})


def decimals(*texts):
    return [Decimal(text) for text in texts]


def ints(bits):
    return [-(2 ** (bits - 1)), -1, 0, 2 ** (bits - 1) - 1]


EVERY_TYPE = with_ids(
    **{
        name: pa.array([*values, None], kind)
        for name, (kind, values) in {
            "boolean": (pa.bool_(), [True, False, False, True]),
            "byte": (pa.int8(), ints(8)),
            "short": (pa.int16(), ints(16)),
            "integer": (pa.int32(), ints(32)),
            "long": (pa.int64(), ints(64)),
            "float": (pa.float32(), [math.nan, -math.inf, -0.0, 19.99]),
            "double": (pa.float64(), [math.nan, math.inf, 5e-324, 0.1 + 0.2]),
            "wide": (pa.decimal128(38, 9), decimals(f"{BIG}9", f"-{BIG}1", "0", "1e-9")),
            "narrow": (pa.decimal128(5, 2), decimals("999.99", "-0.01", "0", "1.5")),
            "string": (pa.string(), ["", 'it\'s "é😀"\n\\\0', "ß" * 5000, "\U0010ffff" * 40]),
            "binary": (pa.binary(), [b"", b"\0\xff", b"\xff" * 100, b"a"]),
            "date": (pa.date32(), DAYS),
            "timestamp": (INSTANT, TIMES),
            "timestamp_ntz": (pa.timestamp("us"), TIMES),
            "array": (pa.list_(pa.int32()), [[], [None], [1, 2], [3]]),
            "deep": (pa.list_(pa.list_(pa.string())), [[[]], [None], [["a", None], ["é"]], []]),
            "map": (pa.map_(pa.string(), pa.int64()), [[], [("a", None)], [("b", 1)], [("", 2)]]),
            "struct": (
                pa.struct({"n": pa.int16(), "at": INSTANT, "days": pa.list_(pa.date32())}),
                [{}, {"n": 1, "at": TIMES[2]}, {"days": DAYS}, {"days": []}],
            ),
            "items": (
                pa.list_(pa.struct({"price": pa.decimal128(12, 2)})),
                [[{"price": Decimal("1.50")}], [{}], [None], []],
            ),
        }.items()
    }
)


@from_either_writer
@pytest.mark.parametrize("count", [5, 0], ids=["edge values", "no rows"])
def test_every_type_goes_both_ways(lake, write, count):
    rows = EVERY_TYPE.slice(0, count)
    write(lake, rows)
    ours = lake.read()
    assert ours.schema.types == rows.schema.types
    assert_equal_tables(ours, rows)
    assert_equal_tables(lake.they_read(), rows)
    assert_equal_tables(lake.they("table.to_pyarrow_table()"), rows)


def test_both_writers_give_one_schema_and_append_to_each_other(tmp_path):
    ours, theirs = Lake(tmp_path, "ours"), Lake(tmp_path, "theirs")
    ours.write(EVERY_TYPE[:2])
    ours.they_write(EVERY_TYPE[2:], mode="append")
    theirs.they_write(EVERY_TYPE[:2])
    theirs.write(EVERY_TYPE[2:], mode="append")
    assert ours.fields() == theirs.fields()
    for lake in (ours, theirs):
        assert_equal_tables(lake.read(), EVERY_TYPE)
        lake.write(EVERY_TYPE[1:3], mode="merge", key=["id"])
        assert_equal_tables(lake.they_read(), EVERY_TYPE)


TEXTS = [
    "a b",
    " a",
    "50%",
    "%20",
    "a/b",
    "..",
    "a:b=c",
    "é😀",
    "a+b",
    "#?&",
    "'\"\\",
    "NULL",
    "007",
]
PARTITIONS = {
    "string": pa.array([*TEXTS, None]),
    "boolean": pa.array([True, False, None]),
    "byte": pa.array([*ints(8), None], pa.int8()),
    "short": pa.array([*ints(16), None], pa.int16()),
    "integer": pa.array([*ints(32), None], pa.int32()),
    "long": pa.array([*ints(64), None]),
    "decimal": pa.array([*decimals(NINES, "0", "1.5", "-2"), None], pa.decimal128(38, 9)),
    "date": pa.array([*DAYS, None]),
    "timestamp": pa.array([*TIMES, datetime(2024, 3, 1), None], INSTANT),
    "timestamp_ntz": pa.array([*TIMES, datetime(2024, 3, 1), None]),
}


@from_either_writer
@pytest.mark.parametrize("kind", PARTITIONS)
def test_partitions_of_every_type(lake, write, kind):
    rows = with_ids(part=PARTITIONS[kind], n=range(len(PARTITIONS[kind])))
    write(lake, rows, partition_by=["part"])
    assert len(lake.live()) == len(rows)
    ours = lake.read()
    assert ours.schema.equals(rows.schema)
    assert_equal_tables(ours, rows)
    assert lake.read("part.is_null()")["id"].to_pylist() == [len(rows) - 1]

    # A merge must know each partition again, however its value was spelled.
    changed = rows.set_column(2, "n", pa.array([7] * len(rows)))
    lake.write(changed, mode="merge", key=["id"])
    assert_equal_tables(lake.they_read(), changed)
    assert all((lake.path / name).is_file() for name in lake.live())


@pytest.mark.parametrize("kind", ["string", "timestamp"])
def test_they_remove_our_files_whatever_their_partition(lake, kind):
    lake.write(with_ids(part=PARTITIONS[kind]), partition_by=["part"])
    lake.they("table.delete('id >= 0')")
    assert lake.all("remove") and lake.rows() == []


def test_partitions_of_floats_are_read(lake):
    values = [1.5, -0.25, 1e20, None]
    rows = with_ids(wide=pa.array(values), narrow=pa.array(values, pa.float32()))
    lake.they_write(rows, partition_by=["wide", "narrow"])
    assert_equal_tables(lake.read(), rows)


def test_the_log_and_not_the_folder_gives_a_partitions_value(lake):
    lake.they_write(with_ids(at=pa.array([TIMES[2]] * 3, INSTANT)), partition_by=["at"])
    [(name, add)] = lake.live().items()
    lake.commit({"remove": {"path": add["path"], "dataChange": True}})
    for file, text in {
        "a": "2024-03-02T08:30:00.000001Z",
        "b": "2024-03-03 08:30:00",
        "c": "",
    }.items():
        shutil.copy(lake.path / name, lake.path / f"at=1 {file}")
        lake.commit({"add": {**add, "path": f"at=1%20{file}", "partitionValues": {"at": text}}})
    assert lake.read("id == 0")["at"].to_pylist() == [
        datetime(2024, 3, 2, 8, 30, 0, 1, UTC),
        datetime(2024, 3, 3, 8, 30, 0, 0, UTC),
        None,
    ]


@pytest.mark.parametrize("partition_by", [None, ["word"]])
def test_each_version_after_their_merges_deletes_and_optimize(lake, partition_by):
    lake.they_write(words(1, 2, 3), partition_by=partition_by)
    lake.they_write(words(4, 5), mode="append")
    lake.they_merge(words(2, 6, word="new"))
    lake.they("table.delete('id = 4')")
    lake.they("table.update({'id': 'id + 10'}, predicate='id = 1')")
    lake.they("table.optimize.compact()")
    lake.they_write(words(9), mode="overwrite")
    lake.they("table.restore(2)")
    history = [[id for id, _ in lake.rows(version)] for version in lake.versions()]
    assert history == [
        [1, 2, 3],
        [1, 2, 3, 4, 5],
        [1, 2, 3, 4, 5, 6],
        [1, 2, 3, 5, 6],
        [2, 3, 5, 6, 11],
        [2, 3, 5, 6, 11],
        [9],
        [1, 2, 3, 4, 5, 6],
    ]
    assert lake.planned()["version"] == 7 and lake.planned(version=3)["version"] == 3
    assert re.search(r"version:? 3", headrace("explain", "job.yaml", cwd=lake.folder).stdout)
    assert "8" in lake.refuses_read("E650", version=8)


def test_older_files_have_nulls_in_added_columns(lake):
    lake.they_write(words(1))
    lake.they_write(words(2).append_column("n", [[5]]), mode="append", schema_mode="merge")
    lake.they("table.alter.add_columns([Field('day', 'date')])")
    assert lake.rows() == [(1, "old", None, None), (2, "old", 5, None)]
    assert lake.rows(0) == [(1, "old")]
    assert lake.read("n.is_null()")["id"].to_pylist() == [1]
    assert lake.read("n + 1 > 0")["id"].to_pylist() == [2]
    assert lake.run(*lake.reading())["warnings"] == []


def test_older_files_have_nulls_in_a_structs_added_fields(lake):
    lake.they_write({"id": [1], "at": [{"x": 1}]})
    lake.they_write({"id": [2], "at": [{"x": 2, "y": "b"}]}, mode="append", schema_mode="merge")
    assert lake.rows() == [(1, {"x": 1, "y": None}), (2, {"x": 2, "y": "b"})]


def test_rows_come_oldest_file_first_in_every_way(lake):
    ids = [5, 3, 9, 1, 7]
    for id in ids:
        lake.they_write(words(id, id + 10), mode="append")
    # Two commits may fall into one millisecond.
    moments = iter(range(1000, 2000))
    lake.edit("add", lambda add: add.update(modificationTime=next(moments)))
    expected = [each for id in ids for each in (id, id + 10)]
    for way, flags in ways_but().items():
        assert lake.read(flags=flags)["id"].to_pylist() == expected, way
    lake.they("table.create_checkpoint()")
    assert lake.read()["id"].to_pylist() == expected


def test_a_schema_renames_converts_and_checks(lake):
    lake.they_write({"id": [1, 2], "day": ["2024-03-01", None]})
    schema = [{"name": "n", "source_name": "id", "type": "float"}, *columns(day="nullable(date)")]
    assert lake.read(schema=schema).to_pydict() == {
        "n": [1.0, 2.0],
        "day": [date(2024, 3, 1), None],
    }
    done = lake.call(*lake.reading(schema=[{"name": "id", "type": "int", "enum": [1]}]))
    assert done.returncode == 4 and "`id`" in done.stderr


def test_the_version_is_fixed_when_the_job_is_planned(lake):
    lake.they_write(words(1))
    with lake.held(*lake.reading()) as report:
        lake.they_write(words(2), mode="overwrite")
    assert report["outcome"] == "succeeded"
    assert rows_of(pq.read_table(lake.folder / "read.parquet")) == [(1, "old")]


def with_their_checkpoint(lake):
    """The checkpoint is at version 3. Gives the rows of version 4."""
    for id in range(3):
        lake.they_write(words(id, id + 10, word=f"w {id}"), mode="append", partition_by=["word"])
    lake.they("table.delete('id = 1')")
    lake.they("table.create_checkpoint()")
    lake.they("table.delete('id = 12')")
    assert lake.checkpoints() == [3]
    return [(0, "w 0"), (2, "w 2"), (10, "w 0"), (11, "w 1")]


@pytest.mark.parametrize("pointer", ["as written", "missing", "damaged"])
def test_their_checkpoint_stands_for_the_commits_before_it(lake, pointer):
    expected = with_their_checkpoint(lake)
    assert len(lake.read(version=1)) == 4
    lake.drop_commits_before(3)
    if pointer == "missing":
        (lake.log / "_last_checkpoint").unlink()
    elif pointer == "damaged":
        (lake.log / "_last_checkpoint").write_text('{"vers')
    assert rows_of(lake.read()) == expected
    assert len(lake.read(version=3)) == 5
    assert lake.planned("id > 11", version=3)["files"] == 1
    lake.refuses_read("E650", version=2)


def test_they_merge_into_our_partitions_whatever_their_text(lake):
    rows = with_ids(part=PARTITIONS["string"])
    lake.write(rows, partition_by=["part"])
    lake.they_merge(rows)
    assert lake.rows() == rows_of(rows)


def test_their_checkpoint_with_a_removed_null_partition(lake):
    lake.they_write(words(1, word=None), partition_by=["word"])
    lake.they_write(words(2), mode="overwrite")
    lake.they("table.create_checkpoint()")
    lake.drop_commits_before(1)
    assert lake.rows() == [(2, "old")]


def split_checkpoint(lake):
    whole = lake.log / f"{3:020}.checkpoint.parquet"
    actions = pq.read_table(whole)
    whole.unlink()
    parts = [lake.log / f"{3:020}.checkpoint.{part:010}.{2:010}.parquet" for part in (1, 2)]
    pq.write_table(actions[:3], parts[0])
    pq.write_table(actions[3:], parts[1])
    pointer = {"version": 3, "size": len(actions), "parts": 2}
    (lake.log / "_last_checkpoint").write_text(json.dumps(pointer))
    return parts


def test_a_checkpoint_in_parts(lake):
    expected = with_their_checkpoint(lake)
    split_checkpoint(lake)
    lake.drop_commits_before(3)
    assert lake.rows() == expected


def test_a_checkpoint_that_lacks_a_part_is_not_used(lake):
    expected = with_their_checkpoint(lake)
    split_checkpoint(lake)[1].unlink()
    assert rows_of(lake.read()) == expected
    lake.drop_commits_before(3)
    lake.refuses_read("E650")


def test_what_a_reader_does_not_know_in_the_log_is_passed_over(lake):
    lake.they_write(words(1))
    lake.edit("add", lambda add: add.update(later={"a": [1]}, tags={"a": "b"}, stats=None))
    lake.commit({"commitInfo": {"operation": 7}}, {"laterAction": {"path": "x"}})
    for name in (f"{1:020}.crc", f".{2:020}.json.tmp", "notes.txt"):
        (lake.log / name).write_text("?")
    pq.write_table(words(2), lake.path / "stray.parquet")
    assert rows_of(lake.read("id > 0")) == [(1, "old")]


def without(lake, kind):
    lake.commit(*(each for each in lake.actions(0) if kind not in each), version=0)


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


DAMAGE = {
    "no log": lambda lake: shutil.rmtree(lake.log),
    "no folder": lambda lake: shutil.rmtree(lake.path),
    "an empty log": lambda lake: lake.drop_commits_before(9),
    "no first commit": lambda lake: lake.drop_commits_before(1),
    "a gap": lambda lake: lake.commit_path(1).unlink(),
    "a commit cut short": lambda lake: cut(lake.commit_path(2)),
    "no JSON": lambda lake: lake.commit_path(1).write_bytes(b"\xff\0["),
    "no object": lambda lake: lake.commit([1]),
    "no metadata": lambda lake: without(lake, "metaData"),
    "no protocol": lambda lake: without(lake, "protocol"),
    "no schema": lambda lake: lake.edit("metaData", lambda it: it.update(schemaString="{")),
    "no such partition column": lambda lake: lake.edit(
        "metaData", lambda it: it.update(partitionColumns=["other"])
    ),
    "no path": lambda lake: lake.edit("add", lambda add: add.pop("path")),
    "a number as the path": lambda lake: lake.edit("add", lambda add: add.update(path=7)),
    "a partition of another type": lambda lake: lake.edit(
        "add", lambda add: add.update(partitionValues={"id": "x"})
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_log_is_refused(lake, damage):
    for id in range(3):
        lake.they_write(words(id), mode="append", partition_by=["id"])
    DAMAGE[damage](lake)
    lake.refuses_read("E650")


def test_a_damaged_checkpoint_never_gives_fewer_rows(lake):
    with_their_checkpoint(lake)
    lake.drop_commits_before(3)
    cut(lake.log / f"{3:020}.checkpoint.parquet")
    done = lake.call(*lake.reading())
    assert done.returncode in (1, 4) and "checkpoint.parquet" in done.stderr


def test_a_missing_data_file_is_named(lake):
    lake.they_write(words(1))
    lake.they_write(words(2), mode="append")
    name = next(iter(lake.live()))
    (lake.path / name).unlink()
    done = lake.call(*lake.reading())
    assert done.returncode in (1, 4) and name in done.stderr


def test_damaged_statistics_skip_nothing(lake):
    texts = ["{", "[]", '{"numRecords":1,"minValues":{"id":"x"},"maxValues":{"id":null}}', "{}"]
    for _ in texts:
        lake.they_write(words(1), mode="append")
    lake.edit("add", lambda add: add.update(stats=texts.pop()))
    assert len(lake.read("id == 1")) == 4


@from_either_writer
def test_a_filter_skips_files(lake, write):
    for n in range(4):
        rows = {
            "id": [10 * n, 10 * n + 5],
            "part": [f"p{n}"] * 2,
            "word": [f"{n}a", f"{n}z"],
            "day": [date(2024, 3, n + 1)] * 2,
            "at": [datetime(2024, 3, n + 1, 8)] * 2,
            "price": pa.array(decimals(f"{n}.25", f"{n}.50"), pa.decimal128(12, 2)),
            "rare": pa.array([None, None] if n else [1, 2], pa.int64()),
        }
        write(lake, rows, mode="append", partition_by=["part"])
    for where, files, ids in [
        ("id == 15", 1, [15]),
        ("id == 17", 0, []),
        ("id >= 25", 2, [25, 30, 35]),
        ("id < 5 or id > 30", 2, [0, 35]),
        ("id.is_in([5, 30])", 2, [5, 30]),
        ('part == "p2"', 1, [20, 25]),
        ('part != "p2" and id > 12', 2, [15, 30, 35]),
        ('word < "1b"', 2, [0, 5, 10]),
        ("day == #2024-03-02#", 1, [10, 15]),
        ("at > #2024-03-03T09:00:00#", 1, [30, 35]),
        ("price > 3.3", 1, [35]),
        ("rare > 0", 1, [0, 5]),
        ("rare.is_null() and id < 12", 1, [10]),
        ("id % 10 == 5", 4, [5, 15, 25, 35]),
    ]:
        planned = lake.planned(where)
        assert (planned["files"], len(planned["skipped_files"])) == (files, 4 - files), where
        assert sorted(lake.read(where)["id"].to_pylist()) == ids, where

    lake.planned("id == 15")
    assert "1 of 4" in headrace("explain", "job.yaml", cwd=lake.folder).stdout
    for name in lake.live():
        if not name.startswith("part=p1/"):
            (lake.path / name).write_text("never opened")
    assert len(lake.read("id == 15")) == 1


# Values whose bounds a log may round or cut. Each inner list is a file.
LONG = "x" * 70
MOMENTS = [[datetime(2024, 3, 1, 8, 0, 0, n)] for n in (1, 999, 1000, 999999)] + [TIMES[1:2]]
HARD_BOUNDS = {
    "long": (pa.int64(), [[2**53 + 1], [2**63 - 1, 2**63 - 2], [1 - 2**63], [None], [0, None]]),
    "double": (pa.float64(), [[1.5, math.nan], [math.nan], [math.inf, 0.1], [-math.inf], [-0.0]]),
    "float": (pa.float32(), [[0.1], [19.99, math.nan], [16777216.0], [0.7, None]]),
    "decimal": (pa.decimal128(38, 9), [decimals(v) for v in (BIG + "1", BIG + "9", "-" + NINES)]),
    "cents": (pa.decimal128(18, 2), [decimals("9007199254740993.01"), decimals("0.07", "-0.1")]),
    "string": (
        pa.string(),
        [[LONG + "a"], [LONG + "😀", LONG], ["a" + "é" * 70], ["\U0010ffff" * 70], ["", None]],
    ),
    "boolean": (pa.bool_(), [[True], [False, None], [True, False]]),
    "date": (pa.date32(), [[day] for day in DAYS]),
    "timestamp": (INSTANT, MOMENTS),
    "timestamp_ntz": (pa.timestamp("us"), MOMENTS),
}


def write_hard_bounds(lake, write, kind):
    """Gives all the rows."""
    arrow_type, files = HARD_BOUNDS[kind]
    rows = with_ids(v=pa.array([value for file in files for value in file], arrow_type))
    first = 0
    for file in files:
        write(lake, rows.slice(first, len(file)), mode="append")
        first += len(file)
    return rows


def probes(kind):
    values = [value for file in HARD_BOUNDS[kind][1] for value in file if value is not None]
    return [value for value in values if not isinstance(value, float) or math.isfinite(value)]


def literal(value):
    if isinstance(value, date):
        return f"#{value.isoformat()}#"
    if isinstance(value, Decimal):
        return f'"{value}".to_decimal()'
    return f'"{value}"' if isinstance(value, str) else str(value).lower()


@from_either_writer
@pytest.mark.parametrize("kind", HARD_BOUNDS)
def test_we_skip_no_file_that_has_a_match(lake, write, kind):
    rows = write_hard_bounds(lake, write, kind)
    tests = [f"v {op} {literal(v)}" for v in probes(kind) for op in ("==", "!=", "<", ">", ">=")]
    tests += [f"not (v <= {literal(v)})" for v in probes(kind)] + ["v.is_null()", "v != null"]

    def matches(config, *flags):
        """Each condition has a Source of its own, so that it is tested at the read."""
        nodes = []
        for n, test in enumerate(tests):
            nodes.append(source(f"s{n}", **config))
            nodes.append(transform(f"filter {test}\nemit test = {n}", f"t{n}", f"s{n}"))
        nodes.append(node("merge", "all", [f"t{n}" for n in range(len(tests))]))
        lake.run(*nodes, node("sink", "out", "all", path="read.parquet"), flags=flags)
        found = pq.read_table(lake.folder / "read.parquet", columns=["test", "id"])
        return {(tests[n], id) for n, id in rows_of(found)}

    expected = matches(lake.given(rows)["config"], "--no-rewrite")
    assert len(expected) > len(rows)
    assert matches(lake.source()["config"]) == expected


@pytest.mark.parametrize("kind", HARD_BOUNDS)
def test_they_skip_no_file_of_ours_that_has_a_match(lake, kind):
    rows = write_hard_bounds(lake, Lake.write, kind)
    code = f"""
query = "SELECT arrow_typeof(v) FROM t"
kind = {QUERY}[0][0].as_py()
def by_pyarrow(op, value):
    value = pa.scalar(value, rows["v"].type)
    return table.to_pyarrow_table(filters=[("v", op, value)])
def by_datafusion(op, value):
    text = pa.scalar(value, rows["v"].type).cast("string").as_py()
    query = f"SELECT id FROM t WHERE v {{op}} arrow_cast('{{text}}', '{{kind}}')"
    return {QUERY}
{{
    (read.__name__, op, value): sorted(read(op, value)["id"].to_pylist())
    for read in (by_pyarrow, by_datafusion) for op in ("=", "<", ">") for value in values
}}"""
    found = lake.they(code, rows=rows, values=probes(kind))
    assert sum(map(len, found.values())) > len(rows)
    lake.edit("add", lambda add: add.pop("stats"))
    assert found == lake.they(code, rows=rows, values=probes(kind))


def test_sql_reads_a_table(lake):
    lake.they_write(words(1, 2))
    lake.they_write(words(4), mode="append")
    query = "SELECT sum(id) AS total FROM delta_scan('t') WHERE id > 1"
    assert headrace("sql", query, "-o", "-", cwd=lake.folder).stdout == "total\n6\n"
    done = headrace("sql", "SELECT * FROM delta_scan('missing')", cwd=lake.folder)
    assert done.returncode != 0 and "E650" in done.stderr


@needs_python
def test_python_reads_a_table(lake):
    lake.they_write(EVERY_TYPE[:2])
    lake.they_write(EVERY_TYPE[2:], mode="append")
    assert_equal_tables(pa.table(hr.scan_delta(lake.path).collect()), EVERY_TYPE)
    assert_equal_tables(pa.table(hr.scan_delta(lake.path, version=0).collect()), EVERY_TYPE[:2])
    assert "1 of 2" in hr.scan_delta(lake.path).filter(hr.col("id") > 2).explain()
    total = hr.sql(f"SELECT sum(id) AS total FROM delta_scan('{lake.path}')")
    assert total.collect().to_pylist() == [{"total": 10}]
    with pytest.raises(hr.errors.HeadraceError, match="E650"):
        hr.scan_delta(lake.path, version=2).collect()
