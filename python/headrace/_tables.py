"""Frames over the tables of other libraries."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sized
from typing import Any

from headrace import _engine
from headrace._demand import import_pyarrow
from headrace._frame import Frame
from headrace._types import Schema, schema_setting


def from_arrow(data: Any, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """The rows of a table of pyarrow, Polars, pandas or DuckDB, or of any Arrow C stream.

    Only its columns' names and types are read now, and each demand reads the rows again. A
    `pyarrow.RecordBatchReader` can be read only once, so a second demand is an error: use `cache`.

    `schema` narrows or converts columns as for a Parquet file. The other keywords are the keys of a
    Source, such as `sort_order`, which is verified.
    """
    settings = {**settings, "schema": schema_setting(schema)}
    table = _as_table(data)
    return Frame(_engine.from_arrow(*_producer(table), _rows_in_memory(table), settings))


def _library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0].lstrip("_")


def _as_table(data: Any) -> Any:
    if hasattr(data, "iloc") and hasattr(data, "columns"):
        # pandas would convert its columns again for each stream, and add its row numbers as one.
        has_named_index = any(name is not None for name in data.index.names)
        return import_pyarrow().Table.from_pandas(data, preserve_index=has_named_index)
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if hasattr(data, "__arrow_c_array__") or isinstance(data, Mapping):
        return import_pyarrow().table(data)
    raise TypeError(
        "from_arrow takes a table that has __arrow_c_stream__, such as one of pyarrow, Polars, "
        f"pandas or DuckDB, not {type(data).__name__}"
    )


def _rows_in_memory(data: Any) -> int | None:
    """Another library's length may cost a query."""
    lies_in_memory = _library_of(data) in ("pyarrow", "polars") and isinstance(data, Sized)
    return len(data) if lies_in_memory else None


def _producer(data: Any) -> tuple[object, Callable[[], object] | None, bool]:
    """A first stream, what gives another, and whether the first is to serve the first demand."""
    if hasattr(data, "read_next_batch") or hasattr(data, "__next__"):
        return data.__arrow_c_stream__(), None, True
    if _library_of(data) == "duckdb":
        # Opening a stream starts the query, and the connection's next query would cut it short.
        return data.limit(0).__arrow_c_stream__(), data.__arrow_c_stream__, False
    return data.__arrow_c_stream__(), data.__arrow_c_stream__, True
