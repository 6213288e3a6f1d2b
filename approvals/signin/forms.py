from typing import Any

from allauth.account.forms import LoginForm
from allauth.mfa.webauthn.forms import AddWebAuthnForm
from django import forms
from django.contrib.auth.password_validation import validate_password
from django.http import HttpRequest

from approvals.signin import sessions

_NEW = forms.PasswordInput({"autocomplete": "new-password"})


class SignInForm(LoginForm):  # type: ignore[misc]
    """Takes `username` in place of `login`, as Django's own form names it."""

    def __init__(self, data: Any = None, **options: Any) -> None:
        if data is not None and "login" not in data:
            data = {"login": data.get("username", ""), "password": data.get("password", "")}
        super().__init__(data=data, **options)
        self.fields["login"].label = "Name"
        self.fields["password"].help_text = ""
        for field in self.fields.values():
            field.widget.attrs.pop("placeholder", None)

    def login(self, request: HttpRequest, redirect_url: str | None = None) -> Any:
        response = super().login(request, redirect_url)
        sessions.start_clock(request)
        return response


class PasswordForm(forms.Form):
    password = forms.CharField(label="New password", strip=False, widget=_NEW, validators=[validate_password])
    again = forms.CharField(label="The same again", strip=False, widget=_NEW)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class FirstAdminForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "username", "autofocus": True}))
    email = forms.EmailField(label="Email (optional)", required=False)
    password = forms.CharField(strip=False, widget=_NEW)


class PasskeyForm(AddWebAuthnForm):  # type: ignore[misc]
    name = forms.CharField(label="A name to know it by", required=False, max_length=100)
