"""Draws the faces and decoys that views are centred on."""

import math

import numpy as np

from .dataset import Picture
from .decoys import Decoy
from .errors import InputError
from .labels import BOX, IGNORE, LANDMARKS, height_of

LEAST_CHOICE = 50  # faces

Subject = tuple[Picture, np.ndarray]  # a picture and a box in it


class Picker:
    def __init__(self, pictures: list[Picture], decoys: list[Decoy]) -> None:
        self.pictures = pictures
        self.face_free = [picture for picture in pictures if not len(picture.faces)]
        self.decoys = decoys
        self._decoy_score_below = np.cumsum([0.0, *(decoy.score for decoy in decoys)])
        faces = [(p, face) for p in pictures for face in p.faces if not face[IGNORE]]
        if not faces:
            raise InputError("the training pictures hold no labelled face")
        self._faces = sorted(faces, key=lambda pair: height_of(pair[1]))
        self._heights = np.array([height_of(face) for _, face in self._faces])
        self._weight_below = np.cumsum([0.0, *(_weight(*pair) for pair in self._faces)])

    def face(self, rng: np.random.Generator, least_px: float, most_px: float) -> Subject:
        """A face of such a height, or of the nearest heights where those are few."""
        first, last = np.searchsorted(self._heights, (least_px, most_px))
        if last - first < LEAST_CHOICE:
            first, last = max(first - LEAST_CHOICE, 0), min(last + LEAST_CHOICE, len(self._faces))
        picture, face = self._faces[_draw(rng, self._weight_below, first, last)]
        return picture, face[BOX]

    def decoy(self, rng: np.random.Generator) -> Subject:
        decoy = self.decoys[_draw(rng, self._decoy_score_below, 0, len(self.decoys))]
        return decoy.picture, decoy.box


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _weight(picture: Picture, face: np.ndarray) -> float:
    """Favours sharp faces and those with landmarks, and keeps crowds from taking over."""
    has_landmarks = not math.isnan(face[LANDMARKS.start])
    return math.sqrt(height_of(face)) * (2 if has_landmarks else 1) / len(picture.faces) ** 0.35


def _draw(rng: np.random.Generator, weight_below: np.ndarray, first: int, last: int) -> int:
    """An index from first up to last, by weight."""
    draw = rng.uniform(weight_below[first], weight_below[last])
    return int(np.searchsorted(weight_below, draw, "right")) - 1
