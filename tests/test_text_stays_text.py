"""No value or name steers the terminal, or leads a path out of its Sink's folder."""

import json
import re

import pytest
from harness import headrace, read_files, write_files

CONTROLS = "\x1b[2J\x07\x9b\u202e"
NAME = f"n{CONTROLS}"
COLUMN = {"name": NAME, "type": "int"}


def job(*steps, source=None, sink=None):
    config = {"path": f"{NAME}.csv", "schema": [COLUMN]} | (source or {})
    nodes = [{"type": "source", "name": "rows", "config": config}]
    for kind, step in steps:
        nodes.append({"type": kind, "name": "step", "input": "rows", "config": step})
    config = {"path": f"out{CONTROLS}.csv"} | (sink or {})
    nodes.append({"type": "sink", "name": "out", "input": nodes[-1]["name"], "config": config})
    return json.dumps({"nodes": nodes})


def cxl(code):
    return job(("transform", {"cxl": code}), source={"schema": [{"name": "s", "type": "string"}]})


JOBS = {
    "the summary": job(),
    "a cell of the wrong type": job(source={"schema": [{"name": "s", "type": "int"}]}),
    "a missing column": job(source={"schema": [{"name": f"other{CONTROLS}", "type": "int"}]}),
    "an undeclared column": job(source={"schema": [COLUMN], "on_unmapped": {"mode": "reject"}}),
    "a missing file": job(source={"path": f"absent{CONTROLS}.csv"}),
    "a false order": job(source={"sort_order": [NAME]}),
    "an unknown key": job(sink={NAME: 1}),
    "an unknown sort key": job(("sort", {"by": [f"x{NAME}"]})),
    "a grouping key": job(("aggregate", {"group_by": [NAME], "cxl": "emit n = count(*)"})),
    "a failed conversion": cxl("emit x = s.to_int()"),
    "a pattern from the data": cxl("emit x = s.matches('(' + s)"),
    "a trace": cxl("trace warn s"),
    "a literal": cxl(f"filter s != '{CONTROLS}'"),
    "an unknown field": cxl(f"emit x = `x{NAME}`"),
}


@pytest.mark.parametrize("name", JOBS)
def test_control_characters_are_escaped(name, tmp_path):
    data = f"{NAME},s\n2,{CONTROLS}\n1,{CONTROLS}\n"
    write_files(tmp_path, {f"{NAME}.csv": data, f"{NAME}.yaml": JOBS[name]})
    said = ""
    for command in (["run"], ["check"], ["explain"], ["explain", "--format=dot"]):
        done = headrace(*command, f"{NAME}.yaml", cwd=tmp_path)
        said += done.stdout + done.stderr
    assert "[2J" in said
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", said), ascii(said)


@pytest.mark.parametrize("batch_id", ["..", "../../x", "a/../../..", "/x", ".", "//"])
@pytest.mark.parametrize(
    "path",
    ["{batch_id}/{source_path}", "{source_file}/{batch_id}/o", ".{batch_id}/.{source_file}/o"],
)
def test_no_value_leads_out_of_the_folder(path, batch_id, tmp_path):
    source = {"path": "../../...csv", "schema": [{"name": "s", "type": "string"}]}
    pipeline = job(source=source, sink={"type": "csv", "path": f"out/{path}"})
    inputs = {"...csv": "s\na\n", "a/b/job.yaml": pipeline}
    write_files(tmp_path, inputs)
    done = headrace("run", "a/b/job.yaml", "--batch-id", batch_id, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (written,) = read_files(tmp_path).keys() - inputs
    assert written.startswith("a/b/out/")
