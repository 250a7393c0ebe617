# shellcheck shell=bash
# The steps of .ci/run that build and run. Each works alone, and reuses what an earlier one built.

: "${work:?}"

# Long tests, which some steps leave out since other tests there reach their code.
whole_data_sets='^e2e_published_models$'
mostly_arithmetic='^e2e_(detection|doctor)$'
mostly_waiting='^e2e_(verdicts|live_news|mqtt_delivery|outages)$'
no_further_threads='^(e2e_(tracking|damaged_videos|ordinary_inputs|video_files|shown_as_played|capacity'
no_further_threads+='|compatibility|network_cameras|redaction)|report_(load|statistics))$'
also_fuzzed='^fuzz_frame_log$'

# Sets $cuda to the options of a native build with CUDA, taking nvcc from NVIDIA's wheels if this
# machine has none. Without it, half of the code would go unchecked.
find_cuda() {
    cuda=(-DSACCADE_CUDA=ON)
    if ! command -v nvcc >/dev/null && [[ ! -x /usr/local/cuda/bin/nvcc ]]; then
        python_environment cuda nvidia-{cuda-nvcc,cuda-crt,nvvm}==13.0.88 \
            nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85
        local toolkit=("$work"/cuda/lib/python*/site-packages/nvidia/cu13)
        ln -sfn lib "${toolkit[0]}/lib64"
        cuda+=(-DCMAKE_CUDA_COMPILER="${toolkit[0]}/bin/nvcc")
    fi
}

# Ubuntu 24.04, and so JetPack 7, fortifies at this level unless told not to.
strictly=(-DSACCADE_WERROR=ON "-DCMAKE_C_FLAGS=-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3"
    -DSACCADE_{FFMPEG,GSTREAMER,SERVE,MQTT}"=ON")

build_native() {
    find_cuda
    SACCADE_BUILD=$work/native toolchains/build all "${strictly[@]}" "${cuda[@]}"
}

# build_preset NAME TARGET [CMAKE_OPTION...]
build_preset() {
    cmake --preset "$1" -B "$work/$1" -DSACCADE_WERROR=ON "${@:3}"
    cmake --build "$work/$1" --target "$2"
}

fetch_jetpack6_kit() {
    toolchains/setup crossbuild-essential-arm64 qemu-user debian-archive-keyring python3-pip
    toolchains/cross/fetch-kit jetpack6 "$SACCADE_KITS/jetpack6"
}

# check_package BUILD ARCHITECTURE
check_package() {
    toolchains/setup file
    (cd "$1" && cpack)
    tests/install/check-deb "$1"/saccade_*_"$2".deb "$2"
}

# cross_build NAME [CMAKE_OPTION...]: builds, tests under qemu, and compares the faces with x86's.
cross_build() {
    SACCADE_BUILD=$work/$1 toolchains/cross-build "$1" -DSACCADE_WERROR=ON "${@:2}"
    build_native
    tests/install/same-faces "$work/native/saccade" \
        qemu-aarch64 -cpu cortex-a57 -L "$SACCADE_KITS/$1/sysroot" "$work/$1/saccade"
}

# has_native_code NAME SM...
has_native_code() {
    local sm code
    code=$("$SACCADE_KITS/$1/cuda/bin/cuobjdump" --list-elf "$work/$1/libsaccade.so")
    for sm in "${@:2}"; do
        if [[ $code != *sm_$sm.cubin* ]]; then
            echo "The $1 library has no code for sm_$sm" >&2
            return 1
        fi
    done
}

step_test() {
    toolchains/setup ffmpeg locales openssl # fewer tests skip with these
    toolchains/setup libheif-examples python3-gi gir1.2-gst-rtsp-server-1.0
    find_cuda
    SACCADE_BUILD=$work/native toolchains/test "${strictly[@]}" "${cuda[@]}"
}

step_demo() {
    build_native
    SACCADE_BUILD=$work/native toolchains/demo
    test -s "$work/native/demo/faces.jpg"
    grep -qi '<html' "$work/native/demo/report.html"
    grep -q '"box"' "$work/native/demo/frames.jsonl"
}

# Installing, and building the example against the result, are among the tests.
step_package() {
    build_native
    check_package "$work/native" amd64
}

step_discrete_gpu() {
    find_cuda
    build_preset discrete-gpu all "${cuda[@]}" -DSACCADE_CUDA_SM="${SACCADE_CI_SM:-}"
    cd "$work/discrete-gpu" || return
    if nvidia-smi >/dev/null 2>&1; then
        ctest --label-regex gpu --no-tests=error
    elif ctest --label-regex gpu --label-exclude e2e --quiet; then
        echo "With no GPU, this preset's GPU tests must fail, and they did not." >&2
        return 1
    fi
}

# With CUDA, so that the host code runs against the stand-in runtime. No kernel runs: one SM will do.
step_asan() {
    find_cuda
    build_preset asan all "${cuda[@]}" -DSACCADE_CUDA_SM=75
    cd "$work/asan" && ctest --label-exclude gpu --no-tests=error \
        --exclude-regex "$whole_data_sets|$mostly_arithmetic|$mostly_waiting|$also_fuzzed"
}

# ThreadSanitizer cannot start where the kernel randomises addresses widely.
step_tsan() {
    find_cuda
    build_preset tsan all "${cuda[@]}" -DSACCADE_CUDA_SM=75
    cd "$work/tsan" && setarch --addr-no-randomize ctest --label-exclude 'gpu|fuzz' --no-tests=error \
        --exclude-regex "$whole_data_sets|$mostly_arithmetic|$mostly_waiting|$no_further_threads"
}

step_fuzz() {
    toolchains/setup clang libclang-rt-dev
    build_preset fuzz fuzzers
    cd "$work/fuzz" && setarch --addr-no-randomize ctest --label-regex fuzz --no-tests=error
}

step_jetpack5() {
    cross_build jetpack5
    has_native_code jetpack5 53 62 72 87
}

step_jetpack6() {
    cross_build jetpack6
    has_native_code jetpack6 87
    check_package "$work/jetpack6" arm64
}

step_jetpack7() {
    cross_build jetpack7 -DSACCADE_TESTS=OFF
    has_native_code jetpack7 87 110
    toolchains/check-stack "$SACCADE_KITS/jetpack7/cuda/bin/cuobjdump" "$work/jetpack7/libsaccade.so"
}

# The JetPack 5 build again, by that JetPack's own CMake.
step_cmake_3_16() {
    python_environment cmake cmake==3.16.3.post1
    PATH=$work/cmake/bin:$PATH SACCADE_BUILD=$work/cmake-3-16 \
        toolchains/cross-build jetpack5 -DSACCADE_WERROR=ON
}

step_camera() {
    build_native
    tests/camera/run-in-qemu "$work/native"
}

# PyPI's torch brings 5 GB of CUDA libraries, so conda-forge's CPU build is taken where it can be.
step_train() {
    if [[ ! -e $work/train ]] && command -v micromamba >/dev/null; then
        micromamba create --quiet --yes --prefix "$work/train" --override-channels \
            --channel conda-forge python=3.11 pip pytorch-cpu || rm -rf "$work/train"
    fi
    python_environment train -r toolchains/train/requirements.txt pytest==8.3.5
    build_native
    SACCADE_PROGRAM=$work/native/saccade CUDA_VISIBLE_DEVICES='' \
        "$work/train/bin/python" -m pytest -q -p no:cacheprovider tests/train
}
