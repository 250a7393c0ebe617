"""Cuts training crops: mosaics of four views or sets of portraits, and close-ups of one face."""

import math

import cv2
import numpy as np

from .backgrounds import background, face_free, no_faces
from .dataset import Picture
from .decoys import Decoy
from .degrade import add_detail, degrade
from .labels import IGNORE, centre_of, height_of
from .occlusion import cover_faces
from .picker import Picker, log_uniform
from .warp import Fill, View, keep_halves, warp_faces, warp_picture

CLOSE_UP_SHARE = 0.22
FACE_FREE_CROP_SHARE = 0.15
FACE_FREE_VIEW_SHARE = 0.08  # within the other crops
ROLLED_SHARE = 0.35
MAX_ROLL_DEGREES = 42
UPRIGHT_DEGREES = 6
SMALLEST_TARGET_PX = 10
BACKDROP_SHARE = 0.6  # of the views that their picture leaves partly bare
CUT_SHARE = 0.15
PORTRAIT_VIEW_SHARE = 0.2
PORTRAIT_CELLS_PX = (64, 96, 128)
PORTRAIT_ROLLED_SHARE = 0.75
PORTRAIT_FACE_FREE_SHARE = 0.25
SMALLEST_PORTRAIT_PX = 13
PORTRAIT_SOURCE_PX = 44  # the least height of a face that is shrunk to a portrait


