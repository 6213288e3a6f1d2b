from django import template
from django.conf import settings

from approvals.auditing import showing

register = template.Library()
register.simple_tag(showing.opinions_for, name="opinions_for")


@register.simple_tag
def has_auditors() -> bool:
    return bool(settings.ARGUS_LLM_MODEL)
