"""`headrace explore` as a server: what it answers, and all that it refuses."""

import json
import os
import signal
import socket
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from exploring import TWICE, WITH_BODY, explore, messages, needs_page, node, pipeline, source
from harness import HEADRACE, ROOT, SANITIZED, headrace, read_files, write_files

ROWS = "key,amount\na,1\na,2\nb,3\n"
COLUMNS = "- {name: key, type: string}\n- {name: amount, type: int}\n"
PART = """
_compose:
  name: part
  inputs: {rows: {schema: [{name: key, type: string}]}}
  outputs: {kept: kept, mixed: mixed}
nodes:
  - {type: transform, name: kept, input: rows, config: {cxl: filter amount > 0}}
  - {type: transform, name: mixed, input: rows, config: {cxl: emit key = key}}
"""
CALL = {"type": "composition", "name": "call", "use": "part.comp.yaml", "input": "rows"}
OPENED = pipeline(
    source(glob="in/*.csv", schema="columns.yaml", sort_order=["key"]),
    CALL,
    node("sink", "side", "call.mixed", path="out/side.csv"),
    node("transform", "taxed", "call.kept", cxl="use tax\nemit rate = tax.RATE"),
)
SECRET = "s3cret"
FILES = {
    "job/pipeline.yaml": OPENED,
    "job/in/a.csv": ROWS,
    "job/in/b.csv": ROWS,
    "job/columns.yaml": COLUMNS,
    "job/part.comp.yaml": PART,
    "job/rules/tax.cxl": "let RATE = 2\n",
    # The opened pipeline reads none of these.
    "job/in/private.txt": f"key,amount\n{SECRET},1\n",
    "job/private.csv": f"key,amount\n{SECRET},1\n",
    "job/private.yaml": f"- {{name: {SECRET}, type: string}}\n",
    "job/private.comp.yaml": PART.replace("kept", SECRET),
    "job/rules/private.cxl": f'let RATE = "{SECRET}"\n',
    "outside/private.csv": f"key,amount\n{SECRET},1\n",
    "outside/tax.cxl": f'let RATE = "{SECRET}"\n',
}
UNDER_PYTHON = [sys.executable, "-m", "headrace"]
OUT_OF_BOUNDS = "reads only the sample data and the opened pipeline's own inputs"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    top = tmp_path_factory.mktemp("explored")
    write_files(top, FILES)
    (top / "job/in/link.txt").symlink_to(top / "outside/private.csv")
    (top / "job/linked").symlink_to(top / "outside")
    (top / "tmp").mkdir()
    return top


@pytest.fixture(scope="module")
def server(folder):
    variables = {"HIDDEN": SECRET, "TMPDIR": str(folder / "tmp")}
    with explore("job/pipeline.yaml", cwd=folder, env=variables) as running:
        yield running


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return result


def held_in(report):
    assert report.returncode == 0, report.stderr
    return json.loads(report.stdout.partition('id="start">')[2].partition("</script>")[0])


def listening_addresses(process):
    own, held = Path(f"/proc/{process.pid}"), set()
    for descriptor in os.listdir(own / "fd"):
        with suppress(OSError):
            held.add(os.readlink(own / "fd" / descriptor))
    rows = [
        line.split() for table in own.glob("net/tcp*") for line in table.read_text().splitlines()
    ]
    return {cells[1] for cells in rows if cells[3] == "0A" and f"socket:[{cells[9]}]" in held}


@pytest.mark.skipif(not SANITIZED, reason="only these builds are without the page")
@pytest.mark.parametrize("words", [["explore", "--no-open"], ["explain", "--format", "html"]])
def test_a_build_without_the_page_says_how_to_add_it(words):
    done = headrace(*words, ROOT / "examples/sales/pipeline.yaml")
    assert (done.returncode, done.stdout) == (1, "")
    assert "./dev build" in done.stderr


