"""Fixed-width files, in and out."""

import random

import pytest
from conversions import as_csv, columns, once, query, refusal, through_init, write_job, written
from harness import SANITIZED, headrace, write_files

if not SANITIZED:
    import headrace as hr

SCHEMA = columns(
    id={"type": "int", "width": 4},
    name={"type": "nullable(string)", "start": 5, "end": 13},
    day={"type": "nullable(date)", "width": 10},
    amount={"type": "nullable(decimal)", "width": 9, "scale": 2},
)
LINES = [
    "   1 Ada L   2024-01-31    12.50",
    "  -2                            ",
    "1234 Björn   2024-02-29    -0.25",
]
CLEAN = "id,name,day,amount\n1,Ada L,2024-01-31,12.50\n-2,,,\n1234,Björn,2024-02-29,-0.25\n"
TEXT = "".join(line + "\n" for line in LINES)
IN_BYTES = TEXT.replace("Björn ", "Björn")


def source(schema=SCHEMA, **options):
    return {"path": "in.dat", "type": "fixed_width", "schema": schema, "options": options}


def sink(schema=SCHEMA, **options):
    return source(schema, **options) | {"path": "out.dat"}


def plain(schema):
    keys = ("name", "type")
    return {"path": "in.csv", "schema": [{key: each[key] for key in keys} for each in schema]}


BOTH_WAYS = [
    (IN_BYTES.encode(), {}),
    (IN_BYTES.replace("\n", "\r\n").encode(), {"line_separator": "crlf"}),
    (IN_BYTES.replace("\n", "").encode(), {"line_separator": "none"}),
    (IN_BYTES.replace("\n", "  ").encode(), {"line_separator": "none", "record_length": 34}),
    (TEXT.encode(), {"width_unit": "characters"}),
    (TEXT.replace("\n", "").encode(), {"width_unit": "characters", "line_separator": "none"}),
    (TEXT.encode("latin-1"), {"encoding": "latin-1"}),
    (TEXT.encode("cp037"), {"encoding": "cp037"}),
    (TEXT.replace("\n", "").encode("cp273"), {"encoding": "cp273", "line_separator": "none"}),
    (TEXT.encode("utf-16"), {"encoding": "utf-16"}),
]


def label(value):
    return "" if isinstance(value, bytes) else str(value)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        *BOTH_WAYS,
        (IN_BYTES.encode("utf-8-sig")[:-1], {}),
        (IN_BYTES.replace("\n", "\r\n\r\n").encode() + b"\x1a", {}),
        (IN_BYTES.replace("\n", "\r").encode(), {}),
        (IN_BYTES.replace("\n", "filler\n").encode(), {}),
        ("\n".join(line.rstrip() for line in IN_BYTES.split("\n")).encode() + b"   \n", {}),
        (IN_BYTES.replace("    12.50", "000012.50").replace("   1", "1   ").encode(), {}),
        (f"HEAD\n\n{IN_BYTES}TRAILER 3\n".encode(), {"skip_rows": 2, "skip_footer": 1}),
        (TEXT.replace("\n", "\x85").encode("cp037"), {"encoding": "cp037"}),
        (
            "".join(["H" * 32, *LINES, "T" * 32]).encode("cp037"),
            {"encoding": "cp037", "line_separator": "none", "skip_rows": 1, "skip_footer": 1},
        ),
    ],
    ids=label,
)
def test_variations_give_the_clean_rows(tmp_path, data, options):
    assert as_csv(tmp_path, source(**options), {"in.dat": data}) == CLEAN


@pytest.mark.parametrize(("data", "options"), BOTH_WAYS, ids=label)
def test_writing(tmp_path, data, options):
    assert written(tmp_path, plain(SCHEMA), sink(**options), {"in.csv": CLEAN}) == data


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (TEXT.encode(), {}, "set `width_unit`"),
        (TEXT.encode("latin-1"), {}, "`name` is not UTF-8; set the file's `encoding`"),
        (TEXT.encode("cp037"), {}, "EBCDIC"),
        (IN_BYTES.replace("\n", "").encode(), {}, "set `line_separator: none`"),
        (IN_BYTES.encode(), {"line_separator": "none"}, "has a line end after its first record"),
        (IN_BYTES.replace("\n", "").encode()[:-3], {"line_separator": "none"}, "after 29 bytes"),
        (IN_BYTES.encode()[:-3], {}, "the file ends within this record"),
        (IN_BYTES.encode()[:-20], {}, "the file ends within this record"),
        (IN_BYTES.replace("12.50", "12").encode(), {}, "ends within `amount`"),
        ((IN_BYTES * 3).replace("\n", "", 1).encode(), {}, "several records"),
        (IN_BYTES.replace("\n", "\r", 1).encode(), {}, "several records"),
        (IN_BYTES.replace("\n", "x\n", 1).encode(), {"record_length": 32}, "is 33 long"),
    ],
    ids=label,
)
def test_a_refusal_names_its_cause(tmp_path, data, options, cause):
    assert cause in refusal(tmp_path, source(**options), files={"in.dat": data})


def test_pads_and_lists(tmp_path):
    schema = columns(
        n={"type": "nullable(int)", "width": 5, "pad": "0"},
        t={"type": "string", "width": 4, "pad": "*", "justify": "right"},
        raw={"type": "string", "width": 3, "trim": False},
    )
    rows = "n,t,raw\n-12,a, b \n0,,abc\n,abcd,   \n"
    data = written(tmp_path, plain(schema), sink(schema), {"in.csv": rows})
    assert data == b"-0012***a b \n00000****abc\n     abcd   \n"
    assert once(tmp_path, source(schema), {"in.dat": data.replace(b"-0012", b"00-12")}) == rows
    config = source(columns(tags={"type": "int", "width": 6, "multiple": True}))
    config["split_values"] = [{"field": "tags", "delimiter": "/"}]
    assert once(tmp_path, config, {"in.dat": "1/2/3 \n"}) == "tags\n1;2;3\n"


