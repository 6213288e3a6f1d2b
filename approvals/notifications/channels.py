"""Sending one delivery by mail, chat or webhook. Each raises SendError in wording of our own."""

import json
import smtplib
import ssl

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend
from django.utils import timezone

from approvals.notifications import chat, wording
from approvals.notifications.models import Channel, Delivery
from approvals.outbound import http
from approvals.outbound.connecting import tls_context

_SECONDS = 10


def send(delivery: Delivery) -> None:
    senders = {Channel.EMAIL: _mail, Channel.CHAT: _chat, Channel.WEBHOOK: _webhook}
    senders[Channel(delivery.route.channel)](delivery)


def _mail(delivery: Delivery) -> None:
    if not settings.ARGUS_SMTP:
        raise http.NotSent("ARGUS_SMTP_URL is not set.")
    server = EmailBackend(timeout=_SECONDS, **settings.ARGUS_SMTP)
    vars(server)["ssl_context"] = tls_context(settings.ARGUS_OUTBOUND_CA_FILE)
    to = delivery.person.email if delivery.person else delivery.route.destination
    headers = {"Auto-Submitted": "auto-generated", "Message-ID": f"<{delivery.id}@argus.invalid>"}
    mail = EmailMessage(*wording.title_and_body(delivery), settings.ARGUS_EMAIL_FROM, [to], headers=headers)
    try:
        server.send_messages([mail])
    except smtplib.SMTPRecipientsRefused:
        raise http.SendError("The mail server refused the recipient.") from None
    except smtplib.SMTPResponseException as error:
        raise http.SendError(f"The mail server answered {error.smtp_code}.") from None
    except (ssl.SSLError, smtplib.SMTPNotSupportedError):
        raise http.SendError("The mail server offers no trusted TLS, or no sign-in.") from None
    except OSError:
        raise http.SendError("The mail server could not be reached.") from None


def _chat(delivery: Delivery) -> None:
    chat.send(delivery.route.destination, *wording.title_and_body(delivery))


def _webhook(delivery: Delivery) -> None:
    from standardwebhooks.webhooks import Webhook

    route, now, body = delivery.route, timezone.now(), json.dumps(wording.payload(delivery))
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(route.secret).sign(delivery.id, now, body),
    }
    answer = http.request(
        "POST", route.destination, headers=headers, body=body.encode(), seconds=_SECONDS, most_bytes=0
    )
    if not answer.succeeded:
        raise http.SendError(f"The server answered HTTP {answer.status}.")
