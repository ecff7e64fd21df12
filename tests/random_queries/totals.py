"""Calls of aggregate and window functions."""

from random_queries import expressions
from random_queries.tables import KINDS

# The kind of a float that each engine rounds in its own way. Only the result may hold one.
ROUNDED = "rounded"
SPREADS = ["stddev", "stddev_pop", "var_samp", "var_pop"]
# None is 0, as DuckDB leaves rows that tie out of a range that starts at `0 FOLLOWING`.
DISTANCES = {
    "int": ["1", "1", "2", "4"],
    "float": ["0.25", "0.5", "1", "2.25"],
    "decimal": ["0.25", "0.5", "1", "1.25"],
    "date": [f"INTERVAL {span}" for span in ["1 DAY", "2 DAYS", "36 HOURS", "1 MONTH"]],
    "date_time": [f"INTERVAL {span}" for span in ["1 SECOND", "12 HOURS", "1 DAY", "30 DAYS"]],
}


def argument(draw, scope, kind):
    """A total of only outer columns would belong to the outer query."""
    own = [column.sql for column in scope.own if column.kind == kind and column.is_plain]
    if own and scope.outer and draw.chance(0.1):
        return f"coalesce({draw.choice(own)}, {expressions.pick(draw, scope.outer, kind)})"
    return expressions.value(draw, scope.local(), kind, 1)


def total_order(draw, scope):
    """Empty if no columns tell the rows apart."""
    leading = [column.sql for column in draw.some(scope.own, 0, 2)]
    return draw.ordering([*leading, *scope.key]) if scope.key else ""


def rounded_call(draw, scope, is_framed):
    exact, other = (argument(draw, scope, draw.choice(["int", "decimal"])) for _ in range(2))
    number = argument(draw, scope, draw.choice(expressions.NUMBERS))
    distinct = "" if is_framed else draw.choice(["", "", "DISTINCT "])
    # DuckDB cuts a quantile of decimals to their scale.
    whole = argument(draw, scope, "int")
    return draw.choice(
        [
            f"avg({distinct}{number})",
            f"{draw.choice(SPREADS)}({distinct}{exact})",
            f"{draw.choice(['covar_pop', 'covar_samp', 'corr'])}({exact}, {other})",
            f"median({distinct}{whole})",
            f"quantile_cont({whole}, {draw.choice([0, 0.1, 0.25, 0.9, 1])})",
        ]
    )


def exact_call(draw, scope, kind, is_framed, in_sequence):
    """Returns the call, and a form that makes the wanted kind of it."""
    first, distinct = argument(draw, scope, kind), draw.choice(["", "", "DISTINCT "])
    by_itself = f" ORDER BY {first}{draw.direction()}"
    order = f" ORDER BY {total_order(draw, scope)}" if scope.key and not distinct else by_itself
    if is_framed:
        distinct = ""
    if is_framed or draw.leaves_open():
        order = ""
    calls = [f"min({first})", f"max({distinct}{first})"]
    if order or in_sequence or draw.is_open:
        calls.append(f"list({distinct}{first}{order})")
        calls.append(f"{draw.choice(['first', 'last', 'any_value'])}({distinct}{first}{order})")
        calls += [f"string_agg({distinct}{first}, '|'{order})"] * (3 if kind == "string" else 0)
    if len(scope.key) == 1:
        calls.append(f"{draw.choice(['arg_min', 'arg_max'])}({first}, {scope.key[0]})")
    if draw.is_open:
        calls.append(f"arg_max({first}, {argument(draw, scope, 'int')})")
        calls += [] if is_framed else [f"mode({first})"]
    if kind in expressions.NUMBERS:
        calls += [f"sum({distinct}{first})"] * 3
        calls.append(f"quantile_disc({first}, {draw.choice([0, 0.25, 0.5, 1])})")
    if kind == "int":
        counted = argument(draw, scope, expressions.any_kind(draw, scope))
        calls += ["count(*)", f"count({distinct}{counted})"] * 2
    if kind == "bool":
        calls += [f"bool_and({first})", f"bool_or({first})"]
    call = draw.choice(calls)
    return call, f"({{}})[{draw.choice([1, 2, -1])}]" if call.startswith("list") else "{}"


