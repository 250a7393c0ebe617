"""What the shipped unit relies on. A socket of the test's stands for systemd."""

import json
import os
import re
import signal
import socket
import subprocess
import time
import uuid
from pathlib import Path

import pytest
from live_run import EMPTY, PATIENCE_S, LiveRun, eventually, face_frame, from_pipe
from mosquitto_broker import tool

CONFIG = Path(__file__).parents[2] / "config"


def run_under(manager, name, start, *arguments, **variables):
    manager.bind(name.replace("@", "\0"))
    manager.settimeout(PATIENCE_S)
    return LiveRun(start, *arguments, env={**os.environ, "NOTIFY_SOCKET": name, **variables})


def drain(manager):
    states = []
    while not states or states[-1] != b"STOPPING=1":
        states.append(manager.recv(100))
    return states


@pytest.fixture
def manager():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as made:
        yield made


@pytest.mark.parametrize("name", ["notify", f"@saccade-{uuid.uuid4()}"], ids=["path", "abstract"])
def test_frames_and_nothing_else_feed_the_watchdog(start, manager, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    run = run_under(manager, name, start, "-", "--pace", "none", WATCHDOG_USEC="40000")
    run.send(EMPTY)
    assert manager.recv(100) == b"READY=1"
    for _ in range(3):
        assert manager.recv(100) == b"WATCHDOG=1"
        time.sleep(0.1)
        run.send(EMPTY)
    time.sleep(0.1)
    run.finish()
    assert drain(manager) == [b"WATCHDOG=1", b"STOPPING=1"]


def test_broken_frames_do_not_make_it_ready(start, manager, tmp_path):
    (tmp_path / "stills").mkdir()
    (tmp_path / "stills" / "cut.jpg").write_bytes(b"\xff\xd8\xff\xe0 cut short")
    run_under(manager, f"@saccade-{uuid.uuid4()}", start, "stills", WATCHDOG_USEC="40000")
    assert drain(manager) == [b"STOPPING=1"]


def test_the_watchdog_of_another_process_is_left_alone(start, manager, tiny_clip):
    variables = {"WATCHDOG_USEC": "1000", "WATCHDOG_PID": str(os.getpid())}
    run_under(manager, f"@saccade-{uuid.uuid4()}", start, tiny_clip, **variables)
    assert drain(manager) == [b"READY=1", b"STOPPING=1"]


def test_systemd_reads_the_unit_and_the_program_takes_its_flags(
    program, saccade, tiny_clip, tmp_path
):
    unit = (CONFIG / "saccade.service").read_text()
    flags = re.search("^ExecStart=saccade (.*)", unit, re.M)[1]
    (tmp_path / "saccade.ini").write_text(f"source = {tiny_clip}\n")
    saccade(*flags.replace("/etc/", "").replace("/var/lib/saccade/", "").split())
    assert (tmp_path / "report.html").exists()
    (tmp_path / "saccade.ini").write_text(f"source = {tiny_clip}\noutput = faces.jsonl\n")
    for _ in range(2):
        saccade(*flags.replace("/etc/", "").replace("/var/lib/saccade/", "").split())
    assert [path.read_text().count("\n") for path in tmp_path.glob("faces.jsonl*")] == [5, 5]
    (tmp_path / "saccade.service").write_text(unit.replace("=saccade run", f"={program} run"))
    command = [tool("systemd-analyze"), "verify", tmp_path / "saccade.service"]
    verified = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "saccade.service" not in verified.stderr


def test_logs_that_are_moved_away_lose_no_line(start, saccade, portrait, tmp_path):
    run = from_pipe(start, "--output", "faces.jsonl", "--events", "visits.jsonl")
    log = tmp_path / "faces.jsonl"
    with run.showing(face_frame(portrait)):
        for part in range(2):
            eventually(lambda: log.exists() and log.read_text().count("\n") > 5)
            for path in list(tmp_path.glob("*.jsonl")):
                path.rename(f"{path}-{part}")
            run.process.send_signal(signal.SIGUSR1)
        eventually(lambda: log.exists() and log.stat().st_size)
    run.finish()

    def joined(name):
        paths = [*sorted(tmp_path.glob(f"{name}-*")), *tmp_path.glob(name)]
        return [path.read_bytes() for path in paths]

    parts = joined("faces.jsonl")
    assert len(parts) == 3
    for text in (*parts, b"".join(parts)):
        saccade("report", "-", "--report", "report.json", stdin=text)
        report = json.loads((tmp_path / "report.json").read_text())
        assert report["frames"]["total"] == text.count(b"\n")
        assert report["run"]["source"] and not report["log"]["missing_frames"]
    assert report["frames"]["total"] == run.frames_sent
    events = b"".join(joined("visits.jsonl")).splitlines()
    assert [json.loads(line)["event"] for line in events] == ["arrived", "left"]


def test_kept_logs_are_bounded_and_end_with_the_newest_frames(saccade, tiny_clip, tmp_path):
    name = "log[1].jsonl"
    others = [tmp_path / f"{name}{ending}" for ending in (".1", ".000001.gz", ".20260131")]
    for path in others:
        path.write_text("the user's")
    (tmp_path / f"{name}.000007").write_bytes(b"old\n" * 150_000)
    saccade("run", tiny_clip, "--pace=none", "--loop=1000", "--output", name, "--keep-logs=1")
    parts = sorted(set(tmp_path.glob("log*")) - {*others, tmp_path / name})
    assert all(path.exists() for path in others) and parts[0].name > f"{name}.000007"
    texts = [path.read_text() for path in (*parts, tmp_path / name) if path.stat().st_size]
    assert len(parts) == 1 or sum(path.stat().st_size for path in parts) <= 1_000_000
    assert all('"run"' in text.partition("\n")[0] for text in texts)
    frames = [json.loads(line)["frame"] for line in "".join(texts).splitlines()]
    assert frames == list(range(frames[0], 5000))


def test_a_run_that_ends_as_its_log_fills_leaves_a_file_of_that_name(saccade, tiny_clip, tmp_path):
    # The last run is long enough to rotate on a busy machine too.
    for loops in (*range(35, 75), 400):
        log = tmp_path / f"{loops}.jsonl"
        saccade("run", tiny_clip, "--pace=none", "--loop", loops, "--output", log, "--keep-logs=1")
        parts = [*sorted(tmp_path.glob(f"{log.name}.*")), log]
        assert sum(part.read_text().count("\n") for part in parts) == 5 * loops
    assert len(parts) > 1
