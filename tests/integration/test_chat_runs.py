"""Fitting, sweeping and serving a chat model, from the command line."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

import httpx
import pytest
from chat_models import tiny_chat_model
from running import COMMAND, cli, free_port, settings, started, wait_for

from senti_ray import Bot
from senti_ray.models.precision import has_fast_int8
from senti_ray.store import Run

FORMALITY = Path(__file__).parents[2] / "examples" / "own_dial" / "formality.csv"
QUICK = settings(steering__steps=4, steering__held_out=4, steering__languages="[en]")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_chat_model(tmp_path_factory.mktemp("chat model"))


def test_a_model_is_fitted_with_no_data_and_then_answers_for_its_run(model, tmp_path):
    run, asked = tmp_path / "run", {"method": "steer", "seed": 0, "max_tokens": 12}
    longer = settings(steering__steps=150, steering__held_out=24)  # for the tone to tell
    cli("train", run, "--no-ray", "--model", model, *QUICK, *longer).succeeded()
    assert list(Run(run).artifacts()) == ["steering"]
    assert cli("train", run, "--no-ray").succeeded().err == "steering: up to date\n"
    fitted, plain = Bot.load(run), Bot.load(model=model)
    assert fitted.methods == ["dial", "steer", "prompt", "tone"]
    assert fitted.reply("Hi", **asked).text == plain.reply("Hi", **asked).text
    assert fitted.reply("Hi", 1, **asked).text != plain.reply("Hi", 1, **asked).text


def test_one_command_makes_a_dial_that_is_asked_for_by_name(model, tmp_path):
    run, small = tmp_path / "run", tmp_path / "small"
    dial = ["--dial=formality", "--low=chatty slang", "--high=stiff and formal"]
    options = ["--no-ray", "--sentiment-data", FORMALITY, "--model", model, *dial, *QUICK]
    cli("train", run, *options, "--set=scorer.steps=20").succeeded()
    assert "formality" in Run(run).artifact("steering").summary["dials"]
    casual = ["lol no way, that's so rad", "yep gonna nap, ttyl"]
    formal = ["We hereby acknowledge receipt of your letter.", "I shall endeavour to comply."]
    low, high = (fmean(Bot.load(run).score(texts, dial="formality")) for texts in (casual, formal))
    assert high > low + 0.3

    cli("export", run, small).succeeded()
    calls = []
    own = Bot.load(small, upstream=lambda messages: calls.append(messages) or formal[0])
    reply = own.reply("Did you get my letter?", dial="formality", level=1, method="steer")
    assert (reply.dial, reply.score) == ("formality", own.score(formal[0], dial="formality"))
    assert "stiff and formal" in calls[0][0]["content"]


@pytest.mark.ray
def test_the_fit_is_swept(model, tmp_path):
    options = ["--model", model, "--rate=0.01", "--rank=4", "--rank=8", "--posts=2", *QUICK]
    with started(sys.executable, "-m", "senti_ray.tune.steering", tmp_path, *options) as sweep:
        sweep.succeeds()
    trials = Run(tmp_path).read_record("sweeps/steering/results.json")["trials"]
    assert sorted(trial["settings"]["steering.rank"] for trial in trials) == [4, 8]
    assert all(0 <= trial["figures"]["closeness"] < 1 for trial in trials)


@pytest.mark.ray
@pytest.mark.download
def test_the_server_needs_no_run_and_streams_what_bot_replies():
    def streamed(asked):
        with http.stream("POST", "/v1/reply", json=asked | {"stream": True}) as answer:
            lines = [line[6:] for line in answer.iter_lines() if line]
        *pieces, last = map(json.loads, lines[:-1])
        assert len(pieces) > 3
        assert "".join(piece["text"] for piece in pieces) == last["reply"]["text"]
        return last["reply"]["text"]

    posts = ["We went to the game last night.", "我们昨晚去看了比赛。"]
    bodies = [{"text": text, "sentiment": s, "seed": 0} for text in posts for s in (0.1, 0.9)]
    bot, port = Bot.load(), free_port()
    expected = [bot.reply(**body, method="steer").text for body in bodies]
    with (
        started(*COMMAND, "serve", "--port", port) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=90, trust_env=False) as http,
    ):
        server.says("ready at")
        with ThreadPoolExecutor(4) as pool:
            # Only 8-bit arithmetic gives the same reply in any batch.
            assert list((pool.map if has_fast_int8() else map)(streamed, bodies)) == expected
        long = {"text": "Write a long story about a fox.", "max_tokens": 1000, "stream": True}
        with http.stream("POST", "/v1/reply", json=long) as answer:
            next(answer.iter_lines())
        (chat,) = (p for p in server.descendants() if "Replica:chat:" in " ".join(p.cmdline()))
        wait_for(lambda: chat.cpu_percent(0.5) < 20, seconds=5)
        on_demand = {"text": posts[0], "sentiment": 0.9, "method": "persona", "seed": 0}
        assert http.post("/v1/reply", json=on_demand).json()["text"] == bot.reply(**on_demand).text
