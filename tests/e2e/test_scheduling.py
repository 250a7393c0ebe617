"""`saccade run` under overload, blocked outputs, signals and denied priority."""

import fcntl
import json
import os
import resource
import shutil
import signal
import subprocess
import termios
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("tiny_clip")

ENDLESS = ["run", "clip.y4m", "--loop", "0", "--backend", "cpu"]
TOO_FAST = ["--pace", "100000"]


@pytest.fixture
def report(tmp_path):
    return lambda name="r.json": json.loads((tmp_path / name).read_text())


@pytest.fixture
def count_lines(tmp_path):
    path = tmp_path / "log"
    return lambda: path.read_bytes().count(b"\n") if path.exists() else 0


@pytest.fixture
def assert_complete(saccade, tmp_path, count_lines, report):
    """The file `log` has every frame, and gives the very report that the run left in r.json."""

    def call():
        saccade("report", "log", "--report", "later.json")
        assert (tmp_path / "later.json").read_bytes() == (tmp_path / "r.json").read_bytes()
        assert report()["frames"]["total"] == count_lines() > 0
        assert not any(report()["log"].values())

    return call


@pytest.fixture
def small_pipe():
    """Gives the end to write to, and a check that the pipe can take no second block."""
    reader, writer = os.pipe()
    fcntl.fcntl(writer, 1031, 4096)  # F_SETPIPE_SZ, which Python 3.8 does not name
    yield writer, lambda: any(fcntl.ioctl(reader, termios.FIONREAD, bytes(4)))
    os.close(reader)
    os.close(writer)


def total_of(kind, report):
    return sum(total["count"] for total in report["event_totals"] if total["kind"] == kind)


@pytest.mark.parametrize("policy", ["drop", "degrade", "queue"])
def test_overload_accounts_for_every_frame(saccade, report, assert_complete, policy):
    options = ["--on-overload", policy, "--gate", "off", "--output", "log", "--report", "r.json"]
    saccade(*ENDLESS, *TOO_FAST, "--frames", 150, *options)
    assert_complete()
    frames = report()["frames"]
    assert frames["total"] == 150 == frames["on_time"] + frames["late"] + frames["dropped"]
    assert policy != "queue" or frames["dropped"] == 0
    assert sum(report()["causes"].values()) == 150 - frames["on_time"]


@pytest.mark.parametrize(("deadline", "level"), [("1h", 0), ("1ns", 4)])
def test_the_log_says_which_level_a_frame_got(detect, deadline, level):
    log = detect("clip.y4m", "--on-overload", "degrade", "--deadline", deadline)
    scale = log[0]["run"]["levels"][level]
    assert {(line["level"], line["scale"]) for line in log} == {(level, scale)}
    assert not any("plan" in line["stages_us"] for line in log)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("pace", ["none", "2000"])
def test_a_signal_leaves_complete_outputs(
    start, wait_until, count_lines, assert_complete, report, number, pace
):
    process = start(*ENDLESS, "--pace", pace, "--output=log", "--report=r.json", "--trace=t.json")
    wait_until(lambda: count_lines() > 5)
    process.send_signal(number)
    assert process.wait() == 0
    assert b"Deadline" in process.stderr.read()
    assert report("t.json")["traceEvents"]
    assert_complete()


@pytest.mark.parametrize("pace", ["none", "recorded", "live"])
def test_a_signal_ends_a_wait_for_input(
    start, tiny_clip, wait_until, count_lines, assert_complete, pace
):
    process = start("run", "-", "--pace", pace, "--output", "log", "--report", "r.json")
    os.write(process.stdin.fileno(), tiny_clip.read_bytes() + b"FRAME\nhalf")
    wait_until(lambda: count_lines() == 5)
    process.terminate()
    assert process.wait() == 0
    assert_complete()
    assert count_lines() == 5


@pytest.mark.parametrize("pace", ["none", "live"])
def test_a_duration_ends_a_silent_stream(start, tiny_clip, assert_complete, pace):
    process = start(
        "run", "-", "--pace", pace, "--duration=50ms", "--output=log", "--report=r.json"
    )
    os.write(process.stdin.fileno(), tiny_clip.read_bytes())
    assert process.wait() == 0
    assert_complete()


def test_a_notice_arrives_while_no_frame_does(start, tiny_clip):
    process = start("run", "-", "--backend", "cpu", "--cpus", "1023")
    os.write(process.stdin.fileno(), tiny_clip.read_bytes())
    assert b"the chosen CPUs were denied" in process.stderr.readline()
    assert process.poll() is None


def test_a_closed_pipe_ends_the_run_with_its_other_outputs(start, assert_complete):
    process = start(*ENDLESS, "--annotate", "-", "--output", "log", "--report", "r.json")
    assert process.stdout.read(2) == b"\xff\xd8"
    process.stdout.close()
    assert process.wait() == 1
    assert b"standard output: Broken pipe" in process.stderr.read()
    assert_complete()


