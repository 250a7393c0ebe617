"""Moves a picture and its faces into a view."""

import math

import cv2
import numpy as np

from .dataset import Picture
from .labels import (
    BOX,
    FACE_COLUMNS,
    IGNORE,
    LANDMARKS,
    MIRRORED_LANDMARKS,
    centre_of,
    heights_of,
    size_of,
)

SMALLEST_TAUGHT_PX = 7
# Enlarged, a face of so few pixels is a blot, and would teach that blots are faces.
SMALLEST_ENLARGED_PX = 12
ENLARGED_ZOOM = 1.5
KEPT_HALVES = 3

Fill = int | np.ndarray | None  # a gray value, pixels to draw on, or the picture mirrored
View = tuple[np.ndarray, np.ndarray]  # pixels and faces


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


def warp_faces(faces: np.ndarray, matrix: np.ndarray, width: int, height: int) -> np.ndarray:
    """Moves faces into a view. Those mostly cut off, or too small to learn from, become ignored."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    centre = centre_of(faces) @ linear.T + shift
    # A face is an ellipse: a box around its rotated corners would be too loose.
    half = np.sqrt((size_of(faces) / 2) ** 2 @ (linear**2).T)
    # The box stays whole, so that it keeps its size and centre as a face leaves the frame.
    box = np.hstack([centre - half, centre + half])
    inside = np.clip(box, 0, (width, height) * 2)
    visible = (inside[:, 2:] - inside[:, :2]).prod(1) / (4 * half.prod(1))
    landmarks = faces[:, LANDMARKS].reshape(-1, 5, 2) @ linear.T + shift
    if np.linalg.det(linear) < 0:
        landmarks = landmarks[:, MIRRORED_LANDMARKS]

    moved = np.empty((len(faces), FACE_COLUMNS), np.float32)
    moved[:, BOX] = box
    moved[:, LANDMARKS] = landmarks.reshape(-1, 10)
    face_px = 2 * half[:, 1]
    moved[:, IGNORE] = (faces[:, IGNORE] > 0) | (visible < 0.5) | (face_px < SMALLEST_TAUGHT_PX)
    if _zoom(matrix) > ENLARGED_ZOOM:
        moved[heights_of(faces) < SMALLEST_ENLARGED_PX, IGNORE] = 1
    return moved[(visible > 0.15) & (face_px > SMALLEST_TAUGHT_PX / 2)]


def _zoom(matrix: np.ndarray) -> float:
    return math.sqrt(abs(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] * matrix[1, 0]))


def _halved(pixels: np.ndarray) -> np.ndarray:
    even = pixels[: pixels.shape[0] & ~1, : pixels.shape[1] & ~1]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
