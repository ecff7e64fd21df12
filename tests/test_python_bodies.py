"""`map`, `map_batches` and `map_groups` in Python."""

import datetime
import decimal
import json
import os
import random
import signal
import subprocess
import sys
import textwrap
import threading
import traceback

import pytest
from harness import SANITIZED, headrace, write_files

if SANITIZED:
    pytest.skip("needs the Python package", allow_module_level=True)

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import headrace as hr

ROWS = 5000
SCHEMA = {"dept": "string", "n": "int", "amount": "float"}
WIDE = {"threads": 4, "batch_size": 50}


@pytest.fixture
def sales(tmp_path):
    lines = [f"d{n // 100:03},{n},{n % 7 - 2}.5,note {n}\n" for n in range(ROWS)]
    (tmp_path / "sales.csv").write_text("dept,n,amount,note\n" + "".join(lines))
    return hr.scan_csv(tmp_path / "sales.csv", schema=SCHEMA, sort_order=["dept"])


def one(value):
    return hr.from_arrow(pa.table({"x": [value]}))


def node(frame, kind):
    return next(each for each in json.loads(frame.explain("json"))["nodes"] if each["type"] == kind)


def doubled(batch):
    return {"twice": batch["n"].to_numpy() * 2}


def test_a_pure_body_sees_only_its_fields_and_the_rows_that_pass(sales):
    seen = []

    def score(batch):
        seen.append(batch)
        return {"score": batch["amount"].to_numpy() * 2}

    scored = sales.map_batches(score, reads=["amount"], writes={"score": "float"}, pure=True)
    totals = scored.filter("n >= 4900").group_by("dept").agg(total="sum(score)")
    assert seen == []
    assert node(totals, "aggregate")["strategy"] == "streaming"
    total = sum(2 * float(f"{n % 7 - 2}.5") for n in range(4900, ROWS))
    assert totals.collect().to_pylist() == [{"dept": "d049", "total": total}]
    assert {type(batch) for batch in seen} == {pa.RecordBatch}
    assert {tuple(batch.schema.names) for batch in seen} == {("amount",)}
    assert sum(batch.num_rows for batch in seen) == 100


def test_an_opaque_body_sees_every_row_once(sales):
    seen = []
    frame = sales.map(lambda row: seen.append(row) or row, schema={"n": "int"}).filter("n < 3")
    assert frame.head(2, **WIDE).to_pydict() == {"n": [0, 1]}
    assert [row["n"] for row in seen] == list(range(ROWS))
    assert seen[1] == {"dept": "d000", "n": 1, "amount": -1.5, "note": "note 1"}


def test_a_limit_ends_the_read_before_a_pure_body():
    sizes = []

    def body(batch):
        sizes.append(batch.num_rows)
        return doubled(batch)

    rows = hr.from_arrow(pa.table({"n": range(ROWS)}))
    frame = rows.map_batches(body, reads="n", writes={"twice": "int"}, pure=True)
    assert frame.head(3, threads=1, batch_size=10)["twice"].to_pylist() == [0, 2, 4]
    assert sum(sizes) < 100


def test_batches_are_large_unless_told_otherwise(sales):
    sizes = []

    def body(batch):
        sizes.append(batch.num_rows)
        return doubled(batch)

    sales.map_batches(body, reads=["n"], writes={"twice": "int"}).count(threads=2)
    sales.map_batches(body, reads=["n"], writes={"twice": "int"}, batch_size=2000).count(threads=2)
    assert sizes == [ROWS, 2000, 2000, 1000]


def test_names_are_checked_at_once(sales):
    with pytest.raises(hr.PlanError, match="did you mean `amount`"):
        sales.map_batches(doubled, reads=["amont"], writes={"twice": "int"})
    with pytest.raises(hr.PlanError, match="amount"):
        sales.map(dict, schema={"n": "int"}).filter("amount > 0")
    with pytest.raises(TypeError, match="takes a function"):
        sales.map("doubled", schema={"n": "int"})


