"""Cuts training crops: mosaics of four views, close-ups, lone portraits and plain views."""

import cv2
import numpy as np

from .backgrounds import background, empty_view
from .dataset import Picture
from .decoys import Decoy
from .degrade import add_detail, crush, degrade
from .fabric import dress
from .hair import restyle
from .labels import FACE, HEAD, IGNORE, KIND, centre_of, height_of, of_kind
from .occlusion import cover_targets
from .picker import Picker, log_uniform
from .portraits import CELLS_PX, lone_portraits, packed_portraits
from .pose import random_pose
from .printing import print_somewhere
from .projector import project_dots
from .skin import darken_skin
from .warp import ENLARGED_ZOOM, Fill, View, ignore, keep_halves, placed, warp_picture, warp_targets

LONE_SHARE = 0.09
CLOSE_UP_SHARE = 0.17
EMPTY_CROP_SHARE = 0.13
EMPTY_VIEW_SHARE = 0.06  # within the other crops
ROLLED_SHARE = 0.35
OVERHEAD_SHARE = 0.05  # of the views of heads: a camera that looks down sees them at any roll
RESTYLED_SHARE = 0.45
SMALLEST_PX = {FACE: 10, HEAD: 24}
# A subject is enlarged by so much at most, or from so many pixels: large ones are scarce.
ENLARGEMENT = {FACE: (1.5, 60), HEAD: (2.5, 45)}
BACKDROP_SHARE = 0.6  # of the views that their picture leaves partly bare
CUT_SHARE = {FACE: 0.13, HEAD: 0.22}
PORTRAIT_VIEW_SHARE = 0.12
DISTANT_VIEW_SHARE, DISTANT_PX = 0.34, {FACE: (9, 22), HEAD: (16, 40)}
CRUSHED_SHARE = {FACE: 0.03, HEAD: 0.3}
DOTTED_SHARE = 0.06
DARKENED_VIEW_SHARE = 0.12
PRINTED_SHARE = 0.08
DRESSED_SHARE = 0.08
PLAIN_ZOOM = (0.75, 1.5)


