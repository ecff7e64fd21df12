"""Queries whose columns, `c0` and on, have the wanted kinds."""

from random_queries import expressions, joins, totals
from random_queries.scopes import Column
from random_queries.totals import ROUNDED


def items(values):
    return ", ".join(f"{value} AS c{place}" for place, value in enumerate(values))


def filtered_rows(draw, around):
    text, scope = joins.from_clause(draw, around)
    conditions = []
    if scope.outer and draw.chance(0.75):
        count = draw.choice([1, 1, 1, 2])
        conditions += [expressions.tie(draw, scope.own, scope.outer) for _ in range(count)]
    if draw.chance(0.4):
        conditions.append(expressions.condition(draw, scope))
    where = draw.choice([" AND "] * 5 + [" OR "]).join(conditions)
    return f"FROM {text}{' WHERE ' + where if where else ''}", scope


def plain(draw, around, kinds):
    rows, scope = filtered_rows(draw, around)
    values = [expressions.value(draw, scope, exact(kind)) for kind in kinds]
    if draw.chance(0.04):
        values[0] = f"unnest([{values[0]}, {expressions.pick(draw, scope.own, exact(kinds[0]))}])"
    elif scope.key and draw.chance(0.12):
        keys = ", ".join(column.sql for column in draw.some(scope.own, 1, 2))
        order = "" if draw.leaves_open() else f" ORDER BY {totals.total_order(draw, scope)}"
        return f"SELECT * FROM (SELECT DISTINCT ON ({keys}) {items(values)} {rows}{order})"
    return f"SELECT {draw.choice(['', '', '', 'DISTINCT '])}{items(values)} {rows}"


def exact(kind):
    return "float" if kind == ROUNDED else kind


def total(draw, around, kinds):
    rows, scope = filtered_rows(draw, around)
    return f"SELECT {items(totals.aggregate(draw, scope, kind) for kind in kinds)} {rows}"


def grouping(draw, keys):
    listed = ", ".join(keys)
    sets = ", ".join(f"({', '.join(draw.some(keys, 0, 2))})" for _ in range(2))
    forms = [f"ROLLUP ({listed})", f"CUBE ({listed})", f"GROUPING SETS (({listed}), {sets})"]
    return draw.choice([*forms, f"{keys[0]}, ROLLUP ({keys[-1]}), {listed}"])


def grouped(draw, around, kinds):
    rows, scope = filtered_rows(draw, around)
    if draw.chance(0.15):
        own = scope.local().flat()
        values = [expressions.value(draw, own, exact(kinds[0]))]
        values += [totals.aggregate(draw, scope, kind) for kind in kinds[1:]]
        return f"SELECT {items(values)} {rows} GROUP BY ALL"
    keys = draw.some(scope.own, 1, 3)
    names = [key.sql for key in keys]
    results = [Column(totals.aggregate(draw, scope, kind), kind, False) for kind in [*kinds, "int"]]
    by = ", ".join(names)
    has_sets = draw.chance(0.3)
    if has_sets:
        by = grouping(draw, names)
        if scope.outer and not draw.is_open:
            # For an outer row that nothing matches, DuckDB loses the row of a set without keys.
            by = f"{names[0]}, {by}"
        results.append(Column(f"grouping({', '.join(draw.some(names, 1, 2))})", "int", False))
    groups = scope._replace(
        own=(*keys, *(each for each in results if each.kind != ROUNDED)), key=()
    )
    values = [
        result.sql if result.kind == ROUNDED else expressions.value(draw, groups, result.kind, 1)
        for result in results[: len(kinds)]
    ]
    if draw.chance(0.15):
        ranked = groups._replace(key=() if has_sets else tuple(names))
        values[-1] = totals.window(draw, ranked.flat(), kinds[-1])
    having = f" HAVING {expressions.condition(draw, groups, 1)}" if draw.chance(0.3) else ""
    return f"SELECT {items(values)} {rows} GROUP BY {by}{having}"


def windowed(draw, around, kinds):
    rows, scope = filtered_rows(draw, around)
    values = [totals.window(draw, scope, kind) for kind in kinds]
    if len(kinds) > 1:
        values[0] = expressions.pick(draw, scope.own, exact(kinds[0]))
    if draw.chance(0.25):
        rows += (
            f" QUALIFY {totals.window(draw, scope, 'int')} {draw.choice(['= 1', '<= 2', '> 1'])}"
        )
    return f"SELECT {items(values)} {rows}"


def combined(draw, around, kinds):
    inner, kinds = around._replace(depth=around.depth - 1), [exact(kind) for kind in kinds]
    text = f"({query(draw, inner, kinds)})"
    if draw.chance(0.15):
        names = ", ".join(draw.some(joins.numbered(kinds), 1, len(kinds)))
        other = f"SELECT {names} FROM ({query(draw, inner, kinds)})"
        return f"{text} UNION {draw.choice(['', 'ALL '])}BY NAME ({other})"
    for _ in range(draw.choice([1, 1, 2])):
        operation = draw.choice(["UNION", "INTERSECT", "EXCEPT"]) + draw.choice(["", " ALL"])
        text += f" {operation} ({query(draw, inner, kinds)})"
    return text


def in_order(draw, kinds):
    places = [str(place + 1) for place in range(len(kinds))]
    return " ORDER BY " + draw.ordering(
        draw.some(places, 0 if draw.is_open else len(places), len(places)) or ["1"]
    )


def unsorted(draw, around, kinds):
    if draw.may_nest(around, 0.2):
        return combined(draw, around, kinds)
    return draw.choices([plain, total, grouped, windowed], [5, 1, 3, 3])[0](draw, around, kinds)


def query(draw, around, kinds):
    text = unsorted(draw, around, kinds)
    if ROUNDED in kinds or draw.chance(0.8):
        return text
    cut = draw.choice(
        [" LIMIT 1", " LIMIT 3", " LIMIT 5", " LIMIT 2 OFFSET 1", " OFFSET 2", " LIMIT 0"]
    )
    return text + ("" if draw.leaves_open() else in_order(draw, kinds)) + cut


def scalar(draw, around, kind):
    if draw.chance(0.55):
        having = " HAVING count(*) <> 1" if draw.chance(0.1) else ""
        return f"({total(draw, around, [kind])}{having})"
    if draw.chance(0.25):
        text, scope = joins.table(draw, around)
        test = f"{scope.key[0]} = {expressions.pick(draw, around.outer, 'int')}"
        return f"(SELECT {expressions.value(draw, scope, kind)} FROM {text} WHERE {test})"
    cut = draw.choice([" LIMIT 1", " LIMIT 1", " LIMIT 1 OFFSET 1"])
    return f"({unsorted(draw, around, [kind])}{in_order(draw, [kind])}{cut})"
