"""Faults of a cluster, in the parts from which the engine makes a diagnostic."""

from collections.abc import Sequence

INVALID = 1
IO = 4
INTERRUPTED = 130


class Failure(Exception):
    def __init__(
        self, message: str, notes: Sequence[str] = (), help: str = "", exit_code: int = IO
    ) -> None:
        super().__init__(message, list(notes), help, exit_code)


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def parts_of(error: BaseException) -> tuple[str, list[str], str, int]:
    """The message, the notes, the help and the exit code."""
    if isinstance(error, KeyboardInterrupt):
        return parts_of(interruption())
    if not isinstance(error, Failure):
        return parts_of(Failure("the cluster could not run the job", [described(error)]))
    message, notes, help, exit_code = error.args
    return message, notes, help, exit_code


def interruption() -> Failure:
    return Failure("interrupted; no output was changed", exit_code=INTERRUPTED)
