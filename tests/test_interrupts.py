"""A signal ends every long phase within a second, with exit code 130 and no file left."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import HEADRACE, SANITIZED, write_files

pytestmark = pytest.mark.skipif(SANITIZED, reason="it measures time")

ROWS = 400_000
SCHEMA = [{"name": "key", "type": "int"}, {"name": "n", "type": "int"}]


def node(kind, name, source, **config):
    return {"type": kind, "name": name, "input": source, "config": config}


def source(name="rows", **config):
    return {"type": "source", "name": name, "config": {"schema": SCHEMA, **config}}


def join(where, **config):
    cxl = "emit n = a.n + b.n"
    pair = node("combine", "pairs", {"a": "rows", "b": "other"}, where=where, cxl=cxl, **config)
    return [source(path="in.csv"), source("other", path="in.csv"), pair]


def many(copies, *nodes):
    """So many times the input, as one stream."""
    paths = [f"copy{number}.csv" for number in range(copies)]
    return [
        source("files", paths=paths),
        {"type": "merge", "name": "rows", "inputs": ["files"]},
        *nodes,
    ]


def window(cxl):
    frame = {"group_by": ["key"], "sort_by": [{"field": "n"}]}
    return node("transform", "window", "rows", analytic_window=frame, cxl=cxl)


COUNT = node("aggregate", "count", "pairs", group_by=[], cxl="emit total = sum(n)")
EXPANSION = """
let xs = "x,".repeat(2000).split(",")
emit each x in xs { emit n = x.length() }
"""
CLOSURE = """
let xs = "x,".repeat(2000).split(",")
emit n = xs.filter(it => it.length() > n).length()
"""

# Jobs that would take minutes, so the signal surely finds them in that phase.
ENDLESS = {
    "a join's fan-out": [*join("a.key == b.key", match="all"), COUNT],
    "a join that rejects every pair": join("a.key == b.key and a.n + b.n < 0"),
    "a range join": [*join("a.n <= b.n", match="all"), COUNT],
    "a join that collects": join("a.key == b.key and a.n + b.n < 0", match="collect"),
    "a window's array": [
        source(path="in.csv"),
        window("emit n = $window.distinct(n % 5000).filter(it => it > n).length()"),
    ],
    "a closure": [source(path="in.csv"), node("transform", "pairs", "rows", cxl=CLOSURE), COUNT],
    "emit each": [source(path="in.csv"), node("transform", "pairs", "rows", cxl=EXPANSION), COUNT],
}
del ENDLESS["a join that collects"][-1]["config"]["cxl"]

# Jobs of several phases, which are stopped at several moments.
PHASED = {
    "a sort": many(10, node("sort", "sorted", "rows", by=["n"])),
    "a giant window group": many(5, window("emit sum = $window.cumulative_sum(n)")),
    "a median": many(
        10, node("aggregate", "m", "rows", group_by=["key"], cxl="emit m = median(n)")
    ),
    "a repair": [source(paths=[f"copy{number}.csv" for number in range(10)], sort_order=["n"])],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    rows = "".join(f"0,{n * 7919 % ROWS}\n" for n in range(ROWS))
    write_files(folder, {"in.csv": "key,n\n" + rows})
    for number in range(10):
        (folder / f"copy{number}.csv").hardlink_to(folder / "in.csv")
    return folder


def cpu_seconds(process):
    """Also of a process that has ended, until it is waited for."""
    state, *fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[10]) + int(fields[11])) / os.sysconf("SC_CLK_TCK"), state == "Z"


def catches_signals(process):
    caught = Path(f"/proc/{process.pid}/status").read_text().partition("SigCgt:")[2].split()[0]
    return int(caught, 16) >> (signal.SIGTERM - 1) & 1


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextlib.contextmanager
def running(folder, base, nodes, *flags):
    sink = node("sink", "out", nodes[-1]["name"], path=str(folder / "out/rows.json"))
    write_files(folder, {"job.yaml": json.dumps({"nodes": [*nodes, sink]})})
    command = [HEADRACE, "run", folder / "job.yaml", "--threads=2", "--base-dir", base, *flags]
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: catches_signals(process) or cpu_seconds(process)[1])
            yield process
        finally:
            process.kill()


def work_for(process, seconds):
    """Processor time measures progress, however busy the machine is. False if the run has ended."""
    wait_until(lambda: cpu_seconds(process) >= (seconds, False) or cpu_seconds(process)[1])
    return not cpu_seconds(process)[1]


def stop(process, sign=signal.SIGTERM):
    os.kill(process.pid, sign)
    # Read afterwards, or a busy machine could hold this test back while the run works on.
    before, _ = cpu_seconds(process)
    wait_until(lambda: cpu_seconds(process)[1] or cpu_seconds(process)[0] > before + 1)
    assert cpu_seconds(process)[0] <= before + 1
    return process.wait(60)


@pytest.mark.parametrize("flags", [[], ["--memory-limit=32M"]], ids=["roomy", "tight"])
@pytest.mark.parametrize("job", ENDLESS)
def test_an_endless_job_stops(job, flags, data, tmp_path):
    with running(tmp_path, data, ENDLESS[job], *flags) as process:
        assert work_for(process, 0.5)
        assert stop(process) == 130
    assert os.listdir(tmp_path) == ["job.yaml"]


@pytest.mark.parametrize("job", PHASED)
def test_every_phase_stops(job, data, tmp_path):
    def is_stopped_after(seconds):
        """False if the run has finished first, as one does that has begun to rename its outputs."""
        with running(tmp_path, data, PHASED[job], "--memory-limit=64M") as process:
            code = stop(process, signal.SIGINT) if work_for(process, seconds) else process.wait()
        if code == 0:
            shutil.rmtree(tmp_path / "out")
            return False
        assert code == 130
        assert os.listdir(tmp_path) == ["job.yaml"]
        return True

    # On a busy machine, the run may get further than this test means it to.
    assert any(is_stopped_after(0.03) for _ in range(5))
    for seconds in (0.1, 0.25, 0.6):
        if not is_stopped_after(seconds):
            break


@pytest.mark.parametrize("order", [[], ["n"]], ids=["streamed", "spooled"])
@pytest.mark.parametrize("rows", [None, 0, 200_000], ids=["no writer", "silent", "stalled"])
def test_a_wait_for_a_pipe_stops(rows, order, tmp_path):
    os.mkfifo(tmp_path / "in.csv")
    with contextlib.ExitStack() as stack:
        nodes = [source(path="in.csv", sort_order=order)]
        process = stack.enter_context(running(tmp_path, tmp_path, nodes))
        if rows is not None:
            pipe = stack.enter_context((tmp_path / "in.csv").open("w"))
            print("key,n" + "\n0,1" * rows, file=pipe, flush=True)
        time.sleep(0.1)
        assert stop(process) == 130
    assert sorted(os.listdir(tmp_path)) == ["in.csv", "job.yaml"]


def test_a_signal_sent_twice_still_cleans_up(data, tmp_path):
    for attempt in range(5):
        folder = tmp_path / str(attempt)
        with running(folder, data, ENDLESS["a join's fan-out"]) as process:
            assert work_for(process, 0.2)
            first = time.monotonic()
            os.kill(process.pid, signal.SIGTERM)
            time.sleep(0.001)
            code = stop(process)
        # A signal that comes a second after the first is meant to kill, and may be that late here.
        if code != -signal.SIGTERM or time.monotonic() - first < 1:
            break
    assert code == 130
    assert os.listdir(folder) == ["job.yaml"]
