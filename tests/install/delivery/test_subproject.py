"""Saccade inside a stranger's CMake project."""

import re
import shutil

import pytest

# It has no version, takes the names of Saccade's own targets, and has flags that Saccade fails.
PARENT = """
cmake_minimum_required(VERSION 3.16)
project(robot LANGUAGES C)
enable_testing()
foreach(name platform capture detect engine gpu report settings)
  add_custom_target(${name})
endforeach()
add_compile_options(-Werror -Wpadded)
%s
get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
get_directory_property(options COMPILE_OPTIONS)
get_directory_property(definitions COMPILE_DEFINITIONS)
get_cmake_property(variables VARIABLES)
file(WRITE ${CMAKE_BINARY_DIR}/state "${languages}\\n${options}\\n${definitions}\\n${variables}")
"""
APPLICATION = """
add_executable(find_faces find_faces.c)
target_link_libraries(find_faces PRIVATE saccade::saccade)
"""


@pytest.fixture
def configure(run, repository, tmp_path):
    shutil.copy(repository / "tests/install/example/find_faces.c", tmp_path)

    def call(lines, *options):
        (tmp_path / "CMakeLists.txt").write_text(PARENT % lines)
        run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *options)
        return tmp_path / "build"

    return call


def state_of(build):
    cache = (build / "CMakeCache.txt").read_text().splitlines()
    entries = {line for line in cache if re.match(r"\w+:", line)}
    kept = {entry for entry in entries if not entry.startswith("CMAKE_NUMBER_OF_MAKEFILES")}
    return kept, (build / "state").read_text()


def test_add_subdirectory_changes_nothing_in_the_parent(configure, repository):
    alone = state_of(configure(""))
    shutil.rmtree(configure(""))
    assert state_of(configure(f"add_subdirectory({repository} saccade)")) == alone


def test_fetch_content_finds_a_face(run, configure, repository, portrait_path, tmp_path):
    manual = (repository / "docs/building.md").read_text()
    (lines,) = re.findall(r"```cmake\n(include\(FetchContent\).*?)target_link", manual, re.DOTALL)
    lines = lines.replace("URL_OF_SACCADE", repository.as_uri())
    build = configure(lines + APPLICATION, "-DSACCADE_CUDA=OFF")
    run("cmake", "--build", build)

    faces = re.findall(r"face at (\d+),(\d+)", run(build / "find_faces", portrait_path))
    assert [tuple(map(int, face)) for face in faces] == [pytest.approx((225, 120), abs=25)]
    inner = build / "_deps/saccade-build/build"
    cache = (inner / "CMakeCache.txt").read_text()
    assert "CMAKE_BUILD_TYPE:STRING=Release" in cache
    assert "SACCADE_CUDA:STRING=OFF" in cache
    assert not (inner / "tests").exists()
    assert "Total Tests: 0" in run("ctest", "-N", cwd=build)
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_an_option_that_changes_reaches_the_inner_build(run, configure, repository):
    lines = f"add_subdirectory({repository} saccade)" + APPLICATION
    for model in ("first.onnx", "second;one.onnx"):
        build = configure(lines, "-DSACCADE_CUDA=OFF", f"-DSACCADE_MODEL={model}")
        assert model in run("cmake", "--build", build, fails=True)
