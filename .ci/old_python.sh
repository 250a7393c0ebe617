# shellcheck shell=bash
# The step of .ci/run that shows that toolchains/test also works on a board with JetPack 5.

: "${work:?}"

# CTest's Python tests, with the versions of Ubuntu 20.04. Debian 12 has no Python 3.8.
step_python_3_8() {
    local python=$work/python-3-8/bin/python status=0
    if [[ ! -x $python ]] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$work/python-3-8" --override-channels \
            --channel conda-forge python=3.8 pip
    elif [[ ! -x $python ]] && ! python3.8 -m venv "$work/python-3-8"; then
        echo "Skipped: this step needs micromamba or python3.8."
        return 77
    fi
    python_environment python-3-8 --only-binary :all: numpy==1.17.4 pillow==7.0.0 pytest==4.6.9
    toolchains/setup ffmpeg
    build_native
    # CMake would fall back on another Python if these did not import.
    "$python" -c 'import numpy, PIL, pytest'
    cmake -B "$work/native" -DSACCADE_PYTHON="$python"
    ctest --test-dir "$work/native" --label-regex '^(e2e|install)$' --label-exclude 'gpu|managed' \
        --exclude-regex "${whole_data_sets:?}|${mostly_waiting:?}" || status=$?
    cmake -B "$work/native" -DSACCADE_PYTHON=
    return $status
}
