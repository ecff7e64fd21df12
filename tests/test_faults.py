"""Makes the Nth call of each kind go wrong, for every N, and checks what the run leaves."""

import errno
import itertools
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
from harness import (
    BUILD,
    HEADRACE,
    SANITIZED,
    headrace,
    read_files,
    without_letter_ids,
    write_files,
)

SOURCE = """
  - type: source
    name: sales
    config:
      glob: in/*.csv
      schema: [{name: dept, type: string}, {name: n, type: int}]
"""

# Two folders, one of them new; a split Sink that had more parts yesterday; dead letters.
SINKS = f"""
error_handling: {{strategy: continue, dlq: {{path: out/dead.csv}}}}
nodes: {SOURCE}
  - {{type: sink, name: all, input: sales, config: {{path: out/all.csv}}}}
  - {{type: sink, name: copy, input: sales, config: {{path: out/new/copy.json}}}}
  - {{type: sink, name: cut, input: sales, config: {{path: out/p.csv, split: {{max_records: 4}}}}}}
"""

# A fan-out whose branches meet again, and each step that holds rows.
HOLDING = f"""
error_handling: {{strategy: continue, dlq: {{path: out/dead.csv}}}}
nodes: {SOURCE}
  - type: aggregate
    name: totals
    input: sales
    config:
      group_by: [dept]
      cxl: |
        emit middle = median(n)
        emit kinds = count_distinct(n)
  - type: combine
    name: joined
    input: {{s: sales, t: totals}}
    config:
      where: s.dept == t.dept
      cxl: |
        emit s.*
        emit middle = t.middle
        emit kinds = t.kinds
  - type: transform
    name: shares
    input: joined
    config: {{analytic_window: {{group_by: [dept]}}, cxl: emit total = $window.sum(n)}}
  - {{type: transform, name: unique, input: shares, config: {{cxl: distinct by n}}}}
  - {{type: sort, name: sorted, input: unique, config: {{by: [n]}}}}
  - {{type: sink, name: out, input: sorted, config: {{path: out/all.csv}}}}
"""

# A file that is not in its declared order, so that the run starts again.
REPAIR = f"""
error_handling: {{strategy: continue, dlq: {{path: out/dead.csv}}}}
nodes: {SOURCE}      sort_order: [n]
  - {{type: sink, name: out, input: sales, config: {{path: out/all.csv}}}}
"""

JOBS = {"sinks": SINKS, "holding": HOLDING, "repair": REPAIR}
CAUSES = {
    "write": errno.ENOSPC,
    "read": errno.EIO,
    "sync": errno.EIO,
    "rename": errno.EIO,
    "create": errno.EDQUOT,
    "open": errno.EMFILE,
    "remove": errno.EIO,
}
INVALID, DEAD_LETTERS, IO_ERROR, INTERRUPTED = 1, 2, 4, 130


def sales(rows, bad):
    lines = (f"{'ab'[n % 2]},{n * 7 % 10}\n" for n in range(rows))
    return f"dept,n\n{''.join(lines)}a,{bad}\n"


class Night:
    """A job that ran yesterday, and has other input today."""

    def __init__(self, folder, pipeline, rows=5, spilling=True):
        self.folder = folder
        self.out = folder / "out"
        self.variables = {"HEADRACE_FORCE_SPILL": str(int(spilling))}
        self.command = [HEADRACE, "run", "job.yaml", "--threads=2", "--spill-dir=spill"]
        (folder / "spill").mkdir()
        write_files(folder, {"job.yaml": pipeline, "in/a.csv": sales(rows + 6, "yesterday")})
        self.run_cleanly()
        shutil.rmtree(self.out / "new", ignore_errors=True)
        self.old = self.outputs()
        shutil.copytree(self.out, folder / "yesterday")
        write_files(folder, {"in/a.csv": sales(rows, "today")})
        self.run_cleanly()
        self.new = self.outputs()

    def outputs(self):
        return {name: without_letter_ids(data) for name, data in read_files(self.out).items()}

    def start(self, variables=None, **options):
        """Puts yesterday's outputs back first, but leaves what a dead run left."""
        for name in self.new:
            (self.out / name).unlink(missing_ok=True)
        shutil.copytree(self.folder / "yesterday", self.out, dirs_exist_ok=True)
        return subprocess.Popen(
            self.command,
            cwd=self.folder,
            env=os.environ | self.variables | (variables or {}),
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, variables=None, **options):
        shutil.rmtree(self.out)
        process = self.start(variables, **options)
        try:
            said = process.communicate(timeout=120)[1]
        finally:
            process.kill()
        return process.returncode, said

    def run_cleanly(self):
        done = headrace(*self.command[1:], cwd=self.folder, env=self.variables)
        assert done.returncode == DEAD_LETTERS, done.stderr

    def sweep(self, call, effect):
        """The exit code and messages of a run for each call that the job makes."""
        for number in itertools.count(1):
            code, said = self.run(
                {
                    "LD_PRELOAD": str(BUILD / "libfaults.so"),
                    "FAULT_CALL": call,
                    "FAULT_NUMBER": str(number),
                    "FAULT_EFFECT": effect,
                    "FAULT_ERRNO": str(CAUSES.get(call, 0)),
                }
            )
            print(number, code, said)
            if "fault injected" not in said:
                assert number > 1 and code == DEAD_LETTERS
                return
            yield code, said

    def check_is(self, outputs):
        assert self.outputs() == outputs
        folders = {path.name for path in self.out.rglob("*") if path.is_dir()}
        assert folders == {os.path.dirname(name) for name in outputs} - {""}
        assert not os.listdir(self.folder / "spill")

    def check_each_is_old_or_new(self):
        found = self.outputs()
        for name in self.old | self.new:
            assert found.get(name) in (self.old.get(name), self.new.get(name)), name

    def check_failed(self, code, said, cause):
        """The message names a file and the cause, and owns up to each output that changed."""
        assert code == (INVALID if "job.yaml: " in said else IO_ERROR)
        assert re.search(rf"error.*(out|in|spill|job\.yaml)\b.*: {os.strerror(cause)}", said)
        found = self.outputs()
        if "all outputs are in place" in said:
            assert self.new.items() <= found.items() <= (self.old | self.new).items()
        elif "in place already" in said:
            listed = said.partition("in place already")[2]
            renamed = {name: data for name, data in self.new.items() if f"out/{name}" in listed}
            assert found == self.old | renamed
        else:
            self.check_is(self.old)


