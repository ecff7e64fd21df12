"""Functions and exceptions as bytes, for other processes."""

from __future__ import annotations

import io
import pickle
import traceback
from typing import Any

from headrace._bodies.faults import BodyFault, describe

loads = pickle.loads


class _ImportablesOnly(pickle.Pickler):
    """Another process has another `__main__`, and would not find what is defined in this one."""

    def reducer_override(self, value: object) -> Any:
        if callable(value) and getattr(value, "__module__", None) == "__main__":
            raise pickle.PicklingError(f"{value!r} is defined in __main__")
        return NotImplemented


def _dumps(value: object) -> bytes:
    try:
        import cloudpickle
    except ImportError:
        pass
    else:
        return bytes(cloudpickle.dumps(value))
    stream = io.BytesIO()
    try:
        _ImportablesOnly(stream).dump(value)
    except (pickle.PicklingError, AttributeError) as error:
        raise pickle.PicklingError(
            f"{error}; install cloudpickle, or define it at the top of a module"
        ) from error
    return stream.getvalue()


def dumps_function(function: object) -> bytes:
    try:
        return _dumps(function)
    except Exception as error:
        raise BodyFault(f"it cannot be sent to another process: {describe(error)}") from error


def dumps_exception(error: BaseException) -> bytes:
    """The traceback becomes a note. An exception that cannot cross gives way to a RuntimeError."""
    note = "In the worker process:\n" + "".join(traceback.format_exception(error)).rstrip()
    try:
        sent = _dumps((error, note))
        loads(sent)
    except Exception:
        sent = pickle.dumps((RuntimeError(describe(error)), note))
    return sent


def loads_exception(sent: bytes) -> BaseException:
    try:
        error: BaseException
        error, note = loads(sent)
    except Exception as unknown:
        return RuntimeError(f"the worker's exception cannot be rebuilt here: {describe(unknown)}")
    error.add_note(note)
    return error
