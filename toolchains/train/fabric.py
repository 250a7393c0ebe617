"""Dresses people in repeated prints, whose small marks in rows pass for a distant crowd."""

from functools import cache

import cv2
import numpy as np

from .labels import IGNORE, UNLABELLED, centre_of, height_of, size_of, taught
from .picker import log_uniform
from .printing import CHARACTERS, FONTS, creased
from .warp import placed, rotation, warp_pixels

SWATCHES, SWATCH_PX, MARK_PX = 300, 256, 12
MARKS_PX = (2.5, 18)  # their height in a view
LEAST_PX = 24
DARK_SHARE = 0.65


def dress(rng: np.random.Generator, pixels: np.ndarray, targets: np.ndarray) -> None:
    """Below a face or a head, if the view has one, and never over any."""
    wearers = taught(targets)
    if len(wearers):
        wearer = wearers[np.argmax(size_of(wearers)[:, 1] * rng.uniform(0.3, 1, len(wearers)))]
        extent = height_of(wearer) * rng.uniform((1.5, 1.8), (3, 3.5))
        centre = centre_of(wearer) + np.array([0, 0.65 * height_of(wearer) + extent[1] / 2])
    else:
        extent = log_uniform(rng, 60, 300) * rng.uniform(0.7, 1.3, 2)
        centre = rng.uniform(0.2, 0.8, 2) * pixels.shape[::-1]
    left, top = np.maximum(centre - extent / 2, 0).astype(int)
    right, bottom = np.minimum(centre + extent / 2, pixels.shape[::-1]).astype(int)
    width, height = right - left, bottom - top
    if min(width, height) < LEAST_PX:
        return
    region = pixels[top:bottom, left:right]
    mask = np.zeros_like(region)
    cv2.ellipse(
        mask, ((width / 2, height / 2), (1.15 * width, 1.05 * height), 0), (255,), cv2.FILLED
    )
    for target in targets[targets[:, IGNORE] != UNLABELLED]:
        x, y, end_x, end_y = np.maximum(target[:4] - (left, top, left - 1, top - 1), 0).astype(int)
        mask[y:end_y, x:end_x] = 0
    weight = cv2.blur(mask, (3, 3)).astype(np.float32) / 255
    region[:] = cv2.blendLinear(_cloth(rng, region), region, weight, 1 - weight)


def _cloth(rng: np.random.Generator, under: np.ndarray) -> np.ndarray:
    """It takes some of its shade from what it covers."""
    mark_px = log_uniform(rng, *MARKS_PX)
    linear = rotation(rng.uniform(-90, 90)) * mark_px / MARK_PX * (rng.uniform(0.6, 1.2), 1)
    matrix = placed(linear, rng.uniform(0, SWATCH_PX, 2), 0)
    height, width = under.shape
    marks = warp_pixels(_swatch(int(rng.integers(SWATCHES))), matrix, width, height, fill=None)
    (marks,) = creased(rng, [cv2.GaussianBlur(marks, (3, 3), rng.uniform(0.3, 1))], 4 * mark_px)
    dark, light = rng.uniform(5, 70), rng.uniform(110, 250)
    ground, ink = (dark, light) if rng.random() < DARK_SHARE else (light, dark)
    shade = cv2.blur(under, (5, 5)).astype(np.float32)
    lit = 1 + rng.uniform(0.2, 1) * (shade - shade.mean()) / 128
    return (
        ((ground + (ink - ground) / 255 * marks.astype(np.float32)) * lit)
        .clip(0, 255)
        .astype(np.uint8)
    )


@cache
def _swatch(number: int) -> np.ndarray:
    """A word, a letter or a blot, in staggered rows."""
    rng = np.random.default_rng(number)
    swatch = np.zeros((SWATCH_PX, SWATCH_PX), np.uint8)
    word, font = "".join(rng.choice(CHARACTERS, rng.integers(1, 8))), int(rng.integers(FONTS))
    scale, line = MARK_PX / 22, int(rng.integers(1, 4))
    is_blot = rng.random() < 0.25
    width = MARK_PX if is_blot else cv2.getTextSize(word, font, scale, line)[0][0]
    step_x, step_y = width + int(MARK_PX * rng.uniform(0.5, 3)), int(MARK_PX * rng.uniform(1.5, 4))
    axes, stagger = rng.integers(3, MARK_PX // 2 + 2, 2).tolist(), rng.uniform(0, step_x)
    for row, y in enumerate(range(MARK_PX, SWATCH_PX, step_y)):
        for x in range(int(row * stagger) % step_x - step_x, SWATCH_PX, step_x):
            if is_blot:
                cv2.ellipse(swatch, (x, y), axes, 0, 0, 360, (255,), 2 * line - 3, cv2.LINE_AA)
            else:
                cv2.putText(swatch, word, (x, y), font, scale, (255,), line, cv2.LINE_AA)
    return swatch
