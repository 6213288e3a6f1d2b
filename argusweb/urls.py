from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularJSONAPIView

from approvals.api import problems, public
from argusweb import metrics

_FEATURES = ("auditing", "broker", "console", "evaluation", "ledger", "notifications", "signin")

urlpatterns = [
    path("healthz", public.health),
    path("metrics", metrics.scrape),
    path(".well-known/jwks.json", public.jwks),
    path("api/v1/schema", SpectacularJSONAPIView.as_view()),
    path("api/v1/", include("approvals.api.urls")),
    path("", include("approvals.pages.urls")),
    *(path("", include(f"approvals.{feature}.urls")) for feature in _FEATURES),
    re_path(r"^api/", problems.no_such_route),
]
