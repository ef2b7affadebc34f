"""Load a chat model in the form that answers fastest on its device."""

from typing import Any

import torch
from torch import nn

from senti_ray.models.chat_steps import SeparateSteps, Steps
from senti_ray.models.precision import has_fast_bf16, has_fast_int8
from senti_ray.models.pretrained import pretrained
from senti_ray.models.quick_layers import PackedInt8Linear, join, quicken
from senti_ray.models.shared_steps import SharedSteps, can_share_steps
from senti_ray.models.tone_adapter import ToneAdapter


def load_steps(
    name: str, adapter: ToneAdapter | None, device: torch.device, *, int8: bool
) -> Steps[Any]:
    shared, on_cpu = can_share_steps(pretrained("AutoConfig", name)), device.type == "cpu"
    dtype = torch.bfloat16 if not on_cpu and has_fast_bf16(device) else torch.float32
    if adapter:
        adapter.to(device).requires_grad_(False)
    if int8 and shared and on_cpu and has_fast_int8():
        lm = _in_8_bits(pretrained("AutoModelForCausalLM", name, dtype="auto"))
        if adapter:
            adapter.quicken()
    else:
        lm = pretrained("AutoModelForCausalLM", name, dtype=dtype).to(device)
    lm.eval().requires_grad_(False)
    return SharedSteps(lm, adapter, dtype) if shared else SeparateSteps(lm, adapter)


def _in_8_bits(lm: Any) -> Any:
    """The embeddings stay as they were stored: in 32 bits they would outweigh all the rest."""
    for module in list(lm.modules()):
        join(module, ("q_proj", "k_proj", "v_proj"))
        join(module, ("gate_proj", "up_proj"))
    quicken(lm, PackedInt8Linear)
    for module in lm.modules():
        if isinstance(module, nn.Embedding):
            module.weight.data = module.weight.data.clone()  # lets go of the mapped file
            module.register_forward_hook(lambda _, __, output: output.float())
        elif not any(module.children()):
            module.float()
    return lm
