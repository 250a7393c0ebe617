"""What `saccade report` lets pass: doubts, baselines, several sources and rotated logs."""

import itertools
import json
import random

import pytest

LIMITS = [("--max-miss-rate", "1"), ("--max-consecutive-misses", "1000")]
STARTED = {"started_utc": "2026-01-02T03:04:05Z", "started_monotonic_us": 5_000_000}


def frames(count, latency_us=5000, boxes=(), run=None, **fields):
    """A flawless run at 50 frames a second with a deadline of 20 ms."""
    lines = [
        {
            "frame": frame,
            "status": "on_time",
            "capture_us": frame * 20000,
            "deadline_us": 20000,
            "latency_us": latency_us,
            "faces": [{"box": box} for box in boxes],
            **fields,
        }
        for frame in range(count)
    ]
    lines[0].update(version=2 if "source" in fields else 1, run={**STARTED, **(run or {})})
    return lines


@pytest.fixture
def save(tmp_path):
    def call(name, lines):
        (tmp_path / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
        return name

    return call


@pytest.fixture
def report(saccade, tmp_path):
    """Returns the run, with its JSON, its HTML, and the text above its first table on one line."""

    def call(*arguments, **options):
        run = saccade("report", *arguments, "--report=r.json", "--report=r.html", **options)
        run.json = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))
        run.html = (tmp_path / "r.html").read_text(encoding="utf-8")
        run.top = " ".join(run.stdout.decode().split("\n  frames   ")[0].split())
        return run

    return call


@pytest.mark.parametrize("limit", [*LIMITS, ("--baseline=a", "--max-regression=9")])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"events": [{"kind": "unaccounted", "message": "it hung up"}]}, "counted: it hung up"),
        ({"latency_us": None}, "without giving a latency"),
        ({"latency_us": -5}, "without giving a latency"),
        (None, "cut short after frame 8"),
    ],
)
def test_what_cannot_be_shown_passes_no_limit(report, save, tmp_path, limit, change, reason):
    lines = frames(10)
    save("a", lines)
    assert "<h1 class=held>" in report("a", *limit).html
    lines[-1].update(change or {})
    log = tmp_path / save("b", lines)
    if not change:
        log.write_bytes(log.read_bytes()[:-9])
    report("b")
    run = report("b", *limit, status=3)
    assert reason in run.stderr
    assert reason in run.top
    assert reason in run.json["doubt"]
    assert "<h1 class=doubtful>Deadline of 20.00 ms not shown to hold" in run.html


def test_a_flood_of_other_events_does_not_hide_unaccounted_frames(report, save):
    lines = frames(2)
    lines[0]["events"] = [{"kind": f"kind {index}"} for index in range(50)]
    lines[1]["events"] = [{"kind": "unaccounted"}]
    report(save("a", lines), *LIMITS[0], status=3)


@pytest.mark.parametrize("deadline_in", ["line", "run"])
def test_latency_outranks_status(report, save, deadline_in):
    lines = frames(4, latency_us=20000, run={"deadline_us": 20000} if deadline_in == "run" else {})
    lines[2]["latency_us"] = 20000.001
    if deadline_in == "run":
        del lines[2]["deadline_us"]
    run = report(save("a", lines), "--max-miss-rate", "0", status=3)
    assert (run.json["frames"]["late"], run.json["log"]["overruled_lines"]) == (1, 1)
    assert "whose latency is past the deadline" in run.top


def test_a_log_of_statuses_alone_is_taken_at_its_word(report, save):
    lines = [{"frame": frame, "status": "on_time"} for frame in range(3)]
    assert "taken on trust" in report(save("a", lines), "--max-miss-rate", "0").top


def test_a_degraded_run_is_not_green_and_says_what_it_cannot_see(report, save):
    run_info = {"model": "built-in", "source": "/dev/video3", "board": "a board"}
    lines = frames(3, boxes=[[0, 0, 9, 70], [0, 0, 9, 90]], run=run_info, level=2, scale=0.25)
    lines[2].update(level=3, scale=0.125, faces=[])
    run = report(save("a", lines), "--max-miss-rate", "0")
    keys = ("level", "faces", "smallest_face_px", "face_floor_px")
    levels = [[level[key] for key in keys] for level in run.json["levels"]]
    assert levels == [[2, 4, 70, 64], [3, 0, None, 128]]
    assert "loses faces under about 128 px" in run.top
    top = run.html[run.html.index("<h1") : run.html.index("<table")]
    assert top.startswith("<h1 class=doubtful>")
    assert all(fact in top for fact in ("/dev/video3", "a board", STARTED["started_utc"]))


LEFT, RIGHT = [0, 0, 100, 100], [500, 0, 100, 100]


