"""Files are opened on several threads at once, which nothing may show."""

import re

from harness import headrace, write_files
from jobs import job

SOURCE = {"glob": "in/*.csv", "schema": [{"name": "n", "type": "int"}]}


def said(folder, exit_code):
    """What one thread says, and many say too."""
    runs = [
        headrace("run", "pipeline.yaml", "--quiet", "--threads", threads, cwd=folder)
        for threads in (1, 8, 8, 8)
    ]
    assert {(done.returncode, done.stderr) for done in runs} == {(exit_code, runs[0].stderr)}
    return runs[0].stderr


def test_the_first_file_that_cannot_be_opened_is_reported(tmp_path):
    files = {f"in/{n:02}.csv": "n\n1\n" if n < 20 else "other\n1\n" for n in range(40)}
    write_files(tmp_path, files)
    job(tmp_path, SOURCE, {"path": "out.csv"}, "emit m = n + 1")
    assert re.findall(r"(\d\d)\.csv", said(tmp_path, 4)) == ["20"]


def test_files_after_a_failure_give_no_warning(tmp_path):
    files = {f"in/{n:02}.csv": "n\n1\n".encode("utf-16") for n in range(1, 40)}
    write_files(tmp_path, {"in/00.csv": "other\n1\n", **files})
    job(tmp_path, SOURCE, {"path": "out.csv"}, "emit m = n + 1")
    assert "UTF-16" not in said(tmp_path, 4)
    write_files(tmp_path, {"in/00.csv": "n\n1\n"})
    assert "UTF-16" in said(tmp_path, 0)
