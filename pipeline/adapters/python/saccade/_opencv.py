"""A stand-in for cv2.FaceDetectorYN, for scripts that were written against it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._pipeline import Detector
from ._settings import Path


class FaceDetectorYN:
    """Takes cv2.FaceDetectorYN's calls, and gives its array. An empty `model` is the built-in one.

    Frames may have any size. OpenCV's back end and target are ignored: use `backend=`.
    """

    def __init__(
        self,
        model: Path = "",
        config: str = "",
        input_size: Sequence[int] = (0, 0),
        score_threshold: float = 0.9,
        nms_threshold: float = 0.3,
        top_k: int = 5000,
        backend_id: int = 0,
        target_id: int = 0,
        **settings: Any,
    ) -> None:
        self._input_size = tuple(input_size)
        self._settings: dict[str, Any] = {}
        limits = {"min_score": score_threshold, "nms_iou": nms_threshold, "max_faces": top_k}
        self._change(**{"model": model or None, **limits, **settings})

    @classmethod
    def create(cls, *arguments: Any, **keywords: Any) -> FaceDetectorYN:
        return cls(*arguments, **keywords)

    def _change(self, **changes: Any) -> None:
        settings = {**self._settings, **changes}
        if settings != self._settings:
            self.detector, self._settings = Detector(**settings), settings

    def detect(self, image: Any) -> tuple[int, np.ndarray[Any, Any] | None]:
        """1, and a row for each face: its box, five landmarks and score. None if there is none."""
        faces = self.detector.detect(image)
        rows = [(*face.box, *sum(face.landmarks, ()), face.score) for face in faces]
        return 1, np.array(rows, np.float32) if rows else None

    def setInputSize(self, input_size: Sequence[int]) -> None:
        self._input_size = tuple(input_size)

    def setScoreThreshold(self, score_threshold: float) -> None:
        self._change(min_score=score_threshold)

    def setNMSThreshold(self, nms_threshold: float) -> None:
        self._change(nms_iou=nms_threshold)

    def setTopK(self, top_k: int) -> None:
        self._change(max_faces=top_k)

    def getInputSize(self) -> tuple[int, ...]:
        return self._input_size

    def getScoreThreshold(self) -> float:
        return float(self._settings["min_score"])

    def getNMSThreshold(self) -> float:
        return float(self._settings["nms_iou"])

    def getTopK(self) -> int:
        return int(self._settings["max_faces"])
