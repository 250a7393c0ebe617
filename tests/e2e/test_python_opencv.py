"""FaceDetectorYN takes the calls that OpenCV's takes."""

import os

import numpy as np
import pytest
from adapters import DOCS
from test_python import bgr, folder, package, small  # noqa: F401

# ruff: noqa: F811 (those are fixtures)

MODEL = DOCS.parent / "config/model/saccade-face.onnx"
CPU = {"backend": "cpu", "threads": 1}


@pytest.fixture
def create(package):
    return lambda *arguments, **keywords: package.FaceDetectorYN_create(
        *arguments, **keywords, **CPU
    )


def test_a_model_in_memory_is_the_files_also_after_a_change(create, package, bgr):
    expected = create(MODEL, "", (160, 128), 0.6).detect(bgr)[1]
    descriptors = len(os.listdir("/proc/self/fd"))
    for model in (np.fromfile(str(MODEL), np.uint8), MODEL.read_bytes()):
        detector = create("onnx", model, np.empty(0, np.uint8), (160, 128), 1.5)
        assert detector.detect(bgr) == (1, None)
        detector.setScoreThreshold(0.6)
        assert np.array_equal(detector.detect(bgr)[1], expected)
    detector = create(framework="onnx", bufferModel=model, bufferConfig=b"", score_threshold=0.6)
    assert np.array_equal(detector.detect(bgr, None)[1], expected)
    del detector
    assert len(os.listdir("/proc/self/fd")) == descriptors
    with pytest.raises(package.ModelError, match="must be onnx"):
        create("caffe", model, b"", (160, 128))


@pytest.mark.parametrize("top_k", [0, -1, 10**6])
def test_any_top_k(create, bgr, top_k):
    detector = create("", "", (160, 128), 0.6, 0.3, top_k)
    assert len(detector.detect(bgr)[1]) == 1 and detector.getTopK() == top_k


def test_floats_and_empty_images(create, bgr):
    detector = create("", "", (160, 128), 0.6)
    assert np.array_equal(detector.detect(bgr.astype(np.float32))[1], detector.detect(bgr)[1])
    assert detector.detect(None) == detector.detect(bgr[:0]) == (0, None)


def test_a_umat_gives_a_umat(create, bgr):
    cv2 = pytest.importorskip("cv2")
    detector = create("", "", (160, 128), 0.6)
    assert np.array_equal(detector.detect(cv2.UMat(bgr))[1].get(), detector.detect(bgr)[1])
    assert detector.detect(cv2.UMat(np.zeros_like(bgr)))[1].get() is None
