"""The processes of a local cluster. This one imports Dask, forks the workers, and schedules."""

import asyncio
import os
import shutil
import signal
import socket
from typing import Any, NoReturn

from headrace._cluster.failure import described
from headrace._cluster.importing import import_dask_quickly

# Dask always listens for HTTP. Here that is on loopback, and has no pages.
LOOPBACK: dict[str, Any] = {
    "host": "127.0.0.1",
    "port": 0,
    "protocol": "tcp",
    "dashboard": False,
    "dashboard_address": "127.0.0.1:0",
    "extensions": {},
}
SETTINGS = {
    "distributed.comm.require-encryption": False,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.idle-timeout": None,
    "distributed.scheduler.worker-ttl": None,
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


async def work(scheduler: str, number: int) -> None:
    from distributed import Worker

    # The engine has threads and a memory limit of its own.
    worker = Worker(scheduler, name=f"local-{number}", nthreads=1, memory_limit=0, **LOOPBACK)
    await worker
    await worker.finished()


def fork_worker(number: int, lifeline: socket.socket) -> socket.socket:
    """It reads the scheduler's address from the socket that this returns."""
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        try:
            lifeline.close()
            ours.close()
            asyncio.run(work(theirs.recv(1024).decode(), number))
        finally:
            os._exit(1)
    theirs.close()
    return ours


async def schedule(workers: list[socket.socket], lifeline: socket.socket) -> None:
    """Returns when the caller has gone."""
    from distributed import Scheduler

    scheduler = await Scheduler(**LOOPBACK)
    for worker in workers:
        worker.sendall(scheduler.address.encode())
    while len(scheduler.workers) < len(workers):
        if os.waitpid(-1, os.WNOHANG) != (0, 0):
            raise ChildProcessError("a worker ended as it started")
        await asyncio.sleep(0.002)
    lifeline.sendall(f"{scheduler.address}\n".encode())
    lifeline.setblocking(False)
    await asyncio.get_running_loop().sock_recv(lifeline, 1)


def main(workers: int, descriptor: int, folder: str) -> NoReturn:
    lifeline = socket.socket(fileno=descriptor)
    try:
        import_dask_quickly()
        import dask

        import headrace._cluster.worker  # noqa: F401

        dask.config.set({**SETTINGS, "temporary-directory": folder})
        forked = [fork_worker(number, lifeline) for number in range(1, workers + 1)]
        asyncio.new_event_loop().run_until_complete(schedule(forked, lifeline))
    except Exception as error:
        lifeline.sendall(f"{described(error)}\n".encode())
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.killpg(0, signal.SIGKILL)
        os._exit(1)
