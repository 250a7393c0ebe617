"""Average precision: how well a model's scores rank what it finds, whatever the threshold."""

from collections.abc import Iterable

import numpy as np

from .detector import SCORE, overlaps
from .labels import IGNORE, heights_of


def judge(
    targets: np.ndarray, counts: np.ndarray, detections: np.ndarray, least_iou: float
) -> list[bool | None]:
    """Whether each detection, best first, is right.

    As in WIDER FACE's protocol, one on a target that does not count is neither: None.
    """
    verdicts, taken = [], set()
    for detection in detections:
        overlap = overlaps(detection, targets)
        best = int(overlap.argmax()) if overlap.max(initial=0) >= least_iou else None
        is_judged = best is None or counts[best]
        verdicts.append((best is not None and best not in taken) if is_judged else None)
        taken.add(best)
    return verdicts


def average_precision(
    pictures: Iterable[tuple[np.ndarray, np.ndarray]], least_iou: float, least_px: float
) -> float | None:
    """Of each picture's targets and detections. Ignored and smaller targets do not count."""
    judged, total = [], 0
    for targets, detections in pictures:
        counts = (targets[:, IGNORE] == 0) & (heights_of(targets) >= least_px)
        total += counts.sum()
        pairs = zip(
            detections[:, SCORE], judge(targets, counts, detections, least_iou), strict=True
        )
        judged += [(score, right) for score, right in pairs if right is not None]
    if not total:
        return None
    is_right = np.array([right for _, right in sorted(judged, key=lambda pair: -pair[0])], bool)
    precision = is_right.cumsum() / np.arange(1, len(is_right) + 1)
    return round(float(np.maximum.accumulate(precision[::-1])[is_right[::-1]].sum() / total), 4)
