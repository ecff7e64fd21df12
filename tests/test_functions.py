"""The built-in functions and decimals: at their edges, and against Python's own."""

import datetime as dt
import decimal
import json
import random
import sys
import unicodedata
from zoneinfo import ZoneInfo

import pytest
from harness import headrace


def run_eval(expression, **record):
    flags = ["--record", json.dumps(record, ensure_ascii=False)] if record else []
    return headrace("eval", "-e", f"emit x = {expression}", *flags)


def value_of(expression, **record):
    done = run_eval(expression, **record)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["x"]


def each(expression, items):
    """`expression` of each item, which it reads as `it`: one batch of type `any`."""
    return value_of(f"items.map(it => {expression})", items=items)


TIME = '"2024-03-10T14:30:45.250Z".to_datetime()'
EDGES = {
    '"añb".substring(1, 1)': "ñ",
    '"abc".substring(0 - 2, 99)': "abc",
    '"abc".substring(9)': "",
    '"abc".right(0 - 9223372036854775807)': "",
    '"abc".left(null)': None,
    '"é".pad_left(3, "ñ")': "ññé",
    '"abc".pad_right(2)': "abc",
    '"ab".repeat(-1)': "",
    '["añ".split_part("", -1), "añ".split_part("", 2), "".split_part(",", 0)]': ["ñ", None, ""],
    '"aaa".split_part("aa", -1)': "a",
    '"baab".capture_all("a*")': ["", "aa", ""],
    '"é😀".count_matches("")': 3,
    '"a".like("a", null)': None,
    '[null, "a", 1].map(it => it.to_string().like("_"))': [None, True, True],
    '"😀".code_point().to_char()': "😀",
    '"1e999".is_json()': False,
    '("[".repeat(64) + "]".repeat(64)).is_json()': True,
    '"[1.50, 12345678901234567890]".json_path("$")': "[1.50,12345678901234567890]",
    "[(-9223372036854775807 - 1).remainder(-1), (-1).shift_right(99)]": [0, -1],
    "[0.shift_left(99), (-1).shift_left(63)]": [0, -(2**63)],
    '"9".repeat(38).to_decimal().trunc(-37)': "9" + "0" * 37,
    '("0." + "5".repeat(38)).to_decimal().round_half_up()': "1",
    '"1.5".to_decimal().round_half_up(3)': "1.500",
    "[5.trunc(-9223372036854775807 - 1), 5.round_half_up(-9223372036854775807 - 1)]": [0, 0],
    "[#0000-01-01#.iso_year(), #0000-01-01#.iso_week()]": [-1, 52],
    '#0000-01-01#.bucket("1w")': "0000-01-01",
    '#2025-03-30#.bucket("1mo", #2025-01-31#)': "2025-02-28",
    '(-1).from_epoch("ns")': "1969-12-31T23:59:59.999999999",
    '#9999-12-30#.series(#9999-12-31#, "9223372036854775807mo")': ["9999-12-30"],
    '#2025-01-02#.series(#2025-01-01#, "-24h")': ["2025-01-02", "2025-01-01"],
    "9223372036854775806.series(9223372036854775807)": [2**63 - 2, 2**63 - 1],
    "2.series(1)": [],
    '[[4, 9, 4].index_of(4), [4].index_of(5), ["a", "b"].index_of("b")]': [0, None, 1],
    '[2, null, "a", 2.0, null, 1].unique()': [2, None, "a", 1],
    "[[2], [1, 5], []].sort()": [[], [1, 5], [2]],
    "[1, 2, 3].slice(-5, 3)": [1],
    "[[1], null, 2].flatten()": [1, 2],
    '[1].append_all(["a"])': [1, "a"],
    "[9223372036854775807, 1, -2].total()": 2**63 - 2,
    "[60.to_duration(), 30.to_duration()].mean()": "PT45S",
    "[[].total(), [null].mean(), [].largest(), null.sort()]": [None] * 4,
    "[[].all(it => false), [true, null].all(it => it)]": [True, False],
    '"aaa".replace("aa", "b")': "ba",
    '"añ".replace("", "-")': "-a-ñ-",
    '"".split(",")': [""],
    '"añ".split("")': ["a", "ñ"],
    '"\u3000a\u00a0".trim()': "a",
    '"ΟΔΟΣ ΣΑΣ Σ".lower()': "οδος σας σ",
    'null.concat("a")': None,
    '"ab1".matches("[a-z]+")': False,
    '"ab1".find("[a-z]+")': True,
    '"ab".capture("(x)?(b)", 1)': None,
    '"ab".capture("(x*)b", 1)': "",
    '"id-x id-y id-7 id-8".capture("id-([0-9])", 1)': "7",
    '"aaab".capture("aa+?b")': "aaab",
    '"a-ac".capture("ab?c")': "ac",
    '"cd ab".capture("ab|cd")': "cd",
    '"ab".capture("abc")': None,
    "(-2.5).round()": -3.0,
    "1250.0.round(-2)": 1300.0,
    "1.5.round(400)": 1.5,
    "7.round_to(2)": 7,
    "[1250.round(-2), (-1250).round_to(-2), 1249.round(-2), 49.round(-2)]": [1300, -1300, 1200, 0],
    "[1270.round(1 - 3), 9223372036854775807.round(-20)]": [1300, 0],
    '42.format("")': "42",
    'null.format("%d")': None,
    '"2.665".to_decimal().format("%.2f%%")': "2.66%",
    '"-12345678901234567890.5".to_decimal().format("%027.3f")': "-0012345678901234567890.500",
    '9007199254740993.format("%.1f")': "9007199254740993.0",
    '"é".format("[%3s]")': "[  é]",
    '#2024-03-10#.format("%d.%m.%Y")': "10.03.2024",
    '"24/1/2025 9:05 +0100".to_datetime("%-d/%-m/%Y %k:%M %z")': "2025-01-24T08:05:00",
    '"1250".to_decimal().round(-2)': "1200",
    '"1.5".to_decimal().round(3)': "1.5",
    '"-1.20".to_decimal().floor()': "-2",
    '"-1.20".to_decimal().ceil()': "-1",
    '"1.25".to_decimal().clamp(-0.1, 1.1)': "1.1",
    "#2024-01-01#.max(#2024-02-01#)": "2024-02-01",
    "0.1.to_decimal()": "0.1",
    '"1e30".to_float().to_decimal()': "1" + "0" * 30,
    '"1e39".to_float().try_decimal()': None,
    '"9223372036854775808".try_int()': None,
    '" 1".try_int()': None,
    '"3/15/2024".try_date()': None,
    "null.to_int()": None,
    f"{TIME}.to_string()": "2024-03-10 14:30:45.250",
    f"{TIME}.to_date()": "2024-03-10",
    f"{TIME}.type_of()": "datetime",
    f"{TIME}.add_months(-13)": "2023-02-10T14:30:45.250",
    f"{TIME}.diff_days(#2024-03-11#)": -1,
    f'{TIME}.diff_days("2024-03-09T15:00:00".to_datetime())': 0,
    f'{TIME}.diff_seconds("2024-03-10T14:30:47".to_datetime())': -1,
    f'{TIME}.truncate("week")': "2024-03-04T00:00:00",
    f'{TIME}.format_date("%.f|%.6f|%3f|%f|%_m|%s")': ".250|.250000|250|250000000| 3|1710081045",
    '"1969-12-31T23:59:59".to_datetime().truncate("hour")': "1969-12-31T23:00:00",
    "#2024-02-29#.diff_months(#2024-01-31#)": 1,
    "#2023-03-01#.diff_years(#2025-02-28#)": -1,
    '".profile".extension()': None,
    '"a/b/".file_name()': "b",
    '"a/..".file_name()': None,
    '"/a".parent()': "/",
    '"a".parent()': "",
    '"/".parent()': None,
    "[1, null, [2, [3]]].flat_map(it => it)": [1, 2, [3]],
    "[1, 0].any(it => 1 / it == 1)": True,
    "[1].remove(1)": [1],
    '{a: 1}.set("a.b", 2)': None,
    '{a: [1]}.set("a[1]", 2)': None,
    '{a: [{b: 1}]}.set("a[0].b", null)': {"a": [{"b": None}]},
    '{a: 1}.unset("a.b")': {"a": 1},
    '{"a.b": 1}.remove_field("a.b")': {},
    "null.catch(2)": 2,
    "1.catch(2.5)": 1.0,
    '"10".to_decimal() / 4': "2.50",
    '"1".to_decimal() / 3': "0." + "3" * 28,
    '"200".to_decimal() / 3': "66." + "6" * 26 + "7",
    '"1.00".to_decimal() / 2': "0.50",
    '"100".to_decimal() / "0.01".to_decimal()': "10000",
    '"0.00".to_decimal() * 5': "0",
    '"0.000".to_decimal() + "1.5".to_decimal()': "1.5",
}


