"""Stages of the user's: from Python, and as plugins of the program."""

import json
import os
import signal
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from adapters import DOCS, examples, write_clip
from PIL import Image
from test_python import bgr, clip, folder, output_of, package, script, small  # noqa: F401

# ruff: noqa: F811 (those are fixtures)

CPU = {"backend": "cpu", "threads": 1}
UNPACED = {**CPU, "pace": "none", "deadline": "100s"}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_an_answer_reaches_the_result_the_log_and_the_visit(package, clip, tmp_path):
    text = 'Zoë "\n\x1b[2J\u202e</script>'

    def name(frame):
        return {"text": text, "ids": np.array([face.id for face in frame.faces]), "n": frame.frame}

    stages = {"name": name, "echo": lambda frame: frame.notes["name"]["n"], "mute": lambda _: None}
    outputs = {"output": tmp_path / "log", "events": tmp_path / "events"}
    run = package.open(clip, stages=stages, frames=5, **outputs, **UNPACED)
    results = list(run)
    for result, line in zip(results, lines_of(tmp_path / "log")):
        notes = {"name": {"text": text, "ids": [1], "n": result.frame}, "echo": result.frame}
        assert result.notes == {**notes, "mute": None} and line["notes"] == notes
        assert sum(result.stages_ns.values()) == result.latency_ns
        assert result.stages_ns["name"] == round(line["stages_us"]["name"] * 1000) > 0
    assert len(results) == 5 and not {"\x1b", "\u202e"} & set((tmp_path / "log").read_text())
    visits = [visit for result in results for visit in result.visits] + run.last_visits
    assert len(visits) == 2
    for visit, event in zip(visits, lines_of(tmp_path / "events")):
        assert visit.notes == event["best"]["notes"] and visit.run == event["run"]
        assert visit.notes["echo"] == visit.best.frame and visit.best_index == 0


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero"),
        (lambda: float("nan"), "not JSON compliant"),
        (object, "object, which JSON cannot hold"),
        (lambda: "x" * 16384, "past the limit of 16384 bytes"),
        (lambda: json.loads("[" * 33 + "]" * 33), "at most 32 deep"),
        (lambda: "\ud800", "surrogates"),
    ],
)
def test_a_failure_costs_its_frame_alone(package, clip, answer, why):
    stages = {"odd": lambda frame: answer() if frame.frame == 1 else "fine"}
    first, failed, last = package.open(clip, stages=stages, frames=3, **UNPACED)
    assert (failed.status, failed.cause, failed.waited_for) == ("failed", "user_stage", "odd")
    assert failed.detail.startswith("stage odd: ") and why in failed.detail
    assert (failed.notes, failed.faces) == ({"odd": None}, [])
    assert first.notes == last.notes == {"odd": "fine"} and first.faces[0].id == last.faces[0].id


def test_crops_are_upright_rgb_from_every_source(package, small, clip, tmp_path):
    def crop_of(source, left=52, **settings):
        def place(frame):
            frame.faces = [package.Face((left, 30, 56, 56))]

        crops = []
        stages = {"keep": lambda frame: frame.warm_up or crops.append(frame.crops(56))}
        settings.update(model="none", box_stages={"place": place}, stages=stages, frames=1)
        list(package.open(source, **settings, **UNPACED))
        assert [crop.shape for crop in crops] == [(1, 56, 56, 3)]
        return crops[0][0].astype(float)

    small.save(tmp_path / "upright.png")
    small.rotate(90, expand=True).save(tmp_path / "sideways.jpg", quality=95)
    expected = crop_of(tmp_path / "upright.png")
    red, _, blue = expected[20:40, 20:36].mean(axis=(0, 1))
    assert red > blue + 20
    for crop in (crop_of(clip, left=44), crop_of(tmp_path / "sideways.jpg", rotate=90)):
        assert np.abs(crop - expected).mean() < 4


