"""The dialect's words for types, and the types of Python, Polars and pyarrow that mean them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, Final, TypeAlias

Int64: Final = "int"
Float64: Final = "float"
Decimal: Final = "decimal"
String: Final = "string"
Boolean: Final = "bool"
Date: Final = "date"
Datetime: Final = "date_time"

Path: TypeAlias = str | os.PathLike[str]
Schema: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | Path

# By how a type's name starts, in small letters. The first that fits is taken.
_WORDS: Final = {
    ("interval",): None,
    ("int", "uint"): Int64,
    ("float", "double"): Float64,
    ("decimal",): Decimal,
    ("str", "utf8", "large_string"): String,
    ("bool",): Boolean,
    ("datetime", "timestamp"): Datetime,
    ("date",): Date,
    ("list", "large_list"): "array",
    ("dict", "map"): "map",
}


def type_word(kind: object) -> str:
    """The dialect's word for a type. A string is taken to be one already."""
    if isinstance(kind, str):
        return kind
    name = (kind.__name__ if isinstance(kind, type) else str(kind)).lower()
    if name.startswith(("struct", "dictionary")):
        return "map" if name.startswith("struct") else String
    word = next((word for starts, word in _WORDS.items() if name.startswith(starts)), None)
    if word is None:
        raise TypeError(f"Headrace has no type for {kind!r}")
    return word


def cast_word(kind: object) -> str:
    """The same, with the width, the digits or the unit that another library's type has."""
    word = type_word(kind)
    if isinstance(kind, str):
        return word
    name = (kind.__name__ if isinstance(kind, type) else str(kind)).lower()
    if re.fullmatch(r"u?int(8|16|32)|uint64|float(16|32)", name):
        return name
    if name == "uint128":
        return "uint64"
    if name == "float" and kind is not float:
        return "float32"  # As pyarrow prints it.
    if word == Decimal and isinstance(scale := getattr(kind, "scale", None), int):
        return f"{word}({getattr(kind, 'precision', None) or 38}, {scale})"
    if word == Datetime:
        unit = getattr(kind, "time_unit", None) or getattr(kind, "unit", "us")
        zone = getattr(kind, "time_zone", None) or getattr(kind, "tz", None)
        return f"{word}({unit})" if zone in (None, "UTC") else f"{word}({unit}, {zone})"
    return word


def _column(kind: object, nullable: bool = True) -> object:
    """A word means what it does in YAML. Another library's type allows nulls, as it does there."""
    if isinstance(kind, str | Mapping):
        return kind
    word = type_word(kind)
    keys: dict[str, object] = {"type": f"nullable({word})" if nullable else word}
    if word == Decimal and not isinstance(kind, type):
        keys |= {key: getattr(kind, key, None) for key in ("precision", "scale")}
    return keys


def schema_setting(schema: Any) -> object:
    """A `schema`, for the engine: from a dict, a pyarrow.Schema, a list of columns or a path."""
    if isinstance(schema, Mapping):
        return {name: _column(kind) for name, kind in schema.items()}
    if hasattr(schema, "names") and hasattr(schema, "types"):
        return {field.name: _column(field.type, field.nullable) for field in schema}
    return schema
