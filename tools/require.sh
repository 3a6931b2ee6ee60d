#!/bin/sh
# usage: require.sh THING=PACKAGE...
# Makes sure that each THING, a command or an absolute path, exists. As root on Debian it installs
# the packages of those that do not; anywhere else it names them and fails.
set -eu

missing=
for pair in "$@"; do
  thing=${pair%%=*}
  case $thing in
    /*) [ -e "$thing" ] ;;
    *) command -v "$thing" >/dev/null ;;
  esac || missing="$missing ${pair#*=}"
done
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
  echo "This needs more programs. On Debian: sudo apt-get install$missing" >&2
  exit 1
fi
apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing
