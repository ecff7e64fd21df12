"""The engine's TaskRunner. No call blocks for long without looking for Ctrl-C or a dead cluster."""

from __future__ import annotations

import pickle
import queue
import re
import threading
import urllib.parse
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from headrace import _engine
from headrace._cluster.failure import INVALID, Failure, described, interruption
from headrace._cluster.importing import check_dask_is_installed, import_dask_quickly
from headrace._cluster.local import LocalCluster

if TYPE_CHECKING:
    from headrace._cluster.session import Session

T = TypeVar("T")

MOST_LOCAL_WORKERS = 256
SECONDS_TO_CONNECT = 4.0
SECONDS_TO_LEAVE = 5.0
POLL_SECONDS = 0.05


def local_workers(address: str) -> int:
    """The N of `local:N`, or 0 for a scheduler's address."""
    count = re.fullmatch(r"local:(\d{1,9})", address, re.ASCII)
    if count and 1 <= int(count[1]) <= MOST_LOCAL_WORKERS:
        return int(count[1])
    try:
        parts = urllib.parse.urlsplit(address if "://" in address else f"tcp://{address}")
        if parts.hostname and parts.port and not address.startswith("local:"):
            return 0
    except ValueError:
        pass
    raise Failure(
        f"`{address}` is not a cluster",
        help="give a Dask scheduler's address, as in tcp://HOST:8786, "
        f"or local:N for 1 to {MOST_LOCAL_WORKERS} workers on this machine",
        exit_code=INVALID,
    )


def in_background(work: Callable[[], T]) -> Future[T]:
    """On a thread that may be abandoned."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="headrace-cluster", daemon=True).start()
    return outcome


def pickled_body(node: bytes, body: object) -> bytes:
    try:
        return pickle.dumps(body)
    except Exception as error:
        raise Failure(
            f"the body of `{node.decode()}` cannot be sent to the workers",
            [described(error.__cause__ or error)],
            "open connections, files and locks inside the body, rather than capturing them",
            INVALID,
        ) from error


class Runner:
    """Runs one job. `cluster` is an address, or a Dask client or cluster, which stays open."""

    def __init__(
        self,
        cluster: object,
        graph: bytes,
        bodies: dict[bytes, object],
        is_interrupted: Callable[[], bool],
        owns_process: bool,
    ) -> None:
        self._local_workers = local_workers(cluster) if isinstance(cluster, str) else 0
        check_dask_is_installed()
        self._cluster = cluster
        self._graph = graph
        self._bodies = {node: pickled_body(node, body) for node, body in bodies.items()}
        self._is_interrupted = is_interrupted
        self._owns_process = owns_process
        self._local: LocalCluster | None = None
        self._client: Any = None
        self._session: Session | None = None
        self._watch: Future[None] = Future()
        self._round: Future[None] = Future()
        self._finished: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()

    def size(self) -> tuple[int, int, int | None]:
        """The workers, and the least threads and memory that one of them may use."""
        if workers := self._local_workers:
            memory = _engine.container_memory()
            return (
                workers,
                max(_engine.available_cores() // workers, 1),
                memory and memory // workers,
            )
        return self._await(self._on_loop(self._connected().size()))

    def start(self, job: bytes) -> list[bytes]:
        session = self._connected()
        from headrace._cluster.worker import Job

        whole = Job(job, self._graph, self._bodies)
        self._watch = self._on_loop(session.watch())
        return self._await(self._on_loop(session.start(whole)))

    def submit(self, tasks: list[bytes]) -> None:
        finished = self._finished = queue.SimpleQueue()
        work = self._connected().run_round(tasks, lambda *result: finished.put(result))
        self._round = self._on_loop(work)

    def wait(self) -> list[tuple[int, bytes]]:
        try:
            first = self._finished.get(timeout=POLL_SECONDS)
        except queue.Empty:
            for work in (self._watch, self._round):
                if work.done():
                    work.result()
            return []
        return [first, *(self._finished.get() for _ in range(self._finished.qsize()))]

    def cancel(self) -> None:
        self._round.cancel()

    def close(self) -> None:
        self._round.cancel()
        self._watch.cancel()
        try:
            if self._session and not self._local and self._client.status == "running":
                ending = self._on_loop(self._session.end())
                if self._client is not self._cluster:
                    wait([ending], SECONDS_TO_LEAVE)
            if self._client is not None and self._client is not self._cluster:
                wait([in_background(self._client.close)], SECONDS_TO_LEAVE)
        finally:
            if self._local:
                self._local.stop()

    def _connected(self) -> Session:
        if self._session is None:
            if self._local_workers:
                self._local = LocalCluster(self._local_workers)
            if self._owns_process:
                import_dask_quickly()
            from headrace._cluster.session import Session

            self._client = self._given_client() or self._await(in_background(self._new_client))
            self._session = Session(self._client, workers_can_return=not self._local)
            if self._local:
                self._await(self._on_loop(self._session.find_workers()))
        return self._session

    def _given_client(self) -> object | None:
        from distributed import Client

        given: Any = self._cluster
        if isinstance(given, str):
            return None
        if given.asynchronous:
            fault = "cannot be used from its own event loop, as a demand blocks"
        elif isinstance(given, Client) and given.status != "running":
            fault = f"is a client that is {given.status}"
        else:
            return given if isinstance(given, Client) else None
        raise Failure(f"`cluster` {fault}", exit_code=INVALID)

    def _new_client(self) -> object:
        import dask
        from distributed import Client, Security

        options: dict[str, Any] = {"name": "headrace", "set_as_default": False}
        if self._local:
            plain = Security(require_encryption=False)
            return Client(self._local.address(), security=plain, **options)
        # Dask's own default is half a minute.
        key = "distributed.comm.timeouts.connect"
        if dask.config.get(key) == dask.config.get(
            key, config=dask.config.merge(*dask.config.defaults)
        ):
            options["timeout"] = SECONDS_TO_CONNECT
        try:
            return Client(self._cluster, **options)
        except Exception as error:
            raise Failure(
                f"cannot reach a Dask scheduler at {self._cluster}",
                [described(error.__cause__ or error)],
                "check the address, and that `dask scheduler` is running there",
            ) from error

    def _on_loop(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        import asyncio

        return asyncio.run_coroutine_threadsafe(work, self._client.loop.asyncio_loop)

    def _await(self, work: Future[T]) -> T:
        try:
            while not wait([work], POLL_SECONDS).done:
                if self._is_interrupted():
                    raise interruption()
                if self._watch.done():
                    self._watch.result()
            return work.result()
        finally:
            work.cancel()
