"""Frozen sets of named values, which pydantic checks. Any value may be given as text."""

import math
from contextlib import suppress
from functools import cache, wraps
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, dataclass_transform, get_args, get_origin

import numpy as np
import pydantic
from pydantic.fields import FieldInfo

from pocml_snn._support.errors import InputError, unknown_name

Kind = TypeVar("Kind", bound=type)


class Described(NamedTuple):
    """One name of a schema, as help texts and the manual show it."""

    default: Any
    allowed: str
    meaning: str


def setting(default: Any, meaning: str, **limits: Any) -> Any:
    """A field. `None` means "suit it to the input", where it is the default."""
    opens: Any = {"open": default is None}
    return pydantic.Field(default, description=meaning, json_schema_extra=opens, **limits)


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return f"one of {', '.join(map(str, get_args(field.annotation)))}"
    words = {"ge": "from", "gt": "above", "le": "to"}
    limits = [
        f"{'and up ' * (key == 'le' and hasattr(field.metadata[0], 'gt'))}{word} {getattr(item, key):,.12g}"
        for item in field.metadata
        for key, word in words.items()
        if math.isfinite(getattr(item, key, math.inf))
    ]
    kinds: dict[Any, str] = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return " ".join([kinds.get(field.annotation, ""), *limits]).strip()


def _checked(name: str, field: FieldInfo, given: Any, validate: Any) -> Any:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    value = given.item() if isinstance(given, np.generic) else given
    numeric = field.annotation in (int, float) or any(isinstance(choice, int) for choice in choices)
    if field.json_schema_extra == {"open": True} and (value is None or (numeric and str(value) == "auto")):
        return None
    if numeric and isinstance(value, str | bool):
        value = str(value)  # so that True is no number
        with suppress(ValueError):
            value = int(value) if value.strip().isdecimal() else float(value)
    try:
        return validate(value)
    except pydantic.ValidationError as error:
        if cause := error.errors()[0].get("ctx", {}).get("error"):
            raise cause from None
        if choices and not numeric:
            raise unknown_name(name, given, choices) from None
        raise InputError(f"{name} must be {_allowed(field) or 'another value'}, not {given!r}") from None


_CONFIG = pydantic.ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)


@cache
def _number(low: float, high: float, whole: bool, above: bool) -> tuple[FieldInfo, Any]:
    limits: dict[str, Any] = {"gt" if above else "ge": low, "le": high}
    finite: Any = {
        key: int(limit) if whole else limit for key, limit in limits.items() if math.isfinite(limit)
    }
    kind: Any = Annotated[int if whole else float, pydantic.Field(**finite)]
    return FieldInfo.from_annotation(kind), pydantic.TypeAdapter(kind, config=_CONFIG).validate_python


def as_number(
    name: str, value: Any, low: float, high: float, *, whole: bool = False, above: bool = False
) -> Any:
    """Check one argument as a schema would."""
    field, validate = _number(low, high, whole, above)
    return _checked(name, field, value, validate)


class Schema:
    """Subclasses take the decorator `schema`. Unknown names and impossible values raise `InputError`."""

    __pydantic_fields__: Any

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _check(cls, value: Any, validate: Any, info: Any) -> Any:
        return _checked(info.field_name, cls.__pydantic_fields__[info.field_name], value, validate)

    @classmethod
    def names(cls) -> list[str]:
        """All the names."""
        return list(cls.__pydantic_fields__)

    @classmethod
    def require_name(cls, name: str) -> None:
        """Refuse an unknown name, and suggest the nearest."""
        if name not in cls.__pydantic_fields__:
            raise unknown_name("parameter", name, cls.names())

    @classmethod
    def described(cls) -> dict[str, Described]:
        """The default, the allowed values and the meaning of each name."""
        return {
            n: Described(f.default, _allowed(f), f.description) for n, f in cls.__pydantic_fields__.items()
        }


@dataclass_transform(kw_only_default=True, frozen_default=True)
def schema(kind: Kind) -> Kind:
    made: Any = pydantic.dataclasses.dataclass(kind, frozen=True, kw_only=True, config=_CONFIG)
    initialise = made.__init__

    @wraps(initialise)
    def worded(self: Any, **values: Any) -> None:
        for name in values:
            self.require_name(name)
        try:
            initialise(self, **values)
        except pydantic.ValidationError as error:
            raise InputError(str(error.errors()[0]["ctx"]["error"])) from None

    made.__init__ = worded
    return made
