#!/usr/bin/env python3
"""Runs many 1080p sources, raw or MJPEG, at 30 frames a second on 8 SMs and two cores.

It says whether --sources hold their deadlines, how many frames a second the GPU gives flat out, how
many sources hold, and what each further one takes of memory. With --released it also times one
source beside an earlier build. --footage needs OpenCV. It never allocates managed memory unless
--memory names it.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from speed import HD, Bench, memory_in_use

RATE, CORES, MOST_SOURCES = 30, 2, 64
FEW_SOURCES, MANY_SOURCES, CROWD = 2, 16, 20


def camera_frames(bench: Bench) -> Path:
    """As YUYV, which is what a camera's raw frames mostly are."""
    path = bench.scratch / "frames.yuyv"
    gray = np.fromfile(bench.frames(HD), np.uint8)
    np.stack([gray, np.full_like(gray, 128)], axis=1).tofile(path)
    return path


def footage_frames(video: Path) -> list[bytes]:
    import cv2

    capture, frames = cv2.VideoCapture(str(video)), []
    while (pixels := capture.read()[1]) is not None:
        picture = Image.fromarray(pixels[..., ::-1]).resize(HD)
        picture.save(encoded := io.BytesIO(), "JPEG", quality=80, subsampling="4:2:2")
        frames.append(encoded.getvalue())
    if not frames:
        raise SystemExit(f"OpenCV finds no frames in {video}")
    return frames


def camera_stream(bench: Bench, footage: Path | None) -> Path:
    still = bench.data / "data/jpeg/1080p-422-q80.jpg"
    frames = footage_frames(footage) if footage else [still.read_bytes()] * RATE
    path = bench.scratch / "frames.mjpeg"
    print(f"{path.write_bytes(b''.join(frames)) / len(frames) / 1000:.0f} kB a frame")
    return path


@dataclass
class Cameras:
    bench: Bench
    frames: Path
    gate: str

    def command(self, count: int, *options: object) -> list[str]:
        is_raw = self.frames.suffix == ".yuyv"
        words = (
            *(self.bench.build / "saccade", "run", *[self.frames] * count),
            *(("--size", f"{HD[0]}x{HD[1]}", "--format", "YUYV") if is_raw else ()),
            *("--fps", RATE, "--loop", 0, "--gate", self.gate),
            *("--backend", "cuda", "--memory", self.bench.memories[0], "--gpu-sms", 8),
            *options,
        )
        return [str(word) for word in words]

    def report(self, count: int, seconds: int, *options: object) -> Any:
        path = self.bench.scratch / "report.json"
        command = self.command(count, "--duration", f"{seconds}s", "--report", path, *options)
        subprocess.run(command, stderr=subprocess.DEVNULL, check=True)
        return json.loads(path.read_text())


def holds(cameras: Cameras, count: int, seconds: int) -> bool:
    report = cameras.report(count, seconds)
    frames, latency_us, sources = report["frames"], report["latency_us"], report["sources"].values()
    missed = frames["total"] - frames["on_time"]
    print(
        f"  {count} sources, {seconds} s: {missed} of {frames['total']} frames missed, on "
        f"{sum(source['miss_rate'] > 0 for source in sources)} sources; latency p50 "
        f"{latency_us['p50']:.0f}, p99 {latency_us['p99']:.0f}, max {latency_us['max']:.0f} us",
        flush=True,
    )
    return bool(missed == 0)


def find_most(cameras: Cameras, seconds: int) -> None:
    rate = cameras.report(CROWD, seconds, "--pace", "none")["frames"]["total"] / seconds
    print(f"Flat out: {rate:.0f} frames a second, as from {rate / RATE:.1f} sources")
    most, too_many = 1, min(int(rate / RATE) + 2, MOST_SOURCES + 1)
    while too_many - most > 1:
        count = max((most + too_many) // 2, too_many - 4)
        most, too_many = (count, too_many) if holds(cameras, count, seconds) else (most, count)
    print(f"{most} sources hold for {seconds} s")


def measure_memory(cameras: Cameras) -> None:
    few, many = (memory_in_use(cameras.command(n), True) for n in (FEW_SOURCES, MANY_SOURCES))
    host, device = ((b - a) / (MANY_SOURCES - FEW_SOURCES) for a, b in zip(few, many))
    print(f"Each further source: {host:.1f} MB host, {device:.1f} MB device")


def compare_with_release(bench: Bench, released: Bench, model: Path) -> None:
    """The two take turns, and each shows the median of its rounds' medians."""
    settings = {"backend": "cuda", "memory": bench.memories[0], "gpu_sms": 8, "model": model}
    rounds = [
        [build.ours(HD, 500, "shared", **settings)["p50_us"] for build in (released, bench)]
        for _ in range(3)
    ]
    before, now = (statistics.median(times) for times in zip(*rounds))
    print(
        f"One source: {now:.0f} us, and {before:.0f} us in the earlier build: {now / before:.3f}x"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="SACCADE_TEST_DATA")
    parser.add_argument("--memory", default="device")
    parser.add_argument("--mjpeg", action="store_true", help="4:2:2 at quality 80, not YUYV")
    parser.add_argument("--footage", type=Path, help="a video to make such MJPEG of, not one still")
    parser.add_argument("--gate", choices=("off", "on"), default="off")
    parser.add_argument("--released", type=Path, help="the build folder of an earlier release")
    parser.add_argument(
        "--model", type=Path, default=Path("config/model/saccade-face.onnx"), help="for both builds"
    )
    parser.add_argument("--sources", type=int, default=MANY_SOURCES, help="in the long run")
    parser.add_argument("--seconds", type=int, default=60, help="of the long run; 0 skips it")
    parser.add_argument("--search-seconds", type=int, default=5, help="0 skips the search")
    parser.add_argument("--skip-memory", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, arguments.data, Path(scratch), [arguments.memory])
        if arguments.released:
            released = Bench(arguments.released, bench.data, bench.scratch, bench.memories)
            compare_with_release(bench, released, arguments.model)
        is_mjpeg = arguments.mjpeg or arguments.footage
        frames = camera_stream(bench, arguments.footage) if is_mjpeg else camera_frames(bench)
        cameras = Cameras(bench, frames, arguments.gate)
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-CORES:])
        if not arguments.skip_memory:
            measure_memory(cameras)
        if arguments.search_seconds:
            find_most(cameras, arguments.search_seconds)
        if arguments.seconds:
            holds(cameras, arguments.sources, arguments.seconds)


if __name__ == "__main__":
    main()
