"""One job on a connected client. All of this runs on the client's event loop."""

from __future__ import annotations

import asyncio
import pickle
import time
import uuid
from collections.abc import Callable
from typing import Any

import dask
from dask.base import annotate
from dask.utils import parse_timedelta
from distributed import Future, KilledWorker

from headrace._cluster import worker
from headrace._cluster.failure import Failure, described

# How long a cluster may have no worker that takes tasks. A nanny starts a new one within seconds.
SECONDS_WITHOUT_WORKERS = 15.0
SECONDS_WITHOUT_ANSWER = 20.0
SECONDS_BETWEEN_LOOKS = 0.25


class Call:
    """Unpickling it makes the call. So a task is only bytes to a scheduler without Headrace."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._call = function, arguments

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return self._call


class Session:
    def __init__(self, client: Any, workers_can_return: bool) -> None:
        self._client = client
        self._address = self._client.scheduler.address
        self._id = uuid.uuid4().hex
        self._job = b""
        self._submitted = 0
        self._threads: dict[str, int] = {}
        configured = dask.config.get("distributed.scheduler.no-workers-timeout", None)
        self._patience_with_paused = parse_timedelta(configured or SECONDS_WITHOUT_WORKERS)
        self._patience = self._patience_with_paused if workers_can_return else 0

    async def find_workers(self) -> dict[str, int]:
        """The threads of each that is not paused. Dask itself would wait for ever for one."""
        since = time.monotonic()
        while True:
            try:
                active = await asyncio.wait_for(self._active_workers(), SECONDS_WITHOUT_ANSWER)
                are_paused = not active and await asyncio.wait_for(
                    self._client.nthreads(), SECONDS_WITHOUT_ANSWER
                )
            except (OSError, RuntimeError, AttributeError) as error:
                raise self._lost_scheduler(error) from error
            if active:
                self._threads = active
                return active
            waited = time.monotonic() - since
            if waited >= (self._patience_with_paused if are_paused else self._patience):
                raise self._all_paused() if are_paused else self._no_workers()
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)

    async def size(self) -> tuple[int, int, int | None]:
        """The workers, and the least threads and memory that one of them may use."""
        threads = await self.find_workers()
        # A worker that cannot answer is named by `start`.
        answers = await self._client.run(worker.allowance, on_error="return")
        allowances = [each for each in answers.values() if not isinstance(each, Exception)]
        return (
            len(threads),
            min([*threads.values(), *(cores for cores, _ in allowances)]),
            min((memory for _, memory in allowances if memory), default=None),
        )

    async def watch(self) -> None:
        """Raises when the scheduler or the last worker has gone, or all workers stay paused."""
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_LOOKS)
            await self.find_workers()

    async def start(self, job: worker.Job) -> list[bytes]:
        """The verdict of each worker. One that is lost meanwhile has none."""
        self._job = pickle.dumps(tuple(job))
        answers = await self._client.run(
            worker.check, worker.VERSION, self._id, self._job, on_error="return"
        )
        for address, answer in sorted(answers.items()):
            if isinstance(answer, Failure):
                raise answer
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise unusable(f"worker {address}", answer)
        return [answer for _, answer in sorted(answers.items()) if isinstance(answer, bytes)]

    async def run_round(self, tasks: list[bytes], deliver: Callable[[int, bytes], None]) -> None:
        """Cancelling it releases the tasks, which Dask then drops."""

        async def follow(index: int, future: Future[Any]) -> None:
            result = await self._result_of(future)
            if result is None:
                result = await self._result_of(*self._submit([tasks[index]], self._job))
            assert result is not None
            deliver(index, result)

        futures = self._submit(tasks, None)
        followers = [asyncio.create_task(follow(*each)) for each in enumerate(futures)]
        try:
            await asyncio.gather(*followers)
        finally:
            for follower, future in zip(followers, futures, strict=True):
                follower.cancel()
                future.release()

    async def end(self) -> None:
        if self._job:
            await self._client.run(worker.forget, self._id, wait=False, on_error="ignore")

    async def _active_workers(self) -> dict[str, int]:
        """Those that take tasks. If none does, those that are still in one of this job's."""
        if running := await self._client.scheduler.ncores_running():
            return dict(running)
        working = await self._client.run(worker.is_working, self._id, on_error="ignore")
        present = await self._client.nthreads()
        return {address: threads for address, threads in present.items() if working.get(address)}

    def _submit(self, tasks: list[bytes], job: bytes | None) -> list[Future[Any]]:
        calls = [
            pickle.dumps(Call(worker.run_task, worker.VERSION, self._id, job, task))
            for task in tasks
        ]
        keys = [f"headrace-{self._id}-{self._submitted + index}" for index in range(len(tasks))]
        self._submitted += len(tasks)
        placing: dict[str, Any] = {}
        if job is None and len(tasks) <= len(self._threads):
            # A task uses all of its worker's threads, where Dask would give one to each thread.
            homes = {key: [home] for key, home in zip(keys, sorted(self._threads), strict=False)}
            placing = {"workers": homes.get, "allow_other_workers": True}
        with annotate(**placing):
            return list(self._client.map(pickle.loads, calls, key=keys, pure=False))

    async def _result_of(self, future: Future[Any]) -> bytes | None:
        try:
            result: bytes | None = await future
        except KilledWorker as error:
            raise Failure(
                f"a task was running on each of {error.allowed_failures + 1} workers when it died",
                [f"the last was {error.last_worker.address}"],
                "see the workers' logs; if they ran out of memory, lower the memory limit",
            ) from error
        except Failure:
            raise
        except Exception as error:
            if future.cancelled():
                raise self._lost_scheduler(error) from error
            raise unusable("a worker", error) from error
        finally:
            # Dask would otherwise run it again if the worker that holds its result is lost.
            future.release()
        return result

    def _no_workers(self) -> Failure:
        if not self._threads:
            return Failure(
                f"the cluster at {self._address} has no workers",
                [f"none joined within {self._patience:g} s"],
                f"start some with `dask worker {self._address}`",
            )
        return Failure(
            f"every worker of the cluster at {self._address} is gone",
            [f"none came back within {self._patience:g} s"] if self._patience else [],
            "if they ran out of memory, lower the memory limit",
        )

    def _all_paused(self) -> Failure:
        return Failure(
            f"every worker of the cluster at {self._address} is paused",
            [f"none took a task for {self._patience_with_paused:g} s"],
            "Dask pauses a worker that is near its own memory limit: "
            "restart the workers with `--memory-limit 0`, or with a larger one",
        )

    def _lost_scheduler(self, error: Exception) -> Failure:
        return Failure(f"lost the Dask scheduler at {self._address}", [described(error)])


def unusable(who: str, error: Exception) -> Failure:
    return Failure(
        f"{who} cannot run the job",
        [described(error)],
        f"it needs {worker.VERSION}" if isinstance(error, ImportError | AttributeError) else "",
    )
