"""Draws the faces and decoys that views are centred on."""

import math

import numpy as np

from .dataset import Picture
from .decoys import Decoy
from .errors import InputError
from .labels import BOX, IGNORE, LANDMARKS, centre_of, height_of, heights_of, is_in_profile, size_of

LEAST_CHOICE = 50  # faces
PROFILE_WEIGHT = 1.7
DARK_WEIGHT, DARK_SHARE_OF_MEAN = 1.7, 0.8  # for a face so much darker than its picture

Subject = tuple[Picture, np.ndarray]  # a picture and a box in it


class Picker:
    def __init__(self, pictures: list[Picture], decoys: list[Decoy]) -> None:
        self.pictures = pictures
        self.face_free = [picture for picture in pictures if not len(picture.faces)]
        self.decoys = decoys
        self._decoy_score_below = np.cumsum([0.0, *(decoy.score**2 for decoy in decoys)])
        faces = [
            (picture, face, weight)
            for picture in pictures
            for face, weight in zip(picture.faces, _weights(picture), strict=True)
            if not face[IGNORE]
        ]
        if not faces:
            raise InputError("the training pictures hold no labelled face")
        self._faces = sorted(faces, key=lambda entry: height_of(entry[1]))
        self._heights = np.array([height_of(face) for _, face, _ in self._faces])
        self._weight_below = np.cumsum([0.0, *(weight for _, _, weight in self._faces)])

    def face(self, rng: np.random.Generator, least_px: float, most_px: float) -> Subject:
        """A face of such a height, or of the nearest heights where those are few."""
        first, last = np.searchsorted(self._heights, (least_px, most_px))
        if last - first < LEAST_CHOICE:
            first, last = max(first - LEAST_CHOICE, 0), min(last + LEAST_CHOICE, len(self._faces))
        picture, face, _ = self._faces[_draw(rng, self._weight_below, first, last)]
        return picture, face[BOX]

    def decoy(self, rng: np.random.Generator) -> Subject:
        decoy = self.decoys[_draw(rng, self._decoy_score_below, 0, len(self.decoys))]
        return decoy.picture, decoy.box


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _weights(picture: Picture) -> np.ndarray:
    """Favours sharp faces, scarce kinds and landmarks, and keeps crowds from taking over."""
    faces = picture.faces
    weights = np.sqrt(heights_of(faces), dtype=float) / max(len(faces), 1) ** 0.35
    weights[~np.isnan(faces[:, LANDMARKS.start])] *= 2
    weights[is_in_profile(faces)] *= PROFILE_WEIGHT
    is_dark = _brightness(picture) < DARK_SHARE_OF_MEAN * picture.pixels[::8, ::8].mean()
    weights[is_dark] *= DARK_WEIGHT
    return weights


def _brightness(picture: Picture) -> np.ndarray:
    """Of each face: the mean of 25 pixels around its middle."""
    spread = np.mgrid[-2:3, -2:3].reshape(2, -1) / 8
    places = centre_of(picture.faces)[..., None] + size_of(picture.faces)[..., None] * spread
    height, width = picture.pixels.shape
    columns, rows = places.astype(int).swapaxes(0, 1)
    return picture.pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)].mean(1)


def _draw(rng: np.random.Generator, weight_below: np.ndarray, first: int, last: int) -> int:
    """An index from first up to last, by weight."""
    draw = rng.uniform(weight_below[first], weight_below[last])
    return int(np.searchsorted(weight_below, draw, "right")) - 1
