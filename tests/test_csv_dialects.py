"""CSV as others want it written, and footers and long delimiters in what they send."""

import pytest
from conversions import as_csv, columns, query, refusal, through_init, write_job, written
from harness import run_every_way, write_files

SCHEMA = columns(n="int", t="nullable(string)", x="nullable(decimal)", at="date_time")
ROWS = 'n,t,x,at\n1,=Zoë;1,-1.50,2024-01-31T08:30:00\n2,"",,2024-01-31T08:30:00\n'
SOURCE = {"path": "in.csv", "schema": SCHEMA}
AT = "2024-01-31T08:30:00"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"line_separator": "crlf"}, ROWS.replace("\n", "\r\n").encode()),
        ({"include_bom": True}, ROWS.encode("utf-8-sig")),
        ({"encoding": "latin-1"}, ROWS.encode("latin-1")),
        ({"encoding": "cp037"}, ROWS.encode("cp037")),
        ({"encoding": "utf-16"}, ROWS.encode("utf-16")),
        ({"encoding": "utf-16be"}, ROWS.encode("utf-16-be")),
        ({"null_value": "2"}, ROWS.replace('2,"",', '"2","",2').encode()),
        ({"decimal_separator": ","}, ROWS.replace("-1.50", '"-1,50"').encode()),
        ({"quote_style": "never"}, ROWS.replace('"', "").encode()),
        (
            {"quote_style": "always"},
            f'"n","t","x","at"\n"1","=Zoë;1","-1.50","{AT}"\n"2","",,"{AT}"\n'.encode(),
        ),
        (
            {"quote_style": "non_numeric", "null_value": "NA"},
            f'"n","t","x","at"\n1,"=Zoë;1",-1.50,"{AT}"\n2,"",NA,"{AT}"\n'.encode(),
        ),
        (
            {"preset": "excel", "decimal_separator": ","},
            'n;t;x;at\r\n1;"\'=Zoë;1";-1,50;2024-01-31 08:30:00\r\n'
            '2;"";;2024-01-31 08:30:00\r\n'.encode("utf-8-sig"),
        ),
        (
            {"preset": "excel", "encoding": "cp1252", "line_separator": "lf"},
            ROWS.replace("=", "'=").replace("T", " ").encode("cp1252"),
        ),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_a_sink_option(tmp_path, options, expected):
    sink = {"path": "out.csv", "options": options}
    assert written(tmp_path, SOURCE, sink, {"in.csv": ROWS}) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_header_that_grows_keeps_the_options(tmp_path, encoding):
    files = {"in.ndjson": '{"t": null}\n{"t": "ë"}\n{"t": "-", "b": 1.5}\n{"c": [0.5, 2]}\n'}
    source = {"path": "in.ndjson", "schema": columns(t="nullable(string)")}
    options = {"encoding": encoding, "line_separator": "crlf", "null_value": "-"}
    options |= {"decimal_separator": ",", "delimiter": "|"}
    assert written(tmp_path, source, {"path": "out.csv", "options": options}, files) == (
        't|b|c\r\n-|-|-\r\në|-|-\r\n"-"|1,5|-\r\n-|-|0,5;2\r\n'.encode(encoding)
    )


def test_a_last_null_in_one_column_stays_a_row(tmp_path):
    source = {"path": "in.ndjson", "schema": columns(t="nullable(string)")}
    sink = {"path": "out.csv", "options": {"encoding": "utf-16", "line_separator": "crlf"}}
    assert written(tmp_path, source, sink, {"in.ndjson": '{}\n{"t": "a"}\n{}\n'}) == (
        't\r\n\r\na\r\n""\r\n'.encode("utf-16")
    )


@pytest.mark.parametrize(
    ("options", "exit_code", "cause"),
    [
        ({"encoding": "ascii"}, 4, "`=Zoë;1` in column `t`: ascii lacks one of its characters"),
        ({"quote_style": "never", "delimiter": ";"}, 4, "holds the delimiter"),
        ({"quote_style": "never", "decimal_separator": ","}, 1, "cells may need quotes"),
        ({"encoding": "cp1252", "include_bom": True}, 1, "has no byte order mark"),
        ({"null_value": "a,b"}, 1, "cannot hold the delimiter"),
        ({"line_separator": "none"}, 1, "end in `lf` or `crlf`"),
    ],
)
def test_what_a_sink_cannot_write(tmp_path, options, exit_code, cause):
    sink = {"path": "out.csv", "options": options}
    assert cause in refusal(tmp_path, SOURCE, sink, files={"in.csv": ROWS}, exit_code=exit_code)


def plain(**options):
    return {"path": "in.csv", "schema": columns(n="int", t="string"), "options": options}


@pytest.mark.parametrize("delimiter", ["||", "~|~", "¦", ", ", "\x01\x02"])
def test_a_long_delimiter(tmp_path, delimiter):
    lines = ["# it's \"a note", "n{0}t", '1{0}"a{0}b"', "2{0}x{1}", *["3{0}y"] * 20_000, '4{0}""']
    text = "\r\n".join(lines).format(delimiter, delimiter[:-1] + "z")
    write_job(tmp_path, plain(delimiter=delimiter, comment="#"), files={"in.csv": text})
    rows = run_every_way(tmp_path, ways={"plain": [], "small": ["--batch-size", "9"]})["out.csv"]
    assert rows.decode().replace('"', "").splitlines() == [
        *("n,t", f"1,a{delimiter}b", f"2,x{delimiter[:-1]}z", *["3,y"] * 20_000, "4,")
    ]


def test_a_failed_row_shows_its_long_delimiter(tmp_path):
    files = {"in.csv": b"n||t\n1||a||b\n2||\xfe\n3||c\n"}
    write_job(tmp_path, plain(delimiter="||"), files=files, error_handling={"strategy": "continue"})
    outputs = run_every_way(tmp_path, exit_code=2)
    assert outputs["out.csv"] == b"n,t\n3,c\n"
    assert b"1,a||b" in outputs["pipeline.rejected.csv"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("last", ["", "{0}", "{0}{0}\x1a"])
def test_a_footer_is_counted_in_lines(tmp_path, end, last):
    text = ('n,t{0}1,a{0}2,b{0}{0}Total "3' + last).format(end)
    assert as_csv(tmp_path, plain(skip_footer=2), {"in.csv": text}) == "n,t\n1,a\n2,b\n"


def test_columns_are_inferred_with_both(tmp_path):
    write_files(tmp_path, {"in.csv": "n::t\n1::a\n2::b\nend of file\n"})
    text = "SELECT sum(n) AS s FROM read_csv('in.csv', delim = '::', skip_footer = 1)"
    assert query(tmp_path, text) == "s\n3\n"


@pytest.mark.parametrize(
    ("last", "is_skipped", "is_noted"),
    [
        ("Total;1.003,75;", True, True),
        ("Summe;1.003,75", True, True),
        (";1.003,75;", True, True),
        ("Total Energies;7,00;TRUE", False, True),
        ("c;1.003,75;TRUE", False, False),
    ],
)
def test_init_notices_totals_and_bools(tmp_path, last, is_skipped, is_noted):
    write_files(tmp_path, {"in.csv": f"who;amount;paid\na;1.001,25;TRUE\nb;2,50;FALSE\n{last}\n"})
    pipeline, output = through_init(tmp_path, "in.csv")
    assert output.startswith("who,amount,paid\na,1001.25,true\nb,2.50,false\n")
    assert output.count("\n") == (3 if is_skipped else 4)
    assert ("skip_footer" in pipeline) == is_noted
