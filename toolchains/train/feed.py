"""Keeps the training device supplied with crops, even where it outruns the workers."""

import torch
from torch import Tensor

from .batches import BatchStream
from .labels import IGNORE, KIND, MIRRORED_LANDMARKS

MOST_REPLAYS = 3  # in a row
MOST_KEPT_BATCHES = 1024
KEPT_SHARE_OF_FREE_MEMORY = 0.2


class Feed:
    """Fills `crops` and `targets`. A GPU that would have to wait gets earlier crops, mirrored."""

    def __init__(self, stream: BatchStream, device: torch.device) -> None:
        self._stream = stream
        first = [torch.tensor(part) for part in stream.take()]
        self.crops, self.targets = (part.to(device) for part in first)
        self._kept_crops = self._replays = 0
        if device.type == "cuda":
            room = KEPT_SHARE_OF_FREE_MEMORY * torch.cuda.mem_get_info()[0] / self.crops.nbytes
            count = max(min(int(room), MOST_KEPT_BATCHES), 1) * len(self.crops)
            self._kept = [p.new_empty((count, *p.shape[1:])) for p in (self.crops, self.targets)]
            self._pinned = [part.pin_memory() for part in first]
            self._filled = torch.cuda.Event()

    def advance(self) -> None:
        if not self.crops.is_cuda:
            for buffer, part in zip((self.crops, self.targets), self._stream.take(), strict=True):
                buffer.copy_(torch.from_numpy(part))
            return
        # Frees the pinned buffers, and keeps the host's clock within two steps of the device.
        self._filled.synchronize()
        if self._stream.ready() or not self._kept_crops or self._replays == MOST_REPLAYS:
            self._upload()
        else:
            self._replay()
        self._filled.record()

    def _upload(self) -> None:
        buffers, fresh = (self.crops, self.targets), self._stream.take()
        for buffer, pinned, kept, part in zip(
            buffers, self._pinned, self._kept, fresh, strict=True
        ):
            pinned.numpy()[:] = part
            buffer.copy_(pinned, non_blocking=True)
            kept.narrow(0, self._kept_crops % len(kept), len(buffer)).copy_(buffer)
        self._kept_crops += len(self.crops)
        self._replays = 0

    def _replay(self) -> None:
        choices = min(self._kept_crops, len(self._kept[0]))
        chosen = torch.randint(choices, (len(self.crops),), device=self.crops.device)
        crops, targets = mirrored(*(kept[chosen] for kept in self._kept))
        self.crops.copy_(crops)
        self.targets.copy_(targets)
        self._replays += 1


def mirrored(crops: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Unused rows keep their zero area."""
    x, y = crops.shape[-1] - targets[..., 0:IGNORE:2], targets[..., 1:IGNORE:2]
    columns = [x[..., 1], y[..., 0], x[..., 0], y[..., 1]]
    columns += [axis[..., 2 + point] for point in MIRRORED_LANDMARKS for axis in (x, y)]
    return crops.flip(-1), torch.stack([*columns, targets[..., IGNORE], targets[..., KIND]], -1)
