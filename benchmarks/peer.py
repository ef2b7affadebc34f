"""Eole, trained on our corpus and vocabulary, at our model's sizes."""

import json
import math
import re
from pathlib import Path

import torch

from benchmarks.bench import run
from senti_ray.data.corpus import sample, select
from senti_ray.models.precision import has_fast_bf16
from senti_ray.text.vocabulary import SPECIALS
from senti_ray.train.recipe import VALIDATION_ROWS

# Its best on this machine: emulated bf16 would slow it down, and flatter us.
PRECISION = "bf16" if has_fast_bf16(torch.device("cpu")) else "fp32"


def _program(bench, name):
    return bench.options.eole.absolute() / "bin" / name


def command(bench, action, model):
    script = Path(__file__).with_name("in_eoles_venv.py")
    return [_program(bench, "python"), script, action, model, PRECISION]


def spelt(vocabulary, ids):
    return " ".join(vocabulary.tokens[i] for i in ids)


def trained_model(bench, config):
    if not (bench.folder / "eole" / "model" / "config.json").exists():
        train(bench, config)
    return bench.folder / "eole" / "model"


def _write_data(corpus, folder):
    valid = sample(select(corpus.pairs, split="valid"), VALIDATION_ROWS)
    data = {}
    for name, rows in {"train": select(corpus.pairs, split="train"), "valid": valid}.items():
        data[name] = {"path_src": f"{folder}/{name}.src", "path_tgt": f"{folder}/{name}.tgt"}
        for path, column in zip(data[name].values(), ("post_ids", "response_ids"), strict=True):
            lines = (spelt(corpus.vocabulary, ids) for ids in rows[column].to_pylist())
            Path(path).write_text("\n".join(lines) + "\n")
    words = corpus.vocabulary.tokens[len(SPECIALS) :]
    (folder / "vocabulary").write_text("".join(f"{word}\t1\n" for word in words))
    return data


def train(bench, config):
    """Returns its target tokens a second, its seconds of training, and its last validation loss."""
    folder = bench.folder / "eole"
    folder.mkdir(exist_ok=True)
    recurrent = {"rnn_type": "GRU", "layers": config.layers, "hidden_size": config.hidden}
    settings = {
        "seed": 1,
        "overwrite": True,
        "src_vocab": f"{folder}/vocabulary",
        "share_vocab": True,
        "report_every": config.steps // 10,
        "data": _write_data(bench.corpus, folder),
        "model": recurrent
        | {
            "architecture": "custom",
            "input_feed": 0,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "embeddings": {"word_vec_size": config.embedding, "position_encoding_type": None},
            "encoder": recurrent | {"encoder_type": "brnn"},
            "decoder": recurrent | {"decoder_type": "rnn", "bidirectional_encoder": True},
        },
        "training": {
            "model_path": f"{folder}/model",
            "compute_dtype": PRECISION,
            "self_attn_backend": "pytorch",
            "optim": "adamw",
            "adam_beta2": config.betas[1],
            "learning_rate": config.learning_rate,
            "decay_method": "cosine",
            "warmup_steps": config.warmup,
            "max_grad_norm": config.clip,
            "dropout": [config.dropout],
            "batch_size": config.batch_size,
            "bucket_size": 100 * config.batch_size,
            "num_workers": 0,
            "log_attention_entropy": False,
            "train_steps": config.steps,
            "valid_steps": config.steps,
            "save_checkpoint_steps": config.steps,
        },
    }
    del settings["model"]["rnn_type"]
    (folder / "train.json").write_text(json.dumps(settings))
    ended = run(_program(bench, "eole"), "train", "-config", folder / "train.json")
    log = ended.stdout + ended.stderr
    (folder / "train.log").write_text(log)
    # The first report includes its start-up, so the rest stand for it.
    reports = re.findall(r"/\s*(\d+) tok/s;\s+(\d+) sec", log)
    rate = (len(reports) - 1) / sum(1 / int(tokens) for tokens, _ in reports[1:])
    took = (int(reports[-1][1]) - int(reports[0][1])) * len(reports) / (len(reports) - 1)
    return rate, took, math.log(float(re.findall(r"Validation perplexity: (\S+)", log)[-1]))
