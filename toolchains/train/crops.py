"""Cuts training crops: mosaics of four views, close-ups of one face, and lone portraits."""

import cv2
import numpy as np

from .backgrounds import background, face_free
from .dataset import Picture
from .decoys import Decoy
from .degrade import add_detail, degrade
from .labels import IGNORE, centre_of, height_of
from .occlusion import cover_faces
from .picker import Picker, log_uniform
from .portraits import CELLS_PX, lone_portraits, packed_portraits
from .pose import random_pose
from .printing import print_somewhere
from .projector import project_dots
from .skin import darken_skin
from .warp import ENLARGED_ZOOM, Fill, View, keep_halves, warp_faces, warp_picture

LONE_SHARE = 0.12
CLOSE_UP_SHARE = 0.2
FACE_FREE_CROP_SHARE = 0.15
FACE_FREE_VIEW_SHARE = 0.08  # within the other crops
ROLLED_SHARE = 0.35
SMALLEST_TARGET_PX = 10
BACKDROP_SHARE = 0.6  # of the views that their picture leaves partly bare
CUT_SHARE = 0.15
PORTRAIT_VIEW_SHARE = 0.12
DISTANT_VIEW_SHARE, DISTANT_PX = 0.3, (9, 22)
DOTTED_SHARE = 0.06
DARKENED_VIEW_SHARE = 0.12
PRINTED_SHARE = 0.12


class CropSampler:
    def __init__(self, pictures: list[Picture], size: int, decoys: list[Decoy]) -> None:
        self.size = size
        self._picker = Picker(pictures, decoys)
        for picture in pictures:
            keep_halves(picture)

    def sample(self, rng: np.random.Generator) -> View:
        """Returns a crop and its faces."""
        crop, faces = self._compose(rng)
        if rng.random() < DOTTED_SHARE:
            crop = project_dots(rng, crop, faces)
        return crop, faces

    def _compose(self, rng: np.random.Generator) -> View:
        size = self.size
        if rng.random() < LONE_SHARE:
            crop, faces = lone_portraits(rng, self._picker, size)
            return degrade(rng, crop, faces), faces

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
        cell_px = int(rng.choice(CELLS_PX))
        if not empty and rng.random() < PORTRAIT_VIEW_SHARE and min(width, height) >= cell_px:
            return packed_portraits(rng, self._picker, width, height, cell_px)
        target = log_uniform(rng, SMALLEST_TARGET_PX, 0.8 * min(width, height))
        if rng.random() < DISTANT_VIEW_SHARE:
            target = log_uniform(rng, *DISTANT_PX)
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
            enlargement = zoom if zoom > ENLARGED_ZOOM else None
            return background(rng, self._picker, width, height, enlargement)
        extent = np.array([width, height])
        slack = np.maximum(extent - face_px, 0.25 * extent)
        centre = centre_of(box) + rng.uniform(-0.55, 0.55, 2) * slack / zoom
        if rng.random() < 0.8:
            whole = np.array(picture.pixels.shape[::-1])
            margin = np.minimum(extent / zoom, whole) / 2
            centre = np.clip(centre, margin, whole - margin)
        matrix = random_pose(rng, zoom, centre, extent / 2, ROLLED_SHARE)
        if rng.random() < CUT_SHARE:
            _move_to_edge(rng, matrix, box, extent)
        fill: Fill = 0 if rng.random() < 0.5 else int(rng.integers(256))
        leaves_room = (np.array(picture.pixels.shape[::-1]) * zoom < 0.9 * extent).any()
        if leaves_room and self._picker.face_free and rng.random() < BACKDROP_SHARE:
            fill = face_free(rng, self._picker, width, height, log_uniform(rng, 0.5, 3))
        pixels = warp_picture(picture, matrix, width, height, fill)
        faces = warp_faces(picture.faces, matrix, width, height)
        if rng.random() < DARKENED_VIEW_SHARE:
            darken_skin(rng, pixels, faces)
        if rng.random() < PRINTED_SHARE:
            print_somewhere(rng, pixels, faces)
        cover_faces(rng, self._picker, pixels, faces)
        return pixels, faces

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
