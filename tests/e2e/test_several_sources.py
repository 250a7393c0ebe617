"""`saccade run` with several sources: what each gives, their outputs, and their failures."""

import datetime
import json
import signal
import time

import pytest

pytestmark = pytest.mark.usefixtures("tiny_clip")

CPU = ["--backend", "cpu"]


def write_clip(path, pictures, rate):
    width, height = pictures[0].size
    header = f"YUV4MPEG2 W{width} H{height} F{rate}:1 Cmono XCOLORRANGE=FULL\n".encode()
    path.write_bytes(header + b"".join(b"FRAME\n" + p.convert("L").tobytes() for p in pictures))


def moving(portrait, size, step_px):
    return [
        portrait.crop((90 + step_px * i, 0, 410 + step_px * i, 240)).resize(size) for i in range(8)
    ]


def read_log(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def lines_of(log, name):
    return [line for line in log if line["source"] == name]


def test_three_sources_give_exactly_the_faces_and_ids_that_each_gives_alone(
    saccade, detect, portrait, tmp_path
):
    write_clip(tmp_path / "a.y4m", moving(portrait, (320, 240), 4), 30)
    write_clip(tmp_path / "b.y4m", moving(portrait, (200, 150), -9), 10)
    with (tmp_path / "c.mjpeg").open("wb") as stream:
        for picture in moving(portrait, (256, 192), 0):
            picture.save(stream, "JPEG")
    sources = ["a.y4m", "b.y4m", "c.mjpeg"]
    together = saccade("run", *sources, "--pace", "none", "--output", "-").log
    for index, source in enumerate(sources):
        alone, own = detect(source), lines_of(together, f"cam{index}")
        assert all(line["faces"][0]["id"] == 1 for line in alone)
        for key in ("frame", "faces", "media_us", "recomputed_tiles", "width"):
            assert [line[key] for line in own] == [line[key] for line in alone]


def test_a_shared_log_report_and_trace_are_of_version_2(saccade, tmp_path):
    (tmp_path / "run.ini").write_text(
        "version = 2\ndeadline = 9s\non-overload = queue\n"
        "[source front door]\nsource = clip.y4m\ndeadline = 7s\n"
        "[source yard]\nsource = clip.y4m\nframes = 3\n"
    )
    outputs = ["--output", "log", "--report", "r.json", "--report", "r.html", "--trace", "t.json"]
    run = saccade("run", "--config", "run.ini", *CPU, *outputs)
    assert "2 sources add up to a load of" in run.stderr
    log = read_log(tmp_path / "log")
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["version"] == 2 and list(report["sources"]) == ["front door", "yard"]
    for name, frames, deadline_us in (("front door", 5, 7e6), ("yard", 3, 9e6)):
        own = lines_of(log, name)
        assert [line["frame"] for line in own] == list(range(frames))
        assert own[0]["version"] == 2 and own[0]["run"]["name"] == name
        assert {line["deadline_us"] for line in own} == {deadline_us}
        assert report["sources"][name]["version"] == 1
        assert report["sources"][name]["frames"]["on_time"] == frames
        assert name in (tmp_path / "r.html").read_text() and name in run.stderr
        assert name in json.dumps(json.loads((tmp_path / "t.json").read_text()))
    saccade("report", "log", "--report", "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == report


def test_source_in_a_name_gives_each_its_own_files_of_version_1(saccade, tmp_path):
    outputs = ["--output", "{source}/log", "--report", "{source}.json", "--annotate", "{source}"]
    saccade("run", "clip.y4m", "clip.y4m", "--pace", "none", "--frames", 2, *CPU, *outputs)
    for name in ("cam0", "cam1"):
        log = read_log(tmp_path / name / "log")
        assert [line.get("version") for line in log] == [1, None] and "source" not in log[0]
        assert json.loads((tmp_path / f"{name}.json").read_text())["version"] == 1
        assert len(list((tmp_path / name).glob("*.jpg"))) == 2


def test_a_lone_source_stays_version_1_and_has_its_date(saccade, tmp_path):
    (tmp_path / "run.ini").write_text("version = 2\n[source door]\nsource = clip.y4m\n")
    before_us = time.monotonic() * 1e6
    log = saccade("run", "--config", "run.ini", "--pace", "none", *CPU, "--output", "-").log
    run = log[0]["run"]
    assert (log[0]["version"], run["name"], "source" in log[0]) == (1, "door", False)
    assert [line["media_us"] for line in log] == [0, 10000, 20000, 30000, 40000]
    assert before_us < run["started_monotonic_us"] < time.monotonic() * 1e6
    started = datetime.datetime.strptime(run["started_utc"], "%Y-%m-%dT%H:%M:%S.%f%z")
    assert abs(started.timestamp() - time.time()) < 300


def test_a_flag_wins_over_every_sources_section_and_a_source_replaces_them(saccade, tmp_path):
    (tmp_path / "run.ini").write_text(
        "version=2\n[source a]\nsource=clip.y4m\nframes=4\n[source b]\nsource=clip.y4m\n"
    )
    options = ["--config", "run.ini", "--frames", 1, *CPU, "--output", "-"]
    assert sorted(line["source"] for line in saccade("run", *options).log) == ["a", "b"]
    assert [line["run"]["name"] for line in saccade("run", "clip.y4m", *options).log] == ["cam0"]


def test_each_source_has_its_own_limit(saccade, tmp_path):
    text = "version=2\npace=none\ndeadline=1ns\n[source lax]\nsource=clip.y4m\n"
    (tmp_path / "run.ini").write_text(text + "[source strict]\nsource=clip.y4m\nmax-miss-rate=0\n")
    assert "saccade: strict: " in saccade("run", "--config", "run.ini", *CPU, status=3).stderr


@pytest.mark.parametrize("fault", ["missing", "empty"])
def test_a_source_that_cannot_start_leaves_the_others_running(saccade, tmp_path, fault):
    if fault == "empty":
        (tmp_path / "bad.y4m").write_bytes(b"YUV4MPEG2 W32 H24 F100:1 Cmono\n")
    options = ["--pace", "none", "--deadline", "1h", *CPU, "--output", "log"]
    run = saccade("run", "bad.y4m", "clip.y4m", *options, status=1)
    log = read_log(tmp_path / "log")
    assert [line["status"] for line in lines_of(log, "cam1")] == ["on_time"] * 5
    (last,) = lines_of(log, "cam0")
    assert (last["status"], last["cause"]) == ("failed", "source_lost")
    assert "bad.y4m" in last["detail"] and "cam0: " in run.stderr
    saccade("report", "log", "--max-miss-rate", "1", status=3)


def test_a_silent_pipe_holds_up_no_other_source(start, wait_until, tiny_clip, tmp_path):
    options = ["--pace", "none", *CPU, "--output", "{source}"]
    process = start("run", "-", "clip.y4m", *options)
    process.stdin.write(tiny_clip.read_bytes()[:1000])
    process.stdin.flush()
    log = tmp_path / "cam1"
    wait_until(lambda: log.exists() and log.read_text().count("\n") == 5)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert read_log(tmp_path / "cam0")[0]["faces"] == []


def test_a_moved_log_is_begun_anew_at_a_signal_and_loses_no_line(start, wait_until, tmp_path):
    options = ["--loop", 0, "--on-overload", "queue", *CPU, "--output", "log", "--report", "r.json"]
    process = start("run", "clip.y4m", "clip.y4m", *options)
    log = tmp_path / "log"

    def has_both():
        return log.exists() and log.read_text().count('"run"') == 2

    wait_until(has_both)
    process.send_signal(signal.SIGUSR1)
    wait_until((tmp_path / "r.json").exists)
    log.rename(tmp_path / "log.1")
    process.send_signal(signal.SIGUSR1)
    wait_until(has_both)
    process.terminate()
    assert process.wait(60) == 0
    whole = read_log(tmp_path / "log.1") + read_log(log)
    for name, own in json.loads((tmp_path / "r.json").read_text())["sources"].items():
        numbers = [line["frame"] for line in lines_of(whole, name)]
        assert numbers == list(range(own["frames"]["total"]))


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("clip.y4m clip.y4m --annotate a.mjpeg", 2, "put {source} in its name"),
        ("clip.y4m clip.y4m --record a.mkv", 2, "put {source} in its name"),
        ("clip.y4m other.y4m --output other.y4m", 2, "would overwrite the source"),
        ("clip.y4m clip.y4m --output {source} --trace cam1", 2, "both write to"),
        ("- -", 2, "only one source can be standard input"),
        ("gone lost", 1, "cam0: cannot open gone"),
        ("--config empty.ini", 2, "[source door] has no line"),
    ],
)
def test_mistakes_are_named(saccade, tmp_path, arguments, status, words):
    (tmp_path / "other.y4m").write_text("not a video, and precious")
    (tmp_path / "empty.ini").write_text("version = 2\n[source door]\n")
    assert words in saccade("run", *arguments.split(), *CPU, status=status).stderr
    assert (tmp_path / "other.y4m").read_text() == "not a video, and precious"
