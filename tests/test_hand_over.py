"""The binary hands a job that needs Python over to `python -m headrace`."""

import sys

import pytest
from harness import HEADRACE, ROOT, SANITIZED, headrace

PLAN = ["explain", ROOT / "examples" / "sales" / "pipeline.yaml", "--cluster", "local:2"]
needs_python = pytest.mark.skipif(SANITIZED, reason="needs the Python package")


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def refusal(**variables):
    done = headrace(*PLAN, env={"HEADRACE_PYTHON": "", **variables})
    assert done.returncode == 1 and done.stdout == ""
    return done.stderr


def test_it_says_what_to_install(tmp_path):
    for said, cause in [
        (refusal(PATH=str(tmp_path)), "`python3` cannot be run"),
        (refusal(HEADRACE_PYTHON="/no/python"), "HEADRACE_PYTHON: `/no/python` cannot be run"),
        (refusal(HEADRACE_PYTHON=sys.executable, PYTHONPATH=""), "does not have the package"),
    ]:
        assert said.startswith("error[E413]: `--cluster` needs Python with Headrace's package\n")
        assert cause in said and "install the wheel" in said


def test_a_python_that_starts_the_binary_again_is_no_loop(tmp_path):
    python = program(tmp_path / "python", f'[ $1 = -c ] && exit; shift 2; exec "{HEADRACE}" "$@"')
    assert "started the binary again" in refusal(HEADRACE_PYTHON=python)


@needs_python
def test_the_first_python_on_the_path_that_has_the_package(tmp_path):
    program(tmp_path / "python3", "exit 1")
    program(tmp_path / "python", f'exec "{sys.executable}" "$@"')
    done = headrace(*PLAN, env={"HEADRACE_PYTHON": "", "PATH": str(tmp_path)})
    assert done.returncode == 0 and "Stage 0" in done.stdout


@needs_python
def test_both_must_be_of_one_version(tmp_path):
    python = program(
        tmp_path / "python", f'_HEADRACE_HANDED_OVER=0.0.1 exec "{sys.executable}" "$@"'
    )
    assert "the binary is Headrace 0.0.1" in refusal(HEADRACE_PYTHON=python)
