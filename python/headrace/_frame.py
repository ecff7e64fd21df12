"""The lazy frame, and the groups and pipelines that it leads to and that lead back to it.

Each describing call is one call of the C++ interface.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar, Unpack, overload

from headrace import _engine
from headrace._calling import call_body
from headrace._demand import (
    DemandOptions,
    Summary,
    arrow_reader,
    engine_options,
    import_pyarrow,
    whole_number,
)
from headrace._expr import Expr, flattened, make, microseconds_of, terms
from headrace._functions import all_of, col, exclude
from headrace._functions import len as row_count
from headrace._job import Job
from headrace._lacking import lacking
from headrace._types import Path, Schema, schema_setting

if TYPE_CHECKING:
    from datetime import timedelta
    from enum import Enum

    import pyarrow as pa

    Choice = TypeVar("Choice", bound=Enum)

Columns: TypeAlias = Expr | str | Iterable[Expr | str]
Names: TypeAlias = str | Iterable[str]

_POLARS_KEYWORDS = {"separator": "delimiter", "comment_prefix": "comment"}
_PREVIEW_ROWS = 10


def dialect_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """With the dialect's keys in place of Polars' keywords."""
    for theirs, ours in _POLARS_KEYWORDS.items():
        if theirs in settings and ours in settings:
            raise TypeError(f"{theirs} is another name for {ours}, so give only one of them")
    return {_POLARS_KEYWORDS.get(key, key): value for key, value in settings.items()}


def native_frame(frame: object) -> _engine.Frame:
    """The engine's frame for an argument that must be one."""
    if isinstance(frame, Pipeline):
        frame = frame.frame()
    if not isinstance(frame, Frame):
        raise TypeError(f"expected a headrace.Frame, not {type(frame).__name__}")
    return frame._native


def _member(choices: type[Choice], name: str, word: str) -> Choice:
    if word not in choices.__members__:
        raise ValueError(f"{name} must be one of {', '.join(choices.__members__)}, not {word!r}")
    return choices[word]


def _for_each(name: str, flags: bool | Sequence[bool], count: int) -> list[bool]:
    listed = list(flags) if isinstance(flags, Sequence) else [flags] * count
    if len(listed) != count:
        raise ValueError(f"{name} has {len(listed)} flags for {count} sort keys")
    return [bool(flag) for flag in listed]


