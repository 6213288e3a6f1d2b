"""A check that cannot fail shows nothing, so each is given a store or an export with its fault planted."""

from benchmarks.faults import checks

_COPY_ATTEMPT = """
    INSERT INTO approvals_attempt (id, action_id, key, details, status, created_at)
    SELECT 'planted', {action}, 'planted', details, '', now() FROM approvals_attempt LIMIT 1
"""
_IN_THE_STORE = {
    "a vote is deleted": (
        checks.lost,
        "DELETE FROM approvals_review WHERE id = (SELECT min(id) FROM approvals_review)",
    ),
    "a second attempt is added": (checks.twice, _COPY_ATTEMPT.format(action="action_id")),
    "a rejected action gets an attempt": (
        checks.unmet,
        _COPY_ATTEMPT.format(
            action="(SELECT min(proposal_id) FROM approvals_action WHERE state = 'rejected')"
        ),
    ),
    "both approvals are one person's": (
        checks.unmet,
        "UPDATE approvals_review SET reviewer_id = (SELECT min(id) FROM auth_user), need_id = NULL",
    ),
    "a hold never expires": (
        checks.stuck,
        "UPDATE approvals_action SET state = 'held' WHERE state = 'expired'",
    ),
    "an event is never sealed": (checks.stuck, "DELETE FROM ledger_entry WHERE index = 0"),
}


def noticed(witness, store, installed, export):
    """For each planted fault, whether its check found more than before. Nothing planted is kept."""
    found = {}
    for name, (check, statement) in _IN_THE_STORE.items():
        before = len(check(witness, store))
        with store.transaction(force_rollback=True):
            store.execute(statement)
            found[name] = len(check(witness, store)) > before
    forged = export.with_name("forged.jsonl")
    forged.write_text(export.read_text().replace('"reject"', '"approve"', 1))
    return found | {"a rejection is rewritten in the export": bool(checks.ledger(witness, installed, forged))}
