"""What Headrace raises and warns of."""

from __future__ import annotations


class _Report:
    """What errors and warnings both tell. `str()` gives all of it, with notes and advice."""

    message: str = ""
    """One line."""
    code: str | None = None
    """Such as "E203". `headrace explain --code` says more."""
    step: str | None = None
    """The name of the step at fault."""
    file: str | None = None
    """The file of the line that described that step."""
    line: int | None = None


class HeadraceError(_Report, Exception):
    """The base of every error that a job can have."""


class PlanError(HeadraceError, ValueError):
    """A name, a type or a setting is wrong. Describing calls raise it, before any row is read."""


class DataError(HeadraceError):
    """A row or a total failed, or the data broke a rule that the job declares."""


class FileError(HeadraceError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A source names a file that does not exist, or matches none."""


class MemoryLimitError(HeadraceError):
    """The limit is too small to start, or for one row or group that cannot be split."""


class BodyError(HeadraceError):
    """A function body failed. `__cause__` is what it raised."""


class ClusterError(HeadraceError):
    """The scheduler cannot be reached, or the workers are gone or cannot run the job."""


class HeadraceWarning(_Report, UserWarning):
    """Something that a job got past, such as an unsorted file or dead letters."""


_KINDS: dict[str, type[HeadraceError | HeadraceWarning]] = {
    "plan": PlanError,
    "data": DataError,
    "file": FileError,
    "memory": MemoryLimitError,
    "body": BodyError,
    "warning": HeadraceWarning,
}
_CODES: dict[tuple[str, str], type[HeadraceError]] = {
    ("file", "E216"): MissingFileError,
    ("file", "E391"): ClusterError,
}


def _from_engine(
    kind: str,
    text: str,
    message: str,
    code: str,
    step: str,
    file: str,
    line: int,
    cause: BaseException | None,
) -> BaseException:
    if cause is not None and not isinstance(cause, Exception):
        return cause
    if kind == "interrupted":
        return KeyboardInterrupt(text)
    error = _CODES.get((kind, code), _KINDS[kind])(text)
    error.message = message
    error.code = code or None
    error.step = step or None
    error.file = file or None
    error.line = line or None
    if cause is not None:
        error.__cause__ = cause
    return error
