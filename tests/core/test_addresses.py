import posixpath
from email.utils import getaddresses

import httpx
from hypothesis import given, settings
from hypothesis import strategies as st

from provenance.core import addresses


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=9).map("".join)


def resolved(parse, *arguments):
    try:
        return parse(*arguments)
    except addresses.Unresolved:
        return None


@settings(max_examples=1000)
@given(made_of("a@b.example", "c@d.example", "x", '"', "<", ">", ",", " ", "@", "(", ")", "\\", ":"))
def test_addresses_are_refused_or_are_those_that_a_mail_library_would_send_to(text):
    ours = resolved(addresses.emails, text)
    theirs = [address for _, address in getaddresses([text]) if address]
    assert ours is None or not theirs or ours == theirs


@settings(max_examples=1000)
@given(made_of("a.example", "b.example", "@", "/", "\\", "#", "?", ":", "80", ".", "%2e", " ", "[", "]"))
def test_a_host_is_refused_or_is_the_one_that_an_http_library_would_call(rest):
    ours = resolved(addresses.host, f"https://{rest}")
    try:
        theirs = httpx.URL(f"https://{rest}".strip()).host.removesuffix(".")
    except httpx.InvalidURL:
        theirs = ours
    assert ours in (None, theirs)


@given(made_of("a", "..", ".", "/", "repo", "repo2"))
def test_a_path_never_leaves_the_root(text):
    ours = resolved(addresses.path, text, "/repo")
    real = "/" + posixpath.normpath(posixpath.join("/repo", text)).lstrip("/")
    assert (ours is not None) == (real == "/repo" or real.startswith("/repo/"))
    assert ours is None or posixpath.normpath(f"/repo/{ours}") == real
