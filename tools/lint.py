"""Runs clang-format, ruff, mypy, tsc, Biome and clang-tidy. Call it as `./dev lint [PATH...]`.

clang-tidy takes each folder as one unit, as the compiler does. With paths, it checks only the units
below them. A unit that has passed is not checked again until a file that it includes, its flags or
the checks change.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "lint"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "headrace" / "clang-tidy"
INCLUDE = re.compile(r'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)


def passes(*command: str | Path) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


@cache
def own_includes(path: Path) -> list[Path]:
    names = INCLUDE.findall(path.read_text())
    folders = (ROOT / "src", ROOT / "include", path.parent)
    places = (folder / name for name in names for folder in folders)
    return [place for place in places if place.is_file()]


def with_headers(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found += [header for header in own_includes(path) if header not in found]
    return found


def tidy(source: Path, command: str, tool_version: bytes) -> bool:
    prefix = os.environ.get("CMAKE_PREFIX_PATH") or str(ROOT)
    digest = hashlib.sha256(
        tool_version + command.replace(prefix, "").replace(str(ROOT), "").encode()
    )
    for path in [ROOT / ".clang-tidy", *with_headers(source)]:
        digest.update(path.read_bytes().replace(bytes(ROOT), b""))
    mark = PASSED / digest.hexdigest()
    if not mark.exists() and passes("clang-tidy", "--quiet", "-p", BUILD, source):
        mark.touch()
    return mark.exists()


def sources_of(unit: Path) -> list[Path]:
    return own_includes(unit) if unit.is_relative_to(BUILD) else [unit]


def tidy_all(below: list[Path]) -> bool:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"])
    commands = {
        Path(entry["file"]): entry["command"]
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if any(sources_of(Path(entry["file"]))[0].is_relative_to(path) for path in below)
    }
    checked = {source for unit in commands for source in sources_of(unit)}
    missed = [path for path in (ROOT / "src").rglob("*.cpp") if path not in checked]
    assert not any(path.is_relative_to(folder) for path in missed for folder in below), missed
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(lambda source: tidy(source, commands[source], version), commands))
    return bool(results) and all(results)


def page_passes() -> bool:
    npm = ("npm", "--prefix", ROOT / "web", "--loglevel=error")
    return passes(*npm, "install", "--prefer-offline") and passes(*npm, "run", "lint")


def main() -> int:
    folders = [ROOT / name for name in ("src", "include", "python", "examples", "tests")]
    cpp = [path for top in folders for path in top.rglob("*") if path.suffix in (".h", ".cpp")]
    results = {
        "clang-format": passes("clang-format", "--dry-run", "--Werror", *cpp),
        "ruff check": passes("ruff", "check"),
        "ruff format": passes("ruff", "format", "--check"),
        "mypy": passes("mypy"),
        "tsc and Biome": page_passes(),
        "clang-tidy": tidy_all([Path(path).resolve() for path in sys.argv[1:]] or folders),
    }
    for name, passed in results.items():
        print(f"{name}: {'ok' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
