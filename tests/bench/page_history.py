"""How long the live page takes to open the latest day of an events file, and what the run pays.

tests/bench/page_history.py build/saccade
"""

from __future__ import annotations

import argparse
import json
import re
import signal
import subprocess
import tempfile
import time
import urllib.request
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

USUAL_EVENTS = 100_000
WIDTH, HEIGHT = 320, 240
SEEN = '"utc":"{utc}","frame":978,"media_us":32600000'
BEST = (
    '"zones":["porch"],"best":{{' + SEEN + ',"box":[301.25,88.5,74.75,96.25],"score":0.9312,'
    '"quality":0.8125,"landmarks":[[322.5,124.5],[355.5,123.5],[339.5,142.5],[326.5,160.5],'
    "[352.5,159.5]]}}"
)
WHO = '"source":"cam0","run":"9f3c2a7be01d4c55","id":{id},'
VISIT = (
    '{{"event":"arrived",' + WHO + SEEN + "," + BEST + "}}\n"
    '{{"event":"left",' + WHO + SEEN + ',"arrived_utc":"{utc}","duration_s":2.5,' + BEST + "}}\n"
)


def write_events(path: Path, events: int, days: int) -> None:
    visits, first = events // 2, datetime(2020, 1, 1)
    with path.open("w") as file:
        for number in range(visits):
            moment = first + timedelta(days=days * number / visits)
            utc = moment.isoformat(timespec="milliseconds") + "Z"
            file.write(VISIT.format(id=number + 1, utc=utc))


def peak_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def measure(program: str, folder: Path, seconds: float) -> str:
    """Asks without a pause, which is five times what the page does."""
    command = [program, "run", str(folder / "clip.y4m"), "--loop", "0", "--serve", "0"]
    command += ["--events", str(folder / "events.jsonl"), "--threads", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env={"TZ": "UTC"}) as run:
        assert run.stderr
        address = next(filter(None, (re.search(r"http://\S+/", line) for line in run.stderr)))[0]

        def get(path: str) -> Any:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(address + path) as response:
                return json.load(response)

        def misses() -> tuple[int, int]:
            frames = get("status.json")["sources"][0]["frames"]
            return frames["total"] - frames["on_time"], frames["total"]

        try:
            time.sleep(seconds)
            idle, idle_megabytes = misses(), peak_megabytes(run.pid)
            times: list[float] = []
            while sum(times) < seconds:
                began = time.perf_counter()
                day = get("visits.json")
                times.append(time.perf_counter() - began)
            busy, megabytes = misses(), peak_megabytes(run.pid) - idle_megabytes
        finally:
            run.send_signal(signal.SIGTERM)
    return (
        f"{day['events']} | {times[0]:.3f} | {max(times):.3f} | {megabytes:.1f} | "
        f"{idle[0]} of {idle[1]} | {busy[0] - idle[0]} of {busy[1] - idle[1]}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--events", type=int, nargs="+", default=[USUAL_EVENTS, 10 * USUAL_EVENTS])
    parser.add_argument("--days", type=int, default=30, help="over which the events are spread")
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    print("| Events | That day | First, s | Slowest, s | More MB | Misses, idle | While asked |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header = f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F30:1 Cmono\n".encode()
        frames = (b"FRAME\n" + bytes([8 * level]) * (WIDTH * HEIGHT) for level in range(30))
        (folder / "clip.y4m").write_bytes(header + b"".join(frames))
        for events in options.events:
            write_events(folder / "events.jsonl", events, options.days)
            print(f"| {events} | {measure(options.program, folder, options.seconds)} |", flush=True)


if __name__ == "__main__":
    main()
