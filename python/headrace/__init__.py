"""Headrace runs batch data jobs: read files, clean, join, total, write.

    import headrace as hr

    sales = hr.scan_csv("sales/*.csv", schema={"dept": "string", "amount": "float"})
    totals = sales.filter(hr.col("amount") > 0).group_by("dept").agg(total="sum(amount)")
    totals.write_csv("totals.csv")

Describing calls check names and types at once and read no rows. A demanding call, such as
`collect` or `write_csv`, runs the job.
"""

from typing import TYPE_CHECKING

from headrace import _lacking
from headrace._bodies.instant import now
from headrace._demand import DemandOptions, Summary
from headrace._engine import __version__
from headrace._expr import Expr
from headrace._frame import Frame, GroupBy, Pipeline
from headrace._functions import (
    all,
    arctan2,
    coalesce,
    col,
    concat_list,
    concat_str,
    corr,
    cov,
    cxl,
    date,
    date_ranges,
    datetime_ranges,
    duration,
    exclude,
    first,
    from_epoch,
    int_ranges,
    last,
    len,
    lit,
    max,
    max_horizontal,
    mean,
    median,
    min,
    min_horizontal,
    n_unique,
    quantile,
    std,
    struct,
    sum,
    sum_horizontal,
    var,
    when,
)
from headrace._pipeline import load, run
from headrace._sources import (
    combine,
    composition,
    concat,
    scan_csv,
    scan_database,
    scan_delta,
    scan_excel,
    scan_fixed_width,
    scan_ipc,
    scan_json,
    scan_ndjson,
    scan_parquet,
    scan_xml,
)
from headrace._sql import sql
from headrace._tables import from_arrow
from headrace._types import (
    Binary,
    Boolean,
    Date,
    Datetime,
    Decimal,
    Duration,
    Float64,
    Int64,
    String,
    Time,
    Uuid,
)
from headrace.errors import (
    BodyError,
    ClusterError,
    DataError,
    FileError,
    HeadraceError,
    HeadraceWarning,
    MemoryLimitError,
    MissingFileError,
    PlanError,
)

__all__ = [
    "Binary",
    "BodyError",
    "Boolean",
    "ClusterError",
    "DataError",
    "Date",
    "Datetime",
    "Decimal",
    "DemandOptions",
    "Duration",
    "Expr",
    "FileError",
    "Float64",
    "Frame",
    "GroupBy",
    "HeadraceError",
    "HeadraceWarning",
    "Int64",
    "MemoryLimitError",
    "MissingFileError",
    "Pipeline",
    "PlanError",
    "String",
    "Summary",
    "Time",
    "Uuid",
    "__version__",
    "all",
    "arctan2",
    "coalesce",
    "corr",
    "cov",
    "quantile",
    "std",
    "var",
    "sql",
    "col",
    "combine",
    "composition",
    "concat",
    "concat_list",
    "concat_str",
    "cxl",
    "date",
    "date_ranges",
    "datetime_ranges",
    "duration",
    "exclude",
    "first",
    "from_arrow",
    "from_epoch",
    "int_ranges",
    "last",
    "len",
    "lit",
    "load",
    "max",
    "max_horizontal",
    "mean",
    "median",
    "min",
    "min_horizontal",
    "n_unique",
    "now",
    "run",
    "scan_csv",
    "scan_database",
    "scan_delta",
    "scan_excel",
    "scan_fixed_width",
    "scan_ipc",
    "scan_json",
    "scan_ndjson",
    "scan_parquet",
    "scan_xml",
    "struct",
    "sum",
    "sum_horizontal",
    "when",
]

if not TYPE_CHECKING:  # A type checker would take every name to exist.

    def __getattr__(name):
        raise _lacking.lacking("headrace", name, __all__)
