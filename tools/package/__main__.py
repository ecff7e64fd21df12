"""Makes a wheel and an archive of Headrace, and one of each for its modules."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

from package import elf, licences
from package.containers import write_archive, write_wheel

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "release"
ENVIRONMENT = Path(sys.prefix).resolve()
# Libraries that are only headers, or are linked statically.
COMPILED_IN = ("cli11", "cpp-httplib", "fast_float", "flatbuffers", "nlohmann_json")
# No file names these, as the engine loads them on demand: in a wheel, under their private names.
ON_DEMAND = {"libcrypto.so.3": "libcrypto-headrace-3.so", "libzip.so.5": "libzip-headrace-5.so"}
# The same for these. It looks for them beside the driver manager.
DRIVERS = ("libadbc_driver_postgresql", "libadbc_driver_sqlite")
ZONE_RULES = Path("share", "zoneinfo", "tzdata.zi")


@dataclass(frozen=True)
class Order:
    version: str
    # The main wheel's .dist-info.
    metadata: Path
    out: Path
    level: int


def install(folder: Path, *components: str) -> None:
    for component in components:
        elf.output_of("cmake", "--install", BUILD, "--component", component, "--prefix", folder)


def add_zone_rules(folder: Path) -> None:
    """conda-forge's libstdc++ in `lib` reads them here. Without them it uses its own older copy."""
    (folder / ZONE_RULES).parent.mkdir(parents=True)
    shutil.copyfile(ENVIRONMENT / ZONE_RULES, folder / ZONE_RULES)


def with_on_demand(libraries: dict[str, Path]) -> dict[str, Path]:
    found = {name: (ENVIRONMENT / "lib" / name).resolve(strict=True) for name in ON_DEMAND}
    return libraries | found | elf.libraries_of(found.values(), ENVIRONMENT)


def add_drivers(folder: Path, ending: str) -> list[Path]:
    """Copies the databases' drivers there, and returns the originals."""
    originals = [(ENVIRONMENT / "lib" / f"{name}.so").resolve(strict=True) for name in DRIVERS]
    for name, original in zip(DRIVERS, originals, strict=True):
        copy = Path(shutil.copyfile(original, folder / f"{name}{ending}"))
        elf.output_of("patchelf", "--set-soname", copy.name, copy)
    return originals


def main_wheel(order: Order, folder: Path) -> Path:
    install(folder, "python", "python311")
    extensions = sorted((folder / "headrace").glob("*.so"))
    libraries = with_on_demand(elf.libraries_of(extensions, ENVIRONMENT))
    lib = folder / "headrace" / "lib"
    elf.bundle(extensions, libraries, lib, private=True, fixed_names=ON_DEMAND)
    add_zone_rules(folder / "headrace")
    info = Path(shutil.copytree(order.metadata, folder / order.metadata.name))
    (info / "licenses" / "THIRD-PARTY.txt").write_text(
        licences.notices(ENVIRONMENT, libraries.values(), [*COMPILED_IN, "nanobind", "tzdata"])
    )
    # One extension is for 3.11 alone, and the other for the stable ABI of 3.12 and later.
    return write_wheel(folder, "cp311-abi3", order.out, order.level)


def arrow_wheel(order: Order, folder: Path) -> Path:
    install(folder, "arrow")
    package = (folder / "lib").rename(folder / "headrace_arrow")
    drivers = add_drivers(package, "-headrace-1.so")
    modules = list(package.iterdir())
    libraries = elf.libraries_of(modules, ENVIRONMENT)
    elf.bundle(modules, libraries, package, private=True)
    (package / "__init__.py").write_text('"""Headrace loads the libraries in this folder."""\n')

    info = folder / f"headrace_arrow-{order.version}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", info / "licenses")
    (info / "licenses" / "THIRD-PARTY.txt").write_text(
        licences.notices(ENVIRONMENT, [*libraries.values(), *drivers], [])
    )
    licence = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["license"]
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.4\nName: headrace-arrow\nVersion: {order.version}\n"
        f"Summary: Arrow IPC files, object stores and databases for Headrace\n"
        f"License-Expression: {licence}\n"
        f"Requires-Dist: headrace=={order.version}\n"
    )
    return write_wheel(folder, "py3-none", order.out, order.level)


def main_archive(order: Order, folder: Path) -> Path:
    install(folder, "program")
    # The program lies with its libraries, so that `$ORIGIN` is all the RPATH that it needs.
    program = (folder / "bin" / "headrace").rename(folder / "lib" / "headrace")
    (folder / "bin" / "headrace").symlink_to("../lib/headrace")
    own = [program, *sorted((folder / "lib").glob("libheadrace*.so"))]
    libraries = with_on_demand(elf.libraries_of(own, ENVIRONMENT))
    elf.bundle(own, libraries, folder / "lib", private=False)
    add_zone_rules(folder)
    shutil.copy(ROOT / "LICENSE", folder)
    (folder / "THIRD-PARTY.txt").write_text(
        licences.notices(ENVIRONMENT, libraries.values(), [*COMPILED_IN, "tzdata"])
    )
    name = f"headrace-{order.version}"
    return write_archive(folder, name, name, order.out, order.level)


def arrow_archive(order: Order, folder: Path) -> Path:
    """It unpacks into the main archive's folder, and leaves out what that has."""
    install(folder, "arrow")
    drivers = add_drivers(folder / "lib", ".so")
    modules = list((folder / "lib").iterdir())
    present = with_on_demand(
        elf.libraries_of([BUILD / "headrace", BUILD / "libheadrace_regex.so"], ENVIRONMENT)
    )
    needed = elf.libraries_of(modules, ENVIRONMENT)
    libraries = {name: path for name, path in needed.items() if name not in present}
    elf.bundle(modules, libraries, folder / "lib", private=False)
    (folder / "THIRD-PARTY-arrow.txt").write_text(
        licences.notices(ENVIRONMENT, [*libraries.values(), *drivers], [])
    )
    top, name = f"headrace-{order.version}", f"headrace-arrow-{order.version}"
    return write_archive(folder, top, name, order.out, order.level)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description=__doc__)
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="default: dist/")
    parser.add_argument("--level", type=int, choices=range(10), default=6, help="of compression")
    given = parser.parse_args()
    out = given.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    os.umask(0o022)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        with contextlib.chdir(ROOT):
            metadata = Path(scratch, prepare_metadata_for_build_wheel(scratch))
        order = Order(metadata.stem.removeprefix("headrace-"), metadata, out, given.level)
        makers = [main_wheel, arrow_wheel, main_archive, arrow_archive]
        for made in pool.map(lambda make: make(order, Path(scratch, make.__name__)), makers):
            print(f"{made} ({made.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
