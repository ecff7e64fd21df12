"""`expr.str`, `expr.dt` and `expr.name`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headrace._expr import Expr


def _one_character(fill_char: str) -> str:
    if len(fill_char) != 1:
        raise ValueError(f"fill_char must be one character, not {fill_char!r}")
    return fill_char


class _Namespace:
    def __init__(self, call: Callable[..., Expr]) -> None:
        self._call = call


class NameFunctions(_Namespace):
    """Names for an expression over several columns."""

    def prefix(self, prefix: str) -> Expr:
        """Puts this before the column's name."""
        return self._call("prefix", detail=prefix)

    def suffix(self, suffix: str) -> Expr:
        """Puts this after the column's name."""
        return self._call("suffix", detail=suffix)


class StringFunctions(_Namespace):
    """Strings are counted in code points. In a pattern, the classes are those of Unicode."""

    def to_uppercase(self) -> Expr:
        """In capitals."""
        return self._call("to_uppercase")

    def to_lowercase(self) -> Expr:
        """In small letters."""
        return self._call("to_lowercase")

    def len_chars(self) -> Expr:
        """The number of code points."""
        return self._call("len_chars")

    def reverse(self) -> Expr:
        """Its graphemes, last first."""
        return self._call("reverse")

    def starts_with(self, prefix: str | Expr) -> Expr:
        """Whether it starts with this text."""
        return self._call("starts_with", prefix)

    def ends_with(self, suffix: str | Expr) -> Expr:
        """Whether it ends with this text."""
        return self._call("ends_with", suffix)

    def contains(self, pattern: str | Expr, *, literal: bool = False) -> Expr:
        """Whether the pattern, or with `literal` this text, occurs in it."""
        return self._call("contains_literal" if literal else "contains", pattern)

    def extract(self, pattern: str | Expr, group_index: int = 1) -> Expr:
        """A group of the first match, or null. Group 0 is the whole match."""
        return self._call("extract", pattern, group_index)

    def replace(self, pattern: str, value: str | Expr, *, literal: bool = False) -> Expr:
        """With the first match replaced. In a string `value`, `$1` or `${name}` is a group."""
        return self._call("replace", pattern, value, literal, False)

    def replace_all(self, pattern: str, value: str | Expr, *, literal: bool = False) -> Expr:
        """With every match replaced."""
        return self._call("replace", pattern, value, literal, True)

    def strip_chars(self, characters: str | None = None) -> Expr:
        """Without these characters, by default white space, at either end."""
        return self._call("strip_chars", characters, True, True)

    def strip_chars_start(self, characters: str | None = None) -> Expr:
        """The same, at its start."""
        return self._call("strip_chars", characters, True, False)

    def strip_chars_end(self, characters: str | None = None) -> Expr:
        """The same, at its end."""
        return self._call("strip_chars", characters, False, True)

    def strip_prefix(self, prefix: str) -> Expr:
        """Without this text at its start."""
        return self._call("strip_prefix", prefix)

    def strip_suffix(self, suffix: str) -> Expr:
        """Without this text at its end."""
        return self._call("strip_suffix", suffix)

    def slice(self, offset: int | Expr, length: int | Expr | None = None) -> Expr:
        """From `offset`, which counts from the end if it is negative."""
        return self._call("slice", offset, length)

    def split(self, by: str | Expr) -> Expr:
        """The list of the pieces between separators."""
        return self._call("split", by)

    def pad_start(self, length: int | Expr, fill_char: str = " ") -> Expr:
        """Filled on the left to that length."""
        return self._call("pad_start", length, _one_character(fill_char))

    def pad_end(self, length: int | Expr, fill_char: str = " ") -> Expr:
        """Filled on the right to that length."""
        return self._call("pad_end", length, _one_character(fill_char))

    def zfill(self, length: int | Expr) -> Expr:
        """Filled with zeros on the left, after a sign, to that many bytes."""
        return self._call("zfill", length)

    def to_date(self, format: str | None = None, *, strict: bool = True) -> Expr:
        """As a date, by a strftime pattern. Unless `strict`, a misfit becomes null."""
        return self._call("to_date", format, strict)

    def to_datetime(self, format: str | None = None, *, strict: bool = True) -> Expr:
        """The same, as a date and time. An offset moves it to UTC."""
        return self._call("to_datetime", format, strict)


class TimeFunctions(_Namespace):
    """Times have no zone."""

    def year(self) -> Expr:
        """The year."""
        return self._call("year")

    def quarter(self) -> Expr:
        """From 1 to 4."""
        return self._call("quarter")

    def month(self) -> Expr:
        """From 1 to 12."""
        return self._call("month")

    def week(self) -> Expr:
        """The ISO week."""
        return self._call("week")

    def day(self) -> Expr:
        """The day of the month."""
        return self._call("day")

    def ordinal_day(self) -> Expr:
        """The day of the year, from 1."""
        return self._call("ordinal_day")

    def weekday(self) -> Expr:
        """From 1 for Monday to 7 for Sunday."""
        return self._call("weekday")

    def hour(self) -> Expr:
        """From 0 to 23."""
        return self._call("hour")

    def minute(self) -> Expr:
        """From 0 to 59."""
        return self._call("minute")

    def second(self) -> Expr:
        """From 0 to 59."""
        return self._call("second")

    def date(self) -> Expr:
        """Without the time of day."""
        return self._call("date")

    def truncate(self, every: str) -> Expr:
        """The start of its "1y", "1q", "1mo", "1w", "1d", "1h", "1m" or "1s"."""
        return self._call("truncate", every)

    def offset_by(self, by: str) -> Expr:
        """So much later, such as "3d" or "-1y6mo"."""
        return self._call("offset_by", by)

    def strftime(self, format: str) -> Expr:
        """As text, by a strftime pattern."""
        return self._call("strftime", format)
