"""Files as people save them give the rows of the clean file, or a message that names the option."""

import csv
import datetime
import io
import json
import random

import pytest
from harness import headrace, run_every_way, write_files

SCHEMA = (
    "[{name: id, type: int}, {name: città, type: string}, {name: amount, type: float},"
    " {name: day, type: date}]"
)
NAMES = ["id", "città", "amount", "day"]
ROWS = [
    [1, "Zürich; 𝄞", 1.5, "2024-01-31"],
    [2, ' a, "b" ', -20.25, "2024-02-03"],
    [30, "", 1000.5, "2023-12-01"],
]
CLEAN = (
    'id,città,amount,day\n1,Zürich; 𝄞,1.5,2024-01-31\n2," a, ""b"" ",-20.25,2024-02-03\n'
    "30,,1000.5,2023-12-01\n"
).encode()
DELIMITERS = {"csv": ",", "tsv": "\t"}
FORMATS = ["csv", "tsv", "json", "ndjson"]


def pipeline(path, schema=SCHEMA, options="", more=""):
    return (
        "nodes:\n"
        "  - {type: source, name: rows,\n"
        f"     config: {{{path}, schema: {schema}, options: {{{options}}}}}}}\n"
        f"  - {{type: sink, name: out, input: rows, config: {{path: out.csv}}}}\n{more}"
    )


def text_of(kind, names=NAMES, rows=ROWS, delimiter=None):
    if kind in DELIMITERS:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter or DELIMITERS[kind], lineterminator="\n")
        writer.writerows([names, *rows])
        return text.getvalue()
    lines = [json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) for row in rows]
    return "\n".join(lines) + "\n" if kind == "ndjson" else "[\n" + ",\n".join(lines) + "\n]\n"


def dates_as(pattern):
    rows = [[*row[:3], datetime.date.fromisoformat(row[3]).strftime(pattern)] for row in ROWS]
    return lambda kind: text_of(kind, rows=rows)


def above(lines):
    return lambda kind: lines.replace("|", DELIMITERS[kind]) + text_of(kind)


def padded(kind):
    return text_of(kind, rows=[[f" {i}", s, f"{x}\u00a0", f" {d} "] for i, s, x, d in ROWS])


def with_empty_rows(kind):
    header, rest = text_of(kind).split("\n", 1)
    empty = '|||\n  \n""|""|""|""\n | | | \n'.replace("|", DELIMITERS[kind])
    return f"{header}\n{empty}{rest}{empty}"


def spaced(kind):
    rows = [row.replace('"', '""') for row in ["Zürich; 𝄞", ' a, "b" ', ""]]
    lines = [
        NAMES,
        *([str(r[0]), f'"{s}"', str(r[2]), r[3]] for r, s in zip(ROWS, rows, strict=True)),
    ]
    return "".join(f"{DELIMITERS[kind]} ".join(line) + "\n" for line in lines)


