"""Graphs of YuNet's family give what their nodes say, and any other is refused by name."""

import numpy as np
import pytest
from onnx_graph import HEAD_OUTPUTS, Graph
from PIL import Image

PICTURE = np.random.default_rng(3).integers(0, 256, (32, 48), np.uint8)


def plain(g):
    return g.relu(g.unit(g.pool(g.relu(g.unit(g.relu(g.stem(16)), 16))), 64))


def odd_widths(g):
    return g.unit(g.relu(g.unit(g.pool(g.relu(g.stem(7))), 21)), 150)


def relu_after_each_convolution(g):
    spread = g.relu(g.depthwise(g.relu(g.conv(g.relu(g.depthwise(g.stem(24))), 40, 1))))
    return g.relu(g.relu(g.pool(g.conv(g.conv(spread, 8, 1), 20, 1))))


def residuals(g):
    stem = g.relu(g.stem(16))
    first = g.pool(g.relu(g.add(stem, g.unit(stem, 16))))
    second = g.relu(g.add(g.unit(g.relu(g.unit(first, 48)), 16), first))
    third = g.add(g.add(g.conv(second, 16, 1), g.depthwise(second)), second)
    return g.add(third, third)


def shared_before_its_relu(g):
    shared = g.unit(g.pool(g.stem(16)), 32)
    return g.add(g.relu(shared), g.depthwise(shared))


def necks(g):
    stem = g.stem(16)
    fine = g.pool(g.add(g.enlarge(g.pool(stem)), stem))
    coarse = g.unit(g.pool(fine), 16)
    merged = g.add(g.pool(fine), g.enlarge(g.pool(coarse)))
    summed = g.add(g.add(fine, g.enlarge(merged)), g.enlarge(coarse))
    return g.relu(g.add(g.unit(summed, 16), summed))


def run_model(saccade, tmp_path, contents, *options, status=0):
    Image.fromarray(PICTURE).save(tmp_path / "noise.png")
    (tmp_path / "model.onnx").write_bytes(contents)
    every_cell = ("--scale", 1, "--min-score", 0, "--nms-iou", 1, "--output", "-")
    return saccade(
        "run", "noise.png", "--model", "model.onnx", *every_cell, *options, status=status
    )


on_each_backend = pytest.mark.parametrize(
    ("backend", "tolerance"),
    [
        (("--backend", "cpu"), 0.001),
        pytest.param(("--backend", "cuda", "--memory", "device"), 0.03, marks=pytest.mark.gpu),
    ],
)


@on_each_backend
@pytest.mark.parametrize(
    "body",
    [plain, odd_widths, relu_after_each_convolution, residuals, shared_before_its_relu, necks],
)
@pytest.mark.parametrize("deep_branches", [False, True])
def test_every_cell_is_as_numpy_has_it(saccade, tmp_path, body, deep_branches, backend, tolerance):
    graph = Graph(PICTURE, planes=3 if deep_branches else 1)

    def branch(source, channels):
        return graph.conv(graph.relu(graph.unit(source, 12)), channels, 1, gain=0.2)

    graph.predict(body(graph), 4, branch if deep_branches else None)
    faces = run_model(saccade, tmp_path, graph.file(), *backend).log[0]["faces"]
    found = np.array([[f["score"], *f["box"], *np.ravel(f["landmarks"])] for f in faces])
    expected = graph.faces(4)
    assert found.shape == expected.shape
    nearest = np.abs(found[None, :, 5:] - expected[:, None, 5:]).sum(2).argmin(1)
    np.testing.assert_allclose(found[nearest, 0], expected[:, 0], atol=tolerance / 3)
    np.testing.assert_allclose(
        found[nearest, 1:], expected[:, 1:], atol=0.01 + 5 * tolerance, rtol=tolerance
    )


