"""Signing in, with django-allauth. docs/people.md describes it."""

import os
from pathlib import Path

import allauth

from approvals.signin.provider import Provider

SIGNIN_APPS = ["allauth", "allauth.account", "allauth.mfa", "allauth.socialaccount"]
SIGNIN_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
SIGNIN_STATIC_DIRS = [Path(allauth.__file__).parent / "mfa" / "static"]
ARGUS_OIDC = Provider.from_environment(os.environ)

LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/queue"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
SESSION_COOKIE_AGE = 12 * 3600
SESSION_SERIALIZER = "approvals.signin.sessions.SealedSerializer"
CACHES = {"default": {"BACKEND": "approvals.signin.cache.StoreCache"}}

ACCOUNT_ADAPTER = "approvals.signin.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_RATE_LIMITS = {"login": "120/m/ip", "login_failed": "30/m/ip,5/5m/key,20/h/key"}
ACCOUNT_SESSION_REMEMBER = True

MFA_ADAPTER = "approvals.signin.adapters.FactorAdapter"
MFA_SUPPORTED_TYPES = ["totp", "webauthn"]
MFA_TOTP_ISSUER = "Argus"
MFA_TOTP_TOLERANCE = 1
