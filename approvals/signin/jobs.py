import time

from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone

from approvals.signin.models import CacheEntry, Link
from provenance import db

PERIODIC = {"signin.forget_expired": 600.0}


@shared_task(name="signin.forget_expired")
def forget_expired() -> None:
    with db.write():
        CacheEntry.objects.filter(expires_at__lt=time.time()).delete()
        Link.objects.filter(expires_at__lt=timezone.now()).delete()
        Session.objects.filter(expire_date__lt=timezone.now()).delete()
