"""Deadline reports."""

from __future__ import annotations

import json
from ctypes import byref, c_int, string_at
from typing import Any

from . import _abi
from ._errors import OutputError, check
from ._library import Owned, free, library
from ._results import OUTCOMES
from ._settings import Path, encode_path


def _render(report: int | None, form: int) -> str:
    text = library.saccade_report_render(report, form)
    if not text:
        raise MemoryError
    try:
        return string_at(text).decode(errors="replace")
    finally:
        free(text)


class Report:
    """A run's figures at one moment. As a string it is the summary that `saccade run` prints."""

    def __init__(self, report: int | None) -> None:
        self._forms = [_render(report, form) for form in range(_abi.REPORT_HTML + 1)]
        self.text = self._forms[_abi.REPORT_TEXT]
        self.html = self._forms[_abi.REPORT_HTML]
        self.data: dict[str, Any] = json.loads(self._forms[_abi.REPORT_JSON])
        self.counts: dict[str, int] = {
            name: library.saccade_report_count(report, value) for value, name in enumerate(OUTCOMES)
        }

    def save(self, path: Path) -> None:
        """The path's ending chooses the form: .json, .html or .txt."""
        form, error = c_int(), _abi.Error()
        check(library.saccade_report_form_of(encode_path(path), byref(form), byref(error)), error)
        try:
            with open(path, "w", encoding="utf-8") as file:
                file.write(self._forms[form.value])
        except OSError as failure:
            raise OutputError(f"cannot write {path}: {failure.strerror}") from failure

    def __str__(self) -> str:
        return self._forms[_abi.REPORT_SUMMARY].rstrip()


def load_report(log: Path) -> Report:
    """The report of a saved frame log."""
    loaded, error = Owned(library.saccade_report_free), _abi.Error()
    check(
        library.saccade_report_load(encode_path(log), None, byref(loaded.pointer), byref(error)),
        error,
    )
    return Report(loaded.pointer.value)
