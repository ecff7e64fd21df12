"""The JSON reader against Python's json module, with seams at many offsets."""

import csv
import io
import json
import random
import subprocess
import sys

import pytest
from harness import HEADRACE, SANITIZED, headrace, run_every_way, write_files

TEXTS = ["", "tea", "a,b", 'say "hi"', "\\", "\\" * 70, '\\"', "]},{[", "é€😀", "\n\t", "x" * 150]
SCHEMA = [
    {"name": "id", "type": "int"},
    {"name": "text", "type": {"nullable": "string"}},
    {"name": "size.width_in_millimetres", "type": {"nullable": "float"}},
    {"name": "loose", "type": "any"},
]


def pipeline(schema, options=None, path="in.json", **settings):
    source = {"path": path, "type": "json", "schema": schema, "options": options or {}}
    sink = {"path": "out.json", "options": {"format": "ndjson"}}
    nodes = [
        {"type": "source", "name": "in", "config": source},
        {"type": "sink", "name": "out", "input": "in", "config": sink},
    ]
    return json.dumps({"nodes": nodes, **settings})


def random_value(rng, depth=0):
    if depth < 3 and rng.random() < 0.15:
        items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
        return items if rng.random() < 0.5 else dict(zip(TEXTS[1:], items, strict=False))
    number = rng.choice(
        [rng.randrange(-(2**63), 2**63), rng.uniform(-9, 9) * 10 ** rng.randrange(30)]
    )
    return rng.choice([rng.choice(TEXTS), number, 0, True, False])


def random_record(rng, number):
    optional = {
        "text": rng.choice([*TEXTS, None]),
        "size": {"width_in_millimetres": rng.randrange(800) / 8, "depth": number},
        "loose": random_value(rng),
        "other": rng.choice([rng.choice(TEXTS), 2.5, [1, {"a": None}]]),
    }
    members = [("id", number), *(item for item in optional.items() if rng.random() < 0.8)]
    if rng.random() < 0.1:
        rng.shuffle(members)
    return dict(members)


def as_lines(rng, records):
    ends = ["\n", "\n", "\r\n", "\n \n"]
    lines = (json.dumps(r, ensure_ascii=rng.random() < 0.2) + rng.choice(ends) for r in records)
    return "\ufeff" + "".join(lines).rstrip(), {}


def as_array(_, records):
    return json.dumps(records, ensure_ascii=False, separators=(",", ":")), {}


def as_pretty_objects(_, records):
    return "".join(json.dumps(r, indent=1) for r in records), {}


def as_wrapped(_, records):
    document = {
        "rows": TEXTS * 30,
        "dätä": {"n": {"rows": []}, "rows": records, "m": [TEXTS]},
        "z": 1,
    }
    return json.dumps(document, indent=2), {"record_path": "dätä.rows"}


def lines_of(data):
    return [json.loads(line) for line in data.splitlines()]


@pytest.mark.parametrize("shape", [as_lines, as_array, as_pretty_objects, as_wrapped])
def test_records_come_back_as_python_reads_them(shape, tmp_path):
    rng = random.Random(shape.__name__)
    records = [random_record(rng, number) for number in range(3000)]
    text, options = shape(rng, records)
    write_files(tmp_path, {"in.json": text, "pipeline.yaml": pipeline(SCHEMA, options)})
    expected = [{key: value for key, value in r.items() if value is not None} for r in records]
    assert lines_of(run_every_way(tmp_path)["out.json"]) == expected


def python_accepts(line):
    def refuse(word):
        raise ValueError(word)

    def finite(text):
        return (
            refuse(text) if abs(float(text)) in (float("inf"), 0) and "e" in text else float(text)
        )

    try:
        record = json.loads(line.decode(), parse_constant=refuse, parse_float=finite)
    except ValueError:
        return False
    return isinstance(record, dict)


def test_a_damaged_line_fails_exactly_when_python_refuses_it(tmp_path):
    rng = random.Random(1)
    sound = [
        b'{"a":"text","b":-10.5e1,"c":{"d":true,"e":null},"f":0}',
        b'{"a": "t\\u00e9\\n", "b": [1, "x", {"y": false}, []], "f": 12}',
    ]
    lines = []
    for _ in range(6000):
        line = bytearray(rng.choice(sound))
        for _ in range(rng.choice([0, 1, 1, 2])):
            at = rng.randrange(len(line))
            junk = rng.choices(b'{}[]":,\\ 0-+.eE\t\x00\x0c\x1a\xffntx', k=rng.randrange(2))
            line[at : at + rng.randrange(2)] = junk
        lines.append(bytes(line))
    handling = {"strategy": "continue", "dlq": {"path": "dead.csv"}}
    job = pipeline([{"name": "b", "type": "any"}], error_handling=handling)
    job = job.replace(
        '"options": {}', '"options": {"format": "ndjson"}, "on_unmapped": {"mode": "drop"}'
    )
    write_files(tmp_path, {"in.json": b"\n".join(lines), "pipeline.yaml": job})
    outputs = run_every_way(tmp_path, exit_code=2)
    dead = csv.DictReader(io.StringIO(outputs["dead.csv"].decode(), newline=""))
    refused = [number for number, line in enumerate(lines, 1) if not python_accepts(line)]
    assert [int(letter["_cxl_dlq_source_row"]) for letter in dead] == refused
    kept = [json.loads(line).get("b") for line in lines if python_accepts(line)]
    assert [row.get("b") for row in lines_of(outputs["out.json"])] == kept


