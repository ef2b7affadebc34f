"""Layers that only answer, and do so faster on a CPU than torch's own."""

from functools import cache, partial
from math import gcd

import torch
from torch import Tensor, nn

from senti_ray.models.precision import in_8_bits

_ROTATED_TOGETHER = 32


class FloatLinear(nn.Module):
    """Keeps its weight transposed, which is twice as fast for a few rows."""

    def __init__(self, weight: Tensor, bias: Tensor | None, *, bounded: bool = False) -> None:
        super().__init__()
        self._weight = weight.detach().T.contiguous()
        self._bias = torch.zeros(len(weight)) if bias is None else bias.detach()

    def forward(self, inputs: Tensor) -> Tensor:
        if inputs.dim() == 2:
            return torch.addmm(self._bias, inputs, self._weight)
        return self.forward(inputs.flatten(0, -2)).view(*inputs.shape[:-1], -1)


class PackedLinear(nn.Module):
    """In fp32. Unlike torch's own product, oneDNN's sums a row alike in any batch."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), 16)

    def forward(self, inputs: Tensor) -> Tensor:
        linear = torch.ops.mkldnn._linear_pointwise.default
        return linear(inputs, self._weight, None, "none", [], "")


class Int8Linear(nn.Module):
    """About nine times as fast as fp32, on a CPU with 8-bit instructions.

    Integer sums are exact and each row has its own scale, so a row's result does not depend on its
    batch. With bf16 it would, and a seed would no longer fix a reply. `bounded` promises inputs
    from -1 to 1, which spares measuring them.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, *, bounded: bool = False) -> None:
        super().__init__()
        values, scale = in_8_bits(weight)
        self._weight, self._scale, self._bounded = values.T, scale[:, 0] / 127, bounded
        self._bias = torch.zeros(len(weight)) if bias is None else bias.detach()
        self._range = torch.tensor(127.0)  # a Python number would be converted on every call

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs if inputs.dim() == 2 else inputs.flatten(0, -2)
        if not self._bounded:
            size = rows.abs().amax(1, keepdim=True).clamp_(min=1e-12)
            rows = rows / size
        sums = torch._int_mm((rows * self._range).round_().char(), self._weight).float()
        if not self._bounded:
            sums.mul_(size)
        torch.addcmul(self._bias, sums, self._scale, out=sums)
        return sums if inputs.dim() == 2 else sums.view(*inputs.shape[:-1], -1)


@cache
def _hadamard(size: int) -> Tensor:
    """An orthogonal matrix whose entries all have one size. `size` is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, _hadamard(size // 2))


class PackedInt8Linear(nn.Module):
    """For a large model: twice as fast as `Int8Linear` for 2 to 16 rows, and as exact.

    oneDNN lays the weight out once instead of on every call, but each call costs more.

    A few of a chat model's inputs are so large that they would leave the rest no digits. Inputs and
    weights are therefore rotated alike, in blocks, which spreads those and keeps the product.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None, *, bounded: bool = False) -> None:
        super().__init__()
        self._rotation = _hadamard(gcd(weight.shape[1], _ROTATED_TOGETHER))
        self._blocks = weight.shape[1] // len(self._rotation), len(self._rotation)
        parts = weight.detach().split(512)  # to spare memory
        pieces = (in_8_bits(self._rotated(rows)) for rows in parts)
        values, scale = map(torch.cat, zip(*pieces, strict=True))
        self._weight, self._scale = (
            torch.ops.onednn.qlinear_prepack(values, None),
            scale[:, 0] / 127,
        )
        self._bias = None if bias is None else bias.detach().float()
        self._no_offset = torch.zeros(1, dtype=torch.long)
        self._middle = torch.tensor(128.5)  # only unsigned inputs are fast; the half rounds them

    def _rotated(self, rows: Tensor) -> Tensor:
        """One product for each row, or a row's last digit would depend on its batch."""
        blocks = rows.float().reshape(-1, *self._blocks)
        return blocks.bmm(self._rotation.expand(len(blocks), -1, -1)).view(rows.shape)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = self._rotated(inputs)
        size = inputs.abs().amax(-1, keepdim=True).clamp_(min=1e-12)
        values = torch.addcdiv(self._middle, inputs, size, value=127).byte()
        sums = torch.ops.onednn.qlinear_pointwise.default(
            *(values, 1.0, 128, self._weight, self._scale, self._no_offset),
            *(None, 1.0, 0, torch.float32, "none", [], ""),
        ).mul_(size)
        return sums if self._bias is None else sums.add_(self._bias)


