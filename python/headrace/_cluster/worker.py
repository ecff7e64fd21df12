"""What runs in a Dask worker."""

import asyncio
import pickle
import sys
import threading
from collections import OrderedDict
from typing import Any, NamedTuple

from headrace import _engine
from headrace._cluster.failure import Failure, described

VERSION = "Headrace {} under Python {}.{}".format(_engine.__version__, *sys.version_info)
# A caller that dies cannot say that its job has ended, so the oldest plans are dropped.
MOST_JOBS_KEPT = 8


class Job(NamedTuple):
    """All that a worker needs to make the caller's plan."""

    coordinator: bytes
    graph: bytes
    # Pickled, by the name of their node.
    bodies: dict[bytes, bytes]


_jobs: OrderedDict[tuple[str, str], _engine.ClusterWorker] = OrderedDict()
_jobs_lock = threading.Lock()


def name_of(worker: Any) -> str:
    return str(
        worker.name if worker.name == worker.address else f"{worker.name} ({worker.address})"
    )


def load_body(node: bytes, pickled: bytes, worker: Any) -> object:
    try:
        return pickle.loads(pickled)
    except Exception as error:
        raise Failure(
            f"worker {name_of(worker)} cannot load the body of `{node.decode()}`",
            [described(error)],
            "install the modules that it uses on every worker",
        ) from error


def open_job(version: str, job_id: str, job: bytes, worker: Any) -> _engine.ClusterWorker:
    if version != VERSION:
        raise Failure(
            f"worker {name_of(worker)} runs {VERSION}, and this job is from {version}",
            help="install the same versions on every worker",
        )
    coordinator, graph, pickled = pickle.loads(job)
    bodies = {node: load_body(node, body, worker) for node, body in pickled.items()}
    opened = _engine.ClusterWorker(coordinator, name_of(worker), graph, bodies)
    with _jobs_lock:
        _jobs[job_id, worker.address] = opened
        dropped = [_jobs.popitem(last=False) for _ in range(len(_jobs) - MOST_JOBS_KEPT)]
    del dropped
    return opened


def allowance() -> tuple[int, int | None]:
    """The cores and the bytes that this process may use."""
    return _engine.available_cores(), _engine.container_memory()


def is_working(job_id: str, dask_worker: Any) -> bool:
    """Whether it is in one of the job's tasks, which it finishes even if it is paused."""
    return any(job_id in str(task.key) for task in dask_worker.state.executing)


async def check(version: str, job_id: str, job: bytes, dask_worker: Any) -> bytes:
    """Plans the job, and returns the engine's verdict. Every version must take these arguments."""
    return await asyncio.to_thread(lambda: open_job(version, job_id, job, dask_worker).check())


def run_task(version: str, job_id: str, job: bytes | None, task: bytes) -> bytes | None:
    """Returns None if the worker has not seen the job, so that it must be sent with the task."""
    from distributed import get_worker

    worker = get_worker()
    with _jobs_lock:
        if opened := _jobs.get((job_id, worker.address)):
            _jobs.move_to_end((job_id, worker.address))
    if opened is None and job is not None:
        opened = open_job(version, job_id, job, worker)
    return None if opened is None else opened.run(task)


async def forget(job_id: str, dask_worker: Any) -> None:
    with _jobs_lock:
        dropped = [_jobs.pop((job_id, dask_worker.address), None)]
    # It may wait for a body's processes to end.
    await asyncio.to_thread(dropped.clear)
