"""Keyword arguments as the library's settings."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Mapping
from ctypes import byref
from datetime import timedelta
from typing import Any, NamedTuple, Union

from . import _abi
from ._errors import UsageError, check
from ._library import Owned, library
from ._stages import Stage

Path = Union[str, "os.PathLike[str]"]
Source = Union[Path, int]
_STAGE_PLACES = {"box_stages": _abi.BEFORE_TRACKING, "stages": _abi.AFTER_TRACKING}


class Setting(NamedTuple):
    group: str
    name: str
    value: str | None  # such as "FILE"; None for a switch
    meaning: str


def describe_settings() -> list[Setting]:
    """Every keyword that `open` and `Detector` take: the flags of `saccade run`."""
    rows = itertools.takewhile(bool, map(library.saccade_settings_describe, itertools.count()))
    return [
        Setting(
            group=row.group.decode(),
            name=row.name.decode().replace("-", "_"),
            value=row.value and row.value.decode(),
            meaning=row.meaning.decode(),
        )
        for row in (pointer.contents for pointer in rows)
    ]


def encode(value: Any) -> bytes:
    if isinstance(value, bool):
        value = "on" if value else "off"
    elif isinstance(value, timedelta):
        value = f"{value // timedelta(microseconds=1)}us"
    text = os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))
    if b"\0" in text:
        raise UsageError(f"{value!r} has a null character in it")
    return text


def encode_path(path: Path) -> bytes:
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise UsageError(f"{path!r} is not a path")
    return encode(path)


def _encode_source(source: Source) -> bytes:
    if isinstance(source, bool) or not isinstance(source, (str, bytes, int, os.PathLike)):
        raise UsageError(
            f"a source is a path, a URL or a camera's number, not {type(source).__name__}; "
            "for arrays, use saccade.Detector"
        )
    return encode(f"/dev/video{source}" if isinstance(source, int) else source)


def _pairs(settings: Mapping[str, Any]) -> Iterator[tuple[bytes, bytes]]:
    for name, value in settings.items():
        if name == "size" and isinstance(value, (tuple, list)):
            value = "x".join(map(str, value))
        elif name == "cpus" and isinstance(value, (tuple, list, set)):
            value = ",".join(map(str, value))
        for one in value if isinstance(value, (tuple, list)) else [value]:
            if one is not None:
                yield encode(name), encode(one)


def _apply(made: Owned, source_name: bytes | None, settings: Mapping[str, Any]) -> None:
    """To one source, or to all."""
    error = _abi.Error()
    plain = {name: value for name, value in settings.items() if name not in _STAGE_PLACES}
    for name, value in _pairs(plain):
        if source_name is None:
            status = library.saccade_settings_set(made.pointer, name, value, byref(error))
        else:
            status = library.saccade_settings_set_for(
                made.pointer, source_name, name, value, byref(error)
            )
        check(status, error)
    for keyword, place in _STAGE_PLACES.items():
        stages = settings.get(keyword) or {}
        if not isinstance(stages, Mapping) or not all(map(callable, stages.values())):
            raise UsageError(f"{keyword} takes a dict of names and functions")
        for name, function in stages.items():
            stage = Stage(name, function, place)
            made.keeps.append(stage)
            status = library.saccade_settings_add_stage(
                made.pointer, source_name, encode(name), byref(stage.calls), byref(error)
            )
            check(status, error)


def make_settings(config: Path | None, settings: Mapping[str, Any]) -> Owned:
    made, error = Owned(library.saccade_settings_free), _abi.Error()
    made.pointer.value = library.saccade_settings_create()
    if not made.pointer:
        raise MemoryError
    if config is not None and config is not False:  # type: ignore[comparison-overlap]
        status = library.saccade_settings_load(made.pointer, encode_path(config), byref(error))
        check(status, error)
    _apply(made, None, settings)
    return made


def _add_source(made: Owned, name: str | None, entry: Source | Mapping[str, Any]) -> None:
    own: dict[str, Any] = dict(entry) if isinstance(entry, Mapping) else {"source": entry}
    if "source" not in own:
        raise UsageError(f'the settings of {name} lack its "source"')
    error, label = _abi.Error(), None if name is None else encode(name)
    source = _encode_source(own.pop("source"))
    check(library.saccade_settings_add_source(made.pointer, label, source, byref(error)), error)
    _apply(made, label, own)


def choose_sources(made: Owned, sources: tuple[Any, ...]) -> None:
    """As on the command line, sources that are given replace those of an INI file."""
    if len(sources) == 1 and isinstance(sources[0], (list, tuple)):
        sources = tuple(sources[0])
    entries = [
        entry
        for source in sources
        for entry in (source.items() if isinstance(source, Mapping) else [(None, source)])
    ]
    error = _abi.Error()
    if entries:
        is_lone = len(entries) == 1 and entries[0][0] is None
        first = _encode_source(entries[0][1]) if is_lone else b"-"
        check(library.saccade_settings_set(made.pointer, b"source", first, byref(error)), error)
        for name, entry in [] if is_lone else entries:
            _add_source(made, name, entry)
    elif not (
        library.saccade_settings_source(made.pointer)
        or library.saccade_settings_added_source(made.pointer, 0, None)
    ):
        raise UsageError("open() needs a source; for arrays, use saccade.Detector")
