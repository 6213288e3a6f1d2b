from django.urls import path, re_path

from approvals.evaluation.pages import exposure, imported, views

_RUN = "^evaluations/(?P<run_id>[0-9a-f]+)"
_CONVERSATION = f"{_RUN}/(?P<number>[0-9]{{1,9}})"

urlpatterns = [
    path("evaluations", views.index),
    path("evaluations/exposure", exposure.calculator),
    re_path(r"^evaluations/(?P<kind>what-if|import|replay|trials)$", views.start),
    re_path(f"{_RUN}$", views.detail),
    re_path(f"{_RUN}/delete$", views.delete),
    re_path(f"{_CONVERSATION}$", imported.conversation),
    re_path(f"{_CONVERSATION}/(?P<step_id>[rc][0-9]+)$", imported.step),
]
