"""Each hardware decoder gives what the CPU gives: NVDEC on a GPU, and a stand-in for a Jetson's."""

import functools
import itertools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import rtp_camera
import senders

FRAMES = 20
X264 = "-c:v libx264 -preset veryfast -threads 1 -g 10 -sc_threshold 0 -x264-params aud=1"
X265 = (
    "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:keyint=10:scenecut=0"
    ":aud=1:repeat-headers=1"
)
H264, HEVC = f"{X264} -bf 0 -f h264", f"{X265}:bframes=0:open-gop=0 -f hevc"
ON_CPU = {}
LEAKS = f"suppressions={Path(__file__).parent.parent}/support/leaks.supp:intercept_tls_get_addr=0"


@functools.lru_cache(maxsize=None)
def encode(options, size="192x144", pixels="yuvj420p"):
    pattern = f"-f lavfi -i testsrc2=size={size}:rate={rtp_camera.FPS} -frames:v {FRAMES}"
    return senders.ffmpeg(f"{pattern} -pix_fmt {pixels} {options} -")


class Machine:
    def __init__(self, program, folder, is_real):
        self.program, self.folder, self.is_real = program, folder, is_real

    def run(self, source, *options, decode="auto", fault="", status=0):
        """Returns the log, with each frame's gray plane in it."""
        seen = self.folder / f"seen by {decode}"
        usual = "--backend cuda --memory device --model none --deadline 1h --on-overload queue"
        more = ["--decode", decode, "--dump", f"grayscale={seen}", "--output", "-"]
        done = subprocess.run(
            [self.program, "run", source, *usual.split(), *more, *map(str, options)],
            cwd=self.folder,
            env={**os.environ, "STAND_IN_DECODER": fault, "LSAN_OPTIONS": LEAKS},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        self.said = done.stderr
        assert done.returncode == status, done.stderr
        log = [json.loads(line) for line in done.stdout.splitlines()]
        for line in log:
            is_good = line["status"] == "on_time"
            line["gray"] = is_good and (seen / f"{line['frame']:06}.pgm").read_bytes()
        return log

    def compare(self, data, *options, fault=""):
        """Requires the CPU's outcome for every frame. Returns who decoded the good ones."""
        (self.folder / "clip").write_bytes(data)
        key = (self.is_real, data, options)
        if key not in ON_CPU:
            ON_CPU[key] = self.run("clip", "--pace", "none", *options, decode="cpu")
        on_cpu = ON_CPU[key]
        log = self.run("clip", "--pace", "none", *options, fault=fault)
        assert {line.get("decode", "cpu") for line in on_cpu} == {"cpu"}
        assert [bool(line["gray"]) for line in log] == [bool(line["gray"]) for line in on_cpu]
        assert [
            line["frame"] for line, due in zip(log, on_cpu) if line["gray"] != due["gray"]
        ] == []
        times = [[line["media_us"] for line in run if line["gray"]] for run in (log, on_cpu)]
        assert times[0] == times[1]
        return [line["decode"] for line in log if line["gray"]]


@pytest.fixture
def jetson(program, tmp_path):
    path = Path(program).parent / "tests/adapters/saccade_with_jetson_decoder"
    if not path.exists():
        pytest.skip("the stand-in needs a build with CUDA, FFmpeg and GStreamer, and without TSan")
    return Machine(path, tmp_path, is_real=False)


@pytest.fixture(params=["jetson", pytest.param("nvdec", marks=pytest.mark.gpu)])
def machine(request, program, tmp_path):
    if request.param == "jetson":
        return request.getfixturevalue("jetson")
    if not Path("/dev/nvidiactl").exists():
        pytest.skip("there is no GPU")
    return Machine(program, tmp_path, is_real=True)


WHOLE = {
    "H.264 with B-frames": lambda: encode(f"{X264} -bf 3 -f matroska"),
    "HEVC with B-frames and open groups": lambda: encode(f"{X265}:bframes=3 -f matroska"),
    "a change of size": lambda: encode(H264) + encode(H264, "176x150"),
    "a change of size in HEVC": lambda: encode(HEVC) + encode(HEVC, "176x152"),
    "a width past the rows' alignment": lambda: encode(H264, "322x144"),
    "oblong pixels": lambda: encode(f"-vf setsar=2 {X264} -bf 0 -f matroska"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_the_luma_is_the_cpus(machine, name):
    decoders = machine.compare(WHOLE[name](), "--loop", 2)
    assert len(decoders) >= 2 * FRAMES
    assert set(decoders) == {"gpu"}, machine.said


def test_a_recording_gets_the_pixels(machine):
    assert machine.compare(encode(H264), "--record", "kept", "--overwrite") == ["gpu"] * FRAMES


@pytest.mark.parametrize(
    ("options", "pixels", "nvdec_takes_it"),
    [
        (HEVC, "yuv420p10le", True),
        (f"-flags +ildct {H264}", "yuv420p", True),
        (H264, "yuv422p", False),
    ],
    ids=["10 bits", "interlaced", "4:2:2"],
)
def test_what_the_hardware_refuses_goes_to_the_cpu(machine, options, pixels, nvdec_takes_it):
    expected = "gpu" if machine.is_real and nvdec_takes_it else "cpu"
    assert machine.compare(encode(options, pixels=pixels)) == [expected] * FRAMES
    assert ("is decoded on the CPU" in machine.said) == (expected == "cpu")


@pytest.mark.parametrize(
    ("options", "lost"),
    [(H264, 0), (H264, 4), (H264, 10), (HEVC, 4), (HEVC, 10)],
    ids=lambda value: str(value)[-4:],
)
def test_frames_that_lack_a_reference_fail_as_on_the_cpu(machine, options, lost):
    frames = rtp_camera.split_frames(encode(options))
    del frames[lost]
    (machine.folder / "clip").write_bytes(b"".join(b"\0\0\0\1" + u for f in frames for u in f))
    good = [
        [line["gray"] for line in machine.run("clip", "--pace=none", decode=decode) if line["gray"]]
        for decode in ("cpu", "gpu")
    ]
    assert good[0] == good[1]
    assert len(good[0]) == FRAMES - 10 + lost % 10


def test_a_file_with_a_hole_is_left_to_the_cpu(machine):
    whole = encode(f"{X264}:slices=4 -bf 0 -f mpegts")
    start = [found.start() // 188 * 188 for found in re.finditer(b"\0\0\1\xe0", whole)][10]
    assert len(machine.compare(whole[: start + 5 * 188] + whole[start + 8 * 188 :])) in (9, 10)
    assert "damaged" in machine.said


def test_a_camera_that_loses_packets_and_restarts(machine):
    frames = rtp_camera.split_frames(encode(H264.replace("aud=1", "aud=1:slices=4")))
    (machine.folder / "clip").write_bytes(encode(H264.replace("aud=1", "aud=1:slices=4")))
    true = {line["gray"] for line in machine.run("clip", "--pace", "none", decode="cpu")}

    def serve(client):
        packets = list(rtp_camera.packets(frames * 2, rtp_camera.negotiate(client)))
        del packets[24][1]
        rtp_camera.play(client, packets)

    with senders.listening(serve) as port:
        log = machine.run(f"rtsp://127.0.0.1:{port}/a", "--reconnect", "--frames", 90)
    assert {line["gray"] for line in log if line["gray"]} <= true
    assert {line["decode"] for line in log if line["gray"]} == {"gpu"}
    causes = [cause for cause, _ in itertools.groupby(line.get("cause") for line in log)]
    assert {"bad_frame", "source_lost"} <= set(causes)
    assert None in causes[causes.index("source_lost") :]


@pytest.mark.parametrize(
    ("fault", "on_gpu"),
    [("missing", 0), ("refuses", 0), ("hangs", 0), ("fails-later", 7), ("hangs-later", 7)],
)
def test_the_cpu_takes_over_and_no_frame_is_lost(jetson, fault, on_gpu):
    assert jetson.compare(encode(H264), fault=fault) == ["gpu"] * on_gpu + ["cpu"] * (20 - on_gpu)
    assert jetson.said.count("is decoded on the CPU") == 1


def test_a_decoder_that_holds_pictures_gives_them_all(jetson):
    assert jetson.compare(encode(H264), fault="holds") == ["gpu"] * FRAMES


def test_a_picture_that_is_passed_over_in_silence_fails(jetson):
    frames = rtp_camera.split_frames(encode(H264))
    frames[4][-1] = frames[4][-1][: len(frames[4][-1]) // 2]
    assert len(jetson.compare(b"".join(b"\0\0\0\1" + u for f in frames for u in f))) == 14


def test_a_decoder_that_is_named_and_missing_is_an_error(jetson):
    (jetson.folder / "clip").write_bytes(encode(H264))
    jetson.run("clip", decode="gpu", fault="missing", status=1)
    assert "nvv4l2decoder" in jetson.said
