"""Whatever an object store does, a run gives the right bytes, or an error and the old outputs."""

import itertools
import json
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from buckets import SCHEMA, in_every_store, in_stores, parquet_bytes, proxy_for, sales, sink, source
from databases import run, transform, write_job
from harness import HEADRACE, headrace
from stores.environment import refusing_endpoint
from stores.proxy import Fault, nth

pytest_plugins = ["buckets"]

OLD = b"old\n"
LARGE = pytest.mark.large
AZURITE = pytest.mark.xdist_group("azurite")


def copy_nodes(bucket, *outputs):
    """From in/*.csv to out/."""
    sinks = [sink(f"{bucket.url}/out/{name}.csv", name) for name in outputs]
    return [source(glob=f"{bucket.url}/in/*.csv", schema=SCHEMA), *sinks]


def is_write(request):
    return request.method in ("PUT", "POST")


def is_read(request):
    return bool(request.range) or "alt=media" in request.target


def at_last(proxy, is_counted, act):
    """Makes the proxy `act` at the last such request, when the job that has just run is repeated.
    The other requests vary with the age of the objects."""
    last, numbers = sum(map(is_counted, proxy.requests)), itertools.count(1)
    proxy.reset(lambda request: act() if is_counted(request) and next(numbers) == last else None)


