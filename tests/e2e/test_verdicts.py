"""Each kind of source against each fault: no run passes falsely, and none misses falsely."""

import contextlib
import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import senders
from senders import FPS, Fault

PASS, ERROR, MISS = 0, 1, 3
FAULTS = ["none", "lag", "stall", "hang-up", "damage", "jump"]
# A camera whose clock jumps can no longer show how old its frames are.
VERDICTS = {
    "camera": [PASS, MISS, MISS, MISS, MISS, MISS],
    "pipe": [PASS, MISS, MISS, MISS, MISS, PASS],
    "file": [PASS, MISS, MISS, MISS, MISS, PASS],
    "recording": [PASS, MISS, MISS, MISS, MISS, PASS],
    "rtsp": [PASS, MISS, MISS, ERROR, MISS, PASS],
    "http": [PASS, MISS, MISS, ERROR, MISS, PASS],
}
SECONDS, HOLD_UP_SECONDS = 4, 2.5
LIMITS = ["--deadline", "1500ms", "--max-miss-rate", "0"]
STRICT = ["--duration", f"{SECONDS}s", "--on-overload", "queue", *LIMITS]


class Trial:
    """A run in a folder of its own, which a test can act on once it gives results."""

    def __init__(self, program, folder, source, *options):
        self.path = folder / "log"
        usual = ["--backend", "cpu", "--threads", "1", "--scale", "1/8", "--output", "log"]
        self.process = subprocess.Popen(
            [program, "run", source, *usual, *map(str, options)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def lines(self):
        text = self.path.read_text() if self.path.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1]]

    def wait_for(self, condition):
        limit_s = time.monotonic() + 120
        while not condition(self.lines()) and self.process.poll() is None:
            assert time.monotonic() < limit_s
            time.sleep(0.05)

    def wait_for_results(self):
        self.wait_for(lambda log: len(log) > 4)

    def hold_up(self):
        self.process.send_signal(signal.SIGSTOP)
        time.sleep(HOLD_UP_SECONDS)
        self.process.send_signal(signal.SIGCONT)

    def finish(self):
        try:
            self.status = self.process.wait(120)
        finally:
            self.process.kill()
        self.stderr = self.process.stderr.read().decode()
        self.log = self.lines()
        return self


def events(log, kind):
    found = [event for line in log for event in line.get("events", [])]
    return [event["message"] for event in found if event["kind"] == kind]


def count(log, **fields):
    return sum(all(line.get(key) == value for key, value in fields.items()) for line in log)


@pytest.fixture(scope="module")
def clips(program, tmp_path_factory):
    senders.need_videos(program)
    folder = tmp_path_factory.mktemp("clips")
    senders.ffmpeg(f"{senders.PATTERN} -frames:v 2000 {senders.H264} long.mkv", folder)
    senders.ffmpeg(f"-i long.mkv -t {SECONDS} -c copy -cluster_time_limit 400 file.mkv", folder)
    senders.ffmpeg(f"-i long.mkv -t {SECONDS} -c copy file.ts", folder)
    record = [program, "run", "file.mkv", "--pace=none", "--backend=cpu", "--record=recording"]
    subprocess.run(record, cwd=folder, capture_output=True, check=True)
    return folder


@pytest.fixture(scope="module")
def rtsp_port(clips):
    with senders.rtsp_server(clips / "long.mkv") as port:
        yield port


def stored_bytes(clips, kind, fault):
    whole = (clips / ("file.mkv" if kind == "file" else "recording")).read_bytes()
    fifth = len(whole) // 5
    if fault in ("stall", "hang-up"):
        return whole[: 3 * fifth]
    if fault == "damage":
        return whole[: 2 * fifth] + bytes(fifth) + whole[3 * fifth :]
    if fault == "jump" and kind == "file":
        return senders.move_stamp((clips / "file.ts").read_bytes(), 20, 600)
    if fault == "jump":
        assert b"time_ns=2000000000 " in whole
        return whole.replace(b"time_ns=2000000000 ", b"time_ns=9000000000 ")
    return whole


def start_stored(program, clips, folder, kind, fault):
    """A file stalls only when it comes through a pipe."""
    data = stored_bytes(clips, kind, fault)
    (folder / "clip").write_bytes(data)
    trial = Trial(program, folder, "-" if fault == "stall" else "clip", *STRICT)
    if fault == "stall":
        trial.process.stdin.write(data)
        trial.process.stdin.flush()
    return trial


