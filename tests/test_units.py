"""Runs the GoogleTest program of each layer in `unit/`."""

import subprocess

import pytest
from harness import BUILD, ROOT

LAYERS = sorted({path.parent.name for path in (ROOT / "tests" / "unit").glob("*/*.cpp")})


@pytest.mark.parametrize("layer", LAYERS)
def test_layer(layer, tmp_path):
    done = subprocess.run(
        [BUILD / f"{layer}_tests", "--gtest_brief=1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        errors="replace",
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[  PASSED  ] 0 tests" not in done.stdout
