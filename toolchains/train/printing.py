"""Prints bold lettering as clothes bear it: outlined, arched, creased, often under a face."""

import string

import cv2
import numpy as np

from .labels import IGNORE, UNLABELLED, centre_of, height_of, size_of
from .picker import log_uniform

CHARACTERS = list(2 * string.ascii_uppercase + string.ascii_lowercase + string.digits + "OOQDGe@&")
FONTS = 8  # OpenCV numbers its own from zero
LEAST_LETTER_PX = 6


def print_somewhere(rng: np.random.Generator, pixels: np.ndarray, targets: np.ndarray) -> None:
    """On a chest, if the view has a face, and never over a face or a head."""
    targets = targets[targets[:, IGNORE] != UNLABELLED]
    if len(targets):
        face = targets[rng.integers(len(targets))]
        centre = centre_of(face) + height_of(face) * rng.uniform((-0.5, 1.3), (0.5, 2.4))
        letter_px = height_of(face) * log_uniform(rng, 0.15, 0.7)
    else:
        centre = rng.uniform(0.2, 0.8, 2) * pixels.shape[::-1]
        letter_px = log_uniform(rng, 8, 70)
    extent = max(letter_px, LEAST_LETTER_PX) * rng.uniform((2.5, 1.8), (7, 3.5))
    if (np.abs(centre - centre_of(targets)) < (size_of(targets) + extent) / 2).all(1).any():
        return
    left, top = np.maximum(centre - extent / 2, 0).astype(int)
    right, bottom = np.minimum(centre + extent / 2, pixels.shape[::-1]).astype(int)
    if min(right - left, bottom - top) < 2 * LEAST_LETTER_PX:
        return
    region = pixels[top:bottom, left:right]
    shade = cv2.blur(region, (5, 5)).astype(np.float32)
    for mask in creased(rng, _letters(rng, region.shape, letter_px), letter_px):
        ink = (rng.uniform(0, 255) + 0.5 * (shade - shade.mean())).clip(0, 255).astype(np.uint8)
        weight = mask.astype(np.float32) / 255
        region[:] = cv2.blendLinear(ink, region, weight, 1 - weight)


def _letters(rng: np.random.Generator, shape: tuple[int, ...], size_px: float) -> list[np.ndarray]:
    """The masks of the letters' outline, if they have one, and of the letters."""
    mask = np.zeros(shape, np.uint8)
    rows, font = int(rng.integers(1, 3)), int(rng.integers(FONTS))
    for row in range(rows):
        text = "".join(rng.choice(CHARACTERS, rng.integers(2, 8)))
        scale = size_px / 22 * (rng.uniform(0.5, 1) if row else 1)
        (width, height), _ = cv2.getTextSize(text, font, scale, 1)
        origin = ((shape[1] - width) // 2, int(shape[0] * (row + 1) / (rows + 1) + height / 2))
        cv2.putText(mask, text, origin, font, scale, (255,), 1, cv2.LINE_AA)
    sides = 1 + (size_px * rng.uniform(0, 0.2, 2)).astype(int)
    stroke, outline = (np.ones((side, side), np.uint8) for side in sides)
    letters = cv2.dilate(mask, stroke)
    return [cv2.dilate(letters, outline), letters] if rng.random() < 0.5 else [letters]


def creased(rng: np.random.Generator, masks: list[np.ndarray], size_px: float) -> list[np.ndarray]:
    height, width = masks[0].shape
    rows, columns = np.indices((height, width), np.float32)
    folds = (size_px * 0.13 * rng.standard_normal((3, 6, 2))).astype(np.float32)
    shift = cv2.resize(folds, (width, height), interpolation=cv2.INTER_CUBIC)
    across = columns / width - 0.5
    rows += shift[..., 1] + size_px * (rng.uniform(-1, 1) - rng.uniform(0, 2.5) * across) * across
    columns += shift[..., 0]
    return [cv2.remap(mask, columns, rows, cv2.INTER_LINEAR) for mask in masks]
