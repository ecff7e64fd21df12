"""Random expressions, each as CXL and, in a plain job, as SQL."""

import re
from typing import NamedTuple

ORDERED = ["int", "float", "decimal", "string", "date"]
SCALARS = [*ORDERED, "bool"]


class Text(NamedTuple):
    cxl: str
    sql: str


class Field(NamedTuple):
    name: str
    kind: str


LITERALS = {
    "int": [Text(n, f"{n}::BIGINT") for n in ["0", "1", "1", "2", "3", "5"]],
    "float": [Text(x, f"{x}::DOUBLE") for x in ["0.0", "0.5", "1.0", "2.25"]],
    "decimal": [Text(f'"{d}".to_decimal()', d) for d in ["0", "1.0", "1.50"]],
    "string": [Text(f'"{s}"', f"'{s}'") for s in ["", "a", "b", "c", "7"]],
    "date": [Text(f"#2024-01-0{d}#", f"DATE '2024-01-0{d}'") for d in "123"],
    "bool": [Text("true", "true"), Text("false", "false")],
    "array": [Text("[1, 0, 2]", ""), Text('"1;x".split(";")', "")],
    "any": [Text('[1, "a"][0]', "")],
}

# A form is CXL with holes, each named by its kind, and SQL that takes the same holes by number.
# One without SQL can fail, or has no plain equivalent.
FORMS = {
    "int": [
        ("{int} + {int}", "{0} + {1}"),
        ("{int} - {int}", "{0} - {1}"),
        ("{int} % 3", "{0} % 3"),
        ("{int} / 2", "{0} // 2"),
        ("{string}.length()", "length({0})"),
        ("{date}.day()", "day({0})"),
        ("12 / {int}", None),
        ("{int} % {int}", None),
        ("{int} * 2305843009213693952", None),
        ("{string}.to_int()", None),
        ("{array}.length()", None),
        ("match {int} { 1 => {int}, 1 => 4, 2 => 6 / {int}, _ => 0 }", None),
    ],
    "float": [
        ("{float} + {float}", "{0} + {1}"),
        ("{float} * -0.5", "{0} * -0.5::DOUBLE"),
        ("{float} - {int}", "{0} - {1}"),
        ("{float} / {float}", None),
        ("{float} % {float}", None),
        ("{float} * 0.1", None),
    ],
    "decimal": [
        ("{decimal} + {decimal}", "{0} + {1}"),
        ("{decimal} - 0.25", "{0} - 0.25"),
        ("{decimal} * {int}", None),
        ("{decimal} / 3", None),
        ("{decimal} / {decimal}", None),
    ],
    "string": [
        ("{string}.upper()", "upper({0})"),
        ('{string} + "x"', "{0} || 'x'"),
        ("{string}.left(1)", "left({0}, 1)"),
        ("{int}.to_string()", "{0}::VARCHAR"),
        ("{float}.to_string()", None),
        ("{decimal}.to_string()", None),
        ("{any}.type_of()", None),
    ],
    "date": [("{date}.add_days(1)", "{0} + 1"), ("{date}.add_days({int})", None)],
    "bool": [
        ("{bool} and {bool}", "{0} AND {1}"),
        ("{bool} or {bool}", "{0} OR {1}"),
        ("not {bool}", "NOT {0}"),
        ("{int} < {float}", "{0} < {1}"),
        ("{any} != null", None),
    ],
    "array": [
        ("[{int}, {int}]", None),
        ('{string}.split(";")', None),
        ("[{int}, 0].filter(it => it < {int})", None),
        ("[{int} + e * 2 - e * 2 for e in [1, 2] if e > {int}]", None),
    ],
    "any": [("{array}[0]", None), ("[{int}, {float}, {string}][{int}]", None)],
}
for kind in SCALARS:
    hole = "{" + kind + "}"
    FORMS[kind] += [
        (f"{hole} ?? {hole}", "coalesce({0}, {1})"),
        (f"if {{bool}} then {hole} else {hole}", "CASE WHEN {0} THEN {1} ELSE {2} END"),
    ]
COMPARISONS = {"==": "IS NOT DISTINCT FROM", "!=": "IS DISTINCT FROM"}
HOLE = re.compile(r"\{(\w+)\}")


