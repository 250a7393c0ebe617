"""The committed file keeps to what the engine was built for."""

from pathlib import Path

import pytest

np = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

MODEL = Path(__file__).parents[2] / "config/model/saccade-face.onnx"
YUNET_N_MULTIPLY_ADDS_PER_PIXEL = 1252  # with its stem folded onto gray
FP16_MAX = 65504


def test_metadata_and_size():
    metadata = {entry.key: entry.value for entry in onnx.load(MODEL).metadata_props}
    assert 0.5 <= float(metadata["min_score"]) < 1
    assert 0.4 <= float(metadata["min_head_score"]) < 1
    assert int(metadata["largest_face_px"]) >= 256
    assert 0 < float(metadata["vote_iou"]) < 1
    assert "non-commercial" in metadata["notice"]
    assert MODEL.stat().st_size < 1_000_000


def test_cost_and_fp16_headroom():
    model = onnx.load(MODEL)
    weights = {constant.name: np.prod(constant.dims) for constant in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type == "Conv"]
    names = [layer.output[0] for layer in layers]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    harshest = np.random.default_rng(0).choice([0, 255], (1, 1, 32, 32)).astype(np.float32)
    picture = np.tile(harshest.repeat(4, 2).repeat(4, 3), (1, 1, 2, 2))
    planes = onnxruntime.InferenceSession(model.SerializeToString()).run(names, {"input": picture})

    pairs = zip(layers, planes, strict=True)
    cost = sum(weights[layer.input[1]] * plane[0, 0].size for layer, plane in pairs)
    assert cost / picture.size <= 1.25 * YUNET_N_MULTIPLY_ADDS_PER_PIXEL
    assert len(layers) <= 1 + 2 * 43
    assert max(np.abs(plane).max() for plane in planes) < FP16_MAX / 100