def aggregate(draw, scope, kind, over="", is_framed=False, in_sequence=False):
    """Over a frame, a call takes no DISTINCT or order. With `in_sequence` no rows in it tie."""
    if kind == ROUNDED:
        call, form = rounded_call(draw, scope, is_framed), "{}"
    else:
        call, form = exact_call(draw, scope, kind, is_framed, in_sequence)
    if draw.chance(0.25):
        call += f" FILTER (WHERE {expressions.condition(draw, scope.local(), 1)})"
    if call.startswith("corr"):
        # Where a side does not vary, DuckDB gives NaN and the standard null.
        form = "nullif({}, 'NaN'::DOUBLE)"
    return form.format(call + over)


def frame(draw, unit, distances):
    bounds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING"]
    bounds.append("UNBOUNDED FOLLOWING")
    places = [0, 1, 1, 2, 3, 3, 4] if distances else [0, 2, 4]
    start = draw.choice(places[:-1])
    end = draw.choice([place for place in places[1:] if place >= start])
    first, last = (bounds[place].format(draw.choice(distances or [0])) for place in (start, end))
    return (
        f" {unit} {first}"
        if end == 2 and draw.chance(0.3)
        else f" {unit} BETWEEN {first} AND {last}"
    )


def over(draw, scope, order, rest=""):
    count = draw.choice([0, 1, 1, 2])
    keys = ", ".join(expressions.some_value(draw, scope).sql for _ in range(count))
    partition = f"PARTITION BY {keys} " if keys else ""
    return f" OVER ({partition}{'ORDER BY ' + order if order else ''}{rest})"


def over_peers(draw, scope):
    """A window in which rows that tie have the same frame."""
    keys = draw.some(scope.own, 0, 2)
    order = draw.ordering(key.sql for key in keys)
    distances = DISTANCES.get(keys[0].kind) if len(keys) == 1 else None
    return over(draw, scope, order, frame(draw, "RANGE", distances) if draw.chance(0.7) else "")


def window(draw, scope, kind):
    order = total_order(draw, scope)
    if draw.leaves_open():
        order = draw.ordering([draw.choice(scope.own).sql])
    ranked = draw.ordering(column.sql for column in draw.some(scope.own, 0, 2))
    if kind == ROUNDED and draw.chance(0.3):
        return draw.choice(["percent_rank()", "cume_dist()"]) + over(draw, scope, ranked)
    if kind == "int" and draw.chance(0.35):
        if order and draw.chance(0.6):
            return draw.choice(["row_number()", "ntile(2)", "ntile(5)"]) + over(draw, scope, order)
        return draw.choice(["rank()", "dense_rank()"]) + over(draw, scope, ranked)
    if draw.chance(0.15):
        return aggregate(draw, scope, kind, over(draw, scope, ""))
    if not order or draw.chance(0.35):
        return aggregate(draw, scope, kind, over_peers(draw, scope), is_framed=True)
    by_rows = frame(draw, "ROWS", [0, 1, 1, 2, 3, 700]) if draw.chance(0.8) else ""
    if kind not in KINDS or draw.chance(0.55):
        return aggregate(
            draw, scope, kind, over(draw, scope, order, by_rows), True, in_sequence=True
        )
    first, nulls = argument(draw, scope, kind), draw.choice(["", " IGNORE NULLS"])
    if draw.chance(0.5):
        more = [nulls, nulls, f", {draw.randint(0, 3)}", f", 2, {argument(draw, scope, kind)}"]
        return (
            f"{draw.choice(['lag', 'lead'])}({first}{draw.choice(more)}){over(draw, scope, order)}"
        )
    calls = [f"first_value({first}{nulls})", f"last_value({first}{nulls})"]
    calls.append(f"nth_value({first}, {draw.randint(1, 3)})")
    return draw.choice(calls) + over(draw, scope, order, by_rows)
