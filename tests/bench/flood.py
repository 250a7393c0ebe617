#!/usr/bin/env python3
"""Runs two modest sources on the CPU beside one that floods it, and says how each fared."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np

# The name, the size, the frames a second and the deadline, which is otherwise a period.
SOURCES = (
    ("flood", (320, 240), 2000, "1ms"),
    ("ten", (640, 480), 10, None),
    ("fifteen", (640, 480), 15, None),
)


def write_settings(folder: Path) -> Path:
    text = "version = 2\nbackend = cpu\ngate = off\nloop = 0\nformat = GREY\n"
    for name, (width, height), rate, deadline in SOURCES:
        frames = folder / f"{name}.gray"
        np.random.default_rng(1).integers(0, 256, 4 * width * height, np.uint8).tofile(frames)
        text += f"[source {name}]\nsource = {frames}\nsize = {width}x{height}\nfps = {rate}\n"
        text += f"deadline = {deadline}\n" if deadline else ""
    (folder / "flood.ini").write_text(text)
    return folder / "flood.ini"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.json"
        options = ["--duration", f"{arguments.seconds}s", "--report", str(report)]
        settings = write_settings(Path(scratch))
        subprocess.run([arguments.program, "run", "--config", settings, *options], check=True)
        for name, own in json.loads(report.read_text())["sources"].items():
            frames = own["frames"]
            print(
                f"{name}: {frames['on_time']} of {frames['total']} on time, {frames['late']} late, "
                f"{frames['dropped']} dropped; p99 {own['latency_us']['p99'] / 1000:.1f} ms"
            )


if __name__ == "__main__":
    main()
