"""AdamW, and Muon for convolutions, which reaches AdamW's accuracy in a fraction of the epochs."""

import torch
from torch import nn

_MOMENTUM = 0.9
# An orthogonal update moves each weight far less than one of Adam's at the same rate.
_MUON_RATE = 40 / 3
# The quintic of Jordan et al.'s Muon, which drives every singular value towards 1.
_QUINTIC = (3.4445, -4.775, 2.0315)
_ITERATIONS = 4


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, with each kernel's update made orthogonal as an outputs × inputs matrix.

    torch's own takes no convolutions, and it and timm's compute in bfloat16 even where that is emulated.
    """

    def __init__(self, kernels: list[nn.Parameter], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(kernels, {"lr": 0.0})
        self._weight_decay, self._precision = weight_decay, precision
        self._momenta = {kernel: torch.zeros_like(kernel) for kernel in kernels}

    @torch.no_grad()
    def step(self) -> None:
        rate = _MUON_RATE * self.param_groups[0]["lr"]
        for kernel, momentum in self._momenta.items():
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - _MOMENTUM), _MOMENTUM)
            update = orthogonalised(ahead.flatten(1).to(self._precision))
            size = max(1, update.shape[0] / update.shape[1]) ** 0.5
            kernel.mul_(1 - rate * self._weight_decay).sub_(update.reshape(kernel.shape), alpha=rate * size)


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """The same singular vectors with values near 1, by Newton–Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


def make_optimisers(
    net: nn.Module, weight_decay: float, muon: bool, precision: torch.dtype | None
) -> list[torch.optim.Optimizer]:
    kernels = [each for each in net.parameters() if muon and each.ndim == 4]
    others = [each for each in net.parameters() if not (muon and each.ndim == 4)]
    adam = torch.optim.AdamW(others, weight_decay=weight_decay, fused=True)
    # Small gradients vanish in float16.
    exact = torch.bfloat16 if precision == torch.bfloat16 else torch.float32
    return [adam, Muon(kernels, weight_decay, exact)] if kernels else [adam]
