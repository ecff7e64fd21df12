"""A proxy that delays, counts and spoils the HTTP requests to one server on 127.0.0.1."""

import contextlib
import enum
import fcntl
import os
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from .listener import Listener

BLOCK = 1 << 20


class Fault(enum.Enum):
    ERROR = "500 InternalError"
    UNAVAILABLE = "503 ServiceUnavailable"
    SLOW_DOWN = "503 SlowDown"
    TOO_MANY = "429 TooManyRequests"
    DENIED = "403 AccessDenied"
    CUT_BEFORE = "the server never sees the request"
    CUT_AFTER = "the server acts, and its answer is lost"
    CUT_HEAD = "half of the answer's head arrives"
    CUT_BODY = "the answer's head and half of its body arrive"


@dataclass
class Request:
    number: int  # From 1.
    method: str
    target: str
    range: str
    sent: int  # Of the bodies alone, as is `fetched`.
    fetched: int = 0
    status: int = 0
    fault: Fault | None = None
    reuses_connection: bool = False


type Rule = Callable[[Request], Fault | None]


def nth(number: int, fault: Fault, onward: bool = False) -> Rule:
    def rule(request: Request) -> Fault | None:
        return fault if request.number == number or onward and request.number > number else None

    return rule


class Proxy(Listener):
    """`rule` is called before each request is passed on, on the thread of its connection."""

    def __init__(self, upstream_port: int, latency: float = 0) -> None:
        super().__init__(_Connection)
        self.upstream_port = upstream_port
        self.latency = latency
        # The seconds after which it drops a request whose body has stalled.
        self.patience: float | None = None
        self._lock = threading.Lock()
        self.reset()

    def reset(self, rule: Rule = lambda request: None) -> None:
        """Counts from 1 again."""
        self.requests: list[Request] = []
        self.rule = rule

    @property
    def fetched(self) -> int:
        return sum(request.fetched for request in self.requests)

    def admit(self, head: bytes, body: bytes) -> Request:
        method, target, _ = head.decode("latin-1").split(" ", 2)
        wanted = _header(head, b"(?:x-ms-)?range").decode()
        with self._lock:
            request = Request(len(self.requests) + 1, method, target, wanted, len(body))
            self.requests.append(request)
        request.fault = self.rule(request)
        return request


def _header(head: bytes, name: bytes) -> bytes:
    found = re.search(rb"(?i)\r\n" + name + rb": *([^\r]*)", head)
    return found[1].lower() if found else b""


class _Wire:
    """One side of a connection. It raises `ConnectionError` at the end of the stream."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self.held = bytearray()

    def _fill(self, most: int) -> None:
        if not (data := self.socket.recv(most)):
            raise ConnectionError
        self.held += data

    def take(self, count: int) -> bytes:
        while len(self.held) < count:
            self._fill(min(count - len(self.held), BLOCK))
        data = bytes(self.held[:count])
        del self.held[:count]
        return data

    def until(self, mark: bytes) -> bytes:
        while (found := self.held.find(mark)) < 0:
            self._fill(1 << 14)
        return self.take(found + len(mark))

    def head(self) -> bytes:
        return self.until(b"\r\n\r\n")

    def body(self, head: bytes) -> bytes:
        """As it was sent, with the marks between its chunks."""
        if _header(head, b"transfer-encoding") != b"chunked":
            return self.take(int(_header(head, b"content-length") or 0))
        parts = [self.until(b"\r\n")]
        while size := int(parts[-1].split(b";")[0], 16):
            parts += [self.take(size + 2), self.until(b"\r\n")]
        while parts[-1] != b"\r\n":
            parts.append(self.until(b"\r\n"))
        return b"".join(parts)

    def is_closed(self) -> bool:
        try:
            return not self.socket.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
        except OSError as error:
            return not isinstance(error, BlockingIOError)


def _refusal(request: Request, fault: Fault) -> bytes:
    status, code = fault.value.split()
    body = f"<Error><Code>{code}</Code><Message>The proxy says {code}.</Message></Error>"
    head = f"HTTP/1.1 {status} {code}\r\nx-ms-error-code: {code}\r\n"
    request.status = int(status)
    if request.method == "HEAD":
        return f"{head}Content-Length: 0\r\n\r\n".encode()
    head += f"Content-Type: application/xml\r\nContent-Length: {len(body)}\r\n\r\n"
    return (head + body).encode()


class _Connection(socketserver.BaseRequestHandler):
    server: Proxy
    upstream: _Wire | None = None
    pipe: tuple[int, ...] = ()

    def handle(self) -> None:
        client = _Wire(self.request)
        try:
            while self.serve(client):
                pass
        finally:
            if self.upstream:
                self.upstream.socket.close()
            for end in self.pipe:
                os.close(end)

    def serve(self, client: _Wire) -> bool:
        """One request. Gives whether the connection stays open."""
        head = client.head()
        if _header(head, b"expect") == b"100-continue":
            self.request.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
        self.request.settimeout(self.server.patience)
        body = client.body(head)
        self.request.settimeout(None)
        request = self.server.admit(head, body)
        request.reuses_connection = self.upstream is not None
        time.sleep(self.server.latency)
        if request.fault is Fault.CUT_BEFORE:
            return False
        if request.fault and not request.fault.name.startswith("CUT_"):
            self.request.sendall(_refusal(request, request.fault))
            return True
        upstream = self.connected()
        # A server may refuse a request before it has read the body.
        with contextlib.suppress(ConnectionError):
            upstream.socket.sendall(head + body)
        while (answer := upstream.head())[9:10] == b"1":
            pass
        request.status = int(answer[9:12])
        if request.fault is Fault.CUT_HEAD:
            self.request.sendall(answer[: len(answer) // 2])
        if request.fault in (Fault.CUT_AFTER, Fault.CUT_HEAD):
            return False
        self.pass_on(request, answer, upstream)
        return request.fault is None and _header(answer, b"connection") != b"close"

    def connected(self) -> _Wire:
        if self.upstream and self.upstream.is_closed():
            self.upstream.socket.close()
            self.upstream = None
        if not self.upstream:
            self.upstream = _Wire(
                socket.create_connection(("127.0.0.1", self.server.upstream_port))
            )
            self.upstream.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return self.upstream

    def pass_on(self, request: Request, head: bytes, upstream: _Wire) -> None:
        size = int(_header(head, b"content-length") or 0)
        if request.method == "HEAD" or request.status in (204, 304):
            start, size = b"", 0
        elif size and not request.fault:
            start = upstream.take(min(size, len(upstream.held)))
        else:
            start = upstream.body(head)
            size = len(start)
        if request.fault:
            start, size = start[: size // 2], size // 2
        request.fetched = size
        self.request.sendall(head + start)
        self.splice(upstream, size - len(start))

    def splice(self, upstream: _Wire, count: int) -> None:
        """The kernel moves the bytes, so that a benchmark pays little for the proxy."""
        while count:
            if not self.pipe:
                self.pipe = os.pipe()
                # A user's pipes may have only so much room in all.
                with contextlib.suppress(PermissionError):
                    fcntl.fcntl(self.pipe[1], fcntl.F_SETPIPE_SZ, BLOCK)
            waiting = os.splice(upstream.socket.fileno(), self.pipe[1], min(count, BLOCK))
            if not waiting:
                raise ConnectionError
            count -= waiting
            while waiting:
                waiting -= os.splice(self.pipe[0], self.request.fileno(), waiting)
