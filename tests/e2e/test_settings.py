"""The command line and INI files of `saccade run`."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.usefixtures("tiny_clip")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("", 2, "Usage: saccade COMMAND"),
        ("walk", 2, 'unknown command "walk"'),
        ("run", 2, "needs a source"),
        ("run" + " clip.y4m" * 65, 2, "at most 64 sources"),
        ("run clip.y4m --dedline 3ms", 2, "unknown option --dedline"),
        ("run clip.y4m -o log", 2, "unknown option -o"),
        ("run clip.y4m --output --frames 2", 2, "--output needs FILE"),
        ("run clip.y4m --deadline 33", 2, "with its unit"),
        ("run clip.y4m --on-overload skip", 2, "drop|degrade|queue"),
        ("run clip.y4m --annotate out.avi", 2, "ffmpeg"),
        ("run missing.y4m", 1, "missing.y4m: No such file"),
        ("run -", 1, "standard input is empty"),
        ("run clip.y4m --config missing.ini", 1, "missing.ini: No such file"),
        ("run clip.y4m --model clip.y4m", 1, "cannot use the model"),
        ("run clip.y4m --report clip.y4m/r.json", 1, "cannot make the folder"),
    ],
)
def test_mistakes_are_named(saccade, arguments, status, words):
    run = saccade(*arguments.split(), status=status)
    assert words in run.stderr
    assert run.stdout == b""


def test_help_has_the_fixed_names_and_fits_a_page(saccade):
    text = saccade("run", "--deadline", "wrong", "--help").stdout.decode()
    fixed = (
        "config backend memory size format fps capture-io model min-score nms-iou max-faces scale "
        "binarize gate pace frames duration loop deadline on-overload max-miss-rate output report "
        "trace record annotate dump"
    )
    assert set(fixed.split()) <= set(re.findall(r"^  --([a-z-]+)", text, re.MULTILINE))
    assert max(map(len, text.splitlines())) <= 100
    assert b"doctor" in saccade("--help").stdout
    assert re.fullmatch(rb"saccade \d+\.\d+\.\d+\n", saccade("--version").stdout)


def test_flags_take_their_usual_forms(saccade, tiny_clip):
    tiny_clip.rename(tiny_clip.with_name("--clip"))
    options = ["--frames=1", "--smooth", "off", "--overwrite", "--deadline=2s", "--output", "-"]
    assert [line["deadline_us"] for line in saccade("run", *options, "--", "--clip").log] == [2e6]


def test_flags_win_wherever_the_file_is_named(saccade, tmp_path):
    lines = ["source = clip.y4m", "frames = 2", "deadline = 1s", "output = -", "report = a.json"]
    (tmp_path / "my.ini").write_text("\r\n".join(lines), encoding="utf-8-sig")
    log = saccade("run", "--deadline", "2s", "--report", "b.json", "--config", "my.ini").log
    assert [line["deadline_us"] for line in log] == [2e6, 2e6]
    assert [path.name for path in tmp_path.glob("*.json")] == ["b.json"]


def test_a_mistake_in_a_file_has_its_line(saccade, tmp_path):
    (tmp_path / "my.ini").write_text("[time]\nmin_score = 0,6\n")
    run = saccade("run", "clip.y4m", "--config", "my.ini", status=2)
    assert 'my.ini, line 2: min-score takes a number from 0 to 1, not "0,6"' in run.stderr


@pytest.mark.parametrize(("deadline", "status"), [("1h", 0), ("1ns", 3)])
def test_the_replay_profile_gives_a_verdict(saccade, tmp_path, deadline, status):
    options = ["--deadline", deadline, "--on-overload", "queue"]
    saccade("run", "clip.y4m", "--config", ROOT / "config/replay.ini", *options, status=status)
    assert json.loads((tmp_path / "report.json").read_text())["frames"]["total"] == 5
    assert (tmp_path / "report.html").exists()
    assert len((tmp_path / "frames.jsonl").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    "arguments",
    [
        "{}",
        "run clip.y4m --config {}",
        "run clip.y4m --deadline {}",
        "run clip.y4m --dedline={}",
        "run clip.y4m --output {}",
        "report {}",
        "report log --max-regression {}",
        "report log --report {}.json",
        "report log --baseline {}",
        "doctor --root {}",
        "bench --size {}",
        "bench --backend cpu --size 32x32 --pace none --frames 1 --output {}",
    ],
)
def test_no_mistake_shows_a_password_or_makes_a_folder_of_a_url(saccade, tmp_path, arguments):
    saccade("run", "clip.y4m", "--frames", 1, "--output", "log")
    words = arguments.format("http://robot:secret@127.0.0.1/secret").split()
    assert "secret" not in saccade(*words, status=2).stderr
    assert not (tmp_path / "http:").exists()


@pytest.mark.parametrize(
    ("options", "lowest"), [("", 0.25), ("--min-scale 0.35", 0.35), ("--min-scale 0.6", 0.75)]
)
def test_degrade_goes_no_lower_than_min_scale(detect, options, lowest):
    log = detect("clip.y4m", "--on-overload", "degrade", "--deadline", "1ns", *options.split())
    assert {line["scale"] for line in log} == {lowest} == {log[0]["run"]["levels"][-1]}


def test_what_has_no_effect_is_said(saccade):
    run = saccade("run", "clip.y4m", "--min-scale", 0.5, "--output", "a", "--output", "b")
    assert "--min-scale is not used" in run.stderr and "a is not written" in run.stderr
