"""`saccade accept` as a user meets it. tests/tegra/test_accept.c plants each claim's fault."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

QUICK = ("--size=128x96", "--seconds=0.2")


def test_it_writes_a_file_and_a_table_and_leaves_nothing_else(saccade, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    (tmp_path / "out.json").write_text("x" * 100_000)
    names = ["same_faces_cpu", "exact_jpeg", "camera", "latency_paced"]
    run = saccade("accept", *QUICK, *(f"--only={name}" for name in names), "--output=out.json")
    written = json.loads((tmp_path / "out.json").read_text())
    claims = {claim["claim"]: claim for claim in written["claims"]}
    assert (written["version"], list(claims)) == (1, names)
    assert claims["same_faces_cpu"]["outcome"] == "confirmed"
    assert claims["camera"]["outcome"] == "skipped"
    assert "128x96" in claims["latency_paced"]["measured"]
    for claim in claims.values():
        assert set(claim) == {"claim", "expected", "measured", "outcome", "reason"}
        assert bool(claim["reason"]) == (claim["outcome"] != "confirmed")
        assert f"| {claim['claim']} | {claim['outcome']} |" in run.stdout.decode()
    assert not list((tmp_path / "scratch").iterdir())


def test_a_camera_that_keeps_its_deadlines_is_confirmed(saccade, tmp_path):
    frame = b"FRAME\n" + bytes(64 * 48)
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W64 H48 F1:2 Cmono\n" + frame * 2)
    run = saccade("accept", "a.y4m", *QUICK, "--only=camera", "--output=-")
    assert json.loads(run.stdout)["claims"][0]["outcome"] == "confirmed"


def test_a_camera_that_fails_is_refuted_without_its_name(saccade):
    run = saccade(
        "accept", "usb-Serial_4711.mjpeg", *QUICK, "--only=camera", "--output=-", status=3
    )
    assert json.loads(run.stdout)["claims"][0]["outcome"] == "refuted"
    assert "4711" not in run.stdout.decode() + run.stderr


@pytest.mark.parametrize(
    ("claim", "fault", "reason"),
    [
        ("decoder_h264", "", ""),
        ("decoder_hevc", "", ""),
        ("decoder_h264", "wrong-luma", "luma differs"),
        ("decoder_hevc", "holds", "held back"),
        ("decoder_h264", "fails-later", "decoded only"),
        ("decoder_h264", "missing", "nvv4l2decoder"),
    ],
)
def test_a_jetsons_decoder_is_refuted_by_its_fault(program, monkeypatch, claim, fault, reason):
    board = Path(program).parent / "tests/adapters/saccade_with_jetson_decoder"
    if not board.exists():
        pytest.skip("the stand-in needs a build with CUDA, FFmpeg and GStreamer, and without TSan")
    suppressions = Path(__file__).parent.parent / "support/leaks.supp"
    monkeypatch.setenv("LSAN_OPTIONS", f"suppressions={suppressions}")
    monkeypatch.setenv("STAND_IN_DECODER", fault)
    command = [board, "accept", "--size=128x64", f"--only={claim}", "--output=-"]
    done = subprocess.run(command, capture_output=True, timeout=300, check=False)
    [tried] = json.loads(done.stdout)["claims"]
    if tried["outcome"] == "skipped":
        pytest.skip(tried["reason"])
    assert (tried["outcome"], done.returncode) == (("refuted", 3) if fault else ("confirmed", 0))
    assert reason in tried["reason"]


def test_an_interruption_keeps_what_was_tried(start, tmp_path):
    only = ("--only=same_faces_cpu", "--only=latency_paced")
    process = start("accept", "--size=128x96", "--seconds=9000", *only)
    assert any(b"latency_paced" in line for line in process.stderr)
    # Once is enough, unless it comes between the message and the wait.
    while process.poll() is None:
        process.send_signal(signal.SIGINT)
        time.sleep(0.05)
    claims = json.loads((tmp_path / "saccade-accept.json").read_text())["claims"]
    assert (process.returncode, [c["outcome"] for c in claims]) == (1, ["confirmed", "skipped"])


@pytest.mark.parametrize(
    "wrong", ["--only=speed", "--size=9x9", "--seconds=0", "--model=none.onnx"]
)
def test_wrong_usage_is_refused(saccade, tmp_path, wrong):
    saccade("accept", wrong, status=2)
    assert not list(tmp_path.iterdir())
