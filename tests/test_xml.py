"""XML, in and out."""

import json
from xml.etree import ElementTree

import pytest
from conversions import as_csv, columns, once, query, refusal, through_init, written
from harness import SANITIZED, write_files

if not SANITIZED:
    import headrace as hr

SCHEMA = columns(**{"@id": "int", "name": "string", "price": "nullable(decimal)"})
RECORDS = '<p id="1"><name>Zoë &amp; Co</name><price>1.50</price></p><p id="2"><name/><price/></p>'
DOCUMENT = f"<all>{RECORDS}</all>"
CLEAN = "@id,name,price\n1,Zoë & Co,1.50\n2,,\n"


def source(schema=SCHEMA, **options):
    return {"path": "in.xml", "schema": schema, "options": options}


def declared(encoding):
    return f"<?xml version='1.0' encoding='{encoding}'?>\n{DOCUMENT}"


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (DOCUMENT, {}),
        (RECORDS, {}),
        (f"<a><head><p/></head><b>{RECORDS}</b></a>", {"record_path": "a/b/p"}),
        (f"\r\n\n{declared('UTF-8')}\n<!-- end -->\n", {"record_path": "all/p"}),
        (declared("utf-8").encode("utf-8-sig"), {}),
        (declared("utf-16").encode("utf-16"), {}),
        (declared("utf-16"), {}),
        (declared("windows-1252").encode("cp1252"), {}),
        (DOCUMENT.encode("cp850"), {"encoding": "cp850"}),
        (
            DOCUMENT.replace("><", ">\r\n  <").replace("Zoë &amp; Co", "\n <![CDATA[Zoë & Co]]>\n"),
            {},
        ),
        (
            DOCUMENT.replace("<", "<x:").replace("<x:/", "</x:").replace("l>", 'l xmlns:x="u">', 1),
            {},
        ),
        (
            DOCUMENT.replace("<price/>", '<price xsi:nil="true"/>').replace(" id", ' xmlns="u" id'),
            {},
        ),
        (DOCUMENT.replace("name", "Name").replace("<price/>", ""), {}),
        (
            DOCUMENT.replace("1.50", "1,50").replace("<price/>", "<price>-</price>"),
            {"decimal_separator": ",", "null_values": ["-"]},
        ),
        ('<!DOCTYPE all SYSTEM "no.dtd" [<!ENTITY e "ë">]>' + DOCUMENT.replace("ë", "&e;"), {}),
        (declared("utf-8").replace("</p><p", '</p></all>\n<?xml version="1.0"?><all><p'), {}),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_variations_give_the_clean_rows(tmp_path, data, options):
    assert as_csv(tmp_path, source(**options), {"in.xml": data}) == CLEAN


ORDERS = """<Orders>
<Order><id>1</id><name>A</name>
  <Item sku="x"><name>pen</name><qty>2</qty></Item><Item><qty>3</qty></Item><Item/>
  <Tags><Tag>a</Tag><Tag>b</Tag></Tags></Order>
<Order><id>2</id></Order>
</Orders>"""


def rows_of(folder, config, document=ORDERS):
    text = written(folder, config, {"path": "out.ndjson"}, {"in.xml": document})
    return [json.loads(line) for line in text.splitlines()]


def orders(schema, *splits):
    config = source(columns(id="int", **schema), record_path="Orders/Order")
    return config | {"split_to_rows": splits, "on_unmapped": {"mode": "drop"}}


def test_an_occurrence_is_lifted_over_its_record(tmp_path):
    schema = {"name": "nullable(string)", "qty": "nullable(int)", "n": "nullable(int)"}
    assert rows_of(tmp_path, orders(schema, {"field": "Item", "position_column": "n"})) == [
        {"id": 1, "name": "pen", "qty": 2, "n": 1},
        {"id": 1, "name": "A", "qty": 3, "n": 2},
        {"id": 1, "name": "A", "n": 3},
        {"id": 2},
    ]


