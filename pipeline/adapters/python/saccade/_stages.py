"""The user's functions as stages: what they are given, and how the library calls them."""

from __future__ import annotations

import ctypes
import itertools
import json
import logging
import operator
import threading
import weakref
from collections.abc import Callable, Sequence
from ctypes import byref, c_void_p
from typing import Any

import numpy as np

from . import _abi
from ._errors import UsageError, check
from ._frame import View, array_interface
from ._library import Owned, library
from ._results import Face, Head, read_faces, read_heads, read_notes

_logger = logging.getLogger("saccade")
_NO_LANDMARKS = ((0.0, 0.0),) * 5


class CudaArray:
    """Pixels on the GPU, for cupy.asarray or torch.as_tensor. They last until the stage returns."""

    def __init__(self, interface: dict[str, Any], stream: int | None) -> None:
        self.shape: tuple[int, ...] = interface["shape"]
        self.pointer: int = interface["data"][0]
        # PyTorch refuses memory that is said to be read-only.
        self.__cuda_array_interface__ = {
            **interface,
            "data": (self.pointer, False),
            "stream": stream,
        }


def _side(value: int) -> int:
    if not hasattr(value, "__index__") or not 0 < value <= _abi.MAX_SIDE:
        raise UsageError(f"a size is 1 to {_abi.MAX_SIDE} pixels, not {value!r}")
    return operator.index(value)


def _are_same(boxes: Sequence[object], others: Sequence[object]) -> bool:
    """By identity, since boxes that are arrays cannot be compared."""
    return len(boxes) == len(others) and all(map(operator.is_, boxes, others))


class StageFrame:
    """One frame in one stage. Its pixels can be had only until the stage returns."""

    def __init__(self, address: int) -> None:
        work = _abi.Work.from_address(address)
        result = work.result.contents
        self._address: int | None = address
        # Another thread that the stage hands this to must not be in a call when the stage returns.
        self._lock = threading.Lock()
        self._pixels: np.ndarray[Any, Any] | None = None
        self.warm_up = bool(work.is_warm_up)  # a trial before the run, with one made-up face
        self.source: str = result.source.decode()
        self.frame: int = result.frame
        self.width: int = result.width
        self.height: int = result.height
        self.monotonic_ns: int = result.monotonic_ns
        self.media_ns: int = result.media_ns
        self.deadline_ns: int = result.deadline_ns
        self.faces: list[Face] = read_faces(result)
        self.heads: list[Head] = read_heads(result)
        self.notes: dict[str, Any] = read_notes(result)  # of the stages before this one
        self._sent = (list(self.faces), list(self.heads))

    def _work(self) -> int:
        if self._address is None:
            raise UsageError("the stage has returned, and its frame has moved on")
        return self._address

    def _call(self, function: Any, *arguments: Any) -> None:
        error = _abi.Error()
        check(function(self._work(), *arguments, byref(error)), error)

    def _send_boxes(self) -> None:
        if _are_same(self.faces, self._sent[0]) and _are_same(self.heads, self._sent[1]):
            return
        faces = (_abi.Face * len(self.faces))()
        for index, face in enumerate(self.faces):
            points = face.landmarks if len(face.landmarks) else _NO_LANDMARKS
            x, y, width, height = face.box
            faces[index] = _abi.Face(x, y, width, height, face.score)
            faces[index].landmarks[:] = [value for point in points for value in point]
        heads = (_abi.Head * len(self.heads))()
        for index, head in enumerate(self.heads):
            x, y, width, height = head.box
            heads[index] = _abi.Head(x, y, width, height, head.score)
        self._call(library.saccade_work_set_boxes, faces, len(faces), heads, len(heads))
        self._sent = (list(self.faces), list(self.heads))

    def _fetch_rgb(
        self, function: Any, sizes: tuple[int, ...], shape: tuple[int, ...], cuda: bool
    ) -> Any:
        address = c_void_p()
        self._call(function, *sizes, _abi.MEMORY_CUDA if cuda else _abi.MEMORY_HOST, byref(address))
        data = (address.value or 0, True)
        interface = {"version": 3, "data": data, "typestr": "|u1", "shape": shape}
        if cuda:
            return CudaArray(interface, library.saccade_work_stream(self._work()))
        return np.array(View(None, interface)) if address else np.empty(shape, np.uint8)

    def crops(self, size: int = 112, *, cuda: bool = False) -> Any:
        """The faces, aligned for a recogniser: (faces, size, size, 3) of RGB, in a new array."""
        size = _side(size)
        with self._lock:
            self._send_boxes()
            shape = (len(self._sent[0]), size, size, 3)
            return self._fetch_rgb(library.saccade_work_crops, (size,), shape, cuda)

    def picture(self, size: tuple[int, int] | None = None, *, cuda: bool = False) -> Any:
        """The picture that the boxes are in, as RGB, stretched to `size`: (width, height)."""
        width, height = map(_side, size or (self.width, self.height))
        with self._lock:
            return self._fetch_rgb(
                library.saccade_work_picture, (width, height), (height, width, 3), cuda
            )

    def _describe(self, memory: int) -> dict[str, Any]:
        pixels = _abi.Pixels()
        self._call(library.saccade_work_pixels, memory, byref(pixels))
        return array_interface(pixels.image)

    @property
    def pixels(self) -> np.ndarray[Any, Any]:
        """Read-only and in place, as the source gave them: of planar YUV, the luma."""
        with self._lock:
            interface = self._describe(_abi.MEMORY_HOST)
            if self._pixels is None:
                # An array may be kept for any time, so it holds the frame or is a copy.
                held = Owned(library.saccade_frame_release)
                status = library.saccade_work_hold(self._work(), byref(held.pointer), None)
                view = np.asarray(View(held, interface))
                self._pixels = view.copy() if status else view
                self._pixels.flags.writeable = False
            return self._pixels

    @property
    def cuda_pixels(self) -> CudaArray:
        """The same on the GPU, to read in `stream`."""
        with self._lock:
            if self._pixels is not None:
                raise UsageError("a stage takes `pixels` or `cuda_pixels`: a Jetson faults on both")
            interface = self._describe(_abi.MEMORY_CUDA)
            return CudaArray(interface, library.saccade_work_stream(self._work()))

    @property
    def stream(self) -> int | None:
        """The frame's CUDA stream, whose work counts as the stage's; None on the CPU back end."""
        with self._lock:
            stream: int | None = library.saccade_work_stream(self._work())
            return stream

    def _finish(self, answer: Any) -> None:
        with self._lock:
            self._send_boxes()
            if answer is not None:
                self._call(library.saccade_work_note, _ENCODER.encode(answer).encode())

    def _expire(self) -> None:
        with self._lock:
            self._address = self._pixels = None


