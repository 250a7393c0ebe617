"""What the built-in model finds: at any size and turn, gated, and on any back end."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from faces import assert_same_faces, overlap
from PIL import Image

FACE = (178, 63, 91, 111)
COLLAR_PASSES_FOR_A_FACE = {(280, -30), (450, -30)}  # height and roll: a known false face
CPU = ("--backend", "cpu")
PINNED = ("--backend", "cuda", "--memory", "pinned")
BACKENDS = [pytest.param(CPU, id="cpu"), pytest.param(PINNED, id="cuda", marks=pytest.mark.gpu)]


def with_face(portrait, size, height, centre):
    """A gray frame with the portrait's head, its face this tall, and that face's box."""
    zoom = height / FACE[3]
    head = portrait.convert("L").crop((123, 8, 323, 228))
    head = head.resize((round(200 * zoom), round(220 * zoom)), Image.LANCZOS)
    frame = Image.new("L", size, 150)
    frame.paste(head, (centre[0] - head.width // 2, centre[1] - head.height // 2))
    return frame, (centre[0] - FACE[2] * zoom / 2, centre[1] - height / 2, FACE[2] * zoom, height)


def stream(frames):
    header = f"YUV4MPEG2 W{frames[0].width} H{frames[0].height} F30:1 Cmono XCOLORRANGE=FULL\n"
    return header.encode() + b"".join(b"FRAME\n" + frame.tobytes() for frame in frames)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("roll", [0, -30, 30])
def test_a_face_of_any_height_is_found_once(detect, portrait, backend, roll):
    heights = (16, 24, 50, 120, 280, 450, 700, 1000)
    scenes = [with_face(portrait, (1920, 1080), height, (960, 540)) for height in heights]
    frames = [frame.rotate(roll, Image.BICUBIC, fillcolor=150) for frame, _ in scenes]
    log = detect("-", "--gate", "off", *backend, stdin=stream(frames))
    assert len(log) == len(heights)
    for height, line, (_, box) in zip(heights, log, scenes):
        face, *others = line["faces"]
        assert overlap(face["box"], box) > 0.6
        assert len(others) <= ((height, roll) in COLLAR_PASSES_FOR_A_FACE)
        assert not any(overlap(other["box"], box) for other in others)


@pytest.mark.parametrize("centre", [(25, 120), (295, 120), (160, 30), (160, 205)])
def test_a_face_that_the_frame_cuts_has_its_visible_box(detect, portrait, centre):
    whole, cut = (with_face(portrait, (320, 240), 100, at)[0] for at in ((160, 120), centre))
    inside, at_edge = (detect("-", stdin=stream([each]))[0]["faces"][0] for each in (whole, cut))
    x, y, width, height = at_edge["box"]
    assert min(x, y, 320 - x - width, 240 - y - height) == pytest.approx(0, abs=0.11)
    assert at_edge["quality"] < 0.9 * inside["quality"]


@pytest.mark.parametrize("scale", [0.3, 0.5, 1, 1.7])
def test_boxes_stay_in_source_pixels_at_any_scale(detect, portrait, tmp_path, scale):
    portrait.crop((0, 0, 401, 333)).save(tmp_path / "face.jpg", quality=95)
    (line,) = detect("face.jpg", "--scale", scale)
    (face,) = line["faces"]
    assert (line["width"], line["height"], line["scale"]) == (401, 333, scale)
    assert overlap(face["box"], FACE) > 0.75
    assert face["landmarks"][0] == pytest.approx([203, 102], abs=7)
    assert face["landmarks"][4] == pytest.approx([243, 142], abs=7)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotate_rights_a_turned_camera(detect, portrait, tmp_path, degrees):
    upright = portrait.convert("L").crop((0, 0, 400, 300))
    upright.save(tmp_path / "upright.png")
    upright.rotate(degrees, expand=True).save(tmp_path / "turned.png")
    expected = detect("upright.png")[0]["faces"]
    assert expected and detect("turned.png", "--rotate", degrees)[0]["faces"] == expected


def test_blur_lowers_sharpness(detect, portrait, tmp_path):
    portrait.save(tmp_path / "1.png")
    portrait.resize((128, 128)).resize((512, 512), Image.BICUBIC).save(tmp_path / "2.png")
    sharp, blurred = (line["faces"][0]["sharpness"] for line in detect(tmp_path))
    assert 0 < blurred < 0.75 * sharp


@pytest.mark.parametrize("backend", BACKENDS)
def test_frames_of_any_shape_run(detect, tmp_path, backend):
    sizes = [(1, 1), (2, 33), (31, 1), (33, 65), (4000, 3), (3, 4000), (16, 16)]
    for index, size in enumerate(sizes):
        Image.new("L", size, 90).save(tmp_path / f"{index}.png")
    log = detect(tmp_path, "--deadline", "1h", *backend)
    assert [(line["width"], line["height"], line["status"], line["faces"]) for line in log] == [
        (*size, "on_time", []) for size in sizes
    ]


def test_scaling_past_the_limit_fails_that_frame_alone(detect, tmp_path):
    Image.new("L", (5000, 2)).save(tmp_path / "1.png")
    Image.new("L", (20, 20)).save(tmp_path / "2.png")
    first, second = detect(tmp_path, "--scale", 4, "--deadline", "1h")
    assert (first["status"], second["status"]) == ("failed", "on_time")
    assert "after scaling" in first["detail"] and "20000x8" in first["detail"]


def patched_scene(portrait):
    """Whole tiles change, and strongly, so the picture that the gate keeps is the frame itself."""
    random = np.random.default_rng(5)
    scene = with_face(portrait, (1024, 544), 400, (300, 270))[0]
    frames = []
    for index in range(12):
        patch = np.kron(random.integers(0, 2, (8, 8), np.uint8) * 255, np.ones((8, 8), np.uint8))
        scene.paste(
            Image.fromarray(patch), (32 * int(random.integers(31)), 32 * int(random.integers(16)))
        )
        frames += [scene.copy()] * (1 + index % 2)
    return stream(frames)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_gate_gives_exactly_the_faces_of_the_picture_that_it_keeps(detect, portrait, backend):
    frames = patched_scene(portrait)
    options = ("--min-score", 0.03, "--gate-refresh", "1h", *backend)
    on, off = (detect("-", "--gate", gate, *options, stdin=frames) for gate in ("on", "off"))
    assert [line["faces"] for line in on] == [line["faces"] for line in off]
    assert all(line["faces"] for line in on)
    # So low a threshold puts patches in doubt, whose surroundings are refreshed too.
    shares = [line["recomputed_tiles"] for line in on[1:]]
    assert np.mean(shares) < 0.5 and max(shares) < 1
    assert {line["recomputed_tiles"] for line in off} == {1}
    sure = detect("-", "--gate", "on", "--gate-refresh", "1h", *backend, stdin=frames)
    assert max(line["recomputed_tiles"] for line in sure[1:]) < 0.1


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_short_gate_reach_gives_nearly_the_same_faces(detect, portrait, backend):
    frames, options = patched_scene(portrait), ("--gate-refresh", "1h", *backend)
    exact, short = (
        [line["faces"] for line in detect("-", "--gate-reach", reach, *options, stdin=frames)]
        for reach in ("all", 1)
    )
    assert exact != short
    for (wanted,), (found,) in zip(exact, short):
        assert overlap(found["box"], wanted["box"]) > 0.9
        assert found["score"] == pytest.approx(wanted["score"], abs=0.05)


def test_each_person_keeps_an_id_through_a_brief_absence(detect, portrait):
    frames = []
    for index in range(24):
        frame = with_face(portrait, (320, 256), 50, (50 + 9 * index, 60))[0]
        if not 10 <= index < 14:
            frame.paste(with_face(portrait, (320, 128), 56, (270 - 8 * index, 64))[0], (0, 128))
        frames.append(frame)
    log = detect("-", stdin=stream(frames))
    rows = [
        {face["id"] for line in log for face in line["faces"] if (face["box"][1] > 128) == lower}
        for lower in (False, True)
    ]
    assert [len(line["faces"]) for line in log] == [2] * 10 + [1] * 4 + [2] * 10
    assert sorted(map(sorted, rows)) == [[1], [2]]


def test_smoothing_stills_a_noisy_box(detect, portrait):
    random = np.random.default_rng(2)
    still = np.asarray(with_face(portrait, (160, 160), 70, (80, 80))[0])
    frames = [
        Image.fromarray(np.clip(still + random.normal(0, 10, still.shape), 0, 255).astype(np.uint8))
        for _ in range(40)
    ]

    def jitter(*options):
        log = detect("-", "--gate", "off", *options, stdin=stream(frames))
        return np.abs(np.diff([line["faces"][0]["box"] for line in log], axis=0)).mean()

    assert jitter("--smooth") < 0.4 * jitter()


def test_the_person_in_each_clip_has_one_id(program, test_data):
    clips = sorted((test_data / "data/clips").glob("*.mkv"))
    assert clips
    for clip in clips:
        done = subprocess.run(
            [program, "run", clip, "--pace", "none", "--output", "-"],
            capture_output=True,
            text=True,
            check=False,
        )
        if "FFmpeg" in done.stderr:
            pytest.skip("the program has no FFmpeg")
        assert {
            tuple(face["id"] for face in line["faces"])
            for line in map(json.loads, done.stdout.splitlines())
        } == {(1,)}


def crowd(portrait):
    frames = []
    for index in range(6):
        frame = Image.new("L", (650, 490), 150)
        for cell in range(12):
            head = with_face(portrait, (160, 160), 24 + 4 * cell + index, (80, 80))[0]
            frame.paste(head, (cell % 4 * 160 + index, cell // 4 * 160))
        frames.append(frame)
    return stream(frames)


@pytest.mark.parametrize(
    "options",
    [
        pytest.param((*CPU, "--kernels", "portable"), id="scalar"),
        pytest.param((*CPU, "--threads", 3), id="threads"),
        pytest.param(PINNED, id="pinned", marks=pytest.mark.gpu),
        pytest.param(
            ("--backend", "cuda", "--memory", "device", "--wait", "sleep"),
            id="device",
            marks=pytest.mark.gpu,
        ),
        pytest.param((*PINNED, "--kernels", "portable"), id="portable", marks=pytest.mark.gpu),
        pytest.param((*PINNED, "--kernels", "wmma"), id="wmma", marks=pytest.mark.gpu),
        pytest.param(
            ("--backend", "cuda", "--memory", "managed"), id="managed", marks=pytest.mark.managed
        ),
    ],
)
def test_every_way_of_running_gives_the_same_faces_and_planes(detect, portrait, tmp_path, options):
    def run(name, *chosen):
        dumps = [
            word
            for stage in ("grayscale", "binarize", "gradient")
            for word in ("--dump", f"{stage}={name}/{stage}")
        ]
        log = detect("-", *dumps, *chosen, stdin=crowd(portrait))
        return log, [path.read_bytes() for path in sorted((tmp_path / name).glob("*/*.pgm"))]

    expected_log, expected_planes = run("expected", *CPU, "--threads", 1)
    log, planes = run("other", *options)
    assert [len(line["faces"]) >= 12 for line in expected_log] == [True] * 6
    assert_same_faces(expected_log, log)
    assert len(planes) == 18 and planes == expected_planes


@pytest.mark.parametrize(
    "name", ["config/model/saccade-face.onnx", "toolchains/train/weights/cheap.onnx"]
)
def test_the_models_see_through_a_depth_cameras_dots(detect, portrait, name):
    model = Path(__file__).parents[2] / name
    frame, box = with_face(portrait, (192, 192), 110, (96, 96))
    random = np.random.default_rng(3)
    down, across = np.indices((192, 192))
    frames = []
    for peak in (0, 1, 1, 2, 2, 2):
        light = np.ones((192, 192))
        for y, x in np.mgrid[4:192:9, 4:192:9].reshape(2, -1).T + random.integers(-3, 4, (441, 2)):
            near = np.s_[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4]
            light[near] += peak * np.exp(-((down[near] - y) ** 2 + (across[near] - x) ** 2) / 2)
        frames.append(
            Image.fromarray((np.asarray(frame) * light / 2).clip(0, 255).astype(np.uint8))
        )
    log = detect("-", "--model", model, "--gate", "off", stdin=stream(frames))
    assert [[overlap(face["box"], box) > 0.6 for face in line["faces"]] for line in log] == [
        [True]
    ] * 6
