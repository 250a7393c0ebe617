"""The Python package, from the build folder."""

import ctypes.util
import gc
import itertools
import json
import logging
import os
import pickle
import random
import shutil
import subprocess
import sys
import threading
import time
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from adapters import DOCS, assert_same_as_logged, examples, sanitizers, write_clip

CPU = {"backend": "cpu", "threads": 1}


@pytest.fixture(scope="module")
def folder(program):
    if sanitizers(program):
        pytest.skip("Python cannot load a sanitized library")
    return Path(program).parent / "python"


@pytest.fixture(scope="module")
def package(folder):
    sys.path.insert(0, str(folder))
    import saccade

    return saccade


@pytest.fixture
def script(folder, tmp_path):
    """Starts Python on some code, in tmp_path."""
    started = []

    def call(code, **options):
        command = [sys.executable, "-B", "-u", "-X", "faulthandler", "-c", code]
        options.update(cwd=tmp_path, env={**os.environ, "PYTHONPATH": str(folder)}, text=True)
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, **options))
        return started[-1]

    yield call
    for process in started:
        with process:
            process.kill()


def output_of(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0, output
    return output


@pytest.fixture(scope="module")
def small(portrait):
    return portrait.resize((256, 256)).crop((32, 0, 192, 128))


@pytest.fixture(scope="module")
def bgr(small):
    return np.ascontiguousarray(np.asarray(small)[..., ::-1])


@pytest.fixture
def detector(package):
    with package.Detector(**CPU) as made:
        yield made


@pytest.fixture
def clip(portrait, tmp_path):
    return write_clip(tmp_path / "clip.y4m", portrait)


def brief(faces):
    return [(face.box, face.score, face.id) for face in faces]


def test_structs_and_constants_are_the_headers(package, tmp_path):
    abi, checks = package._abi, []
    for name, value in vars(abi).items():
        if name.isupper() and isinstance(value, int):
            checks.append(f"SACCADE_{name} == {value}")
        elif isinstance(value, type) and hasattr(value, "_fields_"):
            struct = "saccade" + "".join("_" + c.lower() if c.isupper() else c for c in name)
            relation = ">=" if name == "Result" else "=="  # it may grow at its end
            checks.append(f"sizeof({struct}) {relation} {ctypes.sizeof(value)}")
            for field, _ in value._fields_:
                checks.append(f"offsetof({struct}, {field}) == {getattr(value, field).offset}")
    assert len(checks) > 100
    lines = "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    (tmp_path / "abi.c").write_text("#include <saccade/saccade.h>\n" + lines)
    headers = [f"-I{DOCS.parent}/{part}/include" for part in ("platform", "pipeline")]
    subprocess.run(["cc", "-fsyntax-only", *headers, tmp_path / "abi.c"], check=True)


def test_an_array_gives_the_command_lines_faces(detector, detect, small, bgr, tmp_path):
    bgr.tofile(str(tmp_path / "one.raw"))
    log = detect("one.raw", "--size", "160x128", "--format", "BGR", "--backend", "cpu")
    (face,) = detector.detect(bgr)
    assert_same_as_logged([[(face.box, face.score, 1)]], log)
    logged = log[0]["faces"][0]
    assert np.array(face.landmarks) == pytest.approx(np.array(logged["landmarks"]), abs=0.06)
    for name in ("sharpness", "yaw", "roll", "quality"):
        assert getattr(face, name) == pytest.approx(logged[name], abs=0.06)
    assert detector.detect(small) == detector.detect(np.asarray(small), "rgb") == [face]
    assert detector.detect(np.dstack([bgr, bgr[..., 0]])) == [face]


def test_arrays_of_one_shape_are_not_mixed_up(detector, bgr):
    frozen = bgr.copy()
    frozen.flags.writeable = False
    images = [bgr, np.zeros_like(bgr), frozen, np.asfortranarray(bgr), bgr.copy()]
    assert [len(detector.detect(image)) for image in images] == [1, 0, 1, 1, 1]
    assert detector.detect(bgr, "rgb") != detector.detect(bgr)


def test_any_strides_give_the_same_faces(detector, bgr):
    chance = random.Random(15)
    for picture in (bgr, bgr[..., 1].copy(), bgr[..., 1:2].copy()):
        expected = detector.detect(picture)
        assert expected
        for _ in range(12):
            order = chance.sample(range(picture.ndim), picture.ndim)
            if chance.random() < 0.5:
                order.sort()
            steps = [chance.choice([1, 1, 1, 2, -1]) for _ in order]
            sizes = [
                size * abs(step) + chance.randrange(2) for size, step in zip(picture.shape, steps)
            ]
            store = np.zeros([sizes[axis] for axis in order], np.uint8).transpose(np.argsort(order))
            view = store[tuple(slice(None, None, step) for step in steps)]
            view = view[tuple(map(slice, picture.shape))]
            view[...] = picture
            assert detector.detect(view) == expected, view.strides
    assert detector.detect(np.broadcast_to(np.uint8(9), (64, 64, 3))) == []


@pytest.mark.parametrize("name", ["i420", "nv12", "yuyv", "gray16"])
def test_other_formats_find_the_face(detector, bgr, name):
    luma = bgr[..., 1]
    flat = np.full_like(luma, 128)
    planar = np.vstack([luma, flat[:64]])
    image = {"yuyv": np.dstack([luma, flat]), "gray16": luma.astype("<u2") * 257}.get(name, planar)
    result = detector.process(image, name.replace("16", ""))
    assert (result.width, result.height) == (160, 128)
    assert [face.box for face in result.faces] == [
        pytest.approx(detector.detect(luma)[0].box, abs=4)
    ]


@pytest.mark.parametrize(
    ("image", "name", "words"),
    [
        (None, None, "is None"),
        ("photo.png", None, "saccade.open"),
        (np.zeros((8, 8), np.float32), None, "not float32"),
        (np.zeros((3, 64, 64), np.uint8), None, r"not \(3, 64, 64\)"),
        (np.zeros((0, 8), np.uint8), None, "8x0 is empty"),
        (np.broadcast_to(np.uint8(0), (10**6, 10**6)), None, "past the limit"),
        (np.zeros((8, 8, 2), np.uint8), None, "name the format"),
        (np.zeros((8, 8), np.uint8), "rgb", "rgb has 3 channels"),
        (np.zeros((8, 8), np.uint8), "nv12", "3 / 2"),
        (np.zeros((8, 8), np.uint8), "cmyk", "one of gray"),
        (np.zeros((8, 8, 3), np.uint16), None, "only gray"),
    ],
)
def test_a_wrong_image_is_refused_and_not_counted(package, detector, bgr, image, name, words):
    with pytest.raises(package.UsageError, match=words):
        detector.detect(image, name)
    assert detector.process(bgr).frame == 0


def test_a_cuda_tensor_needs_the_cuda_back_end(package, detector):
    class Tensor:
        def __init__(self):
            self.__cuda_array_interface__ = {"shape": (8, 8), "typestr": "|u1", "data": (8, False)}

    with pytest.raises(package.Error, match="CUDA"):
        detector.detect(Tensor())


def test_the_deadline_runs_from_the_capture(package, bgr):
    with package.Detector(deadline=timedelta(seconds=100), **CPU) as detector:
        detector.prepare(bgr)
        result = detector.process(bgr, monotonic_ns=time.monotonic_ns() - 10**9)
        with pytest.raises(ValueError, match="nanoseconds"):
            detector.process(bgr, monotonic_ns=time.monotonic())
    assert result.deadline_ns == 100 * 10**9 and result.latency_ns > 10**9
    assert sum(result.stages_ns.values()) == result.latency_ns
    assert pickle.loads(pickle.dumps(result)) == result
    assert detector.report().counts == {"on_time": 1, "late": 0, "dropped": 0, "failed": 0}


def test_sources_give_the_command_lines_faces_and_visits(package, detect, clip, tmp_path):
    log = detect(clip, "--backend", "cpu", "--events", "events.jsonl")
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    sources = {"door": {"source": clip, "deadline": "7s"}, "yard": str(clip)}
    pipeline = package.open(sources, pace="none", deadline="9s", **CPU)
    results = list(pipeline)
    assert pipeline.sources == ["door", "yard"] and pipeline.backend == "cpu"
    visits = [visit for result in results for visit in result.visits] + pipeline.last_visits
    for name, seconds in (("door", 7), ("yard", 9)):
        own = [result for result in results if result.source == name]
        assert_same_as_logged([brief(result.faces) for result in own], log)
        assert {result.deadline_ns for result in own} == {seconds * 10**9}
        seen = [(visit.event, visit.id) for visit in visits if visit.source == name]
        assert seen == [(event["event"], event["id"]) for event in events] != []
        assert pipeline.report().data["sources"][name]["frames"]["total"] == len(log)


def test_reports_are_the_programs(package, clip, tmp_path):
    paths = {"output": tmp_path / "log.jsonl", "report": [tmp_path / "a.json", tmp_path / "a.txt"]}
    with package.open(clip, pace="none", **paths, **CPU) as pipeline:
        list(pipeline)
    assert pipeline.report().text == (tmp_path / "a.txt").read_text()
    package.load_report(paths["output"]).save(tmp_path / "b.json")
    assert (tmp_path / "b.json").read_bytes() == (tmp_path / "a.json").read_bytes()


def test_an_ini_file_and_notices(package, clip, tmp_path, caplog):
    (tmp_path / "run.ini").write_text(f"source = {clip}\npace = none\nframes = 3\nfps = 7\n")
    with caplog.at_level(logging.INFO, "saccade"):
        assert len(list(package.open(config=tmp_path / "run.ini", frames=2, **CPU))) == 2
    assert "its own rate" in caplog.text
    assert "min_score" in [setting.name for setting in package.describe_settings()]


def test_errors_are_exceptions(package, clip, tmp_path):
    for kind, words, source, settings in [
        (package.InputError, "nowhere.mp4", tmp_path / "nowhere.mp4", {}),
        (package.UsageError, "unknown setting", clip, {"dedline": "1s"}),
        (package.UsageError, "with its unit", clip, {"deadline": 33}),
        (package.UsageError, "null character", "a\0b", {}),
        (package.UsageError, "use saccade.Detector", np.zeros((2, 2)), {}),
        (package.UsageError, "needs a source", [], {}),
        (package.ModelError, "clip.y4m", clip, {"model": clip}),
        (package.OutputError, "/dev/full", clip, {"output": "/dev/full"}),
        (package.BudgetError, "miss", clip, {"deadline": "1us", "max_miss_rate": 0}),
    ]:
        with pytest.raises(kind, match=words):
            list(package.open(source, pace="none", **settings, **CPU))


def test_a_held_frame_outlives_everything(package, bgr):
    detector = package.Detector(**CPU)
    result = detector.process(bgr)
    frame = result.hold()
    view = frame.pixels
    later = detector.process(np.zeros_like(bgr))
    with pytest.raises(package.UsageError, match="too late"):
        result.hold()
    detector.close()
    with pytest.raises(package.UsageError):
        later.hold()
    assert (frame.to_array() == bgr).all() and (frame.to_array("rgb") == bgr[..., ::-1]).all()
    frame.release()
    with pytest.raises(package.UsageError, match="released"):
        frame.to_array()
    del detector, frame, result, later
    gc.collect()
    assert (view == bgr).all() and not view.flags.writeable


def test_a_held_jpeg_has_its_colour_and_its_bytes(package, small, tmp_path):
    small.save(tmp_path / "a.jpg", quality=95)
    with package.open(tmp_path / "a.jpg", **CPU) as pipeline, next(pipeline).hold() as frame:
        assert frame.encoded == (tmp_path / "a.jpg").read_bytes()
        assert np.abs(frame.to_array("rgb").astype(int) - np.asarray(small)).mean() < 4


def test_no_order_of_closing_crashes(script, clip):
    code = """
import gc, itertools, os, saccade
for order in itertools.permutations(range(4)):
    pipeline = saccade.open("clip.y4m", pace="none", backend="cpu", threads=1, scale=0.25)
    result = next(pipeline)
    frame = result.hold()
    kept = dict(enumerate([pipeline, result, frame, frame.pixels]))
    total = int(frame.pixels.sum())
    pipeline.cycle = frame.cycle = kept[1].cycle = [] if order[0] % 2 else [pipeline, frame]
    del pipeline, result, frame
    for index in order:
        gone = kept.pop(index)
        if order[1] % 2:
            getattr(gone, "close", getattr(gone, "release", int))()
        del gone
        gc.collect()
        assert 3 not in kept or kept[3].sum() == total
left_open = saccade.open("clip.y4m", backend="cpu", loop=0, report="left.json")
frame = next(left_open).hold()
if os.fork() == 0:
    try:
        next(left_open)
    except saccade.UsageError as error:
        print(error)
    raise SystemExit
assert os.wait()[1] == 0
"""
    assert "another process" in output_of(script(code))
    assert json.loads(clip.with_name("left.json").read_text())["frames"]["total"] >= 1


def test_threads_share_a_detector_and_close_it(package, bgr):
    detector, answers = package.Detector(**CPU), []
    expected = detector.detect(bgr)

    def work():
        try:
            while True:
                answers.append(detector.detect(bgr))
                if len(answers) > 12:
                    detector.close()
        except package.UsageError as error:
            assert "closed" in str(error)

    threads = [threading.Thread(target=work) for _ in range(3)]
    for step in ("start", "join"):
        for thread in threads:
            getattr(thread, step)()
    assert len(answers) > 12 and all(answer == expected for answer in answers)


@pytest.mark.parametrize(
    ("given_frames", "ending"),
    [(None, "interrupt"), *itertools.product([0, 2], ["interrupt", "handler", "thread"])],
)
def test_a_wait_can_be_ended(script, clip, given_frames, ending):
    """On a silent pipe: while opening, before the first frame, and later. Another thread runs."""
    code = f"""
import os, signal, threading, saccade
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda *_: pipeline.close())
end = {{"interrupt": lambda: os.kill(os.getpid(), signal.SIGINT),
       "handler": lambda: os.kill(os.getpid(), signal.SIGTERM),
       "thread": lambda: pipeline.close()}}[{ending!r}]
try:
    if {given_frames is None}:
        threading.Timer(0.2, end).start()
    with saccade.open("-", backend="cpu", pace="none") as pipeline:
        for _ in range({given_frames}):
            next(pipeline)
        threading.Timer(0.2, end).start()
        print(list(pipeline))
except KeyboardInterrupt:
    print("interrupted")
"""
    reader, writer = os.pipe()
    process = script(code, stdin=reader)
    with open(writer, "wb") as pipe:
        if given_frames is not None:
            pipe.write(b"FRAME".join(clip.read_bytes().split(b"FRAME")[: given_frames + 1]))
            pipe.flush()
        assert output_of(process) == ("interrupted\n" if ending == "interrupt" else "[]\n")
    os.close(reader)


def test_the_opencv_stand_in(package, bgr):
    detector = package.FaceDetectorYN.create("", "", (320, 320), 0.5, **CPU)
    status, rows = detector.detect(bgr)
    (face,) = detector.detector.detect(bgr)
    assert status == 1 and rows.dtype == np.float32
    assert rows.tolist() == [[*face.box, *itertools.chain(*face.landmarks), face.score]]
    detector.setScoreThreshold(1)
    assert detector.detect(bgr) == (1, None) and detector.getScoreThreshold() == 1


def test_a_missing_library_names_its_package(folder, script, tmp_path):
    """The copy asks for the libjpeg of the other distribution, as a wheel from there does."""
    library = shutil.copytree(folder / "saccade", tmp_path / "saccade") / "libsaccade.so.0"
    content = library.read_bytes()
    if b"libjpeg.so.62\0" not in content or ctypes.util.find_library("jpeg") != "libjpeg.so.62":
        pytest.skip("this machine's libjpeg is not Debian's")
    library.write_bytes(content.replace(b"libjpeg.so.62\0", b"libjpeg.so.8\0\0"))
    process = script("import saccade", stderr=subprocess.STDOUT)
    assert "apt install libjpeg-turbo8" in process.communicate()[0]


@pytest.mark.parametrize("code", examples("python.md", "python"), ids=lambda code: str(len(code)))
def test_the_manuals_examples(script, small, clip, code):
    if "import cv2" in code:
        pytest.importorskip("cv2")
    small.save(clip.with_name("photo.png"))
    code = code.replace("/dev/video0", "clip.y4m").replace("/dev/video1", "clip.y4m")
    # However busy the machine, no frame is dropped.
    code = code.replace('duration="10s"', 'duration="10s", pace="none"')
    assert output_of(script(code)).startswith("face ")