def _plain(value: Any) -> Any:
    """NumPy's, CuPy's and PyTorch's arrays and numbers."""
    if not hasattr(value, "tolist"):
        raise TypeError(f"its answer has a {type(value).__name__}, which JSON cannot hold")
    return value.tolist()


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain
)


class Stage:
    """The library has only its number, so that one which outlives this calls nothing stale."""

    def __init__(self, name: str, function: Callable[[StageFrame], Any], place: int) -> None:
        self._name, self._function, self._has_failed = name, function, False
        number = next(_numbers)
        _stages[number] = self
        self.calls = _abi.UserStage(place=place, run=_run, close=_close, state=number)

    def run(self, address: int) -> None:
        frame = StageFrame(address)
        try:
            frame._finish(self._function(frame))
        except Exception:
            if not self._has_failed and not frame.warm_up:
                self._has_failed = True
                _logger.exception("the stage %s failed frame %d", self._name, frame.frame)
            raise
        finally:
            frame._expire()


_numbers = itertools.count(1)
_stages: weakref.WeakValueDictionary[int, Stage] = weakref.WeakValueDictionary()
_thread = threading.local()


@_abi.RunStage
def _run(number: int, work: int, error: int) -> int:
    try:
        # Python would forget the library's thread after each call, and with it the handles that
        # CuPy and others keep for each thread.
        if not hasattr(_thread, "state"):
            _thread.state = ctypes.pythonapi.PyGILState_Ensure()
        _stages[number].run(work)
    except BaseException as failure:
        if not isinstance(failure, Exception):
            _thread.interruption = failure
        message = f"{type(failure).__name__}: {failure}".encode(errors="replace")
        _abi.Error.from_address(error).message = message[:1000]
        return _abi.ERROR_FRAME
    return _abi.OK


@_abi.CloseStage
def _close(number: int) -> None:
    if hasattr(_thread, "state"):
        ctypes.pythonapi.PyGILState_Release(_thread.__dict__.pop("state"))


def raise_interruption() -> None:
    """Passes on a Ctrl-C or an exit that met a stage on this thread."""
    interruption = _thread.__dict__.pop("interruption", None)
    if interruption:
        raise interruption
