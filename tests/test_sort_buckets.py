"""Sorts that are large enough to deal their rows into buckets, against Arrow's stable sort."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from harness import headrace

ROWS = 1_200_000
SOURCE = "- {type: source, name: rows, config: {path: in.parquet}}\n"
SINK = "- {type: sink, name: out, input: step, config: {path: out.parquet}}\n"
# With 110M the memory runs out while the buckets fill.
WAYS = [["--threads", "2"], ["--threads", "1", "--memory-limit", "110M"]]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    draw = np.random.default_rng(0)
    ids = np.arange(ROWS)
    even = draw.integers(-40_000, 40_000, ROWS)
    notes = pa.array(["", "n" * 30, "n" * 250, "n" * 3000])
    table = pa.table(
        {
            "id": ids,
            "even": even,
            "crowded": np.where(draw.random(ROWS) < 0.5, 7, even),
            "drifting": np.where(ids < ROWS * 0.6, even, ids),
            "nullable": pa.array(draw.normal(size=ROWS), mask=draw.random(ROWS) < 0.1),
            "text": pa.array(even).cast(pa.string()),
            "note": notes.take(draw.choice(4, ROWS, p=[0.9, 0.09, 0.009, 0.001])),
        }
    )
    folder = tmp_path_factory.mktemp("buckets")
    pq.write_table(table, folder / "in.parquet", row_group_size=50_000)
    return folder


def results(folder, step, tmp_path):
    (tmp_path / "in.parquet").symlink_to(folder / "in.parquet")
    (tmp_path / "job.yaml").write_text(f"nodes:\n{SOURCE}- {step}\n{SINK}")
    for flags in WAYS:
        done = headrace("run", "job.yaml", "--force", *flags, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        yield pq.read_table(tmp_path / "out.parquet")


@pytest.mark.large
@pytest.mark.parametrize(
    ("key", "order"),
    [
        ("even", "desc"),
        ("crowded", "asc"),
        ("drifting", "asc"),
        ("nullable", "asc"),
        ("text", "asc"),
    ],
)
def test_sort(key, order, folder, tmp_path):
    table = pq.read_table(folder / "in.parquet")
    expected = table.sort_by([(key, f"{order}ending")])
    by = f"{{field: {key}, order: {order}, null_order: last}}"
    step = f"{{type: sort, name: step, input: rows, config: {{by: [{by}]}}}}"
    for result in results(folder, step, tmp_path):
        assert result.cast(table.schema).equals(expected)


def test_a_window_returns_its_rows_to_their_sequence(folder, tmp_path):
    table = pq.read_table(folder / "in.parquet", columns=["id", "even"])
    window = "analytic_window: {group_by: [even]}, select: [id, first]"
    config = f"{{{window}, cxl: emit first = $window.min(id)}}"
    firsts = table.group_by("even").aggregate([("id", "min")])
    expected = firsts["id_min"].take(pc.index_in(table["even"], firsts["even"].combine_chunks()))
    step = f"{{type: transform, name: step, input: rows, config: {config}}}"
    for result in results(folder, step, tmp_path):
        assert result["id"].equals(table["id"]) and result["first"].equals(expected)
