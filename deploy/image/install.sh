#!/bin/sh
# Installs listing-tagger, with its loops compiled, into the folder named by the argument.
set -eu
prefix=$1
here=$(cd "$(dirname "$0")" && pwd)

python3 -m venv "$prefix"
"$prefix/bin/pip" install --quiet --no-cache-dir -r "$here/../../requirements/runtime.txt"
"$prefix/bin/pip" install --quiet --no-cache-dir --no-deps "$here/../.."
install -m 755 "$here/start.sh" "$prefix/bin/start"
NUMBA_CACHE_DIR="$prefix/compiled" "$prefix/bin/python" "$here/warm.py"
chmod -R a+rX "$prefix/compiled"
