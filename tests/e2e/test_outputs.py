"""What a run's outputs may replace, and what they must leave alone."""

import json
import os
import resource
import shutil
import subprocess

import pytest
from live_run import EMPTY, HEADER, eventually, face_frame, from_pipe

PICTURES = ["out.jpg", "out.png", "out.mjpeg", "out"]
VIDEOS = ["out.mp4", "out.mov", "out.mkv"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def visit(portrait, tmp_path):
    path = tmp_path / "visit.y4m"
    path.write_bytes(HEADER + face_frame(portrait) * 8)
    return path


@pytest.fixture
def video(program, tiny_clip, tmp_path):
    command = [program, "run", tiny_clip, "--frames=1", "--annotate", tmp_path / "trial.mkv"]
    if b"no FFmpeg" in subprocess.run(command, capture_output=True, check=False).stderr:
        pytest.skip("this build has no FFmpeg")


@pytest.mark.parametrize("earlier", ["", '{"event":"left"}\n', '{"event":"left"}', '{"event":"ar'])
def test_events_are_added_to(saccade, visit, tmp_path, earlier):
    (tmp_path / "visits.jsonl").write_text(earlier)
    for _ in range(2):
        saccade("run", visit, "--pace=none", "--events", "visits.jsonl")
    lines = (tmp_path / "visits.jsonl").read_text().splitlines()
    assert lines[:-4] == earlier.splitlines()
    assert [json.loads(line)["event"] for line in lines[-4:]] == ["arrived", "left"] * 2


@pytest.mark.usefixtures("video")
@pytest.mark.parametrize(
    ("mistake", "status"),
    [
        ("--redact boxes.avi", 2),
        ("--dump gradient=clip.y4m/planes", 1),
        ("--crops clip.y4m/faces", 1),
        ("--serve wrong://", 2),
        ("--mqtt wrong://", 2),
    ],
)
def test_a_refused_run_changes_no_file(saccade, tiny_clip, tmp_path, mistake, status):
    outputs = "--output log --trace trace --report r.json --annotate out.mp4 --pace none"
    saccade("run", tiny_clip, *outputs.split())
    before = contents(tmp_path)
    saccade("run", tiny_clip, *f"{outputs} --events new {mistake}".split(), status=status)
    assert contents(tmp_path) == before


def test_a_source_with_no_frame_changes_no_file(saccade, tiny_clip, tmp_path):
    outputs = ["--output=log", "--trace=trace", "--annotate=out.mjpeg", "--keep-logs=1"]
    saccade("run", tiny_clip, *outputs)
    before = contents(tmp_path)
    saccade("run", "-", *outputs, stdin=HEADER, status=1)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", PICTURES + VIDEOS)
def test_only_its_own_pictures_are_replaced_unasked(request, saccade, tiny_clip, tmp_path, name):
    if name in VIDEOS:
        request.getfixturevalue("video")
    run = ("run", tiny_clip, "--pace=none", "--annotate", name)
    saccade(*run)
    saccade(*run)
    written = tmp_path / (name if "." in name else "out/000003.jpg")
    written.write_bytes(b"an original")
    before = contents(tmp_path)
    assert "--overwrite" in saccade(*run, status=1).stderr
    assert contents(tmp_path) == before
    saccade(*run, "--overwrite")
    assert b"an original" not in written.read_bytes()


def test_folders_of_other_pictures_are_spared(saccade, portrait, tiny_clip, tmp_path):
    small = portrait.resize((32, 32))
    for path in ("in/a.jpg", "in/b.ppm", "out/c.jpg", "planes/000002.pgm"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        small.convert("L").save(tmp_path / path)
    saccade("run", tiny_clip, "--dump", "gradient=planes", status=1)
    saccade("run", "in", "--redact", "out")
    saccade("run", "in", "--redact", "out")
    small.save(tmp_path / "out/b.ppm.png")
    before = contents(tmp_path)
    for source in ("in", "in/b.ppm"):
        assert "b.ppm.png" in saccade("run", source, "--redact", "out", status=1).stderr
    (tmp_path / "links").mkdir()
    (tmp_path / "links/a.jpg").symlink_to("../in/a.jpg")
    saccade("run", "in", "--redact", "links", "--overwrite", status=2)
    assert contents(tmp_path).items() >= before.items()


@pytest.mark.parametrize("option", ["--output", "--events", "--trace"])
def test_no_text_goes_over_a_picture_or_a_video(saccade, portrait, tiny_clip, tmp_path, option):
    portrait.resize((8, 8)).save(tmp_path / "photo.jpg")
    (tmp_path / "other.y4m").write_bytes(HEADER + b"FRAME\n" + b"n" * 128 * 128)
    before = contents(tmp_path)
    for name in ("photo.jpg", "other.y4m"):
        assert "is no text" in saccade("run", option, name, tiny_clip, status=1).stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "setting", ["serve-token-file", "mqtt-password-file", "mqtt-ca", "mqtt-cert", "mqtt-key"]
)
def test_no_output_replaces_a_secret(saccade, tiny_clip, tmp_path, setting):
    (tmp_path / "secret").write_text("kept")
    options = (f"--{setting}", "secret", "--output", "./secret", "--overwrite")
    assert "would overwrite the" in saccade("run", tiny_clip, *options, status=2).stderr
    assert (tmp_path / "secret").read_text() == "kept"


def test_no_output_replaces_any_of_several_config_files(saccade, tiny_clip, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.ini").write_text("loop = 1\n")
    configs = [f"--config={name}.ini" for name in "abc"]
    for name in "abc":
        run = saccade("run", tiny_clip, *configs, f"--output={name}.ini", status=2)
        assert "overwrite the config file" in run.stderr


def test_standard_output_has_several_names(saccade, tiny_clip, tmp_path):
    (tmp_path / "link").symlink_to("/dev/stdout")
    for name in ("/dev/stdout", "link"):
        assert len(saccade("run", tiny_clip, "--output", name).log) == 5


def test_two_runs_never_write_one_path(start, saccade, tiny_clip, tmp_path):
    taken = ["--output=log", "--events=visits", "--report=r.json", "--annotate=last.jpg"]
    taken.append("--dump=gradient=planes")
    run = from_pipe(start, *taken)
    run.send(EMPTY)
    eventually((tmp_path / "last.jpg").exists)
    (tmp_path / "link").symlink_to("visits")
    for option in (*taken, "--trace=link"):
        assert "another run" in saccade("run", tiny_clip, option, status=1).stderr
    saccade("run", tiny_clip, "--output=other", "--annotate=planes")
    run.process.kill()
    run.process.wait()
    saccade("run", tiny_clip, *taken)


def test_a_log_that_is_emptied_under_the_run_gets_no_nuls(start, tmp_path):
    log = tmp_path / "log"
    run = from_pipe(start, "--output", log)
    run.send(EMPTY)
    eventually(lambda: log.exists() and log.read_text().endswith("\n"))
    os.truncate(log, 0)
    run.send(EMPTY)
    run.finish()
    assert json.loads(log.read_text().splitlines()[-1])["frame"] == run.frames_sent - 1
    assert 0 not in log.read_bytes()


def test_a_cap_on_crops_is_for_its_own_sources(saccade, visit, tmp_path):
    faces = tmp_path / "faces"
    faces.mkdir()
    kept = ["yard-1", "yard-2", "back-door-1", "door-2-1", "door-1 copy 2"]
    for name in (*kept, "door-1"):
        (faces / f"20200101T000000.000Z-{name}.jpg").write_text("earlier")
    (tmp_path / "two.ini").write_text(
        f"version = 2\ncrops = faces\npace = none\n[source door]\nsource = {visit}\n"
        f"max-crops = 1\n[source yard]\nsource = {visit}\n"
    )
    saccade("run", "--config", "two.ini")
    names = [(path.name[:4], path.stem.partition("Z-")[2]) for path in faces.iterdir()]
    assert sorted(name for year, name in names if year == "2020") == sorted(kept)
    assert sorted(name[:4] for year, name in names if year != "2020") == ["door", "yard"]


@pytest.mark.usefixtures("video")
@pytest.mark.parametrize("name", VIDEOS)
def test_what_fitted_on_the_disk_plays(program, tiny_clip, tmp_path, name):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is missing")
    command = [program, "run", tiny_clip, "--pace=none", "--loop=0", "--annotate", tmp_path / name]
    done = subprocess.run(
        command,
        capture_output=True,
        check=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert done.returncode == 1 and b"File too large" in done.stderr
    play = ["ffmpeg", "-v", "quiet", "-i", tmp_path / name, "-f", "framecrc", "-"]
    assert subprocess.run(play, capture_output=True, check=False).stdout.count(b"\n") > 100
