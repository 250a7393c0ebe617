#!/usr/bin/env python3
"""Measures what the gate saves and what it keeps, by running each scene with it on and off.

Options that it does not know go to `saccade run`. It needs OpenCV, to read the clips.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Frames = list[Any]
Log = list[dict[str, Any]]
Change = Callable[[Any, int], Any]

STILL_FRAMES, ENTRY_FRAME = 61, 10


def read_clip(path: Path, size: tuple[int, int]) -> Frames:
    clip, frames = cv2.VideoCapture(str(path)), []
    while (frame := clip.read()[1]) is not None:
        frames.append(cv2.resize(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), size))
    return frames


def altered(frames: Frames, change: Change, sigma: float) -> Frames:
    def alter(index: int) -> Any:
        noise = np.random.default_rng(index).standard_normal(frames[0].shape, np.float32)
        pixels = change(frames[index].astype(np.float32), index) + sigma * noise
        return np.clip(np.rint(pixels), 0, 255).astype(np.uint8)

    with ThreadPoolExecutor() as pool:
        return list(pool.map(alter, range(len(frames))))


def entering(frames: Frames) -> Frames:
    """The person slides in from the left, over the wall beside them."""
    width = frames[0].shape[1]
    wall = np.tile(frames[0][:, : width // 8], 8)
    scene = []
    for index, frame in enumerate(frames[:50]):
        shown = min(max(index - ENTRY_FRAME, 0) * width // 40, width)
        scene.append(np.hstack([frame[:, width - shown :], wall[:, shown:]]))
    return scene


def dark(pixels: Any, _index: int) -> Any:
    return pixels * 0.12 + 4


SCENES: dict[str, Callable[[Frames], Frames]] = {
    "clips": lambda frames: frames,
    "flicker": lambda frames: altered(
        frames, lambda p, index: p * (1 + 0.08 * np.sin(2.1 * index)), 2
    ),
    "dark": lambda frames: altered(frames, dark, 1),
    "low-contrast": lambda frames: altered(frames, lambda p, _: p * 0.25 + 100, 1),
    "still": lambda frames: altered(frames[:1] * STILL_FRAMES, lambda p, _: p, 3),
    "moving": lambda frames: [np.roll(frames[0], 23 * index, (0, 1)) for index in range(30)],
    "entering": entering,
    "entering-dark": lambda frames: altered(entering(frames), dark, 1),
}


def run(command: list[str], frames: Frames, gate: str) -> Log:
    height, width = frames[0].shape
    source = ["-", "--size", f"{width}x{height}", "--format", "GREY", "--fps", "30"]
    options = ["--pace", "none", "--gate", gate, "--output", "-"]
    done = subprocess.run(
        [*command, *source, *options],
        input=b"".join(f.tobytes() for f in frames),
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    return [json.loads(line) for line in done.stdout.splitlines()]


def run_both(command: list[str], frames: Frames, repeats: int) -> list[Log]:
    """Gate off, then on. They take turns, and each frame's quickest run counts."""
    rounds = [[run(command, frames, gate) for gate in ("off", "on")] for _ in range(repeats)]
    return [
        [min(lines, key=detect_us) for lines in zip(*logs, strict=True)]
        for logs in zip(*rounds, strict=True)
    ]


def detect_us(line: dict[str, Any]) -> float:
    return float(line["stages_us"]["detect"])


def overlap(first: list[float], second: list[float]) -> float:
    across, down = (
        max(min(first[a] + first[a + 2], second[a] + second[a + 2]) - max(first[a], second[a]), 0)
        for a in (0, 1)
    )
    return across * down / (first[2] * first[3] + second[2] * second[3] - across * down)


def kept_faces(off: Log, on: Log) -> Iterator[bool]:
    for plain, gated in zip(off, on, strict=True):
        for face in plain["faces"]:
            yield any(overlap(face["box"], other["box"]) >= 0.7 for other in gated["faces"])


def first_face(log: Log) -> int:
    return next((index for index, line in enumerate(log) if line["faces"]), len(log))


def measure(command: list[str], name: str, clips: list[Frames], repeats: int) -> None:
    off: Log = []
    on: Log = []
    delays = []
    for clip in clips:
        frames = SCENES[name](clip)
        plain, gated = run_both(command, frames, repeats)
        delays.append(first_face(gated) - first_face(plain))
        off += plain
        on += gated
    kept, gained = list(kept_faces(off, on)), list(kept_faces(on, off)).count(False)
    off_us, on_us = (np.mean(list(map(detect_us, log))) for log in (off, on))
    print(
        f"{name:14} tiles {np.mean([line['recomputed_tiles'] for line in on]):6.1%}"
        f"  detect {off_us:6.0f} -> {on_us:6.0f} us ({off_us / on_us:.2f}x)"
        f"  kept {sum(kept)} of {len(kept)}, gained {gained}"
        f"  first face {max(delays)} frames later",
        flush=True,
    )


def measure_noise(command: list[str], name: str, clips: list[Frames]) -> None:
    """What another draw of the noise costs with no gate. A frame in front shifts the seeds."""
    kept: list[bool] = []
    for clip in clips:
        draws = SCENES[name](clip), SCENES[name](clip[:1] + clip)[1:]
        kept += kept_faces(*(run(command, frames, "off") for frames in draws))
    print(f"{'':14} other noise and no gate: kept {sum(kept)} of {len(kept)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="SACCADE_TEST_DATA")
    parser.add_argument("--size", type=int, nargs=2, default=(640, 480))
    parser.add_argument("--scenes", nargs="+", choices=list(SCENES), default=list(SCENES))
    parser.add_argument("--repeats", type=int, default=1, help="more steady a shared machine")
    arguments, options = parser.parse_known_args()
    paths = sorted((arguments.data / "data/clips").glob("*.mkv"))
    clips = [read_clip(path, tuple(arguments.size)) for path in paths]
    if not clips or not all(clips):
        raise SystemExit(f"cannot read the clips in {arguments.data}/data/clips")
    command = [str(arguments.build / "saccade"), "run", *options]
    for name in arguments.scenes:
        measure(command, name, clips, arguments.repeats)
        if name == "low-contrast":
            measure_noise(command, name, clips)


if __name__ == "__main__":
    main()
