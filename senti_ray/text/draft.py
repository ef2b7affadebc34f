"""A short stretch of someone's text, and edits written back into it without disturbing the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from senti_ray.text.alignment import Link
from senti_ray.text.language import has_han, to_simplified, to_traditional
from senti_ray.text.surface import FULL_WIDTH, SENTENCE_ENDS, capitalise, needs_space
from senti_ray.text.tokens import is_word, spans, words
from senti_ray.text.vocabulary import UNK, Vocabulary


@dataclass(frozen=True)
class Draft:
    text: str
    pieces: list[str]
    spans: list[tuple[int, int]]
    ids: list[int]
    vocabulary: Vocabulary

    @classmethod
    def of(cls, text: str, vocabulary: Vocabulary) -> "Draft":
        pieces = vocabulary.pieces(words(text))
        return cls(text, pieces, spans(text, pieces), vocabulary.encode_words(pieces), vocabulary)

    def written(self, position: int) -> str:
        return self.text[slice(*self.spans[position])]

    def words_of(self, ids: Sequence[int]) -> list[str]:
        """The words of an edit that has kept every unknown one, without writing it out."""
        unknown = (piece for piece, i in zip(self.pieces, self.ids, strict=True) if i == UNK)
        tokens = self.vocabulary.tokens
        pieces = [next(unknown) if i == UNK else tokens[i] for i in ids]
        return words(" ".join(pieces)) if self.vocabulary.language == "zh" else pieces

    def starts_sentence(self, position: int) -> bool:
        for piece in reversed(self.pieces[:position]):
            if piece in SENTENCE_ENDS or is_word(piece):
                return piece in SENTENCE_ENDS
        return True

    def patched(self, ids: Sequence[int], links: Sequence[Link]) -> str:
        """The text of an edit. Kept tokens keep their spelling and the space between them."""
        capitals = self.vocabulary.language == "en" and self.text != self.text.lower()
        text, previous, starting = "", None, not self.text[:1].islower()
        for source, position in links:
            if position is None:
                continue
            kept = source is not None and self.ids[source] == ids[position]
            form = (
                self._kept_form(source, starting) if kept else self._new_form(ids[position], source)
            )
            if not kept and source is not None and is_word(form) != is_word(self.pieces[source]):
                source = None
            if capitals and starting and not (kept and self.starts_sentence(source or 0)):
                form = capitalise(form)
            if source is not None and previous == source - 1:
                gap = self.text[self.spans[source - 1][1] : self.spans[source][0]]
                gap = gap or " " * (
                    not kept and text[-1].isalpha() and needs_space(text, form, "en")
                )
            else:
                gap = " " * needs_space(text, form, self.vocabulary.language)
            if not kept or previous is None:
                text = _with_article_for(text, form)
            text += gap + form
            previous = source
            starting = form in SENTENCE_ENDS or (starting and not is_word(form))
        return text

    def _kept_form(self, position: int | None, starting: bool) -> str:
        assert position is not None
        written, piece = self.written(position), self.pieces[position]
        common = piece in self.vocabulary.ids and piece not in self.vocabulary.forms
        no_longer_first = self.starts_sentence(position) and not starting
        if (
            no_longer_first
            and common
            and written == capitalise(piece)
            and piece[:2] not in ("i", "i'")
        ):
            return piece
        return written

    def _new_form(self, token_id: int, replaced: int | None) -> str:
        form = self.vocabulary.form(token_id)
        if has_han(self.text):
            if to_simplified(self.text) != self.text:
                form = form if form != to_simplified(form) else to_traditional(form)
            elif to_traditional(self.text) != self.text:
                form = to_simplified(form)
            return FULL_WIDTH.get(form, form)
        if replaced is not None and len(old := self.written(replaced)) > 1 and old.isupper():
            return form.upper()
        if self.text == self.text.lower():
            return form.lower()
        return capitalise(form) if form.partition("'")[0] == "i" else form


def _with_article_for(text: str, word: str) -> str:
    """`text`, with a final "a" or "an" made to suit the word that comes next."""
    before, space, last = text.rpartition(" ")
    if last not in ("a", "an", "An") or not word[0].isalpha():
        return text
    word = word.lower()
    vowel = word[0] in "aeiou" and not word.startswith(("use", "usu", "uni", "eu", "one"))
    return before + space + last[0] + "n" * (vowel or word.startswith(("hour", "honest")))
