"""Runs whole processes and measures them from outside."""

import ctypes
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
# Linux starts a child's peak memory at its parent's size, and Python is larger than a small job. So
# a shell starts the command and leaves, and this process adopts it.
LAUNCHER = 'exec 3<&0; (read -r go <&3; exec "$@" 3<&- >&2) & echo $!'


@dataclass(frozen=True)
class Measure:
    seconds: float
    cpu_seconds: float
    peak_mb: float
    exit_code: int
    messages: str


def measure(command: Sequence[str | Path]) -> Measure:
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        with subprocess.Popen(
            ["sh", "-c", LAUNCHER, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
        ) as shell:
            assert shell.stdout is not None
            process = int(shell.stdout.readline())
            shell.wait()
            start = time.perf_counter()
        _, status, usage = os.wait4(process, 0)
        seconds = time.perf_counter() - start
        messages.seek(0)
        return Measure(
            seconds,
            usage.ru_utime + usage.ru_stime,
            usage.ru_maxrss / 1024,
            os.waitstatus_to_exitcode(status),
            messages.read(),
        )


def summary(rounds: Sequence[Measure]) -> Measure:
    """The median times and the highest peak."""
    return Measure(
        statistics.median(each.seconds for each in rounds),
        statistics.median(each.cpu_seconds for each in rounds),
        max(each.peak_mb for each in rounds),
        rounds[-1].exit_code,
        rounds[-1].messages,
    )
