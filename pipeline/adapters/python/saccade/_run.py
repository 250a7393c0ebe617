"""What a Detector and a Pipeline share: one pipeline of the library's, safe from any misuse."""

from __future__ import annotations

import atexit
import contextlib
import logging
import threading
import weakref
from collections.abc import Callable
from ctypes import addressof, byref, c_size_t, c_void_p
from typing import Any, TypeVar

from . import _abi
from ._errors import Error, UsageError, check
from ._frame import Frame
from ._library import Owned, library
from ._report import Report
from ._results import Result, Visit, read_result, read_visit

_Self = TypeVar("_Self", bound="Run")
_logger = logging.getLogger("saccade")
_open_runs: weakref.WeakSet[Run] = weakref.WeakSet()


def call_interruptibly(call: Callable[[Any], int], stop: Callable[[], None] | None) -> None:
    """Makes a call that may block on a thread of its own, since only Python's code sees Ctrl-C.

    On an interruption it stops the call and waits for it; one with no `stop` is left to end alone.
    """
    error, statuses, done = _abi.Error(), [], threading.Event()

    def run() -> None:
        nonlocal call
        statuses.append(call(byref(error)))
        del call  # with what it refers to, before the caller goes on
        done.set()

    try:
        threading.Thread(target=run, name="saccade", daemon=True).start()
    except RuntimeError:  # Python is exiting, and starts no more threads
        run()
    try:
        done.wait()
    except BaseException:
        if stop:
            stop()
            # Not even a second interruption may let another call run beside this one.
            while not done.is_set():
                with contextlib.suppress(BaseException):
                    done.wait()
        raise
    if statuses[0] != _abi.END or not stop:  # a call that was stopped has not failed
        check(statuses[0], error)


class Run:
    def __init__(self, handle: Owned) -> None:
        self._handle: Owned | None = handle
        self._lock = threading.RLock()
        # True inside a call. A signal handler that runs then gets past the lock.
        self._busy = False
        self._error, self._result = _abi.Error(), c_void_p()
        self._error_address, self._result_address = addressof(self._error), addressof(self._result)
        self._latest: weakref.ref[Result] | None = None
        self._last_report: Report | None = None
        self.backend: str = library.saccade_pipeline_backend(handle.pointer).decode()
        self.last_visits: list[Visit] = []  # those that the end of the run ended
        _open_runs.add(self)
        self._log_notices(handle)

    def _enter(self) -> Owned:
        """With the lock held. The caller clears `_busy`."""
        handle = self._handle
        if handle is None or not handle.pointer:
            raise UsageError(f"this {type(self).__name__} is closed, or belongs to another process")
        if self._busy:
            raise UsageError("a signal handler may only call stop() or close()")
        return handle

    def _log_notices(self, handle: Owned) -> None:
        while notice := library.saccade_pipeline_take_notice(handle.pointer):
            _logger.info("%s", notice.decode(errors="replace"))

    def _native_result(self) -> _abi.Result:
        return _abi.Result.from_address(self._result.value or 0)

    def _read_result(self) -> Result:
        # Weakly both ways, so that a result that is kept does not keep a camera open.
        run = weakref.ref(self)
        result = read_result(self._native_result(), lambda result: Run._hold(run(), result))
        self._latest = weakref.ref(result)
        return result

    @staticmethod
    def _hold(run: Run | None, result: Result) -> Frame:
        if run is not None:
            with run._lock:
                handle = run._enter()
                run._busy = True
                try:
                    if run._latest and run._latest() is result:
                        held = Owned(library.saccade_frame_release)
                        status = library.saccade_frame_hold(
                            run._result, byref(held.pointer), run._error_address
                        )
                        check(status, run._error)
                        return Frame(held, result)
                finally:
                    run._busy = False
                    del handle
        raise UsageError("hold() comes too late: the pipeline has moved on from this result")

    def report(self) -> Report:
        """The deadline report of the frames so far; after closing, of the whole run."""
        handle = self._handle
        if handle is not None and handle.pointer:
            return Report(library.saccade_pipeline_report(handle.pointer))
        if self._last_report is None:
            raise UsageError(f"this {type(self).__name__} was closed without a report")
        return self._last_report

    def stop(self) -> None:
        """Ends the run after the frames already captured. For any thread, or a signal handler."""
        handle = self._handle
        if handle is not None and handle.pointer:
            library.saccade_pipeline_stop(handle.pointer)

    def close(self) -> None:
        """Completes the outputs. Raises if one failed, or if the run broke its limit on misses."""
        handle = self._handle
        if handle is None or not handle.pointer:
            return
        self._wake()
        with self._lock:
            if self._busy or self._handle is None:
                # The call that a signal handler has interrupted frees the pipeline as it ends.
                self._handle = None
                return
            self._busy, self._latest = True, None
            pointer = handle.pointer
            try:
                call_interruptibly(
                    lambda error: library.saccade_pipeline_finish(pointer, error), self.stop
                )
            finally:
                self._last_report = Report(library.saccade_pipeline_report(pointer))
                count = c_size_t()
                visits = library.saccade_pipeline_last_visits(pointer, byref(count))
                self.last_visits = [read_visit(visits[index]) for index in range(count.value)]
                self._log_notices(handle)
                self._handle, self._busy = None, False
                del handle  # a traceback would keep it, and the camera with it

    def _wake(self) -> None:
        """Makes a call that another thread is waiting in return."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with contextlib.suppress(*([Error] if kind else [])):
            self.close()


@atexit.register
def _close_open_runs() -> None:
    """Python does not promise to finalize what is left, and the outputs would be cut short."""
    for run in list(_open_runs):
        try:
            run.close()
        except Error as failure:
            _logger.error("%s", failure)
