# shellcheck shell=bash
# The steps of .ci/run that take Saccade as its users do, away from the checkout.

: "${work:?}"

step_subproject() {
    /usr/bin/python3 -m pytest -q -p no:cacheprovider tests/install/delivery/test_subproject.py
}
