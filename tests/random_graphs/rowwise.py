"""Nodes that take rows as they come: Transform, Route, Merge and limit."""

from random_graphs.expressions import Field
from random_graphs.sources import FIELDS, source
from random_graphs.streams import sql_order, sql_partition


class Body:
    """The statements of a Transform. In SQL each is a table, and an emit is a column `new_NAME`."""

    def __init__(self, job, stream):
        self.job, self.stream = job, stream
        self.scope = job.expressions(stream.fields)
        if stream.has_origin and not job.plain and job.chance(0.2):
            self.scope.fields += [Field("$source.row", "int"), Field("$source.file", "string")]
        self.lines, self.table, self.emitted = [], stream.table, {}

    def add(self, line, columns="", clause=""):
        self.lines.append(line)
        self.table = self.job.table(f"SELECT *{columns} FROM {self.table} {clause}")

    def filter(self):
        condition = self.scope.condition()
        self.add(f"filter {condition.cxl}", clause=f"WHERE {condition.sql}")

    def let(self, value=None, kind=None):
        kind = kind or self.scope.kind()
        name, value = self.job.new_name("v"), value or self.scope.of(kind)
        self.add(f"let {name} = {value.cxl}", f", {value.sql} AS {name}")
        self.scope.fields.append(Field(name, kind))
        return name

    def emit(self, value=None, kind=None, overwrites=None):
        name = self.job.new_name("f")
        untouched = [each for each in self.stream.fields if each.name not in self.emitted]
        if untouched and not value and (overwrites or self.job.chance(0.3)):
            name, kind = self.job.random.choice(untouched)
            kind = kind if self.job.plain or self.job.chance(0.8) else None
        kind = kind or self.scope.kind()
        value = value or self.scope.of(kind)
        if name in self.stream.names:
            # Later statements go on reading the input's value.
            self.lines.append(f"let {name} = {name}")
        self.add(f"emit {name} = {value.cxl}", f", {value.sql} AS new_{name}")
        self.emitted[name] = kind

    def distinct(self):
        names = self.job.key_fields(self.stream)[:1]
        line = f"distinct by {names[0]}" if names else "distinct"
        if not names and self.emitted.keys() & set(self.stream.names):
            line = f"distinct by [{', '.join(self.stream.names)}]"
        partition = sql_partition(names or self.stream.names)
        self.add(line, clause=f"QUALIFY row_number() OVER ({partition} ORDER BY seq) = 1")
        self.stream = self.stream.but(keys=tuple(names), order=())

    def emit_each(self):
        name = self.job.new_name("f")
        value = self.job.random.choice(["e", "e.to_int()", "12 / e.to_int()"])
        outer = self.job.random.choice(["", "outer "])
        array = self.scope.of("array").cxl
        self.lines.append(f"emit each e in {array} {outer}{{\n  emit {name} = {value}\n}}")
        self.emitted[name] = "any" if value == "e" else "int"

    def finish(self, **config):
        stream = self.stream
        kinds = dict(stream.fields) | self.emitted
        columns = [f"new_{name} AS {name}" if name in self.emitted else name for name in kinds]
        config["cxl"] = "\n".join(self.lines) + "\n"
        return stream.but(
            name=self.job.node("transform", config, input=stream.name),
            fields=tuple(Field(*each) for each in kinds.items()),
            table=self.job.table(f"SELECT {', '.join(columns)}, seq FROM {self.table}"),
            order=() if self.emitted.keys() & set(stream.order) else stream.order,
        )


def add_statements(body, count):
    job = body.job
    choices = [body.filter, body.filter, body.let, body.emit, body.emit, body.emit, body.distinct]
    if not job.plain:
        choices.append(body.emit_each)
    for _ in range(count):
        statement = job.random.choice(choices)
        statement()
        if statement == body.emit_each:
            # An emit cannot follow the block.
            choices = [body.filter, body.let, body.distinct]


