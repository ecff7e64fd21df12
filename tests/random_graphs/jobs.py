"""Whole jobs: nodes in a chain that forks and meets again, with a filter after most of them."""

import json
import random
from typing import NamedTuple

from random_graphs import blocking, joins, rowwise
from random_graphs.sources import source
from random_graphs.streams import Builder, sql_order


class Job(NamedTuple):
    files: dict
    continues: bool
    # For a plain job: by output path, the SQL that gives its rows, and their fields.
    queries: dict


def composition(job, stream):
    outer = job.nodes, job.spare, job.in_composition
    job.nodes, job.spare, job.in_composition = [], [], True
    inner = stream.but(name="rows")
    for _ in range(job.random.randint(1, 2)):
        inner = grow(job, inner)
    while not job.nodes:
        inner = grow(job, inner)
    path = job.new_name("body") + ".comp.yaml"
    header = {"name": "body", "inputs": {"rows": {}}, "outputs": {"result": inner.name}}
    job.files[path] = as_yaml({"_compose": header}, job.nodes)
    job.nodes, job.spare, job.in_composition = outer
    return inner.but(name=job.node("composition", {}, use=path, input=stream.name))


NODES = {
    rowwise.transform: 5,
    rowwise.window: 3,
    rowwise.route: 2,
    rowwise.merge: 2,
    rowwise.limit: 1,
    blocking.sort: 2,
    blocking.aggregate: 3,
    blocking.cull: 2,
    blocking.reshape: 2,
    joins.combine: 3,
    joins.inner_joins: 4,
    joins.lookup: 2,
    joins.joined_totals: 3,
    joins.self_join: 0.5,
    joins.sorted_join: 1,
    joins.semi_or_anti: 1,
    joins.cross: 0.5,
    joins.as_of: 1,
    composition: 1,
}


def grow(job, stream):
    (node,) = job.random.choices(list(NODES), NODES.values())
    output = node(job, stream)
    if job.chance(0.15):
        job.spare.append(output)
    return rowwise.only_filter(job, output) if job.chance(0.4) else output


def sink(job, stream):
    """Returns the path, and the query."""
    as_json = not job.plain and job.chance(0.1)
    config = {"path": job.new_name("out/rows") + (".json" if as_json else ".csv")}
    fields = stream.fields
    if job.chance(0.5):
        fields = job.random.sample(fields, job.random.randint(1, min(3, len(fields))))
        config |= {"mapping": [each.name for each in fields], "include_unmapped": False}
    names = [each.name for each in fields if each.name in stream.order]
    if names and job.chance(0.3):
        config["sort_order"] = job.sort_fields(names)
    if stream.has_origin and not job.plain and not job.rejects_files and job.chance(0.1):
        config["path"] = config["path"].replace(".", "-{source_file}.")
    job.node("sink", config, input=stream.name)
    order = ", ".join([*sql_order(config.get("sort_order", [])), "seq"])
    columns = ", ".join(each.name for each in fields)
    query = f"WITH {', '.join(job.tables)} SELECT {columns} FROM {stream.table} ORDER BY {order}"
    return config["path"], (query, fields)


def as_yaml(settings, nodes):
    lines = [f"{key}: {json.dumps(value)}" for key, value in settings.items()]
    return "\n".join([*lines, "nodes:", *(f"  - {json.dumps(node)}" for node in nodes), ""])


def random_job(seed):
    generator = random.Random(seed)
    job = Builder(
        generator,
        plain=generator.random() < 0.35,
        continues=generator.random() < 0.5,
        rejects_files=generator.random() < 0.3,
    )
    stream = source(job)
    if job.chance(0.1):
        job.spare.append(stream)
    for _ in range(generator.randint(1, 4)):
        stream = grow(job, stream)
    ends = [stream]
    for spare in generator.sample(job.spare, min(len(job.spare), generator.randint(0, 2))):
        ends.append(grow(job, spare) if job.chance(0.4) else spare)
    queries = dict(sink(job, end) for end in ends)

    errors = {"strategy": "fail_fast"}
    if job.continues:
        letters = {"path": "out/rejected.csv", "include_source_row": job.chance(0.7)}
        errors = {"strategy": "continue", "dlq": letters | {"max_rate": 1}}
        errors["max_group_buffer"] = 5 if job.chance(0.2) else 1000
    job.files["pipeline.yaml"] = as_yaml({"error_handling": errors}, job.nodes)
    return Job(job.files, job.continues, queries if job.plain else {})
