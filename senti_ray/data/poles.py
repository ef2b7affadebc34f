"""Positive and negative replies for the tagged and dual-decoder models."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from pydantic import Field, NonNegativeInt, PositiveInt

from senti_ray.data.corpus import Corpus, read_table, to_parquet, word_lists
from senti_ray.data.scores import scored
from senti_ray.errors import SentiRayError
from senti_ray.settings import Settings
from senti_ray.store import Artifact, Product
from senti_ray.text.lexicon import Lexicon, polarity


class Pairing(Settings):
    min_tokens: NonNegativeInt = 3
    max_per_post: PositiveInt = 10


class PolesConfig(Pairing):
    # Triples are used when they hold at least this share of the replies that have a label.
    min_triple_share: float = Field(0.25, ge=0, le=1)
    confidence: float = Field(0.85, gt=0.5, lt=1)  # for the classifier's labels


def triples(
    posts: Sequence[str], signs: Sequence[int], cap: int, rng: np.random.Generator
) -> list[tuple[int, int]]:
    """(positive row, negative row) for the same post. No reply is used twice."""
    sides: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for row in rng.permutation(np.flatnonzero(signs)).tolist():
        sides[posts[row]][int(signs[row] < 0)].append(row)
    return [pair for both in sides.values() for pair in list(zip(*both, strict=False))[:cap]]


def in_triples(pairs: pa.Table, lexicon: Lexicon, config: Pairing) -> pa.Table:
    """Paper B's corpus: the pairs whose reply has an opposite one to the same post."""
    replies = word_lists(pairs, "response_words")
    signs = [polarity(reply, lexicon) * (len(reply) >= config.min_tokens) for reply in replies]
    posts, rng = pairs["post_words"].to_pylist(), np.random.default_rng(0)
    found = triples(posts, signs, config.max_per_post, rng)
    return pairs.take(np.sort(np.array(found, np.int64), axis=None))


def build_poles(corpus: Corpus, scores: Artifact, config: PolesConfig, seed: int) -> Product:
    pairs = scored(corpus.pairs, scores, "pairs")
    replies = word_lists(pairs, "response_words")
    if corpus.lexicon:
        signs = np.array([polarity(reply, corpus.lexicon) for reply in replies])
    else:
        score = pairs["score"].to_numpy()
        signs = (score >= config.confidence).astype(int) - (score <= 1 - config.confidence)
    splits = pairs["split"].to_numpy()
    signs *= (np.array([len(reply) for reply in replies]) >= config.min_tokens) & (splits != "test")

    rng = np.random.default_rng(seed)
    found = triples(pairs["post_words"].to_pylist(), signs.tolist(), config.max_per_post, rng)
    rows = np.flatnonzero(signs)
    use_triples = bool(found) and 2 * len(found) >= config.min_triple_share * len(rows)
    if use_triples:
        rows = np.sort(np.ravel(found))
    labels = "lexicon" if corpus.lexicon else "classifier"
    train_signs = signs[rows][splits[rows] == "train"]
    if len(set(train_signs)) < 2 or "valid" not in splits[rows]:
        raise SentiRayError(
            f"too little data: the {labels} finds too few positive and negative replies for tagged "
            "and dual; give more dialogues, or leave those methods out"
        )
    summary = {
        "labels": labels,
        "examples": "triples" if use_triples else "balanced pairs",
        "positive": int((train_signs > 0).sum()),
        "negative": int((train_signs < 0).sum()),
    }
    table = pa.table({"row": rows, "score": (signs[rows] > 0).astype(np.float32)})
    return Product({"poles.parquet": to_parquet(table)}, summary)


def pole_pairs(pairs: pa.Table, poles: Artifact) -> pa.Table:
    """The chosen pairs, with a `score` of 0 or 1."""
    chosen = read_table(poles, "poles.parquet")
    return pairs.take(chosen["row"]).append_column("score", chosen["score"])
