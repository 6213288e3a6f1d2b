"""Describing a view in the OpenAPI document."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from pydantic import BaseModel

from approvals.api import answers, problems

View = TypeVar("View", bound=Callable[..., Any])


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = "approvals.api.framework.BearerAuthentication"
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An agent key or a personal token."}


def documented(
    name: str,
    answer: type[BaseModel],
    *,
    body: type[BaseModel] | None = None,
    query: type[BaseModel] | None = None,
    statuses: Sequence[int] = (200,),
) -> Callable[[View], View]:
    """The method's docstring becomes the description."""
    responses: dict[Any, Any] = dict.fromkeys(statuses, answer)
    responses["default", problems.MEDIA_TYPE] = OpenApiResponse(answers.Problem, "An error.")
    return extend_schema(operation_id=name, request=body, responses=responses, parameters=_parameters(query))


def _parameters(query: type[BaseModel] | None) -> list[OpenApiParameter]:
    fields = query.model_json_schema()["properties"] if query else {}
    return [
        OpenApiParameter(name, schema.get("anyOf", [schema])[0], description=schema.get("description", ""))
        for name, schema in fields.items()
    ]
