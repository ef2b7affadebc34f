"""Training of `base`: against Eole, against the matrix-product limit, and on two workers."""

import json
import shutil
import time
from dataclasses import replace
from itertools import accumulate, pairwise
from statistics import median

import torch

from benchmarks import peer
from benchmarks.bench import COMMAND, compared, run, seconds
from senti_ray.store import Run
from senti_ray.train.loop import Worker, fit, uses_bf16
from senti_ray.train.plan import Plan

CPU = torch.device("cpu")
_CHECKPOINTS = 12


def base_config(bench):
    steps = bench.options.steps
    changes = {"steps": steps, "warmup": steps // 10, "checkpoint_every": steps // _CHECKPOINTS}
    return Plan.make(bench.run, refresh=False).config.base.model_copy(update=changes)


def _peak_gflops():
    kind = torch.bfloat16 if uses_bf16("auto", CPU) else torch.float32
    square = torch.randn(1024, 1024).to(kind)
    return 2 * 1024**3 / seconds(lambda: square @ square, 21) / 1e9


def _flops(model, post_tokens, reply_tokens, rare_tokens):
    """Six for each weight and token that meet, forwards and backwards. Padding does not count."""

    def weights(module):
        return sum(p.numel() for p in module.parameters() if p.dim() == 2)

    decoder, (words, width) = model.decoders[0], model.embedding.weight.shape
    each_reply_token = weights(decoder) - weights(decoder.bridge) + decoder.softmax.common * width
    rare = (words - decoder.softmax.common) * width * rare_tokens
    return 6 * (weights(model.encoder) * post_tokens + each_reply_token * reply_tokens + rare)


def against_eole(bench):
    config, plan = base_config(bench), Plan.make(bench.run, refresh=False)
    scratch = Run(bench.folder / "training")
    scratch.remove("")
    job = replace(plan.job("base", bench.run.artifacts()), run=scratch, config=config)
    recipe, clock = plan.stages["base"].recipe(job, CPU), [time.perf_counter()]
    product = fit(job, lambda *_: recipe, Worker(CPU, lambda *_: clock.append(time.perf_counter())))
    # A step that follows a checkpoint includes its validation, which Eole's clock leaves out too.
    steps = [b - a for a, b in pairwise(clock)]
    typical = median(steps)
    steps = [typical if i % config.checkpoint_every == 0 else s for i, s in enumerate(steps)]
    elapsed = [0, *accumulate(steps)]

    batches = [recipe.train[recipe.batches[step]] for step in range(config.steps)]
    posts, replies = (sum(int((b[side] > 0).sum()) for b in batches) for side in (0, 1))
    rare = sum(int((b[1] >= recipe.model.decoders[0].softmax.common).sum()) for b in batches)
    rate, took, loss = peer.train(bench, config)
    yield compared("training", replies / elapsed[-1], "Eole", rate, "target tokens/s")

    history = json.loads(product.files["history.json"])
    reached = next((p["step"] for p in history if p.get("valid/nll", loss + 1) <= loss), None)
    name = f"time to Eole's validation loss of {loss:.3f}"
    ours = elapsed[reached] if reached else float("inf")
    yield compared(name, ours, "Eole", took, "s", lower_is_better=True)
    gflops = _flops(recipe.model, posts, replies, rare) / elapsed[-1] / 1e9
    yield compared("useful arithmetic", gflops, "one large product", _peak_gflops(), "GFLOP/s")


def two_workers(bench):
    config = base_config(bench)
    steps, size = config.steps, config.batch_size

    def pairs_per_second(workers, batch_size):
        copy = bench.folder / "workers"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(bench.run.root, copy)
        changes = [f"--set=base.steps={steps}", f"--set=base.batch_size={batch_size}"]
        run(*COMMAND, "train", copy, "--methods=base", f"--workers={workers}", *changes)
        return steps * batch_size / Run(copy).artifacts()["base"].summary["seconds"]

    alone = pairs_per_second(1, size)
    for name, total in [(f"{size} pairs each", 2 * size), (f"{size} pairs between them", size)]:
        yield compared(f"two workers, {name}", pairs_per_second(2, total), "one", alone, "pairs/s")
