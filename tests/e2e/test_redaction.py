"""Redacted pictures and videos, and annotated videos."""

import array
import io
import json
import shutil
import statistics
import subprocess

import pytest

WIDTH, HEIGHT = 256, 144
FACE = (110, 55, 146, 95)  # inside the face of `scene`
UPRIGHT = "--roll=upright"  # a quarter of the work
FAR = (0, 0, 40, HEIGHT)


@pytest.fixture(scope="module")
def scene(portrait):
    from PIL import Image

    picture = Image.new("RGB", (WIDTH, HEIGHT), (200, 60, 90))
    picture.paste(portrait.crop((135, 20, 315, 220)).resize((90, 100)), (83, 22))
    return picture


@pytest.fixture
def ffmpeg(saccade, scene, tiny_clip, tmp_path):
    """Runs ffmpeg, or ffprobe, beside scene.png."""
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is missing")
    scene.save(tmp_path / "scene.png")

    def call(options, tool="ffmpeg"):
        return subprocess.check_output([tool, "-v", "error", *options.split()], cwd=tmp_path)

    return call


@pytest.fixture(autouse=True)
def _needs_video(request, program, tiny_clip):
    if "ffmpeg" in request.fixturenames:
        command = [program, "run", tiny_clip, "--frames=1", "--redact", tiny_clip.parent / "t.mkv"]
        if b"no FFmpeg" in subprocess.run(command, capture_output=True, check=False).stderr:
            pytest.skip("this build has no FFmpeg")


def probe(ffmpeg, entries, path, streams="v"):
    options = f"-select_streams {streams} -show_entries {entries} -of json {path}"
    return json.loads(ffmpeg(options, "ffprobe"))


def frame_times(ffmpeg, path):
    frames = probe(ffmpeg, "frame=best_effort_timestamp_time", path)["frames"]
    return [float(frame["best_effort_timestamp_time"]) for frame in frames]


def duration(ffmpeg, path):
    return float(probe(ffmpeg, "format=duration", path)["format"]["duration"])


def decode(ffmpeg, path, size=(WIDTH, HEIGHT)):
    from PIL import Image

    data, step = ffmpeg(f"-i {path} -vsync 0 -pix_fmt rgb24 -f rawvideo -"), size[0] * size[1] * 3
    return [Image.frombytes("RGB", size, data[at : at + step]) for at in range(0, len(data), step)]


def mean(picture, box):
    from PIL import ImageStat

    return ImageStat.Stat(picture.crop(box)).mean


def is_masked(picture):
    return max(mean(picture, FACE)) < 8


@pytest.mark.parametrize("style", ["blur", "mosaic", "solid"])
def test_a_picture_loses_its_face_and_nothing_else(saccade, detect, scene, tmp_path, style):
    from PIL import Image

    scene.save(tmp_path / "scene.png")
    saccade("run", "scene.png", "--redact", "out.png", "--redact-with", style)
    hidden = Image.open(tmp_path / "out.png")
    assert hidden.size == scene.size and hidden.crop(FAR).tobytes() == scene.crop(FAR).tobytes()
    assert is_masked(hidden) == (style == "solid")
    assert detect("scene.png")[0]["faces"] and not detect("out.png")[0]["faces"]


@pytest.mark.parametrize(
    "option", ["--min-score=0.999", "--min-face=200", "--max-face=8", "--ignore=0,0,1,0,1,1,0,1"]
)
def test_a_face_that_is_not_reported_is_hidden_all_the_same(detect, scene, tmp_path, option):
    from PIL import Image

    scene.save(tmp_path / "scene.png")
    (line,) = detect("scene.png", "--redact", "out.png", "--redact-with", "solid", option)
    assert not line["faces"] and is_masked(Image.open(tmp_path / "out.png"))


