"""Nodes that bring rows together: sort, Aggregate, Cull and Reshape."""

from random_graphs.expressions import SCALARS, Field
from random_graphs.rowwise import limit
from random_graphs.streams import Stream, sql_order, sql_partition


def sort(job, stream, by=None):
    by = by or job.sort_fields(job.key_fields(stream, least=1))
    names = [key["field"] for key in by]
    if not names:
        return limit(job, stream)
    rows = stream.table
    if job.chance(0.15):
        by[0]["null_order"] = "drop"
        rows += f" WHERE {names[0]} IS NOT NULL"
    output = stream.but(
        name=job.node("sort", {"by": by}, input=stream.name),
        table=job.renumbered(stream.columns, rows, [*sql_order(by), "seq"]),
        order=tuple(names),
        keys=tuple(names),
    )
    return limit(job, output) if job.chance(0.2) else output


def has_separate_files(job, stream):
    """Whether the rows come from a Source through nothing that joins its files."""
    nodes = {node["name"]: node for node in job.nodes}
    node = nodes.get(stream.name)
    while node and node["type"] in ("transform", "limit"):
        node = nodes.get(node["input"])
    return bool(node) and node["type"] == "source" and "correlation_key" not in node["config"]


def aggregate(job, stream, keys=None, totalled=None, adds=False):
    if keys is None:
        keys = job.key_fields(stream)
        others = [f.name for f in stream.fields if f.kind != "array" and f.name not in keys]
        if keys and others and job.chance(0.25):
            keys.append(job.random.choice(others))
    scope = job.expressions(totalled or stream.fields)
    kinds = dict(stream.fields)
    fields, columns, lines, where = [Field(k, kinds[k]) for k in keys], list(keys), [], "true"
    if job.chance(0.2):
        condition = scope.condition()
        lines, where = [f"filter {condition.cxl}"], condition.sql
    for _ in range(job.random.randint(1, 3)):
        name, (total, kind) = job.new_name("f"), scope.total(adds)
        divides = kind == "int" and not job.plain and job.chance(0.25)
        lines.append(f"emit {name} = {'12 / ' if divides else ''}{total.cxl}")
        columns.append(f"{total.sql} AS {name}")
        fields.append(Field(name, kind))

    config = {"group_by": keys, "cxl": "\n".join(lines)}
    if not job.plain and job.chance(0.7) and has_separate_files(job, stream):
        config["across_files"] = False
    config["strategy"] = job.random.choice(["auto", "auto", "hash"])
    # The groups of sorted files come in key order, which the SQL does not follow.
    rows = merged(job, stream) if job.plain and job.has_sorted_files and keys else stream.name
    return Stream(
        job.node("aggregate", config, input=rows),
        tuple(fields),
        job.table(
            f"SELECT {', '.join(columns)}, coalesce(min(seq), 0) AS seq FROM {stream.table} "
            f"WHERE {where} GROUP BY ({', '.join(keys)})"
        ),
        order=stream.order[: len(keys)] if set(keys) == set(stream.order[: len(keys)]) else (),
        keys=tuple(keys),
    )


def merged(job, stream):
    return job.node("merge", {}, inputs=[stream.name])


def cull(job, stream):
    keys = job.key_fields(stream)
    order_by = job.order_within(stream, keys)
    scope = job.expressions(stream.fields)
    rules, tests = [], []
    partition = sql_partition(keys)
    for number in range(job.random.randint(1, 2)):
        value, bound = scope.of("int", 1), job.random.randint(3, 20)
        function = job.random.choice(["sum", "count", "max"])
        divides = not job.plain and job.chance(0.2)
        rule = f"{'12 / ' if divides else ''}{function}({value.cxl}) > {bound}"
        rules.append({"name": f"r{number}", "drop_group_when": rule})
        tests.append(f"({function}({value.sql}) OVER ({partition}) > {bound}) IS TRUE")
    config = {"partition_by": keys, "order_by": order_by, "rules": rules, "removed_to": "removed"}
    name = job.node("cull", config, input=stream.name)
    judged = job.table(
        f"SELECT *, {' OR '.join(tests)} AS removed, min(seq) OVER ({partition}) AS start "
        f"FROM {stream.table}"
    )
    order = ["start", *sql_order(order_by), "seq"]
    ports = [
        Stream(port, stream.fields, job.renumbered(stream.columns, rows, order), keys=tuple(keys))
        for port, rows in [
            (name, f"{judged} WHERE NOT removed"),
            (f"{name}.removed", f"{judged} WHERE removed"),
        ]
    ]
    job.spare.append(ports.pop(0 if job.chance(0.3) else 1))
    return ports[0]


def reshape(job, stream):
    keys = job.key_fields(stream)
    order_by = job.order_within(stream, keys)
    scope = job.expressions(stream.fields)
    # A rule that fails ends the run under either strategy, so that is kept rare.
    scope.plain = job.plain or job.chance(0.85)
    scalars = [each for each in stream.fields if each.kind in SCALARS]
    free = [each for each in scalars if each.name not in keys]
    free = job.random.sample(free, min(len(free), 2))
    rules, mutated, added = [], {}, []
    for number in range(job.random.randint(1, 3)):
        when = scope.condition()
        rule = {"name": f"r{number}", "when": when.cxl}
        if free and job.chance(0.7):
            name, kind = job.random.choice(free) if job.continues and not job.plain else free.pop()
            value = scope.of(kind, 1)
            rule["mutate"] = {"set": {name: value.cxl}}
            mutated[name] = f"CASE WHEN {when.sql} THEN {value.sql} ELSE {name} END"
        if "mutate" not in rule or job.chance(0.3):
            chosen = job.random.sample(scalars, min(len(scalars), 1))
            values = {name: scope.of(kind, 1) for name, kind in chosen}
            overrides = {name: value.cxl for name, value in values.items()}
            rule["synthesize"] = {"copy_from": "trigger", "overrides": overrides}
            added.append(({name: value.sql for name, value in values.items()}, when.sql))
        rules.append(rule)

    within = ", ".join([*sql_order(order_by), "seq"])
    placed = job.table(
        f"SELECT *, min(seq) OVER ({sql_partition(keys)}) AS start, "
        f"row_number() OVER (ORDER BY {within}) AS place FROM {stream.table}"
    )
    parts = [
        f"SELECT {', '.join(f'{values.get(name, name)} AS {name}' for name in stream.names)}, "
        f"start, {number} AS part, place FROM {placed} WHERE {when}"
        for number, (values, when) in enumerate([(mutated, "true"), *added])
    ]
    rows = f"({' UNION ALL '.join(parts)})"
    config = {"partition_by": keys, "order_by": order_by, "rules": rules}
    return Stream(
        job.node("reshape", config, input=stream.name),
        stream.fields,
        job.renumbered(stream.columns, rows, ["start", "part", "place"]),
        keys=tuple(keys),
    )