def transform(job, stream):
    body = Body(job, stream)
    add_statements(body, job.random.randint(1, 4))
    if job.plain or job.chance(0.75):
        return body.finish()
    untouched = [each for each in stream.fields if each.name not in body.emitted]
    check = job.expressions(untouched).comparison(1).cxl
    severity = "error" if job.chance(0.7 if job.continues else 0.2) else "warn"
    return body.finish(validations=[{"check": check, "severity": severity}])


def window(job, stream):
    keys = job.key_fields(stream)
    sort_by = job.order_within(stream, keys)
    body = Body(job, stream.but(keys=tuple(keys)))
    arguments = job.expressions(stream.fields)
    for _ in range(job.random.randint(1, 3)):
        call = arguments.window_call(sql_partition(keys), sql_order(sort_by))
        (body.let if job.chance(0.2) else body.emit)(*call)
    add_statements(body, job.random.randint(0, 2))
    return body.finish(analytic_window={"group_by": keys, "sort_by": sort_by})


def only_filter(job, stream):
    """Often on the keys of the node before it."""
    body = Body(job, stream)
    keys = [each for each in stream.fields if each.name in stream.keys]
    if keys and job.chance(0.6):
        body.scope.fields = keys
    body.filter()
    return body.finish()


def branches(job, stream):
    scope = job.expressions(stream.fields)
    conditions = {f"b{i}": scope.condition() for i in range(job.random.randint(1, 3))}
    mode = job.random.choice(["exclusive", "inclusive"])
    config = {"conditions": {b: c.cxl for b, c in conditions.items()}, "default": "rest"}
    name = job.node("route", config | {"mode": mode}, input=stream.name)
    tests, missed = {}, ["true"]
    for branch, condition in conditions.items():
        tests[branch] = " AND ".join([condition.sql, *(missed if mode == "exclusive" else [])])
        missed.append(f"({condition.sql}) IS NOT TRUE")
    tests["rest"] = " AND ".join(missed)
    return [
        stream.but(name=f"{name}.{branch}", table=job.table(f"FROM {stream.table} WHERE {test}"))
        for branch, test in tests.items()
    ]


def route(job, stream):
    first, *others = branches(job, stream)
    job.spare += others
    return first


def variant(job, stream):
    """A stream of the same names."""
    if stream.fields == FIELDS and not job.in_composition and job.chance(0.5):
        return source(job)
    body = Body(job, stream)
    body.filter() if job.chance(0.5) else body.emit(overwrites=True)
    return body.finish()


def merge(job, stream):
    if job.chance(0.3):
        inputs = [variant(job, b) if job.chance(0.5) else b for b in branches(job, stream)]
    else:
        inputs = [stream, *(variant(job, stream) for _ in range(job.random.randint(0, 2)))]
    job.random.shuffle(inputs)
    fields = tuple(
        same[0] if len(set(same)) == 1 else Field(same[0].name, mixed_kind(same))
        for same in zip(*(each.fields for each in inputs), strict=True)
    )
    parts = [f"SELECT *, {i} AS part FROM {each.table}" for i, each in enumerate(inputs)]
    config = {"mode": job.random.choice(["concat", "interleave"])}
    return stream.but(
        name=job.node("merge", config, inputs=[each.name for each in inputs]),
        fields=fields,
        table=job.renumbered(stream.columns, f"({' UNION ALL '.join(parts)})", ["part", "seq"]),
        order=(),
    )


def mixed_kind(fields):
    kinds = {each.kind for each in fields}
    return next((kind for kind in ("float", "decimal") if kinds == {"int", kind}), "any")


def limit(job, stream, rows=None):
    rows = rows or job.random.choice([0, 1, 2, 3, 3, 5, 5, 8, 13, 100])
    return stream.but(
        name=job.node("limit", {"rows": rows}, input=stream.name),
        table=job.table(f"FROM {stream.table} ORDER BY seq LIMIT {rows}"),
    )
