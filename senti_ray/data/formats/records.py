"""Records with named fields, from a table or from JSON, as pairs or labelled texts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from senti_ray.data.formats.columns import (
    MESSAGE,
    PAIRS,
    Kind,
    Layout,
    layouts_for,
    listing,
    missing_columns,
    plain,
    roles_of,
)
from senti_ray.data.formats.content import Item, Row
from senti_ray.data.formats.conversations import CONTEXT_TURNS, ROLE_NAMES, Speakers, Turn, pairs_of
from senti_ray.data.formats.labels import parse_number
from senti_ray.data.formats.line_corpora import SAMPLE_LINES, script_in
from senti_ray.errors import SentiRayError
from senti_ray.text.language import has_han

MISSING_COLUMNS = "missing columns"

_TURN_KEYS = "messages conversations conversation dialog dialogue turns utterances".split()
_PERHAPS_TURN_KEYS = "chat log transcript comments content".split()  # if they name speakers
_SPEAKER_LIST = Layout((), {"speakers": "roles"})
_VERDICTS = Layout((), {"chosen": "", "label": "", "kto_tag": ""})
_TRANSCRIPT = re.compile(r"(?:\A\s*|\n)(Human|Assistant):")
_CECG_EMOTIONS = dict(
    zip("012345", "other like sadness disgust anger happiness".split(), strict=True)
)
_DALIAN_POLARITIES = {"0": "neutral", "1": "positive", "2": "negative", "3": "both"}
_MAX_DEPTH = 20
_MAX_FIELDS = 200  # the keys of a larger object are words or ids, and name no columns


@lru_cache(maxsize=256)
def _keys_of_turns(names: tuple[str, ...]) -> list[str]:
    wanted = (*_TURN_KEYS, *_PERHAPS_TURN_KEYS)
    return [name for each in wanted for name in names if plain(name) == each]


def _is_one_text(cell: Any) -> bool:
    if isinstance(cell, str):
        return not ("\nAssistant:" in cell and _TRANSCRIPT.match(cell))
    return not isinstance(cell, list | dict)


def _may_be_name(cell: Any) -> bool:
    """One word, or up to three with capitals, and no punctuation at the end."""
    text = str(cell).strip().rstrip(":：")
    if not text[-1:].isalnum() or len(text) > (4 if has_han(text) else 40):
        return False
    words = text.split()
    return len(words) == 1 or (len(words) <= 3 and not any(word[0].islower() for word in words))


def _is_flat(value: Any, depth: int = 0) -> bool:
    """False where talk could lie deeper than a column's name can reach."""
    if isinstance(value, dict):
        is_small = depth < 2 and len(value) <= _MAX_FIELDS
        return is_small and all(_is_flat(each, depth + 1) for each in value.values())
    return not isinstance(value, list) or all(parse_number(str(n)) is not None for n in value)


def _parts(item: Mapping[str, Any], depth: int) -> list[Any]:
    """What the lists of an object hold that could be records or conversations."""
    parts = [part for value in item.values() if isinstance(value, list) for part in value]
    # Bare lists are conversations only in a file of nothing else. Elsewhere they are annotations.
    only_lists = all(isinstance(each, list) for each in (*item.values(), *parts))
    if only_lists and not depth:
        return parts
    return [
        part
        for part in parts
        if isinstance(part, dict) or (isinstance(part, list) and part and isinstance(part[0], dict))
    ]


