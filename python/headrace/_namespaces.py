"""`expr.str`, `expr.dt`, `expr.list`, `expr.struct` and `expr.name`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar, cast

from headrace._lacking import lacking

#: Always `Expr`, whose module imports this one.
ExprT = TypeVar("ExprT")


def _one_character(fill_char: str) -> str:
    if len(fill_char) != 1:
        raise ValueError(f"fill_char must be one character, not {fill_char!r}")
    return fill_char


class _Namespace(Generic[ExprT]):
    _name: ClassVar[str]

    def __init__(self, call: Callable[..., ExprT]) -> None:
        self._call = call

    if not TYPE_CHECKING:  # A type checker would take every name to exist.

        def __getattr__(self, name):
            raise lacking(self._name, name, dir(type(self)))


class NameFunctions(_Namespace[ExprT]):
    """Names for an expression over several columns."""

    _name = "name"

    def prefix(self, prefix: str) -> ExprT:
        """Puts this before the column's name."""
        return self._call("prefix", detail=prefix)

    def suffix(self, suffix: str) -> ExprT:
        """Puts this after the column's name."""
        return self._call("suffix", detail=suffix)


class StringFunctions(_Namespace[ExprT]):
    """Strings are counted in code points. In a pattern, the classes are those of Unicode."""

    _name = "str"

    def join(self, delimiter: str = "") -> ExprT:
        """A total: the strings that are not null, with `delimiter` between them."""
        return self._call("str_join", delimiter)

    def to_uppercase(self) -> ExprT:
        """In capitals."""
        return self._call("to_uppercase")

    def to_lowercase(self) -> ExprT:
        """In small letters."""
        return self._call("to_lowercase")

    def to_titlecase(self) -> ExprT:
        """With a capital at the start of each run of letters, and nowhere else."""
        return self._call("to_titlecase")

    def len_bytes(self) -> ExprT:
        """The number of bytes in UTF-8."""
        return self._call("len_bytes")

    def len_chars(self) -> ExprT:
        """The number of code points."""
        return self._call("len_chars")

    def reverse(self) -> ExprT:
        """Its graphemes, last first."""
        return self._call("reverse")

    def starts_with(self, prefix: str | ExprT) -> ExprT:
        """Whether it starts with this text."""
        return self._call("starts_with", prefix)

    def ends_with(self, suffix: str | ExprT) -> ExprT:
        """Whether it ends with this text."""
        return self._call("ends_with", suffix)

    def contains(self, pattern: str | ExprT, *, literal: bool = False) -> ExprT:
        """Whether the pattern, or with `literal` this text, occurs in it."""
        return self._call("contains_literal" if literal else "contains", pattern)

    def extract(self, pattern: str | ExprT, group_index: int = 1) -> ExprT:
        """A group of the first match, or null. Group 0 is the whole match."""
        return self._call("extract", pattern, group_index)

    def extract_all(self, pattern: str | ExprT) -> ExprT:
        """The list of all matches."""
        return self._call("extract_all", pattern)

    def find(self, pattern: str | ExprT, *, literal: bool = False) -> ExprT:
        """The number of bytes before the first match, or null."""
        return self._call("find", pattern, literal)

    def count_matches(self, pattern: str | ExprT, *, literal: bool = False) -> ExprT:
        """The number of matches."""
        return self._call("count_matches", pattern, literal)

    def replace(self, pattern: str, value: str | ExprT, *, literal: bool = False) -> ExprT:
        """With the first match replaced. In a string `value`, `$1` or `${name}` is a group."""
        return self._call("replace", pattern, value, literal, False)

    def replace_all(self, pattern: str, value: str | ExprT, *, literal: bool = False) -> ExprT:
        """With every match replaced."""
        return self._call("replace", pattern, value, literal, True)

    def strip_chars(self, characters: str | None = None) -> ExprT:
        """Without these characters, by default white space, at either end."""
        return self._call("strip_chars", characters, True, True)

    def strip_chars_start(self, characters: str | None = None) -> ExprT:
        """The same, at its start."""
        return self._call("strip_chars", characters, True, False)

    def strip_chars_end(self, characters: str | None = None) -> ExprT:
        """The same, at its end."""
        return self._call("strip_chars", characters, False, True)

    def strip_prefix(self, prefix: str) -> ExprT:
        """Without this text at its start."""
        return self._call("strip_prefix", prefix)

    def strip_suffix(self, suffix: str) -> ExprT:
        """Without this text at its end."""
        return self._call("strip_suffix", suffix)

    def slice(self, offset: int | ExprT, length: int | ExprT | None = None) -> ExprT:
        """From `offset`, which counts from the end if it is negative."""
        return self._call("slice", offset, length)

    def head(self, n: int | ExprT) -> ExprT:
        """The first `n` code points, or if that is negative all but the last."""
        return self._call("str.head", n)

    def tail(self, n: int | ExprT) -> ExprT:
        """The last `n` code points, or if that is negative all but the first."""
        return self._call("str.tail", n)

    def split(self, by: str | ExprT) -> ExprT:
        """The list of the pieces between separators."""
        return self._call("split", by)

    def pad_start(self, length: int | ExprT, fill_char: str = " ") -> ExprT:
        """Filled on the left to that length."""
        return self._call("pad_start", length, _one_character(fill_char))

    def pad_end(self, length: int | ExprT, fill_char: str = " ") -> ExprT:
        """Filled on the right to that length."""
        return self._call("pad_end", length, _one_character(fill_char))

    def zfill(self, length: int | ExprT) -> ExprT:
        """Filled with zeros on the left, after a sign, to that many bytes."""
        return self._call("zfill", length)

    def to_date(self, format: str | None = None, *, strict: bool = True) -> ExprT:
        """As a date, by a strftime pattern. Unless `strict`, a misfit becomes null."""
        return self._call("to_date", format, strict)

    def to_datetime(self, format: str | None = None, *, strict: bool = True) -> ExprT:
        """The same, as a date and time. An offset moves it to UTC."""
        return self._call("to_datetime", format, strict)

    def json_path_match(self, json_path: str | ExprT) -> ExprT:
        """The text at a path such as "$.a[0]". Null if there is none, or if this is not JSON."""
        return self._call("json_path_match", json_path)

    def encode(self, encoding: Literal["hex", "base64"]) -> ExprT:
        """Its UTF-8, as text in that encoding."""
        return self._call("encode", encoding)

    def decode(self, encoding: Literal["hex", "base64"], *, strict: bool = True) -> ExprT:
        """The binary that it spells. Unless `strict`, a misfit becomes null."""
        return self._call("decode", encoding, strict)

    def sha256(self) -> ExprT:
        """The SHA-256 of its UTF-8, or of a binary, in hex."""
        return self._call("sha256")

    def sha1(self) -> ExprT:
        """Its SHA-1, in hex."""
        return self._call("sha1")

    def md5(self) -> ExprT:
        """Its MD5, in hex."""
        return self._call("md5")

    def hmac_sha256(self, key: str | bytes | ExprT) -> ExprT:
        """Its HMAC, in hex. A key that is a value shows in plans and messages."""
        return self._call("hmac_sha256", key)

    def xxhash64(self, seed: int = 0) -> ExprT:
        """The 64 bits of its XXH64, as a signed int. It is fast, and keeps nothing secret."""
        return self._call("xxhash64", seed - 2**64 if 2**63 <= seed < 2**64 else seed)


