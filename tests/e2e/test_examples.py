"""The examples of docs/examples, with small models made here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from adapters import DOCS, sanitizers, write_clip

SETTINGS = ("pace=none", "backend=cpu", "threads=1", "output=log")


@pytest.fixture
def example(program, tmp_path):
    pytest.importorskip("onnxruntime")
    if sanitizers(program):
        pytest.skip("Python cannot load a sanitized library")

    def call(name, *arguments):
        command = [sys.executable, "-B", DOCS / "examples" / name, *arguments, *SETTINGS]
        environment = {**os.environ, "PYTHONPATH": str(Path(program).parent / "python")}
        printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
        return printed, [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]

    return call


def save_model(path, text):
    onnx = pytest.importorskip("onnx")
    onnx.save(onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]>' + text), str(path))


def test_a_recogniser_names_who_arrives(example, portrait, tmp_path):
    thumbnail = """g (float[1, 3, 112, 112] crop) => (float[1, 3, 7, 7] vector) {
        vector = AveragePool <kernel_shape = [16, 16], strides = [16, 16]> (crop)
    }"""
    save_model(tmp_path / "model.onnx", thumbnail)
    (tmp_path / "people").mkdir()
    small = portrait.resize((256, 256))
    small.save(tmp_path / "people/Zoë.png")
    small.convert("L").point(lambda level: level // 2).save(tmp_path / "people/shadow.png")
    write_clip(tmp_path / "clip.y4m", portrait, 5)
    printed, log = example("recognise.py", "model.onnx", "people", "clip.y4m")
    assert printed.startswith("Zoë arrived\n")
    assert [line["notes"] for line in log] == [{"recognise": {"names": ["Zoë"]}}] * 5


def test_another_detector_gets_tracks_and_visits(example, portrait, tmp_path):
    one_box_if_lit = """g (float[1, 3, 80, 80] picture) => (float[1, 1, 5] boxes) {
        corners = Constant <value = float[1, 1, 4] {10, 15, 30, 40}> ()
        brightest = ReduceMax <axes = [1, 2, 3]> (picture)
        shape = Constant <value = int64[3] {1, 1, 1}> ()
        score = Reshape (brightest, shape)
        boxes = Concat <axis = 2> (corners, score)
    }"""
    save_model(tmp_path / "model.onnx", one_box_if_lit)
    write_clip(tmp_path / "clip.y4m", portrait, 5)
    printed, log = example("own_detector.py", "model.onnx", "clip.y4m")
    assert printed.startswith("face 1 arrived\n")
    assert log[0]["run"]["model"] == "none"
    faces = [[(face["box"], face["id"]) for face in line["faces"]] for line in log]
    assert faces == [[([20, 30, 40, 50], 1)]] * 5


@pytest.mark.gpu
def test_a_cuda_kernel_as_a_plugin(saccade, detect, program, portrait, tmp_path):
    plugin = Path(program).with_name("examples") / "libbrightness.so"
    if not plugin.exists():
        pytest.skip("this build has no CUDA")
    levels = []
    for gain in (1, 0.5):
        portrait.point(lambda level, gain=gain: int(level * gain)).save(tmp_path / "one.png")
        if detect("one.png", "--memory", "pinned")[0]["run"]["backend"] != "cuda":
            pytest.skip("there is no GPU")
        (line,) = detect("one.png", "--memory", "pinned", "--stage", f"lit={plugin},64")
        levels += line["notes"]["lit"]
        x, y, width, height = np.round(line["faces"][0]["box"]).astype(int)
        in_box = np.asarray(portrait)[y : y + height, x : x + width].mean() * gain
        assert levels[-1] == pytest.approx(in_box, rel=0.2)
    assert levels[1] == pytest.approx(levels[0] / 2, rel=0.1)
    refused = saccade(
        "run", "one.png", "--memory", "pinned", "--stage", f"lit={plugin},0", status=2
    )
    assert "a side of 1 to 256" in refused.stderr