def test_pixels_that_a_stage_keeps_stay_as_they_were(package, clip):
    kept, frames = [], []

    def keep(frame):
        kept.append((frame.pixels, frame.pixels.copy()))
        frames.append(frame)

    with package.open(clip, stages={"keep": keep}, **UNPACED) as run:
        held = [result.hold() for result in run if result.frame < 4]
    assert len(kept) == 13 and len(held) == 4
    assert all(np.array_equal(view, copy) and not view.flags.writeable for view, copy in kept)
    assert kept[1][0].ctypes.data == held[0].pixels.ctypes.data
    with pytest.raises(package.UsageError, match="has moved on"):
        frames[-1].crops()


def test_a_detector_of_ones_own_keeps_tracks_visits_lines_and_redaction(package, clip, tmp_path):
    def find(frame):
        x = 30 + 6 * frame.frame
        frame.faces = [package.Face(np.array([x, 20, 40, 50]), 0.3)]
        frame.heads.append(package.Head((x - 5, 10, 50, 65)))

    hidden = {"redact": f"{tmp_path}/hidden/", "redact_with": "solid"}
    settings = {"model": "none", "line": "door=0.5,1,0.5,0", **hidden, **UNPACED}
    with pytest.raises(package.UsageError, match="would hide nothing"):
        package.open(clip, **settings)
    results = list(package.open(clip, box_stages={"find": find}, **settings))
    for result in results:
        (face,), (head,) = result.faces, result.heads
        assert face.box == (30 + 6 * result.frame, 20, 40, 50) and face.id == head.id == 1
    assert [visit.event for result in results for visit in result.visits] == ["arrived"]
    (crossing,) = (crossing for result in results for crossing in result.crossings)
    assert (crossing.id, crossing.line, crossing.direction) == (1, "door", "in")
    assert results[-1].lines == {"door": (1, 0)}
    first = np.asarray(Image.open(min((tmp_path / "hidden").iterdir())).convert("L"))
    assert np.ptp(first[25:65, 35:65]) <= 2


def test_only_a_box_stage_changes_boxes_and_only_to_sound_ones(package, bgr):
    def change(frame):
        frame.faces = wanted

    wanted = []
    assert package.Detector(box_stages={"change": change}, **CPU).detect(bgr) == []
    with pytest.raises(package.FrameError, match="only a stage before tracking"):
        package.Detector(stages={"change": change}, **CPU).detect(bgr)
    wanted = [package.Face((1, 2, float("inf"), 4))]
    with pytest.raises(package.FrameError, match=r"stage change: .* face 0 needs a box"):
        package.Detector(box_stages={"change": change}, **CPU).detect(bgr)


def test_a_detectors_stage_runs_on_the_callers_thread_and_passes_ctrl_c_on(package, bgr):
    def stage(frame):
        if frame.frame:
            raise KeyboardInterrupt
        return threading.get_ident()

    with package.Detector(stages={"who": stage}, **CPU) as detector:
        assert detector.process(bgr).notes == {"who": threading.get_ident()}
        with pytest.raises(KeyboardInterrupt):
            detector.detect(bgr)


def test_a_stage_keeps_its_threads_locals(package, clip):
    local = threading.local()

    def count(frame):
        local.calls = getattr(local, "calls", 0) + 1
        return local.calls

    run = package.open(clip, stages={"count": count}, frames=3, **UNPACED)
    assert [result.notes["count"] for result in run] == [2, 3, 4]


def test_beside_a_stuck_stage_the_other_source_finishes_and_python_exits(script, clip):
    code = """
import saccade, threading
stuck = {"hang": lambda frame: frame.frame == 1 and threading.Event().wait()}
sources = {"a": {"source": "clip.y4m", "stages": stuck}, "b": "clip.y4m"}
run = saccade.open(sources, pace="none", backend="cpu", threads=1, output="{source}.log")
for result in run:
    if (result.source, result.frame) == ("b", 11):
        run.stop()
"""
    output_of(script(code))
    assert [bool(line["faces"]) for line in lines_of(clip.with_name("b.log"))] == [True] * 12
    failed = lines_of(clip.with_name("a.log"))[1]
    assert failed["cause"] == "user_stage" and "has not returned" in failed["detail"]


