"""How many videos a machine holds: by `saccade bench`, and by the load at a run's start."""

import json
import os
import re
from pathlib import Path

import pytest
import senders

QUICK = ["--backend", "cpu", "--size", "64x64", "--frames", 3]


@pytest.fixture(scope="module", autouse=True)
def videos(program):
    senders.need_videos(program)


def test_bench_says_in_one_line_what_does_not_hold(saccade, tmp_path):
    """No machine takes a frame in ten microseconds."""
    options = ["--input", "h264,hevc,mjpeg", "--sources", 2, "--pace", 1e5, *QUICK[:4]]
    run = saccade("bench", *options, "--frames", 100)
    saved = json.loads((tmp_path / "saccade-bench.json").read_text())
    assert [case["codec"] for case in saved["capacities"]] == ["h264", "hevc", "mjpeg"]
    assert saved["capacities"][2]["most_sources"] == 0
    assert re.search(rb"^No: 2 sources of mjpeg 64x64 .* at most 0\.$", run.stdout, re.MULTILINE)


def test_bench_takes_a_clip_and_finds_the_most(saccade, tmp_path):
    senders.ffmpeg(f"-f lavfi -i testsrc2=64x48:0.1 -frames:v 1 {senders.H264} a.mp4", tmp_path)
    run = saccade("bench", "--video", "a.mp4", "--sources", 40, "--backend", "cpu", "--output", "-")
    [case] = json.loads(run.stdout)["capacities"]
    assert (case["width"], case["frames"], case["missed"], case["most_sources"]) == (64, 40, 0, 64)
    assert re.search(r"^Yes: 40 sources .* decoded on the CPU.* 64", run.stderr, re.MULTILINE)
    assert "needs a file" in saccade("bench", "--video", "missing.mp4", status=1).stdout.decode()


def test_bench_files_are_compared_case_by_case(saccade, tmp_path):
    released = Path(__file__).parent.parent / "compatibility/0dd0033/bench.json"
    options = ["--input", "gray", "--backend", "cpu", "--size", "64x48,32x32", "--pace", "none"]
    table = saccade("bench", *options, "--frames", 3, "--baseline", released).stdout.decode()
    assert re.search(r"gray cpu 64x48, pace none +p50 ms 0\.2369 -> ", table)
    assert re.search(r"32x32, pace none +not in the baseline", table)
    saved = json.loads(released.read_text())
    saved["cases"][0]["report"]["latency_us"]["p50"] *= 2
    (tmp_path / "slower.json").write_text(json.dumps(saved))
    assert b"-> 0.4737 (+100%)" in saccade("bench", "--baseline", released, "slower.json").stdout
    refusal = saccade("bench", "--baseline", __file__, "--output", "slower.json", status=1)
    assert "is not a bench file" in refusal.stderr
    assert json.loads((tmp_path / "slower.json").read_text()) == saved


def test_the_load_counts_decoding_and_the_misses_blame_it(start, tmp_path):
    """No core decodes two thousand large frames of noise a second."""
    noise = "-f lavfi -i color=gray:960x540:rate=500,noise=alls=60:allf=t -frames:v 12"
    senders.ffmpeg(f"{noise} -c:v libx264 -preset ultrafast -crf 30 a.mkv", tmp_path)
    one_core = {min(os.sched_getaffinity(0))}
    options = ["--backend", "cpu", "--scale", "1/32", "--deadline", "4ms", "--output", "-"]
    process = start(
        "run", *["a.mkv"] * 4, *options, preexec_fn=lambda: os.sched_setaffinity(0, one_core)
    )
    log, said = (text.decode() for text in process.communicate())
    assert int(re.search(r"(\d+)% of a core to decode", said)[1]) > 100
    assert "every deadline can be held" not in said
    causes = [json.loads(line).get("cause") for line in log.splitlines()]
    assert "decode" in causes  # which cause is the commonest depends on what else the core runs
