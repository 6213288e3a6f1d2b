from django.urls import path

from approvals.admin import agents, api, people, policies

urlpatterns = [
    path("agents", agents.index),
    path("agents/add", agents.add),
    path("agents/<slug:id>", agents.detail),
    path("agents/<slug:id>/freeze", agents.set_frozen, {"frozen": True}),
    path("agents/<slug:id>/release", agents.set_frozen, {"frozen": False}),
    path("agents/<slug:id>/keys", agents.issue_key),
    path("agents/keys/<slug:id>/rotate", agents.rotate_key),
    path("agents/keys/<slug:id>/revoke", agents.revoke_key),
    path("agents/origins/<slug:id>", agents.origin),
    path("agents/origins/<slug:id>/accept", agents.accept_origin),
    path("policies", policies.index),
    path("policies/load", policies.edit),
    path("policies/<slug:id>", policies.detail),
    path("people", people.index),
    path("people/add", people.add),
    path("people/<int:id>", people.detail),
    path("people/<int:id>/groups", people.set_groups),
    path("people/<int:id>/link", people.invite, {"reset": False}),
    path("people/<int:id>/reset", people.invite, {"reset": True}),
    path("people/<int:id>/tokens", people.issue_token),
    path("people/<int:id>/tokens/<slug:token_id>/revoke", people.revoke_token),
    path("people/<int:id>/remove", people.remove),
    path("api/v1/people", api.PeopleView.as_view()),
    path("api/v1/people/<str:name>/remove", api.RemovePersonView.as_view()),
    path("api/v1/groups/<path:name>", api.GroupView.as_view()),
]
