"""Which files a folder, a glob or a list stands for, and what is no path at all."""

import json
import os
from pathlib import Path

import pytest
from harness import headrace, read_files, write_files
from jobs import job, run

import headrace as hr

NUMBERS = {"type": "csv", "schema": [{"name": "n", "type": "int"}]}
SEARCHES = [{"path": "in"}, {"glob": "in/**/*.csv"}, {"regex": "^in/"}]


def files_read(folder, source):
    run(
        folder,
        NUMBERS | source,
        {"path": "out.csv", "mapping": ["f"], "include_unmapped": False},
        "emit f = $source.file",
    )
    return (folder / "out.csv").read_text().split()[1:]


def refusal(folder, source, exit_code):
    return run(folder, NUMBERS | source, {"path": "out.csv"}, exit_code=exit_code).stderr


def write_rows(folder, *names):
    write_files(folder, dict.fromkeys(names, "n\n1\n"))


def test_a_folder_skips_hidden_names_only_below_itself(tmp_path):
    write_rows(tmp_path / "_in", "a/b.csv", "a/_b.csv", "a/_c/d.csv", "_e/f/g.csv", ".h/i.csv")
    assert files_read(tmp_path, {"path": "_in"}) == ["_in/a/b.csv"]
    assert len(files_read(tmp_path, {"glob": "_in/**"})) == 4


