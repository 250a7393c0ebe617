"""Gives heads the long, fair and covered hair, seen from behind, that the pictures mostly lack."""

import math
from functools import cache

import cv2
import numpy as np

from .labels import (
    FACE,
    HEAD,
    IGNORE,
    KIND,
    UNLABELLED,
    centre_of,
    heights_of,
    holds_face,
    of_kind,
    size_of,
)
from .picker import log_uniform
from .warp import placed, rotation, warp_pixels
from .wigs import HEAD_CENTRE, HEAD_SIZE, draw_wig

WIGS = 700
LEAST_PX = 20
MOST_PER_VIEW = 3
KEPT_SHARE, BLEACHED_SHARE = 0.45, 0.4  # of the heads that show no face, and of the rest of them
DARK_SHARE = 0.5
ASIDE_SHARE = 0.3  # of the wigs: these leave an edge of the face bare
CONTROL_SHARE = 0.5


def restyle(
    rng: np.random.Generator, pixels: np.ndarray, targets: np.ndarray, down: np.ndarray
) -> np.ndarray:
    """Returns the targets that are left. `down` is the way that hair hangs in the view."""
    roll = math.degrees(math.atan2(-down[0], down[1]))
    is_fit = (targets[:, KIND] == HEAD) & (targets[:, IGNORE] == 0)
    fit = np.flatnonzero(is_fit & (heights_of(targets) >= LEAST_PX))
    # Large heads first, and seldom more than a third of a group.
    ranked = fit[np.argsort(-heights_of(targets[fit]) * rng.uniform(0.5, 1, len(fit)))]
    is_gone = np.zeros(len(targets), bool)
    for index in ranked[: min(1 + len(fit) // 4, MOST_PER_VIEW)]:
        head = targets[index]
        if head[IGNORE]:
            continue
        shows_face = holds_face(head[None], of_kind(targets, FACE)).any()
        if not shows_face and rng.random() < KEPT_SHARE:
            continue
        if not shows_face and rng.random() < BLEACHED_SHARE and _bleach(rng, pixels, head):
            continue
        is_aside = rng.random() < ASIDE_SHARE
        is_hidden = _put_wig(rng, pixels, head, roll, is_aside, centre_of(targets))
        is_hidden &= (targets[:, IGNORE] != UNLABELLED) & (np.arange(len(targets)) != index)
        targets[is_hidden, IGNORE] = 1
        if not is_aside:
            is_gone |= is_hidden & (targets[:, KIND] == FACE) & holds_face(head[None], targets)[0]
        if rng.random() < CONTROL_SHARE:
            _put_strands(rng, pixels, targets, size_of(head))
    return targets[~is_gone]


@cache
def _wig(number: int) -> np.ndarray:
    return draw_wig(np.random.default_rng(number))


def _put_wig(
    rng: np.random.Generator,
    pixels: np.ndarray,
    head: np.ndarray,
    roll: float,
    is_aside: bool,
    places: np.ndarray,
) -> np.ndarray:
    """Returns which of the places it hides."""
    side = rng.choice([-1, 1])
    linear = rotation(roll + rng.normal(0, 6)) * size_of(head) / HEAD_SIZE * (side, 1)
    centre = centre_of(head)
    if is_aside:
        centre = centre + linear[:, 0] * HEAD_SIZE[0] * rng.uniform(0.06, 0.16)
        linear[:, 0] *= 0.85
    wig = _wig(int(rng.integers(WIGS)))
    matrix = placed(linear, HEAD_CENTRE, centre)
    _paste(rng, pixels, wig, matrix)
    columns, rows = ((places - matrix[:, 2]) @ np.linalg.inv(linear).T).astype(int).T
    return wig[rows.clip(0, len(wig) - 1), columns.clip(0, wig.shape[1] - 1), 1] > 128


def _put_strands(
    rng: np.random.Generator, pixels: np.ndarray, targets: np.ndarray, size: np.ndarray
) -> None:
    """The same texture in no head's shape, or the texture would give a head away."""
    centre = rng.random(2) * pixels.shape[::-1]
    if (np.abs(centre - centre_of(targets)) < size_of(targets) / 2 + 1.5 * size).all(1).any():
        return
    ends = _wig(int(rng.integers(WIGS)))[int(HEAD_CENTRE[1]) :]
    linear = rotation(rng.uniform(-60, 60)) * size / HEAD_SIZE * rng.uniform(0.6, 1.8, 2)
    _paste(rng, pixels, ends, placed(linear, np.array(ends.shape[1::-1]) / (2, 4), centre))


def _paste(
    rng: np.random.Generator, pixels: np.ndarray, wig: np.ndarray, matrix: np.ndarray
) -> None:
    height, width = wig.shape[:2]
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]]) @ matrix.T
    left, top = np.maximum(corners.min(0), 0).astype(int)
    right, bottom = np.minimum(corners.max(0), pixels.shape[::-1]).astype(int)
    if right <= left or bottom <= top:
        return
    region = pixels[top:bottom, left:right]
    within = matrix - [[0, 0, left], [0, 0, top]]
    level = log_uniform(rng, 3, 50) if rng.random() < DARK_SHARE else rng.uniform(50, 190)
    shade, cover = cv2.split(wig)
    hair = warp_pixels(shade, within, right - left, bottom - top, fill=128)
    weight = warp_pixels(cover, within, right - left, bottom - top).astype(np.float32) / 255
    region[:] = cv2.blendLinear(
        cv2.convertScaleAbs(hair, alpha=level / 128), region, weight, 1 - weight
    )


def _bleach(rng: np.random.Generator, pixels: np.ndarray, head: np.ndarray) -> bool:
    """Lightens dark hair, which keeps its real outline. False where it has no lighter ground."""
    size = size_of(head) * (1.3, rng.uniform(1.25, 1.8))
    corner = np.array([centre_of(head)[0] - size[0] / 2, head[1] - 0.1 * size[1]])
    left, top = np.maximum(corner, 0).astype(int)
    right, bottom = np.minimum(corner + size, pixels.shape[::-1]).astype(int)
    region = pixels[top:bottom, left:right]
    if min(region.shape) < 4:
        return False
    rows, columns = np.ogrid[top:bottom, left:right]
    across, below = 2 * (columns - corner[0]) / size[0] - 1, 2 * (rows - corner[1]) / size[1] - 1
    dark, ground = int(np.quantile(region[::2, ::2], 0.2)), int(np.median(region[0]))
    lift = rng.uniform(0.3, 0.8) * (ground - dark)
    if lift < 25:
        return False
    # The curve keeps rising, or the hair's edge would get a bright rim.
    darkness = ((ground - region.astype(np.float32)) / (ground - dark)).clip(0, 1)
    weight = (3 * (1 - across**2 - below**2)).clip(0, 1) * darkness
    grain = rng.standard_normal((4, int(log_uniform(rng, 10, 40))), np.float32)
    strands = cv2.resize(grain, region.shape[::-1], interpolation=cv2.INTER_CUBIC)
    region[:] = (region + weight * lift * (1 + rng.uniform(0, 0.25) * strands)).clip(0, 255)
    return True
