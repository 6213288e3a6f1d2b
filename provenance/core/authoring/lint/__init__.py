"""Settings that load, but that are risky or do not do what they seem to."""

import re

from provenance.core.authoring.lint.sources import source_warnings
from provenance.core.authoring.lint.tools import tool_warnings
from provenance.core.policy import load_policy
from provenance.core.policy.document import Problem, parse

_ACCEPTED = re.compile(r"\s# check: ok\b")


def lint(source: bytes | str) -> list[Problem]:
    """Raises InvalidDocument for a policy that does not load."""
    policy, document = load_policy(source), parse(source)
    accepted = {number for number, line in enumerate(document.text.split("\n"), 1) if _ACCEPTED.search(line)}
    # An alias repeats a line under many tools. Its warning is given once.
    found: dict[tuple[int, str], Problem] = {}
    for at, message in (*source_warnings(policy), *tool_warnings(policy)):
        found.setdefault((document.line(at), message), document.problem(at, message))
    return sorted(problem for problem in found.values() if problem.line not in accepted)
