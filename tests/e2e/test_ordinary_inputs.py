"""Pictures and samples as cameras, phones and recorders really store them."""

import ctypes.util
import io
import shutil
import subprocess

import pytest
from senders import ffmpeg, need_videos, small_jpeg

numpy = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")

WIDTH, HEIGHT = 176, 128
SIZE = f"{WIDTH}x{HEIGHT}"


def assert_face(line):
    assert (line["width"], line["height"]) == (WIDTH, HEIGHT), line
    x, y, width, height = line["faces"][0]["box"]
    assert (x + width / 2, y + height / 2) == pytest.approx((112, 60), abs=8)


def encode(picture, kind, **options):
    encoded = io.BytesIO()
    picture.save(encoded, kind, **options)
    return encoded.getvalue()


@pytest.fixture
def picture(portrait):
    return portrait.crop((0, 0, 2 * WIDTH, 2 * HEIGHT)).resize((WIDTH, HEIGHT), Image.BICUBIC)


@pytest.fixture
def gray(picture):
    return numpy.array(picture.convert("L")).astype("<u2")


@pytest.fixture
def videos(program):
    need_videos(program)


@pytest.mark.usefixtures("videos")
@pytest.mark.parametrize(
    "options",
    [
        f"-vf scale={WIDTH // 2}:{HEIGHT},setsar=2 -c:v mpeg4 -q:v 2 -f mp4",
        f"-vf scale={WIDTH}:{HEIGHT // 2},setsar=1/2 -c:v ffv1 -f matroska",
        f"-vf scale={WIDTH // 2}:{HEIGHT},setsar=2 -pix_fmt yuv420p -f yuv4mpegpipe",
        "-vf setsar=16/15 -pix_fmt gray -f yuv4mpegpipe",
    ],
)
def test_pixels_that_are_far_from_square_are_stretched(detect, picture, tmp_path, options):
    ffmpeg(f"-f ppm_pipe -i - {options} clip", tmp_path, encode(picture, "PPM"))
    assert_face(detect("clip")[0])


@pytest.mark.usefixtures("videos")
@pytest.mark.parametrize(
    ("options", "floor"),
    [
        ("-c:v png -f image2", 0),
        ("-c:v pgm -f image2", 7800),
        ("-c:v tiff -f image2", 7800),
        ("-c:v ffv1 -f matroska", 0),
        ("-strict -1 -f yuv4mpegpipe", 30000),
    ],
)
def test_a_small_part_of_16_bits_is_found(detect, gray, tmp_path, options, floor):
    samples = gray * 100 // 255 + floor
    samples[0, 0] = 65535  # a hot pixel
    ffmpeg(
        f"-f rawvideo -s {SIZE} -pix_fmt gray16le -i - {options} ir", tmp_path, samples.tobytes()
    )
    assert_face(detect("ir")[0])


@pytest.mark.usefixtures("videos")
def test_raw_16_bits_are_stretched_for_detection_and_recorded_as_they_came(detect, gray, tmp_path):
    frame = (gray + 7800).tobytes()
    assert_face(detect("-", "--size", SIZE, "--format", "Y16", "--record", "r", stdin=frame)[0])
    assert frame in (tmp_path / "r").read_bytes()
    assert_face(detect("r")[0])


def test_levels_that_the_user_gives_mean_the_same_in_a_picture_as_raw(detect, gray, tmp_path):
    samples = gray * 8 + 500
    pgm = b"P5 %d %d 65535\n" % (WIDTH, HEIGHT) + samples.astype(">u2").tobytes()
    levels = ["--gamma", 2.2, "--black-level", 400]
    detect("-", *levels, "--dump", "grayscale=picture", stdin=pgm)
    raw = ["--size", SIZE, "--format", "Y16"]
    detect("-", *levels, *raw, "--dump", "grayscale=raw", stdin=samples.tobytes())
    first, second = (Image.open(tmp_path / name / "000000.pgm") for name in ("picture", "raw"))
    assert abs(numpy.array(first, int) - numpy.array(second, int)).max() <= 2


