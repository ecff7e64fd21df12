"""Runs each job with the x86 build and the Arm build, which must write the same bytes.

Only `./dev arm` runs this file. The inputs are the edges of each type, and seeded random values.
"""

import csv
import io
import itertools
import json
import math
import os
import random
import re
import struct
import subprocess

import pytest
from harness import (
    BUILD,
    HEADRACE,
    ROOT,
    WAYS,
    read_files,
    split_words,
    without_letter_ids,
    write_files,
)

X86 = ROOT / "build" / "release" / "headrace"
ROWS = 2000

INTS = [0, 1, -1, 2, -3, 7, 10, 16, 32, 63, 64, 255, -309, 2**31, 2**53 + 1, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, -2.5, 2.675, 65520.0, 1e15, 1e23, 2.0**31, 2.0**53]
FLOATS += [2.0**63, -(2.0**63), 2.0**64, -1e19, 5e-324, 2.0**-1022, 1.7976931348623157e308]
FLOATS += [math.inf, -math.inf, math.nan]
DECIMALS = ["0", "1", "-1", "0.5", "-2.665", "0.000001", str(2**63), str(2**64), "-" + "9" * 20]
TEXTS = [
    "a",
    "-7",
    "1e400",
    "-nan",
    "0x7f",
    "Straße",
    "ÿ\x7f\x80",
    "😀",
    'a,"b"',
    "a\r\nb",
    "dGVh",
    "08:30",
]
TEXTS += ["2024-02-29", "2024-02-29T01:02:03.5", "PT1.5S", "yes", "0123456789abcdef" * 2]
DATES = ["0001-01-01", "1969-12-31", "1970-01-01", "2024-02-29", "9999-12-31"]
TIMES = ["0001-01-01T00:00:00", "1969-12-31T23:59:59.999999", "9999-12-31T23:59:59"]


def random_float(draw):
    any_bits = struct.unpack("d", draw.randbytes(8))[0]
    price = round(draw.uniform(-1e4, 1e4), draw.randrange(5))
    return draw.choice([any_bits, price, draw.uniform(-1, 1), draw.uniform(-50, 50)])


def random_text(draw):
    return "".join(
        draw.choices('abcXYZ 019,"\\\n\té€😀', k=draw.randrange(1, 2 ** draw.randrange(1, 9)))
    )


def random_date(draw):
    return f"{draw.randrange(1800, 2200)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"


KINDS = {
    "int": (INTS, lambda draw: draw.getrandbits(draw.randrange(64)) * draw.choice([1, -1])),
    "float": (FLOATS, random_float),
    "decimal": (
        DECIMALS,
        lambda draw: (
            f"{draw.randint(-(10**12), 10**12) >> draw.randrange(40)}.{draw.randrange(10**6)}"
        ),
    ),
    "string": (TEXTS, random_text),
    "date": (DATES, random_date),
    "date_time": (
        TIMES,
        lambda draw: f"{random_date(draw)}T{draw.randrange(24):02}:30:07.{draw.randrange(999)}",
    ),
}
# Each kind has two columns, such as `int_a` and `int_b`.
SCHEMA = [
    {"name": f"{kind}_{side}", "type": f"nullable({kind})"} for kind in KINDS for side in "ab"
]
SCHEMA += [{"name": name, "type": "int"} for name in ("id", "small")]


def make_rows():
    """The first rows pair each edge with each other edge, of any kind."""
    draw = random.Random(1)
    places = list(itertools.product(range(len(FLOATS) + 1), repeat=2))
    for number in range(ROWS):
        row = {}
        for kind, (edges, make) in KINDS.items():
            edges = [*edges, None]
            for side, name in enumerate("ab"):
                is_edge = number < len(places)
                row[f"{kind}_{name}"] = (
                    edges[places[number][side] % len(edges)] if is_edge else make(draw)
                )
        yield {**row, "id": number, "small": draw.randint(-3, 40)}


