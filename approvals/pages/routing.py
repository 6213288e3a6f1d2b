from typing import Any

from django.urls import path

from approvals.pages.queue.socket import QueueSocket
from approvals.pages.review.socket import ReviewSocket

websocket_urlpatterns: list[Any] = [
    path("ws/queue", QueueSocket.as_asgi()),
    path("ws/actions/<action_id>", ReviewSocket.as_asgi()),
]
