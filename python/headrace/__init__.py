"""Headrace runs batch data jobs: read files, clean, join, total, write."""

from headrace._bodies.calls import now
from headrace._engine import __version__

__all__ = ["__version__", "now"]
