"""Importing Dask, which is most of the time that a small job takes on a local cluster."""

import gc
import importlib
import importlib.util
import logging
import sys

from headrace._cluster.failure import INVALID, Failure

# Dask imports these if it can, for arrays and notebooks.
UNUSED = ("numpy", "pandas", "pyarrow", "jinja2", "bokeh", "IPython")


def check_dask_is_installed() -> None:
    if "distributed" not in sys.modules and importlib.util.find_spec("distributed") is None:
        raise Failure(
            f"a cluster needs Dask, which {sys.executable} does not have",
            help="install the package `distributed`, with pip or conda",
            exit_code=INVALID,
        )


def import_dask_quickly() -> None:
    """For a process of Headrace's own, which reports faults itself and sends Dask only bytes."""
    hidden = [name for name in UNUSED if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    gc.disable()
    try:
        importlib.import_module("distributed")
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in ("distributed", "tornado", "asyncio"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
