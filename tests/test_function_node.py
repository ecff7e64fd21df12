"""The `function` node, from the command line."""

import csv
import io
import json
import os
import signal
import subprocess
import textwrap
import time

import pytest
import yaml
from harness import HEADRACE, SANITIZED, WAYS, headrace, run_every_way, write_files

needs_python = pytest.mark.skipif(SANITIZED, reason="needs the Python package")
NO_PYTHON = {"HEADRACE_PYTHON": "/no/such/python"}
# Each run starts a Python, so these stand for all ways.
SOME_WAYS = {way: WAYS[way] for way in WAYS if way in ("many threads", "tiny batches", "spilling")}
CONTINUE = {"strategy": "continue", "dlq": {"path": "rejected.csv"}}
SALES = "dept,n,note\nart,1,a\nart,2,b\ntoys,3,c\ntoys,4,d\nwine,5,e\n"

PRELUDE = """\
import os, sys
sys.dont_write_bytecode = True

def log(*words):
    with open(os.environ["BODY_LOG"], "a") as file:
        file.write(" ".join(map(str, words)) + "\\n")
"""


def columns(**types):
    return [{"name": name, "type": kind} for name, kind in types.items()]


OPAQUE = {"schema": columns(dept="string", m="int")}
DECLARED = {"reads": ["n"], "writes": columns(m="int")}
GROUPS = {"group_by": ["dept"], "schema": columns(m="int")}


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Writes a pipeline around the function `body`, and returns its folder."""
    folder = tmp_path / "job"
    monkeypatch.setenv("BODY_LOG", str(tmp_path / "log"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def write(config, code="", rows=SALES, source=None, after=None, **top):
        source = {"path": "in.csv", "schema": columns(dept="string", n="int"), **(source or {})}
        config = {"function": "logic:body", **config}
        nodes = [
            {"type": "source", "name": "sales", "config": source},
            {"type": "function", "name": "body", "input": "sales", "config": config},
        ]
        if after:
            nodes.append(
                {"type": "transform", "name": "after", "input": "body", "config": {"cxl": after}}
            )
        sink = {"path": "out.csv"}
        nodes.append({"type": "sink", "name": "out", "input": nodes[-1]["name"], "config": sink})
        files = {"in.csv": rows, "logic.py": PRELUDE + textwrap.dedent(code)}
        write_files(folder, {**files, "pipeline.yaml": yaml.safe_dump({"nodes": nodes, **top})})
        return folder

    return write


def logged(folder):
    log = folder.parent / "log"
    return log.read_text().splitlines() if log.exists() else []


def run(folder, *flags, exit_code=0):
    done = headrace("run", folder / "pipeline.yaml", *flags, cwd=folder.parent)
    assert done.returncode == exit_code, done.stderr
    return done


def letters(data):
    rows = csv.DictReader(io.StringIO(data.decode()))
    return [
        (row["n"], row["_cxl_dlq_error_category"], row["_cxl_dlq_error_detail"]) for row in rows
    ]


@pytest.mark.parametrize("config", [OPAQUE, DECLARED, GROUPS])
def test_check_and_explain_need_no_python(job, config):
    folder = job(config, "log('imported')")
    for command in (["check"], ["explain"], ["run", "--dry-run"], ["run", "--explain"]):
        done = headrace(command[0], "pipeline.yaml", *command[1:], cwd=folder, env=NO_PYTHON)
        assert done.returncode == 0, done.stderr
    assert logged(folder) == []
    done = headrace("run", "pipeline.yaml", cwd=folder, env=NO_PYTHON)
    assert done.returncode == 1
    assert "the `function` node `body` needs Python" in done.stderr


def plan_of(folder, *flags):
    done = headrace("explain", "pipeline.yaml", "--format", "json", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return {node["name"]: node for node in json.loads(done.stdout)["nodes"]}


def test_plan_of_an_opaque_body(job):
    folder = job(OPAQUE, source={"sort_order": ["dept"]}, after='filter dept == "art"')
    nodes = plan_of(folder)
    assert (nodes["sales"]["reads"], nodes["sales"]["filters"]) == (["dept", "n"], [])
    assert (nodes["body"]["body"], nodes["body"]["order_lost"]["at"]) == ("opaque", "body")
    text = " ".join(headrace("explain", "pipeline.yaml", cwd=folder).stdout.split())
    assert "no filter passes it" in text
    assert "declare the fields that it `reads` and `writes`" in text


@pytest.mark.parametrize("config", [DECLARED, GROUPS])
@pytest.mark.parametrize(
    ("pure", "top", "moves"),
    [(True, {}, True), (False, {}, False), (True, {"error_handling": CONTINUE}, False)],
)
def test_filter_passes_only_a_pure_body(job, config, pure, top, moves):
    source = {"sort_order": ["dept"]}
    nodes = plan_of(job({**config, "pure": pure}, source=source, after='filter dept > "b"', **top))
    assert bool(nodes["sales"]["filters"]) == moves
    assert [key["field"] for key in nodes["body"]["order"]] == ["dept"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({**DECLARED, "reads": ["m"]}, "`reads` of `body` names `m`, which is not a field"),
        ({**GROUPS, "group_by": ["dep"]}, "did you mean `dept`"),
        ({**OPAQUE, "function": "logic.py:body"}, "does not name a Python function"),
        ({**OPAQUE, "function": "body"}, "write `module:function`"),
        ({"reads": ["n"]}, "`body` needs `writes`"),
        ({}, "`body` needs `schema`"),
        ({"writes": columns(m="int")}, "`writes` needs `reads`"),
        ({**DECLARED, **OPAQUE}, "`schema` is for a body that makes whole records"),
        ({**DECLARED, "order_by": ["n"]}, "there is no `group_by`"),
        ({**DECLARED, "processes": 0}, "processes"),
    ],
)
def test_faults_of_the_node(job, config, message):
    done = headrace("check", "pipeline.yaml", cwd=job(config))
    assert done.returncode == 1
    assert message in done.stderr


def test_a_table_in_memory_needs_a_program(job):
    done = headrace("check", "pipeline.yaml", cwd=job(OPAQUE, source={"type": "memory"}))
    assert "`path` has no meaning for a Source of `type: memory`" in done.stderr


@needs_python
@pytest.mark.parametrize(
    ("reference", "code", "message"),
    [
        ("logik:body", "", "there is no module `logik` in"),
        ("logic:bodi", "", "the module `logic` has no `bodi`"),
        ("logic:body", "body = 3", "cannot be called"),
        ("logic:body", "import no_such_package", "No module named 'no_such_package'"),
    ],
)
def test_a_body_that_cannot_be_imported(job, reference, code, message):
    assert message in run(job({**OPAQUE, "function": reference}, code), exit_code=1).stderr


@needs_python
def test_a_module_beside_the_pipeline_wins_over_the_library(job):
    folder = job({**OPAQUE, "function": "json:body"})
    write_files(folder, {"json.py": "def body(row): return {'dept': row['note'], 'm': 7}"})
    run(folder)
    assert (folder / "out.csv").read_text().startswith("dept,m\na,7\nb,7\n")


@needs_python
@pytest.mark.parametrize("rows", [SALES, SALES + "art,6,f\n"], ids=["sorted", "repaired"])
def test_an_impure_body_sees_whole_records_once_and_in_sequence(job, rows):
    code = """
        def body(row):
            log(*row.values())
            return {"dept": row["dept"], "m": row["n"]}
    """
    folder = job(OPAQUE, code, rows, {"sort_order": ["dept"]}, after="filter m > 4")
    done = run(folder, "--threads", "4", "--batch-size", "1")
    assert logged(folder) == sorted(line.replace(",", " ") for line in rows.splitlines()[1:])
    assert ("W307" in done.stderr) == (rows != SALES)


COUNTING = {
    "records": (
        OPAQUE,
        "log(x['n']); return {'dept': x['dept'], 'm': next(counter)}",
        "1 2 3 4 5",
        "dept,m,q\nart,1,-3\nart,2,-6\nwine,5,3\n",
    ),
    "batches": (
        DECLARED,
        "return {'m': [log(n) or next(counter) for n in x['n'].to_pylist()]}",
        "1 2 3 4 5",
        "dept,n,m,q,note\nart,1,1,-3,a\nart,2,2,-6,b\nwine,5,5,3,e\n",
    ),
    "groups": (
        GROUPS,
        "return {'m': [log(n) or next(counter) for n in x['n'].to_pylist()]}",
        "1 2 3 4 5",
        "dept,m,q\nart,1,-3\nart,2,-6\nwine,5,3\n",
    ),
}


@needs_python
@pytest.mark.parametrize("form", COUNTING)
def test_a_failed_correlation_group_does_not_call_an_impure_body_again(job, form):
    config, line, seen, output = COUNTING[form]
    code = f"counter = iter(range(1, 99))\ndef body(x): {line}"
    source = {"correlation_key": "dept"}
    folder = job(config, code, SALES, source, "emit q = 6 / (m - 3)", error_handling=CONTINUE)
    run(folder, "--threads", "3", "--batch-size", "2", exit_code=2)
    assert logged(folder) == seen.split()
    assert (folder / "out.csv").read_text() == output


FAILING = {
    "records": (OPAQUE, "def body(x): return {'dept': 'x', 'm': 6 // (x['n'] - 3)}", ["3"]),
    "batches": (
        {**DECLARED, "pure": True},
        "def body(x): return {'m': [6 // (n - 3) for n in x['n'].to_pylist()]}",
        ["3"],
    ),
    "groups": (
        GROUPS,
        "def body(x): return {'m': [6 // (n - 3) for n in x['n'].to_pylist()]}",
        ["3", "4"],
    ),
}


@needs_python
@pytest.mark.parametrize("processes", [{}, {"processes": 2}], ids=["here", "in workers"])
@pytest.mark.parametrize("form", FAILING)
def test_an_exception_names_its_row_and_shows_its_traceback(job, form, processes):
    config, code, _ = FAILING[form]
    folder = job({**config, **processes}, code)
    stderr = run(folder, exit_code=3).stderr
    assert "`body` failed on row 3 of in.csv: ZeroDivisionError" in stderr
    assert 'logic.py", line 7, in body' in stderr
    assert not (folder / "out.csv").exists()


@needs_python
@pytest.mark.parametrize("form", FAILING)
def test_an_exception_becomes_dead_letters(job, form):
    config, code, rejected = FAILING[form]
    folder = job(config, code, error_handling=CONTINUE)
    files = run_every_way(folder, exit_code=2, ways=SOME_WAYS)
    found = letters(files["rejected.csv"])
    assert [letter[:2] for letter in found] == [(n, "function_failure") for n in rejected]
    assert found[0][2].startswith("ZeroDivisionError")
    assert files["out.csv"].count(b"\n") == 6 - len(rejected)


@needs_python
def test_an_impure_batch_is_not_called_again_to_find_its_failure(job):
    folder = job(DECLARED, "def body(x): log('called'); 1 / 0", error_handling=CONTINUE)
    assert "only a `pure` body is called again" in run(folder, exit_code=3).stderr
    assert logged(folder) == ["called"]


@needs_python
def test_groups_come_by_first_appearance_with_any_number_of_rows(job):
    rows = "dept,n\ntoys,2\nart,0\nwine,1\ntoys,3\nart,0\n,1\ntoys,1\n"
    code = "def body(x): return {'m': [n for n in x['n'].to_pylist() for _ in range(n)]}"
    order = [{"field": "n", "order": "desc"}]
    folder = job({**GROUPS, "order_by": order, "pure": True}, code, rows)
    expected = "dept,m\n" + "toys,3\n" * 3 + "toys,2\n" * 2 + "toys,1\nwine,1\n,1\n"
    assert run_every_way(folder, ways=SOME_WAYS)["out.csv"].decode() == expected


@needs_python
def test_a_group_that_cannot_fit_is_named(job):
    rows = "dept,n\nart,1\n" + "toys,1\n" * 400_000
    folder = job(GROUPS, "def body(x): return {'m': [1]}", rows, {"sort_order": ["dept"]})
    stderr = run(folder, "--memory-limit", "32M", exit_code=1).stderr
    assert "E310" in stderr
    assert "on the group with dept `toys`" in stderr


@needs_python
def test_peek_and_analyze_call_the_body(job):
    code = """
        import time
        def body(x):
            time.sleep(0.05)
            return {"m": x["n"]}
    """
    folder = job({**DECLARED, "processes": 1}, code)
    assert "wine" in headrace("peek", "pipeline.yaml", "--at", "body", cwd=folder).stdout
    body = plan_of(folder, "--analyze")["body"]
    assert (body["calls"], body["rows_out"]) == (1, 5)
    assert body["body_seconds"] >= 0.05
    assert body["conversion_seconds"] > 0
    assert body["crossing_seconds"] > 0


@needs_python
@pytest.mark.parametrize("pure", [False, True])
def test_only_a_body_that_takes_turns_counts_as_serial(job, pure):
    code = """
        import time
        def body(x):
            time.sleep(0.2)
            return {"m": x["n"]}
    """
    folder = job({**DECLARED, "pure": pure}, code)
    done = headrace("explain", "pipeline.yaml", "--analyze", "--format", "json", cwd=folder)
    (stage,) = json.loads(done.stdout)["stages"]
    share = 1 - stage["serial_share"] if pure else stage["serial_share"]
    assert share * stage["work_seconds"] >= 0.2


@needs_python
def test_now_is_the_instant_of_the_run(job):
    code = "import headrace as hr\ndef body(x): return {'at': hr.now()}"
    config = {"schema": columns(at="date_time"), "processes": 2}
    folder = job(config, code, after="emit same = at == now")
    run(folder, "--now", "2031-04-05T06:07:08")
    lines = (folder / "out.csv").read_text().splitlines()
    assert lines[1:] == ["2031-04-05T06:07:08,true"] * 5


def wait_for(condition):
    deadline = time.monotonic() + 100
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        with open(f"/proc/{pid}/stat") as file:
            return file.read().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@needs_python
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_engine(job, ending):
    code = "import time\ndef body(x): log(os.getpid()); time.sleep(1000)"
    folder = job({**OPAQUE, "processes": 2}, code)
    command = [HEADRACE, "run", "pipeline.yaml"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as engine:
        try:
            wait_for(lambda: len(logged(folder)) == 2)
            engine.send_signal(ending)
            stderr = engine.communicate(timeout=100)[1]
        finally:
            engine.kill()
    wait_for(lambda: not any(map(is_running, logged(folder))))
    if ending == signal.SIGINT:
        assert (engine.returncode, "Traceback" in stderr) == (130, False)
        assert sorted(os.listdir(folder)) == ["in.csv", "logic.py", "pipeline.yaml"]


@needs_python
def test_ctrl_c_ends_a_call_that_would_go_on(job):
    code = """
        import time
        def body(x):
            log("called")
            while True:
                time.sleep(0.01)
    """
    folder = job(DECLARED, code)
    with subprocess.Popen([HEADRACE, "run", "pipeline.yaml"], cwd=folder) as engine:
        try:
            wait_for(lambda: logged(folder))
            engine.send_signal(signal.SIGINT)
            assert engine.wait(timeout=100) == 130
        finally:
            engine.kill()
