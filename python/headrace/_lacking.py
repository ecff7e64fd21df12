"""What to say when someone asks for a name that Polars has and Headrace lacks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

#: By owner, the names that one piece of advice is for.
ADVICE: Final[dict[str, dict[str, str]]] = {
    "headrace": {
        "read_csv": "use `hr.scan_csv`, and `collect` for the rows",
        "read_parquet": "use `hr.scan_parquet`, and `collect` for the rows",
        "read_json read_ndjson": "use `hr.scan_json` or `hr.scan_ndjson`",
        "read_ipc": "use `hr.scan_ipc`, and `collect` for the rows",
        "DataFrame LazyFrame Series from_dict from_dicts from_records from_numpy": (
            "make a table with pyarrow or Polars, and give it to `hr.from_arrow`"
        ),
        "from_pandas from_dataframe": "use `hr.from_arrow`, which takes a table of pandas",
        "read_database read_database_uri": "use `hr.scan_database`, and `collect` for the rows",
        "read_delta": "use `hr.scan_delta`, and `collect` for the rows",
        "read_excel": "use `hr.scan_excel`, and `collect` for the rows",
        "scan_iceberg": ("read it with another library, and give the table to `hr.from_arrow`"),
        "SQLContext sql_expr": "use `hr.sql`",
        "collect_all": "give the pipelines of `write_csv(..., lazy=True)` and its kin to `hr.run`",
        "count": "use `hr.len()`, or `hr.col(name).count()`",
        "format": "use `hr.concat_str`",
        "datetime": 'add `hr.duration(hours=...)` to `hr.date(...).cast("date_time")`',
        "int_range arange row_index": "use a frame's `with_row_index`, or `hr.int_ranges`",
        "date_range datetime_range": "use `hr.date_ranges` or `hr.datetime_ranges`, and `explode`",
        "mean_horizontal": "use `hr.concat_list(...).list.mean()`",
        "all_horizontal any_horizontal": "join the conditions with `&` or `|`",
        "fold reduce": "use `functools.reduce` over the expressions",
        "element": "write a closure in CXL, as in `hr.cxl('tags.map(it => it.upper())')`",
        "selectors nth": "pick names from a frame's `columns` or `schema`, for `hr.col`",
        "Int8 Int16 Int32 UInt8 UInt16 UInt32 UInt64 Float32": (
            'write the type in small letters, such as "int32", or use that of Polars'
        ),
        "Utf8 Categorical Enum": "use `hr.String`",
        "List Array Struct": 'write such as "list(int)", or use the type of Polars',
    },
    "Frame": {
        "lazy": "a frame is lazy already",
        "sink_csv": "use `write_csv`, which streams",
        "sink_parquet": "use `write_parquet`, which streams",
        "sink_ndjson": "use `write_ndjson`, which streams",
        "sink_ipc": "use `write_ipc`, which streams",
        "to_arrow": "use `collect()`",
        "to_pandas": "use `collect().to_pandas()`",
        "to_dicts rows iter_rows": "use `collect().to_pylist()`, or `iter_batches()`",
        "to_dict": "use `collect().to_pydict()`",
        "item to_series get_column to_numpy": "`select` it, and take it from what `collect` gives",
        "height shape is_empty": "use `count()` and `columns`",
        "collect_schema dtypes": "use `schema` or `types`",
        "collect_batches iter_slices sink_batches": "use `iter_batches`",
        "fill_null": "use `with_columns(hr.col(name).fill_null(value))`",
        "fill_nan": "use `with_columns(hr.col(name).fill_nan(value))`",
        "remove": "use `filter` with the opposite condition",
        "melt": "use `unpivot`",
        "vstack extend": "use `hr.concat`",
        "merge_sorted": "use `hr.concat` and `sort`",
        "join_where": "use `hr.sql`, or `hr.combine` with a `where`",
        "rolling": "use such as `with_columns(hr.col(name).rolling_sum_by(time, span))`",
        "group_by_dynamic": "use `group_by(hr.col(name).dt.truncate(every))`",
        "partition_by": "use `route`, or `partition_by` in a `write_` call",
        "tail reverse": "`sort` the other way, and use `limit`",
        "sample": "`filter` on a hash of a key, as in `hr.col(key).str.xxhash64() % 10 == 0`",
        "sum mean min max median std var quantile null_count": (
            "use such as `select(hr.all().sum())`"
        ),
        "n_unique": "use `unique().count()`",
        "map_rows": "use `map`",
        "profile": "use `explain(analyze=True)`",
        "show_graph": 'use `explain(format="dot")`',
        "sql": "use `hr.sql`",
    },
    "GroupBy": {
        "count": "use `len`",
        "all median n_unique quantile": "use such as `agg(hr.all().median())`",
        "having": "use `filter` after `agg`",
    },
    "Expr": {
        "map_elements map_batches": "use a frame's `map` or `map_batches`",
        "hash": 'use `cast("string").str.xxhash64()`',
        "sort sort_by reverse": "use a frame's `sort`, or `over(..., order_by=...)`",
        "head tail limit slice": "use a frame's `limit` or `slice`, or a group's `head` or `tail`",
        "top_k bottom_k": "use a frame's `top_k` or `bottom_k`",
        "arg_min arg_max": "use `min_by` or `max_by` of the column that is wanted",
        "pct_change": "use `x.diff() / x.shift()`",
        "drop_nulls": "use a frame's `drop_nulls`; totals skip nulls already",
        "explode flatten": "use a frame's `explode`",
        "value_counts unique_counts": "use `group_by(name).len()`",
        "approx_n_unique": "use `n_unique`",
        "is_duplicated is_unique": "compare `hr.len().over(name)` with 1",
        "is_first_distinct is_last_distinct": "use a frame's `unique`",
        "cut": "use `hr.when(...).then(...)`",
        "qcut": "use `ntile`",
        "rolling": "use such as `rolling_sum_by`",
        "add sub mul truediv floordiv mod neg and_ or_ xor": "use the operator",
        "exclude": "use `hr.exclude`",
        "pipe": "call the function with the expression",
        "arr": "use `list`",
        "cat": "a category is a string, so use `str`",
        "bin": "use CXL's functions of binaries, as in `hr.cxl('data.to_base64()')`",
    },
    "str": {
        "json_decode": "use `json_path_match` and `cast` for each part, or CXL's `parse_json`",
        "strptime": "use `to_date` or `to_datetime`",
        "to_integer to_decimal to_time": "use `cast`",
        "contains_any": "use `contains` with `|` between the words",
        "replace_many": "use `replace_all` for each",
        "extract_groups": "use `extract` for each group",
        "split_exact splitn": "use `split(...).list.get(index, null_on_oob=True)`",
    },
    "dt": {
        "to_string": "use `strftime`",
        "timestamp": "use `epoch`",
        "round": "add half the span, and use `truncate`",
        "replace_time_zone": "use `in_zone` or `to_zone` in `hr.cxl`",
        "days_in_month": "use `month_end().dt.day()`",
    },
    "list": {
        "eval filter agg any all": "write a closure, as in `hr.cxl('tags.map(it => it.upper())')`",
        "explode": "use a frame's `explode`",
        "n_unique": "use `unique().list.len()`",
        "to_struct": "use `hr.struct` of each `get`",
    },
    "struct": {
        "unnest": "use a frame's `unnest`",
        "rename_fields with_fields": "make a new one with `hr.struct`",
    },
    "name": {"keep map": "use `alias`, or a frame's `rename`"},
}


def lacking(owner: str, name: str, offered: Iterable[str]) -> AttributeError:
    """The error for a name that is not among those that its owner offers."""
    missing = f"`{owner}` has no attribute {name!r}"
    if name.startswith("_"):
        return AttributeError(missing)
    for names, advice in ADVICE[owner].items():
        if name in names.split():
            return AttributeError(f"{missing}: {advice}")
    from difflib import get_close_matches  # Here, so that importing Headrace stays quick.

    public = [each for each in offered if not each.startswith("_")]
    closest = get_close_matches(name, public, n=1, cutoff=0.5)
    hint = f" The closest name is `{closest[0]}`." if closest else ""
    ways = "`hr.sql`, `hr.cxl` or a frame's `map_batches`"
    return AttributeError(f"{missing}.{hint} For what Headrace lacks, use {ways}.")