@pytest.mark.parametrize(
    "give",
    [
        lambda n: {"y": n},
        lambda n: {"y": n.tolist(), "other": "ignored"},
        lambda n: {"y": pa.chunked_array([n[:1], n[1:]])},
        lambda n: {"y": n.astype(np.int8)},
        lambda n: {"y": np.repeat(n, 2)[::2]},
        lambda n: pa.record_batch({"x": n, "y": n}),
        lambda n: pa.table({"y": np.concatenate([n, n])}).slice(3),
        lambda n: pd.DataFrame({"y": n}),
        lambda n: pl.DataFrame({"y": n}),
        lambda n: pl.Series(n),
        lambda n: n,
    ],
)
def test_forms_of_a_result(give):
    frame = hr.from_arrow(pa.table({"x": [1, 2, 3]}))
    frame = frame.map_batches(lambda b: give(b["x"].to_numpy()), reads=["x"], writes={"y": "float"})
    assert frame.collect()["y"] == pa.chunked_array([[1.0, 2.0, 3.0]])


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"y": [1, 2]}, "wrong length"),
        ({"y": ["1"]}, "it gave `y` as string, but declares int"),
        ({"y": [1.5]}, "it gave `y` as float, but declares int"),
        ({"y": [b"1"]}, "it gave `y` as binary"),
        ({"y": 1}, "not an array"),
        ({"y": [None]}, "int is not nullable"),
        ({"z": [1]}, "has no `y`"),
        (None, "it returned None"),
    ],
)
def test_a_wrong_result_names_the_step(result, message):
    def score(batch):
        return result

    frame = one(1).map_batches(score, reads=["x"], writes={"y": "int"})
    with pytest.raises(hr.BodyError, match=message) as raised:
        frame.collect()
    assert (raised.value.step, raised.value.file) == ("map_batches(score)", __file__)


def test_a_worker_reports_a_wrong_result():
    frame = one(1).map_batches(lambda b: [1, 2], reads=["x"], writes={"y": "int"}, processes=1)
    with pytest.raises(hr.BodyError, match="wrong length"):
        frame.collect()


def test_declared_types_reach_the_result():
    result = {"price": [decimal.Decimal("1.5")], "tags": [["a", "b"]]}
    writes = {"price": pa.decimal128(9, 2), "tags": {"type": "string", "multiple": True}}
    table = one(1).map_batches(lambda batch: result, reads=[], writes=writes).collect()
    assert table["price"].type == pa.decimal128(9, 2)
    assert table.drop_columns("x").to_pydict() == result