@pytest.mark.parametrize(
    ("store", "fault", "outputs"),
    [
        pytest.param("s3", Fault.CUT_AFTER, "a"),
        pytest.param("s3", Fault.DENIED, "a"),
        *(pytest.param("s3", fault, "ab", marks=LARGE) for fault in Fault),
        *(
            pytest.param(store, fault, "a", marks=marks)
            for store, marks in [("gs", [LARGE]), ("az", [LARGE, AZURITE])]
            for fault in (
                Fault.UNAVAILABLE,
                Fault.DENIED,
                Fault.CUT_AFTER,
                Fault.CUT_HEAD,
                Fault.CUT_BODY,
            )
        ),
    ],
    indirect=["store"],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_fault_at_each_request(store, tmp_path, fault, outputs):
    """All are retried but a refusal, and half a head, which a client may take for a bad answer.
    Only between two objects can a run leave a mix."""
    old = {f"out/{name}.csv": OLD for name in outputs}
    new = dict.fromkeys(old, sales(4))

    def attempt(number):
        bucket, folder = store.new_bucket(), tmp_path / str(number)
        bucket.write({"in/1.csv": sales(2), "in/2.csv": sales(2, 2), **old})
        folder.mkdir()
        write_job(folder, copy_nodes(bucket, *outputs))
        with proxy_for(store) as proxy:
            proxy.reset(nth(number, fault))
            env = {**store.variables(proxy.endpoint), "HEADRACE_RETRY_SECONDS": "60"}
            done = headrace("run", "job.yaml", cwd=folder, env=env)
        spoilt = [request for request in proxy.requests if request.fault]
        left, story = bucket.read("out/"), f"{spoilt}\n{done.stderr}"
        # libcurl repeats a request unseen if a reused connection closes without an answer.
        begun_twice = [
            request.target.split("/", 2)[2].removesuffix("?uploads")
            for request in spoilt
            if fault is Fault.CUT_AFTER
            and request.reuses_connection
            and request.target.endswith("?uploads")
        ]
        assert bucket.open_uploads() in ([], begun_twice), story
        if fault is Fault.DENIED and spoilt and "headrace-staging" in spoilt[0].target:
            # GCS may refuse to remove the hidden copy.
            left = {name: data for name, data in left.items() if "/." not in name}
        if done.returncode == 0:
            assert left == new, story
        else:
            assert spoilt and fault in (Fault.DENIED, Fault.CUT_HEAD), story
            assert done.returncode == 4, story
            assert "E590" in done.stderr and bucket.url in done.stderr, story
            replaced = [name for name in left if left[name] != OLD]
            assert left == old | {name: new[name] for name in replaced} != new, story
            assert all(name in done.stderr for name in replaced), story
        return len(proxy.requests), len(spoilt), done.returncode

    count, _, _ = attempt(0)
    # Most of their time goes into pauses.
    with ThreadPoolExecutor(6) as pool:
        _, faults, exit_codes = zip(*pool.map(attempt, range(1, count + 1)), strict=True)
    assert sum(faults) > 3 and (any(exit_codes) or fault is not Fault.DENIED)


@in_every_store
def test_a_lost_answer_does_not_make_an_output_anothers(bucket, proxy, tmp_path):
    """The retry of a write that must not replace anything meets the run's own object."""
    bucket.write({"in/1.csv": sales(2)})
    rows, out = copy_nodes(bucket, "a")
    out["config"]["if_exists"] = "unique_suffix"
    run(tmp_path, rows, out)
    bucket.clear("out/")
    at_last(proxy, is_write, lambda: Fault.CUT_AFTER)
    run(tmp_path, rows, out)
    assert any(request.fault and is_write(request) for request in proxy.requests)
    assert bucket.read("out/") == {"out/a.csv": sales(2)}


@in_every_store
def test_an_output_that_appears_during_the_run_is_kept(bucket, proxy, tmp_path):
    bucket.write({"in/1.csv": sales(2)})
    rows, out = copy_nodes(bucket, "a")
    out["config"]["if_exists"] = "error"
    proxy.reset(lambda request: bucket.write({"out/a.csv": OLD}) if is_write(request) else None)
    run(tmp_path, rows, out, exit_code=4)
    assert bucket.read("out/") == {"out/a.csv": OLD}


@in_every_store
def test_a_failed_run_leaves_the_old_outputs(bucket, tmp_path):
    bucket.write({"in/1.csv": sales(2000), "out/a.csv": OLD})
    failing = transform("emit r = 1 / (n - 1999)")
    late = sink(f"{bucket.url}/out/b.csv", "b", "kept")
    run(tmp_path, *copy_nodes(bucket, "a"), failing, late, exit_code=3)
    assert bucket.read("out/") == {"out/a.csv": OLD}


@in_every_store
def test_a_refused_upload_changes_no_other_output(bucket, tmp_path):
    bucket.write({"in/1.csv": sales(2), "out/a.csv": OLD})
    (tmp_path / "local.csv").write_bytes(OLD)
    missing = f"{bucket.url}-missing/b.csv"
    nodes = [*copy_nodes(bucket, "a"), sink("local.csv", "local"), sink(missing, "z")]
    assert f"{bucket.url}-missing" in run(tmp_path, *nodes, exit_code=4).stderr
    assert bucket.read("out/") == {"out/a.csv": OLD}
    assert (tmp_path / "local.csv").read_bytes() == OLD


def test_a_signal_aborts_the_uploads(bucket, proxy, tmp_path):
    bucket.write({"in/1.csv": sales(2), "out/a.csv": OLD})
    write_job(tmp_path, copy_nodes(bucket, "a", "b"))
    is_sending = threading.Event()

    def throttle_parts(request):
        if "partNumber" not in request.target:
            return None
        is_sending.set()
        return Fault.SLOW_DOWN

    proxy.reset(throttle_parts)
    patient = ["env", "HEADRACE_RETRY_SECONDS=600", HEADRACE, "run", "job.yaml"]
    with subprocess.Popen(patient, cwd=tmp_path) as process:
        try:
            assert is_sending.wait(100) and bucket.open_uploads()
            process.send_signal(signal.SIGTERM)
            assert process.wait(100) == 130
        finally:
            process.kill()
    assert bucket.read("out/") == {"out/a.csv": OLD}


@pytest.mark.parametrize(
    ("store", "fault", "seconds"),
    [
        ("s3", Fault.SLOW_DOWN, "0.3"),
        ("s3", Fault.CUT_BEFORE, "0.3"),
        # Their clients pause for longer.
        pytest.param("gs", Fault.TOO_MANY, "2.5", marks=LARGE),
        pytest.param("az", Fault.UNAVAILABLE, "1", marks=[LARGE, AZURITE]),
    ],
    indirect=["store"],
    ids=lambda value: getattr(value, "name", value),
)
def test_retries_are_bounded(bucket, proxy, tmp_path, monkeypatch, fault, seconds):
    bucket.write({"in/1.csv": sales(2), "out/a.csv": OLD})
    monkeypatch.setenv("HEADRACE_RETRY_SECONDS", seconds)
    proxy.reset(nth(1, fault, onward=True))
    done = run(tmp_path, *copy_nodes(bucket, "a"), flags=["--report", "-"], exit_code=4)
    assert "E590" in done.stderr and bucket.url in done.stderr
    assert 2 <= len(proxy.requests) < 50
    assert json.loads(done.stdout)["retry_may_help"]
    assert bucket.read("out/") == {"out/a.csv": OLD}


def test_an_endpoint_that_takes_no_connection(tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", refusing_endpoint())
    monkeypatch.setenv("HEADRACE_RETRY_SECONDS", "0.2")
    rows = source(path="s3://data/in.csv", schema=SCHEMA)
    said = run(tmp_path, rows, sink("-"), exit_code=4).stderr
    assert "E590" in said and "s3://data/in.csv" in said and "connect" in said


@in_every_store
@pytest.mark.parametrize("way", ["path", "glob"])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_an_object_that_changes_during_the_run(bucket, proxy, tmp_path, way, kind):
    """The new version has the same size, and comes just before the last read of the old."""
    versions = [sales(3, 1), sales(3, 4)]
    if kind == "parquet":
        versions = [parquet_bytes({"dept": ["a"], "n": [n]}) for n in (1, 2)]
    assert len(versions[0]) == len(versions[1])
    bucket.write({f"in/a.{kind}": versions[0]})
    place = f"{bucket.url}/in/{'a' if way == 'path' else '*'}.{kind}"
    nodes = [source(schema=SCHEMA, **{way: place}), sink("out.csv")]
    run(tmp_path, *nodes)
    (tmp_path / "out.csv").write_bytes(OLD)
    at_last(proxy, is_read, lambda: bucket.write({f"in/a.{kind}": versions[1]}))
    said = run(tmp_path, *nodes, exit_code=4).stderr
    assert "E403" in said and f"{bucket.url}/in/a.{kind}" in said
    assert (tmp_path / "out.csv").read_bytes() == OLD


@in_every_store
def test_what_is_missing_is_named(bucket, tmp_path):
    def said(exit_code, **config):
        return run(tmp_path, source(schema=SCHEMA, **config), sink("-"), exit_code=exit_code).stderr

    bucket.write({"in/a.csv": sales(1)})
    assert f"{bucket.url}/in/b.csv" in (text := said(1, path=f"{bucket.url}/in/b.csv"))
    assert "E216" in text
    assert f"{bucket.url}/in/*.tsv" in said(1, glob=f"{bucket.url}/in/*.tsv")
    # A misspelt bucket is no empty folder.
    for way, name in [("path", "a.csv"), ("glob", "*.csv")]:
        place = {way: f"{bucket.url}-missing/in/{name}"}
        text = said(4, files={"on_no_match": "skip"}, **place)
        assert "E590" in text and f"{bucket.url}-missing" in text
        assert "bucket" in text.replace(bucket.name, "") or "container" in text


@in_stores("s3", "az")
@pytest.mark.parametrize("side", ["path", "glob", "sink"])
def test_a_wrong_key_is_refused_without_retries(bucket, proxy, tmp_path, monkeypatch, side):
    bucket.write({"in/a.csv": sales(1)})
    (tmp_path / "a.csv").write_bytes(sales(1))
    for name in ("AWS_SECRET_ACCESS_KEY", "AZURE_STORAGE_KEY"):
        monkeypatch.setenv(name, "d3Jvbmcga2V5")
    monkeypatch.setenv("HEADRACE_RETRY_SECONDS", "60")
    nodes = {
        "path": [source(path=f"{bucket.url}/in/a.csv", schema=SCHEMA), sink("-")],
        "glob": [source(glob=f"{bucket.url}/in/*.csv", schema=SCHEMA), sink("-")],
        "sink": [source(path="a.csv", schema=SCHEMA), sink(f"{bucket.url}/in/b.csv")],
    }
    said = run(tmp_path, *nodes[side], exit_code=4).stderr
    assert "E590" in said and f"{bucket.url}/in" in said
    assert any(word in said.lower() for word in ("signature", "denied", "403", "authoriz")), said
    assert len(proxy.requests) < 8
