"""Loading a pipeline file, and running several outputs together."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Unpack

from headrace import _engine
from headrace._demand import DemandOptions, Summary
from headrace._expr import flattened
from headrace._frame import Pipeline
from headrace._types import Path


def load(
    path: Path, *, vars: Mapping[str, object] | None = None, base_dir: Path | None = None
) -> Pipeline:
    """Reads and checks a YAML pipeline, to run it, explain it, or take any node as a frame.

    `vars` sets its `pipeline.vars`. Its relative paths start at `base_dir`, by default its folder.
    """
    return Pipeline(_engine.load(os.fsdecode(path), vars or {}, os.fsdecode(base_dir or "")))


def run(*outputs: Pipeline | Iterable[Pipeline], **options: Unpack[DemandOptions]) -> Summary:
    """Writes several outputs in one run, in which a step that they share runs once.

    Each is a `write_*` call with `lazy=True`, or a loaded pipeline. All are published, or none.
    """
    parts = flattened([each] if isinstance(each, Summary) else each for each in outputs)
    for part in parts:
        if not isinstance(part, Pipeline):
            raise TypeError(f"run takes what write_csv(..., lazy=True) gives, not {part!r}")
    return Pipeline(_engine.together([part._native for part in parts])).run(**options)
