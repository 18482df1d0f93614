"""Where the pretrained networks run, and in which precision."""

import torch

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# Twice as fast where the processor has it, and far slower where it has not.
USES_BFLOAT16 = DEVICE == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision() -> torch.autocast:
    """For image encoders. Prompts' coordinates need more bits than it leaves."""
    return torch.autocast("cpu", torch.bfloat16, enabled=USES_BFLOAT16)
