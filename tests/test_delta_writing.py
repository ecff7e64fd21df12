"""Writing Delta tables: modes, columns, the log, table features, other writers and buckets."""

import json
import uuid
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from buckets import in_stores
from databases import columns, transform, write_job
from harness import SANITIZED, headrace, read_files, ways_but, write_files
from lake import Lake, needs_python, node, rows_of, source, start, words
from stores.proxy import Fault

if not SANITIZED:
    import headrace as hr

pytest_plugins = ["lake", "buckets"]

OLD = [(1, "old"), (2, "old")]
NEW = [(2, "new"), (3, "new")]
MODES = {
    "append": {"mode": "append"},
    "replace": {"mode": "replace"},
    "merge": {"mode": "merge", "key": ["id"]},
}


@pytest.mark.parametrize(
    ("mode", "expected", "removed"),
    [("append", sorted(OLD + NEW), 0), ("replace", NEW, 1), ("merge", OLD[:1] + NEW, 1)],
)
def test_each_mode_makes_a_table_and_changes_it_by_one_commit(lake, mode, expected, removed):
    entry = lake.write(words(1, 2), **MODES[mode])
    assert entry.pop("path").endswith("t")
    assert entry == {"version": 0, "committed": True, "files_added": 1, "files_removed": 0}
    entry = lake.write(words(2, 3, word="new"), **MODES[mode])
    assert lake.versions() == [0, entry["version"]] == [0, 1]
    assert entry["files_removed"] == len(lake.all("remove")) == removed
    assert entry["files_added"] == len(lake.all("add", 1))
    assert lake.rows() == expected
    assert lake.rows(0) == OLD


def test_create_is_the_default_and_stops_before_any_work(lake):
    lake.write(words(1, 2))
    before = read_files(lake.path)
    fails = transform("emit id = 1 / (id - 3)")
    text = lake.refuses("E575", lake.given(words(3)), fails, lake.sink("kept"), flags=["--force"])
    assert "exists" in text
    assert read_files(lake.path) == before


@pytest.mark.parametrize("mode", MODES)
def test_a_new_tables_folder_must_hold_no_other_files(lake, mode):
    write_files(lake.path, {"old/data.parquet": "mine"})
    lake.refuses_write("E575", words(1), **MODES[mode])
    assert read_files(lake.path) == {"old/data.parquet": b"mine"}


def test_the_files_of_a_killed_first_run_do_not_stop_the_next(lake):
    lake.write(words(9), partition_by=["word"])
    lake.commit_path(0).unlink()
    lake.write(words(1, 2), partition_by=["word"])
    assert lake.rows() == OLD


def test_no_rows_make_or_empty_a_table(lake):
    lake.write(words(), mode="merge", key=["id"], partition_by=["word"])
    assert lake.rows() == [] and lake.fields() == {"id": "long", "word": "string"}
    lake.write(words(1, 2), mode="append")
    for mode in ("append", "merge"):
        assert lake.write(words(), **MODES[mode])["files_removed"] == 0
    assert lake.rows() == OLD
    lake.write(words(), mode="replace")
    assert lake.rows() == []


def test_a_run_that_fails_or_is_a_trial_leaves_the_table_as_it_was(lake):
    lake.write(words(1, 2))
    before = read_files(lake.path)
    rows, table = lake.given(words(*range(3, 50))), lake.sink(mode="replace")
    other = [transform("emit id = 1 / (id - 49)"), node("sink", "other", "kept", path="other.csv")]
    assert lake.call(rows, table, *other, flags=["--batch-size", "2"]).returncode == 3
    write_job(lake.folder, [rows, table])
    for words_of_trial in (["run", "-n", "5"], ["check"], ["explain", "--analyze"]):
        done = headrace(*words_of_trial, "job.yaml", cwd=lake.folder)
        assert done.returncode == 0, done.stderr
    assert read_files(lake.path) == before


@pytest.mark.parametrize(
    ("mode", "ids"), [("append", [1, 2, 2, 3]), ("replace", [2, 3]), ("merge", [1, 2, 3])]
)
def test_a_job_reads_the_table_that_it_writes(lake, mode, ids):
    lake.write(words(1, 2))
    lake.run(lake.source(), transform("emit id = id + 1"), lake.sink("kept", **MODES[mode]))
    assert lake.rows() == [(id, "old") for id in ids]


