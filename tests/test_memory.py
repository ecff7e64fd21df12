"""Resident memory, measured from outside, stays within a limit that the rows do not fit."""

import json

import pytest
from harness import HEADRACE, SANITIZED, headrace

from bench import workloads
from bench.data import Table
from bench.jobs import Failure, Job, Settings, digest, node, sink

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


def multiplying_jobs():
    """Small inputs, of which a step makes far more bytes than the limit."""
    long_text = ("string", "repeat('x', 50000) || i")
    keys = Table("keys", 3000, {"k": ("int", "i"), "v": ("int", "i % 20")})
    texts = Table("texts", 20, {"v": ("int", "i % 20"), "text": long_text})
    sums = "\n".join(f"emit m{n} = sum(v * {n}.5)" for n in range(300))

    def joined(driver, build):
        key, text = ("d", "b") if driver is keys else ("b", "d")
        cxl = f"emit k = {key}.k\nemit text = {text}.text"
        return workloads.join("step", driver.name, build.name, "d.v == b.v", cxl)

    def windowed(cxl, *group_by):
        return node("transform", "step", "keys", analytic_window={"group_by": group_by}, cxl=cxl)

    items = 'emit each n in "x,".repeat(150).split(",") { emit item = n }'
    jobs = {
        "long build rows": ([keys, texts], [joined(keys, texts)]),
        "long driver rows": ([keys, texts], [joined(texts, keys)]),
        "a sort of long rows": (
            [keys, texts],
            [joined(keys, texts), node("sort", "sorted", "step", by=["k"])],
        ),
        "emit each": ([texts], [node("transform", "step", "texts", cxl=items)]),
        "many totals": ([keys], [workloads.totals(["k"], "keys", sums)]),
        "many window totals": ([keys], [windowed(sums.replace("sum", "$window.sum"), "k")]),
        "a window's length": ([keys], [windowed("emit n = $window.distinct(k).length()")]),
        "a window's array": ([keys], [windowed("emit n = $window.collect(k)[k]")]),
    }
    return {
        name: Job(tables, [*nodes, sink(nodes[-1]["name"], path="out/out.csv.zst")])
        for name, (tables, nodes) in jobs.items()
    }


@pytest.mark.parametrize("name", multiplying_jobs())
def test_batches_are_sized_by_bytes(name, settings):
    assert multiplying_jobs()[name].run(settings, "48M")[0].peak_mb <= 1.1 * 48


def test_matches_that_cannot_fit_are_named(settings):
    many = Table("many", 60_000, {"k": ("int", "7"), "n": ("int", "i")})
    one = Table("one", 1, {"k": ("int", "7")})
    collect = node("combine", "all", {"a": "one", "b": "many"}, where="a.k == b.k", match="collect")
    count = node("transform", "count", "all", cxl="emit b = b.length()")
    with pytest.raises(Failure, match=r"(?s)E310.*row 1 of .*a.k = 7"):
        Job([one, many], [collect, count]).run(settings, "24M")
    Job([one, many], [collect, count]).run(settings, "256M")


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


def dozen_joins(large_at, small_format):
    """Twelve look-ups in a chain. Eleven are tiny, and one takes about half of a limit of 64M."""
    driver = Table("driver", 500_000, {"k": ("int", "i // 2 * 1021"), "v": ("int", "0")})
    tables, joins = [driver], []
    for n in range(12):
        rows, form = (250_000, "csv") if n == large_at else (50, small_format)
        # Dense keys would take less room.
        key = "i * 1021" if n == large_at else "i"
        tables.append(Table(f"table{n}", rows, {"k": ("int", key), "v": ("int", "i % 9")}, form))
        where = "d.k == b.k" if n == large_at else "d.v == b.k"
        cxl = "emit k = d.k\nemit v = (d.v + b.v + d.k) % 50"
        before = joins[-1]["name"] if joins else "driver"
        joins.append(workloads.join(f"join{n}", before, f"table{n}", where, cxl))
    return Job(tables, joins)


# The size of a compressed file says nothing, so those joins give back their shares only once built.
@pytest.mark.parametrize(
    ("large_at", "small_format"), [(0, "csv"), (11, "csv"), (11, "csv.gz")], ids=str
)
def test_a_large_join_borrows_what_small_ones_leave(large_at, small_format, settings, tmp_path):
    job = dozen_joins(large_at, small_format)

    def spilled(limit):
        flags = ["--analyze", "--format", "json", "--threads", 2, "--memory-limit", limit]
        plan = headrace("explain", tmp_path / "job.yaml", *flags)
        return json.loads(plan.stdout)["run"]["bytes_spilled"]

    assert job.run_in(tmp_path, settings, "64M").peak_mb <= 1.1 * 64
    assert spilled("64M") == 0 < spilled("32M")
    assert job.run(settings, "32M")[1] == digest(tmp_path / "out")
