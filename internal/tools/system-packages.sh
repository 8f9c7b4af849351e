#!/bin/sh
# Installs the programs that some tests need, on Debian and its kin, when that takes no password.
# Without them those tests skip and say so; under CI=true they fail.
set -u
has() { command -v "$1" >/dev/null; }
missing=
[ -n "${ETHOGRAM_CHROME:-}" ] || has chromium || has chromium-browser || has google-chrome || has microsoft-edge || missing="$missing chromium"
/usr/bin/python3 -c 'import yaml' 2>/dev/null || missing="$missing python3-yaml"
has xmllint || missing="$missing libxml2-utils"
has systemd-analyze || missing="$missing systemd"
has jq || missing="$missing jq"
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo='sudo -n'
# shellcheck disable=SC2086 # both are lists of words
if ! { has apt-get && $sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null; }; then
	echo "NOT INSTALLED:$missing. Tests that need them will be skipped." >&2
fi
