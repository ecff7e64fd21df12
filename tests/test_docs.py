"""Runs every pipeline and every piece of CXL that the README and the docs show.

A block of YAML may be a whole pipeline, some nodes, a composition's file, or a few keys. What it
leaves out is filled in, and each file that it reads is made up from the Source's schema.
"""

import csv
import functools
import gzip
import io
import json
import re
from xml.etree import ElementTree

import pytest
import yaml
from databases import Sqlite
from harness import ROOT, SANITIZED, headrace, write_files
from workbooks import workbook, zipped

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
LINKING = [*PAGES, ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("examples/*/README.md"))]
# The fields of any input that a block names and does not define.
FIELDS = {
    **dict.fromkeys(["account", "dept", "region", "status"], "string"),
    **dict.fromkeys(["id", "qty"], "int"),
    **dict.fromkeys(["amount", "price", "total"], "float"),
    "day": "date",
}
SOURCE_KEYS = {"schema", "glob", "path", "options", "sort_order", "correlation_key"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def shown(language):
    return [
        pytest.param(page, block, id=f"{page.name}-{number}")
        for page in PAGES
        if page.name != "recipes.md"  # test_recipes.py runs those on the page's own files.
        for number, block in enumerate(blocks(page, language), 1)
    ]


def source(name, **config):
    schema = [{"name": field, "type": kind} for field, kind in FIELDS.items()]
    path = {} if "glob" in config else {"path": f"{name}.csv"}
    return {"type": "source", "name": name, "config": {**path, "schema": schema, **config}}


def sink(name):
    path = f"written/{name}.ndjson"
    return {
        "type": "sink",
        "name": "to_" + name.replace(".", "_"),
        "input": name,
        "config": {"path": path},
    }


def inputs_of(node):
    named = node.get("inputs", node.get("input", []))
    return (
        [named]
        if isinstance(named, str)
        else list(named.values() if isinstance(named, dict) else named)
    )


def outputs_of(node, files):
    if node["type"] == "route":
        ports = dict.fromkeys([*node["config"]["conditions"], node["config"]["default"]])
    elif node["type"] == "composition":
        ports = yaml.safe_load(files[node["use"]])["_compose"]["outputs"]
    else:
        return [node["name"]]
    return [f"{node['name']}.{port}" for port in ports]


def completed(nodes, files):
    read = {name.split(".")[0] for node in nodes for name in inputs_of(node)}
    missing = sorted(read - {node["name"] for node in nodes})
    unread = [node for node in nodes if node["type"] != "sink" and node["name"] not in read]
    sinks = [sink(output) for node in unread for output in outputs_of(node, files)]
    return [*map(source, missing), *nodes, *sinks]


def as_pipeline(block, files):
    if isinstance(block, list):
        block = {"nodes": block}
    elif "vars" in block:
        block = {"pipeline": {"name": "shown", **block}}
    elif SOURCE_KEYS & set(block):
        block = {"nodes": [source("rows", **block)]}
    return {**block, "nodes": completed(block.get("nodes", [source("rows")]), files)}


def cell(column, row):
    kind = str(column["type"])
    if "list(" in kind or "map(" in kind:
        return [] if "list(" in kind else {}
    if "date" in kind:
        spelling = column.get("format", "%Y-%m-%dT00:00:00" if "time" in kind else "%Y-%m-%d")
        day = {"until": 20}.get(column["name"], 10) + row
        return spelling.replace("%Y", "2024").replace("%m", "03").replace("%d", str(day))
    return "true" if "bool" in kind else f"text {row}" if "string" in kind else row + 1


def as_xml(rows, record_path):
    top, name = record_path.split("/")
    root = ElementTree.Element(top)
    for row in rows:
        record = ElementTree.SubElement(root, name)
        for field, value in row.items():
            if field.startswith("@"):
                record.set(field[1:], value)
            else:
                functools.reduce(ElementTree.SubElement, field.split("."), record).text = str(value)
    return ElementTree.tostring(root)


def as_fixed_width(rows, schema, options):
    text = ""
    for row in rows:
        record = ""
        for column, value in zip(schema, row.values(), strict=True):
            record = record.ljust(column.get("start", 0)) + str(value).ljust(column["width"])
        text += record.ljust(options["record_length"])
    return text.encode(options["encoding"])


def made_up_file(config):
    options = config.get("options", {})
    path = config.get("path") or config["glob"].replace("**/", "").replace("*", "1")
    rows = [
        {c.get("source_name", c["name"]): cell(c, row) for c in config["schema"]}
        for row in range(2)
    ]
    if "json" in path:
        return path, "".join(json.dumps(row) + "\n" for row in rows)
    if path.endswith(".xlsx"):
        return path, workbook(**{options["sheet"]: [rows[0], *(row.values() for row in rows)]})
    if path.endswith(".xml"):
        return path, as_xml(rows, options["record_path"])
    if config.get("type") == "fixed_width":
        return path, as_fixed_width(rows, config["schema"], options)
    text = io.StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=options.get("delimiter", ","))
    writer.writeheader()
    writer.writerows(rows)
    data = text.getvalue().encode()
    if path.endswith(".zip"):
        return path, zipped({"rows.csv": data})
    return path, gzip.compress(data) if path.endswith(".gz") else data


@pytest.mark.parametrize(("page", "text"), shown("yaml"))
def test_yaml(page, text, tmp_path):
    # A composition's block starts with its path, and is run by the block that uses it.
    files = {b[2 : b.index("\n")]: b for b in blocks(page, "yaml") if "_compose:" in b}
    if "_compose:" in text:
        assert any(f"use: {path}" in page.read_text() for path in files if files[path] == text)
        return
    if "type: function" in text:
        if SANITIZED:
            pytest.skip("needs the Python package")
        # A module's block starts with its path too.
        modules = [b for b in blocks(page, "python") if re.match(r"# \w+\.py\n", b)]
        files.update({b[2 : b.index("\n")]: b for b in modules})
    pipeline = as_pipeline(yaml.safe_load(text), files)
    shop = Sqlite(tmp_path)
    for config in (node["config"] for node in pipeline["nodes"] if node["type"] == "source"):
        if config.get("type") == "database":
            cells = [f"{cell({'name': n, 'type': t}, 0)!r} AS {n}" for n, t in FIELDS.items()]
            shop.sql(f"CREATE TABLE {config['table']} AS SELECT {', '.join(cells)}")
        else:
            files.update([made_up_file(config)])
    write_files(tmp_path, {**files, "pipeline.yaml": yaml.safe_dump(pipeline, sort_keys=False)})
    done = headrace("run", "pipeline.yaml", cwd=tmp_path, env={"SHOP_DB": shop.uri})
    assert done.returncode == 0, done.stderr
    assert "read 0 rows" not in done.stderr


@pytest.mark.parametrize(("page", "text"), shown("cxl"))
def test_cxl(page, text):
    done = headrace("eval", "-e", text)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[0])


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", LINKING, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name})" not in readme
    ] == []