@needs_page
class TestCommand:
    def test_it_opens_the_address_in_the_browser(self, tmp_path):
        script = tmp_path / "browser"
        script.write_text('#!/bin/sh\necho "$1" > "$0.new" && mv "$0.new" "$0.opened"\n')
        script.chmod(0o700)
        with explore(env={"BROWSER": str(script)}, opens=True) as server:
            eventually((tmp_path / "browser.opened").exists)
            assert (tmp_path / "browser.opened").read_text() == server.address + "\n"

    def test_a_port_that_is_taken_is_an_error(self, server):
        done = headrace("explore", "--no-open", "--port", server.port)
        assert done.returncode == 4 and f"cannot listen on 127.0.0.1:{server.port}" in done.stderr

    @pytest.mark.parametrize(
        ("words", "message"),
        [
            (["absent.yaml"], "absent.yaml"),
            (["/dev/stdin"], "is a pipe or a device"),
            (["--port", "65536"], "--port"),
            (["--time-limit", "0"], "--time-limit"),
        ],
    )
    def test_a_wrong_command_line_serves_nothing(self, words, message, tmp_path):
        done = headrace("explore", "--no-open", *words, cwd=tmp_path)
        assert (done.returncode, done.stdout) == (1, "") and message in done.stderr

    def test_an_interrupt_removes_the_sample(self, tmp_path):
        with explore(env={"TMPDIR": str(tmp_path)}) as server:
            assert read_files(tmp_path)
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait() == 0
        assert list(tmp_path.iterdir()) == []

    def test_python_serves_the_same(self, folder, server):
        with explore("job/pipeline.yaml", cwd=folder, command=UNDER_PYTHON) as hosted:
            assert hosted.ask("plan") == server.ask("plan")