# Each has what a run says of it, if anything.
OF_ANY_FORMAT = {
    "clean": (text_of, None),
    "bom": (lambda kind: "\ufeff" + text_of(kind), None),
    "utf-16-le": (lambda kind: ("\ufeff" + text_of(kind)).encode("utf-16-le"), "UTF-16"),
    "utf-16-be": (lambda kind: ("\ufeff" + text_of(kind)).encode("utf-16-be"), "UTF-16"),
    "crlf": (lambda kind: text_of(kind).replace("\n", "\r\n"), None),
    "cr": (lambda kind: text_of(kind).replace("\n", "\r"), None),
    "no last line end": (lambda kind: text_of(kind).rstrip("\n"), None),
    "blank lines": (lambda kind: "\n" + text_of(kind).replace("\n", "\n\n"), None),
    "upper case": (lambda kind: text_of(kind, [name.upper() for name in NAMES]), "letter case"),
    "padded names": (lambda kind: text_of(kind, [f" {name} " for name in NAMES]), "letter case"),
    "padded values": (padded, "spaces around"),
    "slashes": (dates_as("%m/%d/%Y"), None),
    "dots": (dates_as("%d.%m.%Y"), "not spelt as usual"),
    "short month": (dates_as("%d-%b-%Y"), "not spelt as usual"),
    "long month": (dates_as("%B %d, %Y"), "not spelt as usual"),
    "digits alone": (dates_as("%Y%m%d"), "not spelt as usual"),
    "midnight": (dates_as("%Y-%m-%d 00:00:00"), "not spelt as usual"),
}
OF_TABLES = {
    "empty rows": (with_empty_rows, "rows that are empty"),
    "spaced": (spaced, "space after each delimiter"),
    "title": (above('Sales, "north\n\n'), "above the header"),
    "padded title": (above("Sales|||\nid|7||\n|||\n"), "above the header"),
    "sep line": (lambda kind: "sep=;\r\n" + text_of(kind, delimiter=";"), "`sep=`"),
    "semicolons": (lambda kind: text_of(kind, delimiter=";"), "took `;`"),
    "title and semicolons": (lambda kind: "Sales\n" + text_of(kind, delimiter=";"), "took `;`"),
    "comma for tab": (lambda kind: text_of("tsv" if kind == "csv" else "csv"), "as the delimiter"),
}
CASES = [(kind, name) for kind in FORMATS for name in OF_ANY_FORMAT]
CASES += [(kind, name) for kind in DELIMITERS for name in OF_TABLES]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_a_variation_gives_the_clean_rows_and_is_said_once(tmp_path, kind, name):
    make, said = (OF_ANY_FORMAT | OF_TABLES)[name]
    files = {f"{stem}.{kind}": make(kind) for stem in "ab"}
    write_files(tmp_path, {**files, "pipeline.yaml": pipeline(f"paths: [a.{kind}, b.{kind}]")})
    assert run_every_way(tmp_path) == {"out.csv": CLEAN + CLEAN.split(b"\n", 1)[1]}
    stderr = headrace("run", "pipeline.yaml", cwd=tmp_path).stderr
    assert stderr.count(said) == 1 if said else "warning" not in stderr


def test_the_pipeline_file_may_have_a_bom_and_crlf(tmp_path):
    text = "\ufeff" + pipeline("path: in.csv").replace("\n", "\r\n")
    write_files(tmp_path, {"in.csv": CLEAN, "pipeline.yaml": text})
    assert run_every_way(tmp_path) == {"out.csv": CLEAN}


@pytest.mark.parametrize(
    ("encoding", "letters"),
    [
        ("utf-16", "aé€𝄞"),
        ("windows-1252", "aé€Ÿ’"),
        ("iso-8859-1", "aé\x80ÿ"),
        ("utf-16be", "aé€𝄞"),
        ("utf-32", "aé€𝄞"),
        ("gb18030", "aé中𝄞"),
        ("iso-8859-15", "aé€Ÿ"),
    ],
)
def test_characters_survive_any_seam(tmp_path, encoding, letters):
    dice = random.Random(3)
    words = ("".join(dice.choices(letters, k=dice.randint(1, 40))) for _ in range(4000))
    text = "é\n" + "\n".join(words) + "\n"
    options = f"encoding: {encoding}, skip_rows: 1"
    files = {
        "in.csv": ("é" * 3000 + "\r\n" + text).encode(encoding),
        "pipeline.yaml": pipeline("path: in.csv", "[{name: é, type: string}]", options),
    }
    write_files(tmp_path, files)
    assert run_every_way(tmp_path) == {"out.csv": text.encode()}


@pytest.mark.parametrize("mark", ["#", "//"])
def test_comments_go_and_quoted_lines_stay(tmp_path, mark):
    dice = random.Random(4)
    pieces = ["a", '"', ",", "\n", "/", mark]
    rows = [["".join(dice.choices(pieces, k=4)) + "\n" + mark, f"{mark}b"] for _ in range(3000)]
    lines = [text_of("csv", row, []) for row in [["a", "b"], ["/", "x"], *rows]]
    noisy = "".join(f"{mark} it's \"open\n" * dice.randint(0, 2) + line for line in lines) + mark
    schema = "[{name: a, type: string}, {name: b, type: string}]"
    text = pipeline("path: in.csv", schema, f"comment: '{mark}'")
    write_files(tmp_path, {"in.csv": noisy, "pipeline.yaml": text})
    assert run_every_way(tmp_path) == {"out.csv": "".join(lines).encode()}


def read_cell(folder, kind, cell, options="", more=""):
    text = pipeline("path: in.csv", f"[{{name: x, type: {kind}}}]", options, more)
    write_files(folder, {"in.csv": f'x\n"{cell}"\n', "p.yaml": text})
    return headrace("run", "p.yaml", cwd=folder)


GERMAN = "decimal_separator: ',', thousands_separator: '.'"


