"""The commands, their flags, what they print and how they end."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest
from harness import HEADRACE, headrace, read_files, write_files

PIPELINE = """\
nodes:
  - {type: source, name: rows, config: {path: in.csv, schema: [{name: n, type: int}]}}
  - {type: transform, name: step, input: rows, config: {cxl: emit twice = n * 2}}
  - {type: sink, name: out, input: step, config: {path: out.csv}}
"""
FILES = {"pipeline.yaml": PIPELINE, "in.csv": "n\n1\n2\n"}
OUTPUT = "n,twice\n1,2\n2,4\n"


@pytest.fixture
def job(tmp_path, monkeypatch):
    write_files(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def edit(job, old, new):
    (job / "pipeline.yaml").write_text(PIPELINE.replace(old, new))


@pytest.mark.parametrize("command", [[], ["run"], ["check"], ["explain"], ["eval"]])
def test_help_has_examples(command):
    done = headrace(*command, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert "\n  " + " ".join(["headrace", *command]) in done.stdout.split("Example")[1]


def test_version():
    assert re.fullmatch(r"headrace \d+\.\d+\.\d+\n", headrace("--version").stdout)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "no command is given"),
        ("rnu pipeline.yaml", "did you mean `run`?"),
        ("pipeline.yaml", "did you mean `headrace run pipeline.yaml`?"),
        ("run", "needs a pipeline file"),
        ("run absent.yaml", "absent.yaml"),
        ("run pipeline.yaml other.yaml", "does not take `other.yaml`"),
        ("run pipeline.yaml --thread 2", "did you mean `--threads`?"),
        ("run pipeline.yaml --threads", "--threads"),
        ("run pipeline.yaml --threads 0", "takes a positive whole number"),
        ("run pipeline.yaml --memory-limit lots", "takes a size"),
        ("run pipeline.yaml --now noon", "takes a time"),
        ("run pipeline.yaml --var rate", "NAME=VALUE"),
        ("run pipeline.yaml --base-dir absent", "no folder `absent`"),
        ("run pipeline.yaml --channel acme", "`--channel` is not supported"),
        ("run pipeline.yaml --no-auto-groups", "`--no-auto-groups` is not supported"),
        ("explain pipeline.yaml --format svg", "text, json, dot or html"),
        ("eval", "from `-e` or from a file"),
        ("eval -e x --record [1]", "takes a JSON object"),
    ],
)
def test_bad_command_line(job, words, message):
    done = headrace(*words.split())
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr
    assert set(read_files(job)) == set(FILES)


def test_run_prints_one_line_unless_quiet(job):
    done = headrace("run", "pipeline.yaml")
    assert done.stdout == ""
    assert re.fullmatch(r"read 2 rows \(\d B\) and wrote 2 rows to out.csv in \S+ s\n", done.stderr)
    assert headrace("run", "pipeline.yaml", "--quiet", "--allow-absolute-paths").stderr == ""


def test_dead_letters_are_reported_even_when_quiet(job):
    edit(job, "nodes:", "error_handling: {strategy: continue, dlq: {path: bad.csv}}\nnodes:")
    write_files(job, {"in.csv": "n\n1\nx\n"})
    done = headrace("run", "pipeline.yaml", "--quiet")
    assert (done.returncode, done.stderr) == (2, "warning[W420]: dead-lettered 1 row to bad.csv\n")


def test_paths_start_beside_the_pipeline_or_at_the_base_folder(job):
    write_files(job, {"other/in.csv": "n\n5\n"})
    headrace("run", "../pipeline.yaml", cwd=job / "other")
    headrace("run", "pipeline.yaml", "--base-dir", "other")
    assert (job / "out.csv").read_text() == OUTPUT
    assert (job / "other/out.csv").read_text() == "n,twice\n5,10\n"


def test_force_overrides_if_exists(job):
    edit(job, "out.csv", "out.csv, if_exists: error")
    write_files(job, {"out.csv": "old"})
    assert headrace("run", "pipeline.yaml").returncode != 0
    assert (job / "out.csv").read_text() == "old"
    assert headrace("run", "pipeline.yaml", "--force").returncode == 0
    assert (job / "out.csv").read_text() == OUTPUT


def test_now_and_batch_id_reach_cxl(job):
    edit(job, "emit twice = n * 2", '"emit at = now\\nemit batch = $pipeline.batch_id"')
    headrace("run", "pipeline.yaml", "--now", "2024-03-01T12:00:00+02:00", "--batch-id", "b7")
    assert "1,2024-03-01T10:00:00,b7\n" in (job / "out.csv").read_text()


def test_log_level_chooses_trace_lines(job):
    edit(job, "emit twice = n * 2", "trace debug n")
    assert headrace("run", "pipeline.yaml", "--quiet").stderr == ""
    done = headrace("run", "pipeline.yaml", "--quiet", "--log-level", "debug")
    assert done.stderr == "debug: step: 1\ndebug: step: 2\n"


@pytest.mark.parametrize("words", [["check"], ["explain"], ["run", "--dry-run"]])
def test_planning_only_warns_of_a_missing_input(job, words):
    (job / "in.csv").unlink()
    done = headrace(*words, "pipeline.yaml", "--quiet", "--threads", "2", "--memory-limit", "64M")
    assert done.returncode == 0
    assert done.stderr.startswith("warning")
    assert "in.csv" in done.stderr
    assert set(read_files(job)) == {"pipeline.yaml"}


def test_a_sample_checks_only_what_it_reads_and_writes_nothing(job):
    write_files(job, {"in.csv": "n\n1\n2\nx\n"})
    done = headrace("run", "pipeline.yaml", "--dry-run", "-n", "2")
    assert done.returncode == 0
    assert "checked only" in done.stderr
    assert headrace("run", "pipeline.yaml", "-n", "3").returncode == 4
    assert set(read_files(job)) == set(FILES)


def test_the_explain_flag_is_the_explain_command(job):
    text = headrace("explain", "pipeline.yaml").stdout
    assert "step" in text
    assert headrace("run", "pipeline.yaml", "--explain").stdout == text
    assert headrace("run", "--explain", "pipeline.yaml").stdout == text
    plan = json.loads(headrace("run", "pipeline.yaml", "--explain", "json").stdout)
    assert [node["name"] for node in plan["nodes"]] == ["rows", "step", "out"]
    assert set(read_files(job)) == set(FILES)


def test_a_closed_standard_output_ends_quietly(job):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed:
        words = [HEADRACE, "explain", "pipeline.yaml"]
        done = subprocess.run(words, stdout=closed, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal(no_color, coloured):
    screen, terminal = pty.openpty()
    variables = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([HEADRACE, "run"], stderr=terminal, env=variables, check=False)
    text = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert (b"\x1b[" in text) == coloured


@pytest.mark.parametrize("sign", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_and_leaves_no_file(job, sign):
    # The run cannot finish before its trace lines are read.
    edit(job, "emit twice = n * 2", "trace info n")
    write_files(job, {"in.csv": "n\n" + "1\n" * 500_000})
    with subprocess.Popen([HEADRACE, "run", "pipeline.yaml"], stderr=subprocess.PIPE) as process:
        process.stderr.readline()
        process.send_signal(sign)
        process.communicate(timeout=60)
    assert process.returncode == 130
    assert set(read_files(job)) == set(FILES)


def evaluate(*words):
    done = headrace("eval", *words)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_eval_prints_the_emitted_fields():
    lines = ['let price = "2.50".to_decimal()', "emit total = price * n", "emit none = gap"]
    words = [word for line in [*lines, "emit day = #2024-03-01#"] for word in ("-e", line)]
    assert evaluate(*words, "--record", '{"n": 3, "gap": null}') == [
        {"total": "7.50", "none": None, "day": "2024-03-01"}
    ]


def test_eval_guesses_the_types_of_fields():
    fields = ["a=1", "b=1.5", "c=true", "d=null", "e=x=y"]
    words = [word for field in fields for word in ("--field", field)]
    code = "\n".join(f"emit {name}2 = {name}" for name in "abcde")
    (row,) = evaluate("-e", code, *words)
    assert json.dumps(list(row.values())) == '[1, 1.5, true, null, "x=y"]'


def test_eval_prints_a_line_for_each_row():
    assert evaluate("-e", "filter false", "--record", "{}") == []
    code = "emit each it in items { emit item = it }"
    assert evaluate("-e", code, "--record", '{"items": [1, 2]}') == [{"item": 1}, {"item": 2}]


def test_eval_tells_a_wrong_program_from_a_failed_row():
    assert headrace("eval", "-e", "emit a = b").returncode == 1
    done = headrace("eval", "-e", "emit a = 1 / n", "--field", "n=0")
    assert (done.returncode, done.stdout) == (3, "")
    assert "1 / n" in done.stderr
