"""What a scheduler relies on: `--report`, `--strict`, and ids that can be repeated."""

import json
import signal
import subprocess
import time
import uuid
import warnings

import pytest
from harness import HEADRACE, IN_PIECES, SANITIZED, headrace, read_files, write_files
from jobs import job

if not SANITIZED:
    import headrace as hr

needs_python = pytest.mark.skipif(SANITIZED, reason="needs the Python package")
here_and_on_a_cluster = pytest.mark.parametrize("way", [[], IN_PIECES], ids=["local", "cluster"])

SOURCE = {"path": "in.csv", "schema": [{"name": "n", "type": "int"}]}
CONTINUE = {"strategy": "continue"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, {"in.csv": "n\n2\n0\n5\n", "out.csv": "old\n"})
    return tmp_path


def describe(folder, cxl=None, errors=None, path="out.csv", **source):
    settings = {"error_handling": errors} if errors else {}
    job(folder, {**SOURCE, **source}, {"path": path}, cxl, **settings)


def reported(folder, *flags):
    done = headrace("run", "pipeline.yaml", "--report", "report.json", *flags)
    report = json.loads((folder / "report.json").read_text())
    assert report["report_version"] == 1
    assert report["exit_code"] == done.returncode
    return report


@here_and_on_a_cluster
def test_the_report_of_a_success(folder, way):
    describe(folder, "emit q = 10 / n", CONTINUE, sort_order=["n"])
    report = reported(folder, "--now", "2024-03-01", "--batch-id", "night", *way)
    assert (report["outcome"], report["exit_code"]) == ("succeeded_with_dead_letters", 2)
    assert (report["error"], report["retry_may_help"]) == (None, False)
    assert (report["pipeline"], report["batch_id"]) == ("pipeline", "night")
    assert [warning["code"] for warning in report["warnings"]] == ["W307", "W420"]
    assert report["inputs"] == [{"source": "rows", "path": "in.csv", "bytes": 8, "rows": 3}]
    assert report["outputs"] == [{"path": "out.csv", "rows": 2}]
    assert report["dead_letter_files"] == [{"path": "pipeline.rejected.csv", "rows": 1}]
    assert (report["rows_read"], report["dead_letters"]) == (3, 1)
    assert report["times"]["now"] == "2024-03-01T00:00:00Z"
    assert report["times"]["planning_seconds"] > 0 < report["times"]["running_seconds"]


@pytest.mark.parametrize(
    ("settings", "kind", "code", "retry"),
    [
        ({"cxl": "emit q = m"}, "plan", "E203", False),
        ({"sort_oder": []}, "plan", "E441", False),
        ({"cxl": "emit q = 10 / n"}, "data", "E420", False),
        ({"min_rows": 4}, "data", "E422", True),
        ({"path": "in.csv/out.csv"}, "file", "E401", False),
        ({"path": "full.csv"}, "file", "E402", True),
    ],
)
def test_the_report_of_a_failure_replaces_that_of_a_success(folder, settings, kind, code, retry):
    (folder / "full.csv").symlink_to("/dev/full")
    describe(folder)
    assert reported(folder)["outcome"] == "succeeded"
    describe(folder, **settings)
    report = reported(folder)
    assert (report["outcome"], report["outputs"]) == ("failed", [])
    assert (report["error"]["kind"], report["error"]["code"]) == (kind, code)
    assert report["retry_may_help"] is retry


def test_a_late_export_is_worth_a_retry(folder):
    describe(folder)
    (folder / "in.csv").unlink()
    report = reported(folder)
    assert (report["error"]["code"], report["retry_may_help"]) == ("E216", True)


