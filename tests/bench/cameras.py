"""Live RTSP sources from GStreamer's RTSP server: misses, latency, and the host's CPU for a frame.

    cameras.py PROGRAM CLIP.mkv SOURCES SECONDS [options of saccade run]

The program gets the first two cores and the server the rest. The clip is H.264, longer than the
run, and states no length: ffmpeg -stream_loop 9 -i camera.mp4 -an -c copy -live 1 CLIP.mkv
"""

from __future__ import annotations

import collections
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def serve(clip: str) -> None:
    library = ctypes.CDLL("libgstrtspserver-1.0.so.0")

    def call(name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(library, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    call("gst_init", None, None)
    server, factory = call("gst_rtsp_server_new"), call("gst_rtsp_media_factory_new")
    call("gst_rtsp_server_set_address", server, b"127.0.0.1")
    call("gst_rtsp_server_set_service", server, b"0")
    call("gst_rtsp_server_set_backlog", server, 128)
    call(
        "gst_rtsp_thread_pool_set_max_threads", call("gst_rtsp_server_get_thread_pool", server), -1
    )
    # The queue keeps the demuxer from finding the clip's length, which a camera does not state.
    launch = f'filesrc location="{clip}" ! queue ! matroskademux ! rtph264pay name=pay0'
    launch += " config-interval=-1"
    call("gst_rtsp_media_factory_set_launch", factory, launch.encode())
    mounts = call("gst_rtsp_server_get_mount_points", server)
    call("gst_rtsp_mount_points_add_factory", mounts, b"/clip", factory)
    call("gst_rtsp_server_attach", server, None)
    print(library.gst_rtsp_server_get_bound_port(server), flush=True)
    call("g_main_loop_run", call("g_main_loop_new", None, 0))


def cpu_ms_by_thread(pid: int) -> collections.Counter[str]:
    spent: collections.Counter[str] = collections.Counter()
    for task in Path(f"/proc/{pid}/task").iterdir():
        name = (task / "comm").read_text().strip().rstrip("0123456789")
        fields = (task / "stat").read_text().rpartition(")")[2].split()
        spent[name] += (int(fields[11]) + int(fields[12])) * 1000 // os.sysconf("SC_CLK_TCK")
    return spent


def measure(command: list[str], seconds: float, path: Path) -> None:
    with subprocess.Popen([*command, "--duration", f"{seconds}s", "--output", path]) as run:
        while run.poll() is None and not (path.exists() and path.stat().st_size):
            time.sleep(0.05)
        time.sleep(0.1 * seconds)
        before, began = cpu_ms_by_thread(run.pid), time.monotonic()
        time.sleep(0.7 * seconds)
        spent, window_s = cpu_ms_by_thread(run.pid) - before, time.monotonic() - began
    log = [json.loads(line) for line in path.read_text().splitlines()]
    if any(line["run"]["pace"] != "live" for line in log if "run" in line):
        sys.exit("the server stated a length, so the sources were played as files")
    timed = [line for line in log if "latency_us" in line]
    latencies = sorted(line["latency_us"] / 1000 for line in timed)
    misses = [line for line in log if line["status"] != "on_time"]
    frames = len(log) * window_s / seconds
    print(f"{len(log)} frames at a deadline of {timed[0]['deadline_us']} us, {len(misses)} missed")
    print("causes", dict(collections.Counter(line["cause"] for line in misses)))
    print("first misses", [(line["source"], line["frame"]) for line in misses[:12]])
    print("decoded on", dict(collections.Counter(line.get("decode") for line in timed)))
    print("p50, p99, max ms", [latencies[int(q * (len(latencies) - 1))] for q in (0.5, 0.99, 1)])
    stages = {
        name: statistics.median(line["stages_us"].get(name, 0) for line in timed)
        for name in timed[-1]["stages_us"]
    }
    print("stages' p50 us", stages)
    by_thread = {name: round(ms / frames, 3) for name, ms in spent.most_common()}
    print(f"CPU for a frame {sum(spent.values()) / frames:.2f} ms", by_thread)


def main() -> None:
    if sys.argv[1] == "--serve":
        serve(sys.argv[2])
    program, clip, sources, seconds, *options = sys.argv[1:]
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))]
    others = ["taskset", "-c", ",".join(cores[2:] or cores), sys.executable, __file__]
    with subprocess.Popen([*others, "--serve", clip], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            urls = [f"rtsp://127.0.0.1:{int(server.stdout.readline())}/clip"] * int(sources)
            command = ["taskset", "-c", ",".join(cores[:2]), program, "run", *urls, *options]
            with tempfile.TemporaryDirectory() as folder:
                measure(command, float(seconds), Path(folder) / "log")
        finally:
            server.kill()


if __name__ == "__main__":
    main()
