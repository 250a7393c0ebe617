"""What users stored with a release opens whole, and every field that it wrote is still written."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from faces import assert_same_faces
from senders import need_videos

RELEASED = Path(__file__).parents[1] / "compatibility" / "0dd0033"
SECOND = RELEASED.with_name("bf79522")


@pytest.fixture(autouse=True)
def stored_files(tmp_path):
    for path in RELEASED.iterdir():
        if path.is_file():
            shutil.copy(path, tmp_path)


def stored(name, release=RELEASED):
    text = (release / name).read_text()
    return json.loads(text) if name.endswith("json") else list(map(json.loads, text.splitlines()))


def assert_holds_all_of(now, then, where=""):
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}.{key}"
            assert_holds_all_of(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for one, other in zip(now, then):
            assert_holds_all_of(one, other, where)
    else:
        assert now == then, where


def fields_in(value, where=""):
    """Each key with its place and the kind of its value."""
    if isinstance(value, dict):
        return set().union(*(fields_in(item, f"{where}.{key}") for key, item in value.items()))
    if isinstance(value, list):
        return set().union(*(fields_in(item, where) for item in value))
    return {(where, "number" if type(value) in (int, float) else type(value).__name__)}


def test_a_log_gives_the_report_that_it_gave(saccade, tmp_path):
    saccade("report", "log.jsonl", "--report", "now.json")
    assert_holds_all_of(json.loads((tmp_path / "now.json").read_text()), stored("report.json"))


def test_a_log_is_still_a_baseline(saccade, tmp_path):
    against = ["--baseline", "log.jsonl", "--max-regression", "10%"]
    saccade("report", "log.jsonl", *against)
    saccade("report", "late.jsonl", *against, "--report", "now.json", status=3)
    assert_holds_all_of(json.loads((tmp_path / "now.json").read_text()), stored("compared.json"))


def test_its_settings_recording_and_model_give_its_faces_and_fields(saccade, program, tmp_path):
    trial = subprocess.run([program, "run", __file__], capture_output=True, check=False)
    if b"FFmpeg" in trial.stderr:
        pytest.skip("the program has no FFmpeg")
    outputs = ["--output", "-", "--report", "now.json", "--trace", "now.trace"]
    log = saccade("run", "--config", "settings.ini", *outputs).log
    then = stored("log.jsonl")
    assert_same_faces(log, then)
    for key in ("frame", "status", "cause", "capture_us", "deadline_us", "version", "source"):
        assert [line.get(key) for line in log] == [line.get(key) for line in then]
    assert fields_in(then) <= fields_in(log)
    assert fields_in(stored("report.json")) <= fields_in(
        json.loads((tmp_path / "now.json").read_text())
    )
    assert fields_in(stored("trace.json")) <= fields_in(
        json.loads((tmp_path / "now.trace").read_text())
    )


def test_a_bench_file_keeps_its_fields(saccade):
    options = "--backend cpu --size 64x48 --pace none --frames 10 --model model.onnx --output -"
    now = json.loads(saccade("bench", *options.split()).stdout)
    assert now["version"] == stored("bench.json")["version"]
    places = [{where for where, _ in fields_in(file)} for file in (stored("bench.json"), now)]
    assert places[0] <= places[1]


def test_a_log_of_several_sources_gives_the_report_that_it_gave(saccade, tmp_path):
    saccade("report", SECOND / "log.jsonl", "--report", "now.json")
    now = json.loads((tmp_path / "now.json").read_text())
    assert_holds_all_of(now, stored("report.json", SECOND))


def test_its_sources_and_model_give_its_faces_and_add_to_its_events(program, tmp_path):
    need_videos(program)
    shutil.copytree(RELEASED, tmp_path / RELEASED.name)
    folder = shutil.copytree(SECOND, tmp_path / SECOND.name)
    outputs = ["--output", "now.jsonl", "--report", "now.json", "--events", "events.jsonl"]
    subprocess.run([program, "run", "--config", "settings.ini", *outputs], cwd=folder, check=True)
    log, then = stored("now.jsonl", folder), stored("log.jsonl", SECOND)
    for source in ("door", "back yard"):
        own, own_then = ([line for line in run if line["source"] == source] for run in (log, then))
        assert_same_faces(own, own_then)
        assert [line["deadline_us"] for line in own] == [line["deadline_us"] for line in own_then]
    assert fields_in(then) <= fields_in(log)
    events, earlier = stored("events.jsonl", folder), stored("events.jsonl", SECOND)
    assert events[: len(earlier)] == earlier and len(events) == 2 * len(earlier)
    assert fields_in(earlier) <= fields_in(events[len(earlier) :])


def test_its_events_are_counted(saccade, tmp_path):
    saccade("report", SECOND / "events.jsonl", "--report", "now.json")
    now = json.loads((tmp_path / "now.json").read_text())
    visits = {row["source"]: row["visits"] for day in now["days"] for row in day["sources"]}
    assert visits == {"door": 3, "back yard": 1} and now["damaged_lines"] == 0


@pytest.mark.parametrize("release", [RELEASED, SECOND], ids=lambda path: path.name)
def test_every_option_is_still_there(saccade, release):
    options = saccade("run", "--help").stdout.decode().split()
    assert set((release / "options.txt").read_text().split()) <= set(options)
