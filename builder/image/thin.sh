#!/bin/sh
# A gpuenv pack, thin: this script, gpuenv and a lock. It fetches the rest. It needs @system@ with glibc.
set -eu

usage() {
    cat <<END
usage: sh $0 DIR [--kernel[=NAME]] [--certify LEVEL] [--json]

Fetches the environment's packages, checks them against its lock, builds it in DIR, and certifies it there.
END
}
fail() {
    printf 'error: %s\nhint: %s\n' "$2" "$3" >&2
    exit "$1"
}

case ${1-} in
-h | --help) usage && exit ;;
'' | -*) usage >&2 && exit 2 ;;
esac
[ -f "$0" ] || fail 2 "a pack cannot be read from a pipe" "save it, and run: sh FILE DIR"
[ "$(uname -sm)" = "@system@" ] || fail 2 "this pack is for @system@, not $(uname -sm)" "use such a machine"
[ "$(tail -c +@first@ <"$0" | cksum)" = "@cksum@" ] || fail 3 "$0 is damaged" "copy or download it again, as a binary file"

# In gpuenv's cache, so that a second run finds nothing changed, and `gpuenv cache prune` collects it.
runs=${GPUENV_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:?set GPUENV_CACHE_DIR}/.cache}/gpuenv}/runs/v1
own=$runs/@id@
if [ ! -d "$own" ]; then
    { mkdir -p -- "$runs" && new=$(mktemp -d -- "$own-XXXXXX"); } ||
        fail 3 "cannot write to $runs" "set GPUENV_CACHE_DIR to a folder that you may write to"
    tail -c +@first@ <"$0" | tar -xzmf - --no-same-owner -C "$new" ||
        fail 3 "cannot unpack into $new" "make room there, or set GPUENV_CACHE_DIR"
    mv -T -- "$new" "$own" 2>/dev/null || rm -rf -- "$new" # another task was first
fi
touch -- "$own"
folder=$1
shift
exec "$own/bin/gpuenv" build "$own/recipe.yaml" "--prefix=$folder" "$@"
