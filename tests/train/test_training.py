import math
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest
import safetensors.torch
import torch
from chat_models import tiny_chat_model

from senti_ray.data.corpus import Corpus, select
from senti_ray.evaluate.judges import JUDGE_STAGES
from senti_ray.methods.builtin import trained_methods
from senti_ray.overrides import merge, nested
from senti_ray.store import Run
from senti_ray.train.config import PRESETS, Config, preset
from senti_ray.train.loop import Worker, fit
from senti_ray.train.plan import Plan
from senti_ray.train.recipe import Verdict
from senti_ray.train.recipes.classifier import fit_temperature, most_confident
from senti_ray.train.recipes.policy import advantages
from senti_ray.train.stages import stage_table, with_ancestors

CPU = torch.device("cpu")
TRAINED = [
    "classifier",
    "base",
    "persona",
    "tagged",
    "dual",
    "reward_coh2",
    "fluency",
    "rl_positive",
    "vrae",
    "cyclegan",
]


def job_and_recipe(run, stage, scratch, **changes):
    """The stage with a few settings changed, writing to `scratch`."""
    section = "rl" if stage.startswith("rl_") else stage
    plan = Plan.make(Run(run), changes=nested(section, changes))
    return replace(plan.job(stage, plan.run.artifacts()), run=Run(scratch)), plan.stages[
        stage
    ].recipe


@pytest.mark.parametrize("name", PRESETS)
def test_no_judge_is_an_ancestor_of_a_generator(name):
    config = Config.parse(
        merge(preset(name), {"backbone": {"model": "any"}})
    ).require_independent_judge()
    answering = [stage for method in trained_methods(()) for stage in method.stages]
    ancestors = with_ancestors(stage_table(config), answering)
    assert {"reward_coh1", "classifier", "corpus"} < set(ancestors)
    assert set(ancestors).isdisjoint(JUDGE_STAGES)
    assert with_ancestors(stage_table(config), JUDGE_STAGES) == ["corpus", *JUDGE_STAGES]


def test_judges_train_on_rows_that_rewards_and_classifier_never_see(english_run, tmp_path):
    def recipe(stage):
        job, make = job_and_recipe(english_run, stage, tmp_path)
        return make(job, CPU)

    def posts(stage):
        sequences = recipe(stage).train.posts
        return {tuple(sequences[row]) for row in range(len(sequences))}

    for model in ("coh1", "coh2"):
        assert posts(f"judge_{model}").isdisjoint(posts(f"reward_{model}"))
    steering, judge = ({*map(tuple, recipe(stage).texts)} for stage in ("classifier", "judge_scl"))
    assert judge
    assert judge.isdisjoint(steering)
    test_posts = select(Corpus(Run(english_run).artifact("corpus")).pairs, split="test")["post_ids"]
    assert posts("base").isdisjoint(map(tuple, test_posts.to_pylist()))


@pytest.mark.parametrize("stage", TRAINED)
def test_resuming_equals_continuing(english_run, tmp_path, stage):
    def train(folder, report=lambda step, loss: None):
        short = {"steps": 8, "checkpoint_every": 3} | (
            {"pretrain": 0.25} if stage == "cyclegan" else {}
        )
        return fit(
            *job_and_recipe(english_run, stage, tmp_path / folder, **short), Worker(CPU, report)
        )

    def interrupt(step, loss):
        if step == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train("broken", interrupt)
    steps = []
    resumed = train("broken", lambda step, loss: steps.append(step))
    assert steps == [4, 5, 6, 7, 8]
    assert resumed.files == train("whole").files


def test_the_best_sound_checkpoint_is_kept(english_run, tmp_path):
    job, make = job_and_recipe(english_run, "fluency", tmp_path, steps=4, checkpoint_every=1)
    verdicts = [Verdict(1, {}), Verdict(2, {}), Verdict(9, {}, "collapsed"), Verdict(0, {})]
    seen = []

    def scripted(job, device):
        recipe = make(job, device)

        def validate():
            seen.append(recipe.model.files()["weights.safetensors"])
            return verdicts[len(seen) - 1]

        recipe.validate = validate
        return recipe

    product = fit(job, scripted, Worker(CPU, lambda step, loss: None))
    assert (product.summary["best_step"], product.summary["collapse"]) == (2, None)
    assert product.files["weights.safetensors"] == seen[1] != seen[3]


@pytest.mark.parametrize(
    ("stage", "changes", "reason"),
    [
        (
            "vrae",
            {"steps": 40, "kl_weight": 1000, "kl_annealing": False, "kl_floor": 0},
            "latent is dead",
        ),
        ("persona", {"steps": 5}, "makes no difference"),
        ("tagged", {"steps": 60, "learning_rate": 1e-4}, "makes no difference"),
        ("cyclegan", {"steps": 2, "pretrain": 0, "learning_rate": 1e-9}, "change nothing"),
        ("cyclegan", {"steps": 2, "pretrain": 0, "translator": "seq2seq"}, "change everything"),
        (
            "rl_positive",
            {
                "steps": 25,
                "learning_rate": 0.05,
                "alpha": 0,
                "beta": 0,
                "kl_weight": 0,
                "reference_weight": 0,
            },
            "one reply",
        ),
    ],
)
def test_training_notices_collapse(english_run, tmp_path, stage, changes, reason):
    job, make = job_and_recipe(english_run, stage, tmp_path, checkpoint_every=100, **changes)
    assert reason in fit(job, make, Worker(CPU, lambda step, loss: None)).summary["collapse"]