@pytest.mark.filterwarnings("ignore:.*dead-lettered")
def test_rows_that_look_alike_are_each_seen_once_though_groups_fail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    calls = []

    def numbered(row):
        calls.append(row["k"])
        return {"k": row["k"], "call": len(calls)}

    rows = hr.from_arrow(pa.table({"k": [n // 5 for n in range(ROWS)]}), correlation_key="k")
    tripled = rows.transform("emit each copy in [1, 1, 1] { emit c = copy }")
    frame = tripled.map(numbered, schema={"k": "int", "call": "int"})
    frame = frame.transform("emit q = 1 / (call % 100)")
    table = frame.collect(error_handling={"strategy": "continue"}, **WIDE)
    assert calls == [n // 15 for n in range(3 * ROWS)]
    failed = {calls[call - 1] for call in range(100, len(calls) + 1, 100)}
    kept = [call for call, key in enumerate(calls, 1) if key not in failed]
    assert table["call"].to_pylist() == kept


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("bool", True),
        ("int", -(2**63)),
        ("float", -0.1),
        ("string", "naïve\0 🌊"),
        ("decimal", decimal.Decimal("-12345678901234567890.120")),
        ("date", datetime.date(1, 2, 3)),
        ("date_time", datetime.datetime(1969, 12, 31, 23, 59, 58, 123456)),
        ("array", [1, "a", None, [2.5]]),
        ("map", {"b": {"c": False}, "a": []}),
        ("any", 3),
        ("nullable(int)", None),
    ],
)
def test_values_pass_from_one_record_to_the_next(kind, value):
    seen = []
    made = one(1).map(lambda row: {"v": value}, schema={"v": kind})
    made.map(lambda row: seen.append(row) or row, schema={"v": kind}).count()
    assert repr(seen) == repr([{"v": value}])


def test_values_of_other_libraries_in_a_record():
    zone = datetime.timezone(datetime.timedelta(hours=2))
    given = {
        "a": np.int32(1),
        "b": np.float32(0.5),
        "c": np.True_,
        "d": pa.scalar("x"),
        "e": datetime.datetime(2024, 1, 1, 1, tzinfo=zone),
        "f": pd.NaT,
    }
    types = ["float", "float", "bool", "string", "date_time", "nullable(date_time)", "any"]
    frame = one(1).map(lambda row: given, schema=dict(zip("abcdefg", types, strict=True)))
    expected = [1.0, 0.5, True, "x", datetime.datetime(2023, 12, 31, 23), None, None]
    assert list(frame.collect().to_pylist()[0].values()) == expected


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (None, "returned None, and not a dict"),
        ({}, "has no `y`"),
        ({"y": "1"}, "as string, but declares int"),
        ({"y": True}, "as bool, but declares int"),
        ({"y": 2**63}, "too large"),
        ({"y": object()}, "of type object"),
    ],
)
def test_a_wrong_record_names_its_row(result, message):
    with pytest.raises(hr.BodyError, match=f"`map` failed on row 1.*{message}"):
        one(1).map(lambda row: result, schema={"y": "int"}).collect()


def test_a_body_may_reuse_what_it_returns(sales):
    record, buffer = {}, np.zeros(ROWS, np.int64)

    def into_buffer(group):
        return np.multiply(group["n"].to_numpy(), 2, out=buffer[: group.num_rows])

    by_record = sales.map(lambda row: record.update(row) or record, schema={"n": "int"})
    assert by_record.collect()["n"].to_pylist() == list(range(ROWS))
    by_group = sales.group_by("dept").map_groups(into_buffer, schema={"twice": "int"})
    assert by_group.collect()["twice"].to_pylist() == list(range(0, 2 * ROWS, 2))


@pytest.mark.parametrize("processes", [None, 2])
def test_the_exception_comes_back_as_the_cause(sales, processes):
    class Unscorable(Exception):
        pass

    def score(batch):
        if {1234, 4321} & set(batch["n"].to_pylist()):
            raise Unscorable("no model")
        return doubled(batch)

    frame = sales.map_batches(
        score, reads=["n"], writes={"twice": "int"}, pure=True, processes=processes
    )
    with pytest.raises(hr.BodyError, match=r"row 1235 of .*sales.csv: Unscorable: no m") as raised:
        frame.collect(**WIDE)
    assert type(raised.value.__cause__) is Unscorable
    assert 'raise Unscorable("no model")' in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("way", ["plain", "wide", "as written", "spilling", "processes"])
def test_groups_agree_with_a_reference(is_sorted, way, monkeypatch):
    chance = random.Random(7)
    rows = [(int(chance.paretovariate(0.7)), chance.randrange(50), n) for n in range(2000)]
    if is_sorted:
        rows.sort(key=lambda row: row[0])
    groups = {}
    for row in rows:
        groups.setdefault(row[0], []).append(row)
    expected = [
        {"key": key, "n": n}
        for key, group in groups.items()
        for _, _, n in sorted(group, key=lambda row: -row[1])[: key % 4]
    ]

    def top(group):
        kept = group["key"][0].as_py() % 4
        return group.slice(0, kept) if kept else None

    if way == "spilling":
        monkeypatch.setenv("HEADRACE_FORCE_SPILL", "1")
    table = pa.table(list(zip(*rows, strict=True)), names=["key", "rank", "n"])
    frame = (
        hr.from_arrow(table, sort_order=["key"] if is_sorted else None)
        .group_by("key")
        .map_groups(
            top,
            schema={"n": "int"},
            order_by=[{"field": "rank", "order": "desc"}],
            pure=way != "spilling",
            processes=2 if way == "processes" else None,
        )
    )
    options = {} if way == "plain" else {"threads": 3, "batch_size": 7}
    assert frame.collect(rewrite=way != "as written", **options).to_pylist() == expected
    assert ("holds one group at a time" in frame.explain()) == is_sorted


def test_groups_by_an_expression_and_of_no_rows(sales):
    def size(group):
        return {"rows": [group.num_rows]}

    def sizes(frame):
        groups = frame.group_by(odd=hr.col("n") % 2)
        return groups.map_groups(size, schema={"rows": "int"}, reads=[]).collect().to_pylist()

    assert sizes(sales) == [{"odd": 0, "rows": ROWS // 2}, {"odd": 1, "rows": ROWS // 2}]
    assert sizes(sales.filter("n < 0")) == []


def test_each_process_gets_rows_even_from_one_thread(sales):
    frame = sales.map(
        lambda row: {**row, "pid": os.getpid()}, schema={"n": "int", "pid": "int"}, processes=3
    )
    table = frame.collect(threads=1)
    pids = set(table["pid"].to_pylist())
    assert table["n"].to_pylist() == list(range(ROWS))
    assert len(pids - {os.getpid()}) == 3
    assert not any(os.path.exists(f"/proc/{pid}") for pid in pids)


@pytest.mark.parametrize("pure", [True, False])
def test_a_worker_that_dies_once(sales, tmp_path, pure):
    def body(batch):
        if 4000 in batch["n"].to_pylist() and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return doubled(batch)

    frame = sales.map_batches(body, reads=["n"], writes={"twice": "int"}, pure=pure, processes=2)
    if pure:
        assert frame.collect()["twice"].to_pylist() == list(range(0, 2 * ROWS, 2))
    else:
        with pytest.raises(hr.BodyError, match="worker process died: it was ended by SIGKILL"):
            frame.collect()


def test_a_worker_that_always_dies():
    frame = one(1).map(lambda row: os._exit(7), schema={"x": "int"}, pure=True, processes=1)
    with pytest.raises(hr.BodyError, match=r"each of 3 tries.*status 7"):
        frame.collect()


def test_a_body_that_cannot_be_pickled():
    numbers = (n for n in range(9))
    frame = one(1).map(lambda row: {"x": next(numbers)}, schema={"x": "int"}, processes=1)
    with pytest.raises(hr.BodyError, match="cannot be sent to another process"):
        frame.collect()


def script_output(folder, without, code):
    blocked = "".join(f"sys.modules[{name!r}] = None\n" for name in without)
    start = f"import sys\n{blocked}import headrace as hr\nprint('started')\n"
    write_files(folder, {"job.py": start + textwrap.dedent(code), "in.csv": "n\n1\n2\n"})
    done = subprocess.run([sys.executable, "job.py"], cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr


UNGUARDED = """
    def plus(row):
        return {"n": row["n"] + STEP}
    STEP = 10
    hr.scan_csv("in.csv").map(plus, schema={"n": "int"}, processes=2).write_csv("out.csv")
    print(open("out.csv").read(), end="")
"""


def test_a_function_of_main_runs_in_workers_without_pyarrow(tmp_path):
    assert script_output(tmp_path, ["pyarrow", "numpy"], UNGUARDED) == "started\nn\n11\n12\n"


def test_without_cloudpickle_the_error_names_it(tmp_path):
    assert "install cloudpickle" in script_output(tmp_path, ["cloudpickle"], UNGUARDED)


def test_now_is_pinned_and_only_for_bodies():
    instant = datetime.datetime(2031, 4, 5, 6, 7, 8)
    frame = one(1).map(lambda row: {"at": hr.now()}, schema={"at": "date_time"})
    assert frame.collect(now=instant)["at"].to_pylist() == [instant]
    with pytest.raises(RuntimeError, match="only a function body"):
        hr.now()


def test_a_job_goes_to_yaml_and_back(sales, tmp_path, monkeypatch):
    write_files(tmp_path, {"halving.py": "def half(b): return {'half': b['n'].to_numpy() / 2}"})
    monkeypatch.syspath_prepend(tmp_path)
    half = __import__("halving").half
    frame = sales.map_batches(half, reads=["n"], writes={"half": "float"}, pure=True)
    frame.write_csv(tmp_path / "direct.csv")
    (tmp_path / "job.yaml").write_text(frame.to_yaml())
    assert headrace("run", tmp_path / "job.yaml").stdout == (tmp_path / "direct.csv").read_text()
    assert hr.load(tmp_path / "job.yaml").frame().collect() == frame.collect()
    with pytest.raises(hr.PlanError, match="no name that a pipeline file could give"):
        sales.map(lambda row: row, schema=SCHEMA).to_yaml()


def test_two_pipelines_each_get_their_own_module(tmp_path):
    pipeline = """
    nodes:
      - {type: source, name: s, config: {path: ../in.csv, schema: [{name: n, type: int}]}}
      - {type: function, name: f, input: s,
         config: {function: "twin:body", schema: [{name: n, type: int}]}}
      - {type: sink, name: out, input: f, config: {path: out.csv}}
    """
    write_files(tmp_path, {"in.csv": "n\n0\n"})
    for n in (1, 2):
        files = {"p.yaml": pipeline, "twin.py": f"def body(row): return {{'n': {n}}}"}
        write_files(tmp_path / str(n), files)
        assert hr.load(tmp_path / str(n) / "p.yaml").frame().collect().to_pydict() == {"n": [n]}


def test_a_thread_keeps_its_locals_from_call_to_call():
    own, made = threading.local(), []

    def double(batch):
        if not hasattr(own, "model"):
            own.model = 2
            made.append(threading.get_ident())
        return {"twice": batch["n"].to_numpy() * own.model}

    rows = hr.from_arrow(pa.table({"n": np.arange(200_000)}))
    doubled = rows.map_batches(
        double, reads=["n"], writes={"twice": "int"}, pure=True, batch_size=500
    )
    assert doubled.collect(threads=3)["twice"].to_pylist() == list(range(0, 400_000, 2))
    assert len(made) == len(set(made))
