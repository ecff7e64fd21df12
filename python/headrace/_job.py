"""What frames and pipelines both offer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Generic, Literal, Self, TypeVar, Unpack

from headrace import _engine
from headrace._demand import DemandOptions, engine_options

Native = TypeVar("Native", _engine.Frame, _engine.Pipeline)


class Plan(str):
    """The text of a plan, which a prompt or a notebook shows without quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


class Job(Generic[Native]):
    """A graph of steps. It is immutable, and safe to share between threads."""

    _native: Native

    def __init__(self, native: Native) -> None:
        self._native = native

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def explain(
        self,
        format: Literal["text", "json", "dot"] = "text",
        *,
        analyze: bool = False,
        **options: Unpack[DemandOptions],
    ) -> str:
        """The plan: what is read, what was rewritten and why, and where the sort order is lost.

        With `analyze` the job runs, without writing its outputs, and the plan shows what was
        measured.
        """
        return Plan(_engine.explain(self._native, format, bool(analyze), engine_options(options)))

    def to_yaml(
        self, *, relative_paths: bool = False, error_handling: Mapping[str, Any] | None = None
    ) -> str:
        """The same job as a pipeline file. A frame's rows go to standard output, as CSV.

        Paths are absolute, so that the file can be saved anywhere, unless `relative_paths` leaves
        them as they were written.
        """
        return _engine.to_yaml(self._native, bool(relative_paths), error_handling or {})
