"""Assertions for the tests of a job.

Each runs the job with its clock and its width pinned, and asserts one sense of "equal":

    assert_same_rows    the same rows, each as often, in any sequence
    assert_same_order   the same rows in the same sequence
    assert_exact        that, and each number of the same type and spelling
    assert_close        numbers within a stated bound

Either side may be a frame, a pipeline with one Sink, a table that `from_arrow` takes, a list of
dicts, or the path of a data file. Columns are matched by name. The keywords are those of a demand.
"""

from __future__ import annotations

import datetime
import json
import os
import tempfile
from collections.abc import Sequence
from typing import Any, Final, Unpack

from headrace import _engine
from headrace._demand import DemandOptions, engine_options, import_pyarrow
from headrace._frame import Frame, Pipeline, native_frame
from headrace._tables import from_arrow

__all__ = [
    "NOW",
    "assert_close",
    "assert_exact",
    "assert_repeatable",
    "assert_same_order",
    "assert_same_rows",
]

#: What `now` is in CXL, and `hr.now()` in a body, unless an assertion is given another.
NOW: Final = datetime.datetime(2000, 1, 1)

# pytest then shows the test's line, and not these.
__tracebackhide__ = True


def assert_same_rows(
    actual: object,
    expected: object,
    *,
    key: str | Sequence[str] = (),
    **options: Unpack[DemandOptions],
) -> None:
    """The same rows, each as often, in any sequence. Numbers are equal by value: 3 is 3.0.

    `key` names the columns that identify a row. A failure then shows what changed in each.
    """
    _assert_equal(actual, expected, "unordered", 0, options, key)


def assert_same_order(actual: object, expected: object, **options: Unpack[DemandOptions]) -> None:
    """The same rows in the same sequence."""
    _assert_equal(actual, expected, "ordered", 0, options)


def assert_exact(actual: object, expected: object, **options: Unpack[DemandOptions]) -> None:
    """As `assert_same_order`, but 1 is not 1.0, 1.0 is not 1.00, and 0.0 is not -0.0.

    Against a file, the other side is written in that file's format, and the bytes must be the same.
    """
    files = [side for side in (actual, expected) if _is_path(side)]
    if not files:
        _assert_equal(actual, expected, "exact", 0, options)
        return
    with tempfile.TemporaryDirectory() as folder:
        written = os.path.join(folder, os.path.basename(str(files[0])))
        for side in (actual, expected):
            if not _is_path(side):
                Pipeline(_as_frame(side).sink(written, "", {})).run(**_pinned(options))
        paths = [side if _is_path(side) else written for side in (actual, expected)]
        _assert_equal(paths[0], paths[1], "bytes", 0, options)


def assert_close(
    actual: object,
    expected: object,
    tolerance: float = 1e-9,
    *,
    ordered: bool = False,
    key: str | Sequence[str] = (),
    **options: Unpack[DemandOptions],
) -> None:
    """As `assert_same_rows`, or with `ordered` as `assert_same_order`, within a bound.

    In a column that has a fraction anywhere, two numbers are equal if they differ by at most
    `tolerance` times the larger.
    """
    if not 0 <= tolerance < 1:
        raise ValueError(f"tolerance is relative, so it is from 0 to below 1, not {tolerance}")
    if ordered and key:
        raise ValueError("a key pairs rows wherever they stand, so it cannot go with ordered")
    _assert_equal(actual, expected, "ordered" if ordered else "unordered", tolerance, options, key)


def assert_repeatable(
    job: Frame | Pipeline, widths: tuple[int, int] = (1, 4), **options: Unpack[DemandOptions]
) -> None:
    """Runs the job at two widths, and asserts that its rows are exactly the same. Writes no output.

    The second run has small batches too, so that even a few rows are spread over its threads. If
    the rows differ, the message names the first function body whose results do.
    """
    if "threads" in options:
        raise TypeError("give the two numbers of threads as widths")
    frames = [job]
    if isinstance(job, Pipeline):
        nodes = json.loads(job.explain("json", **_pinned(options)))["nodes"]
        frames = [job.frame(node["name"]) for node in nodes if node["type"] == "sink"]
    for frame in map(native_frame, frames):
        if (differences := _compare_two_runs(frame, widths, options)) is None:
            continue
        runs = f"between a run with {widths[0]} and one with {widths[1]} threads"
        for step, rows in _engine.function_steps(frame).items():
            if (own := _compare_two_runs(rows, widths, options)) is not None:
                raise AssertionError(
                    f"the results of the body of `{step}` differ {runs}. It may read the clock or "
                    f"a random number, keep state, or depend on how rows are batched.\n{own}"
                )
        raise AssertionError(f"the rows differ {runs}.\n{differences}")


def _compare_two_runs(
    frame: _engine.Frame, widths: tuple[int, int], options: DemandOptions
) -> str | None:
    pinned = _pinned(options)
    first, rows_read = _engine.cache(frame, engine_options({**pinned, "threads": widths[0]}))
    small = min(max(rows_read // (4 * widths[1]), 1), 1000)
    wide = engine_options({**pinned, "threads": widths[1], "batch_size": small})
    second, _ = _engine.cache(frame, wide)
    return _engine.differences(second, first, "exact", 0, [], _for_comparing(pinned))


def _pinned(options: DemandOptions) -> DemandOptions:
    return {**options, "now": options.get("now") or NOW, "threads": options.get("threads") or 1}


def _for_comparing(options: DemandOptions) -> dict[str, object]:
    return engine_options({key: options.get(key) for key in ("memory_limit", "spill_dir")})


def _is_path(side: object) -> bool:
    return isinstance(side, str | os.PathLike)


def _as_frame(side: Any) -> _engine.Frame:
    if isinstance(side, Frame | Pipeline):
        return native_frame(side)
    if isinstance(side, list):
        names = dict.fromkeys(name for row in side for name in row) or ["no columns"]
        side = import_pyarrow().table({name: [row.get(name) for row in side] for name in names})
    return native_frame(from_arrow(side))


def _assert_equal(
    actual: object,
    expected: object,
    equality: str,
    tolerance: float,
    options: DemandOptions,
    key: str | Sequence[str] = (),
) -> None:
    def settled(side: Any) -> _engine.Frame | str:
        if _is_path(side):
            return os.fsdecode(side)
        # Only a job is run as the test asks: the dead letters of a table would replace its own.
        running = _pinned(options) if isinstance(side, Frame | Pipeline) else {}
        return _engine.cache(_as_frame(side), engine_options(running))[0]

    sides = settled(actual), settled(expected)
    names = [key] if isinstance(key, str) else list(key)
    differences = _engine.differences(*sides, equality, tolerance, names, _for_comparing(options))
    if differences is not None:
        raise AssertionError(differences.rstrip())
