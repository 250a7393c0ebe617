"""Measures the built-in model and YuNet-n through the program: the tables of docs/model.md.

Needs the trainer's requirements. From the repository's root:

    python3 -m tests.bench.accuracy build/saccade DATA
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from toolchains.train.dataset import Picture, load_pictures
from toolchains.train.detector import overlaps
from toolchains.train.evaluation import darkened
from toolchains.train.labels import IGNORE, LANDMARKS, centre_of, height_of, holds_face
from toolchains.train.ranking import judge
from toolchains.train.warp import placed, rotation, warp_pixels, warp_targets

SCORING = ["--scale", "1", "--min-score", "0.02", "--nms-iou", "0.45", "--max-faces", "5000"]
WIDTH, HEIGHT = 1920, 1080
HEIGHTS_PX = (16, 20, 24, 32, 64, 128, 256, 320, 448, 640, 1000)
ROLLS_DEGREES = (0, -30, 30)
LEAST_PORTRAIT_PX = 100
SET_APART_PX = 48
LEAST_RECALLED_PX = 16
SKIN_TYPES = {"I-II": ("I", "II"), "III-IV": ("III", "IV"), "V-VI": ("V", "VI")}
SKIN_HEIGHTS_PX = ((0, 24), (24, 48), (48, math.inf))
THRESHOLDS = (0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
HEAD_IOU = 0.4
HEAD_THRESHOLDS = (0.4, 0.5, 0.55, 0.6, 0.7)
ABSENCE_FRAMES = 20  # in one-by-one, parts one person from the next
EVERY_FRAME = ("--pace", "none", "--gate", "off")


def detect(run: list[str], folder: Path, *options: str) -> str:
    """The frame log of a folder of pictures."""
    command = [*run, str(folder), "--output", "-", *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


def found_in(log: str, key: str = "faces") -> list[list[dict]]:
    return [json.loads(line).get(key, []) for line in log.splitlines()]


def found_by_file(log: str, key: str) -> dict[str, list[dict]]:
    lines = map(json.loads, log.splitlines())
    return {Path(line["file"]).name: line.get(key, []) for line in lines}


def rows_of(labels: Path) -> list[dict]:
    return [json.loads(line) for line in labels.read_text().splitlines()]


def write_pictures(folder: Path, pictures: Iterable[tuple[str, np.ndarray]]) -> Path:
    """Lossless, whatever the names end in: the program goes by a file's content."""
    folder.mkdir(exist_ok=True)
    for name, pixels in pictures:
        (folder / name).write_bytes(cv2.imencode(".pgm", pixels)[1].tobytes())
    return folder


def in_the_dark(folder: Path) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(0)
    for path in sorted(folder.iterdir()):
        gray = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
        yield path.name, darkened(gray, rng)


def print_precision(runs: dict[str, list[str]], data: Path, scratch: Path) -> None:
    wider, fddb = data / "data/wider-val", data / "data/fddb-fold1"
    sets = {
        "wider-val": (wider, wider / "images"),
        "dark": (wider, write_pictures(scratch / "dark", in_the_dark(wider / "images"))),
        "fddb-fold1": (fddb, fddb / "images"),
    }
    log = scratch / "detections.jsonl"
    for title, (labelled, pictures) in sets.items():
        for name, run in runs.items():
            log.write_text(detect(run, pictures, *SCORING))
            files = [data / "tools/score.py", labelled / "labels.jsonl", log]
            figures = subprocess.check_output([sys.executable, *map(str, files)], text=True)
            print(f"{title}, {name}: {figures.strip()}")


def corners(faces: list[dict]) -> np.ndarray:
    boxes = np.array([face["box"] for face in faces], float).reshape(-1, 4)
    return np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])


def scored_labels(labels: Path, log: str) -> list[tuple[dict, float]]:
    """Each labelled face, with the best score of a detection on it, or 0."""
    found, scored = found_by_file(log, "faces"), []
    for row in rows_of(labels):
        detections = corners(found[row["file"]])
        scores = np.array([face["score"] for face in found[row["file"]]])
        for face, box in zip(row["faces"], corners(row["faces"]), strict=True):
            scored.append((face, scores[overlaps(box, detections) >= 0.5].max(initial=0)))
    return scored


