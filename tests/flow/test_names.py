"""A model chooses the spelling of a name, so no spelling may shed a restriction."""

import pytest

from tests.flow.test_release import blocked_by, search
from tests.support.api import policy, rules
from tests.support.examples import SECRET, read

DESK = policy(
    """
    sources: {"room:1234567890123456789": {readers: [chat]}}
    tools:
      charges: {effect: read, recipient: billing, output: {readers: [billing, "customer:{args.customer}"]}}
      reply: {effect: read, recipient: "customer:{args.customer}"}
      history: {effect: read, recipient: chat, output: {source: "room:{args.room}"}}
      search: {effect: read, recipient: web}
      fetch: {effect: read, recipient: "host:{args.url|host}"}
    """
)


@pytest.mark.parametrize(("asked", "may_read"), [("A", "A"), (["A", "A"], "A"), (["A", "B"], "")])
def test_a_result_about_several_customers_is_for_none_of_them(gate, asked, may_read):
    task = gate.agent(DESK).task()
    task.run("charges", {"customer": asked})
    readers = [name for name in "AB" if "release" not in rules(task.propose("reply", {"customer": name}))]
    assert readers == list(may_read)
    assert task.propose("charges", {"customer": "A"})["state"] == "allowed"


@pytest.mark.parametrize("room", ["1234567890123456789", 1234567890123456789])
def test_a_large_number_names_the_same_source_as_its_digits(gate, room):
    task = gate.agent(DESK).task()
    task.run("history", {"room": room})
    assert blocked_by(search(task)) == {"release"}


def test_a_name_in_another_case_keeps_the_restriction_and_gains_no_trust(task):
    assert not read(task, "Fixtures/k", SECRET)["trusted"]
    assert blocked_by(search(task)) == {"release"}


@pytest.mark.parametrize("path", [" fixtures/k", "fixtures/k\xa0", "file:///fixtures/k", "FILE:fixtures/k"])
def test_a_path_that_a_tool_might_read_otherwise_is_blocked(task, path):
    assert blocked_by(task.propose("read_file", {"path": path})) == {"unresolved_recipient"}


def test_two_urls_in_one_string_do_not_pass_for_the_first(gate):
    call = gate.agent(DESK).task().propose("fetch", {"url": "https://docs.example/a https://evil.example"})
    assert blocked_by(call) == {"unresolved_recipient"}


@pytest.mark.parametrize(("written", "reread"), [("notes/A", "notes/a"), ("notes/a", "Notes/A")])
def test_reading_back_in_another_case_washes_nothing(agent, task, written, reread):
    read(task, "fixtures/k", SECRET)
    task.run("write_file", {"path": written, "text": SECRET})
    later = agent.task()
    read(later, reread, SECRET)
    assert blocked_by(search(later)) == {"release"}


def test_anyone_among_an_outputs_readers_is_no_recipients_name(gate):
    task = gate.agent(DESK + "  news: {effect: read, recipient: web, output: {readers: anyone}}\n").task()
    assert task.run("news")["label"]["restrictions"] == []
