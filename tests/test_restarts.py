"""Groups that fail one after another, each because the one before is gone."""

import json

import pytest
from harness import IN_PIECES, headrace, write_files

PINNED = ["--now", "2024-01-01T00:00:00Z", "--batch-id", "b"]
# Nothing is kept in memory under forced spilling, so each round is then a whole attempt.
BY_ATTEMPTS = ["HEADRACE_FORCE_SPILL=1"]
CLUSTER = [IN_PIECES[0], "HEADRACE_PIECE_BYTES=150"]
# Each is a window's keys, and a value that is 0 next to a gap in `seq`, or next to a rejected row.
CASCADES = {
    "lag": (["lane"], "if seq - ($window.lag(1).seq ?? seq - 1) == 1 then 1 else 0"),
    "lead": (["lane"], "if ($window.lead(2).seq ?? seq + 2) - seq == 2 then 1 else 0"),
    "rank": (["lane"], "if $window.row_number() == 3 and seq > 2 then 0 else 1"),
    "kept values": (
        ["lane"],
        "if $window.row_number() == 3 and $window.collect(seq).contains(seq) then 0 else 1",
    ),
    "total": ([], "if seq == $window.max(seq) and seq > 17 then 0 else 1"),
}


def write_job(folder, keys, value):
    """Some groups have rows in both lanes, and the rows without a key stand alone."""
    rows = [
        f"{'' if (lane, seq) == (0, 15) else seq * 2 + (lane if seq % 7 else 0)},{lane},{seq}\n"
        for seq in reversed(range(24))
        for lane in (0, 1)
        if (lane, seq) not in [(0, 2), (1, 11)]
    ]
    schema = [{"name": name, "type": {"nullable": "int"}} for name in ("k", "lane", "seq")]
    window = {"group_by": keys, "sort_by": [{"field": "seq"}]}
    configs = [
        ("source", {"path": "in.csv", "schema": schema, "correlation_key": "k"}),
        ("transform", {"analytic_window": window, "cxl": f"emit sound = {value}"}),
        ("transform", {"cxl": "emit share = 1 / sound"}),
        ("sink", {"path": "out.csv"}),
    ]
    nodes = [
        {"type": kind, "name": f"n{i}", "config": config, **({"input": f"n{i - 1}"} if i else {})}
        for i, (kind, config) in enumerate(configs)
    ]
    errors = {"strategy": "continue", "dlq": {"path": "rejected.csv", "max_rate": 1}}
    pipeline = json.dumps({"error_handling": errors, "nodes": nodes})
    write_files(folder, {"pipeline.yaml": pipeline, "in.csv": "k,lane,seq\n" + "".join(rows)})


def outcome(folder, flags):
    done = headrace("run", "pipeline.yaml", *PINNED, *flags, cwd=folder)
    assert done.returncode == 2, done.stderr
    files = [(folder / name).read_text() for name in ("out.csv", "rejected.csv")]
    plan = headrace("explain", "pipeline.yaml", "--analyze", "--format", "json", *flags, cwd=folder)
    return files, json.loads(plan.stdout)["run"]["restarts"]


@pytest.mark.parametrize("case", CASCADES)
def test_a_cascade_through_a_window_takes_five_attempts(case, tmp_path):
    write_job(tmp_path, *CASCADES[case])
    expected, rounds = outcome(tmp_path, BY_ATTEMPTS)
    assert rounds > 4
    for flags in ([], ["--threads", "3", "--batch-size", "2"], CLUSTER):
        assert outcome(tmp_path, flags) == (expected, 4), flags
