"""Pipeline files as editors save them, files that must be refused, and the loader's limits."""

import csv
import os

import pytest
from harness import headrace, write_files

SOURCE = "{type: source, name: rows, config: {path: in.csv, schema: [{name: n, type: int}]}}"
SINK = "{type: sink, name: out, input: rows, config: {path: out.csv}}"
PIPELINE = f"# Größen\nnodes:\n  - {SOURCE}\n  - {SINK}\n"


def call(command, folder, text, *flags):
    write_files(folder, {"pipeline.yaml": text, "in.csv": "n\n1\n"})
    return headrace(command, "pipeline.yaml", *flags, cwd=folder)


def refusal(folder, text):
    done = call("check", folder, text)
    assert done.returncode == 1, done.stderr
    return done.stderr


def with_source(keys):
    return PIPELINE.replace("path: in.csv", f"path: in.csv, {keys}")


def with_sink(keys):
    return PIPELINE.replace("path: out.csv", f"path: out.csv, {keys}")


def with_node(kind, config):
    return f"{PIPELINE}  - {{type: {kind}, name: step, input: rows, config: {{{config}}}}}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_move_no_place(tmp_path, encoding, line_end):
    text = PIPELINE.replace("\n", line_end)
    assert call("run", tmp_path, text.encode(encoding)).returncode == 0
    assert (tmp_path / "out.csv").read_text() == "n\n1\n"
    assert "pipeline.yaml:4:29" in refusal(
        tmp_path, text.replace("input", "imput").encode(encoding)
    )


