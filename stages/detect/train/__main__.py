"""Keeps `python3 -m stages.detect.train` working. The trainer is in toolchains/train."""

import sys

from toolchains.train.__main__ import main

sys.exit(main())
