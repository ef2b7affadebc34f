"""A conversation's turns as pairs. Every shape of dialogue file ends here."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from senti_ray.data.formats.content import Row
from senti_ray.data.formats.labels import parse_number
from senti_ray.data.formats.tables import ESCAPED_COMMA
from senti_ray.data.formats.times import as_seconds

CONTEXT_TURNS = 8
NO_POST = "a reply to no post"
PAUSE_SECONDS = 6 * 3600  # in a chat between people, a longer pause ends a conversation

_USERS = frozenset("user human customer client end-user seeker usr 用户 客户 顾客".split())
_BOTS = frozenset(
    "assistant gpt chatgpt bot chatbot model bing bard agent supporter sys 助手 客服".split()
)
ROLE_NAMES = _USERS | _BOTS
_NOT_SPEAKERS = frozenset(
    """system developer tool function function_call function_response tool_call tool_response
    observation ipython 系统""".split()
)
_NAME_FIRST = re.compile(r"\s*[^\W\d][\w ]{0,19}[:：](?![/\d])")


class Turn(NamedTuple):
    line: int
    text: str
    speaker: str | None = None  # None where the file names no speakers
    conversation: str | None = None
    order: float | None = None
    date: str = ""  # as written
    label: Any = None
    unwanted: bool = False
    time: float | None = None  # in seconds, once all the dates have been read

    @classmethod
    def of(cls, line: int, cells: Mapping[str, Any]) -> "Turn":
        """`cells` are by role, as in the layout `MESSAGE`."""
        return cls(
            line,
            _said(cells.get("text")).replace(ESCAPED_COMMA, ","),
            _name(cells["speaker"]) if "speaker" in cells else None,
            _name(cells["conversation"]) if "conversation" in cells else None,
            parse_number(str(cells["order"])) if "order" in cells else None,
            str(cells.get("time") or "").strip(),
            cells.get("label"),
            "weight" in cells and parse_number(str(cells["weight"])) == 0,
        )


def _said(content: Any) -> str:
    if isinstance(content, list):
        # Telegram cuts a text into strings and links; the chat APIs list whole paragraphs.
        between = "" if any(isinstance(part, str) for part in content) else " "
        return between.join(part for part in map(_part, content) if isinstance(part, str))
    return "" if content is None or isinstance(content, dict) else str(content)


def _part(part: Any) -> Any:
    """Reasoning, tool calls and pictures are not said."""
    if not isinstance(part, dict):
        return part
    return part.get("text", part.get("value") if part.get("type") == "text" else None)


def _name(cell: Any) -> str:
    if isinstance(cell, dict):
        cell = next(filter(None, map(cell.get, ("role", "name", "id"))), None)
    return "" if cell is None else " ".join(str(cell).split()).casefold()


def _pair_at(texts: Sequence[Any], reply: int) -> dict[str, Any]:
    context = texts[max(0, reply - 1 - CONTEXT_TURNS) : reply - 1]
    return {"post": texts[reply - 1], "response": texts[reply], "context": list(context)}


def is_script(texts: Sequence[Any]) -> bool:
    """Whether there are several turns, each beginning with a name and a colon."""
    return len(texts) > 1 and all(_NAME_FIRST.match(str(text)) for text in texts)


def pairs_of(number: int, texts: Sequence[Any]) -> Iterator[Row]:
    """With no speakers to go by, each turn answers the one before."""
    if len(texts) < 2:
        yield number, "a conversation of one turn"
    elif is_script(texts):
        yield number, "a name and a colon before every turn, a shape that is not read"
    else:
        yield from ((number, _pair_at(texts, reply)) for reply in range(1, len(texts)))


def _timed(turns: list[Turn]) -> list[Turn]:
    dated = [turn.date for turn in turns if turn.date]
    if not (times := dict(zip(dated, as_seconds(dated) or (), strict=False))):
        return turns
    return [turn._replace(time=times.get(turn.date)) for turn in turns]


def _conversations(turns: Sequence[Turn]) -> list[list[Turn]]:
    """Turns gathered by their conversation's id, and put in order."""
    found: list[list[Turn]] = []
    latest: dict[str | None, list[Turn]] = {}
    places: dict[str | None, set[float | None]] = {}
    for name, stretch in groupby(turns, lambda turn: turn.conversation):
        own = list(stretch)
        numbers = {turn.order for turn in own} - {None}
        # Files that were joined use the same ids again, and number their turns afresh.
        if name not in latest or (len(own) > 1 and numbers & places[name]):
            latest[name], places[name] = [], set()
            found.append(latest[name])
        latest[name] += own
        places[name] |= numbers
    for own in found:
        if all(turn.order is not None for turn in own):
            own.sort(key=lambda turn: turn.order or 0)
        elif all(turn.time is not None for turn in own):
            own.sort(key=lambda turn: turn.time or 0)
    return found


