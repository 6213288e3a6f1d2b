"""An action's evidence, as one person may see it."""

from dataclasses import replace

from approvals.models import Action
from approvals.people import visibility
from approvals.people.viewer import Viewer
from provenance import reporting
from provenance.core.influence import Trace


def traces_for(viewer: Viewer, action: Action) -> list[Trace]:
    """A span that matches an argument tells of both, so it is shown only to one who may see both."""
    if not visibility.can_see_arguments(viewer, action):
        return []
    traces = action.traces
    named = reporting.without_content().filter(id__in={trace.record for trace in traces if trace.record})
    readable = {r.id for r in named.select_related("task__agent__policy") if visibility.can_read(viewer, r)}
    shown = [trace for trace in traces if trace.record is None or trace.record in readable]
    # A note may quote any record of the context, and an owner may read only their own.
    reads_all = visibility.label_today(action.proposal.label_id, action.agent).shows_to(viewer.groups)
    return shown if reads_all else [replace(trace, note="") for trace in shown]
