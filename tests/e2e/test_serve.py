"""--serve, as HTTP clients meet it."""

import base64
import contextlib
import io
import json
import os
import random
import shutil
import socket
import subprocess
import time
from urllib.parse import quote

import numpy as np
import pytest
from live_run import (
    EMPTY,
    FRAMES_TO_SETTLE,
    SIDE,
    LiveRun,
    eventually,
    face_frame,
    from_pipe,
    skip_unless_built,
    write_sources,
    write_visit,
)
from PIL import Image

PATHS = ("/", "/stream/cam0.mjpeg", "/snapshot/cam0.jpg", "/events", "/report.json")
PATHS += ("/report.html", "/metrics", "/health", "/status.json", "/regions.json")
PATHS += ("/visits.json", "/thumbnail.jpg", "/view/cam0.bin")
VIEWERS = "saccade_http_viewers"


@pytest.fixture(autouse=True)
def built(saccade, tiny_clip):
    skip_unless_built(saccade, tiny_clip, "--serve")


@pytest.fixture
def run(start):
    served = from_pipe(start, "--serve", "0")
    yield served
    served.finish()


def await_frames(run):
    eventually(lambda: run.json("/status.json")["sources"][0]["frames"]["total"] == run.frames_sent)


def read_part(stream):
    assert stream.readline() == b"--saccade-frame\r\n"
    assert stream.readline() == b"Content-Type: image/jpeg\r\n"
    size = int(stream.readline().split(b":")[1])
    assert stream.readline() == b"\r\n"
    picture = Image.open(io.BytesIO(stream.read(size)))
    assert stream.readline() == b"\r\n"
    return picture


def read_event(stream):
    while not (line := stream.readline()).startswith(b"id: "):
        assert line in (b":\n", b"\n")
    return int(line[4:]), json.loads(stream.readline()[len("data: ") :])


def test_figures_count_every_frame(run, portrait):
    run.send(face_frame(portrait), 20)
    await_frames(run)
    frames = 'saccade_frames_total{source="cam0",status="%s"}'
    assert run.metric(frames % "on_time") + run.metric(frames % "late") == 21
    assert run.metric('saccade_latency_seconds_count{source="cam0"}') == 21
    assert run.metric('saccade_deadline_seconds{source="cam0"}') == 1
    for name in ("faces", "present", "visits_total"):
        assert run.metric(f'saccade_{name}{{source="cam0"}}') == 1
    eventually(lambda: run.json("/report.json")["frames"]["total"] == 21)
    assert b"deadline report" in run.get("/report.html")


def test_promtool_accepts_the_metrics(start, portrait, tmp_path):
    if not shutil.which("promtool"):
        pytest.skip("promtool is missing")
    clip = write_visit(tmp_path / "visit.y4m", portrait)
    settings = write_sources(tmp_path / "two.ini", ["door", "Tür 2"], clip)
    run = LiveRun(start, "--config", settings, "--serve", "0")
    eventually(lambda: run.status_of("/health") == 200)
    metrics = run.get("/metrics")
    assert 'source="Tür 2"' in metrics.decode()
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)
    assert run.get(f"/snapshot/{quote('Tür 2')}.jpg").startswith(b"\xff\xd8")
    assert list(run.json("/report.json")["sources"]) == ["door", "Tür 2"]
    run.finish()


def test_pictures_are_encoded_only_while_watched(run):
    encoded = 'saccade_http_pictures_total{source="cam0"}'
    for earlier in range(2):
        run.send(EMPTY, 10)
        await_frames(run)
        assert run.metric(encoded) == earlier
        with run.showing(EMPTY):
            assert run.status_of("/snapshot/cam0.jpg") == 200


def test_pictures_show_the_face_in_its_box(run, portrait):
    await_frames(run)
    with run.showing(face_frame(portrait)), run.open("/stream/cam0.mjpeg") as stream:
        assert stream.headers["Content-Type"].startswith("multipart/x-mixed-replace")
        pictures = [read_part(stream) for _ in range(3)]
        pictures.append(Image.open(io.BytesIO(run.get("/snapshot/cam0.jpg"))))
    for picture in pictures:
        assert picture.size == (SIDE, SIDE)
        around_face = np.asarray(picture, dtype=int)[20:100]
        assert (around_face[..., 1] - around_face[..., 0] > 40).sum() > 100


