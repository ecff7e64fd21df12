"""Outputs that are described but not yet written: from `lazy=True`, or from a YAML file."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from headrace import _engine
from headrace._demand import DemandOptions, engine_options
from headrace._expr import flattened
from headrace._job import Job
from headrace._types import Path

if TYPE_CHECKING:
    from headrace._frame import Frame


class Summary(NamedTuple):
    """What a run did. `outputs` and `dead_letter_files` give the rows in each file."""

    outputs: dict[str, int]
    rows_read: int
    bytes_read: int
    bytes_spilled: int
    dead_letters: int
    dead_letter_files: dict[str, int]
    seconds: float


def _frame_class() -> type[Frame]:
    from headrace._frame import Frame

    return Frame


class Pipeline(Job[_engine.Pipeline]):
    """One or more outputs, and the steps that lead to them.

    One with a single output also stands for the frame of that output's rows, so
    `load("job.yaml").collect()` works.
    """

    @property
    def steps(self) -> list[str]:
        """The names of its steps."""
        return self._native.steps()

    def named(self, name: str) -> Pipeline:
        """Calls its only output so, in plans and messages."""
        return Pipeline(self._native.named(name))

    def frame(self, name: str = "") -> Frame:
        """The rows of "step" or "step.port", or those that an output, or the only one, writes."""
        return _frame_class()(self._native.frame(name))

    def __getitem__(self, name: str) -> Frame:
        return self.frame(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(_frame_class(), name):
            raise AttributeError(f"'Pipeline' object has no attribute {name!r}")
        return getattr(self.frame(), name)

    def run(self, **options: Unpack[DemandOptions]) -> Summary:
        """Writes all its outputs, or leaves them as they were."""
        return Summary(*_engine.run(self._native, engine_options(options)))

    def __repr__(self) -> str:
        return f"<headrace.Pipeline: {', '.join(self.steps)}>"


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
