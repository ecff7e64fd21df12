"""Expressions over columns, with Polars' rules. The engine checks and lowers them."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from headrace import _engine
from headrace._lacking import lacking
from headrace._namespaces import (
    ListFunctions,
    NameFunctions,
    StringFunctions,
    StructFunctions,
    TimeFunctions,
)
from headrace._types import cast_word
from headrace._windows import Interpolation, WindowFunctions


def make(function: str, *arguments: object, detail: object = None) -> Expr:
    """A function of the engine's. An argument that is not an expression is a value."""
    return Expr(_engine.Expr(function, [as_expr(each)._native for each in arguments], detail))


def as_expr(value: object) -> Expr:
    """An expression as it is, and anything else as a literal."""
    if isinstance(value, Expr):
        return value
    if type(value).__name__ == "Expr" and type(value).__module__.startswith("polars"):
        raise TypeError("this is an expression of Polars; write it with headrace.col")
    return Expr(_engine.Expr("lit", [], value))


def as_term(value: object) -> Expr:
    """The same, but a string is a column's name, or else CXL."""
    return make("text", detail=value) if isinstance(value, str) else as_expr(value)


def flattened(arguments: Iterable[Any]) -> list[Any]:
    """Arguments that may be given one by one or in a list."""
    flat = []
    for each in arguments:
        several = isinstance(each, Iterable) and not isinstance(each, str | bytes | Mapping)
        flat += list(each) if several else [each]
    return flat


def terms(
    positional: Iterable[object], named: Mapping[str, object] | None = None
) -> list[_engine.Expr]:
    """The arguments of a describing call, for the engine."""
    listed = [as_term(each) for each in flattened(positional)]
    listed += [as_term(each).alias(name) for name, each in (named or {}).items()]
    return [each._native for each in listed]


def microseconds_of(other: object) -> int | None:
    """The length of a timedelta."""
    from datetime import timedelta  # Here, so that importing Headrace stays quick.

    if not isinstance(other, timedelta):
        return None
    whole, rest = divmod(other, timedelta(microseconds=1))
    if rest:
        raise ValueError(f"only whole microseconds can be added to a time, not {other!r}")
    return whole


def _old_and_new(old: object, new: object) -> tuple[list[Any], list[Any]]:
    """The arguments of `replace`, as two lists of one length."""
    if new is ...:
        if not isinstance(old, Mapping):
            raise TypeError("give a dict from old values to new, or both the old and the new")
        return list(old), list(old.values())
    olds, news = flattened([old]), flattened([new])
    if len(news) not in (1, len(olds)):
        raise ValueError(f"there are {len(olds)} old values, but {len(news)} new ones")
    if len(set(olds)) < len(olds):
        raise ValueError("an old value is given twice")
    return olds, news * len(olds) if len(news) == 1 else news


