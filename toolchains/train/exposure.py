"""What light and a sensor do to a crop: shade, darkness, noise, rounding. Runs on the device."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate

DARK_SHARE = 0.35
DARKEST_GAIN = 0.07
LIGHTEST_DARK_GAIN = 0.35
SHADE_CELL_PX = 32
MAX_SHADE_SIGMA = 0.35  # of the gain's logarithm


def expose(crops: Tensor) -> Tensor:
    """Turns bytes [N, H, W] into the network's input [N, 1, H, W]."""
    count = len(crops)
    jitter, black, grain = torch.rand(3, count, 1, 1, device=crops.device)
    # The same spread of gains in every batch keeps batch norm's statistics steady.
    rank = (torch.arange(count, device=crops.device).view(-1, 1, 1) + jitter) / count
    dark = rank < DARK_SHARE
    dark_gain = DARKEST_GAIN * (LIGHTEST_DARK_GAIN / DARKEST_GAIN) ** (rank / DARK_SHARE)
    gain = torch.where(dark, dark_gain, 1.0)
    offset = torch.where(dark, 12 * black**2, 0.0)
    sigma = torch.where(dark, (0.2 + grain) * (0.6 + 6 * gain), 8 * grain**3)
    noise = torch.randn(crops.shape, device=crops.device)
    lit = (crops * _shade(crops)).clamp(max=255)
    return (lit * gain + offset + sigma * noise).round().clamp(0, 255).unsqueeze(1)


def _shade(crops: Tensor) -> Tensor:
    """A gain that varies smoothly over each crop: barely in most, strongly in a few."""
    count, height, width = crops.shape
    sigma = MAX_SHADE_SIGMA * torch.rand(count, 1, 1, 1, device=crops.device) ** 3
    cells = torch.randn(
        count, 1, height // SHADE_CELL_PX, width // SHADE_CELL_PX, device=crops.device
    )
    return interpolate((sigma * (cells - 0.5)).exp(), (height, width), mode="bilinear")[:, 0]