def run_cell(program, clips, rtsp_port, folder, kind, name):
    """None if what the source needs is missing."""
    fault = Fault()
    with_camera = Path(program).parent / "tests/camera/saccade_with_faulty_camera"
    if (kind == "camera" and not with_camera.exists()) or (kind == "rtsp" and not rtsp_port):
        return None
    with contextlib.ExitStack() as stack:
        if kind == "camera":
            trial = Trial(with_camera, folder, "/dev/video0", *STRICT)
        elif kind == "pipe":
            trial = Trial(program, folder, "-", "--pace", "live", *STRICT)
            senders.in_background(senders.feed_pipe, trial.process.stdin, fault)
        elif kind == "rtsp":
            url = stack.enter_context(senders.rtsp_camera(rtsp_port, "long", fault))
            trial = Trial(program, folder, url, *STRICT)
        elif kind == "http":
            trial = Trial(program, folder, stack.enter_context(senders.http_camera(fault)), *STRICT)
        else:
            trial = start_stored(program, clips, folder, kind, name)
        trial.wait_for_results()
        fault.name = name
        (folder / name).touch()
        if name == "lag":
            trial.hold_up()
        return trial.finish()


@pytest.fixture(scope="module")
def table(program, clips, rtsp_port, tmp_path_factory):
    """The runs mostly sleep, so several go at once."""
    with ThreadPoolExecutor(6) as pool:
        return {
            (kind, fault): pool.submit(
                run_cell, program, clips, rtsp_port, tmp_path_factory.mktemp(kind), kind, fault
            )
            for fault in FAULTS
            for kind in VERDICTS
        }


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", VERDICTS)
def test_the_verdict_is_true(saccade, table, kind, fault):
    trial = table[kind, fault].result()
    if not trial:
        pytest.skip("GStreamer's RTSP server or the scripted camera is missing")
    verdict = VERDICTS[kind][FAULTS.index(fault)]
    assert trial.status == verdict, trial.stderr
    assert [line["frame"] for line in trial.log] == list(range(len(trial.log)))
    assert events(trial.log, "unaccounted") or len(trial.log) > 0.7 * SECONDS * FPS
    if verdict == PASS:
        assert count(trial.log, status="on_time") == len(trial.log)
    # The log alone gives the same verdict.
    saccade("report", trial.path, "--max-miss-rate", 0, status=MISS if verdict else PASS)


@pytest.fixture(params=["rtsp", "http"])
def camera(request, rtsp_port):
    """A URL, and the handle on its faults."""
    fault = Fault()
    if request.param == "rtsp" and not rtsp_port:
        pytest.skip("GStreamer's RTSP server is missing")
    rtsp = request.param == "rtsp"
    with (
        senders.rtsp_camera(rtsp_port, "long", fault) if rtsp else senders.http_camera(fault)
    ) as url:
        yield url, fault


def results_after_outage(log, outages):
    marked = [index for index, line in enumerate(log) if events([line], "outage")]
    enough = len(events(log, "outage")) >= 2 * outages
    return count(log[marked[-1] :], status="on_time") if enough else 0


def test_reconnect_outlasts_a_hang_up_and_a_silence(program, tmp_path, camera):
    url, fault = camera
    trial = Trial(program, tmp_path, url, "--reconnect", "--camera-timeout", "2s", *LIMITS)
    trial.wait_for_results()
    fault.name = "hang-up"
    trial.wait_for(lambda log: results_after_outage(log, 1) > 4)
    fault.name = "stall"
    trial.wait_for(lambda log: len(events(log, "outage")) > 2)
    fault.name = None
    trial.wait_for(lambda log: results_after_outage(log, 2) > 4)
    trial.process.terminate()
    assert trial.finish().status == MISS
    said = " | ".join(events(trial.log, "outage"))
    assert re.search(r"hung up.*is back.*sent nothing for 2\.0 s.*is back", said)
    assert count(trial.log, cause="source_lost") > 2 * FPS
    for field in ("capture_us", "media_us"):
        times = [line[field] for line in trial.log if field in line]
        assert times == sorted(times)


def test_under_drop_a_backlog_is_skipped_and_counted(program, tmp_path, camera):
    trial = Trial(program, tmp_path, camera[0], "--duration", "5s", "--deadline", "1s")
    trial.wait_for_results()
    trial.hold_up()
    log = trial.finish().log
    assert count(log, status="dropped") > FPS
    assert count(log, cause="source_lost") == 0
    assert log[-1]["status"] == "on_time"


def test_frames_lost_in_the_middle_are_counted(program, tmp_path, camera):
    url, fault = camera
    trial = Trial(program, tmp_path, url, "--on-overload", "queue", *LIMITS)
    trial.wait_for_results()
    fault.name = "stall"
    time.sleep(1.5)
    fault.name = None
    trial.wait_for(lambda log: count(log, cause="source_lost") >= FPS)
    trial.process.terminate()
    assert trial.finish().status == MISS


def test_a_stored_video_whose_rtsp_server_hangs_up_does_not_pass(program, rtsp_port, tmp_path):
    if not rtsp_port:
        pytest.skip("GStreamer's RTSP server is missing")
    fault = Fault()
    with senders.rtsp_camera(rtsp_port, "long", fault, live=False) as url:
        trial = Trial(program, tmp_path, url, "--duration", "100s", "--on-overload=queue", *LIMITS)
        trial.wait_for_results()
        fault.name = "hang-up"
        assert trial.finish().status == MISS
    assert len(trial.log) == pytest.approx(100 * FPS, abs=2)


