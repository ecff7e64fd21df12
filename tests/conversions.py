"""Jobs of one Source and one Sink, for the tests of formats."""

import json

from harness import headrace, read_files, run_every_way, write_files


def columns(**types):
    """A schema. A column is its type, or a dict of its keys."""
    return [
        {"name": name, **(keys if isinstance(keys, dict) else {"type": keys})}
        for name, keys in types.items()
    ]


def write_job(folder, source, *sinks, files=None, **top):
    nodes = [{"type": "source", "name": "rows", "config": source}]
    for number, sink in enumerate(sinks or [{"path": "out.csv"}]):
        nodes.append({"type": "sink", "name": f"out{number}", "input": "rows", "config": sink})
    text = json.dumps({"nodes": nodes, **top}, ensure_ascii=False)
    write_files(folder, {**(files or {}), "pipeline.yaml": text})


def written(folder, source, sink, files=None):
    """The bytes of the one output, which every way of running gives."""
    write_job(folder, source, sink, files=files)
    return run_every_way(folder)[sink["path"]]


def as_csv(folder, source, files=None):
    return written(folder, source, {"path": "out.csv"}, files).decode()


def once(folder, source, files=None, *flags):
    """As `as_csv`, for one run."""
    write_job(folder, source, files=files)
    done = headrace("run", "pipeline.yaml", *flags, cwd=folder)
    assert done.returncode == 0, done.stderr
    return (folder / "out.csv").read_bytes().decode()


def refusal(folder, source, *sinks, files=None, exit_code=4):
    """The messages of a run that fails and leaves nothing."""
    write_job(folder, source, *sinks, files=files)
    before = read_files(folder)
    done = headrace("run", "pipeline.yaml", cwd=folder)
    assert done.returncode == exit_code, done.stderr
    assert read_files(folder) == before
    return " ".join(done.stderr.split())


def through_init(folder, name, *flags):
    """The pipeline that `init` prints for a file, and what that writes."""
    made = headrace("init", name, *flags, cwd=folder)
    assert made.returncode == 0, made.stderr
    write_files(folder, {"made.yaml": made.stdout})
    done = headrace("run", "made.yaml", cwd=folder)
    assert done.returncode == 0, done.stderr
    return made.stdout, (folder / "out.csv").read_bytes().decode()


def query(folder, text):
    done = headrace("sql", text, "-o", "-", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_damage_is_noticed(folder, source, name, clean, places):
    """Cuts the file at each place, and then changes a byte there. No result may differ."""
    expected = once(folder, source, {name: clean})
    refused = 0
    for at in places:
        for data in (clean[:at], clean[:at] + bytes([clean[at] ^ 0x15]) + clean[at + 1 :]):
            write_files(folder, {name: data})
            done = headrace("run", "pipeline.yaml", cwd=folder)
            assert done.returncode in (0, 1, 4), done.stderr
            assert (folder / "out.csv").read_bytes().decode() == expected, at
            refused += done.returncode != 0
    assert refused > len(places)
