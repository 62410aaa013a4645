#!/bin/sh
# Gathers all that install.sh needs on a loom with no internet.
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ "${1#-}" != "$1" ]; then
    echo "Usage: $0 NEW_FOLDER [EXTRAS]    for example: $0 edged-bundle genicam,cuda" >&2
    exit 2
fi
if [ -e "$1" ]; then
    echo "$1 exists already. Name a new folder." >&2
    exit 1
fi
here=$(dirname "$(readlink -f "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

"${PYTHON:-/usr/bin/python3}" -m venv "$work/venv"
cp -R "$here" "$work/bundle"
wheels=$work/bundle/wheels
"$work/venv/bin/python" -m pip wheel --quiet --wheel-dir "$wheels" "$here/..${2:+[$2]}"
"$work/venv/bin/python" -m pip install --quiet --no-index --find-links "$wheels" "$wheels"/edged-*.whl
"$work/venv/bin/edged" model build --out "$work/bundle/models" >/dev/null
echo "${2:-}" >"$work/bundle/extras"
mv "$work/bundle" "$1"
echo "Copy $1 to the loom, and run its install.sh there."
