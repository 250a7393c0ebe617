"""Draws the faces, heads and decoys that views are centred on."""

import math
from collections.abc import Callable

import numpy as np

from .dataset import Picture
from .decoys import Decoy
from .errors import InputError
from .labels import (
    BOX,
    FACE,
    HEAD,
    LANDMARKS,
    centre_of,
    heights_of,
    holds_face,
    is_in_profile,
    of_kind,
    size_of,
    taught,
)

HEAD_SHARE = 0.34  # of the subjects
LEAST_CHOICE = 50  # subjects
PROFILE_WEIGHT = 1.7
DARK_WEIGHT, DARK_SHARE_OF_MEAN = 1.7, 0.8  # for a face so much darker than its picture
TURNED_AWAY_WEIGHT = 2.0
HEADS_ALONE_WEIGHT = 3.0  # no view of a face teaches most of such a picture

Subject = tuple[Picture, np.ndarray]  # a picture and a box in it


class _Pool:
    """The targets of one kind, by height."""

    def __init__(
        self, pictures: list[Picture], kind: int, weigh: Callable[[Picture, np.ndarray], np.ndarray]
    ) -> None:
        tables = [taught(of_kind(picture.targets, kind)) for picture in pictures]
        boxes = np.concatenate(tables)[:, BOX]
        order = np.argsort(heights_of(boxes), kind="stable")
        weights = np.concatenate(list(map(weigh, pictures, tables)))
        self.boxes = boxes[order]
        self.heights = heights_of(self.boxes).astype(float)
        self.owners = np.repeat(np.arange(len(tables)), list(map(len, tables)))[order]
        self.weight_below = np.cumsum(np.append(0.0, weights[order]))


class Picker:
    def __init__(self, pictures: list[Picture], decoys: list[Decoy]) -> None:
        if not any(len(taught(picture.targets)) for picture in pictures):
            raise InputError("the training pictures hold no labelled face or head")
        self.pictures = pictures
        self.empty = [picture for picture in pictures if picture.is_empty]
        self.decoys = decoys
        self._decoy_score_below = np.cumsum([0.0, *(decoy.score**2 for decoy in decoys)])
        self._pools = _Pool(pictures, FACE, _face_weights), _Pool(pictures, HEAD, _head_weights)

    def kind(self, rng: np.random.Generator) -> int:
        kind, other = (HEAD, FACE) if rng.random() < HEAD_SHARE else (FACE, HEAD)
        return kind if len(self._pools[kind].boxes) else other

    def subject(
        self, rng: np.random.Generator, kind: int, least_px: float, most_px: float
    ) -> Subject:
        """One of such a height, or of the nearest heights where those are few."""
        pool = self._pools[kind]
        first, last = np.searchsorted(pool.heights, (least_px, most_px))
        if last - first < LEAST_CHOICE:
            first, last = max(first - LEAST_CHOICE, 0), min(last + LEAST_CHOICE, len(pool.boxes))
        index = _draw(rng, pool.weight_below, first, last)
        return self.pictures[pool.owners[index]], pool.boxes[index]

    def decoy(self, rng: np.random.Generator) -> Subject:
        decoy = self.decoys[_draw(rng, self._decoy_score_below, 0, len(self.decoys))]
        return decoy.picture, decoy.box


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _face_weights(picture: Picture, faces: np.ndarray) -> np.ndarray:
    """Favours sharp faces, scarce kinds and landmarks, and keeps crowds from taking over."""
    weights = np.sqrt(heights_of(faces), dtype=float) / max(len(faces), 1) ** 0.35
    weights[~np.isnan(faces[:, LANDMARKS.start])] *= 2
    weights[is_in_profile(faces)] *= PROFILE_WEIGHT
    is_dark = _brightness(picture, faces) < DARK_SHARE_OF_MEAN * picture.pixels[::8, ::8].mean()
    weights[is_dark] *= DARK_WEIGHT
    return weights


def _head_weights(picture: Picture, heads: np.ndarray) -> np.ndarray:
    """Favours heads that show no face, since the views of faces teach the others."""
    weights = np.sqrt(heights_of(heads), dtype=float) / max(len(heads), 1) ** 0.5
    weights[~holds_face(heads, picture.faces).any(1)] *= TURNED_AWAY_WEIGHT
    return weights * (1 if FACE in picture.labelled else HEADS_ALONE_WEIGHT)


def _brightness(picture: Picture, faces: np.ndarray) -> np.ndarray:
    """Of each face: the mean of 25 pixels around its middle."""
    spread = np.mgrid[-2:3, -2:3].reshape(2, -1) / 8
    places = centre_of(faces)[..., None] + size_of(faces)[..., None] * spread
    height, width = picture.pixels.shape
    columns, rows = places.astype(int).swapaxes(0, 1)
    return picture.pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)].mean(1)


def _draw(rng: np.random.Generator, weight_below: np.ndarray, first: int, last: int) -> int:
    """An index from first up to last, by weight."""
    draw = rng.uniform(weight_below[first], weight_below[last])
    return int(np.searchsorted(weight_below, draw, "right")) - 1
