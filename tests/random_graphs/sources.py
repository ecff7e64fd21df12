"""Sources and their files. All have the same fields, with few values, so that keys repeat."""

import io

import pyarrow as pa
import pyarrow.parquet as pq

from random_graphs.expressions import Field
from random_graphs.streams import Stream, sql_order

# For each field: its kind, its SQL type, the value that orders a cell, and its cells.
COLUMNS = {
    "k": ("string", "VARCHAR", str, ["a", "a", "b", "c", "", "7"]),
    "g": ("int", "BIGINT", int, ["1", "1", "2", "3", "0", ""]),
    "n": ("int", "BIGINT", int, ["-2", "0", "1", "2", "3", "3", "5", "9", ""]),
    "x": ("float", "DOUBLE", float, ["-0.0", "0", "0.5", "1", "2.25", "-1.5", "8", ""]),
    "d": ("decimal", "DECIMAL(18, 2)", float, ["0", "1.0", "1.00", "1.5", "1.50", "-2", "12", ""]),
    "s": ("string", "VARCHAR", str, ["1", "2", "3", "12", "0", "4;5", "a long text of words"]),
    "t": ("date", "DATE", str, ["2024-01-01", "2024-01-02", "2024-01-03", "2024-02-29", ""]),
}
STORED = {
    "string": pa.utf8(),
    "int": pa.int64(),
    "float": pa.float64(),
    "decimal": pa.decimal128(9, 2),
    "date": pa.date32(),
}
FIELDS = tuple(Field(name, column[0]) for name, column in COLUMNS.items())


def is_null(name, cell):
    return cell == "" and COLUMNS[name][0] != "string"


def in_order(rows, sort_fields):
    for key in reversed(sort_fields):
        name = key["field"]
        nulls = [row for row in rows if is_null(name, row[name])]
        rest = [row for row in rows if not is_null(name, row[name])]
        rest.sort(key=lambda row, f=name: COLUMNS[f][2](row[f]), reverse=key["order"] == "desc")
        rows = nulls + rest if key["null_order"] == "first" else rest + nulls
    return rows


def random_rows(job, sort_fields, most):
    count = job.random.choice([0, 1, *range(4, most + 1)])
    rows = [{f: job.random.choice(c[3]) for f, c in COLUMNS.items()} for _ in range(count)]
    return rows if job.chance(0.25) else in_order(rows, sort_fields)


def as_csv(job, rows, has_extra, has_bad_cells):
    lines = [",".join([*COLUMNS, "extra"] if has_extra else COLUMNS)]
    for row in rows:
        cells = [cell if cell or is_null(name, cell) else '""' for name, cell in row.items()]
        cells += [job.random.choice("pq")] if has_extra else []
        if has_bad_cells and job.chance(0.1):
            cells[job.random.randrange(len(cells))] = job.random.choice(["oops", "1,2"])
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


def as_table(job, files, order):
    """One list of text for each column is much quicker for DuckDB to bind than VALUES."""
    rows = [(number, row) for number, rows in enumerate(files) for row in rows]
    columns = [f"unnest({[number for number, _ in rows]}::INT[]) AS file"]
    columns.append(f"unnest(range({len(rows)})) AS line")
    for name, (kind, sql_type, _, _) in COLUMNS.items():
        text = "".join(row[name] + "|" for _, row in rows)
        cells = f"unnest(string_split('{text}', '|')[:-2])"
        columns.append(
            f"{cells if kind == 'string' else f'try_cast({cells} AS {sql_type})'} AS {name}"
        )
    return job.renumbered(", ".join(COLUMNS), f"(SELECT {', '.join(columns)})", [*order, "line"])


def as_parquet(rows):
    """In row groups of a few rows, so that statistics skip some."""
    columns = {
        name: pa.array([None if is_null(name, row[name]) else row[name] for row in rows], pa.utf8())
        for name in COLUMNS
    }
    table = pa.table(
        {name: cells.cast(STORED[COLUMNS[name][0]]) for name, cells in columns.items()}
    )
    file = io.BytesIO()
    pq.write_table(table, file, row_group_size=4)
    return file.getvalue()


def source(job, most_rows=31, as_is=False):
    """`as_is` asks for Parquet without a declared order."""
    schema = [{"name": name, "type": {"nullable": kind}} for name, kind in FIELDS]
    config = {"schema": schema}
    order = job.random.sample(list(COLUMNS), 0 if as_is else job.random.choice([0, 0, 1, 2, 2]))
    sort_fields = job.sort_fields(order)
    if order:
        config["sort_order"] = sort_fields

    stem = job.new_name("in")
    files = [
        random_rows(job, sort_fields, most_rows) for _ in range(job.random.choice([1, 1, 1, 2, 3]))
    ]
    ending = "parquet" if as_is or job.chance(0.3) else "csv"
    config |= {"glob": f"{stem}-*.{ending}"} if len(files) > 1 else {"path": f"{stem}-0.{ending}"}
    job.has_sorted_files |= len(files) > 1 and bool(order)
    has_extra = not job.plain and job.chance(0.2)
    has_bad_cells = not job.plain and job.chance(0.4 if job.continues else 0.05)
    for number, rows in enumerate(files):
        job.files[f"{stem}-{number}.{ending}"] = (
            as_csv(job, rows, has_extra, has_bad_cells) if ending == "csv" else as_parquet(rows)
        )

    if not job.plain and job.chance(0.15):
        if not job.rejects_files:
            order = config["correlation_key"] = job.random.sample("kgd", job.random.randint(1, 2))
        elif job.continues:
            config["dlq_granularity"] = "document"
    table = as_table(job, files, ["file", *sql_order(sort_fields)]) if job.plain else ""
    return Stream(job.node("source", config), FIELDS, table, tuple(order), has_origin=True)
