"""No half file appears, and a run leaves nothing but its outputs."""

import fcntl
import gzip
import json
import os
import random
import resource
import signal
import stat
import struct
import subprocess
import time

import pytest
from harness import HEADRACE, IN_PIECES, headrace, read_files, write_files

SPLIT = {"path": "out/rows.csv", "split": {"max_records": 2}}


def job(folder, *sinks, name="job", text="a", rows=3, source=None):
    """Writes NAME.csv and NAME.yaml, and returns what one whole output holds."""
    data = "text\n" + f"{text}\n" * rows
    config = (source or {"path": f"{name}.csv"}) | {"schema": [{"name": "text", "type": "string"}]}
    nodes = [{"type": "source", "name": "in", "config": config}]
    for number, sink in enumerate(sinks):
        nodes.append({"type": "sink", "name": f"sink{number}", "input": "in", "config": sink})
    write_files(folder, {f"{name}.csv": data, f"{name}.yaml": json.dumps({"nodes": nodes})})
    return data.encode()


def run(folder, name="job", exit_code=0, **options):
    done = headrace("run", f"{name}.yaml", cwd=folder, **options)
    assert done.returncode == exit_code, done.stderr
    return done


@pytest.fixture
def start(tmp_path):
    """Starts runs that end with the test at the latest."""
    started = []

    def start_run(name="job"):
        command = [HEADRACE, "run", f"{name}.yaml", "--quiet"]
        started.append(subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL))
        return started[-1]

    yield start_run
    for process in started:
        process.kill()
        process.wait()


def start_held_run(folder, start):
    """A run that stays alive with a staged output, until someone reads its pipe."""
    os.mkfifo(folder / "pipe.csv")
    data = job(folder, {"path": "out/held.csv"}, {"path": "pipe.csv"}, name="held")
    process = start("held")
    deadline = time.monotonic() + 60
    while not list(folder.glob("out/.*/1")):
        assert time.monotonic() < deadline and process.poll() is None
        time.sleep(0.005)
    return process, data


def limited(kind, value):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (value, value))

    return {"preexec_fn": apply}


def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(tmp_path):
    job(tmp_path, {"path": "new.csv"}, {"path": "old.csv"})
    (tmp_path / "old.csv").touch()
    (tmp_path / "old.csv").chmod(0o464)
    run(tmp_path, umask=0o027)
    assert stat.S_IMODE((tmp_path / "new.csv").stat().st_mode) == 0o640
    assert stat.S_IMODE((tmp_path / "old.csv").stat().st_mode) == 0o464


def test_a_link_stays_and_its_target_is_replaced(tmp_path):
    data = job(tmp_path, {"path": "link.csv"})
    (tmp_path / "link.csv").symlink_to("elsewhere/real.csv")
    run(tmp_path)
    assert (tmp_path / "link.csv").is_symlink()
    assert read_files(tmp_path / "elsewhere") == {"real.csv": data}


@pytest.mark.parametrize("paths", [["here/job.csv"], ["link.csv"], ["out.csv", "here/out.csv"]])
def test_links_hide_no_clash(paths, tmp_path):
    job(tmp_path, *({"path": path} for path in paths))
    (tmp_path / "here").symlink_to(".")
    (tmp_path / "link.csv").symlink_to("job.csv")
    assert "E322" in run(tmp_path, exit_code=1).stderr


def test_devices_and_descriptors_are_written_into(tmp_path):
    paths = ["/dev/null", "/dev/null", "/dev/stdout"]
    data = job(tmp_path, *({"type": "csv", "path": path} for path in paths))
    assert run(tmp_path).stdout.encode() == data
    assert stat.S_ISCHR(os.stat("/dev/null").st_mode)


