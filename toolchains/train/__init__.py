"""Trains the face detector and exports it as ONNX. See docs/training.md."""
