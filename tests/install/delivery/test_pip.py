"""pip, from a git URL and from a wheel. One compile serves both: pip keeps the wheel it builds."""

import glob
import json
import re
import shutil
import sys
import zipfile

import pytest

FIND = """
import saccade, sys
for result in saccade.open(sys.argv[1], backend="cpu"):
    with result.hold() as frame:
        print(saccade.__file__, *saccade.Detector(backend="cpu").detect(frame.to_array())[0].box)
"""


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def from_git(run, repository, cache, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("from-git")
    commit = run("git", "rev-parse", "HEAD", cwd=repository).strip()
    run(sys.executable, "-m", "venv", prefix)
    url = f"git+{repository.as_uri()}@{commit}"
    run(prefix / "bin/pip", "install", "--cache-dir", cache, url, "opencv-python-headless")
    return prefix


@pytest.fixture(scope="module")
def wheel(from_git, cache):
    (path,) = cache.rglob("saccade-*.whl")
    return path


@pytest.fixture(scope="module")
def from_wheel(run, wheel, tmp_path_factory):
    prefix = tmp_path_factory.mktemp("from-wheel")
    run(sys.executable, "-m", "venv", prefix)
    run(prefix / "bin/pip", "install", wheel)
    return prefix


@pytest.mark.parametrize("way", ["from_git", "from_wheel"])
def test_the_module_and_the_command_find_the_face(request, run, portrait_path, tmp_path, way):
    prefix = request.getfixturevalue(way)
    place, *box = run(prefix / "bin/python", "-c", FIND, portrait_path, cwd=tmp_path).split()
    run(prefix / "bin/saccade", "run", portrait_path, "--output", "log.jsonl", cwd=tmp_path)
    (face,) = json.loads((tmp_path / "log.jsonl").read_text())["faces"]
    assert place.startswith(str(prefix))
    assert list(map(float, box)) == pytest.approx(face["box"], abs=1)
    assert face["box"][0] + face["box"][2] / 2 == pytest.approx(225, abs=25)


def test_the_wheel_suits_any_python_and_holds_only_the_package(wheel):
    assert re.fullmatch(r"saccade-[\d.]+-py3-none-linux_\w+\.whl", wheel.name)
    names = zipfile.ZipFile(wheel).namelist()
    assert "saccade/py.typed" in names and any(name.endswith("/NOTICE") for name in names)
    assert all(re.match(r"saccade(/|-[\d.]+\.dist-info/)", name) for name in names)


def test_the_wheel_has_cuda_where_nvcc_is(wheel):
    library = zipfile.ZipFile(wheel).read("saccade/libsaccade.so.0")
    has_nvcc = bool(shutil.which("nvcc") or glob.glob("/usr/local/cuda*/bin/nvcc"))
    assert (b".nv_fatbin" in library) == has_nvcc


def test_the_manuals_opencv_script_runs(run, from_git, repository, portrait_path, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (repository / "docs/python.md").read_text(), re.S)
    (script,) = (block for block in blocks if "import cv2" in block)
    shutil.copy(portrait_path, tmp_path / "photo.png")
    assert run(from_git / "bin/python", "-c", script, cwd=tmp_path).count("face at") == 1


def test_a_missing_header_names_its_package(run, from_wheel, repository, tmp_path):
    """CMake is told to look for headers in an empty folder alone."""
    options = f"-DCMAKE_FIND_ROOT_PATH={tmp_path} -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    command = (from_wheel / "bin/pip", "wheel", "--no-deps", repository)
    output = run(*command, cwd=tmp_path, fails=True, CMAKE_ARGS=options + " -DSACCADE_CUDA=OFF")
    assert all(package in output for package in ("libjpeg-dev", "libinih-dev", "libcjson-dev"))
