"""Ids through a moving camera, hiding and weak frames; faces at any roll; pose and quality."""

import numpy as np
import pytest
from faces import overlap
from PIL import Image, ImageFilter, ImageOps
from test_detection import BACKENDS, stream, with_face


def head(portrait, width):
    size = (width, width * 22 // 17)
    return portrait.convert("L").crop((140, 10, 310, 230)).resize(size, Image.LANCZOS)


def textured(width, height):
    noise = np.random.default_rng(1).integers(50, 200, (height // 20, width // 20), np.uint8)
    return Image.fromarray(noise).resize((width, height), Image.BICUBIC)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("way", [(1, 0), (0, -1), (-1, 1)])
def test_neighbours_keep_their_ids_when_the_camera_swings(detect, portrait, way, backend):
    """They stand in line with the swing, about one frame's move apart."""
    way = np.array(way)
    scene = textured(1000, 1000)
    places = [470 + way * distance for distance in (0, 70, 140)]
    for place in places:
        scene.paste(head(portrait, 51), tuple(place.tolist()))
    corners = [340 + way * moved for moved in (0, 0, 55, 120, 185, 130, 60, 0)]
    frames = [scene.crop((x, y, x + 320, y + 320)) for x, y in corners]
    ids = [set() for _ in places]
    for corner, line in zip(corners, detect("-", *backend, stdin=stream(frames))):
        for face in line["faces"]:
            gaps = [np.abs(place + 12 - corner - face["box"][:2]).sum() for place in places]
            ids[np.argmin(gaps)].add(face["id"])
    assert sorted(map(sorted, ids)) == [[1], [2], [3]]


def test_a_walker_keeps_their_id_behind_someone(detect, portrait):
    person = head(portrait, 51)
    frames = []
    for step in range(140):
        frame = Image.new("L", (192, 96), 110)
        frame.paste(ImageOps.mirror(person), (10 + step * 4 // 5, 14))
        frame.paste(person, (66, 14))
        frames.append(frame)
    log = detect("-", stdin=stream(frames))
    assert sum(len(line["faces"]) < 2 for line in log) > 35
    first, last = (sorted(line["faces"], key=lambda f: f["box"][0]) for line in (log[0], log[-1]))
    assert [face["id"] for face in first] == [face["id"] for face in reversed(last)]


def test_a_weak_face_keeps_its_track_and_is_not_reported(detect, portrait):
    sure = with_face(portrait, (96, 96), 48, (48, 48))[0]
    weak, nobody = sure.filter(ImageFilter.GaussianBlur(4)), Image.new("L", sure.size, 150)
    pair = detect("-", "--min-score", 0.1, "--gate", "off", stdin=stream([sure, weak]))
    high, low = (line["faces"][0]["score"] for line in pair)
    between = 1.2 * low
    assert between < high

    def ids(*frames):
        log = detect("-", "--min-score", between, "--gate", "off", stdin=stream(frames))
        return [face["id"] for line in log for face in line["faces"]]

    assert ids(weak, sure, *[weak] * 100, sure) == [1, 1]
    assert ids(weak, sure, *[nobody] * 100, sure) == [1, 2]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("gate", ["on", "off"])
def test_roll_any_finds_a_face_once_however_it_lies(detect, portrait, gate, backend):
    rolls = (0, 45, 75, 90, 135, 180, -120, -90, -60)
    upright, box = with_face(portrait, (224, 160), 70, (130, 70))
    frames = [
        upright.rotate(-roll, Image.BICUBIC, center=(130, 70), fillcolor=150) for roll in rolls
    ]
    log = detect("-", "--roll", "any", "--gate", gate, *backend, stdin=stream(frames))
    for roll, line in zip(rolls, log):
        (face,) = line["faces"]
        assert overlap(face["box"], box) > 0.5
        assert abs((face["roll"] - roll + 180) % 360 - 180) < 15
        assert face["id"] == 1


def test_roll_any_finds_a_large_face_on_its_side(detect, portrait, tmp_path):
    frame, (x, y, width, height) = with_face(portrait, (480, 600), 420, (230, 320))
    frame.rotate(90, expand=True).save(tmp_path / "lying.png")
    (face,) = detect("lying.png", "--roll", "any")[0]["faces"]
    assert overlap(face["box"], (y, 480 - x - width, height, width)) > 0.7
    assert face["roll"] == pytest.approx(-90, abs=15)


def test_quality_prefers_the_large_sharp_and_whole_view(detect, portrait):
    best = with_face(portrait, (160, 160), 90, (80, 80))[0]
    small = with_face(portrait, (160, 160), 30, (80, 80))[0]
    cut = with_face(portrait, (160, 160), 90, (20, 80))[0]
    frames = [best, small, cut, best.filter(ImageFilter.GaussianBlur(3))]
    first, *others = (line["faces"][0] for line in detect("-", stdin=stream(frames)))
    assert abs(first["yaw"]) < 15 and abs(first["roll"]) < 10
    assert all(0 < other["quality"] < 0.95 * first["quality"] for other in others)
