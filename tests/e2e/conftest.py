import json
import os
import random
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

PORTRAIT = Path("/usr/lib/python3/dist-packages/imageio/resources/images/astronaut.png")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")
    config.addinivalue_line("markers", "managed: allocates real managed memory")
    known = Path(__file__).resolve().parents[1] / "support/leaks.supp"
    os.environ.setdefault(
        "LSAN_OPTIONS", f"suppressions={known}:print_suppressions=0:intercept_tls_get_addr=0"
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """A skip because the program lacks what it was built with is a failure."""
    report = (yield).get_result()
    reason = str(report.longrepr).upper() if report.skipped else ""
    for feature in os.environ.get("SACCADE_BUILT_WITH", "").split():
        if re.search(rf"(PROGRAM|BUILD) HAS NO (--)?{feature}", reason):
            report.outcome, report.longrepr = "failed", f"{feature} was built in: {reason}"


@dataclass
class Run:
    status: int
    stdout: bytes
    stderr: str

    @property
    def log(self):
        return [json.loads(line) for line in self.stdout.decode().split("\n") if line]


@pytest.fixture(scope="session")
def program():
    path = os.environ.get("SACCADE_PROGRAM")
    if not path:
        pytest.skip("SACCADE_PROGRAM does not name the program")
    return str(Path(path).resolve())


@pytest.fixture
def saccade(program, tmp_path):
    """Runs the program in tmp_path, and checks its exit status."""

    def call(*arguments, status=0, stdin=b""):
        command = [program, *map(str, arguments)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=tmp_path, timeout=300, check=False
        )
        run = Run(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
        assert run.status == status, run.stderr
        return run

    return call


@pytest.fixture
def start(program, tmp_path):
    """Starts the program in tmp_path with three pipes, and kills it if the test leaves it."""
    started = []

    def call(*arguments, **options):
        for stream in ("stdin", "stdout", "stderr"):
            options.setdefault(stream, subprocess.PIPE)
        command = [program, *map(str, arguments)]
        started.append(subprocess.Popen(command, cwd=tmp_path, **options))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def wait_until():
    """Waits for something that must happen, however slow the machine."""

    def call(condition):
        limit_s = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < limit_s
            time.sleep(0.01)

    return call


@pytest.fixture
def tiny_clip(tmp_path):
    """clip.y4m: five gray frames of noise, 32x24, at 100 frames a second."""
    noise, size = random.Random(1), 32 * 24
    frames = b"".join(
        b"FRAME\n" + noise.getrandbits(8 * size).to_bytes(size, "little") for _ in range(5)
    )
    path = tmp_path / "clip.y4m"
    path.write_bytes(b"YUV4MPEG2 W32 H24 F100:1 Cmono XCOLORRANGE=FULL\n" + frames)
    return path


@pytest.fixture
def detect(saccade):
    """Runs a source unpaced, and returns its frame log."""

    def call(source, *options, stdin=b""):
        return saccade("run", source, "--pace", "none", "--output", "-", *options, stdin=stdin).log

    return call


@pytest.fixture(scope="session")
def portrait():
    """A 512x512 colour picture with one face, centred near (225, 120)."""
    image = pytest.importorskip("PIL.Image")
    path = Path(os.environ.get("SACCADE_PORTRAIT", PORTRAIT))
    if not path.exists():
        pytest.skip("the picture in python3-imageio is missing")
    return image.open(path).convert("RGB")


@pytest.fixture(scope="session")
def test_data():
    path = Path(os.environ.get("SACCADE_TEST_DATA", ""))
    if not (path / "models").is_dir():
        pytest.skip("SACCADE_TEST_DATA does not name the test data")
    return path.resolve()
