"""Trains the detector of faces and heads and exports it as ONNX. See docs/training.md."""
