"""What a table's column names say that it holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from senti_ray.errors import SentiRayError

Kind = Literal["dialogues", "sentiment", "lexicon"]


@dataclass(frozen=True, eq=False)
class Layout:
    """The sets of roles that make a table, and the other names that a role's column may have."""

    shapes: tuple[tuple[str, ...], ...]
    other_names: Mapping[str, str]  # separated by spaces

    def __str__(self) -> str:
        return "; or ".join(", ".join(shape) for shape in self.shapes)

    def fits(self, roles: Collection[str]) -> bool:
        return any(set(shape) <= set(roles) for shape in self.shapes)


@lru_cache(maxsize=256)
def roles_of(names: tuple[str, ...], layout: Layout, path: str) -> dict[str, str]:
    """Role -> the name of the column that fills it. A role's own name wins over its others."""
    roles = {}
    for role in {*layout.other_names, *(role for shape in layout.shapes for role in shape)}:
        others = layout.other_names.get(role, "").split()
        matches = [name for name in names if name.strip().casefold() == role]
        matches = matches or [name for name in names if name.strip().casefold() in others]
        if len(matches) > 1:
            raise SentiRayError(
                f"{path}: columns {matches[0]!r} and {matches[1]!r} could both be the {role}; "
                f"give only one of them the name {role!r}"
            )
        if matches:
            roles[role] = matches[0]
    return roles


_KINDS: dict[Kind, tuple[str, ...]] = {
    "dialogues": ("post", "response"),
    "sentiment": ("text", "label"),
    "lexicon": ("word", "label"),
}
TRAINING_DATA = Layout(
    tuple(_KINDS.values()),
    {
        "post": "question prompt input query message 问题 問題",
        "response": "reply answer completion output 回复 回覆 回答",
        "context": "history",
        "text": "sentence review comment content tweet utterance 文本 评论 評論",
        "word": "term 词语 詞語",
        "label": "sentiment polarity emotion score rating stars 标签 標籤 情感",
    },
)


def kind_of(roles: Collection[str]) -> Kind | None:
    return next((kind for kind, shape in _KINDS.items() if set(shape) <= set(roles)), None)