def _stretches(turns: Sequence[Turn]) -> Iterator[list[Turn]]:
    """Cut where a chat with no id and no roles pauses."""
    is_open_chat = turns[0].conversation is None and not any(
        turn.speaker in ROLE_NAMES for turn in turns
    )
    stretch: list[Turn] = []
    for turn in turns:
        before = stretch[-1].time if stretch else None
        if is_open_chat and before and turn.time and turn.time - before > PAUSE_SECONDS:
            yield stretch
            stretch = []
        stretch.append(turn)
    yield stretch


class Speakers:
    """Decides whose turns are replies, and counts the turns of everyone in a file."""

    def __init__(self, bots: Collection[str] = ()) -> None:
        self._bots = frozenset(map(_name, bots))
        self.turns: Counter[str] = Counter()

    def pairs(self, number: int, turns: Sequence[Turn]) -> Iterator[Row]:
        """`turns` may belong to many conversations, in any order."""
        if all(turn.speaker is None for turn in turns):
            yield from pairs_of(number, [turn.text for turn in turns])
            return
        spoken = [turn for turn in turns if turn.text.strip()]
        self.turns.update(turn.speaker for turn in spoken if turn.speaker)
        silent = _NOT_SPEAKERS - self._bots
        spoken = [turn for turn in spoken if turn.speaker not in silent]
        if not spoken:
            yield number, "a conversation with no text"
        for conversation in _conversations(_timed(spoken)):
            for stretch in _stretches(conversation):
                # Nobody can tell who a turn with no speaker answers, or who answers it.
                for is_named, own in groupby(stretch, lambda turn: bool(turn.speaker)):
                    if is_named:
                        yield from self._pairs(list(own))
                    else:
                        yield from ((turn.line, "a turn with no speaker") for turn in own)

    def _pairs(self, turns: Sequence[Turn]) -> Iterator[Row]:
        bots = self._bots_among({str(turn.speaker) for turn in turns})
        if isinstance(bots, str):
            yield turns[0].line, bots
            return
        runs = [list(own) for _, own in groupby(turns, lambda turn: turn.speaker)]
        texts = [" ".join(turn.text for turn in run) for run in runs]
        if bots is None and len(runs) == 1:
            yield turns[0].line, "a conversation with one speaker"
        for index, run in enumerate(runs):
            line = run[0].line
            if bots is not None and run[0].speaker not in bots:
                if index == len(runs) - 1:
                    yield line, "a post with no reply"
            elif bots is not None and (index == 0 or runs[index - 1][0].speaker in bots):
                yield line, NO_POST
            elif any(turn.unwanted for turn in run):
                yield line, "a reply of weight 0"
            elif index:
                agreed = all(turn.label == run[0].label for turn in run)
                yield line, _pair_at(texts, index) | {"label": run[0].label if agreed else None}

    def _bots_among(self, names: set[str]) -> set[str] | str | None:
        """None among people, who all reply. A string says why the conversation is left out."""
        if self._bots:
            return (names & self._bots) or "a conversation in which the --bot does not speak"
        bots, users = names & _BOTS, names & _USERS
        others = names - bots - users
        if bots and users and others:
            return f"a conversation with the unknown role {min(others)[:30]!r}"
        return bots or (others if users else None)
