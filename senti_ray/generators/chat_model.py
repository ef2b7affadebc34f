"""Any transformers chat model as a generator."""

import asyncio
import weakref
import zlib
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from functools import partial

import torch

from senti_ray.dials.tone import SENTIMENT, Tone
from senti_ray.dials.wording import SYMPATHY, Wording, has_system_prompt, with_instruction
from senti_ray.errors import SentiRayError
from senti_ray.generators.chat_batch import ChatBatch, Event, Request
from senti_ray.generators.chat_reply import Alphabet, ChatReply, Limits
from senti_ray.generators.generator import Generation, Prompt
from senti_ray.models.chat import load_steps
from senti_ray.models.chat_steps import Features
from senti_ray.models.chat_template import HISTORY_TOKENS, PROMPT_TOKENS, ChatTemplate
from senti_ray.models.decoding import Decoding
from senti_ray.models.pretrained import DEFAULT_CHAT_MODEL, pretrained
from senti_ray.models.tone_adapter import PACKAGED, ToneAdapter, rewriting
from senti_ray.store import Artifact, Json
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.foreign import foreign_language
from senti_ray.text.language import is_chinese
from senti_ray.text.tokens import words

REPLY_TOKENS = 512  # unless the caller sets `max_tokens`
MAX_REPLY_TOKENS = 4096
_DECODING = {"top_k": 20, "top_p": 0.9, "no_repeat": 0}
# A small model's likeliest reply is its most sensible. Further draws have to differ from it.
_FIRST_TEMPERATURE, _LATER_TEMPERATURE = 0.2, 0.6
# Or most replies would open alike. A first word that the model is sure of, such as "Yes", stays.
_OPENING = Decoding(temperature=1, top_k=20, top_p=0.6)


def _adapter_for(name: str, fitted: Artifact | None) -> ToneAdapter | None:
    if fitted:
        return ToneAdapter.load(fitted.read)
    if name == DEFAULT_CHAT_MODEL:
        return ToneAdapter.from_folder(PACKAGED)
    return None


def _in_the_new_language(prompt: Prompt) -> list[Json]:
    """A small model goes on in the language of the history, unless it is told of the change."""
    chinese, earlier = is_chinese(prompt.post), prompt.history[-2:-1]
    if not earlier or is_chinese(earlier[0]) == chinese or len(words(prompt.post)) < 3:
        return prompt.messages
    note = "请用中文回答。" if chinese else "Please reply in English."
    return [*prompt.messages[:-1], {"role": "user", "content": f"{prompt.post}\n{note}"}]


def _tactful(tone: Tone, prompt: Prompt) -> Tone:
    """After sad news, a small model cannot be joyful with tact."""
    if prompt.sad_news and prompt.task == "steer" and tone.dial == "joy":
        return Tone(SYMPATHY, 0.6)
    return tone


