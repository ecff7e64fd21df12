"""Jobs on a real Dask scheduler with worker processes, all on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time

import pytest
import test_pipelines as pipelines
from command_server import command_server
from harness import HEADRACE, SANITIZED, headrace, read_files, write_files

from bench.dask_processes import running_cluster

pytestmark = pytest.mark.skipif(SANITIZED, reason="needs the Python package")

IN_PIECES = {"HEADRACE_PIECE_BYTES": "2000"}
# No test may fail because the machine is busy.
PATIENT = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "100s"}
SALES = "item,n\n" + "".join(f"item {row * 7 % 101},{row}\n" for row in range(1000))
BODIES = """
import os, pathlib, signal, time

MARKS = pathlib.Path(__file__).parent.parent


def same(batch):
    return {"m": batch["n"]}


def dies_once(batch):
    try:
        (MARKS / "died").touch(exist_ok=False)
    except FileExistsError:
        return same(batch)
    dies(batch)


def dies(batch):
    os.kill(os.getpid(), signal.SIGKILL)


def waits(batch):
    (MARKS / f"waiting-{os.getpid()}").touch()
    while not (MARKS / "go").exists():
        time.sleep(0.02)
    return same(batch)
"""


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    import dask
    import distributed  # noqa: F401 (its defaults must be in place before one is changed)

    for name, value in PATIENT.items():
        monkeypatch.setenv(name, value)
    with dask.config.set({"distributed.comm.timeouts.connect": "100s"}):
        yield


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask"), 2) as running:
        yield running


@pytest.fixture
def own_cluster(tmp_path):
    """Without workers, for a test that harms it."""
    with running_cluster(tmp_path / "dask", 0) as running:
        yield running


@pytest.fixture(scope="session")
def quickly():
    with command_server(PATIENT) as call:
        yield call


@pytest.fixture
def hr():
    import headrace

    return headrace


def write_job(tmp_path, body=None, after_crossing=False, pure=True, rows=SALES):
    """Totals by item, with a function body before or after the hash crossing."""
    schema = [{"name": "item", "type": "string"}, {"name": "n", "type": "int"}]
    call = {"function": f"bodies:{body}", "reads": ["n"], "pure": pure}
    call["writes"] = [{"name": "m", "type": "int"}]
    totals = {
        "group_by": ["item"],
        "cxl": f"emit n = sum({'n' if after_crossing or not body else 'm'})",
    }
    steps = [("aggregate", "totals", totals)]
    if body:
        steps.insert(after_crossing, ("function", "body", call))
    nodes = [{"type": "source", "name": "sales", "config": {"path": "in.csv", "schema": schema}}]
    for kind, name, config in [*steps, ("sink", "out", {"path": "out.csv"})]:
        nodes.append({"type": kind, "name": name, "input": nodes[-1]["name"], "config": config})
    folder = tmp_path / "job"
    files = {"pipeline.yaml": json.dumps({"nodes": nodes}, indent=1), "bodies.py": BODIES}
    write_files(folder, {**files, "in.csv": rows, "out.csv": "old\n"})
    (folder / "spill").mkdir(exist_ok=True)
    return folder


def expected(after_crossing=False):
    totals = {}
    for line in SALES.splitlines()[1:]:
        item, n = line.split(",")
        totals[item] = totals.get(item, 0) + int(n)
    if after_crossing:
        return "item,n,m\n" + "".join(f"{item},{n},{n}\n" for item, n in totals.items())
    return "item,n\n" + "".join(f"{item},{n}\n" for item, n in totals.items())


def on(address, command="run"):
    return [command, "pipeline.yaml", "--cluster", address, "--spill-dir", "spill"]


def output_of(folder):
    """Nothing else may be left, not even an empty folder."""
    names = {path.name for path in folder.iterdir()} - {"__pycache__"}
    assert names == {"pipeline.yaml", "bodies.py", "in.csv", "out.csv", "spill"}
    assert not any((folder / "spill").iterdir())
    return (folder / "out.csv").read_text()


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def start_and_wait_for_a_body(folder, address):
    """The command, and the id of a worker that is inside the body."""
    variables = {**os.environ, **IN_PIECES, "TMPDIR": str(folder / "spill")}
    process = subprocess.Popen(
        [HEADRACE, *on(address)], cwd=folder, env=variables, stderr=subprocess.PIPE, text=True
    )
    marks = eventually(lambda: list(folder.parent.glob("waiting-*")) or process.poll())
    assert process.poll() is None, process.stderr.read()
    return process, int(marks[0].name.removeprefix("waiting-"))


def has_ended(process_id):
    try:
        with open(f"/proc/{process_id}/stat") as status:
            return status.read().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def sample_of_pipelines():
    """From each folder, the first file that succeeds and the last. test_pipelines.py runs all of
    them on a cluster within the process, and Dask only carries those same tasks."""
    for folder in sorted(pipelines.FOLDER.iterdir()):
        paths = sorted(folder.rglob("*.test"))
        runs = (p for p in paths if pipelines.exit_code_of(pipelines.read_sections(p)) in (0, 2))
        yield from sorted({next(runs), paths[-1]})


@pytest.mark.parametrize(
    "path", list(sample_of_pipelines()), ids=lambda path: str(path.relative_to(pipelines.FOLDER))
)
def test_file_driven(path, cluster, quickly, tmp_path):
    sections, inputs, flags, _ = pipelines.read_case(path)
    write_files(tmp_path / "job", inputs)
    words = ["run", "pipeline.yaml", "--cluster", cluster.address, "--spill-dir", tmp_path, *flags]
    done = quickly(*words, cwd=tmp_path / "job", env={"HEADRACE_PIECE_BYTES": "32"})
    pipelines.check_run(sections, done, read_files(tmp_path / "job"), inputs)
    assert os.listdir(tmp_path) == ["job"]


@pytest.mark.parametrize("workers", [1, 3])
def test_a_local_cluster_gives_the_same_bytes_and_leaves_nothing(workers, tmp_path):
    folder = write_job(tmp_path)
    variables = {**IN_PIECES, "TMPDIR": str(folder / "spill")}
    done = headrace(*on(f"local:{workers}"), cwd=folder, env=variables)
    assert done.stderr.startswith("read 1,000 rows") and done.stderr.count("\n") == 1
    assert output_of(folder) == expected()


def test_the_callers_variables_and_standard_streams_are_the_jobs(cluster, tmp_path):
    folder = write_job(tmp_path)
    text = (folder / "pipeline.yaml").read_text()
    write_files(
        folder, {"pipeline.yaml": text.replace("in.csv", "${FROM}").replace('"out.csv"', '"-"')}
    )
    done = headrace(*on(cluster.address), cwd=folder, env={"FROM": "-"}, input=SALES)
    assert done.stdout == expected(), done.stderr

    words = ["run", "/dev/stdin", "--base-dir", folder, "--cluster", cluster.address]
    assert headrace(*words, input=text).returncode == 0
    assert output_of(folder) == expected()


@pytest.mark.parametrize(("after_crossing", "pure"), [(False, False), (True, True)])
def test_a_worker_is_killed_during_a_crossing(after_crossing, pure, own_cluster, quickly, tmp_path):
    own_cluster.add_workers(2)
    folder = write_job(tmp_path, "dies_once", after_crossing, pure)
    done = quickly(*on(own_cluster.address), cwd=folder, env=IN_PIECES)
    assert done.returncode == 0, done.stderr
    assert len(own_cluster.client.nthreads()) == 1
    assert output_of(folder) == expected(after_crossing)
    assert ("is not declared pure" in done.stderr) == (not pure)
    assert done.stderr.count("the body of `body` ran twice on bytes ") == (not pure)


def test_every_worker_is_killed(own_cluster, quickly, tmp_path):
    own_cluster.add_workers(2)
    folder = write_job(tmp_path, "dies", after_crossing=True)
    done = quickly(*on(own_cluster.address), cwd=folder, env=IN_PIECES)
    assert done.returncode == 4
    assert "every worker of the cluster" in done.stderr and "within 15 s" in done.stderr
    assert output_of(folder) == "old\n"

    impatient = {"DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT": "10ms"}
    done = headrace(*on(own_cluster.address), cwd=folder, env=impatient)
    assert done.returncode == 4 and "has no workers" in done.stderr


def test_a_worker_that_joins_late_takes_over_and_then_the_scheduler_is_lost(own_cluster, tmp_path):
    own_cluster.add_workers(1)
    folder = write_job(tmp_path, "waits")
    process, worker = start_and_wait_for_a_body(folder, own_cluster.address)
    own_cluster.add_workers(1)
    os.kill(worker, signal.SIGKILL)
    (tmp_path / "go").touch()
    assert process.communicate(timeout=120)[1].startswith("read 1,000 rows")
    assert output_of(folder) == expected()

    for mark in [tmp_path / "go", *tmp_path.glob("waiting-*")]:
        mark.unlink()
    process, _ = start_and_wait_for_a_body(write_job(tmp_path, "waits"), own_cluster.address)
    own_cluster.client.close()
    own_cluster.processes[0].kill()
    assert process.communicate(timeout=120)[1].startswith("error[E391]: lost the Dask scheduler")
    assert process.returncode == 4 and output_of(folder) == "old\n"


def test_a_cluster_whose_workers_are_all_paused(own_cluster, tmp_path, monkeypatch):
    def set_status(name):
        def change(dask_worker):
            dask_worker.status = type(dask_worker.status)[name]

        own_cluster.client.run(change)
        eventually(lambda: own_cluster.client.scheduler_info()["workers"][worker]["status"] == name)

    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__NO_WORKERS_TIMEOUT", "1s")
    (worker,) = own_cluster.add_workers(1)
    folder = write_job(tmp_path, "waits")
    process, _ = start_and_wait_for_a_body(folder, own_cluster.address)
    set_status("paused")
    # A task that has begun goes on, and may yet free the worker's memory.
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(3)
    (tmp_path / "go").touch()
    message = f"error[E391]: every worker of the cluster at {own_cluster.address} is paused"
    assert process.communicate(timeout=120)[1].startswith(message)
    assert process.returncode == 4 and output_of(folder) == "old\n"

    done = headrace(*on(own_cluster.address), cwd=folder)
    assert done.returncode == 4 and done.stderr.startswith(message)
    set_status("running")
    assert headrace(*on(own_cluster.address), cwd=folder).returncode == 0
    assert output_of(folder) == expected()


def test_the_default_memory_limit_fits_the_smallest_workers_container(own_cluster, tmp_path):
    small = "import headrace._engine as e; e.container_memory = lambda: 64 << 20"
    own_cluster.add_workers(1, DASK_DISTRIBUTED__WORKER__PRELOAD=repr([small]))
    folder = write_job(tmp_path, rows=f"item,n\n{'x' * (3 << 20)},1\n")
    done = headrace(*on(own_cluster.address), cwd=folder)
    assert done.stderr.startswith("error[E310]"), done.stderr
    assert headrace(*on(own_cluster.address), "--memory-limit=128M", cwd=folder).returncode == 0


def test_workers_that_cannot_run_the_job_are_named_before_it_starts(own_cluster, quickly, tmp_path):
    folder = write_job(tmp_path, "dies")

    def complaint(*prefix, **variables):
        (worker,) = own_cluster.add_workers(1, prefix, **variables)
        done = quickly(*on(own_cluster.address), cwd=folder)
        assert done.returncode == 4 and f"worker {worker} " in done.stderr, done.stderr
        assert output_of(folder) == "old\n" and own_cluster.processes[-1].poll() is None
        own_cluster.processes[-1].kill()
        eventually(lambda: not own_cluster.client.nthreads())
        return done.stderr

    assert "No module named 'headrace'" in complaint(PYTHONPATH="")
    older = "import headrace._cluster.worker as w; w.VERSION = 'Headrace 0.0.1'"
    assert "runs Headrace 0.0.1" in complaint(DASK_DISTRIBUTED__WORKER__PRELOAD=repr([older]))
    # The C++ runtime reads the rules that lie beside its own folder.
    write_files(tmp_path, {"share/zoneinfo/tzdata.zi": "# version 1999z\nZ Etc/UTC 0 - UTC\n"})
    (tmp_path / "lib").mkdir()
    runtime = shutil.copy(f"{sys.prefix}/lib/libstdc++.so.6", tmp_path / "lib")
    assert "with the time zone rules 1999z, and the caller" in complaint(LD_PRELOAD=runtime)
    hide = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount --bind "$0/out.csv" "$0/in.csv" && exec "$@"',
        folder,
    ]
    if shutil.which("unshare") and subprocess.call([*hide, "true"]) == 0:
        assert "in.csv with 4 bytes" in complaint(*hide)


@pytest.mark.parametrize("kind", ["local", "running"])
def test_ctrl_c_cancels_the_tasks_and_removes_the_parts(kind, cluster, tmp_path):
    folder = write_job(tmp_path, "waits", after_crossing=True)
    address = "local:2" if kind == "local" else cluster.address
    process, worker = start_and_wait_for_a_body(folder, address)
    try:
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=120)[1]
        assert said == "error[E410]: interrupted; no output was changed\n"
    finally:
        (tmp_path / "go").touch()
    assert process.returncode == 130
    if kind == "local":
        eventually(lambda: has_ended(worker))
    else:

        def is_busy(dask_worker):
            return bool(dask_worker.state.tasks)

        eventually(lambda: not any(cluster.client.run(is_busy).values()))
    assert output_of(folder) == "old\n"


def test_a_local_cluster_is_on_loopback_and_ends_with_its_caller(tmp_path):
    import psutil

    folder = write_job(tmp_path, "waits")
    process, _ = start_and_wait_for_a_body(folder, "local:2")
    family = psutil.Process(process.pid).children(recursive=True)
    sockets = [each for member in family for each in member.net_connections()]
    process.kill()
    process.communicate(timeout=120)
    assert len(family) == 3
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
    eventually(lambda: all(has_ended(member.pid) for member in family))


def test_a_data_error_comes_back_whole_and_is_not_retried(cluster, quickly, tmp_path):
    folder = write_job(tmp_path, rows=SALES.replace(",700\n", ",seven\n"))
    local = headrace("run", "pipeline.yaml", cwd=folder)
    assert "row 701" in local.stderr
    done = quickly(*on(cluster.address), cwd=folder, env=IN_PIECES)
    assert (done.returncode, done.stderr) == (local.returncode, local.stderr)
    assert output_of(folder) == "old\n"
    log = cluster.client.run_on_scheduler(
        lambda dask_scheduler: list(dask_scheduler.transition_log)
    )
    assert "erred" not in {step[2] for step in log}


def test_an_unreachable_scheduler(tmp_path, monkeypatch):
    monkeypatch.delenv(*PATIENT)
    folder = write_job(tmp_path)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        done = headrace(*on(address), cwd=folder)
    assert done.stderr.startswith(f"error[E391]: cannot reach a Dask scheduler at {address}\n")
    assert done.returncode == 4 and output_of(folder) == "old\n"


@pytest.mark.parametrize("address", ["local", "local:0", "local:x", "local:999", "tcp://:1", "a:b"])
def test_what_is_no_cluster(address, quickly, tmp_path):
    done = quickly(*on(address), cwd=write_job(tmp_path))
    assert done.returncode == 1 and f"`{address}` is not a cluster" in done.stderr


def test_explain_shows_the_clusters_widths_and_analyze_its_traffic(cluster, quickly, tmp_path):
    folder = write_job(tmp_path)

    def plan(address, *flags):
        done = quickly(*on(address, "explain"), "--format=json", *flags, cwd=folder, env=IN_PIECES)
        return json.loads(done.stdout)

    assert plan("local:1", "--threads=1")["stages"][0]["width"] == 1
    assert plan("local:3", "--threads=1")["stages"][0]["width"] == 3
    measured = plan(cluster.address, "--analyze")
    assert measured["stages"][0]["width"] == 2
    assert measured["crossings"][0]["kind"] == "hash" and measured["crossings"][0]["bytes"] > 0
    assert output_of(folder) == "old\n"


def test_every_demand_takes_a_client(cluster, hr, tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_PIECE_BYTES", "2000")
    folder = write_job(tmp_path)
    options = {"cluster": cluster.client, "spill_dir": folder / "spill"}
    sales = hr.scan_csv(folder / "in.csv")
    totals = sales.group_by("item").agg(n="sum(n)")
    table = totals.collect()

    assert totals.collect(**options) == table
    assert [
        row for batch in totals.iter_batches(**options) for row in batch.to_pylist()
    ] == table.to_pylist()
    assert totals.head(3, **options) == table[:3]
    assert totals.count(**options) == 101
    assert hr.from_arrow(table).sort("n").collect(**options) == table.sort_by("n")
    assert hr.from_arrow(table.to_reader()).limit(7).collect(**options) == table[:7]
    assert totals.cache(**options).collect() == table
    assert json.loads(totals.explain(format="json", **options))["stages"][0]["width"] == 2
    totals.write_csv(folder / "out.csv", **{**options, "cluster": cluster.address})
    assert output_of(folder) == expected()

    stamped = sales.map(lambda row: {"process": os.getpid()}, schema={"process": "int"})
    with pytest.warns(hr.HeadraceWarning, match="not declared pure"):
        processes = set(stamped.collect(**options)["process"].to_pylist())
    assert processes <= {process.pid for process in cluster.processes[1:]}
    assert cluster.client.status == "running"


def test_faults_in_python(cluster, hr, tmp_path):
    folder = write_job(tmp_path, rows=SALES.replace(",700\n", ",seven\n"))
    options = {"cluster": cluster.client, "spill_dir": folder / "spill"}
    sales = hr.scan_csv(folder / "in.csv", schema={"item": "string", "n": "int"})
    with pytest.raises(hr.DataError) as local:
        sales.collect()
    with pytest.raises(hr.DataError) as remote:
        sales.collect(**options)
    assert (str(remote.value), remote.value.line) == (str(local.value), local.value.line)

    def through(body):
        rows = hr.scan_csv(folder / "in.csv", schema={"n": "string"})
        return rows.map_batches(body, reads=["n"], writes={"m": "int"}, pure=True)

    with pytest.raises(hr.BodyError, match="ZeroDivisionError"):
        through(lambda batch: 1 / 0).collect(**options)
    lock = threading.Lock()
    with pytest.raises(hr.HeadraceError, match="cannot be sent to the workers"):
        through(lambda batch: lock).collect(**options)
    with pytest.raises(hr.ClusterError, match="cannot load the body of `map_batches"):
        through(eventually).collect(**options)
    with pytest.raises(TypeError, match="a Dask client or an address"):
        sales.collect(cluster=2)
    assert output_of(folder) == "old\n"


def test_a_local_cluster_from_python_finds_the_callers_modules(hr, tmp_path, monkeypatch):
    folder = write_job(tmp_path)
    write_files(tmp_path, {"lib/only_here.py": "def copy(batch): return {'m': batch['n']}\n"})
    monkeypatch.syspath_prepend(tmp_path / "lib")
    body = __import__("only_here").copy
    rows = hr.scan_csv(folder / "in.csv").map_batches(
        body, reads=["n"], writes={"m": "int"}, pure=True
    )
    assert rows.collect(cluster="local:2") == rows.collect()
