"""Calls the user's function on records, a batch or groups, in this process."""

from __future__ import annotations

import operator
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from headrace._bodies.faults import BodyFault, describe
from headrace._bodies.instant import RUN_INSTANT


@dataclass(frozen=True)
class Setting:
    """What stays the same for a body throughout a run."""

    form: Literal["records", "batches", "groups"]
    writes: tuple[str, ...]
    nullable: frozenset[str]
    pure: bool
    processes: int
    now: datetime
    #: Whether the records or groups after a failed one are still wanted.
    continues: bool


class Failure(NamedTuple):
    #: The record or group, or None for a batch that failed as a whole.
    item: int | None
    message: str
    cause: BaseException | None = None


@dataclass
class Outcome:
    #: For records, a tuple of the written fields for each, or None. Otherwise Arrow batches of
    #: those fields, whose types may differ.
    values: list[Any] = field(default_factory=list)
    #: How many rows each group gave. Items after a failure that ends the run may be left out.
    group_sizes: list[int] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    calls: int = 0
    body_seconds: float = 0
    conversion_seconds: float = 0
    crossing_seconds: float = 0


class Runner(Protocol):
    """A body during one run."""

    def call(self, rows: Any, group_ends: Sequence[int]) -> Outcome:
        """`rows` is a list of dicts or an Arrow batch. Threads may call it at once."""

    def close(self) -> None: ...


class LocalRunner:
    def __init__(
        self, function: Callable[[Any], Any], setting: Setting, interrupted: Callable[[], bool]
    ) -> None:
        self._function = function
        self._setting = setting
        self._interrupted = interrupted

    def call(self, rows: Any, group_ends: Sequence[int]) -> Outcome:
        token = RUN_INSTANT.set(self._setting.now)
        try:
            if self._setting.form == "records":
                return self._call_on_records(rows)
            return self._call_on_batches(rows, group_ends)
        finally:
            RUN_INSTANT.reset(token)

    def close(self) -> None:
        pass

    def _failure(self, item: int | None, error: Exception) -> Failure:
        if isinstance(error, MemoryError):
            raise BodyFault(describe(error)) from error
        # The engine's own frame is of no use to the user.
        if error.__traceback__ is not None and error.__traceback__.tb_next is not None:
            error.__traceback__ = error.__traceback__.tb_next
        is_dead_letter = self._setting.continues and item is not None
        return Failure(item, describe(error), None if is_dead_letter else error)

    def _call_on_records(self, records: list[dict[str, Any]]) -> Outcome:
        function, interrupted, writes = self._function, self._interrupted, self._setting.writes
        # With one name, `itemgetter` would give no tuple. The engine ignores the repeat.
        pick = operator.itemgetter(*writes, writes[0])
        outcome = Outcome()
        values = outcome.values
        start = time.perf_counter()
        for record in records:
            if interrupted():
                break
            try:
                result = function(record)
            except Exception as error:
                picked: tuple[Any, ...] | Failure = self._failure(len(values), error)
            else:
                if type(result) is dict:
                    try:
                        values.append(pick(result))
                        continue
                    except KeyError:
                        pass
                picked = self._pick_with_care(len(values), result)
            if not isinstance(picked, Failure):
                values.append(picked)
                continue
            values.append(None)
            outcome.failures.append(picked)
            if not self._setting.continues:
                break
        outcome.calls = len(values)
        outcome.body_seconds = time.perf_counter() - start
        return outcome

    def _pick_with_care(self, item: int, result: object) -> tuple[Any, ...] | Failure:
        if not isinstance(result, Mapping):
            given = "None" if result is None else f"a value of type {type(result).__name__}"
            return Failure(item, f"the body returned {given}, and not a dict")
        for name in self._setting.writes:
            if name not in result and name not in self._setting.nullable:
                return Failure(item, f"the body's result has no `{name}`, which is not nullable")
        return tuple(result.get(name) for name in self._setting.writes)

    def _call_on_batches(self, batch: Any, group_ends: Sequence[int]) -> Outcome:
        from headrace._bodies import results

        outcome = Outcome()
        start = time.perf_counter()
        first = 0
        for group, end in enumerate(group_ends or [batch.num_rows]):
            if self._interrupted():
                break
            argument = batch.slice(first, end - first) if group_ends else batch
            first = end
            outcome.calls += 1
            called = time.perf_counter()
            try:
                result = self._function(argument)
            except Exception as error:
                outcome.failures.append(self._failure(group if group_ends else None, error))
                outcome.group_sizes.append(0)
                if self._setting.continues:
                    continue
                break
            finally:
                outcome.body_seconds += time.perf_counter() - called
            rows = None if group_ends else batch.num_rows
            outcome.values.append(results.as_batch(result, self._setting.writes, rows))
            outcome.group_sizes.append(outcome.values[-1].num_rows)
        outcome.values = results.joined(outcome.values)
        outcome.conversion_seconds = time.perf_counter() - start - outcome.body_seconds
        return outcome
