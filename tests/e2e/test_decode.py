"""Where JPEG is decoded changes nothing but the log's word for it."""

import io

import pytest
from PIL import Image


def as_jpeg(picture, **options):
    file = io.BytesIO()
    picture.save(file, "JPEG", **options)
    return file.getvalue()


@pytest.fixture
def clip(portrait):
    """MJPEG frames, each with the decoder that a GPU's run must name for it."""
    steps = [Image.new("RGB", (555, 519)) for _ in range(9)]
    for index, step in enumerate(steps):
        step.paste(portrait, (5 * index, 0))
    whole = as_jpeg(steps[2])
    return [
        (as_jpeg(steps[0], subsampling=1), "gpu"),
        (as_jpeg(steps[1], subsampling=2, optimize=True), "gpu"),
        (whole[: len(whole) // 2] + b"\xff\xd9", None),
        (as_jpeg(steps[3], subsampling=0, quality=95), "gpu"),
        (as_jpeg(steps[4], progressive=True), "cpu"),
        (as_jpeg(steps[5].convert("L")), "gpu"),
        (as_jpeg(steps[6].convert("CMYK")), "cpu"),
        (as_jpeg(steps[7], quality=20), "gpu"),
    ]


def outcomes(log):
    keys = "status", "cause", "detail", "faces", "active_tiles", "recomputed_tiles"
    return [[line.get(key) for key in keys] for line in log]


def test_the_log_names_the_cpu_for_jpeg_alone(detect, portrait, tmp_path):
    (tmp_path / "stills").mkdir()
    portrait.save(tmp_path / "stills/a.jpg")
    portrait.save(tmp_path / "stills/b.png")
    log = detect("stills", "--backend", "cpu")
    assert [line.get("decode") for line in log] == ["cpu", None]
    assert log[0]["run"]["decode"] == "cpu"


def test_the_cpu_back_end_cannot_decode_on_the_gpu(saccade, portrait, tmp_path):
    portrait.save(tmp_path / "a.jpg")
    run = saccade("run", "a.jpg", "--decode", "gpu", "--backend", "cpu", status=2)
    assert "--decode gpu" in run.stderr


@pytest.mark.gpu
@pytest.mark.parametrize(
    "options", [("--memory", "pinned"), ("--memory", "device", "--scale", 0.5)]
)
def test_both_decoders_give_the_same_results(detect, clip, options):
    stream = b"".join(frame for frame, _ in clip)
    common = "-", "--backend", "cuda", "--deadline", "10s", *options
    on_cpu, on_gpu = (detect(*common, "--decode", at, stdin=stream) for at in ("cpu", "gpu"))
    assert outcomes(on_gpu) == outcomes(on_cpu)
    assert [line.get("decode") for line in on_gpu] == [decoder for _, decoder in clip]
    assert [len(line["faces"]) > 0 for line in on_gpu] == [bool(decoder) for _, decoder in clip]


@pytest.mark.gpu
@pytest.mark.parametrize("gate", ["off", "on"])
def test_each_source_of_a_crowd_gives_what_it_would_alone(detect, portrait, tmp_path, gate):
    scene = portrait.resize((1280, 720))
    with (tmp_path / "clip.mjpeg").open("wb") as file:
        for step in range(4):
            scene.paste(portrait.resize((200, 200)), (900 + 20 * step, 400))
            file.write(as_jpeg(scene))
    options = "--backend", "cuda", "--memory", "device", "--deadline", "10s", "--gate", gate
    alone = detect("clip.mjpeg", *options)
    together = detect(*["clip.mjpeg"] * 17, *options)
    assert all(line["faces"] for line in alone)
    sources = {line["source"] for line in together}
    assert len(sources) == 17
    for source in sources:
        assert outcomes(line for line in together if line["source"] == source) == outcomes(alone)
