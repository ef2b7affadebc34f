import json
import signal
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from running import cli, started, wait_for

from senti_ray.errors import SentiRayError
from senti_ray.store import Run
from senti_ray.tune.command import main
from senti_ray.tune.cyclegan_ratio import cyclegan_ratio
from senti_ray.tune.grid import any_settings
from senti_ray.tune.rl_weights import rl_weights
from senti_ray.tune.scoring import objective, pareto_front, shortfalls
from senti_ray.tune.sweep import Floors
from senti_ray.tune.trial import plan_with

EXAMPLE = Path(__file__).parents[2] / "examples" / "cyclegan_as_published.yaml"


def test_the_papers_rows_are_always_tried():
    sweep = rl_weights(trials=5)
    weights = [tuple(sweep.to_settings(point).values()) for point in sweep.points]
    assert weights == [(0, 0), (0.5, 0), (0.8, 0), (0.3, 0.3), (0, 0.5)]
    ratios = cyclegan_ratio(["5:1"], 0.5)
    assert {tuple(point.values()) for point in ratios.points} == {
        (d, g, identity) for d, g in [(1, 1), (1, 3), (3, 1), (5, 1)] for identity in (0, 0.5)
    }
    assert ratios.prune_after is None


def test_a_trial_below_a_floor_loses_to_any_above_them():
    base = {"sentiment": 0.5, "coh2": 0.7, "lm": -3.0, "commonest": 0.01}
    modest = base | {"sentiment": 0.6}
    collapsed = {"sentiment": 0.99, "coh2": 0.3, "lm": -1.0, "commonest": 0.9}
    assert shortfalls(collapsed, base, Floors()) == pytest.approx(
        {"coherence": 0.3, "diversity": 0.85}
    )
    assert objective(modest, base, Floors()) == 0.6 > objective(collapsed, base, Floors())
    assert pareto_front([(1, 1), (2, 0), (0, 1), (1, 1)]) == [True, True, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--vary vrae.word_dropuot=[0,1]", "did you mean 'word_dropout'"),
        ("--vary vrae.word_dropout=0", "takes a list"),
        ("--vary judge_lm.steps=[1,2]", "every trial is measured by it"),
        ("--vary dual.steps=[1,2]", "make no difference"),
        ("--vary vrae.steps=[1,2] --gpus-per-trial 99", "lower --gpus-per-trial"),
    ],
)
def test_a_mistake_gets_one_line(english_run, options, message):
    arguments = [english_run, "--method", "plug_and_play", *options.split()]
    assert message in cli(*arguments, entry=lambda: main(any_settings)).refusal()


def test_a_file_of_settings_reaches_every_trial(english_run, monkeypatch):
    swept = Mock(side_effect=SentiRayError("swept"))
    monkeypatch.setattr("senti_ray.tune.driver.run_sweep", swept)
    arguments = [english_run, "--config", EXAMPLE, "--set", "cyclegan.steps=7"]
    assert "swept" in cli(*arguments, entry=lambda: main(cyclegan_ratio)).refusal()
    _, plan, changes, *_ = swept.call_args.args
    config = plan_with(plan, changes).config.cyclegan
    assert (config.translator, config.steps) == ("seq2seq", 7)


@pytest.mark.ray
def test_an_interrupted_sweep_resumes_and_its_winner_outlasts_train(english_run, judged_copy):
    run = judged_copy
    sweep = [sys.executable, "-m", "senti_ray.tune.grid", run, "--method", "persona", "--posts", 60]
    sweep += ["--vary", "persona.steps=[1, 3, 200]", "--floor", "max_commonest=0.2", "--promote"]

    def finished():
        records = (json.loads(path.read_text()) for path in run.glob("sweeps/*/*/trials/*.json"))
        return [record["folders"] for record in records if "figures" in record]

    with started(*sweep) as first:
        early = wait_for(finished)
        first.send_signal(signal.SIGINT)
        assert first.wait(90) != 0
    assert Run(run).artifact("persona").folder == Run(english_run).artifact("persona").folder
    with started(*sweep) as second:
        assert "Pareto" in second.succeeds()
    assert len(finished()) == 3
    assert all(folders in finished() for folders in early)

    results = Run(run).read_record("sweeps/persona_grid/results.json")
    assert results["winner"] == {"persona.steps": 200}
    figures = results["trials"][0]["figures"]
    assert figures["scl_at_0"] < 0.5 < figures["scl_at_1"]
    assert figures["coh1_at_0"] < 0
    assert "<svg" in (run / "sweeps/persona_grid/pareto.svg").read_text()
    assert "1: steps 200" in (run / "sweeps/persona_grid/curves.svg").read_text()
    assert (
        "persona: up to date" in cli("train", run, "--no-ray", "--preset", "tiny").succeeded().err
    )
    assert Run(run).artifact("persona").folder == results["trials"][0]["folders"]["persona"]
