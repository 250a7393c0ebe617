"""Covers parts of faces and heads, as hands, microphones and other heads do."""

import math

import cv2
import numpy as np

from .backgrounds import empty_view
from .labels import IGNORE, centre_of, heights_of, size_of
from .picker import Picker, log_uniform

COVERED_SHARE = 0.08  # a face is also covered with its head
LEAST_COVERED_PX = 28
MOST_PER_VIEW = 3


def cover_targets(
    rng: np.random.Generator, picker: Picker, pixels: np.ndarray, targets: np.ndarray
) -> None:
    if not picker.empty:
        return
    large = targets[(targets[:, IGNORE] == 0) & (heights_of(targets) >= LEAST_COVERED_PX)]
    for target in large[rng.random(len(large)) < COVERED_SHARE][:MOST_PER_VIEW]:
        size = size_of(target)
        bearing = rng.uniform(0, 2 * math.pi)
        offset = rng.uniform(0.3, 0.65) * size * (math.cos(bearing), math.sin(bearing))
        _paste(rng, picker, pixels, centre_of(target) + offset, size)
        # The same beside no face, or the patch would give a face away.
        anywhere = rng.random(2) * pixels.shape[::-1]
        reach = (size_of(targets) + size) / 2
        if not (np.abs(anywhere - centre_of(targets)) < reach).all(1).any():
            _paste(rng, picker, pixels, anywhere, size)


def _paste(
    rng: np.random.Generator,
    picker: Picker,
    pixels: np.ndarray,
    centre: np.ndarray,
    size: np.ndarray,
) -> None:
    axes = size * rng.uniform(0.18, 0.48, 2)
    left, top = np.maximum(centre - axes.max(), 0).astype(int)
    right, bottom = np.minimum(centre + axes.max() + 1, pixels.shape[::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    region = pixels[top:bottom, left:right]
    outline = ((centre - (left, top)).tolist(), (2 * axes).tolist(), rng.uniform(0, 180))
    mask = np.zeros_like(region)
    if rng.random() < 0.6:
        cv2.ellipse(mask, outline, (255,), cv2.FILLED)
    else:
        cv2.fillConvexPoly(mask, cv2.boxPoints(outline).astype(np.int32), (255,))
    cover = empty_view(rng, picker, right - left, bottom - top, log_uniform(rng, 0.7, 4))
    weight = cv2.blur(mask, (3, 3)).astype(np.float32) / 255
    region[:] = cv2.blendLinear(cover, region, weight, 1 - weight)
