"""`Bot.score` with the packaged scorer, against the same encoder in a transformers pipeline."""

from functools import partial
from statistics import median

from benchmarks.bench import compared, seconds
from senti_ray import Bot
from senti_ray.models.pretrained import pretrained
from senti_ray.scorers.packaged import HEADS
from training_data.pruning import PRETRAINED

_TEXTS = 256


def _rate(score, texts, size):
    batches = [texts[start : start + size] for start in range(0, len(texts), size)]
    return len(texts) / seconds(lambda: list(map(score, batches)))


def against_a_pipeline(bench):
    from transformers import pipeline

    texts, ours = bench.messages(_TEXTS), Bot.load().score
    for dtype in ("float32", "bfloat16"):  # its default, and its quickest on a CPU that has bf16
        model = pretrained(
            "AutoModelForSequenceClassification", PRETRAINED, num_labels=len(HEADS), dtype=dtype
        )
        tokenizer = pretrained("AutoTokenizer", PRETRAINED)
        classify = pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")
        for size in (1, 64):
            both = (ours, partial(classify, batch_size=size))
            # In turns, so that a machine's changing speed affects both alike.
            rounds = [[_rate(score, texts, size) for score in both] for _ in range(3)]
            own, theirs = map(median, zip(*rounds, strict=True))
            yield compared(f"scoring, batch {size}", own, f"a pipeline, {dtype}", theirs, "texts/s")
