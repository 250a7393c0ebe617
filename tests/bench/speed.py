#!/usr/bin/env python3
"""Times the shipped code beside its peers, on real pictures and with the same network.

The parts that use a GPU need PyTorch and onnx, and never allocate managed memory unless --memory
names it. The CPU part needs ONNX Runtime and OpenCV.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
from PIL import Image

HD, VGA, UHD = (1920, 1080), (640, 480), (3840, 2160)
GPU_CASES = ((HD, 8), (HD, 0), (VGA, 0))  # with the count of SMs, or 0 for all
Size = tuple[int, int]
CPU_ROUNDS, CPU_CALLS = 30, 20

# What one SM can do in a clock, for the floors. They are sm_90's.
MATRIX_PER_CLOCK, VECTOR_PER_CLOCK, BYTES_PER_CLOCK = 2048, 128, 64


@dataclass
class Bench:
    build: Path
    data: Path
    scratch: Path
    memories: list[str]

    def model(self, name: str = "yunet_n_dynamic") -> Path:
        return self.data / "models" / f"{name}.onnx"

    def frames(self, size: Size) -> Path:
        path = self.scratch / f"{size[0]}x{size[1]}.gray"
        if not path.exists():
            files = sorted((self.data / "data/fddb-fold1/images").iterdir())[:4]
            path.write_bytes(
                b"".join(Image.open(f).convert("L").resize(size).tobytes() for f in files)
            )
        return path

    def picture(self, size: Size) -> peers.Picture:
        return np.fromfile(self.frames(size), np.uint8, size[0] * size[1]).reshape(size[::-1])

    def ours(
        self, size: Size, count: int, buffer: str = "shared", **settings: object
    ) -> dict[str, float]:
        words = [word for pair in settings.items() for word in pair]
        result: dict[str, float] = json.loads(
            output_of(
                self.build / "bench/frame_time", self.frames(size), *size, count, buffer, *words
            )
        )
        return result

    def our_times(self, size: Size, count: int, **settings: Any) -> peers.Times:
        times = self.ours(size, count, **settings)
        return times["p50_us"], times["p99_us"]

    def replay(self, size: Size, *options: object) -> list[str]:
        source = (
            self.frames(size),
            "--size",
            f"{size[0]}x{size[1]}",
            "--format",
            "GREY",
            "--loop",
            0,
        )
        return [str(word) for word in (self.build / "saccade", "run", *source, *options)]


def output_of(*command: object) -> str:
    return subprocess.run(
        [str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def show(name: str, times: peers.Times | dict[str, float], note: str = "") -> float:
    p50, p99 = (times["p50_us"], times["p99_us"]) if isinstance(times, dict) else times
    print(f"  {name:44} p50 {p50:8.0f} us   p99 {p99:8.0f} us  {note}", flush=True)
    return p50


def compare_on_gpu(bench: Bench) -> None:
    import torch

    print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
    network = peers.torch_network(bench.model())
    compiled = torch.compile(network, dynamic=False)
    for size, sm_count in GPU_CASES:
        print(f"YuNet-n, {size[0]}x{size[1]}, {sm_count or 'all'} SMs")
        picture = bench.picture(size)
        theirs = {"cuDNN": show("cuDNN", peers.time_cuda_graph(network, picture, sm_count, 200))}
        if size == HD:
            times = peers.time_cuda_graph(compiled, picture, sm_count, 200)
            theirs["torch.compile"] = show("torch.compile", times)
        time_ours_on_gpu(bench, size, sm_count, theirs)


def time_ours_on_gpu(bench: Bench, size: Size, sm_count: int, theirs: dict[str, float]) -> None:
    gpu: dict[str, Any] = {"backend": "cuda", "gpu_sms": sm_count or 1024}
    yunet = {**gpu, "model": bench.model(), "scale": 1}
    first = bench.memories[0]
    cases = {f"{memory} memory": {**yunet, "memory": memory} for memory in bench.memories}
    cases["copied from the caller's memory"] = {**yunet, "memory": first, "buffer": "foreign"}
    for name, settings in cases.items():
        ours = bench.ours(size, 1000, **settings)
        ratios = ", ".join(f"{p50 / ours['p50_us']:.1f}x {peer}" for peer, p50 in theirs.items())
        show(f"Saccade, {name}", ours, ratios)


def compare_models_on_gpu(bench: Bench) -> None:
    for size, sm_count in GPU_CASES:
        print(f"The models, {size[0]}x{size[1]}, {sm_count or 'all'} SMs")
        gpu = {"backend": "cuda", "gpu_sms": sm_count or 1024, "memory": bench.memories[0]}
        ours: Callable[..., dict[str, float]] = partial(bench.ours, size, 1000, "shared", **gpu)
        yunet_us = show("YuNet-n", ours(model=bench.model(), scale=1))
        built_in = ours(scale=1)
        show("built-in model at scale 1", built_in, f"{built_in['p50_us'] / yunet_us:.2f}x")
        show("built-in model, default scale", ours())


def list_kernels(bench: Bench) -> None:
    megahertz = float(
        output_of(
            "nvidia-smi", "--query-gpu=clocks.max.sm", "--format=csv,noheader,nounits"
        ).split()[0]
    )
    for sm_count in (8, 0):
        print(f"YuNet-n's kernels at 1080p, {sm_count or 'all'} SMs")
        lines = output_of(
            bench.build / "bench/kernel_times", bench.model(), bench.frames(HD), *HD, sm_count
        )
        kernels = [json.loads(line) for line in lines.splitlines()]
        for kernel in kernels:
            arithmetic = kernel["matrix"] / MATRIX_PER_CLOCK + kernel["vector"] / VECTOR_PER_CLOCK
            floor_us = (
                max(arithmetic, kernel["bytes"] / BYTES_PER_CLOCK) / kernel["sms"] / megahertz
            )
            name, took_us, size_mb = kernel["kernel"], kernel["us"], kernel["bytes"] / 1e6
            print(f"  {name:36} {took_us:7.1f} us   floor {floor_us:6.1f} us   {size_mb:5.1f} MB")
        total_us, total_bytes = (sum(kernel[key] for kernel in kernels) for key in ("us", "bytes"))
        print(f"  in all {total_us:.0f} us and {total_bytes / 1e6:.1f} MB")
    gpu = {
        "backend": "cuda",
        "gpu_sms": 8,
        "memory": bench.memories[0],
        "model": bench.model(),
        "scale": 1,
    }
    print("Other cases on 8 SMs")
    show("3840x2160", bench.ours(UHD, 100, "shared", **gpu))
    for kernels_name in ("wmma", "portable"):
        show(
            f"1080p, --kernels {kernels_name}",
            bench.ours(HD, 100, "shared", **gpu, kernels=kernels_name),
        )


def pace(bench: Bench) -> None:
    print("10,000 frames of 1080p at 1,000 a second, gate off")
    report = bench.scratch / "paced.json"
    for wait in ("auto", "spin"):
        options = (
            "--backend",
            "cuda",
            "--memory",
            bench.memories[0],
            "--gate",
            "off",
            "--wait",
            wait,
        )
        command = bench.replay(HD, *options, "--pace", 1000, "--frames", 10000, "--report", report)
        subprocess.run(command, stderr=subprocess.DEVNULL, check=True)
        figures = json.loads(report.read_text())
        p50, p99 = figures["latency_us"]["p50"], figures["latency_us"]["p99"]
        show(f"--wait {wait}", (p50, p99), f"{p99 / p50:.2f}x, {figures['frames']}")


def time_jpeg(bench: Bench) -> None:
    pictures = bench.data / "data/jpeg"
    print(output_of(bench.build / "bench/jpeg_times", 8, *sorted(pictures.glob("*.jpg"))))
    print("MJPEG bytes to faces on 8 SMs, 4:2:2 at quality 80, gate off")
    clip, report = bench.scratch / "camera.mjpeg", bench.scratch / "mjpeg.json"
    clip.write_bytes((pictures / "1080p-422-q80.jpg").read_bytes() * 200)
    medians_us = []
    for decoder in ("cpu", "gpu"):
        output_of(
            *(bench.build / "saccade", "run", clip, "--decode", decoder, "--report", report),
            *("--backend", "cuda", "--memory", bench.memories[0], "--gpu-sms", 8),
            *("--pace", "none", "--gate", "off"),
        )
        latency_us = json.loads(report.read_text())["latency_us"]
        medians_us.append(latency_us["p50"])
        times_us = latency_us["p50"], latency_us["p99"]
        show(f"--decode {decoder}", times_us, f"{medians_us[0] / medians_us[-1]:.1f}x")


def memory_in_use(command: list[str], on_gpu: bool) -> tuple[float, float]:
    """Megabytes on the host and on the device, once a run has settled."""
    import torch

    free_before = torch.cuda.mem_get_info()[0]
    with subprocess.Popen(
        [*command, "--output", "-"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as run:
        assert run.stdout and run.stdout.readline(), "the run ended early"
        time.sleep(0.5)
        pages = int(Path(f"/proc/{run.pid}/statm").read_text().split()[1])
        device = free_before - torch.cuda.mem_get_info()[0] if on_gpu else 0
        run.terminate()
        run.stdout.read()
    return pages * os.sysconf("SC_PAGESIZE") / 1e6, device / 1e6


def measure_memory(bench: Bench) -> None:
    """CUDA's context is what a run on tiny frames takes beyond the same run on the CPU."""
    tiny, gpu = (32, 32), ("--backend", "cuda", "--memory", bench.memories[0], "--pace", 30)
    program, _ = memory_in_use(
        bench.replay(tiny, "--backend", "cpu", "--threads", 1, "--pace", 30), False
    )
    small = memory_in_use(bench.replay(tiny, *gpu), True)
    large = memory_in_use(bench.replay(HD, *gpu), True)
    host, device = program + large[0] - small[0], large[1] - small[1]
    print(f"Memory at 1080p with default settings: {host:.0f} MB host, {device:.0f} MB device")


