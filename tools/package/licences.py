"""The licences of the conda packages whose code a package holds."""

import json
import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"^share/licenses/|/(LICEN[CS]E|NOTICE|COPYING)[^/]*$")


@cache
def installed(environment: Path) -> list[dict[str, Any]]:
    records = sorted((environment / "conda-meta").glob("*.json"))
    return [json.loads(path.read_text()) for path in records]


def licence_files(package: dict[str, Any], environment: Path) -> list[Path]:
    """From the package manager's cache, or else from the environment."""
    cached = Path(package["extracted_package_dir"], "info", "licenses").rglob("*")
    files = sorted(path for path in cached if path.is_file())
    return files or [environment / name for name in package["files"] if LICENCE_FILE.search(name)]


def notices(environment: Path, libraries: Collection[Path], compiled_in: Collection[str]) -> str:
    """For the packages that own those libraries, and for those named."""
    bundled = {str(path.relative_to(environment)) for path in libraries}
    parts = ["This package holds code from the following, as built by conda-forge.\n"]
    for package in installed(environment):
        if package["name"] in compiled_in or not bundled.isdisjoint(package["files"]):
            parts.append(f"==== {package['name']} {package['version']}: {package['license']}\n")
            parts += [
                path.read_text(errors="replace") for path in licence_files(package, environment)
            ]
    return "\n".join(parts)