class Expr(WindowFunctions["Expr"]):
    """A value for each row, or a total of rows. Start one with `col` or `lit`.

    As in Polars, `/` is true division, `//` and `%` round down, comparisons pass null on, NaN
    equals itself and is above all numbers, and `&`, `|` and `~` are and, or and not. A Python
    value in an expression is always that value: a string is never a name or CXL.
    """

    __slots__ = ("_native",)
    # Makes numpy's scalars leave an operator to this class.
    __array_ufunc__ = None

    def __init__(self, native: _engine.Expr) -> None:
        self._native = native

    def __deepcopy__(self, memo: object) -> Expr:
        return self

    if not TYPE_CHECKING:  # A type checker would take every name to exist.

        def __getattr__(self, name):
            raise lacking("Expr", name, dir(Expr))

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an expression has no truth value: use &, | and ~ for and, or and not,"
            " with parentheses around comparisons, and is_in for in"
        )

    def __add__(self, other: object) -> Expr:
        span = microseconds_of(other)
        return make("add", self, other) if span is None else make("add_microseconds", self, span)

    def __radd__(self, other: object) -> Expr:
        return make("add", other, self) if microseconds_of(other) is None else self + other

    def __sub__(self, other: object) -> Expr:
        span = microseconds_of(other)
        if span is None:
            return make("subtract", self, other)
        return make("add_microseconds", self, -span)

    def __rsub__(self, other: object) -> Expr:
        return make("subtract", other, self)

    def __mul__(self, other: object) -> Expr:
        return make("multiply", self, other)

    def __rmul__(self, other: object) -> Expr:
        return make("multiply", other, self)

    def __truediv__(self, other: object) -> Expr:
        return make("divide", self, other)

    def __rtruediv__(self, other: object) -> Expr:
        return make("divide", other, self)

    def __floordiv__(self, other: object) -> Expr:
        return make("floor_div", self, other)

    def __rfloordiv__(self, other: object) -> Expr:
        return make("floor_div", other, self)

    def __mod__(self, other: object) -> Expr:
        return make("modulo", self, other)

    def __rmod__(self, other: object) -> Expr:
        return make("modulo", other, self)

    def __pow__(self, other: object) -> Expr:
        return make("pow", self, other)

    def __rpow__(self, other: object) -> Expr:
        return make("pow", other, self)

    def __neg__(self) -> Expr:
        return make("negate", self)

    def __abs__(self) -> Expr:
        return make("abs", self)

    def __eq__(self, other: object) -> Expr:  # type: ignore[override]
        return make("eq", self, other)

    def __ne__(self, other: object) -> Expr:  # type: ignore[override]
        return make("ne", self, other)

    def __lt__(self, other: object) -> Expr:
        return make("lt", self, other)

    def __le__(self, other: object) -> Expr:
        return make("le", self, other)

    def __gt__(self, other: object) -> Expr:
        return make("gt", self, other)

    def __ge__(self, other: object) -> Expr:
        return make("ge", self, other)

    def __and__(self, other: object) -> Expr:
        return make("and", self, other)

    def __rand__(self, other: object) -> Expr:
        return make("and", other, self)

    def __or__(self, other: object) -> Expr:
        return make("or", self, other)

    def __ror__(self, other: object) -> Expr:
        return make("or", other, self)

    def __xor__(self, other: object) -> Expr:
        return make("xor", self, other)

    def __invert__(self) -> Expr:
        return make("not", self)

    eq, ne, lt, le, gt, ge = __eq__, __ne__, __lt__, __le__, __gt__, __ge__
    not_, pow, abs = __invert__, __pow__, __abs__

    def _column(self, name: Expr | builtins.str) -> Expr:
        return make("col", detail=name) if isinstance(name, str) else name

    def _call(self, function: builtins.str, *arguments: object, detail: object = None) -> Expr:
        return make(function, self, *arguments, detail=detail)

    def alias(self, name: builtins.str) -> Expr:
        """Names the column. Otherwise it has the name of the leftmost column in it."""
        return make("alias", self, detail=name)

    def cast(self, dtype: object, *, strict: bool = True) -> Expr:
        """Converts to a type, such as "int" or `float`. Unless `strict`, a misfit becomes null."""
        return make("cast", self, cast_word(dtype), strict)

    # Nulls and tests.

    def is_null(self) -> Expr:
        """Whether it is null. NaN and the empty string are not."""
        return make("is_null", self)

    def is_not_null(self) -> Expr:
        """Whether it has a value."""
        return make("is_not_null", self)

    def is_nan(self) -> Expr:
        """Whether it is NaN."""
        return make("is_nan", self)

    def is_not_nan(self) -> Expr:
        """Whether it is a number."""
        return ~self.is_nan()

    def is_finite(self) -> Expr:
        """Whether it is neither infinite nor NaN."""
        return make("is_finite", self)

    def is_infinite(self) -> Expr:
        """Whether it is infinite."""
        return make("is_infinite", self)

    def is_in(self, values: Iterable[object] | Expr) -> Expr:
        """Whether it equals one of the values, or of the elements of an array column."""
        if isinstance(values, builtins.str):
            raise TypeError(f"is_in takes a collection of values, such as [{values!r}]")
        return make("is_in", self, values)

    def is_between(
        self,
        lower_bound: object,
        upper_bound: object,
        closed: Literal["both", "left", "right", "none"] = "both",
    ) -> Expr:
        """Whether it lies between the bounds. `closed` says which of them count as inside."""
        if closed not in ("both", "left", "right", "none"):
            raise ValueError(f"closed must be 'both', 'left', 'right' or 'none', not {closed!r}")
        above = self >= lower_bound if closed in ("both", "left") else self > lower_bound
        return above & (self <= upper_bound if closed in ("both", "right") else self < upper_bound)

    def eq_missing(self, other: object) -> Expr:
        """As `==`, but null equals null, and the result is never null."""
        return make("eq_missing", self, other)

    def ne_missing(self, other: object) -> Expr:
        """The opposite of `eq_missing`."""
        return ~self.eq_missing(other)

    def fill_null(
        self,
        value: object = ...,
        strategy: Literal["forward", "backward", "min", "max", "mean", "zero", "one"] | None = None,
        limit: int | None = None,
    ) -> Expr:
        """`value` where it is null, or what the `strategy` gives."""
        if (value is ...) == (strategy is None):
            raise ValueError("give either a value or a strategy")
        if strategy in ("forward", "backward"):
            return make(f"{strategy}_fill", self, limit)
        if limit is not None:
            raise ValueError("limit is for the strategies 'forward' and 'backward'")
        if strategy in ("min", "max"):
            return make("fill_null", self, make(strategy, self))
        if strategy == "mean":
            return make("fill_with_mean", self)
        if strategy not in (None, "zero", "one"):
            raise ValueError(f"there is no strategy {strategy!r}")
        return make("fill_null", self, value if strategy is None else int(strategy == "one"))

    def fill_nan(self, value: object) -> Expr:
        """`value` where it is NaN."""
        return make("fill_nan", self, value)

    def replace(self, old: object, new: object = ...) -> Expr:
        """With some values changed, by a dict or by two lists. It keeps its type."""
        return make("replace_values", self, *_old_and_new(old, new))

    def replace_strict(
        self, old: object, new: object = ..., *, default: object = ..., return_dtype: object = None
    ) -> Expr:
        """The same, in the new values' type. Any other value is `default`, or fails its row."""
        olds, news = _old_and_new(old, new)
        if default is ...:
            result = make("replace_strict", self, olds, news)
        else:
            result = make("replace_or", self, olds, news, default)
        return result if return_dtype is None else result.cast(return_dtype)

    # Numbers.

    def round(
        self,
        decimals: int = 0,
        mode: Literal["half_to_even", "half_away_from_zero"] = "half_to_even",
    ) -> Expr:
        """Rounded to so many places."""
        if mode not in ("half_to_even", "half_away_from_zero"):
            raise ValueError(f"mode must be 'half_to_even' or 'half_away_from_zero', not {mode!r}")
        return make("round" if mode == "half_to_even" else "round_half_up", self, decimals)

    def pad_scale(self, places: int) -> Expr:
        """An int or a decimal as a decimal with at least so many places. It never rounds."""
        return make("pad_scale", self, places)

    def sign(self) -> Expr:
        """-1, 0 or 1, in its own type. NaN stays NaN."""
        return make("sign", self)

    def floor(self) -> Expr:
        """Rounded down, in its own type."""
        return make("floor", self)

    def ceil(self) -> Expr:
        """Rounded up, in its own type."""
        return make("ceil", self)

    def clip(self, lower_bound: object = None, upper_bound: object = None) -> Expr:
        """The nearest value within the bounds."""
        return make("clip", self, lower_bound, upper_bound)

    def sqrt(self) -> Expr:
        """The square root."""
        return make("sqrt", self)

    def exp(self) -> Expr:
        """The exponential."""
        return make("exp", self)

    def log(self, base: float | None = None) -> Expr:
        """The logarithm, by default the natural one."""
        natural = make("log", self)
        return natural if base is None else natural / make("log", base)

    def log10(self) -> Expr:
        """The logarithm to base 10."""
        return make("log10", self)

    def cbrt(self) -> Expr:
        """The cube root."""
        return make("cbrt", self)

    def sin(self) -> Expr:
        """The sine, of radians."""
        return make("sin", self)

    def cos(self) -> Expr:
        """The cosine, of radians."""
        return make("cos", self)

    def tan(self) -> Expr:
        """The tangent, of radians."""
        return make("tan", self)

    def arcsin(self) -> Expr:
        """The angle with this sine."""
        return make("arcsin", self)

    def arccos(self) -> Expr:
        """The angle with this cosine."""
        return make("arccos", self)

    def arctan(self) -> Expr:
        """The angle with this tangent."""
        return make("arctan", self)

    # Totals: of each group in `agg`, of all rows in `select`, and beside each row otherwise.

    def sum(self) -> Expr:
        """The exact sum. Of no values it is 0."""
        return make("sum", self)

    def mean(self) -> Expr:
        """The mean of the values that are not null."""
        return make("mean", self)

    def median(self) -> Expr:
        """The middle value, or the mean of the two."""
        return make("median", self)

    def quantile(self, quantile: float, interpolation: Interpolation = "nearest") -> Expr:
        """The exact value below which that fraction of the values lies."""
        return make("quantile", self, float(quantile), interpolation)

    def std(self, ddof: int = 1) -> Expr:
        """The standard deviation of a sample, or with `ddof=0` of a population."""
        return make("std", self, ddof)

    def var(self, ddof: int = 1) -> Expr:
        """The variance of a sample, or with `ddof=0` of a population."""
        return make("var", self, ddof)

    def mode(self) -> Expr:
        """Directly before `first`: the commonest value, and among several the earliest."""
        return make("mode", self)

    def min_by(self, by: Expr | builtins.str) -> Expr:
        """The value in the first row that has the least of `by`."""
        return make("min_by", self, as_term(by))

    def max_by(self, by: Expr | builtins.str) -> Expr:
        """The value in the first row that has the greatest of `by`."""
        return make("max_by", self, as_term(by))

    def min(self) -> Expr:
        """The least value. NaN counts only if there is no other."""
        return make("min", self)

    def max(self) -> Expr:
        """The greatest value. NaN counts only if there is no other."""
        return make("max", self)

    def first(self) -> Expr:
        """The value in the first row, even if it is null."""
        return make("first", self)

    def last(self) -> Expr:
        """The value in the last row, even if it is null."""
        return make("last", self)

    def count(self) -> Expr:
        """The number of values that are not null."""
        return make("count", self)

    def null_count(self) -> Expr:
        """The number of nulls."""
        return make("null_count", self)

    def len(self) -> Expr:
        """The number of rows."""
        return make("row_count", self)

    def unique(self, *, maintain_order: bool = True) -> Expr:
        """In a `select` of this alone: each value once, always in the sequence of their rows."""
        return make("unique", self)

    def n_unique(self) -> Expr:
        """The number of different values, of which null is one."""
        return make("n_unique", self)

    def any(self) -> Expr:
        """Whether some value is true."""
        return make("any", self)

    def all(self) -> Expr:
        """Whether no value is false."""
        return make("all", self)

    def implode(self) -> Expr:
        """The list of the values, in row sequence."""
        return make("implode", self)

    def filter(self, condition: Expr) -> Expr:
        """Directly before a total: leaves out the rows for which the condition is not true."""
        return make("filter", self, as_term(condition))

    def over(
        self,
        *partition_by: builtins.str | Iterable[builtins.str],
        order_by: builtins.str | Iterable[builtins.str] = (),
        descending: bool = False,
    ) -> Expr:
        """Makes its totals and window functions those of the rows that share these columns.

        Nulls in `order_by` come first, as in Polars, but last if several keys descend.
        """
        if not isinstance(descending, bool):
            raise TypeError(f"descending must be one bool for all keys, not {descending!r}")
        order = [
            {"field": name, "order": "desc"} if descending else name
            for name in flattened([order_by])
        ]
        if descending and not order:
            raise ValueError("descending needs order_by: give the columns to order by, or drop it")
        return make("over", self, detail=[flattened(partition_by), order])

    @property
    def name(self) -> NameFunctions[Expr]:
        """Names for an expression over several columns."""
        return NameFunctions(self._call)

    @property
    def dt(self) -> TimeFunctions[Expr]:
        """The functions of dates and times."""
        return TimeFunctions(self._call)

    @property
    def list(self) -> ListFunctions[Expr]:
        """The functions of lists."""
        return ListFunctions(self._call)

    @property
    def struct(self) -> StructFunctions[Expr]:
        """The functions of structs."""
        return StructFunctions(self._call)

    @property
    def str(self) -> StringFunctions[Expr]:
        """The functions of strings."""
        return StringFunctions(self._call)
