"""Finds the line of the user's code that made a call."""

import sys
from types import FrameType


def caller_frame() -> tuple[FrameType, int]:
    """The innermost frame outside this package, and its `stacklevel` for the one that asks."""
    frame = sys._getframe(1)
    level = 1
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] == "headrace":
        frame = frame.f_back
        level += 1
    return frame, level


def caller() -> tuple[str, int]:
    """Its file and line."""
    frame, _ = caller_frame()
    return frame.f_code.co_filename, frame.f_lineno or 0
