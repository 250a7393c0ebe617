# shellcheck shell=bash
# The step of .ci/run that tries the live page, MQTT and the service's files against real peers.

: "${work:?}"

# Installing Debian's prometheus would start a server, so promtool is only unpacked.
fetch_promtool() {
    [[ ! -x $work/promtool/usr/bin/promtool ]] || return 0
    mkdir -p "$work/promtool"
    (
        cd "$work/promtool" || exit
        apt-get download -qq prometheus
        dpkg-deb --fsys-tarfile prometheus_*.deb | tar --extract ./usr/bin/promtool
        rm prometheus_*.deb
    )
}

step_live() {
    toolchains/setup mosquitto mosquitto-clients openssl systemd \
        chromium chromium-driver python3-selenium fonts-dejavu-core
    fetch_promtool
    build_native
    PATH=$work/promtool/usr/bin:$PATH SACCADE_PROGRAM=$work/native/saccade SACCADE_TEST_BROWSER=1 \
        /usr/bin/python3 -m pytest -q -p no:cacheprovider \
        tests/e2e/test_{serve,page,mqtt,mqtt_delivery,live_news,service}.py |
        tee "$work/live.txt"
    if grep -q SKIPPED "$work/live.txt"; then
        echo "Every peer is installed, so no test may be skipped." >&2
        return 1
    fi
}