@pytest.mark.parametrize(
    ("before", "now", "share"),
    [
        ([LEFT, RIGHT], [RIGHT, LEFT, [900, 0, 9, 9]], 1),
        ([LEFT, RIGHT], [[33, 0, 100, 100], [534, 0, 100, 100]], 0.5),
        ([RIGHT], [[400, 0, 200, 100]], 1),
        ([LEFT, LEFT], [LEFT], 0.5),
        ([LEFT], [], 0),
    ],
)
def test_faces_are_matched_one_to_one(report, save, before, now, share):
    logs = save("new", frames(9, boxes=now)), "--baseline", save("old", frames(9, boxes=before))
    run = report(*logs, "--min-face-match", "95%", status=0 if share == 1 else 3)
    assert run.json["baseline"]["face_match"] == share
    assert "baseline (dotted)" in run.html
    report(*logs, "--min-face-match", share)


def test_a_face_counts_only_in_its_own_frame(report, save):
    before, now = frames(10, boxes=[LEFT]), frames(10, boxes=[LEFT])
    before[0]["faces"], now[1]["faces"] = [], []
    now[2].update(status="dropped")
    del now[3]
    run = report(save("new", now), "--baseline", save("old", before))
    assert run.json["baseline"]["face_match"] == pytest.approx(6 / 9)


def test_a_baseline_without_faces_shows_nothing(report, save):
    run = report(save("a", frames(9)), "--baseline=a", "--min-face-match=1%", status=3)
    assert "no face to find again" in run.stderr


@pytest.mark.parametrize(("source", "status"), [("clip.y4m", 3), ("/dev/video0", 0), ("-", 0)])
def test_going_blind_on_the_same_file_is_a_regression(report, save, source, status):
    save("old", frames(9, boxes=[LEFT], run={"source": source}))
    save("new", frames(9, run={"source": source}))
    run = report("new", "--baseline=old", "--max-regression=10%", status=status)
    assert "found no face" in run.top


@pytest.mark.parametrize(
    ("before", "now", "status"), [(180, 3, 3), (3, 180, 3), (60, 58, 0), (900, 100, 0)]
)
def test_too_few_frames_cannot_be_compared(report, save, before, now, status):
    logs = save("new", frames(now)), "--baseline", save("old", frames(before))
    assert ("too few" in report(*logs, "--max-regression=10%", status=status).top) == bool(status)


def test_frames_missing_from_the_log_are_a_regression(report, save):
    lines = frames(20)
    logs = save("new", lines[:5] + lines[9:]), "--baseline", save("old", lines)
    assert "missing from the log" in report(*logs, "--max-regression=10%", status=3).stderr


def test_conditions_that_differ_are_warned_of(report, save):
    save("old", frames(9, run={"min_score": 0.6, "saccade": "1"}))
    later = {"started_utc": "2027", "started_monotonic_us": 1, "saccade": "2", "new_key": 1}
    same = report(save("new", frames(9, run={"min_score": 0.6, **later})), "--baseline=old")
    assert "Warning" not in same.top
    run = report(save("new", frames(9, run={"min_score": 0.9, **later})), "--baseline=old")
    assert run.top.endswith("the conditions differ from the baseline's: min_score.")
    assert set(run.json["baseline"]["differences"]) == {"min_score", "saccade", "new_key"}


def test_faces_are_matched_within_each_source(report, save):
    door, yard = frames(9, boxes=[LEFT], source="door"), frames(9, boxes=[RIGHT], source="yard")
    door[0]["source_index"], yard[0]["source_index"] = 1, 0
    empty = frames(9, source="empty")
    save("old", door + yard + empty)
    report(save("new", empty + yard + door), "--baseline=old", "--min-face-match=1")
    blind = save("new", door + frames(9, boxes=[LEFT], source="yard") + empty)
    assert "source yard:" in report(blind, "--baseline=old", "--min-face-match=.1", status=3).stderr


def test_the_trace_has_a_group_for_each_source_on_one_clock(saccade, save):
    door = frames(2, source="door")
    yard = frames(2, source="yard", run={"started_monotonic_us": 5_000_700})
    trace = saccade("report", save("a", door + yard), "--trace", "-").stdout
    events = json.loads(trace)["traceEvents"]
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    starts = [(names[e["pid"]], e["ts"] - 5_000_000) for e in events if e["ph"] == "b"]
    assert starts == [("door", 0), ("door", 20000), ("yard", 700), ("yard", 20700)]


def test_a_log_of_too_many_sources_is_refused(saccade, save):
    lines = [frames(1, source=f"cam{index}")[0] for index in range(65)]
    saccade("report", save("a", lines[:64]))
    assert "line 65 names a 65th source" in saccade("report", save("a", lines), status=1).stderr