@pytest.mark.parametrize("effect", ["once", "lasting"])
@pytest.mark.parametrize(
    ("job", "call"),
    [("sinks", call) for call in ("write", "sync", "rename", "create", "open")]
    + [(job, call) for job in ("holding", "repair") for call in ("write", "read", "create")],
)
def test_a_failed_call_is_reported_or_overcome(job, call, effect, tmp_path):
    if SANITIZED and effect == "once":
        pytest.skip("slow, and a lasting fault takes the same paths")
    night = Night(tmp_path, JOBS[job])
    for code, said in night.sweep(call, effect):
        if code == DEAD_LETTERS:
            night.check_is(night.new)
        else:
            night.check_failed(code, said, CAUSES[call])


def test_a_surplus_part_that_cannot_be_removed_is_reported(tmp_path):
    night = Night(tmp_path, SINKS)
    code, said = next(night.sweep("remove", "once"))
    night.check_failed(code, said, CAUSES["remove"])


@pytest.mark.parametrize("effect", ["once", "lasting"])
@pytest.mark.parametrize("job", ["holding", "repair"])
def test_a_refused_reservation_only_causes_spilling(job, effect, tmp_path):
    night = Night(tmp_path, JOBS[job], rows=40, spilling=False)
    night.command.append("--batch-size=16")
    spills = 0
    for code, said in night.sweep("reserve", effect):
        assert code == DEAD_LETTERS
        night.check_is(night.new)
        spills += "spilling" in said
    assert spills > 0


@pytest.mark.parametrize("call", ["create", "write", "sync", "rename", "remove"])
def test_the_next_run_clears_up_after_a_kill_at_any_call(call, tmp_path):
    night = Night(tmp_path, SINKS)
    for code, _ in night.sweep(call, "kill"):
        assert code == -signal.SIGKILL
        night.check_each_is_old_or_new()
        night.run_cleanly()
        night.check_is(night.new)


@pytest.mark.parametrize("call", ["create", "write", "sync", "rename"])
def test_an_interrupt_at_any_call_leaves_all_old_or_all_new(call, tmp_path):
    night = Night(tmp_path, SINKS)
    for code, _ in night.sweep(call, "interrupt"):
        night.check_is({INTERRUPTED: night.old, DEAD_LETTERS: night.new}[code])


@pytest.mark.skipif(SANITIZED, reason="it would spend its time starting")
def test_runs_killed_at_random_moments_leave_no_partial_output(tmp_path):
    """HEADRACE_KILLS sets the number of runs."""
    pipeline = SINKS.replace("max_records: 4", "max_records: 10000").replace(
        "out/all.csv", "out/all.csv, sort_order: [n]"
    )
    night = Night(tmp_path, pipeline, rows=29_998)
    began = time.monotonic()
    night.run_cleanly()
    seconds = time.monotonic() - began
    rng = random.Random(1)
    kills = 0
    while kills < int(os.environ.get("HEADRACE_KILLS", 25)):
        with night.start() as process:
            time.sleep(rng.uniform(0, seconds))
            process.kill()
        kills += process.returncode == -signal.SIGKILL
        night.check_each_is_old_or_new()
    night.run_cleanly()
    night.check_is(night.new)


@pytest.mark.skipif(SANITIZED, reason="sanitizers need handles of their own")
@pytest.mark.parametrize("job", JOBS)
def test_too_few_handles_are_reported(job, tmp_path):
    night = Night(tmp_path, JOBS[job])
    for handles in range(4, 64):
        limit = (resource.RLIMIT_NOFILE, (handles, handles))
        code, said = night.run(preexec_fn=lambda limit=limit: resource.setrlimit(*limit))
        print(handles, said)
        if code == DEAD_LETTERS:
            break
        night.check_failed(code, said, errno.EMFILE)
    assert handles > 4
    night.check_is(night.new)


@pytest.mark.parametrize(
    ("full", "named"), [("out", "out/all.csv"), ("spill", "a spill file in spill")]
)
def test_a_disk_that_is_really_full_is_reported(full, named, tmp_path):
    """The small file system is mounted for one shell alone, and goes with it."""

    def on_small_disk(script):
        mount = f"mount -t tmpfs -o size=16k none {full}"
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", f"{mount} && {script}"]
        return subprocess.run([*command, HEADRACE], cwd=tmp_path, capture_output=True, text=True)

    write_files(tmp_path, {"job.yaml": REPAIR, "in/a.csv": sales(30_000, 0)})
    for folder in ("out", "spill"):
        (tmp_path / folder).mkdir()
    if not shutil.which("unshare") or on_small_disk("true").returncode != 0:
        pytest.skip("this user may not mount a file system")
    done = on_small_disk(
        'echo old > out/all.csv; HEADRACE_FORCE_SPILL=1 "$0" run job.yaml --spill-dir spill; '
        "echo $?; cat out/all.csv; find out spill -mindepth 1"
    )
    assert done.stdout.split() == ["4", "old", "out/all.csv"]
    assert f"{named}: No space left on device" in done.stderr