class TimeFunctions(_Namespace[ExprT]):
    """The parts and the calendar of a time with a zone are those of its clocks."""

    _name = "dt"

    def year(self) -> ExprT:
        """The year."""
        return self._call("year")

    def iso_year(self) -> ExprT:
        """The year that its ISO week belongs to."""
        return self._call("iso_year")

    def quarter(self) -> ExprT:
        """From 1 to 4."""
        return self._call("quarter")

    def month(self) -> ExprT:
        """From 1 to 12."""
        return self._call("month")

    def week(self) -> ExprT:
        """The ISO week."""
        return self._call("week")

    def day(self) -> ExprT:
        """The day of the month."""
        return self._call("day")

    def ordinal_day(self) -> ExprT:
        """The day of the year, from 1."""
        return self._call("ordinal_day")

    def weekday(self) -> ExprT:
        """From 1 for Monday to 7 for Sunday."""
        return self._call("weekday")

    def hour(self) -> ExprT:
        """From 0 to 23."""
        return self._call("hour")

    def minute(self) -> ExprT:
        """From 0 to 59."""
        return self._call("minute")

    def second(self) -> ExprT:
        """From 0 to 59."""
        return self._call("second")

    def millisecond(self) -> ExprT:
        """The milliseconds since its whole second."""
        return self._call("millisecond")

    def microsecond(self) -> ExprT:
        """The microseconds since its whole second."""
        return self._call("microsecond")

    def nanosecond(self) -> ExprT:
        """The nanoseconds since its whole second."""
        return self._call("nanosecond")

    def month_start(self) -> ExprT:
        """The same time on the first day of its month."""
        return self._call("month_start")

    def month_end(self) -> ExprT:
        """The same time on the last day of its month."""
        return self._call("month_end")

    def epoch(self, time_unit: Literal["d", "s", "ms", "us", "ns"] = "us") -> ExprT:
        """The count of that unit since 1970 began, rounded down."""
        return self._call("epoch", time_unit)

    def date(self) -> ExprT:
        """Without the time of day."""
        return self._call("date")

    def time(self) -> ExprT:
        """Without the date."""
        return self._call("time")

    def convert_time_zone(self, time_zone: str) -> ExprT:
        """The same instant in that zone. A time without one is taken to be in UTC."""
        return self._call("convert_time_zone", time_zone)

    def total_seconds(self) -> ExprT:
        """The whole seconds of a duration."""
        return self._call("total_seconds")

    def total_days(self) -> ExprT:
        """The whole days of a duration."""
        return self._call("total_days")

    def total_hours(self) -> ExprT:
        """The whole hours of a duration."""
        return self._call("total_hours")

    def total_minutes(self) -> ExprT:
        """The whole minutes of a duration."""
        return self._call("total_minutes")

    def total_milliseconds(self) -> ExprT:
        """The whole milliseconds of a duration."""
        return self._call("total_milliseconds")

    def total_microseconds(self) -> ExprT:
        """The whole microseconds of a duration."""
        return self._call("total_microseconds")

    def total_nanoseconds(self) -> ExprT:
        """The whole nanoseconds of a duration."""
        return self._call("total_nanoseconds")

    def truncate(self, every: str) -> ExprT:
        """The start of its span, such as "15m", "2w" or "3mo". Spans are counted from 1970."""
        return self._call("truncate", every)

    def offset_by(self, by: str) -> ExprT:
        """So much later, such as "3d" or "-1y6mo"."""
        return self._call("offset_by", by)

    def strftime(self, format: str) -> ExprT:
        """As text, by a strftime pattern."""
        return self._call("strftime", format)