@pytest.mark.parametrize("expression", EDGES)
def test_edge(expression):
    assert repr(value_of(expression)) == repr(EDGES[expression])


@pytest.mark.parametrize(
    ("expression", "exit_code", "words"),
    [
        ('"a".left()', 1, "`left` takes 1 argument, not 0"),
        ('"a".left("1")', 1, "must be int"),
        ('"a".matches("(")', 1, "not a regular expression"),
        ('now.to_zone("Mars/Base")', 1, "not a time zone"),
        ('now.truncate("fortnight")', 1, "not a unit"),
        ('now.format_date("%Q")', 1, "`%Q`"),
        ("now.to_int()", 1, "`to_int` has no meaning for a date_time"),
        ("[1].filter(it => 'a')", 1, "must give a bool"),
        ("[1].map(2)", 1, "takes a closure"),
        ('"a".matches(text)', 3, "not a regular expression"),
        ("text.to_int()", 3, "cannot convert the string `(` to int"),
        ("[[1]].map(it => it.to_int())", 3, "cannot convert the array"),
        ("text.repeat(20000000)", 3, "longer than 10"),
        ('text.like("a!", "!")', 1, "ends with its escape"),
        ('text.like("a", text + text)', 3, "must be one character"),
        ('text.capture_all("a", 1)', 1, "no group 1"),
        ('text.require(text == "a", "is no code")', 3, "`(`: is no code"),
        ("55296.to_char()", 3, "not the code point"),
        ('text.repeat(20000).levenshtein("a".repeat(20000))', 3, "compares at most"),
        ("text.from_base64()", 3, "not Base64"),
        ('"YQ".from_base64()', 3, "not Base64"),
        ("text.parse_json()", 3, "not JSON from position 0"),
        ('text.json_path("a")', 3, "not JSON"),
        ('"[".repeat(100000).parse_json()', 3, "more than 64 levels"),
        ('("[" + "1,".repeat(300000) + "1]").parse_json()', 3, "larger than 10"),
        ('text.json_path("$.a[*]")', 1, "not a path to one value"),
        ("1.pad_scale(38)", 3, "more than 38 digits"),
        ('"9".repeat(38).to_decimal().round_half_up(-1)', 3, "more than 38 digits"),
        ("1.shift_left(63)", 3, "overflows an int"),
        ("1.shift_right(-1)", 3, "cannot shift"),
        ("(-9223372036854775807 - 1).truncated_divide(-1)", 3, "overflows an int"),
        ("2025.make_date(2, 29)", 3, "no day 29"),
        ("2025.make_date(4294967297, 1)", 3, "no day 1"),
        ('9223372036854775807.from_epoch("s")', 3, "outside the years"),
        ('1.from_epoch("d")', 1, "must be written as"),
        ("now.bucket(text)", 1, "must be written out"),
        ('now.bucket("0m")', 1, "longer than zero"),
        ('now.bucket("1mo1d")', 1, "mixes months"),
        ('now.bucket("1 hour")', 1, "not a span of time"),
        ("1.series(2, 0)", 1, "cannot be zero"),
        ("1.series(2, 1 - 1)", 3, "cannot be zero"),
        ("1.series(9223372036854775807)", 3, "a series holds at most"),
        ('now.series(now.add_days(1), "1ns")', 3, "a series holds at most"),
        ('#2025-01-01#.series(#2025-01-02#, "1h")', 1, "cannot step by"),
        ("1.series(200000).append_all(1.series(200000))", 3, "larger than 10"),
        ("[9223372036854775807, 1].total()", 3, "overflows an int"),
        ("[1, text].total()", 3, "holds a string"),
        ('text.split(",").mean()', 1, "needs an array of numbers"),
        ("text.pad_left(9223372036854775807)", 3, "longer than 10"),
        ("#9999-12-31#.add_days(1)", 3, "outside the years"),
        ("#2000-01-01#.add_years(9223372036854775807)", 3, "outside the years"),
        ('"1e19".to_float().floor()', 3, "does not fit an int"),
        ("#2024-01-01#.hour()", 1, "`hour` has no meaning for a date"),
        ("[#2024-01-01#][0].hour()", 3, "`hour` has no meaning for a date"),
        ("7.upper()", 1, "`upper` has no meaning for an int"),
        ("[7][0].upper()", 3, "`upper` has no meaning for an int"),
        ("text.left([text][0])", 3, "`left` has no meaning for a string with a string"),
        ("now.try_int()", 1, "`try_int` has no meaning"),
        ('text.capture("(a)b", 2)', 1, "no group 2, as its pattern has 1 group"),
        ('text.capture("(a)b", 1 + 1)', 3, "no group 2"),
        ('text.try_date("YYYY-MM-DD")', 1, "no text is a date in the format"),
        ('text.try_datetime("%H:%M")', 1, "no text is a date_time in the format"),
        ('now.format_date("YYYY")', 1, "shows no part of the date"),
        ("text.substring(-2)", 1, "does not count from the end"),
        ("[1].remove(-1)", 1, "does not count from the end"),
        ('text.pad_left(3, "ab")', 1, "one character"),
        ("text.pad_left(3, text + text)", 3, "one character"),
        ('{a: 1}.set("a[x]", 2)', 1, "not a path"),
        ('{a: 1}.unset(text + "[")', 3, "not a path"),
        ("9223372036854775807.round(-1)", 3, "overflows an int"),
        ('1.5.format("{:.2}")', 1, "needs one place for the value"),
        ('1.format("%d %d")', 1, "needs one place for the value"),
        ('1.5.format("%d")', 1, "`%d` cannot format a float"),
        ('[text][0].format("%.2f")', 3, "`%.2f` cannot format a string"),
    ],
)
def test_says_what_is_wrong(expression, exit_code, words):
    done = run_eval(expression, text="(")
    assert done.returncode == exit_code, done.stderr
    assert words in done.stderr


