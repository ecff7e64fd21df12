"""Each limit of docs/limits.md: an input within it passes, and one past it is refused by name."""

import json
import resource

import pytest
from harness import SANITIZED, headrace, write_files

MB = 1 << 20
TEXT = [{"name": "s", "type": "string"}]
SINK = {"type": "sink", "name": "out", "input": "last", "config": {"path": "out.csv"}}


def job(*steps, path="in.csv", data="s\na\n", schema=TEXT, before="", files=None):
    """A Source, a chain of steps, and a Sink."""
    nodes = [{"type": "source", "name": "n0", "config": {"path": path, "schema": schema}}]
    for step in steps:
        nodes.append({"name": f"n{len(nodes)}", "input": nodes[-1]["name"], **step})
    nodes.append(SINK | {"input": nodes[-1]["name"]})
    return {path: data, "job.yaml": f"{before}\nnodes: {json.dumps(nodes)}\n", **(files or {})}


def cxl(code, **options):
    return job({"type": "transform", "config": {"cxl": code}}, **options)


def csv_columns(count):
    names = ",".join(f"c{number}" for number in range(1, count))
    return job(data=f"s,{names}\n" + "a" + ",1" * (count - 1) + "\n")


def declared_columns(count):
    files = csv_columns(count)
    schema = TEXT + [{"name": f"c{number}", "type": "int"} for number in range(1, count)]
    return job(data=files["in.csv"], schema=schema)


def json_nesting(depth):
    return job(path="in.ndjson", data='{"s":"a",' + '"x":{' * (depth - 1) + '"x":1' + "}" * depth)


def with_notes(notes):
    files = job({"type": "transform", "config": {"cxl": "emit t = s"}, "_notes": "@"})
    return files | {"job.yaml": files["job.yaml"].replace('"@"', notes)}


def aliases(levels):
    lists = [f"&a{level + 1} [{', '.join([f'*a{level}'] * 10)}]" for level in range(levels)]
    return with_notes(f"{{lists: [&a0 x, {', '.join(lists)}]}}")


def compositions(depth, calls=1):
    def part(*steps):
        nodes = [{"name": "n0", "input": "rows", **steps[0]}]
        nodes += [{"name": "n1", "input": "n0", **step} for step in steps[1:]]
        ports = {"name": "part", "inputs": {"rows": {}}, "outputs": {"out": nodes[-1]["name"]}}
        return json.dumps({"_compose": ports, "nodes": nodes})

    def call(level):
        return {"type": "composition", "use": f"p{level}.comp.yaml"}

    files = {f"p{n}.comp.yaml": part(*[call(n + 1)] * calls) for n in range(1, depth)}
    files[f"p{depth}.comp.yaml"] = part({"type": "transform", "config": {"cxl": "filter s != ''"}})
    return job(call(1), files=files)


def modules(depth):
    files = {f"rules/m{n}.cxl": f"use m{n + 1}\nlet x = m{n + 1}.x" for n in range(1, depth)}
    return cxl("use m1\nemit x = m1.x", files=files | {f"rules/m{depth}.cxl": "let x = 1"})


def doubling_functions(count):
    lines = [f"fn f{n}(x) = f{n - 1}(x) + f{n - 1}(x)" for n in range(1, count + 1)]
    module = "\n".join(["fn f0(x) = x", *lines])
    return cxl(f"use m\nemit x = m.f{count}(s.length())", files={"rules/m.cxl": module})


def nested_emit_each(depth):
    return cxl(
        "".join(f"emit each x{n} in [1] {{\n" for n in range(depth)) + "emit y = 1" + "}" * depth
    )


def doubling_text(count):
    lets = (f"let s{n + 1} = s{n} + s{n}\n" for n in range(count))
    return cxl(f"let s0 = s\n{''.join(lets)}emit t = s{count}")


