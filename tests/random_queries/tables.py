"""Tables and their files. All have the same columns, with few values, so that rows tie."""

import io
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq


class Kind(NamedTuple):
    stored: pa.DataType
    sql: str
    # Sums of these floats are exact, so any engine gives the same.
    cells: list


TIMES = ["01-01 00:00:00", "01-01 12:30:00", "01-02 00:00:00", "01-31 23:59:59", "02-29 06:00:00"]
DAYS = ["01-01", "01-02", "01-03", "01-31", "02-29", "03-31"]
KINDS = {
    "int": Kind(pa.int64(), "BIGINT", ["-2", "0", "1", "1", "2", "2", "3", "5"]),
    "float": Kind(pa.float64(), "DOUBLE", ["-0.0", "0", "0.5", "1", "2", "2.25", "-1.5", "NaN"]),
    "decimal": Kind(
        pa.decimal128(9, 2), "DECIMAL(9, 2)", ["0", "1.0", "1.00", "1.5", "-2", "2.25"]
    ),
    "string": Kind(pa.utf8(), "VARCHAR", ["a", "a", "b", "B", "", "é", "a long text of words"]),
    "date": Kind(pa.date32(), "DATE", [f"2024-{day}" for day in DAYS]),
    "date_time": Kind(pa.timestamp("us"), "TIMESTAMP", [f"2024-{time}" for time in TIMES]),
    "bool": Kind(pa.bool_(), "BOOLEAN", ["true", "false"]),
}
# `id` is unique and never null.
COLUMNS = {
    "id": "int",
    "g": "int",
    "n": "int",
    "x": "float",
    "d": "decimal",
    "s": "string",
    "dt": "date",
    "ts": "date_time",
    "b": "bool",
}


class Table(NamedTuple):
    rows: pa.Table
    source: dict
    files: dict


def typed(cells):
    return pa.table({name: cells[name].cast(KINDS[kind].stored) for name, kind in COLUMNS.items()})


def random_cells(random, count):
    cells = {"id": [str(number) for number in random.sample(range(count), count)]}
    for name, kind in list(COLUMNS.items())[1:]:
        nulls = random.choice([0, 0.1, 0.2, 0.2, 0.3, 0.6])
        drawn = random.choices(KINDS[kind].cells, k=count)
        cells[name] = [None if random.random() < nulls else cell for cell in drawn]
    return pa.table({name: pa.array(column, pa.utf8()) for name, column in cells.items()})


def in_order(cells, sort_order):
    for key in reversed(sort_order):
        values = typed(cells)[key["field"]].to_pylist()
        nulls = [row for row, value in enumerate(values) if value is None]
        rest = [row for row, value in enumerate(values) if value is not None]
        rest.sort(key=values.__getitem__, reverse=key["order"] == "desc")
        rows = nulls + rest if key["null_order"] == "first" else rest + nulls
        cells = cells.take(pa.array(rows, pa.int64()))
    return cells


def as_csv(cells):
    rows = [COLUMNS, *(row.values() for row in cells.to_pylist())]
    lines = (",".join("" if cell is None else cell or '""' for cell in row) for row in rows)
    return "\n".join(lines) + "\n"


def as_parquet(cells):
    file = io.BytesIO()
    pq.write_table(typed(cells), file, row_group_size=max(4, len(cells) // 5))
    return file.getvalue()


def random_table(random, name, count):
    cells = random_cells(random, count)
    types = {column: {"nullable": kind} for column, kind in COLUMNS.items()} | {"id": "int"}
    ending, parts = random.choice(["csv", "csv", "parquet"]), random.choice([1, 1, 1, 2, 3])
    source = {"glob": f"{name}-*.{ending}"} if parts > 1 else {"path": f"{name}-0.{ending}"}
    source["schema"] = [{"name": column, "type": kind} for column, kind in types.items()]
    sort_order = [
        {
            "field": field,
            "order": random.choice(["asc", "asc", "desc"]),
            "null_order": random.choice(["first", "last", "last"]),
        }
        for field in random.sample(["id", "g", "n", "s", "dt"], random.choice([0, 0, 1, 2]))
    ]
    if sort_order:
        source["sort_order"] = sort_order
    size, write = -(-count // parts), as_csv if ending == "csv" else as_parquet
    files = {
        f"{name}-{part}.{ending}": write(in_order(cells.slice(part * size, size), sort_order))
        for part in range(parts)
    }
    return Table(typed(cells), source, files)
