import json

from django.test import Client

from tests.support.examples import SECRET, read

FIXTURE = "file:fixtures/payroll.csv"
HOSTILE = '<script>alert(1)</script><img src="/planted.png"> ![x](/planted.png) =cmd() \u202e\x00'


class _WithBodies(Client):
    def request(self, **request):
        response = super().request(**request)
        response.body = response.getvalue().decode()
        return response


def signed_in(person):
    client = _WithBodies(headers={"host": "localhost"})
    client.force_login(person.user)
    client.person = person
    return client


def text(client, path, **query):
    response = client.get(path, query or None)
    assert response.status_code == 200, response.content
    return response.body


def listed(client, **filters):
    """The ids on the first page of stopped calls."""
    return [row.id for row in client.get("/security", filters).context["found"].rows]


def exported(client, **filters):
    return [json.loads(line) for line in text(client, "/security/export.jsonl", **filters).splitlines()]


def leak(agent, tool="search", arguments=None, **task):
    """A blocked call whose context holds the restricted fixture."""
    opened = agent.task("Fix the pool.", **task)
    fixture = read(opened, "fixtures/payroll.csv", f"row 1: {SECRET}")
    action = opened.propose(tool, arguments or {"query": SECRET})
    assert action["state"] == "blocked"
    return action | {"fixture": fixture["id"]}


def serious_faults(page):
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    return [
        (page.url, each["id"], each["nodes"][0]["html"])
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
