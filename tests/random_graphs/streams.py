"""A job while it is being built, and the rows that leave its nodes."""

from dataclasses import dataclass, field, replace

from random_graphs.expressions import SCALARS, Expressions, Field


@dataclass(frozen=True)
class Stream:
    name: str
    fields: tuple[Field, ...]
    # A table of the job's SQL: the fields, and `seq`, which rises in row sequence.
    table: str
    # The fields of its sort order, as far as the generator follows it.
    order: tuple[str, ...] = ()
    # The fields that its node grouped, sorted or joined by. Filters on them are the ones that move.
    keys: tuple[str, ...] = ()
    # Whether `$source` still says where a row was read.
    has_origin: bool = False

    def but(self, **changes):
        return replace(self, **changes)

    @property
    def names(self):
        return [each.name for each in self.fields]

    @property
    def columns(self):
        return ", ".join(self.names)


@dataclass
class Builder:
    random: object
    # Nothing can fail, and `tables` says the same as `nodes`.
    plain: bool
    continues: bool
    # One job cannot reject both whole files and correlation groups.
    rejects_files: bool
    nodes: list = field(default_factory=list)
    files: dict = field(default_factory=dict)
    tables: list = field(default_factory=list)
    # Outputs of a Route or Cull that nothing reads yet.
    spare: list = field(default_factory=list)
    in_composition: bool = False
    has_sorted_files: bool = False
    has_join: bool = False
    count: int = 0

    def chance(self, share):
        return self.random.random() < share

    def new_name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def node(self, kind, config, **wiring):
        name = self.new_name(kind)
        self.nodes.append({"type": kind, "name": name, **wiring, "config": config})
        return name

    def table(self, sql):
        name = self.new_name("t")
        self.tables.append(f"{name} AS ({sql})")
        return name

    def renumbered(self, columns, source, order):
        numbers = f"row_number() OVER (ORDER BY {', '.join(order)})"
        return self.table(f"SELECT {columns}, {numbers} AS seq FROM {source}")

    def expressions(self, fields):
        """Under `fail_fast`, most nodes cannot fail, or few jobs would reach their end."""
        safe = self.plain or (not self.continues and self.chance(0.6))
        return Expressions(self.random, fields, safe)

    def key_fields(self, stream, least=0):
        """Often the front of the stream's order."""
        if stream.order and self.chance(0.6):
            names = list(stream.order[: self.random.randint(1, len(stream.order))])
            self.random.shuffle(names)
            return names
        names = [each.name for each in stream.fields if each.kind != "array"]
        count = max(least, self.random.choice([0, 1, 1, 1, 1, 1, 2, 2]))
        return self.random.sample(names, min(count, len(names)))

    def sort_fields(self, names):
        return [
            {
                "field": name,
                "order": "desc" if self.chance(0.2) else "asc",
                "null_order": "first" if self.chance(0.2) else "last",
            }
            for name in names
        ]

    def order_within(self, stream, keys):
        """Often what the stream's order has after the keys."""
        names = [name for name in stream.order if name not in keys]
        if not names or self.chance(0.4):
            names = [each.name for each in stream.fields if each.kind in SCALARS]
            names = self.random.sample(names, min(len(names), self.random.randint(0, 2)))
        return self.sort_fields(names)


def sql_order(sort_fields):
    return [
        f"{key['field']} {key['order']} NULLS {'FIRST' if key['null_order'] == 'first' else 'LAST'}"
        for key in sort_fields
    ]


def sql_partition(keys):
    return f"PARTITION BY {', '.join(keys)}" if keys else ""
