"""The optimiser and the learning-rate schedule for the networks."""

import torch
from torch import nn

from sal_ros.libraries import usable_cores

MUON_RATE, ADAM_RATE = 0.012, 0.004
CONTINUED_RATE_SHARE = 0.4  # for a network that is fitted already, so that it keeps what it knows
MOMENTUM, WEIGHT_DECAY = 0.9, 0.02
WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # the last share of the steps, over which the learning rates fall to zero
REPORT_EVERY = 250  # steps


class Optimizer:
    """Muon for the inner convolutions, which it fits in far fewer steps, and Adam for the rest.

    PyTorch's own Muon works in bfloat16, which on many processors takes longer than the rest.
    """

    def __init__(self, net: nn.Module, steps: int, is_continued: bool) -> None:
        torch.set_num_threads(usable_cores())  # The limit that the workers need has reached it too.
        rate_share = CONTINUED_RATE_SHARE if is_continued else 1
        self._net, self._steps, self._rate_share = net, steps, rate_share
        self._done, self._loss_sum = 0, 0.0
        *kernels, _ = [each for each in net.parameters() if each.ndim == 4]
        self._momenta = {kernel: torch.zeros_like(kernel) for kernel in kernels}
        self._adam = torch.optim.Adam([p for p in net.parameters() if p not in self._momenta])

    def step(self, loss: torch.Tensor) -> None:
        """Backpropagate `loss` and update the weights, printing the mean loss now and then."""
        loss.backward()
        left = (1 - self._done / self._steps) / DECAY_SHARE
        share = self._rate_share * min((self._done + 1) / WARM_UP_STEPS, 1, left)
        self._muon_step(share * MUON_RATE)
        self._adam.param_groups[0]["lr"] = share * ADAM_RATE
        self._adam.step()
        self._net.zero_grad()
        self._report(loss.item())

    @torch.no_grad()
    def _muon_step(self, rate: float) -> None:
        for kernel, momentum in self._momenta.items():
            assert kernel.grad is not None
            ahead = kernel.grad.lerp(momentum.lerp_(kernel.grad, 1 - MOMENTUM), MOMENTUM)
            update = _orthogonalized(ahead.flatten(1)).reshape(kernel.shape)
            kernel.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate)

    def _report(self, loss: float) -> None:
        self._done, self._loss_sum = self._done + 1, self._loss_sum + loss
        if self._done % REPORT_EVERY == 0:
            mean, self._loss_sum = self._loss_sum / REPORT_EVERY, 0.0
            print(f"step {self._done} of {self._steps}: loss {mean:.3f}", flush=True)


def _orthogonalized(matrix: torch.Tensor) -> torch.Tensor:
    """Orthogonalise roughly by Newton-Schulz, with the coefficients of Jordan et al. (2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
