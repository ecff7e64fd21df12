"""A function body, as a job holds it."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from headrace._bodies import pickling
from headrace._bodies.calls import LocalRunner, Runner, Setting
from headrace._bodies.faults import BodyFault
from headrace._bodies.importing import import_function


@dataclass(frozen=True)
class Reference:
    """A function by name. Nothing is imported until a run needs it."""

    name: str
    #: Absolute. The module is looked for in these first.
    folders: tuple[str, ...]


class Body:
    """Can be pickled, also with a lambda or a function of `__main__` if cloudpickle is there."""

    def __init__(self, source: Callable[[Any], Any] | Reference) -> None:
        self.source = source

    def __reduce__(self) -> tuple[Callable[[bytes], Body], tuple[bytes]]:
        return _unpickle, (pickling.dumps_function(self.source),)

    def function(self) -> Callable[[Any], Any]:
        if isinstance(self.source, Reference):
            return import_function(self.source.name, self.source.folders)
        return self.source

    def start(self, setting: Setting, interrupted: Callable[[], bool]) -> Runner:
        """Called by the engine, once for each attempt at a run."""
        if setting.form != "records" and importlib.util.find_spec("pyarrow") is None:
            raise BodyFault("a body over batches or groups needs pyarrow, which is not installed")
        if setting.processes == 0:
            return LocalRunner(self.function(), setting, interrupted)
        from headrace._bodies.pool import ProcessRunner

        return ProcessRunner(self, setting, interrupted)


def _unpickle(source: bytes) -> Body:
    return Body(pickling.loads(source))


def named_body(name: str, folders: list[str]) -> Body:
    """For a `function` node of a pipeline file."""
    return Body(Reference(name, tuple(dict.fromkeys(map(os.path.abspath, folders)))))
