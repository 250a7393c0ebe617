"""Everything that a run needs to go on, and its file."""

import copy
import pickle
import re
from pathlib import Path

import torch

from .errors import InputError
from .layout import Layout
from .network import Network, layout_in

FORMAT = 2
WEIGHT_DECAY = 0.03


class TrainingState:
    def __init__(self, device: torch.device, layout: Layout | None = None) -> None:
        self._device = device
        self._start_from(layout or Layout())
        self.step = 0
        self.seconds = 0.0
        self.peak_rate = 0.0
        self.crop_px = 0

    def _start_from(self, layout: Layout) -> None:
        self.network = Network(layout).to(self._device)
        self.network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(self.network).eval()  # the weights that are exported
        parameters = list(self.network.parameters())
        groups = [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)

    def save(self, path: Path) -> None:
        content = {name: getattr(self, name).state_dict() for name in _PARTS}
        content |= {name: getattr(self, name) for name in _NUMBERS} | {"format": FORMAT}
        # An interruption must not cost the previous checkpoint.
        partial = path.with_name(path.name + ".partial")
        with partial.open("wb") as stream:
            torch.save(content, stream)
        partial.replace(path)

    def load(self, path: Path) -> None:
        """The network takes the file's layout."""
        try:
            content = dict(torch.load(path, map_location="cpu", weights_only=True))
            if content.get("format", 1) == 1:
                _migrate_format_1(content)
            elif content["format"] != FORMAT:
                raise InputError(f"{path}: has format {content['format']}; use a newer trainer")
            self._start_from(layout_in(content["network"]))
            for name in _PARTS:
                getattr(self, name).load_state_dict(content[name])
            for name in _NUMBERS:
                setattr(self, name, content[name])
        except _UNREADABLE as error:
            raise InputError(f"{path}: not a checkpoint from this trainer") from error


def _migrate_format_1(content: dict) -> None:
    """It called the output branches heads."""
    for part in ("network", "average"):
        weights = dict(content[part]).items()
        content[part] = {re.sub(r"^heads\.", "branches.", name): each for name, each in weights}


def float_tensors(module: torch.nn.Module) -> list[torch.Tensor]:
    return [tensor for tensor in module.state_dict().values() if tensor.is_floating_point()]


_PARTS = ("network", "average", "optimizer")
_NUMBERS = ("step", "seconds", "peak_rate", "crop_px")
_UNREADABLE = (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError, ValueError)
