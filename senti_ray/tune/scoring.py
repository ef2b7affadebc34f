"""Measure a trial on validation rows, and rank trials. Training rewards and losses play no part."""

import time
from collections.abc import Mapping, Sequence
from statistics import fmean

from senti_ray.bot import Bot
from senti_ray.data.corpus import Corpus, select, word_lists
from senti_ray.dials.exchanges import packaged_exchanges
from senti_ray.engine.catalog import Catalog
from senti_ray.evaluate.judges import Judges
from senti_ray.evaluate.measures import Scorer, stop_name
from senti_ray.evaluate.metrics import commonest_share, polar_quality
from senti_ray.evaluate.systems import held_out_posts, run_methods
from senti_ray.models.classifier import Classifier
from senti_ray.store import Artifact
from senti_ray.text.tokens import words
from senti_ray.tune.sweep import Floors

Figures = dict[str, float]

_OF_BOTH_POLES = ("coh2", "lm", "commonest", "words_kept")
_OF_EACH_POLE = ("scl", "coh1", "coh2", "lm")


def judge_method(
    artifacts: Mapping[str, Artifact], method: str, posts: int, poles: Sequence[float], device: str
) -> Figures:
    """`sentiment` is one minus the mean distance from SCL to the pole asked for."""
    chosen = held_out_posts(Corpus(artifacts["corpus"]), "valid", posts)
    bot = Bot(Catalog.for_measuring("the trial", artifacts, device))
    (system,) = run_methods(bot, [method], chosen, 0, poles)
    groups = Scorer(chosen, Judges(artifacts, device), {}, {}).measure(system)
    both = groups["poles"]
    figures = {"sentiment": 1 - both["error"]["value"]}
    figures |= {name: both[name]["value"] for name in _OF_BOTH_POLES if name in both}
    return figures | {
        f"{name}_at_{stop}": groups[stop][name]["value"]
        for stop in map(stop_name, poles)
        for name in _OF_EACH_POLE
    }


def judge_classifier(artifacts: Mapping[str, Artifact], device: str) -> Figures:
    rows = select(Corpus(artifacts["corpus"]).labelled, fold="steering", split="valid")
    classifier, texts = Classifier.load(artifacts["classifier"], device), word_lists(rows, "words")
    started = time.process_time()
    scores = classifier.score_words(texts)
    speed = len(texts) / max(time.process_time() - started, 1e-6)
    return polar_quality(scores, rows["label"].to_pylist()) | {"texts_per_s": speed}


def judge_steering(artifacts: Mapping[str, Artifact], posts: int, device: str) -> Figures:
    """On the packaged examples' messages that the fit held out, by the packaged scorer."""
    fitted = artifacts["steering"]
    held_out = packaged_exchanges(tuple(fitted.origin.settings["languages"]))[
        : fitted.origin.settings["held_out"]
    ]
    texts = [one.messages[-1]["content"] for one in held_out if not one.rewrite][:posts]
    bot = Bot(Catalog.for_measuring("the trial", {"steering": fitted}, device))
    stops = (0.05, 0.25, 0.5, 0.75, 0.95)
    replies = [bot.reply(texts, stop, method="steer", seed=0, max_tokens=64) for stop in stops]
    misses = (
        1 if reply.score is None else abs(reply.score - stop)
        for stop, own in zip(stops, replies, strict=True)
        for reply in own
    )
    openings = (commonest_share(" ".join(words(r.text)[:2]) for r in own) for own in replies)
    return {"closeness": 1 - fmean(misses), "variety": 1 - max(openings)}


def shortfalls(figures: Figures, base: Figures, floors: Floors) -> dict[str, float]:
    """How far below each floor a trial is, for those that it misses."""
    if "sentiment" not in figures:
        return {}
    gaps = {
        "coherence": base["coh2"] - floors.coherence_drop - figures["coh2"],
        "fluency": base["lm"] - floors.fluency_drop - figures["lm"],
        # A small corpus can make even the base repeat itself more than the floor allows.
        "diversity": figures["commonest"] - max(floors.max_commonest, 2 * base["commonest"]),
        "words kept": floors.min_words_kept - figures.get("words_kept", 1),
    }
    return {name: gap for name, gap in gaps.items() if gap > 0}


def axes(figures: Figures) -> tuple[str, str]:
    """The figure that ranks trials, and the one that it is traded against."""
    if "closeness" in figures:
        return "closeness", "variety"
    return ("sentiment", "coh2") if "sentiment" in figures else ("accuracy", "texts_per_s")


def objective(figures: Figures, base: Figures, floors: Floors) -> float:
    """Any trial above the floors beats any below them."""
    missed = shortfalls(figures, base, floors)
    return -sum(missed.values()) if missed else figures[axes(figures)[0]]


def pareto_front(points: Sequence[tuple[float, float]]) -> list[bool]:
    """Whether each point is beaten by no other on both counts."""
    return [not any(q != p and q[0] >= p[0] and q[1] >= p[1] for q in points) for p in points]