def test_a_dry_run_leaves_no_folder(tmp_path):
    job(tmp_path, SPLIT)
    done = headrace("run", "job.yaml", "--dry-run", "-n", "3", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(os.listdir(tmp_path)) == ["job.csv", "job.yaml"]


def test_a_failed_write_names_the_output_and_changes_nothing(tmp_path):
    job(tmp_path, {"path": "old.csv"}, {"path": "new/deep/big.json"}, rows=2000)
    write_files(tmp_path, {"old.csv": "yesterday"})
    before = read_files(tmp_path)
    done = run(tmp_path, exit_code=4, **limited(resource.RLIMIT_FSIZE, 10_000))
    assert "new/deep/big.json: File too large" in done.stderr
    assert read_files(tmp_path) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("path", "cause"), [("job.csv/out.csv", "Not a directory"), ("folder.csv", "Is a directory")]
)
def test_a_path_that_cannot_be_a_file_is_named(path, cause, tmp_path):
    job(tmp_path, {"path": path})
    (tmp_path / "folder.csv").mkdir()
    assert f"{path}: {cause}" in run(tmp_path, exit_code=4).stderr


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_an_unwritable_folder_is_named(tmp_path):
    job(tmp_path, {"path": "out/rows.csv"})
    (tmp_path / "out").mkdir(0o555)
    assert "out/rows.csv: Permission denied" in run(tmp_path, exit_code=4).stderr


def test_a_rerun_removes_only_its_own_surplus_parts(tmp_path):
    job(tmp_path, SPLIT, rows=8)
    run(tmp_path)
    out = tmp_path / "out"
    try:
        os.setxattr(out, "user.probe", b"")
    except OSError:
        pytest.skip("this file system has no extended attributes")
    write_files(out, {"rows_0003.csv": "edited", "rows_0005.csv": "theirs", "rows_2.csv": "other"})
    data = job(tmp_path, SPLIT, rows=1)
    before = read_files(out)
    said = run(tmp_path, exit_code=4).stderr
    assert "E566" in said and "rows_0003.csv" in said and "replace_all" in said
    assert read_files(out) == before

    (out / "rows_0003.csv").unlink()
    (out / "rows_0005.csv").unlink()
    run(tmp_path)
    assert read_files(out) == {"rows_0001.csv": data, "rows_2.csv": b"other"}


def test_replace_all_removes_every_surplus_part(tmp_path):
    write_files(tmp_path, {"out/rows_0005.csv": "theirs", "out/rows_2.csv": "other"})
    data = job(tmp_path, SPLIT | {"if_exists": "replace_all"}, rows=1)
    run(tmp_path)
    assert read_files(tmp_path / "out") == {"rows_0001.csv": data, "rows_2.csv": b"other"}
    job(tmp_path, {"path": "one.csv", "if_exists": "replace_all"})
    assert "E571" in run(tmp_path, exit_code=1).stderr


@pytest.mark.parametrize("part", ["rows_0001.csv", "rows_0009.csv"])
@pytest.mark.parametrize("reads_link", [False, True])
def test_a_part_that_is_a_link_costs_no_input(part, reads_link, tmp_path):
    source = {"path": f"out/{part}" if reads_link else "job.csv"}
    data = job(tmp_path, SPLIT | {"if_exists": "replace_all"}, source=source)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / part).symlink_to("../job.csv")
    run(tmp_path, exit_code=1 if reads_link or part == "rows_0001.csv" else 0)
    assert (tmp_path / source["path"]).read_bytes() == data


READ_BY_THE_JOB = {
    "columns.yaml": "[{name: text, type: string}]",
    "rules/words.cxl": 'let END = "!"',
    "loud.comp.yaml": """
_compose: {name: loud, inputs: {rows: {}}, outputs: {rows: shout}}
nodes:
  - type: transform
    name: shout
    input: rows
    config: {cxl: "use words\\nemit text = text + words.END"}
""",
    "bodies.py": "def same(row): return row",
    "in.csv": "text\na\n",
}