@needs_page
class TestAnswers:
    @pytest.mark.parametrize(("way", "flags"), [("as_run", []), ("as_written", ["--no-rewrite"])])
    def test_the_plan_is_that_of_explain(self, folder, server, way, flags):
        done = headrace("explain", "job/pipeline.yaml", "--format", "json", *flags, cwd=folder)
        explained, shown = json.loads(done.stdout), server.ask("plan")[way]
        for expected, given in zip(explained["nodes"], shown["nodes"], strict=True):
            assert expected.items() <= given.items()
        assert (shown["stages"], shown["crossings"]) == (
            explained["stages"],
            explained["crossings"],
        )

    def test_each_port_of_a_call_has_the_order_of_its_own_rows(self, server):
        edges = server.ask("plan")["as_run"]["edges"]
        assert {(e["from"], e["port"], e["to"], len(e["order"])) for e in edges} == {
            ("rows", "", "call.kept", 1),
            ("rows", "", "call.mixed", 1),
            ("call.kept", "", "call", 1),
            ("call.mixed", "", "call", 0),
            ("call", "kept", "taxed", 1),
            ("call", "mixed", "side", 0),
            ("taxed", "", "out", 1),
        }

    @pytest.mark.parametrize(
        "example", sorted((ROOT / "examples").glob("*/pipeline.yaml")), ids=str
    )
    def test_every_node_of_the_examples_has_rows_to_show(self, example):
        with explore(example) as server:
            for each in server.ask("measure", run_bodies=True)["plan"]["nodes"]:
                for port in each["ports"]:
                    at = ".".join(filter(None, [each["name"], port["name"]]))
                    assert server.ask("peek", at=at, run_bodies=True)["sample"]["columns"]

    @pytest.mark.parametrize(
        "name", ["pipeline.yaml", "columns.yaml", "part.comp.yaml", "rules/tax.cxl"]
    )
    def test_a_save_of_any_file_of_the_pipeline_is_noticed(self, tmp_path, name):
        write_files(tmp_path, FILES)
        with explore("job/pipeline.yaml", cwd=tmp_path) as server:
            server.ask("plan")
            assert server.request("GET", server.root + "saves") == (200, "0")
            (tmp_path / "job" / name).write_text(FILES[f"job/{name}"] + "\n")
            assert server.request("GET", server.root + "saves") == (200, "1")

    def test_the_sample_is_in_the_order_that_each_folder_names(self, server):
        for path, text in server.sample().items():
            if path.count("/") < 2:
                continue
            header, *rows = [line.split(",") for line in text.split()]
            by = path.split("/")[1].split("-")
            for names in [[name] for name in header] if by == ["shuffled"] else [by]:
                keys = [[row[header.index(name)] for name in names] for row in rows]
                assert (keys == sorted(keys)) == (by != ["shuffled"]), path

    def test_a_pipe_is_planned_but_never_read(self, tmp_path):
        os.mkfifo(tmp_path / "rows.csv")
        write_files(tmp_path, {"pipeline.yaml": pipeline(source(path="rows.csv"))})
        with explore("pipeline.yaml", cwd=tmp_path) as server:
            assert server.ask("plan")["as_run"]
            assert "reads a pipe" in messages(server.ask("measure"))
            assert "reads a pipe" in messages(server.ask("peek", at="rows"))

    def test_the_file_of_explain_shows_the_stages_of_a_cluster(self, folder):
        words = ["HEADRACE_FORCE_CLUSTER=2", "explain", "job/pipeline.yaml", "--format"]
        explained = json.loads(headrace(*words, "json", cwd=folder).stdout)
        held = held_in(headrace(*words, "html", cwd=folder))
        assert held["plans"]["as_run"]["stages"] == explained["stages"]

    @pytest.mark.parametrize("on_miss", ["error", "null_fields"])
    def test_the_file_of_explain_shows_the_matches_and_no_failure_that_a_run_lacks(
        self, tmp_path, on_miss
    ):
        rules = {"where": "r.key == l.key", "on_miss": on_miss, "cxl": "emit rate = l.amount"}
        text = pipeline(
            source(path="rows.csv"),
            source("rates", path="rates.csv"),
            node("combine", "rated", {"r": "rows", "l": "rates"}, **rules),
            node("aggregate", "counts", "rated", group_by=["rate"], cxl="emit n = count(*)"),
            node("transform", "shares", "counts", cxl="emit share = 2 / (n - 1)"),
        )
        rows = "key,amount\n" + "".join(f"k{i},{i}\n" for i in range(1500))
        rates = "key,amount\n" + "".join(f"k{i},{i}\n" for i in range(3000, -1, -1))
        # Each key comes twice, but those from 10 on only once in the first thousand rows.
        rows = rows.replace("k990,", "".join(f"k{i},0\n" for i in range(10)) + "k990,")
        rows += "".join(f"k{i},0\n" for i in range(10, 1500))
        write_files(tmp_path, {"pipeline.yaml": text, "rows.csv": rows, "rates.csv": rates})
        words = ["explain", "pipeline.yaml", "--format", "html", "--analyze"]
        samples = held_in(headrace(*words, cwd=tmp_path))["samples"]
        assert samples["rated"]["sample"]["rows"] == [[str(i)] for i in range(5)]
        assert samples["rated"]["diagnostics"] == []
        assert [each["code"] for each in samples["shares"]["diagnostics"]] == ["W640"]
        assert samples["shares"]["sample"]["partial_nodes"] == ["counts"]

    def test_a_source_is_sampled_as_its_read_filters_and_skips(self, tmp_path):
        kept = 'filter year == 2025 and amount > 1 and $source.file != ""'
        columns = [{"name": "key", "type": "string"}]
        columns += [{"name": name, "type": "int"} for name in ("amount", "year")]
        text = pipeline(
            source("other", path="in/year=2024/a.csv"),
            node("sink", "side", "other", path="side.csv"),
            source(path="in/", schema=columns),
            node("transform", "kept", "rows", cxl=kept),
            node("aggregate", "total", "kept", group_by=[], cxl="emit n = count(*)"),
        )
        files = {"in/year=2024/a.csv": ROWS + "c,9\n" * 50, "in/year=2025/a.csv": ROWS}
        write_files(tmp_path, {"pipeline.yaml": text, **files})
        with explore("pipeline.yaml", cwd=tmp_path) as server:
            assert server.ask("peek", at="rows")["sample"]["total"] == 56
            sample = server.ask("peek", at="rows", as_read=True)["sample"]
        assert [column["name"] for column in sample["columns"]] == ["amount", "year"]
        assert sample["rows"] == [["2", "2025"], ["3", "2025"]]

    def test_the_file_of_explain_holds_rows_only_if_it_is_measured(self, tmp_path):
        text = pipeline(source(path="rows.csv", sort_order=["key"]))
        write_files(tmp_path, {"rows.csv": f"key,amount\nz,1\n{SECRET},1\n"})
        words = ["explain", "/dev/stdin", "--base-dir", ".", "--format", "html"]
        assert SECRET not in headrace(*words, cwd=tmp_path, input=text).stdout
        measured = headrace(*words, "--analyze", cwd=tmp_path, input=text).stdout
        assert f'["{SECRET}","1"]' in measured and "warning[W307]" in measured
        assert list(read_files(tmp_path)) == ["rows.csv"]


