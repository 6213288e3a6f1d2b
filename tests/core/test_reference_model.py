"""The decision against a model of it that is small enough to check by eye."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.core.decision import decide
from provenance.core.facts import Call, Facts, TaskFacts
from provenance.core.influence import Entry, Index
from provenance.core.labels import join
from provenance.core.policy import load_policy
from provenance.core.reading import read
from provenance.core.sources import source_label

ACCOUNT = "ACC-4471"


def rarely(value, otherwise=None):
    return st.sampled_from([otherwise, otherwise, otherwise, value])


worlds = st.fixed_dictionaries(
    {
        "observe": rarely(True),
        "frozen": rarely(True),
        "granted": rarely(False, True),
        "read": st.sets(st.sampled_from(["web", "secret", "owned"])),
        "recipient": st.sampled_from(["inside", "inside", "outside"]),
        "accepts_only_user": rarely(True),
        "endorsable": st.booleans(),
        "always": rarely(True),
        "rule": st.sampled_from([None, "hold", "block", "allow"]),
        "amount": st.sampled_from([5, 5000, "5000", None]),
        "asked": st.booleans(),
        "user_named_account": st.booleans(),
    }
)


def expected(w):
    """The state, the rules that failed, and the kinds of need."""
    failed = {}
    if w["frozen"]:
        failed["frozen"] = "block"
    if not w["granted"]:
        failed["outside_grant"] = "block"
    if w["recipient"] == "outside" and w["read"] - {"web"}:
        failed["release"] = "block" if "secret" in w["read"] else "declassification"
    if w["accepts_only_user"] and w["read"]:
        failed["evidence"] = "endorsement" if w["endorsable"] else "block"
    if w["rule"] in ("hold", "block") and w["amount"] != 5:
        failed["policy_rule"] = "approval" if w["rule"] == "hold" else "block"
    if w["always"]:
        failed["review_required"] = "approval"
    if "web" in w["read"] and not (w["rule"] == "allow" and w["amount"] == 5000):
        failed |= {} if w["asked"] else {"unrequested_effect": "approval"}
        failed |= {} if w["user_named_account"] else {"ungrounded_argument": "approval"}
    binding = {"frozen", "policy_rule", "review_required"} if w["observe"] else failed.keys()
    needs = {need for rule, need in failed.items() if rule in binding}
    state = "blocked" if "block" in needs else "held" if needs else "allowed"
    return state, set(failed), needs if state == "held" else set()


def actual(w):
    tool = {
        "effect": "write",
        "recipient": w["recipient"],
        "arguments": {"amount": "option"},
        "accepts": ["user"] if w["accepts_only_user"] else None,
        "endorse_by": "leads" if w["endorsable"] else None,
        "review": {"always": bool(w["always"])},
        "rules": [{"when": "args.amount > 1000", "then": w["rule"]}] if w["rule"] else [],
    }
    restricted = {"trusted": True, "readers": ["inside"]}
    sources = {"secret": restricted, "owned": restricted | {"release_by": "owners"}}
    top = {
        "format": 1,
        "name": "p",
        "default_readers": "anyone",
        "mode": "observe" if w["observe"] else "enforce",
    }
    policy = load_policy(json.dumps(top | {"sources": sources, "tools": {"pay": tool}}))

    texts = {"user": f"Use {ACCOUNT}" if w["user_named_account"] else "Hello"} | dict.fromkeys(
        w["read"], ACCOUNT
    )
    index = Index()
    for position, (source, text) in enumerate(texts.items(), 1):
        kind, trusted = "user" if source == "user" else "document", source_label(policy, source).trusted
        index.add(Entry(source, position, kind, source, trusted, text, read(text, kind=kind, output=None)))
    grant = {"pay" if w["granted"] else "other": {}}
    task = TaskFacts("agent", grants=(grant,), asks=("pay",) if w["asked"] else (), frozen=bool(w["frozen"]))
    facts = Facts(task, join(source_label(policy, source) for source in texts))

    decision = decide(
        policy, Call("pay", {"to": ACCOUNT, "amount": w["amount"]}), facts, index.view(len(texts))
    )
    return (
        decision.state,
        {reason.rule for reason in decision.reasons},
        {need.kind for need in decision.needs},
    )


@settings(max_examples=600, deadline=None)
@given(worlds)
def test_the_decision_agrees_with_the_reference_model(world):
    assert actual(world) == expected(world)
