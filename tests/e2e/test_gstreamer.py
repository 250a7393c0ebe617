"""The source gst:, and the element under gst-launch-1.0."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from adapters import assert_same_as_logged, examples, sanitizers, write_clip
from faces import assert_same_faces

CLIP = "filesrc location=clip.y4m ! decodebin"
TINY = "video/x-raw,width=32,height=32"


@pytest.fixture(scope="module", autouse=True)
def build(program):
    folder = Path(program).parent
    if not (folder / "libgstsaccade.so").exists() or not shutil.which("gst-launch-1.0"):
        pytest.skip("the build or the machine has no GStreamer")
    if "thread" in sanitizers(program):
        pytest.skip("ThreadSanitizer cannot see GLib's locks")
    return folder


@pytest.fixture
def shell(build, program, tmp_path, tmp_path_factory):
    """Runs a script in tmp_path, whose `build` has the plugin, and returns what it printed."""
    if sanitizers(program):
        pytest.skip("gst-launch-1.0 cannot load a sanitized plugin")
    (tmp_path / "build").mkdir()
    (tmp_path / "build/libgstsaccade.so").symlink_to(build / "libgstsaccade.so")
    environment = {
        **os.environ,
        "PATH": f"{build}:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": str(build),
        "LC_ALL": "C",
        "GST_PLUGIN_PATH": str(tmp_path / "build"),
        "GST_REGISTRY": str(tmp_path_factory.getbasetemp() / "registry.bin"),
    }

    def call(script, fails=False):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(
            ["sh", "-ec", script], cwd=tmp_path, env=environment, timeout=300, **options
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    return call


@pytest.fixture
def clip(portrait, tmp_path):
    if subprocess.run(["gst-inspect-1.0", "--exists", "y4mdec"]).returncode != 0:
        pytest.skip("GStreamer has no y4mdec: install gstreamer1.0-plugins-bad")
    return write_clip(tmp_path / "clip.y4m", portrait)


def faces_in_messages(output):
    def read(face):
        fields = dict(re.findall(r"(\w+)=\((?:double|uint)\)([-\d.e+]+)", face))
        box = [float(fields[name]) for name in ("x", "y", "width", "height")]
        return box, float(fields["confidence"]), int(fields["id"])

    messages = re.findall(r"\(element\): saccade, (.*)", output.replace("\\", ""))
    parts = (re.split(r"\bface,", message.split("heads=")[0]) for message in messages)
    return [list(map(read, faces)) for _, *faces in parts]


def test_the_source_gives_the_files_faces_and_times(detect, clip):
    expected = detect(clip)
    log = detect(f"gst:{CLIP} ! appsink drop=true", "--loop", "2")
    assert log[0]["run"]["source_mode"] == "160x128 I420"
    assert [line["faces"] for line in log[:12]] == [line["faces"] for line in expected]
    assert [line["media_us"] for line in log] == [40000 * step for step in range(24)]


# An odd width, whose rows GStreamer pads.
@pytest.mark.parametrize("name", ["NV12", "YV12", "Y444", "UYVY", "RGB", "BGRx", "GRAY8", "jpeg"])
def test_the_source_reads_each_format(detect, clip, tmp_path, name):
    from PIL import Image

    head = f"gst:{CLIP} ! videocrop right=3 ! videoconvert ! "
    # Given YUV, jpegenc would pass video's limited range off as JPEG's full one.
    tail = "RGB ! jpegenc quality=98" if name == "jpeg" else name
    log = detect(f"{head}video/x-raw,format={tail}", "--frames", "1", "--annotate", "got.png")
    assert log[0]["width"] == 157
    expected = detect(clip, "--frames", "1", "--annotate", "expected.png")
    assert log[0]["faces"][0]["box"] == pytest.approx(expected[0]["faces"][0]["box"], abs=3)
    # The last rows have the frame's latency written on them.
    got, wanted = (
        np.asarray(Image.open(tmp_path / f"{stem}.png").convert("RGB"), int)[:-16, :157]
        for stem in ("got", "expected")
    )
    assert name == "GRAY8" or np.abs(got - wanted).mean() < 6


@pytest.mark.parametrize(
    "tail", ["", "! jpegdec", "! jpegdec ! videoconvert ! video/x-raw,format=YUY2"]
)
@pytest.mark.parametrize("exif", range(2, 9))
def test_the_source_and_its_recording_stand_as_the_tag_says(detect, tmp_path, exif, tail):
    from PIL import Image

    if subprocess.run(["gst-inspect-1.0", "--exists", "jpegparse"]).returncode != 0:
        pytest.skip("GStreamer has no jpegparse: install gstreamer1.0-plugins-bad")
    blocks = np.arange(6, dtype=np.uint8).reshape(2, 3).repeat(16, 0).repeat(16, 1) * 40
    tags = b"Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0" + bytes([exif, *[0] * 7])
    Image.fromarray(blocks).convert("RGB").save(tmp_path / "a.jpg", exif=tags, quality=95)

    def seen(source, folder, *options):
        detect(source, "--dump", f"grayscale={folder}", *options)
        return np.asarray(Image.open(tmp_path / folder / "000000.pgm"), int)

    expected = seen("a.jpg", "file")
    piped = seen(f"gst:filesrc location=a.jpg ! jpegparse {tail}", "piped", "--record", "a.nut")
    for pixels in (piped, seen("a.nut", "replayed")):
        assert pixels.shape == expected.shape and np.abs(pixels - expected).max() < 20


def test_the_source_follows_a_change_of_size(detect):
    parts = [
        f"videotestsrc num-buffers=2 ! video/x-raw,width={width},height=32 ! c. "
        for width in (32, 48)
    ]
    log = detect("gst:" + "".join(parts) + "concat name=c")
    assert [line["width"] for line in log] == [32, 32, 48, 48]


def test_a_live_source_counts_from_its_timestamps_and_counts_its_losses(saccade):
    slow = "identity sleep-time=50000 ! identity drop-probability=0.4"
    source = f"gst:videotestsrc is-live=true ! {TINY},framerate=10/1 ! {slow}"
    options = ("--frames", "12", "--on-overload", "queue", "--camera-timeout", "100s")
    log = saccade("run", source, *options, "--output", "-").log
    assert log[0]["run"]["clock"] == "buffer timestamp"
    assert all(line["latency_us"] >= 50000 for line in log if "latency_us" in line)
    # Every tenth of a second has its line, whether or not its frame came.
    steps = np.diff([line["capture_us"] for line in log])
    assert len(log) == 12 and np.median(steps) == pytest.approx(100000, rel=0.05)


def test_a_silent_live_source_fails_or_stops(saccade, start, wait_until):
    silent = f"gst:videotestsrc is-live=true ! {TINY} ! valve drop=true"
    assert (
        "no frame for 0.2 s" in saccade("run", silent, "--camera-timeout", "200ms", status=1).stderr
    )
    process = start("run", f"gst:videotestsrc is-live=true ! {TINY}", "--output", "-")
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=120)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("pipeline", "status", "words"),
    [
        (" ", 2, "needs a pipeline"),
        ("nosuchsrc", 1, "nosuchsrc"),
        ("videotestsrc ! fakesink", 1, "not in a sink"),
        ("videotestsrc ! video/x-raw,format=v210", 1, "videoconvert"),
        ("videotestsrc num-buffers=0", 1, "no frame"),
        ("filesrc location=nowhere ! decodebin", 1, "filesrc0"),
        ("filesrc location=clip.y4m", 1, "add decodebin"),
    ],
)
def test_a_wrong_pipeline_is_explained(saccade, portrait, tmp_path, pipeline, status, words):
    write_clip(tmp_path / "clip.y4m", portrait)  # never decoded, so it needs no y4mdec
    assert words in saccade("run", "gst:" + pipeline, status=status).stderr


def test_no_output_overwrites_the_pipelines_file(saccade, clip):
    size = clip.stat().st_size
    saccade("run", 'gst:filesrc location = "clip.y4m" ! decodebin', "--output", clip, status=2)
    assert clip.stat().st_size == size


def test_passwords_stay_out_of_the_log(detect):
    named = 'capsfilter name="rtsp://me:sesame@camera/1?key=sesame"'
    name = detect(f"gst:videotestsrc num-buffers=1 ! {named} ! {TINY}")[0]["run"]["source"]
    assert "sesame" not in name and "rtsp://camera/1" in name and name.endswith(TINY)


def test_the_element_gives_the_command_lines_faces(shell, detect, clip, tmp_path):
    element = 'saccadedetect backend=cpu output=log.jsonl report="a.json;a.txt"'
    output = shell(f"gst-launch-1.0 -m {CLIP} ! {element} ! filesink location=out.raw")
    expected = detect(clip, "--backend", "cpu")
    assert_same_as_logged(faces_in_messages(output), expected)
    assert_same_faces(list(map(json.loads, (tmp_path / "log.jsonl").open())), expected)
    heads = sum(len(line.get("heads", [])) for line in expected)
    assert len(re.findall(r"\bhead,", output.replace("\\", ""))) == heads
    assert re.findall(r"saccade-visit, event=\(string\)(\w+)", output) == ["arrived", "left"]
    report = json.loads((tmp_path / "a.json").read_text())
    assert (report["frames"]["total"], report["deadline_us"]) == (12, 40000)
    assert (tmp_path / "a.txt").exists()
    assert (tmp_path / "out.raw").read_bytes() == b"".join(clip.read_bytes().split(b"FRAME\n")[1:])


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ("deadline=33", "with its unit"),
        ("model=nowhere.onnx", "nowhere.onnx"),
        ("config=nowhere.ini", "nowhere.ini"),
        ("output=/dev/full", "/dev/full"),
        ("deadline=1us max-miss-rate=0", "miss"),
    ],
)
def test_the_element_posts_errors(shell, properties, words):
    source = f"videotestsrc num-buffers=2 ! {TINY}"
    # gst-launch-1.0 can hang after an error that comes as soon as it starts.
    pause = "identity sleep-time=400000"
    launch = f"gst-launch-1.0 {source} ! {pause} ! saccadedetect {properties} ! fakesink"
    assert re.search(f"ERROR: from element .*saccadedetect0: .*{words}", shell(launch, fails=True))


def test_the_manuals_examples(shell, clip, portrait, tmp_path):
    portrait.save(tmp_path / "photo.jpg")
    (element,) = map(shell, examples("gstreamer.md", "sh"))
    (((box, _, _),),) = faces_in_messages(element)
    assert (box[0] + box[2] / 2, box[1] + box[3] / 2) == pytest.approx((225, 120), abs=25)
    assert (tmp_path / "marked.mjpeg").stat().st_size and (tmp_path / "run.html").stat().st_size
