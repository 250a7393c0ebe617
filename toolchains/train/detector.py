"""Runs a model of YuNet's family in ONNX Runtime, independently of the C engine."""

from pathlib import Path

import cv2
import numpy as np
import onnxruntime

from .errors import InputError

STRIDES = (8, 16, 32)
NMS_IOU = 0.45
SCORE = 14  # a detection is a row like a labelled face's, with its score in the last column


class Detector:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        content = path.read_bytes()
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path}: not a usable ONNX model: {error}") from error

    def outputs(self, gray: np.ndarray) -> dict[str, np.ndarray]:
        """The raw outputs for a picture whose sides are multiples of the largest stride."""
        source = self._session.get_inputs()[0]
        planes = np.repeat(gray[None, None].astype(np.float32), source.shape[1], 1)
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, {source.name: planes}), strict=True))

    def detect(self, gray: np.ndarray, min_score: float = 0.02) -> np.ndarray:
        """Returns the faces, best first."""
        padded = np.pad(gray, [(0, -side % STRIDES[-1]) for side in gray.shape])
        outputs = self.outputs(padded)
        faces = np.vstack([_decode(outputs, s, padded.shape[1], min_score) for s in STRIDES])
        boxes = np.hstack([faces[:, :2], faces[:, 2:4] - faces[:, :2]])
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), faces[:, SCORE].tolist(), 0, NMS_IOU)
        return faces[np.array(kept, int)]


def _decode(outputs: dict[str, np.ndarray], stride: int, width: int, least: float) -> np.ndarray:
    cls, obj, bbox, kps = (outputs[f"{kind}_{stride}"][0] for kind in ("cls", "obj", "bbox", "kps"))
    score = np.sqrt(cls * obj)
    cells = np.flatnonzero(score >= least)
    origin = np.column_stack([cells % (width // stride), cells // (width // stride)])
    centre, half = origin + bbox[cells, :2], np.exp(bbox[cells, 2:]) / 2
    geometry = np.hstack([centre - half, centre + half, np.tile(origin, 5) + kps[cells]])
    return np.hstack([geometry * stride, score[cells]])