@needs_page
class TestRequests:
    def test_it_listens_on_loopback_alone(self, server):
        # The kernel's table can miss a line while other tests open and close sockets.
        found = eventually(lambda: listening_addresses(server.process))
        assert found == {f"0100007F:{server.port:04X}"}

    def test_each_start_has_a_token_of_its_own(self, server):
        with explore() as other:
            assert len(other.root.strip("/")) == 32 and other.root != server.root
            assert other.request("GET", server.root)[0] == 403

    @pytest.mark.parametrize("name", ["", "saves", "sample", "plan", "peek", "measure", "play"])
    @pytest.mark.parametrize("method", ["GET", "POST"])
    def test_a_request_without_the_token_is_refused(self, server, method, name):
        for root in ("/", server.root[:-2] + "/", server.root[:-1] + "0/", "/x" + server.root):
            status, text = server.request(method, root + name)
            assert status == 403 and server.root not in text

    @pytest.mark.parametrize(
        ("header", "value", "status"),
        [
            ("Host", "localhost:{}", 200),
            ("Host", "site.test:{}", 403),
            ("Host", "127.0.0.1.site.test:{}", 403),
            ("Host", "127.0.0.1", 403),
            ("Host", "127.0.0.1:1{}", 403),
            ("Origin", "http://127.0.0.1:{}", 200),
            ("Origin", "http://site.test", 403),
            ("Origin", "http://127.0.0.1:1", 403),
            ("Origin", "https://127.0.0.1:{}", 403),
            ("Origin", "null", 403),
        ],
    )
    def test_only_its_own_host_and_origin_are_served(self, server, header, value, status):
        headers = {header: value.format(server.port)}
        assert server.request("GET", server.root, headers=headers)[0] == status

    def test_it_serves_no_file_by_name(self, server):
        for name in ("job/pipeline.yaml", "pipeline.yaml", "../job/private.csv", "measure"):
            assert server.request("GET", server.root + name)[0] == 404

    @pytest.mark.parametrize("chunked", [False, True])
    def test_a_large_request_is_refused(self, server, chunked):
        body = json.dumps({"yaml": "#" * 2**20}).encode()
        headers = {"Content-Type": "application/json"}
        try:
            sent = iter([body]) if chunked else body
            assert server.request("POST", server.root + "play", sent, headers)[0] in (400, 413)
        except ConnectionError:
            # It may hang up before all is sent.
            assert server.ask("plan")["as_run"]

    @pytest.mark.parametrize("body", ["", "{", "[]", '{"yaml": 1}', "[" * 100_000, "\0"])
    def test_a_malformed_question_gets_a_message(self, server, body):
        headers = {"Content-Type": "application/json"}
        status, text = server.request("POST", server.root + "peek", body, headers)
        assert status == 200 and "not one that the page sends" in text

    def test_a_request_that_never_ends_is_dropped(self, server):
        with socket.create_connection(("127.0.0.1", server.port), timeout=120) as slow:
            slow.sendall(f"GET {server.root} HTTP/1.1\r\nHost".encode())
            assert server.ask("plan")["as_run"]
            assert b" 200 " not in slow.makefile("rb").read()


def reading(**config):
    return pipeline(source(**config))


def querying(table):
    return pipeline({"type": "sql", "name": "rows", "config": {"query": f"FROM {table}"}})


def using(module, **top):
    cxl = f"use {module}\nemit rate = {module}.RATE"
    return pipeline(source(path="in/a.csv"), node("transform", "taxed", "rows", cxl=cxl), **top)


