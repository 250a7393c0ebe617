"""--mqtt, against a real Mosquitto."""

import contextlib
import io
import json
import os
import re
import signal
import socket
import subprocess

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
from mosquitto_broker import JOINED, Broker, tool
from PIL import Image


@pytest.fixture(autouse=True)
def built(saccade, tiny_clip):
    skip_unless_built(saccade, tiny_clip, "--mqtt")


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as made:
        yield made


@pytest.fixture
def messages(broker):
    broker.start()
    return broker.subscribe()


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_run_publishes_its_visits_and_says_goodbye(start, broker, messages, portrait, tmp_path):
    run = from_pipe(start, "--mqtt", f"{broker.url}/porch", "--events", "events.jsonl")
    run.hear(JOINED)
    messages.await_last("porch/available", b"online")
    messages.await_last("porch/cam0/count", b"0")
    with run.showing(face_frame(portrait)):
        messages.await_last("porch/cam0/count", b"1")
        messages.await_last("porch/cam0/available", b"online")
        snapshots = eventually(lambda: messages.on("porch/cam0/snapshot"))
    assert Image.open(io.BytesIO(snapshots[0])).size == (SIDE, SIDE)
    run.finish()
    messages.await_last("porch/available", b"offline")
    assert messages.await_json("porch/events") == read_lines(tmp_path / "events.jsonl")
    assert [event["event"] for event in messages.await_json("porch/events")] == ["arrived", "left"]

    retained = broker.subscribe()
    retained.await_last("porch/available", b"offline")
    retained.await_last("porch/cam0/available", b"offline")
    retained.await_last("porch/cam0/count", b"0")
    figures = retained.await_json("porch/stats")[0]["sources"]["cam0"]
    assert figures["frames"]["total"] == run.frames_sent
    assert (figures["visits"], figures["deadline_us"]) == (1, 1_000_000)
    assert retained.await_json("porch/cam0/stats")[0]["frames"] == figures["frames"]
    assert not retained.on("porch/events")


