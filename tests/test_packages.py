"""The packages work on a machine that has neither the checkout nor its environment.

Commands run with no environment variable. Where the system lets a user have a mount namespace, both
folders are hidden from them too. Either way, the loader's log must show no file from there.
"""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from harness import ROOT, SANITIZED, headrace, write_files
from postgres import running_server
from stores.minio import running_minio
from stores.web import Web

pytestmark = [
    pytest.mark.skipif(SANITIZED, reason="packages are made of the release build"),
    pytest.mark.xdist_group("packages"),
]

ENVIRONMENT = Path(sys.prefix).resolve()
GLIBC = re.compile(r"(ld-linux[-\w]*|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d+")
HIDING = 'mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && shift 2 && exec "$@"'
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
TOTALS = (
    "department,orders,revenue,last_sale\nbooks,4,137.49,2024-03-04\ngarden,3,86.70,2024-03-04\n"
    "kitchen,4,200.10,2024-03-04\ntoys,2,68.60,2024-03-03\n"
)
SALES_IN_PYTHON = """
import headrace as hr

schema = {"department": "string", "day": "date", "quantity": "int", "unit_price": "decimal",
          "status": "string"}
paid = hr.scan_csv("data/sales.csv", schema=schema).filter(hr.col("status") == "paid")
totals = paid.group_by("department").agg(
    orders="count(*)", revenue="sum(unit_price * quantity)", last_sale="max(day)"
)
totals.write_csv("out/totals.csv")
"""
FROM_PARQUET = """
nodes:
  - {type: source, name: rows, config: {path: in.parquet}}
  - {type: sink, name: copy, input: rows, config: {path: out.csv}}
"""
BETWEEN_DATABASES = """
nodes:
  - {type: source, name: rows, config: {type: database, uri: "${FROM}", query: "${QUERY}"}}
  - {type: sink, name: copy, input: rows, config: {type: database, uri: "${TO}", table: copied}}
"""
CMAKE_PROJECT = {
    "CMakeLists.txt": """
cmake_minimum_required(VERSION 3.20)
project(report CXX)
find_package(headrace REQUIRED)
add_executable(report report.cpp)
target_link_libraries(report PRIVATE headrace::headrace)
""",
    "report.cpp": """
#include <headrace/headrace.h>
#include <iostream>

int main() {
  const auto ran = headrace::load("pipeline.yaml").run();
  const auto missed = headrace::load("missing.yaml").run();
  std::cout << ran.value().rows_read << " rows; " << missed.error().message << "\\n";
}
""",
}