def print_skin(runs: dict[str, list[str]], data: Path) -> None:
    wider = data / "data/wider-val"
    for name, run in runs.items():
        log = detect(run, wider / "images", "--max-faces", "5000")
        scored = scored_labels(wider / "skin-labels.jsonl", log)
        heads = found_by_file(log, "heads")
        rows = rows_of(wider / "skin-labels.jsonl")
        pairs = (holds_face(corners(heads[row["file"]]), corners(row["faces"])) for row in rows)
        in_head = np.hstack([each.any(0) for each in pairs])
        for title, types in SKIN_TYPES.items():
            tags = {f"skin:{kind}" for kind in types}
            faces = [
                (face["box"][3], score > 0, held)
                for (face, score), held in zip(scored, in_head, strict=True)
                if tags & set(face["in"])
            ]
            for least, most in SKIN_HEIGHTS_PX:
                hits = np.reshape([hit for px, *hit in faces if least <= px < most], (-1, 2))
                counts = f"{hits[:, 0].sum()} faces and {hits[:, 1].sum()} heads of {len(hits)}"
                print(f"skin {title}, {least}-{most} px, {name}: {counts}")


def print_thresholds(
    runs: dict[str, list[str]], data: Path, held_out: list[Picture], scratch: Path, recall: float
) -> None:
    """Recall on wider-val, beside false faces in the face-free pictures."""
    wider, low = data / "data/wider-val", ("--min-score", "0.3", "--max-faces", "5000")
    empty = [picture.pixels for picture in held_out if picture.is_face_free]
    folder = write_pictures(scratch / "empty", ((f"{n}.pgm", v) for n, v in enumerate(empty)))
    for name, run in runs.items():
        scored = scored_labels(wider / "labels.jsonl", detect(run, wider / "images", *low))
        true = np.array([score for face, score in scored if face["box"][3] >= LEAST_RECALLED_PX])
        mistaken = found_in(detect(run, folder, *low))
        false = np.array([face["score"] for faces in mistaken for face in faces])
        for threshold in (*THRESHOLDS, np.quantile(true, 1 - recall)):
            print(
                f"from {threshold:.3f}, {name}: recall {np.mean(true >= threshold):.3f} of"
                f" {len(true)}, {np.sum(false >= threshold)} false faces in {len(empty)} pictures"
            )


def judged_heads(labels: list[dict], found: list[dict]) -> list[tuple[float, bool]]:
    """Each detection's score and whether it is right, but for those on heads too small to count."""
    ranked = sorted(found, key=lambda head: -head["score"])
    counts = np.array([bool(label["in"]) for label in labels])
    pairs = zip(ranked, judge(corners(labels), counts, corners(ranked), HEAD_IOU), strict=True)
    return [(head["score"], right) for head, right in pairs if right is not None]


def print_heads(run: list[str], data: Path, scratch: Path) -> None:
    folder, log = data / "data/heads/val", scratch / "heads.jsonl"
    log.write_text(detect(run, folder / "images", *SCORING, "--min-head-score", "0.02"))
    files = [data / "tools/score.py", folder / "labels.jsonl", log, "heads"]
    print(subprocess.check_output([sys.executable, *map(str, files)], text=True).strip())
    rows = rows_of(folder / "labels.jsonl")
    total = sum(bool(head["in"]) for row in rows for head in row["heads"])
    cases = [("by default", detect(run, folder / "images"), 0.0)]
    cases += [(f"from {least}", log.read_text(), least) for least in HEAD_THRESHOLDS]
    for title, text, least in cases:
        found = found_by_file(text, "heads")
        judged = [each for row in rows for each in judged_heads(row["heads"], found[row["file"]])]
        right = [is_right for score, is_right in judged if score >= least]
        precision = sum(right) / max(len(right), 1)
        print(
            f"heads {title}: recall {sum(right) / total:.3f} of {total}, precision {precision:.3f}"
        )


def print_passers(run: list[str], data: Path) -> None:
    """For each person of one-by-one, the model-labelled frames in which the head is reported."""
    clips = data / "data/hard-clips"
    found = found_in(detect(run, clips / "one-by-one-person-detection.mp4", *EVERY_FRAME), "heads")
    rows = [row for row in rows_of(clips / "one-by-one-heads.jsonl") if row["heads"]]
    pairs = ((corners(row["heads"])[0], corners(found[row["frame"]])) for row in rows)
    hits = [overlaps(*pair).max(initial=0) >= HEAD_IOU for pair in pairs]
    arrivals = np.flatnonzero(np.diff([row["frame"] for row in rows]) > ABSENCE_FRAMES) + 1
    print("one-by-one:", ", ".join(f"{h.sum()} of {len(h)}" for h in np.split(hits, arrivals)))


def print_lettering(runs: dict[str, list[str]], data: Path) -> None:
    for name, run in runs.items():
        log = detect(run, data / "data/hard-clips/sister.mkv", *EVERY_FRAME)
        for key in ("faces", "heads"):
            frames = np.bincount([len(found) for found in found_in(log, key)])
            print(f"sister, {name}: frames with 0, 1, 2... {key}:", *frames)


