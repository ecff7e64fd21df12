"""`headrace init`, then `headrace run`: every value must come out as it went in."""

import codecs
import csv
import gzip
import io
import json
import random
from dataclasses import dataclass
from decimal import Decimal

import polars
import pytest
import yaml
from harness import headrace, write_files


@dataclass
class Started:
    text: str
    source: dict
    rows: list

    @property
    def columns(self):
        return {column["name"]: column for column in self.source["schema"]}

    @property
    def comments(self):
        lines = (line.strip() for line in self.text.splitlines())
        return " ".join(line[2:] for line in lines if line.startswith("# "))

    def values(self, index=1):
        return [row[index] for row in self.rows[1:]]


def start(folder, content, *flags, name="in.csv", output="out.csv", exit_code=0):
    write_files(folder, {name: content})
    made = headrace("init", name, *flags, cwd=folder)
    assert made.returncode == 0, made.stderr
    write_files(folder, {"p.yaml": made.stdout})
    ran = headrace("run", "p.yaml", "--quiet", cwd=folder)
    assert ran.returncode == exit_code, made.stdout + ran.stderr
    with open(folder / output, newline="", encoding="utf-8") as written:
        rows = list(csv.reader(written))
    return Started(made.stdout, yaml.safe_load(made.stdout)["nodes"][0]["config"], rows)


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **options}).writerows(rows)
    return text.getvalue()


def one_column(values, **options):
    return as_csv([["id", "v"], *enumerate(values)], **options)


KEPT = [
    (["12", "-7", "0"], "int"),
    (["12", ""], {"nullable": "int"}),
    (["1.50", "20.00"], "decimal"),
    (["1.1", "1.10"], "decimal"),
    (["0.25", "3.5", "7"], "float"),
    (["0.30000000000000004", "1.5"], "float"),
    (["0.1234567890123456789", "1.5"], "decimal"),
    (["9007199254740993", "1.5"], "decimal"),
    (["0." + "1" * 45, "1.5"], "string"),
    (["1e-400", "1.5"], "string"),
    (["1.5", "NaN", "-inf"], "float"),
    (["inf", "NaN"], "string"),
    (["true", "false"], "bool"),
    (["2024-02-29", "9999-12-31"], "date"),
    (["2024-02-29T10:00:00", "2024-03-01T10:00:00.250"], "date_time"),
    (["10115", "01067"], "string"),
    (["1", "+1"], "string"),
    (["4111111111111111", "5"], "string"),
    (["1E5", "2E3"], "string"),
    (["0041", "1E00"], "string"),
    (["yes", "no"], "string"),
    (["TRUE", "yes"], "string"),
    (["DE", "NA", ""], "string"),
    (["555 123 456", "555 987 654"], "string"),
    (["192.168.100.200", "10.100.200.250"], "string"),
    (["4711-1-2", "4712-3-4"], "string"),
    (["2024-02-30", "2024-02-01"], "string"),
    (["2024-02-01", "2024-02-01T10:00:00"], "string"),
    (["2024-02-01T10:00:00+01:00"], "string"),
    (["2024-02-01T10:00:00.1234567891"], "string"),
    (["13/01/2024", "01/13/2024"], "string"),
    ([" padded ", 'a "b",\nc'], "string"),
]


@pytest.mark.parametrize(("values", "kind"), KEPT, ids=lambda each: str(each)[:40])
def test_values_stay_as_written(tmp_path, values, kind):
    started = start(tmp_path, one_column(values))
    assert started.columns["v"]["type"] == kind
    assert started.values() == values


@pytest.mark.parametrize(
    ("values", "written"),
    [
        (["01/02/2024", "13/02/2024"], ["2024-02-01", "2024-02-13"]),
        (["01/02/2024", "1/13/2024"], ["2024-01-02", "2024-01-13"]),
        (["01.02.2024"], ["2024-02-01"]),
        (["3-Feb-2024"], ["2024-02-03"]),
        (["March 5, 2024"], ["2024-03-05"]),
        (["31.01.2024 08:30"], ["2024-01-31T08:30:00"]),
        (["1/31/2024 8:30 PM"], ["2024-01-31T20:30:00"]),
        (["1,5", "1.234,25"], ["1.5", "1234.25"]),
        (["1,234.50", "7.00"], ["1234.50", "7.00"]),
        (["1\u00a0234,50", "7,00"], ["1234.50", "7.00"]),
        (["1,234,567", "12"], ["1234567", "12"]),
        (["1.5e-3", "2e+3"], ["0.0015", "2000"]),
        ([" 5", "6 "], ["5", "6"]),
        (["5", "NA", "\\N"], ["5", "", ""]),
    ],
    ids=lambda each: each[0],
)
def test_numbers_and_dates_keep_their_value(tmp_path, values, written):
    assert start(tmp_path, one_column(values, delimiter=";")).values() == written


