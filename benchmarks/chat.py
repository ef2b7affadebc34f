"""The default chat model through `Bot.reply`: against transformers, and on long chats."""

import itertools
from collections import Counter
from functools import partial
from statistics import median

import torch

from benchmarks.bench import compared, seconds, timed
from senti_ray import Bot
from senti_ray.models.pretrained import DEFAULT_CHAT_MODEL, pretrained

TARGETS = (0.1, 0.9, 0.3, 0.7, 0.5)


class Peer:
    """It gets no tone prompt and scores nothing, and writes as many tokens as our mean reply."""

    def __init__(self):
        self.tokenizer = pretrained("AutoTokenizer", DEFAULT_CHAT_MODEL, padding_side="left")
        self.lm = pretrained("AutoModelForCausalLM", DEFAULT_CHAT_MODEL, dtype=torch.bfloat16)

    def tokens_in(self, replies):
        return sum(len(self.tokenizer(reply.text).input_ids) + 1 for reply in replies)

    def write(self, posts, length):
        chats = [[{"role": "user", "content": post}] for post in posts]
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt"
        )
        sampling = {"do_sample": True, "temperature": 0.4, "top_k": 20}
        self.lm.generate(**inputs, min_new_tokens=length, max_new_tokens=length, **sampling)
        return len(posts) * length


def against_transformers(bench):
    bot, peer, unseen = Bot.load(), Peer(), iter(bench.messages(256))
    for size, rounds in ((1, 15), (16, 5)):
        warming = list(itertools.islice(unseen, size))
        bot.reply(warming, 0.1)
        peer.write(warming, 2)
        tokens, took = Counter(), Counter()
        # In turns, so that a machine's changing speed affects all alike.
        for target in itertools.islice(itertools.cycle(TARGETS), rounds):
            posts, others = (list(itertools.islice(unseen, size)) for _ in range(2))
            # `dial` would otherwise find its prompts cached, and their distress known.
            for method, own in (("steer", posts), ("dial", others)):
                replies, spent = timed(partial(bot.reply, own, target, method=method, seed=0))
                took[method] += spent
                if method == "steer":
                    written = peer.tokens_in(replies)
            theirs, spent = timed(partial(peer.write, posts, round(written / size)))
            tokens.update(steer=written, peer=theirs)
            took["peer"] += spent
        ours, theirs = (tokens[name] / took[name] for name in ("steer", "peer"))
        yield compared(f"steer, batch {size}", ours, "transformers", theirs, "tokens/s")
        dial, steer = (took[name] / rounds for name in ("dial", "steer"))
        yield compared(f"dial, batch {size}", dial, "steer", steer, "s")


def long_chat(bench):
    """The last eight exchanges of a chat are timed. Nothing is cached for the first of them."""
    bot, messages = Bot.load(protect=False), bench.messages(200)
    bot.reply("Hello.", 0.9)
    for exchanges in (10, 100):
        history = messages[: 2 * (exchanges - 8)]

        def turn(post, history=history):
            reply = bot.reply(post, 0.7, method="steer", history=history, seed=0, max_tokens=16)
            history += [post, reply.text]

        first, *later = (seconds(partial(turn, post)) for post in messages[-8:])
        yield {
            "exchanges": exchanges,
            "with nothing cached, s": round(first, 2),
            "later, median s": round(median(later), 2),
            "later, worst s": round(max(later), 2),
        }
