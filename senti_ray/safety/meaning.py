"""Whether a rewrite says all that the original said, and adds nothing but fitting feeling."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import nn

from senti_ray.models.batching import in_batches
from senti_ray.models.precision import has_fast_int8
from senti_ray.models.pretrained import MEANING_MODEL, pretrained
from senti_ray.models.quick_layers import Int8Linear, quicken
from senti_ray.safety.cautions import has_a_catch, is_a_loss, is_grave, without_cautions
from senti_ray.safety.facts import keeps_facts, literals
from senti_ray.safety.feelings import (
    APOLOGY,
    BRIGHT,
    CHEER,
    REGRET,
    THANKS,
    Parts,
    Statement,
    added_feelings,
    take_apart,
)
from senti_ray.text.foreign import foreign_language
from senti_ray.text.language import has_han, is_chinese

Pair = tuple[str, str]
Score = Callable[[Sequence[str]], list[float]]

_ENTAILED = 0.8
# By the scorer, of a statement without its feeling.
_BAD_NEWS, _WELCOME_NEWS, _GOOD_NEWS = 0.46, 0.56, 0.62
_GROUPS = ((1, 1), (2, 1), (1, 2), (3, 1), (1, 3))  # sentences may be joined or divided
_LONGEST_CHANGE = 1_000  # characters; the model could not read more
_BATCH_TOKENS = 768


class Entailment:
    """A multilingual model of whether one sentence follows from another."""

    def __init__(self, device: str = "cpu", int8: bool = True, name: str = MEANING_MODEL) -> None:
        self._tokenizer = pretrained("AutoTokenizer", name)
        model = pretrained("AutoModelForSequenceClassification", name, dtype="auto")
        # Most of the weights are word vectors, which can stay in the file's 16 bits.
        vectors = model.get_input_embeddings()
        model.set_input_embeddings(nn.Identity())
        model.float().set_input_embeddings(vectors)
        vectors.register_forward_hook(lambda _, __, output: output.float())
        if int8 and device == "cpu" and has_fast_int8():
            quicken(model.base_model, Int8Linear)
        self._model, self._device = model.to(device).eval(), device

    def __call__(self, pairs: Sequence[Pair]) -> list[float]:
        """For each premise and hypothesis, a probability; 0 where they are too long to read."""
        encoded = {pair: self._tokenizer(*pair)["input_ids"] for pair in pairs}
        room = self._model.config.max_position_embeddings
        short = {pair: ids for pair, ids in encoded.items() if len(ids) <= room}
        found = in_batches(self._probabilities, [*short.values()], len, max_tokens=_BATCH_TOKENS)
        known = dict(zip(short, found, strict=True))
        return [known.get(pair, 0.0) for pair in pairs]

    @torch.inference_mode()
    def _probabilities(self, rows: list[list[int]]) -> list[float]:
        inputs = self._tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(self._device)
        entailment = self._model.config.label2id["entailment"]
        return self._model(**inputs).logits.softmax(1)[:, entailment].tolist()


def _likeness(old: Sequence[Statement], new: Sequence[Statement]) -> float:
    a, b = ({u for one in side for clause in one.clauses for u in clause} for side in (old, new))
    return len(a & b) / len(a | b)


def _aligned(
    old: list[Statement], new: list[Statement]
) -> Iterator[tuple[list[Statement], list[Statement]]]:
    """Groups in order that hold all of both. A wrong match can only lead to a refusal."""
    i = j = 0
    while i < len(old) and j < len(new):
        options = [(old[i : i + a], new[j : j + b]) for a, b in _GROUPS]
        same = old[i].clauses == new[j].clauses
        group = options[0] if same else max(options, key=lambda sides: _likeness(*sides))
        yield group
        i, j = i + len(group[0]), j + len(group[1])
    if old[i:] or new[j:]:
        yield old[i:], new[j:]


def _claims(old: Parts, new: Parts) -> list[Pair] | None:
    """What must be entailed, as premises and hypotheses. None if a rule is broken."""
    claims: list[Pair] = []
    for before, after in _aligned(old.statements, new.statements):
        asked, asks = (sum("?" in one.ending for one in side) for side in (before, after))
        if not before or not after or asked != asks:
            return None
        clauses = [[clause for one in side for clause in one.clauses] for side in (before, after)]
        if clauses[0] == clauses[1]:
            continue
        was, now = (" ".join(one.text for one in side) for side in (before, after))
        if max(len(was), len(now)) > _LONGEST_CHANGE or not keeps_facts(was, now):
            return None
        if foreign_language(was, ("en", "zh")):
            return None
        claims += [(now, one.text) for one in before] + [(was, one.text) for one in after]
    return claims


def _courtesies(parts: Parts) -> set[str]:
    return {kind for feeling in parts.feelings for kind in feeling.kinds} & {THANKS, APOLOGY}


class MeaningCheck:
    """`entails` is an `Entailment`, and `score` gives sentiment, to tell good news from bad."""

    def __init__(self, entails: Callable[[Sequence[Pair]], list[float]], score: Score) -> None:
        self._entails, self._score = entails, score

    def check(self, pairs: Sequence[Pair]) -> list[bool]:
        """Each pair is an original and its rewrite. Sentences kept word for word cost no model."""
        claims = [self._left_to_entail(*pair) for pair in pairs]
        every = [claim for own in claims for claim in own or ()]
        found = dict(zip(every, self._entails(every), strict=True))
        return [own is not None and all(found[c] >= _ENTAILED for c in own) for own in claims]

    def _left_to_entail(self, original: str, rewrite: str) -> list[Pair] | None:
        original, rewrite = (unicodedata.normalize("NFC", text) for text in (original, rewrite))
        if original == rewrite:
            return []
        if literals(original) != literals(rewrite):
            return None
        old = take_apart(original)
        new = take_apart(rewrite, old)
        if _courtesies(old) - _courtesies(new):
            return None
        claims = _claims(old, new)
        return claims if claims is not None and self._is_fitting(original, old, new) else None

    def _is_fitting(self, original: str, old: Parts, new: Parts) -> bool:
        """Whether the added feeling is in the text's language, and suits its news."""
        added = added_feelings(old, new)
        in_words = (feeling.text for feeling in added if feeling.text[0].isalpha())
        if any(has_han(text) != is_chinese(original) for text in in_words):
            return False
        kinds = {kind for feeling in added for kind in feeling.implied}
        if THANKS in kinds and is_a_loss(original):
            return False
        exclaimed, exclaims = (sum("!" in s.ending for s in p.statements) for p in (old, new))
        if exclaims > exclaimed and REGRET not in kinds:
            kinds.add(BRIGHT)
        if not kinds & {REGRET, BRIGHT, CHEER}:
            return True
        scores = self._score([statement.text for statement in old.statements] or [original])
        regretted = any(feeling.kinds & {REGRET, APOLOGY} for feeling in old.feelings)
        bad = min(scores) < _BAD_NEWS or regretted or is_grave(original)
        if REGRET in kinds and max(scores) > _WELCOME_NEWS and min(scores) >= _BAD_NEWS:
            return False
        is_plain_fact = not (bad or has_a_catch(original) or without_cautions(original) != original)
        if is_plain_fact and any(REGRET in feeling.kinds for feeling in added):
            return False
        if CHEER in kinds and (max(scores) <= _GOOD_NEWS or has_a_catch(original)):
            return False
        return not (bad and kinds & {BRIGHT, CHEER})
