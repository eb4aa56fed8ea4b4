"""Which device a net runs on, and in what precision and layout."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from evofs.core.errors import unknown


def available_devices() -> list[str]:
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    return [
        *(["cuda", *gpus] if gpus else []),
        *(["mps"] if torch.backends.mps.is_available() else []),
        "cpu",
    ]


def choose_device(name: str | None, turn: int = 0) -> torch.device:
    """The named device, or the best present. Plain `cuda` takes the GPUs in turn."""
    present = available_devices()
    name = name or present[0]
    if name not in present:
        raise unknown("device on this machine called", name, present)
    return torch.device("cuda", turn % torch.cuda.device_count()) if name == "cuda" else torch.device(name)


def low_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the device computes in natively. Emulating one is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    if device.type == "mps":
        return torch.bfloat16 if torch.backends.mps.is_macos_or_newer(14, 0) else None
    native = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None


def memory_layout(device: torch.device) -> torch.memory_format:
    # Backward passes on Apple's GPU have failed on channels-last tensors in several torch releases.
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count if count and count > 0 else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch for weights and dropout, and hand the caller's random state back afterwards."""
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield
