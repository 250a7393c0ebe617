"""Averages the weights of fine-tunings of one model, which evens out the luck of each run."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from .errors import InputError
from .onnx_import import layout_of_file


def blend(paths: Sequence[Path]) -> onnx.ModelProto:
    """The result has the first model's metadata."""
    for path in paths:
        layout_of_file(path)  # names a file that is no model
    models = [onnx.load_from_string(path.read_bytes()) for path in paths]
    for path, model in zip(paths, models, strict=True):
        if _structure(model) != _structure(models[0]):
            raise InputError(f"{path}: has another layout than {paths[0]}")
    for constants in zip(*(model.graph.initializer for model in models), strict=True):
        values = np.stack([numpy_helper.to_array(constant) for constant in constants])
        if values.dtype.kind == "f":
            constants[0].CopyFrom(numpy_helper.from_array(values.mean(0), constants[0].name))
    return models[0]


def _structure(model: onnx.ModelProto) -> tuple[list[onnx.NodeProto], list[list[int]]]:
    return list(model.graph.node), [list(constant.dims) for constant in model.graph.initializer]
