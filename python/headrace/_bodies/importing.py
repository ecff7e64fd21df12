"""Finds the function that a pipeline names as `module:function`."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from headrace._bodies.faults import BodyFault, describe

_importing = threading.RLock()


def import_function(reference: str, folders: Sequence[str]) -> Callable[[Any], Any]:
    module_name, _, path = reference.partition(":")
    try:
        with _importing:
            found: Any = _import_module(module_name, folders)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == module_name.partition(".")[0]:
            raise BodyFault(
                f"there is no module `{error.name}` in {' or '.join(folders)}, "
                f"nor on the path of {sys.executable}"
            ) from None
        raise BodyFault(f"importing `{module_name}` failed: {describe(error)}") from error
    for name in path.split("."):
        if not hasattr(found, name):
            raise BodyFault(f"the module `{module_name}` has no `{path}`")
        found = getattr(found, name)
    if not callable(found):
        raise BodyFault(f"`{reference}` is of type {type(found).__name__}, and cannot be called")
    function: Callable[[Any], Any] = found
    return function


def _import_module(name: str, folders: Sequence[str]) -> ModuleType:
    top, dot, rest = name.partition(".")
    importlib.invalidate_caches()
    for folder in folders:
        spec = PathFinder.find_spec(top, [folder])
        if spec is None:
            continue
        # For the modules that it imports in turn, perhaps only when it is called.
        if folder not in sys.path:
            sys.path.append(folder)
        if spec.origin is not None:
            return importlib.import_module(_own_name(top, spec.origin, spec) + dot + rest)
    return importlib.import_module(name)


def _own_name(name: str, origin: str, spec: ModuleSpec) -> str:
    """A name that imports this very file, though another module may be called as it is."""
    if name in sys.modules:
        usual = getattr(sys.modules[name], "__file__", None)
    else:
        usual = getattr(importlib.util.find_spec(name), "origin", None)
    if usual is not None and os.path.realpath(usual) == os.path.realpath(origin):
        return name
    alias = f"{name}_{hashlib.sha256(os.fsencode(origin)).hexdigest()[:12]}"
    if alias not in sys.modules:
        renamed = importlib.util.spec_from_file_location(
            alias, origin, submodule_search_locations=spec.submodule_search_locations
        )
        assert renamed is not None and renamed.loader is not None
        module = sys.modules[alias] = importlib.util.module_from_spec(renamed)
        try:
            renamed.loader.exec_module(module)
        except BaseException:
            del sys.modules[alias]
            raise
    return alias