@pytest.mark.parametrize("style", ["solid", "blur"])
def test_pictures_are_redacted_when_asked(start, portrait, style):
    run = from_pipe(start, "--serve", "0", "--redact-with", style)
    frame = face_frame(portrait)
    run.send(frame)
    await_frames(run)
    with run.showing(frame), run.open("/stream/cam0.mjpeg") as stream:
        pictures = [read_part(stream), Image.open(io.BytesIO(run.get("/snapshot/cam0.jpg")))]
    bare = np.frombuffer(frame[-SIDE * SIDE :], np.uint8).reshape(SIDE, SIDE).astype(int)

    def detail(gray):
        return np.median(np.abs(np.diff(gray[45:80, 48:80])))

    for picture in pictures:
        assert detail(np.asarray(picture.convert("L"), dtype=int)) < detail(bare) / 2
    run.finish()


def test_events_are_those_of_the_file_to_the_last(start, portrait, tmp_path):
    run = from_pipe(start, "--serve", "0", "--events", "events.jsonl")
    with run.open("/events") as stream:
        assert stream.headers["Content-Type"] == "text/event-stream"
        run.send(face_frame(portrait), 20)
        run.send(EMPTY, FRAMES_TO_SETTLE)
        run.send(face_frame(portrait), 20)
        events = [read_event(stream) for _ in range(3)]
        with run.open("/events", headers={"Last-Event-ID": "1"}) as resumed:
            assert read_event(resumed) == events[1]
        run.finish()
        events.append(read_event(stream))
        assert not stream.read().strip()
    saved = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [event["event"] for event in saved] == ["arrived", "left"] * 2
    assert events == list(enumerate(saved, 1))


def test_a_silent_source_is_unhealthy_and_idle_clients_are_let_go(run):
    """One test, since each part waits for some seconds."""
    with run.showing(EMPTY):
        eventually(lambda: run.status_of("/health") == 200)
    await_frames(run)
    run.open("/stream/cam0.mjpeg").close()
    with run.connect() as idle, run.connect() as dripping:
        assert run.status_of("/snapshot/cam0.jpg") == 503
        dripping.sendall(b"GET / HTTP/1.1\r\nHost: localhost\r\nX: ")
        with pytest.raises(ConnectionError):
            for _ in range(600):
                dripping.sendall(b"x")
                time.sleep(0.2)
        assert idle.recv(1) == b""
    with run.open("/health") as response:
        assert response.status == 503
        assert json.load(response) == {"healthy": False, "sources": {"cam0": False}}
    eventually(lambda: run.metric(VIEWERS) == 0)
    with run.showing(EMPTY):
        eventually(lambda: run.status_of("/health") == 200)


def test_a_viewer_that_never_reads_holds_up_nobody(run):
    noise = b"FRAME\n" + random.Random(1).getrandbits(8 * SIDE * SIDE).to_bytes(SIDE * SIDE, "big")
    with socket.socket() as stalled, run.open("/stream/cam0.mjpeg") as stream:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", run.port))
        stalled.sendall(b"GET /stream/cam0.mjpeg HTTP/1.1\r\nHost: localhost\r\n\r\n")
        # Twice what the sockets hold.
        with run.showing(noise):
            assert all(read_part(stream).size == (SIDE, SIDE) for _ in range(60))
        await_frames(run)
        run.finish()


def test_streams_leave_room_for_health_checks(run):
    with contextlib.ExitStack() as streams, run.showing(EMPTY):
        for _ in range(48):
            assert streams.enter_context(run.open("/events")).status == 200
        assert run.status_of("/stream/cam0.mjpeg") == 503
        assert run.metric(VIEWERS) == 48
        assert run.status_of("/snapshot/cam0.jpg") == 200


def test_a_connection_past_the_limit_waits_its_turn(run):
    with contextlib.ExitStack() as others:
        for _ in range(70):
            others.enter_context(run.connect())
        waiting = run.connect()
        waiting.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
    with waiting, waiting.makefile("rb") as answer:
        assert b" 200 " in answer.readline()
    eventually(lambda: run.metric("saccade_http_connections") == 1)


