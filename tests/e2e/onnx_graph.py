"""Writes small ONNX files, and works out in NumPy what each node gives."""

import numpy as np

FACE_OUTPUTS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}
HEAD_OUTPUTS = {"head_score": 1, "head_bbox": 4}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name, value):
    if isinstance(value, list):
        return field(1, name) + b"".join(field(8, item) for item in value)
    return field(1, name) + field(4 if isinstance(value, str) else 3, value)


class Graph:
    def __init__(self, picture, planes=1):
        self.random = np.random.default_rng(1)
        self.encoded = field(11, field(1, "input"))
        self.values = {"input": np.repeat(picture[None].astype(np.float64), planes, axis=0)}

    def constant(self, values):
        name = f"constant{len(self.encoded)}"
        dims = b"".join(field(1, side) for side in values.shape)
        self.encoded += field(
            5, dims + field(2, 1) + field(8, name) + field(9, values.astype("<f4").tobytes())
        )
        return name

    def node(self, op, inputs, value=None, name=None, **attributes):
        name = name or f"value{len(self.values)}"
        encoded = b"".join(field(1, source) for source in inputs) + field(2, name) + field(4, op)
        self.encoded += field(
            1, encoded + b"".join(field(5, attribute(*pair)) for pair in attributes.items())
        )
        self.values[name] = value
        return name

    def conv(self, source, channels, side, stride=1, depthwise=False, gain=1.0):
        given = self.values[source]
        shape = (channels, 1 if depthwise else len(given), side, side)
        weights = self.random.normal(0, gain / np.sqrt(np.prod(shape[1:])), shape)
        bias = self.random.normal(0, 0.2, channels)
        padded = np.pad(given, [(0, 0)] + [(side // 2, side // 2)] * 2)
        windows = np.lib.stride_tricks.as_strided(
            padded, (*given.shape, side, side), padded.strides + padded.strides[1:]
        )[:, ::stride, ::stride]
        value = np.einsum("cyxij,ckij->cyx" if depthwise else "cyxij,ocij->oyx", windows, weights)
        geometry = {
            "strides": [stride] * 2,
            "pads": [side // 2] * 4,
            "group": channels if depthwise else 1,
        }
        inputs = [source, self.constant(weights), self.constant(bias)]
        return self.node("Conv", inputs, value + bias[:, None, None], **geometry)

    def stem(self, channels):
        return self.conv("input", channels, 3, stride=2, gain=1 / 128)

    def depthwise(self, source):
        return self.conv(source, len(self.values[source]), 3, depthwise=True)

    def unit(self, source, channels):
        return self.depthwise(self.conv(source, channels, 1))

    def relu(self, source):
        return self.node("Relu", [source], np.maximum(self.values[source], 0))

    def add(self, first, second):
        return self.node("Add", [first, second], self.values[first] + self.values[second])

    def pool(self, source):
        channels, height, width = self.values[source].shape
        value = self.values[source].reshape(channels, height // 2, 2, width // 2, 2).max((2, 4))
        return self.node("MaxPool", [source], value, kernel_shape=[2, 2], strides=[2, 2])

    def enlarge(self, source, mode="nearest"):
        value = self.values[source].repeat(2, 1).repeat(2, 2)
        return self.node(
            "Resize", [source, "", self.constant(np.array([1, 1, 2, 2]))], value, mode=mode
        )

    def predict(self, source, stride, branch=None, outputs=FACE_OUTPUTS):
        for kind, channels in outputs.items():
            last = (
                branch(source, channels)
                if branch
                else self.depthwise(self.conv(source, channels, 1, gain=0.2))
            )
            name, value = f"{kind}_{stride}", self.values[last]
            turned = self.node("Transpose", [last], perm=[0, 2, 3, 1])
            if kind in ("cls", "obj", "head_score"):
                self.node(
                    "Sigmoid", [self.node("Reshape", [turned, ""])], 1 / (1 + np.exp(-value)), name
                )
            else:
                self.node("Reshape", [turned, ""], value, name)

    def faces(self, stride):
        """For each cell: its score, its box and its landmarks."""
        cls, obj, box, points = (
            self.values[f"{kind}_{stride}"] for kind in ("cls", "obj", "bbox", "kps")
        )
        origin = np.indices(box.shape[1:])[::-1]
        size = np.exp(box[2:]) * stride
        corner = (origin + box[:2]) * stride - size / 2
        rows = np.concatenate(
            [np.sqrt(cls * obj), corner, size, (np.tile(origin, (5, 1, 1)) + points) * stride]
        )
        return rows.reshape(len(rows), -1).T

    def heads(self, stride):
        """For each cell: its score and its box."""
        score, box = (self.values[f"{kind}_{stride}"] for kind in HEAD_OUTPUTS)
        size = np.exp(box[2:]) * stride
        corner = (np.indices(box.shape[1:])[::-1] + box[:2]) * stride - size / 2
        return np.concatenate([score, corner, size]).reshape(5, -1).T

    def file(self):
        return field(1, 6) + field(7, self.encoded)
