"""Writes a folder as a wheel or as an archive. The same files give the same bytes."""

import base64
import gzip
import hashlib
import platform
import tarfile
import zipfile
from pathlib import Path

from package.elf import OLDEST_GLIBC

MACHINE = platform.machine()
# The earliest time that a zip file can hold.
EPOCH = 315_532_800


def write_wheel(folder: Path, python_tag: str, out: Path, level: int) -> Path:
    """The folder has a .dist-info with METADATA. WHEEL and RECORD are made here."""
    (info,) = folder.glob("*.dist-info")
    tag = f"{python_tag}-manylinux_{OLDEST_GLIBC[0]}_{OLDEST_GLIBC[1]}_{MACHINE}"
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: headrace\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    files = [path for path in folder.rglob("*") if path.is_file()]
    files.sort(key=lambda path: (path.is_relative_to(info), path))
    lines = []
    for path in files:
        data = path.read_bytes()
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        lines.append(f"{path.relative_to(folder)},sha256={digest},{len(data)}\n")
    record = info / "RECORD"
    record.write_text("".join([*lines, f"{record.relative_to(folder)},,\n"]))

    wheel = out / f"{info.stem}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as container:
        for path in [*files, record]:
            entry = zipfile.ZipInfo(str(path.relative_to(folder)))
            entry.external_attr = path.stat().st_mode << 16
            container.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, level)
    return wheel


def write_archive(folder: Path, top: str, name: str, out: Path, level: int) -> Path:
    """It unpacks to the folder `top`."""

    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        return entry.replace(deep=False, mtime=EPOCH, uid=0, gid=0, uname="", gname="")

    archive = out / f"{name}-linux-{MACHINE}.tar.gz"
    with (
        gzip.GzipFile(archive, "wb", level, mtime=0) as stream,
        tarfile.open(fileobj=stream, mode="w") as container,
    ):
        container.add(folder, top, filter=anonymous)
    return archive
