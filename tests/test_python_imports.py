"""The modules of the Python package depend on each other in one direction only."""

import ast
import graphlib
from importlib.util import resolve_name

from harness import ROOT

SOURCES = ROOT / "python"
MODULES = {
    ".".join(path.relative_to(SOURCES).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (SOURCES / "headrace").rglob("*.py*")
    if path.suffix in (".py", ".pyi")
}


def imports_of(path):
    """All of them, also those inside a function or only for the type checker."""
    package = ".".join(path.parent.relative_to(SOURCES).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                inner = f"{module}.{alias.name}"
                yield inner if inner in MODULES else module


def test_no_import_closes_a_cycle():
    uses = {name: set(imports_of(path)) & MODULES.keys() for name, path in MODULES.items()}
    assert "headrace._preview" in uses["headrace._frame"]
    graphlib.TopologicalSorter(uses).prepare()
