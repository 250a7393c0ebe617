"""Draws the back of a head: hair of any length and wave, or a hood or a helmet."""

import cv2
import numpy as np

from .picker import log_uniform

WIDTH, HEIGHT = 128, 192
HEAD_SIZE, HEAD_CENTRE = np.array([64.0, 76.0]), np.array([64.0, 46.0])  # of the head's box in it
SMOOTH_SHARE = 0.12  # hoods, scarves and helmets
SHORT_SHARE = 0.35
NOISE_CELLS = 64


def draw_wig(rng: np.random.Generator) -> np.ndarray:
    """[HEIGHT, WIDTH, 2] bytes: the shade, about 128, and how far it covers what lies behind."""
    rows, columns = np.indices((HEIGHT, WIDTH), np.float32)
    # In widths of the head from its middle, and in its heights from its top.
    x, y = (columns - HEAD_CENTRE[0]) / HEAD_SIZE[0], (rows - HEAD_CENTRE[1]) / HEAD_SIZE[1] + 0.5
    is_smooth = rng.random() < SMOOTH_SHARE
    is_short = rng.random() < (0.5 if is_smooth else SHORT_SHARE)
    length = rng.uniform(0.75, 1.05) if is_short else rng.uniform(1.1, 2.2)
    dome = rng.uniform(0.35, 0.5) if is_short else rng.uniform(0.4, 0.65)
    widest = rng.uniform(0.37, 0.48) if is_short else rng.uniform(0.42, 0.52)
    flare = rng.uniform(-0.45, 0.05) if is_short else rng.uniform(-0.35, 0.75)
    fall = ((y - dome) / 1.2).clip(0, None)
    half = widest * np.sqrt((1 - ((dome - y).clip(0, None) / dome) ** 2).clip(1e-3))
    half = half * (1 + flare * np.sin(2 * fall.clip(0, 1.2)))
    across = (x - rng.normal(0, 0.13) * fall**2) / half  # -1 to 1, and constant along a strand

    wave = 0 if rng.random() < 0.35 else rng.uniform(0.03, 0.3)
    sway = wave * (0.15 + fall) * _noise(rng, 2 * across, y * log_uniform(rng, 3, 9))
    strand = across + sway + rng.normal(0, 0.35) * (1 - y).clip(0, 1) ** 2  # off a parting
    locks, hairs = (_noise(rng, strand * n, y * m) for n, m in ((4.5, 1.6), (15, 2.5)))
    contrast = rng.uniform(0, 0.06) if is_smooth else log_uniform(rng, 0.07, 0.33)
    light = contrast * (locks * (0.6 + 0.6 * fall) + rng.uniform(0.3, 0.9) * hairs)
    light += rng.uniform(0, 0.2) * _noise(rng, 2 * x, 2 * y) + rng.normal(0, 0.18) * across
    light += rng.uniform(-0.3, 0.9) * (y.clip(0, 1.2) - 0.7)  # roots are often darker
    light += rng.uniform(0, 0.5) * np.exp(-(((y - rng.uniform(0.1, 0.5)) / 0.13) ** 2) - across**2)
    light -= rng.uniform(0, 0.5) * (across.clip(-1, 1) ** 4 - 0.2)

    ragged = 0.02 if is_smooth or is_short else rng.uniform(0.03, 0.16)
    end = length - rng.uniform(0.1, 0.45) * across**2 + ragged * (locks + 0.5 * hairs)
    cover = ((1 - np.abs(across + 0.4 * sway)) * half * rng.uniform(20, 60) + 0.5).clip(0, 1)
    cover *= ((end - y) / (0.02 + ragged)).clip(0, 1) * (y * 40).clip(0, 1)
    wig = np.dstack([128 * np.exp(light.clip(-2, 1)), 255 * cover]).clip(0, 255).astype(np.uint8)
    wig[[0, -1], :, 1] = wig[:, [0, -1], 1] = 0
    return wig


def _noise(rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Smooth, of about unit spread, with one cell to a unit of x and y."""
    cells = rng.standard_normal((NOISE_CELLS, NOISE_CELLS), np.float32)
    x, y = ((axis % NOISE_CELLS).astype(np.float32) for axis in (x, y))
    return cv2.remap(cells, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)
