"""The run's four judges. They only ever measure: nothing is trained, stopped or ranked by them."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch

from senti_ray.data.corpus import Corpus, sample, select, word_lists
from senti_ray.evaluate.metrics import auc, polar_quality
from senti_ray.models.batching import in_batches
from senti_ray.models.classifier import Classifier
from senti_ray.models.layers import pad, per_token
from senti_ray.models.lm import LanguageModel
from senti_ray.models.pair import PairModel
from senti_ray.models.seq2seq import Seq2Seq, no_target
from senti_ray.store import Artifact
from senti_ray.text.tokens import words
from senti_ray.text.vocabulary import UNK

JUDGE_STAGES = ("judge_coh1", "judge_coh2", "judge_scl", "judge_lm")
_QUALITY_ROWS = 3000

Scores = dict[str, float]


class Judges:
    def __init__(self, artifacts: Mapping[str, Artifact], device: str = "cpu") -> None:
        self.coh1 = Seq2Seq.load(artifacts["judge_coh1"], device)
        self.coh2 = PairModel.load(artifacts["judge_coh2"], device)
        self.scl = Classifier.load(artifacts["judge_scl"], device)
        self.lm = LanguageModel.load(artifacts["judge_lm"], device)

    def rate(self, pairs: Sequence[tuple[str, str]]) -> list[Scores]:
        """Every judge's score for each (post, reply)."""
        cut = {text: words(text) for text in {text for pair in pairs for text in pair}}
        ids = {text: self.lm.vocabulary.encode_words(own) for text, own in cut.items()}
        replies = list(dict.fromkeys(reply for _, reply in pairs))
        scl = dict(zip(replies, self.scl.score_words([cut[r] for r in replies]), strict=True))
        lm = dict(zip(replies, self.lm.log_probs([ids[r] for r in replies]), strict=True))
        encoded = [(ids[post], ids[reply]) for post, reply in pairs]
        coherence = in_batches(self._coherence, encoded, lambda pair: len(pair[0]) + len(pair[1]))
        rated = []
        for (_, reply), (coh1, coh2) in zip(pairs, coherence, strict=True):
            fluency = lm[reply] / (len(ids[reply]) + 1)
            rated.append(
                {
                    "coh1": coh1,
                    "coh2": coh2,
                    "scl": scl[reply],
                    "lm": fluency,
                    "coh1_minus_lm": coh1 - fluency,
                    "unknown": ids[reply].count(UNK) / max(1, len(ids[reply])),
                }
            )
        return rated

    def quality(self, corpus: Corpus, split: str) -> dict[str, Scores]:
        """How good each judge is, on rows that neither trained it nor (for `test`) chose it."""
        pairs = sample(select(corpus.pairs, split=split), _QUALITY_ROWS)
        posts, replies = pairs["post"].to_pylist(), pairs["response"].to_pylist()
        real = self.rate(list(zip(posts, replies, strict=True)))
        shuffled = self.rate(list(zip(posts[1:] + posts[:1], replies, strict=True)))
        is_real = [True] * len(real) + [False] * len(shuffled)
        labelled = sample(select(corpus.labelled, fold="steering"), _QUALITY_ROWS)
        scores = self.scl.score_words(word_lists(labelled, "words"))

        def mean(rows: list[Scores], name: str) -> float:
            return fmean(row[name] for row in rows)

        return {
            "coh1": {"real": mean(real, "coh1"), "shuffled": mean(shuffled, "coh1")},
            "coh2": {"auc": auc([row["coh2"] for row in real + shuffled], is_real)},
            "scl": polar_quality(scores, labelled["label"].to_pylist()),
            "lm": {"perplexity": math.exp(-mean(real, "lm"))},
        }

    @torch.no_grad()
    def _coherence(self, pairs: list[tuple[list[int], list[int]]]) -> list[tuple[float, float]]:
        posts, replies = (pad(side, self.lm.device) for side in zip(*pairs, strict=True))
        coh1 = per_token(self.coh1.token_log_probs(posts, replies, no_target(posts)), replies)
        return list(zip(coh1.tolist(), self.coh2(posts, replies).tolist(), strict=True))
