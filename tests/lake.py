"""What the tests of Delta tables share: one table, as Headrace, `deltalake` and its log show it.

PYTEST_DONT_REWRITE, as tests import it before they name it as a plugin.
"""

import contextlib
import json
import os
import select
import subprocess
import time
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from databases import plan, transform, write_job
from harness import HEADRACE, SANITIZED, headrace, split_words

from tests.delta_peer import deltalake

needs_python = pytest.mark.skipif(SANITIZED, reason="needs the Python package")

OPEN = "table = DeltaTable(path, version=version, storage_options=options)\n"
QUERY = "pa.table(QueryBuilder().register('t', table).execute(query).read_all())"


def node(kind, name, input, /, **config):
    reads = "inputs" if kind in ("merge", "sql") else "input"
    return {"type": kind, "name": name, reads: input, "config": config}


def source(name="rows", **config):
    return {"type": "source", "name": name, "config": config}


def words(*ids, word="old"):
    return pa.table({"id": pa.array(ids, pa.int64()), "word": pa.array([word] * len(ids), "str")})


def rows_of(table):
    """Tuples in a fixed order, whatever the order of the files."""
    rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    return sorted(rows, key=lambda row: [(cell is None, cell) for cell in row])


def assert_equal_tables(actual, expected):
    """The rows have an `id`. Values are compared as text, in which NaN is NaN and -0 is not 0."""
    assert sorted(actual.column_names) == sorted(expected.column_names), actual.column_names

    def values(table, field):
        ids, cells = table["id"].to_pylist(), table[field.name].cast(field.type).to_pylist()
        return sorted(zip(ids, map(repr, cells), strict=True))

    for field in expected.schema:
        found, wanted = values(actual, field), values(expected, field)
        assert found == wanted, f"{field.name}: {str(found)[:2000]} is not {str(wanted)[:2000]}"


