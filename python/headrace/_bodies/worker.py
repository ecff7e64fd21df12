"""A worker process: it calls one body on whatever the engine's process sends it."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pickle
import signal
import socket
import sys

from headrace._bodies import wire
from headrace._bodies.calls import LocalRunner, Outcome, Setting


def serve(socket_descriptor: int, lifeline: int) -> None:
    _die_when_closed(lifeline)
    with socket.socket(fileno=socket_descriptor) as end, contextlib.suppress(EOFError, OSError):
        end.set_inheritable(False)
        end.setblocking(True)
        _answer_requests(wire.Channel(end))


def _die_when_closed(lifeline: int) -> None:
    """If the engine's process is killed, SIGIO ends this one, even in a call that holds the GIL."""
    os.set_inheritable(lifeline, False)
    signal.signal(signal.SIGIO, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGIO])
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _answer_requests(channel: wire.Channel) -> None:
    greeting = channel.receive()
    try:
        setting: Setting
        body, setting = pickle.loads(greeting)
        runner = LocalRunner(body.function(), setting, lambda: False)
    except BaseException as error:
        channel.send(wire.pack_fault(error))
        return
    channel.send(wire.pack_outcome(setting, Outcome()))
    while True:
        request = channel.receive()
        try:
            answer = wire.pack_outcome(setting, runner.call(*wire.unpack_request(setting, request)))
        except BaseException as error:
            answer = wire.pack_fault(error)
        # What the body printed must not be lost if the process is killed later.
        with contextlib.suppress(Exception):
            sys.stdout.flush()
        channel.send(answer)
