"""Parses and checks labels.jsonl."""

import json
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .errors import InputError

# A target, which is a face or a head, is one row of floats. Landmarks that nobody labelled are NaN.
BOX = slice(0, 4)  # left, top, right, bottom
LANDMARKS = slice(4, 14)
IGNORE = 14
KIND = 15
COLUMNS = 16
FACE, HEAD = 0, 1  # kinds
KEYS = ("faces", "heads")  # of each kind, in a line
UNLABELLED = 2  # in IGNORE: the box is a region, which may hold any number of that kind
HEAD_OVER_FACE = 1.4  # in size, roughly
MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
PROFILE_EYE_DISTANCE = 0.5  # of that from the eyes to the mouth, which it equals from the front


@dataclass
class Label:
    file: str
    tables: dict[int, np.ndarray]  # the targets of each kind that is labelled
    size: tuple[float, float] | None  # width and height, where the line states them
    origin: str  # file and line, for messages

    @property
    def is_face_free(self) -> bool:
        return FACE in self.tables and not len(self.tables[FACE])


def no_targets() -> np.ndarray:
    return np.empty((0, COLUMNS), np.float32)


def targets_at(boxes: np.ndarray, kind: int, ignore: int = 0) -> np.ndarray:
    targets = np.full((len(boxes), COLUMNS), np.nan, np.float32)
    targets[:, BOX], targets[:, IGNORE], targets[:, KIND] = boxes[:, BOX], ignore, kind
    return targets


def of_kind(targets: np.ndarray, kind: int) -> np.ndarray:
    """Without the unlabelled regions."""
    return targets[(targets[:, KIND] == kind) & (targets[:, IGNORE] != UNLABELLED)]


def taught(targets: np.ndarray) -> np.ndarray:
    return targets[targets[:, IGNORE] == 0]


def holds_face(heads: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """[heads, faces]: whether the face lies in the head, and is of a size to be its own."""
    offset = np.abs(centre_of(heads)[:, None] - centre_of(faces)) / size_of(heads)[:, None]
    share = heights_of(faces) / heights_of(heads)[:, None]
    return (offset < 0.5).all(-1) & (share > 0.35) & (share < 1.25)


def centre_of(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 0:2] + boxes[..., 2:4]) / 2


def size_of(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:4] - boxes[..., 0:2]


def heights_of(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 3] - boxes[..., 1]


def height_of(box: np.ndarray) -> float:
    return float(heights_of(box))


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
    tables = {}
    for kind, key in enumerate(KEYS):
        if key not in row:
            continue
        if not isinstance(row[key], list):
            raise InputError(f'{origin}: "{key}" must be a list, [] for a picture without {key}')
        numbered = enumerate(row[key], 1)
        rows = [[*_parse_target(each, f"{origin}: {key[:-1]} {n}"), kind] for n, each in numbered]
        tables[kind] = np.array(rows, np.float32).reshape(-1, COLUMNS)
    if not tables:
        raise InputError(f'{origin}: needs "faces", "heads" or both, [] for a picture with none')
    size = (row.get("width"), row.get("height"))
    stated = (row["width"], row["height"]) if _are_numbers(list(size), 2) else None
    return Label(row["file"], tables, stated, origin)


def _parse_target(target: object, origin: str) -> list[float]:
    if not isinstance(target, dict) or not _are_numbers(target.get("box"), 4):
        raise InputError(f'{origin}: "box" must be four numbers: x, y, width, height')
    x, y, width, height = target["box"]
    if width <= 0 or height <= 0:
        raise InputError(f"{origin}: the box's width and height must be positive")
    points = target.get("landmarks")
    if points is None:
        landmarks = [math.nan] * 10
    elif isinstance(points, list) and len(points) == 5 and all(_are_numbers(p, 2) for p in points):
        landmarks = [value for point in points for value in point]
    else:
        raise InputError(f'{origin}: "landmarks" must be five [x, y] pairs')
    ignore = target.get("ignore", False)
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
