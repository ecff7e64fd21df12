"""Headrace runs batch data jobs: read files, clean, join, total, write."""

from headrace._engine import __version__

__all__ = ["__version__"]