@pytest.mark.parametrize("route", ["sink", "letters", "profile"])
@pytest.mark.parametrize("victim", [*READ_BY_THE_JOB, "job.yaml"])
def test_no_file_that_the_job_reads_is_replaced(victim, route, tmp_path):
    paths = {"sink": "out.csv", "letters": "dead.csv", "profile": "trace.json", route: "link"}
    body = {"function": "bodies:same", "schema": "columns.yaml"}
    nodes = [
        {"type": "source", "name": "a", "config": {"path": "in.csv", "schema": "columns.yaml"}},
        {"type": "composition", "name": "b", "input": "a", "use": "loud.comp.yaml"},
        {"type": "function", "name": "c", "input": "b", "config": body},
        {
            "type": "sink",
            "name": "d",
            "input": "c",
            "config": {"path": paths["sink"], "type": "csv"},
        },
    ]
    errors = {"strategy": "continue", "dlq": {"path": paths["letters"]}}
    files = READ_BY_THE_JOB | {"job.yaml": json.dumps({"nodes": nodes, "error_handling": errors})}
    write_files(tmp_path, files)
    (tmp_path / "link").symlink_to(victim)
    words = ["run", "--profile", "link"] if route == "profile" else ["check"]
    done = headrace(*words, "job.yaml", cwd=tmp_path)
    assert done.returncode == 1 and "E322" in done.stderr and victim in done.stderr, done.stderr
    assert (tmp_path / victim).read_text() == files[victim]


def test_a_profile_spoils_no_output_and_no_hard_link(tmp_path):
    data = job(tmp_path, {"path": "out.csv"})
    os.link(tmp_path / "job.csv", tmp_path / "hard.json")
    for path in ("out.csv", "hard.json"):
        assert "E322" in headrace("run", "job.yaml", "--profile", path, cwd=tmp_path).stderr
    assert (tmp_path / "job.csv").read_bytes() == data


@pytest.mark.parametrize("way", [[], IN_PIECES], ids=["local", "cluster"])
@pytest.mark.parametrize("name", ["dead.csv", "dead.csv.gz"])
def test_only_dead_letters_make_way_for_dead_letters(name, way, tmp_path):
    def run_on(cell):
        write_files(tmp_path, {"in.csv": f"n\n1\n2\n{cell}\n"})
        return headrace("run", "job.yaml", *way, cwd=tmp_path)

    source = {"path": "in.csv", "schema": [{"name": "n", "type": "int"}]}
    nodes = [
        {"type": "source", "name": "in", "config": source},
        {"type": "sink", "name": "out", "input": "in", "config": {"path": "out.csv"}},
    ]
    errors = {"strategy": "continue", "dlq": {"path": name}}
    mine = gzip.compress(b"my,own\n") if name.endswith(".gz") else b"my,own\n"
    pipeline = json.dumps({"nodes": nodes, "error_handling": errors})
    write_files(tmp_path, {"job.yaml": pipeline, name: mine})
    assert "E567" in run_on("x").stderr and not (tmp_path / "out.csv").exists()
    assert run_on(3).returncode == 0
    assert (tmp_path / name).read_bytes() == mine

    (tmp_path / name).unlink()
    assert [run_on(cell).returncode for cell in ("x", "y", 3)] == [2, 2, 0]
    assert not (tmp_path / name).exists()


ACL = "system.posix_acl_access"


def set_acl(path, attribute=ACL):
    """The owner and one more user may read and write, and the owning group may not."""
    entries = [(1, 6, -1), (2, 6, 4242), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, acl)
    except OSError:
        pytest.skip("this file system has no ACLs")
    return acl


@pytest.mark.parametrize("way", [[], IN_PIECES], ids=["local", "cluster"])
def test_a_replaced_file_keeps_its_acl_and_inherits_none(way, tmp_path):
    job(tmp_path, *({"path": f"out/{name}.csv"} for name in ("with", "without", "new")))
    out = tmp_path / "out"
    write_files(out, {"with.csv": "old", "without.csv": "old"})
    acl = set_acl(out / "with.csv")
    set_acl(out, "system.posix_acl_default")
    assert headrace("run", "job.yaml", *way, cwd=tmp_path).returncode == 0
    assert os.getxattr(out / "with.csv", ACL) == os.getxattr(out / "new.csv", ACL) == acl
    assert ACL not in os.listxattr(out / "without.csv")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner_and_group(tmp_path):
    job(tmp_path, {"path": "out.csv"})
    (tmp_path / "out.csv").touch()
    os.chown(tmp_path / "out.csv", 4242, 4343)
    run(tmp_path)
    status = (tmp_path / "out.csv").stat()
    assert (status.st_uid, status.st_gid) == (4242, 4343)


