"""Redacts labelled pictures or a labelled video, and counts the boxes that the output hides.

usage: redaction.py PROGRAM SOURCE LABELS.jsonl [--least-px N] [options of `saccade run`]

A line of the labels has `file` or `frame`, and `heads` or `faces`, each with a `box` of x, y, width
and height. The run paints its masks black, and a box counts as hidden if nine tenths of it are
black in the output. Needs Pillow, and ffmpeg for a video.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from PIL import Image

BLACK = 12  # leaves room for the encoder's noise
HIDDEN_SHARE = 0.9


def black_share(picture: Image.Image, box: list[float]) -> float:
    x, y, width, height = box
    edges = max(x, 0), max(y, 0), min(x + width, picture.width), min(y + height, picture.height)
    left, top, right, bottom = map(round, edges)
    counts = picture.crop((left, top, right, bottom)).histogram()
    return float(sum(counts[:BLACK]) / sum(counts))


def read_video(path: Path, size: tuple[int, int]) -> Iterator[tuple[int | str, Image.Image]]:
    command = ["ffmpeg", "-v", "error", "-i", str(path), "-vsync", "0", "-pix_fmt", "gray"]
    with subprocess.Popen([*command, "-f", "rawvideo", "-"], stdout=subprocess.PIPE) as player:
        assert player.stdout
        frame = 0
        while data := player.stdout.read(size[0] * size[1]):
            yield frame, Image.frombytes("L", size, data)
            frame += 1


def read_folder(path: Path) -> Iterator[tuple[int | str, Image.Image]]:
    for file in sorted(path.iterdir()):
        yield file.name, Image.open(file).convert("L")


def boxes_of(label: dict[str, Any], least_px: float) -> list[list[float]]:
    labelled = label.get("heads", label.get("faces", []))
    return [one["box"] for one in labelled if not one.get("ignore") and one["box"][3] >= least_px]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "source", "labels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--least-px", type=float, default=0, help="the least height that counts")
    options, run_options = parser.parse_known_args()
    lines = map(json.loads, options.labels.read_text().splitlines())
    labels = {line.get("file", line.get("frame")): line for line in lines}
    visible: list[str] = []
    total, black = 0, []
    with tempfile.TemporaryDirectory() as folder:
        hidden = Path(folder, "hidden" if options.source.is_dir() else "hidden.mkv")
        command = [options.program, "run", options.source, "--redact", hidden, "--output", "-"]
        command += ["--redact-with", "solid", *run_options]
        log = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        first = json.loads(log.partition(b"\n")[0])
        size = first["width"], first["height"]
        for place, picture in read_folder(hidden) if hidden.is_dir() else read_video(hidden, size):
            boxes = boxes_of(labels.get(place, {}), options.least_px)
            total += len(boxes)
            black.append(black_share(picture, [0, 0, *picture.size]))
            shares = ((box, black_share(picture, box)) for box in boxes)
            visible += [
                f"{place} {box} {share:.0%}" for box, share in shares if share < HIDDEN_SHARE
            ]
    print(*visible, sep="\n")
    print(f"{total - len(visible)} of {total} hidden ({1 - len(visible) / total:.1%})")
    print(f"{sum(black) / len(black):.1%} of the pixels are black")


if __name__ == "__main__":
    main()
