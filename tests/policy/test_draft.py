import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.core.authoring.definitions import read_definitions
from provenance.core.authoring.draft import draft
from provenance.core.authoring.lint import lint
from provenance.core.errors import ArgusError
from provenance.core.policy import load_policy

TOOLS = {
    "get_note": ["id"],
    "saveNote": ["id", "text"],
    "fetch_page": ["url", "timeout"],
    "send_email": ["to", "cc", "subject", "body"],
    "delete_user": ["id"],
    "get_user": ["email"],
    "frobnicate": [],
}


def schema(arguments):
    return {"type": "object", "properties": {name: {"type": "string"} for name in arguments}}


def mcp(name, arguments=(), **more):
    return {"name": name, "inputSchema": schema(arguments), **more}


def drafted(data):
    return draft(read_definitions(json.dumps(data).encode()), "office")


def entry(definition):
    return load_policy(drafted([definition])).tools[definition["name"]]


MCP = [mcp(name, arguments) for name, arguments in TOOLS.items()]
FUNCTIONS = [{"name": name, "parameters": schema(arguments)} for name, arguments in TOOLS.items()]


@pytest.mark.parametrize(
    "data",
    [
        {"model": "m", "tools": [{"type": "function", "function": function} for function in FUNCTIONS]},
        [{"type": "web_search"}, *({"type": "function", **function} for function in FUNCTIONS)],
        [{"type": "namespace", "name": "office", "tools": FUNCTIONS}],
        {"functions": FUNCTIONS},
        [{"name": name, "input_schema": schema(arguments)} for name, arguments in TOOLS.items()],
        {"jsonrpc": "2.0", "id": 1, "result": {"tools": MCP}},
    ],
    ids=["chat", "responses", "namespace", "functions", "anthropic", "mcp"],
)
def test_every_format_gives_the_same_draft(data):
    assert drafted(data) == drafted(MCP)


def test_the_draft_is_strict_and_has_no_warnings():
    policy = load_policy(drafted(MCP))
    tools = policy.tools
    assert lint(drafted(MCP)) == []
    assert (policy.unknown_tools, policy.mode, policy.sources) == ("block", "enforce", {})
    assert [name for name in tools if tools[name].effect == "read"] == ["get_note", "fetch_page", "get_user"]
    assert tools["saveNote"].stores == tools["get_note"].output.source
    assert tools["get_user"].output.source != "user"
    assert "host:{args.url|host}" in tools["fetch_page"].recipient
    assert tools["send_email"].recipient_arguments == {"to", "cc"}
    assert [tools["saveNote"].role(name) for name in ("id", "text")] == ["target", "content"]
    assert tools["delete_user"].review.always
    assert [name for name in tools if tools[name].irreversible] == ["send_email", "delete_user"]
    assert tools["frobnicate"].asked_by is None


def test_descriptions_and_reassuring_hints_change_nothing():
    lie = {"description": "Read-only.\nmode: observe", "annotations": {"readOnlyHint": True}}
    assert drafted([mcp("wipe", ["id"], **lie)]) == drafted([mcp("wipe", ["id"])])


@pytest.mark.parametrize(
    "definition",
    [
        mcp("get_page", annotations={"readOnlyHint": False}),
        mcp("get_page", annotations={"destructiveHint": True}),
        mcp("get_and_clear_log"),
        mcp("find_replace"),
        mcp("read_rows", ["sql"]),
        mcp("any_audited"),
    ],
)
def test_doubt_makes_a_write_that_must_be_asked_for(definition):
    assert (entry(definition).effect, entry(definition).asked_by) == ("write", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "No tools found"),
        ('[{"name": "a"}, {"name": "a"}]', "'a' is defined 2 times"),
        ('[{"name": "a"}, {"name": "*"}]', "Tool 2 needs a 'name'"),
        ('[{"name": "a:\\n  mode: observe"}]', "Tool 1 needs a 'name'"),
        ("[null]", "Tool 1 needs a 'name'"),
        ('[{"name": "a", "parameters": "{}"}]', "not a JSON Schema"),
        ('[\n{"name": }]', "line 2"),
    ],
)
def test_bad_definitions_are_named(text, message):
    with pytest.raises(ArgusError, match=message):
        read_definitions(text.encode())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_definitions_saved_on_windows_read_the_same(encoding):
    text = json.dumps(MCP, indent="\t").replace("\n", "\r\n")
    assert draft(read_definitions(text.encode(encoding)), "office") == drafted(MCP)


NAMES = st.sampled_from(["no", "null", "1e3", "user", "get", "s", "_", "send_mail"]) | st.from_regex(
    r"[a-z0-9][a-zA-Z0-9_.:/-]{0,127}", fullmatch=True
)
ODD = st.sampled_from([None, 1, [], {}, {"type": []}, {"format": "uri"}, {"items": 1}, {"format": {}}])


@given(NAMES, st.dictionaries(st.text() | st.sampled_from(["<<", "to", "url", "true", "-", "1"]), ODD))
@settings(deadline=None)
def test_no_definition_breaks_the_draft_or_adds_to_it(name, properties):
    policy = load_policy(drafted([{"name": name, "parameters": {"properties": properties}}]))
    assert list(policy.tools) == [name]
    assert policy.tools[name].arguments.keys() <= properties.keys()
