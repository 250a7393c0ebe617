"""Measures a model on held-out pictures."""

import math

import numpy as np

from .dataset import Picture
from .detector import SCORE, Detector, overlaps
from .labels import IGNORE, LANDMARKS, centre_of, heights_of
from .warp import placed, rotation, warp_faces, warp_pixels

FALSE_FACES_PER_PICTURE = 0.02
LOWEST_DEFAULT_SCORE = 0.5
SWEEP_HEIGHTS_PX = (12, 16, 32, 64, 128, 256, 384, 448, 512, 640)
SWEEP_ROLLS_DEGREES = (0, 15, 25, 35, 45)
SWEEP_FACES = 60


def false_scores(detector: Detector, pictures: list[Picture]) -> tuple[np.ndarray, int]:
    """The scores of all detections in the face-free pictures, best first, and how many pictures."""
    empty = [picture for picture in pictures if not len(picture.faces)]
    scores = [score for picture in empty for score in detector.detect(picture.pixels)[:, SCORE]]
    return np.sort(scores)[::-1], len(empty)


def recommend_min_score(scores: np.ndarray, pictures: int) -> float:
    """The lowest threshold, in steps of 0.05, that keeps false faces within the allowance."""
    allowed = int(FALSE_FACES_PER_PICTURE * pictures)
    if len(scores) <= allowed:
        return LOWEST_DEFAULT_SCORE
    return min(max(math.floor(scores[allowed] * 20 + 1) / 20, LOWEST_DEFAULT_SCORE), 0.95)


def evaluate(detector: Detector, pictures: list[Picture], min_score: float) -> dict[str, object]:
    scores, face_free = false_scores(detector, pictures)
    found, errors = [], []
    for picture in pictures:
        faces = picture.faces[(picture.faces[:, IGNORE] == 0) & (heights_of(picture.faces) >= 16)]
        detections = detector.detect(picture.pixels, min_score) if len(faces) else faces
        for face in faces:
            overlap = overlaps(face, detections)
            found.append(overlap.max(initial=0) >= 0.5)
            if found[-1] and face[3] - face[1] >= 32 and not np.isnan(face[LANDMARKS]).any():
                errors.append(_landmark_error(face, detections[overlap.argmax()]))

    largest = _largest_faces(pictures)

    def share_found(height_px: int, roll: int) -> float | None:
        return _mean([_found_once(detector, *pair, height_px, roll, min_score) for pair in largest])

    return {
        "min_score": min_score,
        "face_free_pictures": face_free,
        "false_faces": int((scores >= min_score).sum()),
        "faces_from_16_px": len(found),
        "recall": _mean(found),
        "faces_with_landmarks": len(errors),
        "landmark_error": _mean(errors),
        "found_once_by_height": {height: share_found(height, 0) for height in SWEEP_HEIGHTS_PX},
        "found_once_by_roll": {roll: share_found(96, roll) for roll in SWEEP_ROLLS_DEGREES},
    }


def _largest_faces(pictures: list[Picture]) -> list[tuple[Picture, np.ndarray]]:
    """One face a picture. Those with landmarks come first, since they are seldom covered."""
    pairs = []
    for picture in pictures:
        faces = picture.faces[picture.faces[:, IGNORE] == 0]
        if len(faces):
            pairs.append((picture, faces[heights_of(faces).argmax()]))
    pairs.sort(key=lambda pair: (math.isnan(pair[1][LANDMARKS.start]), -heights_of(pair[1])))
    return pairs[:SWEEP_FACES]


def _found_once(
    detector: Detector, picture: Picture, face: np.ndarray, height: int, roll: int, min_score: float
) -> bool:
    side = max(128, int(1.6 * height))
    matrix = placed(rotation(roll) * height / heights_of(face), centre_of(face), side / 2)
    detections = detector.detect(warp_pixels(picture.pixels, matrix, side, side), min_score)
    overlap = overlaps(warp_faces(face[None], matrix, side, side)[0], detections)
    return bool((overlap > 0.2).sum() == 1 and overlap.max() >= 0.5)


def _landmark_error(face: np.ndarray, detection: np.ndarray) -> float:
    """The mean distance, as a share of the root of the box's area."""
    distance = np.linalg.norm((face[LANDMARKS] - detection[LANDMARKS]).reshape(5, 2), axis=1)
    return float(distance.mean() / np.sqrt((face[2:4] - face[0:2]).prod()))


def _mean(values: list) -> float | None:
    return round(float(np.mean(values)), 4) if values else None
