"""The default rewriter: a chat model or an upstream rewords a text, under the meaning check."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress

from senti_ray.dials.tone import TOLERANCE, miss
from senti_ray.generators.generator import Generator, Prompt
from senti_ray.grouping import by_group_async, groups
from senti_ray.rewriters.edit import Edit, adds_blocked
from senti_ray.rewriters.layout import MOST_PASSAGES, Passage, passages, same_form
from senti_ray.rewriters.wordings import is_in_place, salvaged, unwrapped
from senti_ray.safety.feelings import APOLOGY, THANKS, Feeling, added_feelings, is_usual, take_apart
from senti_ray.safety.phrases import units
from senti_ray.text.blocklist import Blocklist, insults

_CANDIDATES = 4  # of each passage
# Only likely wordings are drawn: choosing by score would favour the extreme ones, which seldom fit.
_SAMPLING = {"temperature": 0.7, "top_p": 0.7}
_MOST_SHOWN = 300  # bytes, which follow tokens in both languages; more is costly to copy
_LEAST_GAIN = 0.02  # less is not worth a change

_insults = cache(insults)


_Wordings = dict[Passage, str]


@dataclass(eq=False)
class _Search:
    """The best wording so far of each passage of one text."""

    edit: Edit
    miss: float
    passages: list[Passage]
    chosen: _Wordings = field(default_factory=dict)
    tried: set[str] = field(default_factory=set)

    @property
    def whole(self) -> Passage:
        text = self.edit.text
        return Passage(len(text) - len(text.lstrip()), len(text.rstrip()))

    def original(self, passage: Passage) -> str:
        return self.edit.text[passage.start : passage.end]

    def text(self, wordings: _Wordings) -> str:
        text = self.edit.text
        for passage in sorted(wordings, key=lambda passage: -passage.start):
            text = text[: passage.start] + wordings[passage] + text[passage.end :]
        return text

    def offers(self, passage: Passage, wordings: Iterable[str]) -> list["_Offer"]:
        """Those that have not been tried before."""
        every = (self.chosen | {passage: wording} for wording in wordings)
        fresh = {text: own for own in every if (text := self.text(own)) not in self.tried}
        self.tried.update(fresh)
        return [_Offer(self, own, text) for text, own in fresh.items()]


@dataclass
class _Offer:
    search: _Search
    wordings: _Wordings
    text: str
    miss: float = 1.0


def _ending(passage: str) -> str:
    """Of an overlong sentence. Its wordings are then of use only for their feeling."""
    return passage.encode()[-_MOST_SHOWN:].decode(errors="ignore")


def _repeats_itself(added: list[Feeling], *, strict: bool) -> bool:
    """Under `strict`, two apologies or two thanks in a row are a repetition too."""
    said = [" ".join(units(feeling.text)[-3:]) for feeling in added]
    if strict:
        said += [f"{f.place} {kind}" for f in added for kind in f.kinds & {THANKS, APOLOGY}]
    return len(set(said)) < len(said)


def _due(searches: list[_Search], rank: int) -> list[tuple[_Search, Passage]]:
    """A text's last passage comes first, and the one before only if that was not enough."""
    unsettled = (search for search in searches if search.miss > TOLERANCE)
    return [(s, s.passages[-1 - rank]) for s in unsettled if rank < len(s.passages)]


