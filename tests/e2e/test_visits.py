"""Events, crops, lines, zones, ignored regions and limits on size."""

import json
from datetime import datetime, timezone
from pathlib import Path

import pytest

WIDTH, HEIGHT, FPS = 320, 160, 10
LEFT_HALF, RIGHT_HALF = "0,0,0.5,0,0.5,1,0,1", "0.5,0,1,0,1,1,0.5,1"
RAW = ("--size", f"{WIDTH}x{HEIGHT}", "--format", "rgb24", "--fps", FPS, "--pace", "none")


@pytest.fixture(scope="module")
def head(portrait):
    """Its face is about 56 pixels tall."""
    return portrait.crop((135, 20, 315, 220)).resize((90, 100))


@pytest.fixture
def film(head, tmp_path):
    """Writes clip.rgb. Each frame is a list of the heads' centres across."""
    from PIL import Image

    def call(frames):
        with (tmp_path / "clip.rgb").open("wb") as clip:
            for centres in frames:
                picture = Image.new("RGB", (WIDTH, HEIGHT), (110, 110, 110))
                for centre in centres:
                    picture.paste(head, (centre - 45, 30))
                clip.write(picture.tobytes())
        return "clip.rgb"

    return call


def story(events):
    return [(event["event"], event["id"], event["frame"]) for event in events]


