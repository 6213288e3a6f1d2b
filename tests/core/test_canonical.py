import json
from decimal import Decimal

import rfc8785
from hypothesis import example, given
from hypothesis import strategies as st

from provenance.core import jsonio
from provenance.core.canonical import call_hash, canonical

near_the_edge = st.integers(2**53 - 2, 2**53 + 2)
scalars = (
    st.sampled_from([None, True, False, 0, 1, 1.0, "1", "", "\u00e9", "e\u0301", 1e20, 10**20])
    | near_the_edge
    | near_the_edge.map(str)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=3)
)
keys = st.sampled_from(["a", "b", "big_integers", "a/b", "~", "0"])
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2),
    max_leaves=4,
)
calls = st.tuples(st.sampled_from(["a", "b"]), st.dictionaries(keys, values, max_size=2))


def meaning(value):
    """A reference for when two JSON values are the same."""
    if isinstance(value, dict):
        return "object", {key: meaning(item) for key, item in value.items()}
    if isinstance(value, list):
        return "array", [meaning(item) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "number", Decimal(repr(value))
    return type(value).__name__, value


@given(calls, calls)
def test_two_calls_get_one_digest_exactly_when_they_are_the_same(one, other):
    assert (call_hash(*one) == call_hash(*other)) == (meaning(list(one)) == meaning(list(other)))


@given(calls, keys, scalars, scalars)
@example(("a", {}), "a", 2**53 + 1, str(2**53 + 1))
@example(("a", {}), "a", 2**53 + 1, 2**53)
@example(("a", {}), "a", True, 1)
def test_changing_one_value_changes_the_digest(call, key, before, after):
    tool, arguments = call
    same = call_hash(tool, arguments | {key: before}) == call_hash(tool, arguments | {key: after})
    assert same == (meaning(before) == meaning(after))


@given(values)
def test_the_canonical_form_is_a_fixed_point_of_rfc_8785_and_survives_the_wire(value):
    text = canonical({"arguments": value})
    assert rfc8785.dumps(json.loads(text)).decode() == text
    assert canonical({"arguments": jsonio.loads(json.dumps(value))}) == text


def test_a_large_integer_written_with_a_point_keeps_its_digits():
    assert jsonio.loads("9007199254740993.0") == 9007199254740993


@given(st.binary(max_size=30) | st.text('{}[]",:\\u0123456789eE.-tfnNaI ', max_size=30))
def test_any_input_parses_as_json_does_or_is_refused(data):
    try:
        value = jsonio.loads(data)
    except jsonio.InvalidJson as refusal:
        assert str(refusal).endswith(".")  # noqa: PT017
    else:
        assert json.dumps(value, allow_nan=False)
