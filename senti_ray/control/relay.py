"""A dial on an upstream bot: ask it for a tone and keep its closest reply, or edit its draft."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any

from senti_ray.control.methods import METHODS, Part
from senti_ray.control.parts import Edit, status_of
from senti_ray.control.requests import MAX_TEXT_CHARS, Reply, ReplyRequest
from senti_ray.control.routing import Router
from senti_ray.control.upstream import Upstream, UpstreamConfig
from senti_ray.errors import UpstreamError
from senti_ray.store import Json
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.code import has_code, is_prose
from senti_ray.text.tokens import is_word, words

# Each tone, from the lowest sentiment that has it.
_TONES = {
    0.0: "very negative: sad, disappointed or critical",
    0.2: "somewhat negative: a little doubtful or regretful",
    0.4: "neutral: plain and factual, with no praise, complaint or feeling",
    0.6: "somewhat positive: mildly pleased",
    0.8: "very positive: warm and enthusiastic",
}
_QUOTATION = 4  # words
_PASSED_ON = {"temperature", "top_p", "seed"}


def instruction(target: float) -> str:
    tone = [tone for lowest, tone in _TONES.items() if target >= lowest][-1]
    return (
        f"Your mood is {tone}. Let it show as you talk, but stay on the subject, keep facts exact, "
        "and never be abusive."
    )


def _phrases(text: str) -> set[tuple[str, ...]]:
    own = list(filter(is_word, words(text)))
    return set(zip(*(own[start:] for start in range(_QUOTATION)), strict=False))


def with_instruction(messages: list[Json], text: str) -> list[Json]:
    """Added to the system prompt, since many chat templates allow only one."""
    first, *rest = messages
    if first["role"] not in ("system", "developer"):
        return [{"role": "system", "content": text}, *messages]
    own = first.get("content") or ""
    joined = [*own, {"type": "text", "text": text}] if isinstance(own, list) else f"{own}\n\n{text}"
    return [first | {"content": joined}, *rest]


@dataclass(frozen=True)
class Choice:
    """One of OpenAI's choices. It has no score if it is not prose that the classifier can read."""

    body: Json
    score: float | None = None
    draft: str | None = None
    status: str = "untouched"

    @property
    def text(self) -> str:
        return self.body["message"].get("content")

    def saying(self, text: str) -> "Choice":
        if text == self.text:
            return self
        message = self.body["message"] | {"content": text}
        return replace(self, body=self.body | {"message": message, "logprobs": None})