def test_two_splits_multiply(tmp_path):
    splits = [{"field": "Item", "mode": "split", "keep_empty": False}, "Tags.Tag"]
    rows = rows_of(tmp_path, orders({"Item.@sku": "nullable(string)", "Tag": "string"}, *splits))
    assert rows[:2] == [{"id": 1, "Item": {"@sku": "x"}, "Tag": tag} for tag in "ab"]
    assert len(rows) == 6


def test_repeats_are_collected(tmp_path):
    schema = {"Item.qty": {"type": "int", "multiple": True}, "Tags.Tag": "list(string)"}
    document = ORDERS.replace("<Tag>b", "<Tag/><Tag>b")
    assert rows_of(tmp_path, orders(schema), document)[0] == {
        "id": 1,
        "Item": {"qty": [2, 3]},
        "Tags": {"Tag": ["a", None, "b"]},
    }


def test_mixed_content_is_its_whole_text(tmp_path):
    document = "<a><r><t>x <b>y</b> <b>z</b>.</t></r></a>"
    assert rows_of(tmp_path, source(columns(t="string")), document) == [{"t": "x y z."}]


def test_prefixes_can_stay(tmp_path):
    config = source(columns(**{"x:n": "int"}), namespace_handling="qualify", record_path="x:a/x:r")
    assert rows_of(tmp_path, config, "<x:a><x:r><x:n>1</x:n><n>2</n></x:r></x:a>") == [
        {"x:n": 1, "n": "2"}
    ]


def test_a_feed_with_no_rows(tmp_path):
    for document in ("<all/>", "<all><header>x</header></all>"):
        assert (
            once(tmp_path, source(record_path="all/p"), {"in.xml": document}) == "@id,name,price\n"
        )


