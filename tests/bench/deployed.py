#!/usr/bin/env python3
"""Runs a paced clip with no sinks, and then with the sinks, 20 viewers and no broker.

Half of the viewers never read, and connect again when the server lets them go. Exits 1 if the sinks
cost misses, or memory grows. Run it on an idle machine. Further options go to `saccade run`.
"""

from __future__ import annotations

import argparse
import json
import re
import select
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any

from PIL import Image

PORTRAIT = "/usr/lib/python3/dist-packages/imageio/resources/images/astronaut.png"
FPS, READERS, STALLED = 30, 10, 10
SAMPLES = 20
LAST_SECONDS = 5  # are not watched, so that the run outlasts its audience
SETTLING_SAMPLES = 2  # in which encoders and queues first touch their buffers
COMPARED_SAMPLES = 5
MOST_GROWTH_KIB = 1024
SHOWING_FACES = ("record", "dump", "crops")  # which cannot run beside redaction
FILES = {
    "output": "frames.jsonl",
    "trace": "trace.json",
    "record": "recording.mkv",
    "annotate": "annotated.mkv",
    "dump": "gradient=planes",
    "events": "visits.jsonl",
    "crops": "crops",
    "redact": "redacted.mkv",
}


def write_clip(path: Path, portrait: str, width: int, height: int) -> None:
    """A face crosses the picture for three seconds of every six."""
    face = Image.open(portrait).convert("L").crop((129, 20, 321, 240))
    face = face.resize((height * 2 // 3, height * 3 // 4))
    room = Image.effect_noise((width, height), 12)
    with path.open("wb") as clip:
        clip.write(f"YUV4MPEG2 W{width} H{height} F{FPS}:1 Cmono XCOLORRANGE=FULL\n".encode())
        for frame in range(6 * FPS):
            picture = room.copy()
            if frame < 3 * FPS:
                picture.paste(face, ((width - face.width) * frame // (3 * FPS), height // 8))
            clip.write(b"FRAME\n" + picture.tobytes())


class Audience:
    def __init__(self, port: int) -> None:
        self.port = port
        self.readers = [self.watch() for _ in range(READERS)]
        self.stalled = [self.watch() for _ in range(STALLED)]
        self.pictures = self.returns = 0

    def watch(self) -> socket.socket:
        viewer = socket.create_connection(("127.0.0.1", self.port))
        viewer.sendall(b"GET /stream/cam0.mjpeg HTTP/1.0\r\n\r\n")
        return viewer

    def fetch(self, path: str) -> str:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{self.port}{path}") as response:
            return str(response.read().decode())

    def replace_those_let_go(self) -> None:
        """A viewer that does not read cannot see its own end, but the server counts the rest."""
        counted = re.search(r"^saccade_http_viewers (\d+)", self.fetch("/metrics"), re.M)
        assert counted
        for _ in range(READERS + STALLED - int(counted[1])):
            self.stalled.pop(0).close()
            self.stalled.append(self.watch())
            self.returns += 1

    def attend(self, until_s: float) -> None:
        while (now_s := time.monotonic()) < until_s:
            next_second_s = min(now_s + 1, until_s)
            while time.monotonic() < next_second_s:
                for reader in select.select(self.readers, [], [], 0.1)[0]:
                    if not (data := reader.recv(1 << 20)):
                        sys.exit("a viewer that reads was cut off")
                    self.pictures += data.count(b"image/jpeg")
            self.replace_those_let_go()
            self.fetch("/status.json")
        self.fetch("/report.json")


def resident_kib(process_id: int) -> int:
    """Without the libraries' pages, which the system brings and takes as it likes."""
    return int(Path(f"/proc/{process_id}/status").read_text().split("RssAnon:")[1].split()[0])


def run_with_sinks(command: list[str], folder: Path, seconds: int, without: str) -> list[int]:
    """Returns the resident sizes along the way."""
    with socket.socket() as absent_broker, (folder / "messages").open("w") as messages:
        absent_broker.bind(("127.0.0.1", 0))
        left_out = {"redact"} if without == "redact" else {without, *SHOWING_FACES}
        sinks = [f"--{name}={path}" for name, path in FILES.items() if name not in left_out]
        sinks += ["--serve", "0"]
        sinks += ["--mqtt", f"mqtt://127.0.0.1:{absent_broker.getsockname()[1]}"]
        with subprocess.Popen([*command, *sinks], cwd=folder, stderr=messages) as process:
            while not (port := re.search(r"http://.*:(\d+)/", (folder / "messages").read_text())):
                if process.poll() is not None:
                    sys.exit((folder / "messages").read_text())
                time.sleep(0.05)
            audience, sizes_kib = Audience(int(port[1])), []
            start_s, watched_s = time.monotonic(), seconds - LAST_SECONDS
            for sample in range(SAMPLES):
                audience.attend(start_s + watched_s * (sample + 1) / SAMPLES)
                sizes_kib.append(resident_kib(process.pid))
                print(f"{sizes_kib[-1]:8} KiB", flush=True)
    if process.returncode:
        sys.exit((folder / "messages").read_text())
    print(f"each reader had {audience.pictures / READERS / watched_s:.1f} pictures a second")
    print(f"viewers that never read were let go and came back {audience.returns} times")
    return sizes_kib


def read_misses(path: Path, label: str) -> int:
    report: dict[str, Any] = json.loads(path.read_text())
    misses = int(report["frames"]["total"] - report["frames"]["on_time"])
    times = ", ".join(f"{key} {report['latency_us'][key] / 1000:.2f} ms" for key in ("p50", "p99"))
    print(f"{label}: {misses} of {report['frames']['total']} missed {report['causes']}; {times}")
    print(f"  events: {report['event_totals']}", flush=True)
    return misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the saccade program")
    parser.add_argument("--seconds", type=int, default=600, help="of each run")
    parser.add_argument("--picture", default="256x192", help="WIDTHxHEIGHT")
    parser.add_argument("--portrait", default=PORTRAIT)
    parser.add_argument(
        "--without", choices=FILES, help="leave this sink out; redact lets the bare ones in"
    )
    arguments, options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        width, height = map(int, arguments.picture.split("x"))
        write_clip(folder / "clip.y4m", arguments.portrait, width, height)
        command = [str(arguments.program.resolve()), "run", "clip.y4m", "--loop", "0"]
        command += ["--pace", str(FPS), "--on-overload", "drop", *options]
        command += ["--frames", str(arguments.seconds * FPS), "--report", "report.json"]
        subprocess.run(command, cwd=folder, check=True, stderr=subprocess.DEVNULL)
        bare = read_misses(folder / "report.json", "no sinks")
        sizes_kib = run_with_sinks(command, folder, arguments.seconds, arguments.without)
        loaded = read_misses(folder / "report.json", "every sink")
    # Medians, since a report's copy comes and goes.
    early_kib = statistics.median_low(sizes_kib[SETTLING_SAMPLES:][:COMPARED_SAMPLES])
    late_kib = statistics.median_low(sizes_kib[-COMPARED_SAMPLES:])
    targets = {
        f"{loaded} misses with every sink, {bare} with none": loaded <= bare,
        f"memory went from {early_kib} to {late_kib} KiB": late_kib - early_kib <= MOST_GROWTH_KIB,
    }
    for figure, met in targets.items():
        print(f"{'pass ' if met else 'short'}  {figure}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
