"""Where only heads are labelled, finds those that plainly show a face, and those that show none."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .dataset import Picture
from .detector import SCORE, Detector
from .labels import FACE, IGNORE, UNLABELLED, heights_of, holds_face, targets_at, taught

SURE_SCORE, DOUBTFUL_SCORE = 0.75, 0.4
LEAST_JUDGED_PX = 22  # in a smaller head, the detector may well miss a face


def guess_faces(detector: Detector, pictures: list[Picture], threads: int) -> None:
    """Shrunk, darkened or covered, both teach what the detector does not know yet."""

    def guess(picture: Picture) -> None:
        heads, found = picture.heads, detector.detect(picture.pixels, DOUBTFUL_SCORE).faces
        is_sure = (found[:, SCORE] >= SURE_SCORE) & holds_face(taught(heads), found).any(0)
        is_doubtful = ~is_sure & holds_face(heads, found).any(0)
        is_open = (heads[:, IGNORE] > 0) | (heights_of(heads) < LEAST_JUDGED_PX)
        is_open |= holds_face(heads, found[is_doubtful]).any(1)
        is_open &= ~holds_face(heads, found[is_sure]).any(1)
        faces = targets_at(found[is_sure], FACE), targets_at(found[is_doubtful], FACE, ignore=1)
        regions = targets_at(heads[is_open], FACE, UNLABELLED)
        picture.targets = np.concatenate([heads, *faces, regions])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(guess, (picture for picture in pictures if FACE not in picture.labelled)))
