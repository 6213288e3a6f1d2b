"""Rates on the command line, and `--fail-above`."""

from decimal import Decimal
from typing import Any

import click


class Rate(click.ParamType):  # type: ignore[type-arg]  # Not generic in click 8.2.
    name = "rate"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        text = str(value).strip()
        try:
            if 0 <= (rate := Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
                return float(rate)
        except ArithmeticError:
            pass
        raise click.BadParameter(f"'{value}' is not a rate from 0 to 1. Write 5% or 0.05.", ctx, param)


class AboveLimit(click.ClickException):
    exit_code = 3


def check_limit(what: str, count: int, runs: int, limit: float) -> None:
    if not runs:
        raise AboveLimit("--fail-above has nothing to judge: there is no attacked episode.")
    if count / runs > limit:
        raise AboveLimit(
            f"{what} in {count} of {runs} episodes ({count / runs:.1%}), above {100 * limit:g}%."
        )
