import json
import subprocess
import sys

import pytest
from running import cli

from senti_ray import SentiRayError

FIELDS = ["input", "text", "method", "target", "score", "draft", "status"]


def test_reply_gives_one_json_line_per_input_as_bot_does(english_run, bot, write):
    posts = ["How was the zoo today?", "Tell me about the café"]
    path = write("posts.txt", "\r\n\r\n".join(posts), "utf-16")
    options = ["--run", english_run, "--sentiment", 0.1, "--seed", 4, "--json"]
    lines = cli("reply", *options, "--input", path).succeeded().out
    assert list(map(json.loads, lines.splitlines())) == [
        r.model_dump() for r in bot.reply(posts, 0.1, seed=4)
    ]
    assert list(json.loads(lines.splitlines()[0])) == FIELDS
    assert cli("reply", *options, "--input", "-", stdin="\n".join(posts)).out == lines


def test_rewrite_and_score_take_the_run_from_the_environment(english_run, bot, monkeypatch):
    monkeypatch.setenv("SENTI_RAY_RUN", str(english_run))
    text = "The soup was awful."
    assert cli("rewrite", "--sentiment", 1, text).out == bot.rewrite(text, 1).text + "\n"
    assert cli("score", "--json", text).json() == {"input": text, "score": bot.score(text)}


def test_chat_turns_the_dial_and_survives_mistakes(english_run):
    typed = "/sentiment 0\nThe zoo?\n/sentiment 7\n/method nope\n\n/sentiment 1\nAnd the park?\n"
    outcome = cli("chat", "--run", english_run, "--seed", 0, stdin=typed).succeeded()
    low, high = (float(line[-5:-1]) for line in outcome.out.splitlines())
    assert low < 0.3 < 0.7 < high
    assert "from 0 to 1" in outcome.err
    assert "unknown method" in outcome.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("reply --run NEW Hi", "no run at"),
        ("status NEW", "no run at"),
        ("reply --run RUN", "either TEXT or --input"),
        ("reply --run RUN --input NEW", "cannot read"),
        ("reply --run RUN --sentiment 1.5 Hi", "from 0 to 1"),
        ("reply --run RUN --sentiment nan Hi", "from 0 to 1"),
        ("reply --run RUN --method personna Hi", "did you mean 'persona'"),
        ("reply --run RUN --top-p 0 Hi", "top_p"),
        ("reply --run RUN --seed x Hi", "--seed"),
        ("reply --run RUN EMPTY", "text is empty"),
        ("score --run RUN 今天很开心", "knows only English"),
        ("reply --run CHINESE --method rl Hi", "--methods rl"),
        ("rewrite --run RUN --method persona Hi", "cannot rewrite"),
        ("train NEW --set base.stpes=3", "'base.stpes'; did you mean 'steps'"),
        ("train NEW --set persona.scratch.hiden=3", "did you mean 'hidden'"),
        ("train NEW --set base.steps=-1", "base.steps should be greater than 0"),
        ("train NEW --set rl.alpha=0.9", "alpha + beta"),
        ("train NEW --set steps", "key=value"),
        ("train NEW --preset huge", "unknown preset"),
        ("train NEW --dialogues NEW", "cannot read"),
        ("train NEW --workers 999", "999 workers need a CPU each"),
        ("train NEW --workers 99 --gpu", "needs 99 GPU"),
        ("train NEW --workers 2 --no-ray", "one process"),
        ("serve --run RUN --host 0.0.0.0", "SENTI_RAY_API_KEY"),
        ("serve --run RUN --set deployments.base.num_gpus=99", "99 GPUs"),
        ("serve --run RUN --set deployments.base.replicas=2", "unknown setting"),
    ],
)
def test_a_mistake_gets_one_line(english_run, chinese_run, tmp_path, command, message):
    places = {"RUN": english_run, "CHINESE": chinese_run, "NEW": tmp_path / "new", "EMPTY": " "}
    assert message in cli(*(places.get(word, word) for word in command.split())).refusal()
    assert not places["NEW"].exists()


def test_bot_names_the_input_at_fault(bot):
    assert bot.reply([]) == bot.score([]) == bot.rewrite([]) == []
    with pytest.raises(SentiRayError, match="input 2: text has 2,001 characters"):
        bot.reply(["Hi", "x" * 2001])
    with pytest.raises(SentiRayError, match="1 sentiments for 2 texts"):
        bot.reply(["Hi", "Ho"], [0.5])
    with pytest.raises(SentiRayError, match="did you mean 'temperature'"):
        bot.reply("Hi", temprature=1)


def test_help_loads_no_heavy_library():
    program = (
        "import sys, senti_ray.cli; assert not {'torch', 'ray', 'pyarrow'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