@pytest.mark.parametrize(
    ("sent", "outcome"), [(signal.SIGTERM, "interrupted"), (signal.SIGKILL, "running")]
)
def test_a_run_that_is_stopped_leaves_no_news_of_success(folder, sent, outcome):
    def outcome_now():
        return json.loads((folder / "report.json").read_text())["outcome"]

    describe(folder)
    reported(folder)
    job(folder, {**SOURCE, "path": "-"}, {"path": "out.csv"})
    command = [HEADRACE, "run", "pipeline.yaml", "--report", "report.json"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while outcome_now() != "running":
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(sent)
        process.wait(timeout=120)
    assert outcome_now() == outcome


@pytest.mark.parametrize("path", ["in.csv", "pipeline.yaml", "out.csv"])
@pytest.mark.parametrize("cxl", [None, "emit q = m"], ids=["planned", "not planned"])
def test_a_report_never_replaces_a_file_of_the_job(folder, path, cxl):
    describe(folder, cxl)
    before = read_files(folder)
    done = headrace("run", "pipeline.yaml", "--report", path)
    assert done.returncode == 1
    assert ("W411" if cxl else "E322") in done.stderr
    assert read_files(folder) == before


def test_a_report_that_cannot_be_written_stops_the_run_at_its_start(folder):
    describe(folder)
    assert headrace("run", "pipeline.yaml", "--report", "in.csv/report.json").returncode == 4
    assert (folder / "out.csv").read_text() == "old\n"


def test_a_report_can_go_to_standard_output(folder):
    describe(folder)
    done = headrace("run", "pipeline.yaml", "--report", "-")
    assert json.loads(done.stdout)["outputs"] == [{"path": "out.csv", "rows": 3}]


@pytest.mark.parametrize(
    ("sink", "flags"), [("-", ["--report", "-"]), ("out.csv", ["--report=x", "--profile=./x"])]
)
def test_a_report_shares_its_place_with_nothing(folder, sink, flags):
    describe(folder, path=sink)
    done = headrace("run", "pipeline.yaml", *flags)
    assert (done.returncode, done.stdout, "E322" in done.stderr) == (1, "", True)


WARNINGS = {
    "W307": {"sort_order": ["n"]},
    "W420": {"cxl": "emit q = 10 / n", "errors": CONTINUE},
}


@here_and_on_a_cluster
@pytest.mark.parametrize("path", ["out.csv", "-"])
@pytest.mark.parametrize("code", WARNINGS)
def test_a_warning_stops_a_strict_run(folder, code, path, way):
    describe(folder, path=path, **WARNINGS[code])
    before = read_files(folder)
    done = headrace("run", "pipeline.yaml", "--strict", *way)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"warning[{code}]" in done.stderr and "error[E411]" in done.stderr
    assert read_files(folder) == before
    assert reported(folder, "--strict", *way)["error"]["kind"] == "strict"


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_warning_of_the_plan_is_strict_too(folder, command):
    describe(folder)
    assert headrace(command, "pipeline.yaml", "--strict").returncode == 0
    memory = {"limit": "1K", "backpressure": "spill"}
    job(folder, SOURCE, {"path": "other.csv"}, pipeline={"memory": memory})
    assert headrace(command, "pipeline.yaml", "--strict").returncode == 1
    assert not (folder / "other.csv").exists()


@pytest.mark.parametrize(
    "flags", [["--report", "r.json", "--dry-run"], ["--strict", "--explain", "text"]]
)
def test_these_flags_are_refused_where_they_could_do_nothing(folder, flags):
    describe(folder)
    done = headrace("run", "pipeline.yaml", *flags)
    assert (done.returncode, "has no meaning" in done.stderr) == (1, True)


def test_letter_ids_repeat_if_the_clock_and_the_batch_id_do(folder):
    def letters(*flags):
        assert headrace("run", "pipeline.yaml", "--now", "2024-03-01", *flags).returncode == 2
        return (folder / "pipeline.rejected.csv").read_text()

    describe(folder, "emit q = 10 / n", CONTINUE)
    first = letters("--batch-id", "a")
    assert letters("--batch-id", "a") == letters("--batch-id", "a", *IN_PIECES) == first
    assert len({first, letters("--batch-id", "b"), letters(), letters()}) == 4
    made = uuid.UUID(first.splitlines()[1].split(",")[0])
    assert (made.version, made.int >> 80) == (7, 1_709_251_200_000)


@needs_python
def test_python_writes_the_same_report(folder):
    rows = hr.scan_csv("in.csv", schema={"n": "int"})
    rows.write_csv("out.csv", report=folder / "report.json", batch_id="night")
    report = json.loads((folder / "report.json").read_text())
    assert (report["outcome"], report["batch_id"]) == ("succeeded", "night")
    assert report["outputs"] == [{"path": str(folder / "out.csv"), "rows": 3}]

    with pytest.raises(hr.DataError):
        list(rows.select(q="10 / n").iter_batches(report="report.json"))
    assert json.loads((folder / "report.json").read_text())["error"]["code"] == "E420"
    with pytest.raises(hr.PlanError, match="report"):
        rows.explain(report="report.json")


@needs_python
@pytest.mark.filterwarnings("ignore")
def test_python_jobs_leave_each_others_letters_alone(folder):
    rows = hr.scan_csv("in.csv", schema={"n": "int"})
    rows.select(q="10 / n").write_csv("a.csv", error_handling=CONTINUE)
    first = (folder / "pipeline.rejected.csv").read_text()
    rows.count(error_handling=CONTINUE)
    done = rows.select(q="10 / (n - 2)").write_csv("b.csv", error_handling=CONTINUE)
    assert (folder / "pipeline.rejected.csv").read_text() == first
    assert done.dead_letter_files == {str(folder / "pipeline-2.rejected.csv"): 1}


def warning_demands():
    rows = hr.scan_csv("in.csv", schema={"n": "int"})
    unsorted = hr.scan_csv("in.csv", schema={"n": "int"}, sort_order=["n"])
    failing = rows.select(q="10 / n")
    return [
        lambda **more: unsorted.write_csv("out.csv", **more),
        lambda **more: failing.write_csv("out.csv", error_handling=CONTINUE, **more),
        lambda **more: list(failing.iter_batches(error_handling=CONTINUE, **more)),
    ]


@needs_python
def test_python_can_be_strict(folder):
    before = read_files(folder)
    for demand in warning_demands():
        with pytest.warns(hr.HeadraceWarning), pytest.raises(hr.DataError) as raised:
            demand(strict=True)
        assert raised.value.code == "E411"
    assert read_files(folder) == before


@needs_python
def test_a_warning_that_python_takes_for_an_error_comes_before_publishing(folder):
    before = read_files(folder)
    for demand in warning_demands():
        with warnings.catch_warnings(), pytest.raises(hr.HeadraceWarning):
            warnings.simplefilter("error")
            demand(report="report.json")
        assert json.loads((folder / "report.json").read_text())["error"]["kind"] == "strict"
        (folder / "report.json").unlink()
        assert read_files(folder) == before