def test_a_folder_keeps_its_names_and_its_sources(saccade, scene, tmp_path):
    from PIL import Image

    photos = tmp_path / "photos"
    photos.mkdir()
    for name in ("a.JPG", "c.ppm"):
        scene.save(photos / name)
    Image.new("RGB", scene.size, "white").save(photos / "b.png")
    saccade("run", "photos", "--redact", "out", "--redact-with", "solid")
    written = {path.name: Image.open(path) for path in (tmp_path / "out").iterdir()}
    assert {name: (file.format, is_masked(file)) for name, file in written.items()} == {
        "a.JPG": ("JPEG", True),
        "b.png": ("PNG", False),
        "c.ppm.png": ("PNG", True),
    }
    before = (photos / "a.JPG").read_bytes()
    for source in ("photos", "photos/a.JPG"):
        assert "overwrite the source" in saccade("run", source, "--redact=photos", status=2).stderr
    assert (photos / "a.JPG").read_bytes() == before
    assert "only the last frame" in saccade("run", "photos", "--redact=one.jpg", status=2).stderr


@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_a_video_keeps_its_frames_times_colour_and_sound(saccade, ffmpeg, container):
    source, hidden = f"in.{container}", f"out.{container}"
    ffmpeg(
        "-loop 1 -framerate 25 -t 1 -i scene.png -f lavfi -i sine=d=1.3 -c:a aac -vsync vfr -vf "
        r"select=not(between(n\,5\,11)),scale=out_color_matrix=bt709,format=yuv420p "
        f"-colorspace bt709 -color_primaries bt709 -color_trc bt709 -c:v libx264 {source}"
    )
    saccade("run", source, "--redact", hidden, "--redact-with=solid", "--deadline=1us", UPRIGHT)
    assert frame_times(ffmpeg, hidden) == pytest.approx(frame_times(ffmpeg, source), abs=0.001)
    # FFmpeg 4.2 counts the sound's silent lead-in of 23 ms in an MP4's duration.
    assert duration(ffmpeg, hidden) == pytest.approx(duration(ffmpeg, source), abs=0.025)
    tags = "stream=width,height,color_space,color_primaries,color_transfer"
    assert probe(ffmpeg, tags, hidden) == probe(ffmpeg, tags, source)
    sound = "-i {} -vn -c:a copy -f adts -"
    assert ffmpeg(sound.format(hidden)) == ffmpeg(sound.format(source))
    pictures = decode(ffmpeg, hidden)
    assert len(pictures) == 18 and all(map(is_masked, pictures))
    assert mean(pictures[-1], FAR) == pytest.approx(mean(decode(ffmpeg, source)[-1], FAR), abs=1.5)


def test_a_decoders_nv12_keeps_colours_that_rgb_would_clip(saccade, ffmpeg):
    frame = bytes([200]) * 32 * 32 + bytes([30, 220]) * 16 * 16
    saccade("run", "-", "--size=32x32", "--format=nv12", "--redact=out.mkv", stdin=frame)
    planes = ffmpeg("-i out.mkv -f rawvideo -")
    assert [planes[0], planes[1024], planes[-1]] == pytest.approx([200, 30, 220], abs=1)


def test_a_video_that_starts_late_keeps_its_start(saccade, ffmpeg):
    ffmpeg("-loop 1 -framerate 10 -i scene.png -frames:v 3 -output_ts_offset 0.2 in.mkv")
    saccade("run", "in.mkv", "--redact", "out.mkv")
    assert frame_times(ffmpeg, "out.mkv") == pytest.approx([0.2, 0.3, 0.4])
    assert duration(ffmpeg, "out.mkv") == pytest.approx(0.5)


def test_a_run_that_is_cut_short_cuts_the_sound(saccade, ffmpeg):
    ffmpeg("-loop 1 -framerate 10 -t 4 -i scene.png -f lavfi -i sine=d=4 -c:a pcm_s16le in.mkv")
    saccade("run", "in.mkv", "--redact", "out.mkv", "--frames", 5)
    assert duration(ffmpeg, "out.mkv") == pytest.approx(0.5, abs=0.05)
    assert probe(ffmpeg, "stream=codec_name", "out.mkv", "a")["streams"]