def test_values_of_any_type_are_decided_by_row():
    items = [-2, "añ", None, -1.5, [1], True, "", -3]
    assert each("it.abs()", [-2, None, -1.5]) == [2, None, 1.5]
    assert each("it.length()", ["añ", None, [1]]) == [2, None, 1]
    assert each("it.try_int()", items) == [-2, None, None, -1, None, 1, None, -3]
    assert each("it.is_empty()", items) == [False, False, True, False, False, False, True, False]
    assert each('"abc".left(it)', [2, None, 1]) == ["ab", None, "a"]
    assert each('"ab".matches(it)', ["a.", "b", "a."]) == [True, False, True]


def test_printf_patterns_agree_with_python():
    cases = [
        [value, f"<%{flags}{width}{ending}>"]
        for endings, values in [
            (["d", ".2f"], [0, -7, 123456]),
            (["f", ".0f", ".2f", ".3e"], [0.5, -2.675, 1e21, 1.25e-7]),
        ]
        for ending in endings
        for value in values
        for flags in ["", "-", "+", "0", "+0"]
        for width in ["", "9"]
    ]
    assert each("it[0].format(it[1])", cases) == [pattern % value for value, pattern in cases]


def test_letter_case_agrees_with_python():
    # Letters of Unicode 3.2 whose partners are as old, so that versions of Unicode cannot differ.
    def is_old(text):
        return all(unicodedata.ucd_3_2_0.category(c) != "Cn" for c in text)

    letters = [
        c for c in map(chr, range(32, min(sys.maxunicode, 0x10500))) if c.upper() != c.lower()
    ]
    letters = [c for c in letters if is_old(c + c.upper() + c.lower())]
    words = letters + ["`az{@AZ[" * n for n in range(6)]
    assert each("[it.upper(), it.lower()]", words) == [[w.upper(), w.lower()] for w in words]


