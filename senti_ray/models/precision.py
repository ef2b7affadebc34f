"""Where low precision pays."""

import torch
from torch import Tensor

_SCALE = ":scale"
_LARGE = 4096


def has_fast_bf16(device: torch.device) -> bool:
    """Emulated, bf16 is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def has_fast_int8() -> bool:
    """Elsewhere, torch multiplies integers in a plain loop."""
    return bool(torch.cpu.get_capabilities().get("avx512_vnni"))


def in_8_bits(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """[N, M] -> integers [N, M], and the scale [N, 1] that turns each row back."""
    scale = matrix.abs().amax(1, keepdim=True).clamp_(min=1e-12) / 127
    return (matrix / scale).round_().char(), scale


def packed(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Each large matrix in 8 bits, with a scale for each of its rows."""
    found = dict(weights)
    for name, value in weights.items():
        if value.dim() == 2 and value.numel() >= _LARGE and value.is_floating_point():
            found[name], found[name + _SCALE] = in_8_bits(value)
    return found


def unpacked(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: value * weights[name + _SCALE] if name + _SCALE in weights else value
        for name, value in weights.items()
        if not name.endswith(_SCALE)
    }
