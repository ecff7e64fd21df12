"""The demanding calls of the Python package, and the engine as a guest in its process."""

import datetime as dt
import json
import logging
import os
import pickle
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import SANITIZED, read_files, write_files

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import headrace as hr
from headrace import col

ROWS = 300_000
SCHEMA = {"n": "int", "key": "string"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "small.csv").write_text("n,key\n1,a\n2,b\n0,a\n")
    return tmp_path


@pytest.fixture
def small():
    return hr.scan_csv("small.csv", schema=SCHEMA)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("demands") / "large.csv"
    path.write_text("n,key\n" + "".join(f"{n},key {n % 7:020}\n" for n in range(ROWS)))
    return path


def python(script, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), *arguments],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_describing_reads_nothing(folder):
    os.mkfifo("silent.csv")
    pipe = os.open("silent.csv", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"n,key\n1,a\n")
    frame = hr.scan_csv("silent.csv", schema=SCHEMA).filter("n > 0")
    frame = frame.join(frame.group_by("key").len(), on="key").sort("n").distinct().limit(3)
    output = frame.write_csv("out.csv", lazy=True)
    assert frame.schema and repr(frame) and frame.explain() and output.explain() and frame.to_yaml()
    assert os.read(pipe, 100) == b"n,key\n1,a\n"
    assert not (folder / "out.csv").exists()
    os.close(pipe)


def test_each_demand_reads_again(small, folder):
    totals = small.select(hr.sum("n"))
    assert totals.collect()["n"].to_pylist() == [3]
    (folder / "small.csv").write_text("n,key\n10,a\n")
    assert totals.collect()["n"].to_pylist() == [10]
    assert [totals.write_csv(name).rows_read for name in ("a.csv", "b.csv")] == [1, 1]


def test_run_reads_once_for_all_outputs(folder):
    # The pipe is fed once, so a second read would find nothing.
    os.mkfifo("once.csv")
    text = (folder / "small.csv").read_text()
    threading.Thread(target=(folder / "once.csv").write_text, args=[text], daemon=True).start()
    rows = hr.scan_csv("once.csv", schema=SCHEMA)
    totals = rows.group_by("key").agg(total="sum(n)")
    done = hr.run(totals.write_csv("t.csv", lazy=True), rows.write_parquet("a.parquet", lazy=True))
    assert done.rows_read == 3
    assert done.outputs == {str(folder / "t.csv"): 2, str(folder / "a.parquet"): 3}
    assert (folder / "t.csv").read_text() == "key,total\na,1\nb,2\n"
    assert pq.read_table("a.parquet")["n"].to_pylist() == [1, 2, 0]


def test_a_failed_run_publishes_nothing_and_names_the_line(small, folder):
    (folder / "good.csv").write_text("old")
    before = read_files(folder)
    bad = small.with_columns(share="10 / n")
    line = sys._getframe().f_lineno - 1
    with pytest.raises(hr.DataError, match="row 3 of small.csv") as caught:
        hr.run(small.write_csv("good.csv", lazy=True), bad.write_csv("bad.csv", lazy=True))
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.step, error.file, error.line) == ("with_columns", __file__, line)
    assert "headrace peek" not in str(error)
    assert read_files(folder) == before


def test_dead_letters(small, folder):
    handling = {"strategy": "continue", "dlq": {"path": "rejected.csv"}}
    shares = small.select(share="10 / n")
    with pytest.warns(hr.HeadraceWarning, match="dead-lettered 1 row"):
        assert shares.collect(error_handling=handling)["share"].to_pylist() == [10, 5]
    assert "division by zero" in (folder / "rejected.csv").read_text()
    with pytest.warns(hr.HeadraceWarning):
        done = shares.write_csv("out.csv", error_handling=handling)
    assert (done.dead_letters, list(done.dead_letter_files.values())) == (1, [1])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda f: f.collect(threads=0), ValueError, "threads must be at least 1"),
        (lambda f: f.collect(thread=1), TypeError, "unexpected keyword argument 'thread'"),
        (lambda f: f.collect(memory_limit="lots"), ValueError, "a size such as"),
        (lambda f: f.collect(memory_limit="1M"), hr.MemoryLimitError, "too small"),
        (lambda f: f.count(error_handling={"strategy": "go on"}), hr.PlanError, "`go on`"),
        (lambda f: f.explain("yaml"), hr.PlanError, "no format `yaml`"),
        (lambda f: f.write_csv("small.csv"), hr.PlanError, "E322"),
        (lambda f: f.write_csv("small.csv/below.csv"), hr.FileError, "small.csv"),
        (lambda f: f.write_csv("o.csv", lazy=True, threads=1), TypeError, "give threads to run"),
        (lambda f: hr.run(f.write_csv("o.csv")), TypeError, "lazy=True"),
        (lambda f: hr.run(), hr.PlanError, "no output"),
        (lambda f: hr.scan_csv("none.csv"), hr.MissingFileError, "no file none.csv"),
        (lambda f: hr.scan_csv("small.csv", schema={"key": int}).count(), hr.DataError, "row 1"),
    ],
)
def test_typed_errors(small, call, error, message):
    with pytest.raises(error, match=message):
        call(small)


