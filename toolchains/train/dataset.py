"""Loads labelled pictures from folders and tar shards, and holds some out."""

import hashlib
import tarfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from .errors import InputError
from .labels import BOX, Label, parse_labels

LABEL_FILES = "labels*.jsonl"
HELD_OUT_WITH_FACES = 0.05
# More of these, because a rate of two false faces in 100 pictures needs hundreds to measure.
HELD_OUT_FACE_FREE = 0.25


@dataclass
class Picture:
    name: str
    pixels: np.ndarray
    faces: np.ndarray
    halves: list[np.ndarray] = field(default_factory=list)  # at 1/2, 1/4...; kept for speed


def load_pictures(sources: Iterable[Path], *, held_out: bool, threads: int = 1) -> list[Picture]:
    """Decodes one side of the split. The labels of both sides are checked."""
    entries = [entry for source in sources for entry in _read_source(source)]
    chosen = [entry for entry in entries if is_held_out(entry[0]) == held_out]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda entry: _decode(*entry), chosen))


def is_held_out(label: Label) -> bool:
    """Decided by name, so that adding pictures never moves one across the split."""
    draw = int.from_bytes(hashlib.sha256(label.file.encode()).digest()[:4], "big") / 2**32
    return draw < (HELD_OUT_WITH_FACES if len(label.faces) else HELD_OUT_FACE_FREE)


def _read_source(source: Path) -> list[tuple[Label, bytes]]:
    if source.is_file():
        return _read_shard(source)
    if not source.is_dir():
        raise InputError(f"{source}: no such folder or shard")
    if files := sorted(source.glob(LABEL_FILES)):
        labels = [label for file in files for label in parse_labels(file.read_bytes(), str(file))]
        return _attach(labels, lambda name: (source / name).read_bytes())
    if shards := sorted(source.glob("*.tar")):
        return [entry for shard in shards for entry in _read_shard(shard)]
    raise InputError(f"{source}: holds neither labels.jsonl nor .tar shards")


def _read_shard(path: Path) -> list[tuple[Label, bytes]]:
    files = {}
    try:
        with tarfile.open(path) as shard:
            for member in shard:
                if member.isfile() and (stream := shard.extractfile(member)):
                    files[PurePosixPath(member.name)] = stream.read()
    except (tarfile.TarError, EOFError) as error:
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


def _decode(label: Label, content: bytes) -> Picture:
    pixels = decode_gray(content)
    if pixels is None:
        raise InputError(f"{label.origin}: {label.file} cannot be decoded as a picture")
    height, width = pixels.shape
    actual = f"{label.origin}: {label.file} is {width}x{height}"
    if label.size not in (None, (width, height)):
        raise InputError(f'{actual}, which is not the line\'s "width" and "height"')
    left, top, right, bottom = label.faces[:, BOX].T
    outside = (left > width) | (top > height) | (right < 0) | (bottom < 0)
    if outside.any():
        raise InputError(f"{actual}, and face {outside.argmax() + 1} lies outside it")
    if len(label.faces) and (right <= 1).all() and (bottom <= 1).all():
        raise InputError(f"{actual}, but its boxes are fractions; give them in pixels")
    return Picture(label.file, pixels, label.faces)
