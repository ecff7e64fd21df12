"""Combines of every kind, alone and in the trees that the planner reorders."""

from random_graphs.blocking import aggregate, sort
from random_graphs.expressions import ORDERED, Field
from random_graphs.rowwise import limit, only_filter
from random_graphs.sources import COLUMNS, source
from random_graphs.streams import Stream


def qualified(qualifier, stream):
    return [Field(f"{qualifier}.{name}", kind) for name, kind in stream.fields]


def link(job, left, right):
    """The CXL and SQL of a condition that ties two sides, if they have fields to compare."""
    pairs = [(a, b) for a in left for b in right if a.kind == b.kind and a.kind in ORDERED]
    if not pairs:
        return None
    alike = [(a, b) for a, b in pairs if a.name[2:] == b.name[2:]]
    pairs = alike if alike and job.chance(0.7) else pairs
    parts = []
    for _ in range(job.random.choice([1, 1, 1, 2])):
        a, b = job.random.choice(pairs)
        op = job.random.choice(["==", "==", "==", "==", "<=", ">"])
        divides = a.kind == "int" and not job.plain and job.chance(0.2)
        a, b = job.random.sample([a.name, b.name], 2)
        parts.append((f"{'6 / ' if divides else ''}{a} {op} {b}", f"{a} {op} {b}"))
    if job.chance(0.3):
        # Inside `where`, an equality of the two sides is a key, and null keys do not match.
        residual = job.expressions(left + right).comparison(1)
        parts.append((f"({residual.cxl} or false)", residual.sql))
    return tuple(" and ".join(texts) for texts in zip(*parts, strict=True))


def combine(job, stream):
    stream = bounded(job, stream)
    sides = {"l": stream}
    for qualifier in "rq" if not job.plain and job.chance(0.2) else "r":
        sides[qualifier] = stream if job.in_composition or job.chance(0.25) else source(job)
    fields = {qualifier: qualified(qualifier, side) for qualifier, side in sides.items()}
    match = job.random.choice(["first", "all", "all", "all"] + ["collect"] * (not job.plain))
    links = [link(job, fields["l"], fields["r"])]
    if "q" in sides:
        links.append(
            link(job, fields["l" if match == "collect" else job.random.choice("lr")], fields["q"])
        )
    if None in links:
        return limit(job, stream)

    on_miss = job.random.choice(["skip", "skip", "null_fields"])
    config = {"where": " and ".join(cxl for cxl, _ in links), "match": match, "on_miss": on_miss}
    if not job.plain:
        config["propagate_ck"] = job.random.choice(["driver", "all"])
        checks = [{"on_miss": "error"}, {"max_output_rows": 20}, {"match": "one"}]
        if match != "collect" and job.chance(0.1):
            config |= job.random.choice(checks)
    inputs = {qualifier: side.name for qualifier, side in sides.items()}
    if match == "collect":
        name = job.node("combine", config, input=inputs)
        counted = job.new_name("f")
        # A CSV cell cannot hold the maps.
        body = [f"emit {counted} = r.length()"] + [
            f"emit {q} = {q}.length()" for q in list(sides)[1:]
        ]
        kinds = dict(stream.fields) | {counted: "int"} | dict.fromkeys(list(sides)[1:], "int")
        name = job.node("transform", {"cxl": "\n".join(body)}, input=name)
        return Stream(name, tuple(Field(*each) for each in kinds.items()), "")
    if len(sides) == 2 and job.chance(0.2):
        config["on_miss_build"] = "null_fields"

    scope = job.expressions(each for side in fields.values() for each in side)
    emits = [(name, kind, f"l.{name}", f"l.{name}") for name, kind in stream.fields]
    lines = ["emit l.*"]
    for built in [job.random.choice(fields[q]) for q in sides if q != "l" for _ in range(2)]:
        emits.append((job.new_name("f"), built.kind, built.name, built.name))
    if job.chance(0.5):
        kind = scope.kind()
        emits.append((job.new_name("f"), kind, *scope.of(kind)))
    lines += [f"emit {name} = {cxl}" for name, _, cxl, _ in emits[len(stream.fields) :]]
    config["cxl"] = "\n".join(lines)
    return Stream(
        job.node("combine", config, input=inputs),
        tuple(Field(name, kind) for name, kind, _, _ in emits),
        joined_table(
            job, sides, links[0][1], config, [f"{sql} AS {name}" for name, _, _, sql in emits]
        ),
        keys=(emits[len(stream.fields)][0],),
    )