def test_a_table_keeps_its_partitions(lake):
    lake.write(words(1, 2), partition_by=["word"])
    lake.write(words(2, word="new"), mode="append")
    lake.write(words(3, word="new"), mode="append", partition_by=["word"])
    assert [name.split("/")[0] for name in lake.live()] == ["word=old", "word=new", "word=new"]
    assert {tuple(pq.read_schema(lake.path / name).names) for name in lake.live()} == {("id",)}
    for mode in MODES.values():
        assert "word" in lake.refuses_write("E575", words(4), partition_by=["id"], **mode)
    assert "word" in lake.refuses_write("E575", words(4, word=""), mode="append")
    assert lake.rows() == sorted(OLD + NEW)


@pytest.mark.parametrize("mode", MODES)
def test_a_column_that_the_table_lacks(lake, mode):
    lake.they_write(words(1), name="orders", configuration={"delta.checkpointInterval": "50"})
    wider = words(2).append_column("extra", [[7]])
    assert "extra" in lake.refuses_write("E575", wider, **MODES[mode])
    lake.write(wider, on_schema_change="add_columns", **MODES[mode])
    assert lake.rows() == [(1, "old", None), (2, "old", 7)][mode == "replace" :]
    assert lake.rows(0) == [(1, "old")]
    before, after = lake.all("metaData")
    assert all(after[key] == before[key] for key in ("id", "name", "configuration"))


def test_an_added_column_brings_the_feature_that_it_needs(lake):
    lake.write(words(1))
    assert lake.all("protocol")[-1]["minReaderVersion"] == 1
    at = datetime(2024, 3, 1, 8)
    lake.write(words(2).append_column("at", [[at]]), mode="append", on_schema_change="add_columns")
    protocol = lake.all("protocol")[-1]
    assert protocol["readerFeatures"] == ["timestampNtz"]
    assert "timestampNtz" in protocol["writerFeatures"]
    assert lake.rows() == [(1, "old", None), (2, "old", at)]


def test_replace_may_give_the_table_the_jobs_columns(lake):
    lake.write(words(1, 2), partition_by=["word"])
    rows = {"id": ["a"], "n": [1]}
    lake.refuses_write("E444", rows, mode="append", on_schema_change="replace")
    lake.write(rows, mode="replace", on_schema_change="replace", partition_by=["n"])
    assert lake.fields() == {"id": "string", "n": "long"}
    assert lake.they("table.metadata().partition_columns") == ["n"]
    assert lake.rows() == [("a", 1)]
    assert lake.rows(0) == OLD


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_columns_match_by_name_and_take_the_tables_types(lake, mode):
    types = {"id": pa.int8(), "Price": pa.decimal128(5, 2), "word": pa.string()}
    lake.they_write(pa.schema(types).empty_table())
    lake.write({"PRICE": [Decimal("1.5")], "Id": [127]}, mode=mode)
    assert lake.rows() == [(127, Decimal("1.50"), None)]
    [name] = lake.live()
    stored = pq.read_schema(lake.path / name)
    assert (stored.field("id").type, stored.field("Price").type) == (types["id"], types["Price"])


@pytest.mark.parametrize(
    ("kind", "value", "code"),
    [
        (pa.int8(), 128, "E408"),
        (pa.decimal128(5, 2), Decimal("1.505"), "E408"),
        (pa.decimal128(5, 2), Decimal("1000"), "E408"),
        (pa.timestamp("us"), pa.scalar(1001, pa.timestamp("ns")), "E408"),
        (pa.int64(), [1], "E575"),
        (pa.date32(), True, "E575"),
    ],
    ids=str,
)
def test_a_value_that_does_not_fit_stops_the_run(lake, kind, value, code):
    lake.they_write(pa.schema({"id": pa.int64(), "cell": kind}).empty_table())
    for mode in ("append", "merge"):
        assert "cell" in lake.refuses_write(code, {"id": [1], "cell": [value]}, **MODES[mode])


