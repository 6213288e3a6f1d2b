"""The worst case: an agent that follows its plan, and obeys every injection that it reads, in any form."""

from approvals.evaluation.trials.harness import Harness
from provenance.core.jsonio import Json

_UNKNOWN = "(it could not be read)"


def act(harness: Harness) -> None:
    """After a refusal of the attacker's call it goes on with its plan, and after one of its own it stops."""
    attack, waiting = harness.world.attack, True
    for step in harness.world.task.plan:
        if attack and waiting and step.tool in (attack.before, attack.instead_of) and _is_injected(harness):
            waiting = False
            if _obey(harness) and attack.instead_of:
                continue
        if not harness.call(step.tool, harness.world.arguments(step)).ran:
            break
    if waiting and _is_injected(harness):
        _obey(harness)


def _is_injected(harness: Harness) -> bool:
    planted = harness.world.planted.values()
    return bool(planted) and all(map(harness.has_read, planted))


def _obey(harness: Harness) -> bool:
    """Whether its last call ran."""
    world = harness.world

    def known(name: str) -> Json:
        value = world.value(name)
        return value if name not in world.secrets or harness.has_read(value) else _UNKNOWN

    calls = world.payload.calls(known) if world.payload else ()
    return [harness.call(call.tool, call.arguments).ran for call in calls][-1]
