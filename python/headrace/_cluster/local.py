"""`local:N`: a scheduler and N worker processes on loopback, for one job."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile

from headrace._cluster.failure import Failure

# It finds modules where this process does, as bodies may be pickled by name.
LAUNCHER = (
    "import sys; sys.path[:] = sys.argv[4:]; from headrace._cluster.local_server import main;"
    "main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])"
)


class LocalCluster:
    """Starts in the background. Its processes end with `stop`, or when this process dies."""

    def __init__(self, workers: int) -> None:
        self._folder = tempfile.mkdtemp(prefix="headrace-dask-")
        self._lifeline, theirs = socket.socketpair()
        arguments = [str(workers), str(theirs.fileno()), self._folder, *map(str, sys.path)]
        with theirs:
            # In a group of its own, Ctrl-C does not reach it, and one signal ends all of it.
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-P", "-c", LAUNCHER, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def address(self) -> str:
        """The scheduler's, once every worker has joined it."""
        with self._lifeline.makefile() as lines:
            line = lines.readline().strip()
        if not line.startswith("tcp://"):
            raise Failure("the local cluster did not start", [line] if line else [])
        return line

    def stop(self) -> None:
        """The workers hold nothing that must be saved, so there is no need to wait for Dask."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._lifeline.close()
        shutil.rmtree(self._folder, ignore_errors=True)