def test_nothing_collapses_under_the_presets(artifacts):
    assert [name for name, found in artifacts.items() if found.summary.get("collapse")] == []


@pytest.mark.parametrize(("d_steps", "g_steps", "expected"), [(1, 1, 6), (3, 1, 18), (1, 3, 2)])
def test_critics_and_translators_take_turns_as_set(
    english_run, tmp_path, d_steps, g_steps, expected
):
    ratio = {"steps": 12, "pretrain": 0.5, "d_steps": d_steps, "g_steps": g_steps}
    job, make = job_and_recipe(english_run, "cyclegan", tmp_path, **ratio)
    recipe = make(job, CPU)
    units = [unit for step in range(12) for unit, _ in recipe.updates(step)]
    assert (units.count("critics"), units.count("model")) == (expected, 12)


@pytest.mark.parametrize("encoder", ["cnn", "gru_last"])
@pytest.mark.parametrize("unit", ["word", "char"])
def test_every_kind_of_classifier_learns(english_run, tmp_path, encoder, unit):
    job, make = job_and_recipe(
        english_run, "classifier", tmp_path, encoder=encoder, unit=unit, adversarial=0
    )
    assert fit(job, make, Worker(CPU, lambda step, loss: None)).summary["valid"]["auc"] > 0.95


def test_small_formulas_by_hand():
    assert advantages(torch.tensor([[1.0, 2.0, 6.0]])).tolist() == [[-3, -1.5, 4.5]]
    overconfident = torch.full((4,), 2 * math.log(3))
    assert fit_temperature(overconfident, torch.tensor([1.0, 1, 1, 0])) == pytest.approx(
        2, rel=0.02
    )
    rows = pa.table({"label": [1, 0, 0.5, 1, 0], "row": range(5)})
    assert most_confident(rows, [0.99, 0.4, 0.5, 0.55, 0.1], 0.5)["row"].to_pylist() == [0, 2, 4]


def test_a_batch_in_parts_reaches_the_same_weights(english_run, tmp_path):
    def trained(**changes):
        short = {"steps": 5, "batch_size": 31, "optimiser": "sgd", "learning_rate": 1}
        job, make = job_and_recipe(english_run, "base", tmp_path / str(changes), **short, **changes)
        product = fit(replace(job, precision="fp32"), make, Worker(CPU, lambda step, loss: None))
        return job.origin, safetensors.torch.load(product.files["weights.safetensors"])

    (origin, whole), (same_origin, parts) = trained(), trained(micro_batch_size=7)
    assert origin == same_origin
    torch.testing.assert_close(parts, whole, atol=1e-5, rtol=0)


def test_the_tiny_persona_lands_on_every_stop(bot, posts):
    for stop in (0, 0.25, 0.5, 0.75, 1):
        replies = bot.reply(posts, stop, method="persona", seed=0)
        assert sum(abs(reply.score - stop) < 0.15 for reply in replies) > 0.9 * len(posts)


def test_a_large_backbone_loads_in_bf16_and_its_lora_learns_in_fp32(
    english_run, tmp_path, monkeypatch
):
    model = {"model": tiny_chat_model(tmp_path / "model"), "steps": 12, "batch_size": 4}
    changes = {"precision": "bf16", "backbone": model | {"learning_rate": 0.02, "warmup": 0}}
    plan = Plan.make(Run(english_run), changes=changes)
    job = replace(plan.job("backbone", plan.run.artifacts()), run=Run(tmp_path / "run"))
    assert job.config.rank() == 0
    monkeypatch.setattr("senti_ray.train.recipes.backbone._LARGE", 1000)
    recipe, losses = plan.stages["backbone"].recipe(job, CPU), []
    kinds = {(weight.requires_grad, weight.dtype) for weight in recipe.model.parameters()}
    assert kinds == {(False, torch.bfloat16), (True, torch.float32)}
    fit(job, lambda *_: recipe, Worker(CPU, lambda step, loss: losses.append(loss)))
    assert losses[-1] < 0.9 * losses[0]


def test_a_setting_that_its_preset_gains_does_not_reach_a_released_run(monkeypatch):
    run = Run(Path(__file__).parents[1] / "runs" / "format-1")
    newer = merge(preset(run.settings()["preset"]), {"base": {"paper_form": True}})
    monkeypatch.setattr("senti_ray.train.plan.preset", lambda name: newer)
    assert Plan.make(run, refresh=False).config.base.paper_form is None
