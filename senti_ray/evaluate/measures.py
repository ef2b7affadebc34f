"""Every measure of one system: at each stop, over all of them, and on the opposed posts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray

from senti_ray.evaluate import metrics
from senti_ray.evaluate.bootstrap import Bootstrap, Estimate
from senti_ray.evaluate.judges import Judges, Scores
from senti_ray.evaluate.systems import STOPS, Answer, Post, System
from senti_ray.text.alignment import words_kept
from senti_ray.text.lexicon import Lexicon, polarity
from senti_ray.text.tokens import identity, words

Measures = dict[str, Estimate]

POLES = {0.0: -1, 1.0: 1}
_OPPOSED = 0.7  # the post's own SCL is at least this far from the target


def stop_name(stop: float) -> str:
    return f"{stop:g}"


class Scorer:
    def __init__(
        self,
        posts: Sequence[Post],
        judges: Judges,
        lexicon: Lexicon,
        vectors: Mapping[str, NDArray[np.float32]],
    ) -> None:
        self.posts, self._judges, self._lexicon, self._vectors = posts, judges, lexicon, vectors
        self._bootstrap = Bootstrap(len(posts))
        self._words = cache(words)
        self._rated: defaultdict[tuple[int, str], Scores] = defaultdict(dict)
        self._post_scores = judges.scl.score(post.text for post in posts)
        real = [reply for post in posts for reply in post.replies]
        if lexicon:
            signs = [polarity(self._words(reply), lexicon) for reply in real]
        else:
            signs = [(score > 0.6) - (score < 0.4) for score in judges.scl.score(real)]
        self._signs = dict(zip(real, signs, strict=True))

    def scores(self, answer: Answer) -> Scores:
        """What the judges gave an answer. More can be added to it before `measure`."""
        return self._rated[answer.post, answer.text]

    def measure(self, system: System) -> dict[str, Measures]:
        new = list(
            dict.fromkeys((a.post, a.text) for a in system.answers if "scl" not in self.scores(a))
        )
        rated = self._judges.rate([(self.posts[post].text, text) for post, text in new])
        for key, scores in zip(new, rated, strict=True):
            self._rated[key] |= scores

        answers = system.answers
        poles = [a for a in answers if a.target in POLES]
        groups = {stop_name(stop): [a for a in answers if a.target == stop] for stop in STOPS} | {
            "all": answers,
            "poles": poles,
            "opposed": [a for a in poles if abs(self._post_scores[a.post] - a.target) >= _OPPOSED],
        }
        found = {name: self._of_group(group) for name, group in groups.items() if group}
        if poles:
            found["poles"] |= self._against_references(poles, system.name == "people")
        for stop, sign in POLES.items():
            if self._lexicon and (group := groups[stop_name(stop)]):
                texts = [self._words(answer.text) for answer in group]
                found[stop_name(stop)] |= _plain(
                    metrics.sentiment_words(texts, sign, self._lexicon)
                )
        achieved = [self.scores(answer)["scl"] for answer in answers]
        correlation = metrics.rank_correlation([answer.target for answer in answers], achieved)
        found["all"] |= _plain({"rank_correlation": correlation, **system.speed})
        return found

    def _of_answer(self, answer: Answer) -> dict[str, float | None]:
        scores, text = self.scores(answer), self._words(answer.text)
        values: dict[str, float | None] = {
            **scores,
            "error": abs(scores["scl"] - answer.target),
            "length": len(text),
            "distinct_1_per_reply": metrics.distinct([text], 1),
            "distinct_2_per_reply": metrics.distinct([text], 2),
        }
        if answer.target in POLES:
            values["scl_accuracy"] = (scores["scl"] - 0.5) * POLES[answer.target] > 0
            if self._lexicon:
                values["lexicon_accuracy"] = polarity(text, self._lexicon) == POLES[answer.target]
        if answer.draft is not None:
            values["words_kept"] = words_kept(self._words(answer.draft), text)
            values["unchanged"] = answer.text == answer.draft
        return values

    def _of_group(self, answers: Sequence[Answer]) -> Measures:
        columns: defaultdict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
        at_target = defaultdict(list)
        for answer in answers:
            at_target[answer.target].append(identity(answer.text))
            for name, value in self._of_answer(answer).items():
                if value is not None:
                    columns[name][0].append(answer.post)
                    columns[name][1].append(value)
        # A reply given at several targets is one reply, so that no system is marked down for it.
        texts = [self._words(text) for _, text in {(a.post, a.text) for a in answers}]
        # Resampling repeats replies, which would bias these; they have no interval.
        whole = {
            "replies": len(answers),
            "commonest": max(map(metrics.commonest_share, at_target.values())),
            "distinct_1": metrics.distinct(texts, 1),
            "distinct_2": metrics.distinct(texts, 2),
        }
        if perplexities := columns.pop("public_perplexity", None):
            whole["public_perplexity"] = median(perplexities[1])
        return {name: self._bootstrap.mean(*both) for name, both in columns.items()} | _plain(whole)

    def _against_references(self, answers: Sequence[Answer], own_is_first: bool) -> Measures:
        """Against people's replies of the asked polarity. People's own reply is no reference."""
        posts, counts, cosines = [], [], []
        pieces = self._judges.lm.vocabulary.pieces
        for answer in answers:
            real = self.posts[answer.post].replies[own_is_first:]
            references = [self._words(r) for r in real if self._signs[r] == POLES[answer.target]]
            if references:
                text = self._words(answer.text)
                posts.append(answer.post)
                counts.append(metrics.bleu_counts(text, references))
                similarity = partial(metrics.embedding_average, pieces(text), vectors=self._vectors)
                cosines.append(fmean(similarity(pieces(reference)) for reference in references))
        if not posts:
            return {}
        return {
            "bleu_1": self._bootstrap.estimate(posts, counts, partial(metrics.bleu, n=1)),
            "bleu_2": self._bootstrap.estimate(posts, counts, partial(metrics.bleu, n=2)),
            "embedding_average": self._bootstrap.mean(posts, cosines),
            "with_references": {"value": len(posts)},
        }


def _plain(values: Mapping[str, float | None]) -> Measures:
    return {name: {"value": value} for name, value in values.items() if value is not None}
