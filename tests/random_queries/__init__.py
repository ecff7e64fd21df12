"""Seeded random SQL over random tables, in the dialect that Headrace and DuckDB share."""

from random_queries.cases import Case, pipeline_files, random_case

__all__ = ["Case", "pipeline_files", "random_case"]
