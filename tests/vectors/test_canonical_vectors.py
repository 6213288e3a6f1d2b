import json
from pathlib import Path

import pytest
from argus_client import _json as client
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.core import canonical as server
from provenance.core import jsonio

VECTORS = json.loads(Path(__file__).with_name("canonical.json").read_text())["vectors"]

leaves = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12
)


@pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: vector["name"])
@pytest.mark.parametrize(
    ("side", "parse"), [(server, jsonio.loads), (client, json.loads)], ids=["server", "client"]
)
def test_both_sides_give_the_vector(side, parse, vector):
    text = side.canonical(parse(vector["json"]))
    assert (text, side.digest(text)) == (vector["canonical"], vector["digest"])


@settings(deadline=None)
@given(st.dictionaries(st.text(), values, max_size=4))
def test_the_two_sides_hash_any_call_alike_after_the_wire(arguments):
    assert client.call_hash("pay", arguments) == server.call_hash("pay", jsonio.loads(json.dumps(arguments)))