TABLE = list(make_rows())


def as_csv(**dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(TABLE[0]), **dialect)
    writer.writeheader()
    writer.writerows(TABLE)
    return text.getvalue()


INPUT = {"in.csv": as_csv()}
COPY = ("transform", {"cxl": "emit id = id"})


def run(program, folder, files, words):
    write_files(folder, files)
    arguments, variables = split_words(words)
    done = subprocess.run(
        [program, *arguments, "--quiet"],
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=600,
    )
    # With 2, some rows became dead letters.
    assert done.returncode in (0, 2), done.stderr.decode()
    written = {n: without_letter_ids(d) for n, d in read_files(folder).items() if n not in files}
    return done.returncode, written


def same_outputs(folder, files, *words):
    x86_code, x86 = run(X86, folder / "x86", files, words)
    arm_code, arm = run(HEADRACE, folder / "arm", files, words)
    assert x86
    assert (arm_code, list(arm)) == (x86_code, list(x86))
    differing = [name for name in x86 if arm[name] != x86[name]]
    assert not differing, f"compare the folders in {folder}"
    return x86


def pipeline(steps, source=None, extension="csv", **sink):
    """A step is a type and a config. Each reads the one Source, and has a Sink of its own."""
    source = {"path": "in.csv", "schema": SCHEMA, **(source or {})}
    nodes = [{"type": "source", "name": "rows", "config": source}]
    for number, (kind, config) in enumerate(steps):
        name = f"step{number}"
        nodes.append({"type": kind, "name": name, "input": "rows", "config": config})
        output = {"path": f"{name}.{extension}", **sink}
        nodes.append({"type": "sink", "name": f"{name}_out", "input": name, "config": output})
    errors = {"strategy": "continue", "dlq": {"path": "dead.csv", "max_rate": 1}}
    return {"job.yaml": json.dumps({"error_handling": errors, "nodes": nodes})}


def computing(expressions):
    """A step for each, so that a row which fails one still reaches the others."""
    steps = [{"cxl": f"emit x = {each}", "select": ["id", "x"]} for each in expressions]
    return pipeline(("transform", step) for step in steps)


def same_values(folder, expressions):
    """Leaves out the expressions whose types do not fit."""
    fitting = []
    for expression in expressions:
        write_files(folder, {**INPUT, **computing([expression])})
        if (
            subprocess.run([X86, "check", "job.yaml"], cwd=folder, capture_output=True).returncode
            == 0
        ):
            fitting.append(expression)
    assert fitting
    print(*enumerate(fitting), sep="\n")
    outputs = same_outputs(folder, {**INPUT, **computing(fitting)}, "run", "job.yaml")
    values = (data for name, data in outputs.items() if re.fullmatch(r"step\d+\.csv", name))
    assert any(re.search(rb"(?m)^\d+,.", data) for data in values)


def test_the_programs_are_for_different_cpus():
    machine_in_elf_header, x86_64, aarch64 = 18, 62, 183
    programs = (X86, BUILD.parent / "headrace")
    assert [path.read_bytes()[machine_in_elf_header] for path in programs] == [x86_64, aarch64]


NUMBERS = ("int", "float", "decimal")
TOPICS = (
    "Strings",
    "Numbers",
    "Arithmetic",
    "Bits",
    "Comparisons",
    "Dates and times",
    "Conversions",
    "Binaries",
    "Hashes",
)
VALUES = {
    **{kind: [f"{kind}_@"] for kind in KINDS},
    "number": [f"{kind}_@" for kind in NUMBERS],
    "any": [f"{kind}_@" for kind in KINDS],
    "float": ["float_@", "int_@"],
    "date": ["date_@", "date_time_@"],
    "time": ["date_time_@.to_time()"],
    "duration": ["float_@.try_duration()"],
    "binary": ["string_@.encode()"],
    "array": ["[int_@, float_@]"],
}
# Parameters for which nearly any value of the table would fail the row.
SPECIAL = {
    "format": ['"%Y-%m-%d"', '"%G %V %j %s"'],
    "pattern": ['"%a_%"', '"%d"', '"%X"', '"%+.3f"', '"%.20f"', '"%e"'],
    "escape": ['"!"'],
    "fill": ['"é"'],
    "unit": ['"week"', '"ms"', '"ns"'],
    # libstdc++ 15.2 has the past of some zones wrong on any CPU, such as Chicago before 1883.
    "zone": ['"Australia/Sydney"'],
    "every": ['"15m"', '"3mo"'],
    "bits": ["16", "32"],
    "precision": ["38"],
    "scale": ["4"],
}


