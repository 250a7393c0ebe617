"""Measures a model on held-out pictures."""

import math

import numpy as np

from .dataset import Picture
from .detector import SCORE, Detector, overlaps
from .labels import (
    FACE,
    HEAD,
    KEYS,
    KIND,
    LANDMARKS,
    centre_of,
    height_of,
    heights_of,
    holds_face,
    of_kind,
    taught,
)
from .ranking import average_precision
from .warp import placed, rotation, warp_pixels, warp_targets

# The back of a head has less to tell it by than a face, and a track weighs many frames.
FALSE_PER_PICTURE = {FACE: 0.02, HEAD: 0.04}
LOWEST_DEFAULT_SCORE = {FACE: 0.5, HEAD: 0.4}
FOUND_IOU = {FACE: 0.5, HEAD: 0.4}
LEAST_PX, LEAST_LANDMARKED_PX = 16, 32
LEAST_RANKED_PX, LEAST_RANKED_SCORE = {FACE: 10, HEAD: 16}, 0.1
SWEEP_HEIGHTS_PX = (12, 16, 32, 64, 128, 256, 384, 448, 512, 640)
SWEEP_ROLLS_DEGREES = (0, 15, 25, 35, 45)
SWEEP_SUBJECTS = 60


def darkened(gray: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (gray * 0.12 + 4 + rng.standard_normal(gray.shape)).round().clip(0, 255).astype(np.uint8)


def false_scores(detector: Detector, pictures: list[Picture], kind: int) -> tuple[np.ndarray, int]:
    """The scores of all detections in the pictures without that kind, best first, and how many."""
    empty = [each for each in pictures if (each.is_face_free if kind == FACE else each.is_empty)]
    found = (detector.detect(picture.pixels, 0.2)[kind] for picture in empty)
    return np.sort([score for rows in found for score in rows[:, SCORE]])[::-1], len(empty)


def recommend_min_score(scores: np.ndarray, pictures: int, kind: int) -> float:
    """The lowest threshold, in steps of 0.05, that keeps false detections within the allowance."""
    allowed, lowest = int(FALSE_PER_PICTURE[kind] * pictures), LOWEST_DEFAULT_SCORE[kind]
    if len(scores) <= allowed:
        return lowest
    return min(max(math.floor(scores[allowed] * 20 + 1) / 20, lowest), 0.95)


def evaluate(
    detector: Detector, pictures: list[Picture], kind: int, chosen_score: float | None
) -> dict[str, object]:
    scores, empty = false_scores(detector, pictures, kind)
    min_score = chosen_score or recommend_min_score(scores, empty, kind)
    found, turned_away, errors = [], [], []
    for picture in pictures:
        targets = taught(of_kind(picture.targets, kind))
        targets = targets[heights_of(targets) >= LEAST_PX]
        detections = detector.detect(picture.pixels, min_score)[kind] if len(targets) else targets
        for target in targets:
            overlap = overlaps(target, detections)
            found.append(overlap.max(initial=0) >= FOUND_IOU[kind])
            if FACE in picture.labelled and not holds_face(target[None], picture.faces).any():
                turned_away.append(found[-1])
            has_landmarks = not np.isnan(target[LANDMARKS]).any()
            if found[-1] and has_landmarks and height_of(target) >= LEAST_LANDMARKED_PX:
                errors.append(_landmark_error(target, detections[overlap.argmax()]))

    largest = _largest(pictures, kind)

    def share_found(height_px: int, roll: int) -> float | None:
        return _mean([_found_once(detector, *pair, height_px, roll, min_score) for pair in largest])

    particular = {
        FACE: {"faces_with_landmarks": len(errors), "landmark_error": _mean(errors)},
        HEAD: {"turned_away": len(turned_away), "recall_turned_away": _mean(turned_away)},
    }
    return {
        "min_score": min_score,
        "face_free_pictures": empty,
        f"false_{KEYS[kind]}": int((scores >= min_score).sum()),
        f"{KEYS[kind]}_from_16_px": len(found),
        "recall": _mean(found),
        "average_precision": ranked(detector, pictures, kind, dark=False),
        "average_precision_dark": ranked(detector, pictures, kind, dark=True),
        **particular[kind],
        "found_once_by_height": {height: share_found(height, 0) for height in SWEEP_HEIGHTS_PX},
        "found_once_by_roll": {roll: share_found(96, roll) for roll in SWEEP_ROLLS_DEGREES},
    }


def ranked(detector: Detector, pictures: list[Picture], kind: int, *, dark: bool) -> float | None:
    """Average precision over the pictures in which that kind is labelled, and present."""
    rng, pairs = np.random.default_rng(0), []
    for picture in pictures:
        if len(targets := of_kind(picture.targets, kind)):
            gray = darkened(picture.pixels, rng) if dark else picture.pixels
            pairs.append((targets, detector.detect(gray, LEAST_RANKED_SCORE)[kind]))
    return average_precision(pairs, FOUND_IOU[kind], LEAST_RANKED_PX[kind])


def _largest(pictures: list[Picture], kind: int) -> list[tuple[Picture, np.ndarray]]:
    """One a picture. Those with landmarks come first, since they are seldom covered."""
    tables = ((picture, taught(of_kind(picture.targets, kind))) for picture in pictures)
    pairs = [(picture, rows[heights_of(rows).argmax()]) for picture, rows in tables if len(rows)]
    pairs.sort(key=lambda pair: (math.isnan(pair[1][LANDMARKS.start]), -heights_of(pair[1])))
    return pairs[:SWEEP_SUBJECTS]


def _found_once(
    detector: Detector, picture: Picture, row: np.ndarray, height: int, roll: int, min_score: float
) -> bool:
    side, kind = max(128, int(1.6 * height)), int(row[KIND])
    matrix = placed(rotation(roll) * height / heights_of(row), centre_of(row), side / 2)
    detections = detector.detect(warp_pixels(picture.pixels, matrix, side, side), min_score)[kind]
    overlap = overlaps(warp_targets(row[None], matrix, side, side)[0], detections)
    return bool((overlap > 0.2).sum() == 1 and overlap.max() >= FOUND_IOU[kind])


def _landmark_error(face: np.ndarray, detection: np.ndarray) -> float:
    """The mean distance, as a share of the root of the box's area."""
    distance = np.linalg.norm((face[LANDMARKS] - detection[LANDMARKS]).reshape(5, 2), axis=1)
    return float(distance.mean() / np.sqrt((face[2:4] - face[0:2]).prod()))


def _mean(values: list) -> float | None:
    return round(float(np.mean(values)), 4) if values else None
