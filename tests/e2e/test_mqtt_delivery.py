"""What --mqtt does with a broker that is slow, strict, or holds an earlier run's messages."""

import io
import json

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
from mosquitto_broker import JOINED, Broker, Relay
from PIL import Image

KEPT_EVENTS = 1024


@pytest.fixture
def broker(saccade, tiny_clip, tmp_path):
    skip_unless_built(saccade, tiny_clip, "--mqtt")
    with Broker(tmp_path) as made:
        yield made


@pytest.fixture
def crowds(portrait, tmp_path):
    """A folder whose events are more than a run keeps."""
    face = portrait.crop((140, 10, 310, 230)).resize((40, 52), Image.BOX)
    crowd = Image.new("RGB", (400, 520))
    for index in range(100):
        crowd.paste(face, (index % 10 * 40, index // 10 * 52))
    (tmp_path / "crowds").mkdir()
    for index in range(8):
        crowd.save(tmp_path / f"crowds/{index}.png")
    return tmp_path / "crowds"


def listen(broker, *settings):
    broker.start("allow_anonymous true", "max_queued_messages 0", "set_tcp_nodelay true", *settings)
    return broker.subscribe()


def saved_events(tmp_path):
    return (tmp_path / "events.jsonl").read_bytes().splitlines()


def last_stats(messages):
    messages.await_last("porch/available", b"offline")
    return messages.await_json("porch/stats")[-1]


def test_an_unpaced_run_waits_for_a_slow_broker(saccade, broker, crowds, tmp_path):
    messages = listen(broker)
    with Relay(broker, lambda _: 0.005) as relay:
        saccade("run", crowds, "--events", "events.jsonl", "--mqtt", f"{relay.url}/porch")
        assert last_stats(messages)["lost_events"] == 0
    assert len(saved_events(tmp_path)) > KEPT_EVENTS
    assert messages.on("porch/events") == saved_events(tmp_path)


def test_an_absent_broker_holds_up_no_run_and_the_loss_is_told(saccade, broker, crowds, tmp_path):
    done = saccade("run", crowds, "--events", "events.jsonl", "--mqtt", broker.url)
    assert f"{len(saved_events(tmp_path))} of the events did not reach" in done.stderr


def test_no_event_waits_for_a_picture(start, broker, portrait, tmp_path):
    messages = listen(broker)
    pictures = []

    def hold_pictures(chunk):
        if b"JFIF" not in chunk:
            return 0
        pictures.append(chunk)
        return None

    with Relay(broker, hold_pictures) as relay:
        run = from_pipe(start, "--mqtt", f"{relay.url}/porch", "--events", "events.jsonl")
        for visit in range(1, 4):
            run.send(face_frame(portrait), 10)
            run.send(EMPTY, FRAMES_TO_SETTLE)
            messages.await_json("porch/events", 2 * visit)
            eventually(lambda: pictures)
        run.finish()
        stats = last_stats(messages)
    assert messages.on("porch/events") == saved_events(tmp_path)
    assert stats["lost_events"] == 0 and stats["lost_snapshots"] >= 3


def test_a_snapshot_that_is_too_large_comes_smaller(start, broker, portrait):
    messages = listen(broker, "max_packet_size 3000")
    run = from_pipe(start, "--mqtt", f"{broker.url}/porch", "--mqtt-discovery", "off")
    with run.showing(face_frame(portrait)):
        snapshot = eventually(lambda: messages.on("porch/cam0/snapshot"))[0]
    assert Image.open(io.BytesIO(snapshot)).width < SIDE
    assert messages.on("porch/available") == [b"online"]
    topics = [line.split(" ", 1)[1] for line in messages.lines]
    assert topics.index("porch/events") < topics.index("porch/cam0/snapshot")
    run.finish()
    assert "too large for the MQTT broker" in run.stderr.text
    assert last_stats(messages)["lost_snapshots"] >= 1


def test_no_message_that_is_too_large_keeps_out_the_events(saccade, broker, portrait, tmp_path):
    """Neither the discovery message nor the figures of eight sources fit."""
    messages = listen(broker, "max_packet_size 1500")
    portrait.crop((97, 0, 353, 256)).resize((SIDE, SIDE)).save(tmp_path / "face.png")
    settings = write_sources(tmp_path / "eight.ini", "abcdefgh", tmp_path / "face.png")
    options = ("--loop", "1", "--pace", "none", "--events", "events.jsonl")
    saccade("run", "--config", settings, *options, "--mqtt", f"{broker.url}/porch")
    eventually(lambda: set(messages.on("porch/events")) == set(saved_events(tmp_path)))
    stats = messages.await_json("porch/stats")[-1]
    assert stats["oversized_messages"] and stats["lost_events"] == 0
    assert len(saved_events(tmp_path)) == 16


def test_a_broker_that_allows_one_session_gets_all_on_that(start, broker, portrait):
    broker.start("allow_anonymous true", "use_username_as_clientid true")
    messages = broker.subscribe("-u", "reader")
    run = from_pipe(start, "--mqtt", f"mqtt://board@127.0.0.1:{broker.port}/porch")
    messages.await_json("homeassistant/device/porch/config")
    with run.showing(face_frame(portrait)):
        eventually(lambda: messages.on("porch/cam0/snapshot"))
    run.finish()
    assert len(messages.await_json("porch/events", 2)) == 2


def test_what_an_earlier_run_left_is_removed_and_nothing_else(start, broker, portrait, tmp_path):
    messages = listen(broker)
    others = {"porch/fridge/stats": "{}", "porch/fridge/count": "3", "porch/fridge/snapshot": "x"}
    for topic, payload in others.items():
        broker.publish(topic, payload, "-r")
    clip = write_visit(tmp_path / "visit.y4m", portrait)
    settings = write_sources(tmp_path / "two.ini", ["cam0", "Tür_2"], clip)
    lines = ("--line", "gate=0,0,1,0.1", "--line", "a/b=0,0,0.1,1")
    run = LiveRun(start, "--config", settings, *lines, "--mqtt", f"{broker.url}/porch")
    eventually(
        lambda: all(messages.on(f"porch/{name}/snapshot") for name in ("cam0", "T%C3%BCr_2"))
    )
    run.finish()
    discovery = "homeassistant/device/porch/config"
    before = messages.await_json(discovery)[-1]["components"]

    run = from_pipe(start, "--mqtt", f"{broker.url}/porch", *lines[:2], "--redact-with", "blur")
    run.hear(JOINED)
    run.finish()
    retained = broker.retained()
    after = json.loads(retained.pop(discovery))["components"]
    assert after.keys() == before.keys()
    for key, entity in after.items():
        is_gone = key.startswith("T") or "a_2Fb" in key
        assert entity == ({"platform": before[key]["platform"]} if is_gone else before[key])
    own = ("count", "heads", "available", "stats", "lines/gate/in", "lines/gate/out")
    expected = {"porch/available", "porch/stats", *others, *(f"porch/cam0/{leaf}" for leaf in own)}
    assert retained.keys() == expected