def choices(types, side):
    words = [word for word in re.findall(r"\w+", types) if word != "or"]
    return [value.replace("@", side) for word in words for value in VALUES[word]]


def calls(topic, receiver, name, parameters):
    lists = [choices(receiver, "a")]
    for parameter, types in re.findall(r"(\w+)\??: ([^,]+)", parameters):
        if parameter in SPECIAL:
            lists.append(SPECIAL[parameter])
        elif types == "int":
            # A large count would make megabytes of text in each row.
            lists.append(["small"] if topic == "Strings" else ["small", "int_b"])
        else:
            lists.append(choices(types, "b"))
    for count in {len(lists), len(lists) - parameters.count("?")}:
        for first, *rest in itertools.product(*lists[:count]):
            yield f"{first}.{name}({', '.join(rest)})"


def functions():
    """Calls of each function in the reference, with each type that it takes."""
    reference = (ROOT / "docs" / "functions.md").read_text()
    sections = dict(section.split("\n", 1) for section in reference.split("\n## "))
    for topic in TOPICS:
        rows = re.findall(r"(?m)^\| `(\w+|\(.*?\))\.(\w+)\((.*?)\) ->", sections[topic])
        assert rows, topic
        for receiver, name, parameters in rows:
            if name != "cbrt":
                yield pytest.param(list(calls(topic, receiver, name, parameters)), id=name)


@pytest.mark.parametrize("expressions", list(functions()))
def test_function(expressions, tmp_path):
    same_values(tmp_path, expressions)


def test_cube_roots_differ_only_in_their_last_bits(tmp_path):
    """They come from glibc, which fuses multiplications with additions on Arm."""
    files = {**INPUT, **computing(["float_a.cbrt()"])}
    roots = []
    for side, program in {"x86": X86, "arm": HEADRACE}.items():
        _, outputs = run(program, tmp_path / side, files, ["run", "job.yaml"])
        rows = csv.DictReader(io.StringIO(outputs["step0.csv"].decode()))
        roots.append([float(row["x"]) for row in rows if row["x"]])
    assert len(roots[0]) > ROWS / 2
    assert roots[1] == pytest.approx(roots[0], rel=1e-15, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "form", ["A + B", "A - B", "A * B", "A / B", "A % B", "A * B + A", "-A < B", "A == B"]
)
def test_operator(form, tmp_path):
    pairs = itertools.product(NUMBERS, repeat=2)
    same_values(tmp_path, [form.replace("A", f"{a}_a").replace("B", f"{b}_b") for a, b in pairs])


TOTALS = [
    "sum(A)",
    "avg(A)",
    "weighted_avg(A, B)",
    "stddev(A)",
    "variance_pop(A)",
    "covariance(A, B)",
    "correlation(A, B)",
    "median(A)",
    "quantile(A, 0.37)",
    "mode(A)",
    "min(A)",
    "max(A)",
    "count_distinct(A)",
]


