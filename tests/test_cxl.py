"""The CXL language: single programs through `headrace eval`, and random ones against Python."""

import json
import operator
import random

import pytest
from harness import WAYS, headrace, run_every_way, write_files

RECORD = {
    "n": 7,
    "x": 2.5,
    "s": "paid",
    "nothing": None,
    "Cost Total $": 3,
    "items": [{"sku": "a", "price": 10}, {"sku": "b", "price": 2.5}, {"sku": "c"}],
    "mixed": [1, 2.5, "three", None, True],
    "doc": {"user": {"id": 9}},
    "big": 2**53 + 1,
}
LARGEST = 2**63 - 1


def evaluate(program, record=None, *flags):
    return headrace("eval", "-e", program, "--record", json.dumps(record or RECORD), *flags)


def rows(program, record=None):
    done = evaluate(program, record)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def assert_refused(done, exit_code, *texts):
    assert done.returncode == exit_code, done.stderr
    for text in texts:
        assert text in done.stderr


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("not n == 8", True),
        ("nothing ?? 0 > 5", False),
        ("2 + 3 * -n % 4", 1),
        ("-7 / 2", -3),
        ("-7 % 2", -1),
        ("-9223372036854775808", -LARGEST - 1),
        ("-9223372036854775808 % -1", 0),
        ("-2.5.abs()", -2.5),
        ("n / 2.0", 3.5),
        ("s + '!' + \"\\t\\d\"", "paid!\t\\d"),
        ("'héé' + s", "héépaid"),
        ("`Cost Total $` * 2", 6),
        ("[null == null, nothing != 1, nothing < 1]", [True, True, None]),
        ("[nothing and false, nothing or true, nothing and true]", [False, True, None]),
        ("#2024-01-15# < #2024-01-15T00:00:01#", True),
        ("if n > 0 then 1 else 0.5", 1.0),
        ("if nothing then 1", None),
        ("if n == 7 then 0 else 1 / 0", 0),
        ("n == 7 or 1 / 0 > 0", True),
        ("n ?? 1 / 0", 7),
        ("nothing[1 / 0]", None),
        ("n > 0\n  and x > 0 and\n  (s ==\n 'paid'\n)", True),
        ("s\n  .upper() # shout\n  .length()", 4),
        ("match n - 8 {\n  1 => 'up'\n  -1 => 'down'\n  _ => 'flat'\n}", "down"),
        ("match nothing { 1 => 'one', null => 'none', _ => 'other' }", "none"),
        ("match { n > 9 => 1, n > 5 => 2, _ => 3, }", 2),
        ("'19.99'.to_decimal() * 1.10", "21.9890"),
        ("'100'.to_decimal() * (1 - 0.21)", "79.00"),
        ("'10'.to_decimal() * (if n > 0 then 0.1 else 1)", "1.0"),
        ("'0.3'.to_decimal() == 0.1 + 0.2", True),
        ("doc.user.id + doc['user'].id", 18),
        ("[items[3], items[n - 8], doc.none.id]", [None, None, None]),
        ("[mixed[0] + mixed[1], mixed[2] + '!', mixed[3] * 2]", [3.5, "three!", None]),
        ("[mixed[0] == 1.0, mixed[2] == 3, mixed[1] > 2, -mixed[0]]", [True, False, True, -1]),
        ("items.filter(it => it.price > x).map(it => it.sku)", ["a"]),
        ("[[1, 2], [3]].map(it => it.map(it => it * n))", [[7, 14], [21]]),
        ("[1, 0].any(it => 1 / it == 1)", True),
        ("[10 / k for k in [5, 0, 2] if k != 0]", [2, 5]),
        ("{a: 1, 'b c': [n], [s]: null,\n}", {"a": 1, "b c": [7], "paid": None}),
        ("{'\\\\@id': 1}", {"@id": 1}),
        ("[[n, s] == [7.0, 'paid'], [1, [null]] == [1, [null]], [1] != [1, 1]]", [True] * 3),
        ("[items == [], [big] == [big.to_float()], {a: 1} == {a: 1, b: null}]", [False] * 3),
        ("[{a: 1, b: [2]} == {b: [2], a: 1}, doc.user == {id: 9}]", [True, True]),
        ("match [n, s] { [7, 'due'] => 1, [7, 'paid'] => 2, _ => 3 }", 2),
        ("[items.contains({price: 10, sku: 'a'}), mixed.contains(null)]", [True, True]),
        ("[[1, 2].is_in([[2, 1], [1, 2]]), [big].contains(big.to_float())]", [True, False]),
        ("[big == big.to_float(), big.equals(big.to_float())]", [False, False]),
        ("[big > 9007199254740992.0, big.to_float() < 9007199254740993]", [True, True]),
        (f"[{LARGEST} < {LARGEST}.to_float(), [big][0] > [big.to_float()][0]]", [True, True]),
        ("[big.compare(big.to_float()), big.to_float().compare(big)]", [1, -1]),
        ("[big < 0.divide(0), big >= 0.divide(0), big != 0.divide(0)]", [False, False, True]),
        ("[big * 0.5, [big][0] * 0.5]", [2.0**52, 2.0**52]),
        ("[if n < 0 then big else 0.5, x ?? big, big.min(0.5)]", [0.5, 2.5, 0.5]),
        ("(big + 1) ?? 0.5", 2.0**53 + 2),
    ],
)
def test_value(expression, expected):
    (row,) = rows(f"emit r = {expression}")
    assert json.dumps(row["r"]) == json.dumps(expected)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("let n = n + 1\nlet n = n * 2\nemit r = n", [{"r": 16}]),
        ("emit a = 1\nemit b = a + 1\nemit a = 5", [{"a": 5, "b": 2}]),
        ("let rate = 0.10\nemit r = '5'.to_decimal() * rate", [{"r": "0.50"}]),
        ("filter nothing > 0\nemit r = 1", []),
        ("filter n < 0\nemit r = 1 / 0", []),
        ("emit each v in [] { emit r = v }", []),
        ("emit each v in nothing outer { emit r = v }", [{"r": None}]),
        (
            "emit each v in [[1, 2], [], [3]] { emit each v in v { emit r = v } }",
            [{"r": 1}, {"r": 2}, {"r": 3}],
        ),
        ("emit each v in [1] { emit r = v }\nfilter n < 0", []),
        ("emit n = n\nemit r = n", [{"n": 7, "r": 7}]),
        ("let old = n\nemit n = x\nemit x = old", [{"n": 2.5, "x": 7}]),
    ],
)
def test_statements(program, expected):
    assert rows(program) == expected


