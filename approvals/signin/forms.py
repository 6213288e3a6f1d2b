from typing import Any

from allauth.account.forms import LoginForm
from django import forms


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


class FirstAdminForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "username", "autofocus": True}))
    email = forms.EmailField(label="Email (optional)", required=False)
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
