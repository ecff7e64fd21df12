"""What every demanding call takes, and how its rows and warnings come back."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from headrace._caller import caller_frame
from headrace._types import Path
from headrace.errors import HeadraceWarning

if TYPE_CHECKING:
    import datetime

    import pyarrow as pa


class DemandOptions(TypedDict, total=False):
    """The keywords of every demanding call. None of the first six changes a result."""

    threads: int | None
    """By default, one for each CPU."""
    memory_limit: int | str | None
    """Bytes, or such as "256M". It covers the engine's memory, not Python's or a result's."""
    cluster: Any
    """A Dask client, the address of a scheduler, or "local:N" for N workers on this machine."""
    spill_dir: Path | None
    batch_size: int | None
    rewrite: bool
    """With False, the steps run as written."""
    error_handling: Mapping[str, Any] | None
    """As in YAML: {"strategy": "continue", "dlq": {"path": "rejected.csv"}}."""
    now: datetime.datetime | str | None
    """Pins the run's one instant. Without a zone it is in UTC."""
    force: bool
    """Replaces outputs even where they say `if_exists="error"`."""
    batch_id: str | None
    """`$pipeline.batch_id`. With `now`, it makes the ids of dead letters repeatable."""
    report: Path | None
    """Where to write the outcome as JSON, also if the run fails."""
    strict: bool
    full_refresh: bool
    """Any warning stops the run before it publishes."""


class Summary(NamedTuple):
    """What a run did. `outputs` and `dead_letter_files` give the rows in each file."""

    outputs: dict[str, int]
    rows_read: int
    bytes_read: int
    bytes_spilled: int
    dead_letters: int
    dead_letter_files: dict[str, int]
    seconds: float


def whole_number(name: str, value: Any, least: int, most: int = 2**63 - 1) -> int:
    """Checks an argument that counts something."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an int, not {value!r}")
    if not least <= value <= most:
        bound = f"at least {least}" if value < least else f"at most {most}"
        raise ValueError(f"{name} must be {bound}, not {value}")
    return int(value)


def _instant(now: object) -> object:
    import datetime

    if isinstance(now, str):
        return datetime.datetime.fromisoformat(now)
    if not isinstance(now, datetime.datetime):
        raise TypeError(f"now must be a datetime, not {now!r}")
    return now


def _cluster(cluster: object) -> object:
    # Both a client and a cluster object have it, and this way Dask need not be imported.
    if not isinstance(cluster, str) and not hasattr(cluster, "scheduler_info"):
        raise TypeError(f"cluster must be a Dask client or an address, not {cluster!r}")
    return cluster


def engine_options(options: Mapping[str, Any]) -> dict[str, object]:
    """Checks a demand's keywords, and fills in the defaults."""
    if unknown := options.keys() - DemandOptions.__annotations__.keys():
        known = ", ".join(DemandOptions.__annotations__)
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}; a demand takes {known}")
    given = {name: value for name, value in options.items() if value is not None}

    def count(name: str, most: int = 2**63 - 1) -> int:
        return whole_number(name, given[name], 1, most) if name in given else 0

    limit = given.get("memory_limit")
    return {
        "threads": count("threads", 1024),
        "memory_limit": limit if isinstance(limit, str) else count("memory_limit"),
        "cluster": _cluster(given["cluster"]) if "cluster" in given else None,
        "batch_size": count("batch_size"),
        "spill_dir": os.fsdecode(given.get("spill_dir", "")),
        "error_handling": given.get("error_handling"),
        "now": _instant(given["now"]) if "now" in given else None,
        "rewrite": bool(given.get("rewrite", True)),
        "force": bool(given.get("force", False)),
        "batch_id": str(given.get("batch_id", "")),
        "report": os.fsdecode(given.get("report", "")),
        "strict": bool(given.get("strict", False)),
        "full_refresh": bool(given.get("full_refresh", False)),
    }


class _Stream:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def import_pyarrow() -> Any:
    """The module, or an error that says what works without it."""
    try:
        import pyarrow
    except ModuleNotFoundError as missing:
        raise ModuleNotFoundError(
            "this call gives pyarrow objects, so install pyarrow; `write_csv`, `count` and"
            " `polars.DataFrame(frame)` work without it",
            name=missing.name,
        ) from None
    return pyarrow


def arrow_reader(capsule: object) -> pa.RecordBatchReader:
    """Takes over one of the engine's streams, without a copy."""
    return import_pyarrow().RecordBatchReader.from_stream(_Stream(capsule))


# The engine calls these two.


def warn(warning: HeadraceWarning) -> None:
    """As from the line that made the demand."""
    warnings.warn(warning, stacklevel=caller_frame()[1])


def trace(level: str, line: str) -> None:
    """Gives the line of a `trace` statement to the logger "headrace"."""
    import logging

    levels = {"info": logging.INFO, "warn": logging.WARNING, "error": logging.ERROR}
    logging.getLogger("headrace").log(levels.get(level, logging.DEBUG), "%s", line)
