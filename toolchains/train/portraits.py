"""Shrinks large faces and heads and sets them apart: else small ones are seen only in crowds."""

import math

import numpy as np

from .backgrounds import background, empty_view
from .labels import IGNORE, centre_of, height_of, no_targets
from .picker import Picker, log_uniform
from .pose import random_pose
from .warp import View, warp_picture, warp_targets

CELLS_PX = (64, 96, 128)  # a face is at most a third as high
LONE_CELLS_PX = (*CELLS_PX, 256)
LONE_PITCH_PX = 320
ROLLED_SHARE = 0.75
EMPTY_SHARE = 0.25
SMALLEST_PX = 13
LEAST_SOURCE_PX = 44


def packed_portraits(
    rng: np.random.Generator, picker: Picker, width: int, height: int, cell_px: int
) -> View:
    view, fill = _backdrop(rng, picker, width, height)
    return _scatter(rng, picker, view, fill, cell_px, cell_px)


def lone_portraits(rng: np.random.Generator, picker: Picker, size: int) -> View:
    """The network sees far, and would learn that a face with no other near it is none."""
    view, fill = _backdrop(rng, picker, size, size)
    pitch_px = min(LONE_PITCH_PX, size)
    return _scatter(rng, picker, view, fill, min(rng.choice(LONE_CELLS_PX), pitch_px), pitch_px)


def _backdrop(
    rng: np.random.Generator, picker: Picker, width: int, height: int
) -> tuple[View, int]:
    """Also returns the gray for what a portrait's picture leaves bare."""
    fill = int(rng.integers(256))
    if rng.random() < 0.5:
        return background(rng, picker, width, height), fill
    return (np.full((height, width), fill, np.uint8), no_targets()), fill


def _scatter(
    rng: np.random.Generator, picker: Picker, view: View, fill: int, cell_px: int, pitch_px: int
) -> View:
    """Puts one portrait somewhere in each square of a grid."""
    backdrop, tables = view[0], [view[1]]
    for top in range(0, backdrop.shape[0] - pitch_px + 1, pitch_px):
        for left in range(0, backdrop.shape[1] - pitch_px + 1, pitch_px):
            pixels, targets = _portrait(rng, picker, cell_px, fill)
            rows, columns = pixels.shape
            x = left + rng.integers(pitch_px - columns + 1)
            y = top + rng.integers(pitch_px - rows + 1)
            backdrop[y : y + rows, x : x + columns] = pixels
            targets[:, :IGNORE] += (x, y) * 7
            tables.append(targets)
    return backdrop, np.concatenate(tables)


def _portrait(rng: np.random.Generator, picker: Picker, cell_px: int, fill: int) -> View:
    face_px = log_uniform(rng, SMALLEST_PX, cell_px / 3)
    extent = np.minimum(face_px * rng.uniform(1.4, 6, 2), cell_px).astype(int)
    width, height = extent.tolist()
    # Other things get the same frame, or the frame would give a face away.
    if picker.empty and rng.random() < EMPTY_SHARE:
        return empty_view(rng, picker, width, height, log_uniform(rng, 0.12, 1)), no_targets()
    picture, box = picker.subject(rng, picker.kind(rng), max(LEAST_SOURCE_PX, face_px), math.inf)
    matrix = random_pose(rng, face_px / height_of(box), centre_of(box), extent / 2, ROLLED_SHARE)
    pixels = warp_picture(picture, matrix, width, height, fill)
    return pixels, warp_targets(picture.targets, matrix, width, height)