def loudness(ffmpeg, path, track=0):
    """The mean level of each tenth of a second of a sound track, from the file's start."""
    data = ffmpeg(f"-i {path} -map 0:a:{track} -af aresample=8000:first_pts=0 -ac 1 -f s8 -")
    levels = [abs(sample) for sample in array.array("b", data)]
    return [sum(levels[at : at + 800]) / 800 for at in range(0, len(levels) - 799, 800)]


@pytest.mark.parametrize(
    ("source", "sound", "hidden", "codec"),
    [
        ("in.avi", "pcm_mulaw -ar 8000", "out.mp4", "aac"),
        ("in.avi", "pcm_mulaw -ar 8000", "out.mkv", "pcm_mulaw"),
        ("in.m2ts", "pcm_bluray -ac 6 -ar 96000", "out.mkv", "aac"),
        ("in.mkv", "libvorbis", "out.mkv", "aac"),
        ("in.mkv", "flac", "out.mov", "aac"),
        ("in.ts", "aac", "out.mp4", "aac"),
        ("in.mkv", "truehd -strict -2", "out.mkv", "truehd"),
    ],
)
def test_sound_is_copied_or_else_converted(saccade, ffmpeg, source, sound, hidden, codec):
    tone = "sine=d=1,volume=0:enable=lt(t\\,0.5)"
    ffmpeg(
        f"-f lavfi -i color=s=32x32:r=5:d=1 -f lavfi -i {tone} -map 0 -map 1 -map 1 "
        f"-pix_fmt yuv420p -c:v libx264 -bf 0 -c:a {sound} {source}"
    )
    saccade("run", source, "--redact", hidden, UPRIGHT)
    tracks = probe(ffmpeg, "stream=codec_name", hidden, "a")["streams"]
    assert [track["codec_name"] for track in tracks] == [codec] * 2
    assert len(frame_times(ffmpeg, hidden)) == 5
    assert duration(ffmpeg, hidden) == pytest.approx(1, abs=0.06)
    levels = loudness(ffmpeg, hidden, 1)
    assert max(levels[:4]) < 1 and min(levels[6:9]) > 2


@pytest.mark.parametrize("name", ["out.mp4", "out.mkv"])
def test_no_tag_and_nothing_that_was_trimmed_away_leaves(saccade, ffmpeg, tmp_path, name):
    tags = "title=Mallory handler_name=Mallory creation_time=2019-05-06T07:08:09Z language=fra"
    ffmpeg("-f lavfi -i color=s=32x32:r=5:d=3 -f lavfi -i sine=d=3 -pix_fmt yuv420p whole.mp4")
    tagging = " ".join(f"-metadata {tag} -metadata:s {tag}" for tag in tags.split())
    ffmpeg(f"-ss 2 -i whole.mp4 -c copy {tagging} -metadata location=+48.85+002.29/ in.mp4")
    assert len(probe(ffmpeg, "packet=pts", "in.mp4", "a")["packets"]) > 80
    saccade("run", "in.mp4", "--redact", name, UPRIGHT)
    told = ffmpeg(f"-show_format -show_streams {name}", "ffprobe").decode()
    assert "language=fra" in told and "2019" not in told and "48.85" not in told
    assert b"Mallory" not in (tmp_path / name).read_bytes()
    assert len(frame_times(ffmpeg, name)) == 5
    assert len(probe(ffmpeg, "packet=pts", name, "a")["packets"]) < 52
    assert duration(ffmpeg, name) == pytest.approx(1, abs=0.12)