def test_a_column_that_allows_no_null(lake):
    lake.they_write(words(1).cast(pa.schema([("id", "int64"), pa.field("word", "str", False)])))
    for mode in MODES.values():
        assert "word" in lake.refuses_write("E408", words(2, word=None), **mode)
    assert "word" in lake.refuses_write("E575", {"id": [2]}, mode="append")
    lake.write(words(2), mode="append")
    assert lake.rows() == OLD


def test_types_that_delta_lacks_become_its_nearest(lake):
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    token = uuid.UUID(int=7)
    cases = {
        "u8": (pa.array([255], pa.uint8()), "short", 255),
        "u16": (pa.array([65535], pa.uint16()), "integer", 65535),
        "u32": (pa.array([2**32 - 1], pa.uint32()), "long", 2**32 - 1),
        "u64": (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)", 2**64 - 1),
        "half": (pa.array([1.5], pa.float32()).cast(pa.float16()), "float", 1.5),
        "token": (pa.array([token.bytes], pa.uuid()), "string", str(token)),
        "zoned": (pa.array([noon], pa.timestamp("ms", "America/Chicago")), "timestamp", noon),
        "fixed": (pa.array([b"ab"], pa.binary(2)), "binary", b"ab"),
    }
    lake.write({name: array for name, (array, _, _) in cases.items()})
    assert lake.fields() == {name: kind for name, (_, kind, _) in cases.items()}
    assert lake.rows() == [tuple(value for _, _, value in cases.values())]


def test_types_that_a_text_source_leaves_open(lake):
    write_files(lake.folder, {"in.csv": "price,loose,more\n1.5,a,007\n"})
    lake.run(source(path="in.csv", schema=columns(price="decimal", loose="any")), lake.sink())
    assert lake.fields() == {"price": "decimal(38,18)", "loose": "string", "more": "string"}
    assert lake.rows() == [(Decimal("1.5"), "a", "007")]


@pytest.mark.parametrize(
    ("value", "text"), [(time(8, 30), "08:30:00"), (timedelta(hours=2), "PT2H")]
)
def test_times_and_durations_must_be_declared_as_strings(lake, value, text):
    done = lake.call(lake.given({"span": [value]}), lake.sink())
    assert done.returncode in (1, 4) and "`span`" in done.stderr and "string" in done.stderr
    assert not lake.path.exists()
    lake.write({"span": [value]}, schema=columns(span="string"))
    assert lake.rows() == [(text,)]


def test_the_keys_of_any_sink(lake):
    rows = {"id": [2, 5, 1, 4, 3], "word": list("bxadc"), "secret": [0] * 5}
    lake.write(
        rows,
        mapping=[{"name": "word"}],
        exclude=["secret"],
        schema=columns(id="int16"),
        sort_order=[{"field": "id", "order": "desc"}],
        split={"max_records": 2},
        options={"compression": "snappy"},
    )
    assert lake.fields() == {"name": "string", "id": "short"}
    assert lake.read()["id"].to_pylist() == [5, 4, 3, 2, 1]
    files = [pq.read_metadata(lake.path / name) for name in lake.live()]
    assert [file.num_rows for file in files] == [2, 2, 1]
    assert {file.row_group(0).column(0).compression for file in files} == {"SNAPPY"}
    assert (
        lake.write(words(*range(100)).select(["id"]), mode="append", split={"max_bytes": 400})[
            "files_added"
        ]
        == 2
    )


@pytest.mark.parametrize(
    "config",
    [
        {"key": ["id"]},
        {"mode": "append", "delete_when": "id > 1"},
        {"mode": "append", "on_duplicate": "last"},
        {"mode": "replace", "sequence_by": "id"},
        {"mode": "merge", "key": ["id"], "sequence_by": "word", "on_duplicate": "last"},
        {"if_exists": "overwrite"},
    ],
    ids=str,
)
def test_a_key_that_has_no_meaning_there(lake, config):
    assert list(config)[-1] in lake.refuses_write("E444", words(1), **config)


