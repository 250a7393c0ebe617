"""Loads labelled pictures from folders and tar shards, and holds some out."""

import gzip
import hashlib
import tarfile
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from .errors import InputError
from .labels import (
    BOX,
    FACE,
    HEAD,
    IGNORE,
    KEYS,
    UNLABELLED,
    Label,
    no_targets,
    of_kind,
    parse_labels,
    targets_at,
    taught,
)

LABEL_FILES = "labels*.jsonl"
SHARDS = ("*.tar", "*.tar.gz")
ADDED_LABELS = (".jsonl", ".jsonl.gz")
HELD_OUT_WITH_FACES = 0.05
# More of these, because a rate of two false faces in 100 pictures needs hundreds to measure.
HELD_OUT_FACE_FREE = 0.25


@dataclass
class Picture:
    name: str
    pixels: np.ndarray
    targets: np.ndarray
    labelled: frozenset[int]  # kinds
    halves: list[np.ndarray] = field(default_factory=list)  # at 1/2, 1/4...; kept for speed

    @property
    def faces(self) -> np.ndarray:
        return of_kind(self.targets, FACE)

    @property
    def heads(self) -> np.ndarray:
        return of_kind(self.targets, HEAD)

    @property
    def is_face_free(self) -> bool:
        return FACE in self.labelled and not len(self.faces)

    @property
    def is_empty(self) -> bool:
        """Whether it is known to show nobody."""
        is_unlabelled = (self.targets[:, IGNORE] == UNLABELLED).any()
        return self.is_face_free and not is_unlabelled and not len(taught(self.targets))


def load_pictures(sources: Sequence[Path], *, held_out: bool, threads: int = 1) -> list[Picture]:
    """Decodes one side of the split. The labels of both sides are checked."""
    additions = [source for source in sources if source.name.endswith(ADDED_LABELS)]
    entries = [entry for each in sources if each not in additions for entry in _read_source(each)]
    for addition in additions:
        _add_labels(addition, [label for label, _ in entries])
    for label, _ in entries:
        if FACE not in label.tables and not len(label.tables[HEAD]):
            label.tables[FACE] = no_targets()  # where there is no head, there is no face
    with_heads = any(len(label.tables.get(HEAD, ())) for label, _ in entries)
    chosen = [entry for entry in entries if is_held_out(entry[0]) == held_out]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda entry: _decode(entry[0], entry[1], with_heads), chosen))


def is_held_out(label: Label) -> bool:
    """Decided by name, so that adding pictures never moves one across the split."""
    draw = int.from_bytes(hashlib.sha256(label.file.encode()).digest()[:4], "big") / 2**32
    return draw < (HELD_OUT_FACE_FREE if label.is_face_free else HELD_OUT_WITH_FACES)


def _add_labels(path: Path, labels: list[Label]) -> None:
    """Gives the other sources' pictures a kind of label that they lack."""
    content = path.read_bytes()
    try:
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a complete gzip file") from error
    by_name: dict[str, list[Label]] = {}
    for label in labels:
        by_name.setdefault(label.file, []).append(label)
    for added in parse_labels(content, str(path)):
        owners = by_name.get(added.file, [])
        if len(owners) != 1:
            count = len(owners) or "no"
            raise InputError(f"{added.origin}: {count} pictures of the data are named {added.file}")
        if twice := added.tables.keys() & owners[0].tables.keys():
            raise InputError(f"{added.origin}: {owners[0].origin} has its {KEYS[min(twice)]} too")
        owners[0].tables |= added.tables
        owners[0].origin += f" and {added.origin}"


def _read_source(source: Path) -> list[tuple[Label, bytes]]:
    if source.is_file():
        return _read_shard(source)
    if not source.is_dir():
        raise InputError(f"{source}: no such folder or shard")
    if files := sorted(source.glob(LABEL_FILES)):
        labels = [label for file in files for label in parse_labels(file.read_bytes(), str(file))]
        return _attach(labels, lambda name: (source / name).read_bytes())
    if shards := sorted(shard for pattern in SHARDS for shard in source.glob(pattern)):
        return [entry for shard in shards for entry in _read_shard(shard)]
    raise InputError(f"{source}: holds neither labels.jsonl nor .tar shards")


def _read_shard(path: Path) -> list[tuple[Label, bytes]]:
    files = {}
    try:
        with tarfile.open(path) as shard:
            for member in shard:
                if member.isfile() and (stream := shard.extractfile(member)):
                    files[PurePosixPath(member.name)] = stream.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: not a complete tar file; name a folder or a shard") from error
    names = sorted(name for name in files if name.match(LABEL_FILES))
    if not names:
        raise InputError(f"{path}: holds no labels.jsonl")
    labels = [label for name in names for label in parse_labels(files[name], f"{path}:{name}")]
    return _attach(labels, lambda name: files[PurePosixPath(name)])


def _attach(labels: list[Label], read: Callable[[str], bytes]) -> list[tuple[Label, bytes]]:
    entries = []
    for label in labels:
        try:
            entries.append((label, read(label.file)))
        except (KeyError, FileNotFoundError) as error:
            raise InputError(f"{label.origin}: {label.file} is missing") from error
    return entries


def decode_gray(content: bytes) -> np.ndarray | None:
    if not content:
        return None
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)


def _decode(label: Label, content: bytes, with_heads: bool) -> Picture:
    pixels = decode_gray(content)
    if pixels is None:
        raise InputError(f"{label.origin}: {label.file} cannot be decoded as a picture")
    height, width = pixels.shape
    actual = f"{label.origin}: {label.file} is {width}x{height}"
    if label.size not in (None, (width, height)):
        raise InputError(f'{actual}, which is not the line\'s "width" and "height"')
    for kind, table in label.tables.items():
        left, top, right, bottom = table[:, BOX].T
        outside = (left > width) | (top > height) | (right < 0) | (bottom < 0)
        if outside.any():
            raise InputError(
                f"{actual}, and {KEYS[kind][:-1]} {outside.argmax() + 1} lies outside it"
            )
        if len(table) and (right <= 1).all() and (bottom <= 1).all():
            raise InputError(f"{actual}, but its boxes are fractions; give them in pixels")
    tables = list(label.tables.values())
    # Every face is in a head, but a head that is turned away can be anywhere.
    if FACE not in label.tables:
        tables.append(targets_at(label.tables[HEAD], FACE, UNLABELLED))
    elif with_heads and HEAD not in label.tables:
        tables.append(targets_at(np.array([[0, 0, width, height]]), HEAD, UNLABELLED))
    return Picture(label.file, pixels, np.concatenate(tables), frozenset(label.tables))
