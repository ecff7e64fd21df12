"""Expressions of a wanted kind. None can fail, and none rounds."""

from random_queries import queries
from random_queries.scopes import Column
from random_queries.tables import KINDS

NUMBERS = ["int", "decimal", "float"]
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
FORMS = {
    "int": ["({} + {})", "({} - {})", "({} % 2)", "abs({})", "({} * 2)"],
    "float": ["({} + {})", "(-{})", "({} * 2)"],
    "decimal": ["({} + {})", "({} - 1)"],
    "string": ["({} || {})", "upper({})"],
    "date": ["({} + 1)"],
    "date_time": ["({} + INTERVAL 1 DAY)"],
}


def any_kind(draw, scope=None):
    if scope and scope.own:
        return draw.choice(scope.own).kind
    return draw.choice(["int", "int", *KINDS])


def literal(draw, kind):
    if draw.chance(0.05):
        return f"NULL::{KINDS[kind].sql}"
    cell = draw.choice(KINDS[kind].cells)
    if kind in ("int", "bool"):
        return f"({cell})"
    return f"'{cell}'::{KINDS[kind].sql}"


def pick(draw, columns, kind):
    fitting = [column.sql for column in columns if column.kind == kind]
    return draw.choice(fitting) if fitting else literal(draw, kind)


def value(draw, scope, kind, size=2):
    if size > 0 and draw.may_nest(scope, 0.15):
        return queries.scalar(draw, scope.inside(), kind)
    if size == 0 or draw.chance(0.7):
        if draw.chance(0.04):
            return literal(draw, kind)
        return pick(draw, scope.outer if scope.outer and draw.chance(0.1) else scope.own, kind)
    if kind == "bool":
        return condition(draw, scope, size - 1)
    form = draw.choice([*FORMS[kind], "coalesce({}, {})", "nullif({}, {})", "case"])
    if form == "case":
        form = f"(CASE WHEN {condition(draw, scope, size - 1)} THEN {{}} ELSE {{}} END)"
    return form.format(*(value(draw, scope, kind, size - 1) for _ in range(form.count("{}"))))


def some_value(draw, scope):
    kind = any_kind(draw, scope)
    return Column(value(draw, scope, kind), kind, is_plain=False)


def tie(draw, left, right):
    """A condition that reads both lists of columns."""
    shared = [column for column in left if any(column.kind == other.kind for other in right)]
    if not shared:
        return f"(({draw.choice(left).sql} IS NULL) = ({draw.choice(right).sql} IS NULL))"
    first = draw.choice(shared)
    mixes = first.kind in NUMBERS and draw.chance(0.15)
    second = pick(draw, right, draw.choice(NUMBERS) if mixes else first.kind)
    if first.kind in FORMS and not mixes and draw.chance(0.1):
        second = draw.choice(FORMS[first.kind]).format(second, literal(draw, first.kind))
    sign = draw.choice(
        ["="] * 9 + ["IS NOT DISTINCT FROM"] * 2 + ["IS DISTINCT FROM", *COMPARISONS]
    )
    return "({} {sign} {})".format(*draw.sample([first.sql, second], 2), sign=sign)


def subquery_test(draw, scope):
    inside, negation = scope.inside(), draw.choice(["", "NOT "])
    if draw.chance(0.4):
        return f"({negation}EXISTS ({queries.query(draw, inside, [any_kind(draw)])}))"
    kind = any_kind(draw, scope)
    quantified = f"{draw.choice(COMPARISONS)} {draw.choice(['ANY', 'ALL'])}"
    test = draw.choice([f"{negation}IN", f"{negation}IN", quantified])
    return f"({value(draw, scope, kind, 1)} {test} ({queries.query(draw, inside, [kind])}))"


def condition(draw, scope, size=2):
    if draw.may_nest(scope, 0.45):
        return subquery_test(draw, scope)
    if size > 0 and draw.chance(0.3):
        form = draw.choice(["({} AND {})", "({} OR {})", "({} OR {})", "(NOT {})"])
        return form.format(*(condition(draw, scope, size - 1) for _ in range(form.count("{}"))))
    kind = any_kind(draw, scope)
    first = value(draw, scope, kind, size)
    match draw.randrange(6):
        case 0:
            return f"({first} IS {draw.choice(['', 'NOT ', 'NOT '])}NULL)"
        case 1:
            items = ", ".join(literal(draw, kind) for _ in range(3))
            return f"({first} {draw.choice(['IN', 'NOT IN'])} ({items}))"
        case 2 | 3:
            return f"({first} {draw.choice(COMPARISONS)} {literal(draw, kind)})"
    sign = draw.choice([*COMPARISONS, "IS DISTINCT FROM"])
    return f"({first} {sign} {value(draw, scope, kind, size)})"
