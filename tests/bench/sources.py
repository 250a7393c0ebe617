#!/usr/bin/env python3
"""Runs many 1080p sources, raw or MJPEG, at 30 frames a second on 8 SMs, with the gate off.

It says whether 16 hold their deadlines, how many do, and what each further one takes of memory.
With --released it also times one source beside an earlier build. It never allocates managed memory
unless --memory names it.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from speed import HD, Bench, memory_in_use

PROMISED, RATE = 16, 30


def camera_frames(bench: Bench) -> Path:
    """As YUYV, which is what a camera's raw frames mostly are."""
    path = bench.scratch / "frames.yuyv"
    if not path.exists():
        gray = np.fromfile(bench.frames(HD), np.uint8)
        np.stack([gray, np.full_like(gray, 128)], axis=1).tofile(path)
    return path


def camera_stream(bench: Bench) -> Path:
    path = bench.scratch / "frames.mjpeg"
    if not path.exists():
        path.write_bytes((bench.data / "data/jpeg/1080p-422-q80.jpg").read_bytes() * RATE)
    return path


def command_for(bench: Bench, mjpeg: bool, count: int, *options: object) -> list[str]:
    layout = () if mjpeg else ("--size", f"{HD[0]}x{HD[1]}", "--format", "YUYV")
    words = (
        *(
            bench.build / "saccade",
            "run",
            *[(camera_stream if mjpeg else camera_frames)(bench)] * count,
        ),
        *(*layout, "--fps", RATE, "--loop", 0),
        *("--backend", "cuda", "--memory", bench.memories[0], "--gpu-sms", 8, "--gate", "off"),
        *options,
    )
    return [str(word) for word in words]


def holds(bench: Bench, mjpeg: bool, count: int, seconds: int) -> bool:
    path = bench.scratch / "report.json"
    command = command_for(bench, mjpeg, count, "--duration", f"{seconds}s", "--report", path)
    subprocess.run(command, stderr=subprocess.DEVNULL, check=True)
    report = json.loads(path.read_text())
    frames, latency_us, sources = report["frames"], report["latency_us"], report["sources"].values()
    missed = frames["total"] - frames["on_time"]
    print(
        f"  {count} sources, {seconds} s: {missed} of {frames['total']} frames missed, on "
        f"{sum(source['miss_rate'] > 0 for source in sources)} sources; latency p50 "
        f"{latency_us['p50']:.0f}, p99 {latency_us['p99']:.0f}, max {latency_us['max']:.0f} us",
        flush=True,
    )
    return bool(missed == 0)


def find_most(bench: Bench, mjpeg: bool, seconds: int) -> None:
    most, too_many = PROMISED, 3 * PROMISED
    while too_many - most > 1:
        count = (most + too_many) // 2
        most, too_many = (count, too_many) if holds(bench, mjpeg, count, seconds) else (most, count)
    print(f"{most} sources hold for {seconds} s")


def measure_memory(bench: Bench, mjpeg: bool) -> None:
    few, many = (memory_in_use(command_for(bench, mjpeg, count), True) for count in (2, PROMISED))
    host, device = ((after - before) / (PROMISED - 2) for before, after in zip(few, many))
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
    parser.add_argument("--released", type=Path, help="the build folder of an earlier release")
    parser.add_argument(
        "--model", type=Path, default=Path("config/model/saccade-face.onnx"), help="for both builds"
    )
    parser.add_argument("--seconds", type=int, default=60, help="of the run with 16 sources")
    parser.add_argument("--search-seconds", type=int, default=5, help="0 skips the search")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, arguments.data, Path(scratch), [arguments.memory])
        if arguments.released:
            released = Bench(arguments.released, bench.data, bench.scratch, bench.memories)
            compare_with_release(bench, released, arguments.model)
        mjpeg = arguments.mjpeg
        measure_memory(bench, mjpeg)
        if holds(bench, mjpeg, PROMISED, arguments.seconds) and arguments.search_seconds:
            find_most(bench, mjpeg, arguments.search_seconds)


if __name__ == "__main__":
    main()
