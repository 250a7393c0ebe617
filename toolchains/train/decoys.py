"""Mines hard negatives: what a model takes for a face or a head in pictures that show nobody."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from .dataset import Picture
from .detector import SCORE, Detector
from .labels import BOX
from .warp import keep_halves

LEAST_SCORE = 0.15
MOST_PER_PICTURE = 5  # of a kind, at full size and again at half size


@dataclass
class Decoy:
    picture: Picture
    box: np.ndarray
    score: float


def mine_decoys(detector: Detector, pictures: list[Picture], threads: int) -> list[Decoy]:
    def mine(picture: Picture) -> list[Decoy]:
        keep_halves(picture)
        decoys = []
        for pixels in (picture.pixels, *picture.halves[:1]):
            zoom = len(picture.pixels) / len(pixels)
            found = np.vstack([k[:MOST_PER_PICTURE] for k in detector.detect(pixels, LEAST_SCORE)])
            decoys += [Decoy(picture, zoom * row[BOX], float(row[SCORE])) for row in found]
        return decoys

    with ThreadPoolExecutor(threads) as pool:
        mined = pool.map(mine, (picture for picture in pictures if picture.is_empty))
        return [decoy for decoys in mined for decoy in decoys]
