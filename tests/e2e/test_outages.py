"""Cameras that are away, hang up or stall: counted while it lasts, and never given up."""

import json
import signal
import socket

import pytest
from senders import Fault, http_camera, in_background, need_videos, small_jpeg, ticks, tidy_part

LIVE = "gst:videotestsrc is-live=true ! video/x-raw,format=GRAY8,width=32,height=32,framerate=50/1"
QUICK = ("--deadline", "10s", "--output", "-")


@pytest.fixture
def gstreamer(program, saccade):
    run = saccade("run", "gst:nosuchsrc", status=1)
    if "nosuchsrc" not in run.stderr:
        pytest.skip("the program has no GStreamer")


def read_until(process, condition):
    lines = []
    while not condition(lines):
        lines.append(json.loads(process.stdout.readline()))
    return lines


def lost(lines):
    return [line for line in lines if line.get("cause") == "source_lost"]


def is_back(lines):
    return bool(lines) and lines[-1]["status"] == "on_time"


def assert_in_order(lines):
    assert [line["frame"] for line in lines] == list(range(len(lines)))
    times = [line["capture_us"] for line in lines]
    assert times == sorted(times)


def test_a_stall_is_in_the_log_while_it_lasts_and_counted_once(program, start):
    need_videos(program)
    fault = Fault()
    with http_camera(fault) as url:
        process = start("run", url, "--camera-timeout", "100s", *QUICK)
        lines = read_until(process, lambda lines: len(lines) > 10)
        fault.name = "stall"
        lines += read_until(process, lambda lines: len(lost(lines)) > 20)
        assert "has given no frame" in json.dumps(lines)
        fault.name = None
        lines += read_until(process, is_back)
    assert_in_order(lines)
    period_us = (lines[10]["capture_us"] - lines[0]["capture_us"]) / 10
    assert len(lines) < 1.6 * lines[-1]["capture_us"] / period_us


def test_a_url_that_is_away_at_the_start_is_counted_and_then_read(program, start):
    need_videos(program)

    def serve(listener):
        client = listener.accept()[0]
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=edge")
        client.sendall(b"\r\n\r\n")
        jpeg = small_jpeg()
        for _ in ticks():
            client.sendall(tidy_part(jpeg, 0))

    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://me:sesame@127.0.0.1:{listener.getsockname()[1]}/video"
        process = start("run", url, "--reconnect", *QUICK)
        lines = read_until(process, lambda lines: len(lost(lines)) > 5)
        listener.listen()
        in_background(serve, listener)
        lines += read_until(process, is_back)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1].decode()
    assert_in_order(lines)
    assert process.returncode == 0 and "is there after" in said
    assert "sesame" not in said + json.dumps(lines)


def test_a_camera_that_never_comes_passes_no_limit(saccade):
    options = ("--reconnect", "--frames", 10, "--max-miss-rate", 0.9, *QUICK)
    log = saccade("run", "/dev/video63", *options, status=3).log
    assert len(log) == len(lost(log)) == 10
    assert "video63" in saccade("run", "/dev/video63", status=1).stderr


def test_a_camera_that_hangs_up_beside_others_passes_no_limit(program, start):
    need_videos(program)
    faults = Fault(), Fault()
    with http_camera(faults[0]) as first, http_camera(faults[1]) as second:
        process = start("run", first, second, "--max-miss-rate", 0.9, *QUICK)
        read_until(process, lambda lines: {"cam0", "cam1"} <= {line["source"] for line in lines})
        faults[1].name = "hang-up"
        read_until(process, lambda lines: "unaccounted" in json.dumps(lines[-1:]))
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)
    assert process.returncode in (1, 3)


@pytest.mark.usefixtures("gstreamer")
def test_a_live_pipeline_that_ends_has_hung_up(saccade, start):
    ending = f"{LIVE} ! identity eos-after=5"
    assert "hung up" in saccade("run", ending, status=1).stderr
    saccade("run", LIVE.replace("is-live", "num-buffers=5 is-live"))
    process = start("run", ending, "--reconnect", *QUICK)
    lines = read_until(process, lost)
    lines += read_until(process, is_back)
    assert_in_order(lines)
    assert len(lost(lines)) > 10


@pytest.mark.usefixtures("gstreamer")
def test_a_pipeline_that_can_never_work_is_not_waited_for(saccade):
    assert "nosuchsrc" in saccade("run", "gst:nosuchsrc", "--reconnect", status=1).stderr
    assert "needs a Jetson" in saccade("run", "csi://0", "--reconnect", status=1).stderr
    assert "as csi://0" in saccade("run", "csi://left", status=2).stderr


@pytest.mark.usefixtures("gstreamer")
@pytest.mark.parametrize(("turn", "size"), [("", (24, 32)), ("! videoflip method=none", (32, 24))])
def test_a_pipelines_rotation_is_followed_unless_it_turns_the_picture_itself(detect, turn, size):
    tagged = 'taginject tags="image-orientation=rotate-90"'
    source = f"gst:videotestsrc num-buffers=2 ! video/x-raw,width=32,height=24 ! {tagged} {turn}"
    assert [(line["width"], line["height"]) for line in detect(source)] == [size] * 2


@pytest.mark.usefixtures("gstreamer")
def test_what_an_element_prints_stays_out_of_standard_output(saccade):
    source = "gst:videotestsrc num-buffers=2 ! video/x-raw,width=16,height=16 ! identity dump=true"
    assert len(saccade("run", source, "--output", "-").log) == 2
    assert saccade("run", source).stdout == b""


@pytest.mark.parametrize(
    "source",
    [
        "rtsp:/me:sesame@127.0.0.1/a",
        "rtsp//me:sesame@127.0.0.1/a",
        "rtsp:\\\\me:sesame@127.0.0.1\\a",
        "me:sesame@127.0.0.1/a",
        "me:sesame://x@127.0.0.1/a",
        "127.0.0.1/a?password=sesame",
        "127.0.0.1/user=me&password=sesame",
        "rtps://me:sesame@127.0.0.1/a",
        "gst:nosuch://me:sesame@127.0.0.1/a ! decodebin",
        "gst:videotestsrc pattern=rtsp://me:sesame@127.0.0.1/a",
    ],
)
def test_a_mistyped_url_shows_no_password(saccade, tiny_clip, source):
    run = saccade("run", tiny_clip, source, "--output", "-", status=1)
    assert "sesame" not in run.stderr + run.stdout.decode()
