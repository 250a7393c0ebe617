"""Redacts videos, and counts the faces that another detector still finds in them.

usage: redaction.py PROGRAM YUNET.onnx VIDEO... [--redact-with STYLE]
Needs opencv-python-headless and ffprobe.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

JUDGE_SCORE = 0.8


def count_faces(video: Path, judge: Path) -> tuple[int, int]:
    """The video's frames, and the faces in all of them."""
    import cv2

    cv2.setNumThreads(1)
    reader = cv2.VideoCapture(str(video))
    detector = cv2.FaceDetectorYN.create(str(judge), "", (320, 320), JUDGE_SCORE)
    frames = faces = 0
    while (frame := reader.read()[1]) is not None:
        detector.setInputSize((frame.shape[1], frame.shape[0]))
        found = detector.detect(frame)[1]
        frames += 1
        faces += 0 if found is None else len(found)
    return frames, faces


def duration_s(video: Path) -> float:
    probe = ["ffprobe", "-v", "error", "-show_entries", "format=duration", "-of", "csv=p=0"]
    return float(subprocess.check_output([*probe, str(video)]))


def measure(program: Path, judge: Path, video: Path, style: str, folder: Path) -> str:
    hidden, crops = folder / "hidden.mkv", folder / "crops"
    command = [str(program), "run", str(video), "--redact", str(hidden), "--redact-with", style]
    command += ["--events", "-", "--crops", str(crops)]
    events = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    visits = sum(json.loads(line)["event"] == "left" for line in events)
    (frames, faces), (frames_after, faces_after) = (count_faces(v, judge) for v in (video, hidden))
    return (
        f"| {video.stem} | {visits} | {len(list(crops.iterdir()))} | {frames}, {frames_after} "
        f"| {duration_s(video):.3f}, {duration_s(hidden):.3f} | {faces}, {faces_after} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("judge", type=Path)
    parser.add_argument("videos", type=Path, nargs="+")
    parser.add_argument("--redact-with", default="blur")
    options = parser.parse_args()
    print("| Video | Visits | Crops | Frames before, after | Seconds | Faces |")
    for video in options.videos:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(options.program, options.judge, video, options.redact_with, Path(folder)))


if __name__ == "__main__":
    main()
