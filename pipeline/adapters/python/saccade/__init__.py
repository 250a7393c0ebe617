"""Real-time face detection for NVIDIA Jetson.

faces = saccade.Detector().detect(array)
for result in saccade.open("/dev/video0", deadline="33ms"): ...
"""

from ._errors import (
    BudgetError,
    Error,
    FrameError,
    GpuError,
    InputError,
    ModelError,
    OutputError,
    UsageError,
)
from ._frame import Frame
from ._library import version as _version
from ._opencv import FaceDetectorYN, FaceDetectorYN_create
from ._pipeline import Detector, Pipeline, open
from ._report import Report, load_report
from ._results import Crossing, Face, Head, LineCount, Result, Sighting, Visit
from ._settings import Setting, describe_settings
from ._stages import StageFrame

__version__ = _version()
__all__ = [
    "BudgetError",
    "Crossing",
    "Detector",
    "Error",
    "Face",
    "FaceDetectorYN",
    "FaceDetectorYN_create",
    "Frame",
    "FrameError",
    "GpuError",
    "Head",
    "InputError",
    "LineCount",
    "ModelError",
    "OutputError",
    "Pipeline",
    "Report",
    "Result",
    "Setting",
    "Sighting",
    "StageFrame",
    "UsageError",
    "Visit",
    "describe_settings",
    "load_report",
    "open",
]
