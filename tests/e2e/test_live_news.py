"""Crossings, stages' notes and outages, as --serve and --mqtt tell them."""

import json
import subprocess
from pathlib import Path

import pytest
from live_run import EMPTY, SIDE, LiveRun, eventually, from_pipe, skip_unless_built
from mosquitto_broker import Broker, tool
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
PLUGIN = r"""
#include <saccade/stage.h>
static saccade_status run(void *state, saccade_work *work, saccade_error *error) {
    return saccade_work_note(work, work->result->face_count ? "\"<b>\\n\"" : "0", error);
}
const saccade_user_stage saccade_plugin = {.run = run};
"""


@pytest.fixture(autouse=True)
def built(saccade, tiny_clip):
    skip_unless_built(saccade, tiny_clip, "--serve")


@pytest.fixture
def broker(saccade, tiny_clip, tmp_path):
    skip_unless_built(saccade, tiny_clip, "--mqtt")
    with Broker(tmp_path) as made:
        made.start()
        yield made


def walk(run, portrait):
    """From left to right."""
    head = portrait.crop((150, 20, 300, 200)).resize((45, 54)).convert("L")
    for left in range(0, SIDE - head.width, 4):
        frame = Image.new("L", (SIDE, SIDE), 128)
        frame.paste(head, (left, 30))
        run.send(b"FRAME\n" + frame.tobytes())


def test_crossings_and_notes_reach_the_stream_the_metrics_and_the_broker(
    start, broker, portrait, tmp_path
):
    includes = [f"-I{ROOT / folder}/include" for folder in ("platform", "pipeline")]
    command = [tool("cc"), "-shared", "-fPIC", *includes, "-xc", "-", "-o", tmp_path / "who.so"]
    subprocess.run(command, input=PLUGIN.encode(), check=True)
    messages = broker.subscribe()
    options = ("--line", "a/b=0.5,1,0.5,0", "--stage", "who=./who.so", "--events", "events.jsonl")
    run = from_pipe(start, "--serve", "0", "--mqtt", f"{broker.url}/porch", *options)
    answer = {"who": "<b>\n"}
    with run.open("/events") as stream:
        walk(run, portrait)
        messages.await_last("porch/cam0/lines/a%2Fb/in", b"1")
        messages.await_last("porch/cam0/lines/a%2Fb/out", b"0")
        eventually(lambda: messages.await_json("porch/cam0/notes")[-1]["notes"] == answer)
        assert run.metric('saccade_crossings_total{source="cam0",line="a/b",direction="in"}') == 1
        runs = 'saccade_user_stage_seconds_count{source="cam0",stage="who"}'
        eventually(lambda: run.metric(runs) == run.frames_sent)
        assert run.json("/status.json")["sources"][0]["latest_notes"]["notes"] == answer
        run.finish()
        parts = [
            part.split(b"\ndata: ") for part in stream.read().split(b"\n\n") if b"data" in part
        ]
    saved = (tmp_path / "events.jsonl").read_bytes().splitlines()
    assert [json.loads(line)["event"] for line in saved] == ["arrived", "crossed", "left"]
    assert json.loads(saved[-1])["best"]["notes"] == answer
    assert [data for head, data in parts if head.startswith(b"id: ")] == saved
    notes = [json.loads(data)["notes"] for head, data in parts if head == b"event: notes"]
    assert notes[-1] == answer and len(notes) < run.frames_sent / 2
    messages.await_last("porch/available", b"offline")
    assert messages.on("porch/events") == saved
    entities = messages.await_json("homeassistant/device/porch/config")[-1]["components"]
    assert entities["cam0_notes"]["state_topic"] == "porch/cam0/notes"
    assert entities["cam0_line_a_2Fb_in"]["state_class"] == "total_increasing"


def test_an_outage_counts_while_it_lasts(start):
    run = LiveRun(start, "-", "--pace", "live", "--serve", "0")
    with run.showing(EMPTY):
        eventually(lambda: run.json("/status.json")["sources"][0]["frames"]["total"] > 5)
    eventually(lambda: run.status_of("/health") == 503)
    lost = 'saccade_misses_total{source="cam0",cause="source_lost"}'
    so_far = run.metric(lost)
    eventually(lambda: run.metric(lost) > so_far > 0)
    assert run.metric('saccade_result_age_seconds{source="cam0"}') > 5
    assert run.json("/status.json")["sources"][0]["recent"]["cause"] == "source_lost"
    with run.showing(EMPTY):
        eventually(lambda: run.status_of("/health") == 200)
    run.finish()
