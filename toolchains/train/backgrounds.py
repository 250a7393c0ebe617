"""Makes views with nobody to find. Such pictures are few, so no two views of one are alike."""

import cv2
import numpy as np

from .clutter import draw_clutter, draw_furniture
from .fabric import dress
from .labels import centre_of, height_of, no_targets
from .picker import Picker, log_uniform
from .printing import print_somewhere
from .warp import View, ignore, placed, rotation, warp_picture, warp_targets

TURNED_SHARE = 0.2
DECOY_SHARE = 0.35
UPRIGHT_SHARE, UPRIGHT_DECOY_SHARE = 0.35, 0.7
INVERTED_SHARE = 0.18
BLENDED_SHARE = 0.2
CLUTTERED_SHARE = 0.15
PRINTED_SHARE = 0.12
DRESSED_SHARE = 0.1
FURNISHED_SHARE = 0.1
ZOOMS = (0.35, 2.2)
MAX_STRETCH = 1.5


def background(
    rng: np.random.Generator, picker: Picker, width: int, height: int, zoom: float | None = None
) -> View:
    """Anybody in it is turned over, and ignored. The zoom is random unless given."""
    zoom = zoom or log_uniform(rng, *ZOOMS)
    if not picker.empty or rng.random() < TURNED_SHARE:
        pixels, targets = _turned_over(rng, picker, width, height, zoom)
    else:
        pixels, targets = empty_view(rng, picker, width, height, zoom), no_targets()
        if rng.random() < BLENDED_SHARE:
            other = empty_view(rng, picker, width, height, zoom * log_uniform(rng, 0.5, 2))
            share = rng.uniform(0.3, 0.8)
            pixels = cv2.addWeighted(pixels, 1.0, other, share, -share * cv2.mean(other)[0])
    if rng.random() < INVERTED_SHARE:
        pixels = 255 - pixels
    if rng.random() < CLUTTERED_SHARE:
        draw_clutter(rng, pixels)
    if rng.random() < PRINTED_SHARE:
        print_somewhere(rng, pixels, targets)
    if rng.random() < DRESSED_SHARE:
        dress(rng, pixels, targets)
    if rng.random() < FURNISHED_SHARE:
        draw_furniture(rng, pixels)
    return pixels, targets


def empty_view(
    rng: np.random.Generator, picker: Picker, width: int, height: int, zoom: float
) -> np.ndarray:
    """Mirrored copies fill the view. Their symmetry makes much that resembles a face."""
    if picker.decoys and rng.random() < DECOY_SHARE:
        picture, box = picker.decoy(rng)
        centre = centre_of(box)
        zoom = min(zoom, min(width, height) / height_of(box))
        upright_share = UPRIGHT_DECOY_SHARE
    else:
        picture = picker.empty[rng.integers(len(picker.empty))]
        centre = rng.uniform(0.2, 0.8, 2) * picture.pixels.shape[::-1]
        upright_share = UPRIGHT_SHARE
    roll = rng.uniform(-1, 1) * (20 if rng.random() < upright_share else 180)
    matrix = _distortion(rng, zoom, roll, centre, width, height)
    return warp_picture(picture, matrix, width, height, fill=None)


def _turned_over(
    rng: np.random.Generator, picker: Picker, width: int, height: int, zoom: float
) -> View:
    picture = picker.pictures[rng.integers(len(picker.pictures))]
    centre = rng.uniform(0.3, 0.7, 2) * picture.pixels.shape[::-1]
    matrix = _distortion(rng, zoom, rng.uniform(100, 260), centre, width, height)
    targets = warp_targets(picture.targets, matrix, width, height)
    ignore(targets)
    return warp_picture(picture, matrix, width, height, int(rng.integers(256))), targets


def _distortion(
    rng: np.random.Generator, zoom: float, roll: float, centre: np.ndarray, width: int, height: int
) -> np.ndarray:
    stretch = log_uniform(rng, 1 / MAX_STRETCH, MAX_STRETCH) ** 0.5
    mirror = -1 if rng.random() < 0.5 else 1
    skew = np.array([[mirror * stretch, rng.uniform(-0.25, 0.25)], [0, 1 / stretch]])
    place = rng.uniform(0.35, 0.65, 2) * (width, height)
    return placed(zoom * rotation(roll) @ skew, centre, place)
