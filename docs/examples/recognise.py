"""Names who arrives, with a recogniser of the ArcFace family through ONNX Runtime.

    python3 recognise.py MODEL.onnx FOLDER SOURCE [NAME=VALUE ...]

The model takes (faces, 3, 112, 112) of RGB from -1 to 1, and gives a vector for each face. FOLDER
has a picture of each person, named after them. NAME=VALUE is any setting, such as deadline=50ms.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import saccade

LEAST_LIKENESS = 0.4  # the cosine of two vectors; each model has its own

model, folder, source, *settings = sys.argv[1:]
# Best first: TensorRT, then CUDA, then the CPU, as far as this ONNX Runtime has them.
session = onnxruntime.InferenceSession(model, providers=onnxruntime.get_available_providers())


def embed(frame: saccade.StageFrame) -> Any:
    """A unit vector for each face. One at a time, since TensorRT builds anew for each new shape."""
    batch = frame.crops(112).transpose(0, 3, 1, 2).astype(np.float32) / 127.5 - 1
    feeds = ({session.get_inputs()[0].name: crop[None]} for crop in batch)
    vectors = [session.run(None, feed)[0].ravel() for feed in feeds]
    return [vector / np.linalg.norm(vector) for vector in vectors]


known: dict[str, Any] = {}
for result in saccade.open(folder, max_faces=1, stages={"vectors": embed}):
    if result.file and result.notes["vectors"]:
        known[Path(result.file).stem] = np.array(result.notes["vectors"][0])
    else:
        print("no face to learn in", result.file, result.detail or "", file=sys.stderr)


def name_of(vector: Any) -> str | None:
    likeness, name = max(((vector @ other, name) for name, other in known.items()), default=(0, ""))
    return name if likeness >= LEAST_LIKENESS else None


def recognise(frame: saccade.StageFrame) -> dict[str, Any]:
    return {"names": [name_of(vector) for vector in embed(frame)]}


options: dict[str, Any] = dict(setting.split("=", 1) for setting in settings)
with saccade.open(source, stages={"recognise": recognise}, **options) as run:
    for result in run:
        for visit in result.visits:
            if visit.event == "arrived" and not visit.is_faceless:
                print(
                    visit.notes["recognise"]["names"][visit.best_index] or "a stranger", "arrived"
                )
print(run.report())
