"""Messages as a chat model's token ids, by its own template."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from senti_ray.errors import SentiRayError
from senti_ray.store import Json

PROMPT_TOKENS = 4096  # for the system prompt and the last message together
HISTORY_TOKENS = 2048  # for the latest whole turns that fit
_TOKENS_PER_TURN = 8  # an allowance for the template's own
_CHARACTERS_PER_TOKEN = 32  # a longer text is known not to fit without being tokenised
_TURNS_DROPPED_TOGETHER = (32, 8)
_BRACKETED = re.compile(r"<.+>|\[.+\]")


def _message(role: str, content: str) -> Json:
    return {"role": role, "content": content}


class ChatTemplate:
    def __init__(self, tokenizer: Any, name: str, room: int = PROMPT_TOKENS + HISTORY_TOKENS):
        """`room` is how many tokens the model can read before its reply."""
        if not tokenizer.chat_template:
            raise SentiRayError(
                f"{name} has no chat template; choose a chat model, often named -Instruct"
            )
        self._tokenizer, self._name, self._room = tokenizer, name, room
        self.control_tokens: dict[int, str] = {
            index: token.content
            for index, token in tokenizer.added_tokens_decoder.items()
            if token.special or _BRACKETED.fullmatch(token.content)
        }
        spelt = "|".join(map(re.escape, self.control_tokens.values()))
        self._control_token = re.compile(f"(?={spelt or '(?!)'})(.)", re.DOTALL)
        self._takes_system = self._may_open_with("system")
        self._takes_greeting = self._may_open_with("assistant")
        self.end = self._end_of_a_turn()

    def encode(self, messages: Sequence[Json]) -> list[int]:
        """The prompt for the assistant's next turn."""
        system = "\n\n".join(m["content"] for m in messages if m["role"] in ("system", "developer"))
        *history, last = (m for m in messages if m["role"] not in ("system", "developer"))
        limit = min(PROMPT_TOKENS, self._room)
        needed = self._size(system, limit) + self._size(last["content"], limit)
        if needed > limit:
            what = "the system prompt and the message are" if system else "the message is"
            raise SentiRayError(f"{what} longer than the {limit:,} tokens that {self._name} reads")
        turns = [*self._latest(history, min(HISTORY_TOKENS, self._room - needed)), last]
        try:
            return self._ids(self._render(self._arranged(system, turns)))
        except TemplateError as error:
            raise SentiRayError(f"{self._name} refuses these messages: {error}") from None

    def encode_text(self, text: str) -> list[int]:
        return self._ids(self._as_text(text))

    def _latest(self, history: list[Json], budget: int) -> list[Json]:
        start = len(history)
        while start and (size := self._size(history[start - 1]["content"], budget)) <= budget:
            start, budget = start - 1, budget - size
        # A start that moves only now and then keeps a long conversation's cache in use.
        together = next((n for n in _TURNS_DROPPED_TOGETHER if len(history) - start > 2 * n), 1)
        return history[start + -start % together :]

    def _arranged(self, system: str, turns: list[Json]) -> list[Json]:
        """In the strict order of roles on which some templates insist."""
        if turns[0]["role"] == "assistant" and not self._takes_greeting:
            turns = [_message("user", "..."), *turns]
        if system:
            turns = [_message("system" if self._takes_system else "user", system), *turns]
        arranged: list[Json] = []
        for turn in turns:
            text = self._as_text(turn["content"])
            if arranged and arranged[-1]["role"] == turn["role"]:
                arranged[-1]["content"] += f"\n\n{text}"
            else:
                arranged.append(_message(turn["role"], text))
        return arranged

    def _as_text(self, text: str) -> str:
        """A space of no width breaks up each control token that the text spells out."""
        return self._control_token.sub("\\1\u200b", text)

    def _may_open_with(self, role: str) -> bool:
        try:
            return "Opening" in self._render([_message(role, "Opening"), _message("user", "Hi")])
        except TemplateError:
            return False

    def _end_of_a_turn(self) -> int:
        turns = [_message("user", "Hi"), _message("assistant", "Closing"), _message("user", "Hi")]
        after = self._ids(self._render(turns).rpartition("Closing")[2])
        return next((i for i in after if i in self.control_tokens), self._tokenizer.eos_token_id)

    def _render(self, messages: list[Json]) -> str:
        return self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )

    def _size(self, text: str, limit: int) -> int:
        if len(text) > limit * _CHARACTERS_PER_TOKEN:
            return limit + 1
        return len(self.encode_text(text)) + _TOKENS_PER_TURN

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False).input_ids
