"""What each command does with its parsed arguments."""

import json
import logging
from argparse import Namespace
from dataclasses import fields

import numpy as np
import torch

from .blend import blend
from .checkpoint import TrainingState
from .dataset import decode_gray, load_pictures
from .detector import SCORE, VOTE_IOU, Detector
from .errors import InputError
from .evaluation import darkened, evaluate, false_scores, recommend_min_score
from .labels import FACE, HEAD, KEYS, LANDMARKS, size_of
from .onnx_export import export_onnx, update_metadata
from .shrink import shrink
from .training import Recipe, train

# A crop has little room for background beside a larger face, so blur passes for one too easily.
RELIABLE_SHARE_OF_CROP = 0.5
THRESHOLD_KEYS = {FACE: "min_score", HEAD: "min_head_score"}

log = logging.getLogger(__name__)


def _device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda: PyTorch finds no CUDA device")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def run_shrink(options: Namespace) -> None:
    device = _device(options.device)
    options.output.parent.mkdir(parents=True, exist_ok=True)
    pictures = load_pictures(options.data, held_out=False, threads=options.workers)
    network = shrink(
        pictures, options.model, options.layout, options.steps, device, options.workers
    )
    export_onnx(network, options.output, {"notice": options.notice} if options.notice else {})
    log.info("wrote %s; go on with train --init", options.output)


def run_train(options: Namespace) -> None:
    options.checkpoint = options.checkpoint or options.output.with_suffix(".pt")
    if options.checkpoint == options.output:
        raise InputError(f"{options.output}: the model and its checkpoint need different names")
    if options.resume != options.checkpoint.exists():
        cause = "no checkpoint to resume" if options.resume else "exists; --resume or remove it"
        raise InputError(f"{options.checkpoint}: {cause}")
    if options.freeze_fine and not options.init:
        raise InputError("--freeze-fine needs --init, whose weights it keeps")
    if options.freeze_norms and not options.init:
        raise InputError("--freeze-norms needs --init, whose statistics it keeps")
    options.device = _device(options.device)
    for path in (options.output, options.checkpoint):
        path.parent.mkdir(parents=True, exist_ok=True)

    pictures = load_pictures(options.data, held_out=False, threads=options.workers)
    faces = sum(len(picture.faces) for picture in pictures)
    heads = sum(len(picture.heads) for picture in pictures)
    counts = f"{len(pictures)} pictures, {faces} faces, {heads} heads"
    log.info("training on %s: %s", options.device, counts)
    train(pictures, Recipe(**{key.name: getattr(options, key.name) for key in fields(Recipe)}))
    run_export(options)


def run_export(options: Namespace) -> None:
    state = TrainingState(torch.device("cpu"))
    state.load(options.checkpoint)
    metadata = {"largest_face_px": str(round(RELIABLE_SHARE_OF_CROP * state.crop_px))}
    export_onnx(state.average, options.output, metadata)
    _complete_metadata(options)


def run_blend(options: Namespace) -> None:
    options.output.parent.mkdir(parents=True, exist_ok=True)
    options.output.write_bytes(blend(options.models).SerializeToString())
    _complete_metadata(options)


def _complete_metadata(options: Namespace) -> None:
    """Writes the output again: its thresholds are measured on the file itself."""
    held_out = load_pictures(options.data, held_out=True)
    detector = Detector(options.output)
    metadata = {"vote_iou": str(VOTE_IOU), "clip_faces": "1"}
    metadata |= {"notice": options.notice} if options.notice else {}
    for kind in (FACE, HEAD) if detector.finds_heads else (FACE,):
        scores, empty = false_scores(detector, held_out, kind)
        min_score = recommend_min_score(scores, empty, kind)
        metadata[THRESHOLD_KEYS[kind]] = f"{min_score:.2f}"
        mistakes = f"{(scores >= min_score).sum()} false {KEYS[kind]} in {empty} held-out pictures"
        log.info("%s %.2f gives %s", THRESHOLD_KEYS[kind], min_score, mistakes)
    update_metadata(options.output, metadata)
    log.info("wrote %s", options.output)


def run_evaluate(options: Namespace) -> None:
    detector = Detector(options.model)
    held_out = load_pictures(options.data, held_out=True)
    if not held_out:
        raise InputError("too few pictures: none is held out")
    figures = evaluate(detector, held_out, FACE, options.min_score)
    if detector.finds_heads:
        figures["heads"] = evaluate(detector, held_out, HEAD, options.min_head_score)
    print(json.dumps(figures))


def run_detect(options: Namespace) -> None:
    detector = Detector(options.model)
    rng = np.random.default_rng(0)
    for path in options.pictures:
        gray = decode_gray(path.read_bytes())
        if gray is None:
            raise InputError(f"{path}: cannot be decoded as a picture")
        if options.dark:
            gray = darkened(gray, rng)
        found = zip(KEYS, detector.detect(gray, options.min_score), strict=True)
        print(
            json.dumps({"file": path.name} | {key: list(map(_plain, rows)) for key, rows in found})
        )


def _plain(row: np.ndarray) -> dict[str, object]:
    box, landmarks = np.hstack([row[0:2], size_of(row)]), row[LANDMARKS].reshape(5, 2)
    plain = {"box": box.round(2).tolist(), "score": round(float(row[SCORE]), 5)}
    return (
        plain if np.isnan(landmarks).any() else plain | {"landmarks": landmarks.round(2).tolist()}
    )