def test_slices_agree_with_python():
    rng = random.Random(1)
    cases = [
        ["".join(rng.choices("aaaaaa é€😀", k=rng.randrange(20))), rng.randrange(22)]
        for _ in range(500)
    ]
    calls = ["left(it[1])", "right(it[1])", "substring(it[1], 3)", "pad_left(it[1])", "reverse()"]
    got = each("[" + ", ".join(f"it[0].{call}" for call in calls) + "]", cases)
    assert got == [
        [s[:n], s[max(len(s) - n, 0) :], s[n : n + 3], s.rjust(n), s[::-1]] for s, n in cases
    ]


def test_date_formats_agree_with_python():
    rng = random.Random(2)
    pattern = "%Y %y %C %m %b %B %d %e %j %a %A %u %w %U %W %G %g %V %H %I %p %M %S %D %T %-d %%"
    times = [
        dt.datetime(rng.randrange(1900, 2100), 1, 1) + dt.timedelta(seconds=rng.randrange(-s, s))
        for s in [600_000, 20_000_000] * 300
    ]
    got = each(f'it.to_datetime().format_date("{pattern}")', [t.isoformat() for t in times])
    assert got == [t.strftime(pattern) for t in times]


@pytest.mark.parametrize(
    "name", ["America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Asia/Kolkata", "UTC"]
)
def test_zones_agree_with_python_across_changes(name):
    zone = ZoneInfo(name)
    starts = [
        dt.datetime(2021, *day) for day in [(3, 12), (3, 26), (4, 2), (10, 1), (10, 29), (11, 5)]
    ]
    times = [start + dt.timedelta(minutes=45 * n) for start in starts for n in range(-90, 200)]
    got = each(
        f'[it.to_datetime().to_zone("{name}"), it.to_datetime().from_zone("{name}")]',
        [t.isoformat() for t in times],
    )

    def moved(time, source, target):
        return time.replace(tzinfo=source).astimezone(target).replace(tzinfo=None).isoformat()

    assert got == [[moved(t, dt.UTC, zone), moved(t, zone, dt.UTC)] for t in times]


