"""What a table's column names say that it holds."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal

from senti_ray.errors import SentiRayError

Kind = Literal["dialogues", "sentiment", "lexicon"]

_BETWEEN_WORDS = re.compile(r"[\s_-]+")
_NAMES_SHOWN = 20


def plain(name: str) -> str:
    """`Ticket ID`, `ticket_id` and `ticketId` are one name."""
    return _BETWEEN_WORDS.sub("", name).casefold()


@dataclass(frozen=True, eq=False)
class Layout:
    """The roles that make a table, and the other names that each role's column may have.

    Names are separated by spaces, and those after a `>` count only where no earlier one is found.
    A role that has names but is not required is optional.
    """

    required: tuple[str, ...]
    other_names: Mapping[str, str]
    kind: Kind | None = None
    chosen: Mapping[str, str] = field(default_factory=dict)  # by the user: role -> name

    def __str__(self) -> str:
        return ", ".join(self.required)

    def fits(self, roles: Collection[str]) -> bool:
        return all(role in roles for role in self.required)

    def candidates(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each role that some column could fill, the columns with the best claim to it."""
        roles = dict.fromkeys([*self.required, *self.other_names])
        free = [(name, plain(name)) for name in names]
        found: dict[str, list[str]] = {}
        for role in sorted(roles, key=lambda role: role not in self.chosen):
            others = self.other_names.get(role, "").split(">")
            for rank in (plain(self.chosen.get(role, role)), role, *others):
                wanted = [plain(name) for name in rank.split()]
                if matches := [name for each in wanted for name, own in free if own == each]:
                    found[role] = matches
                    free = [column for column in free if column[0] not in matches]
                    break
        return found


@lru_cache(maxsize=256)
def roles_of(names: tuple[str, ...], layouts: tuple[Layout, ...], path: str) -> dict[str, str]:
    """Role -> the column that fills it, in the first layout that fits. Empty if none does."""
    for layout in layouts:
        if layout.fits(found := layout.candidates(names)):
            for role in layout.required:
                if len(found[role]) > 1:
                    first, second = sorted(found[role], key=names.index)[:2]
                    option = f", or for training data choose with --columns {role}=NAME"
                    raise SentiRayError(
                        f"{path}: columns {first!r} and {second!r} could both be the {role}; "
                        f"rename one{option if first != second else ''}"
                    )
            return {role: matches[0] for role, matches in found.items()}
    return {}


_LABEL = "sentiment polarity 情感 极性 極性 > emotion score rating stars target 标签 標籤"
_CONVERSATION = """conversation_id conv_id dialogue_id dialog_id chat_id ticket_id thread_id
session_id case_id 对话id 会话id 对话编号 会话编号 工单号 > dialogue dialog ticket thread session"""
_AROUND_A_REPLY = {
    "response": "chosen > responses reply answer answers a completion output bot assistant target "
    "tgt 回复 回覆 回答 答案 答 答复",
    "context": "history",
    "label": _LABEL,
    "kto_tag": "",
    "conversation": _CONVERSATION,
}
_TURN = {
    "speaker": "role speaker_role author_role sender_role author_type sender_type sender_class "
    "角色 > from sender author who participant character 说话人 发言人 发送者 > speaker_name "
    "sender_name author_name > speaker_id speaker_idx sender_id author_id > user username "
    "user_id agent",
    "text": "utterance content message body msg 内容 消息 文本 > value sentence comment",
    "conversation": _CONVERSATION,
    "order": "utterance_id utterance_idx utterance_index turn turn_id turn_idx turn_index "
    "turn_number 轮次",
    "time": "timestamp timestamp_ms ts created_at sent_at datetime date 时间",
    "parent": "parent_id reply_to in_reply_to in_response_to_tweet_id",
    "label": _LABEL,
    "weight": "loss_weight",
}