def test_debug_logs_only_the_values_that_are_computed():
    program = "emit r = if n.debug('n') > 9 then [s.debug()] else mixed.map(it => it.debug('it'))"
    lines = ["n: 7", "it: 1", "it: 2.5", "it: three", "it: null", "it: true"]
    done = evaluate(program, None, "--log-level", "debug")
    assert done.stderr.splitlines() == [f"debug: {line}" for line in lines]
    assert json.loads(done.stdout) == {"r": RECORD["mixed"]}
    assert evaluate(program).stderr == ""


@pytest.mark.parametrize(
    ("program", "code", "text"),
    [
        ("emit r = n > 0 && x > 0", "E202", "write `and`"),
        ("filter n = 1", "E202", "write `==`"),
        ("emit r = 1 < n < 9", "E202", "do not chain"),
        ("emit r = (n + 1", "E202", "`(` opens here"),
        ("emit r = n +\nemit q = 1", "E202", "expected an expression, found `emit`"),
        ("emit r = 'open", "E202", "not closed"),
        ("emit r = 1e5", "E202", "not a number"),
        ("emit r = 9223372036854775808", "E202", "too large"),
        ("emit r = #2023-02-29#", "E202", "not a date"),
        ("emit r = match n { 1 => 2 }", "E202", "`_ => ...`"),
        ("emit r = items.map(item => 1)", "E202", "always `it`"),
        ("emit r = now()", "E202", "without parentheses"),
        ("r = 1", "E202", "`emit r = ...`"),
        ("emitt r = 1", "E202", "did you mean `emit`?"),
        ("emit r = itmes", "E203", "did you mean `items`?"),
        ("emit r = s.uper()", "E203", "did you mean `upper`?"),
        ("emit r = upper(s)", "E203", "`value.upper(...)`"),
        ("emit r = $pipeline.nmae", "E203", "did you mean `$pipeline.name`?"),
        ("emit r = later\nlet later = 1", "E203", "unknown field `later`"),
        ("emit r = s.left(it => 1)", "E203", "closure"),
        ("emit r = [n for n in items]", "E203", "already has a meaning"),
        ("emit each v in items { let k = 1 }\nfilter k > 0", "E203", "unknown field `k`"),
        ("emit r = $pipeline.ok_count", "E203", "counters such as"),
        ("emit r = $source.count", "E203", "counters such as"),
        ("emit r = $doc.head.id", "E203", "envelopes"),
        ("emit $pipeline.cutoff = 1", "E203", "writing `$pipeline` variables"),
        ("emit $record.tier = 1", "E203", "`declares`"),
        ("emit r = s + n", "E200", "cannot apply `+` to string and int"),
        ("emit r = s.to_decimal() * x", "E200", "`.to_decimal()` stays exact"),
        ("emit r = #2024-01-01# > '2023'", "E200", "#2024-01-15#"),
        ("emit r = if n > 0 then s else n", "E200", "cannot choose between string and int"),
        ("filter n", "E200", "`filter` needs a bool"),
        ("emit r = s.upper", "E200", "write `.upper()`"),
        ("emit r = n[0]", "E200", "can be indexed"),
        ("emit r = {a: 1, 'a': 2}", "E200", "the key `a` twice"),
        ("emit r = sum(n)", "E200", "needs a group"),
        ("emit r = $window.sum(n)", "E200", "analytic_window"),
        ("emit each v in items { filter true }", "E200", "inside `emit each`"),
        ("emit each v in items { }\nemit each w in items { }", "E200", "twice in one block"),
        ("emit r = $source.event_time", "E600", "has no value"),
        ("emit r = items[-1]", "E601", "`items[items.length() - 1]`"),
        ("emit n = n + 1\nemit r = n", "E602", "`let old_n = n`"),
        ("emit n = n + 1\nfilter n > 7", "E602", "`let new_n = ...`"),
        ("emit s = s.trim()\nemit s = s.upper()", "E602", "overwritten here"),
        ("emit doc = {}\nemit r = doc.user", "E602", "`doc` could mean"),
        ("emit s = s.lower()\ndistinct", "E602", "move `distinct` above"),
        ("emit each v in [1] { emit n = v }\nfilter n > 1", "E602", "`n` could mean"),
        ("emit each v in [1] { emit r = v }\nemit z = 2", "E603", "move it above the block"),
    ],
)
def test_refused(program, code, text):
    assert_refused(evaluate(program), 1, code, text)


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (f"{LARGEST} + n", "integer overflow"),
        (f"-(-{LARGEST} - 1)", "integer overflow"),
        (f"(-{LARGEST} - 1) / -1", "integer overflow"),
        ("x / 0", "division by zero"),
        ("n % 0", "division by zero"),
        (f"'{'9' * 38}'.to_decimal() * n", "decimal overflow"),
        ("mixed[2] * 2", "cannot apply `*` to string and int"),
        ("mixed[2] < 2", "cannot compare string and int"),
        ("if mixed[0] then 1", "expected a bool, found an int"),
        ("[v for v in nothing]", "needs an array"),
        ("[[1]][0] < [[2]][0]", "cannot compare array and array"),
        ("items.filter(it => it.price)", "expected a bool, found an int"),
        *[
            (expression, "9007199254740993 would change as a float")
            for expression in [
                "if n > 0 then big else 0.5",
                "if n > 0 then 9007199254740993 else x",
                "match n { 7 => big, _ => x }",
                "big ?? x",
                "big.catch(x)",
                "big.max(x)",
                "[big][0].max(x)",
            ]
        ],
        ("{paid: 1, [s]: 2}", "the key `paid` twice"),
        ("[" * 65 + "]" * 65, "more than 64 levels"),
    ],
)
def test_row_fails(expression, text):
    assert_refused(evaluate(f"emit r = {expression}"), 3, text)


