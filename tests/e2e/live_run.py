"""A run that goes on while a test looks at it, with a camera that the test points."""

import contextlib
import http.client
import json
import re
import signal
import socket
import subprocess
import threading
import time

import pytest

SIDE = 128
HEADER = f"YUV4MPEG2 W{SIDE} H{SIDE} F10:1 Cmono XCOLORRANGE=FULL\n".encode()
EMPTY = b"FRAME\n" + bytes([128]) * (SIDE * SIDE)
# By the frames' own time, enough for a visit to begin or end.
FRAMES_TO_SETTLE = 60
PATIENCE_S = 120
LIGHT = ("--backend", "cpu", "--threads", "1")


def face_frame(portrait):
    return b"FRAME\n" + portrait.crop((97, 0, 353, 256)).resize((SIDE, SIDE)).convert("L").tobytes()


def write_visit(path, portrait):
    """A clip in which somebody comes and goes."""
    path.write_bytes(HEADER + face_frame(portrait) * 20 + EMPTY * FRAMES_TO_SETTLE)
    return path


def skip_unless_built(saccade, clip, flag):
    refusal = saccade("run", clip, flag, "wrong://", status=2).stderr
    if "this build" in refusal:
        pytest.skip(f"the program has no {flag}")


def eventually(condition):
    limit_s = time.monotonic() + PATIENCE_S
    while not (outcome := condition()):
        assert time.monotonic() < limit_s
        time.sleep(0.02)
    return outcome


class Lines:
    """Gathers the lines of a pipe."""

    def __init__(self, pipe):
        self.lines = []
        self.reader = threading.Thread(target=self._read, args=(pipe,), daemon=True)
        self.reader.start()

    def _read(self, pipe):
        with contextlib.suppress(ValueError):
            for line in pipe:
                self.lines.append(line.decode(errors="replace").rstrip("\n"))

    @property
    def text(self):
        return "\n".join(self.lines)


class LiveRun:
    def __init__(self, start, *arguments, **options):
        options.setdefault("stdout", subprocess.DEVNULL)
        self.process = start("run", *arguments, *LIGHT, **options)
        self.stderr = Lines(self.process.stderr)
        self.frames_sent = 0

    def hear(self, pattern):
        """Waits for the run to say it."""

        def look():
            has_ended = not self.stderr.reader.is_alive()
            found = re.search(pattern, self.stderr.text)
            assert found or not has_ended, self.stderr.text
            return found

        return eventually(look)

    def send(self, frame, count=1):
        self.process.stdin.write((b"" if self.frames_sent else HEADER) + frame * count)
        self.process.stdin.flush()
        self.frames_sent += count

    @contextlib.contextmanager
    def showing(self, frame):
        """Sends the frame again and again meanwhile."""
        done = threading.Event()

        def repeat():
            while not done.wait(0.05):
                self.send(frame)

        sender = threading.Thread(target=repeat, daemon=True)
        sender.start()
        try:
            yield
        finally:
            done.set()
            sender.join()

    def finish(self):
        if self.frames_sent:
            self.process.stdin.close()
        else:
            self.process.send_signal(signal.SIGTERM)
        status = self.process.wait(PATIENCE_S)
        self.stderr.reader.join()
        assert status == 0, self.stderr.text

    @property
    def port(self):
        return int(self.hear(r"http://127\.0\.0\.1:(\d+)/")[1])

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE_S)

    def open(self, path, method="GET", headers=None, body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)
        connection.request(method, path, body, {"Connection": "close", **(headers or {})})
        return connection.getresponse()

    def status_of(self, path, **options):
        with self.open(path, **options) as response:
            return response.status

    def get(self, path, **options):
        with self.open(path, **options) as response:
            assert response.status == 200
            return response.read()

    def json(self, path):
        return json.loads(self.get(path))

    def metric(self, sample):
        found = re.search(f"^{re.escape(sample)} (.*)$", self.get("/metrics").decode(), re.M)
        return float(found[1])


def from_pipe(start, *arguments, **options):
    """A run that takes the frames that the test sends, and loses none. It has had one."""
    run = LiveRun(start, "-", "--pace", "none", "--deadline", "1s", *arguments, **options)
    run.send(EMPTY)
    return run


def visit_lines(source, number, utc, **more):
    """A visit as an events file of 0.1.0 has it."""
    seen = {"utc": utc, "frame": 1, "media_us": 0}
    best = {**seen, "box": [1, 2, 30, 40], "score": 0.9, "quality": 0.5, "landmarks": [[1, 2]] * 5}
    event = {"event": "arrived", "source": source, "id": number, **seen, "zones": [], "best": best}
    left = {**event, "event": "left", "arrived_utc": utc, "duration_s": 2.5, **more}
    return "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in (event, left))


def write_sources(path, names, clip):
    sections = "".join(f"[source {name}]\nsource = {clip}\n" for name in names)
    path.write_text(f"version = 2\nloop = 0\n{sections}", encoding="utf-8")
    return path
