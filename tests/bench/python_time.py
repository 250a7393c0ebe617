"""What Python adds to a frame: a call's time beyond the frame's latency, less the same in C.

Usage: PYTHONPATH=build/python python3 tests/bench/python_time.py PICTURE [NAME=VALUE...]
It exits 1 if a median is past 50 us.
"""

from __future__ import annotations

import ctypes
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import saccade
from saccade._arrays import describe

FRAMES = 500
TARGET_US = 50


def time_calls(detector: Any, image: Any) -> dict[str, list[int]]:
    """What each way takes beyond the frame's latency. They take turns, to meet the same noise."""
    timer = ctypes.CDLL(str(Path(saccade.__file__).parents[2] / "libpush_timer.so"))
    frame, _ = describe(image, None)
    times: dict[str, list[int]] = {"C": [], "detect": [], "process": []}
    for _ in range(FRAMES):
        times["C"].append(
            timer.time_beyond_latency_ns(detector._handle.pointer, ctypes.byref(frame))
        )
        for name, call in (("detect", detector.detect), ("process", detector.process)):
            start_ns = time.perf_counter_ns()
            call(image)
            whole_ns = time.perf_counter_ns() - start_ns
            times[name].append(whole_ns - detector._native_result().latency_ns)
    return times


def main() -> int:
    settings: dict[str, Any] = dict(pair.split("=", 1) for pair in sys.argv[2:])
    with saccade.open(sys.argv[1], **settings) as pipeline:
        picture = next(pipeline).hold().to_array()
    medians_us = []
    for step in (1, 4):
        image = picture[::step, ::step].copy()
        with saccade.Detector(**settings) as detector:
            faces = len(detector.detect(image))
            times = time_calls(detector, image)
        in_c_ns = np.median(times.pop("C"))
        for name, beyond_ns in times.items():
            medians_us.append((np.median(beyond_ns) - in_c_ns) / 1e3)
            case = f"{image.shape[1]}x{image.shape[0]}, {faces} faces, {detector.backend}"
            print(f"{name} adds {medians_us[-1]:.1f} us ({case})")
    return int(max(medians_us) >= TARGET_US)


if __name__ == "__main__":
    sys.exit(main())