def joined_table(job, sides, condition, config, columns):
    left, right = sides["l"].table, sides["r"].table
    first = "QUALIFY row_number() OVER (PARTITION BY l.seq ORDER BY r.seq) = 1"
    pairs = job.table(
        f"SELECT l.seq AS driver, r.seq AS build FROM {left} l JOIN {right} r ON {condition} "
        + (first if config["match"] == "first" else "")
    )
    rows = (
        f"{pairs} {'RIGHT' if config['on_miss'] == 'null_fields' else ''} JOIN {left} l "
        f"ON l.seq = driver {'FULL' if 'on_miss_build' in config else 'LEFT'} JOIN {right} r "
        "ON r.seq = build"
    )
    return job.renumbered(", ".join(columns), rows, ["l.seq NULLS LAST", "r.seq"])


def paired(job, left, right, config, condition, last=""):
    """A Combine that gives the left fields and a few of the right. `last` ends the SQL's join."""
    built = job.random.sample(right.fields, min(len(right.fields), 3))
    fields = [Field(job.new_name("f"), each.kind) for each in built]
    emits = [f"emit {new.name} = r.{old.name}" for new, old in zip(fields, built, strict=True)]
    config = {**config, "cxl": "\n".join(["emit l.*", *emits])}
    columns = [f"l.{name} AS {name}" for name in left.names]
    columns += [f"r.{old.name} AS {new.name}" for new, old in zip(fields, built, strict=True)]
    kind = "" if config.get("on_miss") == "skip" or "kind" in config else "LEFT"
    rows = f"{left.table} l {kind} JOIN {right.table} r ON {condition} {last}"
    return Stream(
        job.node("combine", config, input={"l": left.name, "r": right.name}),
        (*left.fields, *fields),
        job.renumbered(", ".join(columns), rows, ["l.seq", "r.seq"]),
        keys=tuple(each.name for each in fields),
    )


def other_side(job, stream):
    if job.in_composition or job.chance(0.2):
        return stream
    side = source(job, most_rows=14)
    return only_filter(job, side) if job.chance(0.3) else side


def equalities(job, left, right, count=1):
    """Pairs of names. Keys that were used before come again, as they do in a real schema."""
    pairs = [
        (a.name, b.name)
        for a in left.fields
        for b in right.fields
        if a.kind == b.kind and a.kind in ORDERED
    ]
    pairs += [(a, b) for a, b in pairs if a == b and a in ("g", "n", "k")] * 6
    return list(dict.fromkeys(job.random.sample(pairs, min(count, len(pairs)))))


def all_equal(pairs, sign):
    return " and ".join(f"l.{a} {sign} r.{b}" for a, b in pairs)


def equijoin(job, left, right, pairs, **config):
    config = {"where": all_equal(pairs, "=="), "match": "all", "on_miss": "skip"} | config
    first = "QUALIFY row_number() OVER (PARTITION BY l.seq ORDER BY r.seq) = 1"
    last = first if config["match"] == "first" else ""
    config = {key: value for key, value in config.items() if value is not None}
    return paired(job, left, right, config, all_equal(pairs, "="), last)


def bounded(job, stream):
    """Joins of joins would multiply a few rows into millions."""
    stream = limit(job, stream, 20) if job.has_join else stream
    job.has_join = True
    return stream


def inner_joins(job, stream, count=None):
    """A star, a chain or a bush."""
    stream = stream if count else bounded(job, stream)
    for _ in range(count or job.random.randint(1, 3)):
        right = other_side(job, stream) if not count else source(job, most_rows=8)
        if not count and not job.in_composition and job.chance(0.15):
            right = inner_joins(job, right, 1)
        elif job.chance(0.15):
            right = aggregate(job, right, job.key_fields(right, least=1))
        pairs = equalities(job, stream, right, job.random.choice([1, 1, 2]))
        if not pairs:
            break
        stream = equijoin(job, stream, right, pairs)
        if job.chance(0.3):
            stream = either_filter(job, stream) if job.chance(0.5) else only_filter(job, stream)
    keys = [
        each.name for each in stream.fields if each.name in stream.keys and each.kind != "array"
    ]
    if count or not keys or job.chance(0.5):
        return stream
    keys = job.random.sample(keys, 1)
    own = [each for each in stream.fields if each.name in COLUMNS and each.kind != "float"]
    totals = aggregate(job, stream, keys, own if job.chance(0.6) else None)
    return sort(job, totals) if job.chance(0.4) else totals


def either_filter(job, stream):
    """An `or` whose branches each test both sides of the last join."""
    sides = [[f for f in stream.fields if (f.name in stream.keys) == new] for new in (True, False)]
    parts = [job.expressions(side).comparison(0) for _ in range(2) for side in sides]
    cxl, sql = ("({} and {}) or ({} and {})".format(*texts) for texts in zip(*parts, strict=True))
    return stream.but(
        name=job.node("transform", {"cxl": f"filter {cxl}"}, input=stream.name),
        table=job.table(f"FROM {stream.table} WHERE {sql}"),
    )