REACHES = {
    "a file beside the pipeline": reading(path="private.csv"),
    "a file beside an input": reading(path="in/private.txt"),
    "a file that is not there": reading(path="absent.csv"),
    "a way up": reading(path="../outside/private.csv"),
    "a way up through an input's folder": reading(path="in/../private.csv"),
    "an absolute path": reading(path="TOP/outside/private.csv"),
    "a way out of the sample": reading(path="SAMPLE/../../outside/private.csv"),
    "a zero byte": reading(path="private.csv\0/../in/a.csv"),
    "one of several paths": reading(paths=["in/a.csv", "private.csv"]),
    "a link to a file": reading(path="in/link.txt"),
    "a link to a folder": reading(path="linked/private.csv"),
    "a folder": reading(path="../outside/"),
    "a wider glob": reading(glob="in/*"),
    "a glob elsewhere": reading(glob="../outside/*.csv"),
    "a glob elsewhere that matches nothing": reading(glob="../outside/x*"),
    "a glob without a wildcard": reading(glob="../outside/absent.csv"),
    "a glob whose one match is excluded": reading(glob="../outside/private.csv", exclude=["*"]),
    "a glob at any depth of no folder": reading(glob="../absent/**/in/*.csv"),
    "a glob through a link": reading(glob="link*/*.csv"),
    "a glob at any depth": reading(glob="TOP/**/private.csv"),
    "a regex": reading(regex="private"),
    "a typed file": reading(path="private.csv", type="parquet"),
    "standard input": reading(path="-"),
    "standard input by name": reading(paths=["/dev/stdin"]),
    "a schema file": reading(path="in/a.csv", schema="private.yaml"),
    "a composition": pipeline(source(path="in/a.csv"), {**CALL, "use": "private.comp.yaml"}),
    "a composition that is searched for": pipeline(
        source(path="in/a.csv"), {**CALL, "use": "SAMPLE/private.comp.yaml"}
    ),
    "a query's file": querying("'private.csv'"),
    "a query's file that is not there": querying("'absent.csv'"),
    "a query's file of no known format": querying("'in/private.txt'"),
    "a query's typed file": querying("read_parquet('private.csv')"),
    "a query's glob": querying("'../outside/*'"),
    "a query's folder": querying("'../outside'"),
    "a query's schema file": querying("read_csv('in/a.csv', schema = 'private.yaml')"),
    "a module": using("private"),
    "a folder of modules": using("tax", pipeline={"name": "p", "rules_path": "../outside"}),
}


def placed(text, folder):
    [sample] = (folder / "tmp").iterdir()
    return text.replace("TOP", str(folder)).replace("SAMPLE", str(sample))


