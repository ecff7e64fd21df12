"""`peek`, and the failures that suggest it."""

import re
import shlex

import pytest
from harness import WAYS, headrace, read_files, ways_but, write_files

PIPELINE = """
nodes:
  - type: source
    name: sales
    config: {path: sales.csv, schema: [{name: id, type: int}, {name: qty, type: int}]}
  - type: route
    name: size
    input: sales
    config: {conditions: {big: qty > 2}, default: small}
  - {type: transform, name: share, input: size.small, config: {cxl: emit part = 10 / qty}}
  - {type: transform, name: rare, input: sales, config: {cxl: filter id % 4000 == 0}}
  - {type: aggregate, name: total, input: sales, config: {group_by: [], cxl: emit n = count(*)}}
  - {type: composition, name: call, use: part.comp.yaml, input: size.big}
  - {type: sink, name: a, input: share, config: {path: a.csv}}
  - {type: sink, name: b, input: call, config: {path: b.csv, mapping: [{key: id}], exclude: [qty]}}
"""
PART = """
_compose: {name: part, inputs: {rows: {}}, outputs: {out: tenfold}}
nodes:
  - {type: transform, name: double, input: rows, config: {cxl: emit twice = qty * 2}}
  - {type: transform, name: tenfold, input: double, config: {cxl: emit twice = twice * 5}}
"""
ONE_SOURCE = """
nodes:
  - {type: source, name: in, config: {path: in.csv, schema: [{name: n, type: nullable(int)}]}}
  - {type: sink, name: out, input: in, config: {path: out.csv}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sales = "id,qty\n" + "".join(f"{i},{i % 5}\n" for i in range(1, 20_001))
    write_files(tmp_path, {"pipeline.yaml": PIPELINE, "part.comp.yaml": PART, "sales.csv": sales})
    return tmp_path


def peek(at, *flags):
    return headrace("peek", "pipeline.yaml", "--at", at, *flags)


def cells(done):
    """The names, then the rows."""
    assert done.returncode == 0, done.stderr
    names, _types, _rule, *rows = (line.split() for line in done.stdout.splitlines())
    return [",".join(row) for row in [names, *rows]]


@pytest.mark.parametrize("way", ways_but())
@pytest.mark.parametrize(
    ("at", "expected"),
    [
        ("sales", ["id,qty", "1,1", "2,2"]),
        ("size.big", ["id,qty", "3,3", "4,4"]),
        ("call.double", ["id,qty,twice", "3,3,6", "4,4,8"]),
        ("call", ["id,qty,twice", "3,3,30", "4,4,40"]),
        ("b", ["key,twice", "3,30", "4,40"]),
    ],
)
def test_the_first_rows_of_any_node_are_shown(folder, at, expected, way):
    before = read_files(folder)
    done = peek(at, "-n", 2, *WAYS[way])
    assert cells(done) == expected
    assert "the first 1,000 rows of `sales`; checked only the rows read" in done.stderr
    assert read_files(folder) == before


def test_it_reads_on_behind_a_selective_filter():
    done = peek("rare", "-n", 2)
    assert cells(done) == ["id,qty", "4000,0", "8000,0"]
    assert "the first 10,000 rows" in done.stderr
    assert "showing 5 of 5 rows, from all 20,000 rows" in peek("rare").stderr


def test_a_total_of_a_sample_says_so():
    done = peek("total", "--sample", 50)
    assert cells(done) == ["n", "50"]
    assert "`total` saw only the sample" in done.stderr
    assert "only the sample" not in peek("total").stderr


def with_lookup(folder, names, on_miss="error"):
    more = f"""
  - type: source
    name: names
    config: {{path: names.csv, schema: [{{name: id, type: int}}, {{name: name, type: string}}]}}
  - type: combine
    name: named
    input: {{s: sales, n: names}}
    config: {{where: s.id == n.id, on_miss: {on_miss}, cxl: emit name = n.name}}
  - {{type: sink, name: c, input: named, config: {{path: c.csv}}}}
