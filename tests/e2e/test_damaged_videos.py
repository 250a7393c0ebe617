"""A video that is cut, holed or oddly timed gets the verdict that its frames deserve."""

import random
import re

import pytest
from senders import FPS, H264, PATTERN, ffmpeg, move_stamp, need_videos

FRAMES = 40
ASF_PACKET_BYTES = 3200
NOISY = f"{PATTERN},noise=alls=8:allf=t -frames:v {FRAMES}"
HEVC = "-c:v libx265 -preset ultrafast -x265-params log-level=none:pools=none:bframes=0:keyint=10"
STRICT = ["--pace", "none", "--deadline", "1h", "--max-miss-rate", 0, "--output", "-"]


@pytest.fixture(scope="module", autouse=True)
def videos(program):
    need_videos(program)


@pytest.fixture
def judge(saccade, tmp_path):
    def call(data, status):
        (tmp_path / "clip").write_bytes(data)
        return saccade("run", "clip", *STRICT, status=status).log

    return call


@pytest.fixture
def encode(tmp_path):
    def call(options):
        ffmpeg(f"{options} made", tmp_path)
        return (tmp_path / "made").read_bytes()

    return call


@pytest.mark.parametrize(
    "options",
    [
        "-c:v libx264 -preset veryfast -g 10 -f matroska",
        "-c:v libvpx -g 10 -f webm",
        "-c:v mjpeg -f avi",
    ],
)
def test_a_cut_or_a_hole_is_counted_and_does_not_pass(judge, encode, options):
    whole = encode(f"{NOISY} {options}")
    assert len(judge(whole, 0)) == FRAMES
    start, end = len(whole) // 2, len(whole) * 7 // 10
    for spoilt in (
        whole[:start],
        whole[:start] + bytes(len(whole) - start),
        whole[:start] + bytes(end - start) + whole[end:],
        whole[:start] + whole[end:],
    ):
        log = judge(spoilt, 3)
        assert len(log) == pytest.approx(FRAMES, abs=2)
        assert sum(line["status"] != "on_time" for line in log) >= FRAMES // 8


SOUND = "-f lavfi -i sine=d=4:r=48000"
# Each with what begins a unit that the demuxer can find again after damage.
FRAMED = {
    "wmv": (f"{NOISY} -c:v wmv2 -g 10 -f asf", b"\x82\0\0"),
    "wmv with sound": (f"{SOUND} {NOISY} -c:v wmv2 -g 1 -f asf", b"\x82\0\0"),
    "mxf": (f"{NOISY} -c:v mpeg2video -r 25 -g 1 -f mxf", b"\6\x0e\x2b\x34\1\2\1\1\x0d\1\3\1\x15"),
    "fragments": (f"{NOISY} -c:v mjpeg -movflags frag_keyframe+empty_moov -f mp4", b"....moof"),
}


@pytest.mark.parametrize("kind", FRAMED)
def test_damage_that_the_demuxer_passes_over_does_not_pass(judge, encode, kind):
    options, mark = FRAMED[kind]
    whole = encode(options)
    assert len(judge(whole, 0)) == len(judge(whole + b"a trailer", 0)) == FRAMES
    units = [found.start() for found in re.finditer(mark.replace(b"+", b"\\+"), whole, re.DOTALL)]
    draw = random.Random(kind)
    for _ in range(3):
        start, end = sorted(draw.sample(units[3::3], 2))
        inside = start + draw.randrange(1, 200)
        judge(whole[:start] + bytes(end - start) + whole[end:], 3)
        judge(whole[:inside] + bytes(len(whole) - inside), 3)
        judge(whole[:inside], 3)


def test_a_wmv_that_lacks_whole_packets_has_lost_their_frames(judge, encode):
    options, mark = FRAMED["wmv with sound"]
    whole = encode(options)
    start = whole.index(mark, len(whole) // 2)
    log = judge(whole[:start] + whole[start + 5 * ASF_PACKET_BYTES :], 3)
    assert len(log) == pytest.approx(FRAMES, abs=2)


def test_packets_missing_from_a_transport_stream_are_counted(judge, encode):
    whole = encode(f"{NOISY} {H264} -g 1 -f mpegts")
    starts = [found.start() // 188 * 188 for found in re.finditer(b"\0\0\1\xe0", whole)]
    log = judge(whole[: starts[20]] + whole[starts[27] :], 3)
    assert [line["frame"] for line in log if line["status"] == "dropped"] == list(range(20, 27))


def test_longer_sound_a_pause_and_a_lost_index_are_no_damage(judge, encode):
    paused = "-vf setpts=PTS+gt(N\\,20)*3/TB -vsync passthrough"
    whole = encode(f"{PATTERN}:d=4 -f lavfi -i sine=d=9 {paused} {H264} -c:a flac -f matroska")
    assert len(judge(whole, 0)) == FRAMES
    assert len(judge(encode(f"{NOISY} {H264} -f matroska")[:-20], 0)) == FRAMES


@pytest.mark.parametrize(
    ("options", "is_key"),
    [
        (f"{HEVC}:scenecut=0:open-gop=1 -f hevc", lambda unit: 16 <= unit[0] >> 1 <= 21),
        (f"{H264} -g 10 -f h264", lambda unit: unit[0] & 31 == 5),
    ],
    ids=["hevc", "h264"],
)
def test_frames_without_their_key_frame_are_not_good_frames(judge, encode, options, is_key):
    whole = encode(f"{NOISY} -threads 1 {options}")
    assert len(judge(whole, 0)) == FRAMES
    units = re.split(b"\0?\0\0\1", whole)[1:]
    for key in [index for index, unit in enumerate(units) if is_key(unit)][:2]:
        log = judge(b"".join(b"\0\0\0\1" + unit for unit in units[:key] + units[key + 1 :]), 3)
        assert sum(line["status"] == "on_time" for line in log) == FRAMES - 10


@pytest.mark.parametrize(("frame", "seconds"), [(0, -70), (20, 7), (20, -600), (FRAMES - 1, 600)])
def test_one_stray_timestamp_moves_no_frame(judge, encode, frame, seconds):
    whole = encode(f"{NOISY} {H264} -output_ts_offset 20000 -f mpegts")
    log = judge(move_stamp(whole, frame, seconds), 0)
    assert [line["media_us"] for line in log] == [index * 1e6 / FPS for index in range(FRAMES)]


@pytest.mark.parametrize(
    "options",
    [
        f"{NOISY} {HEVC}:vui-timing-info=0 -f hevc",
        "-f lavfi -i testsrc2=96x64:1000:d=1 -vf select=lt(random(0)\\,0.02) -vsync passthrough"
        " -c:v mjpeg -f matroska",
    ],
    ids=["bare", "variable"],
)
def test_a_video_that_states_no_rate_is_given_none_but_the_users(detect, encode, options):
    encode(options)
    assert detect("made", "--frames", 1)[0]["run"].get("requested_fps") is None
    assert detect("made", "--frames", 1, "--fps", 5)[0]["deadline_us"] == 200_000