@pytest.mark.parametrize(
    ("values", "advice"),
    [
        (["1,234", "12"], 'thousands_separator: ","'),
        (["1,5", "2,25"], 'decimal_separator: ","'),
        (["01/02/2024", "03/04/2024"], '"%d/%m/%Y"'),
        (["1.10"] * 30 + ["#REF!"], "#REF!"),
    ],
)
def test_what_is_ambiguous_stays_text_and_a_comment_says_so(tmp_path, values, advice):
    started = start(tmp_path, one_column(values))
    assert started.values() == values
    assert advice in started.comments


def test_a_point_that_may_part_thousands_stays_text(tmp_path):
    started = start(tmp_path, "k;v\n1;1.234\n2;12.500\n")
    assert started.columns["v"]["type"] == "string"
    assert 'decimal_separator: "."' in started.comments
    assert start(tmp_path, "v;w\n1.234;0.5\n").columns["v"]["type"] == "decimal"


@pytest.mark.parametrize(
    ("encoding", "line"),
    [
        ("cp1251", "Съешь же ещё этих мягких французских булок да выпей чаю"),
        ("shift_jis", "東京都の天気は晴れです。明日は雨が降るでしょう"),
    ],
)
@pytest.mark.parametrize("name", ["in.csv", "in.ndjson"])
def test_an_encoding_is_guessed_and_shown(tmp_path, encoding, line, name):
    text = one_column([line]) if name == "in.csv" else f'{{"id": 1, "v": "{line}"}}\n'
    assert start(tmp_path, text.encode(encoding), name=name).values() == [line]
    said = headrace("init", name, cwd=tmp_path).stderr
    assert "W520" in said and line[:8] in said


def test_a_bad_byte_in_utf_8_fails_only_its_row(tmp_path):
    started = start(tmp_path, "id,v\n1,Köln\n".encode() + b"2,K\xf6ln\n", exit_code=2)
    assert started.values() == ["Köln"]


def test_a_later_file_may_not_lose_its_zeros(tmp_path):
    start(tmp_path, one_column([10115]))
    write_files(tmp_path, {"in.csv": one_column(["01067"])})
    done = headrace("run", "p.yaml", cwd=tmp_path)
    assert done.returncode == 4 and "leading zeros" in done.stderr


def test_a_null_word_in_a_text_column_stays(tmp_path):
    rows = [["country", "n"], ["NA", "NA"], ["DE", "5"]]
    assert start(tmp_path, as_csv(rows)).rows == rows


TABLE = [
    ["id", "city", "day", "amount"],
    ["1", "Köln", "2024-01-31", "12.50"],
    ["2", "Café; bar, € inn", "2024-02-01", "7.00"],
    ["3", "Oslo", "2024-02-02", ""],
]


def table_variations(delimiter):
    clean = as_csv(TABLE, delimiter=delimiter)
    header, body = clean.split("\n", 1)
    return {
        **text_variations(clean),
        "cr": clean.replace("\n", "\r"),
        "windows-1252": clean.encode("cp1252"),
        "empty rows": f"{header}\n{delimiter * 3}\n{body}{delimiter * 3}\n",
        "title": f"Sales, by city\n\n{clean}",
        "title with crlf": f"Sales\nJanuary\n\n{clean}".replace("\n", "\r\n"),
        "filled title": f"Sales{delimiter * 3}\n{delimiter * 3}\n{clean}",
        "sep line": f"sep={delimiter}\n{clean}",
        "comments": f"# exported\n{header}\n# checked\n{body}",
        "spaces in the header": header.replace(delimiter, f" {delimiter} ") + f"\n{body}",
        "delimiter after each row": f"{header}\n" + body.replace("\n", f"{delimiter}\n"),
        "spaces after delimiters": as_csv(TABLE, delimiter="\0")
        .replace("\0", f"{delimiter} ")
        .replace(TABLE[2][1], f'"{TABLE[2][1]}"'),
        "all quoted": as_csv(TABLE, delimiter=delimiter, quoting=csv.QUOTE_ALL),
    }


