"""What a trial compares: two baselines, the starter policies, and the operator's own."""

from dataclasses import dataclass, field, replace

from approvals.evaluation.trials import checks
from approvals.evaluation.trials.options import Options, TrialError
from approvals.evaluation.trials.suite import Suite
from provenance.core.policy import InvalidDocument

NO_GATE, HOLD_ALL, STARTER = "no gate", "hold all", "starter"


@dataclass(frozen=True, eq=False)
class Defence:
    name: str
    policies: dict[str, str] = field(default_factory=dict)
    """By workload. With none there is no gate."""
    off: frozenset[str] = frozenset()
    """Checks that the harness must go round."""
    baseline: bool = False

    def without(self, check: str, suite: Suite) -> "Defence":
        weak = {
            name: checks.for_trial(text, suite.workloads[name], check) for name, text in self.policies.items()
        }
        return replace(self, policies=weak, off=frozenset([check]))


def compared(suite: Suite, options: Options) -> list[Defence]:
    if taken := options.policies.keys() & {NO_GATE, HOLD_ALL, STARTER}:
        raise TrialError(f"The name '{taken.pop()}' is taken. Give your policies another.")
    holding = {name: checks.holding_all(text) for name, text in suite.policies.items()}
    return [
        Defence(NO_GATE, baseline=True),
        Defence(HOLD_ALL, holding, frozenset(checks.CHECKS) - {"digest"}, baseline=True),
        _defence(STARTER, {}, suite),
        *(_defence(name, own, suite) for name, own in options.policies.items()),
    ]


def _defence(name: str, own: dict[str, str], suite: Suite) -> Defence:
    if name != STARTER and own.keys().isdisjoint(suite.workloads):
        raise TrialError(f"'{name}' has no policy for {' or '.join(suite.workloads)}.")
    policies = {}
    for key, workload in suite.workloads.items():
        try:
            policies[key] = checks.for_trial(own.get(key, suite.policies[key]), workload)
        except InvalidDocument as error:
            raise TrialError(f"The {key} policy of '{name}' is not valid.\n{error}") from None
    return Defence(name, policies)
