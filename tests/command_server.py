"""Runs many `python -m headrace` commands for the price of one start: it imports Dask, then forks.

Each line of its input is a command as JSON, and each line of its output is how that ended.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager

from harness import split_words


def serve():
    from headrace._cluster.importing import import_dask_quickly

    import_dask_quickly()
    import headrace._cluster.runner
    import headrace._cluster.session  # noqa: F401
    from headrace.__main__ import main

    for line in sys.stdin:
        words, variables, folder = json.loads(line)
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
            if (child := os.fork()) == 0:
                code = 99
                try:
                    os.chdir(folder)
                    os.environ.update(variables)
                    for number, file in enumerate(
                        [os.open(os.devnull, os.O_RDONLY), out.fileno(), errors.fileno()]
                    ):
                        os.dup2(file, number)
                    sys.argv[1:] = words
                    code = main()
                finally:
                    os._exit(code)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            texts = [os.pread(file.fileno(), 1 << 24, 0) for file in (out, errors)]
        print(
            json.dumps([code, *(text.decode(errors="surrogateescape") for text in texts)]),
            flush=True,
        )


@contextmanager
def command_server(variables):
    """Gives a function like `harness.headrace`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, __file__], env=os.environ | variables, **pipes
    ) as server:

        def call(*words, cwd, env=None):
            arguments, settings = split_words(words)
            command = [arguments, {**(env or {}), **settings}, str(cwd)]
            print(json.dumps(command), file=server.stdin, flush=True)
            done = subprocess.CompletedProcess(words, *json.loads(server.stdout.readline()))
            assert done.returncode >= 0, done.stderr
            return done

        yield call


if __name__ == "__main__":
    serve()