@pytest.mark.parametrize(
    ("packed", "plain", "bits"), [("pRAA", "RG10", 10), ("pgCC", "BA12", 12), ("y10p", "Y10", 10)]
)
def test_packed_samples_give_what_they_give_unpacked(detect, gray, packed, plain, bits):
    low_bits = bits - 8
    group = 8 // low_bits
    noise = numpy.random.RandomState(1).randint(0, 1 << low_bits, gray.shape).astype("<u2")
    lows = sum(noise[:, at::group] << at * low_bits for at in range(group))
    rows = numpy.dstack([gray.reshape(HEIGHT, -1, group), lows]).reshape(HEIGHT, -1)
    rows = numpy.pad(rows, ((0, 0), (0, 3)), "constant").astype("u1")
    options = ["--size", SIZE, "--format"]
    (line,) = detect("-", *options, packed, "--stride", rows.shape[1], stdin=rows.tobytes())
    assert_face(line)
    words = (gray << low_bits | noise).tobytes()
    assert line["faces"] == detect("-", *options, plain, stdin=words)[0]["faces"]


@pytest.mark.usefixtures("videos")
def test_a_folder_of_webp_tiff_and_bmp_is_read_upright(detect, picture, tmp_path):
    sideways, exif = picture.rotate(90, expand=True), picture.getexif()
    exif[0x0112] = 6
    files = {
        "1.webp": encode(sideways, "WEBP", exif=exif.tobytes(), quality=90),
        "2.tif": encode(sideways, "TIFF", tiffinfo={0x0112: 6}),
        "3.bmp": encode(picture, "BMP"),
        "4": encode(picture, "WEBP", lossless=True),
    }
    cut = {f"cut {name}": data[: len(data) // 2] for name, data in files.items()}
    (tmp_path / "in").mkdir()
    for name, data in {**files, **cut}.items():
        (tmp_path / "in" / name).write_bytes(data)
    log = detect("in", "--record", "r")
    assert [line["status"] == "failed" for line in log] == [False] * 4 + [True] * 4
    for line in log[:4] + detect("r")[:4] + detect("in/1.webp"):
        assert_face(line)
    assert len(detect("-", stdin=files["3.bmp"] * 3)) == 3


def turn_heif(data):
    """Makes a quarter turn clockwise of the property that gives a picture's depth."""
    assert data.count(b"pixi") == 1
    return data.replace(b"pixi\0", b"irot\3")


@pytest.mark.parametrize("suffix", ["avif", "heic"])
def test_avif_and_heic_are_read_upright(detect, picture, tmp_path, suffix):
    if not shutil.which("heif-enc"):
        pytest.skip("heif-enc is missing")
    picture.rotate(90, expand=True).save(tmp_path / "sideways.png")
    codec = ["--avif"] if suffix == "avif" else []
    command = ["heif-enc", *codec, "-o", f"made.{suffix}", "sideways.png"]
    if subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode:
        pytest.skip(f"heif-enc has no encoder for {suffix}")
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / f"a.{suffix}").write_bytes(
        turn_heif((tmp_path / f"made.{suffix}").read_bytes())
    )
    assert_face(detect("in")[0])


def test_a_heic_that_cannot_be_read_is_named(saccade, tmp_path):
    (tmp_path / "phone").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic" + bytes(99))
    detail = saccade("run", "phone", "--output", "-", status=1).log[0]["detail"]
    assert "HEIC" in detail
    assert ctypes.util.find_library("heif") or "libheif1" in detail


def test_each_option_without_effect_draws_a_notice(saccade, tmp_path):
    (tmp_path / "a.jpg").write_bytes(small_jpeg())
    options = "--size=8x8 --format=GREY --stride=9 --control=gain=1 --capture-io=copy --reconnect"
    options += " --capture-clock=driver --auto-exposure=off --camera-timeout=1s --gamma=2"
    options += " --black-level=1 --raw-shift=1"
    said = saccade("run", "a.jpg", *options.split()).stderr
    for option in options.split():
        assert f"{option.split('=')[0]} is not used" in said
    assert "not used" not in saccade("run", "a.jpg").stderr
