"""The methods of an expression that give each row a value from the rows around it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Generic, Literal, TypeAlias, TypeVar

if TYPE_CHECKING:
    from datetime import timedelta

E = TypeVar("E")
Interpolation: TypeAlias = Literal[
    "nearest", "lower", "higher", "midpoint", "linear", "equiprobable"
]
Closed: TypeAlias = Literal["right", "left", "both", "none"]
Span: TypeAlias = "str | timedelta"


def _distance(span: Span) -> str:
    """As a frame of the dialect writes it. Polars writes a distance in ints as "3i"."""
    if isinstance(span, str):
        return span.removesuffix("i")
    return f"{span.days * 86_400 + span.seconds}s{span.microseconds}us"


class WindowFunctions(Generic[E]):
    """Each is over all rows, or over those that `over` names.

    A rolling total is null where its frame has fewer than `min_samples` values.
    """

    __slots__ = ()

    def _call(self, function: str, *arguments: object) -> E:
        raise NotImplementedError

    def _column(self, name: E | str) -> E:
        raise NotImplementedError

    def cum_sum(self, *, reverse: bool = False) -> E:
        """The exact sum up to this row, or from it on."""
        return self._call("cum_sum", reverse)

    def cum_min(self, *, reverse: bool = False) -> E:
        """The least value up to this row, or from it on."""
        return self._call("cum_min", reverse)

    def cum_max(self, *, reverse: bool = False) -> E:
        """The greatest value up to this row, or from it on."""
        return self._call("cum_max", reverse)

    def cum_count(self, *, reverse: bool = False) -> E:
        """The number of values that are not null up to this row, or from it on."""
        return self._call("cum_count", reverse)

    def shift(self, n: int = 1, *, fill_value: object = None) -> E:
        """The value `n` rows before, or `fill_value`. A negative `n` looks ahead."""
        return self._call("shift", n, fill_value)

    def diff(self, n: int = 1) -> E:
        """The value less the one `n` rows before."""
        return self._call("subtract", self.shift(n))

    def forward_fill(self, limit: int | None = None) -> E:
        """The last value that is not null, at most `limit` rows before."""
        return self._call("forward_fill", limit)

    def backward_fill(self, limit: int | None = None) -> E:
        """The next value that is not null, at most `limit` rows on."""
        return self._call("backward_fill", limit)

    def rank(
        self,
        method: Literal["average", "min", "max", "dense", "ordinal"] = "average",
        *,
        descending: bool = False,
    ) -> E:
        """A column's rank, from 1. `method` says what values that tie get."""
        return self._call("rank", descending, method)

    def percent_rank(self, *, descending: bool = False) -> E:
        """A column's rank, from 0 to 1, as in SQL. Nulls come last."""
        return self._call("percent_rank", descending)

    def ntile(self, n: int, *, descending: bool = False) -> E:
        """Which of `n` equal parts a column's value falls in, from 1, as in SQL."""
        return self._call("ntile", descending, n)

    def rolling_sum(
        self, window_size: int, *, min_samples: int | None = None, center: bool = False
    ) -> E:
        """The exact sum of the last `window_size` rows."""
        return self._of_rows("sum", window_size, min_samples, center)

    def rolling_sum_by(
        self, by: E | str, window_size: Span, *, min_samples: int = 0, closed: Closed = "right"
    ) -> E:
        """The exact sum of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("sum", by, window_size, min_samples, closed)

    def rolling_mean(
        self, window_size: int, *, min_samples: int | None = None, center: bool = False
    ) -> E:
        """The mean of the last `window_size` rows."""
        return self._of_rows("mean", window_size, min_samples, center)

    def rolling_mean_by(
        self, by: E | str, window_size: Span, *, min_samples: int = 1, closed: Closed = "right"
    ) -> E:
        """The mean of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("mean", by, window_size, min_samples, closed)

    def rolling_min(
        self, window_size: int, *, min_samples: int | None = None, center: bool = False
    ) -> E:
        """The least value of the last `window_size` rows."""
        return self._of_rows("min", window_size, min_samples, center)

    def rolling_min_by(
        self, by: E | str, window_size: Span, *, min_samples: int = 1, closed: Closed = "right"
    ) -> E:
        """The least value of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("min", by, window_size, min_samples, closed)

    def rolling_max(
        self, window_size: int, *, min_samples: int | None = None, center: bool = False
    ) -> E:
        """The greatest value of the last `window_size` rows."""
        return self._of_rows("max", window_size, min_samples, center)

    def rolling_max_by(
        self, by: E | str, window_size: Span, *, min_samples: int = 1, closed: Closed = "right"
    ) -> E:
        """The greatest value of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("max", by, window_size, min_samples, closed)

    def rolling_median(
        self, window_size: int, *, min_samples: int | None = None, center: bool = False
    ) -> E:
        """The median of the last `window_size` rows."""
        return self._of_rows("median", window_size, min_samples, center)

    def rolling_median_by(
        self, by: E | str, window_size: Span, *, min_samples: int = 1, closed: Closed = "right"
    ) -> E:
        """The median of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("median", by, window_size, min_samples, closed)

    def rolling_std(
        self,
        window_size: int,
        *,
        min_samples: int | None = None,
        center: bool = False,
        ddof: int = 1,
    ) -> E:
        """The standard deviation of the last `window_size` rows."""
        return self._of_rows("std", window_size, min_samples, center, ddof)

    def rolling_std_by(
        self,
        by: E | str,
        window_size: Span,
        *,
        min_samples: int = 1,
        closed: Closed = "right",
        ddof: int = 1,
    ) -> E:
        """The deviation of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("std", by, window_size, min_samples, closed, ddof)

    def rolling_var(
        self,
        window_size: int,
        *,
        min_samples: int | None = None,
        center: bool = False,
        ddof: int = 1,
    ) -> E:
        """The variance of the last `window_size` rows."""
        return self._of_rows("var", window_size, min_samples, center, ddof)

    def rolling_var_by(
        self,
        by: E | str,
        window_size: Span,
        *,
        min_samples: int = 1,
        closed: Closed = "right",
        ddof: int = 1,
    ) -> E:
        """The variance of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range("var", by, window_size, min_samples, closed, ddof)

    def rolling_quantile(
        self,
        quantile: float,
        interpolation: Interpolation = "nearest",
        window_size: int = 2,
        *,
        min_samples: int | None = None,
        center: bool = False,
    ) -> E:
        """The quantile of the last `window_size` rows."""
        return self._of_rows(
            "quantile", window_size, min_samples, center, float(quantile), interpolation
        )

    def rolling_quantile_by(
        self,
        by: E | str,
        window_size: Span,
        *,
        quantile: float,
        interpolation: Interpolation = "nearest",
        min_samples: int = 1,
        closed: Closed = "right",
    ) -> E:
        """The quantile of the rows whose `by` is within `window_size` before this row's."""
        return self._of_range(
            "quantile", by, window_size, min_samples, closed, float(quantile), interpolation
        )

    def _of_rows(
        self,
        total: str,
        size: int,
        min_samples: int | None,
        center: bool,
        setting: object = None,
        method: object = None,
    ) -> E:
        if size < 1:
            raise ValueError(f"window_size must be at least 1, not {size!r}")
        following = (size - 1) // 2 if center else 0
        frame = {"unit": "rows", "preceding": size - 1 - following, "following": following}
        fewest = size if min_samples is None else min_samples
        return self._call("rolling", total, fewest, frame, None, setting, method)

    def _of_range(
        self,
        total: str,
        by: E | str,
        size: Span,
        min_samples: int,
        closed: Closed,
        setting: object = None,
        method: object = None,
    ) -> E:
        if _distance(size).startswith("-"):
            raise ValueError(f"window_size cannot be negative, as {size!r} is")
        frame = {"unit": "range", "preceding": _distance(size), "closed": closed}
        return self._call("rolling", total, min_samples, frame, self._column(by), setting, method)