def test_snapshots_are_redacted_or_left_out(start, broker, messages, portrait):
    broker.publish("none/cam0/snapshot", "earlier", "-r")
    for prefix, *options in (
        ("hidden", "--redact-with", "solid", "--roll", "upright"),
        ("none", "--mqtt-snapshots", "off", "--mqtt-discovery", "off"),
    ):
        run = from_pipe(start, "--mqtt", f"{broker.url}/{prefix}", *options)
        run.hear(JOINED)
        run.send(face_frame(portrait), 20)
        run.finish()
        messages.await_last(f"{prefix}/available", b"offline")
    picture = Image.open(io.BytesIO(messages.on("hidden/cam0/snapshot")[-1])).convert("L")
    assert sorted(picture.crop((48, 45, 80, 80)).tobytes())[32 * 35 * 3 // 4] < 20
    assert messages.on("none/events") and messages.on("none/cam0/snapshot") == [b"earlier", b""]
    assert not messages.on("homeassistant/device/none/config")


def test_the_will_tells_of_a_killed_run_but_not_of_its_successor(start, broker, messages):
    old, new = (from_pipe(start, "--mqtt", f"{broker.url}/porch") for _ in range(2))
    old.hear(JOINED)
    new.hear(JOINED)
    eventually(lambda: "another run publishes under porch" in old.stderr.text + new.stderr.text)
    old.process.kill()
    eventually(lambda: messages.on("porch/available")[-2:] == [b"offline", b"online"])
    new.process.kill()
    messages.await_last("porch/available", b"offline")


def test_events_outlast_a_restart_of_the_broker(start, broker, portrait, tmp_path):
    options = ("--events", "events.jsonl", "--output", "log.jsonl")
    run = from_pipe(start, "--mqtt", f"{broker.url}/porch", *options)
    run.hear("cannot join the MQTT broker .*: Connection refused")
    broker.start()
    broker.subscribe().await_last("porch/available", b"online")
    broker.stop()
    run.hear("lost the MQTT broker")
    run.send(face_frame(portrait), 20)
    run.send(EMPTY, FRAMES_TO_SETTLE)
    eventually(lambda: (tmp_path / "events.jsonl").read_text().count("\n") == 2)
    # Events are not retained, so the subscriber has to be back first.
    run.process.send_signal(signal.SIGSTOP)
    broker.start()
    messages = broker.subscribe()
    run.process.send_signal(signal.SIGCONT)
    assert messages.await_json("porch/events", 2) == read_lines(tmp_path / "events.jsonl")
    messages.await_last("porch/available", b"online")
    messages.await_last("porch/cam0/count", b"0")
    eventually(lambda: messages.on("porch/cam0/snapshot"))
    messages.await_json("homeassistant/device/porch/config")
    run.finish()
    log = read_lines(tmp_path / "log.jsonl")
    assert len(log) == run.frames_sent and all("latency_us" in line for line in log)
    assert "mqtt_outage" in {event["kind"] for line in log for event in line.get("events", [])}


def test_a_frozen_broker_holds_up_neither_frames_nor_the_end(start, broker, messages, portrait):
    run = from_pipe(start, "--mqtt", f"{broker.url}/porch")
    run.hear(JOINED)
    messages.await_last("porch/available", b"online")
    broker.process.send_signal(signal.SIGSTOP)
    run.send(face_frame(portrait), 20)
    run.finish()
    assert "2 of the events did not reach the MQTT broker" in run.stderr.text
    assert "21 frames" in run.stderr.text


def test_a_machine_that_never_answers_does_not_hold_up_the_end(start, portrait):
    """A full backlog drops the connection's first packet, as a machine that is off does."""
    with contextlib.ExitStack() as sockets:
        listener = sockets.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        for _ in range(3):
            filler = sockets.enter_context(socket.socket())
            filler.setblocking(False)
            filler.connect_ex(listener.getsockname())
        run = from_pipe(start, "--mqtt", f"mqtt://127.0.0.1:{listener.getsockname()[1]}")
        run.send(face_frame(portrait), 20)
        run.process.stdin.close()
        run.hear("cannot join .* did not answer before the run ended")
        run.finish()


def test_home_assistant_is_told_of_real_topics_at_each_of_its_starts(
    start, broker, messages, portrait, tmp_path
):
    clip = write_visit(tmp_path / "visit.y4m", portrait)
    settings = write_sources(tmp_path / "two.ini", ["door", "Tür 2"], clip)
    run = LiveRun(
        start, "--config", settings, "--line", "a/b=0,0,1,1", "--mqtt", f"{broker.url}/house/porch"
    )
    run.hear(JOINED)
    topic = "homeassistant/device/house_2Fporch/config"
    components = messages.await_json(topic)[0]["components"]
    components = {key: entity for key, entity in components.items() if "name" in entity}
    assert len({entity["unique_id"] for entity in components.values()}) == 16
    for key, entity in components.items():
        assert re.fullmatch(r"[\w-]+", key, re.ASCII)
        named = [entity.get("state_topic") or entity["image_topic"]]
        named += [availability["topic"] for availability in entity["availability"]]
        eventually(lambda named=named: all(map(messages.on, named)))
    broker.publish("homeassistant/status", "online")
    first, second = messages.await_json(topic, 2)
    assert first == second
    run.finish()


def test_several_processes_share_a_broker(start, broker, messages, portrait):
    boards = {f"saccade/board{index}": index + 1 for index in range(4)}
    runs = {prefix: from_pipe(start, "--mqtt", f"{broker.url}/{prefix}") for prefix in boards}
    for prefix, run in runs.items():
        run.hear(JOINED)
        for _ in range(boards[prefix]):
            run.send(face_frame(portrait), 10)
            run.send(EMPTY, FRAMES_TO_SETTLE)
    for prefix, visits in boards.items():
        assert len(messages.await_json(f"{prefix}/events", 2 * visits)) == 2 * visits
    runs.pop("saccade/board0").process.kill()
    messages.await_last("saccade/board0/available", b"offline")
    for prefix, run in runs.items():
        assert messages.on(f"{prefix}/available") == [b"online"]
        run.finish()
        assert "another run" not in run.stderr.text and "lost the" not in run.stderr.text


def test_a_login_comes_from_the_url_a_file_or_the_environment(start, broker, tmp_path):
    password = "ses@me/1"
    (tmp_path / "password").write_text(password + "\r\n")
    (tmp_path / "users").touch(0o600)
    subprocess.run([tool("mosquitto_passwd"), "-b", tmp_path / "users", "me", password], check=True)
    broker.start("allow_anonymous false", f"password_file {tmp_path / 'users'}")
    place = f"127.0.0.1:{broker.port}"
    for url, options, variables, heard in (
        (f"mqtt://me:ses%40me%2F1@{place}", (), {}, JOINED),
        (f"mqtt://me@{place}", ("--mqtt-password-file", "password"), {}, JOINED),
        (f"mqtt://me@{place}", (), {"SACCADE_MQTT_PASSWORD": password}, JOINED),
        (f"mqtt://me:ses@me/2@{place}", (), {}, "cannot join .* not authorised"),
    ):
        options += ("--output", "log.jsonl")
        run = from_pipe(start, "--mqtt", url, *options, env={**os.environ, **variables})
        run.hear(heard)
        run.send(EMPTY)
        run.finish()
        assert not re.search("ses.{1,3}me", run.stderr.text + (tmp_path / "log.jsonl").read_text())


def make_certificate(folder, name, address):
    """It is its own authority."""
    command = [tool("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", f"/CN={name}"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
    command += ["-addext", f"subjectAltName=IP:{address}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def test_tls_checks_both_ends(start, broker, tmp_path):
    make_certificate(tmp_path, "broker", "127.0.0.1")
    make_certificate(tmp_path, "board", "127.0.0.2")
    login = ("--mqtt-cert", "board.crt", "--mqtt-key", "board.key")

    def serve_as(name):
        broker.stop()
        files = [f"certfile {tmp_path / name}.crt", f"keyfile {tmp_path / name}.key"]
        files += [f"cafile {tmp_path / 'board.crt'}", "require_certificate true"]
        broker.start("allow_anonymous true", *files)

    def attempt(heard, *options):
        run = from_pipe(start, "--mqtt", f"mqtts://127.0.0.1:{broker.port}/porch", *options)
        run.hear(heard)
        run.finish()
        assert (JOINED in run.stderr.text) == (heard == JOINED)

    attempt("cannot join .* refused", "--mqtt-ca", "broker.crt")
    serve_as("broker")
    attempt(JOINED, "--mqtt-ca", "broker.crt", *login)
    attempt("cannot join .* verify failed", "--mqtt-ca", "board.crt", *login)
    attempt("cannot join", "--mqtt-ca", "broker.crt")
    serve_as("board")
    attempt("cannot join .* host name verification", "--mqtt-ca", "board.crt", *login)
