"""The describing calls that start a frame, from files or from other frames."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeAlias

from headrace import _engine
from headrace._frame import Frame, dialect_settings, native_frame
from headrace._types import Path, Schema, schema_setting

Source: TypeAlias = Path | Iterable[Path] | None


def _files(source: Source) -> Source:
    if hasattr(source, "read") or isinstance(source, bytes):
        raise TypeError("a scan takes paths; for data in memory, use from_arrow")
    return source


def _settings(schema: Schema | None, settings: dict[str, Any]) -> dict[str, Any]:
    if "schema_overrides" in settings:
        settings["schema_overrides"] = schema_setting(settings["schema_overrides"])
    if schema is None and settings.get("infer_schema_length", 0) is None:
        settings["infer_schema_length"] = sys.maxsize  # As in Polars, all rows.
    return {**dialect_settings(settings), "schema": schema_setting(schema)}


def scan_csv(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """The rows of a file, a glob, a folder or a list of files.

    `schema` maps names to types, such as "int" or "nullable(date)", or to the keys of a column,
    such as {"type": "date", "format": "%d.%m.%Y"}. With it, nothing is read now. Without it, the
    types are inferred from the first 10,000 rows, or `infer_schema_length`, except for those in
    `schema_overrides`.

    The other keywords are the keys of a Source and of its `options`, such as `sort_order`,
    `on_unsorted`, `delimiter`, `has_header`, `null_values` and `exclude`. With `quote_char=None`,
    quotes are plain text.
    """
    return Frame(_engine.scan_csv(_files(source), _settings(schema, settings)))


def scan_json(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_csv`, for an array of objects or one object a line. `a.b` names a nested key."""
    return Frame(_engine.scan_json(_files(source), _settings(schema, settings)))


def scan_ndjson(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_json`, for one object a line."""
    return scan_json(source, schema=schema, format="ndjson", **settings)


def scan_parquet(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_csv`, for Parquet. The files' footers are read now, for their columns."""
    return Frame(_engine.scan_parquet(_files(source), _settings(schema, settings)))


def scan_ipc(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_parquet`, for Arrow files and streams."""
    return Frame(_engine.scan_ipc(_files(source), _settings(schema, settings)))


def scan_excel(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_csv`, for one `sheet` of a workbook, by its name or its position from 1."""
    return Frame(_engine.scan_excel(_files(source), _settings(schema, settings)))


def scan_xml(source: Source = None, *, schema: Schema | None = None, **settings: Any) -> Frame:
    """As `scan_csv`, for the elements at `record_path`, such as "catalog/product"."""
    return Frame(_engine.scan_xml(_files(source), _settings(schema, settings)))


def scan_fixed_width(source: Source = None, *, schema: Schema, **settings: Any) -> Frame:
    """As `scan_csv`. Each column has its field, as in {"id": {"type": "int", "width": 6}}."""
    return Frame(_engine.scan_fixed_width(_files(source), _settings(schema, settings)))


def scan_database(
    uri: str,
    table: str | None = None,
    *,
    query: str | None = None,
    schema: Schema | None = None,
    **settings: Any,
) -> Frame:
    """The rows of a table, or of a query in the database's own SQL.

    The database is asked for the columns now, and for the rows by each demand. The settings are a
    Source's keys, such as `sort_order` and `driver`.
    """
    given = _settings(schema, {"table": table, "query": query, **settings})
    return Frame(_engine.scan_database(uri, given))


def scan_delta(
    path: str | os.PathLike[str],
    *,
    version: int | None = None,
    schema: Schema | None = None,
    **settings: Any,
) -> Frame:
    """The rows of a Delta table: of that `version`, or of the latest at each demand."""
    given = _settings(schema, {"version": version, **settings})
    return Frame(_engine.scan_delta(os.fsdecode(path), given))


def concat(frames: Iterable[Frame], *, how: Literal["vertical", "diagonal"] = "vertical") -> Frame:
    """The rows of one frame after another.

    They need the same columns, in any sequence. With "diagonal", those that one lacks are null.
    """
    if how not in ("vertical", "diagonal"):
        raise ValueError(f"how must be 'vertical' or 'diagonal', not {how!r}")
    return Frame(_engine.concat([native_frame(each) for each in frames], how == "diagonal"))


def combine(inputs: Mapping[str, Frame], **settings: Any) -> Frame:
    """A Combine of the dialect, for range joins, three or more inputs, and the rules on matches.

    Its `where` and `cxl` read each frame by its name in `inputs`.
    """
    natives = {name: native_frame(frame) for name, frame in inputs.items()}
    return Frame(_engine.combine(natives, settings))


def composition(path: Path, inputs: Mapping[str, Frame], /, **parameters: Any) -> dict[str, Frame]:
    """Calls a composition's file with a frame for each input port, and gives its output ports."""
    natives = {name: native_frame(frame) for name, frame in inputs.items()}
    return Frame(_engine.composition(os.fsdecode(path), natives, parameters))._ports()
