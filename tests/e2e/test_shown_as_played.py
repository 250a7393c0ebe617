"""Sources give the picture that a player or a viewer shows."""

import numpy as np
import pytest
from PIL import Image
from senders import need_videos

SOURCES = ["clip.y4m", "gst:filesrc location=clip.y4m ! y4mdec"]


def shown(saccade, tmp_path, source, header, luma):
    if source.startswith("gst:") and "nosuch" not in saccade("run", "gst:nosuch", status=1).stderr:
        pytest.skip("the program has no GStreamer")
    frame = b"FRAME\n" + luma.tobytes() + bytes([128]) * (luma.size // 2)
    (tmp_path / "clip.y4m").write_bytes(b"YUV4MPEG2 W64 H32 F25:1 %s C420\n" % header + frame)
    saccade("run", source, "--dump", "grayscale=planes", "--range", "full", "--pace", "none")
    return np.asarray(Image.open(tmp_path / "planes/000000.pgm")).astype(int)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("order", "left"), [(b"It", 8), (b"Ib", 40)])
def test_a_moving_bar_has_no_comb(saccade, tmp_path, source, order, left):
    luma = np.full((32, 64), 30, np.uint8)
    luma[0::2, 8:24] = luma[1::2, 40:56] = 220
    if source.startswith("gst:"):
        left = 40  # y4mdec passes on no order of fields
    first_field = np.full((32, 64), 30)
    first_field[:, left : left + 16] = 220
    assert np.abs(shown(saccade, tmp_path, source, order + b" A1:1", luma) - first_field).mean() < 3


@pytest.mark.parametrize("source", SOURCES)
def test_wide_pixels_are_stretched(saccade, tmp_path, source):
    luma = np.zeros((32, 64), np.uint8)
    assert shown(saccade, tmp_path, source, b"Ip A2:1", luma).shape == (32, 128)


@pytest.mark.parametrize(
    ("name", "mode"), [("a.png", "RGBA"), ("a.png", "LA"), ("a.webp", "RGBA"), ("a.tif", "RGBA")]
)
def test_what_lies_under_transparency_is_not_in_a_redacted_picture(
    saccade, program, tmp_path, name, mode
):
    if name.endswith("webp"):
        need_videos(program)
    pixels = np.full((32, 64, 4), 200, np.uint8)
    pixels[:, :32, 3], pixels[:, 32:, 3] = 0, 255
    Image.fromarray(pixels).convert(mode).save(tmp_path / name, lossless=True, exact=True)
    saccade("run", name, "--redact", "out.png")
    redacted = np.asarray(Image.open(tmp_path / "out.png").convert("L"))
    assert redacted[:, :32].max() == 0 and redacted[:, 32:].min() == 200
