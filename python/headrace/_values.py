"""Turns the objects that stand for a value into those that the engine knows."""

import datetime
import decimal
import os
from collections.abc import Iterable, Mapping


def plain(value: object) -> object:
    """A built-in, a date, a time without a zone, or a decimal."""
    if isinstance(value, datetime.datetime):
        return value if value.tzinfo is None else value.astimezone(datetime.UTC)
    if isinstance(value, datetime.date | decimal.Decimal):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        # A set's own sequence differs from run to run, and would show in the plan.
        return sorted(value, key=repr)
    # The scalars and arrays of pyarrow, numpy, pandas and Polars.
    for name in ("as_py", "to_pylist", "tolist", "to_list"):
        if callable(convert := getattr(type(value), name, None)):
            converted = convert(value)
            return plain(converted) if isinstance(converted, datetime.datetime) else converted
    if isinstance(value, Iterable) and not isinstance(value, bytes | bytearray):
        return list(value)
    raise TypeError(f"Headrace has no value of type {type(value).__name__}: {value!r}")
