"""A few small layers that give a frozen chat model a tone.

After each upper decoder layer, h += |h| B silu(A h / |h| + C f), where f describes the tone. The
layers act only from the prompt's last token on. So the prompt is read by the unmodified model, and
its cache serves every tone.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
import torch.nn.functional as F
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from senti_ray.dials.tone import EMOTIONS, SENTIMENT, Tone
from senti_ray.dials.wording import SYMPATHY
from senti_ray.errors import SentiRayError
from senti_ray.models.quick_layers import PackedLinear
from senti_ray.settings import Settings
from senti_ray.store import Json, to_json

PACKAGED = Path(__file__).parents[1] / "dials" / "adapter"  # of the default chat model

_ONE_ENDED = (*EMOTIONS, SYMPATHY)
_REWRITE = "Reword the user's text in another tone. Keep its language and every fact."
# These set how fast each matrix learns under one learning rate, whatever the model's width.
_DOWN, _TONE, _UP = 4.0, 8.0, 0.1

_Product = Callable[[Tensor], Tensor]


def rewriting(text: str) -> list[Json]:
    """The messages under which an adapter rewords a text."""
    return [{"role": "system", "content": _REWRITE}, {"role": "user", "content": text}]


def decoder_layers(lm: nn.Module) -> nn.ModuleList:
    lists = (module for module in lm.modules() if isinstance(module, nn.ModuleList))
    return max(lists, key=len)


class AdapterShape(Settings):
    model: str
    width: PositiveInt
    layers: PositiveInt  # of the chat model
    first_layer: NonNegativeInt
    rank: PositiveInt
    dials: tuple[str, ...] = (SENTIMENT,)  # those with two ends
    reach: float = 1.0  # over 1, a tone is pushed beyond that of the examples
    vector_only: bool = False  # without A or the post's score: one direction for a tone and layer

    def knows(self, tone: Tone) -> bool:
        return tone.dial in (*self.dials, *_ONE_ENDED)

    def features(
        self, tone: Tone, rewrite: bool = False, post_score: float = 0.5, *, system: bool = False
    ) -> list[float]:
        """f. Its first entry is 1; where f is all zeros, the adapter does nothing."""
        post_score = 0.5 if self.vector_only else post_score
        # The scorer tells good news from bad better than a small model does.
        found = [1.0, float(rewrite), max(1 - 2 * post_score, 0), max(2 * post_score - 1, 0)]
        found.append(float(system and not rewrite))  # a system prompt may hold the answer
        found += [self.reach * tone.level / 0.9 * (tone.dial == name) for name in _ONE_ENDED]
        for name in self.dials:
            # Straight lines between the examples' levels: 0.1, 0.3, 0.5, 0.7 and 0.9.
            lean = (tone.level - 0.5) / 0.4 * (tone.dial == name)
            for side in (max(-lean, 0), max(lean, 0)):
                found += [self.reach * side, self.reach * max(side - 0.5, 0)]
        return found

    @property
    def feature_count(self) -> int:
        return len(self.features(Tone(SENTIMENT, 0.5)))


class ToneAdapter(nn.Module):
    def __init__(self, shape: AdapterShape) -> None:
        super().__init__()
        self.shape, count = shape, shape.layers - shape.first_layer
        self.down = nn.Parameter(torch.randn(count, shape.width, shape.rank) / _DOWN)
        self.tone = nn.Parameter(torch.randn(shape.feature_count, count, shape.rank) / _TONE)
        self.up = nn.Parameter(torch.zeros(count, shape.rank, shape.width))
        self.tone.data[0] = 0
        self._packed: list[tuple[_Product, _Product]] = []

    @classmethod
    def load(cls, read: Callable[[str], bytes]) -> Self:
        adapter = cls(AdapterShape.parse(json.loads(read("shape.json"))))
        adapter.load_state_dict(safetensors.torch.load(read("weights.safetensors")))
        return adapter

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        try:
            return cls.load(lambda name: Path(folder, name).read_bytes())
        except OSError as error:
            raise SentiRayError(f"{folder} holds no tone adapter ({error.strerror})") from None

    def with_dial(self, name: str) -> "ToneAdapter":
        """A copy, with new rows of C for a further dial."""
        wider = ToneAdapter(self.shape.model_copy(update={"dials": (*self.shape.dials, name)}))
        tone = torch.cat([self.tone, wider.tone[len(self.tone) :]])
        wider.load_state_dict(self.state_dict() | {"tone": tone})
        return wider

    def files(self) -> dict[str, bytes]:
        weights = {name: value.half().cpu() for name, value in self.state_dict().items()}
        return {
            "shape.json": to_json(self.shape.model_dump()),
            "weights.safetensors": safetensors.torch.save(weights),
        }

    def check_fit(self, config: Any, name: str) -> None:
        if (config.hidden_size, config.num_hidden_layers) != (self.shape.width, self.shape.layers):
            raise SentiRayError(
                f"the dial was fitted to {self.shape.model}, not {name}; "
                f"fit it again with `senti-ray train RUN --model {name}`"
            )

    def quicken(self) -> None:
        """For answering beside 8-bit layers, which magnify a change in a last digit.

        Afterwards no digit of a token's result depends on its batch.
        """
        self._packed = [
            (PackedLinear(down.T).forward, PackedLinear(up.T).forward)
            for down, up in self._matrices()
        ]
        self.tone.data = self.tone.data.double()

    @contextmanager
    def applied(
        self, layers: nn.ModuleList, features: Tensor, places: Tensor | None = None
    ) -> Iterator[None]:
        """Act on the decoder `layers`, with `features` [B, T, F] for the tokens at `places` [T].

        With no places, they are for every token.
        """
        features = features.to(self.tone)
        shifts = torch.tensordot(features, self.tone * _TONE, 1).unbind(-2)
        gain = features[..., :1].float() * (_UP / self.shape.width**0.5)
        products = self._packed or [
            (partial(torch.matmul, other=down), partial(torch.matmul, other=up))
            for down, up in self._matrices()
        ]
        adapted = zip(list(layers)[self.shape.first_layer :], products, shifts, strict=True)
        with ExitStack() as hooks:
            for layer, (down, up), shift in adapted:
                hook = partial(_adapt, down, up, shift, gain, places)
                hooks.enter_context(layer.register_forward_hook(hook))
            yield

    def _matrices(self) -> Iterator[tuple[Tensor, Tensor]]:
        down = 0 * self.down if self.shape.vector_only else self.down
        return zip(down.unbind(), self.up.unbind(), strict=True)


def _adapt(
    down: _Product,
    up: _Product,
    shift: Tensor,
    gain: Tensor,
    places: Tensor | None,
    _: nn.Module,
    __: Any,
    output: Any,
) -> Any:
    hidden = output[0] if isinstance(output, tuple) else output
    chosen = (hidden if places is None else hidden.index_select(1, places)).float()
    size = chosen.norm(dim=-1, keepdim=True).clamp(min=1e-6)
    units = F.silu(torch.addcdiv(shift, down(chosen), size, value=_DOWN)).float()
    change = up(units * (gain * size)).to(hidden.dtype)
    hidden = hidden + change if places is None else hidden.index_add(1, places, change)
    return (hidden, *output[1:]) if isinstance(output, tuple) else hidden
