#!/bin/sh
# The tests use the real sandbox, the real browser and git. Installs those that are missing, where apt can.
set -eu
missing=""
command -v bwrap >/dev/null || missing="$missing bubblewrap"
command -v git >/dev/null || missing="$missing git"
command -v chromium >/dev/null ||
  command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null || missing="$missing chromium"
[ -z "$missing" ] && exit 0
if ! command -v apt-get >/dev/null; then
  echo "The tests need these programs. Install them, then run make test again:$missing" >&2
  exit 2
fi
echo "Installing what the tests need:$missing"
[ "$(id -u)" = 0 ] && sudo="" || sudo="sudo"
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
