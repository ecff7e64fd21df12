"""Seeded random jobs, of every kind of node. Some are plain enough for SQL to say the same."""

from random_graphs.jobs import Job, random_job

__all__ = ["Job", "random_job"]
