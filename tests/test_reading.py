"""Reading CSV against Python's `csv` module, and inputs that a test file cannot describe."""

import csv
import io
import json
import os
import random
import re
import resource
import threading
from datetime import date

import jobs
import pytest
from harness import WAYS, headrace, run_every_way, write_files


def pipeline(columns, **source):
    schema = [{"name": name, "type": kind} for name, kind in columns.items()]
    sink = {"path": "out.csv"}
    nodes = [
        {"type": "source", "name": "rows", "config": {"schema": schema, **source}},
        {"type": "sink", "name": "out", "input": "rows", "config": sink},
    ]
    return json.dumps({"nodes": nodes})


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_cells_survive_any_cut(tmp_path, quoting):
    draw = random.Random(quoting)

    def cell():
        return "".join(draw.choices('ab é€,,""\n\r', k=draw.choice([0, 1, 3, 8, 8, 8, 700])))

    rows = [["a", "b", "undeclared"], *([cell(), cell(), cell()] for _ in range(300))]
    job = pipeline({"a": "string", "b": "string"}, path="in.csv")
    write_files(tmp_path, {"in.csv": as_csv(rows, quoting=quoting), "pipeline.yaml": job})
    assert rows_of(run_every_way(tmp_path)["out.csv"]) == rows


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("quoted", [0, 0.1, 0.9, 1])
def test_short_and_long_numbers_mix_in_a_column(tmp_path, line_end, quoted):
    draw = random.Random(1)

    def number():
        return draw.randrange(-999, 99_999) * draw.choice([*[1] * 9, 10**9])

    def row():
        day = date.fromordinal(draw.randrange(738_800, 739_000))
        return [draw.choice([*[value] * 9, ""]) for value in (number(), number() / 100, day)]

    def line(cells):
        cells = (f'"{cell}"' if draw.random() < quoted else str(cell) for cell in cells)
        return ",".join(cells) + line_end * draw.choice([*[1] * 30, 2])

    rows = [["n", "x", "day"], *(row() for _ in range(1000))]
    kinds = {"n": "int", "x": "float", "day": "date"}
    job = pipeline({name: {"nullable": kind} for name, kind in kinds.items()}, path="in.csv")
    write_files(tmp_path, {"in.csv": "".join(map(line, rows)), "pipeline.yaml": job})
    expected = [[str(cell).removesuffix(".0") for cell in row] for row in rows]
    assert rows_of(run_every_way(tmp_path)["out.csv"]) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_first_inversion_is_found_at_any_seam(tmp_path, seed):
    draw = random.Random(seed)

    def key(row):
        return row[0], row[1] is None, -(row[1] or 0)

    names = ["", "a", "ab", "a" * 16, "a" * 17, "a" * 16 + "b", "é"]
    rows = sorted(
        ([draw.choice(names), draw.choice([None, *range(9)])] for _ in range(400)), key=key
    )
    for _ in range(3):
        rows.insert(draw.randrange(400), rows.pop(draw.randrange(400)))
    rows = [[*row, "x" * draw.randrange(150)] for row in rows]
    first = next(i for i in range(1, len(rows)) if key(rows[i]) < key(rows[i - 1]))
    order = ["k", {"field": "n", "order": "desc"}]
    job = pipeline({"k": "string", "n": {"nullable": "int"}}, path="in.csv", sort_order=order)
    header = ["k", "n", "rest"]
    write_files(tmp_path, {"in.csv": as_csv([header, *rows]), "pipeline.yaml": job})
    expected = as_csv([header, *sorted(rows, key=key)], lineterminator="\n")
    for flags in WAYS.values():
        done = headrace("run", "pipeline.yaml", *flags, cwd=tmp_path)
        assert re.findall(r"row (\d+) \(", done.stderr) == [str(first + 1), str(first)]
        assert (tmp_path / "out.csv").read_text() == expected


def test_an_open_quote_is_reported_without_reading_on(tmp_path):
    job = pipeline({"a": "string", "b": "string"}, path="in.csv")
    write_files(tmp_path, {"in.csv": 'a,b\n1,2\n3,"4\n5,6\n', "pipeline.yaml": job})
    os.truncate(tmp_path / "in.csv", 1 << 40)
    done = headrace("run", "pipeline.yaml", cwd=tmp_path, timeout=60)
    assert done.returncode == 4
    assert "more than 16" in done.stderr
    assert "in row 2" in done.stderr


def test_a_row_may_span_many_pieces(tmp_path):
    text = 'a,b\n1,"' + 'line, ""quoted""\n' * 200_000 + '"\n2,short\n'
    job = pipeline({"a": "int", "b": "string"}, path="in.csv")
    write_files(tmp_path, {"in.csv": text, "pipeline.yaml": job})
    assert run_every_way(tmp_path)["out.csv"] == text.encode()