class Expressions:
    """Expressions over some fields. They tend to repeat, so that there is something to share."""

    def __init__(self, random, fields, plain):
        self.random, self.fields, self.plain = random, list(fields), plain
        self.made = {}

    def of(self, kind, depth=2):
        random = self.random
        if depth == 0 or random.random() < 0.3:
            return self.leaf(kind)
        earlier = self.made.setdefault(kind, [])
        if earlier and random.random() < 0.35:
            return random.choice(earlier)
        if kind == "bool" and random.random() < 0.7:
            text = self.comparison(depth - 1)
        else:
            text = self.form(random.choice(self.usable(FORMS[kind])), depth - 1)
        earlier.append(text)
        return text

    def usable(self, forms):
        return [form for form in forms if form[1] or not self.plain] or forms

    def form(self, form, depth):
        cxl, sql = form
        parts = [self.of(kind, depth) for kind in HOLE.findall(cxl)]
        fill = iter(parts)
        cxl = HOLE.sub(lambda _: next(fill).cxl, cxl)
        return Text(f"({cxl})", "(" + (sql or "").format(*(part.sql for part in parts)) + ")")

    def leaf(self, kind):
        names = [field.name for field in self.fields if field.kind == kind]
        if not names or self.random.random() < 0.08:
            return self.random.choice(LITERALS[kind])
        name = self.random.choice(names)
        return Text(name, name)

    def comparison(self, depth):
        """Leans towards true, so that rows outlast several filters."""
        kinds = [field.kind for field in self.fields if field.kind in ORDERED]
        kind = self.random.choice(kinds or ORDERED)
        if kind in ("float", "decimal") and not self.plain and self.random.random() < 0.25:
            return Text(f"({self.leaf(kind).cxl}.to_string().length() != 2)", "")
        left = self.of(kind, depth)
        right = self.leaf(kind) if self.random.random() < 0.2 else None
        right = right or self.random.choice([x for x in LITERALS[kind] if x != left])
        op = self.random.choice(["!="] * 14 + [">=", ">=", ">=", "<=", ">", "<", "=="])
        return Text(
            f"({left.cxl} {op} {right.cxl})",
            f"({left.sql} {COMPARISONS.get(op, op)} {right.sql})",
        )

    def test(self):
        draw = self.random.random()
        return self.of("bool") if draw < 0.1 else self.comparison(depth=int(draw < 0.55))

    def condition(self):
        parts = [self.test() for _ in range(self.random.choice([1, 1, 1, 1, 2, 2, 3]))]
        return Text(" and ".join(p.cxl for p in parts), " AND ".join(p.sql for p in parts))

    def kind(self):
        return self.random.choice(SCALARS if self.plain else [*SCALARS, *SCALARS, "array", "any"])

    def total(self, adds=False):
        """An aggregate call and its kind. The SQL orders rows by `seq`. `adds` asks for one that
        only counts or adds."""
        kind = self.random.choice(SCALARS)
        calls = [
            ("count(*)", "count(*)", "int"),
            ("count({})", "count({})", "int"),
            ("count_distinct({})", "count(DISTINCT {})", "int"),
            ("first({})", "first({} ORDER BY seq)", kind),
            ("last({})", "last({} ORDER BY seq)", kind),
            ("collect({})", None, "array"),
        ]
        if kind != "bool":
            calls += [("min({})", "min({})", kind), ("max({})", "max({})", kind)]
        if kind in ("int", "float", "decimal"):
            mean = "decimal" if kind == "decimal" else "float"
            calls += [("sum({})", "sum({})::BIGINT" if kind == "int" else "sum({})", kind)] * 6
            calls += [("avg({})", None, mean), ("median({})", None, mean)]
        if adds:
            calls = [each for each in calls if each[0].startswith(("count(", "sum(", "avg("))]
        cxl, sql, result = self.random.choice(self.usable(calls))
        argument = self.of(kind, 0 if adds else 1)
        return Text(cxl.format(argument.cxl), (sql or "").format(argument.sql)), result

    def window_call(self, partition, order):
        """The same for a window, whose SQL partition and order are given."""
        field = self.random.choice([f for f in self.fields if f.kind in SCALARS] or self.fields)
        kind = self.random.choice(["int", "float", "decimal"])
        whole = f"OVER ({partition})"
        in_order = f"{partition} ORDER BY {', '.join([*order, 'seq'])}"
        ends = f"OVER ({in_order} ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)"
        as_kind = "::BIGINT" if kind == "int" else ""
        calls = [
            ("count()", f"count(*) {whole}", "int"),
            ("sum({})", f"(sum({{}}) {whole}){as_kind}", kind),
            ("max({})", f"max({{}}) {whole}", kind),
            ("min({})", f"min({{}}) {whole}", kind),
            ("any({} > 1)", f"bool_or(({{}} > 1) IS TRUE) {whole}", "bool"),
            ("avg({})", None, "decimal" if kind == "decimal" else "float"),
            ("collect({})", None, "array"),
            ("distinct({})", None, "array"),
        ]
        if order:
            ties = f"OVER ({partition} ORDER BY {', '.join(order)})"
            calls += [
                ("row_number()", f"row_number() OVER ({in_order})", "int"),
                ("rank()", f"rank() {ties}", "int"),
                ("dense_rank()", f"dense_rank() {ties}", "int"),
                ("cumulative_sum({})", f"(sum({{}}) OVER ({in_order})){as_kind}", kind),
                ("first_value({})", f"first_value({{}}) {ends}", kind),
                ("last_value({})", f"last_value({{}}) {ends}", kind),
                (f"lag(1).{field.name}", f"lag({field.name}, 1) OVER ({in_order})", field.kind),
                (f"lead(2).{field.name}", f"lead({field.name}, 2) OVER ({in_order})", field.kind),
            ]
        cxl, sql, result = self.random.choice(self.usable(calls))
        argument = self.of(kind, 1)
        return Text("$window." + cxl.format(argument.cxl), (sql or "").format(argument.sql)), result
