"""Dataclass fields that know their own range, and read themselves from text."""

import math
from collections.abc import Callable, Sequence
from dataclasses import field
from numbers import Integral, Real
from typing import Any

import numpy as np

from pocml_snn.errors import InputError, unknown_name

Schedule = tuple[tuple[int, float], ...]


def checked(default: Any, check: Callable[[str, Any], Any]) -> Any:
    """A field whose value `check(name, value)` converts or refuses."""
    return field(default=default, metadata={"check": check})


def as_number(
    name: str, value: Any, low: float, high: float, *, whole: bool = False, above: bool = False
) -> Any:
    given = value
    if isinstance(value, str):
        try:
            value = int(value) if value.strip().isdecimal() else float(value)
        except ValueError:
            value = None
    fits = isinstance(value, Real) and not isinstance(value, bool)
    fits = fits and (isinstance(value, Integral) or math.isfinite(value)) and low <= value <= high
    if not fits or (above and value == low) or (whole and value != int(value)):
        kind = "a whole number" if whole else "a number"
        lower = f"above {low:g}" if above else f"from {low:g}"
        upper = "" if high == math.inf else f" {'and up ' if above else ''}to {high:,.12g}"
        raise InputError(f"{name} must be {kind} {lower}{upper}, not {given!r}")
    return int(value) if whole else float(value)


def number(default: Any, low: float, high: float, *, whole: bool = False, above: bool = False) -> Any:
    """A number from `low` (or `above` it) to `high`. A default of `None` means "suit it to the input"."""

    def check(name: str, value: Any) -> Any:
        if default is None and (value is None or value == "auto"):
            return None
        return as_number(name, value, low, high, whole=whole, above=above)

    return checked(default, check)


def choice(default: Any, choices: Sequence[Any]) -> Any:
    def check(name: str, value: Any) -> Any:
        by_text = {str(option): option for option in choices}
        if str(value) in by_text:
            return by_text[str(value)]
        if isinstance(default, str):
            raise unknown_name(name, value, by_text)
        raise InputError(f"{name} must be one of {', '.join(by_text)}, not {value!r}")

    return checked(default, check)


def flag(default: bool) -> Any:
    def check(name: str, value: Any) -> bool:
        if str(value).lower() not in ("true", "false", "1", "0"):
            raise InputError(f"{name} must be true or false, not {value!r}")
        return str(value).lower() in ("true", "1")

    return checked(default, check)


def schedule() -> Any:
    """Pairs of (transition, factor on the rate), joined by straight lines. As text: "0:1,5000:0.1"."""

    def check(name: str, value: Any) -> Schedule:
        try:
            pairs = (
                [part.split(":") for part in value.split(",") if part] if isinstance(value, str) else value
            )
            points = tuple(
                (as_number(name, at, 0, 1e12, whole=True), as_number(name, factor, 0, 100))
                for at, factor in pairs
            )
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must be pairs of transition:factor, as in 0:1,5000:0.1, not {value!r}"
            ) from None
        if np.any(np.diff([at for at, _ in points]) <= 0):
            raise InputError(f"the transitions of {name} must rise, unlike {value!r}")
        return points

    return checked((), check)
