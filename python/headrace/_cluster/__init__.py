"""Runs the engine's tasks on Dask distributed. Only opaque bytes pass through here, never rows.

The engine's coordinator drives a `runner.Runner`, whose tasks call `worker.run_task`.
"""
