"""The packaged examples of each tone, from which a chat model learns the dial."""

import json
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from senti_ray.dials.tone import EMOTIONS, SENTIMENT, Tone
from senti_ray.dials.wording import SYMPATHY
from senti_ray.store import Json
from senti_ray.text.language import is_chinese
from senti_ray.text.tokens import is_word, words

EXAMPLES = Path(__file__).parent / "examples"
_KINDS = ("news", "talk", "questions", "support", "outcomes", "safe", "emotions", "rewrites")
# How often these are drawn, against the others' once. Emotions and outcomes have few examples. The
# safe replies add nothing to the message, which suits a model that has little Chinese.
_SHARES = {"emotions.en": 2, "emotions.zh": 2, "safe.zh": 3, "outcomes.en": 3, "outcomes.zh": 3}

_TONES = {str(level): Tone(SENTIMENT, level) for level in (0.1, 0.3, 0.5, 0.7, 0.9)} | {
    name: Tone(name, 0.9) for name in (*EMOTIONS, SYMPATHY)
}


@dataclass(frozen=True)
class Exchange:
    """Messages, and what is written after them in each of several tones."""

    messages: list[Json]
    replies: dict[Tone, str]
    rewrite: bool = False
    share: float = 1.0  # of the draws


def packaged_exchanges(languages: tuple[str, ...] = ("en", "zh")) -> list[Exchange]:
    """Shuffled, but always alike, so that the same first ones can be held out."""
    exchanges = (
        _exchange(json.loads(line), _SHARES.get(name, 1))
        for name in (f"{kind}.{language}" for kind in _KINDS for language in languages)
        for line in (EXAMPLES / f"{name}.jsonl").read_text("utf-8").splitlines()
    )
    return sorted(exchanges, key=lambda one: zlib.crc32(one.messages[-1]["content"].encode()))


def labelled_exchanges(dial: str, texts: Sequence[str], labels: Sequence[float]) -> list[Exchange]:
    """Labelled texts answer no message, so each is asked for by its subject: its rarest word."""
    each = [list(filter(is_word, words(text))) or [text] for text in texts]
    counts = Counter(word for own in each for word in set(own))
    exchanges = []
    for text, own, label in zip(texts, each, labels, strict=True):
        subject = min(own, key=lambda word: (counts[word], -len(word)))
        post = f"说说{subject}。" if is_chinese(text) else f"Say something about {subject}."
        tone = Tone(dial, 0.1 + 0.8 * label)
        exchanges.append(Exchange([{"role": "user", "content": post}], {tone: text}))
    return exchanges


def _exchange(row: Json, share: float) -> Exchange:
    replies = {tone: row[name] for name, tone in _TONES.items() if name in row}
    turns = [*row.get("history", []), row.get("post") or row["text"]]
    messages = [{"role": "system", "content": row["system"]}] if "system" in row else []
    messages += [
        {"role": "user" if (len(turns) - i) % 2 else "assistant", "content": text}
        for i, text in enumerate(turns)
    ]
    return Exchange(messages, replies, rewrite="text" in row, share=share)
