"""Draws how a face is rolled, stretched and mirrored in a view."""

import numpy as np

from .picker import log_uniform
from .warp import placed, rotation

MAX_ROLL_DEGREES = 42
UPRIGHT_DEGREES = 6


def random_pose(
    rng: np.random.Generator,
    zoom: float,
    source: np.ndarray,
    destination: np.ndarray,
    rolled_share: float,
    most_degrees: float = MAX_ROLL_DEGREES,
) -> np.ndarray:
    limit = most_degrees if rng.random() < rolled_share else UPRIGHT_DEGREES
    roll = rng.uniform(-limit, limit)
    stretch = log_uniform(rng, 0.87, 1.15) * (-1 if rng.random() < 0.5 else 1)
    return placed(zoom * rotation(roll) * (stretch, 1), source, destination)
