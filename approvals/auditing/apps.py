from django.apps import AppConfig


class AuditingConfig(AppConfig):
    name = "approvals.auditing"

    def ready(self) -> None:
        from approvals.auditing import audits, jobs, preparing  # noqa: F401
        from provenance import events
        from provenance.models import EventKind

        events.follow(preparing.on_record, EventKind.RECORD_ADDED)
        events.follow(audits.on_action, EventKind.ACTION_AUDITING, EventKind.ACTION_HELD)
