#!/bin/sh
# numba ignores a cache that it cannot write to, so the one in the image is copied first.
set -eu
bin=$(dirname "$0")
export NUMBA_CACHE_DIR="$HOME/.cache/listing-tagger/compiled"
mkdir -p "$NUMBA_CACHE_DIR"
cp -Rf "$bin/../compiled/." "$NUMBA_CACHE_DIR"
exec "$bin/listing-tagger" "$@"
