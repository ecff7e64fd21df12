"""The benchmark still runs. At this size its times mean nothing, but its answers must agree."""

import subprocess
import sys

import pytest
from harness import HEADRACE, ROOT

SUITES = [
    "peers",
    "parquet",
    "joins",
    "operations",
    "shapes",
    "questions",
    "serial",
    "api",
    "memory",
    "scaling",
    "stress",
    "cluster",
    "database",
    "stores",
    "formats",
]


@pytest.mark.parametrize("suite", SUITES)
@pytest.mark.large
def test_suite_at_a_tiny_size(suite, tmp_path):
    flags = ["--rows", "3000", "--data", tmp_path, "--headrace", HEADRACE]
    done = subprocess.run(
        [sys.executable, "-m", "bench", suite, *flags], cwd=ROOT, capture_output=True, text=True
    )
    assert done.stderr == ""
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if "|" in line]
    verdicts = {row[0]: set(row[-1].split(", ")) for row in rows if row[0] not in ("Job", "---")}
    assert len(verdicts) >= {"database": 2, "stores": 4, "formats": 3}.get(suite, 5)
    # Sanitizers add to both time and memory, and a tiny Parquet file is mostly its footer.
    measured = {
        "ok",
        "too slow",
        "too serial",
        "over the limit",
        "grows by over 8 MB",
        "fetches too much",
    }
    assert {job: found for job, found in verdicts.items() if found - measured} == {}