@needs_page
class TestYamlFromThePage:
    def test_a_query_reads_an_input_of_the_opened_pipeline(self, server):
        answer = server.ask("peek", yaml=querying("'in/a.csv'"), at="rows")
        assert answer["sample"]["total"] == 3

    def test_it_reads_all_that_the_opened_pipeline_reads(self, server):
        answer = server.ask("peek", yaml=OPENED, at="taxed")
        assert answer["sample"]["rows"] == [["a", "1", "2"], ["a", "2", "2"], ["b", "3", "2"]] * 2

    @pytest.mark.parametrize("path", ["in/a.csv", "./in/../in/b.csv", "TOP/job/in/a.csv"])
    def test_an_input_may_be_spelt_in_any_way(self, folder, server, path):
        answer = server.ask("peek", yaml=placed(reading(path=path), folder), at="rows")
        assert answer["sample"]["total"] == 3

    @pytest.mark.parametrize("reach", REACHES)
    def test_it_reads_nothing_else(self, folder, server, reach):
        for verb in ("plan", "measure", "peek"):
            answer = server.ask(verb, yaml=placed(REACHES[reach], folder), at="out")
            assert OUT_OF_BOUNDS in messages(answer)
            assert list(answer) == ["diagnostics"] and SECRET not in messages(answer)

    @pytest.mark.parametrize("path", ["TOP/job/in/a.csv", "../../outside/private.csv", "-"])
    def test_the_playground_reads_only_the_sample(self, folder, server, path):
        assert OUT_OF_BOUNDS in messages(
            server.ask("play", yaml=placed(reading(path=path), folder))
        )

    @pytest.mark.parametrize("reference", ["${HIDDEN}", "${HIDDEN:-x}", "${UNSET}"])
    @pytest.mark.parametrize("verb", ["play", "plan", "peek"])
    def test_it_expands_no_variable(self, server, verb, reference):
        text = OPENED.replace("tax.RATE", f"'{reference}'")
        answer = server.ask(verb, yaml=text, at="taxed")
        assert "expands no environment variable" in messages(answer)
        assert SECRET not in json.dumps(answer)

    def test_a_variable_in_a_comment_is_left_alone(self, server):
        answer = server.ask("plan", yaml="# ${HIDDEN}\n" + OPENED)
        assert answer["as_run"] and SECRET not in json.dumps(answer)

    def test_only_the_saved_file_has_its_variables_expanded(self, tmp_path):
        write_files(tmp_path, {**FILES, "job/part.comp.yaml": PART.replace("> 0", "> ${LEAST}")})
        with explore("job/pipeline.yaml", cwd=tmp_path, env={"LEAST": "2"}) as server:
            assert server.ask("peek", at="taxed")["sample"]["total"] == 2
            assert "expands no environment" in messages(server.ask("plan", yaml=OPENED))

    @pytest.mark.parametrize(
        "config",
        [
            {"path": "TOP/outside/new/rows.csv"},
            {"path": "TOP/outside/private.csv"},
            {"path": "TOP/outside/private.csv", "if_exists": "error"},
            {"path": "TOP/outside/rows.csv.gz"},
            {"path": "TOP/outside/rows.parquet"},
            {"path": "TOP/outside/rows.csv", "split": {"max_records": 1}},
            {"path": "TOP/outside", "type": "csv", "partition_by": ["key"]},
            {"path": "-", "type": "csv"},
        ],
        ids=str,
    )
    def test_no_sink_and_no_dead_letter_is_written(self, folder, server, config):
        text = pipeline(
            source(path="in/a.csv"),
            node("sink", "more", "rows", **config),
            node("transform", "fails", "rows", cxl="emit share = 6 / (amount - 1)"),
            error_handling={"strategy": "continue", "dlq": {"path": "TOP/letters/all.csv"}},
        )
        before = sorted(folder.rglob("*")), read_files(folder)
        answer = server.ask("measure", yaml=placed(text, folder))
        assert answer["plan"]["run"]["dead_letters"] == 1
        assert server.ask("peek", yaml=placed(text, folder), at="more")["sample"]["total"] == 3
        assert (sorted(folder.rglob("*")), read_files(folder)) == before


