"""The functions that start an expression."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import TYPE_CHECKING, Literal

from headrace._expr import Expr, as_expr, as_term, flattened, make, microseconds_of

if TYPE_CHECKING:
    from datetime import timedelta
from headrace._windows import Closed, Interpolation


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


def _column(part: object) -> Expr:
    return col(part) if isinstance(part, str) else as_expr(part)


def _columns(parts: Iterable[object]) -> list[Expr]:
    columns = [_column(each) for each in flattened(parts)]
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


def _joined(lists: Iterable[Expr]) -> Expr:
    return reduce(lambda a, b: make("concat_list", a, b), lists)


def concat_list(*columns: object) -> Expr:
    """One list of these values and of the elements of these lists. A string names a column."""
    return _joined(make("as_list", each) for each in _columns(columns))


def struct(*columns: object, **named: object) -> Expr:
    """These as the fields of one value. A string names a column."""
    aliased = [_column(each).alias(name) for name, each in named.items()]
    head, *rest = _columns([*columns, *aliased])
    result = make("struct", head, make("name_of", head))
    for each in rest:
        result = make("struct_with", result, each, make("name_of", each))
    return result


def min_horizontal(*columns: object) -> Expr:
    """The least of these that is not null. A string names a column."""
    return _joined(make("list_of", each) for each in _columns(columns)).list.min()


def max_horizontal(*columns: object) -> Expr:
    """The greatest of these that is not null. A string names a column."""
    return _joined(make("list_of", each) for each in _columns(columns)).list.max()


def sum_horizontal(*columns: object, ignore_nulls: bool = True) -> Expr:
    """The sum of these numbers. Unless `ignore_nulls`, a null makes it null."""
    parts = [make("null_as_zero", each) if ignore_nulls else each for each in _columns(columns)]
    return reduce(Expr.__add__, parts)


def arctan2(y: object, x: object) -> Expr:
    """The angle of the point, in radians. A string names a column."""
    return make("arctan2", _column(y), _column(x))


def date(year: object, month: object, day: object) -> Expr:
    """That day. One that does not exist fails its row. A string names a column."""
    return make("make_date", _column(year), _column(month), _column(day)).alias("date")


def duration(
    *,
    weeks: object = None,
    days: object = None,
    hours: object = None,
    minutes: object = None,
    seconds: object = None,
    milliseconds: object = None,
    microseconds: object = None,
    nanoseconds: object = None,
) -> Expr:
    """The elapsed time that these ints add up to. A string names a column."""
    counts = [
        0 if weeks is None else weeks,
        days,
        hours,
        minutes,
        seconds,
        milliseconds,
        microseconds,
        nanoseconds,
    ]
    spans = ["1w", "1d", "1h", "1m", "1s", "1ms", "1us", "1ns"]
    parts = [
        make("duration", _column(count), span)
        for count, span in zip(counts, spans, strict=True)
        if count is not None
    ]
    total = reduce(Expr.__add__, parts)
    # As in Polars, it otherwise has the name of its weeks.
    has_columns = any(isinstance(count, str | Expr) for count in counts)
    return total if has_columns else total.alias("duration")


def from_epoch(column: object, time_unit: Literal["d", "s", "ms", "us", "ns"] = "s") -> Expr:
    """The time so many of that unit after 1970 began, or for "d" the date."""
    return make("from_epoch", _column(column), time_unit)


def int_ranges(start: object = 0, end: object = None, step: object = 1) -> Expr:
    """For each row, the list that Python's `range` gives. A string names a column."""
    if end is None:
        start, end = 0, start
    return make("int_ranges", _column(start), _column(end), _column(step))


def _span(interval: str | timedelta) -> object:
    """As in Polars, the days of a timedelta are those of the calendar."""
    microseconds = microseconds_of(interval)
    if microseconds is None:
        return interval
    days, rest = divmod(abs(microseconds), 86_400 * 10**6)
    return f"{'-' if microseconds < 0 else ''}{days}d{rest}us"


def date_ranges(
    start: object, end: object, interval: str | timedelta = "1d", *, closed: Closed = "both"
) -> Expr:
    """For each row, the list of the dates from `start` to `end`. A string names a column."""
    return make("date_ranges", _column(start), _column(end), _span(interval), closed)


def datetime_ranges(
    start: object, end: object, interval: str | timedelta = "1d", *, closed: Closed = "both"
) -> Expr:
    """The same, of dates with times."""
    return make("datetime_ranges", _column(start), _column(end), _span(interval), closed)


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


def quantile(name: str, quantile: float, interpolation: Interpolation = "nearest") -> Expr:
    """`col(name).quantile(quantile, interpolation)`"""
    return col(name).quantile(quantile, interpolation)


def std(name: str, ddof: int = 1) -> Expr:
    """`col(name).std(ddof)`"""
    return col(name).std(ddof)


def var(name: str, ddof: int = 1) -> Expr:
    """`col(name).var(ddof)`"""
    return col(name).var(ddof)


def cov(a: Expr | str, b: Expr | str, *, ddof: int = 1) -> Expr:
    """The covariance of the rows that have both values."""
    return make("cov", _column(a), _column(b), ddof)


def corr(a: Expr | str, b: Expr | str) -> Expr:
    """Pearson's correlation of the rows that have both values."""
    return make("corr", _column(a), _column(b))
