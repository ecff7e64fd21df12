"""Follows docs/recipes.md, and compares each recipe with a plain model on random rows.

A block is a file if the paragraph before it starts with the file's name.
The table of operations in docs/coming-from.md is checked here too.
"""

import csv
import io
import itertools
import json
import os
import random
import re
import subprocess
import sys
import types
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from harness import BUILD, ROOT, SANITIZED, headrace, run_every_way, write_files

PAGE = (ROOT / "docs" / "recipes.md").read_text()
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
NAMED_BLOCK = r"(?ms)^`([\w-]+\.\w+)` (?:[^\n]+\n)+?\n```\w+\n(.*?)^```"
HISTORY = "SELECT * FROM delta_scan('history') ORDER BY id, valid_from"
PATH = f"{BUILD}:{os.environ['PATH']}"


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, dict(re.findall(NAMED_BLOCK, PAGE)))
    return tmp_path


def as_csv(header, rows):
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header.split(","), *rows])
    return text.getvalue()


def query(folder, text):
    done = headrace("sql", text, "-o", "-", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def shown_query(start):
    return re.search(rf'headrace sql "({re.escape(start)}.*)"', PAGE)[1]


def shell(command, folder, env):
    return subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True)


def minute(number):
    return (datetime(2024, 3, 1) + timedelta(minutes=number)).isoformat()


@pytest.mark.parametrize("title", [title for title in SECTIONS if "```console" in SECTIONS[title]])
def test_commands_print_what_the_page_shows(title, tmp_path):
    write_files(tmp_path, dict(re.findall(NAMED_BLOCK, SECTIONS[title])))
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", SECTIONS[title]):
        for call in re.split(r"(?m)^\$ ", block)[1:]:
            command, output = call.split("\n", 1)
            done = shell(command, tmp_path, {**os.environ, "PATH": PATH})
            assert (done.returncode, done.stdout) == (0, output), done.stderr
            assert "warning" not in done.stderr


def test_deduplicate(folder):
    pick = random.Random(1).randrange
    header = "id,updated_at,status"
    rows = [(pick(30), minute(pick(5)), f"s{pick(3)}") for _ in range(300)]
    write_files(folder, {"orders.csv": as_csv(header, rows)})
    assert query(folder, shown_query("SELECT DISTINCT *")) == as_csv(header, dict.fromkeys(rows))

    groups = itertools.groupby(sorted(rows, key=lambda row: row[0]), lambda row: row[0])
    latest = as_csv(header, [max(versions, key=lambda row: row[1]) for _, versions in groups])
    assert run_every_way(folder, "latest.yaml") == {"latest.csv": latest.encode()}
    assert query(folder, shown_query("SELECT DISTINCT ON")) == latest


def test_sessionise(folder):
    pick = random.Random(2).randrange
    # Steps of ten minutes give clicks at the same time, and gaps of exactly 30 minutes.
    clicks = [(f"v{pick(5)}", 10 * pick(200)) for _ in range(400)]
    rows = [(visitor, minute(time)) for visitor, time in clicks]
    write_files(folder, {"clicks.csv": as_csv("visitor,clicked_at", rows)})
    sessions = {}
    for visitor, time in sorted(clicks):
        own = sessions.setdefault(visitor, [])
        if not own or time - own[-1][-1] > 30:
            own.append([])
        own[-1].append(time)
    expected = [
        (visitor, number, minute(times[0]), minute(times[-1]), len(times))
        for visitor, own in sessions.items()
        for number, times in enumerate(own, 1)
    ]
    assert query(folder, "sessions.sql") == as_csv("visitor,session,started,ended,clicks", expected)


def test_reconcile(folder):
    pick = random.Random(3).randrange
    billed, paid = {}, {}
    for name, totals in ("ledger.csv", billed), ("bank.csv", paid):
        rows = [(f"A-{pick(80)}", Decimal("0.10") * pick(1, 4)) for _ in range(150)]
        write_files(folder, {name: as_csv("invoice,amount", rows)})
        for invoice, amount in rows:
            totals[invoice] = totals.get(invoice, 0) + amount
    expected = [
        (key, billed.get(key), paid.get(key), paid.get(key, 0) - billed.get(key, 0))
        for key in sorted(billed | paid)
        if billed.get(key) != paid.get(key)
    ]
    assert query(folder, "reconcile.sql") == as_csv("invoice,billed,paid,difference", expected)


def load(folder, night):
    return headrace("run", "history.yaml", cwd=folder, env={"NIGHT": night})