def compare_on_cpu(bench: Bench) -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("YuNet 2023mar, 640x480, one core")
    model, picture = bench.model("face_detection_yunet_2023mar"), bench.picture(VGA)
    ours = partial(bench.our_times, VGA, CPU_CALLS, backend="cpu", threads=1)
    cases: dict[str, Callable[[], peers.Times]] = {
        # The same network with a free input size, which ONNX Runtime needs.
        "ONNX Runtime": partial(
            peers.time_onnx_runtime, bench.model("yunet_s_dynamic"), picture, CPU_CALLS
        ),
        "OpenCV": partial(peers.time_opencv, model, picture, CPU_CALLS),
        "Saccade": partial(ours, model=model, scale=1),
        "Saccade, YuNet-n": partial(ours, model=bench.model(), scale=1),
        "Saccade, built-in model at scale 1": partial(ours, scale=1),
        "Saccade, built-in model, default scale": ours,
    }
    # A shared machine's speed drifts, so the cases take turns and each shows its best round.
    rounds = [{name: case() for name, case in cases.items()} for _ in range(CPU_ROUNDS)]
    best = {name: show(name, min(times[name] for times in rounds)) for name in cases}
    for peer in ("ONNX Runtime", "OpenCV"):
        print(f"  {best[peer] / best['Saccade']:.2f}x {peer}")


def scale_over_threads(bench: Bench) -> None:
    print("YuNet-n, 1080p, on the CPU")
    for threads in (1, 2, 4, 8):
        if threads <= len(os.sched_getaffinity(0)):
            times = bench.ours(HD, 30, backend="cpu", threads=threads, model=bench.model(), scale=1)
            show(f"--threads {threads}", times)


PARTS = {
    "gpu": compare_on_gpu,
    "models": compare_models_on_gpu,
    "kernels": list_kernels,
    "jpeg": time_jpeg,
    "paced": pace,
    "memory": measure_memory,
    "threads": scale_over_threads,
    "cpu": compare_on_cpu,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--data", type=Path, default=Path("../shared"), help="SACCADE_TEST_DATA")
    parser.add_argument("--memory", nargs="+", default=["pinned", "device"])
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments.build, arguments.data, Path(scratch), arguments.memory)
        for name, part in PARTS.items():
            if name in arguments.parts:
                part(bench)


if __name__ == "__main__":
    main()