class Frame(Job[_engine.Frame]):
    """Describes rows, and holds none.

    A describing call checks names and types at once, and gives a new frame. A demanding call runs
    the graph, each time from its sources.

    Where a call takes columns, a string names one. As a keyword's value or a condition, a string
    that names no column is CXL.
    """

    @property
    def schema(self) -> dict[str, str]:
        """Each declared column's kind, such as "int" or "nullable(date)"."""
        return self._native.schema()

    @property
    def types(self) -> dict[str, str]:
        """The same with all that is known, such as "int32" or "nullable(list(string))"."""
        return self._native.types()

    @property
    def columns(self) -> list[str]:
        """The names of the declared columns."""
        return list(self.schema)

    def named(self, name: str) -> Frame:
        """Calls the last step so, in plans and messages."""
        return Frame(self._native.named(name))

    def pipe(self, function: Callable[..., Frame], /, *arguments: Any, **keywords: Any) -> Frame:
        """`function(self, ...)`, to keep a chain of calls unbroken."""
        return function(self, *arguments, **keywords)

    # Describing calls.

    def filter(self, /, *conditions: Columns, **equal_to: object) -> Frame:
        """Keeps the rows for which all conditions are true, and each named column has its value."""
        return Frame(self._native.filter(all_of(conditions, equal_to)._native))

    def select(self, /, *columns: Columns, **named: object) -> Frame:
        """Only these columns. If all are totals, the result is one row."""
        return Frame(self._native.select(terms(columns, named)))

    def with_columns(self, /, *columns: Columns, **named: object) -> Frame:
        """Adds or replaces columns. The name of an existing one always means its old value."""
        return Frame(self._native.with_columns(terms(columns, named)))

    def with_row_index(self, name: str = "index", offset: int = 0) -> Frame:
        """Puts a first column that numbers the rows."""
        index = make("row_index")
        return self.select((index + offset if offset else index).alias(name), exclude())

    def drop(self, *columns: Names) -> Frame:
        """All columns but these."""
        return Frame(self._native.drop(flattened(columns)))

    def rename(self, mapping: Mapping[str, str] | Callable[[str], str]) -> Frame:
        """Gives columns new names, from a dict or a function of the old name."""
        if callable(mapping):
            mapping = {name: mapping(name) for name in self.columns}
        return Frame(self._native.rename(list(mapping.items())))

    def cast(self, dtypes: Mapping[str, object], *, strict: bool = True) -> Frame:
        """Converts each named column to its type."""
        return self.with_columns(col(name).cast(to, strict=strict) for name, to in dtypes.items())

    def drop_nulls(self, subset: Names | None = None) -> Frame:
        """Drops the rows that have a null in any of these columns, by default in any column."""
        names = self.columns if subset is None else flattened([subset])
        return self.filter(col(name).is_not_null() for name in names)

    def group_by(
        self,
        /,
        *keys: Columns,
        maintain_order: bool = True,
        strategy: Literal["auto", "hash", "streaming"] | None = None,
        across_files: bool = True,
        grouping_sets: Sequence[Sequence[str]] | None = None,
        grouping_id: str | None = None,
        **named_keys: object,
    ) -> GroupBy:
        """Groups the rows, for `agg`. Groups always come in a repeatable sequence.

        They stream, one at a time, if the sort order starts with the keys. With
        `strategy="streaming"` it is an error if it does not.

        With `grouping_sets`, each list of keys gives its own groups, with null for the other keys.
        `grouping_id` names a column that has a bit for each key that a row's set leaves out.
        """
        settings = {
            "strategy": strategy,
            "across_files": None if across_files is True else across_files,
            "grouping_sets": grouping_sets,
            "grouping_id": grouping_id,
        }
        return GroupBy(self, flattened(keys), named_keys, settings)

    def join(
        self,
        other: Frame,
        on: Columns = (),
        how: Literal["inner", "left", "right", "full", "semi", "anti", "cross"] = "inner",
        *,
        left_on: Columns = (),
        right_on: Columns = (),
        suffix: str = "_right",
        coalesce: bool | None = None,
    ) -> Frame:
        """Pairs each row with all the rows of `other` that have its keys. Null matches nothing.

        Rows come in this frame's sequence, or in a right join in `other`'s. A cross join takes no
        keys. A name that both sides have gets `suffix` on the right. Each pair of key columns
        becomes one, but in a full join; `coalesce` overrides that.
        """
        kind = _member(_engine.How, "how", how)
        shared, left, right = (
            terms([() if keys is None else keys]) for keys in (on, left_on, right_on)
        )
        return Frame(
            self._native.join(native_frame(other), shared, left, right, kind, suffix, coalesce)
        )

    def join_asof(
        self,
        other: Frame,
        *,
        on: str | Expr | None = None,
        left_on: str | Expr | None = None,
        right_on: str | Expr | None = None,
        by: Columns | None = None,
        by_left: Columns | None = None,
        by_right: Columns | None = None,
        strategy: Literal["backward", "forward", "nearest"] = "backward",
        tolerance: str | float | timedelta | None = None,
        allow_exact_matches: bool = True,
        suffix: str = "_right",
        coalesce: bool = True,
        check_sortedness: bool = True,
    ) -> Frame:
        """Gives each row the columns of the row of `other` that is closest in `on`, or nulls.

        Only rows that are equal in `by` count, and neither side need be sorted, so the result is
        right with or without `check_sortedness`. `tolerance` is the greatest distance: a number, a
        timedelta, or a span such as `"5m"` or `"1d12h"`.
        """
        direction = _member(_engine.Strategy, "strategy", strategy)
        times = [None if each is None else terms([each]) for each in (on, left_on, right_on)]
        if any(each is not None and len(each) != 1 for each in times):
            raise ValueError("an as-of join compares one column of each side")
        keys = [terms([() if each is None else each]) for each in (by, by_left, by_right)]
        if tolerance == "":
            raise ValueError("the empty string is no distance; for no tolerance, give None")
        micros = microseconds_of(tolerance)
        distance = "" if tolerance is None else str(tolerance) if micros is None else f"{micros}us"
        return Frame(
            self._native.join_asof(
                native_frame(other),
                [each[0] if each else None for each in times],
                keys,
                direction,
                distance,
                allow_exact_matches,
                suffix,
                coalesce,
            )
        )

    def sort(
        self,
        by: Columns,
        *more_by: Columns,
        descending: bool | Sequence[bool] = False,
        nulls_last: bool | Sequence[bool] = True,
        maintain_order: bool = True,
    ) -> Frame:
        """Sorts the rows, always stably. Nulls come last, as in a `sort_order`, unless told."""
        keys = terms([by, *more_by])
        downwards = _for_each("descending", descending, len(keys))
        last = _for_each("nulls_last", nulls_last, len(keys))
        return Frame(self._native.sort(list(zip(keys, downwards, last, strict=True))))

    def distinct(self, *subset: Names) -> Frame:
        """The first row for each value of these columns, by default of all."""
        return Frame(self._native.distinct(flattened(subset), _engine.Keep.first))

    def unique(
        self,
        subset: Names | None = None,
        *,
        keep: Literal["first", "any", "last", "none"] = "first",
        maintain_order: bool = True,
    ) -> Frame:
        """`distinct`, as Polars spells it. It can also keep the last row, or only unique ones."""
        kept = _member(_engine.Keep, "keep", "first" if keep == "any" else keep)
        return Frame(self._native.distinct(flattened([subset or ()]), kept))

    def limit(self, n: int = 5) -> Frame:
        """The first `n` rows. Unlike `head`, it only describes."""
        return Frame(self._native.limit(whole_number("n", n, 0)))

    def slice(self, offset: int, length: int | None = None) -> Frame:
        """Drops the first `offset` rows, and then keeps `length` rows, or all."""
        rows = None if length is None else whole_number("length", length, 0)
        return Frame(self._native.slice(whole_number("offset", offset, 0), rows))

    def top_k(self, k: int, *, by: Columns, reverse: bool | Sequence[bool] = False) -> Frame:
        """The `k` rows with the largest of `by`, in that order. Nulls come last."""
        descending = not reverse if isinstance(reverse, bool) else [not each for each in reverse]
        return self.sort(by, descending=descending, nulls_last=True).limit(k)

    def bottom_k(self, k: int, *, by: Columns, reverse: bool | Sequence[bool] = False) -> Frame:
        """The `k` rows with the smallest of `by`, in that order. Nulls come last."""
        return self.sort(by, descending=reverse, nulls_last=True).limit(k)

    def intersect(self, other: Frame, *, all: bool = False) -> Frame:
        """The rows that `other` has too: each once, or with `all` as often as both have it."""
        return Frame(self._native.intersect(native_frame(other), all))

    def except_(self, other: Frame, *, all: bool = False) -> Frame:
        """The rows that `other` lacks: each once, or with `all` as often as this has it more."""
        return Frame(self._native.except_(native_frame(other), all))

    # Changing the shape of rows.

    def explode(self, columns: Names, *more_columns: str) -> Frame:
        """A row for each element of these lists. An empty or null list gives one, with null."""
        return Frame(self._native.explode(flattened([columns, *more_columns])))

    def unnest(self, columns: Names, *more_columns: str) -> Frame:
        """Puts the fields of these structs in their places."""
        return Frame(self._native.unnest(flattened([columns, *more_columns])))

    def pivot(
        self,
        on: str,
        on_columns: Iterable[object],
        *,
        index: Names | None = None,
        values: Names | None = None,
        aggregate_function: str | None = None,
        separator: str = "_",
    ) -> Frame:
        """A row for each value of `index`, with a column for each of `on_columns`.

        A cell totals `values` in the rows whose `on` is its heading, by "sum", "mean", "median",
        "min", "max", "first", "last" or "len". Without a function, a cell of two rows is an error.
        """
        keys, cells = flattened([index or ()]), flattened([values or ()])
        headings, total = flattened([on_columns]), aggregate_function or ""
        return Frame(self._native.pivot(on, headings, keys, cells, total, separator))

    def unpivot(
        self,
        on: Names | None = None,
        *,
        index: Names | None = None,
        variable_name: str = "variable",
        value_name: str = "value",
    ) -> Frame:
        """A row for each row and each column of `on`, by default all but `index`."""
        columns, keys = flattened([on or ()]), flattened([index or ()])
        return Frame(self._native.unpivot(columns, keys, variable_name, value_name))

    # Function bodies.

    def map(
        self,
        function: Callable[[dict[str, Any]], Mapping[str, Any]],
        schema: Schema,
        *,
        pure: bool = False,
        processes: int | None = None,
    ) -> Frame:
        """Calls `function` on each record: a dict in, a dict of the columns in `schema` out.

        The body is opaque, so whole records are read, no filter passes it, and the sort order is
        lost. `map_batches` is many times faster. `pure` and `processes` are as they are there.
        """
        settings = {"schema": schema_setting(schema), "pure": pure, "processes": processes}
        return Frame(call_body(self._native, "map", function, settings))

    def map_batches(
        self,
        function: Callable[[pa.RecordBatch], Any],
        reads: Names,
        writes: Schema,
        *,
        pure: bool = False,
        processes: int | None = None,
        batch_size: int | None = None,
    ) -> Frame:
        """Adds or replaces the columns in `writes`, such as {"score": "float"}.

        `function` takes a pyarrow.RecordBatch of the columns in `reads`, of at most `batch_size`
        rows. It returns a batch, a table or a dict of arrays, row for row.

        `pure` says that each result depends on its own row alone, and that a call has no other
        effect. Then filters on other columns move ahead of it, and threads call it at once.
        Otherwise it sees each row exactly once, in row sequence. With `processes`, it runs in that
        many worker processes, in no sequence.
        """
        settings = {
            "reads": flattened([reads]),
            "writes": schema_setting(writes),
            "pure": pure,
            "processes": processes,
            "batch_size": batch_size,
        }
        return Frame(call_body(self._native, "map_batches", function, settings))

    # The dialect's other nodes. Their keywords are their keys in YAML.

    def transform(self, cxl: str | None = None, **settings: Any) -> Frame:
        """A Transform: CXL statements, perhaps with an `analytic_window` or `validations`."""
        return Frame(self._native.transform({"cxl": cxl, **settings}))

    def aggregate(self, group_by: Names, cxl: str, **settings: Any) -> Frame:
        """An Aggregate, from its CXL statements. It totals across files unless told otherwise."""
        keys = flattened([group_by])
        return Frame(self._native.aggregate({"group_by": keys, "cxl": cxl, **settings}))

    def route(
        self,
        conditions: Mapping[str, Expr | str],
        *,
        default: str = "default",
        mode: Literal["exclusive", "inclusive"] | None = None,
    ) -> dict[str, Frame]:
        """A frame for each branch. A row takes its first true condition's, or else `default`."""
        settings = {"default": default, "mode": mode}
        return Frame(self._native.route(terms((), conditions), settings))._ports()

    def reshape(
        self, partition_by: Names, rules: Sequence[Mapping[str, Any]], **settings: Any
    ) -> Frame:
        """A Reshape, whose rules change and add rows within each group."""
        keys = flattened([partition_by])
        return Frame(self._native.reshape({"partition_by": keys, "rules": rules, **settings}))

    def cull(
        self, partition_by: Names, rules: Sequence[Mapping[str, Any]], **settings: Any
    ) -> tuple[Frame, Frame]:
        """A Cull: the groups that are kept, and those that a rule's `drop_group_when` removes."""
        config = {"partition_by": flattened([partition_by]), "rules": rules, **settings}
        kept, removed = Frame(self._native.cull(config))._ports().values()
        return kept, removed

    def _ports(self) -> dict[str, Frame]:
        return {name: Frame(self._native.port(name)) for name in self._native.ports()}

    # Demanding calls.

    def collect(self, **options: Unpack[DemandOptions]) -> pa.Table:
        """All rows, as a pyarrow.Table. Columns that a source did not declare come last."""
        import_pyarrow()
        return arrow_reader(_engine.collect(self._native, engine_options(options))).read_all()

    def head(self, n: int = 5, **options: Unpack[DemandOptions]) -> pa.Table:
        """The first `n` rows. The read stops there, unless its source declares an order."""
        return self.limit(n).collect(**options)

    def count(self, **options: Unpack[DemandOptions]) -> int:
        """The number of rows."""
        return _engine.count(self._native, engine_options(options))

    def iter_batches(
        self, **options: Unpack[DemandOptions]
    ) -> Generator[pa.RecordBatch, None, None]:
        """The rows as pyarrow.RecordBatches, of at most `batch_size` rows if that is given.

        Memory stays bounded: the run waits while nothing takes its rows, and stops when the
        iterator is closed or dropped. If a source declares an order, rows wait on disk until that
        is verified.
        """
        import_pyarrow()
        batches = _engine.Batches(self._native, engine_options(options))
        return _record_batches(batches, options.get("batch_size"))

    def cache(self, **options: Unpack[DemandOptions]) -> Frame:
        """Runs the job now, and gives a frame that reads its rows, and not their sources.

        The rows keep their types, sequence and sort order. They are held in up to a quarter of the
        memory limit and the rest on disk, until the last frame that reads them is dropped.
        """
        return Frame(_engine.cache(self._native, engine_options(options))[0])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Lets pyarrow, Polars, pandas and DuckDB read the frame. Each call is a demand."""
        return _engine.stream(self._native, engine_options({}))

    @overload
    def write_csv(self, path: Path, *, lazy: Literal[False] = ..., **settings: Any) -> Summary: ...
    @overload
    def write_csv(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_csv(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """Writes a file, whole or not at all. With `lazy`, only describes it, for `run`.

        The other keywords are those of a demand, and the keys of a Sink and of its `options`, such
        as `delimiter`, `include_header`, `partition_by`, `split` and `if_exists`.
        """
        return self._write(path, "csv", lazy, settings)

    @overload
    def write_json(self, path: Path, *, lazy: Literal[False] = ..., **settings: Any) -> Summary: ...
    @overload
    def write_json(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_json(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """As `write_csv`, for one JSON array, or one object a line if the name says so."""
        return self._write(path, "json", lazy, settings)

    @overload
    def write_ndjson(
        self, path: Path, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_ndjson(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_ndjson(
        self, path: Path, *, lazy: bool = False, **settings: Any
    ) -> Summary | Pipeline:
        """As `write_csv`, for one JSON object a line."""
        return self._write(path, "ndjson", lazy, settings)

    @overload
    def write_parquet(
        self, path: Path, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_parquet(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_parquet(
        self, path: Path, *, lazy: bool = False, **settings: Any
    ) -> Summary | Pipeline:
        """As `write_csv`, for Parquet. It takes `compression`."""
        return self._write(path, "parquet", lazy, settings)

    @overload
    def write_ipc(self, path: Path, *, lazy: Literal[False] = ..., **settings: Any) -> Summary: ...
    @overload
    def write_ipc(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_ipc(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """As `write_csv`, for an Arrow file."""
        return self._write(path, "arrow", lazy, settings)

    @overload
    def write_excel(
        self, path: Path, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_excel(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_excel(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """As `write_csv`, for a workbook. Lazy writes, each with a `sheet`, may share a path."""
        return self._write(path, "xlsx", lazy, settings)

    @overload
    def write_xml(self, path: Path, *, lazy: Literal[False] = ..., **settings: Any) -> Summary: ...
    @overload
    def write_xml(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_xml(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """As `write_csv`, for one element a row."""
        return self._write(path, "xml", lazy, settings)

    @overload
    def write_fixed_width(
        self, path: Path, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_fixed_width(
        self, path: Path, *, lazy: Literal[True], **settings: Any
    ) -> Pipeline: ...
    def write_fixed_width(
        self, path: Path, *, lazy: bool = False, **settings: Any
    ) -> Summary | Pipeline:
        """As `write_csv`, for fixed-width text. `schema` gives each column's `width`."""
        return self._write(path, "fixed_width", lazy, settings)

    @overload
    def write_database(
        self, uri: str, table: str, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_database(
        self, uri: str, table: str, *, lazy: Literal[True], **settings: Any
    ) -> Pipeline: ...
    def write_database(
        self, uri: str, table: str, *, lazy: bool = False, **settings: Any
    ) -> Summary | Pipeline:
        """As `write_csv`, for a table, which changes only if the whole run succeeds.

        `mode` is "create", "append", "replace", or "merge" with a `key`. With the default,
        "create", a table that exists is an error.
        """
        return self._sink(partial(self._native.sink_database, uri, table), lazy, settings)

    @overload
    def write_delta(
        self, path: Path, *, lazy: Literal[False] = ..., **settings: Any
    ) -> Summary: ...
    @overload
    def write_delta(self, path: Path, *, lazy: Literal[True], **settings: Any) -> Pipeline: ...
    def write_delta(self, path: Path, *, lazy: bool = False, **settings: Any) -> Summary | Pipeline:
        """As `write_database`, for a Delta table, which the run changes by one commit."""
        return self._write(path, "delta", lazy, settings)

    def _write(
        self, path: Path, format: str, lazy: bool, settings: dict[str, Any]
    ) -> Summary | Pipeline:
        return self._sink(partial(self._native.sink, os.fsdecode(path), format), lazy, settings)

    def _sink(
        self,
        describe: Callable[[dict[str, Any]], _engine.Pipeline],
        lazy: bool,
        settings: dict[str, Any],
    ) -> Summary | Pipeline:
        options = {
            key: settings.pop(key) for key in DemandOptions.__annotations__ if key in settings
        }
        if lazy and options:
            raise TypeError(f"with lazy=True nothing runs yet, so give {min(options)} to run")
        settings = {**dialect_settings(settings), "schema": schema_setting(settings.get("schema"))}
        output = Pipeline(describe(settings))
        return output if lazy else output.run(**options)

    if not TYPE_CHECKING:  # A type checker would take every name to exist.

        def __getattr__(self, name):
            raise lacking("Frame", name, dir(Frame))

    def __repr__(self) -> str:
        columns = ", ".join(f"{name}: {kind}" for name, kind in self.schema.items())
        return f"<headrace.Frame: {columns}>"

    def _repr_html_(self) -> str:
        from headrace._preview import html_table

        return html_table(*_engine.peek(self._native, _PREVIEW_ROWS, engine_options({})))


def _record_batches(
    batches: _engine.Batches, max_rows: int | None
) -> Generator[pa.RecordBatch, None, None]:
    try:
        while (stream := batches.next()) is not None:
            batch = arrow_reader(stream).read_next_batch()
            step = max_rows or batch.num_rows
            for first in range(0, batch.num_rows, step):
                yield batch.slice(first, step)
    finally:
        batches.close()


class Pipeline(Job[_engine.Pipeline]):
    """One or more outputs, and the steps that lead to them.

    One with a single output also stands for the frame of that output's rows, so
    `load("job.yaml").collect()` works.
    """

    @property
    def steps(self) -> list[str]:
        """The names of its steps."""
        return self._native.steps()

    def named(self, name: str) -> Pipeline:
        """Calls its only output so, in plans and messages."""
        return Pipeline(self._native.named(name))

    def frame(self, name: str = "") -> Frame:
        """The rows of "step" or "step.port", or those that an output, or the only one, writes."""
        return Frame(self._native.frame(name))

    def __getitem__(self, name: str) -> Frame:
        return self.frame(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Frame, name):
            raise AttributeError(f"'Pipeline' object has no attribute {name!r}")
        return getattr(self.frame(), name)

    def run(self, **options: Unpack[DemandOptions]) -> Summary:
        """Writes all its outputs, or leaves them as they were."""
        return Summary(*_engine.run(self._native, engine_options(options)))

    def __repr__(self) -> str:
        return f"<headrace.Pipeline: {', '.join(self.steps)}>"


class GroupBy:
    """The groups of a frame."""

    def __init__(
        self,
        frame: Frame,
        keys: list[Expr | str],
        named_keys: Mapping[str, object],
        settings: Mapping[str, object],
    ) -> None:
        self._frame = frame
        self._keys = keys
        self._named_keys = named_keys
        self._settings = settings
        # So that a wrong key is an error of this call.
        self.agg(**{"$rows": row_count()})

    if not TYPE_CHECKING:  # A type checker would take every name to exist.

        def __getattr__(self, name):
            raise lacking("GroupBy", name, dir(GroupBy))

    def agg(self, /, *totals: Columns, **named: object) -> Frame:
        """One row for each group: its keys, then these totals. A bare column gives its list."""
        keys = terms(self._keys, self._named_keys)
        return Frame(self._frame._native.agg(keys, terms(totals, named), self._settings))

    def head(self, n: int = 5) -> Frame:
        """The first `n` rows of each group, in row sequence, with the keys in front."""
        return self._end_rows(n, from_start=True)

    def tail(self, n: int = 5) -> Frame:
        """The last `n` rows of each group, likewise."""
        return self._end_rows(n, from_start=False)

    def _end_rows(self, n: int, from_start: bool) -> Frame:
        keys, rows = terms(self._keys, self._named_keys), whole_number("n", n, 0)
        return Frame(self._frame._native.group_ends(keys, self._settings, rows, from_start))

    def map_groups(
        self,
        function: Callable[[pa.RecordBatch], Any],
        schema: Schema,
        *,
        reads: Names | None = None,
        order_by: str | Sequence[str | Mapping[str, str]] | None = None,
        pure: bool = False,
        processes: int | None = None,
    ) -> Frame:
        """Calls `function` once for each group, with a pyarrow.RecordBatch of its rows.

        That has the columns in `reads`, by default all, and is sorted by `order_by`, if that is
        set. The function returns any number of rows of the columns in `schema`, or None. The keys
        that `schema` lacks are put in front. Groups come by first appearance, and each must fit
        in memory. `pure` and `processes` are as in `Frame.map_batches`.
        """
        strategy, across_files = self._settings["strategy"], self._settings["across_files"]
        if strategy not in (None, "auto") or across_files is False:
            raise TypeError("strategy and across_files are for agg: remove them from group_by")
        if self._settings["grouping_sets"]:
            raise TypeError("grouping_sets is for agg: remove it from group_by")
        settings = {
            "reads": None if reads is None else flattened([reads]),
            "schema": schema_setting(schema),
            "order_by": [order_by] if isinstance(order_by, str) else order_by,
            "pure": pure,
            "processes": processes,
        }
        keys = terms(self._keys, self._named_keys)
        return Frame(call_body(self._frame._native, "map_groups", function, settings, keys))

    def len(self, name: str = "len") -> Frame:
        """The number of rows in each group."""
        return self.agg(row_count().alias(name))

    def sum(self) -> Frame:
        """The sum of each other column."""
        return self.agg(exclude().sum())

    def mean(self) -> Frame:
        """The mean of each other column."""
        return self.agg(exclude().mean())

    def min(self) -> Frame:
        """The least value of each other column."""
        return self.agg(exclude().min())

    def max(self) -> Frame:
        """The greatest value of each other column."""
        return self.agg(exclude().max())

    def first(self) -> Frame:
        """The first value of each other column."""
        return self.agg(exclude().first())

    def last(self) -> Frame:
        """The last value of each other column."""
        return self.agg(exclude().last())
