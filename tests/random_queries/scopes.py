"""What the parts of a query share while it is drawn."""

import random
from typing import NamedTuple


class Column(NamedTuple):
    sql: str
    kind: str
    # It is a name, which a subquery may read.
    is_plain: bool = True


class Scope(NamedTuple):
    """What an expression may read."""

    own: tuple = ()
    outer: tuple = ()
    # How many levels of queries may still nest.
    depth: int = 0
    # Columns that together tell all rows apart, if any are known.
    key: tuple = ()

    def flat(self):
        return self._replace(depth=0)

    def local(self):
        return self._replace(outer=())

    def inside(self):
        """The scope around a subquery."""
        plain = tuple(column for column in self.own if column.is_plain)
        return Scope(outer=plain + self.outer[:4], depth=self.depth - 1)


class Draw(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        # Whether the query may give what SQL leaves open, such as a LIMIT without an order.
        self.is_open = self.chance(0.15)
        # The large table is read at most once, so that joins stay small.
        self.wants_large = self.chance(0.05)
        self.tables = set()
        # The kinds of the columns of each WITH query.
        self.named = {}
        self.subqueries_left = self.choice([0, 1, 2, 2, 3, 4])
        self.joins_left = self.choice([0, 1, 1, 2, 3])
        self.names = 0

    def chance(self, share):
        return self.random() < share

    def leaves_open(self):
        return self.is_open and self.chance(0.6)

    def some(self, items, least, most):
        return self.sample(list(items), min(len(items), self.randint(least, most)))

    def new_name(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def may_nest(self, scope, share):
        if scope.depth <= 0 or self.subqueries_left <= 0 or not self.chance(share):
            return False
        self.subqueries_left -= 1
        return True

    def direction(self):
        return self.choice(["", "", " DESC"]) + self.choice(["", "", " NULLS FIRST", " NULLS LAST"])

    def ordering(self, values):
        return ", ".join(value + self.direction() for value in values)