class ListFunctions(_Namespace[ExprT]):
    """Elements are counted from 0, and a negative index or offset counts from the end."""

    _name = "list"

    def len(self) -> ExprT:
        """The number of elements, nulls included."""
        return self._call("list.len")

    def get(self, index: int | ExprT, *, null_on_oob: bool = False) -> ExprT:
        """One element. An index outside the list fails its row, or with `null_on_oob` is null."""
        return self._call("list.get", index, null_on_oob)

    def first(self) -> ExprT:
        """The first element, or null."""
        return self.get(0, null_on_oob=True)

    def last(self) -> ExprT:
        """The last element, or null."""
        return self.get(-1, null_on_oob=True)

    def contains(self, item: object) -> ExprT:
        """Whether an element equals `item`, which may be null."""
        return self._call("list.contains", item)

    def join(self, separator: str | ExprT, *, ignore_nulls: bool = True) -> ExprT:
        """The elements as one string. Unless `ignore_nulls`, a null makes it null."""
        return self._call("list.join", separator, ignore_nulls)

    def sum(self) -> ExprT:
        """The exact sum. Of no values it is 0."""
        return self._call("list.sum")

    def mean(self) -> ExprT:
        """The mean of the values that are not null."""
        return self._call("list.mean")

    def min(self) -> ExprT:
        """The least value. NaN counts only if there is no other."""
        return self._call("list.min")

    def max(self) -> ExprT:
        """The greatest value. NaN counts only if there is no other."""
        return self._call("list.max")

    def reverse(self) -> ExprT:
        """Last first."""
        return self._call("list.reverse")

    def drop_nulls(self) -> ExprT:
        """Without its nulls."""
        return self._call("list.drop_nulls")

    def sort(self, *, descending: bool = False, nulls_last: bool = False) -> ExprT:
        """In order."""
        return self._call("list.sort", descending, nulls_last)

    def unique(self, *, maintain_order: bool = True) -> ExprT:
        """Each value once, always in the sequence in which they first appear."""
        return self._call("list.unique")

    def slice(self, offset: int | ExprT, length: int | ExprT | None = None) -> ExprT:
        """From `offset`, to the end or for `length` places."""
        return self._call("list.slice", offset, length)

    def head(self, n: int | ExprT = 5) -> ExprT:
        """The first `n` elements."""
        return self.slice(0, n)

    def tail(self, n: int | ExprT = 5) -> ExprT:
        """The last `n` elements."""
        count: Any = n
        return self.slice(-count, n)

    def concat(self, other: object) -> ExprT:
        """With a value, the elements of a list, or several such, at its end."""
        head, *rest = other if isinstance(other, list | tuple) and other else [other]
        joined: Any = self._call("list.concat", head)
        for each in rest:
            joined = joined.list.concat(each)
        return cast("ExprT", joined)


class StructFunctions(_Namespace[ExprT]):
    """The functions of structs."""

    _name = "struct"

    def field(self, name: str) -> ExprT:
        """One field, in a column of that name."""
        value: Any = self._call("struct.field", name)
        return cast("ExprT", value.alias(name))

    def json_encode(self) -> ExprT:
        """As JSON text, as `write_ndjson` has it."""
        return self._call("struct.json_encode")

    def __getitem__(self, name: str) -> ExprT:
        return self.field(name)

    # Otherwise Python would iterate by `__getitem__`, without end.
    __iter__ = None
