"""`headrace schema` and `headrace completions`."""

import json
import re
import shutil
import subprocess

import jsonschema
import pytest
import yaml
from harness import ROOT, headrace, write_files
from test_pipelines import FOLDER, read_sections


class EditorLoader(yaml.SafeLoader):
    """Editors read YAML 1.2, in which `on`, `no` and dates are text."""


EditorLoader.add_constructor("tag:yaml.org,2002:timestamp", EditorLoader.construct_scalar)
EditorLoader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


@pytest.fixture(scope="module")
def faults():
    schema = json.loads(headrace("schema").stdout)
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    return lambda text: [
        error.message for error in validator.iter_errors(yaml.load(text, EditorLoader))
    ]


def valid_pipelines():
    for path in sorted((ROOT / "examples").glob("*/pipeline.yaml")):
        yield path, path.read_text()
    for path in sorted(FOLDER.rglob("*.test")):
        sections = read_sections(path)
        if not any(kind == "exit" and words == ["1"] for kind, words, _ in sections):
            text = next(body for kind, _, body in sections if kind == "pipeline")
            # Between braces, a variable is YAML only once it is replaced.
            yield path, re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", text).replace("$${", "")


def test_the_schema_admits_every_valid_pipeline(faults):
    found = {str(path): faults(text) for path, text in valid_pipelines()}
    assert len(found) > 100
    assert {path: messages for path, messages in found.items() if messages} == {}


PIPELINE = """
pipeline:
  concurrency:
    threads: ${THREADS:-2}
nodes:
  - {type: source, name: rows, config: {path: in.csv, schema: [{name: n, type: int}]}}
  - {type: aggregate, name: total, input: rows, config: {group_by: [n], cxl: emit c = count()}}
  - {type: sink, name: out, input: total, config: {path: out.csv, include_header: true}}
"""

MISTAKES = [
    ("nodes:", "node:"),
    ("type: aggregate", "type: agregate"),
    ("type: sink", "type: output"),
    ("type: int", "type: integer"),
    ("type: int", "type: int, scale: 39"),
    ("group_by: [n]", "group_by: n"),
    ("group_by: [n], ", ""),
    ("input: rows", "inputs: [rows]"),
    ("path: in.csv", "path: in.csv, delimiter: ';'"),
    ("path: in.csv", "path: in.csv, watermark: {column: n}"),
    ("path: in.csv", "path: in.csv, sort_order: [{field: n, order: down}]"),
    ("include_header: true", "include_header: maybe"),
    ("${THREADS:-2}", "many"),
    ("${THREADS:-2}", "0"),
]


def test_a_variable_may_stand_for_a_number(faults):
    assert faults(PIPELINE) == []


@pytest.mark.parametrize(("right", "wrong"), MISTAKES)
def test_the_schema_and_the_loader_both_refuse(tmp_path, faults, right, wrong):
    text = PIPELINE.replace(right, wrong)
    write_files(tmp_path, {"pipeline.yaml": text})
    assert headrace("check", "pipeline.yaml", cwd=tmp_path).returncode == 1
    assert faults(text)


def offered(shell, line, folder):
    """What the shell offers for the last word of `line`."""
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    ask = {
        "bash": 'COMP_WORDS=(headrace "$@"); COMP_CWORD=$#; _headrace; '
        'printf "%s\\n" "${COMPREPLY[@]}"',
        "fish": 'complete -C "headrace $argv" | cut -f1 | string trim -r -c /',
    }[shell]
    script = headrace("completions", shell).stdout + ask
    words = [shell, *line.split(" ")] if shell == "bash" else ["--", line]
    done = subprocess.run([shell, "-c", script, *words], cwd=folder, capture_output=True, text=True)
    assert done.stderr == ""
    return set(filter(None, done.stdout.splitlines()))


@pytest.mark.parametrize("shell", ["bash", "fish"])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("ru", {"run"}),
        ("--ver", {"--version"}),
        ("run --mem", {"--memory-limit"}),
        ("run --chann", set()),
        ("run my", {"my job.yaml"}),
        ("run --threads ", set()),
        ("run --spill-dir ", {"scratch"}),
        ("explain --format j", {"json"}),
        ("completions ", {"bash", "zsh", "fish"}),
    ],
)
def test_completions(tmp_path, shell, line, words):
    write_files(tmp_path, {"my job.yaml": "", "in.csv": "", "scratch/file": ""})
    assert offered(shell, line, tmp_path) == words


def test_every_flag_in_the_help_is_completed(tmp_path):
    commands = {word for word in offered("bash", "", tmp_path) if not word.startswith("-")}
    assert {"run", "schema", "completions"} <= commands
    scripts = {shell: headrace("completions", shell).stdout for shell in ("zsh", "fish")}
    for command in commands:
        flags = set(re.findall(r"(?m)^ +(?:-\w, +)?(--[\w-]+)", headrace(command, "--help").stdout))
        assert flags == offered("bash", f"{command} --", tmp_path)
        for flag in flags:
            assert f"'*{flag}" in scripts["zsh"]
            assert re.search(f"from {command}'( -s .)? -l {flag[2:]} ", scripts["fish"])


def test_an_unknown_shell_is_refused():
    done = headrace("completions", "csh")
    assert (done.returncode, done.stdout) == (1, "")
    assert "`bash`, `zsh` or `fish`" in done.stderr