def call(*words, **options):
    done = subprocess.run(words, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@cache
def hider():
    words = ["unshare", "-rm", "sh", "-c", HIDING, "sh", ENVIRONMENT, ROOT]
    can = shutil.which("unshare") and not subprocess.call(
        [*words, "true"], stderr=subprocess.DEVNULL
    )
    return words if can else []


def elsewhere(*words, cwd, exit_code=0, **variables):
    """Runs a command as another machine would."""
    log = cwd / "loader"
    log.mkdir()
    variables |= {"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": log / "log"}
    bare = ["/usr/bin/env", "-i", *(f"{name}={value}" for name, value in variables.items())]
    done = subprocess.run([*hider(), *bare, *words], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout + done.stderr
    loaded = "".join(path.read_text(errors="replace") for path in log.iterdir())
    shutil.rmtree(log)
    assert "libc.so.6" in loaded
    assert f"{ENVIRONMENT}/" not in loaded and f"{ROOT}/" not in loaded
    return done


@pytest.fixture(scope="session")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "package", "--level", "0", "--out", folder, cwd=ROOT / "tools")
    return folder


@pytest.fixture
def job(tmp_path):
    ignore = shutil.ignore_patterns("out")
    folder = Path(shutil.copytree(ROOT / "examples" / "sales", tmp_path / "job", ignore=ignore))
    pq.write_table(pa.table({"n": [1, 2]}), folder / "in.parquet")
    feather.write_feather(pa.table({"n": [3, 4]}), folder / "in.arrow")
    write_files(folder, {"sales.py": SALES_IN_PYTHON, "parquet.yaml": FROM_PARQUET})
    write_files(folder, {"arrow.yaml": FROM_PARQUET.replace("in.parquet", "in.arrow")})
    return folder


def one(dist, pattern):
    (path,) = dist.glob(pattern)
    return path


def check_time_zones(*command, folder):
    """Every zone has the offsets that it has in the build, in winter and summer of recent years."""
    rules = (ENVIRONMENT / "share" / "zoneinfo" / "tzdata.zi").read_text()
    zones = json.dumps({"zones": re.findall(r"^Z (\S+)", rules, re.MULTILINE)})
    last = int(rules.split()[2][:4]) + 1
    cxl = "".join(
        f"emit at_{year}_{month} = zones.map(it => #{year}-{month}-15T12:00:00#.to_zone(it))\n"
        for year in range(last - 3, last + 1)
        for month in ("06", "12")
    )
    # This loads the module for regular expressions.
    cxl += 'emit first = zones[0].capture("[A-Z][a-z]+")'
    words = ["eval", "-e", cxl, "--record", zones]
    built = headrace(*words).stdout
    assert f"{last}-06-15T14:00:00" in built
    assert elsewhere(*command, *words, cwd=folder).stdout == built


def check_databases(program, folder):
    """Rows go from PostgreSQL to SQLite and back."""
    write_files(folder, {"databases.yaml": BETWEEN_DATABASES})
    with running_server() as server:
        shop = server.new_database()
        ways = [(shop.uri, "sqlite:///shop.db", "SELECT 1.50 AS n")]
        ways += [("sqlite:///shop.db", shop.uri, "SELECT n FROM copied")]
        for source, sink, query in ways:
            elsewhere(
                program, "run", "databases.yaml", cwd=folder, FROM=source, TO=sink, QUERY=query
            )
        assert shop.sql("SELECT * FROM copied") == [("1.50",)]


def check_stores(program, folder):
    """Rows go from an HTTPS server to a bucket, and from there to a file."""
    with running_minio() as server, Web(folder) as web:
        web.files["a.csv"] = b"n\n5\n"
        there = f"{server.new_bucket().url}/a.parquet"
        variables = {**server.variables(server.endpoint), "SSL_CERT_FILE": web.certificate}
        for origin, target in [(web.url("a.csv"), there), (there, "back.csv")]:
            elsewhere(program, "sql", f"FROM '{origin}'", "-o", target, cwd=folder, **variables)
    assert (folder / "back.csv").read_text() == "n\n5\n"


def take_totals(job):
    text = (job / "out" / "totals.csv").read_text()
    shutil.rmtree(job / "out")
    return text


def unpack(archive, folder):
    with tarfile.open(archive) as container:
        container.extractall(folder, filter="data")
    return one(folder, "headrace-*")


def new_environment(python, folder, *flags):
    call(python, "-m", "venv", "--without-pip", *flags, folder, env={})
    return folder / "bin"


def pip_install(programs, *words):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
    call(*pip, "install", "--no-index", "--no-cache-dir", "--no-compile", *words, env=variables)


def system_python():
    python = shutil.which("python3", path=SYSTEM_PATH)
    if not python or subprocess.call(
        [python, "-c", "import sys; exit(sys.hexversion < 0x30B0000)"]
    ):
        pytest.skip("the system has no Python of 3.11 or later")
    return python


def test_the_wheel_under_the_systems_python(dist, job, tmp_path):
    programs = new_environment(system_python(), tmp_path / "venv")
    pip_install(programs, one(dist, "headrace-*.whl"))
    elsewhere(programs / "python", "sales.py", cwd=job)
    assert take_totals(job) == TOTALS
    elsewhere(programs / "headrace", "run", "pipeline.yaml", cwd=job)
    assert take_totals(job) == TOTALS
    check_time_zones(programs / "headrace", folder=job)

    # The system's C++ runtime is there first, as it is after `import numpy`.
    for mode in ("RTLD_LOCAL", "RTLD_GLOBAL"):
        first = f"import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.{mode}); import sales;"
        elsewhere(programs / "python", "-c", f"{first} sales.hr.load('pipeline.yaml')", cwd=job)
        assert take_totals(job) == TOTALS

    # A runtime with other time zone rules is there first, for all to use.
    other = shutil.copy(ENVIRONMENT / "lib" / "libstdc++.so.6", job)
    first = f"import ctypes; ctypes.CDLL('{other}', ctypes.RTLD_GLOBAL);"
    main = "from headrace.__main__ import main; main()"
    check_time_zones(programs / "python", "-c", first + main, folder=job)

    elsewhere(programs / "headrace", "run", "parquet.yaml", cwd=job)
    assert (job / "out.csv").read_text() == "n\n1\n2\n"
    missed = elsewhere(programs / "headrace", "run", "arrow.yaml", cwd=job, exit_code=4)
    assert "install the package `headrace-arrow`" in missed.stderr
    pip_install(programs, one(dist, "headrace_arrow-*.whl"))
    elsewhere(programs / "headrace", "run", "arrow.yaml", cwd=job)
    assert (job / "out.csv").read_text() == "n\n3\n4\n"
    check_databases(programs / "headrace", job)
    check_stores(programs / "headrace", job)

    no_dask = [programs / "headrace", "run", "pipeline.yaml", "--cluster", "local:2"]
    assert "install the package `distributed`" in elsewhere(*no_dask, cwd=job, exit_code=1).stderr


def test_the_wheels_beside_another_copy_of_arrow(dist, job, tmp_path):
    programs = new_environment(sys.executable, tmp_path / "venv", "--system-site-packages")
    pip_install(programs, one(dist, "headrace-*.whl"), one(dist, "headrace_arrow-*.whl"))
    script = """
import pyarrow.parquet as pq, pandas, headrace as hr, importlib.metadata as m
assert hr._engine.__file__.endswith("/site-packages/headrace/_engine.abi3.so")
hr.scan_ipc("in.arrow").write_parquet("out.parquet")
assert pq.read_table("out.parquet").to_pydict() == {"n": [3, 4]}
print(hr.__version__, m.version("headrace"), m.version("headrace-arrow"))
"""
    version = headrace("--version").stdout.split()[1]
    assert call(programs / "python", "-c", script, cwd=job, env={}).split() == [version] * 3


def test_the_archive_with_no_variable_set(dist, job, tmp_path):
    program = unpack(one(dist, "headrace-[0-9]*.tar.gz"), tmp_path / "opt") / "bin" / "headrace"
    elsewhere(program, "run", "pipeline.yaml", cwd=job)
    assert take_totals(job) == TOTALS
    check_time_zones(program, folder=job)

    elsewhere(program, "run", "parquet.yaml", cwd=job)
    assert (job / "out.csv").read_text() == "n\n1\n2\n"
    missed = elsewhere(program, "run", "arrow.yaml", cwd=job, exit_code=4)
    assert "install the package `headrace-arrow`" in missed.stderr
    unpack(one(dist, "headrace-arrow-*.tar.gz"), tmp_path / "opt")
    elsewhere(program, "run", "arrow.yaml", cwd=job)
    assert (job / "out.csv").read_text() == "n\n3\n4\n"
    check_databases(program, job)
    check_stores(program, job)

    page = elsewhere(program, "explain", "pipeline.yaml", "--format", "html", cwd=job).stdout
    assert page == headrace("explain", "pipeline.yaml", "--format", "html", cwd=job).stdout
    assert "<script" in page


def test_a_cmake_project_with_the_systems_compiler(dist, job, tmp_path):
    compiler = shutil.which("g++", path=SYSTEM_PATH)
    if not compiler or int(call(compiler, "-dumpversion").split(".")[0]) < 12:
        pytest.skip("the system has no g++ of 12 or later")
    prefix = unpack(one(dist, "headrace-[0-9]*.tar.gz"), tmp_path / "opt")
    write_files(job, CMAKE_PROJECT)
    cmake = shutil.which("cmake", path=SYSTEM_PATH) or shutil.which("cmake")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CXX_COMPILER={compiler}"]
    settings += ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
    call(cmake, "-B", "build", *settings, cwd=job, env={"PATH": SYSTEM_PATH})
    call(cmake, "--build", "build", cwd=job, env={"PATH": SYSTEM_PATH})
    said = elsewhere(job / "build" / "report", cwd=job).stdout
    assert said.startswith("16 rows; ") and "missing.yaml" in said
    assert take_totals(job) == TOTALS


DEFAULT_AUTHORITIES = """
import ctypes, sys
CURLINFO_CAINFO = 0x100000 + 61
curl, path = ctypes.CDLL(sys.argv[1]), ctypes.c_char_p()
curl.curl_easy_init.restype = ctypes.c_void_p
curl.curl_easy_getinfo(ctypes.c_void_p(curl.curl_easy_init()), CURLINFO_CAINFO, ctypes.byref(path))
print(path.value.decode())
"""


@pytest.mark.parametrize("kind", ["*.whl", "*.tar.gz"])
def test_every_library_is_bundled_and_found_by_origin(dist, kind, tmp_path):
    for package in dist.glob(kind):
        if kind == "*.whl":
            shutil.unpack_archive(package, tmp_path, "zip")
        else:
            unpack(package, tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert any("libstdc++" in path.name for path in binaries)
    for path in binaries:
        entries = re.findall(r"\((\w+)\) .*\[(.*)\]", call("readelf", "--dynamic", path))
        below = "lib" if path.parent.name == "headrace" else ""
        search = [entry for entry in entries if "PATH" in entry[0]]
        assert search == [("RPATH", str(Path("$ORIGIN", below)))], path
        for key, name in entries:
            if key in ("NEEDED", "SONAME") and not GLIBC.fullmatch(name):
                assert (path.parent / below / name).exists(), (path, name)
                assert ("-headrace-" in name) == (kind == "*.whl"), (path, name)
        if kind == "*.whl":
            assert " UNIQUE " not in call("readelf", "--dyn-syms", "--wide", path)
    [libcurl] = [path for path in binaries if path.name.startswith("libcurl")]
    asked = call(sys.executable, "-c", DEFAULT_AUTHORITIES, libcurl)
    assert asked == "/etc/ssl/certs/ca-certificates.crt\n"
    notices = "".join(path.read_text() for path in files if path.name.startswith("THIRD-PARTY"))
    for name in ("fmt", "libstdcxx", "libarrow", "cli11", "libadbc-driver-sqlite", "libpq"):
        assert f"==== {name} " in notices


def test_a_wheel_records_each_of_its_files(dist):
    with zipfile.ZipFile(one(dist, "headrace-*.whl")) as wheel:
        *names, record = wheel.namelist()
        lines = []
        for name in names:
            digest = base64.urlsafe_b64encode(hashlib.sha256(wheel.read(name)).digest())
            lines.append(f"{name},sha256={digest.decode().rstrip('=')},{len(wheel.read(name))}")
        assert wheel.read(record).decode().splitlines() == [*lines, f"{record},,"]
    assert {"headrace/py.typed", "headrace/_engine.pyi"} <= set(names)


def test_pip_builds_it_from_git(job, tmp_path):
    """Quick only because ccache has every object from the release build."""
    source = tmp_path / "source"
    ignore = shutil.ignore_patterns(
        ".*", "build", "dist", "node_modules", "__pycache__", "pipelines", "docs"
    )
    shutil.copytree(ROOT, source, ignore=ignore)
    git = ["git", "-c", "user.name=Headrace", "-c", "user.email=", "-c", "commit.gpgsign=false"]
    for words in (["init"], ["add", "."], ["commit", "-m", "All"]):
        call(*git, *words, cwd=source)
    programs = new_environment(sys.executable, tmp_path / "venv", "--system-site-packages")
    pip_install(programs, "--no-build-isolation", f"git+file://{source}")
    shutil.rmtree(source)
    call(programs / "python", "sales.py", cwd=job, env={})
    assert take_totals(job) == TOTALS
    call(programs / "headrace", "run", "arrow.yaml", cwd=job, env={})
    assert (job / "out.csv").read_text() == "n\n3\n4\n"
