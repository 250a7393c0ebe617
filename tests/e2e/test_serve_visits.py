"""The visits that --serve lists, and their thumbnails."""

import io
import json
import os
from urllib.parse import urlencode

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
    visit_lines,
    write_sources,
    write_visit,
)
from PIL import Image

IN_UTC = {**os.environ, "TZ": "UTC"}


@pytest.fixture(autouse=True)
def built(saccade, tiny_clip):
    skip_unless_built(saccade, tiny_clip, "--serve")


def thumbnail(run, visit):
    query = {"source": visit["source"], "id": visit["id"], "arrived": visit["arrived_utc"]}
    with run.open(f"/thumbnail.jpg?{urlencode(query)}") as response:
        body = response.read()
        assert response.status == (200 if body else 204)
    return body


def detail(jpeg):
    middle = np.asarray(Image.open(io.BytesIO(jpeg)).convert("L"), dtype=int)[40:72, 40:72]
    return np.abs(np.diff(middle)).mean()


def test_a_run_without_a_file_lists_its_visits_and_hides_them_if_asked(start, portrait):
    details = []
    for options in ((), ("--redact-with", "blur", "--roll", "upright")):
        run = from_pipe(start, "--serve", "0", *options)
        assert run.json("/visits.json")["visits"] == []
        run.send(face_frame(portrait), 6)
        (visit,) = eventually(lambda run=run: run.json("/visits.json")["visits"])
        details.append(detail(eventually(lambda run=run, visit=visit: thumbnail(run, visit))))
        assert not thumbnail(run, {**visit, "arrived_utc": "2020-01-01T00:00:00.000Z"})
        with run.showing(face_frame(portrait)):
            boxes, jpeg = run.get("/view/cam0.bin").split(b"\n", 1)
        assert json.loads(boxes)["faces"][0]["id"] == visit["id"]
        colours = np.asarray(Image.open(io.BytesIO(jpeg)), dtype=int)
        assert colours.shape == (SIDE, SIDE, 3) and np.ptp(colours, axis=2).max() < 8
        details.append(detail(jpeg))
        run.finish()
    assert details[2] < details[0] / 2 and details[3] < details[1] / 2


def test_an_earlier_runs_visit_has_its_crop_unless_faces_are_hidden(
    saccade, start, portrait, tmp_path
):
    clip = write_visit(tmp_path / "visit.y4m", portrait)
    saccade("run", clip, "--pace", "none", "--events", "events.jsonl", "--crops", "faces")
    (crop,) = (tmp_path / "faces").glob("*.jpg")
    for options, expected in (
        ((), crop.read_bytes()),
        (("--redact-with", "solid", "--roll", "upright"), b""),
    ):
        run = from_pipe(start, "--serve", "0", "--events", "events.jsonl", *options)
        (visit,) = run.json("/visits.json")["visits"]
        assert thumbnail(run, visit) == expected
        run.finish()


def test_days_sources_and_damage(start, portrait, tmp_path):
    lines = [visit_lines("gone", 1, "2020-03-01T08:15:00.000Z")]
    lines += [
        visit_lines("cam0", n, f"2020-03-03T09:{n // 60:02}:{n % 60:02}.000Z")
        for n in range(1, 100)
    ]
    lines.insert(50, '{"event":"left","sou\n\0\0\0\n')
    lines.append(visit_lines("gone", 2, "2020-03-03T23:59:59.999Z"))
    (tmp_path / "events.jsonl.000001").write_text("".join(lines[:20]))
    (tmp_path / "events.jsonl").write_text("".join(lines[20:]))
    run = from_pipe(start, "--serve", "0", "--events", "events.jsonl", env=IN_UTC)
    day = run.json("/visits.json")
    assert (day["day"], day["previous_day"], day["damaged_lines"]) == (
        "2020-03-03",
        "2020-03-01",
        2,
    )
    hours = {one["source"]: one["visits_by_hour"] for one in day["days"][0]["sources"]}
    assert (hours["cam0"][9], hours["gone"][23]) == (99, 1)
    earlier = run.json(f"/visits.json?source=cam0&until={day['visits'][-1]['arrived_utc']}")
    ids = {visit["id"] for visit in day["visits"][1:] + earlier["visits"]}
    assert ids == set(range(1, 100))
    assert [visit["id"] for visit in run.json("/visits.json?day=2020-03-01")["visits"]] == [1]
    assert run.status_of("/visits.json?day=../events.jsonl") == 400
    run.send(face_frame(portrait), 10)
    run.send(EMPTY, FRAMES_TO_SETTLE)
    eventually(lambda: run.json("/visits.json")["previous_day"] == "2020-03-03")
    run.finish()


def test_an_events_file_cannot_have_another_file_served(start, portrait, tmp_path):
    name = "20200301T081500.000Z-cam0-%d.jpg"
    portrait.save(tmp_path / "private.jpg")
    (tmp_path / (name % 1)).symlink_to("private.jpg")
    (tmp_path / (name % 2)).write_text("no picture")
    os.mkfifo(tmp_path / (name % 3))
    paths = [name % 1, name % 2, name % 3, name % 4, "private.jpg"]
    lines = [
        visit_lines("cam0", n, "2020-03-01T08:15:00.000Z", crop=path)
        for n, path in enumerate(paths, 1)
    ]
    (tmp_path / "events.jsonl").write_text("".join(lines))
    run = from_pipe(start, "--serve", "0", "--events", "events.jsonl")
    assert [thumbnail(run, visit) for visit in run.json("/visits.json")["visits"]] == [b""] * 5
    assert run.status_of("/thumbnail.jpg?file=private.jpg") == 400
    run.finish()


def test_a_shared_file_shows_nothing_of_a_source_that_is_not_served(start, tiny_clip, tmp_path):
    lines = [visit_lines(name, 1, "2020-03-01T08:15:00.000Z") for name in ("ward", "door")]
    (tmp_path / "events.jsonl").write_text("".join(lines))
    settings = write_sources(tmp_path / "two.ini", ["ward", "door"], tiny_clip)
    settings.write_text(settings.read_text() + "serve = 0\n")
    run = LiveRun(start, "--config", settings, "--events", "events.jsonl")
    listed = run.get("/visits.json")
    assert b"door" in listed and b"ward" not in listed
    run.finish()
