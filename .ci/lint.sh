# shellcheck shell=bash
# The steps of .ci/run that read the sources and run none of them.

: "${work:?}"

# The files that match, committed or not.
sources() {
    local file
    git ls-files --cached --others --exclude-standard -- "$@" | while IFS= read -r file; do
        [[ ! -f $file ]] || echo "$file"
    done
}

# Other versions format and warn differently.
step_format() {
    toolchains/setup clang-format-14
    sources '*.c' '*.h' '*.cu' '*.cuh' | xargs -d '\n' clang-format-14 --dry-run --Werror
}

step_shell() {
    toolchains/setup shellcheck
    sources | xargs -d '\n' awk 'FNR == 1 { if (/^#!.*sh$|^# shellcheck/) print FILENAME; nextfile }' |
        xargs -d '\n' shellcheck --external-sources
}

step_python() {
    local files
    python_environment lint -r .ci/requirements.txt
    mapfile -t files < <(sources '*.py')
    "$work/lint/bin/ruff" check --no-cache "${files[@]}"
    "$work/lint/bin/ruff" format --no-cache --diff "${files[@]}"
    mapfile -t files < <(sources 'pipeline/*.py' 'docs/*.py' 'tests/bench/*.py' 'toolchains/*.py')
    "$work/lint/bin/mypy" --cache-dir "$work/mypy" "${files[@]}"
}

# The analyzer gives each function a third of its usual steps, to keep CI short.
shorter_search=(--extra-arg={-Xclang,-analyzer-config,-Xclang,max-nodes=75000})

# tidy BUILD PATTERN [OPTION...]: the files in that build whose paths match, each once.
tidy() {
    mkdir -p "$1/tidy"
    jq --arg repository "$PWD/" --arg build "$work/" --arg pattern "$2" \
        'map(select(.file | startswith($repository) and (startswith($build) | not) and test($pattern)))
         | unique_by(.file)' "$1/compile_commands.json" >"$1/tidy/compile_commands.json"
    jq --raw-output '.[].file' "$1/tidy/compile_commands.json" |
        xargs -d '\n' -n 4 -P "$CMAKE_BUILD_PARALLEL_LEVEL" clang-tidy-14 --quiet -p "$1/tidy" \
            "${shorter_search[@]}" "${@:3}" 2>&1 |
        sed '/^[0-9]* warnings\? generated\.$/d'
}

step_tidy() {
    local status=0
    toolchains/setup clang-tidy-14 jq
    build_native
    tidy "$work/native" '\.c$' || status=1
    fetch_jetpack6_kit
    cmake --preset aarch64 -B "$work/aarch64" -DSACCADE_SYSROOT="$SACCADE_KITS/jetpack6/sysroot"
    tidy "$work/aarch64" '_neon\.c$' --extra-arg=--target=aarch64-linux-gnu || status=1
    clang-tidy-14 --quiet tests/install/example/*.c -- -Iplatform/include -Ipipeline/include || status=1
    return $status
}