def rotate(lines, cuts):
    """Splits a log as a reopen does: each source's first line in a part has its `run` again."""
    firsts = {line.get("source"): line for line in lines if "run" in line}
    parts = []
    for start, end in zip([0, *cuts], [*cuts, len(lines)]):
        due, part = dict(firsts), []
        for line in lines[start:end]:
            first = due.pop(line.get("source"), {})
            repeated = {
                key: first[key] for key in ("version", "source_index", "run") if key in first
            }
            part.append({**line, **repeated})
        parts.append(part)
    return parts


@pytest.mark.parametrize("seed", range(9))
def test_the_parts_of_a_log_give_its_report_in_any_order(report, save, seed):
    generator = random.Random(seed)
    runs = [frames(12, source=f"cam{index}") for index in range(seed % 3 + 1)]
    for index, run in enumerate(runs):
        run[0]["source_index"] = index
    runs = runs if seed % 3 else [frames(12)]
    turns = [run for run in runs for _ in run]
    generator.shuffle(turns)
    lines = [{**run.pop(0), "latency_us": generator.randrange(19000)} for run in turns]
    parts = rotate(lines, sorted(generator.choices(range(len(lines)), k=5)))
    names = [save(f"a.{index}", part) for index, part in enumerate(parts)]
    generator.shuffle(names)
    assert report(*names).json == report(save("whole", lines)).json


def test_a_part_alone_counts_only_its_own_frames(report, save, tmp_path):
    first, middle, last = map(save, "abc", rotate(frames(30), [10, 25]))
    run = report(middle, "--max-miss-rate", "0")
    assert (run.json["frames"]["total"], run.json["log"]["missing_frames"]) == (15, 0)
    assert "starts at frame 10: it is one part of a longer run" in run.top
    holed = report(last, first, "--max-miss-rate", "0", status=3)
    assert holed.json["log"]["missing_frames"] == 15
    piped = report(last, "-", first, "--max-miss-rate=0", stdin=(tmp_path / middle).read_bytes())
    assert piped.json["frames"]["total"] == 30


def test_lines_lost_at_the_start_of_a_part_are_still_missing(report, save):
    part = rotate(frames(30), [10])[1]
    part[0]["events"] = [{"kind": "log_gap", "count": 4}]
    assert report(save("a", part)).json["log"]["missing_frames"] == 4


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"started_utc": "2027"}, "different runs"),
        ({"name": "b"}, "sources"),
        (None, "same frames"),
    ],
)
def test_logs_that_are_not_parts_of_one_run_are_refused(saccade, save, change, words):
    other = rotate(frames(20, run=change), [10 if change else 5])[1]
    for names in itertools.permutations([save("a", frames(10)), save("b", other)]):
        stderr = saccade("report", *names, status=2).stderr
        assert words in stderr
        assert "--baseline" in stderr


def test_no_output_overwrites_a_part(saccade, save):
    names = [save(f"{index}.json", part) for index, part in enumerate(rotate(frames(4), [2]))]
    assert "overwrite" in saccade("report", *names, "--report", names[1], status=2).stderr


@pytest.mark.parametrize("arguments", [["a\x1b[2J\x9b"], ["a", "--\x1b[2J\x9b"]])
def test_control_bytes_in_an_error_stay_off_the_terminal(saccade, arguments):
    stderr = saccade("report", *arguments, status=len(arguments)).stderr
    assert "?[2J?" in stderr
    assert not {"\x1b", "\x9b"} & set(stderr)


def test_a_log_that_ends_in_an_outage_says_so_and_counts_it(report, save):
    lines = frames(200)
    for line in lines[50:]:
        line.update(status="dropped", cause="source_lost", latency_us=None)
    run = report(save("a", lines), "--max-miss-rate", "5%", status=3)
    assert "it ends in an outage: no frame came in the last 3.00 s" in run.top
    assert run.json["open_outage_us"] == 3_000_000
    assert report(save("b", lines + frames(201)[200:])).json["open_outage_us"] is None


@pytest.mark.parametrize("limit", LIMITS)
def test_a_source_with_no_line_in_a_shared_log_passes_no_limit(report, save, limit):
    door, yard = frames(9, source="door"), frames(9, source="yard")
    door[0]["source_count"] = yard[0]["source_count"] = 2
    report(save("both", door + yard), *limit)
    assert "no line of 1 of the sources" in report(save("one", door), *limit, status=3).top


@pytest.mark.parametrize(("backend", "warned"), [("cuda", True), ("cpu", False)])
def test_another_process_on_the_gpu_is_told(report, save, backend, warned):
    lines = frames(4, run={"backend": backend})
    for line, others in zip(lines, (0, 0, 2, 0)):
        line["telemetry"] = {"other_gpu_processes": others}
    run = report(save("a", lines))
    assert ("another process had the GPU in 1 of 4 readings" in run.top) == warned
    assert run.json["telemetry"]["gpu_shared"] == 0.25