"""
    text = PIPELINE.replace("10 / qty", "qty") + more
    write_files(folder, {"pipeline.yaml": text, "names.csv": "id,name\n" + names})


@pytest.mark.parametrize("on_miss", ["error", "null_fields"])
def test_a_combine_gets_its_whole_lookup_table(folder, on_miss):
    with_lookup(folder, "".join(f"{i},n{i}\n" for i in range(5000, 0, -1)), on_miss)
    for flags in ([], ["--sample", 3]):
        assert cells(peek("named", "-n", 1, *flags)) == ["name", "n1"]
    done = headrace("run", "pipeline.yaml", "-n", 3)
    assert (done.returncode, "W640" in done.stderr) == (0, False)


def test_a_miss_in_a_whole_lookup_table_is_an_error(folder):
    with_lookup(folder, "1,one\n")
    assert "error[E319]" in peek("named").stderr
    assert "error[E319]" in headrace("run", "pipeline.yaml", "-n", 3).stderr


@pytest.mark.large
def test_a_miss_in_part_of_a_lookup_table_is_only_a_doubt(folder):
    with_lookup(folder, "1,one\n" + "0,\n" * 1_000_000 + "2,two\n")
    for done in (peek("named", "--sample", 2), headrace("run", "pipeline.yaml", "-n", 2)):
        assert done.returncode == 0, done.stderr
        assert "warning[W640]: the sample cannot tell whether `named` fails" in done.stderr


COUNTED = "aggregate, config: {group_by: [], cxl: emit x = count(*) - 50}"
SUMMED = """transform,
     config: {analytic_window: {group_by: [qty]}, cxl: emit x = $window.count() - 10}"""
LAST = """sort, config: {by: [{field: id, order: desc}]}}
  - {name: top, input: before, type: limit, config: {rows: 1}}
  - {name: x, input: top, type: transform, config: {cxl: emit x = id - 50}"""


def with_division(folder, before, errors=""):
    """The first 50 rows make `x` zero."""
    last = "x" if "name: x" in before else "before"
    more = f"""
  - {{name: before, input: sales, type: {before}}}
  - {{type: transform, name: after, input: {last}, config: {{cxl: emit y = 1 / x}}}}
  - {{type: sink, name: c, input: after, config: {{path: c.csv}}}}
"""
    write_files(folder, {"pipeline.yaml": errors + PIPELINE.replace("10 / qty", "qty") + more})


@pytest.mark.parametrize("before", [COUNTED, SUMMED, LAST], ids=["total", "window", "top"])
@pytest.mark.parametrize("errors", ["", "error_handling: {strategy: continue, dlq: {path: d.csv}}"])
def test_a_row_that_only_the_sample_has_fails_nothing(folder, before, errors):
    with_division(folder, before, errors)
    for done in (peek("after", "--sample", 50), headrace("run", "pipeline.yaml", "-n", 50)):
        assert done.returncode == 0, done.stderr
        assert "W640" in done.stderr and "division by zero" in done.stderr
        assert "dead-letter" not in done.stderr
    assert headrace("run", "pipeline.yaml").returncode == 0


def test_a_row_that_a_sort_has_only_moved_still_fails(folder):
    sort = """sort, config: {by: [qty]}}
  - {name: x, input: before, type: transform, config: {cxl: emit x = id - 50}"""
    with_division(folder, sort)
    assert peek("after", "--sample", 50).returncode == 3
    assert headrace("run", "pipeline.yaml", "-n", 50).returncode == 3


def test_a_dry_run_judges_no_rate_of_failures(folder):
    errors = "error_handling: {strategy: continue, dlq: {path: bad.csv, max_rate: 0.01}}\n"
    write_files(folder, {"pipeline.yaml": errors + PIPELINE})
    done = headrace("run", "pipeline.yaml", "-n", 500)
    assert done.returncode == 2 and "would dead-letter 100 rows" in done.stderr


def test_a_sink_shows_its_rounding_and_the_keys_of_its_folders(folder):
    more = """
  - {type: transform, name: third, input: sales, config: {cxl: emit t = id.to_decimal() / 3}}
  - type: sink
    name: c
    input: third
    config: {path: c, type: csv, partition_by: [qty], exclude: [id],
             schema: [{name: t, type: decimal, scale: 2}]}
"""
    write_files(folder, {"pipeline.yaml": PIPELINE + more})
    assert cells(peek("c", "-n", 1)) == ["t,qty", "1.67,0"]


def test_a_failure_names_its_step_and_suggests_a_peek_that_works(folder):
    (folder / "pipeline.yaml").rename(folder / "my job.yaml")
    for flags in ([], ["--no-rewrite"]):
        done = headrace("run", "my job.yaml", *flags)
        assert "`share` failed on row 5" in done.stderr
        (command,) = re.findall(r"`headrace (peek .*)`", done.stderr)
        assert command == "peek 'my job.yaml' --at size.small"
    assert "5,0" in cells(headrace(*shlex.split(command)))
    assert headrace("peek", "my job.yaml", "--at", "share").returncode == 3


def test_dead_letters_are_counted_and_not_written(folder):
    errors = "error_handling: {strategy: continue, dlq: {path: bad.csv, max_rate: 0.01}}\n"
    write_files(folder, {"pipeline.yaml": errors + PIPELINE})
    before = read_files(folder)
    done = peek("share")
    assert len(cells(done)) == 21
    assert "would dead-letter 200 rows" in done.stderr
    assert read_files(folder) == before


def test_faults_beyond_the_node_do_not_matter(folder):
    write_files(folder, {"pipeline.yaml": PIPELINE.replace("10 / qty", "10 / nothing")})
    assert len(cells(peek("size.small"))) == 21


@pytest.mark.parametrize(
    ("at", "hint"),
    [("slaes", "`sales`"), ("size", "size.big, size.small"), ("size.bg", "size.big")],
)
def test_a_wrong_name_is_met_with_the_right_ones(at, hint):
    done = peek(at)
    assert done.returncode == 1
    assert hint in done.stderr


def test_the_table_is_aligned_and_safe(folder):
    data = 'n,word,end\n1,日本語,.\n,"a\x1b\nb",.\n100,e\u0301,.\n7,,.\n'
    write_files(folder, {"pipeline.yaml": ONE_SOURCE, "in.csv": data})
    assert peek("in").stdout == (
        "            n  word        end\n"
        "nullable(int)  undeclared  undeclared\n"
        "-------------  ----------  ----------\n"
        "            1  日本語      .\n"
        "         null  a\\x1b\\nb    .\n"
        "          100  e\u0301           .\n"
        '            7  ""          .\n'
    )