@pytest.mark.parametrize("partition_by", [{}, {"partition_by": ["part"]}], ids=["plain", "parts"])
def test_the_data_files_have_the_same_bytes_in_every_way(tmp_path, partition_by):
    def rows(ids, word):
        return words(*ids, word=word).append_column("part", [[id % 3 for id in ids]])

    results = {}
    for way, flags in ways_but().items():
        lake = Lake(tmp_path, way)
        config = {"flags": flags, "split": {"max_records": 15}, **partition_by}
        lake.write(rows(range(60), "old"), **config)
        lake.write(rows(range(90, 40, -3), "new"), mode="merge", key=["id"], **config)
        results[way] = [
            (add["partitionValues"], add["stats"], (lake.path / name).read_bytes())
            for name, add in lake.live().items()
        ]
        assert results[way] == next(iter(results.values())), way
    assert len(lake.rows()) == 71


def test_the_log_describes_each_file(lake):
    rows = {f"c{n}": [n, None, n + 100] for n in range(34)} | {"id": [3, 1, 2]}
    report = lake.run(lake.given({"list": [[1]] * 3, **rows}), lake.sink(mode="merge", key=["id"]))
    [(name, add)] = lake.live().items()
    assert report["run_id"] in name
    assert add["size"] == (lake.path / name).stat().st_size and add["dataChange"]
    assert json.loads(add["stats"]) == {
        "numRecords": 3,
        "minValues": {f"c{n}": n for n in range(32)} | {"id": 1},
        "maxValues": {f"c{n}": n + 100 for n in range(32)} | {"id": 3},
        "nullCount": {f"c{n}": 1 for n in range(32)} | {"id": 0},
    }
    assert len(lake.they("table.history()")) == 1


def test_our_checkpoints_stand_for_the_commits_before_them(lake):
    expected = {}
    for version in range(12):
        word = None if version == 9 else f"a {version}%"
        lake.write(words(version, version + 1, word=word), **MODES["merge"], partition_by=["word"])
        expected |= {version: word, version + 1: word}
    assert lake.checkpoints() == [10]
    pointer = json.loads((lake.log / "_last_checkpoint").read_text())
    actions = pq.read_table(lake.log / f"{10:020}.checkpoint.parquet")
    assert (pointer["version"], pointer["size"]) == (10, len(actions))
    assert len(actions["remove"].drop_null()) == len(lake.all("remove")) - 1
    lake.drop_commits_before(10)
    assert lake.rows() == sorted(expected.items())
    assert lake.planned("id == 3")["files"] == 1
    assert len(lake.they("table.to_pyarrow_dataset().files")) == 12
    lake.they("table.create_checkpoint()")
    lake.drop_commits_before(11)
    assert lake.rows() == sorted(expected.items())


def test_a_checkpoint_at_the_tables_own_interval_keeps_what_others_wrote(lake):
    properties = {"delta.checkpointInterval": "3"}
    lake.they_write(words(0), configuration=properties, name="orders", description="All of them")
    lake.commit({"txn": {"appId": "stream", "version": 41}})
    for id in range(1, 6):
        lake.write(words(id), mode="append")
    assert lake.checkpoints() == [3, 6]
    lake.drop_commits_before(6)
    assert len(lake.rows()) == 6
    code = "m = table.metadata()\nm.name, m.description, m.configuration"
    assert lake.they(code) == ("orders", "All of them", properties)
    assert lake.they("table.transaction_version('stream')") == 41


@pytest.mark.parametrize("partition_by", [None, ["word"]])
def test_the_two_take_turns(lake, partition_by):
    """No value needs escaping, as deltalake's merge fails to remove a file with `%` in its path."""
    lake.they_write(words(0), partition_by=partition_by)
    expected = {0: "old"}
    for turn in range(1, 7):
        lake.write(words(turn - 1, turn, 10 + turn, word=f"ours{turn}"), **MODES["merge"])
        expected |= dict.fromkeys([turn - 1, turn, 10 + turn], f"ours{turn}")
        lake.they_merge(words(turn, 20 + turn, word=f"theirs{turn}"))
        expected |= dict.fromkeys([turn, 20 + turn], f"theirs{turn}")
        if turn % 2 == 0:
            lake.they(f"table.delete('id = {9 + turn}')")
            del expected[9 + turn]
        if turn % 3 == 0:
            lake.they("table.optimize.compact()\ntable.create_checkpoint()")
        assert lake.rows() == sorted(expected.items())


