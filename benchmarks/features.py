"""Each feature through Python, the command line and HTTP, at a usual size and ten times that."""

from functools import partial

from benchmarks.bench import COMMAND, run, seconds
from benchmarks.load import load
from senti_ray import Bot


def _of_the_run(bench, bot):
    """name, command, options, and the texts at each size"""
    posts = bench.posts(500)
    for method in bot.methods:
        pretrained = "backbone" in bot.methods and method in ("backbone", "dial")
        sizes = (posts[:1], posts[:10]) if pretrained else (posts[:20], posts[:200])
        yield method, "reply", {"method": method, "sentiment": 0.1}, sizes
    many = bench.posts(3000)
    yield "score", "score", {}, (many[:300], many)
    documents = [" ".join(many)[:size] for size in (300, 3000)]  # the most that a server takes
    for method in [name for name in bot.catalog.rewriting if name != "tone"]:
        name = f"one document by {method}"
        yield name, "rewrite", {"method": method}, [[document] for document in documents]


def _of_the_default_models(bench, _):
    texts = bench.messages(1100)
    for method, own in (("steer", texts[:22]), ("dial", texts[22:44])):
        yield method, "reply", {"method": method, "sentiment": 0.1}, (own[:2], own[2:])
    yield "tone", "rewrite", {"sentiment": 0.9}, (texts[44:46], texts[46:66])
    yield "emotions", "emotions", {}, (texts[:100], texts[100:])


def _every_interface(bench, location, cases):
    bot, path = Bot.load(location), bench.folder / "input.txt"
    named = [f"--run={location}"] if location else []

    def row(url, name, command, options, sizes):
        flags = [f"--{key}={value}" for key, value in options.items()]
        line = [*COMMAND, command, *named, f"--input={path}", *flags]

        def in_python(texts):
            getattr(bot, command)(texts, **options)

        def on_the_command_line(texts):
            path.write_text("\n".join(texts))
            run(*line)

        def over_http(texts):
            load(url, [(f"/v1/{command}", {"text": text, **options}) for text in texts], 32)

        for warming in (in_python, over_http):
            warming(["We went to the game last night."])
        ways = {"Python": in_python, "command line": on_the_command_line, "HTTP": over_http}
        shown = {
            f"{name}, s": " / ".join(f"{seconds(partial(way, texts)):.2f}" for texts in sizes)
            for name, way in ways.items()
        }
        is_document = name.startswith("one document")
        amounts = " / ".join(f"{len(texts[0] if is_document else texts):,}" for texts in sizes)
        unit = "characters" if is_document else "texts"
        return {"feature": name, "sizes": f"{amounts} {unit}", **shown}

    with bench.server(*COMMAND, "serve", *named) as (url, _):
        for case in cases(bench, bot):
            yield row(url, *case)


def of_the_run(bench):
    return _every_interface(bench, bench.run.location, _of_the_run)


def of_the_default_models(bench):
    return _every_interface(bench, None, _of_the_default_models)
