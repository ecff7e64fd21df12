"""Workbooks as a Source."""

from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from conversions import (
    as_csv,
    check_damage_is_noticed,
    columns,
    once,
    query,
    refusal,
    through_init,
    write_job,
)
from harness import SANITIZED, headrace, run_every_way, write_files
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from workbooks import from_xml, text_cell, workbook, zipped

if not SANITIZED:
    import headrace as hr

ROWS = [["id", "day", "amount"], [1, date(2024, 1, 31), 12.5], [2, date(2024, 2, 1), -0.25]]
CLEAN = "id,day,amount\n1,2024-01-31,12.50\n2,2024-02-01,-0.25\n"
SCHEMA = columns(id="int", day="date", amount="decimal(12, 2)")


def source(schema=SCHEMA, **options):
    return {"path": "in.xlsx", "schema": schema, "options": options}


def moved(rows, right=0, down=0):
    return [[]] * down + [[None] * right + row for row in rows]


@pytest.mark.parametrize(
    ("book", "options"),
    [
        (workbook(ROWS), {}),
        (workbook(ROWS, epoch=CALENDAR_MAC_1904), {}),
        (workbook(ROWS, iso_dates=True), {}),
        (workbook(moved(ROWS, right=2, down=3)), {}),
        (workbook([["Ledger"], [date(2024, 3, 1)], [], *ROWS]), {"skip_rows": 2}),
        (workbook([["Ledger"], ["March"], [], *ROWS]), {}),
        (workbook([[" ID", "Day ", "AMOUNT"], ROWS[1], [], [" "], ROWS[2], [(None, "0")]]), {}),
        (workbook([ROWS[0], ["1", "31.01.2024", " 12.50"], [2.0, 45323, "-0.25"]]), {}),
        (workbook([ROWS[0], [1, 20240131, "12,5"], ROWS[2]]), {"decimal_separator": ","}),
        (workbook([*ROWS, [], ["Total", None, 12.25]]), {"skip_footer": 2}),
        (workbook(ROWS[1:]), {"has_header": False}),
        (workbook([[9] * 5, *[[9, *row, 9] for row in ROWS], [9] * 5]), {"range": "B2:D4"}),
        (workbook(Notes=[["x"]], March=ROWS), {"sheet": "march"}),
        (workbook(Notes=[["x"]], March=ROWS), {"sheet": 2}),
        (workbook(**{"2": ROWS, "1": [["x"]]}), {"sheet": "2"}),
        (workbook(**{"2023": [["x"]], "2024": ROWS}), {"sheet": 2024}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_variations_give_the_clean_rows(tmp_path, book, options):
    assert as_csv(tmp_path, source(**options), {"in.xlsx": book}) == CLEAN


@pytest.mark.parametrize(
    ("cell", "column", "text"),
    [
        (0.1 + 0.2, "decimal", "0.3"),
        (0.1 + 0.2, "float", "0.3"),
        (1.1 * 1.1, "decimal(12, 2)", "1.21"),
        ((10 / 3, "#,##0.00"), "decimal", "3.33"),
        ((1.005, '[$€-407]#,##0.00;[Red]"-"0'), "decimal(12, 2)", "1.01"),
        ((-2.345, "0.00"), "decimal(12, 2)", "-2.35"),
        ((1.08347, "0.00"), "decimal(12, 5)", "1.08347"),
        ((0.07126, "0.00%"), "decimal", "0.0713"),
        ((5.5e-17, "0.00"), "decimal", "0.00"),
        ((1234567.891, '#,##0,"k"'), "decimal", "1234567.891"),
        ((10 / 3, "0.00"), "float", "3.333333333333333"),
        ((1220, "00000"), "string", "01220"),
        ((1220, "00000"), "int", "1220"),
        (123456789012345, "string", "123456789012345"),
        (1e15, "int", "1000000000000000"),
        ((5, '0" days"'), "int", "5"),
        (True, "bool", "true"),
        (date(1900, 2, 28), "date", "1900-02-28"),
        (date(1900, 3, 1), "string", "1900-03-01"),
        (date(1850, 5, 6), "date", "1850-05-06"),
        (date(2024, 1, 2), {"type": "date", "format": "%Y-%d-%m"}, "2024-01-02"),
        (240102, {"type": "date", "format": "%y%m%d"}, "2024-01-02"),
        (date(2024, 1, 2), "date_time", "2024-01-02T00:00:00"),
        (datetime(2024, 1, 2), "date", "2024-01-02"),
        (datetime(2024, 1, 2, 23, 59, 59, 250000), "date_time", "2024-01-02T23:59:59.250"),
        (time(8, 30), "time", "08:30:00"),
        (timedelta(hours=26, minutes=30), "duration", "PT26H30M"),
        ("#N/A", {"type": "nullable(int)", "null_values": ["#N/A"]}, ""),
        (None, "nullable(string)", ""),
        (" a\nb ", "string", '" a\nb "'),
    ],
)
def test_a_cell_in_a_column(tmp_path, cell, column, text):
    book = workbook([["id", "x"], [1, cell]])
    assert once(tmp_path, source(columns(id="int", x=column)), {"in.xlsx": book}) == (
        f"id,x\n1,{text}\n"
    )


@pytest.mark.parametrize(
    ("cell", "column", "cause"),
    [
        ("#DIV/0!", "string", "the cell B2 holds the error #DIV/0!"),
        ("#N/A", "nullable(int)", "list it in `null_values`"),
        ("=1+1", "nullable(int)", "a formula whose value was not saved"),
        (12.345, "decimal(12, 2)", "rounded to the scale of 2 (cell B2)"),
        (datetime(2024, 1, 2, 8), "date", "2024-01-02T08:00:00"),
        (date(2024, 1, 2), "int", "2024-01-02"),
        ((60, "d-m-y"), "date", "1900-02-29"),
        (2024, "date", '"2024"'),
    ],
)
def test_a_cell_that_fails_its_row(tmp_path, cell, column, cause):
    files = {"in.xlsx": workbook([["id", "x"], [1, cell]])}
    assert cause in refusal(tmp_path, source(columns(id="int", x=column)), files=files)


def test_an_error_is_a_dead_letter_unless_its_column_is_dropped(tmp_path):
    files = {"in.xlsx": workbook([["id", "x"], [1, "#REF!"], [2, 5]])}
    config = source(columns(id="int"))
    write_job(tmp_path, config, files=files, error_handling={"strategy": "continue"})
    outputs = run_every_way(tmp_path, exit_code=2)
    assert outputs["out.csv"] == b"id,x\n2,5\n"
    assert b"#REF!" in outputs["pipeline.rejected.csv"]
    assert once(tmp_path, config | {"on_unmapped": {"mode": "drop"}}) == "id\n1\n2\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_strings_and_formulas_as_other_programs_write_them(tmp_path, encoding):
    rows = [
        text_cell("x"),
        '<c t="s"><v>0</v></c>',
        '<c t="s"><v>1</v></c>',
        '<c t="inlineStr"><is><r><t>in</t></r><r><t>line</t></r></is></c>',
        '<c t="str"><f>A1&amp;"y"</f><v>saved</v></c>',
        "<c><f>1+1</f><v>2</v></c>",
        "",
        "<c><v>19.989999999999998</v></c>",
        "<c><v>12345678901234567890</v></c>",
        '<c t="str"><f>""</f><v></v></c>',
    ]
    strings = "<si><r><t>Tō</t></r><r><t>kyō</t></r><rPh><t>no</t></rPh></si>"
    strings += "<si><t>a_x0009_b_x005F_x0041__xD83D__xDE00__xD83D_</t></si>"
    book = from_xml("".join(f"<row>{row}</row>" for row in rows), strings, encoding)
    assert as_csv(tmp_path, source(columns(x="nullable(string)")), {"in.xlsx": book}) == (
        "x\nTōkyō\na\tb_x0041_😀_xD83D_\ninline\nsaved\n2\n\n19.99\n12345678901234567890\n"
    )


def test_shared_strings_beyond_memory_in_any_sequence(tmp_path):
    count = 60_000
    order = [row * 7919 % count for row in range(count)]
    rows = "".join(f'<row><c t="s"><v>{number}</v></c></row>' for number in order)
    strings = "".join(f"<si><t>{number:0100}</t></si>" for number in range(count))
    files = {"in.xlsx": from_xml(rows, strings)}
    config = source(columns(x="string"), has_header=False)
    assert once(tmp_path, config, files).split()[1:] == [f"{number:0100}" for number in order]


def test_undeclared_columns_keep_their_types(tmp_path):
    book = workbook([["id", "n", "t", "b", "e"], [1, (2.5, "0.00"), "3", True, None]])
    sink = {"path": "out.ndjson", "preserve_nulls": True}
    write_job(tmp_path, source(columns(id="int")), sink, files={"in.xlsx": book})
    assert run_every_way(tmp_path)["out.ndjson"] == (
        b'{"id":1,"n":2.50,"t":"3","b":true,"e":null}\n'
    )


@pytest.mark.parametrize(
    ("book", "options", "cause"),
    [
        (workbook(March=ROWS, April=ROWS), {}, "it has `March` and `April`"),
        (workbook(March=ROWS), {"sheet": "May"}, "has no sheet `May`: it has `March`"),
        (workbook(March=ROWS), {"sheet": 0}, "a position from 1"),
        (workbook(**{"2": ROWS, "1": ROWS}), {"sheet": 2}, "another at that position"),
        (workbook([]), {}, "has no header"),
        (workbook([ROWS[1], *ROWS]), {}, "above its header that could be data"),
        (workbook([*ROWS, *[ROWS[1]] * 70, [*ROWS[1], "note"]]), {}, "D74 stands beside"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), {}, "with a password, or in the old `.xls`"),
        (CLEAN.encode(), {}, "is no workbook"),
        (b"", {}, "is empty"),
        (zipped({"a.csv": CLEAN}), {}, "is a zip archive, but no workbook"),
        (zipped({"content.xml": "<a/>"}), {}, "`.ods`"),
        (from_xml('<row><c t="s"><v>7</v></c></row>', "<si/>"), {}, "the text 7, which it lacks"),
        (from_xml('<row r="2"/><row r="1"/>'), {}, "out of sequence"),
        (from_xml("<row><c></row>"), {}, "not well-formed"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_a_refusal_names_its_cause(tmp_path, book, options, cause):
    assert cause in refusal(tmp_path, source(**options), files={"in.xlsx": book})


def test_damage_never_gives_another_result(tmp_path):
    book = workbook([ROWS[0], *([n, date(2024, 1, 1), n / 4] for n in range(3000))])
    places = [*range(30, len(book), len(book) // 12), *range(len(book) - 600, len(book), 47)]
    check_damage_is_noticed(tmp_path, source(), "in.xlsx", book, places)


def test_the_lock_file_of_an_open_workbook_has_no_rows(tmp_path):
    files = {"in/a.xlsx": workbook(ROWS), "in/~$a.xlsx": b"\x03Ada" + bytes(161)}
    assert as_csv(tmp_path, {"glob": "in/*.xlsx", "schema": SCHEMA}, files) == CLEAN


LEDGER = [
    ["Ledger"],
    [],
    ["id", "day", "amount", "code", "ok"],
    [1, date(2024, 1, 31), (12.5, "0.00"), "123", True],
    [2, date(2024, 2, 1), (0.1 + 0.2, "0.00"), "456", False],
]
LEDGER_CSV = "id,day,amount,code,ok\n1,2024-01-31,12.50,123,true\n2,2024-02-01,0.30,456,false\n"


def test_init_finds_the_sheet_the_title_the_types_and_the_totals(tmp_path):
    rows = moved([*LEDGER, ["Total", None, 12.8]], right=1)
    write_files(tmp_path, {"in.xlsx": workbook(March=rows, Other=[["a", "b"], [1, 2]])})
    pipeline, output = through_init(tmp_path, "in.xlsx")
    assert output == LEDGER_CSV
    for part in ("`March` and `Other`", "skip_footer: 1", "scale: 2", "code, type: string"):
        assert part in pipeline
    assert through_init(tmp_path, "in.xlsx", "--sheet", "Other")[1] == "a,b\n1,2\n"


def test_init_reads_by_position_where_names_repeat(tmp_path):
    write_files(tmp_path, {"in.xlsx": workbook(moved([["a", "a"], [1, 2]], right=1, down=2))})
    assert through_init(tmp_path, "in.xlsx")[1] == "a,a_2\n1,2\n"


def test_sql(tmp_path):
    write_files(tmp_path, {"a.xlsx": workbook(LEDGER), "b.xlsx": workbook(A=[], B=ROWS)})
    assert query(tmp_path, "SELECT sum(amount) AS s FROM 'a.xlsx' WHERE ok") == "s\n12.5\n"
    assert query(tmp_path, "SELECT max(day) d FROM read_xlsx('b.xlsx', sheet = 'B')") == (
        "d\n2024-02-01\n"
    )
    assert "it has `A` and `B`" in headrace("sql", "FROM 'b.xlsx'", cwd=tmp_path).stderr


@pytest.mark.skipif(SANITIZED, reason="such a build has no Python package")
def test_python(tmp_path):
    write_files(tmp_path, {"a.xlsx": workbook(A=[["x"]], B=LEDGER)})
    frame = hr.scan_excel(tmp_path / "a.xlsx", sheet=2, schema_overrides={"amount": "decimal"})
    assert frame.collect().to_pylist()[1] == {
        "id": 2,
        "day": date(2024, 2, 1),
        "amount": Decimal("0.30"),
        "code": "456",
        "ok": False,
    }