def text_variations(clean):
    return {
        "clean": clean,
        "bom": codecs.BOM_UTF8 + clean.encode(),
        "utf-16": clean.encode("utf-16"),
        "crlf": clean.replace("\n", "\r\n"),
        "no last line end": clean.rstrip("\n"),
        "blank lines": "\n" + clean.replace("\n", "\n\n"),
        "gzip": gzip.compress(clean.encode()),
    }


@pytest.mark.parametrize("variation", table_variations(","))
@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.tsv", "\t"), ("a.txt", ";")])
def test_variations_of_a_table(tmp_path, name, delimiter, variation):
    started = start(tmp_path, table_variations(delimiter)[variation], name=name)
    # Nothing says that the cell after a last delimiter is always empty, so it is a column.
    more = [["col_4"], [""], [""], [""]] if variation == "delimiter after each row" else [[]] * 4
    assert started.rows == [row + extra for row, extra in zip(TABLE, more, strict=True)]
    assert started.columns["day"]["type"] == "date"


def test_the_start_of_one_column_is_no_title(tmp_path):
    started = start(tmp_path, "route\nA|B\nC|4\nD|5\n")
    assert started.rows == [["route"], ["A|B"], ["C|4"], ["D|5"]]
    assert '`skip_rows: 1` and `delimiter: "|"`' in started.comments


def test_a_quoted_null_word_is_text(tmp_path):
    started = start(tmp_path, 'a,b,c\n"1","NA",NULL\n"3","4",5\n')
    assert started.rows[1:] == [["1", "NA", ""], ["3", "4", "5"]]


RECORDS = [
    {"id": 1, "to": {"zip": "0150"}, "day": "2024-01-31", "tags": ["a;b"], "mixed": 1, "x": 0.5},
    {"id": 2, "to": None, "day": "", "tags": [{"k": 1}], "mixed": "one", "x": 2, "late": True},
]
DOCUMENTS = {
    "array": json.dumps(RECORDS, indent=1) + "\n",
    "lines": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "objects": "".join(json.dumps(record, indent=1) + "\n" for record in RECORDS),
    "wrapper": json.dumps({"links": [{"a": 1}], "data": {"rows": RECORDS}, "count": 2}) + "\n",
}


@pytest.mark.parametrize("variation", text_variations(""))
@pytest.mark.parametrize("shape", DOCUMENTS)
def test_variations_of_json(tmp_path, shape, variation):
    started = start(tmp_path, text_variations(DOCUMENTS[shape])[variation], name="in.json")
    assert started.rows == [
        ["id", "to.zip", "day", "tags", "mixed", "x", "late"],
        ["1", "0150", "2024-01-31", '["a;b"]', "1", "0.5", ""],
        ["2", "", "", '[{"k":1}]', "one", "2", "true"],
    ]
    assert started.columns["day"]["type"] == {"nullable": "date"}


def test_json_numbers_keep_their_digits(tmp_path):
    text = '{"a": 12345678901234567890123, "b": 0.1234567890123456789, "c\\\\.d": "7"}\n'
    assert start(tmp_path, text, name="in.ndjson").rows == [
        ["a", "b", "c\\.d"],
        ["12345678901234567890123", "0.1234567890123456789", "7"],
    ]


def test_parquet_needs_no_schema(tmp_path):
    frame = polars.DataFrame({"zip": ["01067"], "tags": [["a;b"]]})
    frame.write_parquet(content := io.BytesIO())
    started = start(tmp_path, content.getvalue(), name="in.parquet")
    assert "schema" not in started.source
    assert started.rows == [["zip", "tags"], ["01067", '["a;b"]']]


def test_a_line_of_ndjson_that_is_not_json_is_set_aside(tmp_path):
    started = start(tmp_path, '// exported\n{"a": 1}\n', name="in.jsonl", exit_code=2)
    assert started.rows == [["a"], ["1"]]


def test_odd_names(tmp_path):
    names = [
        "a: b",
        "${HOME}",
        "$${X}",
        'say "hi"',
        "#",
        "null",
        "no",
        "x\ny",
        "a\\b",
        "[1]",
        "é\x85",
    ]
    rows = [names, ["1"] * len(names)]
    assert start(tmp_path, as_csv(rows), name="${HOME} [1].csv").rows == rows


