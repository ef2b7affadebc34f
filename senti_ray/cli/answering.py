"""`reply`, `rewrite`, `score` and `chat`."""

import gc
import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from senti_ray.cli.options import AsJson, Encoding, RunOption
from senti_ray.console import say
from senti_ray.errors import SentiRayError

if TYPE_CHECKING:
    from senti_ray import Bot, Reply

Text = Annotated[str | None, Argument()]
Input = Annotated[str | None, Option("--input", help="One text per line; - for standard input.")]
Method = Annotated[str | None, Option(help="Default: the best one that is trained.")]
Sentiment = Annotated[str | None, Option(help="From 0 (negative) to 1 (positive), or mirror.")]
Seed = Annotated[int | None, Option(help="Makes sampling repeatable.")]

Block = Annotated[list[str] | None, Option(help="A file of more terms to block, one per line.")]
Defaults = Annotated[bool, Option(help="Block the built-in slurs and obscenities.")]

_CHAT_HELP = "Type a message, /sentiment 0.2, /method NAME or /quit."


def _load(run: str | None, files: list[str] | None = None, defaults: bool = True) -> "Bot":
    # Importing torch makes many lasting objects; collecting among them only slows start and exit.
    gc.disable()
    from senti_ray import Bot

    gc.freeze()
    gc.enable()
    bot = Bot.load(run, blocklist={"files": files or [], "defaults": defaults})
    if bot.router.synthetic and sys.stderr.isatty():
        say("This run was trained on the built-in synthetic corpus.")
    return bot


def _texts(text: str | None, path: str | None, encoding: str | None) -> str | list[str]:
    if text is not None and path is None:
        return text
    if text is not None or path is None:
        raise SentiRayError("give either TEXT or --input FILE")
    from senti_ray.text.files import read_text, split_lines

    if lines := [line for line in split_lines(read_text(path, encoding)) if line.strip()]:
        return lines
    raise SentiRayError(f"{path} is empty; give one text per line")


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _listed(results: Any) -> Any:
    return results if isinstance(results, list) else [results]


def _print(replies: Iterable["Reply"], as_json: bool) -> None:
    for reply in replies:
        print(reply.model_dump_json() if as_json else reply.text)


def reply(
    text: Text = None,
    path: Input = None,
    encoding: Encoding = None,
    run: RunOption = None,
    method: Method = None,
    sentiment: Sentiment = None,
    seed: Seed = None,
    temperature: Annotated[float | None, Option(help="0 is greedy.")] = None,
    top_k: Annotated[int | None, Option(help="0 keeps every word.")] = None,
    top_p: float | None = None,
    beam: Annotated[int | None, Option(help="Over 1, beam search.")] = None,
    no_repeat: Annotated[int | None, Option(help="Length of n-grams that may not recur.")] = None,
    guidance: Annotated[
        float | None, Option(help="How hard persona and dual lean to a pole.")
    ] = None,
    blocklist: Block = None,
    default_blocklist: Defaults = True,
    as_json: AsJson = False,
) -> None:
    """Reply to a post."""
    texts = _texts(text, path, encoding)
    options = _given(
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        beam=beam,
        no_repeat=no_repeat,
        guidance=guidance,
    )
    _print(
        _listed(
            _load(run, blocklist, default_blocklist).reply(
                texts, sentiment, method=method, seed=seed, **options
            )
        ),
        as_json,
    )


def rewrite(
    text: Text = None,
    path: Input = None,
    encoding: Encoding = None,
    run: RunOption = None,
    method: Method = None,
    sentiment: Annotated[str | None, Option(help="From 0 to 1. Default: 0.95.")] = None,
    guard: Annotated[bool, Option(help="Keep numbers, links, code, names and negations.")] = True,
    blocklist: Block = None,
    default_blocklist: Defaults = True,
    as_json: AsJson = False,
) -> None:
    """Change the sentiment of any text."""
    texts, options = _texts(text, path, encoding), _given(sentiment=sentiment)
    _print(
        _listed(
            _load(run, blocklist, default_blocklist).rewrite(
                texts, method=method, guard=guard, **options
            )
        ),
        as_json,
    )


def score(
    text: Text = None,
    path: Input = None,
    encoding: Encoding = None,
    run: RunOption = None,
    as_json: AsJson = False,
) -> None:
    """Score a text from 0 (negative) to 1 (positive)."""
    texts = _texts(text, path, encoding)
    for given, value in zip(_listed(texts), _listed(_load(run).score(texts)), strict=True):
        print(
            json.dumps({"input": given, "score": value}, ensure_ascii=False)
            if as_json
            else f"{value:.4f}"
        )


def chat(
    run: RunOption = None,
    method: Method = None,
    sentiment: Sentiment = "0.8",
    seed: Seed = None,
    blocklist: Block = None,
    default_blocklist: Defaults = True,
) -> None:
    """Talk to the bot, and turn the dial as you go."""
    from senti_ray.control.requests import MAX_TURNS, ReplyRequest

    bot = _load(run, blocklist, default_blocklist)

    def checked(options: dict[str, Any]) -> dict[str, Any]:
        bot.router.for_reply(ReplyRequest.parse({"text": "?", **options}))
        return options

    options = checked({"method": method, "sentiment": sentiment, "seed": seed})
    history: list[str] = []
    say(_CHAT_HELP)
    while (line := _ask()) not in (None, "/quit"):
        command, _, value = (line or "").partition(" ")
        try:
            if command in ("/sentiment", "/method"):
                options = checked(options | {command[1:]: value.strip()})
            elif command.startswith("/"):
                say(_CHAT_HELP)
            elif line:
                answer = bot.reply(line, history=history, **options)
                history = [*history, line, answer.text][-MAX_TURNS:]
                print(f"{answer.text}  [{answer.score:.2f}]", flush=True)
        except SentiRayError as error:
            say(str(error))


def _ask() -> str | None:
    try:
        return input("> " if sys.stdin.isatty() else "").strip()
    except EOFError:
        return None
