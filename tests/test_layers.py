"""Dependencies between the folders of src/ run one way, as the table in the docs says."""

import re

import pytest
from harness import ROOT

SRC = ROOT / "src"
LAYERS = sorted(path.name for path in SRC.iterdir() if path.is_dir())


def allowed_uses():
    page = (ROOT / "docs" / "architecture.md").read_text()
    uses = {}
    for layer, used in re.findall(r"(?m)^\| `(\w+)` \|[^|]*\|([^|]*)\|$", page):
        uses[layer] = set(uses) if "all of these" in used else set(re.findall(r"`(\w+)`", used))
    return uses


def test_the_table_has_no_cycle():
    earlier = set()
    for layer, used in allowed_uses().items():
        assert used <= earlier
        earlier.add(layer)
    assert earlier == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_what_it_may_use(layer):
    allowed = allowed_uses()[layer] | {layer}
    for path in (SRC / layer).rglob("*.*"):
        included = set(re.findall(r'#include "(\w+)/', path.read_text())) & set(LAYERS)
        assert included <= allowed, path
