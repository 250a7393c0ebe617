"""Turns a loss into new weights and their average. Nothing here waits for the device."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from .checkpoint import WEIGHT_DECAY, TrainingState, float_tensors
from .network import WIDTH

MAX_GRADIENT_NORM = 10.0
FIRST_LOSS_SCALE, MAX_LOSS_SCALE = 1024.0, 16384.0  # keep FP16 gradients from vanishing
LOSS_SCALE_GROWTH = 1.001
ADAM_STEP_RMS = 0.2  # orthogonal steps get the same size, so that one rate serves both
ITERATIONS = 5
QUINTIC = (3.4445, -4.775, 2.0315)  # Jordan et al., 2024


class Update:
    """AdamW, except that the wide 1x1 convolutions follow their momentum made orthogonal (Muon).

    PyTorch's own Muon takes one matrix at a time, which for these small ones is all overhead.
    """

    def __init__(self, state: TrainingState) -> None:
        self._optimizer = state.optimizer
        self._parameters = [p for p in state.network.parameters() if p.requires_grad]
        self._matrices = [p for p in self._parameters if _is_wide_matrix(p)]
        self._live, self._averaged = float_tensors(state.network), float_tensors(state.average)
        device = self._parameters[0].device
        self._learning_rate = torch.zeros((), device=device)
        self._averaging_rate = torch.zeros((), device=device)
        self._loss_scale = torch.tensor(FIRST_LOSS_SCALE, device=device)
        for group in self._optimizer.param_groups:
            group.update(lr=self._learning_rate, capturable=device.type == "cuda")

    def set_rates(self, learning: float, averaging: float) -> None:
        self._learning_rate.fill_(learning)
        self._averaging_rate.fill_(averaging)

    def descend(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss * self._loss_scale, self._parameters)
        with torch.no_grad():
            self._store_clipped(gradients)
            self._move_weights()
            gaps = torch._foreach_sub(self._live, self._averaged)
            torch._foreach_mul_(gaps, self._averaging_rate)
            torch._foreach_add_(self._averaged, gaps)

    def _store_clipped(self, gradients: tuple[Tensor, ...]) -> None:
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / self._loss_scale
        norm = flat.norm()
        usable = norm.isfinite()
        flat = torch.where(usable, flat * (MAX_GRADIENT_NORM / norm).clamp(max=1), 0)
        self._loss_scale.mul_(torch.where(usable, LOSS_SCALE_GROWTH, 0.5)).clamp_(1, MAX_LOSS_SCALE)
        # No filter has both several channels and several taps, so all layouts order it alike.
        parts = flat.split([parameter.numel() for parameter in self._parameters])
        for parameter, part in zip(self._parameters, parts, strict=True):
            parameter.grad = part.as_strided(parameter.shape, parameter.stride())

    def _move_weights(self) -> None:
        before = _stacked(self._matrices)
        self._optimizer.step()  # for the matrices, this only keeps their momentum
        momentum = _stacked([self._optimizer.state[p]["exp_avg"] for p in self._matrices])
        latest = _stacked([p.grad for p in self._matrices if p.grad is not None])
        direction = orthogonalised(momentum.lerp(latest, 0.1).flatten(2)).view_as(before)
        change = ADAM_STEP_RMS * math.sqrt(WIDTH) * direction + WEIGHT_DECAY * before
        after = zip((before - self._learning_rate * change).unbind(), self._matrices, strict=True)
        torch._foreach_copy_(
            list(self._matrices), [new[: len(p), : p.shape[1]] for new, p in after]
        )


def _is_wide_matrix(weight: Tensor) -> bool:
    is_matrix = weight.shape[2:] == (1, 1)
    return is_matrix and WIDTH // 2 <= len(weight) <= WIDTH and weight.shape[1] <= WIDTH


def _stacked(matrices: Sequence[Tensor]) -> Tensor:
    """Smaller ones are padded with zeros, which change no singular value."""

    def square(matrix: Tensor) -> Tensor:
        lacking = (0, 0, 0, 0, 0, WIDTH - matrix.shape[1], 0, WIDTH - len(matrix))
        return pad(matrix, lacking) if any(lacking) else matrix

    return torch.stack([square(matrix) for matrix in matrices])


def orthogonalised(matrices: Tensor) -> Tensor:
    """Brings each matrix's singular values near 1, by Newton-Schulz iteration."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    linear, cubic, quintic = QUINTIC
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(
            x, torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic), x, beta=linear
        )
    return x