def test_masks_start_early_and_hold_as_the_log_says(saccade, scene, tmp_path):
    from PIL import Image

    blank = bytes((200, 60, 90)) * (WIDTH * HEIGHT)
    frames = blank * 7 + scene.tobytes() + blank * 12
    raw = ("--size", f"{WIDTH}x{HEIGHT}", "--format", "rgb24", "--fps", 10, "--output", "-")
    outputs = ("--redact", "hidden", "--annotate", "drawn", "--redact-with", "solid")
    run = saccade("run", "-", *raw, *outputs, UPRIGHT, stdin=frames)
    for folder in ("hidden", "drawn"):
        pictures = map(Image.open, sorted((tmp_path / folder).iterdir()))
        dark = [statistics.median(each.convert("L").crop(FACE).getdata()) < 8 for each in pictures]
        assert dark == [2 <= frame < 18 for frame in range(20)]
    masks = [{**mask, "frame": line["frame"]} for line in run.log for mask in line["masks"]]
    masks += [mask for line in run.log for mask in line.get("earlier_masks", [])]
    assert {mask["frame"] for mask in masks} == set(range(2, 18))
    assert {mask["frame"] for mask in masks if "score" in mask} == {7}
    for mask in masks:
        x, y, width, height = mask["box"]
        picture = Image.open(tmp_path / "hidden" / f"{mask['frame']:06}.jpg").convert("L")
        assert mean(picture, (x, y, x + width, y + height))[0] < 8
    assert "in 1 of 20 frames" in run.stderr and "Deadline" not in run.stderr


def test_a_deadline_that_was_set_is_judged(saccade, tiny_clip):
    told = saccade("run", tiny_clip, "--redact", "out", "--deadline", "10s").stderr
    assert "Hid nothing" in told and "Deadline" in told


@pytest.mark.parametrize("asking", ["--redact=out", "--redact-with=blur"])
@pytest.mark.parametrize("bare", ["--crops=x", "--record=x", "--dump=binarize=x"])
def test_an_output_that_cannot_be_redacted_is_refused(saccade, tiny_clip, tmp_path, asking, bare):
    assert "would show the faces" in saccade("run", tiny_clip, asking, bare, status=2).stderr
    assert list(tmp_path.iterdir()) == [tiny_clip]


def test_a_face_is_hidden_at_every_roll(saccade, scene, tmp_path):
    from PIL import Image

    (tmp_path / "in").mkdir()
    for degrees in (90, 180, 270):
        scene.rotate(degrees, expand=True).save(tmp_path / "in" / f"{degrees}.png")
    saccade("run", "in", "--redact", "out", "--redact-with", "solid")
    for path in (tmp_path / "out").iterdir():
        assert is_masked(Image.open(path).rotate(-int(path.stem), expand=True))


def test_a_still_keeps_its_colours_and_no_text(saccade, scene, tmp_path):
    from PIL import Image

    colours = pytest.importorskip("PIL.ImageCms")
    profile = bytearray(colours.ImageCmsProfile(colours.createProfile("sRGB")).tobytes())
    red, green = profile.index(b"rXYZ"), profile.index(b"gXYZ")
    profile[red], profile[green] = profile[green], profile[red]
    name = "sRGB built-in".encode("utf-16-be")
    assert name in profile
    (tmp_path / "in").mkdir()
    for ending in ("jpg", "png"):
        scene.save(tmp_path / f"in/a.{ending}", icc_profile=bytes(profile))
    saccade("run", "in", "--redact", "out", UPRIGHT)
    for ending in ("jpg", "png"):
        picture = Image.open(tmp_path / f"out/a.{ending}")
        kept = picture.info["icc_profile"]
        shown = colours.profileToProfile(picture, io.BytesIO(kept), colours.createProfile("sRGB"))
        assert name not in kept and mean(shown, FAR) == pytest.approx((60, 200, 90), abs=4)