def test_staging_is_private_and_locked_by_a_file(tmp_path, start):
    process, data = start_held_run(tmp_path, start)
    (staging,) = (tmp_path / "out").iterdir()
    assert stat.S_IMODE(staging.stat().st_mode) == 0o700
    with open(staging / "in-use") as lock, pytest.raises(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)

    # Rights are those of the file as it is when it is replaced.
    (tmp_path / "out/held.csv").touch(0o600)
    assert (tmp_path / "pipe.csv").read_bytes() == data
    assert process.wait(60) == 0
    assert stat.S_IMODE((tmp_path / "out/held.csv").stat().st_mode) == 0o600


def test_a_live_run_is_left_alone(tmp_path, start):
    process, data = start_held_run(tmp_path, start)
    other = job(tmp_path, {"path": "out/other.csv"}, text="b")
    run(tmp_path)
    assert (tmp_path / "pipe.csv").read_bytes() == data
    assert process.wait(60) == 0
    assert (tmp_path / "pipe.csv").is_fifo()
    assert read_files(tmp_path / "out") == {"held.csv": data, "other.csv": other}


def test_a_dead_run_is_cleared_away(tmp_path, start):
    process, _ = start_held_run(tmp_path, start)
    process.kill()
    process.wait()
    job(tmp_path, {"path": "out/other.csv"})
    run(tmp_path)
    assert os.listdir(tmp_path / "out") == ["other.csv"]


def test_an_interrupted_run_cleans_up_even_while_it_waits_for_a_reader(tmp_path, start):
    process, _ = start_held_run(tmp_path, start)
    time.sleep(0.1)
    process.terminate()
    assert process.wait(10) == 130
    assert not (tmp_path / "out").exists()


def test_a_closed_standard_output_is_no_error(tmp_path):
    job(tmp_path, {"type": "csv", "path": "/dev/stdout"}, rows=200_000)
    command = [HEADRACE, "run", "job.yaml", "--quiet"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=tmp_path, stdout=pipe, stderr=pipe) as process:
        assert process.stdout.readline() == b"text\n"
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_killed_runs_leave_old_or_whole_outputs(tmp_path, start):
    names = ["a.csv", "b.csv"]
    new = job(tmp_path, *({"path": f"out/{name}"} for name in names), rows=300_000)
    began = time.monotonic()
    run(tmp_path)
    seconds = time.monotonic() - began
    rng = random.Random(1)
    for _ in range(25):
        write_files(tmp_path / "out", dict.fromkeys(names, "old"))
        process = start()
        time.sleep(rng.uniform(0, seconds))
        process.kill()
        process.wait()
        assert all((tmp_path / "out" / name).read_bytes() in (b"old", new) for name in names)
    run(tmp_path)
    assert sorted(os.listdir(tmp_path / "out")) == names


def test_rival_runs_never_mix_their_parts(tmp_path, start):
    part_counts = {"a": 40, "b": 41, "c": 39}
    for text, count in part_counts.items():
        job(tmp_path, SPLIT, name=text, text=text, rows=2 * count)
    for _ in range(4):
        assert [process.wait(120) for process in list(map(start, part_counts))] == [0, 0, 0]
        parts = list(read_files(tmp_path / "out").values())
        winner = parts[0].split()[1].decode()
        assert parts == [f"text\n{winner}\n{winner}\n".encode()] * part_counts[winner]


def test_many_outputs_need_few_handles(tmp_path):
    inputs = {f"in/{number}/rows.csv": f"text\n{number}\n".encode() for number in range(300)}
    write_files(tmp_path, inputs)
    per_file = {"type": "csv", "path": "each/{source_path}", "sort_order": ["text"]}
    job(tmp_path, per_file, SPLIT, source={"glob": "in/*/rows.csv"})
    run(tmp_path, **limited(resource.RLIMIT_NOFILE, 64))
    assert read_files(tmp_path / "each") == inputs
    assert len(os.listdir(tmp_path / "out")) == 150
