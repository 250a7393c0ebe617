"""A stand-in for cv2.FaceDetectorYN, for scripts that were written against it."""

from __future__ import annotations

import contextlib
import sys
import tempfile
import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _abi
from ._errors import ModelError
from ._pipeline import Detector
from ._settings import Path


def _is_buffer(value: Any) -> bool:
    return isinstance(value, (np.ndarray, bytes, bytearray, memoryview, list, tuple))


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
        self._score = settings.pop("min_score", score_threshold)
        self._nms = settings.pop("nms_iou", nms_threshold)
        self._top_k = settings.pop("max_faces", top_k)
        self._own_settings = {"model": model or None, "heads": False, **settings}
        self._settings: dict[str, Any] = {}
        self._reopen()

    @classmethod
    def create(cls, *arguments: Any, **keywords: Any) -> FaceDetectorYN:
        """With a model's path, or with "onnx" and its bytes."""
        in_memory = "bufferModel" in keywords or (len(arguments) > 1 and _is_buffer(arguments[1]))
        return (cls._from_memory if in_memory else cls)(*arguments, **keywords)

    @classmethod
    def _from_memory(
        cls,
        framework: str,
        bufferModel: Any,
        bufferConfig: Any = None,
        *arguments: Any,
        **keywords: Any,
    ) -> FaceDetectorYN:
        if framework.lower() != "onnx":
            raise ModelError(f"a model in memory must be onnx, not {framework!r}")
        # The library reads a path, and does so again when a threshold changes.
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.write(bytes(bufferModel))
            file.flush()
            made = cls(f"/proc/self/fd/{file.fileno()}", "", *arguments, **keywords)
            weakref.finalize(made, stack.pop_all().close)
        return made

    def _reopen(self) -> None:
        """OpenCV takes any threshold, and a top_k of 0 or less for no limit."""
        settings = {
            "min_score": min(max(float(self._score), 0), 1),
            "nms_iou": min(max(float(self._nms), 0), 1),
            "max_faces": self._top_k if 0 < self._top_k < _abi.MAX_FACES else _abi.MAX_FACES,
            **self._own_settings,
        }
        if settings != self._settings:
            self.detector, self._settings = Detector(**settings), settings

    def detect(self, image: Any, faces: Any = None) -> tuple[int, Any]:
        """1, and a row for each face: its box, five landmarks and score. None if there is none.

        As in OpenCV, floats run from 0 to 255, a UMat gives a UMat, and an empty image gives 0.
        """
        cv2 = sys.modules.get("cv2")
        if cv2 and isinstance(image, cv2.UMat):
            found, rows = self.detect(image.get())
            return found, cv2.UMat() if rows is None else cv2.UMat(rows)
        if image is None or (isinstance(image, np.ndarray) and not image.size):
            return 0, None
        if isinstance(image, np.ndarray) and image.dtype.kind == "f":
            image = np.rint(np.nan_to_num(image).clip(0, 255)).astype(np.uint8)
        faces = self.detector.detect(image)
        rows = [(*face.box, *sum(face.landmarks, ()), face.score) for face in faces]
        return 1, np.array(rows, np.float32) if rows else None

    def setInputSize(self, input_size: Sequence[int]) -> None:
        self._input_size = tuple(input_size)

    def setScoreThreshold(self, score_threshold: float) -> None:
        self._score = score_threshold
        self._reopen()

    def setNMSThreshold(self, nms_threshold: float) -> None:
        self._nms = nms_threshold
        self._reopen()

    def setTopK(self, top_k: int) -> None:
        self._top_k = top_k
        self._reopen()

    def getInputSize(self) -> tuple[int, ...]:
        return self._input_size

    def getScoreThreshold(self) -> float:
        return float(self._score)

    def getNMSThreshold(self) -> float:
        return float(self._nms)

    def getTopK(self) -> int:
        return int(self._top_k)


FaceDetectorYN_create = FaceDetectorYN.create
