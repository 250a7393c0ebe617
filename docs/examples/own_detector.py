"""Another detector in the built-in model's place, through ONNX Runtime.

    python3 own_detector.py MODEL.onnx SOURCE [NAME=VALUE ...]

The model takes (1, 3, side, side) of RGB from 0 to 1, and gives (1, boxes, 5 or more): left, top,
right, bottom and score, with overlaps already suppressed. NAME=VALUE is any setting, such as
redact=hidden.mp4.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import onnxruntime
import saccade

LEAST_SCORE = 0.5

model, source, *settings = sys.argv[1:]
# Best first: TensorRT, then CUDA, then the CPU, as far as this ONNX Runtime has them.
session = onnxruntime.InferenceSession(model, providers=onnxruntime.get_available_providers())
(model_input,) = session.get_inputs()
side = model_input.shape[-1]


def detect(frame: saccade.StageFrame) -> None:
    scale = side / max(frame.width, frame.height)
    width, height = max(round(frame.width * scale), 1), max(round(frame.height * scale), 1)
    padded = np.zeros((1, 3, side, side), np.float32)
    padded[0, :, :height, :width] = frame.picture((width, height)).transpose(2, 0, 1) / 255
    for row in session.run(None, {model_input.name: padded})[0][0]:
        left, top, right, bottom = row[:4] / scale
        if row[4] >= LEAST_SCORE and right > left and bottom > top:
            frame.faces.append(saccade.Face((left, top, right - left, bottom - top), row[4]))


options: dict[str, Any] = dict(setting.split("=", 1) for setting in settings)
with saccade.open(source, model="none", box_stages={"detect_own": detect}, **options) as run:
    for result in run:
        for visit in result.visits:
            print("face", visit.id, visit.event)
print(run.report())
