"""Zip archives as a Source, and bzip2 and xz both ways."""

import bz2
import gzip
import io
import lzma
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conversions import (
    as_csv,
    check_damage_is_noticed,
    columns,
    once,
    query,
    refusal,
    through_init,
    write_job,
    written,
)
from harness import headrace, run_every_way, write_files
from workbooks import workbook, zipped

SCHEMA = columns(n="int")
VENDOR = {
    "b.csv": "n\n3\n",
    "README.txt": "Hello",
    "a/": "",
    "a/ä.csv": "n\n1\n2\n",
    "__MACOSX/a/._ä.csv": "\0\5",
    "._b.csv": "\0\5",
}
MANY = "n\n" + "".join(f"{n}\n" for n in range(5000))
CODECS = {"bz2": bz2, "xz": lzma}


def source(**keys):
    return {"path": "in.zip", "schema": SCHEMA, **keys}


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
def test_members_are_files_in_path_order(tmp_path, method):
    files = {"in.zip": zipped(VENDOR, method)}
    assert as_csv(tmp_path, source(member="*.csv"), files) == "n\n1\n2\n3\n"


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ({"member": "a/*"}, "1\n2\n"),
        ({"member": "./b.csv"}, "3\n"),
        ({"member": "**/*.csv", "exclude": ["b.*"]}, "1\n2\n"),
        ({"member": "*.tsv", "files": {"on_no_match": "skip"}}, ""),
    ],
)
def test_patterns(tmp_path, keys, rows):
    assert once(tmp_path, source(**keys), {"in.zip": zipped(VENDOR)}) == "n\n" + rows


def parquet_of(numbers):
    data = io.BytesIO()
    pq.write_table(pa.table({"n": numbers}), data)
    return data.getvalue()


@pytest.mark.parametrize(
    "members",
    [
        {"x.csv": "n\n1\n"},
        {"x.csv.gz": gzip.compress(b"n\n1\n")},
        {"x.ndjson": '{"n": 1}'},
        {"x.xml": "<a><b><n>1</n></b></a>"},
        {"x.parquet": parquet_of([1])},
        {"x.xlsx": workbook([["n"], [1]])},
    ],
    ids=lambda members: next(iter(members)),
)
def test_a_lone_member_of_any_format_needs_no_pattern(tmp_path, members):
    assert as_csv(tmp_path, source(), {"in.zip": zipped(members)}) == "n\n1\n"
    assert query(tmp_path, "FROM 'in.zip'") == "n\n1\n"
    assert through_init(tmp_path, "in.zip")[1] == "n\n1\n"


def test_each_member_has_its_own_order_and_output(tmp_path):
    files = {"in.zip": zipped({"../../up.csv": "n\n5\n", "/root.csv": "n\n7\n"})}
    config = source(member="*.csv", sort_order=["n"], on_unsorted="error")
    write_job(tmp_path, config, {"path": "out/{source_file}.csv"}, files=files)
    assert run_every_way(tmp_path) == {"out/up.csv": b"n\n5\n", "out/root.csv": b"n\n7\n"}
    write_job(tmp_path, config, {"path": "out/{source_path}", "type": "csv"})
    assert set(run_every_way(tmp_path)) == {"out/in.zip/__/__/up.csv", "out/in.zip/root.csv"}


