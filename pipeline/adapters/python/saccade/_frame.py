"""A held frame, and its pixels as arrays."""

from __future__ import annotations

from ctypes import byref, string_at
from typing import Any

import numpy as np

from . import _abi
from ._arrays import FORMATS
from ._errors import FrameError, UsageError, check
from ._library import Owned, library
from ._results import Result

_CHANNELS = dict(FORMATS.values())
_WORD_FORMATS = (_abi.FORMAT_GREY16, _abi.FORMAT_BAYER16)


def array_interface(image: _abi.Image) -> dict[str, Any]:
    """Of the first plane, read-only."""
    channels, sample = _CHANNELS.get(image.format, 1), 1 + (image.format in _WORD_FORMATS)
    axes = 2 if channels == 1 else 3
    return {
        "version": 3,
        "data": (image.data, True),
        "typestr": "<u2" if sample == 2 else "|u1",
        "shape": (image.height, image.width, channels)[:axes],
        "strides": (image.stride, channels * sample, sample)[:axes],
    }


class View:
    """What an array is based on, so that the array itself keeps the frame held."""

    def __init__(self, held: Owned | None, interface: dict[str, Any]) -> None:
        self.held = held
        self.__array_interface__ = interface


class Frame:
    """A result with its pixels. Any thread may use it, also after its pipeline is closed."""

    def __init__(self, held: Owned, result: Result) -> None:
        self._held: Owned | None = held
        self.result = result

    def _take(self) -> Owned:
        held = self._held
        if held is None or not held.pointer:
            raise UsageError("the frame was released, or belongs to another process")
        return held

    def _describe(self, held: Owned) -> _abi.Pixels:
        pixels, error = _abi.Pixels(), _abi.Error()
        check(library.saccade_frame_pixels(held.pointer, byref(pixels), byref(error)), error)
        return pixels

    def to_array(self, format: str = "bgr") -> np.ndarray[Any, Any]:
        """A new array in "bgr" or "rgb", of the picture that the faces' coordinates are in."""
        if format not in ("bgr", "rgb"):
            raise UsageError(f"format takes bgr or rgb, not {format!r}")
        held, error = self._take(), _abi.Error()
        self._describe(held)  # a frame without pixels has no size either
        array = np.empty((self.result.height, self.result.width, 3), np.uint8)
        status = library.saccade_frame_copy_colour(
            held.pointer, FORMATS[format][0], array.ctypes.data, array.strides[0], byref(error)
        )
        check(status, error)
        return array

    @property
    def pixels(self) -> np.ndarray[Any, Any]:
        """A read-only view of what the source gave: of planar YUV and JPEG, the luma."""
        held = self._take()
        image = self._describe(held).image
        if not image.data:
            raise FrameError("this frame was not decoded into host memory; use to_array()")
        return np.asarray(View(held, array_interface(image)))

    @property
    def encoded(self) -> bytes | None:
        """A compressed frame's own bytes."""
        held = self._take()
        pixels = self._describe(held)
        return string_at(pixels.encoded, pixels.encoded_size) if pixels.encoded else None

    def release(self) -> None:
        """Gives the frame back, as soon as no view of its `pixels` is left."""
        self._held = None

    def __enter__(self) -> Frame:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()
