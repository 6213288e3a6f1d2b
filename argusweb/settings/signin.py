"""Signing in, with django-allauth. docs/people.md describes it."""

from pathlib import Path

import allauth

SIGNIN_APPS = ["allauth", "allauth.account", "allauth.mfa"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
SIGNIN_FORM_ACTIONS: list[str] = []
SIGNIN_STATIC_DIRS = [Path(allauth.__file__).parent / app / "static" for app in ("account", "mfa")]

LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/queue"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]

ACCOUNT_ADAPTER = "approvals.signin.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_FORMS = {"login": "approvals.signin.forms.SignInForm"}
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_SESSION_REMEMBER = True