class ChatModel:
    """With an adapter, `steer` and `rewrite` use that. Otherwise the tone is asked for in words."""

    def __init__(
        self,
        name: str = DEFAULT_CHAT_MODEL,
        *,
        fitted: Artifact | None = None,
        device: str | torch.device = "cpu",
        int8: bool = True,
        blocklist: Blocklist,
        wording: Wording,
    ) -> None:
        self.name, self._wording, device = name, wording, torch.device(device)
        tokenizer = pretrained("AutoTokenizer", name)
        config = pretrained("AutoConfig", name).get_text_config()
        usual = PROMPT_TOKENS + HISTORY_TOKENS + MAX_REPLY_TOKENS
        self._context: int = getattr(config, "max_position_embeddings", usual)
        room = self._context - min(REPLY_TOKENS, self._context // 4)
        self._template = ChatTemplate(tokenizer, name, room)
        adapter = _adapter_for(name, fitted)
        if adapter:
            adapter.check_fit(config, name)
        self._shape = adapter.shape if adapter else None
        steps = load_steps(name, adapter, device, int8=int8)

        ends = frozenset({self._template.end, tokenizer.eos_token_id} - {None})
        unwritable = {*self._template.control_tokens, *range(len(tokenizer), config.vocab_size)}
        self._alphabet = Alphabet(
            partial(tokenizer.decode, clean_up_tokenization_spaces=False),
            ends,
            torch.tensor([i for i in unwritable - ends if i < config.vocab_size], dtype=torch.long),
            blocklist,
        )
        rows, piece = (32, 128) if device.type == "cpu" else (128, 1024)
        self._batch = ChatBatch(steps, rows=rows, piece=piece)
        weakref.finalize(self, self._batch.close)

    async def generate(
        self, prompts: Sequence[Prompt], count: int = 1, turn: int = 0
    ) -> list[list[Generation]]:
        requests = await asyncio.to_thread(lambda: [self._request(p, count, turn) for p in prompts])
        async with aclosing(self._events(requests)) as events:
            found = {request: event async for request, event in events if isinstance(event, list)}
        return [found[request] for request in requests]

    async def stream(self, prompt: Prompt) -> AsyncGenerator[str | Generation, None]:
        request = await asyncio.to_thread(self._request, prompt, 1, 0)
        request.streamed = True
        async with aclosing(self._events([request])) as events:
            async for _, event in events:
                yield event if isinstance(event, str) else event[0]

    async def _events(
        self, requests: list[Request]
    ) -> AsyncGenerator[tuple[Request, str | list[Generation]], None]:
        loop, queue = asyncio.get_running_loop(), asyncio.Queue[tuple[Request, Event]]()

        def tell(request: Request, event: Event) -> None:
            try:
                loop.call_soon_threadsafe(queue.put_nowait, (request, event))
            except RuntimeError:  # the caller's loop has closed
                request.cancelled = True

        for request in requests:
            request.tell = partial(tell, request)
        self._batch.submit(requests)
        try:
            unfinished = len(requests)
            while unfinished:
                request, event = await queue.get()
                if isinstance(event, Exception):
                    raise event
                unfinished -= isinstance(event, list)
                yield request, event
        finally:
            for request in requests:
                request.cancelled = True

    def _request(self, prompt: Prompt, count: int, turn: int) -> Request:
        temperature = _FIRST_TEMPERATURE if turn == 0 and count == 1 else _LATER_TEMPERATURE
        decoding = Decoding.parse(_DECODING | {"temperature": temperature} | prompt.options)
        if decoding.beam > 1:
            raise SentiRayError("a chat model has no beam search; leave out `beam`")
        messages, features = self._toned(prompt)
        ids = self._template.encode(messages)
        limits = self._limits(prompt, self._context - len(ids))
        # With the post in the seed, one seed does not give every post the same opening.
        post = zlib.crc32(prompt.post.encode())
        seeds = (
            None if prompt.seed is None else (prompt.seed, post, turn, i) for i in range(count)
        )
        # Under a system prompt, a first word may be an operator's yes or no.
        is_free = features and not has_system_prompt(prompt.messages)
        opening = _OPENING if is_free and "temperature" not in prompt.options else None
        reply = partial(ChatReply, self._alphabet, decoding, limits, prompt_tokens=len(ids))
        replies = [reply(seed, opening=opening, weighed=bool(features)) for seed in seeds]
        return Request(ids, features, replies)

    def _toned(self, prompt: Prompt) -> tuple[list[Json], Features]:
        tone, rewrite = prompt.tone or self._resting_tone(prompt), prompt.task == "rewrite"
        if tone is None:
            return prompt.messages, None
        if prompt.task != "prompt" and self._shape and self._shape.knows(tone):
            messages = rewriting(prompt.post) if rewrite else _in_the_new_language(prompt)
            tone, system = _tactful(tone, prompt), has_system_prompt(messages)
            return messages, self._shape.features(tone, rewrite, prompt.post_score, system=system)
        language = "zh" if is_chinese(prompt.post) else "en"
        instruction = self._wording.instruction(tone, language, prompt.task)
        return with_instruction(
            prompt.messages[-1:] if rewrite else prompt.messages, instruction
        ), None

    def _resting_tone(self, prompt: Prompt) -> Tone | None:
        """Left to itself, the default model declines everyday questions, and in English."""
        if self.name == DEFAULT_CHAT_MODEL and prompt.task == "steer":
            return None if foreign_language(prompt.post, ("en", "zh")) else Tone(SENTIMENT, 0.5)
        return None

    def _limits(self, prompt: Prompt, room: int) -> Limits:
        stop, room = tuple(filter(None, prompt.stop)), min(room, MAX_REPLY_TOKENS)
        limits = partial(Limits, stop=stop, surprisal=prompt.max_surprisal)
        if prompt.max_tokens is not None:
            return limits(min(prompt.max_tokens, room))
        if prompt.task == "rewrite":
            return limits(min(2 * len(self._template.encode_text(prompt.post)) + 64, room))
        tokens = min(REPLY_TOKENS, room)
        return limits(tokens, wrap_up=tokens * 3 // 4)
