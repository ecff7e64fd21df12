"""`headrace compact` and `headrace vacuum`."""

import os
import random
import time
from urllib.parse import unquote

import pytest
from harness import headrace, read_files, write_files
from lake import Lake, words

pytest_plugins = ["lake", "buckets"]

HOUR = 3600
DAY = 24 * HOUR


def upkeep(lake, command, *flags):
    done = headrace(command, lake.path, *flags)
    assert done.returncode == 0, done.stderr
    return done.stdout


def vacuum(lake, *flags):
    """Gives the files that went, which must be those that it prints."""
    before = read_files(lake.path)
    listed = upkeep(lake, "vacuum", "--dry-run", *flags)
    assert read_files(lake.path) == before
    assert upkeep(lake, "vacuum", *flags) == listed
    gone = sorted(before.keys() - read_files(lake.path).keys())
    assert sorted(line.removeprefix(f"{lake.path}/") for line in listed.splitlines()) == gone
    return gone


def age_files(folder, seconds):
    for path in folder.rglob("*"):
        os.utime(path, (time.time() - seconds,) * 2, follow_symlinks=False)


def age_removals(lake, *seconds):
    """Each `remove` gets the next of these ages."""
    moments = (int((time.time() - age) * 1000) for age in seconds)
    lake.edit("remove", lambda remove: remove.update(deletionTimestamp=next(moments)))


def test_compact_joins_the_small_files_of_each_partition(lake):
    for id, word in enumerate(["a b", "a b", None, "alone", None, "a b"]):
        write = lake.write if id % 2 else lake.they_write
        write(words(id, word=word), mode="append", partition_by=["word"])
    rows, files = lake.rows(), lake.live()
    upkeep(lake, "compact")
    assert lake.versions()[-1] == 6
    assert lake.rows() == lake.rows(5) == rows
    assert len(lake.live()) == 3
    assert [name.split("/")[0] for name in lake.live() if name in files] == ["word=alone"]
    assert {each["dataChange"] for each in lake.all("add", 6) + lake.all("remove", 6)} == {False}
    assert lake.planned("id == 5")["files"] == 1
    upkeep(lake, "compact")
    assert lake.versions()[-1] == 6


def test_compact_keeps_to_the_target_size(lake):
    draw = random.Random(1)

    def noise(count):
        return {"bytes": [draw.randbytes(1000) for _ in range(count)]}

    lake.write(noise(100))
    [large] = lake.live()
    lake.write(noise(120), mode="append", split={"max_records": 10})
    rows = lake.rows()
    upkeep(lake, "compact", "--target-size", "50K")
    sizes = [add["size"] for name, add in lake.live().items() if name != large]
    assert large in lake.live() and 3 <= len(sizes) <= 4 and max(sizes) <= 50 * 1024
    assert lake.rows() == rows


def test_compact_joins_files_from_before_and_after_an_added_column(lake):
    lake.they_write(words(1), configuration={"delta.appendOnly": "true"})
    lake.write(words(2).append_column("n", [[[7]]]), mode="append", on_schema_change="add_columns")
    upkeep(lake, "compact")
    assert len(lake.live()) == 1
    assert lake.rows() == [(1, "old", None), (2, "old", [7])]


def test_a_merge_that_a_compaction_overtakes(lake):
    lake.write(words(1, 2), split={"max_records": 1})
    rows = lake.given(words(2, word="new"), "late")
    with lake.held(rows, lake.sink("late", mode="merge", key=["id"])):
        upkeep(lake, "compact")
    assert lake.versions() == [0, 1, 2]
    assert lake.rows() == [(1, "old"), (2, "new")]


def with_three_removed_files(lake, **settings):
    for id in range(4):
        write = lake.write if id % 2 else lake.they_write
        mode = {"mode": "replace"} if id % 2 else {"mode": "overwrite", **settings}
        write(words(id, word="a b%"), partition_by=["word"], **mode)
    names = [unquote(add["path"]) for add in lake.all("add")]
    age_files(lake.path, 30 * DAY)
    age_removals(lake, 8 * DAY, 6 * DAY, HOUR)
    return names


def test_vacuum_removes_the_files_that_left_long_enough_ago(lake):
    names = with_three_removed_files(lake)
    assert vacuum(lake, "--retain", "9d") == []
    assert vacuum(lake) == names[:1]
    assert vacuum(lake, "--retain", "2h") == names[1:2]
    assert lake.rows(2) == [(2, "a b%")]
    assert vacuum(lake, "--retain", "0s") == names[2:3]
    assert vacuum(lake, "--retain", "0s") == []
    assert lake.rows() == [(3, "a b%")]
    assert lake.call(*lake.reading(version=2)).returncode in (1, 4)


def test_vacuum_heeds_the_tables_own_retention(lake):
    properties = {"delta.deletedFileRetentionDuration": "interval 2 days"}
    names = with_three_removed_files(lake, configuration=properties)
    assert vacuum(lake) == sorted(names[:2])


def test_vacuum_finds_removed_files_that_checkpoints_have_forgotten(lake):
    lake.they_write(words(1), configuration={"delta.checkpointInterval": "2"})
    [theirs] = lake.live()
    lake.write(words(2), mode="replace")
    age_removals(lake, 30 * DAY)
    lake.write(words(3), mode="append")
    assert lake.checkpoints() == [2]
    assert vacuum(lake) == [theirs]


