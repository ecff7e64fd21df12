"""What the engine's process and a worker say to each other.

The worker gets its body and setting, and answers with an empty outcome once it is ready. Then each
request gets one answer. Batches cross as Arrow IPC. Records are pickled, as they may hold what
Arrow cannot: undeclared columns, and values whose type varies by row.
"""

from __future__ import annotations

import dataclasses
import pickle
import socket
import struct
from collections.abc import Callable, Sequence
from typing import Any

from headrace._bodies import pickling
from headrace._bodies.calls import Failure, Outcome, Setting
from headrace._bodies.faults import BodyFault, describe

_LENGTH = struct.Struct("=Q")


class Channel:
    """Raises EOFError or ConnectionError if the other end is gone."""

    def __init__(
        self, end: socket.socket, while_waiting: Callable[[], None] = lambda: None
    ) -> None:
        """`while_waiting` is called each time the socket's timeout passes, and may raise."""
        self._socket = end
        self._while_waiting = while_waiting

    def send(self, message: bytes) -> None:
        left = memoryview(_LENGTH.pack(len(message)) + message)
        while left:
            try:
                left = left[self._socket.send(left, socket.MSG_NOSIGNAL) :]
            except TimeoutError:
                self._while_waiting()

    def receive(self) -> bytearray:
        (length,) = _LENGTH.unpack(self._read(_LENGTH.size))
        return self._read(length)

    def _read(self, length: int) -> bytearray:
        message = bytearray(length)
        left = memoryview(message)
        while left:
            try:
                count = self._socket.recv_into(left)
            except TimeoutError:
                self._while_waiting()
                continue
            if count == 0:
                raise EOFError
            left = left[count:]
        return message


def _to_ipc(batch: Any) -> bytes:
    import pyarrow as pa

    stream = pa.BufferOutputStream()
    with pa.ipc.new_stream(stream, batch.schema) as writer:
        writer.write_batch(batch)
    return bytes(stream.getvalue())


def _from_ipc(data: bytes) -> Any:
    import pyarrow as pa

    return pa.ipc.open_stream(data).read_next_batch()


def pack_request(setting: Setting, rows: Any, group_ends: Sequence[int]) -> bytes:
    return pickle.dumps((rows if setting.form == "records" else _to_ipc(rows), group_ends))


def unpack_request(setting: Setting, message: bytearray) -> tuple[Any, Sequence[int]]:
    rows, group_ends = pickle.loads(message)
    return rows if setting.form == "records" else _from_ipc(rows), group_ends


def pack_outcome(setting: Setting, outcome: Outcome) -> bytes:
    values = outcome.values if setting.form == "records" else list(map(_to_ipc, outcome.values))
    failures = [
        (item, message, None if cause is None else pickling.dumps_exception(cause))
        for item, message, cause in outcome.failures
    ]
    try:
        return pickle.dumps((dataclasses.replace(outcome, values=values, failures=[]), failures))
    except Exception as error:
        raise BodyFault(f"its result has the wrong type: {describe(error)}") from error


def pack_fault(error: BaseException) -> bytes:
    is_own = isinstance(error, BodyFault)
    cause = error.__cause__ if is_own else error
    sent = None if cause is None else pickling.dumps_exception(cause)
    return pickle.dumps((str(error) if is_own else describe(error), sent))


def unpack_outcome(setting: Setting, message: bytearray) -> Outcome:
    """Raises the worker's fault, if it sent one."""
    outcome: Outcome | str
    outcome, rest = pickle.loads(message)
    if isinstance(outcome, str):
        raise BodyFault(outcome) from (None if rest is None else pickling.loads_exception(rest))
    if setting.form != "records":
        outcome.values = list(map(_from_ipc, outcome.values))
    outcome.failures = [
        Failure(item, text, None if cause is None else pickling.loads_exception(cause))
        for item, text, cause in rest
    ]
    return outcome
