"""Mines hard negatives: what a model takes for a face in pictures that hold none."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from .dataset import Picture
from .detector import SCORE, Detector
from .labels import BOX
from .onnx_export import export_onnx
from .onnx_import import load_network
from .warp import keep_halves

LEAST_SCORE = 0.15
MOST_PER_PICTURE = 5  # at full size, and again at half size


@dataclass
class Decoy:
    picture: Picture
    box: np.ndarray
    score: float


def mine_decoys(model: Path, pictures: list[Picture], threads: int) -> list[Decoy]:
    detector = _for_any_size(model)

    def mine(picture: Picture) -> list[Decoy]:
        keep_halves(picture)
        decoys = []
        for pixels in (picture.pixels, *picture.halves[:1]):
            zoom = len(picture.pixels) / len(pixels)
            found = detector.detect(pixels, LEAST_SCORE)[:MOST_PER_PICTURE]
            decoys += [Decoy(picture, zoom * row[BOX], float(row[SCORE])) for row in found]
        return decoys

    with ThreadPoolExecutor(threads) as pool:
        mined = pool.map(mine, (picture for picture in pictures if not len(picture.faces)))
        return [decoy for decoys in mined for decoy in decoys]


def _for_any_size(model: Path) -> Detector:
    """Some of YuNet-n's files fix the input's size; the trainer's copy of one does not."""
    network = load_network(model, torch.rand(2, 1, 128, 128) * 255)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "model.onnx"
        export_onnx(network, copy, {})
        return Detector(copy)