DEEP = {
    "parentheses": lambda n: "(" * n + "n" + ")" * n,
    "chain": lambda n: "n" + " + n" * n,
    "defaults": lambda n: "nothing ?? " * n + "n",
    "not": lambda n: "not " * n + "true",
    "minus": lambda n: "- " * n + "n",
    "methods": lambda n: "n" + ".abs()" * n,
    "path": lambda n: "doc" + ".a" * n,
    "else": lambda n: "if n < 0 then 1 else " * n + "2",
    "arms": lambda n: "match n + 1 { " + "0 => 1, " * n + "_ => 2 }",
    "closures": lambda n: "[1].any(it => " * (n // 2) + "true" + ")" * (n // 2),
}


@pytest.mark.parametrize("shape", DEEP)
def test_depth_is_limited(shape, tmp_path):
    for levels, exit_code in ((490, 0), (50_000, 1)):
        write_files(tmp_path, {"deep.cxl": "emit r = " + DEEP[shape](levels)})
        done = headrace("eval", "deep.cxl", "--record", json.dumps(RECORD), cwd=tmp_path)
        assert_refused(done, exit_code, "500 levels" if exit_code else "")


@pytest.mark.parametrize("doubling", ["[v, v]", "v + v"])
def test_a_value_cannot_double_without_end(doubling):
    done = evaluate("let v = s\n" + f"let v = {doubling}\n" * 60 + "emit r = v")
    assert_refused(done, 3, "than 10")


def with_modules(folder, program, **modules):
    write_files(folder, {f"lib/{name}.cxl": text for name, text in modules.items()})
    return evaluate(program, None, "--rules-path", folder)


def test_modules_import_others_in_private(tmp_path):
    modules = {
        "money": "fn tax(amount) = amount * rate\nlet rate = 0.21",
        "bill": "use lib.money as m\nfn gross(n) =\n  n + m.tax(n)",
    }
    done = with_modules(tmp_path, "use lib.bill\nemit r = bill.gross('10'.to_decimal())", **modules)
    assert json.loads(done.stdout) == {"r": "12.10"}
    done = with_modules(tmp_path, "use lib.bill\nemit r = m.rate", **modules)
    assert_refused(done, 1, "unknown field `m.rate`")


TOWER = "fn f0(v) = v\n" + "".join(f"fn f{i + 1}(v) = f{i}(f{i}(v))\n" for i in range(60))
SQUARES = "fn f(v) = v * v\nlet big = " + "f(" * 60 + "1" + ")" * 60


@pytest.mark.parametrize(
    ("use", "modules", "text"),
    [
        ("1", {}, "cannot load module `lib.a`"),
        ("1", {"a": "use lib.b", "b": "use lib.a"}, "lib.a -> lib.b -> lib.a"),
        ("1", {"a": "fn f(v) = g(v)\nfn g(v) = f(v)"}, "f -> g -> f"),
        ("1", {"a": "let k = 1\nlet k = 2"}, "declares `k` twice"),
        ("1", {"a": "emit k = 1"}, "only `use`, `let` and `fn`"),
        ("a.rat", {"a": "let rate = 1"}, "did you mean `rate`?"),
        ("a.rate()", {"a": "let rate = 1"}, "a constant"),
        ("a.f(1, 2)", {"a": "fn f(v) = v"}, "takes 1 argument"),
        ("a.f(s)", {"a": "fn f(v) = v * 2"}, "`lib.a.f` is used here"),
        ("a.f(1)", {"a": "fn f(v) = v + n"}, "a module sees no fields"),
        ("a.f60(n)", {"a": TOWER}, "too large"),
        ("a.big", {"a": SQUARES}, "too large"),
    ],
)
def test_module_faults(use, modules, text, tmp_path):
    assert_refused(with_modules(tmp_path, f"use lib.a\nemit r = {use}", **modules), 1, text)


# Random expressions. Each is its text and a Python function of the row, which raises
# ArithmeticError where the row must fail.

SAMPLES = {
    "int": [0, 1, -1, 2, 7, -12, 1000, LARGEST, -LARGEST],
    "float": [0.0, 0.5, -2.25, 3.0, 1000.125],
    "string": ["", "a", "paid", "paid in full", "paid in full, and well before time", "é"],
    "bool": [True, False],
}
FIELDS = {f"{kind}{i}": kind for kind in SAMPLES for i in (1, 2)}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def arithmetic(symbol, a, b):
    if isinstance(a, float) or isinstance(b, float):
        plain = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
        return plain[symbol](float(a), float(b))
    if symbol in "/%":
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        result = quotient if symbol == "/" else a - quotient * b
    else:
        result = {"+": operator.add, "-": operator.sub, "*": operator.mul}[symbol](a, b)
    if not -LARGEST - 1 <= result <= LARGEST:
        raise OverflowError
    return result


def strict(symbol, function, left, right):
    def value(row):
        a, b = left[1](row), right[1](row)
        return None if a is None or b is None else function(a, b)

    return f"({left[0]} {symbol} {right[0]})", value


def connective(word, left, right):
    def value(row):
        decisive = word == "or"
        if (a := left[1](row)) is decisive or (b := right[1](row)) is decisive:
            return decisive
        return None if a is None or b is None else not decisive

    return f"({left[0]} {word} {right[0]})", value


def leaf(rng, kind):
    if rng.random() < 0.7:
        name = f"{kind}{rng.choice('12')}"
        return name, lambda row: row[name]
    value = rng.choice(SAMPLES[kind])
    return json.dumps(value, ensure_ascii=False), lambda row: value


def choice(rng, kind, depth):
    (a, first), (b, second) = (expression(rng, kind, depth) for _ in range(2))
    form = rng.randrange(3)
    if form == 0:
        return f"({a} ?? {b})", lambda row: second(row) if (v := first(row)) is None else v
    if form == 1:
        text, holds = expression(rng, "bool", depth)
        return f"(if {text} then {a} else {b})", lambda r: first(r) if holds(r) else second(r)
    tested = rng.choice(list(SAMPLES))
    (s, subject), (p, pattern) = expression(rng, tested, depth), leaf(rng, tested)
    return (
        f"match {s} {{ {p} => {a}, _ => {b} }}",
        lambda row: first(row) if subject(row) == pattern(row) else second(row),
    )


def condition(rng, depth):
    symbol = rng.choice(["and", "or", "not", "==", "!=", *ORDERINGS, "and", "or"])
    kind = "bool" if symbol.isalpha() else rng.choice(list(SAMPLES))
    left, right = (expression(rng, kind, depth) for _ in range(2))
    if symbol == "not":
        return f"(not {left[0]})", lambda row: None if (v := left[1](row)) is None else not v
    if symbol in ORDERINGS:
        return strict(symbol, ORDERINGS[symbol], left, right)
    if symbol.isalpha():
        return connective(symbol, left, right)
    text = f"({left[0]} {symbol} {right[0]})"
    return text, lambda row: (left[1](row) == right[1](row)) == (symbol == "==")


def expression(rng, kind, depth):
    if depth == 0 or rng.random() < 0.1:
        return leaf(rng, kind)
    if rng.random() < 0.35:
        return choice(rng, kind, depth - 1)
    if kind == "bool":
        return condition(rng, depth - 1)
    kinds = [kind, rng.choice(["int", "float"]) if kind == "float" else kind]
    rng.shuffle(kinds)
    left, right = (expression(rng, one, depth - 1) for one in kinds)
    if kind == "string":
        return strict("+", operator.add, left, right)
    symbol = rng.choice("+-*/%" if kind == "int" else "+-*/")
    return strict(symbol, lambda a, b: arithmetic(symbol, a, b), left, right)


def random_row(rng, null_share):
    return {
        name: None if rng.random() < null_share else rng.choice(SAMPLES[kind])
        for name, kind in FIELDS.items()
    }


def outcomes(value, records):
    """The results of the rows that do not fail, by their number."""
    results = {}
    for number, record in enumerate(records):
        try:
            results[number] = value(record)
        except ArithmeticError:
            continue
    return results


@pytest.mark.parametrize("seed", range(10))
def test_random_expressions_on_one_row(seed):
    rng = random.Random(seed)
    record = random_row(rng, 0.2)
    cases = [expression(rng, rng.choice(list(SAMPLES)), 4) for _ in range(60)]
    passing = {text: outcomes(value, [record]) for text, value in cases}
    failing = [text for text, results in passing.items() if not results]
    expected = {text: results[0] for text, results in passing.items() if results}
    (row,) = rows("\n".join(f"emit r{i} = {text}" for i, text in enumerate(expected)), record)
    assert dict(zip(expected, row.values(), strict=True)) == expected
    for text in failing[:4]:
        assert evaluate(f"emit r = {text}", record).returncode == 3, text


@pytest.mark.parametrize("untyped", [False, True], ids=["typed", "any"])
@pytest.mark.parametrize("seed", range(3))
def test_random_expressions_on_batches(seed, untyped, tmp_path):
    rng = random.Random(seed)
    records = [random_row(rng, 0.15 * (number // 50)) for number in range(150)]
    cases = [expression(rng, rng.choice(list(SAMPLES)), 4) for _ in range(25)]
    schema = [{"name": "id", "type": "int"}] + [
        {"name": name, "type": "any" if untyped else {"nullable": kind}}
        for name, kind in FIELDS.items()
    ]
    nodes = [{"type": "source", "name": "rows", "config": {"path": "in.ndjson", "schema": schema}}]
    for i, (text, _) in enumerate(cases):
        body = {"cxl": f"emit id = id\nemit r = {text}"}
        sink = {"path": f"out{i}.ndjson", "include_unmapped": False}
        nodes.append({"type": "transform", "name": f"case{i}", "input": "rows", "config": body})
        nodes.append({"type": "sink", "name": f"out{i}", "input": f"case{i}", "config": sink})
    errors = {"strategy": "continue", "dlq": {"path": "failed.csv", "max_rate": 1}}
    write_files(
        tmp_path,
        {
            "in.ndjson": "".join(json.dumps({"id": i, **r}) + "\n" for i, r in enumerate(records)),
            "pipeline.yaml": json.dumps({"error_handling": errors, "nodes": nodes}),
        },
    )
    ways = {way: WAYS[way] for way in ("one thread", "tiny batches")}
    files = run_every_way(tmp_path, exit_code=2, ways=ways)
    for i, (text, value) in enumerate(cases):
        written = map(json.loads, files[f"out{i}.ndjson"].splitlines())
        assert {row["id"]: row.get("r") for row in written} == outcomes(value, records), text


def test_log_counts_rows_before_it_tests_them(tmp_path):
    log = {"name": "seen", "level": "info", "when": "per_record", "message": "row"}
    log |= {"every": 4, "condition": "n > 4", "fields": ["n"]}
    schema = [{"name": "n", "type": "int"}]
    body = {"cxl": "filter n > 0", "log": [log]}
    nodes = [
        {"type": "source", "name": "rows", "config": {"path": "in.csv", "schema": schema}},
        {"type": "transform", "name": "step", "input": "rows", "config": body},
        {"type": "sink", "name": "out", "input": "step", "config": {"path": "out.csv"}},
    ]
    numbers = "".join(f"{n}\n" for n in range(1, 15))
    write_files(tmp_path, {"in.csv": "n\n" + numbers, "job.yaml": json.dumps({"nodes": nodes})})
    done = headrace("run", "job.yaml", "--threads=1", "--batch-size=3", cwd=tmp_path)
    lines = [line for line in done.stderr.splitlines() if line.startswith("info:")]
    assert lines == [f'info: step: seen: row {{"n":{n}}}' for n in (8, 12)]
