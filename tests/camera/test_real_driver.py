"""Judges what the program did in the guest. run-in-qemu runs this; guest/cases made the runs.

The emulator's speed varies, so nothing here depends on a rate, or on a frame being on time."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

RESULTS = os.environ.get("SACCADE_GUEST_RESULTS", "")
pytestmark = pytest.mark.skipif(not RESULTS, reason="only tests/camera/run-in-qemu can run these")

PLAIN_FORMATS = ["UYVY", "NV12", "NM12", "YM12", "GREY", "Y10", "Y12", "Y16"]
BAYER_FORMATS = ["RGGB", "GRBG", "GBRG", "BA81"] + [
    order + bits for order in ("RG", "BA", "GB", "BG") for bits in ("10", "12")
]


def parse_log(text):
    return [json.loads(line) for line in text.splitlines()]


def results(log):
    return [frame for frame in log if "latency_us" in frame]


@dataclass
class Run:
    folder: Path
    stderr: str
    log: list

    @property
    def conditions(self):
        return self.log[0]["run"]

    def events(self, kind):
        events = (event for frame in self.log for event in frame.get("events", []))
        return [event["message"] for event in events if event["kind"] == kind]

    def failures(self, words):
        return [frame["frame"] for frame in self.log if words in frame.get("detail", "")]

    def results_after(self, number):
        return results(self.log[number + 1 :])


def load(name, status=0):
    folder = Path(RESULTS, name)
    log = parse_log((folder / "log.jsonl").read_text())
    run = Run(folder, (folder / "stderr").read_text(), log)
    assert int((folder / "status").read_text()) == status, run.stderr
    assert [frame["frame"] for frame in log] == list(range(len(log)))
    return run


def assert_gray_ramp(run):
    """At a fifth of 320x180. A wrong stride, offset, range or bit position would bend it."""
    pictures = sorted((run.folder / "gray").glob("*.pgm"))
    assert pictures
    for picture in pictures:
        gray = np.asarray(Image.open(picture), dtype=float)
        assert gray.shape == (36, 64)
        assert np.abs(gray - np.linspace(2, 254, 64)).max() < 5


def test_defaults_need_no_options():
    run = load("defaults")
    assert run.conditions["source_mode"] == "640x360 NV12 at 30 fps"
    assert {(frame["width"], frame["height"]) for frame in results(run.log)} == {(640, 360)}


def test_defaults_are_listed_by_the_doctor():
    listing = Path(RESULTS, "doctor", "stdout").read_text()
    for line in ("multi-planar", "YUYV 640x480 at ", "RG10 320x180 at ", "brightness = 128"):
        assert line in listing


@pytest.mark.parametrize("planes", ["single", "multi"])
@pytest.mark.parametrize("io", ["auto", "userptr", "mmap", "copy"])
def test_paths_give_the_same_picture(planes, io):
    run = load(f"{planes}-{io}")
    assert run.conditions["capture_io"] == ("userptr" if io == "auto" else io)
    assert run.conditions["copies_per_frame"] == (io == "copy")
    assert_gray_ramp(run)


def test_paths_time_frames_from_the_drivers_timestamp():
    runs = [load(f"single-{io}") for io in ("auto", "userptr", "mmap", "copy")]
    # An emulator that stalls for long can make one run's timestamps implausible.
    run = next(run for run in runs if run.conditions["clock_trusted"])
    assert run.conditions["clock"] == "driver (monotonic)"
    assert all(frame["latency_us"] > frame["dequeue_latency_us"] for frame in results(run.log))


@pytest.mark.parametrize("name", PLAIN_FORMATS + BAYER_FORMATS)
def test_formats_give_the_same_picture(name):
    run = load(f"format-{name}")
    assert run.conditions["source_mode"].startswith(f"320x180 {name} at ")
    assert_gray_ramp(run)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("metadata", "is the metadata node"),
        ("absent", "check that the camera is plugged in"),
        ("forbidden", "usermod -aG video"),
        ("busy", "fuser -v /dev/video0"),
    ],
)
def test_refusals_say_what_to_do(name, advice):
    assert advice in load(name, status=1).stderr


def test_refusals_leave_the_cameras_owner_running():
    assert not load("owner").events("outage")


@pytest.mark.parametrize("call", ["reqbufs", "qbuf", "streamon"])
def test_start_faults_fall_back(call):
    run = load(f"refused-{call}")
    assert run.conditions["capture_io"] == "mmap"
    assert any("userptr falls back to mmap" in notice for notice in run.events("notice"))
    assert_gray_ramp(run)


def test_start_faults_silence_times_out_with_a_hint():
    assert "no frame in 2 s; check that it has a signal" in load("silent", status=1).stderr


def test_stream_faults_lost_frames_are_logged_as_dropped():
    lost = [frame for frame in load("dropped").log if frame.get("cause") == "source_lost"]
    assert len(lost) >= 5
    assert {frame["status"] for frame in lost} == {"dropped"}


def test_stream_faults_a_flagged_frame_fails_alone():
    run = load("flagged")
    (flagged,) = run.failures("flagged")
    assert (run.log[flagged]["status"], run.log[flagged]["cause"]) == ("failed", "bad_frame")
    assert run.results_after(flagged)


def test_stream_faults_a_refused_buffer_costs_nothing():
    run = load("unqueued")
    assert len(results(run.log)) >= 14
    assert not run.events("outage")


def assert_resumed(run, cause, node):
    began, ended = run.events("outage")
    assert cause in began
    assert f"resumed from {node} " in ended
    (last,) = run.failures(cause)
    assert len(run.results_after(last)) >= 2


@pytest.mark.parametrize("io", ["userptr", "mmap"])
def test_stream_faults_a_fatal_error_restarts_the_stream(io):
    assert_resumed(load(f"fatal-{io}"), "broke", "/dev/video0")


def test_wraps_cause_no_flood_of_drops_and_no_false_pass():
    run = load("wrapped", status=3)
    assert not run.conditions["clock_trusted"]
    assert run.events("clock_untrusted")
    assert results(run.log)[-1]["capture_us"] > 17e6
    # The camera cannot have made more frames than its rate allows.
    assert len(run.log) < 1.5 * 30 * run.log[-1]["capture_us"] / 1e6


@pytest.mark.parametrize("io", ["userptr", "mmap"])
def test_unplug_by_the_drivers_own_control(io):
    assert_resumed(load(f"disconnected-{io}"), "unplugged", "/dev/video0")


def test_unplug_causes_no_spin_and_capture_resumes_under_a_new_number():
    run = load("replugged")
    assert_resumed(run, "unplugged", "/dev/video2")
    # It looks four times a second, and sleeps in between.
    assert (run.folder / "states").read_text().split().count("S") >= 3


def test_unplug_does_not_block_a_stop():
    assert "unplugged" in load("stopped-unplugged").events("outage")[0]


def test_unplug_does_not_outlast_the_duration():
    assert load("timed-unplugged").log[-1]["capture_us"] < 8e6


def test_face_is_found_in_every_whole_frame():
    run = load("face")
    assert " MJPG " in run.conditions["source_mode"]
    assert len(results(run.log)) >= 4
    for frame in results(run.log):
        x, y, width, height = frame["faces"][0]["box"]
        assert 60 < x + width / 2 < 105
        assert 50 < y + height / 2 < 70


def test_face_camera_is_blamed_for_being_slow():
    assert "instead of the 30" in load("face").events("slow_source")[0]


def test_face_recording_replays_here_with_the_same_faces():
    live = load("face")
    command = [os.environ["SACCADE_PROGRAM"], "run", str(live.folder / "face.nut")]
    command += ["--backend", "cpu", "--pace", "none", "--gate", "off", "--output", "-"]
    replay = parse_log(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert any("cut short" in frame.get("detail", "") for frame in replay)
    for frame in results(live.log):
        again = replay[frame["frame"]]
        assert len(again["faces"]) == len(frame["faces"]) > 0
        for face, same in zip(frame["faces"], again["faces"]):
            # The guest's processor may have other vector instructions than this one.
            assert same["box"] == pytest.approx(face["box"], abs=0.1)
            assert same["score"] == pytest.approx(face["score"], abs=0.002)
