"""Schemathesis against the OpenAPI document, with real ids, so that its requests get past the lookups."""

import json

import pytest
import schemathesis
from django.core.handlers.wsgi import WSGIHandler
from django.db import transaction
from drf_spectacular.generators import SchemaGenerator
from hypothesis import given
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from tests.operations.fuzzing import examples
from tests.support.api import ok
from tests.support.examples import OFFICE, bill, fee

CHECKS = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
DOCUMENT = json.loads(json.dumps(SchemaGenerator().get_schema(public=True)))
OPERATIONS = [(method, path) for path, methods in DOCUMENT["paths"].items() for method in methods]
SCHEMA = schemathesis.openapi.from_dict(DOCUMENT)
SCHEMA.config.generation.update(with_security_parameters=False)


class Scene:
    """What each path's id, and each field that names something, can be for the request to succeed."""

    def __init__(self, gate, path):
        agent, ana = gate.agent(OFFICE), gate.person("ana", "reviewers", "security", "admins")
        gate.person("ben")
        task = bill(agent)
        action = fee(task)
        if path.endswith(("/dispatch", "/outcome")) or "/endorsements" in path:
            ana.approve(action, endorse=["/recipient"])
        if path.endswith("/outcome"):
            ok(agent.dispatch(action, "attempt"))
        ids = {"tasks": task.id, "records": task.invoice["id"], "actions": action["id"], "people": "ben"}
        if path.endswith("/withdraw"):
            ids["endorsements"] = ok(ana.get("/endorsements"))["results"][0]["id"]
        self.id, self.callers = ids.get(path.split("/")[3], "reviewers"), (agent, ana)
        self.fields = {name: action[name] for name in ("digest", "tool", "arguments")}
        self.fields |= {"attempt_id": "attempt", "record": task.invoice["id"], "parent": task.id}
        self.fields |= {name: [task.invoice["id"]] for name in ("context", "derived_from")}

    def make_real(self, case):
        case.path_parameters = dict.fromkeys(case.path_parameters or (), self.id)
        if isinstance(case.body, dict):
            case.body |= {name: value for name, value in self.fields.items() if name in case.body}


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
def test_no_request_fails_the_server_and_every_answer_is_as_documented(gate, method, path):
    scene, statuses, SCHEMA.app = Scene(gate, path), set(), WSGIHandler()
    cases = [SCHEMA[path][method].as_strategy(mode) for mode in schemathesis.GenerationMode]

    @examples(15)
    @given(st.one_of(cases))
    def request(case):
        send(case)
        scene.make_real(case)
        send(case)

    def send(case):
        for caller in scene.callers:
            with transaction.atomic():
                response = case.call(headers={"Authorization": caller.headers["Authorization"]})
                transaction.set_rollback(True)
            assert response.status_code < 500, response.text
            case.validate_response(response, checks=CHECKS)
            statuses.add(response.status_code)

    request()
    assert statuses - {401, 403}
