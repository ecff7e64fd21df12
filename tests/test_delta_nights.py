"""Thirty nights of late, repeated and corrected rows, with runs that are killed at random.

The seed fixes the rows, and how far into its run each kill comes. Where a kill lands differs from
time to time, and all that is asserted must hold wherever it does.
"""

import itertools
import random
import signal
import threading
import time
from datetime import date, timedelta
from urllib.parse import unquote

import pytest
from databases import columns, write_job
from harness import SANITIZED, write_files
from lake import Lake, rows_of, source, start
from stores.proxy import Fault

pytest_plugins = ["lake", "buckets"]

NIGHTS = 12 if SANITIZED else 30
SCHEMA = columns(id="int", month="date", change="int", amount="int")
MODES = {
    "merge": {"mode": "merge", "key": ["id"], "sequence_by": "change", "partition_by": ["month"]},
    "append": {"mode": "append", "partition_by": ["month"]},
}


def nights(draw, count):
    """Each night's files, as lists of rows. Some come a few nights later than their names say."""
    changes = iter(range(10**6))
    sent, waiting = [], []

    def row(id, night):
        month = (date(2024, 3, 20) + timedelta(night)).replace(day=1)
        return (id, month, next(changes), draw.randrange(1000))

    for night in range(count):
        for part in "ab":
            rows = [row(100 * night + draw.randrange(100), night) for _ in range(8)]
            late = [row(100 * night + draw.randrange(100), night - draw.randrange(9))]
            repeated = draw.sample(sent, min(len(sent), 2))
            corrected = [row(id, id // 100) for id, *_ in draw.sample(sent, min(len(sent), 3))]
            rows += late + repeated + corrected
            draw.shuffle(rows)
            sent += rows
            delay = draw.randrange(1, 4) if part == "b" and draw.random() < 0.4 else 0
            waiting.append((min(night + delay, count - 1), f"in/{night:02}{part}.csv", rows))
        yield {name: rows for due, name, rows in waiting if due == night}


def as_csv(files):
    return {
        name: "id,month,change,amount\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
        for name, rows in files.items()
    }


def table_of(rows, mode):
    if mode == "merge":
        rows = {row[0]: row for row in sorted(rows, key=lambda row: row[2])}.values()
    return sorted(rows)


class Nightly:
    """The job, and the table as it must be after each night."""

    def __init__(self, lake, mode):
        self.lake, self.mode = lake, mode
        self.glob = f"{lake.bucket.url}/in/*.csv" if lake.bucket else "in/*.csv"
        self.sent, self.states = [], []
        self.kills = self.seen = 0
        # The seconds of the last run that reached its commit unhindered.
        self.length = None

    def receive(self, files):
        if self.lake.bucket:
            self.lake.bucket.write(as_csv(files))
        else:
            write_files(self.lake.folder, as_csv(files))
        self.sent += [row for rows in files.values() for row in rows]
        self.states.append(table_of(self.sent, self.mode))
        rows = source(glob=self.glob, schema=SCHEMA, new_files_only=True)
        write_job(self.lake.folder, [rows, self.lake.sink(**MODES[self.mode])])

    def is_done(self):
        return len(self.lake.versions()) == len(self.states)

    def look(self):
        """A reader sees whole nights. It reads each version once, as soon as it finds it."""
        for version in self.lake.versions()[self.seen :]:
            assert rows_of(self.local(version).they_read(version)) == self.states[version], version
            self.seen += 1

    def local(self, version):
        """The table, or else a copy up to that version, which deltalake reads much faster."""
        bucket, here = self.lake.bucket, Lake(self.lake.folder, self.lake.name)

        def fetch(name):
            write_files(here.path, {name: bucket.store.get(bucket.name, f"{here.name}/{name}")})

        if bucket:
            fetch(here.commit_path(version).relative_to(here.path))
            for add in here.all("add", version):
                fetch(unquote(add["path"]))
        return here

    def start(self):
        return start(self.lake.folder, "--quiet", "HEADRACE_RETRY_SECONDS=60")

    def attempt(self, *moments):
        """Starts one run for each moment, and gives whether any succeeded.

        A moment is the share of a run's length after which it is killed, or None.
        """
        had_work = not self.is_done()
        began = time.monotonic()
        runs = [self.start() for _ in moments]
        ends = []

        def watch(run, moment):
            killer = threading.Timer((moment or 0) * (self.length or 0), run.kill)
            if moment is not None:
                killer.start()
            said = run.communicate()[1]
            killer.cancel()
            ends.append((run.returncode, said, time.monotonic() - began))

        watchers = [
            threading.Thread(target=watch, args=each) for each in zip(runs, moments, strict=True)
        ]
        for watcher in watchers:
            watcher.start()
        try:
            while running := [watcher for watcher in watchers if watcher.is_alive()]:
                self.look()
                running[0].join(max((self.length or 0) / 3, 0.01))
        finally:
            for watcher in watchers:
                watcher.join()
        assert len(ends) == len(runs)
        for code, said, seconds in ends:
            assert code in (0, -signal.SIGKILL) and said == "", said
            self.kills += code != 0
            if code == 0:
                assert self.is_done()
                self.length = seconds if had_work else self.length
        return any(code == 0 for code, _, _ in ends)

    def check(self):
        """Each night is one version, and the last equals one run over all files."""
        assert self.lake.versions() == list(range(len(self.states)))
        self.look()
        full = Lake(self.lake.folder, "full")
        full.run(source(glob=self.glob, schema=SCHEMA), full.sink(**MODES[self.mode]))
        assert self.lake.rows() == rows_of(full.read()) == self.states[-1]


def play(lake, mode, runs_at_once):
    draw = random.Random(f"{mode} {runs_at_once}")
    plays = list(nights(draw, NIGHTS))
    # A first night elsewhere gives a run's length, so that the table's creation is killed too.
    trial = Nightly(Lake(lake.folder, "trial", lake.bucket), mode)
    trial.receive(plays[0])
    trial.attempt(*[None] * runs_at_once)

    job = Nightly(lake, mode)
    job.length = trial.length
    for files in plays:
        job.receive(files)
        has_succeeded = False
        # Half of the kills aim at the end of the run, where it commits.
        for earliest in (0, 0.6):
            moments = [draw.uniform(earliest, 1.05) for _ in range(runs_at_once)]
            has_succeeded = has_succeeded or job.attempt(*moments)
        assert has_succeeded or job.attempt(*[None] * runs_at_once)
    assert job.kills > 0
    job.check()


@pytest.mark.parametrize(("mode", "runs_at_once"), [("merge", 1), ("merge", 2), ("append", 1)])
def test_thirty_nights(lake, mode, runs_at_once):
    play(lake, mode, runs_at_once)


@pytest.mark.large
def test_thirty_nights_in_a_bucket(store, tmp_path, monkeypatch):
    """A killed run may leave an upload open, which the `bucket` fixture would not allow."""
    for name, value in store.variables(store.endpoint).items():
        monkeypatch.setenv(name, value)
    play(Lake(tmp_path, bucket=store.new_bucket()), "append", runs_at_once=2)


def test_a_kill_at_each_request_that_writes(store, proxy, tmp_path):
    job = Nightly(Lake(tmp_path, bucket=store.new_bucket()), "merge")
    for files in nights(random.Random(1), 2):
        job.receive(files)
        allowed = 0
        while not job.is_done():
            writes, runs, started = itertools.count(), [], threading.Event()

            def kill(request, writes=writes, runs=runs, started=started, allowed=allowed):
                if request.method in ("PUT", "POST") and next(writes) >= allowed:
                    started.wait()
                    runs[0].kill()
                    return Fault.CUT_BEFORE
                return None

            proxy.reset(kill)
            runs.append(job.start())
            started.set()
            said = runs[0].communicate()[1]
            assert runs[0].returncode in (0, -signal.SIGKILL) and said == "", said
            job.look()
            allowed += 1
        # At least one data file and the commit.
        assert allowed > 2
    proxy.reset()
    job.check()