@on_each_backend
@pytest.mark.parametrize("layout", ["shared", "own_tower", "own_stride", "deep_branches"])
def test_heads_are_as_numpy_has_them(saccade, tmp_path, layout, backend, tolerance):
    graph = Graph(PICTURE)
    features = plain(graph)
    graph.predict(features, 4)
    stride = 8 if layout == "own_stride" else 4
    if layout in ("own_tower", "own_stride"):
        features = graph.relu(graph.unit(graph.pool(features) if stride == 8 else features, 32))

    def branch(source, channels):
        return graph.conv(graph.relu(graph.unit(source, 12)), channels, 1, gain=0.2)

    graph.predict(features, stride, branch if layout == "deep_branches" else None, HEAD_OUTPUTS)
    options = (*backend, "--min-head-score", 0)
    (line,) = run_model(saccade, tmp_path, graph.file(), *options).log
    found = np.array([[head["score"], *head["box"]] for head in line["heads"]])
    expected = graph.heads(stride)
    assert found.shape == expected.shape
    nearest = np.abs(found[None] - expected[:, None]).sum(2).argmin(1)
    np.testing.assert_allclose(found[nearest, 0], expected[:, 0], atol=tolerance / 3)
    np.testing.assert_allclose(
        found[nearest, 1:], expected[:, 1:], atol=0.01 + 5 * tolerance, rtol=tolerance
    )
    (without,) = run_model(saccade, tmp_path, graph.file(), *options, "--heads", "off").log
    assert without["faces"] == line["faces"] and not without.get("heads")


@pytest.mark.parametrize(
    ("build", "named"),
    [
        (lambda g: g.node("Softmax", [g.stem(16)]), "Softmax node"),
        (lambda g: g.node("BatchNormalization", [g.stem(16)]), "BatchNormalization node"),
        (lambda g: g.node("Mul", ["input", g.constant(np.ones(1))]), "Mul node"),
        (lambda g: g.node("Concat", [g.stem(16)] * 2), "Concat node"),
        (lambda g: g.node("Add", [g.stem(16), g.constant(np.ones(1))]), "Add node"),
        (lambda g: g.node("MaxPool", [g.stem(16)], kernel_shape=[3, 3]), "must be 2x2"),
        (lambda g: g.conv(g.stem(16), 16, 3), "3x3 depthwise"),
        (lambda g: g.conv(g.stem(16), 16, 3, stride=2, depthwise=True), "of stride 1"),
        (lambda g: g.conv("input", 16, 5, stride=2), "the stem must be 3x3"),
        (lambda g: g.conv(g.stem(16), 193, 1), "more than 192 channels"),
        (lambda g: g.conv(g.stem(16), 16, 1, gain=1e9), "too large for FP16"),
        (lambda g: g.enlarge(g.stem(16), "linear"), "Resize node"),
        (lambda g: g.relu(g.enlarge(g.stem(16))), "can only be added"),
        (lambda g: g.predict(plain(g), 8), "needs an output cls_8"),
        (lambda g: g.predict(plain(g), 4, outputs={"head_score": 1}), "output head_bbox_4"),
        (lambda g: g.predict(plain(g), 4, outputs=HEAD_OUTPUTS), "no outputs like YuNet's"),
        (plain, "no outputs like YuNet's"),
    ],
)
def test_other_graphs_are_refused(saccade, tmp_path, build, named):
    graph = Graph(PICTURE)
    build(graph)
    message = run_model(saccade, tmp_path, graph.file(), status=1).stderr
    assert "model.onnx" in message and named in message


def test_files_that_are_no_model_are_refused(saccade, tmp_path):
    graph = Graph(PICTURE)
    graph.predict(plain(graph), 4)
    for contents in (b"", b"version https://git-lfs", graph.file()[:-9]):
        assert "not an ONNX file" in run_model(saccade, tmp_path, contents, status=1).stderr
    assert "No such file" in saccade("run", "noise.png", "--model", "absent.onnx", status=1).stderr