class CropSampler:
    def __init__(self, pictures: list[Picture], size: int, decoys: list[Decoy]) -> None:
        self.size = size
        self._picker = Picker(pictures, decoys)
        for picture in pictures:
            keep_halves(picture)

    def sample(self, rng: np.random.Generator) -> View:
        """Returns a crop and its faces."""
        size = self.size
        empty = rng.random() < FACE_FREE_CROP_SHARE
        if rng.random() < CLOSE_UP_SHARE:
            target = log_uniform(rng, 0.22 * size, rng.choice([0.6, 1.1]) * size)
            crop, faces = self._view(rng, size, size, target, empty)
            if rng.random() < 0.7:
                crop = add_detail(rng, crop, self._texture(rng))
            return degrade(rng, crop, faces), faces

        crop = np.empty((size, size), np.uint8)
        x, y = (int(value) for value in rng.uniform(0.3, 0.7, 2) * size)
        tables = []
        for left, right in ((0, x), (x, size)):
            for top, bottom in ((0, y), (y, size)):
                tile, faces = self._tile(rng, right - left, bottom - top, empty)
                crop[top:bottom, left:right] = degrade(rng, tile, faces)
                faces[:, :IGNORE] += (left, top) * 7
                tables.append(faces)
        return crop, np.concatenate(tables)

    def _tile(self, rng: np.random.Generator, width: int, height: int, empty: bool) -> View:
        cell_px = int(rng.choice(PORTRAIT_CELLS_PX))
        if not empty and rng.random() < PORTRAIT_VIEW_SHARE and min(width, height) >= cell_px:
            return self._portraits(rng, width, height, cell_px)
        target = log_uniform(rng, SMALLEST_TARGET_PX, 0.8 * min(width, height))
        return self._view(rng, width, height, target, empty)

    def _view(
        self, rng: np.random.Generator, width: int, height: int, face_px: float, empty: bool
    ) -> View:
        # Prefer faces near the wanted size. Large ones are scarce, so they are enlarged further.
        smallest = min(face_px / 1.5, max(face_px / 5.5, 60))
        picture, box = self._picker.face(rng, smallest, 2.5 * face_px)
        zoom = face_px / height_of(box)
        if empty or rng.random() < FACE_FREE_VIEW_SHARE:
            # Enlarged as much as large faces are, or softness alone would give those away.
            return background(rng, self._picker, width, height, zoom if zoom > 1.5 else None)
        extent = np.array([width, height])
        slack = np.maximum(extent - face_px, 0.25 * extent)
        centre = centre_of(box) + rng.uniform(-0.55, 0.55, 2) * slack / zoom
        if rng.random() < 0.8:
            whole = np.array(picture.pixels.shape[::-1])
            margin = np.minimum(extent / zoom, whole) / 2
            centre = np.clip(centre, margin, whole - margin)
        matrix = _random_transform(rng, zoom, centre, extent / 2, ROLLED_SHARE)
        if rng.random() < CUT_SHARE:
            _move_to_edge(rng, matrix, box, extent)
        fill: Fill = 0 if rng.random() < 0.5 else int(rng.integers(256))
        leaves_room = (np.array(picture.pixels.shape[::-1]) * zoom < 0.9 * extent).any()
        if leaves_room and self._picker.face_free and rng.random() < BACKDROP_SHARE:
            fill = face_free(rng, self._picker, width, height, log_uniform(rng, 0.5, 3))
        pixels = warp_picture(picture, matrix, width, height, fill)
        faces = warp_faces(picture.faces, matrix, width, height)
        cover_faces(rng, self._picker, pixels, faces)
        return pixels, faces

    def _portraits(self, rng: np.random.Generator, width: int, height: int, cell_px: int) -> View:
        """Large faces, shrunk and set apart: otherwise small faces are seen only in crowds."""
        fill = int(rng.integers(256))
        if self._picker.face_free and rng.random() < 0.5:
            tile = face_free(rng, self._picker, width, height, log_uniform(rng, 0.5, 3))
        else:
            tile = np.full((height, width), fill, np.uint8)
        tables = []
        for top in range(0, height - cell_px + 1, cell_px):
            for left in range(0, width - cell_px + 1, cell_px):
                pixels, faces = self._portrait(rng, cell_px, fill)
                rows, columns = pixels.shape
                x = left + rng.integers(cell_px - columns + 1)
                y = top + rng.integers(cell_px - rows + 1)
                tile[y : y + rows, x : x + columns] = pixels
                faces[:, :IGNORE] += (x, y) * 7
                tables.append(faces)
        return tile, np.concatenate(tables)

    def _portrait(self, rng: np.random.Generator, cell_px: int, fill: int) -> View:
        face_px = log_uniform(rng, SMALLEST_PORTRAIT_PX, cell_px / 3)
        extent = np.minimum(face_px * rng.uniform(1.4, 6, 2), cell_px).astype(int)
        width, height = extent.tolist()
        # Other things get the same frame, or the frame would give a face away.
        if self._picker.face_free and rng.random() < PORTRAIT_FACE_FREE_SHARE:
            zoom = log_uniform(rng, 0.12, 1)
            return face_free(rng, self._picker, width, height, zoom), no_faces()
        picture, box = self._picker.face(rng, PORTRAIT_SOURCE_PX, math.inf)
        zoom = face_px / height_of(box)
        matrix = _random_transform(rng, zoom, centre_of(box), extent / 2, PORTRAIT_ROLLED_SHARE)
        pixels = warp_picture(picture, matrix, width, height, fill)
        return pixels, warp_faces(picture.faces, matrix, width, height)

    def _texture(self, rng: np.random.Generator) -> np.ndarray:
        pictures = self._picker.pictures
        pixels = pictures[rng.integers(len(pictures))].pixels[: self.size, : self.size]
        below, right = self.size - pixels.shape[0], self.size - pixels.shape[1]
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT)


def _move_to_edge(
    rng: np.random.Generator, matrix: np.ndarray, box: np.ndarray, extent: np.ndarray
) -> None:
    """Shifts the view until one of its edges cuts off a tenth to a half of the box."""
    axis = rng.integers(2)
    inset = rng.uniform(0, 0.4) * np.linalg.norm(matrix[axis, :2] * (box[2:] - box[:2]))
    place = inset if rng.random() < 0.5 else extent[axis] - inset
    matrix[axis, 2] = place - matrix[axis, :2] @ centre_of(box)


def _random_transform(
    rng: np.random.Generator,
    zoom: float,
    source: np.ndarray,
    destination: np.ndarray,
    rolled_share: float,
) -> np.ndarray:
    limit = MAX_ROLL_DEGREES if rng.random() < rolled_share else UPRIGHT_DEGREES
    roll = math.radians(rng.uniform(-limit, limit))
    stretch = log_uniform(rng, 0.87, 1.15) * (-1 if rng.random() < 0.5 else 1)
    cos, sin = zoom * math.cos(roll), zoom * math.sin(roll)
    linear = np.array([[cos * stretch, -sin], [sin * stretch, cos]])
    return np.column_stack([linear, destination - linear @ source])
