"""The package in processes that import nothing else, so that it is the first to load Arrow."""

import subprocess
import sys

import pytest
from harness import SANITIZED, write_files

pytestmark = pytest.mark.skipif(SANITIZED, reason="such a build has no Python package")

START = """
import os, sys, threading
import headrace as hr

def round_trip(name):
    hr.scan_csv("in.csv").write_parquet(f"{name}.parquet")
    hr.scan_parquet(f"{name}.parquet").write_ipc(f"{name}.arrow", compression="zstd")
    hr.scan_ipc(f"{name}.arrow").cache().write_csv(f"{name}.csv")

def on_threads(*names):
    threads = [threading.Thread(target=round_trip, args=[name]) for name in names]
    for thread in threads: thread.start()
    for thread in threads: thread.join()
"""
PROGRAMS = {
    "one after another": "for name in 'abc': round_trip(name)",
    "threads that end": "for name in 'abc': on_threads(name)",
    "threads at once": "for _ in range(2): on_threads(*'abc')",
    "after a fork": """
on_threads("a")
if os.fork() == 0:
    for name in "bc": on_threads(name)
    os._exit(0)
assert os.wait()[1] == 0
""",
}
ROWS = "n,word\n1,a\n2,b\n"


def run_alone(folder, program):
    write_files(folder, {"in.csv": ROWS})
    command = [sys.executable, "-c", START + program]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_typed_files_are_written_and_read_again_and_again(tmp_path, name):
    check = "\nassert not {'pyarrow', 'polars', 'numpy'} & set(sys.modules)"
    run_alone(tmp_path, PROGRAMS[name] + check)
    assert [(tmp_path / f"{stem}.csv").read_text() for stem in "abc"] == [ROWS] * 3


def test_pyarrow_can_be_imported_afterwards(tmp_path):
    program = """
on_threads("a")
import pyarrow.parquet as pq
assert pq.read_table("a.parquet").to_pydict() == {"n": [1, 2], "word": ["a", "b"]}
on_threads("b")
"""
    run_alone(tmp_path, program)
    assert (tmp_path / "b.csv").read_text() == ROWS
