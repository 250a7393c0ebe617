"""Lights a crop with the dots that a depth camera projects for its infrared sensor."""

import math

import cv2
import numpy as np

from .labels import heights_of
from .picker import log_uniform
from .warp import ignore

PITCHES_PX = (5, 20)
PEAKS = (0.3, 4)  # a dot's light over the ambient light
LEAST_PITCHES_PER_FACE = 3  # in a smaller face, dots pass for its features


def project_dots(rng: np.random.Generator, crop: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Targets that the dots would drown become ignored."""
    pitch_px = log_uniform(rng, *PITCHES_PX)
    sigma_px = max(pitch_px * rng.uniform(0.06, 0.2), 0.5)
    height, width = crop.shape
    places = np.mgrid[0:height:pitch_px, 0:width:pitch_px].reshape(2, -1)
    places += pitch_px * rng.uniform(0.1, 0.7) * rng.uniform(-1, 1, places.shape)
    rows, columns = places.astype(int) % [[height], [width]]
    dots = np.zeros(crop.shape, np.float32)
    dots[rows, columns] = 1 - rng.uniform(0, 0.7) * rng.random(len(rows))
    peak = log_uniform(rng, *PEAKS) * 2 * math.pi * sigma_px**2
    light = rng.uniform(0.45, 1) * (1 + peak * cv2.GaussianBlur(dots, (0, 0), sigma_px))
    ignore(targets, heights_of(targets) < LEAST_PITCHES_PER_FACE * pitch_px)
    return cv2.multiply(crop, light, dtype=cv2.CV_8U)