def start(folder, *flags):
    """Starts job.yaml, and does not wait for it."""
    arguments, variables = split_words(flags)
    return subprocess.Popen(
        [HEADRACE, "run", "job.yaml", *arguments],
        cwd=folder,
        env={**os.environ, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


class Lake:
    """A table, and the folder in which its jobs run. With `bucket`, the table lies there."""

    def __init__(self, folder, name="t", bucket=None):
        self.folder, self.name, self.bucket = folder, name, bucket
        self.path = f"{bucket.url}/{name}" if bucket else folder / name
        self.log = folder / name / "_delta_log"

    # Headrace.

    def source(self, name="rows", **config):
        return source(name, type="delta", path=str(self.path), **config)

    def sink(self, input="rows", name="out", **config):
        return node("sink", name, input, type="delta", path=str(self.path), **config)

    def given(self, rows, name="rows"):
        pq.write_table(pa.table(rows), self.folder / f"{name}.parquet")
        return source(name, path=f"{name}.parquet")

    def call(self, *nodes, flags=(), **settings):
        write_job(self.folder, list(nodes), **settings)
        return headrace("run", "job.yaml", "--report", "report.json", *flags, cwd=self.folder)

    def run(self, *nodes, exit_code=0, **settings):
        """Gives the report."""
        done = self.call(*nodes, **settings)
        assert done.returncode == exit_code, done.stderr
        return json.loads((self.folder / "report.json").read_text())

    def refuses(self, code, *nodes, **settings):
        """The job must fail with that code, and commit nothing. Gives the error's text."""
        before = self.log_names()
        done = self.call(*nodes, **settings)
        assert done.returncode in (1, 3, 4), f"exit code {done.returncode}: {done.stderr}"
        error = json.loads((self.folder / "report.json").read_text())["error"]
        assert error["code"] == code, done.stderr
        assert self.log_names() == before, "the log has changed"
        # Without the job's own lines, which would hold any name that a test looks for.
        lines = error["text"].replace(str(self.folder), "").splitlines()
        return "\n".join(line for line in lines if not line.partition("|")[0].strip().isdigit())

    def write(self, rows, flags=(), **config):
        """Gives the report's entry for the table."""
        [entry] = self.run(self.given(rows), self.sink(**config), flags=flags)["tables"]
        return entry

    def refuses_write(self, code, rows, flags=(), **config):
        return self.refuses(code, self.given(rows), self.sink(**config), flags=flags)

    def reading(self, where=None, **config):
        steps = [transform(f"filter {where}")] if where else []
        out = node("sink", "out", "kept" if where else "rows", path="read.parquet")
        return [self.source(**config), *steps, out]

    def read(self, where=None, flags=(), **config):
        self.run(*self.reading(where, **config), flags=flags)
        return pq.ParquetFile(self.folder / "read.parquet").read()

    def refuses_read(self, code, **config):
        return self.refuses(code, *self.reading(**config))

    def planned(self, where=None, **config):
        write_job(self.folder, self.reading(where, **config))
        return plan(self.folder)["rows"]

    @contextlib.contextmanager
    def held(self, *nodes, **settings):
        """The job is planned before the block, and commits after it. Yields its future report.

        A Source on a named pipe holds it up. That Source has a Sink of its own, named `gate`.
        """
        folder = self.folder / "held"
        folder.mkdir()
        os.mkfifo(pipe := folder / "pipe.csv")
        gate = source("pipe", path=str(pipe), schema=[{"name": "n", "type": "int"}])
        gate_sink = node("sink", "gate", "pipe", path=str(folder / "gate.csv"))
        write_job(folder, [*nodes, gate, gate_sink], **settings)
        report, written = {}, folder / "report.json"
        # While this end is open, the pipe keeps its bytes and its reader sees no end.
        with (
            open(pipe, "r+b", buffering=0) as keeper,
            start(folder, "--base-dir", self.folder, "--report", written) as process,
        ):
            try:
                while not written.exists():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.002)
                assert json.loads(written.read_text())["outcome"] == "running", written.read_text()
                yield report
                keeper.write(b"n\n1\n")
                while process.poll() is None and _has_unread_bytes(keeper):
                    time.sleep(0.002)
                keeper.close()
                said = process.communicate(timeout=120)[1]
            finally:
                process.kill()
        assert process.returncode >= 0 and "Sanitizer" not in said, said
        report.update(json.loads(written.read_text()))

    # deltalake.

    def _place(self):
        store = self.bucket and self.bucket.store
        options = store and {**store.variables(store.endpoint), "AWS_ALLOW_HTTP": "true"}
        return {"path": self.path, "options": options}

    def they(self, code, version=None, **values):
        """Runs code in which `table` is this table."""
        return deltalake(OPEN + code, version=version, **self._place(), **values)

    def they_write(self, rows, **settings):
        code = "write_deltalake(path, rows, storage_options=options, **settings)"
        deltalake(code, rows=pa.table(rows), settings=settings, **self._place())

    def they_merge(self, rows):
        code = "table.merge(rows, 's.id = t.id', source_alias='s', target_alias='t')"
        code += ".when_matched_update_all().when_not_matched_insert_all().execute()"
        self.they(code, rows=rows)

    def they_read(self, version=None):
        """With its own Parquet reader. `to_pyarrow_table` uses pyarrow's."""
        return self.they(QUERY, version, query="SELECT * FROM t")

    def rows(self, version=None):
        """The rows, on which both readers must agree."""
        ours = self.read(**({} if version is None else {"version": version}))
        theirs = self.they_read(version)
        assert ours.column_names == theirs.column_names, (ours.schema, theirs.schema)
        assert rows_of(ours) == rows_of(theirs), f"{rows_of(ours)} is not {rows_of(theirs)}"
        return rows_of(ours)

    # The log, read and written without either.

    def log_names(self):
        if self.bucket:
            return [key.split("/")[-1] for key in self.bucket.keys(f"{self.name}/_delta_log/")]
        return sorted(os.listdir(self.log)) if self.log.is_dir() else []

    def _numbered(self, ending):
        return [int(name[:20]) for name in self.log_names() if name[20:] == ending]

    def versions(self):
        return self._numbered(".json")

    def checkpoints(self):
        return self._numbered(".checkpoint.parquet")

    def commit_path(self, version):
        return self.log / f"{version:020}.json"

    def actions(self, version):
        return [json.loads(line) for line in self.commit_path(version).read_text().splitlines()]

    def all(self, kind, version=None):
        """The actions of one kind, in one commit or in all."""
        versions = self.versions() if version is None else [version]
        return [each[kind] for at in versions for each in self.actions(at) if kind in each]

    def live(self):
        """Each live file's `add`, by its path on disk."""
        gone = {unquote(remove["path"]) for remove in self.all("remove")}
        adds = {unquote(add["path"]): add for add in self.all("add")}
        return {name: add for name, add in adds.items() if name not in gone}

    def fields(self):
        schema = json.loads(self.all("metaData")[-1]["schemaString"])
        return {field["name"]: field["type"] for field in schema["fields"]}

    def commit(self, *actions, version=None):
        version = max(self.versions(), default=-1) + 1 if version is None else version
        self.log.mkdir(parents=True, exist_ok=True)
        self.commit_path(version).write_text("".join(json.dumps(each) + "\n" for each in actions))

    def edit(self, kind, change):
        """Calls `change` on each action of one kind, and writes the commits again."""
        for version in self.versions():
            actions = self.actions(version)
            for each in actions:
                if kind in each:
                    change(each[kind])
            self.commit(*actions, version=version)

    def alter(self, protocol=None, properties=None, first_field=None):
        """Commits a protocol, the table's properties, or keys for its first column."""
        metadata = self.all("metaData")[-1]
        schema = json.loads(metadata["schemaString"])
        schema["fields"][0].update(first_field or {})
        metadata.update(schemaString=json.dumps(schema), configuration=properties or {})
        self.commit({"metaData": metadata}, *([{"protocol": protocol}] if protocol else []))

    def drop_commits_before(self, version):
        for each in self.versions():
            if each < version:
                self.commit_path(each).unlink()


def _has_unread_bytes(pipe):
    return bool(select.select([pipe], [], [], 0)[0])


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path)
