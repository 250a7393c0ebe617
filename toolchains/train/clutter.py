"""Draws what made things bear and photographs of nature lack: lettering, badges, plain shapes."""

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


def draw_furniture(rng: np.random.Generator, pixels: np.ndarray) -> None:
    """A plain, rounded shape such as a chair's back, often cut by an edge. It is no head."""
    extent = np.array(pixels.shape[::-1])
    half = log_uniform(rng, 10, max(extent.min() / 3, 11)) * rng.uniform(0.6, 1.5, 2)
    centre = rng.random(2) * extent
    if rng.random() < 0.6:
        inset = rng.uniform(-0.2, 0.9, 2) * half
        at_edges = np.where(rng.random(2) < (0.5, 1), extent - inset, inset)
        centre = np.where(rng.random(2) < (0.5, 0.8), at_edges, centre)
    left, top = np.maximum(centre - half - 1, 0).astype(int)
    right, bottom = np.minimum(centre + half + 1, extent).astype(int)
    rows, columns = np.ogrid[top:bottom, left:right]
    x, y = np.float32((columns - centre[0]) / half[0]), np.float32((rows - centre[1]) / half[1])
    power = log_uniform(rng, 3.5, 14)
    weight = ((1 - np.abs(x) ** power - np.abs(y) ** power) * half.min() / power).clip(0, 1)
    level = rng.uniform(5, 60) if rng.random() < 0.7 else rng.uniform(60, 230)
    paint = level * (1 + rng.normal(0, 0.15) * x + rng.normal(0, 0.15) * y)
    region = pixels[top:bottom, left:right]
    region[:] = (region + weight * (paint - region)).clip(0, 255)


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
