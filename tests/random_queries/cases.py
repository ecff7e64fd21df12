"""Whole cases: a query, its tables, and the pipeline that runs it."""

import json
from typing import NamedTuple

from random_queries import expressions, queries
from random_queries.scopes import Draw, Scope
from random_queries.tables import random_table
from random_queries.totals import ROUNDED


class Case(NamedTuple):
    query: str
    kinds: list
    tables: dict
    is_ordered: bool
    # SQL allows several results, so only the ways of running can be compared.
    is_open: bool


def with_clause(draw):
    named = []
    for _ in range(draw.choice([0, 0, 0, 0, 1, 2]) * (not draw.wants_large)):
        kinds = ["int", *(expressions.any_kind(draw) for _ in range(2))]
        name = draw.new_name("w")
        named.append(f"{name} AS ({queries.query(draw, Scope(), kinds)})")
        draw.named[name] = kinds
    return f"WITH {', '.join(named)} " if named else ""


def random_case(seed):
    draw = Draw(seed)
    kinds = [expressions.any_kind(draw) for _ in range(draw.randint(1, 4))]
    is_ordered = draw.chance(0.25)
    if not is_ordered and draw.chance(0.35):
        kinds.append(ROUNDED)
    text = with_clause(draw)
    if is_ordered:
        text += queries.unsorted(draw, Scope(depth=2), kinds) + queries.in_order(draw, kinds)
    else:
        text += queries.query(draw, Scope(depth=2), kinds)
    tables = {}
    for name in sorted(draw.tables or {"t0"}):
        count = draw.randint(2100, 4500) if name == "large" else draw.choice([0, 1, *range(4, 18)])
        tables[name] = random_table(draw, name, count)
    return Case(text, kinds, tables, is_ordered, draw.is_open)


def pipeline_files(case):
    nodes = [
        {"type": "source", "name": name, "config": table.source}
        for name, table in case.tables.items()
    ]
    inputs = {name: name for name in case.tables}
    nodes.append(
        {"type": "sql", "name": "query", "inputs": inputs, "config": {"query": case.query}}
    )
    nodes.append(
        {"type": "sink", "name": "rows", "input": "query", "config": {"path": "out/rows.csv"}}
    )
    lines = ["nodes:", *(f"  - {json.dumps(node, ensure_ascii=False)}" for node in nodes), ""]
    files = {name: data for table in case.tables.values() for name, data in table.files.items()}
    return files | {"pipeline.yaml": "\n".join(lines)}