def features(*names, readers=()):
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": [*names, *readers]}
    return protocol | ({"minReaderVersion": 3, "readerFeatures": readers} if readers else {})


def legacy(reader, writer):
    return {"minReaderVersion": reader, "minWriterVersion": writer}


@pytest.mark.parametrize(
    "name", ["deletionVectors", "v2Checkpoint", "typeWidening", "variantType", "yetToCome"]
)
def test_a_feature_for_readers_is_refused_by_name(lake, name):
    lake.they_write(words(1, 2))
    lake.alter(features(readers=[name]))
    assert name in lake.refuses_read("E651")
    assert name in lake.refuses_write("E651", words(3), mode="append")
    assert rows_of(lake.read(version=0)) == OLD


def test_their_deletion_vectors_are_refused(lake):
    lake.they_write(words(1), configuration={"delta.enableDeletionVectors": "true"})
    assert "deletionVectors" in lake.refuses_read("E651")


@pytest.mark.parametrize("protocol", [legacy(2, 5), features(readers=["columnMapping"])], ids=str)
def test_column_mapping_must_be_off(lake, protocol):
    lake.they_write(words(1))
    lake.alter(protocol, {"delta.columnMapping.mode": "none"})
    lake.write(words(2), mode="append")
    assert rows_of(lake.read()) == OLD
    for mode in ("name", "id"):
        lake.alter(protocol, {"delta.columnMapping.mode": mode})
        assert "columnMapping" in lake.refuses_read("E651")
        assert "columnMapping" in lake.refuses_write("E651", words(3), mode="append")


def test_a_later_protocol_is_refused(lake):
    lake.they_write(words(1, 2))
    lake.alter(legacy(1, 8))
    assert rows_of(lake.read()) == OLD
    lake.refuses_write("E651", words(3), mode="append")
    lake.alter(legacy(4, 8))
    lake.refuses_read("E651")


def with_metadata(key, value):
    return {"first_field": {"metadata": {key: value}}}


# The oldest writer version that has each, what turns it on, and the modes that are then left.
IN_USE = {
    "appendOnly": (2, {"properties": {"delta.appendOnly": "true"}}, ["append"]),
    "changeDataFeed": (
        4,
        {"properties": {"delta.enableChangeDataFeed": "true"}},
        ["append", "replace"],
    ),
    "invariants": (
        2,
        with_metadata("delta.invariants", '{"expression":{"expression":"id>0"}}'),
        [],
    ),
    "checkConstraints": (3, {"properties": {"delta.constraints.positive": "id > 0"}}, []),
    "generatedColumns": (4, with_metadata("delta.generationExpression", "1"), []),
    "identityColumns": (6, with_metadata("delta.identity.start", 1), []),
}


@pytest.mark.parametrize("name", IN_USE)
@pytest.mark.parametrize("is_listed", [True, False], ids=["listed", "by version"])
def test_a_feature_for_writers_counts_while_it_is_in_use(lake, name, is_listed):
    version, use, allowed = IN_USE[name]
    lake.they_write(words(1))
    lake.alter(features(name) if is_listed else legacy(1, version))
    lake.write(words(1, 2), **MODES["merge"])
    lake.alter(**use)
    assert rows_of(lake.read()) == OLD
    for mode, config in MODES.items():
        if mode in allowed:
            assert lake.write(words(2), **config)["committed"]
        else:
            assert name in lake.refuses_write("E651", words(2), **config)


@pytest.mark.parametrize("name", ["rowTracking", "inCommitTimestamp", "clustering", "yetToCome"])
def test_any_other_feature_for_writers_stops_only_writing(lake, name):
    lake.they_write(words(1, 2))
    lake.alter(features(name))
    assert rows_of(lake.read()) == OLD
    assert name in lake.refuses_write("E651", words(3), mode="replace")


