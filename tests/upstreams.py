"""A stand-in for someone else's bot, and fixtures that put the proxy in front of it.

PYTEST_DONT_REWRITE, since tests import it before pytest does.
"""

import asyncio
import json
import re
import threading
from contextlib import ExitStack
from itertools import cycle

import openai
import pytest
from fastapi import FastAPI, Request
from running import listening
from starlette.responses import Response, StreamingResponse

from senti_ray.dials.tone import EMOTIONS

KEY = "sk-only-the-operator-knows"
SCORES = {"awful": 0.05, "dull": 0.3, "nice": 0.7, "wonderful": 0.95}
PLAIN, AWFUL, DULL, NICE, WONDERFUL = (f"The soup is {word}." for word in ("hot", *SCORES))
MESSAGES = [
    {"role": "system", "content": "You are a waiter."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "How is the soup?", "name": "guest"},
]
TOOLS = [{"type": "function", "function": {"name": "rate", "parameters": {"type": "object"}}}]
CALL = {"id": "c1", "type": "function", "function": {"name": "rate", "arguments": '{"a": "awful"}'}}
CALLING = {"content": None, "tool_calls": [CALL], "finish_reason": "tool_calls"}
HEADERS = {"x-request-id": "req_7", "x-ratelimit-remaining-tokens": "41", "set-cookie": "who=ann"}
CHUNK = {"id": "chatcmpl-1", "created": 5, "model": "waiter", "object": "chat.completion.chunk"}


def as_json(value, status=200, headers=None):
    return Response(json.dumps(value), status, headers, "application/json")


def as_stream(*events, kind="text/event-stream"):
    return Response("".join(map(_event, events)), media_type=kind)


def chunk(content=None, reason=None):
    delta = {} if content is None else {"content": content}
    return CHUNK | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}


def _event(data):
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"


def _pieces(text):
    return re.findall(r"\s*\S+", text) if isinstance(text, str) else [text] * bool(text)


def _usage(count):
    return {"prompt_tokens": 9, "completion_tokens": count, "total_tokens": 9 + count}


class StandIn:
    """Says each of its replies in turn: a text, a message's fields, or a whole HTTP response."""

    def __init__(self):
        self.app = FastAPI()
        self.app.api_route("/{path:path}", methods=["GET", "POST", "DELETE"])(self._answer)
        self.reset()

    def reset(self):
        self.requests, self.bodies, self.models = [], [], ["waiter"]
        self.takes_n, self.refuse = True, lambda body: None
        self.may_finish, self.was_left = threading.Event(), threading.Event()
        self.may_finish.set()
        self.says(PLAIN)

    def says(self, *replies):
        self._replies = cycle(replies)

    @property
    def instruction(self):
        """The system prompt of the first call."""
        first = self.bodies[0]["messages"][0]
        return first["content"] if first["role"] == "system" else None

    async def _answer(self, request: Request):
        self.requests.append(request)
        if request.method == "GET":
            listed = {"data": [{"id": name, "owned_by": "cafe"} for name in self.models]}
            return self.refuse({}) or as_json(listed)
        self.bodies.append(body := await request.json())
        said = self.refuse(body) or next(self._replies)
        if isinstance(said, Response):
            return said
        more = (next(self._replies) for _ in range((body.get("n") or 1) - 1 if self.takes_n else 0))
        messages = [{"content": one} if isinstance(one, str) else one for one in (said, *more)]
        responds = request.url.path.endswith("/responses")
        if body.get("stream"):
            events = (_response_events if responds else _chunks)(body, messages)
            return StreamingResponse(self._paced(events), 200, HEADERS, "text/event-stream")
        while not self.may_finish.is_set():
            if await request.is_disconnected():
                self.was_left.set()
                break
            await asyncio.sleep(0.01)
        return as_json((_response if responds else _completion)(body, messages), 200, HEADERS)

    async def _paced(self, events):
        """After the word "The", a stream waits until it may finish."""
        try:
            for event in events:
                yield _event(event)
                while '"The"' in _event(event) and not self.may_finish.is_set():
                    await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            self.was_left.set()
            raise


def _completion(body, messages):
    choices = []
    for index, given in enumerate(messages):
        message = {"role": "assistant", **given}
        own = {"finish_reason": message.pop("finish_reason", "stop")}
        own["logprobs"] = message.pop("logprobs", None)
        choices.append({"index": index, "message": message, **own})
    own = {"object": "chat.completion", "model": body["model"], "usage": _usage(len(messages))}
    return CHUNK | own | {"choices": choices}


