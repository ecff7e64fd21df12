"""The `headrace` command, with Python at hand for `function` nodes and `--cluster`."""

import os
import signal
import sys

from headrace import _engine


def main() -> int:
    """Runs the command in `sys.argv`, and returns its exit code."""
    # Python's own handler would only note Ctrl-C until the engine returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _engine.run_command_line([os.fsencode(word) for word in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
