"""What the shipped unit and logrotate file rely on. A socket of the test's stands for systemd."""

import gzip
import json
import os
import re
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
    (tmp_path / "saccade.service").write_text(unit.replace("=saccade run", f"={program} run"))
    command = [tool("systemd-analyze"), "verify", tmp_path / "saccade.service"]
    verified = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "saccade.service" not in verified.stderr


def test_logrotate_loses_no_line(start, saccade, portrait, tmp_path):
    logrotate = tool("logrotate")
    tmp_path.chmod(0o755)
    run = from_pipe(start, "--output", "faces.jsonl", "--events", "visits.jsonl")
    rules = (CONFIG / "saccade.logrotate").read_text().replace("/var/lib/saccade", str(tmp_path))
    rules, signals = re.subn("systemctl kill.*", f"kill -USR1 {run.process.pid}", rules)
    assert signals == 1
    (tmp_path / "rules").write_text(rules)
    (tmp_path / "rules").chmod(0o644)
    log = tmp_path / "faces.jsonl"
    with run.showing(face_frame(portrait)):
        for _ in range(2):
            time.sleep(1)  # the names have the second in them
            eventually(lambda: log.exists() and log.stat().st_size)
            subprocess.run([logrotate, "-f", "-s", "state", "rules"], cwd=tmp_path, check=True)
        eventually(lambda: log.exists() and log.stat().st_size)
    run.finish()

    def joined(name):
        paths = [*sorted(tmp_path.glob(f"{name}-*")), *tmp_path.glob(name)]
        unpack = {".gz": gzip.decompress}
        return [unpack.get(path.suffix, bytes)(path.read_bytes()) for path in paths]

    parts = joined("faces.jsonl")
    assert len(parts) == 3 and len(list(tmp_path.glob("faces.jsonl-*.gz"))) == 1
    for text in (*parts, b"".join(parts)):
        saccade("report", "-", "--report", "report.json", stdin=text)
        report = json.loads((tmp_path / "report.json").read_text())
        assert report["frames"]["total"] == text.count(b"\n")
        assert report["run"]["source"] and not report["log"]["missing_frames"]
    assert report["frames"]["total"] == run.frames_sent
    events = b"".join(joined("visits.jsonl")).splitlines()
    assert [json.loads(line)["event"] for line in events] == ["arrived", "left"]
