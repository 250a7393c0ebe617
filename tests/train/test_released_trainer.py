"""The checkpoints of release 0.1.0 keep working.

checkpoint-0.1.0.pt.xz is what that release saved after three steps on drawn pictures. So that it
packs small, each tensor repeats its first 67 values.
"""

import lzma
import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")
pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from toolchains.train.checkpoint import TrainingState

HERE = Path(__file__).parent


def test_the_trainer_resumes_a_released_checkpoint(labelled_folder, tmp_path):
    checkpoint = tmp_path / "a.pt"
    checkpoint.write_bytes(lzma.decompress((HERE / "checkpoint-0.1.0.pt.xz").read_bytes()))
    before = torch.load(checkpoint, weights_only=True)
    command = [sys.executable, "-m", "toolchains.train", "train", labelled_folder, "--resume"]
    command += ["--output", tmp_path / "a.onnx", "--steps", "5", "--device", "cpu"]
    command += ["--crop", "96", "--batch", "4", "--workers", "1"]
    done = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, text=True, check=False)

    assert done.returncode == 0, done.stderr
    assert "resuming after step 3" in done.stderr
    assert (tmp_path / "a.onnx").exists()
    after = TrainingState(torch.device("cpu"))
    after.load(checkpoint)
    assert after.step == 5
    assert len(after.network.state_dict()) == len(before["network"])
    assert not after.network.layout.finds_heads
    moved = after.network.stem.weight - before["network"]["stem.weight"]
    assert 0 < moved.abs().max() < 0.05
