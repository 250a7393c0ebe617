"""`saccade report`, on logs written here and on those of real runs."""

import json
import math
import os
import random
import signal
import statistics
import subprocess
from html.parser import HTMLParser

import pytest

DEADLINE_US = 20000


def log_text(latencies_us, run=None, **fields):
    """A run at 50 frames a second. None is a dropped frame."""
    lines = []
    for frame, latency_us in enumerate(latencies_us):
        line = {"frame": frame, "capture_us": frame * 20000, "deadline_us": DEADLINE_US, **fields}
        if latency_us is None:
            line.update(status="dropped", cause="queueing")
        else:
            line.update(status="on_time", latency_us=latency_us, stages_us={"detect": latency_us})
            if latency_us > DEADLINE_US:
                line.update(status="late", cause="gpu")
        lines.append(line)
    lines[0].update(version=1, run=run or {})
    return "".join(json.dumps(line) + "\n" for line in lines)


@pytest.fixture
def log(tmp_path):
    """run.jsonl: ten frames, of which three miss and two do so in a row."""
    path = tmp_path / "run.jsonl"
    path.write_text(log_text([5000, 25000, None, 5000, 30000, 5000, 5000, 5000, 5000, 5000]))
    return path


@pytest.fixture
def clip(tmp_path):
    path = tmp_path / "clip.y4m"
    frames = b"".join(b"FRAME\n" + bytes([40 + frame]) * (64 * 48 * 3 // 2) for frame in range(20))
    path.write_bytes(b"YUV4MPEG2 W64 H48 F100:1 Ip C420jpeg\n" + frames)
    return path


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.words = [], set(), []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.words.append(data)


@pytest.mark.parametrize("seed", range(3))
def test_figures_agree_with_python(saccade, tmp_path, seed):
    generator = random.Random(seed)
    latencies_us = [
        None if generator.random() < 0.05 else round(generator.lognormvariate(9, 0.7), 3)
        for _ in range(5000)
    ]
    saccade("report", "-", "--report", "r.json", stdin=log_text(latencies_us).encode())
    report = json.loads((tmp_path / "r.json").read_text())

    measured = sorted(latency for latency in latencies_us if latency is not None)
    late = sum(latency > DEADLINE_US for latency in measured)
    assert report["version"] == 1
    assert report["frames"] == {
        "total": 5000,
        "on_time": len(measured) - late,
        "late": late,
        "dropped": 5000 - len(measured),
        "failed": 0,
    }
    for name, per_mille in {"p50": 500, "p90": 900, "p99": 990, "p999": 999}.items():
        exact = measured[math.ceil(len(measured) * per_mille / 1000) - 1]
        assert exact <= report["latency_us"][name] <= exact * 1.01
        assert report["stages_us"]["detect"][name] == report["latency_us"][name]
    assert report["latency_us"]["max"] == measured[-1]
    assert report["jitter_us"]["stddev"] == pytest.approx(statistics.pstdev(measured), abs=0.001)
    slacks = sorted(DEADLINE_US - latency for latency in measured)
    assert report["slack_us"]["p1"] == pytest.approx(slacks[(len(slacks) - 1) // 100], rel=0.01)
    assert [frame["latency_us"] for frame in report["worst_frames"]] == measured[:-11:-1]


def test_every_output_at_once(saccade, log, tmp_path):
    outputs = ["--report", "out/r.json", "--report=r.html", "--report", "r.txt"]
    run = saccade("report", log, *outputs, "--trace", "trace.json")
    assert run.stdout.startswith(b"Deadline of 20.00 ms missed on 3 of 10 frames")
    assert run.stdout == (tmp_path / "r.txt").read_bytes()
    assert json.loads((tmp_path / "out/r.json").read_text())["causes"] == {"queueing": 1, "gpu": 2}
    assert "svg" in Page(tmp_path / "r.html").tags
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "detect" for event in events) == 9


def test_a_trace_on_standard_output_is_alone_there(saccade, log):
    run = saccade("report", log, "--trace", "-")
    assert json.loads(run.stdout)["traceEvents"]
    assert "missed on 3 of 10" in run.stderr


def test_the_page_is_self_contained_and_names_stay_text(saccade, tmp_path):
    name = "</td><script>alert(1)</script><img src='x'>&amp;\".jpg"
    text = log_text([5000, 25000], run={name: name}, file=name)
    saccade("report", "-", "--report", "r.html", stdin=text.encode())
    page = Page(tmp_path / "r.html")
    assert page.tags[page.tags.index("style") + 1] == "h1"
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    assert page.words.count(name) == 4


@pytest.mark.parametrize(
    ("option", "value", "status"),
    [
        ("--max-miss-rate", "0.3", 0),
        ("--max-miss-rate", "0.29", 3),
        ("--max-miss-rate", "29%", 3),
        ("--max-consecutive-misses", "2", 0),
        ("--max-consecutive-misses", "1", 3),
    ],
)
def test_limits_set_the_status_and_the_report_is_still_saved(
    saccade, log, tmp_path, option, value, status
):
    run = saccade("report", log, option, value, "--report", "r.json", status=status)
    assert ("past the limit" in run.stderr) == (status == 3)
    assert (tmp_path / "r.json").exists()


def test_a_baseline_is_compared_and_a_threshold_enforced(saccade, tmp_path):
    (tmp_path / "old.jsonl").write_text(log_text([5000] * 9, run={"backend": "cuda"}))
    (tmp_path / "new.jsonl").write_text(log_text([6000] * 9, run={"backend": "cpu"}))
    compare = ["report", "new.jsonl", "--baseline", "old.jsonl"]
    text = saccade(*compare, "--report", "r.json").stdout.decode()
    assert "+20.0%" in text
    assert "backend was cuda, and is cpu" in text
    assert json.loads((tmp_path / "r.json").read_text())["baseline"]["latency_us"]["p50"] == 5000
    saccade(*compare, "--max-regression", "0.25")
    assert "regression" in saccade(*compare, "--max-regression", "0.1", status=3).stderr


@pytest.mark.parametrize("option", ["--report", "--trace"])
@pytest.mark.parametrize("output", ["a.json", "./a.json", "soft.json", "hard.json", "x/../a.json"])
@pytest.mark.parametrize("inputs", [["a.json"], ["run.jsonl", "--baseline", "a.json"]])
def test_no_output_overwrites_an_input(saccade, log, tmp_path, option, output, inputs):
    kept = tmp_path / "a.json"
    kept.write_bytes(log.read_bytes())
    (tmp_path / "soft.json").symlink_to(kept)
    os.link(kept, tmp_path / "hard.json")
    saccade("report", *inputs, option, output, status=2)
    assert kept.read_bytes() == log.read_bytes()


@pytest.mark.parametrize("command", [("report", "run.jsonl", "--trace"), ("accept", "--output")])
@pytest.mark.usefixtures("log")
def test_no_text_replaces_a_picture(saccade, tmp_path, command):
    (tmp_path / "a.jpg").write_bytes(b"\xff\xd8\xff\xe0 a picture")
    assert "is no text" in saccade(*command, "a.jpg", status=2).stderr
    assert (tmp_path / "a.jpg").read_bytes().endswith(b"a picture")


def test_a_log_on_standard_input_is_not_overwritten(program, log):
    before = log.read_bytes()
    with log.open("rb") as stdin:
        done = subprocess.run([program, "report", "-", "--trace", log], stdin=stdin, check=False)
    assert done.returncode == 2
    assert log.read_bytes() == before


def test_a_wrong_log_leaves_earlier_outputs_alone(saccade, tmp_path):
    (tmp_path / "trace.json").write_text("earlier")
    run = saccade("report", "-", "--trace", "trace.json", stdin=b"hello\n", status=1)
    assert "not a frame log" in run.stderr
    assert (tmp_path / "trace.json").read_text() == "earlier"


def test_a_cut_log_is_read_and_says_so(saccade, log):
    text = saccade("report", "-", stdin=log.read_bytes()[:-20]).stdout.decode()
    assert "of 9 frames" in text
    assert "cut short after frame 8" in text


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "needs a frame log"),
        (["run.jsonl", "other.jsonl"], 2, "--baseline"),
        (["run.jsonl", "--fast"], 2, "--fast"),
        (["run.jsonl", "--report"], 2, "--report takes"),
        (["run.jsonl", "--report", "r.pdf"], 2, ".html"),
        (["run.jsonl", "--report", "r.json", "--trace", "r.json"], 2, "both"),
        (["run.jsonl", "--report", "r.json", "--trace", "./r.json"], 2, "both"),
        (["run.jsonl", "--max-miss-rate", "5"], 2, "from 0 to 1"),
        (["run.jsonl", "--max-miss-rate", "nan"], 2, "from 0 to 1"),
        (["run.jsonl", "--max-consecutive-misses", "-1"], 2, "whole number"),
        (["run.jsonl", "--max-regression", "0.1"], 2, "needs --baseline"),
        (["-", "--baseline", "-"], 2, "standard input"),
        (["missing.jsonl"], 1, "missing.jsonl"),
        (["run.jsonl", "--baseline", "."], 1, "cannot read"),
        (["run.jsonl", "--report", "run.jsonl/r.json"], 1, "cannot"),
        (["run.jsonl", "--trace", "/dev/full"], 1, "cannot write"),
    ],
)
@pytest.mark.usefixtures("log")
def test_mistakes_are_named(saccade, arguments, status, words):
    assert words in saccade("report", *arguments, status=status).stderr


