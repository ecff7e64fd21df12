"""The ten group-by questions of H2O.ai's db-benchmark, over a table of the same shape."""

from collections.abc import Iterator

from bench import workloads
from bench.contest import Contest, against_peers, spelled
from bench.data import Table, below
from bench.jobs import Job, Settings, node, sink
from bench.report import Report

FEW = 100


def table(rows: int) -> Table:
    def name(bound: int, digits: int, salt: int) -> tuple[str, str]:
        return "string", f"'id' || lpad((1 + {below(bound, salt)})::VARCHAR, {digits}, '0')"

    def number(bound: int, salt: int) -> tuple[str, str]:
        return "int", f"1 + {below(bound, salt)}"

    columns = {
        "id1": name(FEW, 3, 1),
        "id2": name(FEW, 3, 2),
        "id3": name(rows // FEW, 10, 3),
        "id4": number(FEW, 4),
        "id5": number(FEW, 5),
        "id6": number(rows // FEW, 6),
        "v1": number(5, 7),
        "v2": number(15, 8),
        "v3": ("float", f"{below(10**8, 9)} / 1e6"),
    }
    return Table("x", rows, columns)


def contests(rows: int) -> dict[str, Contest]:
    x = [table(rows)]

    def grouped(keys: str, **results: tuple[str, str, str]) -> Contest:
        cxl, sql, polars = spelled(results)
        return Contest(
            Job(x, [workloads.totals(keys.split(), "x", cxl)]),
            f"SELECT {', '.join(keys.split())}, {sql} FROM x GROUP BY ALL",
            f"x.group_by({keys.split()}).agg({polars})",
        )

    def of(function: str, column: str) -> tuple[str, str, str]:
        method = {"avg": "mean", "stddev": "std"}.get(function, function)
        return f"{function}({column})", f"{function}({column})", f"col('{column}').{method}()"

    def spread(a: str, b: str) -> str:
        return f"(count(*) * sum({a} * {b}) - sum({a}) * sum({b})).to_float()"

    both, first, second = spread("v1", "v2"), spread("v1", "v1"), spread("v2", "v2")
    squared = (
        f"if {first} * {second} > 0 then {both} * {both} / ({first} * {second}) else null",
        "nullif(pow(corr(v1, v2), 2), 'NaN')",
        "(pl.corr('v1', 'v2') ** 2).fill_nan(None)",
    )
    extent = ("max(v1) - min(v2)", "max(v1) - min(v2)", "col('v1').max() - col('v2').min()")
    largest_first = {"group_by": ["id6"], "sort_by": [{"field": "v3", "order": "desc"}]}
    top_two = "filter $window.row_number() <= 2\nemit id6 = id6\nemit v3 = v3"
    return {
        "q1": grouped("id1", s1=of("sum", "v1")),
        "q2": grouped("id1 id2", s1=of("sum", "v1")),
        "q3": grouped("id3", s1=of("sum", "v1"), m3=of("avg", "v3")),
        "q4": grouped("id4", m1=of("avg", "v1"), m2=of("avg", "v2"), m3=of("avg", "v3")),
        "q5": grouped("id6", s1=of("sum", "v1"), s2=of("sum", "v2"), s3=of("sum", "v3")),
        "q6": grouped("id4 id5", middle=of("median", "v3"), deviation=of("stddev", "v3")),
        "q7": grouped("id3", extent=extent),
        "q8": Contest(
            Job(
                x,
                [
                    node("transform", "top", "x", analytic_window=largest_first, cxl=top_two),
                    sink("top", include_unmapped=False),
                ],
            ),
            "SELECT id6, v3 FROM x "
            "QUALIFY row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) <= 2",
            "x.group_by('id6').agg(col('v3').top_k(2)).explode('v3')",
        ),
        "q9": grouped("id2 id4", r2=squared),
        "q10": grouped(
            "id1 id2 id3 id4 id5 id6", s3=of("sum", "v3"), n=("count(*)", "count(*)", "pl.len()")
        ),
    }


def questions(settings: Settings) -> Iterator[Report]:
    """The db-benchmark's group-by questions, from a CSV file, beside DuckDB and Polars."""
    yield against_peers(contests(settings.rows), settings)