@pytest.mark.parametrize(
    ("text", "path", "words"),
    [
        ('[{"id":1},{"id":2}', None, "ends before its JSON is complete, after 1 row"),
        ('[{"id":1},{"id":"2}]', None, "ends before its JSON is complete"),
        ('[{"id":1},]', None, "row 2 is not valid JSON"),
        ('[{"id":1} {"id":2}]', None, "row 1 is not valid JSON"),
        ('[{"id":1}}', None, "closes a bracket that is not open"),
        ('[{"id":1}]' + " " * 500 + "[]", None, "goes on past the end"),
        ('[{"id":1},7]', None, "is not a JSON object"),
        ('{"id":1,"x":' + "[" * 64 + "]" * 64 + "}", None, "more than 64 levels"),
        ('{"id":1,"x":"' + "x" * 2**24 + '"}', None, "the limit for one row"),
        ('{"rows":[{"id":1}],"rows":[{"id":2}]}', "rows", "`rows` of its `record_path` twice"),
        ('{"a":{"b":[],"a":"' + "x" * 500 + '"},"\\u0061":1}', "a.b", "`a` of its `record_path`"),
        ('{"data":{"row":[]}}', "data.rows", "did you mean"),
        ('{"data":{"rows":null}}', "data.rows", "`rows` is not an array"),
        ('{"data":{"rows":[{"id":1}]}', "data.rows", "ends before its JSON is complete"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_ends_the_run(text, path, words, tmp_path):
    job = pipeline(SCHEMA, {"record_path": path} if path else {})
    write_files(tmp_path, {"in.json": text, "pipeline.yaml": job})
    for batch_size in [2, 2048]:
        done = headrace("run", "pipeline.yaml", "--batch-size", batch_size, cwd=tmp_path)
        assert done.returncode == 4, done.stderr
        assert words in done.stderr
        assert not (tmp_path / "out.json").exists()


def test_a_key_of_the_record_path_may_recur_in_other_objects(tmp_path):
    text = '{"a":{"b":[{"id":1}],"a":"b","c":{"x":1,"b":2},"d":[1,"b"],"e":"\\",\\"b"},"b":1}'
    write_files(
        tmp_path, {"in.json": text, "pipeline.yaml": pipeline(SCHEMA, {"record_path": "a.b"})}
    )
    assert lines_of(run_every_way(tmp_path)["out.json"]) == [{"id": 1}]


@pytest.mark.parametrize(
    "line",
    [
        '{"o":{"a":1},"o":{"b":2}}',
        '{"o":{"a":1},"o":null}',
        '{"o":5,"o":6,"o":{"b":2}}',
        '{"o":{"a":1},"o":{}}',
        '{"o":{"a":1},"x":1,"o":{"b":2}}',
        '{"o":null,"x":1,"o":{"b":2}}',
    ],
)
def test_an_object_that_repeats_is_not_merged(line, tmp_path):
    schema = [{"name": name, "type": {"nullable": "int"}} for name in ("o.a", "o.b", "x")]
    # These make each part of the last two cases familiar.
    before = '{"o":{"a":1},"x":1}\n{"x":1,"o":{"b":2}}\n{"o":null,"x":1}\n' * 2
    before += '{"o":{"a":1},"o":{"a":1}}\n'
    write_files(tmp_path, {"in.json": before + line, "pipeline.yaml": pipeline(schema)})
    done = headrace("run", "pipeline.yaml", cwd=tmp_path)
    assert done.returncode == 4
    assert "row 8" in done.stderr
    assert "the key `o` is written twice" in done.stderr

    write_files(tmp_path, {"pipeline.yaml": pipeline(schema, {"repeated_keys": "last"})})
    write_files(tmp_path, {"in.json": f"{before}{line}\n{line}\n{json.dumps(json.loads(line))}"})
    *_, first, again, expected = lines_of(run_every_way(tmp_path)["out.json"])
    assert first == again == expected


@pytest.mark.parametrize("text", ["", " \n", "[]", "[" + " " * 900 + "]\n"])
def test_a_file_may_have_no_records(text, tmp_path):
    write_files(tmp_path, {"in.json": text, "pipeline.yaml": pipeline(SCHEMA)})
    assert run_every_way(tmp_path)["out.json"] == b""


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold on to freed memory")
def test_a_large_array_is_not_loaded_whole(tmp_path):
    thousand = ",".join([json.dumps({"id": 1, "text": "x" * 1000})] * 1000)
    with (tmp_path / "in.json").open("w") as file:
        file.writelines(["[", *([thousand, ","] * 150), thousand, "]"])
    write_files(tmp_path, {"pipeline.yaml": pipeline(SCHEMA)})
    # A child's peak starts at its parent's, so a fresh interpreter is the parent.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, HEADRACE, "run", "pipeline.yaml", "--threads", "2"]
    peak_kb = int(subprocess.check_output(command, cwd=tmp_path))
    assert peak_kb < 64 * 1024
    assert (tmp_path / "out.json").stat().st_size > 150_000_000
