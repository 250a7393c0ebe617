"""The library's results as plain Python values, which outlive their pipeline."""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Callable
from ctypes import byref, c_char, create_string_buffer, sizeof
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _abi
from ._errors import UsageError
from ._library import library

if TYPE_CHECKING:
    from ._frame import Frame

OUTCOMES = [library.saccade_outcome_name(value).decode() for value in range(_abi.OUTCOME_COUNT)]
_CAUSES = [None] + [library.saccade_cause_name(n).decode() for n in range(1, _abi.CAUSE_COUNT)]
_STAGES = [library.saccade_stage_name(value).decode() for value in range(_abi.STAGE_COUNT)]
_FACE = struct.Struct("16fI3f")
# Wide enough for any frame's faces. A view of it is quicker than a copy.
_FACE_MEMORY = c_char * (sizeof(_abi.Face) * _abi.MAX_FACES)


class Face(NamedTuple):
    """In pixels of the frame. A box may reach past its edge."""

    box: tuple[float, float, float, float]  # x, y, width, height
    score: float = 1.0
    landmarks: tuple[tuple[float, float], ...] = ()  # eyes, nose, mouth corners; image-left first
    sharpness: float = 0.0
    id: int = 0  # the same while it stays in view; 0 for unrelated pictures
    yaw: float = 0.0
    roll: float = 0.0
    quality: float = 0.0


class Head(NamedTuple):
    """A whole head, seen from any side."""

    box: tuple[float, float, float, float]
    score: float = 1.0
    id: int = 0  # its face's too


class Sighting(NamedTuple):
    frame: int
    utc_ns: int
    media_ns: int


class Visit(NamedTuple):
    event: str  # "arrived" or "left"
    id: int
    source: str
    file: str | None  # a still's path
    first: Sighting
    last: Sighting
    best: Sighting
    duration_ns: int
    best_face: Face
    zones: list[str]
    crop: str | None  # the path of its picture, on leaving, with the setting `crops`
    run: str  # with `source` and `id`, it names the visit among those of all runs
    is_faceless: bool  # no face was seen, so `best_face` has only the head's box, score and id
    best_index: int  # the best face's place among the faces of its frame
    notes: dict[str, Any]  # what the user's stages answered for that frame


class Crossing(NamedTuple):
    id: int  # of the visit
    source: str
    line: str
    direction: str  # "in" or "out"
    at: Sighting
    run: str


class LineCount(NamedTuple):
    """Since the run began."""

    went_in: int
    went_out: int


@dataclass
class Result:
    """What became of one frame. Its fields mean what the frame log's do."""

    source: str
    frame: int
    status: str  # "on_time", "late", "dropped" or "failed"
    cause: str | None
    faces: list[Face]
    visits: list[Visit]
    width: int
    height: int
    file: str | None
    detail: str | None
    waited_for: str | None
    capture_ns: int  # since the run began
    monotonic_ns: int  # the same moment, as time.monotonic_ns() has it
    media_ns: int
    deadline_ns: int
    latency_ns: int | None
    scale: float
    level: int
    heads: list[Head]
    crossings: list[Crossing]
    lines: dict[str, LineCount]
    notes: dict[str, Any]  # each of the user's stages, with its answer or None
    _stage_ns: bytes = field(repr=False)
    _user_ns: dict[str, int] = field(repr=False)
    _hold: Callable[[Result], Frame] | None = field(repr=False, compare=False)

    @property
    def stages_ns(self) -> dict[str, int]:
        """The stages that ran, which add up to the latency."""
        times = [*zip(_STAGES, memoryview(self._stage_ns).cast("q")), *self._user_ns.items()]
        return {stage: ns for stage, ns in times if ns != _abi.NOT_MEASURED}

    def hold(self) -> Frame:
        """Keeps the frame's pixels. Call it before asking the pipeline for another result."""
        if self._hold is None:
            raise UsageError("a copy of a result has no frame")
        return self._hold(self)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_hold": None}


def _face(values: tuple[Any, ...]) -> Face:
    landmarks = (values[5:7], values[7:9], values[9:11], values[11:13], values[13:15])
    return tuple.__new__(Face, (values[:4], values[4], landmarks, *values[15:]))