def test_a_long_retention_spares_files_that_checkpoints_have_forgotten(lake):
    lake.write(words(1))
    lake.write(words(2), mode="replace")
    age_removals(lake, 10 * DAY)
    lake.they("table.create_checkpoint()")
    age_files(lake.path, 60 * DAY)
    assert vacuum(lake, "--retain", "30d") == []
    assert lake.rows(0) == [(1, "old")]


def test_vacuum_spares_a_file_that_came_back(lake):
    lake.write(words(1))
    lake.write(words(2), mode="replace")
    [second] = lake.live()
    lake.they("table.restore(0)")
    age_removals(lake, DAY, DAY)
    assert vacuum(lake, "--retain", "1h") == [second]
    assert lake.rows() == [(1, "old")]


def test_vacuum_removes_our_own_files_that_no_commit_names(lake):
    lake.write(words(1), partition_by=["word"])
    lake.write(words(2), mode="append")
    orphan = lake.all("add", 1)[0]["path"]
    lake.commit_path(1).unlink()
    age_files(lake.path, 23 * HOUR)
    assert vacuum(lake, "--retain", "0s") == []
    age_files(lake.path, 25 * HOUR)
    assert vacuum(lake) == []
    assert vacuum(lake, "--retain", "0s") == [orphan]
    assert lake.rows() == [(1, "old")]


def test_vacuum_removes_nothing_else(lake):
    lake.write(words(1))
    lake.they_write(words(2), mode="append")
    lake.commit_path(1).unlink()
    write_files(lake.path, dict.fromkeys(["notes.txt", "a/data.parquet", "_x/y", ".z"], "mine"))
    Lake(lake.path / "a", "inner").write(words(3))
    outside = Lake(lake.folder, "outside")
    outside.write(words(4))
    [name] = outside.live()
    (lake.path / "link").symlink_to(outside.path)
    target = outside.path / name
    paths = [f"../outside/{name}", f"%2E%2E/outside/{name}", str(target), target.as_uri()]
    paths += [f"link/{name}", f"_delta_log/{0:020}.json"]
    lake.commit(
        *({"remove": {"path": path, "deletionTimestamp": 1, "dataChange": True}} for path in paths)
    )
    age_files(lake.folder, 30 * DAY)
    before = read_files(lake.folder)
    assert upkeep(lake, "vacuum", "--retain", "0s") == ""
    assert read_files(lake.folder) == before


def test_vacuum_spares_a_table_inside_the_table(lake):
    inner = Lake(lake.folder, "t/region=eu")
    inner.write(words(2))
    assert "region=eu" in lake.refuses_write("E575", words(1))
    lake.they_write(words(1))
    age_files(lake.path, 30 * DAY)
    assert vacuum(lake, "--retain", "0s") == [] and inner.rows() == [(2, "old")]


def test_compact_refuses_binary_partitions(lake):
    for id in (1, 2):
        lake.they_write({"id": [id], "tag": [b"ab"]}, mode="append", partition_by=["tag"])
    done = headrace("compact", lake.path)
    assert done.returncode == 4 and "`tag` is binary" in done.stderr and lake.versions() == [0, 1]


def test_vacuum_knows_a_live_file_under_another_spelling(lake):
    lake.write(words(1))
    [(name, add)] = lake.live().items()
    removal = {"path": name, "deletionTimestamp": 1, "dataChange": False}
    lake.commit({"remove": removal}, {"add": {**add, "path": (lake.path / name).as_uri()}})
    age_files(lake.path, 30 * DAY)
    headrace("vacuum", lake.path, "--retain", "0s")
    assert (lake.path / name).exists()


@pytest.mark.parametrize("command", ["compact", "vacuum"])
def test_upkeep_refuses_what_it_does_not_understand(lake, command):
    def refusal():
        before = read_files(lake.path)
        done = headrace(command, lake.path)
        assert done.returncode in (1, 4) and read_files(lake.path) == before
        return done.stderr

    write_files(lake.path, {"data.parquet": "mine"})
    assert "E650" in refusal()
    with_three_removed_files(lake)
    lake.alter({"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["rowTracking"]})
    said = refusal()
    assert "E651" in said and "rowTracking" in said
    lake.commit_path(2).unlink()
    assert "E650" in refusal()


@pytest.mark.parametrize(
    "flags", [["vacuum", "--retain", "soon"], ["compact", "--target-size", "large"]], ids=str
)
def test_a_flag_that_cannot_be_read(lake, flags):
    lake.write(words(1))
    done = headrace(*flags, lake.path)
    assert done.returncode == 1 and flags[1] in done.stderr


def test_upkeep_in_a_bucket(bucket, tmp_path):
    lake = Lake(tmp_path, bucket=bucket)
    lake.write(words(1, 2, word="a b"), partition_by=["word"], split={"max_records": 1})
    small = bucket.keys("t/word=")
    bucket.write({"t/notes.txt": "mine"})
    upkeep(lake, "compact")
    before = bucket.keys()
    assert upkeep(lake, "vacuum") == ""
    assert len(upkeep(lake, "vacuum", "--retain", "0s").splitlines()) == len(small) == 2
    assert bucket.keys() == [key for key in before if key not in small]
    assert lake.rows() == [(1, "a b"), (2, "a b")]
