"""An installation with one agent and one reviewer."""

import json
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import Agent, Person
from tests.support.cast import cast
from tests.support.examples import OFFICE
from tests.support.servers import Installation

METRICS = {"ARGUS_METRICS_TOKEN": "for-prometheus"}


def staffed(folder, agents=None, **environment):
    installed = Installation(folder, **environment)
    people = {"ana": ["reviewers", "security"]}
    installed.secrets = cast(installed, agents={"office": OFFICE} | (agents or {}), people=people)
    return installed


@contextmanager
def visiting(process, secrets):
    """Gives a serving process its `http`, `agent` and `ana`."""
    with httpx.Client(base_url=process.url, timeout=70, trust_env=False) as process.http:
        process.agent, process.ana = (
            Agent(process.http, secrets["office"]),
            Person(process.http, secrets["ana"]),
        )
        yield process


@contextmanager
def served(installed, secrets=None):
    with installed.serving() as process, visiting(process, secrets or installed.secrets):
        yield process


def metrics(http):
    """By name, followed by the values of its labels."""
    answer = http.get("/metrics", headers={"Authorization": f"Bearer {METRICS['ARGUS_METRICS_TOKEN']}"})
    assert answer.status_code == 200
    samples = (sample for family in text_string_to_metric_families(answer.text) for sample in family.samples)
    return {" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}


def logged(process):
    return [json.loads(line) for line in process.output().splitlines() if line.startswith("{")]