def test_empty_and_repeated_names(tmp_path):
    started = start(tmp_path, ",a,a,a_2,col_0,\n1,2,3,4,5,6\n")
    assert started.rows == [["col_0_2", "a", "a_3", "a_2", "col_0", "col_5"], list("123456")]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1,a\n2,b\n", [["col_0", "col_1"], ["1", "a"], ["2", "b"]]),
        ("land,2023,2024\nDE,5,6\n", [["land", "2023", "2024"], ["DE", "5", "6"]]),
        ("a,b\n", [["a", "b"]]),
        ("name\nAda\nLee, Bo\nCy\n", [["name"], ["Ada"], ["Lee, Bo"], ["Cy"]]),
        ("amount\n1,5\n2,5\n", [["amount"], ["1.5"], ["2.5"]]),
        ("[id],[name]\n1,a\n", [["[id]", "[name]"], ["1", "a"]]),
        ("a,b\nx,y\n,\n", [["a", "b"], ["x", "y"]]),
    ],
)
def test_layouts(tmp_path, text, rows):
    assert start(tmp_path, text).rows == rows


def test_rows_that_cannot_be_read_are_set_aside(tmp_path):
    started = start(tmp_path, "a,b\n1,x\n2,y,z\n3,w\n", exit_code=2)
    assert started.values(0) == ["1", "3"]
    assert "row 2" in started.comments
    assert "y,z" in (tmp_path / "rejected.csv").read_text()


@pytest.mark.large
def test_the_last_row_counts_unless_sampled(tmp_path):
    text = one_column([*range(200_000), "Köln"]).encode("cp1252")
    assert start(tmp_path, text).values()[-1] == "Köln"
    sampled = headrace("init", "in.csv", "--sample", "10", cwd=tmp_path).stdout
    source = yaml.safe_load(sampled)["nodes"][0]["config"]
    assert source["schema"][1]["type"] == "int"
    assert "sort_order" not in source
    assert "# sort_order: [id]" in sampled


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("a,b\n2,x\n1,z\n3,y\n", None),
        ("a,b\n9,y\n10,x\n11,z\n", ["a"]),
        ("a,b\n3,y\n2,x\n1,z\n", [{"field": "a", "order": "desc"}]),
        ("n,g\n1,a\n5,a\n2,b\n3,b\n", ["g", "n"]),
    ],
)
def test_sort_order(tmp_path, text, order):
    started = start(tmp_path, text)
    assert started.source.get("sort_order") == order
    assert as_csv(started.rows) == text


def test_the_input_is_never_the_output(tmp_path):
    assert start(tmp_path, "a;b\n1;2\n", name="out.csv", output="out-2.csv").values() == ["2"]
    assert (tmp_path / "out.csv").read_text() == "a;b\n1;2\n"


def test_standard_input(tmp_path):
    write_files(tmp_path, {"p.yaml": headrace("init", "-", input="a;b\n1;2\n").stdout})
    assert headrace("run", "p.yaml", cwd=tmp_path, input="a;b\n3;4\n").returncode == 0
    assert (tmp_path / "out.csv").read_text() == "a,b\n3,4\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "no rows"), ("[]", "no rows"), (bytes(range(8)) * 99, "not text"), ('a\n"b', "quote")],
    ids=["empty", "no records", "binary", "open quote"],
)
def test_refusals(tmp_path, content, message):
    write_files(tmp_path, {"in.dat": content})
    done = headrace("init", "in.dat", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (4, "")
    assert message in done.stderr


@pytest.mark.parametrize("seed", range(20))
def test_random_number_like_texts_keep_their_value(tmp_path, seed):
    chance = random.Random(seed)

    def digits(most):
        return str(chance.randrange(10 ** chance.randint(1, most)))

    def cell(most, odd):
        whole = chance.choice(["", "-"]) + digits(most)
        forms = [whole, f"{whole}.{digits(most)}", f"{whole}.5e-{digits(2)}", "", f"0{digits(3)}"]
        return chance.choice(forms[:odd])

    makes = [(chance.choice([3, 9, 20, 30]), chance.randint(1, 5)) for _ in range(30)]
    rows = [[f"c{i}" for i in range(30)], *([cell(*make) for make in makes] for _ in range(6))]
    for given, written in zip(rows, start(tmp_path, as_csv(rows)).rows, strict=True):
        for before, after in zip(given, written, strict=True):
            is_code = before.startswith("0") and before[1:2].isdigit()
            assert before == after or (not is_code and Decimal(before) == Decimal(after))
