"""Wiring only: settings, URLs, the ASGI and Celery apps, and the command."""