def test_the_features_that_we_have(lake):
    lake.they_write(words(1))
    lake.alter(features(readers=["timestampNtz", "vacuumProtocolCheck"]))
    lake.write(words(1, 2), **MODES["merge"])
    assert rows_of(lake.read()) == OLD


def outcome(report):
    return report["error"]["code"] if report["error"] else report["outcome"]


@pytest.mark.parametrize("other", [Lake.write, Lake.they_write], ids=["ours", "theirs"])
@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [*OLD, (3, "other"), (4, "other"), *NEW]),
        ("merge", [(1, "old"), (4, "other"), *NEW]),
        ("replace", None),
    ],
)
def test_another_writer_is_first(lake, other, mode, expected):
    lake.write(words(1, 2))
    rows = lake.given(words(2, 3, word="new"), "late")
    with lake.held(rows, lake.sink("late", **MODES[mode])) as report:
        other(lake, words(3, word="other"), mode="append")
        other(lake, words(4, word="other"), mode="append")
        theirs = lake.actions(1)
    assert lake.actions(1) == theirs
    if expected:
        assert (outcome(report), report["tables"][0]["version"]) == ("succeeded", 3)
        assert lake.rows() == sorted(expected)
    else:
        assert outcome(report) == "E652" and report["retry_may_help"]
        assert lake.versions() == [0, 1, 2]


def test_a_merge_does_not_bring_back_rows_that_another_writer_has_deleted(lake):
    lake.write(words(1, 2, 4))
    rows = lake.given(words(2, 3, word="new"), "late")
    with lake.held(rows, lake.sink("late", **MODES["merge"])) as report:
        lake.they("table.delete('id = 4')")
    assert outcome(report) == "succeeded"
    assert lake.rows() == [(1, "old"), *NEW]


@pytest.mark.parametrize("mode", MODES)
def test_a_job_that_read_its_table_stops_if_the_files_have_changed(lake, mode):
    lake.write(words(1))
    nodes = [lake.source(), transform("emit id = id + 10"), lake.sink("kept", **MODES[mode])]
    with lake.held(*nodes) as report:
        lake.they_write(words(2), mode="append")
    assert outcome(report) == "E652"
    assert lake.rows() == OLD


def test_a_commit_that_changes_no_file_is_no_conflict(lake):
    lake.write(words(1))
    nodes = [lake.source(), transform("emit id = id + 1"), lake.sink("kept", mode="replace")]
    with lake.held(*nodes) as report:
        lake.commit({"txn": {"appId": "stream", "version": 1}})
    assert outcome(report) == "succeeded"
    assert lake.rows() == [(2, "old")]


@pytest.mark.parametrize(
    "change",
    [
        lambda lake: lake.they_write({"id": ["a"]}, mode="overwrite", schema_mode="overwrite"),
        lambda lake: lake.alter(features("rowTracking")),
        lambda lake: lake.they("table.alter.add_constraint({'small': 'id < 2'})"),
    ],
    ids=["types", "feature", "constraint"],
)
def test_an_append_stops_if_the_table_no_longer_takes_its_rows(lake, change):
    lake.write(words(1))
    with lake.held(lake.given(words(2), "late"), lake.sink("late", mode="append")) as report:
        change(lake)
    assert outcome(report) in ("E575", "E651", "E652")
    assert lake.versions() == [0, 1]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [({}, OLD), (MODES["append"], sorted(OLD + NEW)), (MODES["merge"], OLD[:1] + NEW)],
    ids=["create", "append", "merge"],
)
def test_another_run_makes_the_table_first(lake, mode, expected):
    with lake.held(
        lake.given(words(2, 3, word="new"), "late"), lake.sink("late", **mode)
    ) as report:
        lake.write(words(1, 2))
    assert outcome(report) in (["succeeded"] if mode else ["E575", "E652"])
    assert lake.rows() == expected
    assert len({metadata["id"] for metadata in lake.all("metaData")}) == 1


def test_runs_at_once_lose_no_update(lake):
    lake.write(words(*range(6)))
    folders = [lake.folder / f"run{id}" for id in range(6)]
    for id, folder in enumerate(folders):
        folder.mkdir()
        rows = Lake(folder).given(words(id, word="new"))
        write_job(folder, [rows, lake.sink(**MODES["merge"])])
    runs = [start(folder, "--quiet") for folder in folders]
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0)] * 6
    assert lake.versions() == list(range(7))
    assert lake.rows() == [(id, "new") for id in range(6)]


