"""A chatbot with a sentiment dial."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from senti_ray.errors import SentiRayError

if TYPE_CHECKING:
    from senti_ray.bot import Bot
    from senti_ray.control.requests import Reply

__all__ = ["Bot", "Reply", "SentiRayError"]

# Imported on first use, so that the command line starts without torch.
_LAZY = {"Bot": "senti_ray.bot:Bot", "Reply": "senti_ray.control.requests:Reply"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_LAZY[name])
