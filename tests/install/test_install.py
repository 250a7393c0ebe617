"""Installs the build, moves the result elsewhere, and uses it as a stranger would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
CMAKE = os.environ.get("SACCADE_CMAKE", "cmake")
PORTRAIT = Path(os.environ.get("SACCADE_PORTRAIT", ""))


def run(*command, **environment):
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def build():
    if "SACCADE_PROGRAM" not in os.environ:
        pytest.skip("SACCADE_PROGRAM does not name the program")
    return Path(os.environ["SACCADE_PROGRAM"]).parent


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run(CMAKE, "--install", build, "--prefix", folder / "first")
    (folder / "first").rename(folder / "moved")
    return folder / "moved"


@pytest.fixture(scope="module")
def library(prefix):
    return next(prefix.rglob("libsaccade.so"))


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(HERE / "example", tmp_path / "example")


def assert_finds_the_astronaut(program, **environment):
    if not PORTRAIT.is_file():
        pytest.skip("SACCADE_PORTRAIT does not name the packaged portrait")
    faces = re.findall(r"face at (\d+),(\d+)", run(program, PORTRAIT, **environment))
    assert len(faces) == 1
    assert tuple(map(int, faces[0])) == pytest.approx((225, 120), abs=25)


def test_library_has_a_soversion(library):
    assert re.search(r"SONAME.*\[libsaccade\.so\.\d+\]", run("readelf", "-d", library))


def test_nothing_loads_libraries_from_the_working_folder(build, prefix):
    installed = [prefix / "bin/saccade", *prefix.rglob("lib*saccade.so")]
    for binary in [build / "saccade", *build.glob("lib*saccade.so"), *installed]:
        for path in re.findall(r"R\w*PATH.*\[(.*)\]", run("readelf", "-d", binary)):
            assert all(entry.startswith(("/", "$ORIGIN")) for entry in path.split(":")), binary


def test_library_exports_exactly_the_api(prefix, library):
    headers = "".join(path.read_text() for path in (prefix / "include/saccade").glob("*.h"))
    declared = set(re.findall(r"^SACCADE_API[^(;]*?(\w+)\(", headers, re.MULTILINE))
    symbols = run("nm", "--dynamic", "--defined-only", library).splitlines()
    assert declared
    assert {line.split()[-1] for line in symbols} == declared


def test_library_neither_prints_nor_exits(build):
    """By its C objects, since nvcc's stubs and the static CUDA runtime name some of these."""
    objects = [
        path
        for folder in ("platform", "stages", "pipeline", "CMakeFiles/board.dir")
        for path in (build / folder).rglob("*.c.o")
        if "cli" not in path.relative_to(build).parts
    ]
    needed = set(run("nm", "--undefined-only", *objects).split())
    assert "malloc" in needed
    assert not needed & {"printf", "__printf_chk", "puts", "perror", "stdout", "stderr", "exit"}


@pytest.mark.parametrize("language", [("cc", "-xc", "-std=c99"), ("c++", "-xc++")])
def test_each_header_compiles_alone(prefix, language):
    headers = list((prefix / "include/saccade").glob("*.h"))
    assert headers
    run(*language, "-Wall", "-Werror", "-fsyntax-only", f"-I{prefix}/include", *headers)


def test_program_finds_its_library(prefix):
    assert str(prefix) in run("ldd", prefix / "bin/saccade")
    assert "saccade" in run(prefix / "bin/saccade", "--version")


def test_profiles_are_installed(prefix):
    profiles = {path.name for path in (HERE.parents[1] / "config").rglob("*.ini")}
    assert profiles
    assert {path.name for path in (prefix / "share/saccade").rglob("*.ini")} == profiles


def test_example_builds_with_cmake(prefix, example):
    run(CMAKE, "-S", example, "-B", example / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run(CMAKE, "--build", example / "build")
    assert_finds_the_astronaut(example / "build/find_faces")


def test_example_builds_with_pkg_config(library, example):
    search = str(library.parent / "pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "saccade", PKG_CONFIG_PATH=search).split()
    run("cc", example / "find_faces.c", "-o", example / "find_faces", *flags)
    assert_finds_the_astronaut(example / "find_faces", LD_LIBRARY_PATH=str(library.parent))


def test_manual_has_exactly_the_options_of_the_help(prefix):
    manual = (prefix / "share/man/man1/saccade.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+) ", run(prefix / "bin/saccade", "--help"), re.MULTILINE)
    helps = "".join(run(prefix / "bin/saccade", command, "--help") for command in commands)
    option = re.compile(r"--[a-z][a-z-]+")
    general = {"--help", "--version"}
    assert set(option.findall(manual)) - general == set(option.findall(helps)) - general
