"""What --record writes replays as its source did, and other programs can read it."""

import io
import json
import resource
import shutil
import subprocess
import time

import pytest

FRAMES = 6


@pytest.fixture
def frames(portrait):
    """JPEGs of a face that moves."""
    encoded = [io.BytesIO() for _ in range(FRAMES)]
    for index, target in enumerate(encoded):
        portrait.crop((100 + 4 * index, 0, 324 + 4 * index, 224)).save(target, "JPEG")
    return [target.getvalue() for target in encoded]


@pytest.fixture(autouse=True)
def clip(program, frames, tmp_path):
    path = tmp_path / "clip.mjpeg"
    path.write_bytes(b"".join(frames))
    trial = subprocess.run([program, "run", __file__], capture_output=True, text=True, check=False)
    if "FFmpeg" in trial.stderr:
        pytest.skip("the program has no FFmpeg")
    return path


def outcomes(log):
    return [(line["status"] == "failed", line.get("faces")) for line in log]


def test_a_replay_gives_the_same_faces_and_failures(detect, clip, frames):
    frames[2] = frames[2][:2000]
    clip.write_bytes(b"".join(frames))
    original = detect(clip, "--fps", 25, "--record", "out.nut")
    assert [bool(line.get("faces")) for line in original] == [True, True, False, True, True, True]
    assert outcomes(detect("out.nut")) == outcomes(original)


def test_padded_bayer_replays_with_no_options(detect, portrait):
    gray = portrait.crop((100, 0, 324, 224)).convert("L").tobytes()
    words = b"".join((level << 8).to_bytes(2, "little") for level in gray)
    frame = b"".join(words[at : at + 448] + bytes(64) for at in range(0, len(words), 448))
    options = ["--size", "224x224", "--format", "RG10", "--stride", 512, "--raw-shift", 6]
    original = detect("-", *options, "--gamma", 1.2, "--record", "out.nut", stdin=frame * 2)
    assert original[0]["faces"]
    assert outcomes(detect("out.nut")) == outcomes(original)


def test_ffmpeg_finds_the_bytes_and_times(detect, clip, tmp_path):
    if not shutil.which("ffprobe"):
        pytest.skip("ffprobe is missing")
    detect(clip, "--fps", 30, "--record", "out.nut")
    probe = "ffprobe -v error -of json -select_streams v -show_streams -show_packets out.nut"
    found = json.loads(subprocess.check_output(probe.split(), cwd=tmp_path))
    stream = found["streams"][0]
    assert (stream["codec_name"], stream["width"], stream["height"]) == ("mjpeg", 224, 224)
    times_s = [float(packet["pts_time"]) for packet in found["packets"]]
    assert times_s == pytest.approx([index / 30 for index in range(FRAMES)], abs=2e-6)
    copy = "ffmpeg -v error -i out.nut -map 0:v -c copy -f mjpeg -"
    assert subprocess.check_output(copy.split(), cwd=tmp_path) == clip.read_bytes()


def test_a_recording_keeps_no_index_and_can_still_be_searched(detect, clip, tmp_path):
    if not shutil.which("ffprobe"):
        pytest.skip("ffprobe is missing")
    detect(clip, "--fps", 1, "--loop", 4, "--pace", "none", "--record", "out.nut")
    index_start_code = bytes.fromhex("4e58dd672f23e64e")
    assert index_start_code not in (tmp_path / "out.nut").read_bytes()
    probe = "ffprobe -v fatal -of json -select_streams v -show_packets -read_intervals 20 out.nut"
    first = json.loads(subprocess.check_output(probe.split(), cwd=tmp_path))["packets"][0]
    assert 10 < float(first["pts_time"]) <= 20


def test_a_recording_is_replaced_only_when_asked(saccade, detect, clip):
    detect(clip, "--record", "out.nut")
    assert "--overwrite" in saccade("run", clip, "--record", "out.nut", status=1).stderr
    assert len(detect("out.nut")) == FRAMES
    detect(clip, "--record", "out.nut", "--overwrite", "--frames", 2)
    assert len(detect("out.nut")) == 2


def test_a_killed_run_leaves_a_recording(program, detect, frames, tmp_path):
    path = tmp_path / "out.nut"
    command = [program, "run", "-", "--pace", "none", "--record", path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as run:
        assert run.stdin
        for frame in frames:
            run.stdin.write(frame)
        for _ in range(1200):
            written = path.read_bytes().count(b"format=MJPG\n") if path.exists() else 0
            if written == FRAMES or run.poll() is not None:
                break
            time.sleep(0.05)
        run.kill()
    assert [bool(line["faces"]) for line in detect(path)] == [True] * FRAMES


def test_a_full_disk_is_reported_and_what_fitted_replays(program, detect, clip, frames, tmp_path):
    room = len(b"".join(frames[:3])) + len(frames[3]) // 2
    run = subprocess.run(
        [program, "run", clip, "--pace", "none", "--record", tmp_path / "out.nut"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 1
    assert "File too large" in run.stderr
    assert [bool(line["faces"]) for line in detect("out.nut")] == [True] * 3


def test_a_recording_with_no_rate_replays_at_its_own_times(saccade, detect, clip):
    detect(clip, "--record", "out.nut")
    run = saccade("run", "out.nut", "--on-overload", "queue", "--output", "-")
    assert run.log[0]["run"]["pace"] == "recorded"
    assert [round(line["capture_us"] * 30e-6, 3) for line in run.log] == list(range(FRAMES))
    assert "no rate" not in run.stderr
