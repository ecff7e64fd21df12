"""Runs a body in worker processes.

Each call is cut into a part for each process, so all of them work however few threads or pieces the
engine has. A worker is a new interpreter, as a fork would copy the locks of other threads.
"""

from __future__ import annotations

import concurrent.futures
import contextlib
import itertools
import os
import pickle
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

from headrace._bodies import wire
from headrace._bodies.calls import Outcome, Setting
from headrace._bodies.faults import BodyFault, describe

#: How often a pure body's part is tried, if its worker dies each time.
_MOST_TRIES = 3
_SECONDS_BETWEEN_CHECKS = 0.05
#: For the exit handlers of a worker that is no longer needed.
_SECONDS_TO_EXIT = 5.0

_BOOTSTRAP = (
    "import sys; sys.path[:] = sys.argv[3:]; from headrace._bodies.worker import serve; "
    "serve(int(sys.argv[1]), int(sys.argv[2]))"
)


class _Closed(Exception):
    """The run has ended, and nobody waits for this part."""


class _Worker:
    """One process. One thread at a time talks to it."""

    def __init__(self, closed: threading.Event) -> None:
        self._closed = closed
        self.is_greeted = False
        self._socket, theirs = socket.socketpair()
        lifeline, self._lifeline = os.pipe()
        descriptors = [theirs.fileno(), lifeline]
        try:
            # In a group of its own, so that Ctrl-C reaches only the engine, which then ends it.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, *map(str, descriptors), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=descriptors,
                process_group=0,
            )
        except OSError as error:
            self._socket.close()
            os.close(self._lifeline)
            raise BodyFault(f"a worker process cannot be started: {describe(error)}") from error
        finally:
            theirs.close()
            os.close(lifeline)
        self._socket.settimeout(_SECONDS_BETWEEN_CHECKS)
        self._channel = wire.Channel(self._socket, self._check)

    def _check(self) -> None:
        if self._closed.is_set():
            raise _Closed
        # A child of the worker's may keep the socket open.
        if self._process.poll() is not None:
            raise EOFError

    def ask(self, message: bytes) -> bytearray:
        self._channel.send(message)
        return self._channel.receive()

    def hang_up(self) -> None:
        """It exits once it is idle."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def end(self, patience: float) -> str:
        """Kills it unless it exits within so many seconds. Returns how it ended."""
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            if self._process.returncode is None:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._process.kill()
            self._process.wait()
            self._socket.close()
            os.close(self._lifeline)
        code = self._process.returncode
        if code >= 0:
            return f"it exited with status {code}"
        with contextlib.suppress(ValueError):
            return f"it was ended by {signal.Signals(-code).name}"
        return f"it was ended by signal {-code}"


class ProcessRunner:
    def __init__(self, body: object, setting: Setting, interrupted: Callable[[], bool]) -> None:
        self._setting = setting
        self._interrupted = interrupted
        self._greeting = pickle.dumps((body, setting))
        self._closed = threading.Event()
        # As many threads as workers, so a thread never waits here. None stands for a dead one.
        self._idle: queue.SimpleQueue[_Worker | None] = queue.SimpleQueue()
        self._threads = concurrent.futures.ThreadPoolExecutor(setting.processes, "headrace-body")
        try:
            for _ in range(setting.processes):
                self._idle.put(_Worker(self._closed))
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        workers = [self._idle.get() for _ in range(self._idle.qsize())]
        for worker in filter(None, workers):
            worker.hang_up()
        deadline = time.monotonic() + _SECONDS_TO_EXIT
        with contextlib.ExitStack() as all_end:
            for worker in filter(None, workers):
                all_end.callback(self._end, worker, deadline)

    @staticmethod
    def _end(worker: _Worker, deadline: float) -> None:
        worker.end(max(0, deadline - time.monotonic()) if worker.is_greeted else 0)

    def call(self, rows: Any, group_ends: Sequence[int]) -> Outcome:
        items = len(group_ends) or len(rows)
        count = min(items, self._setting.processes)
        bounds = [items * part // count for part in range(count + 1)]
        futures = [
            self._threads.submit(self._call_in_worker, *_cut(rows, group_ends, first, end))
            for first, end in itertools.pairwise(bounds)
        ]
        whole = Outcome()
        try:
            for first, future in zip(bounds, futures, strict=False):
                while not concurrent.futures.wait([future], _SECONDS_BETWEEN_CHECKS).done:
                    if self._interrupted():
                        return whole
                _append(whole, future.result(), first)
                if any(f.item is None or not self._setting.continues for f in whole.failures[-1:]):
                    break
        finally:
            for future in futures:
                future.cancel()
        return whole

    def _call_in_worker(self, rows: Any, group_ends: Sequence[int]) -> Outcome:
        start = time.perf_counter()
        outcome = self._exchange(wire.pack_request(self._setting, rows, group_ends))
        seconds = time.perf_counter() - start
        outcome.crossing_seconds = max(
            0, seconds - outcome.body_seconds - outcome.conversion_seconds
        )
        return outcome

    def _exchange(self, request: bytes) -> Outcome:
        worker = self._idle.get()
        tries = _MOST_TRIES if self._setting.pure else 1
        try:
            for _ in range(tries):
                worker = worker or _Worker(self._closed)
                try:
                    if not worker.is_greeted:
                        wire.unpack_outcome(self._setting, worker.ask(self._greeting))
                        worker.is_greeted = True
                    answer = worker.ask(request)
                except (EOFError, ConnectionError):
                    dead, worker = worker, None
                    death = dead.end(patience=1)
                except BaseException:
                    needless, worker = worker, None
                    needless.end(patience=0)
                    raise
                else:
                    return wire.unpack_outcome(self._setting, answer)
        finally:
            self._idle.put(worker)
        if tries > 1:
            raise BodyFault(
                f"a worker process died in each of {tries} tries; the last time {death}"
            )
        raise BodyFault(f"a worker process died: {death}, and only a `pure` body is tried again")


def _cut(rows: Any, group_ends: Sequence[int], first: int, end: int) -> tuple[Any, list[int]]:
    """Items `first` to `end`."""
    if not group_ends:
        return rows[first:end], []
    start = group_ends[first - 1] if first else 0
    return rows[start : group_ends[end - 1]], [each - start for each in group_ends[first:end]]


def _append(whole: Outcome, part: Outcome, first_item: int) -> None:
    whole.values += part.values
    whole.group_sizes += part.group_sizes
    whole.failures += [
        failure if failure.item is None else failure._replace(item=first_item + failure.item)
        for failure in part.failures
    ]
    whole.calls += part.calls
    whole.body_seconds += part.body_seconds
    whole.conversion_seconds += part.conversion_seconds
    whole.crossing_seconds += part.crossing_seconds