@pytest.mark.parametrize("off", [False, None])
def test_false_and_none_are_no_paths(package, clip, tmp_path, monkeypatch, off):
    monkeypatch.chdir(tmp_path)
    names = [
        "crops",
        "record",
        "annotate",
        "redact",
        "output",
        "events",
        "trace",
        "report",
        "config",
        "stages",
    ]
    run = package.open(clip, frames=4, **dict.fromkeys(names, off), **UNPACED)
    assert len(list(run)) == 4 and os.listdir() == ["clip.y4m"]
    with pytest.raises(package.UsageError, match="not a path"):
        package.load_report(off)


@pytest.mark.parametrize("code", examples("own-stages.md", "python"), ids=lambda c: str(len(c)))
def test_the_manuals_examples(script, clip, code):
    code = code.replace('"/dev/video0"', '"clip.y4m", pace="none"')
    assert len(output_of(script(code)).splitlines()) == 12


def build_plugin(program, path, code):
    headers = [f"-I{DOCS.parent}/{part}/include" for part in ("platform", "pipeline")]
    command = ["cc", "-shared", "-fPIC", "-Wall", "-Werror", *headers, "-xc", "-", "-o", path]
    subprocess.run(
        [*command, f"-L{Path(program).parent}", "-lsaccade"], input=code.encode(), check=True
    )


def test_the_manuals_plugin_from_a_flag_and_from_a_file(saccade, program, portrait, tmp_path):
    (tmp_path / "a, b").mkdir()
    build_plugin(program, tmp_path / "a, b/libnear.so", examples("own-stages.md", "c")[0])
    write_clip(tmp_path / "clip.y4m", portrait, 2)
    options = ("--pace", "none", "--backend", "cpu", "--output", "-")
    log = saccade("run", "clip.y4m", "--stage", "near=a, b/libnear.so,10", *options).log
    assert [line["notes"] for line in log] == [{"near": {"near": 1}}] * 2
    assert log[0]["run"]["stages"] == ["near"]

    (tmp_path / "run.ini").write_text(
        "version = 2\nstage = near = a, b/libnear.so, 500\n[source far]\nsource = clip.y4m\n"
        "[source plain]\nsource = clip.y4m\nstage = near=off\n"
    )
    log = saccade("run", "--config", "run.ini", *options).log
    notes = {line["source"]: line.get("notes") for line in log}
    assert notes == {"far": {"near": {"near": 0}}, "plain": None}

    refused = saccade(
        "run", "clip.y4m", "--stage", "near=a, b/libnear.so", "--output", "log", status=2
    )
    assert "cannot open the stage near: it needs a height" in refused.stderr
    assert not (tmp_path / "log").exists()


@pytest.mark.parametrize(
    ("stage", "why"),
    [
        ("libx.so", "NAME=PLUGIN.so"),
        ("a b=libx.so", "letters, digits"),
        ("detect=libx.so", "no built-in stage"),
        ("x=", "a plugin's path"),
        ("x=libx.so", "./libx.so: cannot open"),
        ("x=./clip.y4m", "invalid ELF header"),
    ],
)
def test_a_wrong_stage_is_refused_with_its_cause(saccade, tiny_clip, stage, why):
    assert why in saccade("run", tiny_clip, "--stage", stage, status=2).stderr


def test_a_signal_ends_a_run_whose_plugin_is_stuck(start, program, tiny_clip, wait_until):
    code = """
#include <saccade/stage.h>
#include <stdio.h>
#include <unistd.h>
static saccade_status run(void *state, saccade_work *work, saccade_error *error) {
    while (work->result->frame == 2 && !fclose(fopen("stuck", "w")))
        pause();
    return SACCADE_OK;
}
const saccade_user_stage saccade_plugin = {.run = run};
"""
    build_plugin(program, tiny_clip.with_name("libhang.so"), code)
    options = ("--pace", "none", "--backend", "cpu", "--output", "log", "--report", "run.json")
    process = start("run", tiny_clip, "--stage", "hang=libhang.so", *options)
    wait_until(tiny_clip.with_name("stuck").exists)
    process.send_signal(signal.SIGTERM)
    assert b"stage hang: it has not returned" in process.communicate(timeout=60)[1]
    log = lines_of(tiny_clip.with_name("log"))
    assert [line["status"] == "failed" for line in log] == [False, False, True]
    assert json.loads(tiny_clip.with_name("run.json").read_text())