@needs_page
class TestBodies:
    @pytest.fixture(autouse=True)
    def job(self, tmp_path):
        write_files(tmp_path, {**WITH_BODY, "rows.csv": ROWS})

    @pytest.mark.parametrize("command", [[HEADRACE], UNDER_PYTHON], ids=["binary", "python"])
    def test_they_run_only_when_asked(self, tmp_path, command):
        with explore("pipeline.yaml", cwd=tmp_path, command=command) as server:
            assert server.ask("plan")["as_run"] and server.ask("peek", at="rows")["sample"]
            assert server.ask("measure")["needs_bodies"]
            assert server.ask("peek", at="out")["needs_bodies"]
            assert not (tmp_path / "imported").exists()
            answer = server.ask("peek", at="out", run_bodies=True)
            assert answer["sample"]["rows"] == [["2"], ["4"], ["6"]]

    def test_without_python_the_page_is_told_what_to_install(self, tmp_path):
        variables = {"HEADRACE_PYTHON": str(tmp_path / "absent")}
        with explore("pipeline.yaml", cwd=tmp_path, env=variables) as server:
            assert "needs Python" in messages(server.ask("measure", run_bodies=True))

    def test_yaml_from_the_page_names_none(self, tmp_path):
        body = json.dumps(node("function", "unused", "rows", **TWICE))
        called = pipeline(source(path="rows.csv"), CALL, node("limit", "few", "call.kept", rows=1))
        write_files(tmp_path, {"pipeline.yaml": called, "part.comp.yaml": f"{PART}  - {body}\n"})
        with explore("pipeline.yaml", cwd=tmp_path) as server:
            in_playground = WITH_BODY["pipeline.yaml"]
            asked = [("play", in_playground), ("peek", in_playground), ("measure", called)]
            for verb, text in asked:
                answer = server.ask(verb, yaml=text, at="out", run_bodies=True)
                assert "can name no function body" in messages(answer)
        assert not (tmp_path / "imported").exists()

    def test_the_file_of_explain_calls_them_only_for_the_measurement(self, tmp_path):
        words = ["explain", "pipeline.yaml", "--format", "html"]
        assert headrace(*words, cwd=tmp_path).returncode == 0
        assert not (tmp_path / "imported").exists()
        done = headrace(*words, "--analyze", cwd=tmp_path)
        assert (done.stdout + done.stderr).count("a body may print") == 3

    @pytest.mark.parametrize("processes", [{}, {"processes": 1}], ids=str)
    def test_one_that_never_returns_is_stopped(self, tmp_path, processes):
        stalls = node("function", "doubled", "rows", **TWICE, **processes)
        write_files(tmp_path, {"pipeline.yaml": pipeline(source(path="rows.csv"), stalls)})
        mark = tmp_path / "stalled"
        with explore("pipeline.yaml", cwd=tmp_path, env={"STALL": "1"}) as server:
            with closing(server.begin("measure", run_bodies=True)):
                eventually(lambda: mark.exists() and mark.read_text())
            eventually(lambda: int(mark.read_text()) not in living())


def living():
    """The parent of each process."""
    parents = {}
    for number in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError, ValueError):
            state, parent = Path(f"/proc/{number}/stat").read_bytes().split(b")")[-1].split()[:2]
            if state != b"Z":
                parents[int(number)] = int(parent)
    return parents


def descendants(process):
    parents = living()
    found = [process.pid]
    for each in found:
        found += [child for child, parent in parents.items() if parent == each]
    return set(found[1:])


def endless():
    """Pairs the sample with itself, to a million million rows."""
    columns = [{"name": "amount", "type": "int"}]
    nodes = [source(path="data/shuffled/sales.csv", schema=columns)]
    for number in range(5):
        config = {"where": "a.amount + 100 > b.amount", "match": "all", "cxl": "emit a.*"}
        inputs = {"a": nodes[-1]["name"], "b": "rows"}
        nodes.append(node("combine", f"pairs_{number}", inputs, **config))
    return pipeline(*nodes)


@needs_page
class TestStopping:
    def test_the_time_limit_ends_a_run_and_leaves_no_spill_file(self, tmp_path):
        flags = ["--time-limit", 1, "--threads", 1, "--spill-dir", tmp_path]
        with explore(*flags, env={"HEADRACE_FORCE_SPILL": "1"}) as server:
            idle = descendants(server.process)
            assert "time limit of 1 second" in messages(server.ask("play", yaml=endless()))
            assert descendants(server.process) == idle and list(tmp_path.iterdir()) == []

    @pytest.mark.parametrize("cause", ["the page leaves", "Ctrl-C", "a kill", "a crash"])
    def test_no_run_outlives_its_use(self, tmp_path, cause):
        with explore("--time-limit", 1000, "--threads", 1, env={"TMPDIR": str(tmp_path)}) as server:
            idle = descendants(server.process)
            with closing(server.begin("play", yaml=endless())) as connection:
                eventually(lambda: descendants(server.process) - idle)
                [worker] = descendants(server.process) - idle
                if cause == "the page leaves":
                    connection.close()
                elif cause == "a crash":
                    os.kill(worker, signal.SIGKILL)
                    assert b"ended without an answer" in connection.getresponse().read()
                else:
                    server.process.send_signal(
                        signal.SIGINT if cause == "Ctrl-C" else signal.SIGKILL
                    )
                eventually(lambda: worker not in living())
            if cause in ("the page leaves", "a crash"):
                for _ in idle:
                    assert "not a pipeline" in messages(server.ask("play", yaml=""))
