"""Starts a network from an ONNX file: one that this trainer wrote, or YuNet-n."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import onnx
import torch
from google.protobuf.message import DecodeError
from onnx import numpy_helper
from torch import Tensor, nn

from .errors import InputError
from .labels import HEAD_OVER_FACE
from .layout import Layout
from .network import (
    CHANNELS,
    FACE_CHANNELS,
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

Convolution = tuple[Tensor, Tensor]  # weight and bias


def load_network(path: Path, sample: Tensor) -> Network:
    """The file's network in its own layout, on the sample's device."""
    network = Network(layout_of_file(path)).to(sample.device)
    import_onnx(network, path, sample)
    return network


def layout_of_file(path: Path) -> Layout:
    with _graph_of(path) as graph:
        shapes = {constant.name: constant.dims for constant in graph.initializer}
        pools, widths = 0, []
        for node in graph.node:
            pools += node.op_type == "MaxPool"
            if pools == 1 and node.op_type == "Conv" and shapes[node.input[1]][-1] == 1:
                widths.append(shapes[node.input[1]][0])
        _, _, at_8, at_16, at_32 = _residual_counts(graph)
        return Layout(tuple(widths), (at_8, at_16, at_32), _finds_heads(graph))


def _finds_heads(graph: onnx.GraphProto) -> bool:
    return any(output.name == f"head_score_{STRIDES[0]}" for output in graph.output)


@contextmanager
def _graph_of(path: Path) -> Iterator[onnx.GraphProto]:
    try:
        yield onnx.load_from_string(path.read_bytes()).graph
    except (DecodeError, LookupError, ValueError) as error:
        raise InputError(f"{path}: neither a model from this trainer nor YuNet-n") from error


@torch.no_grad()
def import_onnx(network: Network, path: Path, sample: Tensor) -> None:
    """Makes the network compute what the file does. `sample` gives batch norm its statistics."""
    with _graph_of(path) as graph:
        folded = _copy_weights(network, graph)

    def unfold(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert norm.running_mean is not None and norm.running_var is not None
        variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
        norm.running_mean.copy_(mean)
        norm.running_var.copy_(variance)
        if norm in folded:
            scale, bias = (values.to(mean.device) for values in folded[norm])
            norm.weight.copy_(scale * (variance + norm.eps).sqrt())
            norm.bias.copy_(scale * mean + bias)

    norms = [module for module in network.modules() if isinstance(module, nn.BatchNorm2d)]
    hooks = [norm.register_forward_pre_hook(unfold) for norm in norms]
    network.eval()(sample)
    for hook in hooks:
        hook.remove()


def _copy_weights(network: Network, graph: onnx.GraphProto) -> dict[nn.Module, Convolution]:
    """Returns the scale and bias that each batch norm must come to apply."""
    constants = {c.name: torch.tensor(numpy_helper.to_array(c)) for c in graph.initializer}
    producers = {name: node for node in graph.node for name in node.output}
    unused = {
        node.output[0]: (constants[node.input[1]], constants[node.input[2]])
        for node in graph.node
        if node.op_type == "Conv"
    }
    for branch, stride in zip(branches_of(network), STRIDES, strict=True):
        for kind, part in (CHANNELS if _finds_heads(graph) else FACE_CHANNELS).items():
            name = f"{kind}_{stride}"
            for convolution in (branch.depthwise, branch.pointwise):
                while name not in unused:
                    name = producers[name].input[0]
                weight, bias = unused.pop(name)
                if kind in outputs_of(network.layout):
                    _copy(convolution.weight[part], weight)
                    _copy(bias_of(convolution)[part], bias)
        if network.layout.finds_heads and not _finds_heads(graph):
            _start_heads_from_faces(branch)

    (weight, bias), *body = unused.values()
    gray = weight.sum(1, keepdim=True) / INPUT_SCALE
    folded: dict[nn.Module, Convolution] = {
        network.stem_norm: (_copy_normalised(network.stem.weight, gray), bias)
    }
    units = _units_in_file(network, graph)
    for unit, pointwise, depthwise in zip(units, body[::2], body[1::2], strict=True):
        _copy(unit.pointwise.weight, pointwise[0])
        _copy(bias_of(unit.pointwise), pointwise[1])
        folded[unit.norm] = _copy_normalised(unit.depthwise.weight, depthwise[0]), depthwise[1]
    return folded


def _start_heads_from_faces(branch: Branch) -> None:
    for parameter in branch.parameters():
        parameter[CHANNELS["head_score"]] = parameter[CHANNELS["obj"]]
        parameter[CHANNELS["head_bbox"]] = parameter[CHANNELS["bbox"]]
    bias_of(branch.depthwise)[CHANNELS["head_bbox"]][2:] += math.log(HEAD_OVER_FACE)


def _residual_counts(graph: onnx.GraphProto) -> list[int]:
    convolved = {node.output[0] for node in graph.node if node.op_type == "Conv"}
    residual_counts = [0]
    for node in graph.node:
        if node.op_type == "MaxPool":
            residual_counts.append(0)
        residual_counts[-1] += node.op_type == "Add" and node.input[0] in convolved
    return residual_counts


def _units_in_file(network: Network, graph: onnx.GraphProto) -> list[Unit]:
    """The network may have more residual units than the file. Those stay the identity."""
    absent = set()
    for stage, count in zip(network.stages, _residual_counts(graph), strict=True):
        absent |= set([unit for unit in units_of(stage) if unit.residual][count:])
    return [unit for unit in units_of(network) if unit not in absent]


def _copy(parameter: Tensor, values: Tensor) -> None:
    if parameter.shape != values.shape:
        raise ValueError(f"a layer has shape {values.shape}, not {parameter.shape}")
    parameter.copy_(values)


def _copy_normalised(parameter: Tensor, filters: Tensor) -> Tensor:
    """Filters of equal length learn at equal rates. Returns the lengths that were taken out."""
    length = filters.flatten(1).norm(dim=1)
    # A filter of zeros could never learn. A random one with a scale of zero computes the same.
    directions = torch.where(length.view(-1, 1, 1, 1) > 1e-8, filters, torch.randn_like(filters))
    _copy(parameter, directions / directions.flatten(1).norm(dim=1).view(-1, 1, 1, 1))
    return length