MESSAGE = Layout((), _TURN)  # one of a conversation's own list of messages
PAIRS = Layout(
    ("post", "response"),
    {
        "post": "question questions q prompt instruction input query message user human 问题 問題 "
        "问 問 提问 提問 用户 > source src",
        **_AROUND_A_REPLY,
    },
    "dialogues",
)
TURNS = Layout(("conversation", "speaker", "text"), _TURN, "dialogues")
TEXTS = Layout(
    ("text", "label"),
    {
        "text": "sentence review comment content tweet utterance 文本 评论 評論 > message body",
        "label": _LABEL,
    },
    "sentiment",
)
WORDS = Layout(("word", "label"), {"word": "term 词语 詞語", "label": _LABEL}, "lexicon")

_INSTRUCTIONS = Layout(("instruction", "input", "response"), _AROUND_A_REPLY, "dialogues")
_PREFERENCES = Layout(
    ("chosen", "rejected"),
    {"chosen": "chosen_messages", "rejected": "rejected_messages"},
    "dialogues",
)
_ONE_CHAT = Layout(("speaker", "text"), _TURN, "dialogues")
# Dalian University of Technology's lexicon, which numbers its polarities in its own way.
_DALIAN = Layout(
    ("word", "dalian_class"),
    {"word": "词语", "dalian_class": "情感分类", "label": "极性"},
    "lexicon",
)

_NAMEABLE = (PAIRS, TURNS, TEXTS, WORDS)
ROLES = sorted({role for layout in _NAMEABLE for role in layout.other_names})


def layouts_for(expected: Kind | None, chosen: Mapping[str, str]) -> tuple[Layout, ...]:
    """Every layout of training data, with those first that the user seems to mean."""
    named = {role: name for role, name in chosen.items() if not name.isdecimal()}
    if plain(named.get("post", "")) == "instruction":
        named["instruction"] = named["post"]

    def rank(layout: Layout) -> tuple[bool, int]:
        return layout.kind != (expected or layout.kind), -len(named.keys() & layout.required)

    every = [_INSTRUCTIONS, PAIRS, _PREFERENCES, TURNS, TEXTS, _DALIAN, WORDS]
    # Where labels are wanted, an author and a text are a table that lacks them, and not a chat.
    every += [_ONE_CHAT] * (expected in (None, "dialogues"))
    return tuple(replace(layout, chosen=named) for layout in sorted(every, key=rank))


def kind_of(roles: Collection[str]) -> Kind | None:
    return next((layout.kind for layout in (PAIRS, TEXTS, WORDS) if layout.fits(roles)), None)


def is_column_name(cell: str) -> bool:
    return len(cell.strip()) > 1 and any(layout.candidates([cell]) for layout in _NAMEABLE)


def ways_to_name(expected: Kind | None, placeholder: str) -> str:
    layouts = (layout for layout in _NAMEABLE if expected in (None, layout.kind))
    ways = (",".join(f"{role}={placeholder}" for role in layout.required) for layout in layouts)
    return "--columns " + " or ".join(ways)


def listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:30]) for name in names[:_NAMES_SHOWN])
    return shown + f" and {len(names) - _NAMES_SHOWN:,} more" * (len(names) > _NAMES_SHOWN)


def missing_columns(
    place: str, names: Sequence[str], expected: Kind | None, chosen: Mapping[str, str]
) -> SentiRayError:
    """The error for columns that fit no layout. It says what the nearest layout lacks."""
    names = [name for name in names if name.strip()]
    listed = listing(names)
    nearest: list[tuple[list[str], list[str]]] = []
    for layout in _NAMEABLE:
        found = replace(layout, chosen=chosen).candidates(names)
        had = [role for role in layout.required if role in found]
        if had and expected in (None, layout.kind):
            nearest.append((had, [role for role in layout.required if role not in found]))
    if not nearest:
        advice = f"say which is which with {ways_to_name(expected, 'NAME')}"
        return SentiRayError(
            f"{place}: none of the columns {listed} has a name that is known; "
            + (advice if len(names) > 1 else "a table needs at least two")
        )
    had, lacked = max(nearest, key=lambda both: (len(both[0]), -len(both[1])))
    option = ",".join(f"{role}=NAME" for role in lacked)
    could_be_there = len(names) >= len(had) + len(lacked)
    return SentiRayError(
        f"{place}: no {' or '.join(lacked)} column among {listed}; add what is missing"
        + f", or if it is there, name it with --columns {option}" * could_be_there
    )