def lookup(job, stream):
    """Totals by a key that was looked up, and by what was found."""
    stream = bounded(job, stream)
    right = other_side(job, stream)
    pairs = equalities(job, stream, right)
    if not pairs:
        return stream
    match = job.random.choice(["first", "all", None])
    if match is None:
        right = aggregate(job, right, [pairs[0][1]])
        # So that no key comes twice.
        job.nodes[-1]["config"].pop("across_files", None)
    on_miss = job.random.choice(["skip", "null_fields"])
    joined = equijoin(job, stream, right, pairs, match=match, on_miss=on_miss)
    if job.chance(0.3):
        return inner_joins(job, joined, None if job.in_composition else 1)
    built = [each for each in joined.fields if each.name in joined.keys and each.kind != "array"]
    if job.chance(0.5):
        return aggregate(job, joined, [pairs[0][0]], built)
    return aggregate(job, joined, [pairs[0][0], *(each.name for each in built)])


def self_join(job, stream):
    """Two filters of one file, whose rows meet again, and join the rest."""
    if job.in_composition:
        return stream
    shared = source(job, most_rows=14, as_is=True)
    left, right = only_filter(job, shared), only_filter(job, shared)
    return semi_or_anti(job, stream, equijoin(job, left, right, equalities(job, left, right)))


def joined_totals(job, stream):
    """Totals of one side by the key, where each row finds several of the other."""
    stream = bounded(job, stream)
    right = other_side(job, stream)
    pairs = equalities(job, stream, right)
    own = [each for each in stream.fields if each.kind != "array"]
    if not pairs:
        return stream
    joined = equijoin(job, stream, right, pairs, on_miss=job.random.choice(["skip", "null_fields"]))
    built = [each for each in joined.fields if each.name in joined.keys and each.kind != "array"]
    return aggregate(job, joined, [pairs[0][0]], job.random.choice([own, built]), adds=True)


def sorted_join(job, stream):
    """Both sides come sorted by the keys, if in different ways."""
    stream = bounded(job, stream)
    right = other_side(job, stream)
    pairs = equalities(job, stream, right, job.random.choice([1, 2]))
    if not pairs or any(len(set(names)) < len(pairs) for names in zip(*pairs, strict=True)):
        return stream
    directions = [job.random.choice(["asc", "asc", "desc"]) for _ in pairs]
    left, right = (
        sort(job, side, [key | {"order": way} for key, way in zip(by, directions, strict=True)])
        for side, by in zip(
            (stream, right), map(job.sort_fields, zip(*pairs, strict=True)), strict=True
        )
    )
    config = {"match": job.random.choice(["first", "all"])}
    config["on_miss"] = job.random.choice(["skip", "null_fields"])
    if not job.plain and job.chance(0.4):
        config["on_miss_build"] = "null_fields"
    return equijoin(job, left, right, pairs, **config)


def semi_or_anti(job, stream, right=None):
    right = right or other_side(job, stream)
    condition = link(job, qualified("l", stream), qualified("r", right))
    if condition is None:
        return stream
    kind = job.random.choice(["semi", "anti"])
    inputs = {"l": stream.name, "r": right.name}
    return stream.but(
        name=job.node("combine", {"kind": kind, "where": condition[0]}, input=inputs),
        table=job.table(f"FROM {stream.table} l {kind} JOIN {right.table} r ON {condition[1]}"),
        order=(),
        has_origin=False,
    )


def cross(job, stream):
    stream = bounded(job, stream)
    return paired(job, stream, limit(job, other_side(job, stream), 3), {"kind": "cross"}, "true")


def as_of(job, stream):
    right = other_side(job, stream)
    times = [
        (a, b.name)
        for a in stream.fields
        for b in right.fields
        if a.kind == b.kind and a.kind in ("int", "float", "decimal", "date")
    ]
    if not times:
        return stream
    (own, kind), other = job.random.choice(times)
    direction = job.random.choice(["backward", "forward", "nearest"])
    settings = {"driver": f"l.{own}", "build": f"r.{other}", "direction": direction}
    gap = f"(l.{own} - r.{other})"
    tests = [{"backward": f"{gap} >= 0", "forward": f"{gap} <= 0"}.get(direction, f"{gap} = {gap}")]
    if job.chance(0.3):
        settings["allow_exact_matches"] = False
        tests.append(f"{gap} != 0")
    if job.chance(0.3):
        settings["tolerance"] = "1d" if kind == "date" else "1"
        tests.append(f"abs({gap}) <= 1")
    config = {"as_of": settings, "on_miss": job.random.choice(["skip", "null_fields"])}
    if job.chance(0.6):
        pairs = equalities(job, stream, right)
        config["where"] = all_equal(pairs, "==")
        tests.append(all_equal(pairs, "="))
    best = f"abs({gap}), r.{other} DESC, r.seq {'' if direction == 'forward' else 'DESC'}"
    last = f"QUALIFY row_number() OVER (PARTITION BY l.seq ORDER BY {best}) = 1"
    return paired(job, stream, right, config, " AND ".join(tests), last)
