"""YuNet's published files give the faces that they give elsewhere."""

import json
import subprocess
import sys

import pytest
from faces import assert_same_faces

CUDA = ("--backend", "cuda", "--memory", "device")
BACKENDS = [
    pytest.param(("--backend", "cpu"), id="cpu"),
    pytest.param(CUDA, id="cuda", marks=pytest.mark.gpu),
    pytest.param((*CUDA, "--kernels", "wmma"), id="wmma", marks=pytest.mark.gpu),
    pytest.param((*CUDA, "--kernels", "portable"), id="portable", marks=pytest.mark.gpu),
]
FILES = {"n": "yunet_n_dynamic.onnx", "2023mar": "face_detection_yunet_2023mar.onnx"}
OPENCV_PRECISION = {"n": (0.927, 0.917, 0.801), "2023mar": (0.930, 0.913, 0.766)}
AS_OPENCV = ("--scale", 1, "--nms-iou", 0.45, "--max-faces", 5000)


def test_every_published_file_finds_the_portrait(detect, portrait, test_data, tmp_path):
    portrait.save(tmp_path / "face.png")
    models = sorted((test_data / "models").glob("*.onnx"))
    assert len(models) == 4
    for model in models:
        (face,) = detect("face.png", "--model", model)[0]["faces"]
        assert face["box"] == pytest.approx([178, 63, 91, 111], abs=6)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", FILES)
def test_faces_are_opencvs(detect, test_data, name, backend):
    folder = test_data / "data/fddb-fold1"
    expected = [
        json.loads(line)
        for line in (folder / f"opencv-yunet-{name}.jsonl").read_text().splitlines()
    ]
    model = test_data / "models" / FILES[name]
    log = detect(folder / "images", "--model", model, "--min-score", 0.5, *AS_OPENCV, *backend)
    assert_same_faces(expected, log)


@pytest.mark.parametrize("backend", BACKENDS[1:])
def test_the_built_in_model_gives_the_cpus_faces_and_heads(detect, test_data, backend):
    pictures = test_data / "data/fddb-fold1/images"
    log, expected = detect(pictures, *backend), detect(pictures, "--backend", "cpu")
    for kind in ("faces", "heads"):
        assert_same_faces(expected, log, kind)


@pytest.mark.parametrize("backend", BACKENDS[:2])
@pytest.mark.parametrize("name", FILES)
def test_average_precision_is_opencvs(saccade, test_data, tmp_path, name, backend):
    folder, log = test_data / "data/wider-val", tmp_path / "log.jsonl"
    model = test_data / "models" / FILES[name]
    saccade(
        "run",
        folder / "images",
        "--model",
        model,
        "--min-score",
        0.02,
        *AS_OPENCV,
        *backend,
        "--output",
        log,
    )
    scorer = [sys.executable, test_data / "tools/score.py", folder / "labels.jsonl", log]
    scores = json.loads(subprocess.check_output(scorer))
    print(scores)
    assert [scores[subset] for subset in ("easy", "medium", "hard")] == pytest.approx(
        OPENCV_PRECISION[name], abs=0.005
    )