class Records:
    """Reads the records of one file."""

    def __init__(
        self,
        path: str,
        chosen: Mapping[str, str],
        expected: Kind | None,
        speakers: Speakers,
        *,
        one_chat: bool,
        sentiment_labels: bool,
    ) -> None:
        """With `one_chat`, turns that have no conversation id belong together.

        With `sentiment_labels`, a pair's label is its sentiment, and not a verdict on the reply.
        """
        self.path, self.expected, self.speakers = path, expected, speakers
        self.one_chat, self.sentiment_labels = one_chat, sentiment_labels
        self._chosen, self._layouts = chosen, layouts_for(expected, chosen)
        self._message = replace(MESSAGE, chosen=chosen)
        self._unknown: tuple[int, dict[str, Any]] | None = None  # the first with no known keys
        self._lists: list[Item] = []  # the first that were read as bare turns

    def from_items(self, items: Iterable[Item]) -> Iterator[Row]:
        """Objects, or lists of turns. A file in which no object has known keys is refused."""
        found = False
        for number, row in self.from_rows(r for at, item in items for r in self._item(at, item, 0)):
            found |= row != MISSING_COLUMNS
            yield number, row
        self._require_turns_in_lists()
        if self._unknown and not found:
            number, item = self._unknown
            place = f"{self.path}, line {number}"
            names = [name for name, value in item.items() if not isinstance(value, list | dict)]
            if len(names) > 1 and _is_flat(item):
                script = script_in(place, item)
                raise script or missing_columns(place, names, self.expected, self._chosen)
            raise SentiRayError(
                f"{place}: JSON of a shape that is not read, with the keys {listing(list(item))}; "
                "give objects with a post and a response, messages, or a text and a label"
            )

    def from_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        """`rows` hold cells by role. Turns wait for the end, since their rows may be anywhere."""
        turns: list[Turn] = []
        with_parents = 0
        for number, row in rows:
            if isinstance(row, str):
                yield number, row
            elif "speaker" in row:
                turn = Turn.of(number, row)
                with_parents += bool(row.get("parent"))
                if turn.conversation == "" or not turn.text.strip():
                    yield number, "empty text" if turn.conversation else "empty text or id"
                else:
                    turns.append(turn)
            elif "response" in row or "chosen" in row:
                yield self._exchange(number, row)
            elif "dalian_class" in row:
                label = row.get("label", row["dalian_class"])
                polarity = _DALIAN_POLARITIES.get(str(label).strip(), label)
                yield number, {"word": row["word"], "label": polarity}
            else:
                yield number, row
        if turns:
            self._require_conversations(turns, with_parents)
            yield from self.speakers.pairs(turns[0].line, turns)

    def _require_turns_in_lists(self) -> None:
        """One list cannot tell [name, text] from [post, reply], but a file of them can."""
        if len({len(cells) for _, cells in self._lists}) > 1:
            return  # records have one width, and conversations do not
        # Where every list has the same word in one place, that is a greeting.
        named = [
            len(set(map(str, cells))) > 1 and sum(map(_may_be_name, cells)) > 0.9 * len(cells)
            for cells in zip(*(cells for _, cells in self._lists), strict=True)
        ]
        if any(named) and not all(named):
            number, cells = self._lists[0]
            raise SentiRayError(
                f"{self.path}, line {number}: lists that seem to hold a name, id or label such as "
                f"{str(cells[named.index(True)])[:30]!r} beside a text, a shape that is not read; "
                "give objects with a post and a response, messages, or a text and a label"
            )

    def _require_conversations(self, turns: list[Turn], with_parents: int) -> None:
        if 3 * with_parents > len(turns):
            raise SentiRayError(
                f"{self.path} holds threads, in which each message names the one that it answers; "
                "those are not read, so write them out as a table of post and response"
            )
        if turns[0].conversation is None and not self.one_chat:
            raise SentiRayError(
                f"{self.path} has a turn on each row, but no conversation id; name that column "
                "with --columns conversation=NAME, or say --format chat if it is all one chat"
            )

    def _cells(self, item: Mapping[str, Any], *layouts: Layout) -> dict[str, Any]:
        roles = roles_of(tuple(item), layouts, self.path)
        return {role: item[name] for role, name in roles.items()}

    def _item(self, number: int, item: Any, depth: int) -> Iterator[Row]:
        if depth > _MAX_DEPTH:
            raise SentiRayError(f"{self.path}, line {number}: nested too deeply to be a record")
        if isinstance(item, dict):
            read = self._object if len(item) <= _MAX_FIELDS else self._wrapper
            return read(number, item, depth)
        if not isinstance(item, list):
            raise SentiRayError(
                f"{self.path}, line {number}: not a JSON object or a list of turns; "
                "give one of those"
            )
        if turns := self._messages(number, item):
            return self.speakers.pairs(number, turns)
        if len(item) == 2 and isinstance(item[0], str) and item[0].casefold() in ROLE_NAMES:
            return iter([(number, "a list of a role and a text, a shape that is not read")])
        if not (item and isinstance(item[0], list | dict)):
            if len(item) > 1 and len(self._lists) < SAMPLE_LINES:
                self._lists.append((number, item))
            return pairs_of(number, item)
        if isinstance(item[0], list) and str(item[0][1:2]).strip("[']").isdecimal():
            return self._cecg(number, item)
        return (row for part in item for row in self._item(number, part, depth + 1))

    def _object(self, number: int, item: dict[str, Any], depth: int) -> Iterator[Row]:
        row = self._cells(item, *self._layouts)
        turns, listed, key_listed = None, None, ""
        for key in _keys_of_turns(tuple(item)):
            found = self._messages(number, item[key])
            if plain(key) in _TURN_KEYS and isinstance(item[key], list):
                turns = turns or found or self._beside_speakers(number, item[key], item)
                if not listed:
                    listed, key_listed = item[key], plain(key)
            elif any(turn.speaker for turn in found):
                turns = turns or found
        verdict = self._cells(item, _VERDICTS) if turns else {}
        if row and self.expected in ("sentiment", "lexicon"):
            yield number, row
        elif turns and verdict.get("chosen"):
            yield number, {"post": turns, "response": verdict["chosen"]}
        elif turns and (verdict.get("kto_tag") is not None or type(verdict.get("label")) is bool):
            tag = verdict.get("kto_tag", verdict.get("label"))
            yield number, {"chosen": turns, "kto_tag": tag}
        elif turns and "response" not in row:
            yield from self.speakers.pairs(number, turns)
        # Turns with no id that lie inside other records must never be run together as one chat.
        elif row and not (depth and "speaker" in row and "conversation" not in row):
            yield number, row
        elif listed and key_listed != "conversations" and (rounds := self._rounds(listed)):
            yield from ((number, pair) for pair in rounds)
        elif listed:
            yield from self._item(number, listed, depth + 1)
        else:
            yield from self._wrapper(number, item, depth)

    def _wrapper(self, number: int, item: dict[str, Any], depth: int) -> Iterator[Row]:
        """Such as {"train": [...], "valid": [...]}, or a whole account's chats."""
        lists = [value for value in item.values() if isinstance(value, list)]
        inner = _parts(item, depth)
        if self.one_chat and (chats := [each for each in lists if self._messages(number, each)]):
            inner = list(chats)
        if depth or not inner:
            self._unknown = self._unknown or (number, item)
        inner += (value for value in item.values() if isinstance(value, dict))
        if not inner:
            yield number, MISSING_COLUMNS
        for part in inner:
            yield from self._item(number, part, depth + 1)

    def _beside_speakers(self, number: int, texts: list[Any], item: dict[str, Any]) -> list[Turn]:
        """Empty unless a second list says who spoke each of the texts."""
        names = self._cells(item, _SPEAKER_LIST).get("speakers")
        if not (isinstance(names, list) and len(names) == len(texts)):
            return []
        said = [{"speaker": name, "text": text} for name, text in zip(names, texts, strict=True)]
        return [Turn.of(number, each) for each in said if isinstance(each["text"], str)]

    def _rounds(self, value: list[Any]) -> list[dict[str, Any]]:
        """Empty unless `value` lists one conversation's posts, each with its reply."""
        rounds = [self._cells(each, *self._layouts) for each in value if isinstance(each, dict)]
        if len(rounds) < len(value) or not all("post" in each for each in rounds):
            return []
        said = [text for each in rounds for text in (each["post"], each["response"])]
        if not all(isinstance(text, str) for text in said):
            return []
        return [
            {"context": said[max(0, 2 * index - CONTEXT_TURNS) : 2 * index]} | each
            for index, each in enumerate(rounds)
        ]

    def _messages(self, number: int, value: Any) -> list[Turn]:
        """Empty unless `value` is a list of messages."""
        if not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
            return []
        if value and self._cells(value[0], PAIRS):
            return []
        cells = [self._cells(message, self._message) for message in value]
        is_talk = any("text" in each for each in cells)
        return [Turn.of(number, each) for each in cells] if is_talk else []

    def _turns(self, number: int, cell: Any, speaker: str) -> list[Turn]:
        """A prompt or a reply may be a text, a transcript, a message or a list of messages."""
        if isinstance(cell, list) and cell and isinstance(cell[0], Turn):
            return cell
        if isinstance(cell, list | dict) and cell:
            turns = self._messages(number, cell if isinstance(cell, list) else [cell])
            if not any(turn.speaker for turn in turns):
                raise SentiRayError(
                    f"{self.path}, line {number}: a cell holds a {type(cell).__name__}; "
                    "it must be text, or messages with a role and content"
                )
            return turns
        text = str(cell or "")
        if not _TRANSCRIPT.match(text):
            return [Turn(number, text, speaker)]
        _, *parts = _TRANSCRIPT.split(text)
        said = zip(parts[::2], parts[1::2], strict=True)
        return [Turn(number, words, who.casefold()) for who, words in said]

    def _exchange(self, number: int, row: Mapping[str, Any]) -> Row:
        """One reply to learn. Whatever comes before its post is context."""
        if self._is_undesirable(row):
            return number, "a reply marked undesirable"
        post, reply = row.get("post"), row.get("response", row.get("chosen"))
        if "instruction" in row:
            parts = [part for part in (row["instruction"], row["input"]) if part]
            are_texts = all(isinstance(part, str) for part in parts)
            post = "\n".join(parts) if are_texts else parts
        earlier = self._context(number, row.get("context"))
        pair: Mapping[str, Any] = {"post": post, "response": reply, "context": []}
        if "chosen" in row or not (_is_one_text(post) and _is_one_text(reply)):
            turns = self._turns(number, reply, "assistant")
            # A reply that holds two speakers is the whole conversation, with its prompt.
            if len({turn.speaker for turn in turns} - {"tool"}) < 2:
                turns = self._turns(number, post, "user") + turns
            *_, (_, last) = self.speakers.pairs(number, turns)
            if isinstance(last, str):
                return number, last
            pair = last
        context = [*earlier, *pair["context"]][-CONTEXT_TURNS:]
        kept = {role: row[role] for role in ("label", "conversation") if role in row}
        return number, {**pair, **kept, "context": context}

    def _is_undesirable(self, row: Mapping[str, Any]) -> bool:
        """A label of 0 is not taken for a verdict, since it is more often a sentiment."""
        if "kto_tag" in row:
            return str(row["kto_tag"]).strip().casefold() in ("false", "0")
        label = None if self.sentiment_labels else row.get("label")
        return label is not None and str(label).strip().casefold() == "false"

    def _context(self, number: int, cell: Any) -> list[Any]:
        """From one text, or a list of texts, of [post, reply] or of messages."""
        if not isinstance(cell, list):
            return [cell] if cell else []
        if cell and isinstance(cell[0], dict) and (turns := self._messages(number, cell)):
            return [turn.text for turn in turns if turn.text and turn.speaker != "system"]
        return [text for each in cell for text in (each if isinstance(each, list) else [each])]

    def _cecg(self, number: int, item: list[Any]) -> Iterator[Row]:
        """[[post, emotion...], [reply, emotion...]], or with a list of such replies."""
        try:
            (post, *_), replies = item
            for reply, emotion, *_ in replies if isinstance(replies[0], list) else [replies]:
                yield number, {"post": post, "response": reply, "label": _CECG_EMOTIONS[emotion]}
        except (ValueError, TypeError, LookupError):
            raise SentiRayError(
                f"{self.path}, line {number}: not [[post, emotion], [reply, emotion]] "
                "with emotions 0 to 5"
            ) from None
