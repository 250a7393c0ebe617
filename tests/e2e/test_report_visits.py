"""`saccade report` on a file of events."""

import json

import pytest

NAME = "<b>\x1b[2J"


def visit(day, hour, number, source="door"):
    utc = f"2026-03-0{day}T{hour:02}:15:06.805Z"
    common = {"source": source, "id": number, "utc": utc, "zones": [NAME], "best": {"frame": 1}}
    left = {"arrived_utc": utc, "duration_s": 2.5, "crop": "faces/a.jpg"}
    return [{"event": "arrived", **common}, {"event": "left", **common, **left}]


@pytest.fixture
def events(tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC0")
    crossed = {**visit(2, 9, 1)[0], "event": "crossed", "line": NAME, "direction": "out"}
    lines = [*visit(1, 8, 1), *visit(1, 8, 2), *visit(2, 9, 1), crossed, *visit(2, 23, 1, NAME)]
    text = '{"event":"arr\n' + "".join(json.dumps(line) + "\n" for line in lines)
    (tmp_path / "visits.jsonl").write_text(text)
    return text.encode()


@pytest.mark.usefixtures("events")
def test_every_form_counts_by_day_source_and_hour(saccade, tmp_path):
    text = saccade("report", "visits.jsonl", "--report=r.json", "--report=r.html").stdout.decode()
    assert text.startswith("4 visits, 0 in and 1 out from 2026-03-01 to 2026-03-02 (UTC)\n")
    assert "damaged lines were passed over: 1" in text
    assert ["08:00", "2", "0", "0"] in [line.split() for line in text.splitlines()]
    days = json.loads((tmp_path / "r.json").read_text())["days"]
    counts = [(d["day"], s["source"], s["visits"]) for d in days for s in d["sources"]]
    assert counts == [("2026-03-01", "door", 2), ("2026-03-02", NAME, 1), ("2026-03-02", "door", 1)]
    assert days[1]["sources"][1]["lines"][0]["out_by_hour"][9] == 1
    html = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;" in html
    assert "<b>" not in html
    assert "\x1b" not in html + text


def test_a_day_is_chosen_from_a_file_or_a_pipe(saccade, events):
    latest = saccade("report", "visits.jsonl", "--day=latest").stdout
    assert latest.startswith(b"2 visits, 0 in and 1 out on 2026-03-02")
    assert saccade("report", "-", "--day=2026-03-02", stdin=events).stdout == latest
    assert saccade("report", "visits.jsonl", "--day=2025-01-01").stdout.startswith(b"0 visits on")
    assert "2026-03-01" in saccade("report", "visits.jsonl", "--day=monday", status=2).stderr
    piped = saccade("report", "-", stdin=events.split(b"\n", 1)[1], status=1)
    assert "--day all" in piped.stderr


@pytest.mark.usefixtures("events")
def test_events_pass_no_limit_and_a_frame_log_has_no_day(saccade, tmp_path):
    assert "frame log" in saccade("report", "visits.jsonl", "--max-miss-rate=1", status=2).stderr
    (tmp_path / "run.jsonl").write_text('{"frame":0,"status":"late"}\n')
    for logs in (["run.jsonl", "--day=all"], ["run.jsonl", "visits.jsonl"]):
        assert "run.jsonl is a frame log" in saccade("report", *logs, status=1).stderr
