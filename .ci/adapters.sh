# shellcheck shell=bash
# The steps of .ci/run that take Saccade as its users do, away from the checkout.

: "${work:?}"

step_subproject() {
    /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/install/delivery/test_subproject.py
}

# One SM, since the wheel is compiled from nothing.
step_pip() {
    toolchains/setup python3-venv
    CMAKE_ARGS=-DSACCADE_CUDA_SM=75 \
        /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/install/delivery/test_pip.py
}

# test_with_gstreamer VERSION TESTS [PACKAGE...]: runs the tests that match, on conda-forge's build.
test_with_gstreamer() {
    local prefix=$work/gstreamer-$1
    if ! command -v micromamba >/dev/null; then
        echo "Skipped: this step needs micromamba."
        return 77
    fi
    [[ -e $prefix/bin/gst-launch-1.0 ]] || micromamba create --quiet --yes --prefix "$prefix" \
        --override-channels --channel conda-forge glib {gstreamer,gst-plugins-base}="$1" "${@:3}"
    toolchains/setup
    cmake -B "$prefix/build" -DSACCADE_WERROR=ON -DSACCADE_CUDA=OFF -DSACCADE_FFMPEG=OFF \
        -DSACCADE_GSTREAMER=ON -DCMAKE_PREFIX_PATH="$prefix" -DSACCADE_PYTHON=/usr/bin/python3
    cmake --build "$prefix/build" --target saccade gstsaccade test_element
    PATH=$prefix/bin:$PATH ctest --test-dir "$prefix/build" --no-tests=error --tests-regex "$2"
}

# conda-forge has no 1.16, which JetPack 5 has, and its 1.14 lacks the plugins for whole pipelines.
step_gstreamer_1_14() {
    test_with_gstreamer 1.14 '^element$'
}

step_gstreamer_1_26() {
    test_with_gstreamer 1.26 '^(element|e2e_gstreamer)$' gst-plugins-{good,bad}=1.26
}

# The wheels' CMake files name three paths of the machine that built them.
fetch_ros2() {
    toolchains/setup python3-dev libtinyxml2-dev libyaml-dev libssl-dev libspdlog-dev iproute2
    python_environment ros2 --no-compile -r tests/install/delivery/ros2-requirements.txt
    find "$work/ros2/share" -name '*.cmake' -exec sed -i \
        -e 's|/opt/python/cp311-cp311/include|/usr/include|' \
        -e "s|/opt/python/cp311-cp311|$work/ros2|" \
        -e 's|/usr/lib64/libtinyxml2.so|tinyxml2|' {} +
}

step_ros2() {
    local space=$work/ros2-workspace
    toolchains/setup clang-tidy-14
    build_native
    fetch_ros2
    mkdir -p "$space/src"
    ln -sfn "$PWD/pipeline/adapters/ros2" "$space/src/saccade_ros"
    ln -sfn "$PWD/tests/install/delivery/vision_msgs" "$space/src/vision_msgs"
    cmake --install "$work/native" --prefix "$space/saccade" >/dev/null
    export PATH=$work/ros2/bin:$PATH CMAKE_PREFIX_PATH=$work/ros2:$space/saccade
    export AMENT_PREFIX_PATH=$work/ros2 ROS_LOG_DIR=$space/log
    # The wheels' librcl needs Python's symbols, which a real ROS 2's does not.
    (cd "$space" && colcon build --merge-install --cmake-args --no-warn-unused-cli \
        -DBUILD_TESTING=OFF -DCMAKE_INSTALL_MESSAGE=NEVER -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
        -DCMAKE_EXE_LINKER_FLAGS=-Wl,--no-as-needed,-lpython3.11)
    # Here, since the step tidy has no ROS 2 to read the node with.
    clang-tidy-14 --quiet --config-file=.clang-tidy -p "$space/build/saccade_ros" \
        --extra-arg=-Werror "$space"/src/saccade_ros/*.c

    # DDS announces itself by multicast, so it gets a network of its own.
    local python_packages=("$space"/install/lib/python3*/site-packages)
    AMENT_PREFIX_PATH=$space/install:$work/ros2 LD_LIBRARY_PATH=$space/install/lib \
        PYTHONPATH=${python_packages[0]} SACCADE_PROGRAM=$work/native/saccade \
        SACCADE_NODE=$space/install/lib/saccade_ros/saccade_node \
        unshare --map-root-user --net sh -ec 'ip link set lo up
            python -m pytest -q -p no:cacheprovider tests/install/delivery/test_ros2.py'
}
