#!/usr/bin/env python3
"""Measures `saccade report` on synthetic logs of growing length.

Prints its time, its peak memory, and how far its percentiles are from the exact ones; then the
memory for many sources, a baseline and the longest lines; then both for files of events. Exits 1 if
memory grows with the log or a percentile is off by more than 1%. Needs GNU time.
"""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PERIOD_US = 33333
PER_MILLE = {"p50": 500, "p90": 900, "p99": 990, "p999": 999, "max": 1000}
MEMORY_GROWTH_LIMIT_KIB = 1024
FIRST_VISIT_S, DAYS_OF_EVENTS = 1772323200, 30
FACE = (
    '{"box":[412.25,160.5,96.75,121.5],"score":0.9731,"landmarks":[[440.12,205.5],[481.75,204.25],'
    '[461.5,229.75],[444.25,252.5],[478.5,251.75]],"sharpness":21.37,"id":1}'
)


@dataclass
class Measurement:
    wall_s: float
    cpu_s: float
    peak_kib: int
    worst_error: float


def write_log(path: Path, frames: int) -> list[float]:
    """Writes a run with one face a frame and rare stalls, and returns its latencies."""
    generator = random.Random(frames)
    latencies_us = []
    with path.open("w") as log:
        for frame in range(frames):
            detect_us = round(generator.lognormvariate(9, 0.2), 3)
            stalled = generator.random() < 0.002
            queue_us = round(generator.expovariate(1 / 30000 if stalled else 1 / 40), 3)
            latency_us = round(2000 + detect_us + queue_us, 3)
            latencies_us.append(latency_us)
            status = '"late","cause":"queueing"' if latency_us > PERIOD_US else '"on_time"'
            header = ',"version":1,"run":{"source":"synthetic"}' if frame == 0 else ""
            log.write(
                f'{{"frame":{frame},"status":{status},"width":1280,"height":720,'
                f'"capture_us":{frame * PERIOD_US},"deadline_us":{PERIOD_US},'
                f'"latency_us":{latency_us},"stages_us":{{"source":50.125,"capture":849.875,'
                f'"queue":{queue_us},"grayscale":200.125,"binarize":399.875,"gradient":400.125,'
                f'"detect":{detect_us},"boxes":99.875}},"preempted_us":0,"scale":1,"level":0,'
                f'"active_tiles":0.1875,"recomputed_tiles":0.3125,"faces":[{FACE}]{header}}}\n'
            )
    return latencies_us


def measure(program: str, log: Path, latencies_us: list[float]) -> Measurement:
    report, usage = log.with_suffix(".json"), log.with_suffix(".time")
    # A child of this script would count the script's memory in its own peak.
    timed = ["time", "--format", "%e %U %S %M", "--output", str(usage), program]
    outputs = ["--report", str(report), "--report", str(log.with_suffix(".html"))]
    subprocess.run([*timed, "report", str(log), *outputs], stdout=subprocess.DEVNULL, check=True)
    wall_s, user_s, system_s, peak_kib = map(float, usage.read_text().split())
    reported = json.loads(report.read_text())["latency_us"]
    ordered = sorted(latencies_us)
    errors = [
        abs(reported[name] / ordered[(len(ordered) * per_mille - 1) // 1000] - 1)
        for name, per_mille in PER_MILLE.items()
    ]
    return Measurement(wall_s, user_s + system_s, int(peak_kib), max(errors))


def peak_mib(program: str, log: Path, *options: str, status: int = 0) -> float:
    usage = log.with_suffix(".time")
    timed = ["time", "--quiet", "--format", "%M", "--output", str(usage), program]
    done = subprocess.run([*timed, "report", str(log), *options], capture_output=True, check=False)
    if done.returncode != status:
        sys.exit(f"exit status {done.returncode}, not {status}: {done.stderr.decode()}")
    return int(usage.read_text()) / 1024


def print_other_peaks(program: str, log: Path) -> None:
    write_log(log, 100_000)
    print(
        f"100,000 faces against themselves  {peak_mib(program, log, f'--baseline={log}'):6.1f} MiB"
    )
    write_log(log, 1000)
    lines = log.read_text().replace('"version":1', '"version":2').splitlines(keepends=True)
    log.write_text("".join(f'{{"source":"cam{i}",{line[1:]}' for line in lines for i in range(64)))
    print(f"64 sources of 1,000 frames        {peak_mib(program, log):6.1f} MiB")
    start = '{"frame":0,"status":"on_time","faces":['
    log.write_text(start + ",".join([FACE] * 100_000) + "]}\n")
    print(f"a line of 100,000 faces           {peak_mib(program, log):6.1f} MiB")
    log.write_text(start + "0," * 30_000_000 + "0]}\n")
    print(f"a line of 60 MB, refused          {peak_mib(program, log, status=1):6.1f} MiB")


def write_events(path: Path, events: int, days: int) -> None:
    best = f'"zones":["path"],"best":{FACE}'
    with path.open("w") as file:
        for visit in range(events // 2):
            seconds = FIRST_VISIT_S + visit * days * 86400 // (events // 2)
            utc = time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(seconds))
            head = f'"source":"door","id":{visit},"utc":"{utc}","frame":{visit},"media_us":0'
            file.write(f'{{"event":"arrived",{head},{best}}}\n')
            file.write(f'{{"event":"left",{head},"arrived_utc":"{utc}","duration_s":1,{best}}}\n')


def print_event_times(program: str, path: Path, counts: list[int]) -> None:
    print("   events  days  chosen  wall s  peak MiB")
    for events in counts:
        write_events(path, events, DAYS_OF_EVENTS)
        for day in ("latest", "all"):
            start_s = time.monotonic()
            peak = peak_mib(program, path, f"--day={day}")
            wall_s = time.monotonic() - start_s
            print(f"{events:9}  {DAYS_OF_EVENTS:4}  {day:>6}  {wall_s:6.2f}  {peak:8.1f}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the saccade program")
    parser.add_argument("--frames", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--events", type=int, nargs="+", default=[100_000, 1_000_000])
    arguments = parser.parse_args()

    print("   frames  log MB  wall s  CPU s  peak MiB  worst percentile error")
    results = []
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "frames.jsonl"
        for frames in arguments.frames:
            result = measure(arguments.program, log, write_log(log, frames))
            results.append(result)
            print(
                f"{frames:9}  {log.stat().st_size / 1e6:6.0f}  {result.wall_s:6.2f}  "
                f"{result.cpu_s:5.2f}  {result.peak_kib / 1024:8.1f}  {result.worst_error:.2%}"
            )
        print_other_peaks(arguments.program, log)
        print_event_times(arguments.program, log, arguments.events)
    peaks_kib = [result.peak_kib for result in results]
    if max(peaks_kib) - min(peaks_kib) > MEMORY_GROWTH_LIMIT_KIB:
        print("memory grows with the log", file=sys.stderr)
        return 1
    if any(result.worst_error > 0.01 for result in results):
        print("a percentile is off by more than 1%", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
