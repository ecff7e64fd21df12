"""Resident memory, measured from outside, stays within a limit that the rows do not fit."""

import pytest
from harness import HEADRACE, SANITIZED

from bench import workloads
from bench.data import Table
from bench.jobs import Failure, Job, Settings

ROWS = 400_000
LIMIT_MB = 32
JOBS = workloads.blocking(ROWS) | workloads.awkward(ROWS)

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers add their own memory")


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    return Settings(HEADRACE, data, ROWS, rounds=1, threads=8, limit_mb=LIMIT_MB)


@pytest.mark.parametrize(
    "name",
    [
        "sort",
        "large_join",
        "distinct",
        "window",
        "many_groups_huge_batches",
        "three_sorts",
        "correlation",
        "rare_matches",
    ],
)
def test_the_limit_holds_and_changes_no_byte(name, settings):
    tight, tight_bytes = JOBS[name].run(settings, f"{LIMIT_MB}M")
    ample, ample_bytes = JOBS[name].run(settings, "8G")
    assert tight.peak_mb <= 1.1 * LIMIT_MB < ample.peak_mb
    assert tight_bytes == ample_bytes


def test_the_least_limit_holds(settings):
    with pytest.raises(Failure, match=r"(?s)E312.*the least that would do is 24M"):
        JOBS["group_per_row"].run(settings, "23M")
    assert JOBS["group_per_row"].run(settings, "24M")[0].peak_mb <= 1.1 * 24


def test_a_group_that_cannot_fit_is_named(settings):
    collect = workloads.totals(["state"], cxl="emit all = collect(remark)")
    with pytest.raises(Failure, match=r"(?s)E310.*the group with state `"):
        Job(JOBS["sort"].tables, [collect]).run(settings, "24M")


def test_a_row_that_cannot_fit_is_named(settings):
    size = "CASE i WHEN 7 THEN 2000000 ELSE 1 END"
    table = Table("notes", 10, {"note": ("string", f"repeat('x', {size})")})
    with pytest.raises(Failure, match=r"(?s)E310.*row 8 of .*--memory-limit` to 31M"):
        Job([table], []).run(settings, "24M")
    Job([table], []).run(settings, "31M")