@pytest.mark.parametrize("way", ["many threads", "spilling"])
@pytest.mark.parametrize("kind", NUMBERS)
def test_aggregates(kind, way, tmp_path):
    totals = [total.replace("A", f"{kind}_a").replace("B", f"{kind}_b") for total in TOTALS]
    # By `small` each group has some edges. By `date_a` most groups have none.
    steps = [
        ("aggregate", {"group_by": [key], "cxl": f"emit x = {total}"})
        for total in totals
        for key in ("small", "date_a")
    ]
    same_outputs(tmp_path, {**INPUT, **pipeline(steps)}, "run", "job.yaml", *WAYS[way])


QUERIES = {
    "sort": "SELECT id, K_a FROM rows ORDER BY K_a DESC, K_b, id",
    "group": "SELECT K_a, count(*) AS n FROM rows GROUP BY ALL",
    "join": "SELECT a.id, b.id AS other FROM rows a JOIN rows b ON a.K_a = b.K_b",
    "window": "SELECT id, sum(float_b) OVER (ORDER BY K_a, id ROWS 5 PRECEDING) AS x FROM rows",
}


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    files = {**INPUT, **pipeline([COPY], extension="parquet")}
    return run(X86, tmp_path_factory.mktemp("table"), files, ["run", "job.yaml"])[1][
        "step0.parquet"
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("query", QUERIES)
def test_keys(query, kind, parquet, tmp_path):
    text = "WITH rows AS (FROM 'in.parquet') " + QUERIES[query].replace("K_", f"{kind}_")
    same_outputs(tmp_path, {"in.parquet": parquet}, "sql", text, "-o", "out.csv")


def damaged(text):
    """Only digits are changed, as a lost quote can end the run."""
    draw = random.Random(2)
    data = bytearray(text.encode())
    for digit in draw.sample(list(re.finditer(rb"\d", bytes(data))), 300):
        data[digit.start()] = draw.choice(b" .\\{:e-\x80\xff")
    return bytes(data)


def as_json_lines():
    finite = (
        {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}
        for row in TABLE
    )
    return "".join(json.dumps(row, ensure_ascii=row["id"] % 2 == 0) + "\n" for row in finite)


TEXT_INPUTS = {
    "csv": ("in.csv", as_csv(), {}),
    "quoted csv": ("in.csv", as_csv(quoting=csv.QUOTE_ALL, lineterminator="\n"), {}),
    "escaped csv": (
        "in.csv",
        as_csv(escapechar="\\", doublequote=False, delimiter=";"),
        {"escape_char": "\\", "delimiter": ";"},
    ),
    "damaged csv": ("in.csv", damaged(as_csv()), {}),
    "json": ("in.ndjson", as_json_lines(), {}),
    "damaged json": ("in.ndjson", damaged(as_json_lines()), {}),
}


@pytest.mark.parametrize("way", ["one thread", "tiny batches"])
@pytest.mark.parametrize("form", TEXT_INPUTS)
def test_scanners(form, way, tmp_path):
    name, text, options = TEXT_INPUTS[form]
    job = pipeline([COPY], {"path": name, "options": options})
    outputs = same_outputs(tmp_path, {name: text, **job}, "run", "job.yaml", *WAYS[way])
    assert len(outputs["step0.csv"]) > len(INPUT["in.csv"]) / 2


@pytest.mark.parametrize(
    "extension",
    [
        "csv",
        "csv.zst",
        "csv.bz2",
        "csv.xz",
        "csv.gz",
        "json",
        "ndjson",
        "xml",
        "xlsx",
        "parquet",
        "arrow",
    ],
)
def test_formats(extension, tmp_path):
    """Both write the file, and both read it back with no schema."""
    step = ("transform", {"cxl": "emit made = float_a - float_b"})
    options = {"non_finite": "as_null"} if "json" in extension else {}
    files = {**INPUT, **pipeline([step], extension=extension, options=options)}
    name = f"step0.{extension}"
    data = same_outputs(tmp_path / "write", files, "run", "job.yaml")[name]
    same_outputs(tmp_path / "read", {name: data}, "sql", f"FROM '{name}'", "-o", "out.csv")
