"""The items of FROM. Each function returns the text, and the scope that it opens."""

from random_queries import expressions, queries
from random_queries.scopes import Column
from random_queries.tables import COLUMNS


def opened(around, alias, kinds, key=()):
    own = tuple(Column(f"{alias}.{name}", kind) for name, kind in kinds.items())
    return around._replace(own=own, key=tuple(f"{alias}.{name}" for name in key))


def numbered(kinds):
    return {f"c{place}": kind for place, kind in enumerate(kinds)}


def table(draw, around):
    name, alias = draw.choice(["t0", "t1", "t2"]), draw.new_name("a")
    if draw.wants_large and not draw.tables:
        name = "large"
    draw.tables.add(name)
    return f"{name} AS {alias}", opened(around, alias, COLUMNS, ["id"])


def derived(draw, around):
    kinds = ["int", *(expressions.any_kind(draw) for _ in range(draw.randint(1, 3)))]
    inner, alias = (
        queries.query(draw, around._replace(depth=around.depth - 1), kinds),
        draw.new_name("a"),
    )
    columns = numbered(kinds)
    if draw.chance(0.7):
        return f"({inner}) AS {alias}", opened(around, alias, columns)
    inner = f"SELECT *, row_number() OVER (ORDER BY {', '.join(columns)}) AS id FROM ({inner})"
    return f"({inner}) AS {alias}", opened(around, alias, columns | {"id": "int"}, ["id"])


def listed(draw, around):
    kinds, alias = ["int", expressions.any_kind(draw)], draw.new_name("a")
    rows = (", ".join(expressions.literal(draw, kind) for kind in kinds) for _ in range(3))
    text = f"(VALUES {', '.join(f'({row})' for row in rows)}) AS {alias}(c0, c1)"
    return text, opened(around, alias, numbered(kinds))


def pivoted(draw, around):
    (text, _), alias = table(draw, around), draw.new_name("a")
    if draw.chance(0.4):
        nulls = draw.choice(["", "INCLUDE NULLS"])
        text = f"(SELECT id, g, n FROM {text}) UNPIVOT {nulls} (v FOR k IN (g, n)) AS {alias}"
        return text, opened(around, alias, {"id": "int", "k": "string", "v": "int"}, ["id", "k"])
    total = draw.choice(["sum(n)", "count(n)", "max(n)", "count(DISTINCT n)"])
    text = f"(SELECT g, s, n FROM {text}) PIVOT ({total} FOR s IN ('a' AS p, 'b' AS q)) AS {alias}"
    return text, opened(around, alias, {"g": "int", "p": "int", "q": "int"})


def item(draw, around):
    if draw.named and draw.chance(0.5):
        name, alias = draw.choice(list(draw.named)), draw.new_name("a")
        return f"{name} AS {alias}", opened(around, alias, numbered(draw.named[name]))
    if draw.may_nest(around, 0.3):
        return derived(draw, around)
    return draw.choices([table, listed, pivoted], [25, 1, 0 if around.outer else 1])[0](
        draw, around
    )


def both(left, right):
    return left._replace(
        own=left.own + right.own, key=left.key and right.key and left.key + right.key
    )


def on(draw, left, right, kind):
    conditions = [expressions.tie(draw, left.own, right.own) for _ in range(draw.choice([1, 1, 2]))]
    if draw.chance(0.3):
        # DuckDB takes a subquery or an outer column only in the condition of an inner join.
        scope = both(left, right)
        conditions.append(
            expressions.condition(draw, scope if kind == "INNER" else scope.flat().local())
        )
    return draw.choice([" AND "] * 5 + [" OR "]).join(conditions)


def plain_join(draw, text, left):
    kind = draw.choice(["INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI", "CROSS"])
    other, right = item(draw, left._replace(own=(), key=()))
    if kind == "CROSS":
        return f"{text} CROSS JOIN {other}", both(left, right)
    text = f"{text} {kind} JOIN {other} ON {on(draw, left, right, kind)}"
    return text, left if kind in ("SEMI", "ANTI") else both(left, right)


def lateral_join(draw, text, left):
    other, right = derived(draw, left.inside()._replace(depth=min(left.depth, 1)))
    if draw.chance(0.5):
        return f"{text} LEFT JOIN LATERAL {other} ON true", both(left, right)
    return f"{text} CROSS JOIN LATERAL {other}", both(left, right)


def unnest_join(draw, text, left):
    kind, alias = expressions.any_kind(draw, left), draw.new_name("a")
    items = ", ".join(expressions.pick(draw, left.own, kind) for _ in range(draw.randint(1, 3)))
    array = f"CASE WHEN {expressions.condition(draw, left.flat(), 0)} THEN [{items}] END"
    text = f"{text} CROSS JOIN unnest({array}) AS {alias}(c0)"
    return text, both(left, opened(left, alias, {"c0": kind}))


def as_of_join(draw, text, left):
    """The right side has one row for each key and time, as SQL does not say which of two wins."""
    time, alias = draw.choice(["n", "d", "dt", "ts", "x"]), draw.new_name("a")
    times = [column.sql for column in left.own if column.kind == COLUMNS[time]]
    if not times:
        return plain_join(draw, text, left)
    keys = draw.choice([[time], [time, "g"]])
    other, _ = table(draw, left)
    if not draw.leaves_open():
        other = f"(SELECT DISTINCT ON ({', '.join(keys)}) * FROM {other} ORDER BY id) AS {alias}"
    else:
        other = f"(SELECT * FROM {other}) AS {alias}"
    test = f"{draw.choice(times)} {draw.choice(['<', '<=', '>', '>='])} {alias}.{time}"
    whole = [column.sql for column in left.own if column.kind == "int"]
    test += f" AND {draw.choice(whole)} = {alias}.g" if len(keys) > 1 else ""
    text = f"{text} ASOF {draw.choice(['', 'LEFT '])}JOIN {other} ON {test}"
    return text, both(left, opened(left, alias, COLUMNS, ["id"]))


def using_join(draw, around):
    (first, left), (second, right) = table(draw, around), table(draw, around)
    names = draw.some(list(COLUMNS), 1, 2)
    kind = draw.choice(["INNER", "LEFT", "RIGHT", "FULL"])
    merged = [Column(name, COLUMNS[name]) for name in names]
    columns = merged + draw.some(left.own + right.own, 2, 4) + [left.own[0]]
    items, alias = (
        ", ".join(f"{each.sql} AS c{i}" for i, each in enumerate(columns)),
        draw.new_name("a"),
    )
    text = (
        f"(SELECT {items} FROM {first} {kind} JOIN {second} USING ({', '.join(names)})) AS {alias}"
    )
    return text, opened(around, alias, numbered(column.kind for column in columns))


def from_clause(draw, around):
    text, scope = (using_join if draw.joins_left > 0 and draw.chance(0.08) else item)(draw, around)
    while draw.joins_left > 0 and draw.chance(0.5):
        draw.joins_left -= 1
        weights = [12, 3, 1, 0 if around.outer else 2]
        (join,) = draw.choices([plain_join, lateral_join, unnest_join, as_of_join], weights)
        text, scope = join(draw, text, scope)
    return text, scope
