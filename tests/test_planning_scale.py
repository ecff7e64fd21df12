"""Planning takes memory in proportion to the job, and a stack that does not grow with it."""

import json
import resource

import pytest
from harness import SANITIZED, headrace, write_files
from jobs import peak_megabytes

pytestmark = pytest.mark.skipif(SANITIZED, reason="a sanitizer's memory and stack are its own")


def write_chain(folder, steps, strategy="fail_fast"):
    source = {"path": "in.csv", "schema": [{"name": "c0", "type": "int"}]}
    nodes = [{"type": "source", "name": "n0", "config": source}]
    for kind, config in [*steps, ("sink", {"path": "out.csv"})]:
        nodes.append(
            {"type": kind, "name": f"n{len(nodes)}", "input": nodes[-1]["name"], "config": config}
        )
    pipeline = {"error_handling": {"strategy": strategy}, "nodes": nodes}
    write_files(folder, {"in.csv": "c0\n1\n", "pipeline.yaml": json.dumps(pipeline, indent=1)})


def added_columns(count):
    return [("transform", {"cxl": f"emit c{n + 1} = c{n} + 1"}) for n in range(count)]


def totals(count):
    emits = "\n".join(f"emit s{n} = sum(c0 + {n})" for n in range(count))
    return [("aggregate", {"group_by": [], "cxl": emits})]


@pytest.mark.parametrize(
    ("steps", "count", "strategy"),
    [
        (added_columns, 2_000, "fail_fast"),
        (added_columns, 2_000, "continue"),
        (totals, 10_000, "fail_fast"),
    ],
)
def test_a_large_job_is_planned_in_little_memory(steps, count, strategy, tmp_path):
    write_chain(tmp_path, steps(count), strategy)
    assert peak_megabytes(tmp_path, verb="explain") < 100


def test_a_long_chain_runs_in_little_memory(tmp_path):
    write_chain(tmp_path, added_columns(2_000))
    assert peak_megabytes(tmp_path) < 100


def test_a_long_chain_is_planned_on_a_small_stack(tmp_path):
    def shrink_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (256 << 10, 256 << 10))

    write_chain(tmp_path, [("transform", {"cxl": "distinct\n" * 10_000 + "emit x = 1"})])
    done = headrace("explain", "pipeline.yaml", cwd=tmp_path, preexec_fn=shrink_stack)
    assert done.returncode == 0, done.stderr


def test_columns_keep_their_places_and_values_in_a_wide_row(tmp_path):
    overwrite = ("transform", {"cxl": "emit c3 = -c3\nemit c129 = -c129"})
    write_chain(tmp_path, [*added_columns(130), overwrite, ("transform", {"drop": ["c64"]})])
    assert headrace("run", "pipeline.yaml", cwd=tmp_path).returncode == 0
    row = {f"c{n}": -(n + 1) if n in (3, 129) else n + 1 for n in range(131) if n != 64}
    lines = [",".join(row), ",".join(map(str, row.values()))]
    assert (tmp_path / "out.csv").read_text().splitlines() == lines