class _Joint:
    def __init__(self, layers: list[nn.Linear]) -> None:
        biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
        weight = torch.cat([layer.weight for layer in layers])
        self._whole = PackedInt8Linear(weight, torch.cat(biases) if biases else None).forward
        self._sizes = [layer.out_features for layer in layers]
        self._parts: dict[int, Tensor] = {}

    def part(self, index: int, inputs: Tensor) -> Tensor:
        """The first layer computes for all, so it must be called first."""
        if index == 0:
            self._parts = dict(enumerate(self._whole(inputs).split_with_sizes(self._sizes, -1)))
        return self._parts.pop(index)


def join(module: nn.Module, names: tuple[str, ...]) -> None:
    """Where a module has these linear layers, which read one input, make them one 8-bit product."""
    if all(isinstance(getattr(module, name, None), nn.Linear) for name in names):
        joint = _Joint([getattr(module, name) for name in names])
        for index, name in enumerate(names):
            delattr(module, name)
            setattr(module, name, partial(joint.part, index))


Linear = type[FloatLinear] | type[Int8Linear] | type[PackedInt8Linear]


class QuickGRU(nn.Module):
    """Stands in for a batch-first `nn.GRU`, whose fused call takes only its own weights."""

    def __init__(self, gru: nn.GRU, linear: Linear) -> None:
        super().__init__()
        self._width = gru.hidden_size
        # tanh(x) is 2 sigmoid(2x) - 1, which torch computes several times as fast.
        twice = torch.tensor([1.0, 1.0, 2.0]).repeat_interleave(self._width)
        self._ends = torch.tensor(-1.0), torch.tensor(1.0)
        self._layers = [
            (
                linear(w_in * twice[:, None], b_in * twice).forward,
                linear(w_own * twice[:, None], b_own * twice, bounded=True).forward,
            )
            for w_in, w_own, b_in, b_own in gru.all_weights
        ]

    def forward(self, inputs: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """[B, T, E], [layers, B, H] -> [B, T, H], [layers, B, H]"""
        finals, sizes = [], [2 * self._width, self._width]
        for layer, (from_input, from_state) in enumerate(self._layers):
            state = inputs.new_zeros(len(inputs), self._width) if hidden is None else hidden[layer]
            states = []
            all_gates, all_news = from_input(inputs).split_with_sizes(sizes, 2)
            for gates, new in zip(all_gates.unbind(1), all_news.unbind(1), strict=True):
                own_gates, own_new = from_state(state).split_with_sizes(sizes, 1)
                reset, update = (gates + own_gates).sigmoid_().chunk(2, 1)
                fresh = torch.lerp(*self._ends, torch.addcmul(new, reset, own_new).sigmoid_())
                state = fresh.lerp_(state, update)
                states.append(state)
            inputs = torch.stack(states, 1)
            finals.append(state)
        return inputs, torch.stack(finals)


def quicken(module: nn.Module, linear: Linear) -> None:
    """Swap every GRU and linear layer in a module, which then neither trains nor saves."""
    for name, child in module.named_children():
        if isinstance(child, nn.GRU):
            setattr(module, name, QuickGRU(child, linear))
        elif isinstance(child, nn.Linear) and child.out_features > 1:
            setattr(module, name, linear(child.weight, child.bias))
        else:
            quicken(child, linear)