def set_apart(pixels: np.ndarray) -> np.ndarray:
    """The picture, tiny and alone in a gray frame, as the sweep's smallest portraits are."""
    zoom = SET_APART_PX / max(pixels.shape)
    matrix = np.array([[zoom, 0, WIDTH / 2], [0, zoom, HEIGHT / 2]])
    return warp_pixels(pixels, matrix, WIDTH, HEIGHT, fill=128)


def print_false_faces(runs: dict[str, list[str]], held_out: list[Picture], scratch: Path) -> None:
    empty = [picture.pixels for picture in held_out if picture.is_face_free]
    for title, views in (("as they are", empty), ("set apart", map(set_apart, empty))):
        folder = write_pictures(scratch / title, ((f"{n}.pgm", v) for n, v in enumerate(views)))
        for name, run in runs.items():
            log = detect(run, folder)
            for key in ("faces", "heads"):
                count = sum(map(len, found_in(log, key)))
                print(f"false {key}, {name}: {count} in {len(empty)} pictures, {title}")


def is_portrait(picture: Picture) -> bool:
    """One large face, with the landmarks that tell how it is rolled."""
    if len(picture.faces) != 1:
        return False
    face = picture.faces[0]
    usable = not face[IGNORE] and not np.isnan(face[LANDMARKS]).any()
    return bool(usable and face[3] - face[1] >= LEAST_PORTRAIT_PX)


def posed(portrait: Picture, height_px: int, roll: int) -> tuple[np.ndarray, np.ndarray]:
    """A gray 1080p frame with the face in its middle, and the face's label there."""
    face = portrait.faces[0]
    points = face[LANDMARKS].reshape(5, 2)
    across, down = points[3:].mean(0) - points[:2].mean(0)  # from the eyes to the mouth
    linear = rotation(roll + math.degrees(math.atan2(across, down))) * height_px / height_of(face)
    matrix = placed(linear, centre_of(face), np.array([WIDTH, HEIGHT]) / 2)
    frame = warp_pixels(portrait.pixels, matrix, WIDTH, HEIGHT, fill=128)
    return frame, warp_targets(portrait.faces, matrix, WIDTH, HEIGHT)[0]


def is_found_once(label: np.ndarray, found: list[dict]) -> bool:
    """The frame's only detection is the face."""
    if len(found) != 1:
        return False
    x, y, width, height = found[0]["box"]
    return bool(overlaps(label, np.array([[x, y, x + width, y + height]]))[0] >= 0.5)


def print_sweep(runs: dict[str, list[str]], held_out: list[Picture], scratch: Path) -> None:
    portraits = list(filter(is_portrait, held_out))
    print(f"found exactly once, of {len(portraits)} portraits, at rolls of {ROLLS_DEGREES}:")
    for height in HEIGHTS_PX:
        views = [posed(portrait, height, roll) for roll in ROLLS_DEGREES for portrait in portraits]
        frames = ((f"{number}.pgm", frame) for number, (frame, _) in enumerate(views))
        folder = write_pictures(scratch / "sweep", frames)
        for name, run in runs.items():
            pairs = zip(views, found_in(detect(run, folder)), strict=True)
            hits = [is_found_once(label, found) for (_, label), found in pairs]
            print(f"{height} px, {name}:", *np.reshape(hits, (len(ROLLS_DEGREES), -1)).sum(1))


def main() -> None:
    tables = ["precision", "heads", "thresholds", "skin", "lettering", "false-faces", "sweep"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path)
    parser.add_argument("data", type=Path, help="the folder that SACCADE_TEST_DATA names")
    parser.add_argument("--model", type=Path, help="measure this file as the built-in model")
    parser.add_argument("--alone", action="store_true", help="leave YuNet-n out")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--recall", type=float, default=0.81, help="also find its threshold")
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()

    run = [str(options.program.resolve()), "run", "--backend", options.backend]
    runs = {"built-in": [*run, "--model", str(options.model)] if options.model else run}
    if not options.alone:
        runs["YuNet-n"] = [*run, "--model", str(options.data / "models/yunet_n_dynamic.onnx")]
    with tempfile.TemporaryDirectory() as scratch:
        if "precision" in options.tables:
            print_precision(runs, options.data, Path(scratch))
        if "heads" in options.tables:
            print_heads(runs["built-in"], options.data, Path(scratch))
            print_passers(runs["built-in"], options.data)
        if "skin" in options.tables:
            print_skin(runs, options.data)
        if "lettering" in options.tables:
            print_lettering(runs, options.data)
        held_out = load_pictures([options.data / "data/train"], held_out=True)
        if "thresholds" in options.tables:
            print_thresholds(runs, options.data, held_out, Path(scratch), options.recall)
        if "false-faces" in options.tables:
            print_false_faces(runs, held_out, Path(scratch))
        if "sweep" in options.tables:
            print_sweep(runs, held_out, Path(scratch))


if __name__ == "__main__":
    main()