def test_members_are_loaded_once_into_a_table(tmp_path):
    config = {"glob": "*.zip", "member": "*.csv", "schema": SCHEMA, "new_files_only": True}
    write_job(tmp_path, config, {"type": "delta", "path": "table", "mode": "append"})
    for name, members in [("a.zip", VENDOR), ("b.zip", {"b.csv": "n\n4\n"}), ("c.txt", {})]:
        write_files(tmp_path, {name: zipped(members)})
        done = headrace("run", "pipeline.yaml", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert query(tmp_path, "SELECT n FROM delta_scan('table') ORDER BY n") == "n\n1\n2\n3\n4\n"


def test_init_names_the_members(tmp_path):
    write_files(tmp_path, {"in.zip": zipped(VENDOR)})
    pipeline, output = through_init(tmp_path, "in.zip")
    assert "`README.txt`" in pipeline
    assert output == "n\n1\n2\n"
    assert through_init(tmp_path, "in.zip", "--member", "b.csv")[1] == "n\n3\n"


def with_password(data):
    """Marks the one member as encrypted."""
    listed = data.rindex(b"PK\x01\x02")
    return data[:6] + b"\1" + data[7 : listed + 8] + b"\1" + data[listed + 9 :]


@pytest.mark.parametrize(
    ("data", "keys", "exit_code", "cause"),
    [
        (zipped(VENDOR), {"type": "csv"}, 1, "`README.txt`, `a/ä.csv` and `b.csv`"),
        (zipped(VENDOR), {"member": "*.tsv"}, 1, "holds no file to read"),
        (zipped({"a.csv": "n\n", "./a.csv": "n\n"}), {"member": "*.csv"}, 4, "two members named"),
        (with_password(zipped({"a.csv": MANY})), {}, 4, "has a password"),
        (zipped({"a.csv": "n\nx\n"}), {}, 4, "in.zip/a.csv"),
        (b"n\n1\n", {"type": "csv"}, 4, "no zip archive"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_a_refusal_names_its_cause(tmp_path, data, keys, exit_code, cause):
    assert cause in refusal(tmp_path, source(**keys), files={"in.zip": data}, exit_code=exit_code)


def test_no_zip_is_written(tmp_path):
    sink = {"path": "out.zip", "type": "csv"}
    files = {"in.zip": zipped({"a.csv": MANY})}
    assert "does not write zip" in refusal(tmp_path, source(), sink, files=files, exit_code=1)


def test_damage_to_a_zip_never_gives_another_result(tmp_path):
    data = zipped({"a.csv": MANY, "b.csv": MANY})
    places = [*range(40, len(data), len(data) // 6), *range(len(data) - 124, len(data), 3)]
    check_damage_is_noticed(tmp_path, source(member="*.csv"), "in.zip", data, places)


@pytest.mark.parametrize("ending", CODECS)
def test_streams_are_read_and_written(tmp_path, ending):
    codec = CODECS[ending]
    data = codec.compress(b"n\n1\n") + codec.compress(b"") + codec.compress(b"2\n")
    sink = {"path": f"out.csv.{ending}"}
    packed = written(tmp_path, source(path="in.csv"), sink, {"in.csv": data})
    assert codec.decompress(packed) == b"n\n1\n2\n"


@pytest.mark.parametrize("ending", CODECS)
def test_damage_to_a_stream_never_gives_another_result(tmp_path, ending):
    data = CODECS[ending].compress(MANY.encode())
    name = f"in.csv.{ending}"
    places = [*range(8, len(data), len(data) // 8), len(data) - 2]
    check_damage_is_noticed(tmp_path, source(path=name), name, data, places)
    assert "other bytes" in refusal(
        tmp_path, source(path=name), files={name: data + b"more text 12"}
    )


@pytest.mark.large
@pytest.mark.parametrize("name", ["in.zip", "in.csv.bz2", "in.csv.xz"])
def test_expansion_past_the_limit(tmp_path, name):
    block = b"1\n" * (1 << 20)
    if name == "in.zip":
        data = zipped({"a.csv": block * 34})
    else:
        data = CODECS[name.split(".")[-1]].compress(block) * 34
    config = source(path=name, options={"has_header": False})
    nowhere = {"path": "/dev/null", "type": "csv"}
    assert "more than 200 times" in refusal(tmp_path, config, nowhere, files={name: data})
    write_job(tmp_path, config | {"max_expansion": 100_000}, nowhere)
    assert headrace("run", "pipeline.yaml", cwd=tmp_path).returncode == 0
