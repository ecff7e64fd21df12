"""The functions that start an expression."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from headrace._expr import Expr, as_expr, as_term, flattened, make


def col(name: str | Iterable[str], *more_names: str) -> Expr:
    """A column. With several names, or "*", the expression is repeated for each column."""
    if name == "*" and not more_names:
        return all()
    if isinstance(name, str) and not more_names:
        return make("col", detail=name)
    return make("columns", detail=flattened([name, *more_names]))


def all() -> Expr:
    """Each column in turn. In `agg`, each but the keys."""
    return exclude()


def exclude(*names: str | Iterable[str]) -> Expr:
    """Each column but these, in turn."""
    return make("exclude", detail=flattened(names))


def lit(value: object, dtype: object = None) -> Expr:
    """None, a bool, a number, a Decimal, a string, a date, a datetime, a list or a dict."""
    return as_expr(value) if dtype is None else as_expr(value).cast(dtype)


def cxl(text: str) -> Expr:
    """An expression in CXL, with CXL's rules, for use inside another."""
    return make("cxl", detail=text)


def len() -> Expr:
    """The number of rows, in a column called "len"."""
    return make("len")


def all_of(conditions: Iterable[object], equal_to: dict[str, object]) -> Expr:
    """True where all the conditions are, and each named column has its value."""
    parts = [as_term(each) for each in flattened(conditions)]
    parts += [col(name) == value for name, value in equal_to.items()]
    if not parts:
        raise TypeError("at least one condition is needed")
    return reduce(Expr.__and__, parts)


class When:
    """A condition that waits for its `then`."""

    def __init__(self, earlier: list[tuple[Expr, object]], condition: Expr) -> None:
        self._earlier = earlier
        self._condition = condition

    def then(self, value: object) -> Then:
        """The result where the condition is true. A string is that string."""
        return Then([*self._earlier, (self._condition, value)])


class Then(Expr):
    """An expression that is null where no condition is true, unless `otherwise` follows."""

    __slots__ = ("_arms",)

    def __init__(self, arms: list[tuple[Expr, object]]) -> None:
        self._arms = arms
        super().__init__(self.otherwise(None)._native)

    def when(self, *conditions: Expr | str, **equal_to: object) -> When:
        """A further condition, for the rows that met none so far."""
        return When(self._arms, all_of(conditions, equal_to))

    def otherwise(self, value: object) -> Expr:
        """The result for all other rows."""
        result = as_expr(value)
        for condition, then in reversed(self._arms):
            result = make("when", condition, then, result)
        return result


def when(*conditions: Expr | str, **equal_to: object) -> When:
    """Starts `when(a).then(x).when(b).then(y).otherwise(z)`. Null counts as false."""
    return When([], all_of(conditions, equal_to))


def _columns(parts: Iterable[object]) -> list[Expr]:
    columns = [col(each) if isinstance(each, str) else as_expr(each) for each in flattened(parts)]
    if not columns:
        raise TypeError("at least one column is needed")
    return [make("one_column", each) for each in columns]


def coalesce(*columns: object) -> Expr:
    """The first of these that is not null. A string names a column."""
    return reduce(Expr.fill_null, _columns(columns))


def concat_str(*columns: object, separator: str = "") -> Expr:
    """These as text, in a row, or null if any is null. A string names a column."""
    texts = [each.cast("string") for each in _columns(columns)]
    return reduce(lambda a, b: (a + separator if separator else a) + b, texts)


def sum(*names: str) -> Expr:
    """`col(names).sum()`"""
    return col(*names).sum()


def mean(*names: str) -> Expr:
    """`col(names).mean()`"""
    return col(*names).mean()


def median(*names: str) -> Expr:
    """`col(names).median()`"""
    return col(*names).median()


def min(*names: str) -> Expr:
    """`col(names).min()`"""
    return col(*names).min()


def max(*names: str) -> Expr:
    """`col(names).max()`"""
    return col(*names).max()


def first(*names: str) -> Expr:
    """`col(names).first()`"""
    return col(*names).first()


def last(*names: str) -> Expr:
    """`col(names).last()`"""
    return col(*names).last()


def n_unique(*names: str) -> Expr:
    """`col(names).n_unique()`"""
    return col(*names).n_unique()
