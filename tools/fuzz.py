"""Runs the libFuzzer targets. Call it as `./dev fuzz [SECONDS] [TARGET]`.

Each target starts from tests/fuzz/seeds, from the project's own examples, and from what its earlier
runs kept in build/fuzz/corpus. An input that fails is saved there too. With 0 seconds, each of
those inputs runs once and no new one is made.
"""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

from parquet_examples import parquet_examples

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
SEEDS = ROOT / "tests" / "fuzz" / "seeds"
LONGEST_INPUT = {
    "csv": 600,
    "json": 600,
    "xml": 600,
    "fixed_width": 300,
    "parquet": 3000,
    "cxl": 400,
    "sql": 500,
    "pipeline": 2000,
}


def examples(target: str) -> list[bytes]:
    if target == "parquet":
        return list(parquet_examples())
    if target == "cxl":
        manual = (ROOT / "docs" / "functions.md").read_text()
        return [f"emit x = {call}".encode() for call in re.findall(r"`([^`]+)` is `", manual)]
    if target == "pipeline":
        section = re.compile(r"^--- pipeline\n(.*?)^--- ", re.MULTILINE | re.DOTALL)
        tests = (ROOT / "tests" / "pipelines").rglob("*.test")
        return [text.encode() for path in tests for text in section.findall(path.read_text())]
    return []


def survives(target: str, seconds: int) -> bool:
    corpus = BUILD / "fuzz" / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for example in examples(target):
        (corpus / hashlib.sha1(example).hexdigest()).write_bytes(example)
    options = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT[target],
        "timeout": 60,
        "artifact_prefix": f"{corpus}-",
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    inputs = [corpus, SEEDS / target]
    if not seconds:
        # Given files in place of folders, libFuzzer runs each once.
        inputs = [path for folder in inputs for path in folder.iterdir()]
    done = subprocess.run(
        [BUILD / ("fuzz" if seconds else "sanitize") / f"fuzz_{target}", *flags, *inputs],
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
    )
    lines = [line for line in done.stderr.splitlines() if not re.match(r"#\d|\tNEW_FUNC", line)]
    summary = lines[-1] if seconds else f"{len(inputs)} inputs"
    print(f"{target}:", "\n".join(lines[-100:]) if done.returncode else summary, flush=True)
    return done.returncode == 0


def main(seconds: str = "60", *targets: str) -> int:
    if not seconds.isdigit() or not set(targets) <= set(LONGEST_INPUT):
        sys.exit(f"usage: ./dev fuzz [SECONDS] [{'|'.join(LONGEST_INPUT)}]")
    results = [survives(target, int(seconds)) for target in targets or LONGEST_INPUT]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
