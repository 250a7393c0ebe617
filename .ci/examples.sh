# shellcheck shell=bash
# The step of .ci/run that runs the examples of docs/examples which need ONNX Runtime.

: "${work:?}"

step_examples() {
    build_native
    python_environment examples --no-compile onnx onnxruntime opencv-python-headless pillow \
        pytest==8.3.5
    SACCADE_PROGRAM=$work/native/saccade "$work/examples/bin/python" -m pytest -q \
        -p no:cacheprovider tests/e2e/test_examples.py tests/e2e/test_python_opencv.py
}
