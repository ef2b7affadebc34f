"""Scores from public English models that this project did not train. They only ever judge."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from senti_ray.errors import SentiRayError
from senti_ray.evaluate.judges import Scores
from senti_ray.models.batching import in_batches
from senti_ray.models.layers import masked_mean

SENTIMENT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
RELEVANCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FLUENCY_MODEL = "distilbert/distilgpt2"

_MAX_TOKENS = 96


def require_public_judges(language: str) -> None:
    if language != "en":
        raise SentiRayError("the public judges read only English; drop --public-judges")
    if not find_spec("transformers"):
        raise SentiRayError("--public-judges needs `pip install '.[transformers]'` in the checkout")


@torch.no_grad()
def _apply(
    name: str, kind: str, texts: Sequence[str], read: Callable[[Any, Any], Tensor], device: str
) -> Tensor:
    """`read` turns a batch of inputs and the model's output into one result per row."""
    import transformers

    transformers.logging.set_verbosity_error()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = getattr(transformers, kind).from_pretrained(name).to(device).eval()
    except OSError:
        raise SentiRayError(
            f"cannot fetch {name}; check the connection to huggingface.co"
        ) from None
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token

    def run(batch: list[str]) -> Tensor:
        inputs = tokenizer(
            batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt"
        ).to(device)
        return read(inputs, model(**inputs)).cpu()

    return torch.stack(in_batches(run, texts, len, max_rows=32))


def _perplexity(inputs: Any, output: Any) -> Tensor:
    log_probs = output.logits[:, :-1].log_softmax(-1).gather(2, inputs.input_ids[:, 1:, None])
    return masked_mean(-log_probs, inputs.attention_mask[:, 1:])[:, 0].exp()


def public_scores(
    posts: Sequence[str], answers: Sequence[tuple[int, str]], device: str = "cpu"
) -> list[Scores]:
    """For each (post's index, reply). Relevance: the share of posts less near than its own."""
    texts = list(dict.fromkeys(text for _, text in answers))
    positive = _apply(
        SENTIMENT_MODEL,
        "AutoModelForSequenceClassification",
        texts,
        lambda _, output: output.logits.argmax(-1),
        device,
    )
    vectors = _apply(
        RELEVANCE_MODEL,
        "AutoModel",
        [*posts, *texts],
        lambda inputs, output: F.normalize(masked_mean(output[0], inputs.attention_mask)),
        device,
    )
    started = [f"<|endoftext|>{text or '.'}" for text in texts]
    perplexity = _apply(FLUENCY_MODEL, "AutoModelForCausalLM", started, _perplexity, device)

    rows = {text: row for row, text in enumerate(texts)}
    scores = []
    for post, text in answers:
        similarity = vectors[: len(posts)] @ vectors[len(posts) + rows[text]]
        scores.append(
            {
                "public_positive": float(positive[rows[text]]),
                "public_relevance": int((similarity < similarity[post]).sum())
                / max(1, len(posts) - 1),
                "public_perplexity": float(perplexity[rows[text]]),
            }
        )
    return scores
