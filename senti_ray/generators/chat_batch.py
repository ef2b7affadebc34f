"""The thread on which a chat model's requests share its steps, joining and leaving between them."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

import torch
from torch import Tensor

from senti_ray.generators.chat_reply import ChatReply
from senti_ray.generators.generator import Generation
from senti_ray.models.chat_steps import Features, Steps
from senti_ray.models.native import release_workers

Event = str | list[Generation] | Exception


@dataclass(eq=False)
class Request:
    prompt: list[int]
    features: Features
    replies: list[ChatReply]
    # Called on the thread: with each piece if `streamed`, and last with the replies or an error.
    tell: Callable[[Event], None] = field(init=False)
    streamed: bool = False
    cancelled: bool = False


@dataclass(eq=False)
class _Reading:
    request: Request
    memory: Any = None
    done: int = 0  # tokens


@dataclass(eq=False)
class _Writing:
    request: Request
    reply: ChatReply
    memory: Any


class ChatBatch:
    def __init__(self, steps: Steps[Any], *, rows: int, piece: int) -> None:
        """At most `rows` replies are written at once. Prompts are read `piece` tokens a step."""
        self._steps, self._rows, self._piece = steps, rows, piece
        self._arrivals: SimpleQueue[list[Request] | None] = SimpleQueue()
        self._waiting: deque[Request] = deque()
        self._reading: list[_Reading] = []
        self._writing: list[_Writing] = []
        self._thread = threading.Thread(target=self._run, name="chat-model", daemon=True)
        self._thread.start()
        release_workers()  # those that loaded the model

    def submit(self, requests: list[Request]) -> None:
        release_workers()
        self._arrivals.put(requests)

    def close(self) -> None:
        """Waits for the step in hand, since Python aborts if it exits while torch computes."""
        self._arrivals.put(None)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    @torch.inference_mode()
    def _run(self) -> None:
        while self._receive():
            try:
                self._step()
            except Exception as error:  # such as running out of memory; later requests may not
                reading = {each.request for each in self._reading}
                for request in reading | {each.request for each in self._writing}:
                    request.cancelled = True
                    request.tell(error)

    def _receive(self) -> bool:
        while not (self._arrivals.empty() and (self._waiting or self._reading or self._writing)):
            if self._arrivals.empty():
                release_workers()
            if (requests := self._arrivals.get()) is None:
                return False
            self._waiting += requests
        return True

    def _step(self) -> None:
        self._admit()
        pieces = self._next_pieces()
        ended = [each for each in pieces if each.done == len(each.request.prompt)]
        reading = [(each.memory, ids) for each, ids in pieces.items() if each not in ended]
        writing = [(row.memory, row.reply.ids[-1:], row.request.features) for row in self._writing]
        writing += [(each.memory, pieces[each], each.request.features) for each in ended]
        if not (reading or writing):
            return
        all_logits = iter(self._steps.advance(reading, writing).float().cpu())
        for row in self._writing:
            self._write(row, next(all_logits))
        for each, logits in zip(ended, all_logits, strict=True):
            self._start(each, logits)

    def _start(self, read: _Reading, logits: Tensor) -> None:
        request = read.request
        memories = self._steps.branch(read.memory, request.prompt, len(request.replies))
        rows = [_Writing(request, *each) for each in zip(request.replies, memories, strict=True)]
        self._reading.remove(read)
        self._writing += rows
        for row in rows:
            self._write(row, logits.clone())

    def _write(self, row: _Writing, logits: Tensor) -> None:
        if taken_back := row.reply.write(logits):
            self._steps.rewind(row.memory, taken_back)
        if (piece := row.reply.take()) and row.request.streamed:
            row.request.tell(piece)
        if row.reply.whole:
            wholes = [whole for reply in row.request.replies if (whole := reply.whole)]
            if len(wholes) == len(row.request.replies):
                row.request.tell(wholes)

    def _admit(self) -> None:
        for row in [row for row in self._writing if row.reply.whole or row.request.cancelled]:
            self._writing.remove(row)
            self._steps.close(row.memory)
        self._reading = [each for each in self._reading if not each.request.cancelled]
        used = len(self._writing) + sum(len(each.request.replies) for each in self._reading)
        while self._waiting and (not used or used + len(self._waiting[0].replies) <= self._rows):
            if not (request := self._waiting.popleft()).cancelled:
                self._reading.append(_Reading(request))
                used += len(request.replies)

    def _next_pieces(self) -> dict[_Reading, list[int]]:
        """The prompts share two pieces' worth. One that must wait may then find more cached."""
        pieces, budget = {}, 2 * self._piece
        for each in self._reading:
            if not budget:
                break
            if each.memory is None:
                each.memory, each.done = self._steps.open(each.request.prompt)
            ids = each.request.prompt[each.done : each.done + min(self._piece, budget)]
            pieces[each], each.done, budget = ids, each.done + len(ids), budget - len(ids)
        return pieces
