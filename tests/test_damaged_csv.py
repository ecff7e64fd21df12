"""Generated CSV with damaged quotes, delimiters and line ends, against a strict parser."""

import csv
import json
import random
import re

import jobs
import pytest
from harness import SANITIZED, WAYS, headrace, run_every_way, write_files

NAMES = ["a", "b", "c", "d"]
# RFC 4180, but a line may end in LF, CR or CR CR LF, and a quote inside a bare cell is plain text.
CELL = re.compile(r'(?:"((?:[^"]|"")*+)"|([^",\r\n][^,\r\n]*+)|)(,|\r\r\n|\r\n|\r|\n|\Z)')


def strict_lines(text):
    """The cells of each line, with None for a bare empty one. None if the text is not CSV."""
    lines, cells, at = [], [], 0
    while at < len(text) or cells:
        if not (match := CELL.match(text, at)):
            return None
        quoted, bare, end = match.groups()
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        if end != ",":
            lines.append(cells)
            cells = []
        at = match.end()
    return lines


def strict_rows(text, names):
    """The rows under that header, with the variations of docs/csv.md. None if there is a fault."""
    lines = strict_lines(text.strip("\r\n"))
    if not lines or lines[0] != names:
        return None
    rows = [row for row in lines[1:] if len(names) == 1 or row != [None]]
    filled = [row for row in rows if row != [None]]
    if filled and all(row[len(names) :] == [None] for row in filled):
        rows = [row[:-1] for row in filled]
    if len(names) > 1:
        rows = [row for row in rows if len(row) == len(names) or any(row)]
    return rows if all(len(row) == len(names) for row in rows) else None


def generated(dice, names):
    def cell():
        text = "".join(dice.choices('xxxxyz7,"\n\r', k=dice.choice([0, 1, 2, 2, 4, 60])))
        if dice.random() < 0.2 or re.search('[,"\r\n]', text):
            return '"' + text.replace('"', '""') + '"'
        return text

    end = dice.choice(["\n", "\n", "\r\n", "\r"])
    surplus = "," if dice.random() < 0.1 else ""
    rows = (",".join(cell() for _ in names) + surplus for _ in range(dice.randint(1, 12)))
    return end.join([",".join(names), *rows]) + end


def damaged(dice, text):
    for _ in range(dice.choice([1, 1, 1, 2, 3])):
        signs = [match.start() for match in re.finditer('[,"\r\n]', text)] or [0]
        at = dice.choice([dice.choice(signs), dice.randrange(len(text) + 1)])
        put = dice.choice(["", '"', '"', ",", "\n", "\r", "\r\n"])
        text = text[:at] + put + text[at + (dice.randint(0, 1) if put else 1) :]
    return text


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_run_that_succeeds_gives_the_rows_of_a_strict_parser(tmp_path, width):
    dice = random.Random(width)
    names = NAMES[:width]
    schema = [{"name": name, "type": "nullable(string)"} for name in names]
    source = {"path": "in.csv", "schema": schema, "on_unmapped": {"mode": "reject"}}
    jobs.job(tmp_path, source, {"path": "out.ndjson"}, f"emit row = [{', '.join(names)}]")
    rounds = 40 if SANITIZED else 200
    read = 0
    for _ in range(rounds):
        text = damaged(dice, generated(dice, names))
        way = dice.choice(list(WAYS))
        write_files(tmp_path, {"in.csv": text})
        done = headrace("run", "pipeline.yaml", *WAYS[way], cwd=tmp_path)
        expected = strict_rows(text, names)
        assert done.returncode == (4 if expected is None else 0), (way, text, done.stderr)
        if done.returncode == 0:
            lines = (tmp_path / "out.ndjson").read_text().splitlines()
            assert [json.loads(line)["row"] for line in lines] == expected, (way, text)
            read += 1
    assert rounds / 5 < read < rounds * 4 / 5


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_no_row_vanishes_into_a_stray_quote(tmp_path, line_end):
    dice = random.Random(5)
    good, bad = ["plain", '"a, b"', '"say ""hi"""', 'disk 5" wide'], ['"open', '"Live" set']
    cells = [dice.choice(bad if dice.random() < 0.2 else good) for _ in range(150)] + [good[1]]
    lines = ["n,title,v", *(f"{n},{cell},{n}" for n, cell in enumerate(cells, 1))]
    write_files(tmp_path, {"in.csv": line_end.join(lines)})
    schema = [{"name": "n", "type": "int"}, {"name": "title", "type": "string"}]
    handling = {"strategy": "continue", "dlq": {"path": "bad.csv"}}
    source = {"path": "in.csv", "schema": schema}
    jobs.job(tmp_path, source, {"path": "out.csv"}, error_handling=handling)
    files = run_every_way(tmp_path, exit_code=2)

    def column(file, name):
        return [int(row[name]) for row in csv.DictReader(files[file].decode().splitlines())]

    assert column("out.csv", "v") == [n for n, cell in enumerate(cells, 1) if cell in good]
    failed = [n for n, cell in enumerate(cells, 1) if cell in bad]
    assert column("bad.csv", "n") == column("bad.csv", "_cxl_dlq_source_row") == failed


@pytest.mark.parametrize("quoting", [csv.QUOTE_NONE, csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
def test_escaped_cells_survive_any_cut(tmp_path, quoting):
    dice = random.Random(quoting)

    def cell():
        return "".join(dice.choices('ab,"\\\n\r', k=dice.choice([0, 1, 3, 8, 150])))

    quote = None if quoting == csv.QUOTE_NONE else '"'
    rows = [{"a": "x" + cell(), "b": cell(), "undeclared": cell()} for _ in range(80)]
    with (tmp_path / "in.csv").open("w", newline="") as file:
        writer = csv.DictWriter(
            file, rows[0], quoting=quoting, quotechar=quote, escapechar="\\", doublequote=False
        )
        writer.writeheader()
        writer.writerows(rows)
    options = {"escape_char": "\\", "quote_char": quote or "none"}
    schema = [{"name": name, "type": "string"} for name in "ab"]
    source = {"path": "in.csv", "schema": schema, "options": options}
    jobs.job(tmp_path, source, {"path": "out.json"})
    assert json.loads(run_every_way(tmp_path)["out.json"]) == rows