def test_history_over_a_week_with_each_night_run_twice(folder):
    chance = random.Random(4)
    versions, current = [], {}
    for night in (f"2024-04-0{day}" for day in range(1, 8)):
        export = {
            key: chance.choice(["Oslo", "Lyon", None]) for key in chance.sample(range(20), 16)
        }
        write_files(folder, {f"customers-{night}.csv": as_csv("id,city", export.items())})
        for key, version in list(current.items()):
            if (key, version[1]) not in export.items():
                current.pop(key)[3] = night
        for key in export.keys() - current.keys():
            current[key] = [key, export[key], night, None]
            versions.append(current[key])
        versions.sort(key=lambda version: (version[0], version[2]))
        for _ in range(2):
            done = load(folder, night)
            assert done.returncode == 0, done.stderr
            assert query(folder, HISTORY) == as_csv("id,city,valid_from,valid_to", versions)


@pytest.mark.parametrize(
    ("night", "reason"), [("2024-03-01", "already has a later night"), ("2024-03-03", "E422")]
)
def test_history_refuses_an_earlier_night_and_an_empty_export(folder, night, reason):
    write_files(folder, {"customers-2024-03-03.csv": "id,city\n"})
    assert load(folder, "2024-03-02").returncode == 0
    before = query(folder, HISTORY)
    assert reason in load(folder, night).stderr
    assert query(folder, HISTORY) == before


def test_the_crontab_is_silent_unless_the_run_fails(folder):
    crontab = re.search(r"(?s)```crontab\n(.*?)```", PAGE)[1]
    crontab = crontab.replace("/opt/headrace/bin", str(BUILD))
    path, entry = crontab.replace("/srv/customers", str(folder)).splitlines()
    assert "%" not in entry, "cron reads it as a line break"
    command, env = entry.split(maxsplit=5)[5], dict([path.split("=")])

    late = shell(command, "/", env)
    assert late.returncode == 1
    assert "E216" in late.stderr

    # Tomorrow's too, in case midnight passes.
    nights = [(datetime.now(UTC) + timedelta(days=days)).date() for days in (0, 1)]
    write_files(folder, {f"customers-{night}.csv": "id,city\n1,Oslo\n" for night in nights})
    for arguments in " 2024-03-02", "":
        done = shell(command + arguments, "/", env)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    report = max((folder / "reports").iterdir())
    assert json.loads(report.read_text())["outcome"] == "succeeded"
    night = report.stem
    assert query(folder, HISTORY).splitlines()[1:] == [
        f"1,Bergen,2024-03-02,{night}",
        f"1,Oslo,{night},",
        f"3,Porto,2024-03-02,{night}",
    ]


class NoRetry(Exception):
    """Stands for AirflowFailException."""


@pytest.fixture
def airflow_task(folder, monkeypatch):
    """The function of the DAG's one task, taken from a stand-in for Airflow's decorators."""
    tasks = []
    airflow = types.SimpleNamespace(
        dag=lambda **settings: lambda function: function,
        task=lambda **settings: lambda function: lambda: tasks.append(function),
        AirflowFailException=NoRetry,
    )
    for module in "airflow.exceptions", "airflow.sdk":
        monkeypatch.setitem(sys.modules, module, airflow)
    monkeypatch.setenv("PATH", PATH)
    exec((folder / "customers_dag.py").read_text().replace("/srv/customers", str(folder)), {})
    [task] = tasks
    return task


def test_the_airflow_task_is_retried_only_if_that_may_help(folder, airflow_task):
    assert airflow_task(ds="2024-03-01") == 2
    with pytest.raises(RuntimeError, match="E216"):
        airflow_task(ds="2024-03-04")
    write_files(folder, {"customers-2024-03-04.csv": "id,city\none,Oslo\n"})
    with pytest.raises(NoRetry, match="E126"):
        airflow_task(ds="2024-03-04")
    assert query(folder, HISTORY).splitlines()[1:] == ["1,Oslo,2024-03-01,", "2,Lyon,2024-03-01,"]


@pytest.mark.skipif(SANITIZED, reason="needs the Python package")
def test_the_operations_for_newcomers_agree_in_sql_polars_and_python():
    import polars as pl

    import headrace as hr
    from headrace.testing import assert_same_rows

    tables = {
        "f": pl.DataFrame({"k": [1, 1, 2, 3, 1], "x": [1, 5, None, 2, 5]}),
        "g": pl.DataFrame({"k": [1, 1, 2, 4], "y": [7, 8, 9, 0]}),
    }
    frames = {name: hr.from_arrow(table) for name, table in tables.items()}
    page = (ROOT / "docs" / "coming-from.md").read_text()
    operations = re.findall(r"\| `(SELECT .*?)` \| .*? \| `(.*?)` \|", page)
    assert operations
    for text, code in operations:
        expected = eval(code, {"hr": pl, "col": pl.col, **tables})
        assert_same_rows(eval(code, {"hr": hr, "col": hr.col, **frames}), expected)
        assert_same_rows(hr.sql(text, **frames), expected)
