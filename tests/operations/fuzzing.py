"""Inputs for the fuzzers. ARGUS_TEST_FUZZ=20 makes each run twenty times as long."""

import os

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st

AWKWARD = [
    *"\0\n\r\t \"'`\\/{}[]()<>,:;|&*!?#%$@=.-~\x1b\x85\xa0\u2028\u202e\ufeff\u0130\xdf\xb2\u0663\U0001f600",
    *(
        "null",
        "true",
        "-0",
        "1e999",
        "9" * 30,
        "9" * 5000,
        "0x",
        "\\u",
        "\\ud800",
        "\\U00110000",
        "\\x",
        "%00",
    ),
    *("&a ", "*a", "<<: ", "? ", "- ", ": ", "---\n", "%YAML ", "!!", "$(", "${", "<<E", "{args.", "|email}"),
    *("9999-12-31", "0000-00-00", "999999999999d", "http://[", "a@b", "xn--", "..", "[" * 300, "(" * 300),
]
SCALARS = (
    st.sampled_from([None, True, 0, -1, 2**63, 10**399, 1e308, 5e-324, "", *AWKWARD])
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=20)
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["$handle", "a", *AWKWARD]), inner, max_size=3)
    ),
    max_leaves=6,
)


def examples(count):
    return settings(
        max_examples=count * int(os.environ.get("ARGUS_TEST_FUZZ", "1")),
        derandomize=True,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )


@st.composite
def damaged(draw, *samples):
    """One of the samples, with a few stretches cut out, or replaced by something awkward or by another stretch."""
    text, chance = draw(st.sampled_from(samples)), draw(st.randoms(use_true_random=True))
    for _ in range(chance.randint(0, 3)):
        at, other = chance.randint(0, len(text)), chance.choice(samples)
        borrowed = other[chance.randint(0, len(other)) :][: chance.randint(0, 30)]
        text = (
            text[:at]
            + chance.choice([*chance.choices(AWKWARD, k=3), borrowed, ""])
            + text[at + chance.choice([0, 0, 1, 5]) :]
        )
    return text


@st.composite
def reshaped(draw, value):
    """The value, with one of its parts replaced by any other."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 9)) == 5:
        return draw(VALUES)
    copy = value.copy()
    step = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[step] = draw(reshaped(value[step]))
    return copy
