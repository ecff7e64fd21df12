"""Runs code with the `deltalake` package, which lives in an environment of its own.

One child serves all calls of a process, as it is slow to start. Tables cross as Arrow IPC.
"""

import ast
import atexit
import functools
import io
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import pyarrow as pa

from tests.stores.environment import (
    azure_variables,
    gcs_variables,
    refusing_endpoint,
    s3_variables,
)

ROOT = Path(__file__).resolve().parent.parent
PYTHON = Path(sys.prefix, "envs", "deltalake", "bin", "python")
IMPORTS = "import time, pyarrow as pa, pyarrow.compute as pc\nfrom deltalake import *"


class PeerError(Exception):
    """The code raised. The message is its traceback."""


def deltalake(code: str, **values: Any) -> Any:
    """Runs `code`, which sees `values` and `IMPORTS`. Gives the value of its last expression."""
    # For GCS, deltalake ignores the emulator and asks a metadata service for credentials.
    scheme = urlsplit(str(values.get("path", ""))).scheme
    if scheme not in ("", "s3"):
        raise ValueError(f"deltalake is kept on this machine only for folders and S3, not {scheme}")
    child = _child()
    assert child.stdin and child.stdout
    _send(child.stdin, (code, values))
    trouble, result = pickle.load(child.stdout)
    if trouble:
        raise PeerError(trouble)
    return result


@functools.cache
def _child() -> subprocess.Popen[bytes]:
    """It sees none of the user's settings, and so no Python path, sanitizer or cloud."""
    if not PYTHON.exists():
        raise FileNotFoundError(f"{PYTHON} is missing. `./dev test` and `./dev bench` install it.")
    variables = {"PATH": os.defpath}
    for store in (s3_variables, gcs_variables, azure_variables):
        variables |= store(refusing_endpoint())
    child = subprocess.Popen(
        [PYTHON, "-s", "-m", "tests.delta_peer"],
        cwd=ROOT,
        env=variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    atexit.register(child.communicate)
    atexit.register(child.kill)
    return child


def _table_from(data: bytes) -> pa.Table:
    return pa.ipc.open_stream(data).read_all()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            return str, (str(value),)
        if not isinstance(value, pa.Table):
            return NotImplemented
        data = io.BytesIO()
        with pa.ipc.new_stream(data, value.schema) as writer:
            writer.write_table(value)
        return _table_from, (data.getvalue(),)


def _send(pipe: IO[bytes], message: object) -> None:
    """Sends nothing if the message cannot be pickled."""
    data = io.BytesIO()
    _Pickler(data).dump(message)
    pipe.write(data.getvalue())
    pipe.flush()


def _evaluate(code: str, names: dict[str, Any]) -> Any:
    tree = ast.parse(f"{IMPORTS}\n{code}")
    last = tree.body.pop()
    assert isinstance(last, ast.Expr), "the code must end with an expression"
    exec(compile(tree, "<code>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<code>", "eval"), names)


def serve() -> None:
    # What a library prints must not land among the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while True:
        try:
            code, values = pickle.load(sys.stdin.buffer)
        except EOFError:
            os._exit(0)
        try:
            _send(answers, (None, _evaluate(code, values)))
        except BaseException:  # A panic in Rust is no `Exception`.
            _send(answers, (traceback.format_exc(), None))


if __name__ == "__main__":
    # Pickles must name this module as the parent knows it.
    from tests import delta_peer

    delta_peer.serve()