class CropSampler:
    def __init__(
        self, pictures: list[Picture], size: int, decoys: list[Decoy], plain_share: float = 0
    ) -> None:
        self.size = size
        self._plain_share = plain_share
        self._picker = Picker(pictures, decoys)
        for picture in pictures:
            keep_halves(picture)

    def sample(self, rng: np.random.Generator) -> View:
        """Returns a crop and its targets."""
        if self._plain_share and rng.random() < self._plain_share:
            return self._plain_view(rng)
        crop, targets = self._compose(rng)
        if rng.random() < DOTTED_SHARE:
            crop = project_dots(rng, crop, targets)
        return crop, targets

    def _plain_view(self, rng: np.random.Generator) -> View:
        """Upright and undisguised, so that scores come to rank real scenes."""
        picture, box = self._picker.subject(rng, self._picker.kind(rng), 0, self.size / 2)
        zoom, extent = log_uniform(rng, *PLAIN_ZOOM), np.array([self.size, self.size])
        linear = np.diag([zoom * rng.choice([-1, 1]), zoom])
        matrix = placed(linear, _centre_near(rng, picture, box, zoom, extent), extent / 2)
        pixels = warp_picture(picture, matrix, self.size, self.size, 0)
        return pixels, warp_targets(picture.targets, matrix, self.size, self.size)

    def _compose(self, rng: np.random.Generator) -> View:
        size = self.size
        if rng.random() < LONE_SHARE:
            crop, targets = lone_portraits(rng, self._picker, size)
            return degrade(rng, crop, targets), targets

        empty = rng.random() < EMPTY_CROP_SHARE
        if rng.random() < CLOSE_UP_SHARE:
            px = log_uniform(rng, 0.22 * size, rng.choice([0.6, 1.1]) * size)
            crop, targets = self._view(rng, size, size, self._picker.kind(rng), px, empty)
            if rng.random() < 0.7:
                crop = add_detail(rng, crop, self._texture(rng))
            return degrade(rng, crop, targets), targets

        crop = np.empty((size, size), np.uint8)
        x, y = (int(value) for value in rng.uniform(0.3, 0.7, 2) * size)
        tables = []
        for left, right in ((0, x), (x, size)):
            for top, bottom in ((0, y), (y, size)):
                tile, targets = self._tile(rng, right - left, bottom - top, empty)
                crop[top:bottom, left:right] = degrade(rng, tile, targets)
                targets[:, :IGNORE] += (left, top) * 7
                tables.append(targets)
        return crop, np.concatenate(tables)

    def _tile(self, rng: np.random.Generator, width: int, height: int, empty: bool) -> View:
        cell_px = int(rng.choice(CELLS_PX))
        if not empty and rng.random() < PORTRAIT_VIEW_SHARE and min(width, height) >= cell_px:
            return packed_portraits(rng, self._picker, width, height, cell_px)
        kind = self._picker.kind(rng)
        px = log_uniform(rng, SMALLEST_PX[kind], max(0.8 * min(width, height), SMALLEST_PX[kind]))
        if rng.random() < DISTANT_VIEW_SHARE:
            px = log_uniform(rng, *DISTANT_PX[kind])
        return self._view(rng, width, height, kind, px, empty)

    def _view(
        self, rng: np.random.Generator, width: int, height: int, kind: int, px: float, empty: bool
    ) -> View:
        """Of a subject that is `px` high in it."""
        most_zoom, sharp_px = ENLARGEMENT[kind]
        smallest = min(px / most_zoom, max(px / 5.5, sharp_px))
        picture, box = self._picker.subject(rng, kind, smallest, 2.5 * px)
        zoom = px / height_of(box)
        if empty or rng.random() < EMPTY_VIEW_SHARE:
            # Enlarged as much as large faces are, or softness alone would give those away.
            enlargement = zoom if zoom > ENLARGED_ZOOM else None
            pixels, targets = background(rng, self._picker, width, height, enlargement)
            return crush(rng, pixels) if rng.random() < CRUSHED_SHARE[kind] else pixels, targets
        extent = np.array([width, height])
        centre = _centre_near(rng, picture, box, zoom, extent)
        overhead = kind == HEAD and rng.random() < OVERHEAD_SHARE
        rolls = (1.0, 180.0) if overhead else (ROLLED_SHARE,)
        matrix = random_pose(rng, zoom, centre, extent / 2, *rolls)
        if rng.random() < CUT_SHARE[kind]:
            _move_to_edge(rng, matrix, box, extent)
        fill: Fill = 0 if rng.random() < 0.5 else int(rng.integers(256))
        leaves_room = (np.array(picture.pixels.shape[::-1]) * zoom < 0.9 * extent).any()
        if leaves_room and self._picker.empty and rng.random() < BACKDROP_SHARE:
            fill = empty_view(rng, self._picker, width, height, log_uniform(rng, 0.5, 3))
        pixels = warp_picture(picture, matrix, width, height, fill)
        targets = warp_targets(picture.targets, matrix, width, height)
        if overhead:
            ignore(targets, targets[:, KIND] == FACE)
        return self._disguised(rng, (pixels, targets), kind, down=matrix[:, 1])

    def _disguised(self, rng: np.random.Generator, view: View, kind: int, down: np.ndarray) -> View:
        """Changes the people's skin, clothes and hair, and hides parts of them."""
        pixels, targets = view
        if rng.random() < DARKENED_VIEW_SHARE:
            darken_skin(rng, pixels, of_kind(targets, FACE))
        if rng.random() < PRINTED_SHARE:
            print_somewhere(rng, pixels, targets)
        if rng.random() < DRESSED_SHARE:
            dress(rng, pixels, targets)
        if kind == HEAD and rng.random() < RESTYLED_SHARE:
            targets = restyle(rng, pixels, targets, down)
        if rng.random() < CRUSHED_SHARE[kind]:
            pixels = crush(rng, pixels)
        cover_targets(rng, self._picker, pixels, targets)
        return pixels, targets

    def _texture(self, rng: np.random.Generator) -> np.ndarray:
        pictures = self._picker.pictures
        pixels = pictures[rng.integers(len(pictures))].pixels[: self.size, : self.size]
        below, right = self.size - pixels.shape[0], self.size - pixels.shape[1]
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_REFLECT)


def _centre_near(
    rng: np.random.Generator, picture: Picture, box: np.ndarray, zoom: float, extent: np.ndarray
) -> np.ndarray:
    """The middle of a view that shows the box, and most often stays within the picture."""
    slack = np.maximum(extent - zoom * height_of(box), 0.25 * extent)
    centre = centre_of(box) + rng.uniform(-0.55, 0.55, 2) * slack / zoom
    if rng.random() < 0.2:
        return centre
    whole = np.array(picture.pixels.shape[::-1])
    margin = np.minimum(extent / zoom, whole) / 2
    return np.clip(centre, margin, whole - margin)


def _move_to_edge(
    rng: np.random.Generator, matrix: np.ndarray, box: np.ndarray, extent: np.ndarray
) -> None:
    """Shifts the view until one of its edges cuts off a tenth to a half of the box."""
    axis = rng.integers(2)
    inset = rng.uniform(0, 0.4) * np.linalg.norm(matrix[axis, :2] * (box[2:] - box[:2]))
    place = inset if rng.random() < 0.5 else extent[axis] - inset
    matrix[axis, 2] = place - matrix[axis, :2] @ centre_of(box)