def read_faces(result: _abi.Result) -> list[Face]:
    size = result.face_count * _FACE.size
    if not size:
        return []
    memory = memoryview(_FACE_MEMORY.from_address(result.faces))
    return list(map(_face, _FACE.iter_unpack(memory[:size])))


def read_heads(result: _abi.Result) -> list[Head]:
    heads = result.heads[: result.head_count] if result.head_count else []
    return [Head((head.x, head.y, head.width, head.height), head.score, head.id) for head in heads]


def read_notes(result: _abi.Result) -> dict[str, Any]:
    notes = result.notes[: result.note_count]
    return {note.stage.decode(): json.loads(note.json or b"null") for note in notes}


def _sighting(seen: _abi.Sighting) -> Sighting:
    return Sighting(seen.frame, seen.utc_ns, seen.media_ns)


def _crossing(crossing: _abi.Crossing) -> Crossing:
    return Crossing(
        id=crossing.id,
        source=crossing.source.decode(),
        line=crossing.line.decode(errors="replace"),
        direction="in" if crossing.direction == _abi.DIRECTION_IN else "out",
        at=_sighting(crossing.at),
        run=f"{crossing.run:016x}",
    )


def _line_counts(result: _abi.Result) -> dict[str, LineCount]:
    return {
        line.line.decode(errors="replace"): LineCount(getattr(line, "in"), line.out)
        for line in result.lines[: result.line_count]
    }


def _visit_notes(visit: _abi.Visit) -> dict[str, Any]:
    text = create_string_buffer(library.saccade_visit_notes(byref(visit), None, 0) + 1)
    library.saccade_visit_notes(byref(visit), text, len(text))
    return dict(json.loads(text.value or b"{}"))


def read_visit(visit: _abi.Visit) -> Visit:
    first, last, best = map(_sighting, (visit.first, visit.last, visit.best))
    crop = visit.crop_folder and os.fsdecode(os.path.join(visit.crop_folder, visit.crop_name))
    return Visit(
        event="arrived" if visit.event == _abi.VISIT_ARRIVED else "left",
        id=visit.id,
        source=visit.source.decode(),
        file=visit.file and os.fsdecode(visit.file),
        first=first,
        last=last,
        best=best,
        duration_ns=visit.duration_ns,
        best_face=_face(_FACE.unpack(bytes(visit.best_face))),
        zones=[zone.decode() for zone in visit.zones[: visit.zone_count]],
        crop=crop,
        run=f"{visit.run:016x}",
        is_faceless=bool(visit.is_faceless),
        best_index=visit.best_index,
        notes=_visit_notes(visit),
    )


def read_result(result: _abi.Result, hold: Callable[[Result], Frame]) -> Result:
    file, detail, waited_for = result.file, result.detail, result.waited_for
    latency_ns, visit_count = result.latency_ns, result.visit_count
    notes = result.notes[: result.note_count] if result.note_count else []
    crossings = result.crossings[: result.crossing_count] if result.crossing_count else []
    return Result(
        source=result.source.decode(),
        frame=result.frame,
        status=OUTCOMES[result.status],
        cause=_CAUSES[result.cause],
        faces=read_faces(result),
        visits=list(map(read_visit, result.visits[:visit_count])) if visit_count else [],
        width=result.width,
        height=result.height,
        file=file and os.fsdecode(file),
        detail=detail and detail.decode(errors="replace"),
        waited_for=waited_for and waited_for.decode(),
        capture_ns=result.capture_ns,
        monotonic_ns=result.monotonic_ns,
        media_ns=result.media_ns,
        deadline_ns=result.deadline_ns,
        latency_ns=None if latency_ns == _abi.NOT_MEASURED else latency_ns,
        scale=result.scale,
        level=result.level,
        heads=read_heads(result),
        crossings=list(map(_crossing, crossings)),
        lines=_line_counts(result) if result.line_count else {},
        notes=read_notes(result) if notes else {},
        _stage_ns=bytes(result.stage_ns),
        _user_ns={note.stage.decode(): note.time_ns for note in notes} if notes else {},
        _hold=hold,
    )
