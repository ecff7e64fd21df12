"""Starts `headrace explore` for the tests, and asks it what the page asks."""

import http.client
import json
import os
import subprocess
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest
import yaml
from harness import HEADRACE, SANITIZED

needs_page = pytest.mark.skipif(SANITIZED, reason="this build has no page")


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        self.port = urlsplit(self.address).port
        self.root = urlsplit(self.address).path

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def request(self, method, path, body=None, headers=None):
        """The status and the text of the response."""
        connection = self.connect()
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def begin(self, verb, **question):
        """The connection, on which the answer is still to come."""
        connection = self.connect()
        headers = {"Content-Type": "application/json"}
        connection.request("POST", self.root + verb, json.dumps(question), headers)
        return connection

    def ask(self, verb, **question):
        with closing(self.begin(verb, **question)) as connection:
            return json.load(connection.getresponse())

    def sample(self):
        return json.loads(self.request("GET", self.root + "sample")[1])


@contextmanager
def explore(*words, cwd=None, env=None, opens=False, command=(HEADRACE,)):
    with subprocess.Popen(
        [*command, "explore", *map(str, words), *([] if opens else ["--no-open"])],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def messages(answer):
    return "".join(each["text"] for each in answer["diagnostics"])


def source(name="rows", **config):
    schema = [{"name": "key", "type": "string"}, {"name": "amount", "type": "int"}]
    return {"type": "source", "name": name, "config": {"type": "csv", "schema": schema, **config}}


def node(kind, name, reads, **config):
    return {"type": kind, "name": name, "input": reads, "config": config}


def pipeline(*nodes, **top):
    """With a Sink for the last node."""
    sink = node("sink", "out", nodes[-1]["name"], path="out/result.csv")
    return yaml.safe_dump({**top, "nodes": [*nodes, sink]}, sort_keys=False)


TWICE = {"function": "doubling:double", "schema": [{"name": "twice", "type": "int"}]}
# Importing the body leaves the file `imported`.
WITH_BODY = {
    "pipeline.yaml": pipeline(
        source(path="rows.csv"), node("function", "doubled", "rows", **TWICE)
    ),
    "doubling.py": """
import os, time
open("imported", "w").close()

def double(row):
    print("a body may print")
    if "STALL" in os.environ:
        with open("stalled", "w") as file:
            file.write(str(os.getpid()))
        time.sleep(1000)
    return {"twice": row["amount"] * 2}
""",
}


def many_nodes(count):
    """Chains of ten nodes, all merged."""
    nodes, ends = [], []
    for chain in range((count - 2) // 10):
        last = f"feed_{chain}"
        nodes.append(source(last, path="rows.csv", sort_order=["key"]))
        for step in range(9):
            cxl = "emit key = key" if step == chain else f"filter amount > {step - 9}"
            nodes.append(node("transform", f"step_{chain}_{step}", last, cxl=cxl))
            last = nodes[-1]["name"]
        ends.append(last)
    nodes.append({"type": "merge", "name": "all", "inputs": ends})
    while len(nodes) < count - 1:
        nodes.append(node("limit", f"first_{len(nodes)}", nodes[-1]["name"], rows=1000))
    return pipeline(*nodes)