def random_decimal(rng):
    digits = rng.choice([1, 4, 18, 19, 20, 30, 38])
    coefficient = rng.choice([rng.randrange(1, 10**digits), 10**digits - 1, 5 * 10 ** (digits - 1)])
    return decimal.Decimal(f"{rng.choice('+-')}{coefficient}e-{rng.choice([0, 2, 10, 28, 38])}")


def fitted(exact):
    """In 38 digits, rounding away only places past the ninth, or None."""
    scale = -exact.as_tuple().exponent
    for places in range(min(scale, 38), min(scale, 9) - 1, -1):
        rounded = exact.quantize(decimal.Decimal(1).scaleb(-places))
        if len(rounded.as_tuple().digits) <= 38:
            return format(rounded if rounded else abs(rounded), "f")
    return None


@pytest.mark.parametrize("operator", "+-*/%")
def test_decimal_arithmetic_agrees_with_python(operator):
    rng = random.Random(operator)
    with decimal.localcontext(prec=200):
        pairs = [(random_decimal(rng), random_decimal(rng)) for _ in range(1000)]
        exact = [
            {"+": a + b, "-": a - b, "*": a * b, "/": a / b, "%": a % b}[operator] for a, b in pairs
        ]
        fits = [abs(x) < 10**38 - 1 if operator in "/%" else fitted(x) is not None for x in exact]
        texts = [[format(a, "f"), format(b, "f")] for a, b in pairs]
        expression = f"it[0].to_decimal() {operator} it[1].to_decimal()"
        got = each(expression, [text for text, ok in zip(texts, fits, strict=True) if ok])
        for text, x in zip(got, [x for x, ok in zip(exact, fits, strict=True) if ok], strict=True):
            result = decimal.Decimal(text)
            if operator == "/":
                assert result == x.quantize(result)
                assert abs(result - x) <= max(abs(x), 1) * decimal.Decimal("1e-27")
            elif operator == "%":
                assert result == x
            else:
                assert text == fitted(x)
    for text in [text for text, ok in zip(texts, fits, strict=True) if not ok][:10]:
        assert run_eval(f"items.map(it => {expression})", items=[text]).returncode == 3


def test_decimals_convert_to_the_nearest_float():
    rng = random.Random(3)
    numbers = [random_decimal(rng) for _ in range(1000)]
    got = each("it.to_decimal().to_float()", [format(n, "f") for n in numbers])
    assert got == [float(n) for n in numbers]
