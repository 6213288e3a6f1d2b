"""Filters for text that an agent or an attacker wrote."""

from django import template

from approvals.pages.text import showing

register = template.Library()
register.filter(showing.visible)
register.filter(showing.spelt_out)


@register.filter
def clipped(value: object, most: int) -> str:
    return showing.clipped(str(value), most)