def test_a_damaged_frame_repeats_the_one_before_or_is_black(saccade, ffmpeg, tmp_path):
    good = ffmpeg("-i scene.png -f mjpeg -")
    (tmp_path / "in.mjpeg").write_bytes((good[: len(good) // 2] + good) * 2)
    run = saccade("run", "in.mjpeg", "--redact=out.mkv", "--redact-with=solid", "--output=-")
    assert [line["status"] == "failed" for line in run.log] == [True, False, True, False]
    pictures = decode(ffmpeg, "out.mkv")
    assert list(map(is_masked, pictures)) == [True] * 4
    assert [max(mean(each, FAR)) < 8 for each in pictures] == [True, False, False, False]


def test_an_overloaded_live_run_writes_no_bare_frame(saccade, ffmpeg):
    ffmpeg("-loop 1 -i scene.png -frames:v 100 -pix_fmt yuv420p in.y4m")
    saccade("run", "in.y4m", "--pace", 20000, "--redact", "out.mp4", "--redact-with", "solid")
    pictures = decode(ffmpeg, "out.mp4")
    assert pictures and all(map(is_masked, pictures))


@pytest.mark.parametrize(("name", "pace"), [("a.mp4", "50"), ("a.mp4", "none"), ("a.mkv", "50")])
def test_a_video_plays_after_a_kill(start, ffmpeg, wait_until, tmp_path, name, pace):
    ffmpeg("-loop 1 -framerate 5 -i scene.png -frames:v 2 -pix_fmt yuv420p in.y4m")
    process = start("run", "in.y4m", "--loop=0", "--pace", pace, UPRIGHT, "--redact", name)
    path = tmp_path / name
    wait_until(lambda: path.exists() and path.stat().st_size > 10_000)
    process.kill()
    process.wait()
    assert decode(ffmpeg, name)


def test_a_turned_video_of_odd_size_is_hidden_upright(saccade, ffmpeg):
    ffmpeg("-loop 1 -i scene.png -frames:v 2 -vf crop=255:143:0:0,transpose=2 -c:v ffv1 in.mkv")
    saccade("run", "in.mkv", "--rotate", 90, "--redact", "out.mkv", "--redact-with", "solid")
    assert list(map(is_masked, decode(ffmpeg, "out.mkv", (255, 143)))) == [True] * 2


@pytest.mark.parametrize("output", ["--redact", "--annotate"])
@pytest.mark.parametrize(("shape", "size"), [("32/27", (304, 144)), ("27/32", (256, 170))])
def test_a_stretched_video_stays_in_4_2_0(saccade, ffmpeg, output, shape, size):
    ffmpeg(f"-loop 1 -i scene.png -frames:v 2 -vf setsar={shape} -pix_fmt yuv420p in.y4m")
    saccade("run", "in.y4m", "--pace", "none", output, "out.mp4")
    (written,) = probe(ffmpeg, "stream=width,height,pix_fmt", "out.mp4")["streams"]
    assert (written["width"], written["height"], written["pix_fmt"]) == (*size, "yuv420p")


@pytest.mark.parametrize("name", ["marked.mp4", "marked.MKV"])
def test_annotation_goes_to_a_video(saccade, ffmpeg, name):
    ffmpeg("-loop 1 -framerate 20 -i scene.png -frames:v 4 -pix_fmt yuv420p in.y4m")
    saccade("run", "in.y4m", "--pace", "none", "--annotate", name)
    assert frame_times(ffmpeg, name) == pytest.approx([0, 0.05, 0.1, 0.15])
    assert duration(ffmpeg, name) == pytest.approx(0.2)
    above_the_status_line = decode(ffmpeg, name)[0].crop((0, 0, WIDTH, 120)).getdata()
    assert sum(green > red + 40 for red, green, _ in above_the_status_line) > 50


def test_a_full_disk_is_named(saccade, ffmpeg, tmp_path):
    (tmp_path / "full.mkv").symlink_to("/dev/full")
    assert "No space left" in saccade("run", "scene.png", "--redact=full.mkv", status=1).stderr