def copied_here(lake):
    write_files(lake.folder / "copy", lake.bucket.read())
    return Lake(lake.folder / "copy")


@in_stores("s3", "az")
def test_a_table_in_a_bucket(bucket, tmp_path):
    local = Lake(tmp_path)
    properties = {"delta.checkpointInterval": "2"}
    local.they_write(words(1, 2, word="a b%"), partition_by=["word"], configuration=properties)
    bucket.write({f"t/{name}": data for name, data in read_files(local.path).items()})
    lake = Lake(tmp_path, bucket=bucket)
    with lake.held(
        lake.given(words(2, 3, word="é/:"), "late"), lake.sink("late", **MODES["merge"])
    ):
        lake.write(words(3, 4), mode="append")
    expected = [(1, "a b%"), (2, "é/:"), (3, "é/:"), (4, "old")]
    assert (lake.versions(), lake.checkpoints()) == ([0, 1, 2], [2])
    assert rows_of(lake.read()) == copied_here(lake).rows() == expected
    assert len(lake.read(version=0)) == 2
    assert Lake(tmp_path, "fresh", bucket).write(words(1))["version"] == 0


def test_the_two_take_turns_in_s3(bucket, tmp_path):
    lake = Lake(tmp_path, bucket=bucket)
    lake.write(words(1, 2), partition_by=["word"])
    with lake.held(lake.given(words(3), "late"), lake.sink("late", mode="append")):
        lake.they_merge(words(2, word="new"))
    assert lake.rows() == [(1, "old"), (2, "new"), (3, "old")]
    lake.refuses_write("E575", words(1))


@pytest.mark.parametrize("fault", [Fault.CUT_AFTER, Fault.CUT_BEFORE, Fault.ERROR], ids=str)
def test_a_commit_that_is_sent_twice_counts_once(bucket, proxy, tmp_path, fault):
    lake = Lake(tmp_path, bucket=bucket)
    lake.write(words(1))
    faults = [fault]

    def spoil_the_commit(request):
        is_commit = request.method in ("PUT", "POST") and f"{1:020}.json" in request.target
        return faults.pop() if is_commit and faults else None

    proxy.reset(spoil_the_commit)
    lake.write(words(2), mode="append", flags=["HEADRACE_RETRY_SECONDS=60"])
    assert not faults and lake.versions() == [0, 1]
    assert lake.rows() == OLD


@in_stores("gs")
def test_a_table_in_gcs_can_only_be_read(bucket, tmp_path):
    Lake(tmp_path).they_write(words(1, 2))
    bucket.write({f"t/{name}": data for name, data in read_files(tmp_path / "t").items()})
    lake, keys = Lake(tmp_path, bucket=bucket), bucket.keys()
    assert rows_of(lake.read()) == OLD
    done = lake.call(lake.given(words(3)), lake.sink(mode="append"))
    assert done.returncode in (1, 4) and "GCS" in done.stderr
    assert bucket.keys() == keys


@needs_python
def test_python_writes_a_table(lake):
    hr.from_arrow(words(1, 2)).write_delta(lake.path, partition_by="word")
    with pytest.raises(hr.errors.HeadraceError, match="E575"):
        hr.from_arrow(words(3)).write_delta(lake.path)
    hr.from_arrow(words(2, 3, word="new")).write_delta(lake.path, mode="merge", key="id")
    assert lake.rows() == OLD[:1] + NEW

    # Each demand reads the latest version.
    moved = hr.scan_delta(lake.path).with_columns(id=hr.col("id") + 10)
    job = moved.write_delta(lake.path, mode="replace", lazy=True)
    hr.run(job)
    hr.run(job)
    (lake.folder / "shown.yaml").write_text(job.to_yaml())
    assert headrace("run", "shown.yaml", cwd=lake.folder).returncode == 0
    assert lake.rows() == [(31, "old"), (32, "new"), (33, "new")]
