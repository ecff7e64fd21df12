"""A search for plain text runs ahead of a regular expression, and must never change its answer."""

import json
import random
import re

import pytest
from harness import headrace, write_files

LETTERS = "aaabbbcA -é"
# Each with some texts that it matches.
ATOMS = {
    ".": "abé",
    "[ab]": "ab",
    "[^a]": "bcé",
    "[|]": "|",
    r"\.": ".",
    r"\|": "|",
    r"\d": "07",
    r"\x61": "a",
    "(ab)": ["ab"],
    "(?:a|bc)": ["a", "bc"],
    "(?i:ab)": ["AB", "aB"],
    "(?:)": [""],
    "日": "日",
}
REPEATS = {
    "?": (0, 1),
    "??": (0, 1),
    "*": (0, 3),
    "*?": (0, 3),
    "+": (1, 3),
    "+?": (1, 3),
    "{0}": (0, 0),
    "{0,2}": (0, 2),
    "{2}": (2, 2),
}


def noise(rng, longest, letters=LETTERS):
    return "".join(rng.choices(letters, k=rng.randint(0, longest)))


def draw_branch(rng):
    """A pattern with no `|` at its top, and a text that it matches."""
    pattern = text = ""
    is_plain = rng.random() < 0.25
    for _ in range(rng.randint(1, 7)):
        atom = rng.choice(LETTERS if is_plain or rng.random() < 0.8 else list(ATOMS))
        repeat = "" if is_plain or rng.random() < 0.75 else rng.choice(list(REPEATS))
        pattern += atom + repeat
        count = rng.randint(*REPEATS.get(repeat, (1, 1)))
        text += "".join(rng.choices(ATOMS.get(atom, atom), k=count))
    return rng.choice([*[""] * 8, "^", r"\A"]) + pattern + rng.choice([*[""] * 8, "$"]), text


def draw_cases(rng):
    """One pattern, with texts that match it and texts that nearly do."""
    branches = [draw_branch(rng) for _ in range(rng.choice([1, 1, 1, 1, 2, 3, 14]))]
    pattern = rng.choice([*[""] * 8, "(?i)", "(?s)"]) + "|".join(each for each, _ in branches)
    for _, text in (branches[0], branches[-1]):
        cut = rng.randint(0, len(text))
        for middle in (text, text.swapcase(), text[:cut] + text[cut + 1 :], text[:cut] + text):
            yield middle, pattern
            yield noise(rng, 20) + middle + noise(rng, 20), pattern


def evaluate(folder, cases, expressions):
    """For each (text, part), the value of each expression."""
    schema = [{"name": name, "type": "string"} for name in ("text", "part")]
    body = "\n".join(f"emit e{n} = {each}" for n, each in enumerate(expressions))
    nodes = [
        {"type": "source", "name": "cases", "config": {"path": "in.ndjson", "schema": schema}},
        {"type": "transform", "name": "search", "input": "cases", "config": {"cxl": body}},
        {"type": "sink", "name": "out", "input": "search", "config": {"path": "out.ndjson"}},
    ]
    lines = "".join(json.dumps({"text": text, "part": part}) + "\n" for text, part in cases)
    write_files(folder, {"in.ndjson": lines, "pipeline.yaml": json.dumps({"nodes": nodes})})
    done = headrace("run", "pipeline.yaml", cwd=folder)
    assert done.returncode == 0, done.stderr
    rows = map(json.loads, (folder / "out.ndjson").read_text().splitlines())
    return [[row.get(f"e{n}") for n in range(len(expressions))] for row in rows]


def by_re(text, pattern):
    found = re.search(pattern, text)
    return [found is not None, re.fullmatch(pattern, text) is not None, found and found[0]]


SEARCHES = ["text.find(part)", "text.matches(part)", "text.capture(part)"]


@pytest.mark.parametrize("seed", range(3))
def test_patterns_agree_with_re(seed, tmp_path):
    rng = random.Random(seed)
    cases = [case for _ in range(500) for case in draw_cases(rng)]
    results = evaluate(tmp_path, cases, SEARCHES)
    for case, result in zip(cases, results, strict=True):
        assert result == by_re(*case), case
    assert 0.3 < sum(found for found, _, _ in results) / len(results) < 0.9


def test_literal_patterns_agree_with_re(tmp_path):
    patterns = ["", "|", "ab|", "ab|cd", "abc?d", "ab.*cd", "cd.*ab", "^ab", "cd$", "abé?cd"]
    texts = ["", "a", "ab", "abd", "abcd", "cdab", "xxabécdxx", "ABCD", "a" * 40 + "bcd"]
    searches = [each.replace("part", f'"{pattern}"') for pattern in patterns for each in SEARCHES]
    results = evaluate(tmp_path, [(text, "") for text in texts], searches)
    assert results == [[x for each in patterns for x in by_re(text, each)] for text in texts]


def test_syntax_that_re_lacks(tmp_path):
    """Each pattern is paired with one that means the same to `re`."""
    patterns = {
        "ab(?i)cd": "ab(?i:cd)",
        r"ab\Q.*\Ecd": r"ab\.\*cd",
        r"abc\pL": "abc[a-zA-Zé]",
        "ab[[:upper:]]+": "ab[A-Z]+",
        r"abc\z": r"abc\Z",
        # A repeat reaches back over a flag or an empty quotation.
        "abc(?i)?d": "abc?(?i:d)",
        r"abc\Q\E*d": "abc*d",
        "abc+(?i)?d": "abc*(?i:d)",
        r"abc+\Q\E{0}d": "abd",
    }
    texts = ["abc", "abd", "abD", "abcd", "abCD", "ABcd", "ab.*cd", "abcé", "xabccdx"]
    cases = [(text, pattern) for pattern in patterns for text in texts]
    for (text, pattern), result in zip(cases, evaluate(tmp_path, cases, SEARCHES), strict=True):
        assert result == by_re(text, patterns[pattern]), (text, pattern)


def test_contains_finds_a_part_at_every_place(tmp_path):
    """Sixteen places are tested at once, and a part of over 64 bytes in another way."""
    cases = []
    for size in (1, 2, 3, 15, 16, 17, 64, 65):
        part = ("x" + "ab" * size)[: size - 1] + "y"
        almost = part[: size // 2] + "-" + part[size // 2 + 1 :]
        for before in range(35):
            for after in ("", "y", "a" * 17):
                cases += [("x" * before + middle + after, part) for middle in (part, almost)]
            # The next row's bytes would complete it.
            cases += [("a" * before + part[:-1], part), (part[-1] + "a" * before, part)]
    rng = random.Random(0)
    cases += [(noise(rng, 50, "abé\0"), noise(rng, 5, "abé\0")) for _ in range(3000)]
    for (text, part), result in zip(
        cases, evaluate(tmp_path, cases, ["text.contains(part)"]), strict=True
    ):
        assert result == [part in text], (text, part)