def test_help_needs_no_log(saccade):
    assert b"--max-regression" in saccade("report", "--help").stdout


@pytest.mark.parametrize("options", [["--pace", "none"], ["--pace", "2000", "--deadline", "1us"]])
def test_a_live_report_and_its_log_agree(saccade, clip, tmp_path, options):
    saccade("run", clip, *options, "--output", "run.jsonl", "--report", "live.json")
    saccade("report", "run.jsonl", "--report", "later.json")
    live = (tmp_path / "live.json").read_bytes()
    assert live == (tmp_path / "later.json").read_bytes()
    assert json.loads(live)["frames"]["total"] == 20


def test_the_log_of_a_killed_run_is_readable(program, saccade, clip, tmp_path):
    command = [program, "run", clip, "--loop", "100000", "--output", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        written = b"".join(process.stdout.readline() for _ in range(5))
        process.kill()
        written += process.stdout.read()
    saccade("report", "-", "--report", "r.json", stdin=written)
    assert json.loads((tmp_path / "r.json").read_text())["frames"]["total"] >= 5


def test_a_real_run_of_several_sources_agrees_with_its_log(saccade, clip, tmp_path):
    outputs = ["--output", "run.jsonl", "--report", "live.json", "--trace", "live.trace"]
    saccade("run", clip, clip, clip, "--pace", "2000", "--deadline", "200us", *outputs)
    saccade("report", "run.jsonl", "--report", "later.json", "--trace", "later.trace")
    live = (tmp_path / "live.json").read_bytes()
    assert live == (tmp_path / "later.json").read_bytes()
    traces = [json.loads((tmp_path / f"{n}.trace").read_text()) for n in ("live", "later")]
    events, again = (trace["traceEvents"] for trace in traces)
    # After weeks of uptime, a double no longer holds the clock's nanoseconds.
    assert [e.pop("ts", 0) for e in again] == pytest.approx([e.pop("ts", 0) for e in events], abs=1)
    assert again == events
    totals = {name: each["frames"]["total"] for name, each in json.loads(live)["sources"].items()}
    assert totals == {"cam0": 20, "cam1": 20, "cam2": 20}


def test_the_parts_of_a_real_rotation_give_the_live_report(
    start, saccade, wait_until, clip, tmp_path
):
    log = tmp_path / "run.jsonl"
    process = start("run", clip, clip, "--loop", "100000", "--output", log, "--report", "live.json")
    for number in (2, 1, 0):
        wait_until(lambda: log.exists() and log.read_bytes().count(b'"run"') == 2)
        if number:
            log.rename(f"{log}.{number}")
        process.send_signal(signal.SIGUSR1 if number else signal.SIGINT)
    process.communicate(timeout=120)
    saccade("report", f"{log}.1", log, f"{log}.2", "--report", "later.json")
    assert (tmp_path / "live.json").read_bytes() == (tmp_path / "later.json").read_bytes()
    saccade("report", f"{log}.1", "--report", "part.json")
    part = json.loads((tmp_path / "part.json").read_text())
    assert part["frames"]["total"] == (tmp_path / "run.jsonl.1").read_text().count("\n")
    assert [each["log"]["missing_frames"] for each in part["sources"].values()] == [0, 0]
