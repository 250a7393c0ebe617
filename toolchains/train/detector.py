"""Runs a model of YuNet's family in ONNX Runtime, independently of the C engine."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import onnxruntime

from .errors import InputError
from .labels import BOX

STRIDES = (8, 16, 32)
NMS_IOU = 0.45
VOTE_IOU, VOTING_SCORE_SHARE = 0.5, 2 / 3
SCORE = 14  # a detection is a row like a labelled face's, with its score in the last column


class Found(NamedTuple):
    """Best first, and indexed by kind."""

    faces: np.ndarray
    heads: np.ndarray


class _Level(NamedTuple):
    stride: int
    score: np.ndarray
    bbox: np.ndarray
    kps: np.ndarray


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
        metadata = self._session.get_modelmeta().custom_metadata_map
        self._vote_iou = float(metadata.get("vote_iou", 0))
        self._clips_faces = float(metadata.get("clip_faces", 0)) > 0
        self.finds_heads = any(each.name == "head_score_8" for each in self._session.get_outputs())

    def outputs(self, gray: np.ndarray) -> dict[str, np.ndarray]:
        """The raw outputs for a picture whose sides are multiples of the largest stride."""
        source = self._session.get_inputs()[0]
        planes = np.repeat(gray[None, None].astype(np.float32), source.shape[1], 1)
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, {source.name: planes}), strict=True))

    def detect(self, gray: np.ndarray, min_score: float = 0.02) -> Found:
        padded = np.pad(gray, [(0, -side % STRIDES[-1]) for side in gray.shape])
        outputs, width = self.outputs(padded), padded.shape[1]
        faces = self._select([_face_level(outputs, s) for s in STRIDES], width, min_score)
        if self._clips_faces:
            faces[:, BOX] = _visible_parts(faces[:, BOX], gray.shape)
        if not self.finds_heads:
            return Found(faces, faces[:0])
        return Found(
            faces, self._select([_head_level(outputs, s) for s in STRIDES], width, min_score)
        )

    def _select(self, levels: list[_Level], width: int, min_score: float) -> np.ndarray:
        least = VOTING_SCORE_SHARE * min_score
        cells = np.vstack([_decode(level, width, least) for level in levels])
        boxes = np.hstack([cells[:, :2], cells[:, 2:4] - cells[:, :2]])
        kept = cv2.dnn.NMSBoxes(boxes.tolist(), cells[:, SCORE].tolist(), 0, NMS_IOU)
        found = cells[np.array(kept, int)]
        if self._vote_iou:
            found = _voted(found, cells, self._vote_iou)
        return found[found[:, SCORE] >= min_score]


def overlaps(face: np.ndarray, detections: np.ndarray) -> np.ndarray:
    a, b = face[BOX], detections[:, BOX]
    shared = (np.minimum(a[2:], b[:, 2:]) - np.maximum(a[:2], b[:, :2])).clip(0).prod(1)
    return shared / ((a[2:] - a[:2]).prod() + (b[:, 2:] - b[:, :2]).prod(1) - shared)


def _visible_parts(boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A box that lies wholly outside the picture stays as it is."""
    parts = boxes.clip(0, shape[::-1] * 2)
    return np.where((parts[:, 2:] > parts[:, :2]).all(1, keepdims=True), parts, boxes)


def _voted(faces: np.ndarray, cells: np.ndarray, vote_iou: float) -> np.ndarray:
    """Each cell helps to place the best face that it overlaps enough, of those no worse."""
    sums, weights = np.zeros((len(faces), SCORE)), np.zeros(len(faces))
    for cell in cells:
        overlap = overlaps(cell, faces) * (faces[:, SCORE] >= cell[SCORE])
        best = (overlap > vote_iou).argmax()
        surplus = cell[SCORE] - VOTING_SCORE_SHARE * faces[best, SCORE]
        weight = max(overlap[best] - vote_iou, 0) * max(surplus, 0)
        sums[best] += weight * cell[:SCORE]
        weights[best] += weight
    return np.hstack([sums / weights[:, None], faces[:, SCORE:]])


def _face_level(outputs: dict[str, np.ndarray], stride: int) -> _Level:
    cls, obj, bbox, kps = (outputs[f"{kind}_{stride}"][0] for kind in ("cls", "obj", "bbox", "kps"))
    return _Level(stride, np.sqrt(cls * obj), bbox, kps)


def _head_level(outputs: dict[str, np.ndarray], stride: int) -> _Level:
    score, bbox = (outputs[f"head_{kind}_{stride}"][0] for kind in ("score", "bbox"))
    return _Level(stride, score, bbox, np.broadcast_to(np.nan, (len(score), 10)))


def _decode(level: _Level, width: int, least: float) -> np.ndarray:
    stride, score, bbox, kps = level
    cells = np.flatnonzero(score >= least)
    origin = np.column_stack([cells % (width // stride), cells // (width // stride)])
    centre, half = origin + bbox[cells, :2], np.exp(bbox[cells, 2:]) / 2
    geometry = np.hstack([centre - half, centre + half, np.tile(origin, 5) + kps[cells]])
    return np.hstack([geometry * stride, score[cells]])
