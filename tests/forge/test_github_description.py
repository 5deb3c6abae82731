"""The client's requests and the stand-in's replies, against GitHub's own API description.

The stand-in sends only the fields that matter to us. So a reply may lack a field that GitHub
always sends, but may hold none that GitHub does not describe.
"""

import json
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from jsonschema import Draft4Validator

from forge_support import EXPIRED, PASS, FakeGitHub, FakeJob
from redproof.forge.links import parse_link

DESCRIPTION = Path(os.environ.get("GITHUB_OPENAPI", ""))
pytestmark = pytest.mark.skipif(
    not DESCRIPTION.is_file(), reason="GITHUB_OPENAPI does not name GitHub's API description"
)


class Description:
    def __init__(self, document):
        self.document = document

    def resolve(self, node):
        while "$ref" in node:
            names, node = node["$ref"].split("/")[1:], self.document
            for name in names:
                node = node[name]
        return node

    def faults(self, request, answer):
        operation = self.operation(request)
        if operation is None:
            yield "no such route"
            return
        known = {p["name"]: p for p in map(self.resolve, operation.get("parameters", []))}
        for name, value in request.query.items():
            if name not in known:
                yield f"no parameter {name}"
            else:
                typed = int(value) if value.isdigit() else value
                yield from self.misfits(typed, known[name]["schema"], whole=True)
        if request.body is not None:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            yield from self.misfits(request.body, schema, whole=True)
        if str(answer.status) not in operation["responses"]:
            yield f"no status {answer.status}"
        elif not isinstance(answer.body, bytes):
            content = self.resolve(operation["responses"][str(answer.status)])["content"]
            yield from self.misfits(answer.body, content["application/json"]["schema"], whole=False)

    def operation(self, request):
        for path, methods in self.document["paths"].items():
            if re.fullmatch(re.sub(r"\{[^}]+\}", "[^/]+", path), request.path):
                return methods.get(request.method.lower())
        return None

    def misfits(self, value, schema, *, whole):
        schema = self.resolve(schema)
        if value is None and schema.get("nullable"):
            return
        plain = ("type", "enum", "required") if whole else ("type", "enum")
        shallow = Draft4Validator({key: schema[key] for key in plain if key in schema})
        yield from (error.message for error in shallow.iter_errors(value))
        if isinstance(value, list):
            for item in value:
                yield from self.misfits(item, schema["items"], whole=whole)
        for name, item in value.items() if isinstance(value, dict) else ():
            if name in schema["properties"]:
                yield from self.misfits(item, schema["properties"][name], whole=whole)
            else:
                yield f"no field {name}"


@pytest.fixture(scope="module")
def description():
    return Description(json.loads(DESCRIPTION.read_bytes()))


@pytest.fixture(scope="module")
def exchanges():
    with FakeGitHub() as hub:
        hub.page_size, hub.filters = 1, False
        listed = hub.add_run("a" * 40, {"test": PASS})
        hub.rerun(listed, {"lint": PASS, "test": FakeJob(steps={}, note="Lost")})
        hub.add_artifact(listed, "junit", {"a.xml": "<testsuite/>"})
        hub.add_artifact(listed, "old", {}, expired=True)
        hub.add_run("b" * 40, {"test": FakeJob(None, EXPIRED)}, event="schedule", name="Change")
        forge = hub.client()
        running, failed = forge.runs(forge.default_branch(), lambda runs: True)
        forge.log(forge.jobs(failed)[-1])
        forge.run(parse_link(listed["html_url"]))
        forge.junit(failed)
        forge.rerun(failed, [])
        forge.pause_schedule(running)
        for _ in range(2):
            forge.cancel(running)
            forge.open_pull_request("fix", "main", "Fix", "Because.")
        hub.add_pull("a" * 40)
        (pull,) = forge.open_pulls()
        forge.runs_of(pull)
        for _ in range(2):
            forge.put_comment(pull, "Mark", forge.own_comment(pull, "Mark"))
        return hub.exchanges


def test_every_route_is_spoken_as_github_describes_it(description, exchanges):
    faults = {(r.method, r.path, fault) for r, a in exchanges for fault in description.faults(r, a)}
    assert faults == set()
    assert len({description.operation(request)["operationId"] for request, _ in exchanges}) == 20


def test_the_check_finds_a_wrong_request_and_a_wrong_reply(description, exchanges):
    request, answer = next(pair for pair in exchanges if pair[0].path.endswith("/jobs"))
    wrong = [
        (replace(request, path=request.path + "s"), answer),
        (replace(request, query={"filter": "every"}), answer),
        (replace(request, query={"attempt": "1"}), answer),
        (request, replace(answer, status=201)),
        (request, replace(answer, body={"jobs": [{"attempt": 1}]})),
        (request, replace(answer, body={"jobs": [{"id": "1"}]})),
    ]
    assert all(list(description.faults(*pair)) for pair in wrong)