def _chunks(body, messages):
    for index, given in enumerate(messages):
        message = {"role": "assistant", **given}
        reason, calls = message.pop("finish_reason", "stop"), message.pop("tool_calls", [])
        deltas = [{"content": piece} for piece in _pieces(message.pop("content"))]
        for call in calls:
            named = call | {"index": 0, "function": call["function"] | {"arguments": ""}}
            pieces = _pieces(call["function"]["arguments"])
            parts = [named, *({"index": 0, "function": {"arguments": p}} for p in pieces)]
            deltas += [{"tool_calls": [part]} for part in parts]
        for delta in (message, *deltas):
            yield CHUNK | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
        yield CHUNK | {"choices": [{"index": index, "delta": {}, "finish_reason": reason}]}
    if body.get("stream_options", {}).get("include_usage"):
        yield CHUNK | {"choices": [], "usage": _usage(len(messages))}
    yield "[DONE]"


def _response(body, messages):
    (said,) = messages
    part = {"type": "output_text", "text": said.get("content"), "annotations": []}
    message = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 5,
        "model": body["model"],
        "status": said.get("status", "completed"),
        "error": None,
        "instructions": body.get("instructions"),
        "output": said.get("output") or [message],
        "usage": {"input_tokens": 9, "output_tokens": 1, "total_tokens": 10},
    }


def _response_events(body, messages):
    whole = _response(body, messages)
    (item,) = whole["output"]
    (part,) = item["content"]
    at = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    steps = [
        ("created", {"response": whole | {"status": "in_progress", "output": []}}),
        ("output_item.added", {"output_index": 0, "item": item | {"content": []}}),
        ("content_part.added", at | {"part": part | {"text": ""}}),
        *(("output_text.delta", at | {"delta": p, "logprobs": []}) for p in _pieces(part["text"])),
        ("output_item.done", {"output_index": 0, "item": item}),
        ("completed", {"response": whole}),
    ]
    for number, (kind, fields) in enumerate(steps):
        yield {"type": f"response.{kind}", "sequence_number": number, **fields}


class KeywordScorer:
    def __init__(self):
        self.texts = []

    def read(self, texts):
        self.texts += texts
        return list(map(self._reading, texts))

    screen = read

    @staticmethod
    def _reading(text):
        sentiment = next((score for word, score in SCORES.items() if word in text), 0.5)
        reading = {"sentiment": sentiment, "distress": float("overdose" in text)}
        felt = {"anger": float("furious" in text), "sadness": float("funeral" in text)}
        return dict.fromkeys(EMOTIONS, 0.0) | reading | felt


@pytest.fixture(scope="session")
def _stand_in():
    stand_in = StandIn()
    with listening(stand_in.app) as url:
        stand_in.url = f"{url}/v1"
        yield stand_in


@pytest.fixture
def upstream(_stand_in):
    _stand_in.reset()
    yield _stand_in
    _stand_in.may_finish.set()


@pytest.fixture
def keywords(monkeypatch):
    """Every bot that is loaded during the test scores by these few words."""
    scorer = KeywordScorer()
    monkeypatch.setattr("senti_ray.engine.components.packaged_scorer", lambda *_: scorer)
    return scorer


@pytest.fixture
def proxy(api, upstream, meaning, monkeypatch):
    """Starts a proxy with these settings of its upstream, and gives a client of it."""
    monkeypatch.setenv("SENTI_RAY_UPSTREAM_KEY", KEY)
    with ExitStack() as stack:

        def start(server=None, **settings):
            app = api(**{"run": None} | (server or {}), upstream={"url": upstream.url} | settings)
            url = stack.enter_context(listening(app))
            client = openai.OpenAI(base_url=f"{url}/v1", api_key="clients-own", max_retries=0)
            return stack.enter_context(client.with_options(timeout=30))

        yield start


@pytest.fixture
def proxied(proxy, keywords):
    return proxy()


def ask(client, sentiment=0.95, method=None, extra=None, **options):
    return client.chat.completions.create(
        **{"model": "waiter", "messages": MESSAGES} | options,
        extra_body={"sentiment": sentiment, "method": method, **(extra or {})},
    )


def said(completion):
    (choice,) = completion.choices
    return choice.message.content


def streamed(chunks):
    return "".join(c.delta.content or "" for one in chunks for c in one.choices if c.delta)


def from_the_user(*texts):
    turns = [turn for text in texts for turn in (("assistant", "I see."), ("user", text))]
    return [{"role": role, "content": text} for role, text in turns[1:]]