def test_writers(small, folder):
    small.write_csv("o.tsv", include_header=False)
    small.write_csv("o.txt", separator=";")
    small.write_json("o.json")
    small.write_json("o.ndjson")
    small.write_ndjson("o.lines")
    small.write_ipc("o.arrow", compression="lz4")
    small.write_parquet("parts", partition_by="key")
    assert (folder / "o.tsv").read_text() == "1\ta\n2\tb\n0\ta\n"
    assert (folder / "o.txt").read_text().startswith("n;key\n1;a\n")
    assert json.loads((folder / "o.json").read_text()) == small.collect().to_pylist()
    assert (folder / "o.ndjson").read_text().startswith('{"n":1,"key":"a"}\n')
    for frame in hr.scan_json("o.ndjson"), hr.scan_ndjson("o.lines"), hr.scan_ipc("o.arrow"):
        assert frame.collect() == small.collect()
    assert hr.scan_parquet("parts").filter(key="a").count() == 2


def test_parquet_types_come_back():
    table = pa.table(
        {
            "price": pa.array([Decimal("1.50"), None], pa.decimal128(7, 2)),
            "at": pa.array([1, None], pa.timestamp("ns", "UTC")),
            "tags": [["a"], None],
            "place": [{"x": 1.5}, None],
        }
    )
    pq.write_table(table, "in.parquet")
    frame = hr.scan_parquet("in.parquet")
    assert frame.collect() == pa.table(frame) == pq.read_table("in.parquet")
    assert frame.head(0).schema == frame.collect().schema


