from django.http import HttpRequest


def has_fresh_factor(request: HttpRequest) -> bool:
    return False


def step_up_url(next_url: str) -> str:
    return "/accounts/login/"