def test_it_changes_nothing_and_serves_no_file(run, tmp_path):
    (tmp_path / "secret.jpg").write_text("secret")
    for path in ("/secret.jpg", "/snapshot/../secret.jpg", "/snapshot/..%2fsecret.jpg"):
        assert run.status_of(path) == 404
    assert run.status_of("/stream/cam1.mjpeg") == 404
    for method in ("POST", "PUT", "DELETE", "OPTIONS"):
        assert run.status_of("/", method=method) == 405
    assert run.status_of("/", body=b"x") == 413
    assert run.status_of("/", headers={"X-Long": "x" * 7000}) == 200
    assert run.status_of("/", headers={"X-Long": "x" * 9000}) == 431
    assert run.get("/stream/cam0.mjpeg", method="HEAD") == b""
    eventually(lambda: run.metric(VIEWERS) == 0)


def test_a_foreign_host_is_refused(start):
    run = from_pipe(start, "--serve", "0", "--serve-hosts", "door.test")
    for path in PATHS:
        assert run.status_of(path, headers={"Host": f"other.test:{run.port}"}) == 403
    for host in ("localhost:9000", "door.test"):
        assert run.status_of("/", headers={"Host": host}) == 200
    assert run.metric("saccade_http_refused_total") == len(PATHS)
    run.finish()


@pytest.mark.parametrize("origin", ["file", "environment"])
def test_a_token_guards_every_path(start, tmp_path, origin):
    token = "open sesame/+&"
    (tmp_path / "token").write_text(token + "\r\n")
    if origin == "file":
        run = from_pipe(start, "--serve", "0", "--serve-token-file", "token")
    else:
        run = from_pipe(start, "--serve", "0", env={**os.environ, "SACCADE_SERVE_TOKEN": token})
    for path in (*PATHS, "/missing"):
        assert run.status_of(path) == 401
        assert run.status_of(f"{path}?token=open") == 401

    def login(password):
        return {"Authorization": "Basic " + base64.b64encode(f"me:{password}".encode()).decode()}

    assert run.status_of("/", headers=login("wrong")) == 401
    assert run.status_of("/", headers={"Authorization": "Bearer "}) == 401
    assert run.status_of("/", headers=login(token)) == 200
    assert run.status_of("/", headers={"Authorization": f"Bearer {token}"}) == 200
    assert b"sesame" not in run.get(f"/report.json?token={quote(token)}")
    run.finish()
    assert "sesame" not in run.stderr.text


def test_sources_on_one_port_cannot_differ_in_their_token(saccade, tiny_clip, tmp_path):
    settings = write_sources(tmp_path / "two.ini", ["door", "yard"], tiny_clip)
    settings.write_text(settings.read_text() + "serve-token-file = token\n")
    refused = saccade("run", "--config", settings, "--serve", "0", status=2)
    assert "the same serve-token-file" in refused.stderr


def test_a_port_in_use_is_named_and_costs_no_log(run, saccade, tiny_clip, tmp_path):
    (tmp_path / "log.jsonl").write_text("kept")
    refused = saccade("run", tiny_clip, "--serve", run.port, "--output", "log.jsonl", status=1)
    assert (tmp_path / "log.jsonl").read_text() == "kept"
    assert f"cannot serve on 127.0.0.1:{run.port}: Address already in use" in refused.stderr


def test_a_run_that_only_detects_loads_neither_library(start, tmp_path):
    run = from_pipe(start, "--output", "log.jsonl")
    eventually(lambda: (tmp_path / "log.jsonl").exists())
    with open(f"/proc/{run.process.pid}/maps") as maps:
        loaded = maps.read()
    assert "libsaccade" in loaded
    assert "libmicrohttpd" not in loaded and "libmosquitto" not in loaded
    run.finish()


def test_a_library_that_does_not_load_is_named(start, tiny_clip, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").touch()
    variables = {**os.environ, "LD_LIBRARY_PATH": str(tmp_path)}
    run = LiveRun(start, tiny_clip, "--serve", "0", env=variables)
    run.hear("serve needs the package libmicrohttpd12")
    assert run.process.wait() == 2
