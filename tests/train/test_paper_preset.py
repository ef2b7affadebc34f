"""The paper preset has the papers' sizes, and each of its forms learns."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest
import torch
from pretend_gpu import pretend_gpu
from running import cli

from senti_ray import Bot, SentiRayError
from senti_ray.data.corpus import Corpus
from senti_ray.data.poles import pole_pairs
from senti_ray.models.layers import pad, unpad
from senti_ray.overrides import read_overrides
from senti_ray.store import Run
from senti_ray.text.lexicon import polarity
from senti_ray.train.building import build_stage
from senti_ray.train.config import Config, preset
from senti_ray.train.launcher import Launcher
from senti_ray.train.loop import Worker, fit
from senti_ray.train.plan import Plan

CPU = torch.device("cpu")
SMALL = Path(__file__).with_name("small_paper.yaml")
PAPER_B = Path(__file__).parents[2] / "examples" / "paper_b.yaml"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs") / "paper"
    cli("train", folder, "--no-ray", "--preset", "paper", "--config", SMALL).succeeded()
    return Run(folder)


@pytest.fixture(scope="module")
def small_bot(run):
    return Bot.load(run.location)


@pytest.fixture(scope="module")
def asked(run):
    return cli("posts", run, "--posts", 40).succeeded().out.splitlines()


def recipe_of(plan, stage):
    return plan.stages[stage].recipe(plan.job(stage, plan.run.artifacts()), CPU)


def gru_widths(model):
    grus = (module for module in model.modules() if isinstance(module, torch.nn.GRU))
    return [gru.hidden_size for gru in grus for _ in range(gru.num_layers)]


@pytest.mark.parametrize(
    ("stage", "widths", "batch", "tokens", "rate"),
    [
        ("classifier", [256], 32, 40, 1e-3),
        ("base", [300] * 8, 64, None, 0.5),
        ("persona", [256] * 2, 64, 15, 1e-3),
        ("tagged", [100] * 2, 64, None, 2e-4),
        ("dual", [100] * 3, 64, None, 2e-4),
        ("vrae", [500] * 3, 48, 15, 1e-3),
        ("cyclegan", [256] * 4, 32, 15, 1e-4),
        ("reward_coh1", [300] * 8, 32, None, 0.5),
        ("judge_coh1", [300] * 8, 32, None, 0.5),
        ("reward_coh2", [200, 100, 100, 200] * 2, 64, 30, 5e-4),
        ("judge_coh2", [200, 100, 100, 200] * 2, 64, 30, 5e-4),
        ("judge_scl", [300] * 3, 64, None, 5e-4),
        ("judge_lm", [256] * 2, 32, 40, 1e-3),
    ],
)
def test_each_stage_is_built_at_the_papers_size(run, stage, widths, batch, tokens, rate):
    plan = Plan(run, "paper", Config.parse(preset("paper")), ())
    recipe, config = recipe_of(plan, stage), plan.stages[stage].config
    assert gru_widths(recipe.model) == widths
    assert (len(recipe.batches[0]), config.max_tokens, config.rate_at(0)) == (batch, tokens, rate)
    shape = recipe.model.shape
    assert (shape.paper_form, shape.dropout) == (True, 0)
    assert (plan.config.vectors.size if stage == "cyclegan" else shape.embedding) == 300
    assert recipe.loss(recipe.batches[0][:2], 0)[0].isfinite()


def test_rl_goes_on_from_the_baseline_with_the_papers_reward_alone(run):
    config = Config.parse(preset("paper"))
    recipe = recipe_of(Plan(run, "paper", config, ()), "rl_positive")
    assert gru_widths(recipe.model) == gru_widths(recipe.base)
    assert recipe.weights.tolist() == pytest.approx([0.3, 0.3, 0.4])
    assert (config.rl.kl_weight, config.rl.reference_weight, config.rl.penalty) == (0, 0, 0)
    assert recipe.model.shape.max_tokens == 50


def test_every_form_learns(run):
    found = {name: one.summary for name, one in run.artifacts().items() if "valid" in one.summary}
    assert [name for name, summary in found.items() if summary["collapse"]] == []
    valid = {name: summary["valid"] for name, summary in found.items()}
    for name in ("base", "persona", "tagged", "dual"):
        assert valid[name]["nll"] < min(1.5, valid[name]["nll_shuffled"] - 0.05), name
    assert valid["classifier"]["auc"] > 0.95
    assert valid["reward_coh2"]["auc"] > 0.8
    assert valid["fluency"]["nll"] < 2
    assert valid["vrae"]["words_rebuilt"] > 0.6
    assert valid["cyclegan"]["words_kept"] > 0.6


@pytest.mark.parametrize("method", ["persona", "tagged", "dual", "rl", "cyclegan", "plug_and_play"])
def test_every_method_steers(small_bot, asked, method):
    low, high = (
        fmean(reply.score for reply in small_bot.reply(asked, pole, method=method, seed=0))
        for pole in (0, 1)
    )
    assert high - low > 0.2


def test_greedy_and_beam_search_work_in_the_papers_form(small_bot, asked):
    def replies(pole, **options):
        return small_bot.reply(asked[:10], pole, method="persona", **options)

    assert replies(1, temperature=0) == replies(1, top_k=1, seed=0)
    low, high = (fmean(reply.score for reply in replies(pole, beam=3)) for pole in (0, 1))
    assert low < 0.3 < 0.6 < high


def test_cyclegan_answers_with_its_one_translation(small_bot, asked):
    model = small_bot.executor.load("cyclegan").model
    for reply in small_bot.reply(asked, 1, method="cyclegan", seed=0):
        draft = model.read(pad([model.vocabulary.encode(reply.draft)], CPU))
        (written,) = unpad(model.to_positive.translate(draft, model.table).ids)
        assert model.vocabulary.encode(reply.text) == written


def test_any_run_can_ask_for_a_single_output(run_copy, bot, posts):
    single = ["--set=cyclegan.single_output=true", "--set=plug_and_play.single_output=true"]
    cli("train", run_copy, "--no-ray", "--methods=cyclegan,plug_and_play", *single).succeeded()
    for method in ("cyclegan", "plug_and_play"):
        weighed, raw = (b.reply(posts, 1, method=method, seed=0) for b in (bot, Bot.load(run_copy)))
        assert [reply.text for reply in raw] != [reply.text for reply in weighed]
        assert fmean(r.score for r in raw) > fmean(bot.score([r.draft for r in raw])) + 0.1


def test_a_model_can_have_fewer_words_and_shorter_texts_than_its_corpus(run):
    own = {"vocabulary_size": 60, "max_tokens": 8}
    recipe = recipe_of(Plan.make(run, changes={"dual": own}), "dual")
    posts, replies, _ = recipe.train[np.arange(len(recipe.train))]
    assert (len(recipe.model.vocabulary), recipe.model.shape.max_tokens) == (60, 8)
    assert max(posts.max(), replies.max()) == 59
    assert max(posts.shape[1], replies.shape[1]) == 9
    for change, advice in (({"max_tokens": 1}, "max_tokens"), ({"scratch": None}, "scratch")):
        with pytest.raises(SentiRayError, match=f"dual.{advice}"):
            recipe_of(Plan.make(run, changes={"dual": change}), "dual")


def test_paper_bs_baseline_has_100_units_and_the_same_triples_as_its_rivals(run, tmp_path):
    changes, artifacts = read_overrides(str(PAPER_B), []), run.artifacts()
    plan = Plan.make(Run(tmp_path), preset_name="paper", changes=changes)
    for stage in ("corpus", "scores", "poles"):
        artifacts[stage] = build_stage(plan.job(stage, artifacts), plan.stages[stage], Launcher())
    corpus = Corpus(artifacts["corpus"])
    balance = Counter()
    for row in corpus.pairs.to_pylist():
        reply = row["response_words"].split()
        assert len(reply) > 5
        sign = polarity(reply, corpus.lexicon)
        assert sign
        balance[row["post_words"]] += sign
    assert set(balance.values()) == {0}
    assert len(pole_pairs(corpus.pairs, artifacts["poles"])) == len(corpus.pairs_for(None))
    base = plan.stages["base"].recipe(plan.job("base", artifacts), CPU)
    assert gru_widths(base.model) == [100, 100]
    assert plan.config.corpus.vocabulary_size == plan.config.dual.vocabulary_size == 30_000


@pytest.mark.parametrize(
    "stage", ["classifier", "persona", "tagged", "reward_coh2", "rl_positive", "vrae", "cyclegan"]
)
@pytest.mark.parametrize(("device", "precision"), [("cuda", "fp32"), ("cpu", "bf16")])
def test_the_forms_train_on_a_pretend_gpu_and_in_bf16(run, tmp_path, stage, device, precision):
    short = {stage.removesuffix("_positive"): {"steps": 2, "batch_size": 4}}
    plan = Plan.make(run, changes=short | {"precision": precision})
    job, losses = replace(plan.job(stage, run.artifacts()), run=Run(tmp_path)), []
    with pretend_gpu():
        worker = Worker(torch.device(device), lambda _, loss: losses.append(loss))
        fit(job, plan.stages[stage].recipe, worker)
    assert np.isfinite(losses).tolist() == [True, True]
