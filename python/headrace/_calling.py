"""Describes the call of a Python function."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any

from headrace import _engine
from headrace._demand import whole_number


def call_body(
    frame: _engine.Frame,
    call: str,
    function: Callable[[Any], Any],
    settings: dict[str, Any],
    keys: Sequence[_engine.Expr] | None = None,
) -> _engine.Frame:
    """`settings` are the keys of a `function` node. `call` is what the user called."""
    from headrace._bodies.body import Body

    if not callable(function):
        raise TypeError(f"{call} takes a function, not {type(function).__name__}")
    for key in ("processes", "batch_size"):
        if settings.get(key) is not None:
            settings[key] = whole_number(key, settings[key], 1)
    name = getattr(function, "__name__", "")
    step = f"{call}({name})" if isinstance(name, str) and name.isidentifier() else call
    settings = {"function": _reference(function), **settings, "pure": settings["pure"] or None}
    return _engine.call_body(frame, step, Body(function), settings, keys)


def _reference(function: object) -> str | None:
    """`module:function`, if a pipeline file could name it so."""
    module, path = getattr(function, "__module__", None), getattr(function, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(path, str) or module == "__main__":
        return None
    if module.endswith(".py") or not all(map(str.isidentifier, f"{module}.{path}".split("."))):
        return None
    found: object = sys.modules.get(module)
    for name in path.split("."):
        found = getattr(found, name, None)
    return f"{module}:{path}" if found is function else None
