"""Describes a NumPy array, or a tensor on the GPU, as a frame for the library."""

from __future__ import annotations

import sys
from ctypes import addressof, c_char
from typing import Any

import numpy as np

from . import _abi
from ._errors import UsageError

# A format's value and its channels.
FORMATS = {
    "gray": (_abi.FORMAT_GREY, 1),
    "bgr": (_abi.FORMAT_BGR, 3),
    "rgb": (_abi.FORMAT_RGB, 3),
    "bgra": (_abi.FORMAT_BGRA, 4),
    "rgba": (_abi.FORMAT_RGBA, 4),
    "yuyv": (_abi.FORMAT_YUYV, 2),
    "uyvy": (_abi.FORMAT_UYVY, 2),
    "nv12": (_abi.FORMAT_NV12, 1),
    "i420": (_abi.FORMAT_I420, 1),
}
_OPENCV_FORMATS = {1: "gray", 3: "bgr", 4: "bgra"}
_SAMPLE_BYTES = {"|u1": 1, "<u2": 2}
_MOST_BYTES = 2**31 - 1


def _choose_format(shape: tuple[int, ...], sample: str, name: str | None) -> tuple[int, int]:
    """The format, and the bytes of a pixel."""
    if sample not in _SAMPLE_BYTES:
        raise UsageError(f"pixels are uint8 from 0 to 255, or gray uint16, not {np.dtype(sample)}")
    channels = shape[2] if len(shape) == 3 else 1
    if len(shape) not in (2, 3) or channels > 4:
        raise UsageError(
            f"an image's shape is (height, width) or (height, width, channels), not {shape}"
        )
    if name is None and channels not in _OPENCV_FORMATS:
        raise UsageError(f"name the format of an image of {channels} channels, such as 'yuyv'")
    name = name or _OPENCV_FORMATS[channels]
    if name not in FORMATS:
        raise UsageError(f"format takes one of {', '.join(FORMATS)}, not {name!r}")
    value, wanted = FORMATS[name]
    if channels != wanted:
        raise UsageError(f"{name} has {wanted} channels, and the image's shape is {shape}")
    if _SAMPLE_BYTES[sample] == 1:
        return value, channels
    if name != "gray":
        raise UsageError(f"only gray pixels may be uint16, not {name}")
    return _abi.FORMAT_GREY16, 2


def _measure(shape: tuple[int, ...], value: int) -> tuple[int, int]:
    height, width = shape[:2]
    if value in (_abi.FORMAT_NV12, _abi.FORMAT_I420):
        if height % 3 or width % 2:
            raise UsageError(f"nv12 and i420 are (height * 3 / 2, an even width), not {shape}")
        height = height // 3 * 2
    elif value in (_abi.FORMAT_YUYV, _abi.FORMAT_UYVY) and width % 2:
        raise UsageError(f"yuyv and uyvy have an even width, not {width}")
    if not (0 < width <= _abi.MAX_SIDE and 0 < height <= _abi.MAX_SIDE) or (
        width * height > _abi.MAX_PIXELS
    ):
        raise UsageError(
            f"a frame of {width}x{height} is empty, or past the limit of {_abi.MAX_SIDE} a side "
            "and 8192x8192 pixels in all"
        )
    return width, height


def _is_pitched(layout: dict[str, Any], value: int, pixel_bytes: int) -> bool:
    """Whether only the rows are apart, which is all that the library takes."""
    shape, strides = layout["shape"], layout["strides"]
    row_bytes = shape[1] * pixel_bytes
    return bool(
        strides[1] == pixel_bytes
        and (len(shape) == 2 or shape[2] == 1 or strides[2] == 1)
        and row_bytes <= strides[0] <= _MOST_BYTES // shape[0]
        and (value != _abi.FORMAT_I420 or strides[0] == row_bytes)
    )


def _as_array(image: Any, name: str | None) -> tuple[np.ndarray[Any, Any], str | None]:
    if image is None:
        raise UsageError("the image is None, as OpenCV's is when it cannot read one")
    if hasattr(image, "getbands"):  # Pillow's, which is not in OpenCV's order
        is_gray = image.mode in ("L", "I;16")
        return np.asarray(image if is_gray else image.convert("RGB")), None if is_gray else "rgb"
    if isinstance(image, (str, bytes)) or hasattr(image, "__fspath__"):
        raise UsageError("detect() takes an array; for a file, use saccade.open")
    return np.asarray(image), name


def _pack_on_gpu(tensor: Any) -> Any:
    if hasattr(tensor, "contiguous"):
        return tensor.contiguous()
    return tensor.copy(order="C")


def _stream_of(tensor: Any, layout: dict[str, Any]) -> int | None:
    """PyTorch's interface names no stream, though its work may be waiting in one."""
    torch = sys.modules.get("torch")
    if torch and isinstance(tensor, torch.Tensor):
        return int(torch.cuda.current_stream(tensor.device).cuda_stream)
    return layout.get("stream")


class Describer:
    """Remembers the last array's layout: working it out would be most of Python's time a frame."""

    def __init__(self) -> None:
        self._layout: object = None
        self._frame = _abi.Input()
        self._image = self._frame.image

    def describe(self, image: Any, name: str | None) -> tuple[_abi.Input, Any]:
        """Like the function, but the frame is only good until the next call."""
        if type(image) is not np.ndarray or name in ("nv12", "i420"):
            return describe(image, name)
        try:
            address = addressof(c_char.from_buffer(image))  # type: ignore[arg-type]
        except (TypeError, ValueError, BufferError):  # it has gaps, or is read-only or empty
            return describe(image, name)
        layout = (image.shape, image.dtype, name)
        if layout != self._layout:
            self._frame, packed = describe(image, name)
            self._image, self._layout = self._frame.image, layout if packed is image else None
            return self._frame, packed
        self._image.data = address
        return self._frame, image


def describe(image: Any, name: str | None) -> tuple[_abi.Input, Any]:
    """The frame, and the array that must live for as long as the library reads it."""
    layout = None
    if type(image) is not np.ndarray:
        layout = getattr(image, "__cuda_array_interface__", None)
        if layout is None:
            image, name = _as_array(image, name)
    on_gpu = layout is not None
    layout = layout or image.__array_interface__
    shape = tuple(layout["shape"])
    value, pixel_bytes = _choose_format(shape, layout["typestr"].replace("<u1", "|u1"), name)
    width, height = _measure(shape, value)
    if layout.get("strides") and not _is_pitched(layout, value, pixel_bytes):
        image = _pack_on_gpu(image) if on_gpu else image.copy(order="C")
        layout = image.__cuda_array_interface__ if on_gpu else image.__array_interface__

    address = layout["data"][0]
    stride = layout["strides"][0] if layout.get("strides") else width * pixel_bytes
    frame = _abi.Input((address, width, height, stride, value))
    if value == _abi.FORMAT_NV12:
        frame.chroma[0], frame.chroma_stride = address + stride * height, stride
    elif value == _abi.FORMAT_I420:
        blue = address + stride * height
        frame.chroma[:], frame.chroma_stride = (blue, blue + stride * height // 4), stride // 2
    if on_gpu:
        frame.memory, frame.cuda_stream = _abi.MEMORY_CUDA, _stream_of(image, layout)
    return frame, image
