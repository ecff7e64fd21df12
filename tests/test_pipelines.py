"""Runs each file in `pipelines/`: one behaviour, checked in every way of running.

A file is a comment, then sections that each start with a `--- ` line:

    input PATH         a file to write first; `input PATH escaped` reads \\r, \\xNN and so on
    pipeline           written as pipeline.yaml
    flags              more arguments for `run` and `explain`
    exit CODE          the exit code, if not 0
    output PATH        the whole file after the run, but for dead letters' ids; also `escaped`
    output PATH unordered       its lines, in any sequence
    columns PATH       those columns of a CSV file that the section's header names
    stderr contains    each line must occur; `stderr lacks`, none may
    plan contains      the same for the text of `explain`; also `plan lacks`
    plan json          YAML of {node: {key: value}}, for `explain --format json`
    plan rewrites      lines of `applied RULE: part of the reason`, or `declined RULE: ...`
    skip WAY           a way of running that rightly differs here

The run may leave no file but those named, and may change no input that is not also an output.
"""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import pytest
import yaml
from harness import WAYS, headrace, read_files, ways_but, without_letter_ids, write_files

FOLDER = Path(__file__).parent / "pipelines"
KINDS = {"input", "pipeline", "flags", "exit", "output", "columns", "stderr", "plan", "skip"}


def read_sections(path):
    parts = re.split(r"(?m)^--- (.*)\n", path.read_text())
    sections = []
    for title, body in zip(parts[1::2], parts[2::2], strict=True):
        kind, *words = shlex.split(title)
        assert kind in KINDS, f"unknown section: {title}"
        sections.append((kind, words, body))
    return sections


def content(words, body):
    """With `escaped`, line ends are only those that the text spells out."""
    if "escaped" in words[1:]:
        return body.replace("\n", "").encode().decode("unicode_escape").encode("latin-1")
    return body.encode()


def read_case(path):
    sections = read_sections(path)
    inputs = {words[0]: content(words, body) for kind, words, body in sections if kind == "input"}
    (inputs["pipeline.yaml"],) = (body.encode() for kind, _, body in sections if kind == "pipeline")
    flags = [word for kind, _, body in sections if kind == "flags" for word in shlex.split(body)]
    skipped = {" ".join(words) for kind, words, _ in sections if kind == "skip"}
    return sections, inputs, flags, skipped


def check_text(text, words, body):
    for line in filter(None, body.splitlines()):
        assert (line in text) == {"contains": True, "lacks": False}[words[0]], f"{line}\n{text}"


def exit_code_of(sections):
    return next((int(words[0]) for kind, words, _ in sections if kind == "exit"), 0)


def is_refused(folder, inputs):
    write_files(folder, inputs)
    return headrace("check", "pipeline.yaml", cwd=folder).returncode == 1


def check_run(sections, done, files, inputs):
    assert done.returncode == exit_code_of(sections), done.stderr
    named = {words[0] for kind, words, _ in sections if kind in ("output", "columns")}
    assert set(files) == set(inputs) | named
    assert all(files[name] == inputs[name] for name in set(inputs) - named)
    for kind, words, body in sections:
        if kind == "stderr":
            check_text(done.stderr, words, body)
        elif kind == "output" and "unordered" in words[1:]:
            assert sorted(files[words[0]].decode().splitlines()) == sorted(body.splitlines())
        elif kind == "output":
            written = without_letter_ids(files[words[0]])
            assert written.decode("latin-1") == content(words, body).decode("latin-1")
        elif kind == "columns":
            header, *expected = csv.reader(io.StringIO(body))
            rows = csv.DictReader(io.StringIO(files[words[0]].decode(), newline=""))
            assert [[row[name] for name in header] for row in rows] == expected


def check_rewrites(notes, body):
    said = [(f"{'applied' if n['applied'] else 'declined'} {n['rule']}", n["why"]) for n in notes]
    for line in body.splitlines():
        verdict, reason = line.split(": ", 1)
        assert any(each == verdict and reason in why for each, why in said), f"{line}\n{said}"


def check_plan(words, body, flags, folder):
    form = "json" if words[0] in ("json", "rewrites") else "text"
    done = headrace("explain", "pipeline.yaml", "--format", form, *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    if form == "text":
        check_text(done.stdout, words, body)
        return
    if words == ["rewrites"]:
        check_rewrites(json.loads(done.stdout)["rewrites"], body)
        return
    nodes = {node["name"]: node for node in json.loads(done.stdout)["nodes"]}
    for name, facts in yaml.safe_load(body).items():
        assert {key: nodes[name].get(key) for key in facts} == facts, name


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.test")), ids=lambda path: str(path.relative_to(FOLDER))
)
def test_pipeline(path, tmp_path):
    sections, inputs, flags, skipped = read_case(path)
    unordered = {words[0] for _, words, _ in sections if "unordered" in words[1:]}
    assert skipped <= set(WAYS)

    ways = list(ways_but(*skipped))
    if not flags and exit_code_of(sections) == 1 and is_refused(tmp_path / "check", inputs):
        # No way of running has begun to differ when the plan is refused.
        del ways[1:]

    results = []
    for way in ways:
        print("way:", way)
        folder = tmp_path / way.replace(" ", "-")
        write_files(folder, inputs)
        done = headrace("run", "pipeline.yaml", *WAYS[way], *flags, cwd=folder)
        files = read_files(folder)
        check_run(sections, done, files, inputs)
        results.append({n: without_letter_ids(d) for n, d in files.items() if n not in unordered})
        assert results[-1] == results[0]

    for kind, words, body in sections:
        if kind == "plan":
            check_plan(words, body, flags, folder)
