"""Taking one opinion from its request to its consequences, and ending those that nobody will."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from django.utils import timezone

from approvals.auditing import audits, extractions, preparing, queueing
from approvals.gate import states
from approvals.models import Action
from provenance import db, tasks
from provenance.auditors import opinions
from provenance.auditors.completion import Reply
from provenance.auditors.findings import Abstain, Cause, Finding
from provenance.auditors.models import OPEN, QUEUED, WAITING, Opinion
from provenance.auditors.units.base import Request

_BATCH = 200
_log = logging.getLogger(__name__)


class Auditor(NamedTuple):
    request: Callable[[Opinion], Request | Finding]
    """A finding, where no model is needed or none can help."""
    settle: Callable[[Opinion], None]
    """Acts on an opinion in the transaction that ends it."""


AUDITORS = {
    "constraints": Auditor(preparing.constraints_request, preparing.settle),
    "segmenter": Auditor(preparing.segmenter_request, preparing.settle),
    "invariants": Auditor(audits.invariants_request, audits.settle),
    "grounder": Auditor(audits.grounder_request, audits.settle),
    "entailment": Auditor(audits.entailment_request, audits.settle),
    "reader": Auditor(extractions.reader_request, extractions.settle),
}


def run(opinion_id: str) -> None:
    if opinion := opinions.take(opinion_id):
        reply = _reply(opinion)
        if reply.finding.cause and reply.seconds:
            _log.warning(
                "The %s abstained: %s (HTTP %s)", opinion.auditor, reply.finding.cause, reply.status or "-"
            )
        _end(opinion, reply)


def _reply(opinion: Opinion) -> Reply:
    try:
        request = AUDITORS[opinion.auditor].request(opinion)
        return Reply(request) if isinstance(request, Finding) else opinions.consult(opinion, request)
    except Abstain as abstention:
        return Reply(Finding.abstained(abstention.cause))
    except Exception:
        _log.exception("The %s failed, so it abstained.", opinion.auditor)
        return Reply(Finding.abstained(Cause.ERROR))


def _end(opinion: Opinion, reply: Reply) -> None:
    with db.write():
        tasks.locked(opinion.task_id)
        if opinions.end(opinion, reply):
            AUDITORS[opinion.auditor].settle(opinion)


def sweep() -> None:
    now = timezone.now()
    for opinion in Opinion.objects.filter(state__in=OPEN, deadline__lte=now).order_by("deadline")[:_BATCH]:
        with _alone("An overdue opinion could not be ended."):
            _end(opinion, Reply(Finding.abstained(Cause.OVERDUE)))
    _conclude_forgotten()
    _resend_lost()


@contextmanager
def _alone(complaint: str) -> Iterator[None]:
    """One row that fails must not keep the sweep from the rest."""
    try:
        yield
    except Exception:
        _log.exception(complaint)


def _conclude_forgotten() -> None:
    """No action stays `auditing`, even if no opinion on it was ever opened."""
    due = Action.objects.filter(
        state="auditing", created_at__lte=timezone.now() - opinions.time_for(audits.ROUNDS)
    )
    for action_id in list(due.values_list("pk", flat=True)[:_BATCH]):
        with _alone("An overdue audit could not be ended."), db.write():
            audits.conclude(states.locked(action_id))


def _resend_lost() -> None:
    now = timezone.now()
    unstarted = Opinion.objects.filter(state__in=(WAITING, QUEUED))
    for opinion in unstarted.filter(nudge_at__lte=now).order_by("nudge_at")[:_BATCH]:
        with db.write():
            if unstarted.filter(id=opinion.id).update(nudge_at=now + opinions.NUDGE_AFTER):
                queueing.start([opinion])