@dataclass(frozen=True)
class ToneRewriter:
    generator: Generator
    score: Callable[[Sequence[str], str], Awaitable[list[float]]]  # texts, and the dial
    keeps_meaning: Callable[[Sequence[tuple[str, str]]], Awaitable[list[bool]]]
    blocklist: Blocklist
    one_call: bool  # for each text, since an upstream is paid for

    async def rewrite(self, edits: Sequence[Edit]) -> list[str]:
        """Each edit's new text, or its own where no rewording passes."""
        misses = await self._misses([(edit, edit.text) for edit in edits])
        searches = [_Search(e, m, passages(e.text)) for e, m in zip(edits, misses, strict=True)]
        if self.one_call:
            await self._reword_whole([s for s in searches if s.miss > TOLERANCE])
        else:
            await self._reword_passages(searches)
        return [search.text(search.chosen) for search in searches]

    async def _reword_passages(self, searches: list[_Search]) -> None:
        for rank in range(MOST_PASSAGES):
            due = _due(searches, rank)
            shown = [(search.edit, _ending(search.original(p))) for search, p in due]
            drawn = await self._draw(shown, _CANDIDATES)
            offers = []
            for (search, passage), (_, source), wordings in zip(due, shown, drawn, strict=True):
                original = search.original(passage)
                own = [w for w in wordings if is_in_place(original, w, passage)]
                own += [s for w in wordings for s in salvaged(original, source, w, passage)]
                offers.append(search.offers(passage, own))
            await self._choose(offers)

    async def _reword_whole(self, searches: list[_Search]) -> None:
        drawn = await self._draw([(s.edit, s.edit.text.strip()) for s in searches], 1)
        written = {search: own[0] for search, own in zip(searches, drawn, strict=True) if own}
        await self._choose([s.offers(s.whole, [wording]) for s, wording in written.items()])
        failed = [search for search in written if not search.chosen]
        for rank in range(MOST_PASSAGES):
            await self._choose(
                [
                    s.offers(p, salvaged(s.original(p), s.edit.text, written[s], p))
                    for s, p in _due(failed, rank)
                ]
            )

    async def _draw(self, shown: list[tuple[Edit, str]], count: int) -> list[list[str]]:
        options = {} if self.one_call else _SAMPLING
        prompts = [
            Prompt([{"role": "user", "content": text}], edit.tone, "rewrite", edit.seed, options)
            for edit, text in shown
        ]
        drawn = await self.generator.generate(prompts, count) if prompts else []
        return [
            [unwrapped(one.text, text) for one in own if one.finish_reason == "stop"]
            for (_, text), own in zip(shown, drawn, strict=True)
        ]

    async def _choose(self, offers: list[list[_Offer]]) -> None:
        """Keep each text's nearest offer that passes. The farther ones are never checked."""
        every = [offer for own in offers for offer in own]
        sound = [offer for offer in every if self._is_sound(offer.search.edit.text, offer.text)]
        misses = await self._misses([(offer.search.edit, offer.text) for offer in sound])
        for offer, distance in zip(sound, misses, strict=True):
            offer.miss = distance
        gains = [offer for offer in sound if offer.miss <= offer.search.miss - _LEAST_GAIN]
        queues = [*groups(sorted(gains, key=lambda o: o.miss), lambda o: o.search).values()]
        while queues:
            nearest = [queue[0] for queue in queues]
            kept = await self.keeps_meaning([(o.search.edit.text, o.text) for o in nearest])
            for offer in compress(nearest, kept):
                offer.search.miss, offer.search.chosen = offer.miss, offer.wordings
            queues = [own[1:] for own, ok in zip(queues, kept, strict=True) if own[1:] and not ok]

    def _is_sound(self, original: str, text: str) -> bool:
        if not same_form(original, text):
            return False
        old = take_apart(original)
        added = added_feelings(old, take_apart(text, old))
        if not self.one_call and not all(is_usual(feeling, original) for feeling in added):
            return False
        if _repeats_itself(added, strict=not self.one_call):
            return False
        return not any(adds_blocked(own, original, text) for own in (self.blocklist, _insults()))

    async def _misses(self, texts: list[tuple[Edit, str]]) -> list[float]:
        async def misses(dial: str, alike: list[tuple[Edit, str]]) -> list[float]:
            scores = await self.score([text for _, text in alike], dial)
            return [miss(edit.tone, score) for (edit, _), score in zip(alike, scores, strict=True)]

        return await by_group_async(texts, lambda pair: pair[0].tone.dial, misses)
