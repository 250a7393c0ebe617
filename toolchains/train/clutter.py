"""Draws what made things bear and photographs of nature lack: lettering, dials and badges."""

import string

import cv2
import numpy as np

from .picker import log_uniform

CHARACTERS = list(string.ascii_letters + 3 * string.digits + "@&%#")
FONTS = 8  # OpenCV numbers its own from zero
PIXELS_PER_ITEM = 8000


def draw_clutter(rng: np.random.Generator, pixels: np.ndarray) -> None:
    height, width = pixels.shape
    for _ in range(1 + rng.integers(min(pixels.size // PIXELS_PER_ITEM, 12) + 1)):
        x, y = int(rng.integers(width)), int(rng.integers(height))
        radius = round(log_uniform(rng, 5, max(min(width, height) / 4, 6)))
        if rng.random() < 0.6:
            _badge(rng, pixels, x, y, radius)
        else:
            _lettering(rng, pixels, x, y, radius, int(rng.integers(1, 9)))


def _badge(rng: np.random.Generator, pixels: np.ndarray, x: int, y: int, radius: int) -> None:
    roll, oblong = rng.uniform(0, 180), rng.uniform(0.7, 1)
    for share in (1, *rng.uniform(0.3, 0.95, rng.integers(3))):
        axes = (round(radius * share), round(radius * share * oblong))
        line = cv2.FILLED if rng.random() < 0.6 else 1 + radius // 10
        cv2.ellipse(pixels, (x, y), axes, roll, 0, 360, _ink(rng), line, cv2.LINE_AA)
    _lettering(rng, pixels, x, y, radius * rng.uniform(0.3, 0.8), int(rng.integers(1, 4)))


def _lettering(
    rng: np.random.Generator, pixels: np.ndarray, x: int, y: int, radius: float, length: int
) -> None:
    text, font = "".join(rng.choice(CHARACTERS, length)), int(rng.integers(FONTS))
    scale, line = radius / 16, 1 + int(radius * rng.uniform(0, 0.2))
    (width, height), _ = cv2.getTextSize(text, font, scale, line)
    origin = (x - width // 2, y + height // 2)
    cv2.putText(pixels, text, origin, font, scale, _ink(rng), line, cv2.LINE_AA)


def _ink(rng: np.random.Generator) -> tuple[int]:
    return (int(rng.integers(256)),)
