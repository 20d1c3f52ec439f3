#!/bin/sh
# Run a command in a network namespace that has only loopback (Linux), so that nothing it starts can leave the machine.
#     scripts/isolated.sh pytest -m live tests/backend
set -eu

[ $# -gt 0 ] || { echo "usage: $0 COMMAND [ARGUMENT...]" >&2; exit 2; }
# Only root may make a network namespace, and anyone else is root inside a user namespace.
[ "$(id -u)" = 0 ] && as_root="" || as_root=--map-root-user
exec unshare --net $as_root sh -c 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"' sh "$@"
