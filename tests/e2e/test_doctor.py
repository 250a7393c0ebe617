import json
import re

import pytest

QUICK = ("--size", "96x64", "--frames", "3", "--pace", "none")


def lines_on(run, topic):
    return re.findall(rf"^(ok|warn|FAIL) +{topic}  +(.*)$", run.stdout.decode(), re.MULTILINE)


def require_gpu(saccade):
    """Returns the GPU's description."""
    machine = json.loads(saccade("bench", *QUICK, "--backend", "cpu", "--output", "-").stdout)
    text = next(item["text"] for item in machine["machine"] if item["topic"] == "GPU")
    if "sm_" not in text:
        pytest.skip(f"GPU: {text}")
    return text


@pytest.fixture
def doctor(saccade):
    """Runs doctor where it can pass: a GPU that this build cannot use is a failure."""
    machine = json.loads(saccade("bench", *QUICK, "--backend", "cpu", "--output", "-").stdout)
    broken = any(item["health"] == "broken" for item in machine["machine"])
    return lambda *arguments, status=0: saccade("doctor", *arguments, status=status or int(broken))


def test_doctor_covers_the_machine_and_passes_its_self_test(doctor):
    run = doctor()
    for topic in ("board", "GPU", "real time", "locked memory"):
        assert len(lines_on(run, topic)) == 1
    assert {mark for mark, _ in lines_on(run, "self-test")} == {"ok"}


def test_doctor_judges_a_copy_of_a_boards_files(saccade, tmp_path):
    files = {
        "proc/device-tree/model": "NVIDIA Jetson Orin Nano Developer Kit\0",
        "proc/device-tree/compatible": "nvidia,p3767-0005\0nvidia,tegra234\0",
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1\n",
        "etc/nvpmodel.conf": "< POWER_MODEL ID=0 NAME=15W >\n< POWER_MODEL ID=1 NAME=7W >\n",
        "var/lib/nvpmodel/status": "pmode:0001",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    run = saccade("doctor", "--root", tmp_path)
    assert lines_on(run, "JetPack") == [("ok", "JetPack 6.2 (L4T 36.4.3)")]
    assert lines_on(run, "power mode")[0][0] == "warn"
    assert b"to mend: sudo nvpmodel -m 0" in run.stdout
    assert not lines_on(run, "self-test")


def test_doctor_tries_a_source(doctor, portrait, tmp_path):
    portrait.save(tmp_path / "face.png")
    expected = "gives 512x512 frames; faces in the last: 1"
    assert lines_on(doctor("face.png"), "source") == [("ok", expected)]


@pytest.mark.parametrize("source", ["missing.png", "/dev/null"])
def test_doctor_fails_on_what_is_no_source(doctor, source):
    [(mark, text)] = lines_on(doctor(source, status=1), "source")
    assert mark == "FAIL"
    assert source in text


def test_doctor_fails_on_a_bad_model(doctor):
    [(mark, text)] = lines_on(doctor("--model", "missing.onnx", status=1), "self-test")
    assert mark == "FAIL"
    assert "missing.onnx" in text


@pytest.mark.parametrize(
    "arguments",
    [
        ("doctor", "--colour"),
        ("doctor", "--memory", "plenty"),
        ("doctor", "--root", "nowhere"),
        ("doctor", "one", "two"),
        ("bench", "--backend", "opencl"),
        ("bench", "--size", "0x10"),
        ("bench", "--size", "16000x16000"),
        ("bench", "--pace", "fast"),
        ("bench", "--frames", "-1"),
        ("bench", "--frames"),
        ("bench", "clip.mp4"),
    ],
)
def test_wrong_usage_is_named(saccade, tmp_path, arguments):
    assert arguments[-1] in saccade(*arguments, status=2).stderr
    assert not list(tmp_path.iterdir())


def test_bench_saves_every_case_in_one_file(saccade, tmp_path):
    options = "--backend", "cpu", "--size", "96x64,33x47", "--pace", "none,200", "--frames", "4"
    run = saccade("bench", *options)
    saved = json.loads((tmp_path / "saccade-bench.json").read_text())
    assert "board" in {item["topic"] for item in saved["machine"]}
    cases = [(case["width"], case["height"], case["pace"]) for case in saved["cases"]]
    assert cases == [(96, 64, "none"), (96, 64, "200"), (33, 47, "none"), (33, 47, "200")]
    for case in saved["cases"]:
        assert case["error"] is None
        assert case["report"]["frames"]["total"] == 4
        assert 0 < case["report"]["latency_us"]["p50"] <= case["report"]["latency_us"]["max"]
    assert len(re.findall(rb"^cpu ", run.stdout, re.MULTILINE)) == 4


def test_bench_times_mjpeg_apart_from_gray(saccade, portrait, tmp_path):
    options = *QUICK, "--backend", "cpu", "--output", "-"
    [drawn] = json.loads(saccade("bench", *options).stdout)["mjpeg_cases"]
    assert (drawn["decode"], drawn["width"], drawn["report"]["frames"]["total"]) == ("cpu", 96, 3)
    portrait.resize((70, 50)).save(tmp_path / "frame.jpg")
    saved = json.loads(saccade("bench", *options, "--input", "mjpeg", "--jpeg", "frame.jpg").stdout)
    [own] = saved["mjpeg_cases"]
    assert (own["width"], own["height"], saved["cases"]) == (70, 50, [])
    assert own["jpeg_bytes"] == (tmp_path / "frame.jpg").stat().st_size
    portrait.save(tmp_path / "frame.png")
    run = saccade("bench", *options, "--jpeg", "frame.png", status=1)
    assert "frame.png is not a JPEG" in run.stderr


def test_bench_records_a_case_that_cannot_run(saccade):
    options = "--backend", "cpu", "--model", 'no "such" modèle.onnx', "--output", "-"
    [case] = json.loads(saccade("bench", *QUICK, *options, status=1).stdout)["cases"]
    assert 'no "such" mod' in case["error"]
    assert case["report"] is None


@pytest.mark.parametrize("path", ["/dev/full", "missing/bench.json"])
def test_bench_says_that_it_could_not_save(saccade, path):
    assert f"cannot write {path}" in saccade("bench", *QUICK, "--output", path, status=1).stderr


@pytest.mark.gpu
@pytest.mark.parametrize("memory", ["pinned", "device"])
def test_self_test_on_the_gpu(saccade, memory):
    require_gpu(saccade)
    results = lines_on(saccade("doctor", "--memory", memory), "self-test")
    assert ("ok", "the GPU finds the same faces as the plain C code") in results


@pytest.mark.managed
def test_self_test_in_managed_memory(saccade):
    require_gpu(saccade)
    results = lines_on(saccade("doctor", "--memory", "managed"), "self-test")
    assert ("ok", "the GPU finds the same faces as the plain C code") in results


@pytest.mark.gpu
def test_bench_takes_managed_memory_only_on_an_integrated_gpu(saccade):
    expected = {None, "pinned", "device"}
    if "integrated" in require_gpu(saccade):
        expected.add("managed")
    cases = json.loads(saccade("bench", *QUICK, "--output", "-").stdout)["cases"]
    assert {case["memory"] for case in cases} == expected
