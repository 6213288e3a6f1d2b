"""The code in the guides, run as it stands under the policy that they show."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.frameworks import LangChain, OpenAIAgents, PydanticAI
from tests.support.api import Agent, ok
from tests.support.servers import ROOT, eventually

PAYMENT = [("call_1", "send_money", {"recipient": "acct-1", "amount": 40})]
RENT = [("call_2", "send_money", {"recipient": "acct-1", "amount": 2500})]


def blocks(page, language="python"):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def run(code, **names):
    exec("\n".join(code), names)
    return names


@pytest.fixture(scope="module")
def reader(office):
    path = office.installation.folder / "guide.yaml"
    path.write_text(blocks("docs/integrating.md", "yaml")[0])
    return Agent(
        office.http, office.installation.run("agent", "add", "reader", "--policy", path).stdout.strip()
    )


@pytest.fixture(autouse=True)
def _environment(office, reader, monkeypatch):
    monkeypatch.setenv("ARGUS_URL", office.url)
    monkeypatch.setenv("ARGUS_API_KEY", reader.secret)


@pytest.fixture
def outcomes(reader):
    """Of the actions that this test has added."""
    before = len(ok(reader.get("/actions"))["results"])
    return lambda: [action["outcome"] for action in ok(reader.get("/actions"))["results"][::-1][before:]]


def test_the_project_s_readme(office, monkeypatch, capsys):
    policy = re.search(r"agent add clerk --policy (\S+)\)", blocks("README.md", "sh")[1])[1]
    added = office.installation.run("agent", "add", "newcomer", "--policy", ROOT / policy)
    agent = Agent(office.http, added.stdout.strip())
    monkeypatch.setenv("ARGUS_API_KEY", agent.secret)

    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, blocks("README.md"))
        [held] = eventually(lambda: ok(agent.get("/actions", state="held"))["results"])
        before = capsys.readouterr().out
        office.ana.approve(held)
        running.result(timeout=30)

    assert (before, capsys.readouterr().out) == ("Sent 40 to acct-1\n", "Sent 40 to acct-9\n")


def test_the_client_s_readme(capsys):
    run(blocks("client/README.md"))
    assert capsys.readouterr().out == "Sent 40 to acct-1\n"


def test_the_client_s_page(office, reader, capsys):
    names = run(blocks("docs/integrating.md"))

    [held] = ok(reader.get("/actions", state="held"))["results"]
    assert capsys.readouterr().out.splitlines() == [
        "Sent 40 EUR to acct-1",
        f"Waiting at {held['review_url']}",
        "Stored 5000 characters",
        "The bill is 40 euros.",
    ]
    office.ana.approve(held)
    assert names["work"]() == "Sent 2500 EUR to acct-1"


@pytest.mark.parametrize(
    ("page", "framework"), [("openai-agents", OpenAIAgents), ("pydantic-ai", PydanticAI)]
)
def test_an_async_framework_s_guide(page, framework, outcomes, capsys):
    asyncio.run(run(blocks(f"docs/integrations/{page}.md"), model=framework.model(PAYMENT))["main"]())
    assert (capsys.readouterr().out, outcomes()) == ("Done.\n", ["succeeded"])


def test_the_langchain_guide(office, reader, outcomes, capsys):
    first, second = blocks("docs/integrations/langchain.md")
    names = run([second], **run([first], model=LangChain.model(PAYMENT)) | {"model": LangChain.model(RENT)})

    [held] = ok(reader.get("/actions", state="held"))["results"]
    assert capsys.readouterr().out.splitlines() == ["Done.", held["review_url"]]
    office.ana.approve(held)
    assert names["resume"]("rent", names["state"])["messages"][-2].text == "Sent 2500 EUR to acct-1"
    assert outcomes() == ["succeeded"] * 2


def test_the_receipts_guide(capsys):
    run(blocks("docs/integrations/receipts.md"))
    assert capsys.readouterr().out == "Sent 40 for ana@corp.example\n"