REFUSED = {
    "`watermark` is not supported": with_source("watermark: {column: n}"),
    "`time_window` is not supported": with_node("aggregate", "time_window: {}"),
    "`type: x12` is not supported": with_source("type: x12"),
    "`kind: rest` is not supported": with_source("transport: {kind: rest}"),
    "multi-record": PIPELINE.replace("[{name: n, type: int}]", "{records: []}"),
    "`type: envelope` is not supported": with_node("envelope", ""),
    "`scope: source` is not supported": with_node("transform", "declares: [{scope: source}]"),
    "cannot read another Source": with_node("transform", "analytic_window: {source: rows}"),
    "`write_meta: true` is not supported": with_sink("write_meta: true"),
    "`metrics` is not supported": "pipeline: {metrics: {spool_dir: m}}\n" + PIPELINE,
    "E010": PIPELINE.replace("name: out", "name: out.put"),
    "E119": "pipeline: {date_locale: de}\n" + PIPELINE,
    "E157": PIPELINE.replace("[{name: n, type: int}]", "absent.yaml"),
    "E158": PIPELINE.replace("type: int", "type: numeric"),
    "E210": with_source("glob: '*.csv'"),
    "E211": PIPELINE.replace("path: in.csv", "type: csv"),
    "E358": with_source("split_values: [n]"),
    "E360": with_source("array_paths: []"),
    "E361": PIPELINE.replace("type: int", "type: int, multiple: true"),
    "E362": with_sink("join_values: [{field: n, delimiter: ab}]"),
    "E363": with_source("type: json, options: {record_path: $.rows}"),
    "E364": with_sink("mapping: {m: n}"),
    "E376": PIPELINE.replace("type: sink", "type: output"),
    "`delimiter` must be one ASCII character": with_sink("options: {delimiter: '||'}"),
    "`pretty` has no meaning for a CSV file": with_sink("options: {pretty: true}"),
    "does not show a format": PIPELINE.replace("out.csv", "out.dat"),
    "`regex` is not valid": PIPELINE.replace("path: in.csv", "regex: '*.csv'"),
    "`lots` is not a size": "pipeline: {memory: {limit: lots}}\n" + PIPELINE,
    "a number from 0 to 1": "error_handling: {type_error_threshold: 5}\n" + PIPELINE,
    "`HEADRACE_UNSET` is not set": PIPELINE.replace("in.csv", "${HEADRACE_UNSET}"),
    "is not a pipeline": "",
    "is not UTF-8": PIPELINE.encode("latin-1"),
    "no-break space": "nodes:\n  - type:\u00a0source\n    name: rows\n",
    "remove the lines of backticks": f"```yaml\n{PIPELINE}```\n",
    "indent with spaces": "nodes:\n\t- a\n",
    "the quote is never closed": PIPELINE + '_notes: "open\n',
    "more than one YAML document": PIPELINE + "---\n" + PIPELINE,
    "inside the value that it names": PIPELINE + "_notes: &loop [*loop]\n",
    "nested more than 64 deep": PIPELINE + "_notes: " + "[" * 5000 + "]" * 5000,
    "with its aliases expanded": "_notes:\n  - &v0 [x]\n"
    + "".join(f"  - &v{i + 1} [*v{i}, *v{i}]\n" for i in range(40)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused(tmp_path, message):
    assert message in refusal(tmp_path, REFUSED[message])


@pytest.mark.parametrize(
    ("depth", "calls", "message"),
    [(51, 1, "nested more than 50 deep"), (30, 2, "over 100,000 nodes")],
)
def test_compositions_cannot_grow_without_bound(tmp_path, depth, calls, message):
    def uses(level, name):
        return f"  - {{type: composition, name: {name}, input: rows, use: {level}.yaml}}\n"

    header = "_compose: {name: part, inputs: {rows: {}}, outputs: {out: c0}}\nnodes:\n"
    for level in range(depth):
        body = "".join(uses(level + 1, f"c{i}") for i in range(calls))
        write_files(tmp_path, {f"{level}.yaml": header + body})
    last = "  - {type: limit, name: c0, input: rows, config: {rows: 1}}\n"
    write_files(tmp_path, {f"{depth}.yaml": header + last})
    assert message in refusal(tmp_path, PIPELINE + uses(0, "call"))


@pytest.mark.parametrize(
    ("keys", "rows"),
    [
        ("files: {sort_by: modified}", "3 2 1"),
        ("files: {sort_by: modified, take_last: 1}", "1"),
        ("modified_after: 1970-01-07T12:00:00Z", "1 2"),
        ("modified_before: 36h", "2 3"),
    ],
)
def test_files_by_time(tmp_path, keys, rows):
    for age in (1, 2, 4):
        number = min(age, 3)
        write_files(tmp_path, {f"data/{number}.csv": f"n\n{number}\n"})
        os.utime(tmp_path / f"data/{number}.csv", (0, (10 - age) * 86_400))
    text = PIPELINE.replace("path: in.csv", f"glob: data/*.csv, {keys}")
    assert call("run", tmp_path, text, "--now", "1970-01-11").returncode == 0
    assert (tmp_path / "out.csv").read_text().split()[1:] == rows.split()


def test_a_link_to_a_folder_above_repeats_no_file(tmp_path):
    write_files(tmp_path, {"data/a.csv": "n\n7\n"})
    (tmp_path / "data/again").symlink_to(".")
    call("run", tmp_path, PIPELINE.replace("path: in.csv", "glob: data/**/*.csv"))
    assert (tmp_path / "out.csv").read_text() == "n\n7\n"


AWKWARD = [
    "a #b",
    "a: b",
    "a, b}",
    "[a]",
    "it's",
    'a"b',
    "a\\tb\\N",
    "a\nb: c",
    " a ",
    "*a",
    "null",
]


@pytest.mark.parametrize("written", ["${V}", "'${V}'", '"${V}"', "|-\n    ${V}"])
def test_a_variable_is_only_ever_text(tmp_path, written):
    names = [f"V{i}" for i in range(len(AWKWARD))]
    columns = (
        f"- name: {name}\n  type: string\n  default: {written.replace('V', name)}\n"
        for name in names
    )
    text = PIPELINE.replace("[{name: n, type: int}]", "columns.yaml").replace("out.csv", "${OUT}")
    text += "pipeline: {name: a, concurrency: {threads: ${N}}} # ${V7}\n"
    write_files(tmp_path, {"columns.yaml": "".join(columns), "pipeline.yaml": text})
    write_files(tmp_path, {"in.csv": ",".join(names) + "\n" + "," * (len(names) - 1) + "\n"})
    variables = {**dict(zip(names, AWKWARD, strict=True)), "OUT": "a, b #1}.csv", "N": "2"}
    done = headrace("run", "pipeline.yaml", cwd=tmp_path, env=variables)
    assert done.returncode == 0, done.stderr
    with (tmp_path / variables["OUT"]).open(newline="") as file:
        assert list(csv.reader(file)) == [names, AWKWARD]


def test_the_default_of_a_variable_is_text_with_its_escapes(tmp_path):
    keys = r'options: {delimiter: "${HEADRACE_UNSET:-\t}"}'
    keys += ", mapping: [n, {${HEADRACE_UNSET:-a, #b}: n}]"
    assert call("run", tmp_path, with_sink(keys)).returncode == 0
    assert (tmp_path / "out.csv").read_text() == "n\ta, #b\n1\t1\n"


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ('${HEADRACE_UNSET:-"x y"}', "x y"),
        (r'${HEADRACE_UNSET:-"x\ty"}', "x\ty"),
        ("${HEADRACE_UNSET:-'it''s'}", "it's"),
        ('a${HEADRACE_UNSET:-""}', 'a""'),
        ("\"${HEADRACE_UNSET:-'x'}\"", "'x'"),
        ("${HEADRACE_UNSET:-'x' 'y'}", "'x' 'y'"),
        ('${QUOTED:-"x"}', "'y'"),
    ],
)
def test_a_default_in_quotes_loses_them_as_a_whole_plain_scalar(written, name, tmp_path):
    assert call("run", tmp_path, with_sink("mapping: [n]")).returncode == 0
    write_files(tmp_path, {"pipeline.yaml": with_sink(f"mapping: [{{{written}: n}}]")})
    (tmp_path / "out.csv").unlink()
    done = headrace("run", "pipeline.yaml", cwd=tmp_path, env={"QUOTED": "'y'"})
    assert done.returncode == 0, done.stderr
    with (tmp_path / "out.csv").open(newline="") as file:
        assert next(csv.reader(file)) == [name]


@pytest.mark.parametrize(
    ("path", "keys", "words"),
    [
        ("out.csv", "type: date_time, unit: ms", "`unit` has no meaning for a CSV file"),
        ("out.json", "type: date_time, utc: true", "`utc` has no meaning for a JSON file"),
        ("out.parquet", "type: date, format: '%F'", "`format` has no meaning for a Parquet file"),
        ("out.csv", "type: int, literal_name: true", "`literal_name` has no meaning"),
        ("out.csv", "type: date", "declares `n` as date, but it is int"),
        ("out.csv", "type: int, multiple: true", "declares `n` as array, but it is int"),
        ("out.csv", "type: int, default: x", "a `default` that does not fit"),
        ("out.csv, mapping: [{m: n}]", "type: int", "names `n`, which it does not write"),
        ("out.csv, mapping: [n, {m: n}]", "type: int, source_name: m", "two columns named `m`"),
    ],
)
def test_a_sinks_schema_is_refused_where_it_cannot_act(tmp_path, path, keys, words):
    text = PIPELINE.replace("out.csv", f"{path}, schema: [{{name: n, {keys}}}]")
    assert words in refusal(tmp_path, text)