def built_nesting(depth):
    lets = (f"let a{n + 1} = [a{n}]\n" for n in range(depth))
    return cxl(f"let a0 = s\n{''.join(lets)}emit n = a{depth}.to_string()")


def chain(nodes):
    return job(*[{"type": "transform", "config": {"cxl": "emit s = s.trim()"}}] * (nodes - 2))


# name: (the files for a size, a size that passes, one that does not, what the refusal says)
LIMITS = {
    "CSV cell": (lambda n: job(data=f's\n"{"x" * n}"\n'), 15 * MB, 17 * MB, "more than 16 MB"),
    "JSON record": (
        lambda n: job(path="in.ndjson", data=json.dumps({"s": "x" * n})),
        15 * MB,
        17 * MB,
        "more than 16 MB",
    ),
    "CSV columns": (csv_columns, 100_000, 100_001, "100,000 columns"),
    "declared columns": (declared_columns, 10_000, 20_001, "20,000 columns"),
    "JSON nesting": (json_nesting, 64, 100_000, "more than 64 levels"),
    "YAML size": (lambda n: job(before=("#" * 1023 + "\n") * n), 2048, 17 * 1024, "16 MB"),
    "YAML nesting": (lambda n: with_notes("{a: " * n + "1" + "}" * n), 55, 100_000, "64 deep"),
    "YAML aliases": (aliases, 4, 30, "1,000,000 values"),
    "composition depth": (compositions, 50, 51, "50 deep"),
    "nodes in a chain": (chain, 1_000, 5_001, "5,000 nodes"),
    "nodes from compositions": (lambda n: compositions(n, calls=2), 8, 40, "100,000 nodes"),
    "CXL brackets": (lambda n: cxl(f"emit x = {'(' * n}1{')' * n}"), 490, 100_000, "500 levels"),
    "CXL chain": (lambda n: cxl("emit x = s.length()" + " + 1" * n), 490, 100_000, "500 levels"),
    "CXL prefixes": (lambda n: cxl(f"emit x = {'not ' * n}(s == s)"), 490, 100_000, "500 levels"),
    "CXL operations": (doubling_functions, 10, 60, "100,000 operations"),
    "module imports": (modules, 32, 33, "32 levels"),
    "module size": (
        lambda n: cxl("use m\nemit x = m.x", files={"rules/m.cxl": "let x = 1" + " " * n}),
        MB - 9,
        MB,
        "larger than 1.0 MB",
    ),
    "nested emit each": (nested_emit_each, 32, 33, "32 levels"),
    "rows of emit each": (
        lambda n: cxl(f"emit each x in ','.repeat({n - 1}).split(',') {{ emit y = x }}"),
        10_000,
        10_001,
        "10,000 rows",
    ),
    "joined text": (doubling_text, 23, 60, "10 MB"),
    "repeated text": (lambda n: cxl(f"emit t = s.repeat({n})"), 10 * MB, 1 << 60, "10 MB"),
    "built nesting": (built_nesting, 64, 65, "64 levels"),
}


def run_timed(folder, files):
    write_files(folder, files)
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    done = headrace("run", "job.yaml", cwd=folder)
    assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before < 5 or SANITIZED
    return done


@pytest.mark.parametrize("limit", LIMITS)
@pytest.mark.large
def test_a_large_input_passes(limit, tmp_path):
    make, size, _, _ = LIMITS[limit]
    done = run_timed(tmp_path, make(size))
    assert done.returncode == 0, done.stderr[:2000]
    assert (tmp_path / "out.csv").read_text().count("\n") >= 2


@pytest.mark.parametrize("limit", LIMITS)
def test_a_refusal_is_quick_and_names_the_limit(limit, tmp_path):
    make, _, size, words = LIMITS[limit]
    done = run_timed(tmp_path, make(size))
    assert done.returncode in (1, 3, 4)
    assert words in done.stderr, done.stderr[:2000]
    assert len(done.stderr) < 4000
    assert not (tmp_path / "out.csv").exists()
