"""What the adapters' tests share."""

import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def sanitizers(program):
    """Those that the build has. A program without them cannot load its library."""
    cache = Path(program).with_name("CMakeCache.txt")
    found = cache.exists() and re.search(r"SACCADE_SANITIZE:\w+=(.+)", cache.read_text())
    return found.group(1) if found else ""


def write_clip(path, portrait, frames=12):
    """A portrait that drifts to the right, as 160x128 I420 at 25 frames a second."""
    small = portrait.resize((256, 256))
    with open(path, "wb") as file:
        file.write(b"YUV4MPEG2 W160 H128 F25:1 Ip A1:1 C420jpeg\n")
        for step in range(frames):
            luma, *chroma = small.crop((40 - step, 0, 200 - step, 128)).convert("YCbCr").split()
            planes = [luma.point(lambda value: 16 + value * 219 // 255)]
            planes += [plane.resize((80, 64)) for plane in chroma]
            file.write(b"FRAME\n" + b"".join(plane.tobytes() for plane in planes))
    return path


def assert_same_as_logged(frames, log):
    """`frames` has a list of (box, score, id) for each line. The log rounds its numbers."""
    assert len(frames) == len(log) and all(line["faces"] for line in log)
    for faces, line in zip(frames, log):
        assert len(faces) == len(line["faces"])
        for (box, score, number), logged in zip(faces, line["faces"]):
            assert list(box) == pytest.approx(logged["box"], abs=0.06)
            assert score == pytest.approx(logged["score"], abs=1e-3)
            assert number == logged.get("id", number)
