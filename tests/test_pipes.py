"""Standard input, standard output and named pipes."""

import contextlib
import gzip
import os
import signal
import socket
import subprocess
import time

import pytest
from harness import HEADRACE, headrace, write_files

ROWS = "id\n" + "".join(f"{i}\n" for i in range(5000))
SMALL_PIECES = ["--batch-size", "8"]


def pipeline(source='path: "-"', sink='path: "-"', more=""):
    return (
        "nodes:\n"
        "  - {type: source, name: rows,\n"
        f"     config: {{{source}, schema: [{{name: id, type: int}}]}}}}\n"
        f"  - {{type: sink, name: out, input: rows, config: {{{sink}}}}}\n{more}"
    )


@contextlib.contextmanager
def started(folder, text, *flags, **streams):
    write_files(folder, {"p.yaml": text})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [HEADRACE, "run", "p.yaml", *flags]
    with subprocess.Popen(command, cwd=folder, **{**pipes, **streams}) as process:
        try:
            yield process
        finally:
            process.kill()


def run(folder, text, given, *flags):
    write_files(folder, {"p.yaml": text})
    return headrace("run", "p.yaml", *flags, cwd=folder, input=given)


def test_from_standard_input_to_standard_output_needs_no_spill_folder(tmp_path):
    done = run(tmp_path, pipeline(), ROWS, "--spill-dir", "p.yaml/none", *SMALL_PIECES)
    assert (done.returncode, done.stdout) == (0, ROWS)


def test_compressed_json_on_standard_input(tmp_path):
    with started(tmp_path, pipeline('path: "-", type: json')) as process:
        assert process.communicate(gzip.compress(b'{"id":7}\n'), 60)[0] == b"id\n7\n"


def test_rows_leave_before_the_input_ends(tmp_path):
    with started(tmp_path, pipeline(), "--threads", "1", *SMALL_PIECES) as process:
        process.stdin.write(ROWS.encode())
        process.stdin.flush()
        assert process.stdout.read(7) == b"id\n0\n1\n"


def test_a_repair_reads_the_input_again_and_shows_no_first_attempt(tmp_path):
    done = run(tmp_path, pipeline('path: "-", sort_order: [id]'), ROWS + "-1\n", *SMALL_PIECES)
    assert done.stdout == ROWS.replace("id\n", "id\n-1\n")
    assert "W307" in done.stderr


def test_a_rejected_group_never_reaches_standard_output(tmp_path):
    text = pipeline(
        'path: "-", dlq_granularity: document',
        more="error_handling: {strategy: continue, dlq: {path: bad.csv, max_rate: 1}}\n",
    )
    done = run(tmp_path, text, ROWS + "x\n", *SMALL_PIECES)
    assert (done.returncode, done.stdout) == (2, "id\n")


def test_a_header_that_may_widen_waits(tmp_path):
    text = pipeline('path: "-", type: json')
    assert run(tmp_path, text, '{"id":1}\n{"id":2,"late":"x"}\n').stdout == "id,late\n1,\n2,x\n"


def test_two_sources_share_standard_input(tmp_path):
    more = (
        "  - {type: source, name: again, config: {path: '-', schema: [{name: id, type: int}]}}\n"
        "  - {type: sink, name: copy, input: again, config: {path: copy.csv}}\n"
    )
    assert run(tmp_path, pipeline(more=more), ROWS).stdout == ROWS
    assert (tmp_path / "copy.csv").read_text() == ROWS


@pytest.mark.parametrize("before", ["", "taken by another reader\n"])
def test_redirected_files_keep_their_offsets(tmp_path, before):
    write_files(tmp_path, {"in.csv": before + ROWS})
    with open(tmp_path / "in.csv", "rb", 0) as source, open(tmp_path / "out", "wb", 0) as sink:
        source.seek(len(before))
        sink.write(b"first\n")
        with started(tmp_path, pipeline(), stdin=source, stdout=sink) as process:
            assert process.wait(60) == 0
        sink.write(b"last\n")
    assert (tmp_path / "out").read_text() == f"first\n{ROWS}last\n"


def test_a_socket_pair_will_do(tmp_path):
    ours, theirs = socket.socketpair()
    with ours, theirs, started(tmp_path, pipeline(), stdin=theirs, stdout=theirs) as process:
        ours.sendall(b"id\n1\n")
        ours.shutdown(socket.SHUT_WR)
        assert process.wait(60) == 0
        assert ours.recv(100) == b"id\n1\n"


@pytest.mark.parametrize("order", ["", ", sort_order: [id]"])
def test_a_named_pipe_whose_writer_comes_late(tmp_path, order):
    os.mkfifo(tmp_path / "in.csv")
    with started(tmp_path, pipeline("path: in.csv" + order)) as process:
        time.sleep(0.3)
        (tmp_path / "in.csv").write_text(ROWS)
        assert process.communicate(timeout=60)[0].decode() == ROWS


def test_a_closed_standard_output_ends_the_run_quietly(tmp_path):
    with subprocess.Popen(["yes", "1"], stdout=subprocess.PIPE) as endless:
        text = pipeline('path: "-", options: {has_header: false}')
        with started(tmp_path, text, stdin=endless.stdout) as process:
            assert process.stdout.read(5) == b"id\n1\n"
            process.stdout.close()
            assert (process.wait(60), process.stderr.read()) == (0, b"")


def test_other_outputs_outlive_standard_output(tmp_path):
    more = "  - {type: sink, name: copy, input: rows, config: {path: copy.csv}}\n"
    with started(tmp_path, pipeline(more=more)) as process:
        process.stdout.close()
        process.stdin.write(ROWS.encode())
        process.stdin.close()
        assert process.wait(60) == 0
    assert (tmp_path / "copy.csv").read_text() == ROWS


@pytest.mark.parametrize("source", ['path: "-"', 'path: "-", sort_order: [id]', "path: fifo.csv"])
def test_an_interrupt_ends_a_blocked_read(tmp_path, source):
    os.mkfifo(tmp_path / "fifo.csv")
    with started(tmp_path, pipeline(source, "path: out/rows.csv")) as process:
        while not (tmp_path / "out").exists():
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(1) == 130
    assert not (tmp_path / "out").exists()


def test_standard_output_cannot_be_split(tmp_path):
    done = run(tmp_path, pipeline(sink='path: "-", split: {max_records: 1}'), "")
    assert done.returncode == 1 and "cannot `split` standard output" in done.stderr
