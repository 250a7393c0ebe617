"""Loads libsaccade and declares its functions. ctypes releases the GIL around every call."""

from __future__ import annotations

import ctypes
import os
import weakref
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

from . import _abi

FOLDER = Path(__file__).parent

_PACKAGES = {
    "libjpeg.so.8": "libjpeg-turbo8",
    "libjpeg.so.62": "libjpeg62-turbo",
    "libpng16.so.16": "libpng16-16",
    "libinih.so.1": "libinih1",
    "libcjson.so.1": "libcjson1",
    "libstdc++.so.6": "libstdc++6",
}

# The result, then the arguments. Every pointer goes as an address, which is the quickest.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "outcome_name": (c_char_p, c_int),
    "cause_name": (c_char_p, c_int),
    "stage_name": (c_char_p, c_int),
    "settings_create": (c_void_p,),
    "settings_free": (None, c_void_p),
    "settings_set": (c_int, c_void_p, c_char_p, c_char_p, c_void_p),
    "settings_set_for": (c_int, c_void_p, c_char_p, c_char_p, c_char_p, c_void_p),
    "settings_load": (c_int, c_void_p, c_char_p, c_void_p),
    "settings_add_source": (c_int, c_void_p, c_char_p, c_char_p, c_void_p),
    "settings_add_stage": (c_int, c_void_p, c_char_p, c_char_p, c_void_p, c_void_p),
    "settings_added_source": (c_char_p, c_void_p, c_size_t, c_void_p),
    "settings_source": (c_char_p, c_void_p),
    "settings_describe": (POINTER(_abi.SettingHelp), c_size_t),
    "pipeline_open": (c_int, c_char_p, c_void_p, c_void_p, c_void_p),
    "pipeline_open_sources": (c_int, c_void_p, c_void_p, c_void_p),
    "pipeline_backend": (c_char_p, c_void_p),
    "pipeline_source_name": (c_char_p, c_void_p, c_size_t),
    "pipeline_prepare_input": (c_int, c_void_p, c_size_t, c_void_p, c_void_p),
    "pipeline_push_input": (c_int, c_void_p, c_void_p, c_void_p, c_void_p),
    "pipeline_start": (c_int, c_void_p, c_void_p),
    "pipeline_collect": (c_int, c_void_p, c_void_p, c_void_p),
    "pipeline_descriptor": (c_int, c_void_p),
    "pipeline_stop": (None, c_void_p),
    "pipeline_finish": (c_int, c_void_p, c_void_p),
    "pipeline_close": (None, c_void_p),
    "pipeline_report": (c_void_p, c_void_p),
    "pipeline_take_notice": (c_char_p, c_void_p),
    "pipeline_last_visits": (POINTER(_abi.Visit), c_void_p, c_void_p),
    "frame_hold": (c_int, c_void_p, c_void_p, c_void_p),
    "frame_release": (None, c_void_p),
    "frame_pixels": (c_int, c_void_p, c_void_p, c_void_p),
    "frame_copy_colour": (c_int, c_void_p, c_int, c_void_p, c_size_t, c_void_p),
    "visit_notes": (c_size_t, c_void_p, c_void_p, c_size_t),
    "work_note": (c_int, c_void_p, c_char_p, c_void_p),
    "work_set_boxes": (c_int, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p),
    "work_stream": (c_void_p, c_void_p),
    "work_pixels": (c_int, c_void_p, c_int, c_void_p, c_void_p),
    "work_crops": (c_int, c_void_p, c_int, c_int, c_void_p, c_void_p),
    "work_picture": (c_int, c_void_p, c_int, c_int, c_int, c_void_p, c_void_p),
    "work_hold": (c_int, c_void_p, c_void_p, c_void_p),
    "report_load": (c_int, c_char_p, c_char_p, c_void_p, c_void_p),
    "report_free": (None, c_void_p),
    "report_count": (c_uint64, c_void_p, c_int),
    "report_render": (c_void_p, c_void_p, c_int),
    "report_form_of": (c_int, c_char_p, c_void_p, c_void_p),
}


def _load() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(FOLDER / "libsaccade.so.0"))
    except OSError as failure:
        package = _PACKAGES.get(str(failure).partition(":")[0])
        advice = f"run `sudo apt install {package}`" if package else "install it from source here"
        raise ImportError(f"saccade cannot load its library ({failure}): {advice}") from None
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, "saccade_" + name)
        function.restype, function.argtypes = result, arguments
    return loaded


library = _load()
free = ctypes.CDLL(None).free
free.restype, free.argtypes = None, [c_void_p]


def version() -> str:
    return str(library.saccade_version().decode())


class Owned:
    """An object of the library's, which is freed with its last reference and never sooner.

    A call holds a reference while it runs, so no thread or signal handler can free under it.
    Its `pointer` is null once it may not be used.
    """

    def __init__(self, release: Callable[[c_void_p], None]) -> None:
        self.pointer = c_void_p()
        self.keeps: list[object] = []  # what the library calls back for as long as this lives
        self._release = release
        _all_owned.add(self)

    def __del__(self) -> None:
        if self.pointer:
            # Another finalizer in the same cycle of garbage may still look at this.
            pointer, self.pointer = self.pointer, type(self.pointer)()
            self._release(pointer)


def _disown_all() -> None:
    """A forked child has none of the library's threads, and would wait for them for ever."""
    for owned in _all_owned:
        owned.pointer = c_void_p()


_all_owned: weakref.WeakSet[Owned] = weakref.WeakSet()
os.register_at_fork(after_in_child=_disown_all)
