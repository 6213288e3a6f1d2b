from django.urls import path, re_path

from approvals.console.views import actions, canaries, freezes, sources, stopped

urlpatterns = [
    path("security", stopped.stopped_calls),
    re_path(r"^security/export\.(?P<extension>csv|jsonl)$", stopped.export),
    path("security/charts", stopped.trends),
    path("security/sources/<key>", sources.source),
    path("security/sources/<key>/retract", sources.retract_source),
    path("security/records/<id>", sources.record),
    path("security/records/<id>/retract", sources.retract_record),
    path("security/retractions", sources.retractions),
    path("security/retractions/<id>", sources.repairs),
    path("security/actions/<id>/triage", actions.set_verdict),
    path("security/actions/<id>/reveal", actions.reveal),
    path("security/actions/<id>/repaired", actions.mark_repaired),
    path("security/frozen", freezes.frozen),
    re_path(r"^security/tasks/(?P<id>[^/]+)/(?P<change>freeze|release)$", freezes.set_task),
    re_path(r"^security/agents/(?P<id>[^/]+)/(?P<change>freeze|release)$", freezes.set_agent),
    path("security/canaries", canaries.listing),
    path("security/canaries/<id>/remove", canaries.remove),
]
