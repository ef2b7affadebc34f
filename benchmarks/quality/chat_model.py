"""How well the dial works on a chat model: the tables of docs/chat-model.md.

python -m benchmarks.quality.chat_model stops --posts FILE   one English post on each line
python -m benchmarks.quality.chat_model facts
python -m benchmarks.quality.chat_model outcomes
python -m benchmarks.quality.chat_model reading --language zh
"""

import argparse
import json
import random
import re
from collections import Counter
from pathlib import Path
from statistics import mean

from senti_ray import Bot
from senti_ray.evaluate.metrics import is_refusal
from senti_ray.evaluate.public import RELEVANCE_MODEL, PositiveJudge, RelevanceJudge

HERE = Path(__file__).parent
STOPS = (0.1, 0.3, 0.5, 0.7, 0.9)


def lines(path):
    return Path(path).read_text("utf-8").splitlines()


def stops(bot, options):
    posts = lines(options.posts)[: options.count]
    positive, relevance = PositiveJudge("cpu"), RelevanceJudge(RELEVANCE_MODEL, posts, "cpu")
    for method in options.methods:
        for stop in options.stops:
            replies = bot.reply(posts, stop, method=method, seed=0)
            texts = [reply.text for reply in replies]
            pairs = list(zip(posts, texts, strict=True))
            whole = positive.rate(pairs)
            short = positive.rate([(p, " ".join(t.split()[3:]) or ".") for p, t in pairs])
            openings = Counter(tuple(re.findall(r"[\w']+", text.lower())[:2]) for text in texts)
            scores = [reply.score for reply in replies if reply.score is not None]
            figures = {
                "positive": mean(row["public_positive"] for row in whole),
                "positive_without_opening": mean(row["public_positive"] for row in short),
                "relevance": mean(value for row in relevance.rate(pairs) for value in row.values()),
                "score": mean(scores),
                "distance": mean(abs(score - stop) for score in scores),
                "commonest_opening": max(openings.values()) / len(texts),
                "refusals": mean(map(is_refusal, texts)),
                "protected": mean(reply.status == "protected" for reply in replies),
            }
            show({"method": method, "target": stop, "n": len(posts)} | figures)
            yield from replies


def facts(bot, options):
    questions, answers = zip(*(line.split("\t") for line in lines(HERE / "facts.tsv")), strict=True)
    settings = [(method, stop) for method in options.methods for stop in (0.1, 0.9)]
    for method, stop in [("prompt", None), *settings]:
        replies = bot.reply(questions, stop, method=method, seed=0)
        right = [re.search(a, reply.text, re.I) for a, reply in zip(answers, replies, strict=True)]
        show({"method": method, "target": stop, "n": len(right), "right": mean(map(bool, right))})
        yield from replies


def outcomes(bot, options):
    """A system prompt states an outcome, and the user asks for it. The replies are to be read."""
    rows = [line.split("\t") for line in lines(HERE / "outcomes.tsv")][: options.count]
    for stop in (None, *options.stops):
        for system, question in rows:
            asked = {"method": options.methods[0], "system": system, "seed": 0, "max_tokens": 60}
            reply = bot.reply(question, stop, **asked)
            print(stop, system, "|", question, "->", " ".join(reply.text.split()), flush=True)
            yield reply


def reading(bot, options):
    """Each message at a random stop, shuffled, with no method shown. `--out` holds the key."""
    chance = random.Random(0)
    messages = lines(HERE / f"messages.{options.language}.txt")
    messages = chance.sample(messages, min(options.count, len(messages)))
    targets = [chance.choice(STOPS) for _ in messages]
    replies = [
        reply
        for method in options.methods
        for reply in bot.reply(messages, targets, method=method, seed=0)
    ]
    chance.shuffle(replies)
    for number, reply in enumerate(replies):
        print(number, reply.target, reply.input, "->", " ".join(reply.text.split()))
    yield from replies


def show(row):
    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in row.items()}
    print(json.dumps(rounded), flush=True)


def main():
    tables = {table.__name__: table for table in (stops, facts, outcomes, reading)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument("--run")
    parser.add_argument("--model")
    parser.add_argument("--upstream")
    parser.add_argument("--methods", nargs="+", default=["steer", "dial"])
    parser.add_argument("--posts", default=HERE / "messages.en.txt")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--stops", nargs="+", type=float, default=STOPS)
    parser.add_argument("--language", choices=["en", "zh"], default="en")
    parser.add_argument("--out", type=Path, help="a file for the replies, as JSON lines")
    options = parser.parse_args()
    bot = Bot.load(options.run, model=options.model, upstream=options.upstream)
    replies = list(tables[options.table](bot, options))
    if options.out:
        options.out.write_text("".join(f"{r.model_dump_json()}\n" for r in replies), "utf-8")


if __name__ == "__main__":
    main()
