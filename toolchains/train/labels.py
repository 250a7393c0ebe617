"""Parses and checks labels.jsonl."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

# A face is one row of floats. Landmarks that nobody labelled are NaN.
BOX = slice(0, 4)  # left, top, right, bottom
LANDMARKS = slice(4, 14)
IGNORE = 14
FACE_COLUMNS = 15
MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
PROFILE_EYE_DISTANCE = 0.5  # of that from the eyes to the mouth, which it equals from the front


@dataclass
class Label:
    file: str
    faces: np.ndarray
    size: tuple[float, float] | None  # width and height, where the line states them
    origin: str  # file and line, for messages


def centre_of(faces: np.ndarray) -> np.ndarray:
    return (faces[..., 0:2] + faces[..., 2:4]) / 2


def size_of(faces: np.ndarray) -> np.ndarray:
    return faces[..., 2:4] - faces[..., 0:2]


def heights_of(faces: np.ndarray) -> np.ndarray:
    return faces[..., 3] - faces[..., 1]


def height_of(face: np.ndarray) -> float:
    return float(heights_of(face))


def is_in_profile(faces: Any) -> Any:
    """For arrays and tensors alike. False for a face without landmarks."""
    left_eye, right_eye, _, left_mouth, right_mouth = (
        faces[..., start : start + 2] for start in range(LANDMARKS.start, LANDMARKS.stop, 2)
    )
    across, down = right_eye - left_eye, (left_mouth + right_mouth - left_eye - right_eye) / 2
    return (across**2).sum(-1) < PROFILE_EYE_DISTANCE**2 * (down**2).sum(-1)


def parse_labels(content: bytes, name: str) -> list[Label]:
    labels = []
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        origin = f"{name}:{number}"
        try:
            row = json.loads(line)
        except ValueError as error:
            raise InputError(f"{origin}: not JSON: {error}") from error
        labels.append(_parse_row(row, origin))
    return labels


def _parse_row(row: object, origin: str) -> Label:
    if not isinstance(row, dict) or not isinstance(row.get("file"), str):
        raise InputError(f'{origin}: each line must be an object that names its "file"')
    if not isinstance(row.get("faces"), list):
        raise InputError(f'{origin}: "faces" must be a list, [] for a picture without faces')
    size = (row.get("width"), row.get("height"))
    faces = [_parse_face(face, f"{origin}: face {n}") for n, face in enumerate(row["faces"], 1)]
    table = np.array(faces, np.float32).reshape(-1, FACE_COLUMNS)
    stated = (row["width"], row["height"]) if _are_numbers(list(size), 2) else None
    return Label(row["file"], table, stated, origin)


def _parse_face(face: object, origin: str) -> list[float]:
    if not isinstance(face, dict) or not _are_numbers(face.get("box"), 4):
        raise InputError(f'{origin}: "box" must be four numbers: x, y, width, height')
    x, y, width, height = face["box"]
    if width <= 0 or height <= 0:
        raise InputError(f"{origin}: the box's width and height must be positive")
    points = face.get("landmarks")
    if points is None:
        landmarks = [math.nan] * 10
    elif isinstance(points, list) and len(points) == 5 and all(_are_numbers(p, 2) for p in points):
        landmarks = [value for point in points for value in point]
    else:
        raise InputError(f'{origin}: "landmarks" must be five [x, y] pairs')
    ignore = face.get("ignore", False)
    if ignore not in (True, False):
        raise InputError(f'{origin}: "ignore" must be true or false')
    return [x, y, x + width, y + height, *landmarks, float(ignore)]


def _are_numbers(values: object, count: int) -> bool:
    # The bound also refuses NaN and infinity, which Python's JSON reader lets through.
    return (
        isinstance(values, list)
        and len(values) == count
        and all(type(value) in (int, float) and abs(value) < 1e9 for value in values)
    )
