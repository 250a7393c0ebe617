"""The built-in file is ordinary ONNX: ONNX Runtime and the program find the same people in it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
cv2 = pytest.importorskip("cv2")
pytest.importorskip("onnxruntime")

from toolchains.train.detector import NMS_IOU, SCORE, Detector
from toolchains.train.labels import BOX, LANDMARKS

MODEL = Path(__file__).parents[2] / "config/model/saccade-face.onnx"
PORTRAIT = Path("/usr/lib/python3/dist-packages/imageio/resources/images/astronaut.png")
MIN_SCORE = 0.3
SIDES_PX = (768, 320, 128)  # a face for each of the three strides


@pytest.mark.parametrize("kernels", ["auto", "portable"])
def test_same_boxes_scores_and_landmarks(kernels, tmp_path):
    program = os.environ.get("SACCADE_PROGRAM")
    if not program:
        pytest.skip("SACCADE_PROGRAM does not name the program")
    if not PORTRAIT.exists():
        pytest.skip("needs python3-imageio's portrait")
    portrait = cv2.imread(str(PORTRAIT), cv2.IMREAD_GRAYSCALE)
    height = 501  # no multiple of 32, so that the padding is compared too
    copies = [cv2.resize(portrait, (side, side))[:height] for side in SIDES_PX]
    gray = np.hstack([np.pad(copy, [(0, height - len(copy)), (0, 3)]) for copy in copies])
    cv2.imwrite(str(tmp_path / "faces.pgm"), gray)

    command = [program, "run", tmp_path / "faces.pgm", "--model", MODEL, "--output", "-"]
    command += ["--backend", "cpu", "--kernels", kernels, "--scale", "1"]
    command += ["--min-score", str(MIN_SCORE), "--nms-iou", str(NMS_IOU)]
    command += ["--min-head-score", str(MIN_SCORE)]
    line = json.loads(subprocess.check_output(command, timeout=120))
    expected = Detector(MODEL).detect(gray, MIN_SCORE)

    for found, rows in zip((line["faces"], line["heads"]), expected, strict=True):
        assert len(found) == len(rows) >= len(SIDES_PX)
        for each, row in zip(found, rows, strict=True):
            x, y, width, height = each["box"]
            assert [x, y, x + width, y + height] == pytest.approx(row[BOX], abs=0.15)
            assert each["score"] == pytest.approx(row[SCORE], abs=1e-3)
    for face, row in zip(line["faces"], expected.faces, strict=True):
        assert np.ravel(face["landmarks"]) == pytest.approx(row[LANDMARKS], abs=0.1)