def test_widths_count_the_bytes_of_the_encoding(tmp_path):
    schema = columns(
        t={"type": "string", "width": 5, "truncation": "warn"}, n={"type": "int", "width": 1}
    )
    files = {"in.csv": "t,n\n東京都,1\nソ,2\n"}
    data = written(tmp_path, plain(schema), sink(schema, encoding="cp932"), files)
    assert data == "東京 1\nソ   2\n".encode("cp932")
    assert "W660" in headrace("run", "pipeline.yaml", cwd=tmp_path).stderr
    assert (
        as_csv(tmp_path, source(schema, encoding="cp932"), {"in.dat": data})
        == "t,n\n東京,1\nソ,2\n"
    )


@pytest.mark.parametrize("kind", ["int", "float", "decimal"])
def test_numbers_of_every_length_in_fields_of_every_width(tmp_path, kind):
    rng = random.Random(kind)
    for width in (1, 2, 3, 7, 8, 9, 12, 16, 17, 22):
        texts = []
        while len(texts) < 200:
            text = rng.choice(["", "-"]) + str(rng.randrange(1, 10 ** rng.randint(1, 9)))
            if kind != "int" and rng.random() < 0.7:
                text += f".{rng.randrange(10 ** rng.randint(0, 4))}{rng.randint(1, 9)}"
            if len(text) <= width:
                texts.append(text)
        schema = columns(x={"type": kind, "width": width})
        rows = "x\n" + "\n".join(texts) + "\n"
        spellings = [rng.choice([str.rjust, str.rjust, str.zfill, str.center]) for _ in texts]
        data = "".join(
            spell(text, width) + "\n" for spell, text in zip(spellings, texts, strict=True)
        )
        assert once(tmp_path, source(schema), {"in.dat": data}) == rows
        if width < 15:
            long = "9" * (width + 1) if kind == "int" or width < 3 else "-1." + "1" * (width - 2)
            message = refusal(tmp_path, plain(schema), sink(schema), files={"in.csv": rows + long})
            assert f"`{long}` in column `x`: it is {width + 1} long" in message


@pytest.mark.parametrize(
    ("keys", "rows", "exit_code", "cause"),
    [
        ({"a": {"width": 2}}, "a\nabc\n", 4, "set `truncation`"),
        ({"a": {"width": 9}}, 'a\n"a\nb"\n', 4, "holds a line end"),
        ({"a": {"width": 2}}, "a,b\nx,y\n", 4, "undeclared column `b`"),
        ({"a": {"width": 2}, "b": {}}, "a,b\n", 1, "has no field for `b`"),
        ({"a": {"width": 2}, "b": {"start": 1, "width": 1}}, "a,b\n", 1, "fields that overlap"),
        ({"a": {"start": 2}}, "a\n", 1, "needs a `width`"),
        ({"a": {"width": 2, "pad": "·"}}, "a\n", 1, "one ASCII character"),
    ],
)
def test_what_cannot_be_written(tmp_path, keys, rows, exit_code, cause):
    schema = columns(**{name: {"type": "string", **own} for name, own in keys.items()})
    files = {"in.csv": rows}
    assert cause in refusal(tmp_path, plain(schema), sink(schema), files=files, exit_code=exit_code)


def test_fields_are_only_for_this_format(tmp_path):
    assert "needs a `width`" in refusal(
        tmp_path, source(columns(a="int")), files={"in.dat": ""}, exit_code=1
    )
    assert "no meaning for a CSV" in refusal(tmp_path, source() | {"type": "csv"}, exit_code=1)


def test_folders_give_keys(tmp_path):
    config = source(columns(n={"type": "int", "width": 2}, k="string")) | {"path": "in"}
    assert as_csv(tmp_path, config, {"in/k=a/x.dat": " 1\n"}) == "n,k\n1,a\n"


def test_init_finds_fields_and_names(tmp_path):
    lines = [
        "ID  NAME      AMOUNT",
        "--- -------- -------",
        "1   Ada L      12.50",
        "22  Björn    1000.00",
    ]
    write_files(tmp_path, {"report.txt": "\n".join(lines)})
    assert (
        through_init(tmp_path, "report.txt")[1]
        == "ID,NAME,AMOUNT\n1,Ada L,12.50\n22,Björn,1000.00\n"
    )


def test_sql(tmp_path):
    write_job(tmp_path, {}, files={"in.dat": IN_BYTES})
    text = (
        "SELECT sum(id) s FROM read_fixed_width('in.dat', schema = {id: {type: 'int', width: 4}})"
    )
    assert query(tmp_path, text) == "s\n1233\n"


@pytest.mark.skipif(SANITIZED, reason="such a build has no Python package")
def test_python(tmp_path):
    write_files(tmp_path, {"in.dat": IN_BYTES})
    schema = {"id": {"type": "int", "width": 4}}
    frame = hr.scan_fixed_width(tmp_path / "in.dat", schema=schema)
    frame.write_fixed_width(tmp_path / "out.dat", schema=schema)
    assert (tmp_path / "out.dat").read_text() == "   1\n  -2\n1234\n"
