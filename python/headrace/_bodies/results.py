"""From whatever a body returns for a batch or a group, to Arrow."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from headrace._bodies.faults import BodyFault, describe


class _Capsules:
    def __init__(self, schema: object, array: object) -> None:
        self._capsules = (schema, array)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._capsules


def from_capsules(schema: object, array: object) -> pa.RecordBatch:
    return pa.record_batch(_Capsules(schema, array))


def as_batch(result: Any, writes: Sequence[str], rows: int | None) -> pa.RecordBatch:
    """The columns `writes` of `result`, which must have `rows` rows if that is given."""
    columns = _columns_of(result, writes, rows)
    arrays: list[pa.Array] = []
    for name in writes:
        if name not in columns:
            others = ", ".join(f"`{each}`" for each in columns) or "no column"
            raise BodyFault(f"its result has no `{name}`, which it declares; it has {others}")
        array = _as_array(name, columns[name])
        wanted = len(arrays[0]) if rows is None and arrays else rows
        if wanted is not None and len(array) != wanted:
            raise BodyFault(
                f"its result has the wrong length: {len(array):,} for `{name}`, "
                f"where {wanted:,} {'is' if wanted == 1 else 'are'} needed"
            )
        # A group's result waits for later groups, for which the body may reuse its buffers.
        arrays.append(pa.concat_arrays([array]) if rows is None else array)
    return pa.RecordBatch.from_arrays(arrays, names=list(writes))


def joined(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """The same rows, with neighbours of one schema in one batch."""
    if len(batches) < 2:
        return batches
    runs = itertools.groupby((each for each in batches if each.num_rows), lambda each: each.schema)
    tables = (pa.Table.from_batches(list(run)).combine_chunks() for _, run in runs)
    return [batch for table in tables for batch in table.to_batches()]


def _columns_of(result: Any, writes: Sequence[str], rows: int | None) -> Mapping[str, Any]:
    if isinstance(result, Mapping):
        return result
    if result is None and rows is None:
        return {name: [] for name in writes}
    if isinstance(result, pa.RecordBatch | pa.Table):
        return dict(zip(result.schema.names, result.columns, strict=True))
    if hasattr(result, "columns"):  # A data frame of pandas or Polars.
        return {name: result[name] for name in result.columns}
    if len(writes) == 1 and hasattr(result, "__len__") and not isinstance(result, str | bytes):
        return {writes[0]: result}
    given = "None" if result is None else f"a value of type {type(result).__name__}"
    raise BodyFault(f"it returned {given}, and not a batch, a table or a dict of arrays")


def _is_plain_numpy(values: Any) -> bool:
    """Whether it is numbers that lie in memory as Arrow's do."""
    return (
        (type(values).__module__, type(values).__name__) == ("numpy", "ndarray")
        and values.ndim == 1
        and values.dtype.char in "bBhHiIlLqQfd"
        and values.dtype.isnative
        and values.flags.c_contiguous
        and values.flags.aligned
    )


def _as_array(name: str, values: Any) -> pa.Array:
    if isinstance(values, pa.Array):
        return values
    if _is_plain_numpy(values):
        # `pa.array` would first import pandas, which takes longer than many a job.
        kind = pa.from_numpy_dtype(values.dtype)
        return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)], 0)
    if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__"):
        raise BodyFault(
            f"its result has the wrong type: `{name}` is one {type(values).__name__}, "
            "and not an array"
        )
    try:
        if not isinstance(values, pa.ChunkedArray):
            # pandas marks a missing value with NaN, which only `pa.array` knows.
            is_stream = hasattr(values, "__arrow_c_stream__") and not hasattr(values, "iloc")
            values = pa.chunked_array(values) if is_stream else pa.array(values)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise BodyFault(
            f"its result has the wrong type: Arrow cannot hold `{name}`: {describe(error)}"
        ) from error