def test_options(small, caplog):
    at = dt.datetime(2024, 3, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    assert small.select(t="now").head(1, now=at)["t"].to_pylist() == [dt.datetime(2024, 3, 1, 10)]
    plan = json.loads(small.filter("n > 0").explain("json", analyze=True, threads=3, rewrite=False))
    assert [node["rows_out"] for node in plan["nodes"]][:2] == [3, 2]
    assert (plan["stages"][0]["width"], plan["nodes"][0]["filters"]) == (3, [])
    with caplog.at_level(logging.INFO, "headrace"):
        small.transform("trace info if n == 2 then key").count()
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(
    "options", [{"threads": 1}, {"threads": 5, "batch_size": 100}, {"memory_limit": "24M"}]
)
def test_rows_come_in_sequence(large, options):
    frame = hr.scan_csv(large, schema=SCHEMA)
    table = frame.collect(**options)
    assert table["n"].to_pylist() == list(range(ROWS))
    batches = list(frame.iter_batches(**options))
    assert pa.Table.from_batches(batches) == table
    assert max(map(len, batches)) <= options.get("batch_size", ROWS // 4)


def test_a_small_limit_spills(large):
    frame = hr.scan_csv(large, schema=SCHEMA).sort("key")
    assert frame.write_csv("out.csv", memory_limit="24M").bytes_spilled > 0
    assert frame.write_csv("out.csv").bytes_spilled == 0


def test_a_restart_never_shows(large, folder):
    (folder / "late.csv").write_text(large.read_text() + "-1,first\n")
    frame = hr.scan_csv("late.csv", schema=SCHEMA, sort_order="n")
    for demand in frame.collect, lambda: pa.Table.from_batches(list(frame.iter_batches())):
        with pytest.warns(hr.HeadraceWarning, match="W307") as caught:
            assert demand()["n"].to_pylist() == list(range(-1, ROWS))
        assert [(each.filename, each.message.step) for each in caught] == [(__file__, "scan_csv")]
    strict = hr.scan_csv("late.csv", schema=SCHEMA, sort_order="n", on_unsorted="error")
    with pytest.raises(hr.DataError, match="E366"):
        next(strict.iter_batches())


def test_batches_come_before_a_late_failure(large, folder):
    (folder / "late.csv").write_text(large.read_text() + "x,y\n")
    batches = hr.scan_csv("late.csv", schema=SCHEMA).iter_batches()
    assert next(batches)["n"][0].as_py() == 0
    with pytest.raises(hr.DataError, match=f"row {ROWS + 1}"):
        list(batches)


def test_a_column_that_appears_late(folder):
    write_files(folder, {"in/1.csv": "n\n1\n", "in/2.csv": "n,more\n2,x\n"})
    frame = hr.scan_csv("in/*.csv", schema={"n": "int"})
    assert frame.collect().to_pydict() == {"n": [1, 2], "more": [None, "x"]}
    with pytest.raises(hr.DataError, match="`more` first appears after"):
        list(frame.iter_batches())


ENDLESS = """
    import os, threading
    import headrace as hr

    reading, writing = os.pipe()
    fed = 0

    def feed():
        global fed
        os.write(writing, b"n\\n")
        while True:
            fed += os.write(writing, b"1234567\\n" * 512)

    threading.Thread(target=feed, daemon=True).start()
    endless = hr.scan_csv(f"/dev/fd/{reading}", schema={"n": "int"})
"""


def test_an_endless_input_streams_and_stops():
    script = """
    import time
    batches = endless.iter_batches(threads=2)
    next(batches)
    time.sleep(0.5)
    assert fed < 64 << 20, fed
    pipes = lambda: [os.path.realpath(f"/proc/self/fd/{n}") for n in os.listdir("/proc/self/fd")]
    opened = lambda: pipes().count(os.path.realpath(f"/proc/self/fd/{reading}"))
    assert opened() == 3
    del batches
    assert opened() == 2
    """
    python(ENDLESS + script)


@pytest.mark.parametrize(
    "demand",
    ["endless.count()", "endless.write_csv('out.csv')", "pa.table(endless.filter('n < 0'))"],
)
def test_ctrl_c(folder, demand):
    # The signal comes from a Python thread once rows flow, which also shows that the GIL is free.
    script = f"""
    import signal, time
    import pyarrow as pa
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def press():
        while fed < 1 << 20:
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press).start()
    try:
        try:
            {demand}
        finally:
            time.sleep(0)
    except KeyboardInterrupt:
        print(hr.scan_csv("small.csv").count())
    """
    assert python(ENDLESS + script) == "3\n"
    assert os.listdir(folder) == ["small.csv"]


def test_the_interpreter_ends_while_batches_wait(large):
    script = """
    import sys
    import pyarrow as pa
    import headrace as hr
    frame = hr.scan_csv(sys.argv[1])
    batches, reader = frame.iter_batches(), pa.RecordBatchReader.from_stream(frame)
    print(len(next(batches)) > 0, len(reader.read_next_batch()) > 0)
    """
    assert python(script, large) == "True True\n"


def test_a_forked_child_makes_its_own_demands(large):
    script = """
    import os, sys, warnings
    import headrace as hr
    warnings.simplefilter("ignore", DeprecationWarning)
    frame = hr.scan_csv(sys.argv[1])
    batches = frame.iter_batches()
    rows = len(next(batches))
    if os.fork() == 0:
        try:
            next(batches)
        except hr.HeadraceError as error:
            print("forked" in str(error), frame.count())
        sys.exit()
    print(os.wait()[1], rows + sum(map(len, batches)))
    """
    assert python(script, large) == f"True {ROWS}\n0 {ROWS}\n"


def test_demands_from_several_threads(large):
    frame = hr.scan_csv(large, schema=SCHEMA)
    with ThreadPoolExecutor(6) as pool:
        counts = pool.map(lambda below: frame.filter(col("n") < below).count(), range(0, 1200, 100))
    assert list(counts) == list(range(0, 1200, 100))


def test_a_closed_pipe_does_not_end_the_process(large):
    script = """
    import os, signal, sys
    import headrace as hr
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    shown = os.dup(1)
    reading, writing = os.pipe()
    os.dup2(writing, 1)
    os.close(reading)
    hr.scan_csv(sys.argv[1]).write_csv("-")
    os.write(shown, b"alive")
    """
    assert python(script, large) == "alive"


def test_describing_and_writing_need_no_pyarrow(folder):
    script = """
    import sys
    sys.modules["pyarrow"] = sys.modules["numpy"] = None
    before = set(sys.modules)
    import headrace as hr
    assert not {"dataclasses", "datetime", "inspect"} & (sys.modules.keys() - before), "slow"
    frame = hr.scan_csv("small.csv").filter(hr.col("n") > 0)
    print(frame.write_csv("out.csv").rows_read, frame.count(), "<table>" in frame._repr_html_())
    try:
        frame.collect()
    except ImportError as error:
        print("install pyarrow" in str(error))
    """
    assert python(script) == "3 2 True\nTrue\n"


def test_other_libraries_read_a_frame(small):
    frame = small.filter("n > 0")
    expected = [(1, "a"), (2, "b")]
    assert pl.DataFrame(frame).rows() == expected
    assert duckdb.connect().sql("SELECT * FROM frame").fetchall() == expected
    assert list(pa.table(frame).to_pandas().itertuples(index=False)) == expected
    with pytest.raises(pa.ArrowInvalid, match="division by zero"):
        pa.table(small.select(share="1 / n"))
