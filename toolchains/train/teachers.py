"""Models whose mean answer on faces a network in training keeps close to."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from .network import FACE_WIDTH
from .onnx_import import load_network


class Teachers:
    def __init__(self, models: Sequence[Path], sample: Tensor) -> None:
        self._networks = [load_network(model, sample) for model in models]
        for network in self._networks:
            network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.no_grad()
    def __call__(self, gray: Tensor) -> Tensor | None:
        """Every layout has the same cells, so outputs can be averaged. None with no teacher."""
        outputs = [network(gray)[..., :FACE_WIDTH] for network in self._networks]
        return torch.stack(outputs).mean(0) if outputs else None
