"""Runs the built `headrace` for the tests."""

import os
import re
import subprocess
from pathlib import Path

from stores.environment import confine_clients

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("HEADRACE_BUILD", ROOT / "build" / "release"))
HEADRACE = BUILD / "headrace"
# Such a build is slow and large, so tests of time and memory skip it.
SANITIZED = BUILD.name in ("sanitize", "thread")
EMULATED = BUILD.name == "qemu"

# Every plan that a test makes, here or in a child, is checked after each rewrite.
os.environ.setdefault("HEADRACE_VERIFY_PLANS", "1")

confine_clients()
# A test that reaches no store soon says so.
os.environ["HEADRACE_RETRY_SECONDS"] = "2"

# As on a cluster of three workers, each task with a row or two.
IN_PIECES = ["HEADRACE_FORCE_CLUSTER=3", "HEADRACE_PIECE_BYTES=8"]

# No way of running may change a byte. Words with `=` before the flags are environment variables.
WAYS = {
    "one thread": ["--threads", "1"],
    "many threads": ["--threads", "5"],
    "one-row batches": ["--threads", "3", "--batch-size", "1"],
    "tiny batches": ["--threads", "7", "--batch-size", "3"],
    "as written": ["--no-rewrite"],
    "spilling": ["HEADRACE_FORCE_SPILL=1", "--threads", "2", "--batch-size", "2"],
    "cluster": [*IN_PIECES, "--threads", "2", "--batch-size", "2"],
}


def ways_but(*left_out):
    """Under a sanitizer or QEMU each start is slow, and three ways reach nearly all the code."""
    ways = ("tiny batches", "spilling", "cluster") if SANITIZED or EMULATED else WAYS
    return {way: WAYS[way] for way in ways if way not in left_out}


def split_words(words):
    """The arguments, and the environment variables that stand among them."""
    words = list(map(str, words))
    variables = dict(word.partition("=")[::2] for word in words if word.startswith("HEADRACE_"))
    return [word for word in words if not word.startswith("HEADRACE_")], variables


def headrace(*words, cwd=None, env=None, timeout=120, **options):
    """One call of the command line. A crash or a sanitizer's report fails the test."""
    arguments, variables = split_words(words)
    variables = {**os.environ, **(env or {}), **variables}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [HEADRACE, *arguments],
        cwd=cwd,
        env=variables,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
        **options,
    )
    crashed = done.returncode < 0 or "Sanitizer" in done.stderr
    assert not crashed, f"exit code {done.returncode}: {done.stderr}"
    return done


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def read_files(folder):
    """Every file below `folder`, hidden ones too, as bytes by relative path."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def run_every_way(folder, pipeline="pipeline.yaml", exit_code=0, ways=None):
    """Runs a pipeline in each way, checks that all leave the same files, and returns those."""
    inputs = read_files(folder)
    results = []
    for way, flags in (ways or ways_but()).items():
        done = headrace("run", pipeline, *flags, cwd=folder)
        assert done.returncode == exit_code, f"{way}: {done.stderr}"
        outputs = {name: data for name, data in read_files(folder).items() if name not in inputs}
        results.append({name: without_letter_ids(data) for name, data in outputs.items()})
        assert results[-1] == results[0], way
        for name in outputs:
            (folder / name).unlink()
    return results[0]


def without_letter_ids(data):
    """A dead-letter file without the id and time of each letter, which differ from run to run."""
    header = b"_cxl_dlq_id,_cxl_dlq_timestamp,"
    if not data.startswith(header):
        return data
    return re.sub(rb"(?m)^[0-9a-f-]{36},[^,]*,", b"", data.removeprefix(header))