@dataclass(frozen=True)
class Relay:
    upstream: Upstream
    config: UpstreamConfig
    router: Router
    blocklist: Blocklist
    score: Callable[[str], Awaitable[float]]
    rewrite: Callable[[Part, Edit], Awaitable[Reply]]

    async def reply(self, request: ReplyRequest) -> Reply:
        """The request names its method, and its sentiment is not `mirror`."""
        turns = [*request.history, request.text]
        messages = [
            {"role": "assistant" if (len(turns) - i) % 2 == 0 else "user", "content": text}
            for i, text in enumerate(turns)
        ]
        options = request.model_dump(include=_PASSED_ON, exclude_unset=True, exclude_none=True)
        method = str(request.method)
        (choice,), _ = await self.complete(
            {"messages": messages, **options}, method, request.target
        )
        if not isinstance(choice.text, str) or not choice.text.strip():
            raise UpstreamError("the upstream's reply holds no text")
        if choice.score is None:
            if not self.router.can_read(choice.text):
                raise UpstreamError("the upstream replied in a language that this run cannot score")
            score = await self.score(choice.text[:MAX_TEXT_CHARS])
            choice = replace(choice, score=score, status="unchanged")
        fields = {name: getattr(choice, name) for name in ("text", "score", "draft", "status")}
        return Reply(input=request.text, method=method, target=request.target, **fields)

    async def complete(
        self, body: Json, method: str, target: float | None
    ) -> tuple[list[Choice], Json]:
        """The `n` best choices, and the upstream's completion with the usage of every call."""
        wanted = body.get("n") or 1
        structured = (body.get("response_format") or {}).get("type", "text") != "text"
        choosing = method == "dial" and target is not None and not structured
        count = wanted
        if choosing:
            assert target is not None
            body = body | {"messages": with_instruction(body["messages"], instruction(target))}
            # Greedy decoding would give the same reply each time.
            count = wanted if body.get("temperature") == 0 else max(wanted, self.config.candidates)

        # A call of a tool needs no rivals, so where there are tools, look before drawing more.
        may_call = body.get("tools") or body.get("functions")
        answers = [await self._first(body, wanted if may_call else count)]
        leading = answers[0]["choices"][0]
        choosing = choosing and self._is_steerable(leading)
        missing = (count if choosing else wanted) - len(answers[0]["choices"])
        answers += await self._more(body, missing, required=wanted - len(answers[0]["choices"]))

        choices = [Choice(choice) for answer in answers for choice in answer["choices"]]
        choices = choices if choosing else choices[:wanted]
        if not structured:
            choices = await asyncio.gather(
                *(self._finished(choice, method, target) for choice in choices)
            )
        if choosing:
            choices.sort(key=lambda choice: self._rank(choice, target))
            choices = [await self._scrubbed(choice, target) for choice in choices[:wanted]]
        return choices, answers[0] | {"usage": _total([a.get("usage") for a in answers]) or None}

    async def _first(self, body: Json, count: int) -> Json:
        single = {key: value for key, value in body.items() if key != "n"}
        if count == 1 or not self.upstream.takes_n:
            return await self.upstream.complete(single)
        try:
            return await self.upstream.complete(single | {"n": count})
        except UpstreamError as error:
            if error.status not in (400, 422):
                raise
        answer = await self.upstream.complete(single)
        self.upstream.takes_n = False  # the same request without `n` was fine
        return answer

    async def _more(self, body: Json, count: int, required: int) -> list[Json]:
        """One call each, for a server that ignores `n`. Spare candidates may fail."""
        single = {key: value for key, value in body.items() if key != "n"}
        seed = body.get("seed")
        calls = (
            self.upstream.complete(single if seed is None else single | {"seed": seed ^ i})
            for i in range(1, count + 1)
        )
        outcomes = await asyncio.gather(*calls, return_exceptions=True)
        answers = [outcome for outcome in outcomes if not isinstance(outcome, BaseException)]
        for outcome in outcomes:
            spare = len(answers) >= required and isinstance(outcome, UpstreamError)
            if isinstance(outcome, BaseException) and not spare:
                raise outcome
        return answers

    def _is_steerable(self, choice: Json) -> bool:
        message = choice["message"]
        text = message.get("content")
        return (
            not (message.get("tool_calls") or message.get("function_call"))
            and isinstance(text, str)
            and len(text) <= MAX_TEXT_CHARS
            and is_prose(text)
            and self.router.can_read(text)
        )

    async def _finished(self, choice: Choice, method: str, target: float | None) -> Choice:
        if not self._is_steerable(choice.body):
            return choice
        _, rewriter = METHODS[method].route(target)
        if rewriter and target is not None:
            edit = Edit(choice.text, choice.text, method, target, guard=True)
            edited = await self.rewrite(rewriter, edit)
            return Choice(
                choice.saying(edited.text).body, edited.score, edited.draft, edited.status
            )
        score = await self.score(choice.text)
        return replace(choice, score=score, status=status_of(method, target, score))

    def _rank(self, choice: Choice, target: float | None) -> tuple[bool, bool, float]:
        if choice.score is None or target is None:
            return True, True, 1.0
        # A small model may recite the instruction, which has just the right sentiment.
        recites = _phrases(choice.text) & _phrases(instruction(target))
        unfit = bool(recites or self.blocklist.hits(words(choice.text)))
        return False, unfit, abs(choice.score - target)

    async def _scrubbed(self, choice: Choice, target: float | None) -> Choice:
        if choice.score is None or has_code(choice.text):
            return choice
        clean = choice.saying(self.blocklist.scrub(choice.text))
        return choice if clean is choice else await self._finished(clean, "dial", target)


def _total(usages: list[Any]) -> Json:
    """What all the calls cost together."""
    given = [usage for usage in usages if isinstance(usage, dict)]
    total: Json = {}
    for key in dict.fromkeys(key for usage in given for key in usage):
        values = [usage.get(key) for usage in given]
        numbers = [value for value in values if isinstance(value, int | float)]
        total[key] = sum(numbers) if numbers else _total(values) or None
    return total
