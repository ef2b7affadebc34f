"""The base of every config and request: frozen, strict about names, with one-line errors."""

import reprlib
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from types import NoneType
from typing import Any, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError

from senti_ray.errors import SentiRayError


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            known = (
                cls._names_in(problem["loc"][:-1]) if problem["type"] == "extra_forbidden" else []
            )
            raise SentiRayError(explain(problem, known)) from None

    @classmethod
    def _names_in(cls, section: Sequence[str | int]) -> list[str]:
        kind: Any = cls
        for name in section:
            if get_origin(kind) is dict:
                kind = get_args(kind)[1]
            else:
                kind = kind.model_fields[name].annotation
                kind = get_args(kind)[0] if NoneType in get_args(kind) else kind
        return list(kind.model_fields)


def explain(problem: Mapping[str, Any], known: Sequence[str] = ()) -> str:
    """One of pydantic's errors as a line. `known` are the names that would have been accepted."""
    name = ".".join(map(str, problem["loc"]))[:100]
    if problem["type"] == "extra_forbidden":
        advice = f"; {suggest(name.rpartition('.')[2], known)}" if known else ""
        return f"unknown setting {name!r}{advice}"
    if problem["type"] == "value_error":
        reason = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        reason = "is required"
    else:
        reason = f"{problem['msg'].removeprefix('Input ')}, not {reprlib.repr(problem['input'])}"
    return f"{name} {reason}".strip()


def suggest(word: str, known: Sequence[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