def growing_entities():
    levels = (f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    return f'<!DOCTYPE all [<!ENTITY e0 "0123456789">{"".join(levels)}]><all>&e9;</all>'


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DOCUMENT.replace("<name/>", "<name/><name/>"), {}, "`multiple: true`"),
        (DOCUMENT.replace("<name/>", "<name><first>A</first></name>"), {}, "holds elements"),
        (DOCUMENT, {"record_path": "p"}, "no element `p` at its top, but `all`"),
        (DOCUMENT, {"record_path": "all/row"}, "no element `row` in `all`, but `p`"),
        (f"<a>{DOCUMENT}</a>", {}, "`record_path: a/all/p`"),
        ("\n" + DOCUMENT.replace("&amp;", "\n&"), {}, "in line 3"),
        (DOCUMENT.encode("latin-1"), {}, "set `encoding`"),
        (declared("klingon"), {}, "declares the encoding `klingon`"),
        ("", {}, "is empty"),
        ('<!DOCTYPE all [<!ENTITY e SYSTEM "pipeline.yaml">]><all>&e;</all>', {}, "never loaded"),
        ('<!DOCTYPE all SYSTEM "a.dtd"><all>&eacute;</all>', {}, "`&eacute;`"),
        ('<!DOCTYPE all SYSTEM "a.dtd"><all><p id="1&eacute;"/></all>', {}, "`&eacute;`"),
        ("<a>" * 101, {}, "more than 100 levels"),
        (growing_entities(), {}, "more than 10 times"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause(tmp_path, data, options, cause):
    assert cause in refusal(tmp_path, source(**options), files={"in.xml": data})


def test_a_document_that_is_cut_anywhere_is_refused(tmp_path):
    data = DOCUMENT.encode()
    for size in [*range(1, len(data), 7), len(data) - len("</all>")]:
        assert "in.xml" in refusal(tmp_path, source(), files={"in.xml": data[:size]})


@pytest.mark.parametrize("path", ["/all/p", "all//p", "all/", "", "*", "p[@id]", "child::p"])
def test_a_path_is_not_xpath(tmp_path, path):
    assert "E363" in refusal(tmp_path, source(record_path=path), exit_code=1)


def test_what_was_read_is_written_back(tmp_path):
    document = (
        '<Root><Record id="7" a="&quot;&#10;&#9;"><p cur="EUR">5</p><t>a</t><t>b</t>'
        '<s xml:space="preserve">\n&lt;&#13;</s><n/><at kind="home"><city> X </city></at>'
        "</Record></Root>\n"
    )
    schema = columns(**{"@id": "int", "p": "int", "t": {"type": "string", "multiple": True}})
    sink = {"path": "out.xml", "preserve_nulls": True}
    assert written(tmp_path, source(schema), sink, {"in.xml": document}).decode() == document


LISTS = {"in.ndjson": '{"t": ["a", "", null]}\n{"t": []}\n{"t": null}\n'}


@pytest.mark.parametrize(
    ("keys", "first"),
    [
        ({}, "<t>a</t><t/>"),
        ({"repeat_as": "T"}, "<T>a</T><T/>"),
        ({"wrap_in": "W"}, "<W><t>a</t><t/></W>"),
    ],
)
def test_arrays_repeat(tmp_path, keys, first):
    config = {"path": "in.ndjson", "schema": columns(t="nullable(array)")}
    sink = {"path": "out.xml", "join_values": [{"field": "t", **keys}]}
    sink["options"] = {"root_element": "a", "record_element": "r"}
    assert written(tmp_path, config, sink, LISTS).decode() == f"<a><r>{first}</r><r/><r/></a>\n"


def test_no_rows_make_a_document(tmp_path):
    data = written(tmp_path, source(), {"path": "out.xml"}, {"in.xml": "<all/>"})
    assert list(ElementTree.fromstring(data)) == []


@pytest.mark.parametrize(
    ("schema", "row", "exit_code", "cause"),
    [
        ({"a b": "int"}, {}, 1, "no name such as `a b`"),
        ({"a": "int", "a.b": "int"}, {}, 1, "both `a` and `a.b`"),
        ({"@a.b": "int"}, {}, 1, "an attribute cannot hold elements"),
        ({"@a": "array"}, {}, 1, "E359"),
        ({"a": "string"}, {"a": "\x01"}, 4, "control characters"),
        ({"a": "int"}, {"a": 1, "><x": 2}, 4, "no name such as `><x`"),
        ({"a": "map"}, {"a": {"b c": 1}}, 4, "no name such as `b c`"),
        ({"a": "array"}, {"a": [[1]]}, 4, "an array in an array"),
    ],
)
def test_what_cannot_be_written(tmp_path, schema, row, exit_code, cause):
    config = {"path": "in.ndjson", "schema": columns(**schema)}
    files = {"in.ndjson": json.dumps(row)}
    assert cause in refusal(tmp_path, config, {"path": "out.xml"}, files=files, exit_code=exit_code)


def test_init(tmp_path):
    text = '<?xml version="1.0" encoding="windows-1252"?><feed><made>x</made><list>'
    text += '<p id="1"><n>Zoë</n><t>1</t><t>2</t></p><p id="2"><t>3</t></p></list></feed>'
    write_files(tmp_path, {"feed": text.encode("cp1252")})
    pipeline, output = through_init(tmp_path, "feed")
    assert "record_path: feed/list/p" in pipeline.replace('"', "")
    assert output == '@id,n,t\n1,Zoë,"[1,2]"\n2,,[3]\n'


def test_sql(tmp_path):
    write_files(
        tmp_path, {"in.xml": DOCUMENT, "one.xml": ORDERS.replace("<Order><id>2</id></Order>", "")}
    )
    assert query(tmp_path, "SELECT sum(\"@id\") s, max(price) m FROM 'in.xml'") == "s,m\n3,1.5\n"
    assert query(tmp_path, "SELECT id FROM 'one.xml'") == "id\n1\n"


@pytest.mark.skipif(SANITIZED, reason="such a build has no Python package")
def test_python(tmp_path):
    write_files(tmp_path, {"in.xml": DOCUMENT})
    frame = hr.scan_xml(tmp_path / "in.xml", attribute_prefix="").select("id")
    frame.write_xml(tmp_path / "out.xml", record_element="r")
    assert (tmp_path / "out.xml").read_text() == "<Root><r><id>1</id></r><r><id>2</id></r></Root>\n"
