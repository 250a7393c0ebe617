"""The two ways in: a Detector for the caller's arrays, and a Pipeline that reads sources."""

from __future__ import annotations

import itertools
import operator
import select
from collections.abc import Callable, Iterator, Mapping, Sequence
from ctypes import addressof, byref
from typing import Any, TypeVar

from . import _abi
from ._arrays import Describer, describe
from ._errors import FrameError, UsageError, check
from ._library import Owned, library
from ._results import Face, Result, read_faces
from ._run import Run, call_interruptibly
from ._settings import Path, Source, choose_sources, make_settings
from ._stages import raise_interruption

_Answer = TypeVar("_Answer")
# How often a wait ends to pass on a notice, such as that a camera is gone.
_NOTICE_PERIOD_MS = 200
_NOTICE_PERIOD_FRAMES = 16


def _check_time(name: str, value: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= value < 2**63:
        raise UsageError(f"{name} is a whole number of nanoseconds from 0, not {value!r}")
    return operator.index(value)


class Detector(Run):
    """Finds faces in the caller's frames, on the calling thread. Threads that share one take turns.

    `config` is an INI file. The keywords are the flags of `saccade run`, and win over it.
    `stages` and `box_stages` are as for `open`.
    """

    def __init__(self, *, config: Path | None = None, **settings: Any) -> None:
        made, handle = make_settings(config, settings), Owned(library.saccade_pipeline_close)
        handle.keeps = made.keeps
        call_interruptibly(
            lambda error: library.saccade_pipeline_open(
                None, made.pointer, byref(handle.pointer), error
            ),
            stop=None,
        )
        super().__init__(handle)
        self._describer = Describer()
        self._pushes = 0
        self._tensor: Any = None

    def detect(self, image: Any, format: str | None = None) -> list[Face]:
        """The faces in a NumPy array, or in a CuPy or PyTorch tensor on the GPU; best score first.

        With no `format`, the image is gray, BGR or BGRA, as OpenCV gives it.
        """
        return self._push(image, format, 0, 0, self._read_faces)

    def process(
        self, image: Any, format: str | None = None, *, monotonic_ns: int = 0, media_ns: int = 0
    ) -> Result:
        """Like `detect`, with the whole result.

        The deadline runs from `monotonic_ns`, the frame's capture by time.monotonic_ns(), or else
        from this call. The gate, the tracks and the visits follow `media_ns`, its own timestamp.
        """
        if monotonic_ns or media_ns:
            monotonic_ns = _check_time("monotonic_ns", monotonic_ns)
            media_ns = _check_time("media_ns", media_ns)
        return self._push(image, format, monotonic_ns, media_ns, self._read_result)

    def prepare(self, image: Any, format: str | None = None) -> None:
        """Plans and warms up for frames like this one, so that the first is not late."""
        frame, _array = describe(image, format)
        with self._lock:
            handle = self._enter()
            try:
                self._busy, self._latest = True, None
                status = library.saccade_pipeline_prepare_input(
                    handle.pointer, 0, byref(frame), self._error_address
                )
                raise_interruption()
                check(status, self._error)
            finally:
                self._busy = False

    def _read_faces(self) -> list[Face]:
        result = self._native_result()
        if result.status == _abi.FAILED:
            raise FrameError((result.detail or b"the frame failed").decode(errors="replace"))
        return read_faces(result)

    def _push(
        self,
        image: Any,
        format: str | None,
        monotonic_ns: int,
        media_ns: int,
        read: Callable[[], _Answer],
    ) -> _Answer:
        with self._lock:
            handle = self._enter()
            try:
                self._busy, self._latest = True, None
                frame, array = self._describer.describe(image, format)
                frame.monotonic_ns, frame.media_ns = monotonic_ns, media_ns
                # hold() copies from a tensor, which must not be freed and used again before that.
                self._tensor = array if frame.memory else None
                status = library.saccade_pipeline_push_input(
                    handle.pointer, addressof(frame), self._result_address, self._error_address
                )
                if handle.keeps:
                    raise_interruption()
                if status or not self._pushes % _NOTICE_PERIOD_FRAMES:
                    self._log_notices(handle)
                    check(status, self._error)
                self._pushes += 1
                return read()
            finally:
                self._busy = False


class Pipeline(Run):
    """An iterator over the results of its sources, dropped and failed frames too. See `open`."""

    def __init__(self, handle: Owned) -> None:
        self._started = False
        self._collects = 0
        self._waiting = select.poll()
        self._waiting.register(library.saccade_pipeline_descriptor(handle.pointer), select.POLLIN)
        super().__init__(handle)
        names = (library.saccade_pipeline_source_name(handle.pointer, n) for n in itertools.count())
        self.sources: list[str] = [name.decode() for name in itertools.takewhile(bool, names)]

    def __iter__(self) -> Iterator[Result]:
        return self

    def __next__(self) -> Result:
        with self._lock:
            if self._handle is None:
                raise StopIteration
            handle = self._enter()
            try:
                self._busy, self._latest = True, None
                status = self._wait_for_result(handle)
                if status == _abi.OK:
                    return self._read_result()
            finally:
                self._busy = False
                del handle  # a traceback would keep it, and the camera with it
            # Leaving the block closes, and an error that ended a source outranks one of closing.
            with self:
                if status != _abi.END:
                    check(status, self._error)
            raise StopIteration

    def _start(self, pointer: Any) -> None:
        self._started = True
        call_interruptibly(lambda error: library.saccade_pipeline_start(pointer, error), self.stop)

    def _wait_for_result(self, handle: Owned) -> int:
        try:
            if not self._started:
                self._start(handle.pointer)
            while True:
                status: int = library.saccade_pipeline_collect(
                    handle.pointer, self._result_address, self._error_address
                )
                self._collects += 1
                if status or not self._collects % _NOTICE_PERIOD_FRAMES:
                    self._log_notices(handle)
                if status != _abi.AGAIN:
                    return status
                self._waiting.poll(_NOTICE_PERIOD_MS)
        finally:
            del handle

    def _wake(self) -> None:
        if self._busy:
            self.stop()


def open(
    *sources: Source | Sequence[Source] | Mapping[str, Source | Mapping[str, Any]],
    config: Path | None = None,
    **settings: Any,
) -> Pipeline:
    """Opens cameras, files, folders, URLs or "gst:" pipelines on one device.

    A mapping names its sources, and may give each its own settings:
    `open({"door": {"source": 0, "deadline": "20ms"}, "yard": "rtsp://..."})`.
    `config` is an INI file. The keywords are the flags of `saccade run`, and win over it.

    `stages={"name": function}` calls each function with a `StageFrame`, inside the frame's
    deadline, and what it returns becomes `result.notes["name"]`. `box_stages` run before tracking,
    and may change the frame's `faces` and `heads`.
    """
    made, handle = make_settings(config, settings), Owned(library.saccade_pipeline_close)
    choose_sources(made, sources)
    handle.keeps = made.keeps
    call_interruptibly(
        lambda error: library.saccade_pipeline_open_sources(
            made.pointer, byref(handle.pointer), error
        ),
        stop=None,
    )
    return Pipeline(handle)
