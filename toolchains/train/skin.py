"""Darkens faces and not their surroundings: the labelled pictures hold few dark-skinned people."""

import cv2
import numpy as np

from .labels import centre_of, size_of

DARKENED_SHARE = 0.5
MOST_PER_VIEW = 40
_LEVELS = np.linspace(0, 1, 256)


def darken_skin(rng: np.random.Generator, pixels: np.ndarray, faces: np.ndarray) -> None:
    mask = np.zeros_like(pixels)
    for face in faces[rng.random(len(faces)) < DARKENED_SHARE][:MOST_PER_VIEW]:
        axes = (size_of(face) * rng.uniform(1, 1.35, 2)).tolist()
        # The same on no face, or the shade would give a face away.
        for centre in (centre_of(face), rng.random(2) * pixels.shape[::-1]):
            cv2.ellipse(mask, (centre.tolist(), axes, 0), (255,), cv2.FILLED)
    # Highlights darken less than the skin around them.
    curve = 255 * rng.uniform(0.5, 0.95) * _LEVELS ** rng.uniform(1.1, 1.7)
    dark = cv2.LUT(pixels, curve.round().astype(np.uint8))
    weight = cv2.blur(mask, (5, 5)).astype(np.float32) / 255
    pixels[:] = cv2.blendLinear(dark, pixels, weight, 1 - weight)