def test_a_signal_ends_a_wait_for_a_reader(start, small_pipe, wait_until, report):
    writer, is_blocked = small_pipe
    crowd = ["--min-score", "0", "--nms-iou", "1", "--scale", "2"]
    process = start(*ENDLESS, *crowd, "--pace=none", "--output=-", "--report=r.json", stdout=writer)
    wait_until(is_blocked)
    process.terminate()
    assert process.wait() == 1
    assert b"its reader takes nothing" in process.stderr.read()
    assert report()["frames"]["total"] > 0


def test_a_killed_runs_log_file_is_readable(start, saccade, wait_until, count_lines, report):
    process = start(*ENDLESS, *TOO_FAST, "--output", "log")
    wait_until(lambda: count_lines() > 100)
    process.kill()
    process.wait()
    saccade("report", "log", "--report", "r.json")
    assert report()["frames"]["total"] >= count_lines() > 100


def test_a_blocked_log_has_a_marked_gap_and_holds_nothing_up(start, tmp_path, wait_until, report):
    """Damaged frames make long lines quickly, even on a slow build."""
    folder = tmp_path.joinpath(*["long" * 50] * 10)
    folder.mkdir(parents=True)
    (folder / "good.pgm").write_bytes(b"P5 8 8 255\n" + bytes(64))
    for index in range(99):
        (folder / f"{index}.pgm").write_bytes(b"P5 8 8 255\n")
    options = ["--loop", 60, "--on-overload", "queue", "--output", "-", "--report", "r.json"]
    process = start("run", folder, *TOO_FAST, *options)
    wait_until((tmp_path / "r.json").exists)
    assert report()["frames"]["total"] == 6000
    written, _ = process.communicate()
    assert process.returncode == 0
    assert len(written) < 9 << 20
    log = [json.loads(line) for line in written.splitlines()]
    assert log[-1]["frame"] == 5999
    for before, line in zip(log, log[1:]):
        gaps = [event["count"] for event in line.get("events", []) if event["kind"] == "log_gap"]
        assert sum(gaps) == line["frame"] - before["frame"] - 1
    assert total_of("log_gap", report()) == 6000 - len(log) > 0


def test_blocked_pictures_are_counted_and_hold_nothing_up(start, tmp_path, wait_until, report):
    options = ["--on-overload", "queue", "--annotate", "-", "--report", "r.json"]
    process = start(*ENDLESS, *TOO_FAST, "--frames", 200, *options)
    wait_until((tmp_path / "r.json").exists)
    pictures, summary = process.communicate()
    assert process.returncode == 0
    assert report()["frames"]["dropped"] == 0
    assert total_of("picture_lost", report()) == 200 - pictures.count(b"\xff\xd8\xff") > 0
    assert b"pictures" in summary


def test_an_unpaced_run_waits_for_its_pictures(saccade):
    pictures = saccade(*ENDLESS, "--pace", "none", "--frames", 100, "--annotate", "-").stdout
    assert pictures.count(b"\xff\xd8\xff") == 100


def give_up_limits():
    resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (0, 0))


def test_denied_real_time_is_explained_and_recorded(program, tiny_clip):
    unprivileged = ["setpriv", "--bounding-set=-sys_nice,-ipc_lock"] if os.getuid() == 0 else []
    if unprivileged and not shutil.which("setpriv"):
        pytest.skip("root needs setpriv to give up its privileges")
    options = ["--realtime", "50", "--lock-memory", "--output", "-"]
    command = [*unprivileged, program, "run", tiny_clip, *options]
    done = subprocess.run(command, capture_output=True, preexec_fn=give_up_limits, check=False)
    if done.stderr.startswith(b"setpriv"):
        pytest.skip(done.stderr.decode())
    assert done.returncode == 0
    log = [json.loads(line) for line in done.stdout.splitlines()]
    scheduling = log[0]["run"]["scheduling"]
    assert (len(log), scheduling["policy"], scheduling["priority"]) == (5, "other", 0)
    assert b"LimitRTPRIO" in done.stderr
    assert "LimitRTPRIO" in log[0]["events"][0]["message"]
    # The sanitizers replace mlockall with a call that always succeeds.
    if b"san.so" not in Path(program).read_bytes():
        assert not scheduling["memory_locked"]
        assert b"LimitMEMLOCK" in done.stderr


def test_granted_real_time_is_for_the_deadline_path_alone(start, wait_until, count_lines):
    if not shutil.which("chrt") or subprocess.run(["chrt", "-f", "3", "true"]).returncode:
        pytest.skip("SCHED_FIFO is not granted here")
    process = start(*ENDLESS, "--pace", 10, "--realtime", 2, "--threads", 2, "--output", "log")
    wait_until(count_lines)
    priorities = {
        (task / "comm").read_text().strip(): os.sched_getparam(int(task.name)).sched_priority
        for task in Path(f"/proc/{process.pid}/task").iterdir()
    }
    assert os.sched_getparam(process.pid).sched_priority == 2
    assert [priorities[f"saccade-{name}"] for name in ("capture", "worker", "writer")] == [3, 2, 0]


def test_the_cpus_in_force_are_recorded(saccade):
    cpu = min(os.sched_getaffinity(0))
    run = saccade("run", "clip.y4m", "--cpus", f"{cpu},1023", "--output", "-")
    assert run.log[0]["run"]["scheduling"]["cpus"] == str(cpu)
    assert f"only {cpu} can be used" in run.stderr
