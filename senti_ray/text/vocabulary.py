"""Token ids, commonest first, and how the corpus usually writes each token."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from senti_ray.text.language import Language, has_han, is_traditional, to_simplified, to_traditional
from senti_ray.text.surface import SENTENCE_ENDS, join
from senti_ray.text.terms import Terms
from senti_ray.text.tokens import Unit, spans, words

# GAP is an empty slot in an edit.
PAD, BOS, EOS, UNK, GAP = range(5)
SPECIALS = ("<pad>", "<s>", "</s>", "<unk>", "<gap>")


@dataclass(frozen=True)
class Vocabulary:
    language: Language
    tokens: list[str]
    forms: dict[str, str] = field(default_factory=dict)  # only those that differ from the token
    terms: list[str] = field(default_factory=list)  # from a user dictionary; never cut apart

    def __len__(self) -> int:
        return len(self.tokens)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {token: index for index, token in enumerate(self.tokens)}

    @cached_property
    def _terms(self) -> Terms:
        return Terms(self.terms)

    def pieces(self, text_words: Iterable[str]) -> list[str]:
        """The words, with Chinese ones that have no id spelt out in characters."""
        found: list[str] = []
        for word in self._terms.regroup(text_words):
            if word in self.ids or not has_han(word):
                found.append(word)
            else:
                found += word
        return found

    def encode_words(self, text_words: Iterable[str]) -> list[int]:
        ids = self.ids
        return [ids.get(piece, UNK) for piece in self.pieces(text_words)]

    def encode(self, text: str) -> list[int]:
        return self.encode_words(words(text))

    def form(self, token_id: int) -> str:
        token = self.tokens[token_id]
        return self.forms.get(token, token)

    def decode(self, ids: Iterable[int]) -> str:
        return join([self.form(i) for i in ids if i >= len(SPECIALS)], self.language)

    @classmethod
    def build(
        cls,
        counts: Counter[str],
        language: Language,
        *,
        size: int,
        min_count: int,
        unit: Unit = "word",
        favoured: Collection[str] = (),
    ) -> "Vocabulary":
        """The commonest words. `favoured` ones, a lexicon's, count several times over."""

        def commonest(counter: Counter[str], limit: int) -> list[str]:
            often = [token for token, count in counter.items() if count >= min_count]
            often.sort(key=lambda token: (-counter[token] * (4 if token in favoured else 1), token))
            return often[:limit]

        def spelt_out(whole: Collection[str]) -> Counter[str]:
            pieces: Counter[str] = Counter()
            for word, count in counts.items():
                for piece in word if has_han(word) and word not in whole else [word]:
                    pieces[piece] += count
            return pieces

        room = size - len(SPECIALS)
        # Whole Chinese words leave room for the characters that the rarer ones fall back to.
        whole = set(commonest(counts, room * 3 // 4)) if unit == "word" else set()
        return cls(language, [*SPECIALS, *commonest(spelt_out(whole), room)])

    def with_forms_from(self, texts: Sequence[str]) -> "Vocabulary":
        """Learn each token's usual case and script from texts in the voice of the replies."""
        traditional = self.language == "zh" and is_traditional(texts[:2000])
        seen: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for text in texts:
            if self.language == "zh" and (to_simplified(text) != text) != traditional:
                continue
            pieces = self.pieces(words(text))
            before = "."
            for piece, (start, end) in zip(pieces, spans(text, pieces), strict=True):
                written = text[start:end]
                # A capital at the start of a sentence says nothing about the word.
                informative = self.language == "zh" or before not in SENTENCE_ENDS
                if informative and (has_han(piece) or written.lower() == piece):
                    seen[piece][written] += 1
                before = piece
        forms = {}
        for token in self.tokens:
            unseen = to_traditional(token) if traditional else token
            form = seen[token].most_common(1)[0][0] if token in seen else unseen
            if form != token:
                forms[token] = form
        return replace(self, forms=forms)