def test_decoding_lies_inside_a_streams_latency(program, clips, tmp_path):
    """No machine decodes a large frame of noise in a millisecond."""
    noise = "-f lavfi -i color=gray:1280x720:rate=5,noise=alls=60:allf=t"
    senders.ffmpeg(f"{noise} -frames:v 1 -c:v libx264 -preset ultrafast -crf 35 one.h264", tmp_path)
    frame = (tmp_path / "one.h264").read_bytes()

    def serve(client):
        for _ in senders.ticks(5):
            client.sendall(frame)

    with senders.listening(serve) as port:
        options = ["--frames", 4, "--on-overload", "queue"]
        log = Trial(program, tmp_path, f"tcp://127.0.0.1:{port}", *options).finish().log
    timed = [line for line in log[1:] if "latency_us" in line]
    assert timed and all(line["stages_us"]["capture"] > 1000 for line in timed)


def test_a_urls_time_out_is_ten_seconds_and_a_silent_pipe_ends(program, clips, tmp_path):
    with senders.listening(lambda client: client.makefile("rb").read()) as port:
        url = Trial(program, tmp_path, f"rtsp://127.0.0.1:{port}/a")
        pipe = Trial(program, clips, "-", "--duration", "100ms").finish()
        url.finish()
    assert (url.status, pipe.status) == (ERROR, ERROR)
    assert "sent nothing for 10.0 s" in url.stderr
    assert "standard input gave no frame" in pipe.stderr


def test_a_stalled_pipe_with_no_rate_does_not_pass(program, tmp_path):
    trial = Trial(program, tmp_path, "-", "--duration", "3s", *LIMITS)
    trial.process.stdin.write(senders.small_jpeg() * 9)
    trial.process.stdin.flush()
    assert trial.finish().status == MISS
    assert "stalled" in events(trial.log, "unaccounted")[0]


def test_what_piled_up_in_a_live_pipe_before_the_run_is_not_dropped(saccade):
    clip = senders.Y4M_HEADER + senders.Y4M_FRAME * 4
    saccade("run", "-", "--pace", "live", "--deadline", "1h", "--max-miss-rate", 0, stdin=clip)


def test_frames_that_come_in_bursts_are_not_dropped(saccade, clips):
    options = ["--frames", 30, "--fps", 0.1, "--max-miss-rate", 0]
    with senders.http_camera(Fault(), lambda jpeg, _: senders.tidy_part(jpeg, 0) * 6) as url:
        saccade("run", url, *options)


LOOSE_PARTS = {
    "no opening boundary": lambda jpeg, _: (
        b"Content-Type: image/jpeg\r\n\r\n%s\r\n--edge\r\n" % jpeg
    ),
    "another boundary, bare line feeds": lambda jpeg, _: (
        b"\n--other\ncontent-type:image/jpg\n\n" + jpeg
    ),
    "wrong length": lambda jpeg, _: b"--edge\r\nContent-Length: 9\r\n\r\n" + jpeg,
    "no headers": lambda jpeg, _: jpeg,
}


@pytest.mark.parametrize("style", LOOSE_PARTS)
def test_loose_multipart_is_read_and_no_rate_is_made_up(saccade, clips, style):
    rate = ["--fps", 0.01] if style == "no headers" else ["--deadline", "100s"]
    options = ["--frames", 3, "--on-overload", "queue", "--max-miss-rate", 0, "--output", "-"]
    with senders.http_camera(Fault(), LOOSE_PARTS[style]) as url:
        log = saccade("run", url, *rate, *options).log
    assert [(line["width"], line["deadline_us"]) for line in log] == [(96, 100e6)] * 3
    assert log[0]["run"].get("requested_fps") == (0.01 if style == "no headers" else None)


@pytest.mark.parametrize(
    ("name", "kept", "verdict"),
    [("file.mkv", 1, PASS), ("file.mkv", 0.5, MISS), ("recording", 1, PASS), ("jpeg", 1, PASS)],
)
def test_a_download_is_a_file(saccade, clips, name, kept, verdict):
    data = senders.small_jpeg() if name == "jpeg" else (clips / name).read_bytes()
    data = data[: int(len(data) * kept)]

    def serve(client):
        client.recv(4096)
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))

    with senders.listening(serve) as port:
        options = ["--pace", "none", "--deadline", "1h", "--max-miss-rate", 0, "--output", "-"]
        run = saccade("run", f"http://127.0.0.1:{port}/", *options, status=verdict)
    assert len(run.log) == (1 if name == "jpeg" else SECONDS * FPS)
