"""Files are read as a player or a viewer shows them, or they fail."""

import io
import random
import re
import struct

import pytest
from senders import PATTERN, ffmpeg, listening, need_videos

np = pytest.importorskip("numpy")
Image = pytest.importorskip("PIL.Image")


@pytest.fixture
def look(detect, tmp_path):
    """The gray planes that detection sees, and None for a frame that failed."""

    def call(source, *options):
        log = detect(source, "--backend", "cpu", "--dump", "grayscale=seen", *options)
        return [
            np.asarray(Image.open(tmp_path / "seen" / f"{line['frame']:06}.pgm")).astype(int)
            if line["status"] in ("on_time", "late")
            else None
            for line in log
        ]

    return call


@pytest.mark.parametrize("options", ["-c:v libtheora -g 5 -page_duration 300000 -f ogg", "-f gif"])
def test_an_ogg_or_a_gif_that_lacks_bytes_does_not_pass(program, saccade, tmp_path, options):
    need_videos(program)
    whole = ffmpeg(f"{PATTERN},noise=alls=8:allf=t -frames:v 20 {options} -")
    strict = ["--pace", "none", "--deadline", "1h", "--max-miss-rate", 0, "--backend", "cpu"]
    saccade("run", "-", *strict, stdin=whole + bytes(50))
    chance, size = random.Random(1), len(whole)
    cuts = [size - 1, *(chance.randrange(size // 2, size) for _ in range(2))]
    spoilt = [whole[:cut] for cut in cuts] + [whole[: size // 2] + whole[size * 3 // 4 :]]
    if "ogg" in options:
        spoilt.append(whole[: whole.rindex(b"OggS")])
    for data in spoilt:
        (tmp_path / "clip").write_bytes(data)
        saccade("run", "clip", *strict, status=3)

    def serve(client):
        request = client.recv(4096)
        body = whole if b"whole" in request else spoilt[-1]
        first = int(re.search(rb"bytes=(\d+)", request)[1])
        head = f"206 Partial Content\r\nContent-Range: bytes {first}-{len(body) - 1}/{len(body)}"
        client.sendall(f"HTTP/1.0 {head}\r\n\r\n".encode() + body[first:])

    with listening(serve) as port:
        saccade("run", f"http://127.0.0.1:{port}/whole", *strict)
        saccade("run", f"http://127.0.0.1:{port}/spoilt", *strict, status=3)


@pytest.mark.parametrize(
    ("order", "codec"),
    [
        ("tff", "-c:v libx264 -crf 1 -flags +ildct"),
        ("bff", "-c:v mpeg2video -q:v 1 -flags +ildct -top 0"),
        ("tff", "-c:v ffv1"),
    ],
)
def test_an_interlaced_frame_shows_its_first_field(program, look, tmp_path, order, codec):
    need_videos(program)
    first, second = np.full((2, 64, 96), 40, np.uint8)
    first[:, 16:32] = second[:, 56:72] = 220
    woven = np.where(np.arange(64)[:, None] % 2 == (order == "bff"), first, second)
    options = f"-vf setfield={order} -pix_fmt yuv420p {codec} clip.mkv"
    ffmpeg(f"-f rawvideo -pix_fmt gray -s 96x64 -i - {options}", tmp_path, woven.tobytes() * 3)
    frames = look("clip.mkv")
    assert len(frames) == 3
    assert all(np.abs(frame - first).max() < 12 for frame in frames)


def tiled_tiff(samples, side=32):
    height, width = samples.shape
    padded = np.pad(samples, ((0, -height % side), (0, -width % side)))
    tiles = [
        padded[y : y + side, x : x + side].tobytes()
        for y in range(0, height, side)
        for x in range(0, width, side)
    ]
    count, size, lists = len(tiles), len(tiles[0]), 8 + 2 + 10 * 12 + 4
    short = {256: width, 257: height, 258: 8 * samples.itemsize, 259: 1, 262: 1, 277: 1}
    tags = [(tag, 3, 1, value) for tag, value in {**short, 322: side, 323: side}.items()]
    tags += [(324, 4, count, lists), (325, 4, count, lists + 4 * count)]
    places = [lists + 8 * count + index * size for index in range(count)] + [size] * count
    head = b"II*\0" + struct.pack("<IH", 8, len(tags))
    head += b"".join(struct.pack("<HHII", *tag) for tag in tags) + bytes(4)
    return head + struct.pack(f"<{2 * count}I", *places) + b"".join(tiles)


def test_a_picture_is_read_whole_or_fails(program, look, portrait, tmp_path):
    need_videos(program)
    picture = portrait.resize((100, 70)).convert("L")
    gray = np.asarray(picture)

    def saved(mode, kind="TIFF", **options):
        data = io.BytesIO()
        picture.convert(mode).save(data, kind, **options)
        return data.getvalue()

    # The Pillow of JetPack 5 cannot write JPEG in TIFF.
    jpeg_modes = ("L", "RGB", "YCbCr", "CMYK") if int(Image.__version__.split(".")[0]) >= 9 else ()
    files = [
        tiled_tiff(gray),
        tiled_tiff(gray.astype("<u2") * 257),
        *(saved(mode, compression="jpeg", quality=95) for mode in jpeg_modes),
        *(saved(mode, compression="tiff_lzw") for mode in ("L", "P", "RGBA")),
        saved("RGB", "WEBP", quality=95),
        saved("RGB", "WEBP", lossless=True),
        saved("P", "BMP"),
    ]
    chance = random.Random(2)
    cut = [data[: chance.randrange(20, len(data) * 9 // 10)] for data in files * 4]
    (tmp_path / "in").mkdir()
    for index, data in enumerate([*files, *cut, saved("F")]):
        (tmp_path / "in" / f"{index}.tif").write_bytes(data)
    frames = look("in")
    assert all(frame is not None for frame in frames[: len(files)])
    assert all(frame is None or np.abs(frame - gray).mean() < 3 for frame in frames)
    assert sum(frame is None for frame in frames) > 0.8 * len(cut)  # some lose only padding


@pytest.mark.parametrize("options", ["-c:v libvpx a.ivf", "-c:v mpeg2video -r 25 a.mxf"])
def test_a_file_with_fewer_frames_than_it_states_does_not_pass(program, saccade, tmp_path, options):
    need_videos(program)
    ffmpeg(f"{PATTERN} -frames:v 20 {options}", tmp_path)
    path = tmp_path / options.split()[-1]
    strict = ["--pace", "none", "--deadline", "1h", "--max-miss-rate", 0, "--backend", "cpu"]
    saccade("run", path, *strict)
    whole = path.read_bytes()
    end = whole.rindex(b"\0\0\1\xb3") - 20 if path.suffix == ".mxf" else 32 + 12
    end += struct.unpack_from("<I", whole, 32)[0] * (path.suffix == ".ivf")
    path.write_bytes(whole[:end])
    saccade("run", path, *strict, status=3)
