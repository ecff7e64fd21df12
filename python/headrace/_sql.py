"""A query as a frame."""

from __future__ import annotations

from headrace import _engine
from headrace._frame import Frame
from headrace._tables import from_arrow


def sql(query: str, /, *values: object, **named: object) -> Frame:
    """The rows of one SELECT, in DuckDB's dialect. It is checked now, and runs on demand.

    A keyword that is a frame, or a table that `from_arrow` takes, is a table of that name. Any
    other is the parameter `$name`, and `values` are those of `?`, or of `$1`, `$2` and so on.
    """
    tables: dict[str, _engine.Frame] = {}
    parameters = {str(number): value for number, value in enumerate(values, 1)}
    for name, value in named.items():
        if isinstance(value, Frame):
            tables[name] = value._native
        elif hasattr(value, "__arrow_c_stream__") or hasattr(value, "collect_schema"):
            tables[name] = from_arrow(value)._native
        else:
            parameters[name] = value
    return Frame(_engine.sql(query, tables, parameters))
