"""Writes the network as an ONNX file with YuNet's operators and outputs, and those of heads."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from .network import (
    CHANNELS,
    INPUT_SCALE,
    STRIDES,
    Branch,
    Network,
    Unit,
    bias_of,
    branches_of,
    outputs_of,
    units_of,
)

OPSET = 11
IR_VERSION = 6  # the oldest for this opset, so that old readers load it


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output or name], name, **attributes))
        return output or name

    def conv(self, x: str, weight: Tensor, bias: Tensor, group: int = 1, stride: int = 1) -> str:
        size = weight.shape[-1]
        return self.node(
            "Conv",
            x,
            self.constant(weight.numpy(force=True)),
            self.constant(bias.numpy(force=True)),
            dilations=[1, 1],
            group=group,
            kernel_shape=[size, size],
            pads=[size // 2] * 4,
            strides=[stride, stride],
        )

    def unit(self, x: str, unit: Unit) -> str:
        y = self.conv(x, unit.pointwise.weight, bias_of(unit.pointwise))
        y = self.conv(y, *_fold(unit.depthwise.weight, unit.norm), group=unit.depthwise.groups)
        return self.node("Relu", self.node("Add", y, x) if unit.residual else y)

    def upsample(self, x: str) -> str:
        return self.node(
            "Resize",
            x,
            self.constant(np.zeros(0, np.float32)),
            self.constant(np.array([1, 1, 2, 2], np.float32)),
            coordinate_transformation_mode="asymmetric",
            mode="nearest",
            nearest_mode="floor",
        )

    def output(self, x: str, branch: Branch, kind: str, stride: int) -> onnx.ValueInfoProto:
        part, name = CHANNELS[kind], f"{kind}_{stride}"
        width = part.stop - part.start
        x = self.conv(x, branch.pointwise.weight[part], bias_of(branch.pointwise)[part])
        x = self.conv(
            x, branch.depthwise.weight[part], bias_of(branch.depthwise)[part], group=width
        )
        x = self.node("Transpose", x, perm=[0, 2, 3, 1])
        shape = self.constant(np.array([1, -1, width], np.int64))
        if kind in ("cls", "obj", "head_score"):
            self.node("Sigmoid", self.node("Reshape", x, shape), output=name)
        else:
            self.node("Reshape", x, shape, output=name)
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, f"cells_{stride}", width])


@torch.no_grad()
def export_onnx(network: Network, path: Path, metadata: dict[str, str]) -> None:
    graph = _Graph()
    stem = _fold(network.stem.weight * INPUT_SCALE, network.stem_norm)
    x = graph.node("Relu", graph.conv("input", *stem, stride=2))
    features = []
    for index, stage in enumerate(network.stages):
        if index:
            x = graph.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2], pads=[0] * 4)
        for unit in units_of(stage):
            x = graph.unit(x, unit)
        features.append(x)
    levels: list[str] = []
    for lateral in units_of(network.laterals):
        x = features.pop()
        if levels:
            x = graph.node("Add", x, graph.upsample(levels[0]))
        levels.insert(0, graph.unit(x, lateral))
    towers = [graph.unit(*pair) for pair in zip(levels, units_of(network.towers), strict=True)]
    outputs = [
        graph.output(tower, branch, kind, stride)
        for kind in outputs_of(network.layout)
        for tower, branch, stride in zip(towers, branches_of(network), STRIDES, strict=True)
    ]

    gray = helper.make_tensor_value_info("input", TensorProto.FLOAT, [1, 1, "height", "width"])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "saccade-face", [gray], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="saccade",
    )
    helper.set_model_props(model, metadata)
    onnx.checker.check_model(model)
    path.write_bytes(model.SerializeToString())


def update_metadata(path: Path, metadata: dict[str, str]) -> None:
    model = onnx.load_from_string(path.read_bytes())
    earlier = {entry.key: entry.value for entry in model.metadata_props}
    helper.set_model_props(model, earlier | metadata)
    path.write_bytes(model.SerializeToString())


def _fold(weight: Tensor, norm: nn.BatchNorm2d) -> tuple[Tensor, Tensor]:
    assert norm.running_mean is not None and norm.running_var is not None
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return weight * scale.view(-1, 1, 1, 1), norm.bias - norm.running_mean * scale
