"""What Sinks write, against plain references, on data large enough for many pieces."""

import csv
import io
import json
import random

import pytest
from harness import run_every_way, write_files
from jobs import run

WAYS = {
    "one thread": ["--threads", "1"],
    "many threads": ["--threads", "5"],
    "small batches": ["--threads", "7", "--batch-size", "13"],
}


def pipeline(**sinks):
    schema = [{"name": "key", "type": "int"}, {"name": "text", "type": "string"}]
    nodes = [{"type": "source", "name": "in", "config": {"glob": "in/*.csv", "schema": schema}}]
    nodes += [{"type": "sink", "name": n, "input": "in", "config": c} for n, c in sinks.items()]
    return json.dumps({"nodes": nodes})


def csv_line(cells):
    def cell(text):
        return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text

    return ",".join(cell(str(each)) for each in cells) + "\n"


def random_files(rng, with_extras):
    """Input files that differ in their undeclared columns, and all their rows."""

    def text():
        alphabet = rng.choice(["abc é", "abcdefghijklmnop" * 3 + ',"\r\n\\\t\x01'])
        return "".join(rng.choices(alphabet, k=rng.choice([0, 3, 15, 16, 17, 32, 33, 90])))

    files, rows, key = {}, [], 0
    for number in range(8):
        extras = rng.sample("uvwxyz", rng.randrange(3)) if with_extras else []
        lines = [csv_line(["key", "text", *extras])]
        for _ in range(rng.choice([0, 1, 700])):
            key += rng.random() < 0.1
            rows.append({"key": key, "text": text(), **{name: text() for name in extras}})
            lines.append(csv_line(rows[-1].values()))
        files[f"in/{number}.csv"] = "".join(lines)
    return files, rows


@pytest.mark.parametrize("seed", range(4))
def test_rows_read_back(seed, tmp_path):
    files, rows = random_files(random.Random(seed), with_extras=True)
    sinks = {
        "csv": {"path": "out.csv"},
        "json": {"path": "out.json"},
        "pretty": {"path": "pretty.json", "options": {"pretty": True}},
        "parts": {"path": "part.csv", "split": {"max_bytes": 20_000}},
    }
    write_files(tmp_path, {**files, "pipeline.yaml": pipeline(**sinks)})
    outputs = {name: data.decode() for name, data in run_every_way(tmp_path, ways=WAYS).items()}

    header = list({name: None for row in rows for name in row})
    lines = [csv_line(row.get(name, "") for name in header) for row in rows]
    assert outputs["out.csv"] == csv_line(header) + "".join(lines)
    parts = [text for name, text in outputs.items() if name.startswith("part_")]
    assert "".join(part.removeprefix(csv_line(header)) for part in parts) == "".join(lines)
    assert json.loads(outputs["out.json"]) == rows
    assert outputs["pretty.json"] == json.dumps(rows, indent=2, ensure_ascii=False) + "\n"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("grouped", [False, True])
def test_parts_end_where_a_plain_loop_ends_them(seed, grouped, tmp_path):
    rng = random.Random(seed)
    files, rows = random_files(rng, with_extras=False)
    split = {"max_records": rng.randrange(100, 200), "max_bytes": rng.randrange(3000, 6000)}
    sink = {"path": "out.csv", "split": split | ({"group_key": "key"} if grouped else {})}
    write_files(tmp_path, {**files, "pipeline.yaml": pipeline(out=sink)})

    parts, count, last_key = [b"key,text\n"], 0, None
    for row in rows:
        full = count >= split["max_records"] or len(parts[-1]) >= split["max_bytes"]
        if full and not (grouped and row["key"] == last_key):
            parts.append(b"key,text\n")
            count = 0
        parts[-1] += csv_line(row.values()).encode()
        count, last_key = count + 1, row["key"]
    assert list(run_every_way(tmp_path, ways=WAYS).values()) == parts


def test_a_row_longer_than_a_block_is_widened(tmp_path):
    long = 'a,"\n' * 200_000
    files = {"in/a.csv": "key,text\n" + csv_line([1, long]), "in/b.csv": "key,text,late\n2,b,c\n"}
    write_files(tmp_path, {**files, "pipeline.yaml": pipeline(out={"path": "out.csv"})})
    written = run_every_way(tmp_path, ways=WAYS)["out.csv"].decode()
    csv.field_size_limit(len(written))
    expected = [["key", "text", "late"], ["1", long, ""], ["2", "b", "c"]]
    assert list(csv.reader(io.StringIO(written, newline=""))) == expected


def test_a_precision_without_a_scale_bounds_a_parquet_column(tmp_path):
    write_files(tmp_path, {"in.csv": "n\n300\n"})
    source = {"path": "in.csv", "schema": [{"name": "n", "type": "int"}]}
    sink = {"path": "out.parquet", "schema": [{"name": "n", "type": "decimal", "precision": 2}]}
    assert "precision of 2" in run(tmp_path, source, sink, exit_code=4).stderr