@pytest.mark.parametrize("source", SEARCHES)
def test_links_are_followed_and_a_file_counts_once(tmp_path, source):
    write_rows(tmp_path, "in/b/1.csv", "cold/2.csv", "elsewhere.csv")
    links = {
        "in/a": "b",
        "in/a.csv": "b/1.csv",
        "in/c": "../cold",
        "in/d": "../cold",
        "in/b/up": "..",
        "in/b/top": "../..",
        "cold/back": "../in",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(target)
    assert files_read(tmp_path, source) == ["in/b/1.csv", "in/c/2.csv"]
    assert files_read(tmp_path, source | {"exclude": ["in/c/**"]})[1] == "in/d/2.csv"


def test_a_list_names_a_file_once(tmp_path):
    write_rows(tmp_path, "a.csv", "in/b.csv")
    (tmp_path / "link.csv").symlink_to("a.csv")
    paths = ["a.csv", "a.csv", "in/../a.csv", "link.csv", "in/b.csv"]
    assert files_read(tmp_path, {"paths": paths}) == ["a.csv", "in/b.csv"]


@pytest.mark.parametrize("source", SEARCHES)
def test_a_link_that_leads_nowhere_is_an_error(tmp_path, source):
    write_rows(tmp_path, "in/a/1.csv")
    (tmp_path / "in/b").symlink_to("../unmounted")
    assert "E570" in refusal(tmp_path, source, 4)
    assert files_read(tmp_path, source | {"exclude": ["b"]}) == ["in/a/1.csv"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may list any folder")
def test_a_folder_that_cannot_be_listed_is_an_error(tmp_path):
    write_rows(tmp_path, "in/a/1.csv")
    (tmp_path / "in/b").mkdir(0)
    assert "Permission denied" in refusal(tmp_path, {"path": "in"}, 4)


@pytest.mark.parametrize(
    ("kind", "log"),
    [
        ("Delta", "_delta_log/0.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
        ("Iceberg", "metadata/00001-5f.metadata.json"),
    ],
)
def test_a_table_is_not_read_as_loose_files(tmp_path, kind, log):
    write_rows(tmp_path / "in/t", "data/k=1/a.csv", log)
    for source in [*SEARCHES, {"path": "in/t/data/k=1"}, {"glob": "in/t/data/*/a.csv"}]:
        assert f"{kind} table" in refusal(tmp_path, source, 1)
    assert files_read(tmp_path, {"paths": ["in/t/data/k=1/a.csv"]}) == ["in/t/data/k=1/a.csv"]
    assert files_read(tmp_path, {"glob": f"in/t/{os.path.dirname(log)}/*"}) == [f"in/t/{log}"]


def test_not_every_metadata_folder_is_a_table(tmp_path):
    write_rows(tmp_path, "in/a.csv", "metadata/orders.metadata.json")
    assert files_read(tmp_path, {"path": "in"}) == ["in/a.csv"]


@pytest.mark.parametrize(("path", "code"), [("x://b/a.csv", "E560"), ("$vars.d/a.csv", "E561")])
@pytest.mark.parametrize("place", ["path", "glob", "paths", "schema", "sink", "dlq", "rules"])
def test_what_only_looks_like_a_path_is_refused(tmp_path, place, path, code):
    write_rows(tmp_path, "in.csv")
    lenient = NUMBERS | {"files": {"on_no_match": "skip"}}
    source = lenient | {
        "path": {"path": path},
        "glob": {"glob": path},
        "paths": {"paths": ["in.csv", path]},
        "schema": {"path": "in.csv", "schema": path},
    }.get(place, {"path": "in.csv"})
    settings = {
        "dlq": {"error_handling": {"strategy": "continue", "dlq": {"path": path}}},
        "rules": {"pipeline": {"rules_path": path}},
    }.get(place, {})
    job(tmp_path, source, {"path": path if place == "sink" else "out.csv"}, **settings)
    done = headrace("run", "pipeline.yaml", cwd=tmp_path)
    assert done.returncode == 1 and code in done.stderr, done.stderr
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "pipeline.yaml"]


@pytest.mark.parametrize(
    "words",
    [
        "run URL",
        "run pipeline.yaml --spill-dir URL",
        "run pipeline.yaml --base-dir URL",
        "run pipeline.yaml --rules-path URL",
        "run pipeline.yaml --profile URL",
        "init URL",
        "diff in.csv URL",
        "diff URL in.csv --equal bytes",
    ],
)
def test_no_command_takes_a_url_for_a_folder(tmp_path, words):
    write_rows(tmp_path, "in.csv", "x:/b/a.csv")
    job(tmp_path, NUMBERS | {"path": "in.csv"}, {"path": "out.csv"})
    before = read_files(tmp_path)
    done = headrace(*words.replace("URL", "x://b/a.csv").split(), cwd=tmp_path)
    assert done.returncode == 1 and "E560" in done.stderr, done.stderr
    assert read_files(tmp_path) == before


def test_a_folder_may_end_in_a_colon(tmp_path):
    write_rows(tmp_path, "x:/a.csv")
    assert files_read(tmp_path, {"path": "./x:/a.csv"}) == ["./x:/a.csv"]


def test_python_takes_no_url_for_a_folder(tmp_path, monkeypatch):
    write_rows(tmp_path, "in.csv", "other/in.csv")
    monkeypatch.chdir(tmp_path)
    rows = hr.scan_csv("in.csv")
    monkeypatch.chdir("other")
    for attempt in (
        lambda: hr.scan_csv("x://b/a.csv"),
        lambda: hr.scan_parquet("x://b/*.parquet"),
        lambda: hr.load("x://b/job.yaml"),
        lambda: rows.write_csv(Path("x://b/a.csv")),
        lambda: rows.collect(spill_dir="x://b"),
    ):
        with pytest.raises(hr.HeadraceError, match="URL"):
            attempt()
    assert os.listdir() == ["in.csv"]


def test_python_replaces_no_pipeline_that_it_loaded(tmp_path):
    write_rows(tmp_path, "in.csv")
    job(tmp_path, NUMBERS | {"path": "in.csv"}, {"path": "pipeline.yaml", "type": "csv"})
    with pytest.raises(hr.HeadraceError, match="would overwrite"):
        hr.load(tmp_path / "pipeline.yaml").run()
    assert "nodes" in json.loads((tmp_path / "pipeline.yaml").read_text())
