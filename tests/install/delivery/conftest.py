"""Each test here builds the library anew, so CI runs them in steps of their own."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[3]
PORTRAIT = Path("/usr/lib/python3/dist-packages/imageio/resources/images/astronaut.png")


@pytest.fixture(scope="session")
def run():
    """Runs a command, checks its exit status, and returns all that it printed."""

    def call(*command, cwd=None, fails=False, **environment):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd,
            env={**os.environ, **environment},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    return call


@pytest.fixture(scope="session")
def repository(run, tmp_path_factory):
    """A git repository elsewhere, with the checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in names.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    run("git", "init", "--quiet", cwd=folder)
    run("git", "checkout", "--quiet", "-b", "main", cwd=folder)
    run("git", "add", "--all", cwd=folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    run("git", *author, "commit", "--quiet", "--no-verify", "--message", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="session")
def portrait_path():
    path = Path(os.environ.get("SACCADE_PORTRAIT", PORTRAIT))
    if not path.is_file():
        pytest.skip("the picture in python3-imageio is missing")
    return path