def test_many_files_need_few_descriptors(tmp_path):
    files = {f"in/{n:04}.csv": f"n\n{n}\n" for n in range(500)}
    job = pipeline({"n": "int"}, glob="in/*.csv", sort_order=["n"])
    write_files(tmp_path, {**files, "pipeline.yaml": job})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    done = headrace("run", "pipeline.yaml", "--threads", "4", cwd=tmp_path, preexec_fn=limit)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out.csv").read_text().split() == ["n", *map(str, range(500))]


def run_while_feeding(folder, feed):
    """Runs the pipeline, and calls `feed` with the pipe `a.csv` once the run has opened it."""
    os.mkfifo(folder / "a.csv")

    def open_and_feed():
        with (folder / "a.csv").open("w") as pipe:
            feed(pipe)

    threading.Thread(target=open_and_feed, daemon=True).start()
    return headrace("run", "pipeline.yaml", "--batch-size", "16", cwd=folder, timeout=60)


@pytest.mark.parametrize("order", [[], ["n"]])
def test_a_named_pipe_is_read_and_can_be_repaired(tmp_path, order):
    numbers = list(range(20_000, 0, -1))
    write_files(tmp_path, {"pipeline.yaml": pipeline({"n": "int"}, path="a.csv", sort_order=order)})
    done = run_while_feeding(tmp_path, lambda pipe: print("n", *numbers, sep="\n", file=pipe))
    assert done.returncode == 0, done.stderr
    expected = sorted(numbers) if order else numbers
    assert (tmp_path / "out.csv").read_text().split() == ["n", *map(str, expected)]


@pytest.mark.parametrize("changed", ["", "n\n1\n", "n\n1\n2\n3\n"])
def test_a_file_that_changes_during_the_run_is_an_error(tmp_path, changed):
    job = pipeline({"n": "int"}, paths=["a.csv", "b.csv"])
    write_files(tmp_path, {"b.csv": "n\n1\n2\n", "pipeline.yaml": job})

    def feed(pipe):
        (tmp_path / "b.csv").write_text(changed)
        pipe.write("n\n0\n")

    done = run_while_feeding(tmp_path, feed)
    assert done.returncode == 4
    assert "b.csv changed while it was being read" in done.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_column_that_one_file_lacks_is_null_with_a_warning(tmp_path):
    write_files(tmp_path, {"1.csv": "k,amount\na,1\n", "2.csv": "k,total\nb,2\n"})
    schema = [{"name": "k", "type": "string"}, {"name": "amount", "type": "nullable(int)"}]
    source = {"glob": "?.csv", "schema": schema, "on_unmapped": {"mode": "drop"}}
    done = jobs.run(tmp_path, source, {"path": "out.csv"})
    assert (tmp_path / "out.csv").read_text() == "k,amount\na,1\nb,\n"
    assert "the header has no column `amount`" in done.stderr
    assert "the first such file is 2.csv" in done.stderr


@pytest.mark.parametrize(
    ("bad_rows", "limit", "exit_code"), [(50, {}, 2), (51, {}, 3), (51, {"max_rate": 1}, 2)]
)
def test_a_run_in_which_most_rows_fail_gives_the_first_reason(tmp_path, bad_rows, limit, exit_code):
    cells = ["1"] * (100 - bad_rows) + [f'"{n},""x"' for n in range(bad_rows)]
    write_files(tmp_path, {"in.csv": "\n".join(["n", *cells])})
    source = {"path": "in.csv", "schema": [{"name": "n", "type": "int"}]}
    handling = {"strategy": "continue", "dlq": {"path": "rejected.csv", **limit}}
    jobs.job(tmp_path, source, {"path": "out.csv"}, error_handling=handling)
    done = headrace("run", "pipeline.yaml", "--batch-size", "7", cwd=tmp_path)
    assert done.returncode == exit_code
    assert (tmp_path / "out.csv").exists() == (exit_code == 2)
    warns = bad_rows > 50
    assert (": 51 of 100 rows" in done.stderr) == warns
    assert ('the first failed in `n`: cannot read "0,"x" as int' in done.stderr) == warns


def test_an_empty_result_keeps_the_undeclared_columns_of_a_pipe(tmp_path):
    source = {"path": "-", "schema": [{"name": "n", "type": "int"}]}
    jobs.job(tmp_path, source, {"path": "-"}, "filter n > 5")
    done = headrace("run", "pipeline.yaml", cwd=tmp_path, input="n,city\n1,Oslo\n")
    assert (done.returncode, done.stdout) == (0, "n,city\n")
