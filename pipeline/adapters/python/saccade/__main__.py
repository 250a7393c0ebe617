"""The `saccade` command, which the package carries beside its library."""

import os
import signal
import sys

from ._library import FOLDER


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(FOLDER / "saccade", ["saccade", *sys.argv[1:]])


if __name__ == "__main__":
    main()