def test_a_visit_survives_hiding_and_a_flicker_is_none(saccade, film):
    clip = film([[]] + [[60]] * 4 + [[]] * 5 + [[60]] * 2 + [[]] * 40 + [[260]] + [[]] * 3)
    before = datetime.now(timezone.utc).timestamp()
    events = saccade("run", clip, *RAW, "--events", "-").log
    assert story(events) == [("arrived", 1, 1), ("left", 1, 11)]
    arrived, left = events
    assert (left["source"], left["duration_s"], left["media_us"]) == ("cam0", 1, 1_100_000)
    assert left["arrived_utc"] == arrived["utc"] and "crop" not in left
    date = datetime.strptime(arrived["utc"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
    assert before - 1 < date < datetime.now(timezone.utc).timestamp() + 1


def test_open_visits_leave_when_the_run_ends_with_their_zones(saccade, film):
    clip = film([[60 + 20 * step] for step in range(10)])
    zones = [f'porch "1" = {RIGHT_HALF}', f"path={LEFT_HALF}", "sky=0,0, 1,0, 1,0.1"]
    flags = [word for zone in zones for word in ("--zone", zone)]
    events = saccade("run", clip, *RAW, "--events", "-", *flags).log
    assert story(events) == [("arrived", 1, 0), ("left", 1, 9)]
    assert [event["zones"] for event in events] == [["path"], ["path", 'porch "1"']]


def test_crossings_are_counted_for_each_line_and_run(saccade, film):
    there = [*range(60, 260, 20)]
    clip = film(
        [[x] for x in [*there, *reversed(there[5:]), *[156, 164] * 5, *reversed(there[:5])]]
    )
    lines = ("--line", 'the "door"=0.5,1,0.5,0', "--line", "above=0.5,0.1,0.5,0")
    first, second = (saccade("run", clip, *RAW, "--events", "-", *lines).log for _ in range(2))
    assert [event["event"] for event in first] == ["arrived", "crossed", "crossed", "left"]
    assert [(e["line"], e["id"], e["direction"], e["in"], e["out"]) for e in first[1:3]] == [
        ('the "door"', 1, "in", 1, 0),
        ('the "door"', 1, "out", 1, 1),
    ]
    assert len({event["run"] for event in first}) == 1 and first[0]["run"] != second[0]["run"]


def test_the_crop_is_the_best_face_upright_and_in_colour(saccade, head, tmp_path):
    from PIL import Image, ImageFilter, ImageStat

    with (tmp_path / "clip.rgb").open("wb") as clip:
        for blur in (2, 2, 2, 2, 0, 2, 2):
            picture = Image.new("RGB", (WIDTH, HEIGHT), (110, 110, 110))
            picture.paste(head.filter(ImageFilter.GaussianBlur(blur)), (100, 30))
            clip.write(picture.rotate(18, Image.BICUBIC).rotate(90, expand=True).tobytes())
    sideways = ("--size", f"{HEIGHT}x{WIDTH}", "--rotate", 90)
    left = saccade("run", "clip.rgb", *RAW, *sideways, "--events", "-", "--crops", "faces").log[1]
    assert left["best"]["frame"] == 4
    assert list((tmp_path / "faces").iterdir()) == [tmp_path / left["crop"]]
    crop = Image.open(tmp_path / left["crop"])
    red, _, blue = ImageStat.Stat(crop.crop((36, 40, 76, 100))).mean
    assert crop.size == (112, 112) and red > blue + 20
    (face,) = saccade("run", left["crop"], "--output", "-").log[0]["faces"]
    usual = [(38, 52), (74, 52), (56, 72), (42, 92), (71, 92)]
    for found, expected in zip(face["landmarks"], usual):
        assert found == pytest.approx(expected, abs=7)


def test_each_face_of_a_still_is_a_visit_and_the_cap_spares_other_files(saccade, head, tmp_path):
    (tmp_path / "photos").mkdir()
    for name in "abc":
        head.save(tmp_path / "photos" / f"{name}.png")
    faces = tmp_path / "faces"
    faces.mkdir()
    for name in ("20200101T000000.000Z-cam0-9.jpg", "0-holiday.jpg"):
        (faces / name).write_text("earlier")
    events = saccade("run", "photos", "--events", "-", "--crops", faces, "--max-crops", 2).log
    assert [(event["id"], event["file"]) for event in events[1::2]] == [
        (1, "photos/a.png"),
        (2, "photos/b.png"),
        (3, "photos/c.png"),
    ]
    kept = {Path(event["crop"]) for event in events[3::2]}
    assert set(faces.iterdir()) == kept | {faces / "0-holiday.jpg"}


def test_sources_share_the_events_and_have_their_own_crops(saccade, film, tmp_path):
    clip = film([[60]] * 4)
    events = saccade("run", clip, clip, *RAW, "--events", "-", "--crops", "faces/{source}").log
    left = {event["source"]: Path(event["crop"]) for event in events if event["event"] == "left"}
    assert len(events) == 4 and set(left) == {"cam0", "cam1"}
    for source, crop in left.items():
        assert list((tmp_path / "faces" / source).iterdir()) == [tmp_path / crop]


@pytest.mark.parametrize("gate", ["on", "off"])
def test_an_ignored_region_has_no_faces_and_is_not_recomputed(saccade, film, gate):
    clip = film([[50 + 10 * (step % 2), 250] for step in range(12)])
    log = saccade("run", clip, *RAW, "--output", "-", "--gate", gate, "--ignore", LEFT_HALF).log
    assert all([face["box"][0] > 160 for face in line["faces"]] == [True] for line in log)
    assert all(line["recomputed_tiles"] <= 0.7 for line in log[1:])


def test_size_limits_come_before_the_count_of_faces(saccade, head, tmp_path):
    from PIL import Image

    picture = Image.new("RGB", (WIDTH, 200), (110, 110, 110))
    picture.paste(head, (10, 30))
    picture.paste(head.resize((180, 200)), (130, 0))
    picture.save(tmp_path / "two.png")
    for limit, is_large in (("--min-face", True), ("--max-face", False)):
        (line,) = saccade("run", "two.png", "--output", "-", limit, 85, "--max-faces", 1).log
        assert [face["box"][3] > 85 for face in line["faces"]] == [is_large]


def test_a_rotated_events_file_loses_and_repeats_nothing(start, film, wait_until, tmp_path):
    import signal

    frames = (tmp_path / film([[60]] * 5)).read_bytes()
    process = start("run", "-", *RAW, "--events", "visits.jsonl")
    process.stdin.write(frames)
    process.stdin.flush()
    events = tmp_path / "visits.jsonl"
    wait_until(lambda: events.exists() and events.read_text().endswith("\n"))
    events.rename(tmp_path / "old.jsonl")
    process.send_signal(signal.SIGUSR1)
    wait_until(events.exists)
    process.communicate()
    assert json.loads((tmp_path / "old.jsonl").read_text())["event"] == "arrived"
    assert json.loads(events.read_text())["event"] == "left"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--zone 0,0,1,0,1,1", "NAME="),
        ("--zone door=0,0,1,1", "three or more corners"),
        ("--ignore 0,0,1,0,1,1,0", "three or more corners"),
        ("--ignore 0,0,640,0,640,480", "rather than pixels"),
        ("--ignore 0,0,0.5,0.5,1,1", "enclose an area"),
        ("--ignore 0,0,1,0,1,nan", "X,Y"),
        ("--ignore " + "0,0,1,0,1,1," * 22 + "0,1", "up to 64 corners"),
        ("--ignore 0,0,1,0,1,1 " * 17, "up to 16 regions"),
        ("--line door=0,0,1,1,1,0", "two different points"),
        ("--min-face 90 --max-face 80", "min-face"),
        ("--crops -", "a folder"),
    ],
    ids=lambda value: value[:32],
)
def test_a_wrong_setting_names_its_cause(saccade, tiny_clip, options, cause):
    assert cause in saccade("run", tiny_clip, *options.split(), status=2).stderr
