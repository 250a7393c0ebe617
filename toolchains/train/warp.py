"""Moves a picture and its targets into a view."""

import math

import cv2
import numpy as np

from .dataset import Picture
from .labels import (
    BOX,
    HEAD,
    HEAD_OVER_FACE,
    IGNORE,
    KIND,
    LANDMARKS,
    MIRRORED_LANDMARKS,
    UNLABELLED,
    centre_of,
    heights_of,
    size_of,
)

SMALLEST_TAUGHT_PX, SMALLEST_TAUGHT_HEAD_PX = 7, 13
LEAST_VISIBLE_FACE, LEAST_VISIBLE_HEAD = 0.5, 0.4
# Enlarged, a face of so few pixels is a blot, and would teach that blots are faces.
SMALLEST_ENLARGED_PX = 12
ENLARGED_ZOOM = 1.5
KEPT_HALVES = 3

Fill = int | np.ndarray | None  # a gray value, pixels to draw on, or the picture mirrored
View = tuple[np.ndarray, np.ndarray]  # pixels and targets


def rotation(degrees: float) -> np.ndarray:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])


def placed(linear: np.ndarray, source: np.ndarray, destination: np.ndarray | float) -> np.ndarray:
    """The 2x3 matrix with this linear part that takes one point to the other."""
    return np.column_stack([linear, destination - linear @ source])


def keep_halves(picture: Picture) -> None:
    picture.halves, pixels = [], picture.pixels
    while len(picture.halves) < KEPT_HALVES and min(pixels.shape) > 1:
        pixels = _halved(pixels)
        picture.halves.append(pixels)


def warp_picture(
    picture: Picture, matrix: np.ndarray, width: int, height: int, fill: Fill
) -> np.ndarray:
    """As warp_pixels, from the halves that the picture keeps."""
    level = min(max(math.ceil(-math.log2(_zoom(matrix))) - 1, 0), len(picture.halves))
    pixels = picture.halves[level - 1] if level else picture.pixels
    return warp_pixels(pixels, matrix * (2**level, 2**level, 1), width, height, fill)


def warp_pixels(
    pixels: np.ndarray, matrix: np.ndarray, width: int, height: int, fill: Fill = 0
) -> np.ndarray:
    """Applies a 2x3 matrix, in coordinates whose origin is the first pixel's outer corner."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    while _zoom(linear) < 0.5 and min(pixels.shape) > 1:  # interpolation aliases below half size
        pixels, linear = _halved(pixels), linear * 2
    between_centres = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
    if isinstance(fill, np.ndarray):
        border = cv2.BORDER_TRANSPARENT
        return cv2.warpAffine(pixels, between_centres, (width, height), fill, borderMode=border)
    border = cv2.BORDER_REFLECT if fill is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(
        pixels, between_centres, (width, height), borderMode=border, borderValue=(fill or 0,)
    )


def warp_targets(targets: np.ndarray, matrix: np.ndarray, width: int, height: int) -> np.ndarray:
    """Moves targets into a view. Those mostly cut off, or too small, become ignored."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    centre = centre_of(targets) @ linear.T + shift
    is_head, is_region = targets[:, KIND] == HEAD, targets[:, IGNORE] == UNLABELLED
    # A face or a head is an ellipse: a box around its rotated corners would be too loose.
    half = np.sqrt((size_of(targets) / 2) ** 2 @ (linear**2).T)
    half[is_region] = size_of(targets[is_region]) / 2 @ np.abs(linear).T
    # The box stays whole, so that it keeps its size and centre as it leaves the frame.
    box = np.hstack([centre - half, centre + half])
    inside = np.clip(box, 0, (width, height) * 2)
    visible = size_of(inside).prod(1) / (4 * half.prod(1))
    landmarks = targets[:, LANDMARKS].reshape(-1, 5, 2) @ linear.T + shift
    if np.linalg.det(linear) < 0:
        landmarks = landmarks[:, MIRRORED_LANDMARKS]

    moved = targets.copy()
    moved[:, BOX] = np.where(is_region[:, None], inside, box)
    moved[:, LANDMARKS] = landmarks.reshape(-1, 10)
    scale = np.where(is_head, HEAD_OVER_FACE, 1)
    face_px = 2 * half[:, 1] / scale
    unfit = visible < np.where(is_head, LEAST_VISIBLE_HEAD, LEAST_VISIBLE_FACE)
    unfit |= 2 * half[:, 1] < np.where(is_head, SMALLEST_TAUGHT_HEAD_PX, SMALLEST_TAUGHT_PX)
    if _zoom(matrix) > ENLARGED_ZOOM:
        unfit |= heights_of(targets) < SMALLEST_ENLARGED_PX * scale
    moved[:, IGNORE] = np.maximum(targets[:, IGNORE], unfit)
    return moved[(visible > np.where(is_region, 0, 0.15)) & (face_px > SMALLEST_TAUGHT_PX / 2)]


def ignore(targets: np.ndarray, chosen: np.ndarray | bool = True) -> None:
    targets[:, IGNORE] = np.maximum(targets[:, IGNORE], chosen)


def _zoom(matrix: np.ndarray) -> float:
    return math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))


def _halved(pixels: np.ndarray) -> np.ndarray:
    even = pixels[: pixels.shape[0] & ~1, : pixels.shape[1] & ~1]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
