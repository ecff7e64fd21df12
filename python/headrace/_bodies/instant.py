"""The run's one instant. `import headrace` loads this, and no other part of the bodies."""

from __future__ import annotations

from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from datetime import datetime

RUN_INSTANT: ContextVar[datetime] = ContextVar("headrace.now")


def now() -> datetime:
    """In a function body, the run's one instant: what CXL calls `now`, in UTC and without a zone.

    It is the same in every call and every process, and a demand's `now=` pins it, so a body that
    uses it in place of the clock is repeatable.
    """
    instant = RUN_INSTANT.get(None)
    if instant is None:
        raise RuntimeError("hr.now() is the instant of a run, so only a function body can call it")
    return instant