@pytest.mark.parametrize(
    ("kind", "cell", "options", "value"),
    [
        ("int", "-5.00", "", "-5"),
        ("int", "1.200,0", GERMAN, "1200"),
        ("bool", "t", "", "true"),
        ("bool", "F", "", "false"),
        ("float", "nan", "", "NaN"),
        ("float", "-Infinity", GERMAN, "-inf"),
        ("float", "+INF", "", "inf"),
        ("float", "1234567890123456800", "", "1234567890123456800"),
        ("float", "1234567890123456768", "", "1234567890123456800"),
        ("date", "31/01/2024", "", "2024-01-31"),
        ("date", "05-05-2024", "", "2024-05-05"),
        ("float", "1,234", "decimal_separator: ','", "1.234"),
        ("int", "1,234", "thousands_separator: ','", "1234"),
        ("int", "-12,34,567", "thousands_separator: ','", "-1234567"),
        ("decimal", "1.234", GERMAN, "1234"),
        ("decimal", " -1.234.567,50 ", GERMAN, "-1234567.50"),
        ("int", "1\u202f234", "thousands_separator: ' '", "1234"),
        ("date_time", "31.01.2024 08:30", "", "2024-01-31T08:30:00"),
        ("date_time", "1/31/2024 8:30:05 PM", "", "2024-01-31T20:30:05"),
        ("date_time", "2024-01-31 08:30:00 +0100", "", "2024-01-31T07:30:00"),
        ("date_time", "Wed, 31 Jan 2024 08:30:00 GMT", "", "2024-01-31T08:30:00"),
    ],
)
def test_a_cell_is_read(tmp_path, kind, cell, options, value):
    assert read_cell(tmp_path, kind, cell, options).returncode == 0
    assert (tmp_path / "out.csv").read_text() == f"x\n{value}\n"


@pytest.mark.parametrize(
    ("kind", "cell", "options", "said"),
    [
        ("float", "1,234", "", '1.234, set `decimal_separator: ","`; if it means 1234, set `thous'),
        ("int", "1,234", "", 'if it means 1234, set `thousands_separator: ","`'),
        ("float", "1.234,5", "", '`decimal_separator: ","` and `thousands_separator: "."`'),
        ("float", "1.5", "decimal_separator: ','", '`decimal_separator: "."`'),
        ("float", "1,5", "thousands_separator: ','", '`decimal_separator: ","`'),
        ("float", "0,123", "thousands_separator: ','", '`decimal_separator: ","`'),
        ("float", "n/a", "", "`null_values`"),
        ("int", "5.5", "", "cannot read"),
        ("int", "1.23457E+11", "", "cannot read"),
        ("int", "NaN", "", "cannot read"),
        ("float", "1e999", "", "cannot read"),
        ("float", "9007199254740993", "", "would have to be rounded"),
        ("date", "1/2/24", "", "year has two digits"),
        ("date", "2024-01-31 08:30:00", "", "cannot read"),
        ("date", "2024-01-31T02:00:00+02:00", "", "cannot read"),
    ],
)
def test_a_cell_is_refused(tmp_path, kind, cell, options, said):
    done = read_cell(tmp_path, kind, cell, options)
    assert done.returncode == 4 and said in done.stderr, done.stderr


@pytest.mark.parametrize("strategy", ["fail_fast", "continue"])
@pytest.mark.parametrize(
    ("kind", "cell", "formats", "said"),
    [
        ("date", "01/02/2024", "[]", '"%d/%m/%Y"` or `format: "%m/%d/%Y"'),
        ("date", " 3-1-2024", "[]", '"%d-%m-%Y"'),
        ("date_time", "03/01/2024 08:30", "[]", '"%d/%m/%Y %H:%M"'),
        ("date_time", "03/01/2024 8:30 PM", "['%d/%m/%Y']", '"%d/%m/%Y %I:%M %p"'),
        ("date", "01.31.2024", "[]", "only month-first"),
        ("date", "01/31/2024", "['%d/%m/%Y']", "only month-first"),
    ],
)
def test_a_date_in_doubt_ends_the_run(tmp_path, strategy, kind, cell, formats, said):
    more = f"pipeline: {{date_formats: {formats}}}\n"
    more += f"error_handling: {{strategy: {strategy}, dlq: {{path: bad.csv}}}}\n"
    done = read_cell(tmp_path, kind, cell, more=more)
    assert done.returncode == 4 and said in done.stderr, done.stderr
    assert not (tmp_path / "out.csv").exists()
